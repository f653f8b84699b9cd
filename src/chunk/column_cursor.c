/*
 * column_cursor.c
 *	  Walks the stripes and strides of a column chunk.
 */
#include "postgres.h"

#include "src/chunk/column_cursor.h"
#include "src/chunk/column_root.h"
#include "src/chunk/exclusion.h"
#include "src/chunk/held_block.h"
#include "src/chunk/vector_reader.h"

typedef struct ColumnCursor
{
	DynCursorFrame *frame;
	DynHeldBlock held_root;
	DynIndexBlock root;
	DynHeldBlock footer;
	DynStripe stripe;
	DynStrideReader *reader;
	DynExcluder excluder;
	DynBuffer target; /* a copy, since the key sought may be the cursor's own */

	/* The position. */
	uint32 stripe_number;
	int stride;
	uint32 row;
	uint32 rows; /* in the stride */
	DynExclusion verdict;

	DynStride *vectors; /* made on first use */
	bool has_open_vectors;
	bool has_marks; /* from the scope's filter, and alike for the versions of a key */
	DynBuffer marks;

	/*
	 * The stride that was counted last: its stripe's footer, or else 0, and its
	 * number.
	 */
	uint64 counted_stripe;
	int counted_stride;
} ColumnCursor;

static void *
create(DynCursorFrame *frame)
{
	ColumnCursor *cursor = palloc0(sizeof(ColumnCursor));

	cursor->frame = frame;
	DynHeldBlockInit(&cursor->held_root, frame);
	DynHeldBlockInit(&cursor->footer, frame);
	cursor->reader = DynStrideReaderCreate(frame);
	DynExcluderInit(&cursor->excluder, frame);
	DynBufferInit(&cursor->target);
	DynBufferInit(&cursor->marks);
	return cursor;
}

static void
open_chunk(void *self)
{
	ColumnCursor *cursor = self;

	cursor->counted_stripe = 0;
	cursor->verdict = DYN_NOT_EXCLUDED;
}

/* Every seek starts here. */
static DynCursorStatus
load_root(ColumnCursor *cursor)
{
	DynCursorFrame *frame = cursor->frame;
	DynCursorStatus status = DynHoldBlock(
		&cursor->held_root, frame, frame->layout.root_offset, frame->layout.size, true);
	const char *problem;

	DynExcluderReset(&cursor->excluder);
	if (status != DYN_CURSOR_OK)
		return status;
	problem = DynColumnRootOpen(&cursor->root, DynBufferSlice(&cursor->held_root.bytes));
	return problem == NULL ? DYN_CURSOR_OK
						   : DynCursorDamaged(frame, frame->layout.root_offset, problem);
}

static DynCursorStatus
load_stripe(ColumnCursor *cursor, uint32 number)
{
	uint64 offset = DynFooterOffset(&cursor->root, number);
	uint64 end = DynStripeOffset(&cursor->root, number + 1);
	DynCursorStatus status;

	cursor->stripe_number = number;
	if (DynHoldsBlock(&cursor->footer, cursor->frame, offset))
		return DYN_CURSOR_OK;
	status = DynHoldBlock(&cursor->footer, cursor->frame, offset, end, true);
	if (status != DYN_CURSOR_OK ||
		DynStripeOpen(&cursor->stripe, (DynBlockRef){offset, (uint32) (end - offset)},
					  DynBufferSlice(&cursor->footer.bytes)))
		return status;
	DynDropBlock(&cursor->footer);
	return DynCursorDamaged(cursor->frame, offset, "stripe footer is invalid");
}

static void
turn_to_stride(ColumnCursor *cursor, int stride)
{
	cursor->stride = stride;
	cursor->rows = DynStrideRows(&cursor->stripe, stride);
	cursor->has_open_vectors = cursor->has_marks = false;
	DynStrideOpen(cursor->reader, &cursor->stripe, stride);
}

static DynStride *
open_vectors(void *self)
{
	ColumnCursor *cursor = self;

	if (cursor->vectors == NULL)
		cursor->vectors = DynCreateVectorReader(cursor->frame, cursor->reader);
	if (!cursor->has_open_vectors)
		DynOpenVectorReader(cursor->vectors, &cursor->stripe, cursor->stride);
	cursor->has_open_vectors = true;
	cursor->vectors->row = cursor->row;
	cursor->vectors->is_excluded = cursor->verdict != DYN_NOT_EXCLUDED;
	return cursor->vectors;
}

