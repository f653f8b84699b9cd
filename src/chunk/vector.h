/*
 * vector.h
 *	  Reads a stride of a column chunk a whole column at a time.
 */
#ifndef DYN_VECTOR_H
#define DYN_VECTOR_H

#include "src/chunk/column_summary.h"

/* A value for each version of a stride. An absent one is 0, or empty. */
typedef struct DynVector
{
	const uint8 *present; /* 1 or 0 for each; NULL if all are */
	const int64 *integers;
	const DynSlice *strings; /* if there are no integers */

	/* Numerics, if all have this scale: the integers are them without the point. */
	bool is_decimal;
	int scale;

	/* If set, the integers are codes of these strings. */
	const DynSlice *entries;
	uint32 nentries;
} DynVector;

/* Fields that each version has. In a tag, this says that the key is the one before. */
#define DYN_TAG_SAME_KEY 0x40

typedef enum DynHeadField
{
	DYN_HEAD_TAG,
	DYN_HEAD_TIMESTAMP,
	DYN_HEAD_XID,
	DYN_HEAD_SEQUENCE,
	DYN_HEAD_COLUMNS, /* that the row has; 0 if the value is opaque */
	DYN_HEAD_FIELDS
} DynHeadField;

typedef struct DynHeads
{
	const int64 *values; /* NULL if all are the constant */
	int64 constant;
} DynHeads;

/* The stride that a cursor is in. All that it yields lasts until the cursor leaves. */
typedef struct DynStride
{
	uint64 id; /* within its chunk */
	uint32 rows;
	uint32 row;	  /* of the cursor */
	DynSlice end; /* above its keys, and not above any later ones */
	bool is_excluded;
	bool is_split; /* it may share a key with another */
} DynStride;

/* NULL unless the cursor is on a version of a column chunk, or has turned. */
extern DynStride *DynChunkCursorStride(DynChunkCursor *cursor);

/* To the next stride, reading none of it. Only a seek or another turn may follow. */
extern DynCursorStatus DynChunkCursorTurn(DynChunkCursor *cursor);

/*
 * Reads the statistics of some columns, given by attnum - 1. END unless every row has
 * them in its streams, as the shape says. The next two need it to have passed.
 */
extern DynCursorStatus DynCheckVectors(DynStride *stride, const DynShape *shape,
									   const int *columns, int ncolumns);
extern const DynColumnStats *DynStatsOf(const DynStride *stride, int column);

/* Decodes each once for a stride. */
extern DynCursorStatus DynReadVectors(DynStride *stride, const DynShape *shape,
									  const int *columns, int ncolumns);
extern const DynVector *DynVectorOf(const DynStride *stride, int column);

extern DynCursorStatus DynReadHeads(DynStride *stride, DynHeadField field,
									DynHeads *heads);

/*
 * Finds the first version from *row on whose key is not below this one. For many keys:
 * unlike a seek, it decodes whole vectors and keeps them.
 */
extern DynCursorStatus DynFindInStride(DynStride *stride, DynSlice key, uint32 *row,
									   bool *is_equal);

/* The key lasts until the next call, or a move of the cursor. */
extern DynCursorStatus DynKeyInStride(DynStride *stride, uint32 row, DynSlice *key);

/* Of marks that are each 0 or 1. */
extern uint32 DynCountMarks(const uint8 *marks, uint32 count);

/* The first marked row in [row, end), or else "end". */
static inline uint32
DynNextMark(const uint8 *marks, uint32 row, uint32 end)
{
	const uint8 *next;

	if (row >= end || marks == NULL || marks[row])
		return Min(row, end);
	next = memchr(marks + row, 1, end - row);
	return next != NULL ? (uint32) (next - marks) : end;
}

static inline int64
DynHeadAt(const DynHeads *heads, uint32 row)
{
	return heads->values != NULL ? heads->values[row] : heads->constant;
}

static inline bool
DynIsPresent(const DynVector *vector, uint32 row)
{
	return vector->present == NULL || vector->present[row];
}

static inline DynSlice
DynStringAt(const DynVector *vector, uint32 row)
{
	return vector->entries != NULL ? vector->entries[vector->integers[row]]
								   : vector->strings[row];
}

#endif /* DYN_VECTOR_H */
