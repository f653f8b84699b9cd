/*
 * store.c
 *	  Dynamic stores, and the journal records that fill them.
 */
#include "postgres.h"

#include "storage/lwlock.h"
#include "utils/timestamp.h"

#include "src/runtime/clock.h"
#include "src/tablet/log_store.h"
#include "src/tablet/store.h"

#define RECORD_WRITES 1
#define RECORD_APPENDS 2

#define MAX_STORE_SIZE ((size_t) 64 * 1024 * 1024)
#define UNFILTERED_FRACTION 32
#define VERSIONS_PER_STEP 16
#define STEPS_PER_LOCK 4

DynStore *
DynStoreCreate(MemoryContext parent, DynPosition start)
{
	DynMemtable *memtable = DynMemtableCreate(parent);
	DynStore *store;

	if (memtable == NULL)
		return NULL;
	store = DynMemtableAllocate(memtable, sizeof(DynStore));
	*store = (DynStore){.memtable = memtable,
						.start = start,
						.end = start,
						.min_timestamp = DYN_MAX_TIMESTAMP,
						.created = GetCurrentTimestamp()};
	return store;
}

size_t
DynStoreSizeLimit(void)
{
	return Min(DynPoolTotalBytes() / 4, MAX_STORE_SIZE);
}

void
DynRecordBegin(DynBuffer *record, DynXid xid, DynTimestamp timestamp, bool is_log)
{
	DynPutByte(record, is_log ? RECORD_APPENDS : RECORD_WRITES);
	DynPutVarint(record, xid);
	DynPutFixed(record, timestamp, 8);
}

DynTimestamp
DynRecordTimestamp(DynSlice record)
{
	DynByteReader reader = DynMakeByteReader(record);

	(void) DynGetByte(&reader);
	(void) DynGetVarint(&reader);
	return DynGetFixed(&reader, 8);
}

void
DynRecordAdd(DynBuffer *record, const DynVersion *version)
{
	DynPutByte(record, version->tag);
	DynPutVarint(record, version->sequence);
	DynPutSlice(record, version->key);
	DynPutSlice(record, version->value);
}

static bool
is_log_key(DynSlice key)
{
	int log = DynDecodeLogKey(key).log;

	return log >= 0 && log < DYN_MAX_LOGS;
}

static bool
get_version(DynByteReader *reader, DynVersion *version)
{
	*version = (DynVersion){.tag = DynGetByte(reader)};
	version->sequence = DynGetVarint(reader);
	version->key = DynGetSlice(reader);
	version->value = DynGetSlice(reader);
	return !reader->failed && version->key.size > 0 &&
		   version->key.size <= DYN_MAX_KEY_SIZE && version->tag <= DYN_TAG_MASK &&
		   DynTagKind(version->tag) <= DYN_LAST_VERSION_KIND &&
		   DynTagKind(version->tag) != DYN_VERSION_LOCK;
}

bool
DynRecordIsSound(DynSlice record)
{
	DynByteReader reader = DynMakeByteReader(record);
	uint8 type = DynGetByte(&reader);
	DynVersion version;

	(void) DynGetVarint(&reader);
	(void) DynGetFixed(&reader, 8);
	while (DynBytesLeft(&reader) > 0)
	{
		if (!get_version(&reader, &version))
			return false;
	}
	return !reader.failed && (type == RECORD_WRITES || type == RECORD_APPENDS);
}

/* Those who patch a row at the same time publish in any order. */
static void
sink_into_order(DynMemEntry *entry)
{
	DynMemVersion *added = entry->newest;
	DynMemVersion **link = &entry->newest;

	*link = added->older;
	while (*link != NULL &&
		   (*link)->writer.commit->timestamp > added->writer.commit->timestamp)
		link = &(*link)->older;
	added->older = *link;
	*link = added;
}

static bool
add_writes(DynMemtable *memtable, DynCommit *commit, const DynVersion *versions,
		   int count)
{
	DynMemNode *leaves[VERSIONS_PER_STEP];

	DynMemtableFindLeaves(memtable, versions, count, leaves);
	for (int i = 0; i < count; i++)
	{
		DynMemEntry *entry = DynMemtableAdd(memtable, &versions[i], leaves[i]);

		if (entry == NULL)
			return false;
		entry->newest->writer.commit = commit;
		if (DynTagKind(versions[i].tag) == DYN_VERSION_PATCH)
			sink_into_order(entry);
	}
	return true;
}

static bool
add_appends(DynMemtable *memtable, DynLogCommit *commit, const DynVersion *versions,
			int count)
{
	for (int i = 0; i < count; i++)
	{
		if (!DynAddLogRow(memtable, commit, versions[i]))
			return false;
	}
	return true;
}

DynCommit *
DynStoreApply(DynStore *store, LWLock *lock, const DynStorage *storage, DynSlice record,
			  DynPosition position)
{
	DynByteReader reader = DynMakeByteReader(record);
	uint8 type = DynGetByte(&reader);
	DynLogCommit *appends = NULL;
	DynCommit *commit;
	bool fits = true;

	/* Searching a small store is cheap anyway. */
	if (type == RECORD_WRITES && store->memtable->filter == NULL &&
		store->memtable->bytes >= DynStoreSizeLimit() / UNFILTERED_FRACTION)
		DynMemtableAddFilter(store->memtable, DynStoreSizeLimit());

	commit =
		DynMemtableAllocate(store->memtable, type == RECORD_APPENDS ? sizeof(DynLogCommit)
																	: sizeof(DynCommit));
	if (commit == NULL)
		return NULL;
	if (type == RECORD_APPENDS)
	{
		appends = (DynLogCommit *) commit;
		*appends = (DynLogCommit){.is_arriving = true};
	}
	commit->xid = DynGetVarint(&reader);
	commit->timestamp = DynGetFixed(&reader, 8);

	/* The readers of a log take each commit for a DynLogCommit. */
	if (reader.failed ||
		(appends == NULL && (type != RECORD_WRITES || DynIsLog(storage->manifest))))
		DynJournalDamaged(storage, position);
	commit->position = position;
	commit->previous = store->last_commit;

	/* Until it is whole. No reader can be owed these versions before that. */
	commit->fate = DYN_FATE_ABORTED;
	store->last_commit = commit;
	store->min_timestamp = Min(store->min_timestamp, commit->timestamp);

	/* A store that replay fills is as old as its records. */
	store->created = Min(store->created, DynTimestampToTime(commit->timestamp));

	for (int steps = 1; fits && DynBytesLeft(&reader) > 0; steps++)
	{
		DynVersion versions[VERSIONS_PER_STEP];
		int count = 0;

		for (; count < VERSIONS_PER_STEP && DynBytesLeft(&reader) > 0; count++)
		{
			if (!get_version(&reader, &versions[count]) ||
				(appends != NULL && !is_log_key(versions[count].key)))
				DynJournalDamaged(storage, position);
		}
		fits = appends != NULL ? add_appends(store->memtable, appends, versions, count)
							   : add_writes(store->memtable, commit, versions, count);

		if (lock != NULL && steps % STEPS_PER_LOCK == 0)
		{
			LWLockRelease(lock);
			LWLockAcquire(lock, LW_EXCLUSIVE);
		}
	}
	if (appends != NULL)
		appends->is_arriving = false;

	/* The part that fitted stays aborted, and replay adds the record again. */
	if (!fits)
		return NULL;
	commit->fate = DYN_FATE_RUNNING;
	return commit;
}
