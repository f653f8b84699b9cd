/*
 * key_match.c
 *	  Finds the conditions on the key among a scan's clauses.
 *
 * Each clause is brought into disjunctive form, a list of arms, where NIL means
 * "any row". Leaving out part of a conjunction only admits more rows, so that is
 * the answer to whatever is not understood; the clause is then "lossy" and stays
 * in the scan's filter.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "port/pg_bitutils.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "src/fdw/computed_key.h"
#include "src/fdw/key_match.h"
#include "src/fdw/key_value.h"
#include "src/runtime/compat.h"

/* How far the product of two ORs may grow. A single OR may be of any length. */
#define MAX_PRODUCT_ARMS 256

typedef struct DynClauseMatch
{
	PlannerInfo *root;
	const DynKeyInfo *key;
	RestrictInfo *rinfo;
	List *arms;
	bool lossy;
	bool used;
} DynClauseMatch;

static List *match_expression(DynClauseMatch *match, Expr *expr);

/* Whether an expression can be evaluated once, before the scan. */
static bool
is_search_value(const DynClauseMatch *match, Expr *expr)
{
	return IsA(expr, Const) || (!bms_is_member((int) match->key->rel->relid,
											   pull_varnos(match->root, (Node *) expr)) &&
								!contain_volatile_functions((Node *) expr));
}

static bool
equality_is_bytewise(Oid collation)
{
	return !OidIsValid(collation) || get_collation_isdeterministic(collation);
}

/* Strings are stored in byte order, whatever the column's collation. */
static bool
order_is_bytewise(const DynPlannerKey *key, Oid collation)
{
	if (!OidIsValid(key->collation) || collation == key->collation)
		return key->ordered;
	return collation == C_COLLATION_OID;
}

static List *
make_arms(DynClauseMatch *match, DynKeyCondition condition, Expr *value, Expr *clause)
{
	DynMatchedCondition *matched = palloc0(sizeof(DynMatchedCondition));

	matched->condition = condition;
	matched->value = value;
	matched->source = match;

	/* A RestrictInfo caches its selectivity. */
	matched->clause =
		clause == match->rinfo->clause ? (Node *) match->rinfo : (Node *) clause;
	return list_make1(list_make1(matched));
}

static bool
can_multiply(const List *left, const List *right)
{
	return list_length(left) <= 1 || list_length(right) <= 1 ||
		   (int64) list_length(left) * list_length(right) <= MAX_PRODUCT_ARMS;
}

/* The arms of "left AND right". */
static List *
multiply(List *left, List *right)
{
	List *product = NIL;
	ListCell *left_cell;
	ListCell *right_cell;

	if (left == NIL)
		return right;
	foreach (left_cell, left)
	{
		CHECK_FOR_INTERRUPTS();
		foreach (right_cell, right)
			product =
				lappend(product, list_concat_copy(lfirst(left_cell), lfirst(right_cell)));
	}
	return product;
}

/*
 * Describes "operand OPERATOR value" if the operand is a key column and the
 * stored order or equality is the operator's.
 */
static DynConversion
describe_comparison(const DynClauseMatch *match, Expr *operand, Oid opno, Oid collation,
					Expr *value, DynKeyCondition *condition)
{
	static const DynKeyOperator operators[] = {
		[BTLessStrategyNumber] = DYN_KEY_LESS,
		[BTLessEqualStrategyNumber] = DYN_KEY_LESS_EQUAL,
		[BTEqualStrategyNumber] = DYN_KEY_EQUAL,
		[BTGreaterEqualStrategyNumber] = DYN_KEY_GREATER_EQUAL,
		[BTGreaterStrategyNumber] = DYN_KEY_GREATER,
	};
	const DynPlannerKey *key;
	int strategy;

	condition->column = DynKeyColumnOf(match->key, operand);
	if (condition->column < 0)
		return DYN_CONVERSION_NONE;

	key = &match->key->keys[condition->column];
	strategy = get_op_opfamily_strategy(opno, key->opfamily);
	if (strategy == InvalidStrategy || !is_search_value(match, value))
		return DYN_CONVERSION_NONE;
	if (strategy == BTEqualStrategyNumber ? !equality_is_bytewise(collation)
										  : !order_is_bytewise(key, collation))
		return DYN_CONVERSION_NONE;

	condition->op = operators[strategy];
	op_input_types(opno, &condition->key_type, &condition->value_type);
	if (condition->key_type != key->opcintype)
		return DYN_CONVERSION_NONE;
	return DynGetConversion(condition->key_type, condition->value_type);
}

