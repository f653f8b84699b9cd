/*
 * vector_plan.c
 *	  Finds the parts of a query that can work on the vectors of column chunks.
 */
#include "postgres.h"

#include <math.h>

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/typcache.h"

#include "src/fdw/rel_info.h"
#include "src/fdw/scan_scope.h"
#include "src/fdw/vector_plan.h"
#include "src/runtime/settings.h"
#include "src/vector/term.h"

/* A search for fewer rows is over before it has paid for a filter's setup. */
#define MIN_FILTERED_ROWS 200

/* Estimates go by the default. */
#define STRIDE_ROWS 4096

static bool
has_other_column(Node *node, const RelOptInfo *rel)
{
	const DynRelInfo *info = rel->fdw_private;

	if (node != NULL && IsA(node, Var))
		return ((Var *) node)->varno != (int) rel->relid ||
			   !bms_is_member(((Var *) node)->varattno, info->vector_columns);
	return expression_tree_walker(node, has_other_column, (void *) rel);
}

bool
DynSuitsVectors(const RelOptInfo *rel, Node *expr)
{
	const DynRelInfo *info = rel->fdw_private;

	return info->has_column_chunks && dyn_enable_pushdown && DynIsVectorizable(expr) &&
		   !has_other_column(expr, rel);
}

/* -1 unless it is a constant within what a DynTop holds. */
static int64
constant_count(const Node *node)
{
	const Const *count = (const Const *) node;

	if (node == NULL || !IsA(node, Const) || count->constisnull ||
		DatumGetInt64(count->constvalue) > DYN_MAX_TOP)
		return -1;
	return DatumGetInt64(count->constvalue);
}

