/*
 * computed_key.c
 *	  Key columns that are generated from other columns, as the planner sees them.
 *
 * A condition on the inputs fixes the result only if equal inputs are identical. An
 * expression can tell 2.5 from 2.50, so inputs must be "exact" in the sense of schema.h.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "src/fdw/computed_key.h"
#include "src/fdw/computed_value.h"
#include "src/fdw/expression.h"

/* A scan keeps a range for each combination of its inputs' lists. */
#define MAX_COMBINATIONS 65536

/* The expression of a key column, or NULL unless it has one over exact columns. */
static Node *
find_expression(const DynTable *table, int position, List **attnums)
{
	const DynSchema *schema = table->schema;
	AttrNumber attnum = schema->keys[position].attnum;
	Bitmapset *used = NULL;
	Node *expr;

	if (TupleDescAttr(schema->desc, attnum - 1)->attgenerated == '\0')
		return NULL;
	expr = build_column_default(table->rel, attnum);
	pull_varattnos(expr, 1, &used);

	*attnums = NIL;
	for (int member = -1; (member = bms_next_member(used, member)) >= 0;)
	{
		int input = member + FirstLowInvalidHeapAttributeNumber;
		DynKeyColumn column;

		if (input <= 0 || !DynDescribeInput(schema, (AttrNumber) input, &column))
			return NULL;
		*attnums = lappend_int(*attnums, input);
	}
	return expr;
}

Bitmapset *
DynAddDeterminedKeys(const DynTable *table, Bitmapset *columns)
{
	for (int i = 0; i < table->schema->nkeys; i++)
	{
		List *attnums;
		bool is_determined = find_expression(table, i, &attnums) != NULL;

		for (int j = 0; is_determined && j < list_length(attnums); j++)
		{
			int input = DynKeyPosition(table->schema, list_nth_int(attnums, j));

			is_determined = input >= 0 && bms_is_member(input, columns);
		}
		if (is_determined)
			columns = bms_add_member(columns, i);
	}
	return columns;
}

/* Gives a position to an input outside the key, if it has none. -1 if it cannot. */
static int
place_input(DynKeyInfo *info, const DynSchema *schema, AttrNumber attnum)
{
	int position = DynKeyPosition(schema, attnum);
	DynKeyColumn column;

	if (position >= 0 || info->column_of != NULL)
		return position;
	for (position = DynFirstInput(info->nkeys); position < DynCountPositions(info);
		 position++)
	{
		if (((const Var *) info->keys[position].expr)->varattno == attnum)
			return position;
	}
	if (position >= DYN_MAX_KEY_COLUMNS || !DynDescribeInput(schema, attnum, &column))
		return -1;

	info->inputs = lappend_int(info->inputs, attnum);
	info->keys = repalloc(info->keys, sizeof(DynPlannerKey) * (position + 1));
	DynDescribeTableColumn(&info->keys[position], info->rel, schema, &column);
	info->keys[position].nullable = true;
	return position;
}

typedef struct Placement
{
	DynKeyInfo *info;
	const DynSchema *schema;
} Placement;

static Node *
replace_columns(Node *node, Placement *placement)
{
	const Var *var = (const Var *) node;
	Param *param;

	/*
	 * A domain's constraints may be newer than the row, and a session prepares them
	 * once, by whatever search path it has then.
	 */
	if (node != NULL && IsA(node, CoerceToDomain))
	{
		const CoerceToDomain *cast = (const CoerceToDomain *) node;

		node = (Node *) makeRelabelType(cast->arg, cast->resulttype, cast->resulttypmod,
										cast->resultcollid, cast->coercionformat);
	}
	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, replace_columns, placement);

	param = makeNode(Param);
	param->paramkind = PARAM_EXEC;
	param->paramid = place_input(placement->info, placement->schema, var->varattno);
	param->paramtype = var->vartype;
	param->paramtypmod = var->vartypmod;
	param->paramcollid = var->varcollid;
	param->location = -1;
	return (Node *) param;
}

static bool
is_nonzero_constant(const Node *node)
{
	if (IsA(node, FuncExpr) && ((const FuncExpr *) node)->funcid == F_INT8_INT4)
		node = linitial(((const FuncExpr *) node)->args);
	return IsA(node, Const) && ((const Const *) node)->constvalue != 0;
}

static bool
never_fails(Oid function, const List *args)
{
	switch (function)
	{
		case F_INT2MOD:
		case F_INT4MOD:
		case F_INT8MOD:
			return is_nonzero_constant(lsecond(args));
		case F_INT8_INT4:
		case F_HASHINT4:
		case F_HASHINT8:
		case F_HASHTEXT:
			return true;
		default:
			return DynIsOwnFunction(function, "farm_hash");
	}
}

