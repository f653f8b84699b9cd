/*
 * replay.c
 *	  Keeps dynamic stores in step with the journal.
 *
 * One mechanism serves a restart, an eviction and a standby: whoever needs the
 * records after mount->replayed reads them from the journal, into shared stores
 * if there is memory and into a private one if not.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"

#include "src/runtime/fault.h"
#include "src/runtime/wait.h"
#include "src/storage/lease.h"
#include "src/tablet/replay.h"

/* Replay lets go of the journal's lock after this much, to answer interrupts. */
#define REPLAY_STEP ((DynPosition) 4 * 1024 * 1024)

/* The store that takes new records, or NULL without memory. Both locks are held. */
static DynStore *
active_store(DynMount *mount)
{
	DynStore *store = mount->nstores > 0 ? mount->stores[mount->nstores - 1] : NULL;

	if (store != NULL && !store->sealed)
		return store;
	store = DynStoreCreate(NULL, mount->replayed);
	if (store != NULL)
		mount->stores[mount->nstores++] = store;
	return store;
}

/* Adds the record at [start, end) to the shared stores. journal_lock is held. */
static bool
publish(DynTablet *tablet, DynMount *mount, DynSlice record, DynPosition start,
		DynPosition end)
{
	bool was_current = mount->is_current;
	bool is_applied;
	bool is_full = false;
	DynStore *store;

	LWLockAcquire(&mount->lock, LW_EXCLUSIVE);
	store = active_store(mount);
	is_applied = store != NULL && DynStoreApply(store, &mount->lock, &tablet->storage,
												record, start) != NULL;
	if (is_applied)
	{
		store->end = mount->replayed = end;

		/* The last store that a mount can have grows on. */
		is_full = store->memtable->bytes >= DynStoreSizeLimit() &&
				  mount->nstores < DYN_MAX_STORES;
		store->sealed = is_full;
	}
	mount->is_current = was_current && is_applied;
	LWLockRelease(&mount->lock);

	if (is_full || !is_applied)
		DynWakeLauncher();
	return is_applied;
}

/* A failed attempt wastes memory, so replay asks first. Small rows grow the most. */
static bool
find_memory(const DynMount *mount, size_t record_size)
{
	size_t needed = Min(8 * record_size, record_size + DynPoolTotalBytes() / 8) +
					2 * DYN_SEGMENT_SIZE;

	/* On a standby no flush frees the stores of tables that nobody reads any more. */
	while (DynPoolFreeBytes() < needed)
	{
		if (!RecoveryInProgress() || !DynEvictLargest(mount))
			return false;
	}
	return true;
}

typedef enum ReplayResult
{
	REPLAY_AGAIN,
	REPLAY_DONE,
	REPLAY_NO_MEMORY
} ReplayResult;

/* journal_lock is held. */
static ReplayResult
replay_step(DynTablet *tablet, DynMount *mount)
{
	/* Asked first: only then is the end that replay finds the final one. */
	bool is_primary = !RecoveryInProgress();
	ReplayResult result = REPLAY_DONE;
	DynJournalReader reader;
	DynPosition stop;

	DynStorageRefresh(&tablet->storage);
	DynMountAdvance(mount, tablet->storage.manifest->flushed);
	if (mount->is_current)
		return REPLAY_DONE;

	stop = mount->replayed + REPLAY_STEP;
	DynJournalReaderInit(&reader, &tablet->storage, mount->replayed);
	reader.is_thorough = is_primary && !mount->tail_is_known;
	while (result != REPLAY_AGAIN && DynJournalNext(&reader))
	{
		if (result == REPLAY_DONE &&
			!(find_memory(mount, reader.record.size) &&
			  publish(tablet, mount, DynBufferSlice(&reader.record), reader.start,
					  reader.complete)))
			result = REPLAY_NO_MEMORY;

		if (result == REPLAY_DONE && reader.complete >= stop)
			result = REPLAY_AGAIN;
		else if (result == REPLAY_NO_MEMORY && (mount->tail_is_known || !is_primary))
			break;
	}
	DynBufferFree(&reader.record);

	/* Pages that a flush has freed look like the end. */
	if (result == REPLAY_AGAIN || !DynStorageIsCurrent(&tablet->storage))
		return REPLAY_AGAIN;

	if (is_primary && !mount->tail_is_known)
	{
		mount->tail = reader.end;
		mount->tail_is_known = true;
	}
	if (is_primary && result == REPLAY_DONE)
	{
		LWLockAcquire(&mount->lock, LW_EXCLUSIVE);
		mount->is_current = true;
		LWLockRelease(&mount->lock);
	}
	return result;
}

