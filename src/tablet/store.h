/*
 * store.h
 *	  Dynamic stores, and the journal records that fill them.
 */
#ifndef DYN_STORE_H
#define DYN_STORE_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "storage/lwlock.h"

#include "src/runtime/xid.h"
#include "src/storage/journal.h"
#include "src/tablet/memtable.h"

/* The versions of the journal records that start in [start, end). */
typedef struct DynStore
{
	DynMemtable *memtable; /* which also holds this struct */
	DynPosition start;
	DynPosition end;
	DynCommit *last_commit;
	DynTimestamp min_timestamp;
	TimestampTz created;
	bool sealed; /* it takes no more records */
} DynStore;

/* Private, under "parent"; shared if that is NULL, and then NULL without memory. */
extern DynStore *DynStoreCreate(MemoryContext parent, DynPosition start);

/* The size at which a store is sealed. */
extern size_t DynStoreSizeLimit(void);

/* A record is a header, then versions: those of one key oldest first. */
extern void DynRecordBegin(DynBuffer *record, DynXid xid, DynTimestamp timestamp,
						   bool is_log);
extern DynTimestamp DynRecordTimestamp(DynSlice record);
extern void DynRecordAdd(DynBuffer *record, const DynVersion *version);

/* Whether DynStoreApply would take it. */
extern bool DynRecordIsSound(DynSlice record);

/*
 * Adds a record to a store. Its lock, if it has one, is held exclusively and is
 * let go now and then. Returns the record's commit, or NULL if memory ran out;
 * what was added then counts as aborted.
 */
extern DynCommit *DynStoreApply(DynStore *store, LWLock *lock, const DynStorage *storage,
								DynSlice record, DynPosition position);

/* Does the commit belong in the run of "parked" or, if that is NULL, in the main one? */
static inline bool
DynFlushTakes(const DynCommit *commit, DynPosition flushed, const List *running,
			  const DynCommit *parked)
{
	if (parked != NULL)
		return commit == parked;
	return commit->fate == DYN_FATE_COMMITTED && commit->position >= flushed &&
		   (running == NIL || !list_member_ptr(running, commit));
}

#endif /* DYN_STORE_H */
