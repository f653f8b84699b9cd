/*
 * row_cursor.c
 *	  Walks the root, an index block and a data block of a row chunk.
 */
#include "postgres.h"

#include "src/chunk/held_block.h"
#include "src/chunk/index_block.h"
#include "src/chunk/row_block.h"
#include "src/chunk/row_cursor.h"

typedef enum Level
{
	LEVEL_ROOT,
	LEVEL_INDEX,
	LEVEL_DATA
} Level;

typedef struct RowCursor
{
	DynCursorFrame *frame;
	DynHeldBlock held[LEVEL_DATA + 1];
	DynIndexBlock indexes[LEVEL_DATA];
	uint32 children[LEVEL_DATA]; /* the path taken through "indexes" */
	DynRowBlockReader rows;
	DynBuffer target; /* a copy, since the key sought may be the cursor's own */
} RowCursor;

static void *
create(DynCursorFrame *frame)
{
	RowCursor *cursor = palloc0(sizeof(RowCursor));

	cursor->frame = frame;
	for (int level = LEVEL_ROOT; level <= LEVEL_DATA; level++)
		DynHeldBlockInit(&cursor->held[level], frame);
	DynRowBlockReaderInit(&cursor->rows);
	DynBufferInit(&cursor->target);
	return cursor;
}

static inline DynCursorStatus
row_status(RowCursor *cursor, bool sound)
{
	if (likely(sound))
		return DYN_CURSOR_OK;
	return DynCursorDamaged(cursor->frame, cursor->held[LEVEL_DATA].offset,
							"data block has an invalid entry");
}

static const char *
open_block(RowCursor *cursor, int level)
{
	DynSlice bytes = DynBufferSlice(&cursor->held[level].bytes);

	if (level == LEVEL_ROOT)
		return DynRootBlockOpen(&cursor->indexes[level], DYN_CHUNK_ROWS, bytes);
	if (level == LEVEL_INDEX)
		return DynIndexBlockOpen(&cursor->indexes[level], bytes);
	return DynRowBlockOpen(&cursor->rows, bytes) ? NULL
												 : "data block has an invalid footer";
}

/* Holds the block that the path leads to at this level. */
static DynCursorStatus
load_block(RowCursor *cursor, int level)
{
	DynHeldBlock *held = &cursor->held[level];
	uint64 offset = cursor->frame->layout.root_offset;
	uint64 end = cursor->frame->layout.size;
	DynCursorStatus status;
	const char *problem;

	if (level != LEVEL_ROOT)
	{
		const DynIndexBlock *parent = &cursor->indexes[level - 1];

		offset = DynIndexBlockOffset(parent, cursor->children[level - 1]);
		end = DynIndexBlockOffset(parent, cursor->children[level - 1] + 1);
	}
	if (offset < end && DynHoldsBlock(held, cursor->frame, offset))
		return DYN_CURSOR_OK;
	status = DynHoldBlock(held, cursor->frame, offset, end, level != LEVEL_DATA);
	if (status != DYN_CURSOR_OK)
		return status;
	problem = open_block(cursor, level);
	if (problem == NULL)
		return DYN_CURSOR_OK;
	DynDropBlock(held);
	return DynCursorDamaged(cursor->frame, offset, problem);
}

/* Loads the blocks from "level" down, by their first or their last children. */
static DynCursorStatus
descend_edge(RowCursor *cursor, int level, bool first, DynVersion *version)
{
	DynRowBlockReader *rows = &cursor->rows;

	for (; level <= LEVEL_DATA; level++)
	{
		DynCursorStatus status = load_block(cursor, level);

		if (status != DYN_CURSOR_OK)
			return status;
		if (level != LEVEL_DATA)
			cursor->children[level] = first ? 0 : cursor->indexes[level].count - 1;
	}
	return row_status(cursor,
					  DynRowBlockMoveTo(rows, first ? 0 : rows->count - 1, version));
}

/* To the nearest version of the next or the previous data block. */
static DynCursorStatus
step_block(RowCursor *cursor, bool forward, DynVersion *version)
{
	for (int level = LEVEL_INDEX; level >= LEVEL_ROOT; level--)
	{
		uint32 child = cursor->children[level];

		if (forward ? child + 1 < cursor->indexes[level].count : child > 0)
		{
			cursor->children[level] = forward ? child + 1 : child - 1;
			return descend_edge(cursor, level + 1, forward, version);
		}
	}
	return DYN_CURSOR_END;
}

/*
 * Seeks in the data block where the versions >= key begin. If they begin right
 * after it, the position is past its last entry.
 */
static DynCursorStatus
descend_to_key(RowCursor *cursor, DynSlice key, DynVersion *version)
{
	DynBufferSet(&cursor->target, key);
	key = DynBufferSlice(&cursor->target);

	for (int level = LEVEL_ROOT; level <= LEVEL_DATA; level++)
	{
		DynCursorStatus status = load_block(cursor, level);

		if (status != DYN_CURSOR_OK)
			return status;
		if (level != LEVEL_DATA &&
			!DynIndexBlockFind(&cursor->indexes[level], key, &cursor->children[level]))
			return DynCursorDamaged(cursor->frame, cursor->held[level].offset,
									"index block has an invalid separator");
	}
	return row_status(cursor, DynRowBlockSeek(&cursor->rows, key, version));
}

