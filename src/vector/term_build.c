/*
 * term_build.c
 *	  Finds the parts of an expression that have kernels.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/stratnum.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "src/runtime/compat.h"
#include "src/table/schema.h"
#include "src/vector/term.h"
#include "src/vector/top.h"

/* A longer list is faster through the executor's hash table. */
#define MAX_UNROLLED_LIST 16

/* An expression may give each row a copy of a constant. */
#define MAX_COPIED_CONSTANT 256

void
DynEvaluatorInit(DynEvaluator *evaluator, EState *estate, PlanState *parent,
				 TupleDesc desc)
{
	TupleTableSlot *slot = ExecInitExtraTupleSlot(estate, desc, &TTSOpsVirtual);

	*evaluator =
		(DynEvaluator){CurrentMemoryContext, parent, CreateExprContext(estate), 1};
	evaluator->rows->ecxt_scantuple = ExecStoreAllNullTuple(slot);
}

static bool
has_foreign_node(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varattno <= 0 || ((Var *) node)->varlevelsup > 0;
	return IsA(node, SubPlan) || IsA(node, AlternativeSubPlan) ||
		   IsA(node, PlaceHolderVar) || IsA(node, GroupingFunc) ||
		   IsA(node, CurrentOfExpr) ||
		   expression_tree_walker(node, has_foreign_node, context);
}

bool
DynIsVectorizable(Node *expr)
{
	return !has_foreign_node(expr, NULL) && !contain_volatile_functions(expr) &&
		   !expression_returns_set(expr);
}

static bool
collect_columns(Node *node, Bitmapset **columns)
{
	if (node != NULL && IsA(node, Var))
		*columns = bms_add_member(*columns, ((Var *) node)->varattno - 1);
	return expression_tree_walker(node, collect_columns, columns);
}

int
DynColumnsRead(Node *expr, int **columns)
{
	Bitmapset *set = NULL;
	int count = 0;

	(void) collect_columns(expr, &set);
	*columns = palloc(sizeof(int) * bms_num_members(set));
	for (int column = -1; (column = bms_next_member(set, column)) >= 0;)
		(*columns)[count++] = column;
	return count;
}

static bool
may_inflate(Oid function, void *context)
{
	static const char *const modest[] = {
		"lower",	  "upper", "initcap", "left",  "right", "substr", "substring",
		"split_part", "btrim", "ltrim",	  "rtrim", "md5",	"text",	  "varchar"};
	const char *name = get_func_name(function);

	for (size_t i = 0; i < lengthof(modest) && function < FirstGenbkiObjectId; i++)
	{
		if (strcmp(name, modest[i]) == 0)
			return false;
	}
	return true;
}

static bool
is_unbounded(Node *node, void *context)
{
	DynColumnShape shape;

	if (node == NULL || IsA(node, List) || IsA(node, CaseWhen))
		return expression_tree_walker(node, is_unbounded, context);
	shape = DynShapeOfType(exprType(node));
	if (shape.length != -1 || shape.type == DYN_TYPE_NUMERIC || IsA(node, Var))
		return shape.length < -1;
	if (IsA(node, Const))
		return !((Const *) node)->constisnull &&
			   toast_raw_datum_size(((Const *) node)->constvalue) > MAX_COPIED_CONSTANT;
	if (IsA(node, FuncExpr)
			? check_functions_in_node(node, may_inflate, NULL)
			: !(IsA(node, RelabelType) || IsA(node, CaseExpr) || IsA(node, CoalesceExpr)))
		return true;
	return expression_tree_walker(node, is_unbounded, context);
}

bool
DynHasBoundedValues(Expr *expr)
{
	/* One that is constant as a whole is held once. */
	if (expr != NULL && !contain_var_clause((Node *) expr))
		return get_typlen(exprType((Node *) expr)) >= -1;
	return !is_unbounded((Node *) expr, NULL);
}

static bool
are_numbers_alike(Oid left, Oid right)
{
	return (DynIsIntegerType(left) && DynIsIntegerType(right)) ||
		   (DynIsFloatType(left) && DynIsFloatType(right)) ||
		   (left == NUMERICOID && right == NUMERICOID);
}

