/*
 * flush.c
 *	  Moves journal records into chunks.
 *
 * A flush keeps every committed version, with its transaction id, unless
 * merge_rows_on_flush is on. The versions of a transaction that is still committing
 * are parked in a pending chunk.
 */
#include "postgres.h"

#include "src/runtime/fault.h"
#include "src/runtime/progress.h"
#include "src/runtime/wait.h"
#include "src/tablet/cutoff.h"
#include "src/tablet/flush.h"
#include "src/tablet/folder.h"
#include "src/tablet/job.h"
#include "src/tablet/load.h"
#include "src/tablet/log_edit.h"
#include "src/tablet/log_flush.h"
#include "src/tablet/replay.h"
#include "src/tablet/run_writer.h"

/* How long commits in flight get to finish, which spares them a chunk each. */
#define COMMIT_PATIENCE_MS 50

static DynMount *pinned_mount;

void
DynUnpinStore(void)
{
	if (pinned_mount != NULL)
	{
		pg_memory_barrier();
		pinned_mount->is_pinned = false;
	}
	pinned_mount = NULL;
}

/* The store that holds the oldest unflushed records, sealed; NULL if there are none. */
static DynStore *
take_oldest_store(DynTablet *tablet)
{
	DynMount *mount = DynLockJournalTail(tablet);
	DynPosition flushed = mount->flushed;
	DynPosition tail = mount->tail;
	DynStore *store = NULL;

	if (mount->nstores > 0 && mount->stores[0]->end > flushed)
	{
		store = mount->stores[0];
		LWLockAcquire(&mount->lock, LW_EXCLUSIVE);
		store->sealed = true;

		/* What was appended and never published belongs to failed commits. */
		if (mount->nstores == 1 && mount->is_current)
			store->end = mount->replayed = tail;
		LWLockRelease(&mount->lock);
		mount->is_pinned = true;
		pinned_mount = mount;
	}
	LWLockRelease(&mount->journal_lock);

	if (store == NULL && flushed < tail)
	{
		store = DynStoreCreate(CurrentMemoryContext, flushed);
		DynReplayPrivately(tablet, store, DynStoreSizeLimit());
		if (store->memtable->bytes < DynStoreSizeLimit())
			store->end = Max(store->end, tail);
	}
	return store;
}

/* Learns the fate of all commits but those that it returns. */
static List *
list_running_commits(const DynStore *store, DynPosition flushed)
{
	List *running = NIL;
	int patience = COMMIT_PATIENCE_MS;

	for (DynCommit *commit = store->last_commit; commit != NULL;
		 commit = commit->previous)
	{
		if (commit->position < flushed)
			continue;
		for (; patience > 0 && DynCommitFate(commit) == DYN_FATE_RUNNING; patience--)
			DynSleep(1, DYN_WAIT_COMMIT);
		if (DynCommitFate(commit) == DYN_FATE_RUNNING)
			running = lappend(running, commit);
	}
	return running;
}

/* Patches of one key may reach the journal out of the order of their timestamps. */
static DynTimestamp
oldest_in_later_stores(DynTablet *tablet, const DynStore *store)
{
	DynTimestamp oldest = DYN_MAX_TIMESTAMP;
	DynStoreList list;

	if (!store->memtable->has_patches)
		return oldest;
	DynLockStores(tablet, &list);
	for (int i = 0; i < list.count; i++)
	{
		if (list.stores[i] != store)
			oldest = Min(oldest, list.stores[i]->min_timestamp);
	}
	DynUnlockStores(&list);
	return oldest;
}

/* Writes the versions of "parked" or, if that is NULL, of all that have committed. */
static DynRunWriter *
write_run(DynTablet *tablet, const DynStore *store, DynPosition flushed,
		  const List *running, const DynCommit *parked, DynRetention *retention)
{
	DynMemCursor cursor = DynMemtableSeek(store->memtable, DynMakeSlice(NULL, 0), false);
	DynRunOwner owner = {0};
	const DynMemEntry *entry;
	DynRunWriter *writer;
	DynFolder folder = {0};
	DynBuffer scratch;

	if (parked != NULL)
		owner = (DynRunOwner){parked->xid, parked->xid, parked->timestamp};
	writer = DynRunWriterCreate(tablet, DYN_ORIGIN_FLUSH, parked != NULL ? &owner : NULL);
	if (DynIsLog(tablet->storage.manifest))
	{
		DynWriteLogRows(tablet, writer, store, flushed, running, parked);
		return writer;
	}
	if (retention != NULL)
		DynFolderInit(&folder, tablet, writer, retention,
					  oldest_in_later_stores(tablet, store));
	DynBufferInit(&scratch);

	while ((entry = DynMemtableStep(&cursor, false)) != NULL)
	{
		DynPoll();
		for (const DynMemVersion *held = entry->newest; held != NULL; held = held->older)
		{
			const DynCommit *commit = held->writer.commit;

			if (DynFlushTakes(commit, flushed, running, parked))
			{
				DynVersion version = {
					DynMemEntryKey(entry), DynMemVersionValue(held, &scratch),
					commit->timestamp,	   commit->xid,
					held->sequence,		   held->tag};

				if (retention != NULL)
					DynFolderAdd(&folder, &version);
				else
					DynRunWriterAdd(writer, &version, FirstCommandId);
			}
		}
		DynFolderEndKey(&folder);
	}
	(void) DynRunWriterCut(writer);
	DynBufferFree(&scratch);
	return writer;
}

