/*
 * conversion.c
 *	  What make_dynamic() and make_static(), in control/, cannot do in SQL.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "src/runtime/compat.h"
#include "src/table/options.h"
#include "src/table/table.h"

PG_FUNCTION_INFO_V1(dyntable_key_definition);
PG_FUNCTION_INFO_V1(dyntable_storage_of);
PG_FUNCTION_INFO_V1(dyntable_conversion_lock);

Datum
dyntable_key_definition(PG_FUNCTION_ARGS)
{
	List *columns = DynParseKeyOption(text_to_cstring(PG_GETARG_TEXT_PP(0)));

	PG_RETURN_TEXT_P(
		cstring_to_text(psprintf("PRIMARY KEY (%s)", DynFormatKeyOption(columns))));
}

Datum
dyntable_storage_of(PG_FUNCTION_ARGS)
{
	Oid storage_id = DynStorageOfTable(PG_GETARG_OID(0));

	PG_RETURN_OID(OidIsValid(storage_id) ? storage_id : PG_GETARG_OID(0));
}

Datum
dyntable_conversion_lock(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);

	PreventCommandIfReadOnly("conversion");
	if (get_rel_name(relid) != NULL && DynOwnsRelation(relid))
		LockRelationOid(relid, AccessExclusiveLock);
	PG_RETURN_VOID();
}
