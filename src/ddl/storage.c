/*
 * storage.c
 *	  Creates a table's storage relation and keeps it in step with the table.
 *
 * The storage relation lies in the table's schema and repeats its columns, with
 * no default or constraint. That is what lets pg_dump carry the rows, and lets
 * core see that a domain or a composite type is stored there.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/pg_crc.h"
#include "utils/syscache.h"

#include "src/index/build.h"
#include "src/storage/page.h"
#include "src/ddl/ddl.h"
#include "src/ddl/dump.h"
#include "src/ddl/layout.h"
#include "src/ddl/ordered.h"
#include "src/ddl/storage.h"
#include "src/ddl/utility.h"
#include "src/runtime/compat.h"
#include "src/table/state.h"
#include "src/tablet/maintenance.h"
#include "src/tablet/snapshot.h"
#include "src/txn/commit.h"
#include "src/txn/write.h"
#include "src/txn/write_set.h"

static Oid changing_table = InvalidOid;

bool
DynIsStorage(Oid relid)
{
	Oid method = GetSysCacheOid1(RELOID, Anum_pg_class_relam, ObjectIdGetDatum(relid));

	return OidIsValid(method) && method != HEAP_TABLE_AM_OID &&
		   method == GetSysCacheOid1(AMNAME, Anum_pg_am_oid,
									 CStringGetDatum(DYN_STORAGE_METHOD));
}

/* A function of the table's name alone, so that a restore arrives at the dumped name. */
static char *
storage_name(const char *table_name, const char *suffix)
{
	int length = (int) strlen(table_name);

	/* A checksum stands for what is cut off a long name. */
	if (length + strlen(suffix) >= NAMEDATALEN)
	{
		pg_crc32 checksum;

		INIT_TRADITIONAL_CRC32(checksum);
		COMP_TRADITIONAL_CRC32(checksum, table_name, length);
		FIN_TRADITIONAL_CRC32(checksum);
		suffix = psprintf("$%08x%s", checksum, suffix);
		length = pg_mbcliplen(table_name, length, NAMEDATALEN - 1 - (int) strlen(suffix));
	}
	return psprintf("%.*s%s", length, table_name, suffix);
}

static ColumnDef *
copy_column(const FormData_pg_attribute *column)
{
	return makeColumnDef(NameStr(column->attname), column->atttypid, column->atttypmod,
						 column->attcollation);
}

static void
link_storage(Oid storage_id, Oid relid)
{
	ObjectAddress storage;
	ObjectAddress table;

	ObjectAddressSet(storage, RelationRelationId, storage_id);
	ObjectAddressSet(table, RelationRelationId, relid);
	recordDependencyOn(&storage, &table, DEPENDENCY_INTERNAL);
	CacheInvalidateRelcacheByRelid(relid);
	CommandCounterIncrement();
}

void
DynCreateFile(Relation rel, const char *suffix, List *columns, const char *tablespace)
{
	CreateStmt *stmt = makeNode(CreateStmt);
	ObjectAddress storage;
	Relation created;

	stmt->relation = DynNameOfRelation(RelationGetRelid(rel));
	stmt->relation->relname = storage_name(RelationGetRelationName(rel), suffix);
	stmt->accessMethod = pstrdup(DYN_STORAGE_METHOD);
	stmt->tablespacename = tablespace != NULL ? pstrdup(tablespace) : NULL;
	stmt->tableElts = columns;

	storage = DefineRelation(stmt, RELKIND_RELATION, rel->rd_rel->relowner, NULL, "");
	link_storage(storage.objectId, RelationGetRelid(rel));

	/* Writes the metapage now, so that no reader needs room on the disk. */
	created = relation_open(storage.objectId, NoLock);
	(void) DynTabletOpen(created, NULL);
	relation_close(created, NoLock);
}

void
DynCreateStorage(Relation rel, const char *tablespace)
{
	TupleDesc desc = RelationGetDescr(rel);
	List *columns = NIL;

	for (int i = 0; i < desc->natts; i++)
		columns = lappend(columns, copy_column(TupleDescAttr(desc, i)));
	DynCreateFile(rel, DYN_STORAGE_SUFFIX, columns, tablespace);
}

Oid
DynTableByStorageName(Oid namespace_id, const char *name)
{
	const char *suffix = strrchr(name, '$');
	List *candidates;
	ListCell *cell;

	if (suffix == NULL)
		return InvalidOid;

	/* Only a shortened name needs a search. */
	candidates =
		list_make1_oid(get_relname_relid(pnstrdup(name, suffix - name), namespace_id));
	if (!DynIsDynamicTable(linitial_oid(candidates)))
		candidates = DynListTables();

	foreach (cell, candidates)
	{
		Oid relid = lfirst_oid(cell);

		if (get_rel_namespace(relid) == namespace_id &&
			strcmp(storage_name(get_rel_name(relid), suffix), name) == 0)
			return relid;
	}
	return InvalidOid;
}

