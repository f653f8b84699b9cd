/*
 * blob.h
 *	  Byte strings that span pages: chunks and large manifests.
 */
#ifndef DYN_BLOB_H
#define DYN_BLOB_H

#include "src/storage/page.h"
#include "src/storage/space.h"

typedef struct DynBlob
{
	Relation rel;
	DynPageLabel label; /* of its first page */
	const DynExtent *extents;
	int nextents;
	BufferAccessStrategy strategy;
} DynBlob;

/*
 * Replaces "bytes" with a part of the blob. False, with the bytes that come before it,
 * if a page is no longer the blob's.
 */
extern bool DynReadBlob(const DynBlob *blob, uint64 offset, size_t size,
						DynBuffer *bytes);

/* Writes whole pages, or the last ones, starting at a page boundary. */
extern void DynWriteBlob(const DynBlob *blob, uint64 offset, DynSlice bytes);

#endif /* DYN_BLOB_H */
