/*
 * test_exclusion.c
 *	  Statistics are true of a chunk's rows, and skipping by them hides none of interest.
 */
#include "postgres.h"

#include <math.h>

#include "src/chunk/vector.h"
#include "test/unit/support/table.h"
#include "test/unit/support/unit.h"

#define MAX_CONDITIONS 2
#define MAX_CELLS 4

typedef struct Query
{
	DynScope scope;
	DynCondition conditions[MAX_CONDITIONS];
	DynCell cells[MAX_CONDITIONS][MAX_CELLS];
	TableCell operands[MAX_CONDITIONS][MAX_CELLS];

	/* If the scope has a filter, it wants a value in this column, and an odd integer. */
	const DynShape *shape;
	int filtered_column;
} Query;

static const DynSlice no_key = {NULL, 0};

static void
expect_bound(const DynColumnSummary *summary, const TableCell *cell, bool is_max)
{
	const DynColumnStats *stats = &summary->stats;
	DynCell bound = is_max ? stats->max : stats->min;
	int64 sign = summary->length == sizeof(float) ? PG_INT32_MIN : PG_INT64_MIN;

	if (summary->type == DYN_TYPE_BYTES)
	{
		DynSlice bytes = cell->cell.bytes;

		CHECK(DynSliceEqual(bound.bytes, DynMakeSlice(bytes.data, Min(bytes.size, 64))));
		CHECK(!is_max || stats->is_max_cut == (bytes.size > 64));
	}
	else if (summary->type == DYN_TYPE_NUMERIC)
		CHECK(bound.integer ==
			  cell->cell.integer * (int64) pow(10, stats->scale - cell->scale));
	else if (summary->type == DYN_TYPE_FLOAT &&
			 (isnan(cell->number) || cell->number == 0))
		CHECK((bound.integer | sign) == (cell->cell.integer | sign));
	else
		CHECK(bound.integer == cell->cell.integer);
}

static void
expect_sum(const Table *table, const DynColumnSummary *summary)
{
	const DynColumnStats *stats = &summary->stats;
	double magnitude = 0;
	double float_sum = 0;
	uint64 sum = 0;

	for (int i = 0; i < table->sample->count; i++)
	{
		const TableCell *cell = &table->rows[i].cells[summary->column];
		int64 term = cell->cell.integer;

		if (cell->state != CELL_VALUE)
			continue;
		if (summary->type == DYN_TYPE_BYTES)
			term = (int64) cell->cell.bytes.size;
		else if (summary->type == DYN_TYPE_NUMERIC)
			term *= (int64) pow(10, stats->scale - cell->scale);
		sum += term;
		float_sum += cell->number;
		magnitude += fabs(summary->type == DYN_TYPE_FLOAT ? cell->number : (double) term);
	}
	if (summary->type != DYN_TYPE_FLOAT)
		CHECK(stats->has_sum ? stats->sum == (int64) sum : magnitude > 9e18);
	else if (isnan(float_sum))
		CHECK(stats->has_sum && isnan(stats->float_sum));
	else
		CHECK(stats->has_sum && (stats->float_sum == float_sum ||
								 fabs(stats->float_sum - float_sum) < magnitude * 1e-12));
}

static void
expect_summary(const Table *table, const DynColumnSummary *summary)
{
	const DynColumnStats *stats = &summary->stats;
	uint64 counts[CELL_VALUE + 1] = {0};
	const TableCell *min = NULL;
	const TableCell *max = NULL;
	bool is_odd = false;

	for (int i = 0; i < table->sample->count; i++)
	{
		const TableCell *cell = &table->rows[i].cells[summary->column];

		counts[cell->state]++;
		if (cell->state != CELL_VALUE)
			continue;
		is_odd |= cell->is_odd;
		min = min == NULL || TableCompare(summary->type, cell, min) < 0 ? cell : min;
		max = max == NULL || TableCompare(summary->type, cell, max) > 0 ? cell : max;
	}
	CHECK(stats->values == counts[CELL_VALUE] && stats->nulls == counts[CELL_NULL] &&
		  stats->unknown == counts[CELL_UNKNOWN]);
	CHECK(stats->has_bounds == (min != NULL && !is_odd));
	CHECK(!is_odd || !stats->has_sum);
	if (min == NULL || max == NULL || is_odd)
		return;
	expect_bound(summary, min, false);
	expect_bound(summary, max, true);
	expect_sum(table, summary);
}

