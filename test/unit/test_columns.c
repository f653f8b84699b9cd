/*
 * test_columns.c
 *	  What a column chunk does beyond any chunk: it reads and holds only what it must.
 */
#include "postgres.h"

#include "src/chunk/column_summary.h"
#include "test/unit/support/table.h"
#include "test/unit/support/unit.h"

#define MEGABYTE ((size_t) 1024 * 1024)
#define WIDE 1600

static const DynSlice no_key = {NULL, 0};

static void
a_scope_leaves_other_columns_null(void)
{
	for (int round = 0; round < 60; round++)
	{
		Table *table = TableRandom(300);
		DynChunkCursor *cursor = SampleCursor(table->sample);
		bool *columns = palloc(table->shape.ncolumns);
		DynScope scope = {.columns = columns};
		DynVersion version;

		DynChunkCursorSetScope(cursor, &scope);
		for (int pass = 0; pass < 3; pass++)
		{
			scope.ncolumns = (int) UnitRandomBelow(table->shape.ncolumns + 1);
			for (int i = 0; i < scope.ncolumns; i++)
				columns[i] = UnitRandomBelow(2);
			for (int i = 0; i < table->sample->count; i++)
			{
				DynVersion expected = table->sample->versions[i];

				if (table->rows[i].ncolumns > 0)
					expected.value = TableRowBytes(table, &table->rows[i], &scope);
				CHECK((i == 0 ? DynChunkCursorSeek(cursor, no_key, &version)
							  : DynChunkCursorNext(cursor, &version)) == DYN_CURSOR_OK);
				if (DynTagKind(version.tag) == DYN_VERSION_ROW)
					CHECK(DynChunkCursorLoad(cursor, &version) == DYN_CURSOR_OK);
				CHECK(SampleVersionsMatch(&expected, &version));
			}
		}
		UnitFreeAll();
	}
}

static void
a_lookup_reads_only_its_columns(void)
{
	Sample *sample = TableOfSteps(5000, 100);
	DynChunkCursor *cursor = SampleCursor(sample);
	bool columns[STEPS_COLUMNS] = {[STEPS_HASH] = true};
	DynScope scope = {.columns = columns, .ncolumns = STEPS_COLUMNS};
	DynVersion version;

	DynChunkCursorSetScope(cursor, &scope);
	for (int i = 0; i < sample->count; i += 25)
	{
		sample->data_fetches = sample->index_fetches = 0;
		DynChunkCursorOpen(cursor, &sample->layout);
		for (int repeat = 0; repeat < 2; repeat++)
		{
			CHECK(DynChunkCursorSeek(cursor, sample->versions[i].key, &version) ==
				  DYN_CURSOR_OK);
			CHECK(sample->data_fetches == 2 + repeat);
			CHECK(DynChunkCursorLoad(cursor, &version) == DYN_CURSOR_OK);
		}
		CHECK(sample->index_fetches == 2 && sample->data_fetches == 3);
	}
}

static void
a_scan_reads_each_data_block_once(void)
{
	Sample *sample = TableOfSteps(5000, 100);
	DynChunkCursor *cursor = SampleCursor(sample);
	DynColumnSummary *summaries;
	const char *problem;
	DynVersion version;
	int count;

	SampleExpect(sample, cursor, 0, DynChunkCursorSeek(cursor, no_key, &version),
				 &version);
	for (int i = 1; i <= sample->count; i++)
		SampleExpect(sample, cursor, i, DynChunkCursorNext(cursor, &version), &version);
	CHECK((uint64) sample->data_fetches == sample->layout.data_blocks);
	CHECK(sample->counts.strides[DYN_NOT_EXCLUDED] == 50);

	CHECK(DynSummarizeColumns(&sample->layout, SampleFetch, sample, &summaries, &count,
							  &problem) == DYN_CURSOR_OK);
	CHECK(strcmp(summaries[STEPS_KEY].encodings, "delta") == 0);
	CHECK(strcmp(summaries[STEPS_NAME].encodings, "stripe dictionary, bit packing") == 0);
}

