/*
 * ordered.c
 *	  What an ordered table's definition must obey, and the life of its queue file.
 *
 * A table gets the file as soon as anything can tell its tablets or row indexes. Until
 * then it is dumped as plain rows.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/partition.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_type.h"
#include "commands/tablespace.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "src/ddl/ordered.h"
#include "src/ddl/storage.h"
#include "src/queue/queue.h"
#include "src/storage/page.h"
#include "src/tablet/log_edit.h"
#include "src/txn/write_set.h"

static bool
has_queue_options(const DynTabletOptions *options)
{
	return options->auto_trim || options->retained_rows > 0;
}

static bool
is_in_partition_key(Relation rel, const char *name)
{
	bool found = false;
	ListCell *cell;

	foreach (cell, rel->rd_rel->relispartition
					   ? get_partition_ancestors(RelationGetRelid(rel))
					   : NIL)
	{
		Relation parent = table_open(lfirst_oid(cell), AccessShareLock);
		AttrNumber attnum = get_attnum(lfirst_oid(cell), name);

		found |= has_partition_attrs(
			parent, bms_make_singleton(attnum - FirstLowInvalidHeapAttributeNumber),
			NULL);
		table_close(parent, AccessShareLock);
	}
	return found;
}

static void
check_log_columns(const DynTable *table)
{
	for (DynLogColumn column = 0; column < DYN_LOG_COLUMN_COUNT; column++)
	{
		AttrNumber attnum = table->schema->log_columns[column];
		const FormData_pg_attribute *attribute;

		if (attnum == InvalidAttrNumber)
			continue;
		attribute = TupleDescAttr(RelationGetDescr(table->rel), attnum - 1);
		if (column == DYN_LOG_TABLET ? attribute->attgenerated != '\0'
									 : attribute->attnotnull || attribute->atthasdef)
			ereport(
				ERROR,
				(errcode(ERRCODE_INVALID_COLUMN_DEFINITION),
				 errmsg("column \"%s\" of ordered table \"%s\" is filled in by the table",
						NameStr(attribute->attname), RelationGetRelationName(table->rel)),
				 errhint("Declare it as a plain bigint.")));
		if (column != DYN_LOG_TABLET &&
			is_in_partition_key(table->rel, NameStr(attribute->attname)))
			ereport(
				ERROR,
				(errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				 errmsg(
					 "column \"%s\" of ordered table \"%s\" cannot be in a partition key",
					 NameStr(attribute->attname), RelationGetRelationName(table->rel)),
				 errdetail("A row gets it when its transaction commits."),
				 errhint("Partition by a column of your own.")));
	}
}

/* Nothing is dropped silently. */
static void
drop_queue_file(const DynTable *table)
{
	Oid relid = RelationGetRelid(table->rel);
	ObjectAddress file;
	DynQueueEntry entry;

	if (DynFindAnyQueueUser(table, &entry))
		ereport(
			ERROR,
			(errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			 errmsg("cannot give a key to queue \"%s\", which \"%s\" uses",
					RelationGetRelationName(table->rel), entry.name),
			 errhint(
				 "Remove its consumers and producers with dyntable.unregister_consumer() and dyntable.drop_producer_session().")));

	ObjectAddressSet(file, RelationRelationId, DynQueueFileOfTable(relid));
	(void) deleteDependencyRecordsForClass(RelationRelationId, file.objectId,
										   RelationRelationId, DEPENDENCY_INTERNAL);
	CommandCounterIncrement();
	performDeletion(&file, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CacheInvalidateRelcache(table->rel);
	CommandCounterIncrement();
}

void
DynCheckOrdered(Relation rel)
{
	DynTable *table = DynTableOpen(rel, AccessShareLock);

	if (table->schema->nkeys == 0)
	{
		check_log_columns(table);
		if (table->schema->has_log_columns || table->options.tablet_count > 1 ||
			has_queue_options(&table->options))
			DynEnsureQueueFile(rel);
	}
	else if (has_queue_options(&table->options))
		ereport(
			ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg(
				 "dynamic table \"%s\" has a key, so it cannot have the options auto_trim and retained_rows",
				 RelationGetRelationName(rel)),
			 errhint("They are for ordered tables.")));
	else if (OidIsValid(DynQueueFileOfTable(RelationGetRelid(rel))))
		drop_queue_file(table);
	DynTableClose(table);
}