static void
statistics_match_the_rows(void)
{
	for (int round = 0; round < 100; round++)
	{
		Table *table = TableRandom(round % 3 == 0 ? 10 : 400);
		DynColumnSummary *summaries;
		const char *problem;
		uint64 bytes = 0;
		int count;

		CHECK(DynSummarizeColumns(&table->sample->layout, SampleFetch, table->sample,
								  &summaries, &count, &problem) == DYN_CURSOR_OK);
		CHECK(count == table->shape.ncolumns);
		for (int i = 0; i < count; i++)
		{
			const DynColumnShape *column = &table->shape.columns[i];
			const DynColumnSummary *summary = &summaries[i];

			CHECK(summary->column == i && summary->type == column->type &&
				  summary->length == column->length);
			CHECK((summary->bloom_filter_bytes > 0) ==
				  (column->has_bloom_filter && summary->stats.values > 0));
			CHECK(summary->stats.values == 0 || summary->encodings[0] != '\0');
			expect_summary(table, summary);
			bytes += summary->stored_bytes + summary->bloom_filter_bytes;
		}
		CHECK(bytes < table->sample->layout.filter_offset);
		CHECK(DynChunkCursorVerify(SampleCursor(table->sample)) == DYN_CURSOR_OK);
		UnitFreeAll();
	}
}

/* One of the column's values, the same written otherwise, or any other. */
static TableCell
random_operand(const Table *table, int column)
{
	const DynColumnShape *shape = &table->shape.columns[column];
	TableCell cell = table->rows[UnitRandomBelow(table->sample->count)].cells[column];

	if (cell.state != CELL_VALUE || UnitRandomBelow(4) == 0)
		return TableMakeCell(shape, (int64) UnitRandomMagnitude(), false);
	if (shape->type == DYN_TYPE_NUMERIC && !cell.is_odd)
		cell.cell.bytes = TableNumeric(cell.cell.integer * 1000, cell.scale + 3);
	else if (shape->type == DYN_TYPE_FLOAT && (cell.number == 0 || isnan(cell.number)))
		cell.cell.integer ^= shape->length == sizeof(float) ? PG_INT32_MIN : PG_INT64_MIN;
	else if (shape->length < 0 && !cell.is_odd && UnitRandomBelow(4) == 0)
		cell.cell.bytes.size = UnitRandomBelow(cell.cell.bytes.size + 1);
	return cell;
}

static DynCursorStatus
filter_stride(void *arg, DynStride *stride, uint8 *marks)
{
	const Query *query = arg;
	int column = query->filtered_column;
	DynCursorStatus status = DynCheckVectors(stride, query->shape, &column, 1);
	const DynVector *vector;

	if (status != DYN_CURSOR_OK)
		return status;
	CHECK(DynReadVectors(stride, query->shape, &column, 1) == DYN_CURSOR_OK);
	vector = DynVectorOf(stride, column);
	for (uint32 row = 0; row < stride->rows; row++)
		marks[row] = DynIsPresent(vector, row) &&
					 (query->shape->columns[column].type != DYN_TYPE_INTEGER ||
					  vector->integers[row] % 2 != 0);
	return DYN_CURSOR_OK;
}

static bool
passes_filter(const TableRow *row, const Query *query)
{
	const TableCell *cell = &row->cells[query->filtered_column];

	return query->scope.filter == NULL || cell->state == CELL_UNKNOWN ||
		   (cell->state == CELL_VALUE &&
			(query->shape->columns[query->filtered_column].type != DYN_TYPE_INTEGER ||
			 cell->cell.integer % 2 != 0));
}

static void
make_query(const Table *table, Query *query)
{
	query->scope = (DynScope){.nconditions = 1 + (int) UnitRandomBelow(MAX_CONDITIONS),
							  .conditions = query->conditions};
	query->shape = &table->shape;
	query->filtered_column = (int) UnitRandomBelow(table->shape.ncolumns);
	query->scope.filter = UnitRandomBelow(3) == 0 ? filter_stride : NULL;
	query->scope.filter_arg = query;
	for (int i = 0; i < query->scope.nconditions; i++)
	{
		int column = (int) UnitRandomBelow(table->shape.ncolumns);
		const DynColumnShape *shape = &table->shape.columns[column];
		DynTest test = UnitRandomBelow(3) == 0
						   ? DYN_TEST_EQUAL
						   : UnitRandomBelow(DYN_TEST_IS_NOT_NULL + 1);
		int ncells = test == DYN_TEST_EQUAL ? (int) UnitRandomBelow(MAX_CELLS + 1)
											: test < DYN_TEST_IS_NULL;

		query->conditions[i] = (DynCondition){column, shape->type, shape->length,
											  test,	  ncells,	   query->cells[i]};
		for (int j = 0; j < ncells; j++)
		{
			query->operands[i][j] = random_operand(table, column);
			query->cells[i][j] = query->operands[i][j].cell;
		}
	}
}