int
DynOutcomesOf(Oid opno, Oid collation)
{
	static const int by_strategy[] = {
		[BTLessStrategyNumber] = DYN_IF_LESS,
		[BTLessEqualStrategyNumber] = DYN_IF_LESS | DYN_IF_EQUAL,
		[BTEqualStrategyNumber] = DYN_IF_EQUAL,
		[BTGreaterEqualStrategyNumber] = DYN_IF_EQUAL | DYN_IF_GREATER,
		[BTGreaterStrategyNumber] = DYN_IF_GREATER};
	Oid left;
	Oid right;
	Oid family;
	int outcomes;

	op_input_types(opno, &left, &right);
	if (opno >= FirstGenbkiObjectId ||
		!(are_numbers_alike(left, right) ||
		  (left == right && (left == TEXTOID || DynSortsAsNumber(left)))))
		return 0;

	family = lookup_type_cache(left, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	outcomes = by_strategy[get_op_opfamily_strategy(opno, family)];
	if (get_op_opfamily_strategy(get_negator(opno), family) == BTEqualStrategyNumber)
		outcomes = DYN_IF_LESS | DYN_IF_GREATER;
	if (left != TEXTOID)
		return outcomes;
	return (outcomes == DYN_IF_EQUAL || outcomes == (DYN_IF_LESS | DYN_IF_GREATER)) &&
				   OidIsValid(collation) && get_collation_isdeterministic(collation)
			   ? outcomes
			   : 0;
}

/* A DynArithmetic, or -1. */
static int
arithmetic_of(Oid opno)
{
	static const char symbols[] = "+-*/%";
	const char *name = get_opname(opno);
	const char *symbol = name[1] == '\0' ? strchr(symbols, name[0]) : NULL;
	Oid left;
	Oid right;

	op_input_types(opno, &left, &right);
	if (opno >= FirstGenbkiObjectId || symbol == NULL ||
		!are_numbers_alike(left, right) ||
		(left == NUMERICOID && symbol - symbols >= DYN_DIVIDE))
		return -1;
	return (int) (symbol - symbols);
}

static bool
has_cast_kernel(Oid function)
{
	static const Oid casts[] = {
		F_INT4_INT2,   F_INT8_INT2,	   F_INT2_INT4,		F_INT8_INT4,	 F_INT2_INT8,
		F_INT4_INT8,   F_NUMERIC_INT2, F_NUMERIC_INT4,	F_NUMERIC_INT8,	 F_FLOAT8_INT2,
		F_FLOAT8_INT4, F_FLOAT8_INT8,  F_FLOAT8_FLOAT4, F_DATE_TIMESTAMP};

	for (size_t i = 0; i < lengthof(casts); i++)
	{
		if (casts[i] == function)
			return true;
	}
	return false;
}

/* Only a pattern that ends in its escape character can raise an error. */
static bool
is_harmless_match(const OpExpr *match)
{
	Oid function = get_opcode(match->opno);
	const Const *pattern = llast(match->args);
	const text *bytes;

	if ((function != F_TEXTLIKE && function != F_TEXTNLIKE && function != F_TEXTICLIKE &&
		 function != F_TEXTICNLIKE) ||
		!IsA(pattern, Const) || pattern->constisnull || !OidIsValid(match->inputcollid) ||
		!get_collation_isdeterministic(match->inputcollid))
		return false;
	bytes = DatumGetTextPP(pattern->constvalue);
	return VARSIZE_ANY_EXHDR(bytes) == 0 ||
		   VARDATA_ANY(bytes)[VARSIZE_ANY_EXHDR(bytes) - 1] != '\\';
}

static bool
is_harmless_operator(Oid opno, Oid collation)
{
	return DynOutcomesOf(opno, collation) != 0 ||
		   (opno < FirstGenbkiObjectId && get_func_leakproof(get_opcode(opno)));
}

/* Could it raise an error, give a value away, or read a table? */
static bool
may_harm(Node *node, void *context)
{
	switch (node != NULL ? nodeTag(node) : T_List)
	{
		case T_OpExpr:
			if (!is_harmless_operator(((OpExpr *) node)->opno,
									  exprInputCollation(node)) &&
				!is_harmless_match((OpExpr *) node))
				return true;
			break;
		case T_ScalarArrayOpExpr:
			if (!is_harmless_operator(((ScalarArrayOpExpr *) node)->opno,
									  exprInputCollation(node)))
				return true;
			break;
		case T_List:
		case T_Var:
		case T_Const:
		case T_RelabelType:
		case T_BoolExpr:
		case T_BooleanTest:
			break;
		case T_NullTest:
			if (((NullTest *) node)->argisrow)
				return true;
			break;
		case T_Param: /* this kind holds the place of a constant */
			return ((Param *) node)->paramkind != PARAM_SUBLINK;
		default:
			return true;
	}
	return expression_tree_walker(node, may_harm, context);
}

static bool
has_list_test(Node *node, void *context)
{
	return node != NULL && (IsA(node, ScalarArrayOpExpr) ||
							expression_tree_walker(node, has_list_test, context));
}

/* "x = ANY (a, b)" as "x = a OR x = b", if that is better; otherwise NULL. */
static Expr *
unroll_list(const ScalarArrayOpExpr *test)
{
	const Const *list = lsecond(test->args);
	List *comparisons = NIL;
	ArrayIterator elements;
	ArrayType *array;
	Datum value;
	bool isnull;
	int16 length;
	bool by_value;

	if (!IsA(list, Const) || has_list_test(linitial(test->args), NULL) ||
		list->constisnull || DynOutcomesOf(test->opno, test->inputcollid) == 0)
		return NULL;
	array = DatumGetArrayTypeP(list->constvalue);
	if (ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) > MAX_UNROLLED_LIST)
		return NULL;

	get_typlenbyval(ARR_ELEMTYPE(array), &length, &by_value);
	elements = array_create_iterator(array, 0, NULL);
	while (array_iterate(elements, &value, &isnull))
	{
		Const *element = makeConst(ARR_ELEMTYPE(array), -1, list->constcollid, length,
								   value, isnull, by_value);
		Expr *comparison = make_opclause(test->opno, BOOLOID, false, linitial(test->args),
										 (Expr *) element, InvalidOid, test->inputcollid);

		set_opfuncid((OpExpr *) comparison);
		comparisons = lappend(comparisons, comparison);
	}
	if (list_length(comparisons) < 2)
		return NULL;
	return test->useOr ? make_orclause(comparisons) : make_andclause(comparisons);
}