Expr *
DynFindTopOrder(const PlannerInfo *root, DynTopOrder *order)
{
	const Query *query = root->parse;
	int64 count = constant_count(query->limitCount);
	int64 offset = query->limitOffset != NULL ? constant_count(query->limitOffset) : 0;
	SortGroupClause *first;
	const TypeCacheEntry *type;
	Node *expr;

	if (count <= 0 || offset < 0 || query->sortClause == NIL ||
		query->distinctClause != NIL || query->hasWindowFuncs || query->hasTargetSRFs ||
		root->hasHavingQual || query->rowMarks != NIL)
		return NULL;

	first = linitial(query->sortClause);
	expr = get_sortgroupclause_expr(first, root->processed_tlist);
	type = lookup_type_cache(getBaseType(exprType(expr)),
							 TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	if (!DynSortsAsNumber(type->type_id) ||
		(first->sortop != type->lt_opr && first->sortop != type->gt_opr))
		return NULL;
	*order = (DynTopOrder){(int) (count + offset), first->sortop == type->gt_opr,
						   first->nulls_first};
	return (Expr *) expr;
}

AttrNumber
DynFindTopColumn(const PlannerInfo *root, const RelOptInfo *rel, DynTopOrder *order)
{
	const Query *query = root->parse;
	Expr *expr;

	if (!((const DynRelInfo *) rel->fdw_private)->has_column_chunks || query->hasAggs ||
		query->groupClause != NIL || query->groupingSets != NIL ||
		!bms_equal(root->all_baserels, rel->relids))
		return InvalidAttrNumber;
	expr = DynFindTopOrder(root, order);
	if (expr == NULL || !IsA(expr, Var) || !DynSuitsVectors(rel, (Node *) expr))
		return InvalidAttrNumber;
	return ((Var *) expr)->varattno;
}

/* Such as now(), but not a part of a CASE that is nothing by itself. */
static bool
is_startup_value(Node *node)
{
	return (IsA(node, Param) || IsA(node, FuncExpr) || IsA(node, OpExpr) ||
			IsA(node, SQLValueFunction) || IsA(node, CoerceViaIO) ||
			IsA(node, ArrayExpr)) &&
		   !contain_var_clause(node);
}

typedef struct Extraction
{
	List **values;
	bool is_guarded; /* the executor may pass over this part of the clause */
} Extraction;

static bool
has_param(Node *node, void *context)
{
	return node != NULL &&
		   (IsA(node, Param) || expression_tree_walker(node, has_param, context));
}

/* Within a CASE, even a function of constants may be there to be passed over. */
static Node *
extract_values(Node *node, Extraction *extraction)
{
	List **values = extraction->values;
	Param *place;

	if (node == NULL || IsA(node, CaseExpr) || IsA(node, CoalesceExpr))
		return copyObject(node);
	if (!is_startup_value(node) ||
		(extraction->is_guarded && !IsA(node, Param) && has_param(node, NULL)))
		return expression_tree_mutator(
			node, extract_values,
			(&(Extraction){values, extraction->is_guarded || IsA(node, BoolExpr)}));

	place = makeNode(Param);
	*place = (Param){.xpr = place->xpr,
					 .paramkind = PARAM_SUBLINK,
					 .paramid = list_length(*values),
					 .paramtype = exprType(node),
					 .paramtypmod = exprTypmod(node),
					 .paramcollid = exprCollation(node),
					 .location = -1};
	*values = lappend(*values, copyObject(node));
	return (Node *) place;
}

static bool
may_try_on_strides(const PlannerInfo *root, Expr *clause)
{
	List *values = NIL;
	Node *rest = extract_values((Node *) clause, &(Extraction){.values = &values});
	ListCell *cell;

	foreach (cell, values)
	{
		if (!DynIsSafeValue(root, lfirst(cell)))
			return false;
	}
	return contain_var_clause(rest) && DynMaySpeculate((Expr *) rest);
}

List *
DynChooseVectorClauses(PlannerInfo *root, const RelOptInfo *rel, const DynAccess *access,
					   double rows)
{
	List *chosen = NIL;
	ListCell *cell;

	if (!DynReadsRanges(access) ||
		(access->key_clauses != NIL && rows < MIN_FILTERED_ROWS))
		return NIL;
	foreach (cell, access->filter_clauses)
	{
		RestrictInfo *clause = lfirst(cell);

		if (restriction_is_securely_promotable(clause, unconstify(RelOptInfo *, rel)) &&
			DynSuitsVectors(rel, (Node *) clause->clause) &&
			may_try_on_strides(root, clause->clause))
			chosen = lappend(chosen, clause);
	}
	return chosen;
}

List *
DynPlanVectorClauses(const List *clauses, List **values)
{
	List *planned = NIL;
	ListCell *cell;

	foreach (cell, clauses)
		planned = lappend(planned,
						  extract_values((Node *) lfirst_node(RestrictInfo, cell)->clause,
										 &(Extraction){.values = values}));
	fix_opfuncids((Node *) planned);
	return planned;
}

/* The share of rows for which the executor runs it: if it can, once for each code. */
static double
share_by_executor(PlannerInfo *root, Expr *expr)
{
	List *columns = list_concat_unique(NIL, pull_var_clause((Node *) expr, 0));

	if (DynHasKernels(expr))
		return 0;
	if (list_length(columns) != 1 ||
		DynShapeOfType(exprType(linitial(columns))).type != DYN_TYPE_BYTES)
		return 1;
	return estimate_num_groups(root, columns, STRIDE_ROWS, NULL, NULL) / STRIDE_ROWS;
}

Cost
DynCostInVectors(PlannerInfo *root, Expr *expr)
{
	QualCost cost;

	if (expr == NULL)
		return 0;
	cost_qual_eval_node(&cost, (Node *) expr, root);
	return cost.per_tuple * Max(share_by_executor(root, expr), DYN_KERNEL_COST_SHARE);
}

double
DynCountContenders(double count, int top)
{
	return top > 0 && count > top ? clamp_row_est(top * (1 + log(count / top))) : count;
}

double
DynShareOfTopRows(const PlannerInfo *root, const RelOptInfo *rel, double rows)
{
	DynTopOrder order;

	if (DynFindTopColumn(root, rel, &order) == InvalidAttrNumber)
		return 1;
	return Min((STRIDE_ROWS + DynCountContenders(rows, order.count)) / rows, 1);
}
