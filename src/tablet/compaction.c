/*
 * compaction.c
 *	  Merges a shard's committed runs, dropping what retention lets go.
 *
 * Those who compact one shard share the relation's job lock, and lock a part of it.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "src/runtime/clock.h"
#include "src/runtime/fault.h"
#include "src/runtime/progress.h"
#include "src/storage/lease.h"
#include "src/storage/runs.h"
#include "src/tablet/cleanup.h"
#include "src/tablet/compaction.h"
#include "src/tablet/cutoff.h"
#include "src/tablet/garbage.h"
#include "src/tablet/job.h"
#include "src/tablet/log_compaction.h"
#include "src/tablet/merge_plan.h"
#include "src/tablet/pending.h"
#include "src/tablet/replay.h"
#include "src/tablet/reshard.h"
#include "src/tablet/shard.h"
#include "src/tablet/snapshot.h"
#include "src/tablet/straddle.h"
#include "src/tablet/trainer.h"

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
merge(DynTablet *tablet, const DynManifest *shard, const DynMergePlan *plan)
{
	DynTimestamp outside = oldest_outside(shard, plan);
	uint64 start = DynCpuMicroseconds();

	plan->retention->major = Min(plan->retention->major, outside);
	DynMergeRuns(tablet, plan);
	DynProgressEnd();
	DynCount(tablet->ref, DYN_COUNT_COMPACTIONS, 1);
	DynCountInShard(tablet, plan->shard, DYN_METRIC_CPU_MICROSECONDS,
					DynCpuMicroseconds() - start);
}

static DynCleanup
describe_cleanup(const DynTablet *tablet, const DynManifest *shard,
				 const DynRetention *retention)
{
	return (DynCleanup){shard->chunks, shard->nchunks, &tablet->options,
						DynClockTick(DYN_NO_TIMESTAMP), retention};
}

static bool
discard_expired_chunks(DynTablet *tablet, const DynCleanup *cleanup,
					   DynRetention *retention)
{
	bool *chosen = palloc(cleanup->nchunks * sizeof(bool));
	DynChunk *doomed = palloc(cleanup->nchunks * sizeof(DynChunk));
	DynManifest *manifest;
	int count = 0;

	if (retention->expiry.nrules == 0 || !DynChooseDiscards(cleanup, chosen))
		return false;
	for (int i = 0; i < cleanup->nchunks; i++)
	{
		const DynChunk *chunk = &cleanup->chunks[i];
		DynTimestamp end = DynChunkEnd(chunk, &retention->expiry);

		if (!chosen[i])
			continue;
		DynCopyChunk(&doomed[count++], chunk);
		retention->forgotten_xid = Max(retention->forgotten_xid, chunk->max_xid);
		retention->expired = Max(retention->expired, end);
	}

	DynFaultPoint("compaction_before_manifest");
	manifest = DynBeginEdit(&tablet->storage);
	for (int i = 0; i < count; i++)
		DynManifestRemoveChunk(manifest, DynManifestFindView(manifest, &doomed[i]));
	DynRecordRetention(retention, manifest);
	DynCommitEdit(&tablet->storage, manifest);
	DynFaultPoint("compaction_after_manifest");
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

typedef enum Goal
{
	WHAT_IS_DUE,
	EVERYTHING,
	ANNEXES /* what a merge of everything has left to do for them */
} Goal;

typedef struct Compaction
{
	DynTablet *tablet;
	DynTimestamp start;
	DynTimestamp unflushed;
	DynRetention retention;
} Compaction;

/* The caller holds the job's lock in either mode. */
static void
begin_compaction(Compaction *job, DynTablet *tablet)
{
	*job = (Compaction){.tablet = tablet, .start = DynNewTimestamp()};
	DynSettlePending(tablet);
	if (DynHasIdleDictionaries(tablet))
		DynRetireDictionaries(tablet);
	DynEnterJobContext();
	DynStartRetention(tablet, &job->retention);
	job->unflushed = DynUnflushedTimestamp(tablet);
}