/* Returns with journal_lock held; true if the shared stores have every record. */
static bool
catch_up(DynTablet *tablet)
{
	for (;;)
	{
		DynMount *mount = DynLockJournal(tablet);
		ReplayResult result = replay_step(tablet, mount);

		if (result != REPLAY_AGAIN)
			return result == REPLAY_DONE;
		LWLockRelease(&mount->journal_lock);
		CHECK_FOR_INTERRUPTS();
	}
}

DynMount *
DynLockJournalTail(DynTablet *tablet)
{
	(void) catch_up(tablet);
	Assert(tablet->ref.mount->tail_is_known);
	return tablet->ref.mount;
}

void
DynJournalCommit(DynTablet *tablet, DynSlice record)
{
	DynMount *mount = DynLockJournalTail(tablet);
	DynPosition start = mount->tail;

	DynFaultPoint("commit_before_journal");
	DynJournalAppend(&tablet->storage, &mount->tail, record);
	DynFaultPoint("commit_before_publish");
	if (mount->is_current)
		(void) publish(tablet, mount, record, start, mount->tail);
	LWLockRelease(&mount->journal_lock);
}

void
DynReplayPrivately(DynTablet *tablet, DynStore *store, size_t max_bytes)
{
	DynJournalReader reader;

	DynJournalReaderInit(&reader, &tablet->storage, store->end);
	while (store->memtable->bytes < max_bytes && DynJournalNext(&reader))
	{
		(void) DynStoreApply(store, NULL, &tablet->storage,
							 DynBufferSlice(&reader.record), reader.start);
		store->end = reader.complete;
		CHECK_FOR_INTERRUPTS();
	}
	DynBufferFree(&reader.record);
}

static void
list_private_store(DynTablet *tablet, DynStoreList *list)
{
	DynWakeLauncher();
	do
	{
		DynStorageRefresh(&tablet->storage);
		DynReplayPrivately(tablet, DynGetPrivateStore(tablet), SIZE_MAX);
	} while (!DynStorageIsCurrent(&tablet->storage));

	*list = (DynStoreList){.count = 1, .stores = {tablet->private_store}};
}

void
DynLockStores(DynTablet *tablet, DynStoreList *list)
{
	DynMount *mount;

	DynStorageRefresh(&tablet->storage);
	if (tablet->storage.id == 0)
	{
		*list = (DynStoreList){0};
		return;
	}

	DynTabletAttach(tablet);
	mount = tablet->ref.mount;
	LWLockAcquire(&mount->lock, LW_SHARED);
	if (!DynMountRefIsValid(tablet->ref) || !mount->is_current ||
		mount->flushed > tablet->storage.manifest->flushed)
	{
		bool is_shared;

		LWLockRelease(&mount->lock);
		is_shared = catch_up(tablet);
		mount = tablet->ref.mount;
		if (is_shared)
			LWLockAcquire(&mount->lock, LW_SHARED);
		LWLockRelease(&mount->journal_lock);
		if (!is_shared)
		{
			list_private_store(tablet, list);
			return;
		}
	}

	DynDropPrivateStore(tablet);
	list->count = mount->nstores;
	memcpy(list->stores, mount->stores, sizeof(list->stores));
	list->mount = mount;
	list->drops = mount->drops;
}

void
DynUnlockStores(const DynStoreList *list)
{
	if (list->mount != NULL)
		LWLockRelease(&list->mount->lock);
}

bool
DynRelockStores(const DynStoreList *list)
{
	if (list->mount == NULL)
		return true;
	LWLockAcquire(&list->mount->lock, LW_SHARED);
	if (list->mount->drops == list->drops)
		return true;
	LWLockRelease(&list->mount->lock);
	return false;
}

DynTimestamp
DynUnflushedTimestamp(DynTablet *tablet)
{
	/* First, so that every commit at or below it is in the stores that are listed. */
	DynTimestamp oldest = DynClosedTimestamp() + 1;
	DynStoreList list;

	DynLockStores(tablet, &list);
	for (int i = 0; i < list.count; i++)
		oldest = Min(oldest, list.stores[i]->min_timestamp);
	DynUnlockStores(&list);
	return oldest;
}