void
DynAdoptStorage(Oid storage_id)
{
	const char *name = get_rel_name(storage_id);
	Oid relid = DynTableByStorageName(get_rel_namespace(storage_id), name);

	if (OidIsValid(relid))
		link_storage(storage_id, relid);
	else if (strchr(name, '$') != NULL) /* unlike the clock */
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("storage relation \"%s\" has no dynamic table", name)));
}

static void
rename_column(Oid storage_id, const char *old_name, const char *new_name)
{
	RenameStmt *stmt = makeNode(RenameStmt);

	stmt->renameType = OBJECT_COLUMN;
	stmt->relationType = OBJECT_TABLE;
	stmt->relation = DynNameOfRelation(storage_id);
	stmt->subname = pstrdup(old_name);
	stmt->newname = pstrdup(new_name);
	renameatt(stmt);
	CommandCounterIncrement();
}

static void
mirror_name_and_owner(Relation rel, Oid storage_id, const char *suffix)
{
	const char *name = storage_name(RelationGetRelationName(rel), suffix);
	Relation storage = table_open(storage_id, AccessShareLock);

	if (strcmp(RelationGetRelationName(storage), name) != 0)
	{
		RenameRelationInternal(storage_id, name, true, false);
		CommandCounterIncrement();
	}

	if (RelationGetNamespace(storage) != RelationGetNamespace(rel))
	{
		ObjectAddresses *moved = new_object_addresses();

		LockRelationOid(storage_id, AccessExclusiveLock);
		AlterTableNamespaceInternal(storage, RelationGetNamespace(storage),
									RelationGetNamespace(rel), moved);
		free_object_addresses(moved);
		CommandCounterIncrement();
	}

	if (storage->rd_rel->relowner != rel->rd_rel->relowner)
	{
		ATExecChangeOwner(storage_id, rel->rd_rel->relowner, true, AccessExclusiveLock);
		CommandCounterIncrement();
	}
	table_close(storage, NoLock);
}

void
DynMirrorIdentity(Relation rel)
{
	Oid storage_id = DynStorageOfTable(RelationGetRelid(rel));
	Oid queue_id = DynQueueFileOfTable(RelationGetRelid(rel));
	Relation storage = table_open(storage_id, AccessShareLock);
	TupleDesc stored = CreateTupleDescCopy(RelationGetDescr(storage));

	mirror_name_and_owner(rel, storage_id, DYN_STORAGE_SUFFIX);
	if (OidIsValid(queue_id))
		mirror_name_and_owner(rel, queue_id, DYN_QUEUE_SUFFIX);

	for (int i = 0; i < stored->natts; i++)
	{
		const char *old_name = NameStr(TupleDescAttr(stored, i)->attname);
		const char *new_name = NameStr(TupleDescAttr(RelationGetDescr(rel), i)->attname);

		if (strcmp(old_name, new_name) == 0)
			continue;
		DynCheckColumnRename(rel, old_name, new_name);
		rename_column(storage_id, old_name, new_name);
	}
	table_close(storage, NoLock);
}

static A_Const *
make_null(void)
{
	A_Const *null = makeNode(A_Const);

	null->isnull = true;
	null->location = -1;
	return null;
}

/* The ALTER TABLE commands that turn a stored column, which may be NULL, into "column".
 */
static List *
column_commands(const FormData_pg_attribute *column, const FormData_pg_attribute *stored,
				bool empty)
{
	const char *name = NameStr(column->attname);
	ColumnDef *definition;

	if (column->attisdropped)
	{
		if (stored == NULL)
			elog(ERROR, "dropped column %d was never stored", column->attnum);
		if (stored->attisdropped)
			return NIL;
		return list_make1(
			DynMakeAlterCommand(AT_DropColumn, NameStr(stored->attname), NULL));
	}

	definition = copy_column(column);
	if (stored == NULL)
	{
		/* Overrides a domain's default, which old rows would otherwise get. */
		definition->constraints = list_make1(makeNode(Constraint));
		linitial_node(Constraint, definition->constraints)->contype = CONSTR_DEFAULT;
		linitial_node(Constraint, definition->constraints)->raw_expr =
			(Node *) make_null();
		return list_make1(DynMakeAlterCommand(AT_AddColumn, NULL, definition));
	}

	if (column->atttypid == stored->atttypid && column->atttypmod == stored->atttypmod &&
		column->attcollation == stored->attcollation)
		return NIL;
	if (empty)
		definition->raw_default = (Node *) make_null(); /* no cast need exist */
	return list_make2(DynMakeAlterCommand(AT_ColumnDefault, name, NULL),
					  DynMakeAlterCommand(AT_AlterColumnType, name, definition));
}

static Oid
file_of(Oid relid)
{
	return GetSysCacheOid1(RELOID, Anum_pg_class_relfilenode, ObjectIdGetDatum(relid));
}

