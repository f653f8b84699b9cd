/*
 * two_phase.c
 *	  Gives a prepared transaction's pending chunks their timestamp as it commits.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "src/runtime/arrival.h"
#include "src/runtime/compat.h"
#include "src/runtime/fault.h"
#include "src/storage/lease.h"
#include "src/table/index_file.h"
#include "src/table/table.h"
#include "src/tablet/job.h"
#include "src/tablet/log_edit.h"
#include "src/tablet/pending.h"
#include "src/tablet/snapshot.h"
#include "src/txn/two_phase.h"
#include "src/txn/write_set.h"

static const LockInstanceData *
find_transaction_lock(const LockData *locks, TransactionId xid)
{
	for (int i = 0; i < locks->nelements; i++)
	{
		const LockInstanceData *lock = &locks->locks[i];

		if (lock->pid == 0 && lock->locktag.locktag_type == LOCKTAG_TRANSACTION &&
			lock->locktag.locktag_field1 == xid)
			return lock;
	}
	return NULL;
}

/* The relations that a prepared transaction has locked, and which of them outright. */
static List *
list_locked_relations(TransactionId xid, List **exclusive)
{
	const LockData *locks = GetLockStatusData();
	const LockInstanceData *own = find_transaction_lock(locks, xid);
	List *locked = NIL;

	for (int i = 0; own != NULL && i < locks->nelements; i++)
	{
		const LockInstanceData *lock = &locks->locks[i];

		if (lock->pid != 0 || lock->locktag.locktag_type != LOCKTAG_RELATION ||
			lock->locktag.locktag_field1 != MyDatabaseId || !DynHaveSameHolder(lock, own))
			continue;
		locked = lappend_oid(locked, lock->locktag.locktag_field2);
		if (lock->holdMask & LOCKBIT_ON(AccessExclusiveLock))
			*exclusive = lappend_oid(*exclusive, lock->locktag.locktag_field2);
	}
	return locked;
}

/* InvalidOid if there is no such relation. */
static Oid
file_of(Oid relid)
{
	return GetSysCacheOid1(RELOID, Anum_pg_class_relfilenode, ObjectIdGetDatum(relid));
}

/* Invalid if there is none that this user may finish here; core then says why. */
static TransactionId
find_prepared(const char *gid)
{
	Oid types[] = {TEXTOID, OIDOID};
	Datum values[] = {CStringGetTextDatum(gid), ObjectIdGetDatum(MyDatabaseId)};
	TransactionId xid = InvalidTransactionId;
	bool is_null;

	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_connect();
	if (SPI_execute_with_args(
			"SELECT transaction, ownerid FROM pg_catalog.pg_prepared_xact() "
			"WHERE gid OPERATOR(pg_catalog.=) $1 "
			"AND dbid OPERATOR(pg_catalog.=) $2",
			lengthof(types), types, values, NULL, true, 1) != SPI_OK_SELECT)
		elog(ERROR, "could not look up prepared transactions");

	if (SPI_processed > 0)
	{
		HeapTuple row = SPI_tuptable->vals[0];
		TupleDesc desc = SPI_tuptable->tupdesc;

		if (superuser() ||
			DatumGetObjectId(SPI_getbinval(row, desc, 2, &is_null)) == GetUserId())
			xid = DatumGetTransactionId(SPI_getbinval(row, desc, 1, &is_null));
	}
	SPI_finish();
	PopActiveSnapshot();
	return xid;
}

static bool
has_chunks_of(const DynManifest *manifest, DynXid xid)
{
	for (int i = 0; i < manifest->nruns; i++)
	{
		const DynChunk *chunk = manifest->runs[i].chunks;

		if (DynChunkIsPending(chunk) && chunk->max_xid == xid)
			return true;
	}
	return DynHasPendingTrims(manifest, xid);
}

static bool
is_log(Oid relid)
{
	return !DynIsIndex(relid) && !DynIsQueueFile(relid) &&
		   !DynHasKey(DynTableOfStorage(relid));
}

