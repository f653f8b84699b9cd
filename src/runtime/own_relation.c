/*
 * own_relation.c
 *	  Finds the relations in the extension's schema.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/lsyscache.h"

#include "src/runtime/own_relation.h"

/* Not by RangeVar: a role needs no rights on our schema to use its tables. */
Oid
DynFindOwnRelation(const char *name)
{
	return get_relname_relid(name, get_namespace_oid("dyntable", true));
}

Oid
DynRequireOwnRelation(const char *name)
{
	Oid relid = DynFindOwnRelation(name);

	if (!OidIsValid(relid))
		ereport(
			ERROR,
			(errcode(ERRCODE_UNDEFINED_TABLE),
			 errmsg("relation \"dyntable.%s\" does not exist", name),
			 errhint(
				 "It belongs to extension \"dyntable_fdw\", and must keep its name.")));
	return relid;
}
