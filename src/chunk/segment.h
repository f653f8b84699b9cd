/*
 * segment.h
 *	  One stream's values in one stride. Internal to src/chunk.
 */
#ifndef DYN_SEGMENT_H
#define DYN_SEGMENT_H

#include "src/chunk/encoder.h"
#include "src/chunk/vector.h"

/* Values that are not null. Only the array that DynHasIntegers chooses is set. */
typedef struct DynValues
{
	uint32 count;
	int64 *integers;
	DynSlice *strings;
} DynValues;

/* Some consecutive rows of a segment. The value of one that is not present is not set. */
typedef struct DynWindow
{
	uint8 *present;
	int64 *integers;
	DynSlice *strings;
	size_t longest;	  /* of the strings */
	DynBuffer arrays; /* holds those */
	DynBuffer text;	  /* holds strings that are in no block as they are */
} DynWindow;

/*
 * "present" has a 1 for each of the rows that has a value, and at least one does. If the
 * stripe has a dictionary, "codes" stand for the values; otherwise it is NULL.
 */
extern void DynPutSegment(DynEncoder *encoder, const DynColumnShape *shape,
						  const uint8 *present, uint32 rows, const DynValues *values,
						  const int64 *codes);

extern void DynWindowInit(DynWindow *window, MemoryContext context);

/*
 * Reads a range within the rows, of at most DYN_MAX_WINDOW. Strings may point into the
 * segment and the stripe's dictionary. False if either is damaged.
 */
extern bool DynReadSegment(DynSlice segment, DynSlice dictionary,
						   const DynColumnShape *shape, uint32 rows, uint32 first,
						   uint32 count, DynWindow *window);

/* What a DynVector points into. */
typedef struct DynVectorBuffers
{
	DynBuffer present;
	DynBuffer integers;
	DynBuffer strings;
	DynBuffer text;
} DynVectorBuffers;

extern void DynVectorBuffersInit(DynVectorBuffers *buffers, MemoryContext context);

/*
 * The same for all rows, leaving codes and decimals as they are. The segment may be
 * empty.
 */
extern bool DynReadWholeSegment(DynSlice segment, DynSlice dictionary,
								const DynColumnShape *shape, uint32 rows,
								DynVectorBuffers *buffers, DynVector *vector);

#endif /* DYN_SEGMENT_H */
