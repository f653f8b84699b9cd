/*
 * scan_exec.c
 *	  Runs the scan of a dynamic table.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"

#include "src/admin/time.h"
#include "src/fdw/aggregate.h"
#include "src/fdw/log_ranges.h"
#include "src/fdw/modify.h"
#include "src/fdw/parallel.h"
#include "src/fdw/query_time.h"
#include "src/fdw/routines.h"
#include "src/fdw/rowid.h"
#include "src/fdw/scan_filter.h"
#include "src/fdw/scan_routines.h"
#include "src/fdw/scan_scope.h"

typedef struct TableScan
{
	const DynScanSpec *spec;
	DynTable *table; /* NULL if the plan is only explained */
	DynScanCounters counters;
	bool is_started;

	DynTimestamp timestamp;
	MemoryContext reader_context; /* if the time is not known until a start */
	DynParallelScan *parallel;
	DynScan *reader;
	DynKeyScan keys;		  /* for DYN_SCAN_TABLE */
	DynLogRanges *logs;		  /* for DYN_SCAN_LOGS */
	DynIndexScan *index_scan; /* for the other methods */
	DynIndexCounters index_counters;
	MemoryContext sieve_context; /* if there is a sieve */
	DynScanFilter *filter;		 /* may be NULL */

	/* For each of fdw_exprs. A Const needs no ExprState. */
	NullableDatum *values;
	ExprState *expressions[FLEXIBLE_ARRAY_MEMBER];
} TableScan;

static DynTimestamp settle_time(ForeignScanState *node);
static int cut_scan(ForeignScanState *node, int parts, DynSlice *cuts);

static const DynParallelLeader parallel_leader = {settle_time, cut_scan};

static ForeignScan *
plan_of(const ForeignScanState *node)
{
	return (ForeignScan *) node->ss.ps.plan;
}

static void
open_readers(ForeignScanState *node, DynTimestamp timestamp)
{
	TableScan *scan = node->fdw_state;

	scan->timestamp = timestamp;
	scan->reader = DynScanBegin(scan->table, node->ss.ps.state->es_snapshot, timestamp,
								&scan->counters.reads);
	if (scan->spec->method == DYN_SCAN_TABLE)
		DynKeyScanInit(&scan->keys, linitial(DynGetSearches(plan_of(node))),
					   (DynKeyLayout){.schema = scan->table->schema}, &scan->counters);
	else if (scan->spec->method == DYN_SCAN_LOGS)
		scan->logs = DynLogRangesBegin(plan_of(node), scan->reader, &scan->counters);
	else
		scan->index_scan = DynIndexScanBegin(node, scan->table, scan->reader, timestamp,
											 &scan->counters, &scan->index_counters);
}

static void
close_readers(TableScan *scan)
{
	if (scan->index_scan != NULL)
		DynIndexScanEnd(scan->index_scan);
	scan->index_scan = NULL;
	if (scan->reader != NULL)
		DynScanEnd(scan->reader);
	scan->reader = NULL;
}

static void
begin_scan(ForeignScanState *node, int eflags)
{
	const List *expressions = plan_of(node)->fdw_exprs;
	TableScan *scan = palloc0(offsetof(TableScan, expressions) +
							  sizeof(ExprState *) * list_length(expressions));
	ListCell *cell;

	scan->spec = DynGetScanSpec(plan_of(node));
	node->fdw_state = scan;
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	scan->values = palloc(sizeof(NullableDatum) * list_length(expressions));
	foreach (cell, expressions)
	{
		const Const *constant = lfirst(cell);
		int i = foreach_current_index(cell);

		if (IsA(constant, Const))
			scan->values[i] =
				(NullableDatum){constant->constvalue, constant->constisnull};
		else
			scan->expressions[i] = ExecInitExpr(lfirst(cell), &node->ss.ps);
	}

	if (DynGetSieve(plan_of(node)) != NIL)
		scan->sieve_context = AllocSetContextCreate(
			CurrentMemoryContext, "dyntable sieve", ALLOCSET_SMALL_SIZES);

	scan->parallel =
		DynParallelBegin(node, &parallel_leader, &scan->counters, &scan->index_counters);

	/* Not at the first fetch, if possible: a cursor reads as of its DECLARE. */
	scan->table = DynTableOpen(node->ss.ss_currentRelation, AccessShareLock);
	scan->filter = DynScanFilterBegin(node, scan->table);
	if (scan->spec->is_as_of || (scan->parallel != NULL && IsParallelWorker()))
		scan->reader_context = AllocSetContextCreate(
			CurrentMemoryContext, "dyntable readers", ALLOCSET_DEFAULT_SIZES);
	else
		open_readers(node, DynQueryTimestamp(node->ss.ps.state, scan->table));
}

