/*
 * scan_plan.c
 *	  Makes the plan node for the chosen scan of a dynamic table.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/heap.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "optimizer/prep.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "src/fdw/history_plan.h"
#include "src/fdw/rel_info.h"
#include "src/fdw/scan_access.h"
#include "src/fdw/scan_routines.h"
#include "src/fdw/scan_scope.h"
#include "src/fdw/vector_plan.h"
#include "src/runtime/compat.h"
#include "src/runtime/settings.h"

typedef struct CtidSearch
{
	int varno;
	Index levels_up;
	const char *row_mark_column;
} CtidSearch;

static bool
has_column(const Bitmapset *columns, int attnum)
{
	return bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, columns);
}

static bool
mentions_ctid(Node *node, CtidSearch *search)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
	{
		const Var *var = (const Var *) node;

		return var->varno == search->varno && var->varlevelsup == search->levels_up &&
			   var->varattno == SelfItemPointerAttributeNumber;
	}
	if (IsA(node, TargetEntry))
	{
		const TargetEntry *entry = (const TargetEntry *) node;

		if (entry->resjunk && entry->resname != NULL &&
			strcmp(entry->resname, search->row_mark_column) == 0)
			return false;
	}
	if (IsA(node, Query))
	{
		bool found;

		search->levels_up++;
		found = query_tree_walker((Query *) node, mentions_ctid, search, 0);
		search->levels_up--;
		return found;
	}
	return expression_tree_walker(node, mentions_ctid, search);
}

/* Whether only the junk column that the planner adds for a row mark reads the ctid. */
static bool
ctid_is_for_row_mark(PlannerInfo *root, const PlanRowMark *mark)
{
	CtidSearch search = {0};

	if (mark == NULL)
		return false;
	search.varno = (int) mark->prti;
	search.row_mark_column = psprintf("ctid%u", mark->rowmarkId);
	return !query_tree_walker(root->parse, mentions_ctid, &search,
							  QTW_IGNORE_JOINALIASES);
}

/* Rows have no place or transaction ids that would mean what a heap's do. */
static void
check_system_columns(PlannerInfo *root, Oid relid, const Bitmapset *columns,
					 const PlanRowMark *mark)
{
	for (int attnum = FirstLowInvalidHeapAttributeNumber + 1; attnum < 0; attnum++)
	{
		bool is_ctid = attnum == SelfItemPointerAttributeNumber;

		if (!has_column(columns, attnum) || attnum == TableOidAttributeNumber ||
			(is_ctid && ctid_is_for_row_mark(root, mark)))
			continue;

		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("system column \"%s\" is not available in dynamic table \"%s\"",
						NameStr(SystemAttributeDefinition((AttrNumber) attnum)->attname),
						get_rel_name(relid)),
				 is_ctid
					 ? errhint("Identify rows by the table's key. Through postgres_fdw, "
							   "write an UPDATE or DELETE that can be sent whole.")
					 : errhint("To detect changes, keep a version number in an "
							   "ordinary column.")));
	}
}

static int
count_needed_columns(const RelOptInfo *rel, const Bitmapset *columns)
{
	int natts = rel->max_attr;

	if (has_column(columns, InvalidAttrNumber))
		return natts;
	while (natts > 0 && !has_column(columns, natts))
		natts--;
	return natts;
}

/* A bound needs them even if it is on another column. */
static bool
needs_row_indexes(const DynLogInfo *logs, const Bitmapset *columns,
				  const DynAccess *access)
{
	return access->bounds != NIL ||
		   (logs->numbers != NULL && has_column(columns, InvalidAttrNumber)) ||
		   bms_overlap(columns, logs->numbers);
}

/* Lists each condition once, however many arms share it, and numbers the arms' members.
 */
static List *
number_conditions(const List *arms, List **conditions)
{
	List *numbered = NIL;
	ListCell *arm_cell;

	foreach (arm_cell, arms)
	{
		List *members = NIL;
		ListCell *cell;

		foreach (cell, (List *) lfirst(arm_cell))
		{
			DynMatchedCondition *matched = lfirst(cell);

			if (matched->number >= list_length(*conditions) ||
				list_nth(*conditions, matched->number) != matched)
			{
				matched->number = list_length(*conditions);
				*conditions = lappend(*conditions, matched);
			}
			members = lappend_int(members, matched->number);
		}
		numbered = lappend(numbered, members);
	}
	return numbered;
}

/* With the key on the left of a comparison, as EXPLAIN shows an index's conditions. */
static List *
make_key_quals(const DynAccess *access)
{
	const DynKeyInfo *key = ((const DynKeyMatch *) linitial(access->matches))->key;
	List *quals = NIL;
	ListCell *cell;

	foreach (cell, access->key_clauses)
	{
		Expr *clause = lfirst_node(RestrictInfo, cell)->clause;

		if (is_opclause(clause) && list_length(((OpExpr *) clause)->args) == 2 &&
			DynKeyColumnOf(key, (Expr *) get_rightop(clause)) >= 0 &&
			OidIsValid(get_commutator(((OpExpr *) clause)->opno)))
		{
			clause = copyObject(clause);
			CommuteOpExpr((OpExpr *) clause);
		}
		quals = lappend(quals, clause);
	}
	return quals;
}