static void
end_compaction(const Compaction *job)
{
	if (!DynIsLog(job->tablet->storage.manifest))
		forget_past_rules(job->tablet, &job->retention, job->unflushed, job->start);
	DynLeaveJobContext();
}

/* Loads the manifest that a job on the shard must go by. */
static const DynManifest *
load_shard(DynTablet *tablet, int index, DynTimestamp *unflushed)
{
	const DynManifest *shard;

	do
	{
		*unflushed = DynUnflushedTimestamp(tablet);
		shard = DynShardManifest(tablet->storage.manifest, index);
	} while (DynCutStraddlers(tablet, shard, tablet->storage.manifest));
	return shard;
}

static bool
train_if_due(DynTablet *tablet, int index, Goal goal)
{
	DynTimestamp unflushed;
	bool is_due;

	if (goal == ANNEXES || !tablet->options.uses_dictionaries)
		return false;
	DynEnterJobContext();
	is_due = DynWantsTraining(tablet, load_shard(tablet, index, &unflushed),
							  goal == EVERYTHING);
	if (is_due)
		DynTrainShard(tablet, index);
	DynLeaveJobContext();
	return is_due;
}

/* Nobody else is compacting the shard. False if there was nothing to do. */
static bool
compact_shard(Compaction *job, int index, Goal goal)
{
	DynTablet *tablet = job->tablet;
	DynRetention *retention = &job->retention;
	DynMergePlan plan = {.shard = index,
						 .retention = retention,
						 .origin = DYN_ORIGIN_FORCED,
						 .may_give_way = goal == WHAT_IS_DUE};
	const DynManifest *shard;
	bool has_discarded = false;
	uint64 *sizes;

	if (train_if_due(tablet, index, goal) && goal == WHAT_IS_DUE)
		return true;
	if (DynIsLog(tablet->storage.manifest))
		return goal != ANNEXES && DynCompactLogs(tablet, goal == EVERYTHING);

	DynEnterJobContext();
	shard = load_shard(tablet, index, &plan.unflushed);
	retention->major = plan.unflushed;

	if (goal == EVERYTHING)
		plan.nruns = DynListRuns(shard, DYN_NO_XID, &plan.runs, &sizes);
	else if (goal == ANNEXES)
		(void) DynPlanByAnnexes(shard, &plan);
	else if (tablet->options.uncommitted)
		(void) DynPlanBySize(tablet, shard, &plan);
	else
	{
		DynCleanup cleanup = describe_cleanup(tablet, shard, retention);

		has_discarded = discard_expired_chunks(tablet, &cleanup, retention);
		if (!has_discarded && !DynPlanBySize(tablet, shard, &plan) &&
			!DynPlanByGarbage(shard, &cleanup, &plan))
			(void) DynPlanByAnnexes(shard, &plan);
	}
	if (plan.nruns > 0)
		merge(tablet, shard, &plan);
	DynLeaveJobContext();
	return has_discarded || plan.nruns > 0;
}

static int
deepest_shard(const DynTablet *tablet, int cell)
{
	const DynManifest *manifest = tablet->storage.manifest;
	int deepest = 0;
	int depth = -1;

	for (int i = 0; i < manifest->nshards; i++)
	{
		if (DynCellOfShard(tablet, i) == cell && manifest->shards[i].nruns > depth)
		{
			deepest = i;
			depth = manifest->shards[i].nruns;
		}
	}
	return deepest;
}

