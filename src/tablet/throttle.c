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
#include "src/tablet/policy.h"
#include "src/tablet/throttle.h"

#define NAP_MS 2
#define PATIENCE_MS 100

/* With more runs than these, a writer is slowed, and then compacts. */
#define SLOW_RUNS (2 * DYN_MAX_QUIET_RUNS)
#define HELP_RUNS (3 * DYN_MAX_QUIET_RUNS)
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

static void
limit_overlap(DynTablet *tablet, TimestampTz start)
{
	const DynManifest *manifest = tablet->storage.manifest;
	int excess = manifest->nruns - manifest->npending - SLOW_RUNS;

	/* What has just failed for a worker would fail the commit too. */
	if (manifest->nruns > HELP_RUNS && start >= tablet->ref.mount->retry_after &&
		DynCompactIfDue(tablet) == DYN_COMPACTION_DONE)
		return;
	if (excess > 0)
	{
		DynRequestCompaction(tablet->ref);
		DynSleep(Min(excess, MAX_OVERLAP_NAP_MS), DYN_WAIT_WRITE_STALL);
	}
}

void
DynThrottleWriter(DynTablet *tablet, size_t bytes)
{
	TimestampTz start;

	DynTabletAttach(tablet);
	if (!needs_room(tablet->ref.mount, bytes) &&
		tablet->storage.manifest->nruns <= SLOW_RUNS)
		return;

	start = GetCurrentTimestamp();
	make_room(tablet, bytes, start);
	limit_overlap(tablet, start);
	DynCount(tablet->ref, DYN_COUNT_STALLS, 1);
	DynCount(tablet->ref, DYN_COUNT_STALL_MICROSECONDS,
			 Max(GetCurrentTimestamp() - start, 0));
}
