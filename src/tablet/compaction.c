/*
 * compaction.c
 *	  Merges a tablet's committed runs, dropping what retention lets go.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "src/runtime/clock.h"
#include "src/runtime/fault.h"
#include "src/runtime/progress.h"
#include "src/storage/lease.h"
#include "src/tablet/cleanup.h"
#include "src/tablet/compaction.h"
#include "src/tablet/cutoff.h"
#include "src/tablet/garbage.h"
#include "src/tablet/job.h"
#include "src/tablet/log_compaction.h"
#include "src/tablet/merge.h"
#include "src/tablet/pending.h"
#include "src/tablet/policy.h"
#include "src/tablet/replay.h"
#include "src/tablet/run_cursor.h"
#include "src/tablet/snapshot.h"

/* Nothing announces that a transaction has stopped holding garbage. */
#define MIN_RECHECK_DELAY (USECS_PER_SEC / 10)
#define MAX_RECHECK_DELAY (10 * USECS_PER_SEC)

/* Nor always that a named snapshot has gone. */
#define PINNED_RECHECK_DELAY (10 * USECS_PER_MINUTE)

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
			is_inside |= DynRunHasChunk(plan->runs[j], chunk);
			overlaps |= DynRunOverlaps(plan->runs[j], &chunk->range);
		}

		/* A chunk without a timestamp will get one above the closed timestamp. */
		if (!is_inside && overlaps && chunk->min_timestamp != DYN_NO_TIMESTAMP)
			oldest = Min(oldest, chunk->min_timestamp);
	}
	return oldest;
}

static void
merge(DynTablet *tablet, const DynMergePlan *plan)
{
	DynTimestamp outside = oldest_outside(tablet->storage.manifest, plan);

	plan->retention->major = Min(plan->retention->major, outside);
	DynMergeRuns(tablet, plan);
	DynProgressEnd();
	DynCount(tablet->ref, DYN_COUNT_COMPACTIONS, 1);
}

static DynCleanup
describe_cleanup(const DynTablet *tablet, const DynRetention *retention)
{
	const DynManifest *manifest = tablet->storage.manifest;

	return (DynCleanup){manifest->chunks, manifest->nchunks, &tablet->options,
						DynClockTick(DYN_NO_TIMESTAMP), retention};
}

static bool
discard_expired_chunks(DynTablet *tablet, DynRetention *retention)
{
	DynCleanup cleanup = describe_cleanup(tablet, retention);
	bool *chosen = palloc(cleanup.nchunks * sizeof(bool));
	uint64 *ids = palloc(cleanup.nchunks * sizeof(uint64));
	DynManifest *manifest;
	int count = 0;

	if (retention->expiry.nrules == 0 || !DynChooseDiscards(&cleanup, chosen))
		return false;
	for (int i = 0; i < cleanup.nchunks; i++)
	{
		const DynChunk *chunk = &cleanup.chunks[i];
		DynTimestamp end = DynChunkEnd(chunk, &retention->expiry);

		if (!chosen[i])
			continue;
		ids[count++] = chunk->id;
		retention->forgotten_xid = Max(retention->forgotten_xid, chunk->max_xid);
		retention->expired = Max(retention->expired, end);
	}

	DynFaultPoint("compaction_before_manifest");
	manifest = DynBeginEdit(&tablet->storage);
	for (int i = 0; i < count; i++)
		DynManifestRemoveChunk(manifest, DynManifestFindChunk(manifest, ids[i]));
	DynRecordRetention(retention, manifest);
	DynCommitEdit(&tablet->storage, manifest);
	DynFaultPoint("compaction_after_manifest");
	return true;
}

/* An insert hides nothing but a tombstone or an expired row, which digests count. */
static uint64
count_overwriting_bytes(const DynRun *const *runs, int nruns)
{
	double bytes = 0;

	for (int i = 0; i < nruns; i++)
	{
		for (const DynChunk *chunk = runs[i]->chunks;
			 chunk < runs[i]->chunks + runs[i]->nchunks; chunk++)
			bytes += (double) chunk->layout.size *
					 (1 - (double) chunk->inserts / (double) Max(chunk->versions, 1));
	}
	return (uint64) bytes;
}