/* A row of interest needs the newer versions of its key, which may hide it. */
static void
mark_whole_keys(uint8 *marks, const int64 *tags, uint32 rows)
{
	for (uint32 row = rows - 1; row > 0; row--)
		marks[row - 1] |= marks[row] & ((tags[row] & DYN_TAG_SAME_KEY) != 0);
	for (uint32 row = 1; row < rows; row++)
		marks[row] |= marks[row - 1] & ((tags[row] & DYN_TAG_SAME_KEY) != 0);
}

static DynCursorStatus
filter_stride(ColumnCursor *cursor)
{
	const DynScope *scope = cursor->frame->scope;
	DynStride *stride = open_vectors(cursor);
	uint8 *marks =
		memset(DynBufferReserve(&cursor->marks, cursor->rows), 1, cursor->rows);
	DynCursorStatus status = stride->is_split
								 ? DYN_CURSOR_END
								 : scope->filter(scope->filter_arg, stride, marks);
	DynHeads tags;

	if (status != DYN_CURSOR_OK)
		return status == DYN_CURSOR_END ? DYN_CURSOR_OK : status;
	if (memchr(marks, 1, cursor->rows) == NULL)
	{
		cursor->verdict = DYN_EXCLUDED_BY_FILTER;
		return DYN_CURSOR_OK;
	}
	status = DynReadHeads(stride, DYN_HEAD_TAG, &tags);
	if (status != DYN_CURSOR_OK)
		return status;
	if (tags.values != NULL)
		mark_whole_keys(marks, tags.values, cursor->rows);
	cursor->has_marks = true;
	cursor->frame->access.counts->filtered_rows +=
		cursor->rows - DynCountMarks(marks, cursor->rows);
	return DYN_CURSOR_OK;
}

/* Turns to the next or the previous stride, and reads none of it. */
static DynCursorStatus
step_stride(ColumnCursor *cursor, bool forward)
{
	int stride = cursor->stride + (forward ? 1 : -1);

	if (stride < 0 || stride == cursor->stripe.nstrides)
	{
		uint32 number = cursor->stripe_number + (forward ? 1 : -1);
		DynCursorStatus status = number < DynCountStripes(&cursor->root)
									 ? load_stripe(cursor, number)
									 : DYN_CURSOR_END;

		cursor->counted_stripe = 0;
		if (status != DYN_CURSOR_OK)
			return status;
		stride = forward ? 0 : cursor->stripe.nstrides - 1;
	}
	turn_to_stride(cursor, stride);
	return DYN_CURSOR_OK;
}

/* Sets the verdict, and counts the stride unless a seek has only stayed in it. */
static DynCursorStatus
judge_stride(ColumnCursor *cursor, bool is_at_end)
{
	const DynScope *scope = cursor->frame->scope;
	DynStrideCounts *counts = cursor->frame->access.counts;
	DynExclusion previous = cursor->verdict;
	DynCursorStatus status =
		DynJudgeStride(&cursor->excluder, DynSummaryOffset(&cursor->root),
					   &cursor->stripe, cursor->stride, &cursor->verdict);

	if (status == DYN_CURSOR_OK && cursor->verdict == DYN_NOT_EXCLUDED && is_at_end &&
		scope != NULL && scope->filter != NULL)
		status = filter_stride(cursor);
	if (status != DYN_CURSOR_OK)
		return status;
	if (counts != NULL &&
		(cursor->counted_stripe != cursor->stripe.footer.offset ||
		 cursor->counted_stride != cursor->stride || cursor->verdict != previous))
		counts->strides[cursor->verdict]++;
	cursor->counted_stripe = cursor->stripe.footer.offset;
	cursor->counted_stride = cursor->stride;
	return DYN_CURSOR_OK;
}

static inline DynCursorStatus
move_to(ColumnCursor *cursor, uint32 row, DynVersion *version)
{
	cursor->row = row;
	return DynStrideMoveTo(cursor->reader, row, version);
}

