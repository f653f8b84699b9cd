/*
 * aggregate_plan.c
 *	  Offers the planner aggregation inside the scan of a table with column chunks.
 *
 * The node yields partial states. So an ordinary Agg above it computes the results, runs
 * HAVING, spills, and puts together what several workers, partitions or batches have.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "src/fdw/aggregate.h"
#include "src/fdw/rel_info.h"
#include "src/fdw/scan_routines.h"
#include "src/fdw/vector_plan.h"
#include "src/runtime/compat.h"
#include "src/vector/accumulator.h"

/* A bit of a word says which are null. */
#define MAX_KEYS 64

/* The rows of a range that are read one by one before a batch is worth it. */
#define UNBATCHED_ROWS 100

typedef struct Candidate
{
	PlannerInfo *root;
	RelOptInfo *input;
	const DynAccess *access;
	PathTarget *target; /* the keys and partial aggregates */
	List *keys;
	List *having;
	double groups;
	Cost per_row; /* that passes the filter */
} Candidate;

static bool
collect_params(Node *node, List **params)
{
	if (node != NULL && IsA(node, Param))
		*params = list_append_unique(*params, node);
	return expression_tree_walker(node, collect_params, params);
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
		  List *clauses, List *children)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->scan.plan.targetlist = tlist;
	plan->scan.plan.lefttree = linitial(children);
	plan->custom_scan_tlist = make_tlist_from_pathtarget(path->path.pathtarget);
	plan->custom_private = path->custom_private;
	plan->methods = &dyn_aggregate_methods;
	DynLeaveFilterToParent(castNode(ForeignScan, linitial(children)));

	/* The planner does not look for these in custom_scan_tlist. */
	(void) collect_params((Node *) plan->custom_scan_tlist, &plan->custom_exprs);
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = "Vector Aggregate",
											   .PlanCustomPath = make_plan};

/* The search of the table itself, if aggregation can go into it. */
static const DynAccess *
find_access(PlannerInfo *root, const RelOptInfo *rel)
{
	const DynRelInfo *info = rel->fdw_private;
	ListCell *cell;

	if (!IS_SIMPLE_REL(rel) || info == NULL || planner_rt_fetch(rel->relid, root)->inh ||
		!info->has_column_chunks || info->forced_way != DYN_WAY_TABLE ||
		!bms_is_empty(rel->lateral_relids) || root->hasPseudoConstantQuals ||
		root->parse->groupingSets != NIL || is_dummy_rel(unconstify(RelOptInfo *, rel)))
		return NULL;
	foreach (cell, info->base_accesses)
	{
		const DynAccess *access = lfirst(cell);

		if (DynReadsRanges(access) &&
			DynSuitsVectors(rel, (Node *) get_actual_clauses(access->filter_clauses)))
			return access;
	}
	return NULL;
}

static bool
is_group_key(const PlannerInfo *root, const PathTarget *target, int position)
{
	Index reference = get_pathtarget_sortgroupref(target, position);

	return reference != 0 &&
		   get_sortgroupref_clause_noerr(reference, root->parse->groupClause) != NULL;
}

/* Adds what it takes to compute an expression, beyond what the target has. */
static bool
add_inputs(Node *node, PathTarget *target)
{
	if (node == NULL || list_member(target->exprs, node))
		return false;
	if (!IsA(node, Aggref) && !IsA(node, Var) && !IsA(node, PlaceHolderVar) &&
		!IsA(node, GroupingFunc))
		return expression_tree_walker(node, add_inputs, target);
	node = copyObject(node);
	if (IsA(node, Aggref))
		mark_partial_aggref((Aggref *) node, AGGSPLIT_INITIAL_SERIAL);
	add_new_column_to_pathtarget(target, (Expr *) node);
	return false;
}

static PathTarget *
make_partial_target(PlannerInfo *root, const PathTarget *final, Node *having)
{
	PathTarget *target = create_empty_pathtarget();

	for (int i = 0; i < list_length(final->exprs); i++)
	{
		if (is_group_key(root, final, i))
			add_column_to_pathtarget(target, list_nth(final->exprs, i),
									 final->sortgrouprefs[i]);
	}
	(void) add_inputs((Node *) list_make2(having, final->exprs), target);
	return set_pathtarget_cost_width(root, target);
}

