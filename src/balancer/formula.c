/*
 * formula.c
 *	  Arithmetic SQL expressions over named numbers.
 */
#include "postgres.h"

#include <math.h>

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parser.h"
#include "utils/builtins.h"

#include "src/balancer/formula.h"

/* Also bounds the depth of recursion. */
#define MAX_LENGTH 1000

/* Sums of squares of such values are still finite. */
#define MAX_MAGNITUDE 1e100

typedef enum Operation
{
	OP_CONSTANT,
	OP_VARIABLE,
	OP_BETWEEN,
	OP_AND,
	OP_OR,
	OP_GREATEST,
	OP_LEAST,
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_MODULO,
	OP_LESS,
	OP_NOT_GREATER,
	OP_EQUAL,
	OP_NOT_EQUAL,
	OP_NOT_LESS,
	OP_GREATER,
	OP_COUNT
} Operation;

static const char *const operator_names[OP_COUNT] = {
	[OP_ADD] = "+",			 [OP_SUBTRACT] = "-", [OP_MULTIPLY] = "*",
	[OP_DIVIDE] = "/",		 [OP_MODULO] = "%",	  [OP_LESS] = "<",
	[OP_NOT_GREATER] = "<=", [OP_EQUAL] = "=",	  [OP_NOT_EQUAL] = "<>",
	[OP_NOT_LESS] = ">=",	 [OP_GREATER] = ">"};

struct DynFormula
{
	Operation operation;
	double constant;
	int variable;
	List *operands; /* folded from the left, except for OP_BETWEEN */
};

typedef struct Source
{
	const char *text;
	const DynVocabulary *vocabulary;
} Source;

static DynFormula *compile(Node *node, const Source *source);

/* A position is one in the formula, not in the statement that carried it. */
static void
describe_source(void *arg)
{
	const Source *source = arg;
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(source->text);
	}
	errcontext("%s of a balancer group", source->vocabulary->subject);
}

static int
point_at(const Node *node, const Source *source)
{
	int location = exprLocation(node);

	return location < 0 ? 0
						: errposition(pg_mbstrlen_with_len(source->text, location) + 1);
}

static void
reject_node(const Node *node, const Source *source)
{
	ereport(
		ERROR,
		(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		 errmsg("unsupported expression in a balancer %s", source->vocabulary->subject),
		 errhint(
			 "Use numbers, variables, + - * / %%, greatest, least, comparisons, BETWEEN, AND, OR and NOT."),
		 point_at(node, source)));
}

static double
clamp(double value)
{
	return fmax(fmin(value, MAX_MAGNITUDE), -MAX_MAGNITUDE);
}

static DynFormula *
make_formula(Operation operation, List *operands)
{
	DynFormula *formula = palloc0(sizeof(DynFormula));

	formula->operation = operation;
	formula->operands = operands;
	return formula;
}

static DynFormula *
make_constant(double value)
{
	DynFormula *formula = make_formula(OP_CONSTANT, NIL);

	formula->constant = clamp(value);
	return formula;
}

static DynFormula *
negate(DynFormula *condition)
{
	return make_formula(OP_EQUAL, list_make2(condition, make_constant(0)));
}

static DynFormula *
compile_operands(Operation operation, List *nodes, const Source *source)
{
	List *operands = NIL;
	ListCell *cell;

	/* A prefix operator has no left operand, and 0 will do for one. */
	foreach (cell, nodes)
		operands = lappend(operands, lfirst(cell) != NULL ? compile(lfirst(cell), source)
														  : make_constant(0));
	return make_formula(operation, operands);
}

static DynFormula *
compile_constant(const A_Const *constant)
{
	if (constant->isnull)
		return NULL;
	switch (nodeTag(&constant->val))
	{
		case T_Integer:
			return make_constant(constant->val.ival.ival);
		case T_Boolean:
			return make_constant(constant->val.boolval.boolval);
		case T_Float:
			return make_constant(DatumGetFloat8(
				DirectFunctionCall1(float8in, CStringGetDatum(constant->val.fval.fval))));
		default:
			return NULL;
	}
}

static DynFormula *
compile_variable(const ColumnRef *column, const Source *source)
{
	const DynVocabulary *vocabulary = source->vocabulary;
	DynFormula *formula = make_formula(OP_VARIABLE, NIL);
	const char *name;

	if (list_length(column->fields) != 1 || !IsA(linitial(column->fields), String))
		return NULL;
	name = strVal(linitial(column->fields));
	while (formula->variable < vocabulary->count &&
		   strcmp(vocabulary->names[formula->variable], name) != 0)
		formula->variable++;
	if (formula->variable == vocabulary->count)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
						errmsg("unknown variable \"%s\" in a balancer %s", name,
							   vocabulary->subject),
						errhint("%s", vocabulary->hint),
						point_at((const Node *) column, source)));
	return formula;
}

