/*
 * key_info.c
 *	  A key as the planner sees it.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "utils/typcache.h"

#include "src/fdw/key_info.h"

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
DynDescribeTableKey(DynKeyInfo *info, RelOptInfo *rel, const DynSchema *schema)
{
	*info = (DynKeyInfo){.rel = rel, .nkeys = schema->nkeys};
	info->keys = palloc(sizeof(DynPlannerKey) * schema->nkeys);
	for (int i = 0; i < schema->nkeys; i++)
	{
		const DynKeyColumn *column = &schema->keys[i];
		Form_pg_attribute attribute = TupleDescAttr(schema->desc, column->attnum - 1);

		describe_column(&info->keys[i], column,
						(Expr *) makeVar((int) rel->relid, column->attnum,
										 attribute->atttypid, attribute->atttypmod,
										 attribute->attcollation, 0));
	}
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

	while (IsA(expr, RelabelType))
		expr = ((const RelabelType *) expr)->arg;
	attnum = info->column_of != NULL ? info->column_of(info->rel, expr)
									 : column_of_var(info->rel, expr);

	for (int i = 0; i < info->nkeys; i++)
	{
		const Expr *key = info->keys[i].expr;

		if (IsA(key, Var) ? ((const Var *) key)->varattno == attnum : equal(key, expr))
			return i;
	}
	return -1;
}