static bool
check_outputs(Candidate *self)
{
	ListCell *cell;

	if (!DynSuitsVectors(self->input, (Node *) self->target->exprs))
		return false;
	foreach (cell, self->target->exprs)
	{
		Aggref *aggregate = lfirst(cell);

		self->per_row += cpu_operator_cost * DYN_KERNEL_COST_SHARE;
		if (IsA(aggregate, Aggref) ? !DynCanAccumulate(aggregate)
								   : !DynHasBoundedValues(lfirst(cell)))
			return false;
		if (IsA(aggregate, Aggref))
			self->per_row += DynCostInVectors(self->root, DynArgumentOf(aggregate)) +
							 DynCostInVectors(self->root, aggregate->aggfilter);
		else
		{
			self->per_row += DynCostInVectors(self->root, lfirst(cell));
			self->keys = lappend(self->keys, lfirst(cell));
		}
	}
	return list_length(self->keys) <= MAX_KEYS;
}

static bool
is_sorted_by_keys(const Candidate *self, const Path *scan)
{
	ListCell *cell;

	foreach (cell, self->keys)
	{
		if (!IsA(DynStripLabels(lfirst(cell)), Var))
			return false;
	}
	return self->keys != NIL && grouping_is_sortable(self->root->parse->groupClause) &&
		   pathkeys_contained_in(self->root->group_pathkeys, scan->pathkeys);
}

/* Are values that SQL takes for equal the same in every byte? */
static bool
has_one_form(const Node *key)
{
	Oid type = getBaseType(exprType(key));

	if (type == TEXTOID || type == VARCHAROID)
		return OidIsValid(exprCollation(key)) &&
			   get_collation_isdeterministic(exprCollation(key));
	return type == UUIDOID || type == BYTEAOID ||
		   (DynSortsAsNumber(type) && DynShapeOfType(type).type == DYN_TYPE_INTEGER);
}

/* Is a group of the node's all of one of the query's? */
static bool
has_whole_groups(const Candidate *self)
{
	ListCell *cell;

	/* The planner's own target may have the columns of a key beside the key. */
	foreach (cell, self->target->exprs)
	{
		if (!IsA(lfirst(cell), Aggref) &&
			(!is_group_key(self->root, self->target, foreach_current_index(cell)) ||
			 !has_one_form(lfirst(cell))))
			return false;
	}
	return self->keys != NIL && self->input->reloptkind == RELOPT_BASEREL;
}

/* The position of an aggregate, or -1 for any other expression. */
static int
find_output(const Candidate *self, Expr *expr)
{
	ListCell *cell;

	if (expr == NULL || !IsA(expr, Aggref))
		return -1;
	expr = copyObject(expr);
	mark_partial_aggref((Aggref *) expr, AGGSPLIT_INITIAL_SERIAL);
	foreach (cell, self->target->exprs)
	{
		if (equal(lfirst(cell), expr))
			return foreach_current_index(cell);
	}
	return -1;
}

/* False unless the clause compares an aggregate with a constant number. */
static bool
make_test(const Candidate *self, const OpExpr *clause, DynGroupTest *test)
{
	const Const *value = is_opclause(clause) ? (Const *) get_rightop(clause) : NULL;
	DynColumnShape shape;

	if (value == NULL || !IsA(value, Const) || value->constisnull ||
		!DynSortsAsNumber(value->consttype))
		return false;
	shape = DynShapeOfType(value->consttype);
	*test = (DynGroupTest){find_output(self, linitial(clause->args)),
						   DynOutcomesOf(clause->opno, InvalidOid),
						   DynApproximateDatum(&shape, value->constvalue)};
	return test->output >= 0 && test->outcomes != 0;
}

static DynAggregateSpec *
make_spec(const Candidate *self, const Path *scan)
{
	size_t size =
		sizeof(DynAggregateSpec) + sizeof(DynGroupTest) * list_length(self->having);
	DynAggregateSpec *spec = palloc0(size);
	DynGroupRules *rules = &spec->rules;
	ListCell *cell;

	rules->is_sorted = is_sorted_by_keys(self, scan);
	if (!has_whole_groups(self) || (scan->parallel_aware && !rules->is_sorted))
		return spec;

	rules->top_output = find_output(self, DynFindTopOrder(self->root, &rules->top));
	if (rules->top_output < 0)
		rules->top.count = 0;
	foreach (cell, self->having)
		rules->ntests += make_test(self, lfirst(cell), &spec->tests[rules->ntests]);
	return spec;
}