static DynFormula *
compile_operator(const A_Expr *expr, const Source *source)
{
	Operation last = expr->lexpr != NULL ? OP_GREATER : OP_SUBTRACT;

	if (expr->kind == AEXPR_BETWEEN || expr->kind == AEXPR_NOT_BETWEEN)
	{
		DynFormula *between = compile_operands(
			OP_BETWEEN, lcons(expr->lexpr, castNode(List, expr->rexpr)), source);

		return expr->kind == AEXPR_BETWEEN ? between : negate(between);
	}
	if (expr->kind != AEXPR_OP || list_length(expr->name) != 1)
		return NULL;
	for (Operation operation = OP_ADD; operation <= last; operation++)
	{
		if (strcmp(operator_names[operation], strVal(linitial(expr->name))) == 0)
			return compile_operands(operation, list_make2(expr->lexpr, expr->rexpr),
									source);
	}
	return NULL;
}

static DynFormula *
compile_logic(const BoolExpr *expr, const Source *source)
{
	if (expr->boolop == NOT_EXPR)
		return negate(compile(linitial(expr->args), source));
	return compile_operands(expr->boolop == AND_EXPR ? OP_AND : OP_OR, expr->args,
							source);
}

static DynFormula *
compile(Node *node, const Source *source)
{
	DynFormula *formula = NULL;

	check_stack_depth();
	if (IsA(node, A_Const))
		formula = compile_constant((A_Const *) node);
	else if (IsA(node, ColumnRef))
		formula = compile_variable((ColumnRef *) node, source);
	else if (IsA(node, A_Expr))
		formula = compile_operator((A_Expr *) node, source);
	else if (IsA(node, BoolExpr))
		formula = compile_logic((BoolExpr *) node, source);
	else if (IsA(node, MinMaxExpr))
		formula = compile_operands(((MinMaxExpr *) node)->op == IS_GREATEST ? OP_GREATEST
																			: OP_LEAST,
								   ((MinMaxExpr *) node)->args, source);
	if (formula == NULL)
		reject_node(node, source);
	return formula;
}

/* This mode of the grammar takes all that may follow SELECT. */
static Node *
parse_expression(const Source *source)
{
	List *statements = raw_parser(source->text, RAW_PARSE_PLPGSQL_EXPR);
	SelectStmt *select = castNode(SelectStmt, linitial_node(RawStmt, statements)->stmt);
	SelectStmt *bare = makeNode(SelectStmt);

	bare->targetList = select->targetList;
	if (list_length(select->targetList) != 1 || !equal(select, bare) ||
		linitial_node(ResTarget, select->targetList)->name != NULL)
		ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR),
						errmsg("a balancer %s must be one expression",
							   source->vocabulary->subject)));
	return linitial_node(ResTarget, select->targetList)->val;
}

DynFormula *
DynParseFormula(const char *text, const DynVocabulary *vocabulary)
{
	Source source = {text, vocabulary};
	ErrorContextCallback context = {error_context_stack, describe_source, &source};
	DynFormula *formula;

	if (strlen(text) > MAX_LENGTH)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("a balancer %s cannot be longer than %d bytes",
							   vocabulary->subject, MAX_LENGTH)));
	error_context_stack = &context;
	formula = compile(parse_expression(&source), &source);
	error_context_stack = context.previous;
	return formula;
}

static double
apply(Operation operation, double left, double right)
{
	switch (operation)
	{
		case OP_AND:
			return left != 0 && right != 0;
		case OP_OR:
			return left != 0 || right != 0;
		case OP_GREATEST:
			return Max(left, right);
		case OP_LEAST:
			return Min(left, right);
		case OP_ADD:
			return left + right;
		case OP_SUBTRACT:
			return left - right;
		case OP_MULTIPLY:
			return left * right;
		case OP_DIVIDE:
			return right != 0 ? left / right : 0;
		case OP_MODULO:
			return right != 0 ? fmod(left, right) : 0;
		case OP_LESS:
			return left < right;
		case OP_NOT_GREATER:
			return left <= right;
		case OP_EQUAL:
			return left == right;
		case OP_NOT_EQUAL:
			return left != right;
		case OP_NOT_LESS:
			return left >= right;
		case OP_GREATER:
			return left > right;
		default:
			pg_unreachable();
	}
}

double
DynEvaluateFormula(const DynFormula *formula, const double *variables)
{
	ListCell *cell;
	double value;

	if (formula->operation == OP_CONSTANT)
		return formula->constant;
	if (formula->operation == OP_VARIABLE)
		return clamp(variables[formula->variable]);

	value = DynEvaluateFormula(linitial(formula->operands), variables);
	if (formula->operation == OP_BETWEEN)
		return value >= DynEvaluateFormula(lsecond(formula->operands), variables) &&
			   value <= DynEvaluateFormula(lthird(formula->operands), variables);
	for_each_from (cell, formula->operands, 1)
		value = clamp(apply(formula->operation, value,
							DynEvaluateFormula(lfirst(cell), variables)));
	return value;
}

uint64
DynFormulaVariables(const DynFormula *formula)
{
	uint64 used =
		formula->operation == OP_VARIABLE ? UINT64CONST(1) << formula->variable : 0;
	ListCell *cell;

	foreach (cell, formula->operands)
		used |= DynFormulaVariables(lfirst(cell));
	return used;
}

int
DynFormulaAsVariable(const DynFormula *formula)
{
	return formula->operation == OP_VARIABLE ? formula->variable : -1;
}
