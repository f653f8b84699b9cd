/*
 * cursor_kind.h
 *	  What a DynChunkCursor asks of the code for one kind of chunk. Internal to src/chunk.
 */
#ifndef DYN_CURSOR_KIND_H
#define DYN_CURSOR_KIND_H

#include "src/chunk/vector.h"

/* What the kinds share. It outlasts them. */
typedef struct DynCursorFrame
{
	DynChunkAccess access;
	MemoryContext context; /* of all that the cursor allocates */
	DynChunkLayout layout;
	uint64 serial;		   /* counts the chunks opened */
	const DynScope *scope; /* may be NULL */

	const char *problem;
	uint64 problem_offset;
} DynCursorFrame;

/* As the functions in cursor.h. "self" is what "create" returned. */
typedef struct DynCursorKind
{
	void *(*create)(DynCursorFrame *frame);

	/* The frame has another chunk now. May be NULL. */
	void (*open)(void *self);

	DynCursorStatus (*seek)(void *self, DynSlice key, DynVersion *version);
	DynCursorStatus (*seek_before)(void *self, DynSlice key, DynVersion *version);
	DynCursorStatus (*seek_position)(void *self, double position, DynVersion *version);
	DynCursorStatus (*next)(void *self, DynVersion *version);
	DynCursorStatus (*previous)(void *self, DynVersion *version);
	DynCursorStatus (*load)(void *self, DynVersion *version);
	double (*tell)(const void *self, bool end);

	/* NULL if the kind has no statistics. */
	bool (*is_excluded)(const void *self);
	bool (*can_skip)(const void *self, DynSlice bound);
	DynCursorStatus (*skip)(void *self, DynSlice bound, DynVersion *version);
	DynCursorStatus (*verify)(void *self);
	DynStride *(*stride)(void *self);
	DynCursorStatus (*turn)(void *self);
} DynCursorKind;

static inline DynCursorStatus
DynCursorDamaged(DynCursorFrame *frame, uint64 offset, const char *problem)
{
	frame->problem = problem;
	frame->problem_offset = offset;
	return DYN_CURSOR_DAMAGED;
}

#endif /* DYN_CURSOR_KIND_H */
