/*
 * aggregate_exec.c
 *	  Runs the node that aggregates a scan's vectors.
 */
#include "postgres.h"

#include "commands/explain.h"
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/tlist.h"

#include "src/fdw/aggregate.h"
#include "src/fdw/routines.h"
#include "src/fdw/scan_routines.h"
#include "src/vector/aggregator.h"

typedef struct AggregateState
{
	CustomScanState node;
	DynEvaluator evaluator;
	DynAggregator *aggregator;
	DynScanCounters *counters; /* the scan's, so that the workers' are added up too */
	uint64 searches;		   /* that it had made by its last row */
} AggregateState;

static const DynAggregateSpec *
spec_of(const CustomScan *plan)
{
	return (const DynAggregateSpec *) DatumGetPointer(
		linitial_node(Const, plan->custom_private)->constvalue);
}

static ForeignScanState *
scan_of(const AggregateState *self)
{
	return (ForeignScanState *) outerPlanState(self);
}

static void
begin_aggregate(CustomScanState *node, EState *estate, int eflags)
{
	AggregateState *self = (AggregateState *) node;
	const CustomScan *plan = (CustomScan *) node->ss.ps.plan;
	DynAggregation aggregation = {.filter = outerPlan(plan)->qual,
								  .outputs =
									  get_tlist_exprs(plan->custom_scan_tlist, true),
								  .rules = spec_of(plan)->rules,
								  .tests = spec_of(plan)->tests,
								  .sees_all_rows = !outerPlan(plan)->parallel_aware};
	ForeignScanState *scan;

	outerPlanState(node) = ExecInitNode(outerPlan(plan), estate, eflags);
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;
	scan = scan_of(self);
	self->counters = DynCountersOfScan(scan);
	DynEvaluatorInit(&self->evaluator, estate, &scan->ss.ps,
					 scan->ss.ss_ScanTupleSlot->tts_tupleDescriptor);
	self->aggregator =
		DynCreateAggregator(&aggregation, &self->evaluator, DynSchemaOfScan(scan),
							&self->counters->aggregates);
}

/* Gives the aggregator the scan's next row or batch. */
static void
feed(AggregateState *self)
{
	ForeignScanState *scan = scan_of(self);
	const DynAggregateCounters *counters = &self->counters->aggregates;
	uint64 earlier_rows = counters->rows;
	DynRow row;
	DynFetched fetched =
		DynFetchFromScan(scan, DynBatchOfAggregator(self->aggregator), &row);
	uint64 searches = self->counters->lookups + self->counters->ranges;

	if (searches != self->searches)
		DynNoteGap(self->aggregator);
	self->searches = searches;

	if (fetched == DYN_FETCHED_ROW)
		DynAggregateRow(self->aggregator, row);
	else if (fetched == DYN_FETCHED_NOTHING)
		DynFinishAggregating(self->aggregator);
	else if (DynAggregateBatch(self->aggregator))
		DynScanAcceptBatch(DynReaderOfScan(scan), counters->rows - earlier_rows);
	else
		DynScanRejectBatch(DynReaderOfScan(scan));
}

static bool
find_group(AggregateState *self, TupleTableSlot *slot)
{
	ExprContext *context = self->node.ss.ps.ps_ExprContext;

	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(context);
		if (DynNextGroup(self->aggregator, slot->tts_values, slot->tts_isnull))
			return true;
		if (DynAggregatorIsFinished(self->aggregator))
			return false;
		feed(self);
	}
}

static TupleTableSlot *
run_aggregate(CustomScanState *node)
{
	AggregateState *self = (AggregateState *) node;
	ExprContext *context = node->ss.ps.ps_ExprContext;
	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);
	Instrumentation *instrument = outerPlanState(node)->instrument;
	DynAggregateCounters before = self->counters->aggregates;
	MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	bool found;

	/* The scan's time cannot be told from ours, but its rows can. */
	if (instrument != NULL)
		InstrStartNode(instrument);
	found = find_group(self, slot);
	MemoryContextSwitchTo(caller);
	if (instrument != NULL)
	{
		const DynAggregateCounters *after = &self->counters->aggregates;
		uint64 rejected = after->rejected_rows - before.rejected_rows;

		InstrStopNode(instrument, (double) (after->rows - before.rows - rejected));
		instrument->nfiltered1 += (double) rejected;
	}

	if (!found)
		return NULL;
	context->ecxt_scantuple = ExecStoreVirtualTuple(slot);
	return node->ss.ps.ps_ProjInfo != NULL ? ExecProject(node->ss.ps.ps_ProjInfo) : slot;
}

static void
restart_aggregate(CustomScanState *node)
{
	AggregateState *self = (AggregateState *) node;

	ExecReScan(outerPlanState(node));
	DynRestartAggregator(self->aggregator);
}

static void
end_aggregate(CustomScanState *node)
{
	ExecEndNode(outerPlanState(node));
}

static void
explain_aggregate(CustomScanState *node, List *ancestors, ExplainState *es)
{
	const CustomScan *plan = (CustomScan *) node->ss.ps.plan;
	bool has_keys = false;
	ListCell *cell;

	foreach (cell, plan->custom_scan_tlist)
		has_keys |= !IsA(lfirst_node(TargetEntry, cell)->expr, Aggref);
	if (has_keys)
		ExplainPropertyText("Grouping",
							spec_of(plan)->rules.is_sorted ? "Sorted" : "Hashed", es);
	if (spec_of(plan)->rules.top.count > 0)
		ExplainPropertyInteger("Top Groups", NULL, spec_of(plan)->rules.top.count, es);
}

static const CustomExecMethods exec_methods = {.CustomName = "Vector Aggregate",
											   .BeginCustomScan = begin_aggregate,
											   .ExecCustomScan = run_aggregate,
											   .EndCustomScan = end_aggregate,
											   .ReScanCustomScan = restart_aggregate,
											   .ExplainCustomScan = explain_aggregate};

static Node *
create_state(CustomScan *plan)
{
	AggregateState *self =
		(AggregateState *) newNode(sizeof(AggregateState), T_CustomScanState);

	self->node.methods = &exec_methods;
	return (Node *) self;
}

const CustomScanMethods dyn_aggregate_methods = {"Vector Aggregate", create_state};

void
DynAggregateInit(void)
{
	RegisterCustomScanMethods(&dyn_aggregate_methods);
}
