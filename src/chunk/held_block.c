/*
 * held_block.c
 *	  A decoded block that a cursor keeps until it needs another.
 */
#include "postgres.h"

#include "src/chunk/block_writer.h"
#include "src/chunk/held_block.h"

/* A buffer that a huge value grew past this is not kept for the next block. */
#define MAX_KEPT_CAPACITY ((size_t) 8 * 1024 * 1024)

void
DynHeldBlockInit(DynHeldBlock *held, const DynCursorFrame *frame)
{
	*held = (DynHeldBlock){.bytes.context = frame->context};
}

DynCursorStatus
DynHoldBlock(DynHeldBlock *held, DynCursorFrame *frame, uint64 offset, uint64 end,
			 bool is_index)
{
	if (offset >= end || end > frame->layout.size || end - offset > DYN_MAX_BLOCK_SIZE)
		return DynCursorDamaged(frame, offset, "block lies outside its chunk");
	if (DynHoldsBlock(held, frame, offset))
		return DYN_CURSOR_OK;

	DynDropBlock(held);
	if (held->bytes.capacity > MAX_KEPT_CAPACITY)
		DynBufferFree(&held->bytes);
	if (!frame->access.fetch(frame->access.arg,
							 (DynBlockRef){offset, (uint32) (end - offset)}, is_index,
							 &held->bytes))
		return DYN_CURSOR_GONE;
	held->serial = frame->serial;
	held->offset = offset;
	return DYN_CURSOR_OK;
}
