/*
 * test_chunk_damage.c
 *	  A cursor stays in bounds on blocks that pass their checksum yet are wrong.
 */
#include "postgres.h"

#include "test/unit/support/sample.h"
#include "test/unit/support/unit.h"

#define HEADER_OR_FOOTER 32

static size_t root_byte_to_change;

static void
scramble(DynBlockRef block, DynBuffer *decoded)
{
	for (uint64 left = UnitRandomBelow(3); left > 0 && decoded->size > 0; left--)
	{
		size_t near = UnitRandomBelow(Min(decoded->size, HEADER_OR_FOOTER));
		size_t places[] = {near, decoded->size - 1 - near,
						   UnitRandomBelow(decoded->size)};
		size_t at = places[UnitRandomBelow(lengthof(places))];

		if (UnitRandomBelow(10) == 0)
			decoded->size = at;
		else if (UnitRandomBelow(2) == 0)
			decoded->data[at] ^= 1 << UnitRandomBelow(8);
		else
			UnitRandomFill(decoded->data + at, Min(decoded->size - at, 1 + near % 12), 2);
	}
}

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
		DynBufferSet(copy, version.value);
		if (UnitRandomBelow(10) == 0)
			forward = !forward;
		status = (forward ? DynChunkCursorNext : DynChunkCursorPrev)(cursor, &version);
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
		sample->tamper = scramble;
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
	RUN(a_foreign_root_is_named_for_what_it_is);
	RUN(a_root_outside_the_chunk_is_not_fetched);
	return UnitFinish();
}