static bool
plan_by_size(const DynTablet *tablet, DynMergePlan *plan)
{
	uint64 *sizes;
	int nruns = DynListRuns(tablet, DYN_NO_XID, &plan->runs, &sizes);
	DynRunChoice choice =
		DynChooseRuns(sizes, nruns, count_overwriting_bytes(plan->runs, nruns - 1));

	plan->origin = DYN_ORIGIN_COMPACTION;
	plan->runs += choice.first;
	plan->nruns = choice.count;
	return plan->nruns > 0;
}

/* The chosen chunks of a run, as a run of their own. */
static DynRun *
take_part(const DynRun *run, const bool *chosen)
{
	DynChunk *chunks = palloc(run->nchunks * sizeof(DynChunk));
	DynRun *part = palloc0(sizeof(DynRun));

	part->chunks = chunks;
	for (int i = 0; i < run->nchunks; i++)
	{
		if (chosen[i])
		{
			chunks[part->nchunks++] = run->chunks[i];
			part->bytes += run->chunks[i].layout.size;
		}
	}
	return part;
}

/* Do all of the plan's keys fall into the gap that a part leaves in its run? */
static bool
fits_gap(const DynMergePlan *plan, const DynRun *run, const DynRun *part)
{
	DynKeyRange hull = part->chunks->range;

	for (int i = 0; i < plan->nruns; i++)
	{
		DynSlice lower = plan->runs[i]->chunks->range.lower;
		DynSlice upper = plan->runs[i]->chunks[plan->runs[i]->nchunks - 1].range.upper;

		if (DynSliceCompare(lower, hull.lower) < 0)
			hull.lower = lower;
		if (DynSliceCompare(upper, hull.upper) > 0)
			hull.upper = upper;
	}
	for (int i = 0; i < run->nchunks; i++)
	{
		if (DynRangesOverlap(&run->chunks[i].range, &hull) &&
			!DynRunHasChunk(part, &run->chunks[i]))
			return false;
	}
	return true;
}

/* The output takes the place of the largest part if it can, and so adds no run. */
static bool
plan_by_garbage(const DynTablet *tablet, DynMergePlan *plan)
{
	const DynManifest *manifest = tablet->storage.manifest;
	DynCleanup cleanup = describe_cleanup(tablet, plan->retention);
	bool *chosen = palloc(cleanup.nchunks * sizeof(bool));
	const DynRun *largest = NULL;
	const DynRun *home = NULL;

	if (!DynChooseRewrite(&cleanup, chosen, &plan->origin))
		return false;

	plan->runs = (const DynRun **) palloc(manifest->nruns * sizeof(DynRun *));
	plan->nruns = 0;
	for (int i = 0; i < manifest->nruns; i++)
	{
		const DynRun *run = &manifest->runs[i];
		const DynRun *part = take_part(run, &chosen[run->chunks - manifest->chunks]);

		if (part->nchunks == 0)
			continue;
		plan->runs[plan->nruns++] = part;
		if (largest == NULL || part->bytes > largest->bytes)
		{
			largest = part;
			home = run;
		}
	}
	if (home != NULL && fits_gap(plan, home, largest))
		plan->output_run = home->chunks->run;
	return true;
}

/*
 * Forgets the past rules that can hide nothing any more. Chunks from "rewritten" on
 * have been through this retention.
 */