DynCompactionResult
DynCompactIfDue(DynTablet *tablet, int cell)
{
	DynCompactionResult result = DYN_COMPACTION_NOT_DUE;
	Compaction job;
	int nshards;
	int first;

	if (!DynShareJob(DYN_JOB_COMPACTION, tablet->relid))
		return DYN_COMPACTION_BUSY;
	begin_compaction(&job, tablet);
	nshards = tablet->storage.manifest->nshards;
	first = deepest_shard(tablet, cell);

	for (int i = 0; i < nshards && result != DYN_COMPACTION_DONE; i++)
	{
		int index = (first + i) % nshards;

		if (DynCellOfShard(tablet, index) != cell)
			continue;
		if (!DynLockJobPart(DYN_JOB_COMPACTION, tablet->relid, index))
		{
			result = DYN_COMPACTION_BUSY;
			continue;
		}
		if (compact_shard(&job, index, WHAT_IS_DUE))
			result = DYN_COMPACTION_DONE;
		DynUnlockJobPart(DYN_JOB_COMPACTION, tablet->relid, index);
	}
	end_compaction(&job);
	DynUnshareJob(DYN_JOB_COMPACTION, tablet->relid);
	return result;
}

void
DynCompactShards(DynTablet *tablet, int first, int count)
{
	Compaction job;

	begin_compaction(&job, tablet);
	for (int i = first; i < first + count; i++)
		(void) compact_shard(&job, i, EVERYTHING);
	for (int i = first; i < first + count && tablet->storage.manifest->nannexes > 0;)
		i += !compact_shard(&job, i, ANNEXES);
	end_compaction(&job);
	DynRequestCompactionIfDue(tablet);
}

void
DynCompactAll(DynTablet *tablet)
{
	DynLockShards(tablet);
	DynCompactShards(tablet, 0, tablet->storage.manifest->nshards);
	DynUnlockShards(tablet);
}

/* DYN_NO_TIMESTAMP if work is due that waits for no time. */
static DynTimestamp
shard_due(const DynTablet *tablet, int index, DynTimestamp pinned)
{
	DynRetention retention = {0};
	const DynManifest *shard;
	DynCleanup cleanup;
	DynMergePlan plan;
	DynTimestamp due;

	DynEnterJobContext();
	shard = DynShardManifest(tablet->storage.manifest, index);
	cleanup = describe_cleanup(tablet, shard, &retention);
	DynExpiryInit(&retention.expiry, shard, &tablet->options);
	if (DynWantsTraining(tablet, shard, false) || DynHasIdleDictionaries(tablet))
		due = DYN_NO_TIMESTAMP;
	else if (DynIsLog(shard))
		due = DynLogCompactionDue(tablet);
	else if (DynPlanBySize(tablet, shard, &plan) || DynPlanByAnnexes(shard, &plan))
		due = DYN_NO_TIMESTAMP;
	else
	{
		DynTimestamp by_digests = DynCleanupDue(&cleanup, pinned);

		due = DynOverwritesDue(tablet, shard);
		due = Min(due, by_digests);
	}
	DynLeaveJobContext();
	return due;
}

TimestampTz
DynNextCompaction(const DynTablet *tablet, int cell)
{
	DynTimestamp pinned = DynOldestSnapshot(tablet->options.table_id);
	TimestampTz now = GetCurrentTimestamp();
	DynTimestamp due = DYN_MAX_TIMESTAMP;
	int64 delay;

	for (int i = 0; i < tablet->storage.manifest->nshards; i++)
	{
		if (cell == DYN_ALL_CELLS || DynCellOfShard(tablet, i) == cell)
		{
			DynTimestamp own = shard_due(tablet, i, pinned);

			due = Min(due, own);
		}
	}

	if (due == DYN_NO_TIMESTAMP)
		return now;
	delay = DynTimestampToTime(due) - DynTimestampToTime(DynClockTick(DYN_NO_TIMESTAMP));
	if (delay <= 0)
		return now + Min(Max(-delay / 4, MIN_RECHECK_DELAY), MAX_RECHECK_DELAY);
	if (pinned != DYN_MAX_TIMESTAMP)
		return now + Min(delay, PINNED_RECHECK_DELAY);
	return due != DYN_MAX_TIMESTAMP ? now + delay : DT_NOEND;
}
