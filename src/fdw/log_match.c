/*
 * log_match.c
 *	  Finds the conditions on a row's place among the clauses of an ordered table's scan.
 *
 * Every clause stays in the filter, so bounds may be too wide. NIL is no bound.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "access/sysattr.h"
#include "catalog/pg_opfamily.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"

#include "src/fdw/log_match.h"
#include "src/txn/log_scan.h"

typedef struct Matcher
{
	PlannerInfo *root;
	const DynLogInfo *info;
	List *values;
} Matcher;

DynLogInfo *
DynDescribeLogs(const DynKeyInfo *key, const DynTable *table, bool pushes_down)
{
	DynLogInfo *info = palloc0(sizeof(DynLogInfo));
	const AttrNumber *attnums = table->schema->log_columns;
	DynSchema keyed = *table->schema;
	bool has_tablet = attnums[DYN_LOG_TABLET] != InvalidAttrNumber;

	for (DynLogColumn column = 0; column < DYN_LOG_COLUMN_COUNT; column++)
	{
		if (attnums[column] == InvalidAttrNumber)
			continue;
		if (column == DYN_LOG_ROW || column == DYN_LOG_WEIGHT)
			info->numbers = bms_add_member(
				info->numbers, attnums[column] - FirstLowInvalidHeapAttributeNumber);
		if (!pushes_down)
			continue;
		info->meanings[keyed.nkeys] = column;
		keyed.keys[keyed.nkeys++] =
			(DynKeyColumn){.attnum = attnums[column], .type = INT8OID, .ordered = true};
	}
	DynDescribeTableKey(&info->columns, key->rel, &keyed);
	info->columns.size = key->size;

	/* This transaction's rows have no index yet, and end their tablet. */
	for (int i = 0; i < keyed.nkeys; i++)
		info->columns.keys[i].nullable = info->meanings[i] != DYN_LOG_TABLET;

	info->has_one_log = DynLogCount(DynTabletOpen(table->storage, &table->options)) == 1;
	info->order = info->columns;
	info->order.nkeys = 0;
	if (pushes_down && (has_tablet || info->has_one_log))
		info->order.nkeys = has_tablet + (attnums[DYN_LOG_ROW] != InvalidAttrNumber);
	return info;
}

static bool
is_tablet_bound(const List *bound)
{
	return IsA(bound, IntList) && linitial_int(bound) == DYN_LOG_TABLET;
}

/* The executor stops a conjunction at the first empty term, so cheap ones go first. */
static List *
combine(BoolExprType type, const List *terms)
{
	List *kept = NIL;
	ListCell *cell;

	foreach (cell, terms)
	{
		List *term = lfirst(cell);

		if (term != NIL)
			kept = is_tablet_bound(term) ? lcons(term, kept) : lappend(kept, term);
		else if (type == OR_EXPR)
			return NIL;
	}
	if (list_length(kept) <= 1)
		return kept != NIL ? linitial(kept) : NIL;
	return lcons(makeInteger(type), kept);
}

static List *
match_operands(Matcher *self, int strategy, Expr *left, Expr *right, bool is_array)
{
	const DynKeyInfo *columns = &self->info->columns;
	int position = DynKeyColumnOf(columns, left);

	if (position < 0 && !is_array && DynKeyColumnOf(columns, right) >= 0)
		return match_operands(self, BTCommuteStrategyNumber(strategy), right, left,
							  false);
	if (position < 0 || strategy < BTLessStrategyNumber ||
		strategy > BTMaxStrategyNumber ||
		bms_is_member((int) columns->rel->relid,
					  pull_varnos(self->root, (Node *) right)) ||
		contain_volatile_functions((Node *) right) || contain_subplans((Node *) right))
		return NIL;

	self->values = lappend(self->values, right);
	return list_make4_int(self->info->meanings[position], strategy,
						  list_length(self->values) - 1, is_array);
}

