/*
 * scan_path.c
 *	  Offers the planner the ways to scan a dynamic table, with their costs.
 *
 * A search always uses every condition that it has on its key. Paths differ in the
 * key, in direction and in the outer relations that they need.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"

#include "src/fdw/rel_info.h"
#include "src/fdw/scan_access.h"
#include "src/fdw/scan_routines.h"
#include "src/fdw/vector_plan.h"
#include "src/runtime/compat.h"

/* Keys are prefix-compressed, so they take longer to walk backward. */
#define BACKWARD_PENALTY 1.5

/* Bounds the planning of a key whose columns are joined to many relations. */
#define MAX_OUTER_SETS 32

/* No more rows come out than any access reads. */
static double
limit_rows(double rows, const List *accesses)
{
	ListCell *cell;

	foreach (cell, accesses)
		rows = Min(rows, ((const DynAccess *) lfirst(cell))->cost.rows);
	return clamp_row_est(rows);
}

void
DynGetRelSize(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	DynRelInfo *info = DynGetRelInfo(root, rel, relid);
	Selectivity selectivity =
		clauselist_selectivity(root, rel->baserestrictinfo, 0, JOIN_INNER, NULL);

	/* Now, because the planner later puts its final target list in reltarget. */
	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &info->output_columns);

	info->base_accesses = DynListAccesses(root, rel, rel->baserestrictinfo, 1);
	rel->rows = limit_rows(selectivity * rel->tuples, info->base_accesses);
	if (info->forced_way != DYN_WAY_TABLE &&
		((const DynAccess *) linitial(info->base_accesses))->way != info->forced_way)
		DynWarnUnforced(_("It may lack some of the rows that the query reads."));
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

static List *
find_pathkeys(PlannerInfo *root, const RelOptInfo *rel, Expr *expr, Oid collation,
			  Oid opno)
{
	if (collation != exprCollation((Node *) expr))
		expr = (Expr *) makeRelabelType(expr, exprType((Node *) expr),
										exprTypmod((Node *) expr), collation,
										COERCE_IMPLICIT_CAST);
	return DynExpressionPathKey(root, expr, opno, rel->relids);
}

