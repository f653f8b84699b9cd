/*
 * compaction.c
 *	  Merges a tablet's committed runs, dropping what retention lets go.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "src/runtime/progress.h"
#include "src/storage/lease.h"
#include "src/tablet/compaction.h"
#include "src/tablet/job.h"
#include "src/tablet/merge.h"
#include "src/tablet/pending.h"
#include "src/tablet/policy.h"
#include "src/tablet/replay.h"
#include "src/tablet/run_cursor.h"
#include "src/tablet/snapshot.h"

#define MIN_SWEEP_CHECK_DELAY USECS_PER_SEC
#define MAX_SWEEP_CHECK_DELAY (5 * USECS_PER_MINUTE)

static DynTimestamp
history_cutoff(const DynTabletOptions *options)
{
	DynTimestamp closed = DynClosedTimestamp();
	DynTimestamp oldest_read = DynOldestPinned(options->table_id);

	if (options->uncommitted)
		return DYN_NO_TIMESTAMP;
	return Min(DynTimestampMinus(closed, options->history.min_ttl), oldest_read);
}

/* The least timestamp of the chunks outside the merge that may share keys with it. */
static DynTimestamp
oldest_outside(const DynManifest *manifest, const DynMergePlan *plan)
{
	DynTimestamp oldest = DYN_MAX_TIMESTAMP;

	for (int i = 0; i < manifest->nchunks; i++)
	{
		const DynChunk *chunk = &manifest->chunks[i];
		bool is_inside = false;
		bool overlaps = false;

		for (int j = 0; j < plan->nruns; j++)
		{
			is_inside |= plan->runs[j]->chunks->run == chunk->run;
			overlaps |= DynRunOverlaps(plan->runs[j], &chunk->range);
		}

		/* A chunk without a timestamp will get one above the closed timestamp. */
		if (!is_inside && overlaps && chunk->min_timestamp != DYN_NO_TIMESTAMP)
			oldest = Min(oldest, chunk->min_timestamp);
	}
	return oldest;
}

/* Counts only what a merge of the plan's runs is sure to drop, or it would never end. */
static bool
is_sweep_due(const DynManifest *manifest, const DynMergePlan *plan,
			 DynTimestamp unflushed)
{
	DynTimestamp outside = oldest_outside(manifest, plan);
	DynTimestamp major = Min(unflushed, outside);

	return DynIsSweepDue(manifest, Min(plan->retention->cutoff, major - 1),
						 plan->retention->horizon);
}

/* Nothing announces that history has expired, or that a snapshot has ended. */
static void
schedule_sweep_check(const DynTablet *tablet)
{
	int64 delay = Max(tablet->options.history.min_ttl / 4, MIN_SWEEP_CHECK_DELAY);

	if (DynWillSweepBeDue(tablet->storage.manifest) && DynMountRefIsValid(tablet->ref))
		tablet->ref.mount->sweep_check =
			GetCurrentTimestamp() + Min(delay, MAX_SWEEP_CHECK_DELAY);
}

/* The caller holds the job's lock. False if there was nothing to merge. */
static bool
compact(DynTablet *tablet, bool is_forced)
{
	DynRetention retention = {0};
	DynMergePlan plan = {.retention = &retention, .is_forced = is_forced};
	DynTimestamp unflushed;
	uint64 *sizes;

	DynSettlePending(tablet);
	retention.horizon = DynXidHorizon(tablet->storage.rel);
	retention.cutoff = history_cutoff(&tablet->options);

	/* Last, because it loads the manifest that the rest must go by. */
	unflushed = DynUnflushedTimestamp(tablet);

	DynEnterJobContext();
	plan.nruns = DynListRuns(tablet, DYN_NO_XID, &plan.runs, &sizes);
	if (!is_forced)
	{
		DynRunChoice choice = DynChooseRuns(sizes, plan.nruns);

		plan.is_sweep =
			choice.count == 0 && is_sweep_due(tablet->storage.manifest, &plan, unflushed);
		if (!plan.is_sweep)
		{
			plan.runs += choice.first;
			plan.nruns = choice.count;
		}
	}
	if (plan.nruns > 0)
	{
		DynTimestamp outside = oldest_outside(tablet->storage.manifest, &plan);

		retention.major = Min(unflushed, outside);
		DynMergeRuns(tablet, &plan);
		DynProgressEnd();
		DynCount(tablet->ref, DYN_COUNT_COMPACTIONS, 1);
	}
	DynLeaveJobContext();
	schedule_sweep_check(tablet);
	return plan.nruns > 0;
}

DynCompactionResult
DynCompactIfDue(DynTablet *tablet)
{
	bool has_merged;

	if (!DynLockJob(DYN_JOB_COMPACTION, tablet->relid, false))
		return DYN_COMPACTION_BUSY;
	has_merged = compact(tablet, false);
	DynUnlockJob(DYN_JOB_COMPACTION, tablet->relid);
	return has_merged ? DYN_COMPACTION_DONE : DYN_COMPACTION_NOT_DUE;
}

void
DynCompactAll(DynTablet *tablet)
{
	(void) DynLockJob(DYN_JOB_COMPACTION, tablet->relid, true);
	(void) compact(tablet, true);
	DynUnlockJob(DYN_JOB_COMPACTION, tablet->relid);
}
