/*
 * storage.h
 *	  A backend's handle on a storage relation: its latest manifest, and changes to it.
 */
#ifndef DYN_STORAGE_H
#define DYN_STORAGE_H

#include "src/storage/blob.h"
#include "src/storage/manifest.h"

typedef struct DynStorage
{
	Relation rel;
	uint64 id;		   /* random; 0 on a standby while the relation is unwritten */
	uint64 generation; /* of the manifest */

	/* Replaced, and the old one freed, by any call below but DynStorageIsCurrent. */
	const DynManifest *manifest;

	/* Counts replacements, so that holders of pointers can notice. */
	uint64 serial;

	/* The rest is private. */
	MemoryContext context;
	DynSlice encoded;
	DynExtent manifest_extent;
	DynSlice taken;	  /* the used extents, joined; empty until it is needed */
	bool is_verified; /* nothing has changed if the change counter has not */
	uint64 known_changes;
} DynStorage;

extern void DynStorageInit(void);

/* Makes the handle, which starts as zeroes, follow a file that may be another. */
extern void DynStorageForget(DynStorage *storage);

/* Loads the latest manifest; cheap if it is loaded already. */
extern void DynStorageRefresh(DynStorage *storage);
extern bool DynStorageIsCurrent(const DynStorage *storage);

/* A copy of the loaded manifest, in the current memory context. */
extern DynManifest *DynCopyManifest(const DynStorage *storage);

/*
 * Takes the manifest lock, an LWLock, and returns a copy of the latest manifest
 * to change. One of the next two must follow.
 */
extern DynManifest *DynBeginEdit(DynStorage *storage);

/* Swaps the copy in. It must list all that this backend has reserved. */
extern void DynCommitEdit(DynStorage *storage, DynManifest *manifest);
extern void DynCancelEdit(DynStorage *storage);

/*
 * Replaces a metapage that cannot be read, overwriting no other block. The relation is
 * locked exclusively, and the generation is above all that it has had.
 */
extern void DynRestoreManifest(DynStorage *storage, uint64 id, uint64 generation,
							   DynManifest *manifest);

/* Reserves free blocks, inside or outside an edit. Returns the number of extents. */
extern int DynReserveBlocks(DynStorage *storage, uint64 count, int max_pieces,
							DynExtent *extents);

/* All that the loaded manifest uses, with its own pages and the metapage. */
extern DynExtent *DynUsedExtents(const DynStorage *storage, int *nextents);

/* Returns a free tail to the file system. False if somebody is using the relation. */
extern bool DynTruncateStorage(DynStorage *storage);

extern DynBlob DynChunkBlob(const DynStorage *storage, const DynChunk *chunk,
							BufferAccessStrategy strategy);

/* Raises XX001. Without a "problem", it is that a page has another owner. */
extern void DynChunkDamaged(const DynStorage *storage, const DynChunk *chunk,
							uint64 offset, const char *problem);

/* The name to use in messages: that of the table that the relation belongs to. */
extern char *DynTableName(const DynStorage *storage);

#endif /* DYN_STORAGE_H */