/* The path key for a column's stored order, if anything in the query sorts by it. */
static PathKey *
find_column_pathkey(PlannerInfo *root, const DynKeyMatch *match, int column,
					bool backward)
{
	const RelOptInfo *rel = match->key->rel;
	const DynPlannerKey *key = &match->key->keys[column];
	Oid opno =
		backward != key->descending ? get_commutator(key->less_than) : key->less_than;
	List *pathkeys = NIL;
	PathKey *pathkey;
	ListCell *cell;

	if (key->ordered)
		pathkeys = find_pathkeys(root, rel, key->expr, key->collation, opno);

	/* Strings are stored in byte order, whatever the column's collation. */
	if (pathkeys == NIL && OidIsValid(key->collation))
		pathkeys = find_pathkeys(root, rel, key->expr, C_COLLATION_OID, opno);
	if (pathkeys == NIL)
		return NULL;

	pathkey = linitial_node(PathKey, pathkeys);
	if (key->nullable && !DynExcludesNulls(match, column))
		return make_canonical_pathkey(root, pathkey->pk_eclass, pathkey->pk_opfamily,
									  DynPathKeyDirection(pathkey),
									  key->nulls_first != backward);

	/* There are no nulls, so they come wherever the query wants them. */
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
build_pathkeys(PlannerInfo *root, RelOptInfo *rel, const DynAccess *access, bool backward)
{
	const DynKeyMatch *match = linitial(access->matches);
	List *pathkeys = NIL;

	if (access->method == DYN_SCAN_UNION || match->key->unfolds ||
		!has_useful_pathkeys(root, rel))
		return NIL;

	for (int i = 0; i < match->key->nkeys; i++)
	{
		PathKey *pathkey = find_column_pathkey(root, match, i, backward);
		int next = list_length(pathkeys);

		/* A query still sorts by a column that IS NULL fixes. */
		if (bms_is_member(i, match->fixed_columns) &&
			(next >= list_length(root->query_pathkeys) ||
			 list_nth(root->query_pathkeys, next) != pathkey))
			continue;

		/* A constant that does not fix the column may equal several of its values. */
		if (pathkey == NULL || EC_MUST_BE_REDUNDANT(pathkey->pk_eclass))
			break;
		pathkeys = list_append_unique_ptr(pathkeys, pathkey);
	}
	return truncate_useless_pathkeys(root, rel, pathkeys);
}

static Path *
make_path(PlannerInfo *root, RelOptInfo *rel, Relids outer, const DynAccess *access,
		  double rows, bool backward)
{
	const DynScanCost *cost = &access->cost;
	Cost startup = cost->startup + rel->reltarget->cost.startup;
	Cost total = startup + cost->run + rows * rel->reltarget->cost.per_tuple;
	List *pathkeys = build_pathkeys(root, rel, access, backward);

	if (backward && pathkeys == NIL)
		return NULL;
	if (backward)
		total += cost->merge * (BACKWARD_PENALTY - 1);
	if (pathkeys == NIL && DynReadsRanges(access))
	{
		double share = DynShareOfTopRows(root, rel, rows);

		rows = clamp_row_est(rows * share);
		total -= (total - startup) * Max(1 - share - DYN_VECTOR_COST_SHARE, 0);
	}
	return (Path *) DynCreateScanPath(
		root, rel, rows, startup, total, pathkeys, outer,
		list_make2(makeInteger(access->way), makeBoolean(backward)));
}

static void
add_scan_paths(PlannerInfo *root, RelOptInfo *rel, Relids outer, const DynAccess *access,
			   double rows)
{
	Path *backward = make_path(root, rel, outer, access, rows, true);

	add_path(rel, make_path(root, rel, outer, access, rows, false));
	if (backward != NULL)
		add_path(rel, backward);
}

/* How many processes' worth of work is done, as core reckons for a heap. */
static double
count_participants(int workers)
{
	return workers + (parallel_leader_participation ? Max(1 - 0.3 * workers, 0) : 0);
}

/* Each participant takes its pieces in key order, so the path keeps that order. */
static Path *
make_partial_path(PlannerInfo *root, RelOptInfo *rel, const DynAccess *access)
{
	const DynKeyMatch *match = linitial(access->matches);
	const DynSizeEstimate *size = &match->key->size;
	const DynScanCost *cost = &access->cost;
	int workers;
	double share;
	Path *path;

	if (!DynReadsRanges(access))
		return NULL;
	workers = compute_parallel_worker(rel, DynPagesOfWork(size) * cost->rows / size->rows,
									  -1, max_parallel_workers_per_gather);
	if (workers <= 0)
		return NULL;

	share = 1 / count_participants(workers);
	path = make_path(root, rel, NULL, access, rel->rows, false);
	path->rows = clamp_row_est(path->rows * share);
	path->total_cost -=
		Max(path->total_cost - path->startup_cost - cost->disk, 0) * (1 - share);
	path->parallel_aware = true;
	path->parallel_workers = workers;
	return path;
}

Path *
DynMakeForwardPath(PlannerInfo *root, RelOptInfo *rel, const DynAccess *access,
				   bool is_partial)
{
	return is_partial ? make_partial_path(root, rel, access)
					  : make_path(root, rel, NULL, access, rel->rows, false);
}

static void
add_parameterized_paths(PlannerInfo *root, RelOptInfo *rel, Relids outer)
{
	const ParamPathInfo *params = get_baserel_parampathinfo(root, rel, outer);
	List *accesses = DynListAccesses(
		root, rel, list_concat_copy(rel->baserestrictinfo, params->ppi_clauses),
		estimate_loops(root, outer));
	double rows = limit_rows(params->ppi_rows, accesses);
	ListCell *cell;

	foreach (cell, accesses)
	{
		const DynAccess *access = lfirst(cell);

		/* Not if no join clause reaches the key, unless there is no other way to scan. */
		if (bms_equal(outer, rel->lateral_relids) ||
			list_difference_ptr(access->key_clauses, rel->baserestrictinfo) != NIL)
			add_scan_paths(root, rel, outer, access, rows);
	}
}

typedef struct KeyColumn
{
	const DynKeyInfo *key;
	int position;
} KeyColumn;

static bool
is_key_member(PlannerInfo *root, RelOptInfo *rel, EquivalenceClass *class,
			  EquivalenceMember *member, void *arg)
{
	const KeyColumn *column = arg;

	return DynKeyColumnOf(column->key, member->em_expr) == column->position;
}

/* The join clauses that equivalence classes imply for a key's first columns. */
static List *
list_implied_equalities(PlannerInfo *root, const DynKeyInfo *key, int ncolumns)
{
	RelOptInfo *rel = key->rel;
	List *clauses = NIL;

	for (int i = 0; i < ncolumns && rel->has_eclass_joins; i++)
		clauses = list_concat(clauses, generate_implied_equalities_for_column(
										   root, rel, is_key_member, &(KeyColumn){key, i},
										   rel->lateral_referencers));
	return clauses;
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

/* The sets of other relations whose rows could supply values for a key. */
static List *
find_outer_sets(PlannerInfo *root, RelOptInfo *rel)
{
	const DynRelInfo *info = rel->fdw_private;
	List *clauses = list_copy(rel->joininfo);
	List *sets = NIL;
	ListCell *cell;

	clauses = list_concat(clauses, list_implied_equalities(
									   root, &info->key, DynCountPositions(&info->key)));
	if (info->logs != NULL)
		clauses =
			list_concat(clauses, list_implied_equalities(root, &info->logs->columns,
														 info->logs->columns.nkeys));
	foreach (cell, info->indexes)
	{
		const DynKeyInfo *index = lfirst(cell);

		clauses =
			list_concat(clauses, list_implied_equalities(root, index, index->nindexed));
	}

	if (!bms_is_empty(rel->lateral_relids))
		sets = list_make1(rel->lateral_relids);
	foreach (cell, clauses)
	{
		RestrictInfo *clause = lfirst_node(RestrictInfo, cell);
		Relids outer = bms_difference(clause->clause_relids, rel->relids);
		int known = list_length(sets);

		if (bms_is_empty(outer) || !join_clause_is_movable_to(clause, rel) ||
			!DynNarrowsAccess(root, rel, clause))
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
		foreach (cell, info->base_accesses)
		{
			Path *partial = rel->consider_parallel
								? make_partial_path(root, rel, lfirst(cell))
								: NULL;

			add_scan_paths(root, rel, NULL, lfirst(cell), rel->rows);
			if (partial != NULL)
				add_partial_path(rel, partial);
		}
	}
	foreach (cell, outer_sets)
		add_parameterized_paths(root, rel, lfirst(cell));
}
