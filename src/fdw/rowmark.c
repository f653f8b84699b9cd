/*
 * rowmark.c
 *	  SELECT ... FOR UPDATE and the weaker row locks.
 *
 * Rows are locked late, by the LockRows node, so that only those that pass the
 * query's joins and conditions are.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "executor/executor.h"

#include "src/fdw/attachment.h"
#include "src/fdw/rowid.h"
#include "src/fdw/rowmark.h"
#include "src/fdw/target.h"
#include "src/fdw/violation.h"
#include "src/txn/scan.h"

/* The ermExtra of a dynamic table's row mark. */
typedef struct RowLocker
{
	DynTable *table;
	DynWriter *writer;
	DynScan *scan; /* NULL if no recheck can need an unchanged row */
	DynLockRequest request;
	DynBuffer key;
	MemoryContext row_memory; /* LockRows resets no context between rows */
} RowLocker;

RowMarkType
DynGetForeignRowMarkType(RangeTblEntry *rte, LockClauseStrength strength)
{
	Relation rel;
	DynTable *table;

	/* A table that is only joined carries its rows along for a recheck. */
	if (strength == LCS_NONE)
		return ROW_MARK_COPY;

	rel = table_open(rte->relid, NoLock);
	table = DynTableOpen(rel, AccessShareLock);
	DynRequireKey(table, "lock rows in");
	DynTableClose(table);
	table_close(rel, NoLock);

	switch (strength)
	{
		case LCS_FORKEYSHARE:
			return ROW_MARK_KEYSHARE;
		case LCS_FORSHARE:
			return ROW_MARK_SHARE;
		case LCS_FORNOKEYUPDATE:
			return ROW_MARK_NOKEYEXCLUSIVE;
		default:
			return ROW_MARK_EXCLUSIVE;
	}
}

static LockTupleMode
lock_mode_of(RowMarkType type)
{
	switch (type)
	{
		case ROW_MARK_KEYSHARE:
			return LockTupleKeyShare;
		case ROW_MARK_SHARE:
			return LockTupleShare;
		case ROW_MARK_NOKEYEXCLUSIVE:
			return LockTupleNoKeyExclusive;
		default:
			return LockTupleExclusive;
	}
}

static void
end_locker(Datum arg)
{
	RowLocker *locker = (RowLocker *) DatumGetPointer(arg);

	if (locker->scan != NULL)
		DynScanEnd(locker->scan);
	DynTableClose(locker->table);
}

/* A table's partitions count as one: each result row comes from one of them. */
static bool
locks_another_table(const EState *query, const ExecRowMark *mark)
{
	for (Index i = 0; i < query->es_range_table_size; i++)
	{
		const ExecRowMark *other = query->es_rowmarks[i];

		if (other != NULL && other->prti != mark->prti &&
			RowMarkRequiresRowShareLock(other->markType))
			return true;
	}
	return false;
}

/* Rechecks share the main query's row marks, so the locker must be the main query's. */
static RowLocker *
begin_locker(EState *query, const ExecRowMark *mark)
{
	MemoryContext caller = MemoryContextSwitchTo(query->es_query_cxt);
	RowLocker *locker = palloc0(sizeof(RowLocker));

	locker->table = DynTableOpen(mark->relation, RowExclusiveLock);
	locker->writer =
		DynWriterBegin(locker->table, query->es_snapshot, query->es_output_cid);
	if (locks_another_table(query, mark))
		locker->scan =
			DynScanBegin(locker->table, query->es_snapshot, DYN_NO_TIMESTAMP, NULL);
	locker->request.mode = lock_mode_of(mark->markType);
	locker->request.wait_policy = mark->waitPolicy;
	locker->request.follow_updates = !IsolationUsesXactSnapshot();
	DynBufferInit(&locker->key);
	locker->row_memory = AllocSetContextCreate(query->es_query_cxt, "dyntable locked row",
											   ALLOCSET_SMALL_SIZES);
	DynAtQueryEnd(query, end_locker, locker);
	MemoryContextSwitchTo(caller);
	return locker;
}

static void
return_row(const RowLocker *locker, DynRow row, TupleTableSlot *slot)
{
	MemoryContext caller = MemoryContextSwitchTo(locker->row_memory);

	DynStoreRow(locker->table, row, slot);
	ExecMaterializeSlot(slot);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(locker->row_memory);
}

/* LockRows reads an unchanged row only to recheck it beside another table's. */
static void
return_unchanged_row(const RowLocker *locker, TupleTableSlot *slot)
{
	DynRow row;

	if (locker->scan == NULL)
		ExecStoreAllNullTuple(slot);
	else if (DynScanLookup(locker->scan, DynBufferSlice(&locker->key), &row))
		return_row(locker, row, slot);
	else
		elog(ERROR, "locked row of dynamic table \"%s\" is not in the snapshot",
			 RelationGetRelationName(locker->table->rel));
}

/* An empty slot tells LockRows to skip the row. */
void
DynRefetchForeignRow(EState *estate, ExecRowMark *mark, Datum rowid, TupleTableSlot *slot,
					 bool *updated)
{
	ItemPointer tid = (ItemPointer) DatumGetPointer(rowid);
	RowLocker *locker;
	DynLatestRow latest;
	DynLockResult result;

	if (mark->ermExtra == NULL)
		mark->ermExtra = begin_locker(DynMainEState(estate), mark);
	locker = mark->ermExtra;

	DynResolveRowId(estate, tid, &locker->key);
	result = DynLockRow(locker->writer, DynBufferSlice(&locker->key), &locker->request,
						&latest);
	if ((result == DYN_LOCK_UPDATED || result == DYN_LOCK_DELETED) &&
		!locker->request.follow_updates)
		DynReportConcurrentChange(false);

	ExecClearTuple(slot);
	*updated = result == DYN_LOCK_UPDATED;
	if (*updated)
		return_row(locker, latest.row, slot);
	else if (result == DYN_LOCK_OK)
		return_unchanged_row(locker, slot);
	slot->tts_tid = *tid;
}
