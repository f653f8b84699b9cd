/*
 * test_chunk.c
 *	  A cursor over a chunk behaves as an index into the versions that built it.
 */
#include "postgres.h"

#include "port/pg_bswap.h"

#include "test/unit/support/table.h"
#include "test/unit/support/unit.h"

#define MEGABYTE ((size_t) 1024 * 1024)

static const DynChunkFormat plain_format = {.block_size = 1024};

static int
first_not_below(const Sample *sample, DynSlice key)
{
	int position = 0;

	while (position < sample->count &&
		   DynSliceCompare(sample->versions[position].key, key) < 0)
		position++;
	return position;
}

static void
seek_and_wander(const Sample *sample, DynChunkCursor *cursor)
{
	DynSlice key = SampleNearKey(sample);
	int position = first_not_below(sample, key);
	bool forward = UnitRandomBelow(2);
	DynVersion version;
	DynCursorStatus status;

	if (UnitRandomBelow(2))
		status = DynChunkCursorSeek(cursor, key, &version);
	else
	{
		status = DynChunkCursorSeekBefore(cursor, key, &version);
		position = (key.size == 0 ? sample->count : position) - 1;
	}
	SampleExpect(sample, cursor, position, status, &version);

	for (int step = 0; step < 30 && status == DYN_CURSOR_OK; step++)
	{
		if (UnitRandomBelow(5) == 0)
			forward = !forward;
		position += forward ? 1 : -1;
		status = (forward ? DynChunkCursorNext : DynChunkCursorPrev)(cursor, &version);
		SampleExpect(sample, cursor, position, status, &version);
	}

	/* The key sought may be the one that the cursor has just returned. */
	if (status == DYN_CURSOR_OK)
	{
		position = first_not_below(sample, version.key);
		status = DynChunkCursorSeek(cursor, version.key, &version);
		SampleExpect(sample, cursor, position, status, &version);
	}
}

static void
expect_versions(Sample *sample)
{
	DynChunkCursor *cursor = SampleCursor(sample);

	SampleExpectScans(sample);
	for (int i = 0; i < 40; i++)
		seek_and_wander(sample, cursor);
	for (int i = 0; i < sample->count; i += 7)
		CHECK(SampleMayHold(sample, sample->versions[i].key));
	UnitFreeAll();
}

static void
random_chunks_match_their_versions(void)
{
	for (int round = 0; round < 150; round++)
		expect_versions(SampleRandom(round % 3 == 0 ? 20 : 1200));
}

static void
random_column_chunks_match_their_versions(void)
{
	for (int round = 0; round < 60; round++)
		expect_versions(TableRandom(round % 3 == 0 ? 20 : 900)->sample);
}

static void
positions_rise_and_lead_back(void)
{
	for (int round = 0; round < 40; round++)
	{
		Sample *sample = SampleOfAnyKind(200);
		DynChunkCursor *cursor = SampleCursor(sample);
		DynChunkCursor *other = SampleCursor(sample);
		DynVersion version;
		double end = 0;

		CHECK(DynChunkCursorSeekPosition(cursor, 0, &version) == DYN_CURSOR_OK);
		for (int i = 0; i < sample->count; i++)
		{
			double start = DynChunkCursorTell(cursor, false);

			CHECK(start >= end);
			end = DynChunkCursorTell(cursor, true);
			SampleExpect(sample, other, i,
						 DynChunkCursorSeekPosition(other, (start + end) / 2, &version),
						 &version);
			(void) DynChunkCursorNext(cursor, &version);
		}
		CHECK(end == 1);
		SampleExpect(sample, other, sample->count - 1,
					 DynChunkCursorSeekPosition(other, 1, &version), &version);
		UnitFreeAll();
	}
}

static void
a_lookup_reads_one_block_of_each_level(void)
{
	Sample *sample = SampleBuild(SampleEvenKeys(20000), 20000, plain_format);
	DynChunkCursor *cursor = SampleCursor(sample);
	DynVersion version;

	for (int i = 0; i < sample->count; i++)
	{
		DynSlice key = sample->versions[i].key;

		sample->data_fetches = sample->index_fetches = 0;
		DynChunkCursorOpen(cursor, &sample->layout);
		for (int repeat = 0; repeat < 2; repeat++)
			SampleExpect(sample, cursor, i, DynChunkCursorSeek(cursor, key, &version),
						 &version);
		CHECK(sample->index_fetches == 2 && sample->data_fetches == 1);
	}
}