static DynCursorStatus
enter_stride(ColumnCursor *cursor, uint32 row, DynVersion *version)
{
	DynCursorStatus status = judge_stride(cursor, row == 0 || row + 1 == cursor->rows);

	return status == DYN_CURSOR_OK ? move_to(cursor, row, version) : status;
}

/* To the nearest version of the next or the previous stride. */
static DynCursorStatus
enter_neighbor(ColumnCursor *cursor, bool forward, DynVersion *version)
{
	DynCursorStatus status = step_stride(cursor, forward);

	if (status != DYN_CURSOR_OK)
		return status;
	return enter_stride(cursor, forward ? 0 : cursor->rows - 1, version);
}

/* Leaves the cursor past the last row of the last stride. */
static DynCursorStatus
turn_to_end(ColumnCursor *cursor)
{
	DynCursorStatus status = load_stripe(cursor, DynCountStripes(&cursor->root) - 1);

	if (status != DYN_CURSOR_OK)
		return status;
	turn_to_stride(cursor, cursor->stripe.nstrides - 1);
	cursor->row = cursor->rows;
	return DYN_CURSOR_OK;
}

/*
 * Finds the stride and row where the versions >= key begin. If they begin right after
 * the stride, the row is past its last. Returns END if the root shows that there are
 * none.
 */
static DynCursorStatus
find_key(ColumnCursor *cursor, DynSlice key)
{
	DynCursorStatus status = load_root(cursor);
	uint32 child;
	int stride;

	if (status != DYN_CURSOR_OK)
		return status;
	DynBufferSet(&cursor->target, key);
	key = DynBufferSlice(&cursor->target);
	if (!DynIndexBlockFind(&cursor->root, key, &child))
		return DynCursorDamaged(cursor->frame, cursor->held_root.offset,
								"index block has an invalid separator");
	if (child / DYN_CHILDREN_PER_STRIPE == DynCountStripes(&cursor->root))
		return DYN_CURSOR_END;
	status = load_stripe(cursor, child / DYN_CHILDREN_PER_STRIPE);
	if (status != DYN_CURSOR_OK)
		return status;

	stride = cursor->stripe.nstrides - 1;
	while (stride > 0 && DynSliceCompare(cursor->stripe.separators[stride], key) > 0)
		stride--;
	turn_to_stride(cursor, stride);
	return DynStrideSearch(cursor->reader, key, &cursor->row);
}

static DynCursorStatus
seek(void *self, DynSlice key, DynVersion *version)
{
	ColumnCursor *cursor = self;
	DynCursorStatus status = find_key(cursor, key);

	if (status != DYN_CURSOR_OK)
		return status;
	return cursor->row < cursor->rows ? enter_stride(cursor, cursor->row, version)
									  : enter_neighbor(cursor, true, version);
}

static DynCursorStatus
seek_before(void *self, DynSlice key, DynVersion *version)
{
	ColumnCursor *cursor = self;
	DynCursorStatus status = key.size > 0 ? find_key(cursor, key) : load_root(cursor);

	if (status == (key.size > 0 ? DYN_CURSOR_END : DYN_CURSOR_OK))
		status = turn_to_end(cursor);
	if (status != DYN_CURSOR_OK)
		return status;
	return cursor->row > 0 ? enter_stride(cursor, cursor->row - 1, version)
						   : enter_neighbor(cursor, false, version);
}

static DynCursorStatus
next(void *self, DynVersion *version)
{
	ColumnCursor *cursor = self;

	if (unlikely(cursor->row + 1 == cursor->rows))
		return enter_neighbor(cursor, true, version);
	return move_to(cursor, cursor->row + 1, version);
}

static DynCursorStatus
previous(void *self, DynVersion *version)
{
	ColumnCursor *cursor = self;

	if (unlikely(cursor->row == 0))
		return enter_neighbor(cursor, false, version);
	return move_to(cursor, cursor->row - 1, version);
}

static DynCursorStatus
load(void *self, DynVersion *version)
{
	ColumnCursor *cursor = self;

	return DynStrideLoad(cursor->reader, version);
}

/* Where a stripe starts. Within one, each version has an equal share. */
static double
position_of_stripe(const ColumnCursor *cursor, uint32 number)
{
	return (double) DynStripeOffset(&cursor->root, number) /
		   (double) Max(DynSummaryOffset(&cursor->root), 1);
}

