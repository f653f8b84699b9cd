/*
 * history.c
 *	  The functions dyntable.as_of and dyntable.changes.
 */
#include "postgres.h"

#include "access/table.h"
#include "executor/executor.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"

#include "src/admin/argument.h"
#include "src/admin/result.h"
#include "src/admin/time.h"
#include "src/fdw/history_plan.h"
#include "src/fdw/key_scan.h"
#include "src/fdw/target.h"
#include "src/runtime/compat.h"

typedef struct ChangeList
{
	DynTable *table;
	DynTimestamp from;
	DynScan *keys; /* yields those that were written in the range */
	DynScan *rows;
	DynResult *result;
	ExprContext *context;
	ExprState *whole_row; /* computes the virtual columns too */
} ChangeList;

static const NullableDatum no_row = {.isnull = true};

PG_FUNCTION_INFO_V1(dyntable_as_of);
PG_FUNCTION_INFO_V1(dyntable_changes);

/* For a call that the planner could not replace: runs one that it can. */
Datum
dyntable_as_of(PG_FUNCTION_ARGS)
{
	const ReturnSetInfo *result = (const ReturnSetInfo *) fcinfo->resultinfo;
	Oid types[] = {get_fn_expr_argtype(fcinfo->flinfo, 0),
				   get_fn_expr_argtype(fcinfo->flinfo, 1)};
	Datum values[] = {0, PG_GETARG_DATUM(1)};
	Portal cursor;

	(void) DynTableForAsOf(types[0]);
	InitMaterializedSRF(fcinfo, 0);

	SPI_connect();
	cursor = SPI_cursor_open_with_args(
		NULL, "SELECT coalesce(t.*) FROM dyntable.as_of($1, $2) t", lengthof(types),
		types, values, PG_ARGISNULL(1) ? "nn" : "n ", true, CURSOR_OPT_NO_SCROLL);

	/* One row at a time, since a row may be very large. */
	for (SPI_cursor_fetch(cursor, true, 1); SPI_processed > 0;
		 SPI_cursor_fetch(cursor, true, 1))
	{
		bool isnull;
		Datum packed =
			SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &isnull);
		HeapTupleData row = {.t_data = DatumGetHeapTupleHeader(packed)};

		row.t_len = HeapTupleHeaderGetDatumLength(row.t_data);
		tuplestore_puttuple(result->setResult, &row);
		if ((Pointer) row.t_data != DatumGetPointer(packed))
			pfree(row.t_data);
		SPI_freetuptable(SPI_tuptable);
	}
	SPI_cursor_close(cursor);
	SPI_finish();
	return (Datum) 0;
}

static NullableDatum
pack_row(const ChangeList *list, DynRow row)
{
	NullableDatum result;

	DynStoreRow(list->table, row, list->context->ecxt_scantuple);
	result.value = ExecEvalExpr(list->whole_row, list->context, &result.isnull);
	return result;
}

static NullableDatum
read_row(const ChangeList *list, DynSlice key, DynTimestamp timestamp)
{
	DynRow row;

	DynScanMoveTo(list->rows, timestamp);
	return DynScanLookup(list->rows, key, &row) ? pack_row(list, row) : no_row;
}

static void
add_change(const ChangeList *list, DynTimestamp commit, NullableDatum old_row,
		   NullableDatum new_row)
{
	/* A transaction may have inserted a row and deleted it again. */
	if (old_row.isnull && new_row.isnull)
		return;
	DynResultBigint(list->result, commit);
	DynResultText(list->result, old_row.isnull	 ? "insert"
								: new_row.isnull ? "delete"
												 : "update");
	DynResultAdd(list->result, old_row.value, old_row.isnull);
	DynResultAdd(list->result, new_row.value, new_row.isnull);
	DynResultEndRow(list->result);
}

static void
list_change(const ChangeList *list, DynSlice key, DynTimestamp commit)
{
	MemoryContext caller = MemoryContextSwitchTo(list->context->ecxt_per_tuple_memory);
	NullableDatum old_row = read_row(list, key, commit - 1);

	add_change(list, commit, old_row, read_row(list, key, commit));
	MemoryContextSwitchTo(caller);
	ResetExprContext(list->context);
}

static bool
is_later(void *arg, const DynLogEntry *entry)
{
	return entry->version.timestamp > *(const DynTimestamp *) arg;
}