/* Keeps the order of "clauses", which puts security barriers and cheap tests first. */
static List *
make_filter(const List *clauses, const DynAccess *access)
{
	List *filter = NIL;
	ListCell *cell;

	foreach (cell, clauses)
	{
		const RestrictInfo *rinfo = lfirst_node(RestrictInfo, cell);

		if (list_member_ptr(access->filter_clauses, rinfo))
			filter = lappend(filter, rinfo->clause);
	}
	return filter;
}

Const *
DynWrapSpec(void *spec, size_t size)
{
	SET_VARSIZE(spec, size);
	return makeConst(BYTEAOID, -1, InvalidOid, -1, PointerGetDatum(spec), false, false);
}

List *
DynPlanSearch(const DynKeyMatch *match, bool backward, List **values)
{
	List *conditions = NIL;
	List *arms = number_conditions(match->arms, &conditions);
	size_t size = offsetof(DynKeySpec, conditions) +
				  sizeof(DynKeyCondition) * list_length(conditions);
	DynKeySpec *spec = palloc0(size);
	ListCell *cell;

	spec->index = match->key->index;
	spec->nkeys = match->key->nkeys;
	spec->is_prefix = match->is_prefix;
	spec->access = match->access;
	spec->backward = backward;
	spec->first_value = list_length(*values);
	foreach (cell, conditions)
	{
		const DynMatchedCondition *matched = lfirst(cell);

		spec->conditions[spec->nconditions++] = matched->condition;
		*values = lappend(*values, matched->value);
	}
	return list_make4(DynWrapSpec(spec, size), arms, match->key->computations,
					  match->key->inputs);
}

static const DynAccess *
find_access(PlannerInfo *root, RelOptInfo *rel, const ForeignPath *path, List *clauses)
{
	const DynRelInfo *info = rel->fdw_private;
	int way = intVal(linitial(path->fdw_private));
	const DynAccess *access;
	ListCell *cell;

	foreach (cell, info->base_accesses)
	{
		access = lfirst(cell);
		if (access->way == way && path->path.param_info == NULL)
			return access;
	}

	/* A partitionwise join may have rewritten the clauses since the path was made. */
	access = DynMakeAccess(root, rel, clauses, way, 1);
	if (access == NULL)
		elog(ERROR, "the path of a dynamic table no longer suits its clauses");
	return access;
}

static List *
plan_searches(PlannerInfo *root, const DynAccess *access, bool backward, List **values)
{
	List *searches = NIL;
	ListCell *cell;

	foreach (cell, access->matches)
	{
		const DynKeyMatch *match = lfirst(cell);

		searches = lappend(searches, DynPlanSearch(match, backward, values));
		if (OidIsValid(match->key->index))
			root->glob->relationOids =
				list_append_unique_oid(root->glob->relationOids, match->key->index);
	}
	return searches;
}

ForeignScan *
DynGetPlan(PlannerInfo *root, RelOptInfo *rel, Oid relid, ForeignPath *path, List *tlist,
		   List *clauses, Plan *outer_plan)
{
	const DynRelInfo *info = rel->fdw_private;
	const PlanRowMark *mark = get_plan_rowmark(root->rowMarks, rel->relid);
	const DynAccess *access = find_access(root, rel, path, clauses);
	List *key_quals = make_key_quals(access);
	List *filter = make_filter(clauses, access);
	Bitmapset *columns = bms_copy(info->output_columns);
	List *values = list_copy(access->bound_values);
	List *searches =
		plan_searches(root, access, boolVal(lsecond(path->fdw_private)), &values);
	Expr *point_in_time = DynAsOfArgument(planner_rt_fetch(rel->relid, root));
	size_t spec_size = sizeof(DynScanSpec) + rel->max_attr * sizeof(bool);
	DynScanSpec *spec = palloc0(spec_size);
	List *sieve = NIL;
	List *vector_clauses;

	pull_varattnos((Node *) filter, rel->relid, &columns);

	/* MERGE asks a child for its ctid, and is about to be refused in better words. */
	if (root->parse->commandType != CMD_MERGE ||
		!bms_is_member((int) rel->relid, root->all_result_relids))
		check_system_columns(root, relid, columns, mark);

	spec->method = access->method;
	spec->keeps_order = path->path.pathkeys != NIL;
	if (info->has_column_chunks && dyn_enable_pushdown && !DynUsesIndex(access->method))
		sieve = DynPlanSieve(root, rel, relid, access->filter_clauses, &values);
	vector_clauses = DynPlanVectorClauses(access->vector_clauses, &values);
	if (!spec->keeps_order && DynReadsRanges(access))
		spec->top_column = DynFindTopColumn(root, rel, &spec->top);
	spec->is_as_of = point_in_time != NULL;
	if (spec->is_as_of)
		values = lappend(values, point_in_time);
	spec->assign_row_ids = mark != NULL && mark->markType != ROW_MARK_COPY;
	spec->needs_row_indexes =
		info->logs != NULL && needs_row_indexes(info->logs, columns, access);
	spec->natts = count_needed_columns(rel, columns);
	spec->is_narrow = dyn_enable_pushdown && !has_column(columns, InvalidAttrNumber);
	for (int i = 0; i < spec->natts; i++)
		spec->columns[i] = has_column(columns, i + 1);

	return make_foreignscan(tlist, filter, rel->relid, values,
							list_make5(DynWrapSpec(spec, spec_size), searches,
									   access->bounds, sieve, vector_clauses),
							NIL, key_quals, outer_plan);
}