static void
a_load_may_be_tried_again(void)
{
	Sample *sample = TableOfSteps(500, 100);
	DynChunkCursor *cursor = SampleCursor(sample);
	DynVersion version;

	CHECK(DynChunkCursorSeek(cursor, sample->versions[250].key, &version) ==
		  DYN_CURSOR_OK);
	sample->gone = true;
	CHECK(DynChunkCursorLoad(cursor, &version) == DYN_CURSOR_GONE);
	sample->gone = false;
	SampleExpect(sample, cursor, 250, DYN_CURSOR_OK, &version);
}

static void
one_cursor_serves_many_chunks_from_its_own_context(void)
{
	Sample *current = palloc0(sizeof(Sample));
	DynChunkCursor *cursor = SampleCursor(current);
	DynCell cell = {0};
	DynCondition condition = {0, DYN_TYPE_INTEGER, 8, DYN_TEST_EQUAL, 1, &cell};
	DynScope scope = {.nconditions = 1, .conditions = &condition};
	DynVersion version;

	DynChunkCursorSetScope(cursor, &scope);
	for (int round = 0; round < 60; round++)
	{
		*current = round % 10 == 0 ? *TableOfSteps(50, 16) : *TableRandom(100)->sample;
		CurrentMemoryContext = UNUSABLE_CONTEXT;
		DynChunkCursorOpen(cursor, &current->layout);
		for (int i = 0; i < current->count; i++)
			SampleExpect(current, cursor, i,
						 i == 0 ? DynChunkCursorSeek(cursor, no_key, &version)
								: DynChunkCursorNext(cursor, &version),
						 &version);
		CurrentMemoryContext = NULL;
	}
}

static DynChunkFormat
format_for(const DynShape *shape, uint64 stripe_size)
{
	return (DynChunkFormat){.codec = DYN_CODEC_LZ4,
							.block_size = 131072,
							.kind = DYN_CHUNK_COLUMNS,
							.shape = shape,
							.stride_rows = 4096,
							.stripe_size = stripe_size,
							.bloom_filter_fpp = 0.01};
}

/* Fixed lengths only, since the header of a varlena may be rewritten. */
static void
any_bytes_come_back_under_any_shape(void)
{
	for (int round = 0; round < 50; round++)
	{
		Sample *rows = SampleRandom(200);
		DynColumnShape columns[3];
		DynKeyPart parts[3];
		DynShape shape = {(int) UnitRandomBelow(4), parts, (int) UnitRandomBelow(4),
						  columns};

		for (int i = 0; i < 3; i++)
		{
			columns[i] = (DynColumnShape){.type = UnitRandomBelow(DYN_TYPE_BYTES + 1),
										  .length = (int16) UnitRandomBelow(10),
										  .has_bloom_filter = true};
			parts[i].form = UnitRandomBelow(DYN_PART_VARINT + 1);
			parts[i].width = (int) UnitRandomBelow(10);
			parts[i].column = UnitRandomBelow(2) ? -1 : i;
		}
		SampleExpectScans(
			SampleBuild(rows->versions, rows->count, format_for(&shape, 3000)));
		UnitFreeAll();
	}
}

static DynSlice
row_of_one(const DynShape *shape, int column, DynSlice contents)
{
	DynBuffer row;
	size_t bitmap;

	DynBufferInit(&row);
	bitmap = DynStartRow(&row, shape->ncolumns);
	DynSetBit(row.data + bitmap, column);
	DynPutColumn(&row, &shape->columns[column], contents);
	return DynBufferSlice(&row);
}

static void
discard(void *arg, DynSlice bytes)
{
}