static List *
classify_operator(DynTerm *term, const OpExpr *operator)
{
	term->op = DynOutcomesOf(operator->opno, operator->inputcollid);
	if (term->op == 0)
	{
		term->op = arithmetic_of(operator->opno);
		if (term->op >= 0)
			term->kind = DYN_TERM_ARITHMETIC;
	}
	else if (DynHasBoundedValues(linitial(operator->args)) &&
			 DynHasBoundedValues(lsecond(operator->args)))
		term->kind = DYN_TERM_COMPARISON;
	return operator->args;
}

static List *
classify_case(DynTerm *term, const CaseExpr *choice)
{
	List *args = NIL;
	ListCell *cell;

	if (choice->arg != NULL || DynShapeOf(term)->type == DYN_TYPE_BYTES)
		return NIL;
	term->kind = DYN_TERM_CASE;
	foreach (cell, choice->args)
		args = lappend(lappend(args, lfirst_node(CaseWhen, cell)->expr),
					   lfirst_node(CaseWhen, cell)->result);
	return lappend(args, choice->defresult);
}

static List *
classify_null_test(DynTerm *term, const NullTest *test)
{
	NullTest *positive;

	if (test->argisrow || !DynHasBoundedValues(test->arg))
		return NIL;
	term->kind = test->nulltesttype == IS_NULL ? DYN_TERM_IS_NULL : DYN_TERM_NOT;
	if (term->kind == DYN_TERM_IS_NULL)
		return list_make1(test->arg);
	positive = makeNode(NullTest);
	*positive = *test;
	positive->nulltesttype = IS_NULL;
	return list_make1(positive);
}

