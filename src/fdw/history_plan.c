/*
 * history_plan.c
 *	  Plans the calls of dyntable.as_of and dyntable.changes in a FROM clause.
 *
 * A call of as_of becomes the table itself, which has the same columns. The point
 * in time goes in the entry's TABLESAMPLE clause: that is the one place where the
 * planner carries a relation's expressions along, lateral references included, and
 * it gives a foreign table's clause no meaning of its own.
 *
 * A call of changes stays a function scan, and is handed the key conditions.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "parser/parse_relation.h"
#include "parser/parse_type.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "src/fdw/computed_key.h"
#include "src/fdw/expression.h"
#include "src/fdw/history_plan.h"
#include "src/fdw/key_match.h"
#include "src/fdw/routines.h"
#include "src/runtime/compat.h"
#include "src/runtime/settings.h"
#include "src/table/table.h"

/*
 * Stands for the clause's sampling method, which it cannot be. The planner asks only
 * whether it is parallel safe; as_of is not, since a real call chooses its own timestamp.
 */
#define AS_OF_MARK F_STATEMENT_TIMESTAMP

/* Finds the columns of the table that a query reads through one call. */
typedef struct ColumnSearch
{
	const Query *query;
	Oid relid;
	int varno;
	bool is_changes;
	Index levels_up;
	Bitmapset *columns; /* as in selectedCols */
} ColumnSearch;

/* What the rewrite came across. */
typedef struct Findings
{
	bool has_as_of;
	bool has_partitioned_as_of; /* whose time may refer to another table */
} Findings;

static planner_hook_type next_planner;
static set_rel_pathlist_hook_type previous_pathlist_hook;

/* The entry's function call, if it is nothing but that. */
static FuncExpr *
plain_call(const RangeTblEntry *rte, const char *name)
{
	FuncExpr *call;

	if (rte->rtekind != RTE_FUNCTION || list_length(rte->functions) != 1 ||
		rte->funcordinality)
		return NULL;
	call = (FuncExpr *) linitial_node(RangeTblFunction, rte->functions)->funcexpr;
	return IsA(call, FuncExpr) && DynIsOwnFunction(call->funcid, name) ? call : NULL;
}

Expr *
DynAsOfArgument(const RangeTblEntry *rte)
{
	if (rte->tablesample == NULL || rte->tablesample->tsmhandler != AS_OF_MARK)
		return NULL;
	return linitial(rte->tablesample->args);
}

void
DynRequireHistory(Oid relid)
{
	if (!DynIsDynamicTable(relid) && get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
						errmsg("\"%s\" is not a dynamic table", get_rel_name(relid)),
						errdetail("Only dynamic tables keep their history.")));
}

static Oid
lock_table_of_type(Oid row_type)
{
	Oid relid = typeidTypeRelid(row_type);

	if (!OidIsValid(relid))
		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
						errmsg("type %s is not the row type of a table",
							   format_type_be(row_type)),
						errhint("Give the table as NULL::table_name.")));
	LockRelationOid(relid, AccessShareLock);
	if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid)))
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("relation with OID %u does not exist", relid)));
	DynRequireHistory(relid);
	return relid;
}

Oid
DynTableForAsOf(Oid row_type)
{
	Oid relid = lock_table_of_type(row_type);

	/* The rewriter, which would add a partitioned table's policies, has finished. */
	if (check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot use as_of on table \"%s\", which has row security",
							   get_rel_name(relid)),
						errhint("Set dyntable.read_timestamp instead.")));
	return relid;
}

Oid
DynTableForChanges(Oid row_type)
{
	Oid relid = lock_table_of_type(row_type);

	if (!DynIsDynamicTable(relid) || find_inheritance_children(relid, NoLock) != NIL)
		ereport(
			ERROR,
			(errcode(ERRCODE_WRONG_OBJECT_TYPE),
			 errmsg("cannot list the changes of parent table \"%s\"",
					get_rel_name(relid)),
			 errdetail(
				 "Attaching or detaching a child changes its rows and leaves no history."),
			 errhint("List the changes of each partition or child.")));
	return relid;
}

static bool
is_changed_row(const Node *node, int varno, Index levels_up)
{
	const Var *var = (const Var *) node;

	return IsA(node, Var) && var->varno == varno && var->varlevelsup == levels_up &&
		   (var->varattno == DYN_CHANGES_OLD_ROW || var->varattno == DYN_CHANGES_NEW_ROW);
}

/* old_row, new_row, or a COALESCE of them. */
static bool
is_either_row(const Node *node, int varno, Index levels_up)
{
	ListCell *cell;

	if (!IsA(node, CoalesceExpr))
		return is_changed_row(node, varno, levels_up);
	foreach (cell, ((const CoalesceExpr *) node)->args)
	{
		if (!is_changed_row(lfirst(cell), varno, levels_up))
			return false;
	}
	return true;
}

/* A prepared statement is not parsed again when a function's row type changes. */
static void
check_column_type(Oid relid, AttrNumber attnum, Oid type)
{
	if (get_atttype(relid, attnum) != type)
		ereport(
			ERROR,
			(errcode(ERRCODE_DATATYPE_MISMATCH),
			 errmsg("column %d of table \"%s\" has been dropped or has changed its type",
					attnum, get_rel_name(relid)),
			 errhint("Prepare the statement again.")));
}

