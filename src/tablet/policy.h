/*
 * policy.h
 *	  Decides which runs to merge. Pure functions.
 */
#ifndef DYN_POLICY_H
#define DYN_POLICY_H

/* Fewer runs than this are left alone. */
#define DYN_MIN_MERGE_WIDTH 4

/* With more than this, the smallest are merged whatever their sizes. */
#define DYN_MAX_QUIET_RUNS 16

/* Neighbours in a list of runs that is sorted by size; none if count is 0. */
typedef struct DynRunChoice
{
	int first;
	int count;
} DynRunChoice;

/* At least "width" runs of which none is much larger than the smaller ones together. */
extern DynRunChoice DynChooseTier(const uint64 *sizes, int nruns, int width);

/*
 * What a tablet with runs of these sizes, smallest first, should merge next.
 * "overwriting" is how many bytes, in all but the largest, hide what a merge can drop.
 */
extern DynRunChoice DynChooseRuns(const uint64 *sizes, int nruns, uint64 overwriting);

#endif /* DYN_POLICY_H */
