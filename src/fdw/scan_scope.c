/*
 * scan_scope.c
 *	  Tells a scan which columns it needs, and which rows its filter will reject.
 *
 * Each column is matched against the clauses as if it were a key of its own. The clauses
 * stay in the filter, so a condition may admit more rows than they do, but never fewer.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "src/fdw/expression.h"
#include "src/fdw/key_match.h"
#include "src/fdw/key_value.h"
#include "src/fdw/scan_scope.h"
#include "src/table/shape.h"

enum
{
	SIEVE_ATTNUM,
	SIEVE_OPERATOR,
	SIEVE_COLUMN_TYPE,
	SIEVE_VALUE_TYPE,
	SIEVE_VALUE
};

/* The test for a comparison, or -1. */
static int
test_of(DynKeyOperator op)
{
	switch (op)
	{
		case DYN_KEY_LESS:
			return DYN_TEST_LESS;
		case DYN_KEY_LESS_EQUAL:
			return DYN_TEST_LESS_EQUAL;
		case DYN_KEY_EQUAL:
		case DYN_KEY_EQUAL_ANY:
			return DYN_TEST_EQUAL;
		case DYN_KEY_GREATER_EQUAL:
		case DYN_KEY_LIKE:
		case DYN_KEY_STARTS_WITH:
			return DYN_TEST_GREATER_EQUAL;
		case DYN_KEY_GREATER:
			return DYN_TEST_GREATER;
		case DYN_KEY_IS_NULL:
			return DYN_TEST_IS_NULL;
		case DYN_KEY_IS_NOT_NULL:
			return DYN_TEST_IS_NOT_NULL;
		default:
			return -1;
	}
}

static bool
can_test(DynKeyOperator op, DynComparison comparison)
{
	int test = test_of(op);

	return test >= 0 && (comparison == DYN_COMPARES_ORDER || test == DYN_TEST_EQUAL ||
						 test >= DYN_TEST_IS_NULL);
}

static bool
varies_by_row(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Param))
		return ((const Param *) node)->paramkind != PARAM_EXTERN;
	return IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, SubPlan) ||
		   IsA(node, AlternativeSubPlan) ||
		   expression_tree_walker(node, varies_by_row, context);
}

static bool
is_set_by_initplan(const PlannerInfo *root, const Param *param)
{
	ListCell *cell;

	for (; root != NULL && param->paramkind == PARAM_EXEC; root = root->parent_root)
	{
		foreach (cell, root->init_plans)
		{
			if (list_member_int(lfirst_node(SubPlan, cell)->setParam, param->paramid))
				return true;
		}
	}
	return false;
}

/*
 * The value is computed before any row is tested, so it must raise no error that an
 * earlier clause would have prevented. The planner itself runs stable functions of
 * constants.
 */
bool
DynIsSafeValue(const PlannerInfo *root, Expr *value)
{
	value = unconstify(Expr *, DynWithoutRelabeling(value));
	if (IsA(value, Param))
		return !is_set_by_initplan(root, (const Param *) value);
	return IsA(value, Var) || !varies_by_row((Node *) value, NULL);
}

static List *
sieve_column(PlannerInfo *root, RelOptInfo *rel, const DynSchema *schema,
			 AttrNumber attnum, RestrictInfo *clause, List **values)
{
	DynPlannerKey key;
	DynKeyInfo info = {.rel = rel, .nkeys = 1, .keys = &key};
	DynKeyColumn column;
	DynComparison comparison = DynComparisonOf(schema, attnum, &column);
	const DynKeyMatch *match;
	List *sieve = NIL;
	ListCell *cell;

	if (comparison == DYN_COMPARES_NOT)
		return NIL;
	DynDescribeTableColumn(&key, rel, schema, &column);
	key.nullable = true;
	match = DynMatchKey(root, &info, list_make1(clause));

	foreach (cell, list_length(match->arms) == 1 ? linitial(match->arms) : NIL)
	{
		const DynMatchedCondition *matched = lfirst(cell);
		const DynKeyCondition *condition = &matched->condition;

		if (!can_test(condition->op, comparison) || !DynIsSafeValue(root, matched->value))
			continue;
		sieve =
			lappend(sieve, list_make5_oid(attnum, condition->op, condition->key_type,
										  condition->value_type, list_length(*values)));
		*values = lappend(*values, copyObject(matched->value));
	}
	return sieve;
}