/* Changes the kind from opaque if there is a kernel, and returns its arguments. */
static List *
classify(DynTerm *term, Expr *expr)
{
	static const DynTermKind connectives[] = {
		[AND_EXPR] = DYN_TERM_AND, [OR_EXPR] = DYN_TERM_OR, [NOT_EXPR] = DYN_TERM_NOT};

	switch (expr != NULL ? nodeTag(expr) : T_Invalid)
	{
		case T_Var:
			term->kind = DYN_TERM_COLUMN;
			return NIL;
		case T_OpExpr:
			return classify_operator(term, (OpExpr *) expr);
		case T_ScalarArrayOpExpr:
			return classify(term, unroll_list((ScalarArrayOpExpr *) expr));
		case T_FuncExpr:
			if (has_cast_kernel(((FuncExpr *) expr)->funcid))
				term->kind = DYN_TERM_CAST;
			return ((FuncExpr *) expr)->args;
		case T_CaseExpr:
			return classify_case(term, (CaseExpr *) expr);
		case T_CoalesceExpr:
			if (DynShapeOf(term)->type != DYN_TYPE_BYTES)
				term->kind = DYN_TERM_COALESCE;
			return ((CoalesceExpr *) expr)->args;
		case T_NullTest:
			return classify_null_test(term, (NullTest *) expr);
		case T_BoolExpr:
			term->kind = connectives[((BoolExpr *) expr)->boolop];
			return ((BoolExpr *) expr)->args;
		default:
			return NIL;
	}
}

/* An OID in a key is not sign-extended, so it is not the integer that it is cast to. */
Expr *
DynStripLabels(Expr *expr)
{
	while (IsA(expr, RelabelType))
	{
		Expr *arg = ((RelabelType *) expr)->arg;
		Oid type = getBaseType(exprType((Node *) arg));

		if (type != getBaseType(exprType((Node *) expr)) &&
			(type != VARCHAROID || exprType((Node *) expr) != TEXTOID))
			break;
		expr = arg;
	}
	return expr;
}

static bool
is_condition(const DynTerm *term, int position, int nargs)
{
	return term->kind >= DYN_TERM_NOT ||
		   (term->kind == DYN_TERM_CASE && position % 2 == 0 && position + 1 < nargs);
}

/* A test's value takes two passes, so tests as operands would double the time at each
 * level. */
static DynTerm *
build_term(DynEvaluator *evaluator, Expr *expr, bool is_operand)
{
	DynTerm *term = palloc0(sizeof(DynTerm));
	DynBuffer empty = {.context = CurrentMemoryContext};
	List *args;
	ListCell *cell;

	check_stack_depth();
	*term = (DynTerm){.evaluator = evaluator,
					  .expr = DynStripLabels(expr),
					  .is_harmless = !may_harm((Node *) expr, NULL),
					  .integers = empty,
					  .operands = {empty, empty},
					  .marks = {empty, empty, empty, empty}};
	DynBuilderInit(&term->builder, exprType((Node *) expr));
	term->ncolumns = DynColumnsRead((Node *) expr, &term->columns);
	term->kind = term->ncolumns > 0 ? DYN_TERM_OPAQUE : DYN_TERM_CONSTANT;
	if (term->ncolumns == 0 ||
		(is_operand && exprType((Node *) expr) == BOOLOID && !IsA(term->expr, Var)))
		return term;
	args = classify(term, term->expr);
	foreach (cell, term->kind > DYN_TERM_OPAQUE ? args : NIL)
		term->args = lappend(term->args,
							 build_term(evaluator, lfirst(cell),
										!is_condition(term, foreach_current_index(cell),
													  list_length(args))));
	return term;
}

DynTerm *
DynBuildTerm(DynEvaluator *evaluator, Expr *expr)
{
	DynTerm *term = build_term(evaluator, expr, false);

	/* This checks the privileges, also of functions that kernels stand in for. */
	term->state = ExecInitExpr(term->expr, evaluator->parent);
	return term;
}

static bool
has_opaque(const DynTerm *term, bool harmless_too)
{
	ListCell *cell;

	foreach (cell, term->args)
	{
		if (has_opaque(lfirst(cell), harmless_too))
			return true;
	}
	if (term->kind == DYN_TERM_CONSTANT)
		return !harmless_too && !term->is_harmless;
	return term->kind == DYN_TERM_OPAQUE && (harmless_too || !term->is_harmless);
}

bool
DynMaySpeculate(Expr *expr)
{
	return !has_opaque(build_term(NULL, expr, false), false);
}

bool
DynHasKernels(Expr *expr)
{
	return !has_opaque(build_term(NULL, expr, false), true);
}