static DynCursorStatus
seek(void *self, DynSlice key, DynVersion *version)
{
	RowCursor *cursor = self;
	DynCursorStatus status = descend_to_key(cursor, key, version);

	if (status == DYN_CURSOR_OK && cursor->rows.position == cursor->rows.count)
		return step_block(cursor, true, version);
	return status;
}

static DynCursorStatus
next(void *self, DynVersion *version)
{
	RowCursor *cursor = self;
	DynRowBlockReader *rows = &cursor->rows;

	if (unlikely(rows->position + 1 == rows->count))
		return step_block(cursor, true, version);
	return row_status(cursor, DynRowBlockNext(rows, version));
}

static DynCursorStatus
previous(void *self, DynVersion *version)
{
	RowCursor *cursor = self;
	DynRowBlockReader *rows = &cursor->rows;

	if (unlikely(rows->position == 0))
		return step_block(cursor, false, version);
	return row_status(cursor, DynRowBlockMoveTo(rows, rows->position - 1, version));
}

static DynCursorStatus
seek_before(void *self, DynSlice key, DynVersion *version)
{
	RowCursor *cursor = self;
	DynCursorStatus status;

	if (key.size == 0)
		return descend_edge(cursor, LEVEL_ROOT, false, version);
	status = descend_to_key(cursor, key, version);
	return status == DYN_CURSOR_OK ? previous(cursor, version) : status;
}

static DynCursorStatus
load(void *self, DynVersion *version)
{
	RowCursor *cursor = self;
	const DynChunkAccess *access = &cursor->frame->access;
	DynCursorStatus status =
		DynRowBlockLoad(&cursor->rows, access->fetch_dictionary, access->arg, version);

	return status == DYN_CURSOR_DAMAGED ? row_status(cursor, false) : status;
}

/* The index blocks follow the last data block. */
static double
data_size(const RowCursor *cursor)
{
	return (double) Max(DynIndexBlockOffset(&cursor->indexes[LEVEL_ROOT], 0), 1);
}

/* The offset at which this share of the current data block has been passed. */
static double
offset_in_block(const RowCursor *cursor, double share)
{
	const DynIndexBlock *index = &cursor->indexes[LEVEL_INDEX];
	double start = (double) DynIndexBlockOffset(index, cursor->children[LEVEL_INDEX]);
	double end = (double) DynIndexBlockOffset(index, cursor->children[LEVEL_INDEX] + 1);

	return start + (end - start) * share;
}

static double
tell(const void *self, bool end)
{
	const RowCursor *cursor = self;

	return offset_in_block(cursor,
						   (double) (cursor->rows.position + end) / cursor->rows.count) /
		   data_size(cursor);
}

/* Holds the last index block whose data starts at or before the offset. */
static DynCursorStatus
load_index_at(RowCursor *cursor, double offset)
{
	uint32 low = 0;
	uint32 high = cursor->indexes[LEVEL_ROOT].count - 1;

	for (;;)
	{
		uint32 middle = cursor->children[LEVEL_ROOT] = (low + high + 1) / 2;
		DynCursorStatus status = load_block(cursor, LEVEL_INDEX);

		if (status != DYN_CURSOR_OK || low == high)
			return status;
		if ((double) DynIndexBlockOffset(&cursor->indexes[LEVEL_INDEX], 0) <= offset)
			low = middle;
		else
			high = middle - 1;
	}
}

static DynCursorStatus
seek_position(void *self, double position, DynVersion *version)
{
	RowCursor *cursor = self;
	DynCursorStatus status = load_block(cursor, LEVEL_ROOT);
	DynRowBlockReader *rows = &cursor->rows;
	uint32 *child = &cursor->children[LEVEL_INDEX];
	double offset;
	double row;

	if (status != DYN_CURSOR_OK)
		return status;
	offset = position * data_size(cursor);
	status = load_index_at(cursor, offset);
	if (status != DYN_CURSOR_OK)
		return status;

	for (*child = 0; *child + 1 < cursor->indexes[LEVEL_INDEX].count &&
					 offset_in_block(cursor, 1) <= offset;)
		++*child;
	status = load_block(cursor, LEVEL_DATA);
	if (status != DYN_CURSOR_OK)
		return status;

	row = rows->count * (offset - offset_in_block(cursor, 0)) /
		  (offset_in_block(cursor, 1) - offset_in_block(cursor, 0));
	return row_status(
		cursor,
		DynRowBlockMoveTo(rows, (uint32) Max(Min(row, rows->count - 1), 0), version));
}

const DynCursorKind dyn_row_cursor = {.create = create,
									  .seek = seek,
									  .seek_before = seek_before,
									  .seek_position = seek_position,
									  .next = next,
									  .previous = previous,
									  .load = load,
									  .tell = tell};
