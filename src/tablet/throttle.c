/*
 * throttle.c
 *	  Slows writers down when background work falls behind.
 *
 * A writer first waits for the workers, then does their work. Mounts are read
 * without locks here: a stale figure only shifts the moment.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "src/runtime/wait.h"
#include "src/tablet/compaction.h"
#include "src/tablet/flush.h"
#include "src/tablet/load.h"
#include "src/tablet/policy.h"
#include "src/tablet/throttle.h"

#define NAP_MS 2
#define PATIENCE_MS 100

/* With more runs than these, a writer is slowed, and then compacts. */
#define SLOW_RUNS (DYN_MAX_QUIET_RUNS + 8)
#define HELP_RUNS (SLOW_RUNS + 12)
#define MAX_OVERLAP_NAP_MS 50

bool
DynMemoryIsTight(void)
{
	return DynPoolFreeBytes() < DynPoolTotalBytes() / 2;
}

/* Recovery and private stores must cope with whatever the journal holds. */
static bool
has_backlog(const DynMount *mount)
{
	return mount->nstores == DYN_MAX_STORES ||
		   (!mount->is_current && mount->tail > mount->flushed + DynStoreSizeLimit());
}

static bool
needs_room(const DynMount *mount, size_t bytes)
{
	return bytes > 0 &&
		   (has_backlog(mount) ||
			DynPoolFreeBytes() < bytes + bytes / 2 + DynPoolTotalBytes() / 32);
}

static void
make_room(DynTablet *tablet, size_t bytes, TimestampTz start)
{
	while (needs_room(tablet->ref.mount, bytes))
	{
		const DynMount *mount = tablet->ref.mount;

		DynWakeLauncher();
		if (!TimestampDifferenceExceeds(start, GetCurrentTimestamp(), PATIENCE_MS))
			DynSleep(NAP_MS, DYN_WAIT_WRITE_STALL);
		else if (has_backlog(mount) ||
				 mount->tail > mount->flushed + DynStoreSizeLimit() / 16)
			(void) DynFlushOldest(tablet, true);
		else if (!DynEvictLargest(mount))
			break;
		DynTabletAttach(tablet);
	}
}

/* Writes that have been spilled may be anywhere. */
static bool
writes_to_shard(const DynTablet *tablet, int index)
{
	DynKeyRange range = DynShardRange(tablet->storage.manifest, index);
	const DynMemEntry *entry;
	DynMemCursor cursor;

	if (tablet->own_writes == NULL || tablet->own_writes->versions == 0)
		return true;
	cursor = DynMemtableSeek(tablet->own_writes, range.lower, false);
	entry = DynMemtableStep(&cursor, false);
	return entry != NULL && DynRangeEndsAfter(&range, DynMemEntryKey(entry));
}

/* The last quarter of the memory is for the cells that are within their share. */
static bool
crowds_other_cells(const DynTablet *tablet, size_t bytes)
{
	if (bytes == 0 || DynPoolFreeBytes() >= DynPoolTotalBytes() / 4)
		return false;
	for (int i = 0; i < tablet->storage.manifest->nshards; i++)
	{
		if (DynCellIsOverShare(DynCellOfShard(tablet, i)) && writes_to_shard(tablet, i))
			return true;
	}
	return false;
}

static void
yield_to_other_cells(const DynTablet *tablet, size_t bytes, TimestampTz start)
{
	while (crowds_other_cells(tablet, bytes) &&
		   !TimestampDifferenceExceeds(start, GetCurrentTimestamp(), PATIENCE_MS))
	{
		DynWakeLauncher();
		DynSleep(NAP_MS, DYN_WAIT_WRITE_STALL);
	}
}

/* Of the shards that are written and have too many runs, the worst; or -1. */
static int
find_deep_shard(const DynTablet *tablet)
{
	const DynManifest *manifest = tablet->storage.manifest;
	int most = SLOW_RUNS - manifest->npending;
	int deepest = -1;

	for (int i = 0; i < manifest->nshards && manifest->nruns > SLOW_RUNS; i++)
	{
		if (manifest->shards[i].nruns > most && writes_to_shard(tablet, i))
		{
			deepest = i;
			most = manifest->shards[i].nruns;
		}
	}
	return deepest;
}

static void
limit_overlap(DynTablet *tablet, TimestampTz start)
{
	const DynManifest *manifest = tablet->storage.manifest;
	int index = find_deep_shard(tablet);
	int nruns;
	int cell;

	if (index < 0)
		return;
	nruns = manifest->shards[index].nruns;
	cell = DynCellOfShard(tablet, index);

	/* What has just failed for a worker would fail the commit too. */
	if (nruns + manifest->npending > HELP_RUNS &&
		start >= tablet->ref.mount->retry_after &&
		DynCompactIfDue(tablet, cell) == DYN_COMPACTION_DONE)
		return;
	if (nruns > SLOW_RUNS)
	{
		DynRequestCellCompaction(tablet->ref, cell);
		DynSleep(Min(nruns - SLOW_RUNS, MAX_OVERLAP_NAP_MS), DYN_WAIT_WRITE_STALL);
	}
}

void
DynThrottleWriter(DynTablet *tablet, size_t bytes)
{
	TimestampTz start;

	DynTabletAttach(tablet);
	if (!needs_room(tablet->ref.mount, bytes) && !crowds_other_cells(tablet, bytes) &&
		find_deep_shard(tablet) < 0)
		return;

	start = GetCurrentTimestamp();
	yield_to_other_cells(tablet, bytes, start);
	make_room(tablet, bytes, start);
	limit_overlap(tablet, start);
	DynCount(tablet->ref, DYN_COUNT_STALLS, 1);
	DynCount(tablet->ref, DYN_COUNT_STALL_MICROSECONDS,
			 Max(GetCurrentTimestamp() - start, 0));
}