static List *
match_comparison(DynClauseMatch *match, OpExpr *expr, Expr *operand, Oid opno,
				 Expr *value)
{
	DynKeyCondition condition;
	DynConversion conversion =
		describe_comparison(match, operand, opno, expr->inputcollid, value, &condition);
	List *lower;

	if (conversion == DYN_CONVERSION_NONE)
		return NIL;
	match->lossy |= conversion == DYN_CONVERSION_LOOSE;
	if (conversion == DYN_CONVERSION_EXACT || condition.op != DYN_KEY_EQUAL)
		return make_arms(match, condition, value, (Expr *) expr);

	/* Several keys may equal the value. */
	condition.op = DYN_KEY_GREATER_EQUAL;
	lower = make_arms(match, condition, value, (Expr *) expr);
	condition.op = DYN_KEY_LESS_EQUAL;
	return multiply(lower, make_arms(match, condition, value, NULL));
}

/* LIKE or starts_with, called as an operator or as a function. */
static List *
match_prefix(DynClauseMatch *match, Expr *expr, Oid function, List *args, Oid collation)
{
	DynKeyCondition condition = {.op = DYN_KEY_LIKE};
	Expr *value;

	switch (function)
	{
		case F_STARTS_WITH:
			condition.op = DYN_KEY_STARTS_WITH;
			condition.key_type = condition.value_type = TEXTOID;
			break;
		case F_TEXTLIKE:
			condition.key_type = condition.value_type = TEXTOID;
			break;
		case F_BPCHARLIKE:
			condition.key_type = condition.value_type = BPCHAROID;
			break;
		case F_BYTEALIKE:
			condition.key_type = condition.value_type = BYTEAOID;
			break;
		case F_NAMELIKE:
			condition.key_type = NAMEOID;
			condition.value_type = TEXTOID;
			break;
		default:
			return NIL;
	}

	condition.column = DynKeyColumnOf(match->key, linitial(args));
	value = lsecond(args);
	if (condition.column < 0 ||
		match->key->keys[condition.column].opcintype != condition.key_type ||
		!equality_is_bytewise(collation) || !is_search_value(match, value))
		return NIL;

	if (IsA(value, Const) && !((Const *) value)->constisnull)
	{
		bytea *prefix = DynRequiredPrefix(&condition, ((Const *) value)->constvalue);

		if (VARSIZE(prefix) == VARHDRSZ)
			return NIL;
	}

	match->lossy = true;
	return make_arms(match, condition, value, expr);
}

static List *
match_operator(DynClauseMatch *match, OpExpr *expr)
{
	Expr *left;
	Expr *right;
	List *arms;

	if (list_length(expr->args) != 2)
		return NIL;
	left = linitial(expr->args);
	right = lsecond(expr->args);

	if (DynKeyColumnOf(match->key, right) >= 0)
		return match_comparison(match, expr, right, get_commutator(expr->opno), left);

	arms = match_comparison(match, expr, left, expr->opno, right);
	if (arms != NIL)
		return arms;
	set_opfuncid(expr);
	return match_prefix(match, (Expr *) expr, expr->opfuncid, expr->args,
						expr->inputcollid);
}

static List *
match_array(DynClauseMatch *match, ScalarArrayOpExpr *expr)
{
	DynKeyCondition condition;

	if (!expr->useOr ||
		describe_comparison(match, linitial(expr->args), expr->opno, expr->inputcollid,
							lsecond(expr->args), &condition) != DYN_CONVERSION_EXACT ||
		condition.op != DYN_KEY_EQUAL)
		return NIL;

	condition.op = DYN_KEY_EQUAL_ANY;
	return make_arms(match, condition, lsecond(expr->args), (Expr *) expr);
}

