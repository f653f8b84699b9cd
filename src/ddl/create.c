/*
 * create.c
 *	  The ways to create a dynamic table. Each ends in CREATE FOREIGN TABLE.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/createas.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "commands/tablecmds.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "src/ddl/create_from.h"
#include "src/ddl/dump.h"
#include "src/ddl/expiry.h"
#include "src/ddl/formats.h"
#include "src/ddl/guard.h"
#include "src/ddl/key_clause.h"
#include "src/ddl/layout.h"
#include "src/ddl/ordered.h"
#include "src/ddl/reconcile.h"
#include "src/ddl/storage.h"
#include "src/ddl/unique.h"
#include "src/ddl/utility.h"
#include "src/table/options.h"

#define DEFAULT_SERVER "dyntable"

/* Gives a new foreign table what makes it a dynamic one. */
static void
finish_table(Oid relid, const char *key_name, const char *tablespace,
			 const char *pivot_keys)
{
	Relation rel = table_open(relid, AccessExclusiveLock);
	AttrNumber key[DYN_MAX_KEY_COLUMNS];
	int nkeys = DynResolveKey(rel, key);
	bool needs_constraint = nkeys > 0 && DynKeyConstraintName(rel) == NULL;
	List *commands = NIL;

	for (int i = 0; i < nkeys; i++)
	{
		const FormData_pg_attribute *column =
			TupleDescAttr(RelationGetDescr(rel), key[i] - 1);

		if (!column->attnotnull)
			commands =
				lappend(commands, DynMakeAlterCommand(AT_SetNotNull,
													  NameStr(column->attname), NULL));
	}
	table_close(rel, NoLock);

	DynAlterQuietly(relid, commands);
	if (needs_constraint)
		DynAddKeyConstraint(relid, key_name);

	rel = table_open(relid, NoLock);
	DynCheckKeyColumns(rel);
	DynCreateStorage(rel, tablespace);

	/* Also refuses a key that cannot be encoded, and an unfit ttl_column. */
	DynCheckOrdered(rel);
	DynCheckBloomFilters(rel, false);
	DynStartLayout(rel, pivot_keys);
	table_close(rel, NoLock);
	DynAdviseOnOptions(relid);
	DynAdviseOnFormat(relid);
}

static bool
has_key_option(List *options)
{
	DynTableOptions parsed;

	DynParseOptions(options, &parsed);
	return parsed.key != NIL;
}

/* May change the statement. Returns InvalidOid if IF NOT EXISTS skipped it. */
static Oid
create_dynamic_table(const DynUtility *call, CreateForeignTableStmt *stmt,
					 const char *tablespace)
{
	CreateStmt *base = &stmt->base;
	const char *name = base->relation->relname;
	const char *pivot_keys = DynExtractPivots(&stmt->options);
	DynKeyClause key = {0};
	List *uniques = NIL;
	List *followers;
	ListCell *cell;
	Oid relid;
	Oid namespace_id =
		RangeVarGetAndCheckCreationNamespace(base->relation, NoLock, &relid);

	if (base->if_not_exists && OidIsValid(relid))
	{
		DynRunUtility(call, stmt);
		return InvalidOid;
	}
	if (base->relation->relpersistence == RELPERSISTENCE_TEMP)
		DynRefuseFeature(name, "being temporary", "Use a heap table.");

	followers = DynExpandLike(call, base);
	foreach (cell, base->tableElts)
	{
		DynGuardElement(lfirst(cell), name, true);
		if (DynExtractKey(lfirst(cell), name, &key) ||
			DynExtractUnique(lfirst(cell), name, &uniques))
			base->tableElts = foreach_delete_current(base->tableElts, cell);
	}
	if (key.columns != NIL)
	{
		if (has_key_option(stmt->options))
			DynRejectSecondKey(name);
		stmt->options =
			lcons(DynMakeKeyOption(key.columns, DEFELEM_UNSPEC), stmt->options);
	}

	DynRunUtility(call, stmt);
	CommandCounterIncrement();

	relid = get_relname_relid(name, namespace_id);
	finish_table(relid, key.name, tablespace, pivot_keys);
	DynAddUniqueConstraints(call, relid, DynOmitRedundantUnique(uniques, key.columns));
	DynFinishLike(call, relid, followers);
	return relid;
}

static Oid
parent_of_partition(const CreateStmt *stmt)
{
	return stmt->partbound != NULL ? DynLookUpRelation(linitial(stmt->inhRelations))
								   : InvalidOid;
}

