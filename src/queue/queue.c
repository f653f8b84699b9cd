/*
 * queue.c
 *	  The entries of a queue file. Their bytes are described in docs/format.md.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/acl.h"
#include "utils/snapmgr.h"

#include "src/chunk/filter.h"
#include "src/queue/queue.h"
#include "src/table/queue_file.h"
#include "src/txn/point_in_time.h"

/* Follows the class of job locks. */
#define ADVISORY_CLASS 0x4455

#define MAX_NAME_SIZE 1000

void
DynRequireOrdered(const DynTable *table)
{
	if (table->schema->nkeys > 0)
		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
						errmsg("dynamic table \"%s\" is not an ordered table",
							   RelationGetRelationName(table->rel)),
						errhint("Only a table without a key can be a queue.")));
}

DynQueue *
DynQueueBegin(const DynTable *table, Snapshot snapshot, DynQueueAccess access)
{
	DynQueue *queue = palloc0(sizeof(DynQueue));
	bool writes = access == DYN_QUEUE_WRITE;
	DynTimestamp timestamp =
		access == DYN_QUEUE_READ ? DynSessionTimestamp(table) : DYN_NO_TIMESTAMP;

	if (writes)
		DynCheckWritable(table->rel);
	if (snapshot == NULL)
	{
		CommandCounterIncrement();
		snapshot = GetTransactionSnapshot();
	}
	queue->table = table;
	queue->snapshot = RegisterSnapshot(snapshot);
	queue->rows = DynScanBegin(table, queue->snapshot, timestamp, NULL);
	queue->logs = DynScanLogs(queue->rows, DYN_LOG_STOP);
	queue->nlogs = DynLogCount(queue->logs->tablet);

	queue->file = DynOpenQueueFile(table, writes ? RowExclusiveLock : AccessShareLock);
	if (queue->file == NULL)
		return queue;
	queue->entries = DynScanBegin(queue->file, queue->snapshot, timestamp, NULL);
	if (writes)
		queue->writer =
			DynWriterBegin(queue->file, queue->snapshot, GetCurrentCommandId(true));
	return queue;
}

void
DynQueueEnd(DynQueue *queue)
{
	DynScanEnd(queue->rows);
	if (queue->file != NULL)
	{
		DynScanEnd(queue->entries);
		DynTableClose(queue->file);
	}
	UnregisterSnapshot(queue->snapshot);
}

const DynLogMap *
DynQueueSeek(DynQueue *queue, int log, uint64 row)
{
	DynLogScanSeek(queue->logs, log, row, DYN_ALL_LOG_ROWS, false);
	return DynLogReaderMap(queue->logs->reader);
}

static DynSlice
encode_key(const DynQueueEntry *entry)
{
	size_t size = strlen(entry->name);
	DynBuffer key;

	if (size > MAX_NAME_SIZE)
		ereport(ERROR,
				(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				 errmsg("the name of a consumer or producer cannot exceed %d bytes",
						MAX_NAME_SIZE)));
	DynBufferInit(&key);
	DynPutByte(&key, entry->kind);
	DynPutBytes(&key, entry->name, size + 1);
	DynPutVarint(&key, entry->tablet);
	return DynBufferSlice(&key);
}

static void
decode_entry(const DynQueue *queue, DynRow row, DynQueueEntry *entry)
{
	DynByteReader key = DynMakeByteReader(row.key);
	DynByteReader value = DynMakeByteReader(row.value);

	entry->kind = DynGetByte(&key);
	entry->name = pnstrdup((const char *) key.next, DynBytesLeft(&key));
	(void) DynGetBytes(&key, strlen(entry->name) + 1);
	entry->tablet = (int) DynGetVarint(&key);
	entry->role = (Oid) DynGetVarint(&value);
	entry->is_vital = DynGetByte(&value) != 0;
	entry->epoch = (int64) DynGetVarint(&value);
	entry->number = DynUnzigzag(DynGetVarint(&value));
	if (key.failed || value.failed)
		DynReportInvalidRow(queue->table->schema);
}

bool
DynQueueFind(DynQueue *queue, DynQueueEntry *entry)
{
	DynRow row;

	if (queue->file == NULL || !DynScanLookup(queue->entries, encode_key(entry), &row))
		return false;
	decode_entry(queue, row, entry);
	return true;
}