static size_t
memory_to_write(const DynVersion *versions, int count, DynChunkFormat format)
{
	DynChunkBuilder *builder;
	DynChunkLayout layout;
	size_t before;

	UnitPeakMemory();
	before = UnitPeakMemory();
	builder = DynChunkBuilderCreate(&format, discard, NULL);
	for (int i = 0; i < count; i++)
		DynChunkBuilderAdd(builder, &versions[i]);
	DynChunkBuilderFinish(builder, &layout);
	return UnitPeakMemory() - before;
}

static void
a_huge_value_is_neither_copied_nor_read_by_neighbors(void)
{
	DynColumnShape column = {
		.type = DYN_TYPE_BYTES, .length = -1, .packable = true, .has_bloom_filter = true};
	DynShape shape = {0, NULL, 1, &column};
	size_t size = 12 * MEGABYTE + 5;
	DynSlice huge = DynMakeSlice(memset(palloc(size), 'x', size), size);
	DynVersion *versions = SampleEvenKeys(5);
	DynChunkCursor *cursor;
	DynVersion version;
	Sample *sample;
	size_t before;

	/* As a column, as a value that fits no shape, and as one that is merely big. */
	versions[0].value = row_of_one(&shape, 0, LITERAL("small"));
	versions[1].value = row_of_one(&shape, 0, huge);
	versions[2].value = huge;
	versions[3].value = row_of_one(&shape, 0, DynMakeSlice(huge.data, MEGABYTE / 2));
	CHECK(memory_to_write(versions, 5, format_for(&shape, MEGABYTE)) < 4 * MEGABYTE);

	sample = SampleBuild(versions, 5, format_for(&shape, MEGABYTE));
	cursor = SampleCursor(sample);
	UnitPeakMemory();
	before = UnitPeakMemory();
	for (int i = 0; i < 5; i += 4)
		SampleExpect(sample, cursor, i,
					 DynChunkCursorSeek(cursor, versions[i].key, &version), &version);
	CHECK(UnitPeakMemory() - before < MEGABYTE / 4);
	SampleExpectScans(sample);
}

static void
a_wide_table_is_written_in_bounded_memory(void)
{
	DynColumnShape *columns = palloc(sizeof(DynColumnShape) * WIDE);
	DynShape shape = {0, NULL, WIDE, columns};
	int count = 40000;
	DynVersion *versions = SampleEvenKeys(count);

	for (int i = 0; i < WIDE; i++)
		columns[i] = (DynColumnShape){.type = DYN_TYPE_INTEGER, .length = 4};
	for (int i = 0; i < count; i++)
		versions[i].value = row_of_one(&shape, i % WIDE, DynMakeSlice(&i, 4));
	CHECK(memory_to_write(versions, count, format_for(&shape, 2 * MEGABYTE)) <
		  6 * MEGABYTE);
	SampleExpectScans(SampleBuild(versions, WIDE, format_for(&shape, 2 * MEGABYTE)));
}

static void
the_longest_stride_is_read(void)
{
	DynShape shape = {0};
	DynChunkFormat format = format_for(&shape, 32 * MEGABYTE);
	int count = 2 * 65536 + 10;
	DynVersion *versions = palloc(sizeof(DynVersion) * count);

	for (int i = 0; i < count; i++)
		versions[i] = (DynVersion){.key = LITERAL("k"), .timestamp = UnitRandom()};
	format.stride_rows = 65536;
	format.block_size = 16 * MEGABYTE;
	SampleExpectScans(SampleBuild(versions, count, format));
}

int
main(void)
{
	RUN(a_scope_leaves_other_columns_null);
	RUN(a_lookup_reads_only_its_columns);
	RUN(a_scan_reads_each_data_block_once);
	RUN(a_load_may_be_tried_again);
	RUN(one_cursor_serves_many_chunks_from_its_own_context);
	RUN(any_bytes_come_back_under_any_shape);
	RUN(a_huge_value_is_neither_copied_nor_read_by_neighbors);
	RUN(a_wide_table_is_written_in_bounded_memory);
	RUN(the_longest_stride_is_read);
	return UnitFinish();
}