/* Checks what any new table says about existing ones. Returns a list of DynWatch. */
static List *
prepare_for_table(const CreateStmt *stmt)
{
	ListCell *cell;

	foreach (cell, stmt->tableElts)
		DynGuardElement(lfirst(cell), stmt->relation->relname, false);
	foreach (cell, stmt->inhRelations)
		DynRefuseIfStorage(DynLookUpRelation(lfirst(cell)), "inherit from");

	if (get_rel_relkind(parent_of_partition(stmt)) != RELKIND_PARTITIONED_TABLE)
		return NIL;
	return DynWatchDefaultPartition(
		RangeVarGetRelidExtended(linitial(stmt->inhRelations), AccessExclusiveLock, 0,
								 RangeVarCallbackOwnsRelation, NULL));
}

void
DynCreateForeignTable(const DynUtility *call, CreateForeignTableStmt *stmt)
{
	List *watches = prepare_for_table(&stmt->base);

	/* pg_upgrade brings the storage relation along. */
	if (!IsBinaryUpgrade &&
		DynIsDynamicServer(get_foreign_server_oid(stmt->servername, true)))
		create_dynamic_table(call, copyObject(stmt), NULL);
	else
		DynRunUtility(call, stmt);
	DynReconcile(watches);
}

/* Core takes no foreign partition into a parent that needs indexes of it. */
static bool
needs_heap_partitions(Oid parent)
{
	Relation rel = relation_open(parent, AccessShareLock);
	bool needs = RelationGetFKeyList(rel) != NIL;
	ListCell *cell;

	foreach (cell, RelationGetIndexList(rel))
	{
		Relation index = relation_open(lfirst_oid(cell), AccessShareLock);

		needs |= index->rd_index->indisunique;
		relation_close(index, AccessShareLock);
	}
	relation_close(rel, NoLock);
	return needs;
}

/* What keeps the table from being dynamic, as DynRefuseFeature would put it, or NULL. */
static const char *
find_obstacle(const CreateStmt *stmt)
{
	Oid parent = parent_of_partition(stmt);

	if (stmt->relation->relpersistence == RELPERSISTENCE_UNLOGGED)
		return "being unlogged";
	if (stmt->ofTypename != NULL)
		return "being a typed table";
	if (OidIsValid(parent) && needs_heap_partitions(parent))
		return "being a partition of a table with a unique or foreign key";
	return NULL;
}

static bool
is_temporary(const RangeVar *name)
{
	return name->relpersistence == RELPERSISTENCE_TEMP ||
		   isAnyTempNamespace(RangeVarGetCreationNamespace(name));
}

/* Does the table get our access method, by name, from its parent, or by default? */
static bool
asks_for_dynamic(const CreateStmt *stmt)
{
	const char *method = stmt->accessMethod;
	Oid inherited = GetSysCacheOid1(RELOID, Anum_pg_class_relam,
									ObjectIdGetDatum(parent_of_partition(stmt)));

	if (stmt->partspec != NULL)
		return false;
	if (method == NULL)
		method =
			OidIsValid(inherited) ? get_am_name(inherited) : default_table_access_method;

	if (strcmp(method, DYN_STORAGE_METHOD) == 0 && !creating_extension)
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE),
				 errmsg("storage relation \"%s\" has no dynamic table",
						stmt->relation->relname),
				 errhint("Create or restore the dynamic table first. To make one, use "
						 "access method \"%s\".",
						 DYN_TABLE_METHOD)));

	return strcmp(method, DYN_TABLE_METHOD) == 0;
}

/* For a table that asks to be dynamic. Only the default gives way to heap. */
static bool
can_be_dynamic(const CreateStmt *stmt)
{
	const char *name = stmt->relation->relname;
	const char *obstacle = find_obstacle(stmt);

	if (stmt->accessMethod == NULL &&
		(creating_extension || is_temporary(stmt->relation)))
		return false;
	if (obstacle == NULL)
		return true;

	if (stmt->accessMethod != NULL)
		DynRefuseFeature(name, obstacle, "Use a heap table.");
	ereport(NOTICE, (errmsg("creating \"%s\" as a heap table", name),
					 errdetail("A dynamic table does not support %s.", obstacle)));
	return false;
}