static double
tell(const void *self, bool end)
{
	const ColumnCursor *cursor = self;
	const uint32 *first_rows = cursor->stripe.first_rows;
	double from = position_of_stripe(cursor, cursor->stripe_number);
	double to = position_of_stripe(cursor, cursor->stripe_number + 1);
	uint32 row = first_rows[cursor->stride] + cursor->row + end;
	uint32 rows = first_rows[cursor->stripe.nstrides];

	return row == rows ? to : from + (to - from) * row / rows;
}

static DynCursorStatus
seek_position(void *self, double position, DynVersion *version)
{
	ColumnCursor *cursor = self;
	const uint32 *first_rows = cursor->stripe.first_rows;
	DynCursorStatus status = load_root(cursor);
	uint32 number = 0;
	int stride = 0;
	uint32 rows;
	double from;
	double row;

	if (status != DYN_CURSOR_OK)
		return status;
	while (number + 1 < DynCountStripes(&cursor->root) &&
		   position_of_stripe(cursor, number + 1) <= position)
		number++;
	status = load_stripe(cursor, number);
	if (status != DYN_CURSOR_OK)
		return status;

	rows = first_rows[cursor->stripe.nstrides];
	from = position_of_stripe(cursor, number);
	row = rows * (position - from) / (position_of_stripe(cursor, number + 1) - from);
	row = row > 0 ? Min(row, rows - 1) : 0;
	while (first_rows[stride + 1] <= row)
		stride++;
	turn_to_stride(cursor, stride);
	return enter_stride(cursor, (uint32) row - first_rows[stride], version);
}

static bool
is_excluded(const void *self)
{
	const ColumnCursor *cursor = self;

	return cursor->verdict != DYN_NOT_EXCLUDED ||
		   (cursor->has_marks && !cursor->marks.data[cursor->row]);
}

static bool
can_skip(const void *self, DynSlice bound)
{
	const ColumnCursor *cursor = self;

	return is_excluded(cursor) &&
		   (bound.size == 0 ||
			DynSliceCompare(cursor->stripe.separators[cursor->stride + 1], bound) <= 0);
}

static DynCursorStatus
turn(void *self)
{
	ColumnCursor *cursor = self;
	DynCursorStatus status = step_stride(cursor, true);

	cursor->row = 0;
	return status == DYN_CURSOR_OK ? judge_stride(cursor, true) : status;
}

static DynCursorStatus
skip(void *self, DynSlice bound, DynVersion *version)
{
	ColumnCursor *cursor = self;
	DynCursorStatus status = DYN_CURSOR_OK;

	while (status == DYN_CURSOR_OK && can_skip(cursor, bound))
	{
		const uint8 *marks = cursor->marks.data;
		const uint8 *next =
			cursor->has_marks ? memchr(marks + cursor->row, 1, cursor->rows - cursor->row)
							  : NULL;

		if (next != NULL)
			cursor->row = (uint32) (next - marks);
		else
			status = turn(cursor);
	}
	return status == DYN_CURSOR_OK ? move_to(cursor, cursor->row, version) : status;
}

static DynCursorStatus
verify(void *self)
{
	ColumnCursor *cursor = self;
	DynCursorStatus status = load_root(cursor);

	if (status == DYN_CURSOR_OK)
		status = DynVerifySummary(&cursor->excluder, DynSummaryOffset(&cursor->root));
	for (uint32 i = 0; status == DYN_CURSOR_OK && i < DynCountStripes(&cursor->root); i++)
	{
		status = load_stripe(cursor, i);
		if (status == DYN_CURSOR_OK)
			status = DynVerifyStatistics(&cursor->excluder, &cursor->stripe);
	}
	return status;
}

const DynCursorKind dyn_column_cursor = {.create = create,
										 .open = open_chunk,
										 .seek = seek,
										 .seek_before = seek_before,
										 .seek_position = seek_position,
										 .next = next,
										 .previous = previous,
										 .load = load,
										 .tell = tell,
										 .is_excluded = is_excluded,
										 .can_skip = can_skip,
										 .skip = skip,
										 .verify = verify,
										 .stride = open_vectors,
										 .turn = turn};