static bool
may_satisfy(const TableCell *cell, const DynCondition *condition,
			const TableCell *operands)
{
	DynTest test = condition->test;

	if (cell->state != CELL_VALUE)
		return cell->state == CELL_UNKNOWN ||
			   (cell->state == CELL_NULL && test == DYN_TEST_IS_NULL);
	for (int i = 0; i < condition->ncells; i++)
	{
		int order = TableCompare(condition->type, cell, &operands[i]);

		if (order < 0	? test < DYN_TEST_EQUAL
			: order > 0 ? test > DYN_TEST_EQUAL
						: test != DYN_TEST_LESS && test != DYN_TEST_GREATER)
			return true;
	}
	return test == DYN_TEST_IS_NOT_NULL;
}

static bool
is_of_interest(const TableRow *row, const Query *query)
{
	for (int i = 0; i < query->scope.nconditions; i++)
	{
		const DynCondition *condition = &query->conditions[i];

		if (!may_satisfy(&row->cells[condition->column], condition, query->operands[i]))
			return false;
	}
	return true;
}

static bool
repeats_key(const Sample *sample, int position)
{
	return position > 0 && DynSliceEqual(sample->versions[position].key,
										 sample->versions[position - 1].key);
}

/* Returns for each version whether its stride is excluded. */
static bool *
scan_all(const Table *table, DynChunkCursor *cursor, const Query *query)
{
	const Sample *sample = table->sample;
	bool *excluded = palloc(sample->count);
	DynVersion version;

	for (int i = 0; i < sample->count; i++)
	{
		CHECK((i == 0 ? DynChunkCursorSeek(cursor, no_key, &version)
					  : DynChunkCursorNext(cursor, &version)) == DYN_CURSOR_OK);
		excluded[i] = DynChunkCursorIsExcluded(cursor);
		CHECK(!excluded[i] || !is_of_interest(&table->rows[i], query) ||
			  !passes_filter(&table->rows[i], query));
		CHECK(!repeats_key(sample, i) || excluded[i] == excluded[i - 1]);
	}
	CHECK(DynChunkCursorNext(cursor, &version) == DYN_CURSOR_END);
	return excluded;
}

static void
scan_skipping(const Sample *sample, DynChunkCursor *cursor, const bool *excluded)
{
	DynSlice bound = UnitRandomBelow(2) ? no_key : SampleNearKey(sample);
	DynVersion version;
	DynCursorStatus status = DynChunkCursorSeek(cursor, no_key, &version);
	int position = 0;

	while (status == DYN_CURSOR_OK)
	{
		CHECK(bound.size > 0 ||
			  DynChunkCursorCanSkip(cursor, bound) == excluded[position]);
		if (!DynChunkCursorCanSkip(cursor, bound))
		{
			status = DynChunkCursorNext(cursor, &version);
			position++;
			continue;
		}
		status = DynChunkCursorSkip(cursor, bound, &version);
		for (; position < sample->count &&
			   (status == DYN_CURSOR_END ||
				!DynSliceEqual(sample->versions[position].key, version.key));
			 position++)
		{
			CHECK(excluded[position]);
			CHECK(bound.size == 0 ||
				  DynSliceCompare(sample->versions[position].key, bound) < 0);
		}
		SampleExpect(sample, cursor, position, status, &version);
	}
	CHECK(status == DYN_CURSOR_END && position == sample->count);
}

static void
nothing_of_interest_is_excluded(void)
{
	DynStrideCounts total = {0};

	for (int round = 0; round < 160; round++)
	{
		Table *table = TableRandom(400);
		Sample *sample = table->sample;
		DynChunkCursor *cursor = SampleCursor(sample);
		Query query;

		DynChunkCursorSetScope(cursor, &query.scope);
		for (int i = 0; i < 10; i++)
		{
			DynStrideCounts counts;
			bool *excluded;

			make_query(table, &query);
			sample->counts = (DynStrideCounts){0};
			excluded = scan_all(table, cursor, &query);
			counts = sample->counts;
			scan_skipping(sample, cursor, excluded);
			for (int by = 0; by <= DYN_NOT_EXCLUDED; by++)
			{
				CHECK(sample->counts.strides[by] == 2 * counts.strides[by]);
				total.strides[by] += counts.strides[by];
			}
		}
		UnitFreeAll();
	}
	for (int by = 0; by <= DYN_NOT_EXCLUDED; by++)
		CHECK(total.strides[by] > 100);
}