static void
add_column(ColumnSearch *search, AttrNumber attnum, Oid type)
{
	if (attnum != InvalidAttrNumber)
		check_column_type(search->relid, attnum, type);
	search->columns =
		bms_add_member(search->columns, attnum - FirstLowInvalidHeapAttributeNumber);
}

static bool find_columns(Node *node, ColumnSearch *search);

/* "var" belongs to the query of the call. */
static void
find_columns_of_var(const Var *var, ColumnSearch *search)
{
	const RangeTblEntry *rte = rt_fetch(var->varno, search->query->rtable);

	if (rte->rtekind == RTE_JOIN)
	{
		Index levels_up = search->levels_up;

		search->levels_up = 0;
		find_columns(var->varattno == InvalidAttrNumber
						 ? (Node *) rte->joinaliasvars
						 : list_nth(rte->joinaliasvars, var->varattno - 1),
					 search);
		search->levels_up = levels_up;
	}
	else if (var->varno != search->varno)
		return;
	else if (!search->is_changes)
		add_column(search, var->varattno, var->vartype);
	else if (var->varattno != DYN_CHANGES_COMMIT_TS && var->varattno != DYN_CHANGES_OP)
		add_column(search, InvalidAttrNumber, InvalidOid);
}

static bool
find_columns(Node *node, ColumnSearch *search)
{
	if (node == NULL)
		return false;

	if (IsA(node, Var) && ((Var *) node)->varlevelsup == search->levels_up)
		find_columns_of_var((Var *) node, search);
	else if (IsA(node, FieldSelect) && search->is_changes &&
			 is_either_row((Node *) ((FieldSelect *) node)->arg, search->varno,
						   search->levels_up))
		add_column(search, ((FieldSelect *) node)->fieldnum, exprType(node));
	else if (IsA(node, Query))
	{
		search->levels_up++;
		query_tree_walker((Query *) node, find_columns, search, QTW_IGNORE_JOINALIASES);
		search->levels_up--;
	}
	else
		expression_tree_walker(node, find_columns, search);
	return false;
}

/* Makes "rte" the table, for which the executor checks SELECT on the columns read. */
static void
become_table(RangeTblEntry *rte, Oid relid, Query *query, int call_index, bool is_changes)
{
	ColumnSearch search = {
		.query = query, .relid = relid, .varno = call_index, .is_changes = is_changes};

	query_tree_walker(query, find_columns, &search, QTW_IGNORE_JOINALIASES);

	rte->rtekind = RTE_RELATION;
	rte->functions = NIL;
	rte->relid = relid;
	rte->relkind = get_rel_relkind(relid);
	rte->rellockmode = AccessShareLock;
	DynAddPermissions(query, rte);
	DynPermissionsOf(query, rte)->requiredPerms = ACL_SELECT;
	DynPermissionsOf(query, rte)->selectedCols = search.columns;

	/* As for any function, also in a view. */
	DynPermissionsOf(query, rte)->checkAsUser = InvalidOid;
}

/* Replaces named arguments with positional ones. */
static void
order_arguments(FuncExpr *call)
{
	HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->funcid));

	if (!HeapTupleIsValid(function))
		elog(ERROR, "cache lookup failed for function %u", call->funcid);
	call->args =
		expand_function_arguments(call->args, false, call->funcresulttype, function);
	ReleaseSysCache(function);
}

/* As a subquery, it has one value for all rescans and partitions. */
static Expr *
evaluate_once(Query *query, Expr *expr)
{
	Query *select = makeNode(Query);
	SubLink *link = makeNode(SubLink);

	IncrementVarSublevelsUp((Node *) expr, 1, 0);
	select->commandType = CMD_SELECT;
	select->jointree = makeFromExpr(NIL, NULL);
	select->targetList = list_make1(makeTargetEntry(expr, 1, pstrdup("ts"), false));
	select->hasSubLinks = checkExprHasSubLink((Node *) expr);

	link->subLinkType = EXPR_SUBLINK;
	link->subselect = (Node *) select;
	link->location = -1;
	query->hasSubLinks = true;
	return (Expr *) link;
}

static void
rewrite_as_of(Query *query, int index, FuncExpr *call)
{
	RangeTblEntry *rte = rt_fetch(index, query->rtable);
	Expr *point;

	order_arguments(call);
	become_table(rte, DynTableForAsOf(call->funcresulttype), query, index, false);

	/* The planner expects no join's columns in the clause. */
	point = (Expr *) DynFlattenJoinAliases(query, lsecond(call->args));
	if (contain_volatile_functions((Node *) point))
		point = evaluate_once(query, point);
	rte->inh = true;
	rte->tablesample = makeNode(TableSampleClause);
	rte->tablesample->tsmhandler = AS_OF_MARK;
	rte->tablesample->args = list_make1(point);
}

