/*
 * key_info.c
 *	  The key of a table or of an index, as the planner sees it.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteManip.h"
#include "utils/typcache.h"

#include "src/fdw/expression.h"
#include "src/fdw/key_info.h"
#include "src/runtime/compat.h"

static void
describe_column(DynPlannerKey *key, const DynKeyColumn *column, Expr *expr)
{
	const TypeCacheEntry *type =
		lookup_type_cache(column->type, TYPECACHE_BTREE_OPFAMILY | TYPECACHE_LT_OPR);

	*key = (DynPlannerKey){.expr = expr,
						   .collation = column->collation,
						   .opfamily = type->btree_opf,
						   .opcintype = type->btree_opintype,
						   .less_than = type->lt_opr,
						   .ordered = column->ordered};
}

void
DynDescribeTableColumn(DynPlannerKey *key, const RelOptInfo *rel, const DynSchema *schema,
					   const DynKeyColumn *column)
{
	Form_pg_attribute attribute = TupleDescAttr(schema->desc, column->attnum - 1);

	describe_column(key, column,
					(Expr *) makeVar((int) rel->relid, column->attnum,
									 attribute->atttypid, attribute->atttypmod,
									 attribute->attcollation, 0));
}

void
DynDescribeTableKey(DynKeyInfo *info, RelOptInfo *rel, const DynSchema *schema)
{
	*info = (DynKeyInfo){.rel = rel, .nkeys = schema->nkeys};
	info->keys = palloc(sizeof(DynPlannerKey) * schema->nkeys);
	for (int i = 0; i < schema->nkeys; i++)
		DynDescribeTableColumn(&info->keys[i], rel, schema, &schema->keys[i]);
}

static void *
copy_for_rel(const void *node, const RelOptInfo *rel)
{
	Node *copy = copyObjectImpl(node);

	ChangeVarNodes(copy, 1, (int) rel->relid, 0);
	return copy;
}

void
DynDescribeIndexKey(DynKeyInfo *info, const DynKeyInfo *table, const DynIndex *index,
					bool trusts_not_null)
{
	int whole = index->ncolumns + (index->is_unique ? 0 : table->nkeys);

	*info = (DynKeyInfo){.rel = table->rel,
						 .nkeys = index->unfolds ? 1 : Min(whole, INDEX_MAX_KEYS),
						 .index = DynIndexId(index),
						 .nindexed = index->ncolumns,
						 .is_unique = index->is_unique,
						 .unfolds = index->unfolds,
						 .predicate = copy_for_rel(index->predicate, table->rel)};
	info->is_prefix = info->nkeys < whole;

	info->keys = palloc(sizeof(DynPlannerKey) * info->nkeys);
	for (int i = 0; i < index->ncolumns; i++)
	{
		const DynIndexColumn *column = &index->columns[i];
		AttrNumber attnum = column->key.attnum;
		DynPlannerKey *key = &info->keys[i];

		describe_column(key, &column->key,
						copy_for_rel(DynWithoutRelabeling(column->expr), table->rel));
		key->descending = column->descending;
		key->nulls_first = column->nulls_first;
		key->nullable = !trusts_not_null || attnum == InvalidAttrNumber ||
						!DynIsNotNull(RelationGetDescr(index->table->rel), attnum);
	}
	for (int i = index->ncolumns; i < info->nkeys; i++)
		info->keys[i] = table->keys[i - index->ncolumns];

	for (int attnum = -1; (attnum = bms_next_member(index->covered, attnum)) >= 0;)
		info->covered =
			bms_add_member(info->covered, attnum - FirstLowInvalidHeapAttributeNumber);
}

static AttrNumber
column_of_var(const RelOptInfo *rel, const Expr *expr)
{
	const Var *var = (const Var *) expr;

	if (!IsA(expr, Var) || var->varno != (int) rel->relid || var->varlevelsup != 0)
		return InvalidAttrNumber;
	return var->varattno;
}

int
DynKeyColumnOf(const DynKeyInfo *info, const Expr *expr)
{
	AttrNumber attnum;

	expr = DynWithoutRelabeling(expr);
	attnum = info->column_of != NULL ? info->column_of(info->rel, expr)
									 : column_of_var(info->rel, expr);

	for (int i = 0; i < info->nkeys; i++)
	{
		const Expr *key = info->keys[i].expr;

		if (IsA(key, Var) ? ((const Var *) key)->varattno == attnum : equal(key, expr))
			return i;
	}
	for (int i = 0; i < list_length(info->inputs); i++)
	{
		if (list_nth_int(info->inputs, i) == attnum)
			return DynFirstInput(info->nkeys) + i;
	}
	return -1;
}
