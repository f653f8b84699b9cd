/*
 * held_block.h
 *	  A decoded block that a cursor keeps until it needs another. Internal to src/chunk.
 */
#ifndef DYN_HELD_BLOCK_H
#define DYN_HELD_BLOCK_H

#include "src/chunk/cursor_kind.h"

typedef struct DynHeldBlock
{
	uint64 serial; /* of the frame, when it was fetched; 0 for no block */
	uint64 offset;
	DynBuffer bytes;
} DynHeldBlock;

/* Its memory will be in the frame's context. */
extern void DynHeldBlockInit(DynHeldBlock *held, const DynCursorFrame *frame);

static inline bool
DynHoldsBlock(const DynHeldBlock *held, const DynCursorFrame *frame, uint64 offset)
{
	return held->serial == frame->serial && held->offset == offset;
}

/* Fetches the block from "offset" up to "end", unless it is held already. */
extern DynCursorStatus DynHoldBlock(DynHeldBlock *held, DynCursorFrame *frame,
									uint64 offset, uint64 end, bool is_index);

/* Has the next DynHoldBlock fetch again, as after the block proved damaged. */
static inline void
DynDropBlock(DynHeldBlock *held)
{
	held->serial = 0;
}

#endif /* DYN_HELD_BLOCK_H */
