/*
 * test_policy.c
 *	  The choice of runs to merge, in a simulated tablet.
 */
#include "postgres.h"

#include "src/tablet/policy.h"
#include "test/unit/support/unit.h"

#define MB ((uint64) 1024 * 1024)
#define MAX_RUNS 256

typedef struct Tablet
{
	uint64 sizes[MAX_RUNS];
	int nruns;
	uint64 flushed;
	uint64 rewritten;
} Tablet;

static void
add_run(Tablet *tablet, uint64 size)
{
	int slot = tablet->nruns++;

	for (; slot > 0 && tablet->sizes[slot - 1] > size; slot--)
		tablet->sizes[slot] = tablet->sizes[slot - 1];
	tablet->sizes[slot] = size;
}

static DynRunChoice
choose(const Tablet *tablet, bool overwrites)
{
	uint64 rest = 0;

	for (int i = 0; i < tablet->nruns - 1 && overwrites; i++)
		rest += tablet->sizes[i];
	return DynChooseRuns(tablet->sizes, tablet->nruns, rest);
}

/* No run grows past "live", as when the same rows are overwritten. */
static void
flush_and_settle(Tablet *tablet, uint64 size, uint64 live)
{
	DynRunChoice choice;

	add_run(tablet, size);
	tablet->flushed += size;
	while ((choice = choose(tablet, live != PG_UINT64_MAX)).count > 0)
	{
		uint64 *first = tablet->sizes + choice.first;
		uint64 merged = 0;

		CHECK(choice.count >= 2 && choice.first + choice.count <= tablet->nruns);
		for (int i = 0; i < choice.count; i++)
			merged += first[i];
		tablet->nruns -= choice.count;
		memmove(first, first + choice.count,
				(tablet->nruns - choice.first) * sizeof(uint64));
		add_run(tablet, Min(merged, live));
		tablet->rewritten += Min(merged, live);
	}
	CHECK(tablet->nruns <= DYN_MAX_QUIET_RUNS);
}

static void
a_growing_tablet_rewrites_each_byte_a_few_times(void)
{
	Tablet tablet = {0};

	for (int i = 0; i < 256; i++)
		flush_and_settle(&tablet, 20 * MB + UnitRandomBelow(8 * MB), PG_UINT64_MAX);
	CHECK(tablet.rewritten < 3 * tablet.flushed);
	for (int i = 256; i < 65536; i++)
		flush_and_settle(&tablet, 20 * MB + UnitRandomBelow(8 * MB), PG_UINT64_MAX);
	CHECK(tablet.rewritten < 7 * tablet.flushed);
}

static void
overwritten_rows_take_at_most_half_as_much_again(void)
{
	const uint64 live = 4096 * MB;
	Tablet tablet = {.sizes = {live}, .nruns = 1};

	for (int i = 0; i < 5000; i++)
	{
		uint64 total = 0;

		flush_and_settle(&tablet, 1 + UnitRandomBelow(40 * MB), live);
		for (int j = 0; j < tablet.nruns; j++)
			total += tablet.sizes[j];
		CHECK(total < live + live / 2 || tablet.nruns < DYN_MIN_MERGE_WIDTH);
	}
}

static void
runs_of_any_sizes_settle(void)
{
	for (int round = 0; round < 500; round++)
	{
		Tablet tablet = {0};

		for (uint64 count = UnitRandomBelow(200); count > 0; count--)
			add_run(&tablet, 1 + (UnitRandomMagnitude() >> 10));
		flush_and_settle(&tablet, 1, PG_UINT64_MAX);
	}
}

static void
small_runs_leave_a_large_one_alone(void)
{
	const uint64 sizes[] = {MB, MB, MB, MB, 1000 * MB};
	DynRunChoice choice = DynChooseRuns(sizes, lengthof(sizes), 4 * MB);

	CHECK(choice.first == 0 && choice.count == 4);
	CHECK(DynChooseRuns(sizes + 1, lengthof(sizes) - 1, 3 * MB).count == 0);
}

static void
large_runs_wait_for_a_wider_merge(void)
{
	const uint64 size = 20 * MB;
	const uint64 sizes[] = {size, size, size, size, size, size, size, size};

	CHECK(DynChooseRuns(sizes, 7, 0).count == 0);
	CHECK(DynChooseRuns(sizes, 8, 0).count == 8);
}

int
main(void)
{
	RUN(a_growing_tablet_rewrites_each_byte_a_few_times);
	RUN(overwritten_rows_take_at_most_half_as_much_again);
	RUN(runs_of_any_sizes_settle);
	RUN(small_runs_leave_a_large_one_alone);
	RUN(large_runs_wait_for_a_wider_merge);
	return UnitFinish();
}
