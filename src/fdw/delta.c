/*
 * delta.c
 *	  Recognizes an assignment that applies a column's aggregate to the column.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "src/fdw/delta.h"
#include "src/fdw/expression.h"
#include "src/table/describe.h"

typedef struct Match
{
	int varno;
	const FormData_pg_attribute *column;
	DynAction action;
} Match;

/* The types whose sums an assignment can turn into each other. */
typedef struct SumType
{
	Oid type;
	Oid family;
	Oid negate; /* for an operand */
} SumType;

static const SumType sum_types[] = {
	{INT2OID, INT8OID, F_INT8UM},
	{INT4OID, INT8OID, F_INT8UM},
	{INT8OID, INT8OID, F_INT8UM},
	{FLOAT4OID, FLOAT8OID, F_FLOAT4UM},
	{FLOAT8OID, FLOAT8OID, F_FLOAT8UM},
	{NUMERICOID, NUMERICOID, F_NUMERIC_UMINUS},
	{INTERVALOID, INTERVALOID, F_INTERVAL_UM},
};

static SumType
find_sum_type(Oid type)
{
	for (size_t i = 0; i < lengthof(sum_types); i++)
	{
		if (sum_types[i].type == type)
			return sum_types[i];
	}
	return (SumType){0};
}

static bool
is_column(const Match *match, const Expr *expr)
{
	expr = DynWithoutRelabeling(expr);
	return IsA(expr, Var) && ((const Var *) expr)->varno == match->varno &&
		   ((const Var *) expr)->varattno == match->column->attnum;
}

/* Looks through the casts that assigning to the column has added. */
static Expr *
strip_casts(Expr *expr)
{
	for (;;)
	{
		if (IsA(expr, RelabelType))
			expr = ((RelabelType *) expr)->arg;
		else if (IsA(expr, FuncExpr) &&
				 ((FuncExpr *) expr)->funcid < FirstGenbkiObjectId &&
				 ((FuncExpr *) expr)->funcformat == COERCE_IMPLICIT_CAST)
			expr = linitial(((FuncExpr *) expr)->args);
		else
			return expr;
	}
}

static bool
is_zero(const Expr *expr)
{
	const Const *constant = (const Const *) expr;

	if (!IsA(expr, Const) || constant->constisnull)
		return false;
	if (constant->consttype == INTERVALOID)
	{
		const Interval *interval = DatumGetIntervalP(constant->constvalue);

		return interval->month == 0 && interval->day == 0 && interval->time == 0;
	}

	/* Not 0.00, which would give a sum its scale. */
	return strcmp(DynPrintValue(constant->consttype, constant->constvalue), "0") == 0;
}

/* The column, or coalesce(column, 0). A smallint is widened for that. */
static bool
is_summand(Match *match, Expr *expr)
{
	const CoalesceExpr *coalesce = (const CoalesceExpr *) expr;

	match->action = DYN_ACTION_ADD;
	if (!IsA(expr, CoalesceExpr))
		return is_column(match, expr);
	match->action = DYN_ACTION_ADD_TO_ZERO;
	return list_length(coalesce->args) == 2 &&
		   is_column(match, strip_casts(linitial(coalesce->args))) &&
		   is_zero(lsecond(coalesce->args));
}

static Expr *
convert(Expr *operand, Oid type, int32 typmod)
{
	return (Expr *) coerce_to_target_type(NULL, (Node *) operand,
										  exprType((Node *) operand), type, typmod,
										  COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
}

static Expr *
match_sum(Match *match, const OpExpr *sum)
{
	SumType type = find_sum_type(match->column->atttypid);
	Oid operand_type = DynOperandType(DYN_ACTION_ADD, type.type);
	const char *name;
	Expr *operand;

	if (!IsA(sum, OpExpr) || sum->opno >= FirstGenbkiObjectId ||
		list_length(sum->args) != 2 ||
		find_sum_type(sum->opresulttype).family != type.family)
		return NULL;

	name = get_opname(sum->opno);
	if (strcmp(name, "+") == 0 && is_summand(match, lsecond(sum->args)))
		return convert(linitial(sum->args), operand_type, -1);
	if ((strcmp(name, "+") != 0 && strcmp(name, "-") != 0) ||
		!is_summand(match, linitial(sum->args)))
		return NULL;

	operand = convert(lsecond(sum->args), operand_type, -1);
	if (operand == NULL || name[0] == '+')
		return operand;
	return (Expr *) makeFuncExpr(type.negate, operand_type, list_make1(operand),
								 InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
}

/* The other of two arguments, of which one is the column. */
static Expr *
match_arguments(const Match *match, const List *arguments, bool commutes)
{
	Expr *other = NULL;

	if (list_length(arguments) != 2)
		return NULL;
	if (is_column(match, linitial(arguments)))
		other = lsecond(arguments);
	else if (commutes && is_column(match, lsecond(arguments)))
		other = linitial(arguments);
	return other != NULL
			   ? convert(other, match->column->atttypid, match->column->atttypmod)
			   : NULL;
}

static Expr *
match_extreme(Match *match, const MinMaxExpr *extreme, MinMaxOp op)
{
	Oid type = match->column->atttypid;

	if (!IsA(extreme, MinMaxExpr) || extreme->op != op ||
		extreme->inputcollid != match->column->attcollation ||
		(extreme->minmaxtype != type &&
		 !(type == VARCHAROID && extreme->minmaxtype == TEXTOID)))
		return NULL;
	match->action = op == IS_LEAST ? DYN_ACTION_MIN : DYN_ACTION_MAX;
	return match_arguments(match, extreme->args, true);
}

static bool
is_dict_sum(const FuncExpr *call)
{
	return IsA(call, FuncExpr) && DynIsOwnFunction(call->funcid, "dict_sum");
}

static Expr *
match_aggregate(Match *match, Expr *expr, DynAggregate aggregate)
{
	switch (aggregate)
	{
		case DYN_AGGREGATE_SUM:
			return match_sum(match, (const OpExpr *) expr);
		case DYN_AGGREGATE_MIN:
			return match_extreme(match, (const MinMaxExpr *) expr, IS_LEAST);
		case DYN_AGGREGATE_MAX:
			return match_extreme(match, (const MinMaxExpr *) expr, IS_GREATEST);
		case DYN_AGGREGATE_FIRST:
			match->action = DYN_ACTION_FIRST;
			return IsA(expr, CoalesceExpr)
					   ? match_arguments(match, ((const CoalesceExpr *) expr)->args,
										 false)
					   : NULL;
		case DYN_AGGREGATE_DICT_SUM:
			match->action = DYN_ACTION_DICT_SUM;
			return is_dict_sum((const FuncExpr *) expr)
					   ? match_arguments(match, ((const FuncExpr *) expr)->args, true)
					   : NULL;
		case DYN_AGGREGATE_NONE:
			break;
	}
	return NULL;
}

bool
DynIsRepeatable(Expr *expr)
{
	return !contain_subplans((Node *) expr) && !contain_volatile_functions((Node *) expr);
}

Expr *
DynMatchDelta(Expr *assigned, int varno, const FormData_pg_attribute *column,
			  DynAggregate aggregate, DynAction *action)
{
	Match match = {.varno = varno, .column = column};
	Expr *operand = match_aggregate(&match, strip_casts(assigned), aggregate);

	*action = match.action;
	return operand != NULL && DynIsRepeatable(operand) ? operand : NULL;
}