/* The scan's rows stay in vectors, and so cost less. NULL if it would get no workers. */
static Path *
make_scan(const Candidate *self, bool is_partial)
{
	DynAccess access = *self->access;
	double share =
		Min(DYN_VECTOR_COST_SHARE + UNBATCHED_ROWS / Max(access.cost.rows, 1), 1);
	ListCell *cell;

	access.cost = DynCostUnfiltered(self->root, self->input, &access, 1);
	access.cost.run = (access.cost.run + access.cost.rows * cpu_tuple_cost) * share;
	access.cost.disk *= DYN_VECTOR_COST_SHARE;
	foreach (cell, access.filter_clauses)
		access.cost.run +=
			access.cost.rows *
			DynCostInVectors(self->root, lfirst_node(RestrictInfo, cell)->clause);
	return DynMakeForwardPath(self->root, self->input, &access, is_partial);
}

static Path *
make_path(const Candidate *self, RelOptInfo *output, bool is_partial)
{
	Path *scan = make_scan(self, is_partial);
	CustomPath *path = makeNode(CustomPath);
	DynAggregateSpec *spec;
	bool is_sorted;

	if (scan == NULL)
		return NULL;
	spec = make_spec(self, scan);
	is_sorted = spec->rules.is_sorted;
	path->path.pathtype = T_CustomScan;
	path->path.parent = output;
	path->path.pathtarget = self->target;
	path->path.parallel_safe = output->consider_parallel && scan->parallel_safe;
	path->path.parallel_workers = scan->parallel_workers;
	path->path.pathkeys = is_sorted ? self->root->group_pathkeys : NIL;
	path->path.rows = Min(self->groups, scan->rows);
	path->path.total_cost =
		scan->total_cost + scan->rows * self->per_row + path->path.rows * cpu_tuple_cost;
	path->path.startup_cost = is_sorted ? scan->startup_cost : path->path.total_cost;

	path->path.rows = DynCountContenders(path->path.rows, spec->rules.top.count);

	path->custom_paths = list_make1(scan);
	path->custom_private = list_make1(
		DynWrapSpec(spec, sizeof(*spec) + sizeof(DynGroupTest) * spec->rules.ntests));
	path->methods = &path_methods;
	return &path->path;
}

static void
add_final_paths(const Candidate *self, RelOptInfo *output,
				const GroupPathExtraData *extra)
{
	PlannerInfo *root = self->root;
	const Query *query = root->parse;
	Path *partial = make_path(self, output, false);
	List *clauses = DynGroupClauses(root);
	AggClauseCosts costs = {0};
	Path *sorted = partial;

	get_agg_clause_costs(root, AGGSPLIT_FINAL_DESERIAL, &costs);
	if (!pathkeys_contained_in(root->group_pathkeys, partial->pathkeys))
		sorted =
			(Path *) create_sort_path(root, output, partial, root->group_pathkeys, -1);
	if (extra->flags & GROUPING_CAN_USE_SORT)
		add_path(output, (Path *) create_agg_path(
							 root, output, sorted, output->reltarget,
							 query->groupClause != NIL ? AGG_SORTED : AGG_PLAIN,
							 AGGSPLIT_FINAL_DESERIAL, clauses, (List *) extra->havingQual,
							 &costs, partial->rows));
	if (extra->flags & GROUPING_CAN_USE_HASH)
		add_path(output, (Path *) create_agg_path(
							 root, output, partial, output->reltarget, AGG_HASHED,
							 AGGSPLIT_FINAL_DESERIAL, clauses, (List *) extra->havingQual,
							 &costs, partial->rows));
}

/* The planner puts a Gather or an Append, and the final Agg, above these. */
static void
add_partial_paths(const Candidate *self, RelOptInfo *output)
{
	Path *path = output->consider_parallel && self->input->consider_parallel
					 ? make_path(self, output, true)
					 : NULL;

	if (path != NULL)
		add_partial_path(output, path);
	if (self->input->reloptkind != RELOPT_BASEREL)
		add_path(output, make_path(self, output, false));
}

void
DynGetUpperPaths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
				 RelOptInfo *output, void *extra)
{
	const GroupPathExtraData *grouping = extra;
	Candidate self = {.root = root, .input = input};

	if (stage != UPPERREL_GROUP_AGG && stage != UPPERREL_PARTIAL_GROUP_AGG)
		return;
	self.having = (List *) grouping->havingQual;
	self.access = find_access(root, input);
	if (self.access == NULL)
		return;
	self.target = stage == UPPERREL_GROUP_AGG
					  ? make_partial_target(root, output->reltarget, grouping->havingQual)
					  : output->reltarget;
	if (!check_outputs(&self))
		return;

	self.groups = self.keys != NIL
					  ? estimate_num_groups(root, self.keys, input->rows, NULL, NULL)
					  : 1;
	if (stage == UPPERREL_GROUP_AGG)
		add_final_paths(&self, output, grouping);
	else
		add_partial_paths(&self, output);
}
