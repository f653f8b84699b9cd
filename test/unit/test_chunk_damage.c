/*
 * test_chunk_damage.c
 *	  A cursor stays in bounds on blocks that pass their checksum yet are wrong.
 */
#include "postgres.h"

#include "src/chunk/column_summary.h"
#include "test/unit/support/table.h"
#include "test/unit/support/unit.h"

static size_t root_byte_to_change;

/* Moves about, reading every byte that the cursor hands out. */
static DynCursorStatus
explore(const Sample *sample, DynChunkCursor *cursor, DynBuffer *copy)
{
	bool forward = UnitRandomBelow(2);
	DynVersion version;
	DynCursorStatus status = (forward ? DynChunkCursorSeek : DynChunkCursorSeekBefore)(
		cursor, SampleNearKey(sample), &version);

	for (int step = 0; step < 40 && status == DYN_CURSOR_OK; step++)
	{
		CHECK(version.key.size > 0 && version.key.size <= DYN_MAX_KEY_SIZE);
		CHECK(DynTagKind(version.tag) <= DYN_LAST_VERSION_KIND);
		DynBufferSet(copy, version.key);
		if (DynTagKind(version.tag) == DYN_VERSION_ROW)
			status = DynChunkCursorLoad(cursor, &version);
		if (status != DYN_CURSOR_OK)
			break;
		(void) DynChunkCursorTell(cursor, forward);
		DynBufferSet(copy, version.value);
		if (UnitRandomBelow(10) == 0)
			forward = !forward;
		if (UnitRandomBelow(10) == 0 && DynChunkCursorCanSkip(cursor, version.key))
			status = DynChunkCursorSkip(cursor, version.key, &version);
		else if (UnitRandomBelow(50) == 0)
			status = DynChunkCursorSeekPosition(cursor, step / 40.0, &version);
		else
			status =
				(forward ? DynChunkCursorNext : DynChunkCursorPrev)(cursor, &version);
	}
	return status;
}

static void
scrambled_blocks_are_survived(void)
{
	int outcomes[DYN_CURSOR_DAMAGED + 1] = {0};

	for (int round = 0; round < 200; round++)
	{
		Sample *sample = SampleRandom(300);
		DynChunkCursor *cursor = SampleCursor(sample);
		DynBuffer copy;

		DynBufferInit(&copy);
		sample->tamper = SampleScramble;
		for (int i = 0; i < 200; i++)
		{
			DynCursorStatus status = explore(sample, cursor, &copy);
			uint64 offset;

			CHECK(status != DYN_CURSOR_DAMAGED ||
				  DynChunkCursorProblem(cursor, &offset) != NULL);
			outcomes[status]++;
			if (UnitRandomBelow(2))
				DynChunkCursorOpen(cursor, &sample->layout);
		}
		UnitFreeAll();
	}
	CHECK(outcomes[DYN_CURSOR_OK] > 1000 && outcomes[DYN_CURSOR_DAMAGED] > 1000);
}

/* A row takes many blocks, so most must be sound for the damage to be reached. */
static void
scramble_seldom(DynBlockRef block, DynBuffer *decoded)
{
	if (UnitRandomBelow(8) == 0)
		SampleScramble(block, decoded);
}

static void
scrambled_columns_are_survived(void)
{
	int outcomes[DYN_CURSOR_DAMAGED + 1] = {0};

	for (int round = 0; round < 80; round++)
	{
		Table *table = TableRandom(300);
		Sample *sample = table->sample;
		DynChunkCursor *cursor = SampleCursor(sample);
		DynCondition condition;
		DynScope scope = {.nconditions = 1, .conditions = &condition};
		DynColumnSummary *summaries;
		const char *problem;
		DynBuffer copy;
		int count;

		DynBufferInit(&copy);
		DynChunkCursorSetScope(cursor, &scope);
		sample->tamper = scramble_seldom;
		for (int i = 0; i < 100; i++)
		{
			int column = i % table->shape.ncolumns;
			const DynColumnShape *shape = &table->shape.columns[column];

			condition =
				(DynCondition){column,
							   shape->type,
							   shape->length,
							   UnitRandomBelow(DYN_TEST_IS_NOT_NULL + 1),
							   1,
							   &table->rows[i % sample->count].cells[column].cell};
			outcomes[explore(sample, cursor, &copy)]++;
			if (UnitRandomBelow(4) > 0)
				DynChunkCursorOpen(cursor, &sample->layout);
		}
		(void) DynChunkCursorVerify(cursor);
		sample->tamper = SampleScramble;
		for (int i = 0; i < 20; i++)
			CHECK(DynSummarizeColumns(&sample->layout, SampleFetch, sample, &summaries,
									  &count, &problem) != DYN_CURSOR_DAMAGED ||
				  problem != NULL);
		UnitFreeAll();
	}
	CHECK(outcomes[DYN_CURSOR_OK] > 500 && outcomes[DYN_CURSOR_DAMAGED] > 500);
}

static void
expect_problem(Sample *sample, const char *phrase)
{
	DynChunkCursor *cursor = SampleCursor(sample);
	DynVersion version;
	uint64 offset;

	CHECK(DynChunkCursorSeek(cursor, sample->versions[0].key, &version) ==
		  DYN_CURSOR_DAMAGED);
	CHECK(strstr(DynChunkCursorProblem(cursor, &offset), phrase) != NULL);
	CHECK(offset == sample->layout.root_offset);
}

static void
change_root_byte(DynBlockRef block, DynBuffer *decoded)
{
	decoded->data[root_byte_to_change]++;
}

static void
a_foreign_root_is_named_for_what_it_is(void)
{
	Sample *sample = SampleRandom(10);

	sample->tamper = change_root_byte;
	root_byte_to_change = 0;
	expect_problem(sample, "magic number");
	root_byte_to_change = 4;
	expect_problem(sample, "unknown format version");
	root_byte_to_change = 6;
	expect_problem(sample, "unknown kind");
}

static void
a_root_outside_the_chunk_is_not_fetched(void)
{
	Sample *sample = SampleRandom(10);

	sample->layout.root_offset = sample->layout.size;
	expect_problem(sample, "outside");
	sample->layout.root_offset = PG_UINT64_MAX;
	expect_problem(sample, "outside");
	CHECK(sample->index_fetches == 0);
}

int
main(void)
{
	RUN(scrambled_blocks_are_survived);
	RUN(scrambled_columns_are_survived);
	RUN(a_foreign_root_is_named_for_what_it_is);
	RUN(a_root_outside_the_chunk_is_not_fetched);
	return UnitFinish();
}