static void
finish_in_relation(Oid relid, DynXid xid, DynTimestamp timestamp)
{
	/*
	 * Whoever is in the way waits for a prepared transaction, perhaps this one,
	 * so we must not wait. That transaction's lock protects the relation for us.
	 */
	bool is_locked = ConditionalLockRelationOid(relid, RowExclusiveLock);
	Relation rel = RelationIdGetRelation(relid);
	DynTablet *tablet;

	if (!RelationIsValid(rel))
		return;
	tablet = DynTabletOpen(rel, NULL);
	if (has_chunks_of(tablet->storage.manifest, xid))
	{
		DynTabletAttach(tablet);
		DynSettleAfterTransaction(tablet->ref);
		if (timestamp != DYN_NO_TIMESTAMP)
		{
			DynFaultPoint("commit_before_stamp");
			DynStampPending(tablet, xid, timestamp);
		}
	}
	RelationClose(rel);
	if (is_locked)
		UnlockRelationOid(relid, RowExclusiveLock);
}

DynFinish
DynBeforeFinishPrepared(const char *gid, bool commit)
{
	DynFinish finish = {DYN_NO_TIMESTAMP};
	TransactionId xid;
	List *locked;
	ListCell *cell;

	/* Core refuses the statement in all but the last of these cases. */
	if (RecoveryInProgress() || IsTransactionBlock() || IsSubTransaction() ||
		!OidIsValid(get_namespace_oid("dyntable", true)))
		return finish;
	xid = find_prepared(gid);
	if (!TransactionIdIsValid(xid))
		return finish;

	/* Until this statement ends, so that a second one cannot stamp what has committed. */
	(void) DynLockJob(DYN_JOB_FINISH_PREPARED, xid, true);
	locked = list_locked_relations(xid, &finish.exclusive);
	foreach (cell, finish.exclusive)
		finish.files = lappend_oid(finish.files, file_of(lfirst_oid(cell)));

	foreach (cell, locked)
	{
		if (!OidIsValid(DynTableOfFile(lfirst_oid(cell))))
			locked = foreach_delete_current(locked, cell);
		else if (commit && is_log(lfirst_oid(cell)))
			finish.logs = lappend_oid(finish.logs, lfirst_oid(cell));
	}
	list_sort(finish.logs, list_oid_cmp);

	if (commit && locked != NIL)
	{
		DynFaultPoint("commit_before_timestamp");
		DynLockLogOrder(finish.logs);
		finish.timestamp = DynBeginCommitTimestamp();
	}
	foreach (cell, locked)
		finish_in_relation(lfirst_oid(cell), DynWidenXid(xid), finish.timestamp);
	DynUnlockLogOrder(finish.logs);
	return finish;
}

/*
 * A new file's rows have had a timestamp since PREPARE. Reading them before the
 * commit's would show a part of the transaction. A table with named snapshots has no such
 * rows, or PREPARE would have failed.
 */
void
DynAfterFinishPrepared(const DynFinish *finish)
{
	ListCell *relid;
	ListCell *file;

	if (finish->timestamp == DYN_NO_TIMESTAMP)
		return;

	foreach (relid, finish->logs)
		DynAnnounceArrival(lfirst_oid(relid));

	AcceptInvalidationMessages();
	forboth (relid, finish->exclusive, file, finish->files)
	{
		Relation rel;

		if (file_of(lfirst_oid(relid)) == lfirst_oid(file) ||
			!OidIsValid(DynTableOfFile(lfirst_oid(relid))) ||
			!ConditionalLockRelationOid(lfirst_oid(relid), RowExclusiveLock) ||
			(rel = try_relation_open(lfirst_oid(relid), NoLock)) == NULL)
			continue;
		if (rel->rd_index != NULL ||
			DynAnySnapshotName(DynTableOfStorage(lfirst_oid(relid))) == NULL)
			DynRaiseRetained(DynTabletOpen(rel, NULL), finish->timestamp);
		relation_close(rel, NoLock);
	}
}