bool
DynQueueFindLatest(DynQueue *queue, DynQueueEntry *entry)
{
	DynLatestRow latest;

	if (queue->file == NULL ||
		!DynFindLatestRow(queue->writer, encode_key(entry), &latest))
		return false;
	if (IsolationUsesXactSnapshot() && !latest.own && !latest.in_snapshot)
		ereport(ERROR,
				(errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				 errmsg("could not serialize access due to concurrent update"),
				 errdetail("Another transaction has used \"%s\" of queue \"%s\".",
						   entry->name, RelationGetRelationName(queue->table->rel))));
	decode_entry(queue, latest.row, entry);
	return true;
}

void
DynQueueSeekEntries(DynQueue *queue, DynQueueEntryKind kind)
{
	const uint8 bounds[] = {kind, kind + 1};

	if (queue->file != NULL)
		DynScanSeek(
			queue->entries,
			&(DynKeyRange){DynMakeSlice(&bounds[0], 1), DynMakeSlice(&bounds[1], 1)},
			false);
}

bool
DynQueueNextEntry(DynQueue *queue, DynQueueEntry *entry)
{
	DynRow row;

	if (queue->file == NULL || !DynScanNext(queue->entries, &row))
		return false;
	decode_entry(queue, row, entry);
	return true;
}

bool
DynFindAnyQueueUser(const DynTable *table, DynQueueEntry *entry)
{
	static const DynKeyRange everything;
	DynQueue queue = {.table = table, .snapshot = RegisterSnapshot(GetLatestSnapshot())};
	bool found;

	queue.file = DynOpenQueueFile(table, AccessExclusiveLock);
	queue.file->enforced_state = DYN_MOUNTED;
	queue.entries = DynScanBegin(queue.file, queue.snapshot, DYN_NO_TIMESTAMP, NULL);
	DynScanSeek(queue.entries, &everything, false);
	found = DynQueueNextEntry(&queue, entry);
	DynScanEnd(queue.entries);
	DynTableClose(queue.file);
	UnregisterSnapshot(queue.snapshot);
	return found;
}

void
DynQueuePut(DynQueue *queue, const DynQueueEntry *entry)
{
	DynBuffer value;

	DynBufferInit(&value);
	DynPutVarint(&value, entry->role);
	DynPutByte(&value, entry->is_vital);
	DynPutVarint(&value, entry->epoch);
	DynPutVarint(&value, DynZigzag(entry->number));
	DynWriteGuardedRow(queue->writer, (DynRow){encode_key(entry), DynBufferSlice(&value)},
					   false);
}

void
DynQueueRemove(DynQueue *queue, const DynQueueEntry *entry)
{
	DynDeleteGuardedRow(queue->writer, encode_key(entry));
}

/* Unlike a row lock, it can be shared, tried and given back. */
static LOCKTAG
lock_tag(const DynTable *table, const DynQueueEntry *entry)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, RelationGetRelid(table->rel),
						 (uint32) DynHashKey(encode_key(entry)), ADVISORY_CLASS);
	return tag;
}

bool
DynLockQueueEntry(const DynTable *table, const DynQueueEntry *entry, LOCKMODE mode,
				  bool wait)
{
	LOCKTAG tag = lock_tag(table, entry);

	return LockAcquire(&tag, mode, false, !wait) != LOCKACQUIRE_NOT_AVAIL;
}

void
DynUnlockQueueEntry(const DynTable *table, const DynQueueEntry *entry, LOCKMODE mode)
{
	LOCKTAG tag = lock_tag(table, entry);

	(void) LockRelease(&tag, mode, false);
}

void
DynRequireEntryUse(const DynTable *table, const DynQueueEntry *entry)
{
	const char *name = RelationGetRelationName(table->rel);

	if (!has_privs_of_role(GetUserId(), entry->role) &&
		pg_class_aclcheck(RelationGetRelid(table->rel), GetUserId(), ACL_DELETE) !=
			ACLCHECK_OK)
		ereport(
			ERROR,
			(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			 entry->kind == DYN_QUEUE_PRODUCER
				 ? errmsg("permission denied for producer \"%s\" of queue \"%s\"",
						  entry->name, name)
				 : errmsg("permission denied for consumer \"%s\" of queue \"%s\"",
						  entry->name, name),
			 errdetail("It belongs to another role."),
			 errhint(
				 "Use one of your own, or ask for the DELETE privilege on the table.")));
}
