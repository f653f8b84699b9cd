/*
 * scan_path.c
 *	  Offers the planner the ways to scan a dynamic table, with their costs.
 *
 * The table is its own index, so a scan always uses every key condition that it
 * has. Paths differ only in direction and in the outer relations that they need.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_collation.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/spccache.h"

#include "src/fdw/key_match.h"
#include "src/fdw/rel_info.h"
#include "src/fdw/scan_routines.h"
#include "src/runtime/compat.h"

/* Operator calls to find a block in one store, as B-tree costing has for two levels. */
#define SEEK_OPERATIONS 100.0

/* Keys are prefix-compressed, so they take longer to walk backward. */
#define BACKWARD_PENALTY 1.5

/* Bounds the planning of a key whose columns are joined to many relations. */
#define MAX_OUTER_SETS 32

/* What one execution of a scan reads, before its filter. */
typedef struct ScanVolume
{
	double ranges;
	double rows;
} ScanVolume;

typedef struct ScanCost
{
	Cost startup;
	Cost run;
	Cost merge; /* the part of "run" that depends on the direction */
} ScanCost;

static double
count_arm_ranges(PlannerInfo *root, const List *arm)
{
	double values[INDEX_MAX_KEYS];
	int depth = DynEqualityDepth(arm);
	double ranges = 1;
	ListCell *cell;

	for (int i = 0; i < depth; i++)
		values[i] = HUGE_VAL;
	foreach (cell, arm)
	{
		const DynMatchedCondition *matched = lfirst(cell);
		int column = matched->condition.column;

		if (matched->condition.op == DYN_KEY_EQUAL)
			values[column] = 1;
		else if (matched->condition.op == DYN_KEY_EQUAL_ANY)
			values[column] =
				fmin(values[column], DynEstimateArrayLength(root, matched->value));
	}
	for (int i = 0; i < depth; i++)
		ranges *= values[i];
	return ranges;
}

static Selectivity
arm_selectivity(PlannerInfo *root, const RelOptInfo *rel, const List *arm)
{
	List *clauses = NIL;
	ListCell *cell;

	foreach (cell, arm)
	{
		const DynMatchedCondition *matched = lfirst(cell);

		if (matched->clause != NULL)
			clauses = lappend(clauses, matched->clause);
	}
	return clauselist_selectivity(root, clauses, (int) rel->relid, JOIN_INNER, NULL);
}

static ScanVolume
estimate_volume(PlannerInfo *root, const RelOptInfo *rel, const DynKeyMatch *match)
{
	const DynRelInfo *info = rel->fdw_private;
	ScanVolume volume = {0, match->arms == NIL ? rel->tuples : 0};
	ListCell *cell;

	foreach (cell, match->arms)
	{
		const List *arm = lfirst(cell);
		double ranges = count_arm_ranges(root, arm);

		volume.ranges += ranges;
		if (DynEqualityDepth(arm) == info->key.nkeys)
			volume.rows += ranges;
		else
			volume.rows += arm_selectivity(root, rel, arm) * rel->tuples;
	}

	/* A scan skips over long runs of ranges that hold no row. */
	volume.ranges = Min(volume.ranges, rel->tuples);
	volume.rows = clamp_row_est(Min(volume.rows, rel->tuples));
	return volume;
}

void
DynGetRelSize(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	DynRelInfo *info = DynGetRelInfo(rel, relid);
	Selectivity selectivity =
		clauselist_selectivity(root, rel->baserestrictinfo, 0, JOIN_INNER, NULL);
	ScanVolume volume;

	info->base_match = DynMatchKey(root, &info->key, rel->baserestrictinfo);
	volume = estimate_volume(root, rel, info->base_match);
	info->base_ranges = volume.ranges;
	info->base_rows = volume.rows;
	rel->rows = clamp_row_est(Min(selectivity * rel->tuples, volume.rows));

	/* Now, because the planner later puts its final target list in reltarget. */
	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &info->output_columns);
}

/* How often a scan runs under a nested loop: at least once a row of some outer rel. */
static double
estimate_loops(const PlannerInfo *root, Relids outer)
{
	double loops = 0;
	int relid = -1;

	while ((relid = bms_next_member(outer, relid)) >= 0)
	{
		const RelOptInfo *rel = root->simple_rel_array[relid];

		if (rel != NULL && rel->rows > 0 && (loops == 0 || rel->rows < loops))
			loops = rel->rows;
	}
	return Max(loops, 1);
}