static void
evaluate_value(ForeignScanState *node, int index)
{
	TableScan *scan = node->fdw_state;

	if (scan->expressions[index] != NULL)
		scan->values[index].value = ExecEvalExprSwitchContext(
			scan->expressions[index], node->ss.ps.ps_ExprContext,
			&scan->values[index].isnull);
}

static DynTimestamp
choose_timestamp(ForeignScanState *node)
{
	const TableScan *scan = node->fdw_state;
	const List *expressions = plan_of(node)->fdw_exprs;
	int last = list_length(expressions) - 1;
	DynTimestamp timestamp;

	if (DynParallelTimestamp(scan->parallel, &timestamp))
		return timestamp;
	if (!scan->spec->is_as_of)
		return DynQueryTimestamp(node->ss.ps.state, scan->table);
	evaluate_value(node, last);
	return DynTimestampArgument(scan->table, scan->values[last],
								exprType(llast(expressions)));
}

static DynTimestamp
settle_time(ForeignScanState *node)
{
	TableScan *scan = node->fdw_state;
	DynTimestamp timestamp =
		scan->reader_context != NULL ? choose_timestamp(node) : scan->timestamp;
	MemoryContext caller;

	if (scan->reader != NULL && timestamp == scan->timestamp)
		return timestamp;
	scan->is_started = false;
	close_readers(scan);
	MemoryContextReset(scan->reader_context);
	caller = MemoryContextSwitchTo(scan->reader_context);
	open_readers(node, timestamp);
	MemoryContextSwitchTo(caller);
	return timestamp;
}

static void
narrow_scan(ForeignScanState *node)
{
	TableScan *scan = node->fdw_state;
	DynScope scope = DynScopeOfSpec(scan->spec);

	if (scan->sieve_context != NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(scan->sieve_context);

		MemoryContextReset(scan->sieve_context);
		DynMakeConditions(&scope, DynGetSieve(plan_of(node)),
						  scan->table->options.format.shape, scan->values);
		MemoryContextSwitchTo(caller);
	}
	if (scan->filter != NULL)
		DynScanFilterStart(scan->filter, scan->values, &scope);
	DynScanNarrow(scan->reader, &scope);
}

static void
start_scan(ForeignScanState *node)
{
	TableScan *scan = node->fdw_state;

	for (int i = 0; i < list_length(plan_of(node)->fdw_exprs) - scan->spec->is_as_of; i++)
		evaluate_value(node, i);
	(void) settle_time(node);
	narrow_scan(node);
	scan->keys.pieces = DynParallelPieces(scan->parallel);
	if (scan->index_scan != NULL)
		DynIndexScanStart(scan->index_scan, scan->values);
	else if (scan->logs != NULL)
		DynLogRangesStart(scan->logs, scan->values, scan->keys.pieces);
	else
		(void) DynKeyScanStart(&scan->keys, scan->reader, scan->values);
	scan->is_started = true;
}

static int
cut_scan(ForeignScanState *node, int parts, DynSlice *cuts)
{
	TableScan *scan = node->fdw_state;

	start_scan(node);
	scan->is_started = false;
	return scan->logs != NULL ? DynLogRangesCut(scan->logs, parts, cuts)
							  : DynKeyScanCut(&scan->keys, parts, cuts);
}

