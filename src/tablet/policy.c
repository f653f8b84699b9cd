/*
 * policy.c
 *	  Decides which runs to merge. Pure functions.
 *
 * Merging runs of like size rewrites a byte once for each eightfold growth of the
 * tablet; small runs cost so little that four are enough. Merging everything once the
 * rest may hide half the largest run bounds the room that overwritten rows take.
 */
#include "postgres.h"

#include "src/tablet/policy.h"

/* Runs below this size count as alike. */
#define SMALL_RUN ((uint64) 256 * 1024)

/* Runs are merged DYN_MIN_MERGE_WIDTH at a time only up to this size together. */
#define CHEAP_MERGE ((uint64) 32 * 1024 * 1024)
#define COSTLY_MERGE_WIDTH 8

/* Each input of a merge needs its own buffers. */
#define MAX_MERGE_WIDTH 64

DynRunChoice
DynChooseTier(const uint64 *sizes, int nruns, int width)
{
	for (int first = 0; first + width <= nruns; first++)
	{
		uint64 total = sizes[first];
		int count = 1;

		/* The first pair may differ more, or uneven flushes would never get started. */
		for (; first + count < nruns && count < MAX_MERGE_WIDTH; count++)
		{
			uint64 size = sizes[first + count];

			if (size > Max(count == 1 ? 2 * total : total, SMALL_RUN))
				break;
			total += size;
		}
		if (count >= width)
			return (DynRunChoice){first, count};
	}
	return (DynRunChoice){0, 0};
}

DynRunChoice
DynChooseRuns(const uint64 *sizes, int nruns, uint64 overwriting)
{
	DynRunChoice choice = DynChooseTier(sizes, nruns, COSTLY_MERGE_WIDTH);
	int nsmall = 0;

	while (nsmall < nruns && sizes[nsmall] <= CHEAP_MERGE / DYN_MIN_MERGE_WIDTH)
		nsmall++;
	if (choice.count == 0)
		choice = DynChooseTier(sizes, nsmall, DYN_MIN_MERGE_WIDTH);
	if (choice.count > 0 || nruns < DYN_MIN_MERGE_WIDTH)
		return choice;
	if (nruns > DYN_MAX_QUIET_RUNS)
		return (DynRunChoice){0, Min(nruns - DYN_MAX_QUIET_RUNS + 1, MAX_MERGE_WIDTH)};

	return (DynRunChoice){0, overwriting >= sizes[nruns - 1] / 2 ? nruns : 0};
}