/* "operand = value", for a test that has no operator. */
static List *
match_constant(DynClauseMatch *match, Expr *expr, Expr *operand, Node *value)
{
	DynKeyCondition condition = {.op = DYN_KEY_EQUAL};

	condition.column = DynKeyColumnOf(match->key, operand);
	if (condition.column < 0)
		return NIL;
	condition.key_type = match->key->keys[condition.column].opcintype;
	condition.value_type = condition.key_type;
	return make_arms(match, condition, (Expr *) value, expr);
}

static bool
is_never_null(const DynKeyInfo *key, const Expr *expr)
{
	int column = DynKeyColumnOf(key, expr);

	return column >= 0 && key->column_of == NULL && !key->keys[column].nullable;
}

/* Without nulls, IS NOT FALSE is the same as IS TRUE. */
static List *
match_boolean_test(DynClauseMatch *match, BooleanTest *test)
{
	BoolTestType type = test->booltesttype;

	if (type == IS_UNKNOWN || type == IS_NOT_UNKNOWN ||
		(type != IS_TRUE && type != IS_FALSE && !is_never_null(match->key, test->arg)))
		return NIL;
	return match_constant(match, (Expr *) test, test->arg,
						  makeBoolConst(type == IS_TRUE || type == IS_NOT_FALSE, false));
}

static List *
match_null_test(DynClauseMatch *match, NullTest *test)
{
	DynKeyCondition condition = {.column = DynKeyColumnOf(match->key, test->arg)};
	Const *null = makeNullConst(exprType((Node *) test->arg), -1,
								exprCollation((Node *) test->arg));

	if (test->argisrow || condition.column < 0)
		return NIL;
	if (match->key->keys[condition.column].nullable)
	{
		condition.op =
			test->nulltesttype == IS_NULL ? DYN_KEY_IS_NULL : DYN_KEY_IS_NOT_NULL;
		return make_arms(match, condition, (Expr *) null, (Expr *) test);
	}

	/* No key is null, just as none equals null. */
	if (test->nulltesttype != IS_NULL || !is_never_null(match->key, test->arg))
		return NIL;
	return match_constant(match, (Expr *) test, test->arg, (Node *) null);
}

static Expr *
compare_row_member(const RowCompareExpr *row, int member, int strategy)
{
	Oid left_type;
	Oid right_type;
	Oid opno;

	op_input_types(list_nth_oid(row->opnos, member), &left_type, &right_type);
	opno = get_opfamily_member(list_nth_oid(row->opfamilies, member), left_type,
							   right_type, (int16) strategy);

	/* The family is incomplete, so nothing is known of this member. */
	if (!OidIsValid(opno))
		return (Expr *) makeBoolConst(true, false);
	return make_opclause(opno, BOOLOID, false, list_nth(row->largs, member),
						 list_nth(row->rargs, member), InvalidOid,
						 list_nth_oid(row->inputcollids, member));
}

/* (a, b) >= (x, y) holds just when a > x OR (a = x AND b >= y) does. */
static Expr *
expand_row_comparison(const RowCompareExpr *row)
{
	int last = list_length(row->opnos) - 1;
	int strategy =
		get_op_opfamily_strategy(linitial_oid(row->opnos), linitial_oid(row->opfamilies));
	int strict =
		strategy < BTEqualStrategyNumber ? BTLessStrategyNumber : BTGreaterStrategyNumber;
	Expr *expr = compare_row_member(row, last, strategy);

	for (int i = last - 1; i >= 0; i--)
	{
		Expr *tie = make_andclause(
			list_make2(compare_row_member(row, i, BTEqualStrategyNumber), expr));

		expr = make_orclause(list_make2(compare_row_member(row, i, strict), tie));
	}
	return expr;
}

