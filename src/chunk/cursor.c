/*
 * cursor.c
 *	  Hands each move to the code for the kind of chunk that is open.
 */
#include "postgres.h"

#include "src/chunk/column_cursor.h"
#include "src/chunk/row_cursor.h"

struct DynChunkCursor
{
	DynCursorFrame frame;
	const DynCursorKind *kind;
	void *self;

	/* Made on first use. */
	void *rows;
	void *columns;
};

DynChunkCursor *
DynChunkCursorCreate(const DynChunkAccess *access)
{
	DynChunkCursor *cursor = palloc0(sizeof(DynChunkCursor));

	cursor->frame.access = *access;
	cursor->frame.context = CurrentMemoryContext;
	return cursor;
}

void
DynChunkCursorOpen(DynChunkCursor *cursor, const DynChunkLayout *layout)
{
	bool has_columns = layout->kind == DYN_CHUNK_COLUMNS;
	void **self = has_columns ? &cursor->columns : &cursor->rows;

	cursor->frame.layout = *layout;
	cursor->frame.serial++;
	cursor->kind = has_columns ? &dyn_column_cursor : &dyn_row_cursor;
	if (*self == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(cursor->frame.context);

		*self = cursor->kind->create(&cursor->frame);
		MemoryContextSwitchTo(caller);
	}
	cursor->self = *self;
	if (cursor->kind->open != NULL)
		cursor->kind->open(cursor->self);
}

void
DynChunkCursorSetScope(DynChunkCursor *cursor, const DynScope *scope)
{
	cursor->frame.scope = scope;
}

DynCursorStatus
DynChunkCursorSeek(DynChunkCursor *cursor, DynSlice key, DynVersion *version)
{
	return cursor->kind->seek(cursor->self, key, version);
}

DynCursorStatus
DynChunkCursorSeekBefore(DynChunkCursor *cursor, DynSlice key, DynVersion *version)
{
	return cursor->kind->seek_before(cursor->self, key, version);
}

DynCursorStatus
DynChunkCursorSeekPosition(DynChunkCursor *cursor, double position, DynVersion *version)
{
	return cursor->kind->seek_position(cursor->self, position, version);
}

DynCursorStatus
DynChunkCursorNext(DynChunkCursor *cursor, DynVersion *version)
{
	return cursor->kind->next(cursor->self, version);
}

DynCursorStatus
DynChunkCursorPrev(DynChunkCursor *cursor, DynVersion *version)
{
	return cursor->kind->previous(cursor->self, version);
}

DynCursorStatus
DynChunkCursorLoad(DynChunkCursor *cursor, DynVersion *version)
{
	return cursor->kind->load(cursor->self, version);
}

double
DynChunkCursorTell(const DynChunkCursor *cursor, bool end)
{
	double position = cursor->kind->tell(cursor->self, end);

	/* It comes from the offsets of blocks that may never have been read or checked. */
	return position > 0 ? Min(position, 1) : 0;
}

bool
DynChunkCursorIsExcluded(const DynChunkCursor *cursor)
{
	return cursor->kind->is_excluded != NULL && cursor->kind->is_excluded(cursor->self);
}

bool
DynChunkCursorCanSkip(const DynChunkCursor *cursor, DynSlice bound)
{
	return cursor->kind->can_skip != NULL && cursor->kind->can_skip(cursor->self, bound);
}

DynCursorStatus
DynChunkCursorSkip(DynChunkCursor *cursor, DynSlice bound, DynVersion *version)
{
	return cursor->kind->skip(cursor->self, bound, version);
}

DynCursorStatus
DynChunkCursorVerify(DynChunkCursor *cursor)
{
	return cursor->kind->verify != NULL ? cursor->kind->verify(cursor->self)
										: DYN_CURSOR_OK;
}

DynStride *
DynChunkCursorStride(DynChunkCursor *cursor)
{
	return cursor->kind->stride != NULL ? cursor->kind->stride(cursor->self) : NULL;
}

DynCursorStatus
DynChunkCursorTurn(DynChunkCursor *cursor)
{
	return cursor->kind->turn(cursor->self);
}

const char *
DynChunkCursorProblem(const DynChunkCursor *cursor, uint64 *offset)
{
	*offset = cursor->frame.problem_offset;
	return cursor->frame.problem;
}