List *
DynPlanSieve(PlannerInfo *root, RelOptInfo *rel, Oid relid, const List *clauses,
			 List **values)
{
	Relation foreign = table_open(relid, NoLock);
	DynTable *table = DynTableOpen(foreign, AccessShareLock);
	List *sieve = NIL;
	ListCell *cell;

	foreach (cell, clauses)
	{
		RestrictInfo *clause = lfirst(cell);
		Bitmapset *columns = NULL;

		pull_varattnos((Node *) clause->clause, rel->relid, &columns);
		for (int member = -FirstLowInvalidHeapAttributeNumber;
			 (member = bms_next_member(columns, member)) >= 0;)
			sieve = list_concat(
				sieve,
				sieve_column(root, rel, table->schema,
							 (AttrNumber) (member + FirstLowInvalidHeapAttributeNumber),
							 clause, values));
	}
	DynTableClose(table);
	table_close(foreign, NoLock);
	return sieve;
}

static DynCell
copy_cell(const DynColumnShape *column, Datum value)
{
	DynCell cell = DynCellOfDatum(column, value);

	cell.bytes = DynCopySlice(cell.bytes);
	return cell;
}

/* A value that the column's type lacks stands beside the nearest that it has. */
static void
add_value(DynCondition *condition, DynCell *cells, const DynColumnShape *column,
		  const DynKeyCondition *source, Datum value)
{
	DynKeyValue nearest = DynConvertKeyValue(source, value);

	if (nearest.side != 0 && condition->test == DYN_TEST_EQUAL)
		return;
	if (nearest.side != 0)
		condition->test = condition->test < DYN_TEST_EQUAL ? DYN_TEST_LESS_EQUAL
														   : DYN_TEST_GREATER_EQUAL;
	cells[condition->ncells++] = copy_cell(column, nearest.datum);
}

static void
add_elements(DynCondition *condition, const DynColumnShape *column,
			 const DynKeyCondition *source, Datum value)
{
	ArrayType *array = DatumGetArrayTypeP(value);
	ArrayIterator elements = array_create_iterator(array, 0, NULL);
	DynCell *cells = palloc_extended(ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) *
										 sizeof(DynCell),
									 MCXT_ALLOC_HUGE);
	bool isnull;

	condition->cells = cells;
	while (array_iterate(elements, &value, &isnull))
	{
		CHECK_FOR_INTERRUPTS();
		if (!isnull)
			add_value(condition, cells, column, source, value);
	}
}

/* Fills one condition or, for a prefix, up to two. Returns how many. */
static int
make_condition(DynCondition *condition, const List *item, const DynShape *shape,
			   const NullableDatum *values)
{
	int index = (int) list_nth_oid(item, SIEVE_ATTNUM) - 1;
	const DynColumnShape *column = &shape->columns[index];
	DynKeyCondition source = {0, (DynKeyOperator) list_nth_oid(item, SIEVE_OPERATOR),
							  list_nth_oid(item, SIEVE_COLUMN_TYPE),
							  list_nth_oid(item, SIEVE_VALUE_TYPE)};
	NullableDatum value = values[list_nth_oid(item, SIEVE_VALUE)];
	DynCell *cells = palloc(2 * sizeof(DynCell));

	*condition = (DynCondition){
		index, column->type, column->length, (DynTest) test_of(source.op), 0, cells};
	if (condition->test >= DYN_TEST_IS_NULL)
		return 1;

	if (value.isnull)
		condition->test = DYN_TEST_EQUAL;
	else if (source.op == DYN_KEY_EQUAL_ANY)
		add_elements(condition, column, &source, value.value);
	else if (source.op != DYN_KEY_LIKE && source.op != DYN_KEY_STARTS_WITH)
		add_value(condition, cells, column, &source, value.value);
	else
	{
		const bytea *prefix = DynRequiredPrefix(&source, value.value);
		const bytea *limit = DynPrefixLimit(prefix);

		cells[condition->ncells++] = DynCellOfDatum(column, PointerGetDatum(prefix));
		if (limit == NULL)
			return 1;
		cells[1] = DynCellOfDatum(column, PointerGetDatum(limit));
		condition[1] = *condition;
		condition[1].test = DYN_TEST_LESS;
		condition[1].cells++;
		return 2;
	}
	return 1;
}

void
DynMakeConditions(DynScope *scope, const List *sieve, const DynShape *shape,
				  const NullableDatum *values)
{
	DynCondition *conditions = palloc(sizeof(DynCondition) * 2 * list_length(sieve));
	ListCell *cell;

	scope->conditions = conditions;
	scope->nconditions = 0;
	foreach (cell, sieve)
		scope->nconditions +=
			make_condition(&conditions[scope->nconditions], lfirst(cell), shape, values);
}