static void
list_appends(const ChangeList *list)
{
	DynLogScan *logs = DynScanLogs(list->keys, DYN_LOG_WAIT);
	DynTimestamp from = list->from;
	DynTimestamp to = logs->view->timestamp;
	DynRow row;

	for (int log = 0; log < DynLogCount(logs->tablet); log++)
	{
		uint64 low = DynLogReaderSearch(logs->reader, log, is_later, &from);

		DynLogScanSeek(logs, log, low,
					   DynLogReaderSearch(logs->reader, log, is_later, &to), false);
		while (DynLogScanNext(logs, &row))
		{
			MemoryContext caller =
				MemoryContextSwitchTo(list->context->ecxt_per_tuple_memory);

			add_change(list, DynPlaceOfRow(row)->timestamp, no_row, pack_row(list, row));
			MemoryContextSwitchTo(caller);
			ResetExprContext(list->context);
		}
	}
}

static void
list_changes_of_key(const ChangeList *list, DynSlice key)
{
	DynTimestamp commit = list->from;
	bool is_last = false;

	while (!is_last)
	{
		CHECK_FOR_INTERRUPTS();
		commit = DynScanNextCommit(list->keys, key, commit, &is_last);
		if (commit != DYN_NO_TIMESTAMP)
			list_change(list, key, commit);
	}
}

static void
list_changes(const ChangeList *list, FunctionCallInfo fcinfo)
{
	static const DynKeyRange everything;
	DynScanCounters counters = {0};
	DynKeyScan search;
	DynRow row;

	if (PG_NARGS() <= DYN_CHANGES_SEARCH)
	{
		DynScanSeek(list->keys, &everything, false);
		while (DynScanNext(list->keys, &row))
			list_changes_of_key(list, row.key);
		return;
	}

	DynKeyScanInit(&search,
				   stringToNode(TextDatumGetCString(PG_GETARG_DATUM(DYN_CHANGES_SEARCH))),
				   (DynKeyLayout){.schema = list->table->schema}, &counters);
	(void) DynKeyScanStart(&search, list->keys, &fcinfo->args[DYN_CHANGES_VALUES]);
	while (DynKeyScanNext(&search, &row))
		list_changes_of_key(list, row.key);
}

static DynTimestamp
timestamp_argument(const DynTable *table, FunctionCallInfo fcinfo, int number)
{
	return DynTimestampArgument(table, fcinfo->args[number],
								get_fn_expr_argtype(fcinfo->flinfo, number));
}

Datum
dyntable_changes(PG_FUNCTION_ARGS)
{
	Oid row_type = get_fn_expr_argtype(fcinfo->flinfo, DYN_CHANGES_TABLE);
	Relation rel = table_open(DynTableForChanges(row_type), NoLock);
	Node *whole_row = (Node *) makeVar(1, InvalidAttrNumber, row_type, -1, InvalidOid, 0);
	EState *estate = CreateExecutorState();
	ChangeList list;
	DynTimestamp to;

	if (PG_NARGS() <= DYN_CHANGES_CHECKED)
		DynRequirePrivilege(RelationGetRelid(rel), ACL_SELECT);

	list.table = DynTableOpen(rel, AccessShareLock);
	list.from = timestamp_argument(list.table, fcinfo, DYN_CHANGES_FROM);
	to = timestamp_argument(list.table, fcinfo, DYN_CHANGES_TO);
	if (list.from > to)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("changes of dynamic table \"%s\" cannot end before they begin",
						RelationGetRelationName(rel)),
				 errdetail("from_ts is %llu and to_ts is %llu.",
						   (unsigned long long) list.from, (unsigned long long) to)));

	list.rows = DynScanBegin(list.table, NULL, list.from, NULL);
	list.keys = DynScanBeginChanges(list.table, list.from, to);
	list.result = DynResultBegin(fcinfo);
	list.context = GetPerTupleExprContext(estate);
	list.context->ecxt_scantuple =
		ExecInitExtraTupleSlot(estate, RelationGetDescr(rel), &TTSOpsVirtual);
	list.whole_row =
		ExecPrepareExpr((Expr *) DynExpandVirtualColumns(whole_row, rel), estate);

	if (list.table->schema->nkeys == 0)
		list_appends(&list);
	else
		list_changes(&list, fcinfo);

	ExecResetTupleTable(estate->es_tupleTable, false);
	FreeExecutorState(estate);
	DynScanEnd(list.keys);
	DynScanEnd(list.rows);
	DynTableClose(list.table);
	table_close(rel, NoLock);
	return (Datum) 0;
}