static List *
match_and(DynClauseMatch *match, const List *args)
{
	List *arms = NIL;
	ListCell *cell;

	foreach (cell, args)
	{
		List *factor = match_expression(match, lfirst(cell));

		if (factor != NIL && can_multiply(arms, factor))
			arms = multiply(arms, factor);
		else
			match->lossy = true;
	}
	return arms;
}

static List *
match_or(DynClauseMatch *match, const List *args)
{
	List *arms = NIL;
	ListCell *cell;

	foreach (cell, args)
	{
		List *term = match_expression(match, lfirst(cell));

		if (term == NIL)
			return NIL;
		arms = list_concat(arms, term);
	}
	return arms;
}

static List *
match_expression(DynClauseMatch *match, Expr *expr)
{
	check_stack_depth();

	if (is_andclause(expr))
		return match_and(match, ((BoolExpr *) expr)->args);
	if (is_orclause(expr))
		return match_or(match, ((BoolExpr *) expr)->args);
	if (is_notclause(expr))
		return match_constant(match, expr, get_notclausearg(expr),
							  makeBoolConst(false, false));

	switch (nodeTag(expr))
	{
		case T_OpExpr:
			return match_operator(match, (OpExpr *) expr);
		case T_ScalarArrayOpExpr:
			return match_array(match, (ScalarArrayOpExpr *) expr);
		case T_RowCompareExpr:
			return match_expression(match,
									expand_row_comparison((RowCompareExpr *) expr));
		case T_FuncExpr:
			return match_prefix(match, expr, ((FuncExpr *) expr)->funcid,
								((FuncExpr *) expr)->args,
								((FuncExpr *) expr)->inputcollid);
		case T_BooleanTest:
			return match_boolean_test(match, (BooleanTest *) expr);
		case T_NullTest:
			return match_null_test(match, (NullTest *) expr);
		default:
			return match_constant(match, expr, expr, makeBoolConst(true, false));
	}
}

/* "array @> value" or "array && value", for an index that unfolds the array. */
static List *
match_elements(DynClauseMatch *match, Expr *clause)
{
	const DynPlannerKey *key = &match->key->keys[0];
	DynKeyCondition condition = {.key_type = key->opcintype,
								 .value_type = key->opcintype};
	const OpExpr *expr = (const OpExpr *) clause;
	bool is_commuted;
	Oid opno;
	Expr *value;

	if (!IsA(clause, OpExpr) || list_length(expr->args) != 2)
		return NIL;
	is_commuted = DynKeyColumnOf(match->key, linitial(expr->args)) != 0;
	if (is_commuted && DynKeyColumnOf(match->key, lsecond(expr->args)) != 0)
		return NIL;

	opno = is_commuted ? get_commutator(expr->opno) : expr->opno;
	value = is_commuted ? linitial(expr->args) : lsecond(expr->args);
	if ((opno != OID_ARRAY_CONTAINS_OP && opno != OID_ARRAY_OVERLAP_OP) ||
		!equality_is_bytewise(expr->inputcollid) || !is_search_value(match, value))
		return NIL;

	/* Every array contains the empty one, but need not have an entry. */
	if (opno == OID_ARRAY_CONTAINS_OP && IsA(value, Const) &&
		DynEstimateArrayLength(match->root, value) == 0)
		return NIL;

	condition.op = opno == OID_ARRAY_CONTAINS_OP ? DYN_KEY_CONTAINS : DYN_KEY_EQUAL_ANY;
	match->lossy = true;
	return make_arms(match, condition, value, clause);
}

static DynClauseMatch *
match_clause(PlannerInfo *root, const DynKeyInfo *key, RestrictInfo *rinfo)
{
	DynClauseMatch *match = palloc0(sizeof(DynClauseMatch));

	match->root = root;
	match->key = key;
	match->rinfo = rinfo;

	/* Key conditions act before any filter, that of a security barrier included. */
	if (!rinfo->pseudoconstant && restriction_is_securely_promotable(rinfo, key->rel))
		match->arms = key->unfolds ? match_elements(match, rinfo->clause)
								   : match_expression(match, rinfo->clause);
	return match;
}

