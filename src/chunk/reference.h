/*
 * reference.h
 *	  Rows of which some values are in hunk chunks.
 *
 * Such a row is a marker, the size of a list of references, that list, and an ordinary
 * row in which those columns are null.
 */
#ifndef DYN_REFERENCE_H
#define DYN_REFERENCE_H

#include "src/chunk/block.h"

/* As a varint this is an overlong zero, which starts no other row. */
#define DYN_REFERENCE_MARKER 0x0080
#define DYN_REFERENCE_MARKER_SIZE 2

typedef struct DynReference
{
	int column;	 /* attnum - 1; it rises along the list */
	uint32 size; /* of the value */
	uint64 chunk;
	DynBlockRef block;
} DynReference;

static inline bool
DynRowHasReferences(DynSlice row)
{
	return row.size > DYN_REFERENCE_MARKER_SIZE &&
		   DynLoadFixed(row.data, DYN_REFERENCE_MARKER_SIZE) == DYN_REFERENCE_MARKER;
}

/* Leaves the ordinary row, which is empty after damage, and returns the list. */
static inline DynSlice
DynTakeReferences(DynSlice *row)
{
	DynByteReader reader = DynMakeByteReader(*row);
	DynSlice list;

	if (likely(!DynRowHasReferences(*row)))
		return DynMakeSlice(NULL, 0);
	(void) DynGetBytes(&reader, DYN_REFERENCE_MARKER_SIZE);
	list = DynGetSlice(&reader);
	*row = DynGetBytes(&reader, reader.failed ? 0 : DynBytesLeft(&reader));
	return list;
}

/* Appends what precedes the ordinary row: nothing for an empty list. */
static inline void
DynPutReferences(DynBuffer *row, DynSlice list)
{
	if (list.size == 0)
		return;
	DynPutFixed(row, DYN_REFERENCE_MARKER, DYN_REFERENCE_MARKER_SIZE);
	DynPutSlice(row, list);
}

static inline void
DynPutReference(DynBuffer *list, const DynReference *reference)
{
	DynPutVarint(list, reference->column);
	DynPutFixed(list, reference->chunk, sizeof(uint64));
	DynPutVarint(list, reference->block.offset);
	DynPutVarint(list, reference->block.size);
	DynPutVarint(list, reference->size);
}

/* False at the end of the list, and after damage, which sets list->failed. */
static inline bool
DynGetReference(DynByteReader *list, DynReference *reference)
{
	if (DynBytesLeft(list) == 0)
		return false;
	reference->column = (uint16) DynGetVarint(list);
	reference->chunk = DynGetFixed(list, sizeof(uint64));
	reference->block.offset = DynGetVarint(list);
	reference->block.size = (uint32) DynGetVarint(list);
	reference->size = (uint32) DynGetVarint(list);
	list->failed |= reference->size > DYN_MAX_ROW_SIZE;
	return !list->failed;
}

#endif /* DYN_REFERENCE_H */