static Cost
cost_search_values(PlannerInfo *root, const DynKeyMatch *match)
{
	Cost cost = 0;
	ListCell *arm_cell;
	ListCell *cell;

	foreach (arm_cell, match->arms)
	{
		foreach (cell, (List *) lfirst(arm_cell))
		{
			const DynMatchedCondition *matched = lfirst(cell);
			QualCost value;

			cost_qual_eval_node(&value, (Node *) matched->value, root);
			cost += value.startup + value.per_tuple;
		}
	}
	return cost;
}

static ScanCost
cost_scan(PlannerInfo *root, const RelOptInfo *rel, const DynKeyMatch *match,
		  ScanVolume volume, double loops)
{
	const DynSizeEstimate *size = &((const DynRelInfo *) rel->fdw_private)->size;
	double fraction = volume.rows / rel->tuples;
	bool whole_keys = match->access >= DYN_ACCESS_LOOKUPS;
	double random_cost;
	double sequential_cost;
	QualCost filter;
	ScanCost cost;

	/* Key filters leave a lookup about one store to search; a range needs them all. */
	double stores = whole_keys ? 1 : size->overlap;
	Cost seek = cpu_operator_cost *
				(stores * (SEEK_OPERATIONS + log2(size->versions)) + size->overlap);
	double pages =
		index_pages_fetched(volume.ranges * stores * loops, rel->pages, 0, root) / loops;

	get_tablespace_page_costs(rel->reltablespace, &random_cost, &sequential_cost);
	cost_qual_eval(&filter, match->filter_clauses, root);

	cost.startup = cost_search_values(root, match) + filter.startup +
				   rel->reltarget->cost.startup + (volume.ranges > 0 ? seek : 0);
	cost.merge = fraction * size->versions * cpu_operator_cost * (1 + log2(stores));
	cost.run = Max(volume.ranges - 1, 0) * seek + pages * random_cost + cost.merge +
			   volume.rows * (cpu_tuple_cost + filter.per_tuple);
	if (!whole_keys)
		cost.run += Max(fraction * rel->pages - volume.ranges, 0) * sequential_cost;
	return cost;
}

/* The path key for a column's stored order, if anything in the query sorts by it. */
static PathKey *
find_column_pathkey(PlannerInfo *root, const RelOptInfo *rel, const DynPlannerKey *key,
					bool backward)
{
	Oid opno = backward ? get_commutator(key->less_than) : key->less_than;
	List *pathkeys = NIL;
	PathKey *pathkey;
	ListCell *cell;

	if (key->ordered)
		pathkeys = DynExpressionPathKey(root, key->expr, opno, rel->relids);

	/* Strings are stored in byte order, whatever the column's collation. */
	if (pathkeys == NIL && OidIsValid(key->collation))
	{
		RelabelType *bytewise = makeRelabelType(key->expr, exprType((Node *) key->expr),
												exprTypmod((Node *) key->expr),
												C_COLLATION_OID, COERCE_IMPLICIT_CAST);

		pathkeys = DynExpressionPathKey(root, (Expr *) bytewise, opno, rel->relids);
	}
	if (pathkeys == NIL)
		return NULL;

	/* Keys are never null, so nulls come wherever the query wants them. */
	pathkey = linitial_node(PathKey, pathkeys);
	foreach (cell, root->query_pathkeys)
	{
		PathKey *wanted = lfirst_node(PathKey, cell);

		if (wanted->pk_eclass == pathkey->pk_eclass &&
			wanted->pk_opfamily == pathkey->pk_opfamily &&
			DynPathKeyDirection(wanted) == DynPathKeyDirection(pathkey))
			return wanted;
	}
	return pathkey;
}

static List *
build_pathkeys(PlannerInfo *root, RelOptInfo *rel, const DynKeyMatch *match,
			   bool backward)
{
	const DynRelInfo *info = rel->fdw_private;
	List *pathkeys = NIL;

	if (!has_useful_pathkeys(root, rel))
		return NIL;

	for (int i = 0; i < info->key.nkeys; i++)
	{
		PathKey *pathkey;

		if (bms_is_member(i, match->fixed_columns))
			continue;

		/* A constant that does not fix the column may equal several of its values. */
		pathkey = find_column_pathkey(root, rel, &info->key.keys[i], backward);
		if (pathkey == NULL || EC_MUST_BE_REDUNDANT(pathkey->pk_eclass))
			break;
		pathkeys = list_append_unique_ptr(pathkeys, pathkey);
	}
	return truncate_useless_pathkeys(root, rel, pathkeys);
}