bool
DynIsKeyClause(PlannerInfo *root, const DynKeyInfo *key, RestrictInfo *clause)
{
	return match_clause(root, key, clause)->arms != NIL;
}

int
DynEqualityDepth(const List *arm)
{
	uint64 columns = 0;
	ListCell *cell;

	StaticAssertStmt(INDEX_MAX_KEYS < 64, "key columns must fit in a mask");
	foreach (cell, arm)
	{
		const DynMatchedCondition *matched = lfirst(cell);

		if (DynIsEquality(matched->condition.op))
			columns |= UINT64CONST(1) << matched->condition.column;
	}
	return pg_rightmost_one_pos64(~columns);
}

/*
 * The conditions of an arm that bound a scan: none that follows an open column, unless
 * an earlier column is computed from it.
 */
static List *
usable_conditions(const DynKeyInfo *key, List *arm)
{
	Bitmapset *inputs = NULL;
	List *extended = DynAddComputedConditions(key, arm, &inputs);
	int depth = DynEqualityDepth(extended);
	List *usable = NIL;
	ListCell *cell;

	foreach (cell, extended)
	{
		DynMatchedCondition *matched = lfirst(cell);

		if (matched->condition.column <= depth ||
			(bms_is_member(matched->condition.column, inputs) &&
			 (matched->condition.op == DYN_KEY_EQUAL ||
			  matched->condition.op == DYN_KEY_EQUAL_ANY)))
			usable = lappend(usable, matched);
	}
	return usable;
}

static bool
narrows_every_arm(const DynClauseMatch *match, const List *arms)
{
	ListCell *arm_cell;

	foreach (arm_cell, arms)
	{
		List *usable = usable_conditions(match->key, lfirst(arm_cell));
		bool narrows = false;
		ListCell *cell;

		foreach (cell, usable)
			narrows |= ((const DynMatchedCondition *) lfirst(cell))->source == match;
		if (!narrows)
			return false;
	}
	return true;
}

/* Multiplies in the ORs that help. Taking one may make an earlier one useful. */
static List *
add_disjunctions(List *arms, List *pending)
{
	int next = 0;

	while (next < list_length(pending))
	{
		DynClauseMatch *match = list_nth(pending, next++);
		List *product;

		if (!can_multiply(arms, match->arms))
			continue;
		product = multiply(arms, match->arms);
		if (narrows_every_arm(match, product))
		{
			arms = product;
			pending = list_delete_ptr(pending, match);
			next = 0;
		}
	}
	return arms;
}

static int
compare_columns(const ListCell *a, const ListCell *b)
{
	return ((const DynMatchedCondition *) lfirst(a))->condition.column -
		   ((const DynMatchedCondition *) lfirst(b))->condition.column;
}

/* Keeps each arm's usable conditions, in key order, and notes what that loses. */
static List *
trim_arms(const DynKeyInfo *key, const List *arms)
{
	List *trimmed = NIL;
	ListCell *arm_cell;

	foreach (arm_cell, arms)
	{
		List *usable = usable_conditions(key, lfirst(arm_cell));
		int depth = DynEqualityDepth(usable);
		ListCell *cell;

		foreach (cell, (List *) lfirst(arm_cell))
		{
			DynMatchedCondition *matched = lfirst(cell);

			matched->source->used |= list_member_ptr(usable, matched);
			matched->source->lossy |= matched->condition.column > depth;
		}

		/* An arm that is left empty is the only one. */
		if (usable == NIL)
			return NIL;
		list_sort(usable, compare_columns);
		trimmed = lappend(trimmed, usable);
	}
	return trimmed;
}

static bool
has_condition(const List *arm, int column, bool is_null_test)
{
	ListCell *cell;

	foreach (cell, arm)
	{
		const DynKeyCondition *condition =
			&((const DynMatchedCondition *) lfirst(cell))->condition;

		if ((column < 0 || condition->column == column) &&
			(condition->op == DYN_KEY_IS_NULL) == is_null_test)
			return true;
	}
	return false;
}