/* False for the usual ways to spread keys, which so need no subtransaction. */
static bool
needs_guard(Node *node, void *context)
{
	if (node == NULL || IsA(node, Const) || IsA(node, Param))
		return false;
	if (IsA(node, List) || IsA(node, RelabelType) ||
		(IsA(node, FuncExpr) &&
		 never_fails(((FuncExpr *) node)->funcid, ((FuncExpr *) node)->args)) ||
		(IsA(node, OpExpr) &&
		 never_fails(((OpExpr *) node)->opfuncid, ((OpExpr *) node)->args)))
		return expression_tree_walker(node, needs_guard, context);
	return true;
}

/* The expression is not simplified, which would go by the reader's search path. */
static List *
make_computation(DynKeyInfo *info, const DynTable *table, int position)
{
	List *attnums;
	Node *expr = find_expression(table, position, &attnums);
	List *inputs = NIL;
	ListCell *cell;

	if (expr == NULL)
		return NIL;
	foreach (cell, attnums)
	{
		inputs = lappend_int(
			inputs, place_input(info, table->schema, (AttrNumber) lfirst_int(cell)));
		if (llast_int(inputs) < 0)
			return NIL;
	}

	fix_opfuncids(expr);
	expr = replace_columns(expr, &(Placement){info, table->schema});
	return list_make4(expr, inputs, makeBoolean(needs_guard(expr, NULL)),
					  list_make1_oid(table->rel->rd_rel->relowner));
}

void
DynDescribeComputedKey(DynKeyInfo *info, const DynTable *table)
{
	const TupleConstr *constraints = RelationGetDescr(table->rel)->constr;

	if (constraints == NULL || !constraints->has_generated_stored)
		return;
	for (int i = 0; i < info->nkeys; i++)
		info->computations =
			lappend(info->computations, make_computation(info, table, i));
}

Bitmapset *
DynAddComputedColumns(const DynKeyInfo *key, Bitmapset *columns)
{
	for (int i = 0; i < list_length(key->computations); i++)
	{
		const List *computation = list_nth(key->computations, i);
		bool follows = computation != NIL;

		for (int j = 0; follows && j < list_length(DynInputsOf(computation)); j++)
			follows = bms_is_member(list_nth_int(DynInputsOf(computation), j), columns);
		if (follows)
			columns = bms_add_member(columns, i);
	}
	return columns;
}

/* An array whose length only the executor knows counts as the longest allowed. */
static int
count_elements(const Expr *array)
{
	const Const *constant = (const Const *) array;

	if (IsA(array, ArrayExpr) && !((const ArrayExpr *) array)->multidims)
		return list_length(((const ArrayExpr *) array)->elements);
	if (IsA(array, Const) && !constant->constisnull)
	{
		const ArrayType *value = DatumGetArrayTypeP(constant->constvalue);

		return Min(ArrayGetNItems(ARR_NDIM(value), ARR_DIMS(value)), MAX_COMBINATIONS);
	}
	return MAX_COMBINATIONS;
}

/* Whether the arm lists the values of all the inputs, in few enough combinations. */
static bool
fixes_inputs(const List *arm, const Bitmapset *inputs)
{
	double combinations = 1;

	for (int input = -1; (input = bms_next_member(inputs, input)) >= 0;)
	{
		int values = MAX_COMBINATIONS + 1;
		ListCell *cell;

		foreach (cell, arm)
		{
			const DynMatchedCondition *matched = lfirst(cell);

			if (matched->condition.column != input)
				continue;
			if (matched->condition.op == DYN_KEY_EQUAL)
				values = 1;
			else if (matched->condition.op == DYN_KEY_EQUAL_ANY)
				values = Min(values, Max(count_elements(matched->value), 1));
		}
		combinations *= values;
	}
	return combinations <= MAX_COMBINATIONS;
}

List *
DynAddComputedConditions(const DynKeyInfo *key, List *arm, Bitmapset **inputs)
{
	int column;

	while ((column = DynEqualityDepth(arm)) < list_length(key->computations) &&
		   list_nth(key->computations, column) != NIL)
	{
		Bitmapset *needed = bms_copy(*inputs);
		DynMatchedCondition *matched;
		ListCell *cell;

		foreach (cell, DynInputsOf(list_nth(key->computations, column)))
			needed = bms_add_member(needed, lfirst_int(cell));
		if (!fixes_inputs(arm, needed))
			break;

		matched = palloc0(sizeof(DynMatchedCondition));
		matched->condition = (DynKeyCondition){.column = column, .op = DYN_KEY_COMPUTED};
		matched->value = (Expr *) makeNullConst(BOOLOID, -1, InvalidOid);
		arm = lappend(list_copy(arm), matched);
		*inputs = needed;
	}
	return arm;
}