static void
mirror_columns(Relation rel, bool empty)
{
	TupleDesc desc = RelationGetDescr(rel);
	Oid storage_id = DynStorageOfTable(RelationGetRelid(rel));
	Relation storage = table_open(storage_id, AccessShareLock);
	TupleDesc stored = RelationGetDescr(storage);
	Oid file = storage->rd_rel->relfilenode;
	List *commands = NIL;

	for (int i = 0; i < desc->natts; i++)
		commands = list_concat(
			commands,
			column_commands(TupleDescAttr(desc, i),
							i < stored->natts ? TupleDescAttr(stored, i) : NULL, empty));
	table_close(storage, NoLock);
	if (commands == NIL)
		return;

	changing_table = RelationGetRelid(rel);
	PG_TRY();
	{
		DynAlterQuietly(storage_id, commands);
	}
	PG_FINALLY();
	{
		changing_table = InvalidOid;
	}
	PG_END_TRY();
	CacheInvalidateRelcache(rel);
	CommandCounterIncrement();

	if (!empty && file != file_of(storage_id))
		elog(ERROR, "storage of \"%s\" was rewritten unexpectedly",
			 RelationGetRelationName(rel));
}

bool
DynStorageIsChanging(Oid relid)
{
	return relid == changing_table;
}

static List *
list_indexes(Relation rel)
{
	Relation storage =
		table_open(DynStorageOfTable(RelationGetRelid(rel)), AccessShareLock);
	List *indexes = RelationGetIndexList(storage);

	table_close(storage, NoLock);
	return indexes;
}

/*
 * Core makes a retyped column's indexes anew: empty, or with their old files, which lack
 * what this transaction has written.
 */
void
DynMirrorColumns(Relation rel)
{
	List *old_indexes = list_indexes(rel);
	List *complete_files = NIL;
	ListCell *cell;

	foreach (cell, old_indexes)
	{
		if (DynFindWriteSet(lfirst_oid(cell)) == NULL)
			complete_files = lappend_oid(complete_files, file_of(lfirst_oid(cell)));
	}

	mirror_columns(rel, false);
	foreach (cell, list_difference_oid(list_indexes(rel), old_indexes))
	{
		if (!list_member_oid(complete_files, file_of(lfirst_oid(cell))))
			DynRebuildIndex(lfirst_oid(cell));
	}
}

static void
reset_file(Relation file)
{
	DynBeforeStorageReset(file);
	DynEvictStorage(file);
	RelationSetNewRelfilenumber(file, RELPERSISTENCE_PERMANENT);
}

void
DynCheckResettable(Relation rel)
{
	const char *snapshot = DynAnySnapshotName(RelationGetRelid(rel));

	DynCheckWritable(rel);
	if (snapshot != NULL)
		ereport(
			ERROR,
			(errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			 errmsg(
				 "cannot truncate or rewrite dynamic table \"%s\", which has snapshot \"%s\"",
				 RelationGetRelationName(rel), snapshot),
			 errdetail("That would end the table's history."),
			 errhint("Drop its snapshots with dyntable.drop_snapshot() first.")));
}

void
DynResetStorage(Relation rel)
{
	Relation storage;
	ListCell *cell;

	DynCheckResettable(rel);
	storage = table_open(DynStorageOfTable(RelationGetRelid(rel)), AccessExclusiveLock);
	CheckTableNotInUse(storage, "TRUNCATE");
	CheckTableForSerializableConflictIn(rel);
	CheckTableForSerializableConflictIn(storage);

	reset_file(storage);
	table_close(storage, NoLock);
	foreach (cell, list_indexes(rel))
	{
		Relation index = relation_open(lfirst_oid(cell), AccessExclusiveLock);

		CheckTableForSerializableConflictIn(index);
		reset_file(index);
		relation_close(index, NoLock);
	}

	mirror_columns(rel, true);

	/* Cached plans were costed for the old contents. */
	CacheInvalidateRelcache(rel);
}

void
DynExecForeignTruncate(List *rels, DropBehavior behavior, bool restart_seqs)
{
	ListCell *cell;

	foreach (cell, rels)
	{
		/* Refuses a table whose definition is changing. */
		DynTable *table = DynTableOpen(lfirst(cell), AccessExclusiveLock);
		const DynLogs *logs = DynLogsAfterTruncate(table);
		const DynManifest *layout = DynSaveLayout(table->storage);

		DynTableClose(table);
		if (!DynIsRestoring())
			DynCheckRelationMounted(lfirst(cell));
		DynResetStorage(lfirst(cell));
		DynRestoreLayout(lfirst(cell), layout);
		DynRestartLogs(lfirst(cell), logs);
	}
}

void
DynBeforeStorageDrop(Oid storage_id)
{
	Relation storage = relation_open(storage_id, AccessExclusiveLock);
	Oid relid = DynTableOfStorage(storage_id);

	DynBeforeStorageLoss(storage);

	/* The clock, and the relation that takes away the old file after a copy, have no
	 * table. */
	if (OidIsValid(relid))
		(void) DynRemoveSnapshots(relid, NULL);
	DynEvictStorage(storage);
	relation_close(storage, NoLock);
}

void
DynBeforeIndexDrop(Oid index_id)
{
	Relation index = relation_open(index_id, AccessExclusiveLock);

	DynBeforeStorageLoss(index);
	DynEvictStorage(index);
	relation_close(index, NoLock);
}
