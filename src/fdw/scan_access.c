/*
 * scan_access.c
 *	  The ways to find the rows that pass a list of clauses.
 */
#include "postgres.h"

#include <math.h>

#include "access/sysattr.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"

#include "src/fdw/rel_info.h"
#include "src/fdw/scan_access.h"
#include "src/fdw/vector_plan.h"

/* NULL if the index lacks some of the rows. */
static DynKeyMatch *
match_index(PlannerInfo *root, const DynKeyInfo *index, List *clauses)
{
	DynKeyMatch *match;

	if (!predicate_implied_by(index->predicate, clauses, false))
		return NULL;
	match = DynMatchKey(root, index, clauses);
	return index->unfolds && match->arms == NIL ? NULL : match;
}

static DynAccess *
access_by(const DynKeyMatch *match, int way, DynScanMethod method)
{
	DynAccess *access = palloc0(sizeof(DynAccess));

	access->way = way;
	access->method = method;
	access->matches = list_make1(unconstify(DynKeyMatch *, match));
	access->key_clauses = match->key_clauses;
	access->filter_clauses = match->filter_clauses;
	return access;
}

/* What a partial index's predicate implies needs no filter, nor its columns. */
static void
drop_implied_clauses(DynAccess *access, const DynKeyInfo *index)
{
	List *filter = NIL;
	ListCell *cell;

	foreach (cell, access->filter_clauses)
	{
		RestrictInfo *rinfo = lfirst_node(RestrictInfo, cell);

		if (restriction_is_securely_promotable(rinfo, index->rel) &&
			!contain_mutable_functions((Node *) rinfo->clause) &&
			predicate_implied_by(list_make1(rinfo->clause), index->predicate, false))
			access->key_clauses = list_append_unique_ptr(access->key_clauses, rinfo);
		else
			filter = lappend(filter, rinfo);
	}
	access->filter_clauses = filter;
}

static bool
is_covered(const DynAccess *access, const DynKeyInfo *index)
{
	const DynRelInfo *info = index->rel->fdw_private;
	Bitmapset *columns = bms_copy(info->output_columns);
	int member = InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber - 1;

	pull_varattnos((Node *) extract_actual_clauses(access->filter_clauses, false),
				   index->rel->relid, &columns);

	/* System columns do not come from the row. */
	while ((member = bms_next_member(columns, member)) >= 0)
	{
		if (!bms_is_member(member, index->covered))
			return false;
	}
	return true;
}

static DynAccess *
access_by_index(PlannerInfo *root, RelOptInfo *rel, List *clauses, int way)
{
	const DynRelInfo *info = rel->fdw_private;
	const DynKeyInfo *index = list_nth(info->indexes, way);
	const DynKeyMatch *match = match_index(root, index, clauses);
	DynAccess *access;

	if (match == NULL)
		return NULL;
	access = access_by(match, way, DYN_SCAN_INDEX);

	/* A row may have an entry for several of the elements that are sought. */
	if (index->unfolds)
	{
		const DynMatchedCondition *matched = linitial(linitial(match->arms));

		if (matched->condition.op == DYN_KEY_EQUAL_ANY)
			access->method = DYN_SCAN_UNION;
		return access;
	}

	if (index->predicate != NIL)
		drop_implied_clauses(access, index);
	if (enable_indexonlyscan && is_covered(access, index))
		access->method = DYN_SCAN_INDEX_ONLY;
	return access;
}

DynScanCost
DynCostUnfiltered(PlannerInfo *root, const RelOptInfo *rel, const DynAccess *access,
				  double loops)
{
	const DynRelInfo *info = rel->fdw_private;
	DynScanCost cost = {0};
	ListCell *cell;

	foreach (cell, access->matches)
	{
		DynScanCost search = DynCostSearch(root, lfirst(cell), loops);

		cost.rows += search.rows;
		cost.startup += search.startup;
		cost.run += search.run;
		cost.merge += search.merge;
		cost.disk += search.disk;
	}

	if (access->method == DYN_SCAN_UNION)
	{
		cost.startup +=
			cost.run + 2 * cpu_operator_cost * cost.rows * log2(cost.rows + 1);
		cost.run = 0;
		cost.rows = Min(cost.rows, rel->tuples);
	}
	if (access->method == DYN_SCAN_INDEX || access->method == DYN_SCAN_UNION)
		cost.run += cost.rows * cpu_index_tuple_cost +
					DynCostFetches(root, &info->key, cost.rows, loops);
	return cost;
}

/* Also chooses the vector clauses, on which the cost depends. */
static DynScanCost
cost_access(PlannerInfo *root, const RelOptInfo *rel, DynAccess *access, double loops)
{
	DynScanCost cost = DynCostUnfiltered(root, rel, access, loops);
	List *early = DynChooseVectorClauses(root, rel, access, cost.rows);
	QualCost filter;
	ListCell *cell;

	access->vector_clauses = early;
	cost_qual_eval(&filter, access->filter_clauses, root);
	cost.startup += filter.startup;
	cost.run += cost.rows * (cpu_tuple_cost + filter.per_tuple);
	if (early != NIL)
	{
		double share = Min(
			DYN_VECTOR_COST_SHARE +
				clauselist_selectivity(root, early, (int) rel->relid, JOIN_INNER, NULL),
			1);

		cost.run *= share;
		cost.merge *= share;
		cost.disk *= share;
	}
	foreach (cell, early)
		cost.run +=
			cost.rows * DynCostInVectors(root, lfirst_node(RestrictInfo, cell)->clause);
	return cost;
}

