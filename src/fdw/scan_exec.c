/*
 * scan_exec.c
 *	  Runs the scan of a dynamic table.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "src/fdw/key_set.h"
#include "src/fdw/key_value.h"
#include "src/fdw/query_time.h"
#include "src/fdw/routines.h"
#include "src/fdw/rowid.h"
#include "src/fdw/scan_routines.h"
#include "src/table/key.h"
#include "src/txn/scan.h"

/* After so many empty ranges in a row, a product of lists looks for the next row. */
#define MISSES_BEFORE_SKIP 32

typedef enum ScanPhase
{
	SCAN_NOT_STARTED,
	SCAN_BETWEEN_RANGES,
	SCAN_IN_RANGE,
	SCAN_FINISHED
} ScanPhase;

typedef struct TableScan
{
	const DynScanSpec *spec;
	DynTable *table;
	DynScan *reader;
	ScanPhase phase;
	DynScanCounters counters;

	DynBuffer key; /* for DYN_ACCESS_ONE_KEY */

	MemoryContext key_set_context; /* made on first use, reset by each start */
	DynKeySet *key_set;			   /* NULL in a full scan */
	int misses;					   /* ranges begun since the last row */

	ExprState *values[FLEXIBLE_ARRAY_MEMBER]; /* for each condition; NULL for a Const */
} TableScan;

static ForeignScan *
plan_of(const ForeignScanState *node)
{
	return (ForeignScan *) node->ss.ps.plan;
}

static void
begin_scan(ForeignScanState *node, int eflags)
{
	const DynScanSpec *spec = DynGetScanSpec(plan_of(node));
	TableScan *scan;
	ListCell *cell;

	scan = palloc0(offsetof(TableScan, values) + sizeof(ExprState *) * spec->nconditions);
	scan->spec = spec;
	DynBufferInit(&scan->key);
	node->fdw_state = scan;
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	foreach (cell, plan_of(node)->fdw_exprs)
	{
		if (!IsA(lfirst(cell), Const))
			scan->values[foreach_current_index(cell)] =
				ExecInitExpr(lfirst(cell), &node->ss.ps);
	}

	/* Not at the first fetch: a cursor reads as of its DECLARE. */
	scan->table = DynTableOpen(node->ss.ss_currentRelation, AccessShareLock);
	scan->reader = DynScanBegin(scan->table, node->ss.ps.state->es_snapshot,
								DynQueryTimestamp(node->ss.ps.state, scan->table),
								&scan->counters.reads);
}

static NullableDatum
evaluate_value(ForeignScanState *node, int index)
{
	const TableScan *scan = node->fdw_state;
	NullableDatum result;

	if (scan->values[index] != NULL)
		result.value = ExecEvalExprSwitchContext(
			scan->values[index], node->ss.ps.ps_ExprContext, &result.isnull);
	else
	{
		const Const *constant = list_nth_node(Const, plan_of(node)->fdw_exprs, index);

		result.value = constant->constvalue;
		result.isnull = constant->constisnull;
	}
	return result;
}

static bool
look_up(TableScan *scan, DynSlice key, DynRow *row)
{
	if (key.size > DYN_MAX_KEY_SIZE)
		return false;
	scan->counters.lookups++;
	return DynScanLookup(scan->reader, key, row);
}

static void
seek(TableScan *scan, const DynKeyRange *range)
{
	scan->counters.ranges++;
	DynScanSeek(scan->reader, range, scan->spec->backward);
}

/* The most common scan needs no key set. */
static bool
fetch_one_key(ForeignScanState *node, DynRow *row)
{
	TableScan *scan = node->fdw_state;

	scan->key.size = 0;
	for (int i = 0; i < scan->spec->nconditions; i++)
	{
		NullableDatum wanted = evaluate_value(node, i);
		DynKeyValue value;

		if (wanted.isnull)
			return false;
		value = DynConvertKeyValue(&scan->spec->conditions[i], wanted.value);
		if (value.side != 0)
			return false;
		DynEncodeKeyColumn(&scan->table->schema->keys[i], value.datum, &scan->key);
	}
	return look_up(scan, DynBufferSlice(&scan->key), row);
}

static void
build_key_set(ForeignScanState *node)
{
	TableScan *scan = node->fdw_state;
	NullableDatum *values = palloc(sizeof(NullableDatum) * scan->spec->nconditions);
	MemoryContext caller;

	for (int i = 0; i < scan->spec->nconditions; i++)
		values[i] = evaluate_value(node, i);

	if (scan->key_set_context == NULL)
		scan->key_set_context = AllocSetContextCreate(
			node->ss.ps.state->es_query_cxt, "dyntable key set", ALLOCSET_DEFAULT_SIZES);
	else
		MemoryContextReset(scan->key_set_context);

	caller = MemoryContextSwitchTo(scan->key_set_context);
	scan->key_set = DynKeySetCreate(scan->table->schema, scan->spec,
									DynGetScanArms(plan_of(node)), values);
	MemoryContextSwitchTo(caller);
	scan->misses = 0;
}

