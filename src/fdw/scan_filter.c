/*
 * scan_filter.c
 *	  Runs a scan's filter on whole strides, and tracks the rows that its LIMIT will keep.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "src/fdw/scan_filter.h"
#include "src/vector/row_filter.h"

struct DynScanFilter
{
	ForeignScanState *node;
	const DynShape *shape;
	List *clauses;

	/* In the evaluator's context: the clauses with their values, and compiled. */
	DynEvaluator evaluator;
	List *bound;
	DynVectorFilter *vectors; /* NULL before the first start */

	/* Only rows that pass count towards the LIMIT, so the filter has to run here. */
	AttrNumber top_column;
	DynTop top;
	ExprState *qual;
};

DynScanFilter *
DynScanFilterBegin(ForeignScanState *node, const DynTable *table)
{
	const ForeignScan *plan = (ForeignScan *) node->ss.ps.plan;
	const DynScanSpec *spec = DynGetScanSpec(plan);
	DynScanFilter *filter;

	if (DynGetVectorClauses(plan) == NIL && spec->top_column == InvalidAttrNumber)
		return NULL;
	filter = palloc(sizeof(DynScanFilter));
	*filter = (DynScanFilter){node, table->options.format.shape,
							  DynGetVectorClauses(plan), .top_column = spec->top_column};
	DynEvaluatorInit(&filter->evaluator, node->ss.ps.state, NULL,
					 node->ss.ss_ScanTupleSlot->tts_tupleDescriptor);
	filter->evaluator.context = AllocSetContextCreate(
		CurrentMemoryContext, "dyntable filter", ALLOCSET_DEFAULT_SIZES);
	if (filter->top_column != InvalidAttrNumber)
	{
		DynTopInit(&filter->top, spec->top);
		filter->qual = node->ss.ps.qual;
		node->ss.ps.qual = NULL;
	}
	return filter;
}

static Node *
insert_values(Node *node, const NullableDatum *values)
{
	const Param *place = (const Param *) node;
	NullableDatum value;
	int16 length;
	bool by_value;

	if (node == NULL || !IsA(node, Param) || place->paramkind != PARAM_SUBLINK)
		return expression_tree_mutator(node, insert_values, (void *) values);
	value = values[place->paramid];
	get_typlenbyval(place->paramtype, &length, &by_value);
	return (Node *) makeConst(place->paramtype, place->paramtypmod, place->paramcollid,
							  length, value.value, value.isnull, by_value);
}

static void
compile_filter(DynScanFilter *filter, const List *bound)
{
	MemoryContext caller = MemoryContextSwitchTo(filter->evaluator.context);

	MemoryContextReset(filter->evaluator.context);
	filter->bound = copyObjectImpl(bound);
	filter->vectors =
		DynCreateVectorFilter(&filter->evaluator, filter->bound, filter->shape);
	if (filter->top_column != InvalidAttrNumber)
	{
		filter->vectors->top = &filter->top;
		filter->vectors->top_column = filter->top_column - 1;
	}
	MemoryContextSwitchTo(caller);
}

/* The choice of kernels depends on the values, so new ones take a new compilation. */
void
DynScanFilterStart(DynScanFilter *filter, const NullableDatum *values, DynScope *scope)
{
	const List *bound = (List *) insert_values((Node *) filter->clauses, values);

	if (filter->vectors == NULL || !equal(bound, filter->bound))
		compile_filter(filter, bound);
	if (filter->top_column != InvalidAttrNumber)
		DynTopReset(&filter->top);
	scope->filter = DynFilterStride;
	scope->filter_arg = filter->vectors;
}

bool
DynScanFilterTakes(DynScanFilter *filter)
{
	ExprContext *context = filter->node->ss.ps.ps_ExprContext;
	TupleTableSlot *slot = filter->node->ss.ss_ScanTupleSlot;
	int column = filter->top_column - 1;

	if (column < 0)
		return true;
	context->ecxt_scantuple = slot;
	if (!ExecQual(filter->qual, context))
	{
		InstrCountFiltered1(filter->node, 1);
		ResetExprContext(context);
		return false;
	}
	if (!slot->tts_isnull[column])
		DynTopAdd(&filter->top, DynApproximateDatum(&filter->shape->columns[column],
													slot->tts_values[column]));
	return true;
}