static int
strategy_of(Oid operator)
{
	return get_op_opfamily_strategy(operator, INTEGER_BTREE_FAM_OID);
}

/* (a, b) > (x, y) means a > x OR a = x AND b > y. */
static List *
match_rows(Matcher *self, const RowCompareExpr *compare, int index)
{
	Expr *left = list_nth(compare->largs, index);
	Expr *right = list_nth(compare->rargs, index);
	int strategy = strategy_of(list_nth_oid(compare->opnos, index));
	List *beyond;
	List *level;

	if (strategy == InvalidStrategy || index == list_length(compare->opnos) - 1)
		return match_operands(self, strategy, left, right, false);

	beyond = match_operands(self,
							strategy < BTEqualStrategyNumber ? BTLessStrategyNumber
															 : BTGreaterStrategyNumber,
							left, right, false);
	if (beyond == NIL)
		return NIL;
	level = match_operands(self, BTEqualStrategyNumber, left, right, false);
	return combine(
		OR_EXPR,
		list_make2(beyond, combine(AND_EXPR, list_make2(level, match_rows(self, compare,
																		  index + 1)))));
}

static List *
match_clause(Matcher *self, Expr *clause)
{
	List *terms = NIL;
	ListCell *cell;

	check_stack_depth();
	if (is_opclause(clause) && list_length(((OpExpr *) clause)->args) == 2)
		return match_operands(self, strategy_of(((OpExpr *) clause)->opno),
							  (Expr *) get_leftop(clause), (Expr *) get_rightop(clause),
							  false);
	if (IsA(clause, ScalarArrayOpExpr) && ((ScalarArrayOpExpr *) clause)->useOr)
	{
		const ScalarArrayOpExpr *any = (ScalarArrayOpExpr *) clause;

		return match_operands(self, strategy_of(any->opno), linitial(any->args),
							  lsecond(any->args), true);
	}
	if (IsA(clause, RowCompareExpr))
		return match_rows(self, (RowCompareExpr *) clause, 0);
	if (!is_andclause(clause) && !is_orclause(clause))
		return NIL;

	foreach (cell, ((BoolExpr *) clause)->args)
		terms = lappend(terms, match_clause(self, lfirst(cell)));
	return combine(((BoolExpr *) clause)->boolop, terms);
}

DynKeyMatch *
DynMatchLogs(PlannerInfo *root, const DynLogInfo *info, List *clauses, List **bounds,
			 List **values)
{
	DynKeyMatch *match = palloc0(sizeof(DynKeyMatch));
	Matcher matcher = {root, info, *values};
	bool is_tablet_fixed = info->has_one_log;
	List *terms = NIL;
	ListCell *cell;

	match->key = &info->order;
	foreach (cell, clauses)
	{
		RestrictInfo *rinfo = lfirst_node(RestrictInfo, cell);
		int nvalues = list_length(matcher.values);
		List *bound = NIL;

		if (rinfo->pseudoconstant)
			continue;
		match->filter_clauses = lappend(match->filter_clauses, rinfo);
		if (restriction_is_securely_promotable(rinfo, info->columns.rel))
			bound = match_clause(&matcher, rinfo->clause);
		if (bound == NIL)
		{
			matcher.values = list_truncate(matcher.values, nvalues);
			continue;
		}
		terms = lappend(terms, bound);
		match->key_clauses = lappend(match->key_clauses, rinfo);
		is_tablet_fixed |= is_tablet_bound(bound) &&
						   lsecond_int(bound) == BTEqualStrategyNumber &&
						   !lfourth_int(bound);
	}

	if (is_tablet_fixed && info->order.nkeys > 0 && info->meanings[0] == DYN_LOG_TABLET)
		match->fixed_columns = bms_make_singleton(0);
	match->access = terms != NIL ? DYN_ACCESS_RANGES : DYN_ACCESS_FULL;
	*bounds = combine(AND_EXPR, terms);
	*values = matcher.values;
	return match;
}
