/*
 * maintenance.c
 *	  Work on a storage relation as a whole: vacuuming, shrinking, copying.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "src/runtime/clock.h"
#include "src/runtime/compat.h"
#include "src/runtime/fault.h"
#include "src/runtime/wait.h"
#include "src/storage/open_lease.h"
#include "src/storage/reservation.h"
#include "src/tablet/cleanup.h"
#include "src/tablet/flush.h"
#include "src/tablet/job.h"
#include "src/tablet/maintenance.h"
#include "src/tablet/pending.h"

#define COPY_STEP ((size_t) 32 * DYN_PAGE_CAPACITY)
#define MAX_COPY_PIECES 16

/* Gaps may take one block for so many that are used. */
#define BUSY_SLACK 2
#define IDLE_SLACK 8

/* How long a user's call waits for a worker, or a short query, to leave the relation. */
#define TRUNCATE_NAPS 25
#define TRUNCATE_NAP_MS 10

/* Reserves blocks for a copy of the chunk, which "copy" then describes. */
static void
place_copy(DynStorage *target, const DynChunk *chunk, DynChunk *copy)
{
	*copy = *chunk;
	copy->extents = palloc(MAX_COPY_PIECES * sizeof(DynExtent));
	copy->nextents = DynReserveBlocks(target, DynPagesFor(chunk->layout.size),
									  MAX_COPY_PIECES, copy->extents);
}

static void
copy_bytes(const DynTablet *source, const DynChunk *chunk, const DynStorage *target,
		   const DynChunk *copy)
{
	DynBlob from = DynChunkBlob(&source->storage, chunk, GetAccessStrategy(BAS_BULKREAD));
	DynBlob to = DynChunkBlob(target, copy, GetAccessStrategy(BAS_BULKWRITE));
	DynBuffer bytes;

	DynBufferInit(&bytes);
	for (uint64 offset = 0; offset < chunk->layout.size; offset += COPY_STEP)
	{
		DynPoll();
		if (!DynReadBlob(&from, offset, Min(chunk->layout.size - offset, COPY_STEP),
						 &bytes))
			DynChunkDamaged(&source->storage, chunk, offset + bytes.size, NULL);
		DynWriteBlob(&to, offset, DynBufferSlice(&bytes));
	}
	DynBufferFree(&bytes);
	FreeAccessStrategy(from.strategy);
	FreeAccessStrategy(to.strategy);
}

/* Points every view of a chunk at its copy. */
static void
adopt_copy(DynManifest *manifest, const DynChunk *copy)
{
	for (int i = 0; i < DynCountEntries(manifest); i++)
	{
		DynChunk *view = DynEntryAt(manifest, i);

		if (view->id == copy->id)
		{
			view->extents = copy->extents;
			view->nextents = copy->nextents;
		}
	}
}

/* The settled chunk that ends a file with more than used / slack free, or NULL. */
static const DynChunk *
find_chunk_to_lower(const DynStorage *storage, int slack, BlockNumber *end)
{
	const DynManifest *manifest = storage->manifest;
	int nused;
	const DynExtent *used = DynUsedExtents(storage, &nused);
	uint64 used_blocks = DynCountBlocks(used, nused);
	const DynChunk *last = NULL;

	*end = 0;
	for (int i = 0; i < DynCountEntries(manifest); i++)
	{
		const DynChunk *chunk = DynEntryAt(manifest, i);

		if (DynExtentsEnd(chunk->extents, chunk->nextents) > *end)
		{
			last = chunk;
			*end = DynExtentsEnd(chunk->extents, chunk->nextents);
		}
	}

	/* An annex may be a pending chunk's, and go with it at any moment. */
	return last != NULL && !DynChunkIsPending(last) &&
				   (!DynChunkIsAnnex(last) || manifest->npending == 0) &&
				   *end > used_blocks + used_blocks / slack
			   ? last
			   : NULL;
}

/* In microseconds, by the timestamps' clock, which may be ahead of the wall's. */
static int64
time_until_idle(const DynManifest *manifest)
{
	return DynTimestampToTime(DynLastWrite(manifest->chunks, manifest->nchunks)) +
		   DYN_IDLE_AFTER - DynTimestampToTime(DynClockTick(DYN_NO_TIMESTAMP));
}

/* Further writes would fill small gaps, so a worker comes back for those. */
static const DynChunk *
choose_chunk_to_lower(const DynTablet *tablet, BlockNumber *end)
{
	const DynChunk *last = find_chunk_to_lower(&tablet->storage, IDLE_SLACK, end);
	int64 delay = time_until_idle(tablet->storage.manifest);

	if (last == NULL || MyBackendType != B_BG_WORKER || delay <= 0)
		return last;
	DynScheduleCompaction(tablet->ref, GetCurrentTimestamp() + delay);
	return find_chunk_to_lower(&tablet->storage, BUSY_SLACK, end);
}