/* May change the statement. */
static Oid
create_from_table_statement(const DynUtility *call, CreateStmt *stmt)
{
	CreateForeignTableStmt *foreign = makeNode(CreateForeignTableStmt);

	foreign->base = *stmt;
	foreign->base.type = T_CreateForeignTableStmt;
	foreign->base.accessMethod = NULL;
	foreign->base.options = NIL;
	foreign->base.tablespacename = NULL;
	foreign->servername = pstrdup(DEFAULT_SERVER);
	foreign->options = DynOptionsFromParameters(stmt->options, false);
	return create_dynamic_table(call, foreign, stmt->tablespacename);
}

static bool
is_like_dynamic_table(const CreateStmt *stmt)
{
	ListCell *cell;

	foreach (cell, stmt->tableElts)
	{
		if (IsA(lfirst(cell), TableLikeClause) &&
			DynIsDynamicTable(
				DynLookUpRelation(((TableLikeClause *) lfirst(cell))->relation)))
			return true;
	}
	return false;
}

/* From a dynamic table, core's LIKE would copy the key's name but not the key. */
static void
create_other_table(const DynUtility *call, CreateStmt *stmt)
{
	List *followers = NIL;
	Oid namespace_id = InvalidOid;
	Oid existing;

	if (is_like_dynamic_table(stmt))
	{
		namespace_id =
			RangeVarGetAndCheckCreationNamespace(stmt->relation, NoLock, &existing);
		if (!OidIsValid(existing))
			followers = DynExpandLike(call, stmt);
	}

	DynRunUtility(call, stmt);
	if (followers != NIL)
	{
		CommandCounterIncrement();
		DynFinishLike(call, get_relname_relid(stmt->relation->relname, namespace_id),
					  followers);
	}
}

void
DynCreateTable(const DynUtility *call, CreateStmt *stmt)
{
	List *watches;
	bool dynamic;

	if (DynRestoreStorage(call, stmt))
		return;

	watches = prepare_for_table(stmt);
	stmt = copyObject(stmt);
	dynamic = asks_for_dynamic(stmt);
	if (dynamic && can_be_dynamic(stmt))
		create_from_table_statement(call, stmt);
	else
	{
		if (dynamic)
			stmt->accessMethod = pstrdup(DEFAULT_TABLE_ACCESS_METHOD);
		create_other_table(call, stmt);
	}
	DynReconcile(watches);
}

/*
 * Returns the CREATE TABLE, without columns, if a dynamic table is to be made.
 * Otherwise leaves the statement fit for core.
 */
static CreateStmt *
choose_query_target(CreateTableAsStmt *stmt)
{
	IntoClause *into = stmt->into;
	CreateStmt *target = makeNode(CreateStmt);

	target->relation = into->rel;
	target->options = into->options;
	target->oncommit = into->onCommit;
	target->tablespacename = into->tableSpaceName;
	target->accessMethod = into->accessMethod;
	if (!asks_for_dynamic(target))
		return NULL;

	if (stmt->objtype == OBJECT_MATVIEW && into->accessMethod != NULL)
		DynRefuseFeature(into->rel->relname, "being a materialized view",
						 "Use CREATE TABLE AS, or a heap materialized view.");
	if (stmt->objtype != OBJECT_MATVIEW && can_be_dynamic(target))
		return target;

	into->accessMethod = pstrdup(DEFAULT_TABLE_ACCESS_METHOD);
	return NULL;
}

void
DynCreateTableAs(const DynUtility *call, CreateTableAsStmt *stmt)
{
	CreateStmt *target;

	stmt = copyObject(stmt);
	target = choose_query_target(stmt);
	if (target == NULL)
		DynRunUtility(call, stmt);
	else if (!CreateTableAsRelExists(stmt))
	{
		target->tableElts = DynColumnsOfQuery(stmt);
		DynFillFromQuery(call, create_from_table_statement(call, target), stmt);
	}
}

void
DynExplain(const DynUtility *call, ExplainStmt *stmt)
{
	Node *explained = castNode(Query, stmt->query)->utilityStmt;
	ListCell *cell;

	if (explained != NULL && IsA(explained, CreateTableAsStmt))
	{
		const CreateStmt *target;

		stmt = copyObject(stmt);
		target = choose_query_target(
			(CreateTableAsStmt *) castNode(Query, stmt->query)->utilityStmt);
		foreach (cell, stmt->options)
		{
			DefElem *option = lfirst_node(DefElem, cell);

			if (target != NULL && strcmp(option->defname, "analyze") == 0 &&
				defGetBoolean(option))
				DynRefuseFeature(target->relation->relname,
								 "being created by EXPLAIN ANALYZE",
								 "Create the table, then explain INSERT ... SELECT.");
		}
	}
	DynRunUtility(call, stmt);
}
