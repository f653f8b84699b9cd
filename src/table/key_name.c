/*
 * key_name.c
 *	  The constraint that names a dynamic table's key.
 */
#include "postgres.h"

#include "nodes/primnodes.h"

#include "src/table/key_name.h"

bool
DynCheckNamesKey(const ConstrCheck *check)
{
	const Const *value;

	/* This runs for every statement, so parse only what can be a constant. */
	if (!check->ccnoinherit || strncmp(check->ccbin, "{CONST", strlen("{CONST")) != 0)
		return false;
	value = castNode(Const, stringToNode(check->ccbin));
	return !value->constisnull && DatumGetBool(value->constvalue);
}

char *
DynKeyConstraintName(Relation rel)
{
	const TupleConstr *constraints = RelationGetDescr(rel)->constr;

	for (int i = 0; constraints != NULL && i < constraints->num_check; i++)
	{
		if (DynCheckNamesKey(&constraints->check[i]))
			return pstrdup(constraints->check[i].ccname);
	}
	return NULL;
}
