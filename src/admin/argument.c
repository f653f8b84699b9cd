/*
 * argument.c
 *	  Opens the table that an SQL function was given.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "src/admin/argument.h"
#include "src/runtime/compat.h"
#include "src/table/index_file.h"

/* NULL if the table was dropped while we waited for it. */
static DynTable *
open_table(Oid relid, LOCKMODE storage_lock)
{
	Relation rel = try_relation_open(relid, AccessShareLock);

	return rel != NULL ? DynTableOpen(rel, storage_lock) : NULL;
}

static void
reject_missing(Oid relid)
{
	ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
					errmsg("relation with OID %u does not exist", relid)));
}

void
DynRequireDynamicTable(Oid relid)
{
	const char *name = get_rel_name(relid);

	if (name == NULL)
		reject_missing(relid);
	if (!DynIsDynamicTable(relid))
		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
						errmsg("\"%s\" is not a dynamic table", name),
						errhint("The view dyntable.tables lists the dynamic tables.")));
}

void
DynRequireSorted(const DynTable *table)
{
	if (table->schema->nkeys == 0)
		ereport(
			ERROR,
			(errcode(ERRCODE_WRONG_OBJECT_TYPE),
			 errmsg(
				 "dynamic table \"%s\" has no key, so its tablets are not ranges of keys",
				 RelationGetRelationName(table->rel)),
			 errhint(
				 "An ordered table is resharded by a plain count, and compacted whole.")));
}

void
DynRequireWritable(const char *function)
{
	PreventCommandIfReadOnly(function);
	PreventCommandIfParallelMode(function);
}

static void
check_owned(Oid relid)
{
	DynRequireDynamicTable(relid);
	if (!DynOwnsRelation(relid))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_FOREIGN_TABLE, get_rel_name(relid));
}

void
DynRequirePrivilege(Oid relid, AclMode privilege)
{
	if (pg_class_aclcheck(relid, GetUserId(), privilege) != ACLCHECK_OK &&
		pg_attribute_aclcheck_all(relid, GetUserId(), privilege,
								  privilege == ACL_INSERT ? ACLMASK_ANY : ACLMASK_ALL) !=
			ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_TABLE, get_rel_name(relid));
}

DynTable *
DynOpenDynamicTable(Oid relid, LOCKMODE storage_lock)
{
	DynTable *table;

	DynRequireDynamicTable(relid);
	table = open_table(relid, storage_lock);
	if (table == NULL)
		reject_missing(relid);
	return table;
}

DynTable *
DynOpenOwnedTable(Oid relid, LOCKMODE storage_lock)
{
	check_owned(relid);
	return DynOpenDynamicTable(relid, storage_lock);
}

DynTable *
DynLockOwnedTable(Oid relid, LOCKMODE table_lock, LOCKMODE storage_lock)
{
	check_owned(relid);
	LockRelationOid(relid, table_lock);
	return DynOpenOwnedTable(relid, storage_lock);
}

bool
DynMayMonitor(Oid relid)
{
	bool is_missing = false;

	return DynIsDynamicTable(relid) &&
		   (has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS) ||
			pg_class_aclcheck_ext(relid, GetUserId(), ACL_SELECT, &is_missing) ==
				ACLCHECK_OK ||
			(!is_missing && DynOwnsRelation(relid)));
}

DynTable *
DynOpenMonitoredTable(Oid relid)
{
	return DynMayMonitor(relid) ? open_table(relid, AccessShareLock) : NULL;
}

void
DynCloseOwnedTable(DynTable *table)
{
	Relation rel = table->rel;

	DynTableClose(table);
	relation_close(rel, NoLock);
}

void
DynReleaseOwnedTable(DynTable *table, LOCKMODE storage_lock)
{
	Oid relid = RelationGetRelid(table->rel);
	Oid storage = RelationGetRelid(table->storage);

	DynCloseOwnedTable(table);
	UnlockRelationOid(storage, storage_lock);
	UnlockRelationOid(relid, AccessShareLock);
}

/* A view over thousands of tables must not fill the lock table. */
void
DynCloseMonitoredTable(DynTable *table)
{
	DynReleaseOwnedTable(table, AccessShareLock);
}

DynIndex *
DynOpenMonitoredIndex(Oid index_id)
{
	DynTable *table =
		DynIsIndex(index_id) ? DynOpenMonitoredTable(DynTableOfFile(index_id)) : NULL;

	if (table == NULL)
		return NULL;

	/* It may have been dropped while we waited. */
	LockRelationOid(index_id, AccessShareLock);
	if (DynIsIndex(index_id))
		return DynIndexOpen(table, index_id, NoLock);
	DynCloseMonitoredTable(table);
	return NULL;
}

void
DynCloseMonitoredIndex(DynIndex *index)
{
	Oid index_id = DynIndexId(index);

	DynIndexClose(index);
	UnlockRelationOid(index_id, AccessShareLock);
	DynCloseMonitoredTable(unconstify(DynTable *, index->table));
}

bool
DynMayReadKeyColumns(Oid relid, const DynSchema *schema)
{
	if (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
		return true;
	for (int i = 0; i < schema->nkeys; i++)
	{
		if (pg_attribute_aclcheck(relid, schema->keys[i].attnum, GetUserId(),
								  ACL_SELECT) != ACLCHECK_OK)
			return false;
	}
	return true;
}

bool
DynMayReadKey(const DynTable *table)
{
	return DynMayReadKeyColumns(RelationGetRelid(table->rel), table->schema);
}

bool
DynMaySeeKeys(const DynTable *table)
{
	Oid relid = RelationGetRelid(table->rel);

	return DynOwnsRelation(relid) &&
		   pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
}