bool
DynExcludesNulls(const DynKeyMatch *match, int column)
{
	ListCell *cell;

	foreach (cell, match->arms)
	{
		if (!has_condition(lfirst(cell), column, false))
			return false;
	}
	return match->arms != NIL;
}

/* A unique index tells its entries with nulls apart by the table's key. */
static bool
searches_prefixes(const DynKeyInfo *key, const List *arms)
{
	ListCell *cell;

	foreach (cell, arms)
	{
		if (key->is_unique && has_condition(lfirst(cell), -1, true))
			return true;
	}
	return key->is_prefix;
}

static DynKeyAccess
classify_access(const List *arms, int nkeys, bool is_prefix)
{
	ListCell *cell;

	if (arms == NIL)
		return DYN_ACCESS_FULL;
	foreach (cell, arms)
	{
		if (is_prefix || DynEqualityDepth(lfirst(cell)) < nkeys)
			return DYN_ACCESS_RANGES;
	}

	if (list_length(arms) > 1 || list_length(linitial(arms)) > nkeys)
		return DYN_ACCESS_LOOKUPS;
	foreach (cell, (List *) linitial(arms))
	{
		if (((const DynMatchedCondition *) lfirst(cell))->condition.op != DYN_KEY_EQUAL)
			return DYN_ACCESS_LOOKUPS;
	}
	return DYN_ACCESS_ONE_KEY;
}

static Bitmapset *
find_fixed_columns(const List *arm)
{
	Bitmapset *columns = NULL;
	ListCell *cell;

	foreach (cell, arm)
	{
		const DynMatchedCondition *matched = lfirst(cell);

		if (matched->condition.op == DYN_KEY_EQUAL ||
			matched->condition.op == DYN_KEY_IS_NULL)
			columns = bms_add_member(columns, matched->condition.column);
	}
	return columns;
}

/* "key IS NOT NULL", which the planner adds for min and max. */
static bool
is_always_true(const DynKeyInfo *key, const Expr *clause)
{
	const NullTest *test = (const NullTest *) clause;

	return IsA(clause, NullTest) && test->nulltesttype == IS_NOT_NULL &&
		   !test->argisrow && is_never_null(key, test->arg);
}

DynKeyMatch *
DynMatchKey(PlannerInfo *root, const DynKeyInfo *key, List *clauses)
{
	DynKeyMatch *result = palloc0(sizeof(DynKeyMatch));
	List *matches = NIL;
	List *disjunctions = NIL;
	List *arms = NIL;
	ListCell *cell;

	foreach (cell, clauses)
	{
		RestrictInfo *rinfo = lfirst_node(RestrictInfo, cell);
		DynClauseMatch *match;

		/* A gating node above the scan tests the pseudoconstants. */
		if (rinfo->pseudoconstant || is_always_true(key, rinfo->clause))
			continue;
		match = match_clause(root, key, rinfo);
		matches = lappend(matches, match);

		/* Two conditions on an array may be met by different elements. */
		if (key->unfolds)
			arms = arms != NIL ? arms : match->arms;
		else if (list_length(match->arms) == 1)
			arms = multiply(arms, match->arms);
		else if (match->arms != NIL)
			disjunctions = lappend(disjunctions, match);
	}

	if (arms != NIL)
		result->fixed_columns =
			DynAddComputedColumns(key, find_fixed_columns(linitial(arms)));
	result->arms = trim_arms(key, add_disjunctions(arms, disjunctions));
	result->key = key;
	result->is_prefix = searches_prefixes(key, result->arms);
	result->access = classify_access(result->arms, key->nkeys, result->is_prefix);

	foreach (cell, matches)
	{
		const DynClauseMatch *match = lfirst(cell);

		if (match->used)
			result->key_clauses = lappend(result->key_clauses, match->rinfo);
		if (!match->used || match->lossy)
			result->filter_clauses = lappend(result->filter_clauses, match->rinfo);
	}
	return result;
}
