/*
 * replay.h
 *	  Keeps dynamic stores in step with the journal.
 */
#ifndef DYN_REPLAY_H
#define DYN_REPLAY_H

#include "src/tablet/tablet.h"

/*
 * With the tablet's loaded manifest, these hold every write that has committed.
 * Versions of records before manifest->flushed must be ignored.
 */
typedef struct DynStoreList
{
	int count;
	DynStore *stores[DYN_MAX_STORES]; /* oldest first */
	DynMount *mount;				  /* NULL if they are private */
	uint64 drops;
} DynStoreList;

/* Loads the latest manifest, and lists the stores that go with it, locked for reading. */
extern void DynLockStores(DynTablet *tablet, DynStoreList *list);
extern void DynUnlockStores(const DynStoreList *list);

/* False, with nothing locked, if a shared store has been dropped since. */
extern bool DynRelockStores(const DynStoreList *list);

/* As DynLockJournal, with the manifest and the tail up to date. For a primary. */
extern DynMount *DynLockJournalTail(DynTablet *tablet);

/* Appends a transaction's record and publishes it, as one step. */
extern void DynJournalCommit(DynTablet *tablet, DynSlice record);

/* Adds records to a private store until the journal ends or it has "max_bytes". */
extern void DynReplayPrivately(DynTablet *tablet, DynStore *store, size_t max_bytes);

/* Every commit below the result is in chunks. */
extern DynTimestamp DynUnflushedTimestamp(DynTablet *tablet);

#endif /* DYN_REPLAY_H */