static void
filter_rejects_499_in_500_absent_keys(void)
{
	/* Just short of needing another filter block, where the filter is fullest. */
	int count = 20470;
	Sample *sample = SampleBuild(SampleEvenKeys(count), count, plain_format);
	int false_matches = 0;

	CHECK(sample->layout.filter_blocks == 10);
	for (int i = 0; i < count; i++)
	{
		uint64 absent = pg_hton64((uint64) i * 2 + 1);

		CHECK(SampleMayHold(sample, sample->versions[i].key));
		false_matches += SampleMayHold(sample, DynMakeSlice(&absent, sizeof(absent)));
	}
	CHECK(false_matches < count / 500);
}

static void
a_settled_version_costs_under_ten_bytes_with_its_key(void)
{
	Sample *sample = SampleBuild(SampleEvenKeys(20000), 20000, plain_format);

	CHECK(sample->layout.filter_offset < (uint64) sample->count * (20 + 10));
}

static void
a_huge_value_is_neither_copied_nor_read_by_neighbors(void)
{
	size_t size = 24 * MEGABYTE + 5;
	uint8 *huge = palloc0(size);
	DynVersion *versions = SampleEvenKeys(3);
	DynChunkFormat format = {.codec = DYN_CODEC_LZ4, .block_size = 4096};
	DynVersion version;
	Sample *sample;
	DynChunkCursor *cursor;
	size_t before;

	for (size_t i = 0; i < size; i += 4099)
		huge[i] = (uint8) UnitRandom();
	versions[1].value = DynMakeSlice(huge, size);
	UnitPeakMemory();
	before = UnitPeakMemory();
	sample = SampleBuild(versions, 3, format);
	cursor = SampleCursor(sample);
	for (int i = 0; i < 3; i += 2)
		SampleExpect(sample, cursor, i,
					 DynChunkCursorSeek(cursor, versions[i].key, &version), &version);
	CHECK(UnitPeakMemory() - before < 4 * MEGABYTE);
	SampleExpectScans(sample);
}

static void
a_cursor_resumes_after_its_chunk_was_gone(void)
{
	Sample *sample = SampleBuild(SampleEvenKeys(500), 500, plain_format);
	DynChunkCursor *cursor = SampleCursor(sample);
	DynSlice first = sample->versions[0].key;
	DynVersion version;
	DynCursorStatus status = DynChunkCursorSeek(cursor, first, &version);

	sample->gone = true;
	while (status == DYN_CURSOR_OK)
		status = DynChunkCursorNext(cursor, &version);
	CHECK(status == DYN_CURSOR_GONE);
	sample->gone = false;
	SampleExpect(sample, cursor, 0, DynChunkCursorSeek(cursor, first, &version),
				 &version);
}

static void
build_pair(void *versions)
{
	SampleBuild(versions, 2, plain_format);
}

static void
descending_keys_are_refused(void)
{
	DynVersion versions[2] = {{.key = DynMakeSlice("ab", 2)}};

	versions[1].key = DynMakeSlice("aa", 2);
	CHECK(UnitRaises(build_pair, versions));
	versions[1].key = DynMakeSlice("a", 1);
	CHECK(UnitRaises(build_pair, versions));
	versions[1].key = DynMakeSlice("ab", 2);
	CHECK(!UnitRaises(build_pair, versions));
}

int
main(void)
{
	RUN(random_chunks_match_their_versions);
	RUN(random_column_chunks_match_their_versions);
	RUN(positions_rise_and_lead_back);
	RUN(a_lookup_reads_one_block_of_each_level);
	RUN(filter_rejects_499_in_500_absent_keys);
	RUN(a_settled_version_costs_under_ten_bytes_with_its_key);
	RUN(a_huge_value_is_neither_copied_nor_read_by_neighbors);
	RUN(a_cursor_resumes_after_its_chunk_was_gone);
	RUN(descending_keys_are_refused);
	return UnitFinish();
}