static void
forget_past_rules(DynTablet *tablet, const DynRetention *retention,
				  DynTimestamp unflushed, DynTimestamp rewritten)
{
	const DynManifest *loaded = tablet->storage.manifest;
	DynTimestamp clean = Min(loaded->retained_timestamp, unflushed - 1);
	DynManifest *manifest;

	clean = Min(clean, retention->cutoff);
	for (int i = 0; i < loaded->nchunks; i++)
	{
		const DynChunk *chunk = &loaded->chunks[i];

		if (chunk->min_timestamp != DYN_NO_TIMESTAMP &&
			(chunk->id < rewritten || chunk->garbage.has_patched_rows ||
			 chunk->origin != DYN_ORIGIN_FORCED || chunk->max_xid != DYN_NO_XID))
			clean = Min(clean, chunk->min_timestamp - 1);
	}

	if (retention->expiry.nrules == 0 || loaded->npast_rules == 0 ||
		loaded->past_rules[0].until > clean)
		return;

	manifest = DynBeginEdit(&tablet->storage);
	while (manifest->npast_rules > 0 && manifest->past_rules->until <= clean)
	{
		manifest->expired_timestamp =
			Max(manifest->expired_timestamp, manifest->past_rules->until);
		manifest->past_rules++;
		manifest->npast_rules--;
	}
	DynCommitEdit(&tablet->storage, manifest);
}

/* The caller holds the job's lock. False if there was nothing to do. */
static bool
compact(DynTablet *tablet, bool is_forced)
{
	DynRetention retention;
	DynMergePlan plan = {.retention = &retention, .origin = DYN_ORIGIN_FORCED};
	DynTimestamp start = DynNewTimestamp();
	DynTimestamp unflushed;
	bool has_discarded = false;
	uint64 *sizes;

	DynStorageRefresh(&tablet->storage);
	if (DynIsLog(tablet->storage.manifest))
		return DynCompactLogs(tablet, is_forced);

	DynSettlePending(tablet);
	DynEnterJobContext();
	DynStartRetention(tablet, &retention);

	/* Last, because it loads the manifest that the rest must go by. */
	retention.major = plan.unflushed = unflushed = DynUnflushedTimestamp(tablet);

	if (is_forced)
		plan.nruns = DynListRuns(tablet, DYN_NO_XID, &plan.runs, &sizes);
	else if (tablet->options.uncommitted)
		(void) plan_by_size(tablet, &plan);
	else
	{
		has_discarded = discard_expired_chunks(tablet, &retention);
		if (!has_discarded && !plan_by_size(tablet, &plan))
			(void) plan_by_garbage(tablet, &plan);
	}
	if (plan.nruns > 0)
		merge(tablet, &plan);
	forget_past_rules(tablet, &retention, unflushed, start);
	DynLeaveJobContext();
	return has_discarded || plan.nruns > 0;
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
	DynRequestCompactionIfDue(tablet);
}

TimestampTz
DynNextCompaction(const DynTablet *tablet)
{
	DynTimestamp pinned = DynOldestSnapshot(tablet->options.table_id);
	TimestampTz now = GetCurrentTimestamp();
	DynRetention retention = {0};
	DynMergePlan plan;
	DynCleanup cleanup = describe_cleanup(tablet, &retention);
	DynTimestamp due;
	bool is_log = DynIsLog(tablet->storage.manifest);
	bool is_due_by_size;
	int64 delay;

	DynEnterJobContext();
	DynExpiryInit(&retention.expiry, tablet->storage.manifest, &tablet->options);
	is_due_by_size = !is_log && plan_by_size(tablet, &plan);
	due = is_log ? DynLogCompactionDue(tablet) : DynCleanupDue(&cleanup, pinned);
	DynLeaveJobContext();

	if (is_due_by_size)
		return now;
	delay = DynTimestampToTime(due) - DynTimestampToTime(cleanup.now);
	if (delay <= 0)
		return now + Min(Max(-delay / 4, MIN_RECHECK_DELAY), MAX_RECHECK_DELAY);
	if (pinned != DYN_MAX_TIMESTAMP)
		return now + Min(delay, PINNED_RECHECK_DELAY);
	return due != DYN_MAX_TIMESTAMP ? now + delay : DT_NOEND;
}
