/*
 * two_phase.c
 *	  Gives a prepared transaction's pending chunks their timestamp as it commits.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "src/runtime/fault.h"
#include "src/storage/lease.h"
#include "src/table/table.h"
#include "src/tablet/job.h"
#include "src/tablet/pending.h"
#include "src/txn/commit.h"
#include "src/txn/write_set.h"

/* The storage relations that prepared transactions write to and do not lock outright. */
static List *
list_candidates(void)
{
	const LockData *locks = GetLockStatusData();
	List *written = NIL;
	List *exclusive = NIL;

	for (int i = 0; i < locks->nelements; i++)
	{
		const LockInstanceData *lock = &locks->locks[i];
		Oid relid = lock->locktag.locktag_field2;

		if (lock->pid != 0 || lock->locktag.locktag_type != LOCKTAG_RELATION ||
			lock->locktag.locktag_field1 != MyDatabaseId)
			continue;
		if (lock->holdMask & LOCKBIT_ON(AccessExclusiveLock))
			exclusive = lappend_oid(exclusive, relid);
		else if (OidIsValid(DynTableOfStorage(relid)))
			written = list_append_unique_oid(written, relid);
	}
	return list_difference_oid(written, exclusive);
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
	return false;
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

void
DynBeforeFinishPrepared(const char *gid, bool commit)
{
	DynTimestamp timestamp = DYN_NO_TIMESTAMP;
	TransactionId xid;
	List *candidates;
	ListCell *cell;

	/* Core refuses the statement in all but the last of these cases. */
	if (RecoveryInProgress() || IsTransactionBlock() || IsSubTransaction() ||
		!OidIsValid(get_namespace_oid("dyntable", true)))
		return;
	xid = find_prepared(gid);
	if (!TransactionIdIsValid(xid))
		return;

	/* Until this statement ends, so that a second one cannot stamp what has committed. */
	(void) DynLockJob(DYN_JOB_FINISH_PREPARED, xid, true);
	candidates = DynXidFate(xid) == DYN_FATE_RUNNING ? list_candidates() : NIL;
	if (commit && candidates != NIL)
	{
		DynFaultPoint("commit_before_timestamp");
		timestamp = DynBeginCommitTimestamp();
	}
	foreach (cell, candidates)
		finish_in_relation(lfirst_oid(cell), DynWidenXid(xid), timestamp);
}