DynRunWriter *
DynWriteCommitted(DynTablet *tablet, const DynStore *store)
{
	return write_run(tablet, store, 0, list_running_commits(store, 0), NULL, NULL);
}

static void
install_runs(DynTablet *tablet, const List *writers, DynPosition end,
			 const DynRetention *retention)
{
	DynMount *mount;
	DynManifest *manifest;
	uint64 bytes = 0;
	size_t memory;
	double kept;
	ListCell *cell;

	/*
	 * With appenders shut out, a journal that is wholly flushed can give up all its
	 * blocks.
	 */
	DynFaultPoint("flush_before_manifest");
	mount = DynLockJournal(tablet);
	manifest = DynBeginEdit(&tablet->storage);
	foreach (cell, writers)
		bytes += DynRunWriterList(lfirst(cell), manifest);
	if (retention != NULL)
		DynRecordRetention(retention, manifest);
	DynJournalRelease(manifest, end, mount->tail_is_known && end == mount->tail);
	DynCommitEdit(&tablet->storage, manifest);
	memory = DynMountMemory(mount);
	DynMountAdvance(mount, manifest->flushed);
	kept = (double) DynMountMemory(mount) / (double) Max(memory, 1);
	LWLockRelease(&mount->journal_lock);

	DynCountFlush(tablet, kept);
	DynCount(tablet->ref, DYN_COUNT_FLUSHES, 1);
	DynCount(tablet->ref, DYN_COUNT_FLUSHED_BYTES, bytes);
	DynRequestCompactionIfDue(tablet);
	DynFaultPoint("flush_after_manifest");
}

/* What precedes a whole version is before it in the journal, or in chunks. */
static DynTimestamp
oldest_in_chunks(const DynManifest *manifest)
{
	DynTimestamp oldest = DYN_MAX_TIMESTAMP;

	for (int i = 0; i < manifest->nchunks; i++)
	{
		if (manifest->chunks[i].min_timestamp != DYN_NO_TIMESTAMP)
			oldest = Min(oldest, manifest->chunks[i].min_timestamp);
	}
	return oldest;
}

/* The caller holds the job's lock. False if there was nothing to flush. */
static bool
flush_oldest_store(DynTablet *tablet)
{
	DynRetention *retention = NULL;
	DynStore *store;

	DynEnterJobContext();
	if (tablet->options.merge_rows_on_flush && !DynIsLog(tablet->storage.manifest))
	{
		retention = palloc(sizeof(DynRetention));
		DynStartRetention(tablet, retention);
	}
	store = take_oldest_store(tablet);
	if (store != NULL)
	{
		DynPosition flushed = tablet->storage.manifest->flushed;
		DynPosition end = store->end;
		List *running;
		List *writers;
		ListCell *cell;

		if (retention != NULL)
		{
			DynTimestamp in_chunks = oldest_in_chunks(tablet->storage.manifest);

			retention->major = Min(in_chunks, retention->cutoff + 1);
		}
		DynFaultPoint("flush_after_rotate");
		running = list_running_commits(store, flushed);
		writers = list_make1(write_run(tablet, store, flushed, running, NULL, retention));
		foreach (cell, running)
			writers = lappend(
				writers, write_run(tablet, store, flushed, running, lfirst(cell), NULL));
		DynUnpinStore();
		install_runs(tablet, writers, end, retention);
		DynPlaceChunks(tablet);
		DynProgressEnd();
	}
	DynLeaveJobContext();
	return store != NULL;
}

void
DynFlushAll(DynTablet *tablet)
{
	DynMount *mount = DynLockJournalTail(tablet);
	DynPosition target = mount->tail;

	LWLockRelease(&mount->journal_lock);
	(void) DynLockJob(DYN_JOB_FLUSH, tablet->relid, true);
	DynStorageRefresh(&tablet->storage);
	while (tablet->storage.manifest->flushed < target && flush_oldest_store(tablet))
		;
	DynUnlockJob(DYN_JOB_FLUSH, tablet->relid);
}

bool
DynFlushOldest(DynTablet *tablet, bool wait)
{
	if (!DynLockJob(DYN_JOB_FLUSH, tablet->relid, wait))
		return false;
	(void) flush_oldest_store(tablet);
	DynUnlockJob(DYN_JOB_FLUSH, tablet->relid);
	return true;
}