/* The new entry is in no join tree, like that of a view. */
static void
rewrite_changes(Query *query, int index, FuncExpr *call)
{
	RangeTblEntry *rte = makeNode(RangeTblEntry);
	Oid relid;

	order_arguments(call);
	relid = DynTableForChanges(exprType(linitial(call->args)));
	become_table(rte, relid, query, index, true);
	rte->eref = makeAlias(get_rel_name(relid), NIL);
	query->rtable = lappend(query->rtable, rte);
	call->args = lappend(call->args, makeBoolConst(true, false));
}

static bool
rewrite_calls(Node *node, Findings *findings)
{
	Query *query = (Query *) node;
	bool has_subqueries;

	if (node == NULL)
		return false;
	if (!IsA(node, Query))
		return expression_tree_walker(node, rewrite_calls, findings);

	has_subqueries = query->hasSubLinks || query->cteList != NIL;
	for (int index = 1; index <= list_length(query->rtable); index++)
	{
		const RangeTblEntry *rte = rt_fetch(index, query->rtable);
		FuncExpr *call;

		has_subqueries |= rte->rtekind == RTE_SUBQUERY;
		if ((call = plain_call(rte, "changes")) != NULL)
			rewrite_changes(query, index, call);
		else if ((call = plain_call(rte, "as_of")) != NULL)
		{
			/* A call that is left alone is refused by the executor. */
			findings->has_as_of = true;
			if (DynMayExecute(call->funcid))
				rewrite_as_of(query, index, call);
			findings->has_partitioned_as_of |=
				rte->relkind == RELKIND_PARTITIONED_TABLE &&
				!IsA(linitial(rte->tablesample->args), Const);
		}
	}
	return has_subqueries && query_tree_walker(query, rewrite_calls, findings, 0);
}

static void
switch_off(const char *setting)
{
	(void) set_config_option(setting, "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
							 true, 0, false);
}

static PlannedStmt *
plan_query(Query *query, const char *text, int options, ParamListInfo params)
{
	Findings findings = {0};
	PlannedStmt *plan;
	int nest_level;

	rewrite_calls((Node *) query, &findings);
	if (!findings.has_as_of && DynPastReadSetting() == NULL)
		return next_planner(query, text, options, params);

	/* Rows of the past need not satisfy today's constraints. */
	nest_level = NewGUCNestLevel();
	switch_off("constraint_exclusion");

	/* Such a join would not translate the time's references to a partition's. */
	if (findings.has_partitioned_as_of)
		switch_off("enable_partitionwise_join");
	plan = next_planner(query, text, options, params);
	AtEOXact_GUC(true, nest_level);

	plan->dependsOnRole |= findings.has_as_of;
	return plan;
}

/* Either row of a change has the change's key, unless it is null. */
static AttrNumber
changed_column(const RelOptInfo *rel, const Expr *expr)
{
	AttrNumber attnum = InvalidAttrNumber;
	ListCell *cell;

	check_stack_depth();
	if (IsA(expr, FieldSelect) &&
		is_either_row((Node *) ((const FieldSelect *) expr)->arg, (int) rel->relid, 0))
		return ((const FieldSelect *) expr)->fieldnum;
	if (!IsA(expr, CoalesceExpr))
		return InvalidAttrNumber;

	foreach (cell, ((const CoalesceExpr *) expr)->args)
	{
		AttrNumber member = changed_column(rel, lfirst(cell));

		if (foreach_current_index(cell) > 0 && member != attnum)
			return InvalidAttrNumber;
		attnum = member;
	}
	return attnum;
}

/* The clauses stay in the scan's filter. */
static void
push_key_conditions(PlannerInfo *root, RelOptInfo *rel, FuncExpr *call)
{
	Relation relation =
		table_open(typeidTypeRelid(exprType(linitial(call->args))), NoLock);
	DynTable *table = DynTableOpen(relation, AccessShareLock);
	DynKeyInfo key;
	List *values = NIL;
	List *search;

	DynDescribeTableKey(&key, rel, table->schema);
	key.column_of = changed_column;
	DynDescribeComputedKey(&key, table);
	DynTableClose(table);
	table_close(relation, NoLock);

	search =
		DynPlanSearch(DynMatchKey(root, &key, rel->baserestrictinfo), false, &values);
	if (values == NIL || DYN_CHANGES_VALUES + list_length(values) > FUNC_MAX_ARGS ||
		contain_subplans((Node *) values))
		return;

	call->args = lappend(call->args, makeConst(TEXTOID, -1, InvalidOid, -1,
											   CStringGetTextDatum(nodeToString(search)),
											   false, false));
	call->args = list_concat(call->args, values);
}

static void
plan_changes(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *rte)
{
	FuncExpr *call = plain_call(rte, "changes");

	if (previous_pathlist_hook != NULL)
		previous_pathlist_hook(root, rel, index, rte);
	if (call != NULL && list_length(call->args) == DYN_CHANGES_SEARCH &&
		dyn_enable_pushdown)
		push_key_conditions(root, rel, call);
}

void
DynHistoryInit(void)
{
	next_planner = planner_hook != NULL ? planner_hook : standard_planner;
	planner_hook = plan_query;
	previous_pathlist_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = plan_changes;
}