static void
keys_are_found_in_strides(void)
{
	for (int round = 0; round < 100; round++)
	{
		Sample *sample = TableRandom(600)->sample;
		DynChunkCursor *cursor = SampleCursor(sample);
		DynVersion version;

		CHECK(DynChunkCursorSeek(cursor, no_key, &version) == DYN_CURSOR_OK);
		for (const DynVersion *first = sample->versions;
			 first < sample->versions + sample->count;)
		{
			DynStride *stride = DynChunkCursorStride(cursor);

			for (int i = 0; i < 10; i++)
			{
				DynSlice key = i % 2 ? SampleNearKey(sample)
									 : first[UnitRandomBelow(stride->rows)].key;
				uint32 wanted = 0;
				uint32 row;
				bool is_equal;

				while (wanted < stride->rows &&
					   DynSliceCompare(first[wanted].key, key) < 0)
					wanted++;
				row = UnitRandomBelow(wanted + 1);
				CHECK(key.size == 0 ||
					  (DynFindInStride(stride, key, &row, &is_equal) == DYN_CURSOR_OK &&
					   row == wanted &&
					   is_equal ==
						   (row < stride->rows && DynSliceEqual(first[row].key, key))));
			}
			first += stride->rows;
			CHECK(DynChunkCursorTurn(cursor) == (first < sample->versions + sample->count
													 ? DYN_CURSOR_OK
													 : DYN_CURSOR_END));
		}
		UnitFreeAll();
	}
}

/* Scans with one condition, and returns the number of versions that it meets. */
static int
count_unskipped(Sample *sample, DynCondition condition)
{
	DynChunkCursor *cursor = SampleCursor(sample);
	DynScope scope = {.nconditions = 1, .conditions = &condition};
	DynCursorStatus status;
	DynVersion version;
	int count = 0;

	sample->counts = (DynStrideCounts){0};
	sample->data_fetches = sample->index_fetches = 0;
	DynChunkCursorSetScope(cursor, &scope);
	status = DynChunkCursorSeek(cursor, no_key, &version);
	while (status == DYN_CURSOR_OK)
	{
		bool can_skip = DynChunkCursorCanSkip(cursor, no_key);

		count += !can_skip;
		status = can_skip ? DynChunkCursorSkip(cursor, no_key, &version)
						  : DynChunkCursorNext(cursor, &version);
	}
	CHECK(status == DYN_CURSOR_END);
	return count;
}

static DynCondition
equals(int column, const DynCell *cell)
{
	return (DynCondition){column, DYN_TYPE_INTEGER, sizeof(int64), DYN_TEST_EQUAL, 1,
						  cell};
}

static void
each_level_excludes_what_it_can(void)
{
	Sample *sample = TableOfSteps(6400, 100);
	const uint64 *strides = sample->counts.strides;
	DynCondition condition = equals(STEPS_KEY, &(DynCell){.integer = 2 * 2050});

	/* The heads and keys of the first stride, the one found, and the one stepped into. */
	CHECK(count_unskipped(sample, condition) == 100 && sample->data_fetches == 6);
	CHECK(strides[DYN_EXCLUDED_BY_STRIPE] == 48 &&
		  strides[DYN_EXCLUDED_BY_STRIDE] == 15 && strides[DYN_NOT_EXCLUDED] == 1);

	condition.type = DYN_TYPE_FLOAT;
	CHECK(count_unskipped(sample, condition) == 6400);
	CHECK(count_unskipped(sample, equals(STEPS_COLUMNS, condition.cells)) == 6400);

	/* The root, the summary and four footers. */
	CHECK(count_unskipped(sample, equals(STEPS_KEY, &(DynCell){.integer = -1})) == 0);
	CHECK(strides[DYN_EXCLUDED_BY_CHUNK] == 64 && sample->index_fetches == 6);
}

static void
bloom_filters_keep_their_rate(void)
{
	Sample *sample = TableOfSteps(6400, 100);
	uint64 passed = 0;
	uint64 excluded = 0;

	for (int i = 0; i < 200; i++)
	{
		DynCell absent = {.integer = (int64) (UnitRandom() >> 2) | 1};

		(void) count_unskipped(sample, equals(STEPS_HASH, &absent));
		passed += sample->counts.strides[DYN_NOT_EXCLUDED];
		excluded += sample->counts.strides[DYN_EXCLUDED_BY_BLOOM_FILTER];
	}
	CHECK(excluded > 10000 && passed < excluded / 80);
}

int
main(void)
{
	RUN(statistics_match_the_rows);
	RUN(nothing_of_interest_is_excluded);
	RUN(keys_are_found_in_strides);
	RUN(each_level_excludes_what_it_can);
	RUN(bloom_filters_keep_their_rate);
	return UnitFinish();
}