/*
 * Drops the ranges before the table's next row, so that the time spent on a
 * product of lists is bounded by the table's size. False if no row is left.
 */
static bool
skip_empty_ranges(TableScan *scan)
{
	DynKeyRange remainder;
	DynRow row;

	if (!DynKeySetRemainder(scan->key_set, &remainder))
		return false;
	seek(scan, &remainder);
	if (!DynScanNext(scan->reader, &row))
		return false;
	DynKeySetSkipTo(scan->key_set, row.key);
	return true;
}

static bool
next_range(TableScan *scan, DynKeyRange *range, bool *is_key)
{
	if (scan->key_set == NULL)
		return false;
	if (DynKeySetIsProduct(scan->key_set) && scan->misses++ == MISSES_BEFORE_SKIP)
	{
		scan->misses = 0;
		if (!skip_empty_ranges(scan))
			return false;
	}
	return DynKeySetNext(scan->key_set, range, is_key);
}

static bool
fetch_row(ForeignScanState *node, DynRow *row)
{
	TableScan *scan = node->fdw_state;
	DynKeyRange range = {0};
	bool is_key;

	for (;;)
	{
		switch (scan->phase)
		{
			case SCAN_NOT_STARTED:
				if (scan->spec->access == DYN_ACCESS_ONE_KEY)
				{
					scan->phase = SCAN_FINISHED;
					return fetch_one_key(node, row);
				}
				if (scan->spec->access == DYN_ACCESS_FULL)
				{
					seek(scan, &range);
					scan->phase = SCAN_IN_RANGE;
				}
				else
				{
					build_key_set(node);
					scan->phase = SCAN_BETWEEN_RANGES;
				}
				break;

			case SCAN_BETWEEN_RANGES:
				if (!next_range(scan, &range, &is_key))
					scan->phase = SCAN_FINISHED;
				else if (!is_key)
				{
					seek(scan, &range);
					scan->phase = SCAN_IN_RANGE;
				}
				else if (look_up(scan, range.lower, row))
					return true;
				break;

			case SCAN_IN_RANGE:
				if (DynScanNext(scan->reader, row))
					return true;
				scan->phase = SCAN_BETWEEN_RANGES;
				break;

			case SCAN_FINISHED:
				return false;
		}
	}
}

static TupleTableSlot *
iterate_scan(ForeignScanState *node)
{
	TableScan *scan = node->fdw_state;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
	int natts = scan->spec->natts;
	DynRow row;

	ExecClearTuple(slot);
	if (!fetch_row(node, &row))
		return slot;
	scan->misses = 0;

	if (natts > 0)
		DynDecodeRow(scan->table->schema, row, natts, slot->tts_values, slot->tts_isnull);
	memset(slot->tts_isnull + natts, true, slot->tts_tupleDescriptor->natts - natts);
	ExecStoreVirtualTuple(slot);

	slot->tts_tableOid = RelationGetRelid(scan->table->rel);
	if (scan->spec->assign_row_ids)
		DynAssignRowId(node->ss.ps.state, slot->tts_tableOid, row.key, &slot->tts_tid);
	return slot;
}

static void
restart_scan(ForeignScanState *node)
{
	TableScan *scan = node->fdw_state;

	scan->phase = SCAN_NOT_STARTED;
}

static void
end_scan(ForeignScanState *node)
{
	TableScan *scan = node->fdw_state;

	if (scan->reader == NULL)
		return;
	DynScanEnd(scan->reader);
	DynTableClose(scan->table);
}

static void
explain_scan(ForeignScanState *node, struct ExplainState *es)
{
	const TableScan *scan = node->fdw_state;

	DynExplainScan(plan_of(node), scan->reader != NULL ? &scan->counters : NULL, es);
}

void
DynSetScanRoutines(FdwRoutine *routine)
{
	routine->GetForeignRelSize = DynGetRelSize;
	routine->GetForeignPaths = DynGetPaths;
	routine->GetForeignPlan = DynGetPlan;
	routine->BeginForeignScan = begin_scan;
	routine->IterateForeignScan = iterate_scan;
	routine->ReScanForeignScan = restart_scan;
	routine->EndForeignScan = end_scan;
	routine->ExplainForeignScan = explain_scan;
	routine->AnalyzeForeignTable = DynAnalyzeTable;
}