static void
add_scan_paths(PlannerInfo *root, RelOptInfo *rel, Relids outer, const DynKeyMatch *match,
			   ScanVolume volume, double rows)
{
	ScanCost cost = cost_scan(root, rel, match, volume, estimate_loops(root, outer));
	Cost total = cost.startup + cost.run + rows * rel->reltarget->cost.per_tuple;
	List *descending = build_pathkeys(root, rel, match, true);

	add_path(rel, (Path *) DynCreateScanPath(root, rel, rows, cost.startup, total,
											 build_pathkeys(root, rel, match, false),
											 outer, list_make1(makeBoolean(false))));
	if (descending != NIL)
		add_path(rel, (Path *) DynCreateScanPath(
						  root, rel, rows, cost.startup,
						  total + cost.merge * (BACKWARD_PENALTY - 1), descending, outer,
						  list_make1(makeBoolean(true))));
}

static void
add_parameterized_paths(PlannerInfo *root, RelOptInfo *rel, Relids outer)
{
	const DynRelInfo *info = rel->fdw_private;
	const ParamPathInfo *params = get_baserel_parampathinfo(root, rel, outer);
	const DynKeyMatch *match = DynMatchKey(
		root, &info->key, list_concat_copy(rel->baserestrictinfo, params->ppi_clauses));
	ScanVolume volume;

	/* Not if no join clause reaches the key, unless there is no other way to scan. */
	if (!bms_equal(outer, rel->lateral_relids) &&
		list_difference_ptr(match->key_clauses, rel->baserestrictinfo) == NIL)
		return;

	volume = estimate_volume(root, rel, match);
	add_scan_paths(root, rel, outer, match, volume, Min(params->ppi_rows, volume.rows));
}

static bool
is_key_member(PlannerInfo *root, RelOptInfo *rel, EquivalenceClass *class,
			  EquivalenceMember *member, void *column)
{
	const DynRelInfo *info = rel->fdw_private;

	return DynKeyColumnOf(&info->key, member->em_expr) == *(const int *) column;
}

static List *
add_outer_set(List *sets, Relids outer)
{
	ListCell *cell;

	foreach (cell, sets)
	{
		if (bms_equal(lfirst(cell), outer))
			return sets;
	}
	return lappend(sets, outer);
}

/* The sets of other relations whose rows could supply values for the key. */
static List *
find_outer_sets(PlannerInfo *root, RelOptInfo *rel)
{
	const DynRelInfo *info = rel->fdw_private;
	List *clauses = list_copy(rel->joininfo);
	List *sets = NIL;
	ListCell *cell;

	for (int i = 0; i < info->key.nkeys && rel->has_eclass_joins; i++)
		clauses = list_concat(
			clauses, generate_implied_equalities_for_column(root, rel, is_key_member, &i,
															rel->lateral_referencers));

	if (!bms_is_empty(rel->lateral_relids))
		sets = list_make1(rel->lateral_relids);
	foreach (cell, clauses)
	{
		RestrictInfo *clause = lfirst_node(RestrictInfo, cell);
		Relids outer = bms_difference(clause->clause_relids, rel->relids);
		int known = list_length(sets);

		if (bms_is_empty(outer) || !join_clause_is_movable_to(clause, rel) ||
			!DynIsKeyClause(root, &info->key, clause))
			continue;

		outer = bms_add_members(outer, rel->lateral_relids);
		sets = add_outer_set(sets, outer);
		for (int i = 0; i < known && list_length(sets) < MAX_OUTER_SETS; i++)
			sets = add_outer_set(sets, bms_union(outer, list_nth(sets, i)));
	}
	return sets;
}

void
DynGetPaths(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	const DynRelInfo *info = rel->fdw_private;
	List *outer_sets = find_outer_sets(root, rel);
	ListCell *cell;

	if (bms_is_empty(rel->lateral_relids))
	{
		ScanVolume volume = {info->base_ranges, info->base_rows};

		add_scan_paths(root, rel, NULL, info->base_match, volume, rel->rows);
	}
	foreach (cell, outer_sets)
		add_parameterized_paths(root, rel, lfirst(cell));
}