/* The cheapest search for one term of an OR, or NULL if no key narrows it. */
static DynKeyMatch *
match_term(PlannerInfo *root, RelOptInfo *rel, List *clauses)
{
	const DynRelInfo *info = rel->fdw_private;
	DynKeyMatch *best = NULL;
	Cost best_cost = 0;

	for (int way = DYN_WAY_TABLE; way < list_length(info->indexes); way++)
	{
		DynKeyMatch *match =
			way == DYN_WAY_TABLE
				? DynMatchKey(root, &info->key, clauses)
				: match_index(root, list_nth(info->indexes, way), clauses);
		DynScanCost cost;

		if (match == NULL || (match->arms == NIL && match->key->predicate == NIL))
			continue;
		cost = cost_access(root, rel, access_by(match, way, DYN_SCAN_UNION), 1);
		if (best == NULL || cost.startup + cost.run < best_cost)
		{
			best = match;
			best_cost = cost.startup + cost.run;
		}
	}
	return best;
}

/* A search for each term of the OR, helped by the "others". NIL if one has none. */
static List *
match_terms(PlannerInfo *root, RelOptInfo *rel, const RestrictInfo *rinfo,
			const List *others)
{
	List *matches = NIL;
	bool uses_index = false;
	ListCell *cell;

	/* A recheck evaluates the clause twice. */
	if (rinfo->orclause == NULL || rinfo->pseudoconstant ||
		contain_volatile_functions((Node *) rinfo->clause))
		return NIL;

	foreach (cell, ((BoolExpr *) rinfo->orclause)->args)
	{
		Node *term = lfirst(cell);
		List *factors = is_andclause(term) ? ((BoolExpr *) term)->args : list_make1(term);
		DynKeyMatch *match = match_term(root, rel, list_concat_copy(factors, others));

		if (match == NULL)
			return NIL;
		uses_index |= OidIsValid(match->key->index);
		matches = lappend(matches, match);
	}
	return uses_index ? matches : NIL;
}

static DynAccess *
access_by_union(PlannerInfo *root, RelOptInfo *rel, List *clauses, double loops)
{
	DynAccess *best = NULL;
	List *filter = NIL;
	List *others = NIL;
	ListCell *cell;

	foreach (cell, clauses)
	{
		RestrictInfo *rinfo = lfirst_node(RestrictInfo, cell);

		if (!rinfo->pseudoconstant)
			filter = lappend(filter, rinfo);
		if (rinfo->orclause == NULL)
			others = lappend(others, rinfo);
	}

	foreach (cell, filter)
	{
		List *matches = match_terms(root, rel, lfirst(cell), others);
		DynAccess *access;

		if (matches == NIL)
			continue;
		access = palloc(sizeof(DynAccess));
		*access = (DynAccess){.way = DYN_WAY_UNION,
							  .method = DYN_SCAN_UNION,
							  .matches = matches,
							  .key_clauses = list_make1(lfirst(cell)),
							  .filter_clauses = filter};
		access->cost = cost_access(root, rel, access, loops);
		if (best == NULL ||
			access->cost.startup + access->cost.run < best->cost.startup + best->cost.run)
			best = access;
	}
	return best;
}

static DynAccess *
access_to_logs(PlannerInfo *root, const DynLogInfo *logs, List *clauses)
{
	List *bounds;
	List *values = NIL;
	DynAccess *access = access_by(DynMatchLogs(root, logs, clauses, &bounds, &values),
								  DYN_WAY_TABLE, DYN_SCAN_LOGS);

	access->bounds = bounds;
	access->bound_values = values;
	return access;
}

DynAccess *
DynMakeAccess(PlannerInfo *root, RelOptInfo *rel, List *clauses, int way, double loops)
{
	const DynRelInfo *info = rel->fdw_private;
	DynAccess *access;

	if (way == DYN_WAY_UNION)
		return access_by_union(root, rel, clauses, loops);
	if (info->logs != NULL)
		access = access_to_logs(root, info->logs, clauses);
	else if (way == DYN_WAY_TABLE)
		access = access_by(DynMatchKey(root, &info->key, clauses), way, DYN_SCAN_TABLE);
	else
		access = access_by_index(root, rel, clauses, way);
	if (access != NULL)
		access->cost = cost_access(root, rel, access, loops);
	return access;
}

List *
DynListAccesses(PlannerInfo *root, RelOptInfo *rel, List *clauses, double loops)
{
	const DynRelInfo *info = rel->fdw_private;
	DynAccess *access;
	List *accesses;

	if (info->forced_way != DYN_WAY_TABLE &&
		(access = DynMakeAccess(root, rel, clauses, info->forced_way, loops)) != NULL)
		return list_make1(access);

	access = DynMakeAccess(root, rel, clauses, DYN_WAY_TABLE, loops);
	accesses = list_make1(access);
	if (info->indexes == NIL ||
		((const DynKeyMatch *) linitial(access->matches))->access == DYN_ACCESS_ONE_KEY)
		return accesses;

	for (int way = DYN_WAY_UNION; way < list_length(info->indexes); way++)
	{
		access =
			way == DYN_WAY_TABLE ? NULL : DynMakeAccess(root, rel, clauses, way, loops);
		if (access != NULL &&
			(access->method == DYN_SCAN_UNION ? enable_bitmapscan : enable_indexscan))
			accesses = lappend(accesses, access);
	}
	return accesses;
}

bool
DynNarrowsAccess(PlannerInfo *root, RelOptInfo *rel, RestrictInfo *clause)
{
	const DynRelInfo *info = rel->fdw_private;
	ListCell *cell;

	if (info->logs != NULL)
		return access_to_logs(root, info->logs, list_make1(clause))->bounds != NIL;
	foreach (cell, info->indexes)
	{
		if (DynIsKeyClause(root, lfirst(cell), clause))
			return true;
	}
	return DynIsKeyClause(root, &info->key, clause) ||
		   (info->indexes != NIL && match_terms(root, rel, clause, NIL) != NIL);
}
