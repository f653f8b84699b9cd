/*
 * key_name.c
 *	  The constraints that name a dynamic table's keys.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "nodes/primnodes.h"
#include "utils/lsyscache.h"

#include "src/table/key_name.h"

static bool
names_key(const ConstrCheck *check)
{
	const Const *value;

	/* This runs for every statement, so parse only what can be a constant. */
	if (!check->ccnoinherit || strncmp(check->ccbin, "{CONST", strlen("{CONST")) != 0)
		return false;
	value = castNode(Const, stringToNode(check->ccbin));
	return !value->constisnull && DatumGetBool(value->constvalue);
}

static bool
names_unique_index(const ConstrCheck *check)
{
	Oid function;

	if (!check->ccnoinherit ||
		strncmp(check->ccbin, "{FUNCEXPR", strlen("{FUNCEXPR")) != 0)
		return false;
	function = castNode(FuncExpr, stringToNode(check->ccbin))->funcid;
	return get_func_namespace(function) == get_namespace_oid("dyntable", true) &&
		   strcmp(get_func_name(function), DYN_UNIQUE_FUNCTION) == 0;
}

bool
DynCheckIsOnlyName(const ConstrCheck *check)
{
	return names_key(check) || names_unique_index(check);
}

List *
DynUniqueConstraintNames(Relation rel)
{
	const TupleConstr *constraints = RelationGetDescr(rel)->constr;
	List *names = NIL;

	for (int i = 0; constraints != NULL && i < constraints->num_check; i++)
	{
		if (names_unique_index(&constraints->check[i]))
			names = lappend(names, makeString(pstrdup(constraints->check[i].ccname)));
	}
	return names;
}

char *
DynKeyConstraintName(Relation rel)
{
	const TupleConstr *constraints = RelationGetDescr(rel)->constr;

	for (int i = 0; constraints != NULL && i < constraints->num_check; i++)
	{
		if (names_key(&constraints->check[i]))
			return pstrdup(constraints->check[i].ccname);
	}
	return NULL;
}