static inline bool
next_row(TableScan *scan, DynRow *row)
{
	return scan->logs != NULL ? DynLogRangesNext(scan->logs, row)
							  : DynKeyScanNext(&scan->keys, row);
}

DynFetched
DynFetchFromScan(ForeignScanState *node, DynColumnBatch *batch, DynRow *row)
{
	TableScan *scan = node->fdw_state;

	if (!scan->is_started)
	{
		ResetExprContext(node->ss.ps.ps_ExprContext);
		start_scan(node);
		DynScanUseBatch(scan->reader, batch);
	}
	if (!next_row(scan, row))
		return DYN_FETCHED_NOTHING;
	return DynScanTookBatch(scan->reader) ? DYN_FETCHED_BATCH : DYN_FETCHED_ROW;
}

DynScan *
DynReaderOfScan(const ForeignScanState *node)
{
	return ((const TableScan *) node->fdw_state)->reader;
}

const DynSchema *
DynSchemaOfScan(const ForeignScanState *node)
{
	return ((const TableScan *) node->fdw_state)->table->schema;
}

DynScanCounters *
DynCountersOfScan(const ForeignScanState *node)
{
	return &((TableScan *) node->fdw_state)->counters;
}

static inline TupleTableSlot *
fill_slot(ForeignScanState *node)
{
	TableScan *scan = node->fdw_state;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
	DynRow row;

	ExecClearTuple(slot);
	if (!scan->is_started)
		start_scan(node);

	if (scan->index_scan != NULL)
	{
		if (!DynIndexScanNext(scan->index_scan, &row.key))
			return ExecClearTuple(slot);
	}
	else if (next_row(scan, &row))
		DynStoreLeadingColumns(scan->table->schema, DynExcuseScannedOverflow(node, row),
							   scan->spec->natts, slot);
	else
		return slot;

	slot->tts_tableOid = RelationGetRelid(scan->table->rel);
	if (scan->spec->assign_row_ids)
		DynAssignRowId(node->ss.ps.state, slot->tts_tableOid, row.key, &slot->tts_tid);
	return slot;
}

static TupleTableSlot *
iterate_scan(ForeignScanState *node)
{
	const TableScan *scan = node->fdw_state;
	TupleTableSlot *slot;

	do
		slot = fill_slot(node);
	while (unlikely(scan->filter != NULL) && !TTS_EMPTY(slot) &&
		   !DynScanFilterTakes(scan->filter));
	return slot;
}

static void
restart_scan(ForeignScanState *node)
{
	TableScan *scan = node->fdw_state;

	scan->is_started = false;
}

static void
end_scan(ForeignScanState *node)
{
	TableScan *scan = node->fdw_state;

	if (scan->table == NULL)
		return;
	close_readers(scan);
	DynTableClose(scan->table);
}

static void
explain_scan(ForeignScanState *node, struct ExplainState *es)
{
	const TableScan *scan = node->fdw_state;
	DynScanCounters counters = scan->counters;
	DynIndexCounters index_counters = scan->index_counters;

	DynAddWorkersCounters(scan->parallel, &counters, &index_counters);
	DynExplainScan(plan_of(node), scan->table != NULL ? &counters : NULL, &index_counters,
				   es);
}

void
DynSetScanRoutines(FdwRoutine *routine)
{
	routine->GetForeignRelSize = DynGetRelSize;
	routine->GetForeignPaths = DynGetPaths;
	routine->GetForeignUpperPaths = DynGetUpperPaths;
	routine->GetForeignPlan = DynGetPlan;
	routine->BeginForeignScan = begin_scan;
	routine->IterateForeignScan = iterate_scan;
	routine->ReScanForeignScan = restart_scan;
	routine->EndForeignScan = end_scan;
	routine->ExplainForeignScan = explain_scan;
	routine->AnalyzeForeignTable = DynAnalyzeTable;
	DynSetParallelRoutines(routine);
}