void
DynEnsureQueueFile(Relation rel)
{
	Oid relid = RelationGetRelid(rel);
	List *columns;
	Oid user;
	int context;

	if (OidIsValid(DynQueueFileOfTable(relid)))
		return;
	LockRelationOid(relid, ShareUpdateExclusiveLock);
	if (OidIsValid(DynQueueFileOfTable(relid)))
		return;

	columns = list_make4(makeColumnDef("kind", TEXTOID, -1, InvalidOid),
						 makeColumnDef("name", TEXTOID, -1, InvalidOid),
						 makeColumnDef("numbers", INT8ARRAYOID, -1, InvalidOid),
						 makeColumnDef("texts", TEXTARRAYOID, -1, InvalidOid));

	/* A consumer need not be able to create tables. An error restores the user. */
	GetUserIdAndSecContext(&user, &context);
	SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, context | SECURITY_LOCAL_USERID_CHANGE);
	DynCreateFile(rel, DYN_QUEUE_SUFFIX, columns,
				  get_tablespace_name(MyDatabaseTableSpace));
	SetUserIdAndSecContext(user, context);
	DynMirrorPrivileges(relid);
}

static int
list_grantees(HeapTuple tuple, Oid **roles)
{
	bool isnull;
	Datum acl = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relacl, &isnull);

	return aclmembers(isnull ? NULL : DatumGetAclP(acl), roles);
}

/* No GRANT could repeat what other roles have granted. */
void
DynMirrorPrivileges(Oid relid)
{
	Oid file = DynQueueFileOfTable(relid);
	int column = Anum_pg_class_relacl;
	Relation catalog;
	HeapTuple source;
	HeapTuple old;
	Oid *old_roles;
	Oid *new_roles;
	int nold;
	int nnew;
	Datum acl;
	bool isnull;

	if (!OidIsValid(file))
		return;
	CommandCounterIncrement();

	/* Keeps out VACUUM, which changes the row in place. */
	LockRelationOid(file, ShareUpdateExclusiveLock);
	catalog = table_open(RelationRelationId, RowExclusiveLock);
	source = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(DynStorageOfTable(relid)));
	old = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(file));
	if (!HeapTupleIsValid(source) || !HeapTupleIsValid(old))
		elog(ERROR, "cache lookup failed for the storage of relation %u", relid);

	acl = SysCacheGetAttr(RELOID, source, column, &isnull);
	CatalogTupleUpdate(catalog, &old->t_self,
					   heap_modify_tuple_by_cols(old, RelationGetDescr(catalog), 1,
												 &column, &acl, &isnull));
	nold = list_grantees(old, &old_roles);
	nnew = list_grantees(source, &new_roles);
	updateAclDependencies(RelationRelationId, file, 0,
						  ((Form_pg_class) GETSTRUCT(old))->relowner, nold, old_roles,
						  nnew, new_roles);
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}

void
DynCheckColumnRename(Relation rel, const char *old_name, const char *new_name)
{
	const char *special =
		DynLogColumnNamed(old_name) != DYN_LOG_COLUMN_COUNT ? old_name : new_name;

	if (DynLogColumnNamed(special) != DYN_LOG_COLUMN_COUNT &&
		!DynHasKey(RelationGetRelid(rel)))
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot rename column \"%s\" of ordered table \"%s\" to \"%s\"",
						old_name, RelationGetRelationName(rel), new_name),
				 errdetail("The name \"%s\" makes the table fill a column in.", special),
				 errhint("Drop or add the column instead, or rename it in a view.")));
}

DynLogs *
DynLogsAfterTruncate(const DynTable *table)
{
	const DynWriteSet *set = DynFindWriteSet(RelationGetRelid(table->storage));
	DynTablet *tablet;
	DynLogs *logs;

	if (!OidIsValid(DynQueueFileOfTable(RelationGetRelid(table->rel))))
		return NULL;
	tablet = DynTabletOpen(table->storage, &table->options);
	logs = palloc0(sizeof(DynLogs));
	logs->count = DynLogCount(tablet);
	logs->states = palloc(logs->count * sizeof(DynLogState));
	for (int log = 0; log < logs->count; log++)
	{
		DynLogMap map = DynMapLatestLog(tablet, log);
		DynLogPoint end = set != NULL && set->has_placed_rows
							  ? DynPlaceOwnPoint(map.own_end, map.end)
							  : map.end;

		logs->states[log] = (DynLogState){.trimmed = end.row, .end = end};
	}
	return logs;
}

void
DynRestartLogs(Relation rel, const DynLogs *logs)
{
	DynTable *table;

	if (logs == NULL)
		return;
	CommandCounterIncrement();
	table = DynTableOpen(rel, AccessExclusiveLock);
	DynStartLogs(DynTabletOpen(table->storage, &table->options), logs);
	DynTableClose(table);
}
