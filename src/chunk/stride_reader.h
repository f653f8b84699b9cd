/*
 * stride_reader.h
 *	  Puts together the versions of one stride. Internal to src/chunk.
 */
#ifndef DYN_STRIDE_READER_H
#define DYN_STRIDE_READER_H

#include "src/chunk/cursor_kind.h"
#include "src/chunk/stripe.h"

typedef struct DynStrideReader DynStrideReader;

/* All its memory is in the frame's context. */
extern DynStrideReader *DynStrideReaderCreate(DynCursorFrame *frame);

/*
 * Turns to a stride, and to the frame's scope as it is now. It reads nothing yet, and
 * keeps the blocks that it holds. The stripe must last until the next call.
 */
extern void DynStrideOpen(DynStrideReader *reader, const DynStripe *stripe, int stride);

/* A stream's blocks for the stride. "bytes" is empty if no row has a value. */
typedef struct DynHeldSegment
{
	DynColumnShape shape;
	DynSlice bytes;
	DynSlice dictionary;
	uint64 offset;
} DynHeldSegment;

/* They last until the reader turns to another stride. */
extern DynCursorStatus DynStrideHold(DynStrideReader *reader, int number,
									 DynHeldSegment *segment);

/* Counts the versions whose keys are below this one. For one key: it decodes few rows. */
extern DynCursorStatus DynStrideSearch(DynStrideReader *reader, DynSlice key,
									   uint32 *row);

/* As a move of a cursor. It is fastest from a row to one beside it. */
extern DynCursorStatus DynStrideMoveTo(DynStrideReader *reader, uint32 row,
									   DynVersion *version);

/* As DynChunkCursorLoad. */
extern DynCursorStatus DynStrideLoad(DynStrideReader *reader, DynVersion *version);

#endif /* DYN_STRIDE_READER_H */