/* The copy keeps its id: its bytes are the same, and a freed page is noticed anyway. */
static bool
lower_last_chunk(DynTablet *tablet)
{
	DynStorage *storage = &tablet->storage;
	const DynChunk *last;
	DynManifest *manifest;
	BlockNumber end;
	DynChunk chunk;
	DynChunk copy;

	DynStorageRefresh(storage);
	last = choose_chunk_to_lower(tablet, &end);
	if (last == NULL)
		return false;

	DynCopyChunk(&chunk, last);
	place_copy(storage, &chunk, &copy);
	if (DynExtentsEnd(copy.extents, copy.nextents) >= end)
	{
		DynReleaseReservations();
		return false;
	}
	copy_bytes(tablet, &chunk, storage, &copy);
	DynFaultPoint("shrink_before_manifest");

	/* A log's chunk may have got its place meanwhile. */
	manifest = DynBeginEdit(storage);
	adopt_copy(manifest, &copy);
	DynCommitEdit(storage, manifest);
	return true;
}

void
DynShrinkStorage(DynTablet *tablet)
{
	bool has_moved = true;
	int naps = MyBackendType == B_BG_WORKER ? 0 : TRUNCATE_NAPS;

	if (!DynLockJob(DYN_JOB_COMPACTION, tablet->relid, MyBackendType != B_BG_WORKER))
		return;
	while (has_moved)
	{
		DynEnterJobContext();
		has_moved = lower_last_chunk(tablet);
		DynLeaveJobContext();
	}
	DynUnlockJob(DYN_JOB_COMPACTION, tablet->relid);

	/* A standby keeps truncation's exclusive lock until our transaction ends. */
	if (IsTransactionBlock() && XLogStandbyInfoActive())
	{
		DynRequestCompaction(tablet->ref);
		return;
	}
	while (!DynTruncateStorage(&tablet->storage) && naps-- > 0)
		DynSleep(TRUNCATE_NAP_MS, DYN_WAIT_WRITE_STALL);
}

/* Returns the oldest transaction id whose fate may still have to be looked up. */
static TransactionId
resolve_transactions(DynTablet *tablet)
{
	/*
	 * First: whatever the flush misses was written by transactions running now or
	 * later.
	 */
	DynXid oldest = DynXidHorizon(tablet->storage.rel);
	const DynManifest *manifest;

	DynFlushAll(tablet);
	DynSettlePending(tablet);
	manifest = tablet->storage.manifest;
	for (int i = 0; i < manifest->nchunks; i++)
	{
		if (DynChunkIsPending(&manifest->chunks[i]))
			oldest = Min(oldest, manifest->chunks[i].max_xid);
	}
	for (int i = 0; i < manifest->logs.ntrims; i++)
	{
		if (manifest->logs.trims[i].pending_xid != DYN_NO_XID)
			oldest = Min(oldest, manifest->logs.trims[i].xid);
	}
	return (TransactionId) oldest;
}

TransactionId
DynVacuumStorage(Relation storage, const DynTabletOptions *options)
{
	DynTablet *tablet = DynTabletOpen(storage, options);
	TransactionId oldest = resolve_transactions(tablet);

	DynShrinkStorage(tablet);
	return oldest;
}

TransactionId
DynCopyStorage(Relation source, Relation target, const DynTabletOptions *options)
{
	DynTablet *from = DynTabletOpen(source, options);
	DynStorage *to = &DynTabletOpen(target, options)->storage;
	TransactionId oldest = resolve_transactions(from);
	DynManifest *old;
	DynManifest *manifest;

	DynEnterJobContext();
	old = DynCopyManifest(&from->storage);
	for (int i = 0; i < DynCountEntries(old); i++)
	{
		const DynChunk *chunk = DynEntryAt(old, i);
		DynChunk copy;

		if (chunk->is_repeat)
			continue;
		place_copy(to, chunk, &copy);
		copy_bytes(from, chunk, to, &copy);
		adopt_copy(old, &copy);
	}

	/* Everything carries over but the journal, which is flushed. */
	manifest = DynBeginEdit(to);
	old->journal_first_page = manifest->journal_first_page;
	old->njournal = manifest->njournal;
	old->journal = manifest->journal;
	old->flushed = manifest->flushed;
	DynCommitEdit(to, old);
	DynLeaveJobContext();
	return oldest;
}

void
DynEvictStorage(Relation storage)
{
	DynForgetMounts(MyDatabaseId, DynRelFileNumber(storage));
}

void
DynEvictDatabase(Oid database)
{
	DynForgetMounts(database, InvalidOid);
	DynForgetOpenLease(database);
}
