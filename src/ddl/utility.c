/*
 * utility.c
 *	  The hooks through which DDL reaches dynamic tables.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_database.h"
#include "commands/defrem.h"
#include "commands/event_trigger.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "src/ddl/ddl.h"
#include "src/ddl/dump.h"
#include "src/ddl/expiry.h"
#include "src/ddl/formats.h"
#include "src/ddl/guard.h"
#include "src/ddl/index.h"
#include "src/ddl/key_clause.h"
#include "src/ddl/missing_values.h"
#include "src/ddl/storage.h"
#include "src/ddl/unique.h"
#include "src/ddl/utility.h"
#include "src/table/index_file.h"
#include "src/table/table.h"
#include "src/tablet/maintenance.h"
#include "src/txn/two_phase.h"

static ProcessUtility_hook_type next_utility_hook = NULL;
static object_access_hook_type next_object_access_hook = NULL;

/* The dynamic tables that lost a column in the running statement. */
static List **narrowed_tables = NULL;

static PlannedStmt *
wrap_statement(void *stmt)
{
	PlannedStmt *wrapper = makeNode(PlannedStmt);

	wrapper->commandType = CMD_UTILITY;
	wrapper->utilityStmt = stmt;
	wrapper->stmt_location = -1;
	return wrapper;
}

void
DynRunUtility(const DynUtility *call, void *stmt)
{
	ProcessUtility_hook_type next =
		next_utility_hook != NULL ? next_utility_hook : standard_ProcessUtility;
	PlannedStmt *pstmt = call->pstmt;

	if (stmt != pstmt->utilityStmt)
	{
		pstmt = palloc(sizeof(PlannedStmt));
		*pstmt = *call->pstmt;
		pstmt->utilityStmt = stmt;
	}
	next(pstmt, call->query_string, call->read_only_tree, call->context, call->params,
		 call->environment, call->dest, call->completion);
}

void
DynRunSubcommand(const DynUtility *call, void *stmt)
{
	PlannedStmt *wrapper = wrap_statement(stmt);

	wrapper->stmt_location = call->pstmt->stmt_location;
	wrapper->stmt_len = call->pstmt->stmt_len;
	ProcessUtility(wrapper, call->query_string, false, PROCESS_UTILITY_SUBCOMMAND,
				   call->params, call->environment, None_Receiver, NULL);
	CommandCounterIncrement();
}

void
DynAlterQuietly(Oid relid, List *commands)
{
	AlterTableStmt *stmt;
	AlterTableUtilityContext context = {.queryString = "", .relid = relid};
	LOCKMODE lock_mode;

	if (commands == NIL)
		return;

	stmt = makeNode(AlterTableStmt);
	stmt->relation = DynNameOfRelation(relid);
	stmt->cmds = commands;
	stmt->objtype = OBJECT_TABLE;
	context.pstmt = wrap_statement(stmt);

	lock_mode = AlterTableGetLockLevel(commands);
	LockRelationOid(relid, lock_mode);
	EventTriggerInhibitCommandCollection();
	AlterTable(stmt, lock_mode, &context);
	EventTriggerUndoInhibitCommandCollection();
	CommandCounterIncrement();
}

AlterTableCmd *
DynMakeAlterCommand(AlterTableType type, const char *name, void *def)
{
	AlterTableCmd *command = makeNode(AlterTableCmd);

	command->subtype = type;
	command->name = name != NULL ? pstrdup(name) : NULL;
	command->def = def;
	return command;
}

Oid
DynLookUpRelation(const RangeVar *name)
{
	return name != NULL ? RangeVarGetRelid(name, NoLock, true) : InvalidOid;
}

RangeVar *
DynNameOfRelation(Oid relid)
{
	char *name = get_rel_name(relid);

	if (name == NULL)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("relation with OID %u does not exist", relid)));
	return makeRangeVar(get_namespace_name(get_rel_namespace(relid)), name, -1);
}

static void
dispatch_definition(const DynUtility *call, Node *stmt)
{
	DynGuardStatement(stmt);

	switch (nodeTag(stmt))
	{
		case T_AlterObjectSchemaStmt:
			DynSetSchema(call, (AlterObjectSchemaStmt *) stmt);
			break;
		case T_AlterTableStmt:
			DynAlterTable(call, (AlterTableStmt *) stmt);
			break;
		case T_CommentStmt:
			DynComment(call, (CommentStmt *) stmt);
			break;
		case T_CreateForeignTableStmt:
			DynCreateForeignTable(call, (CreateForeignTableStmt *) stmt);
			break;
		case T_CreateStmt:
			DynCreateTable(call, (CreateStmt *) stmt);
			break;
		case T_CreateTableAsStmt:
			DynCreateTableAs(call, (CreateTableAsStmt *) stmt);
			break;
		case T_DropStmt:
			DynDrop(call, (DropStmt *) stmt);
			break;
		case T_ExplainStmt:
			DynExplain(call, (ExplainStmt *) stmt);
			break;
		case T_GrantStmt:
			DynGrant(call, (GrantStmt *) stmt);
			break;
		case T_IndexStmt:
			DynCreateIndex(call, (IndexStmt *) stmt);
			break;
		case T_RenameStmt:
			if (!DynRenameUnique(call, (RenameStmt *) stmt))
				DynRename(call, (RenameStmt *) stmt);
			break;
		case T_TruncateStmt:
			DynTruncate(call, (TruncateStmt *) stmt);
			break;
		default:
			DynRunUtility(call, stmt);
	}
}

/* Dropping a type, a function or much else can cascade to a table's column. */
static void
run_definition(const DynUtility *call, Node *stmt)
{
	List **outer = narrowed_tables;
	List **relids = palloc0(sizeof(List *));
	ListCell *cell;

	narrowed_tables = relids;
	PG_TRY();
	{
		dispatch_definition(call, stmt);
	}
	PG_FINALLY();
	{
		narrowed_tables = outer;
	}
	PG_END_TRY();

	foreach (cell, *relids)
	{
		Relation rel;

		CommandCounterIncrement();
		rel = try_relation_open(lfirst_oid(cell), AccessExclusiveLock);
		if (rel == NULL)
			continue;
		DynCheckKeyColumns(rel);
		DynMirrorColumns(rel);
		relation_close(rel, NoLock);
		DynForgetDroppedBloomFilters(lfirst_oid(cell));
	}
	pfree((void *) relids);
}

static void
run_transaction_command(const DynUtility *call, TransactionStmt *stmt)
{
	bool commit = stmt->kind == TRANS_STMT_COMMIT_PREPARED;
	DynFinish finish = {DYN_NO_TIMESTAMP};

	if ((commit || stmt->kind == TRANS_STMT_ROLLBACK_PREPARED) && !RecoveryInProgress())
	{
		PreventInTransactionBlock(call->context == PROCESS_UTILITY_TOPLEVEL,
								  commit ? "COMMIT PREPARED" : "ROLLBACK PREPARED");
		finish = DynBeforeFinishPrepared(stmt->gid, commit);
	}
	DynRunUtility(call, stmt);
	DynAfterFinishPrepared(&finish);
}

static void
process_utility(PlannedStmt *pstmt, const char *query_string, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo params,
				QueryEnvironment *environment, DestReceiver *dest,
				QueryCompletion *completion)
{
	const DynUtility call = {pstmt,	 query_string, read_only_tree, context,
							 params, environment,  dest,		   completion};
	Node *stmt = pstmt->utilityStmt;

	/* The most frequent, and none of our business. */
	if (IsA(stmt, ExecuteStmt))
	{
		DynRunUtility(&call, stmt);
		return;
	}

	DynProtectIndexWrites(stmt);

	if (IsA(stmt, TransactionStmt))
		run_transaction_command(&call, (TransactionStmt *) stmt);
	else if (!OidIsValid(get_table_am_oid(DYN_STORAGE_METHOD, true)))
		DynRunUtility(&call, stmt); /* this database lacks the extension */
	else if (IsA(stmt, CopyStmt))
		DynCopy(&call, (CopyStmt *) stmt);
	else if (IsA(stmt, LockStmt))
		DynLock(&call, (LockStmt *) stmt);
	else if (IsA(stmt, VacuumStmt) && !RecoveryInProgress())
		DynVacuum(&call, (VacuumStmt *) stmt);
	else if (IsA(stmt, ReindexStmt) && !RecoveryInProgress())
		DynReindex(&call, (ReindexStmt *) stmt);
	else if (XactReadOnly || IsInParallelMode())
		DynRunUtility(&call, stmt); /* core refuses all that we would handle */
	else
		run_definition(&call, stmt);
}

static void
note_dropped_column(Oid relid, AttrNumber attnum)
{
	MemoryContext caller;

	if (narrowed_tables == NULL || IsBinaryUpgrade || !DynIsDynamicTable(relid))
		return;
	DynRefuseIfTtlColumn(relid, attnum);
	caller = MemoryContextSwitchTo(GetMemoryChunkContext((void *) narrowed_tables));
	*narrowed_tables = list_append_unique_oid(*narrowed_tables, relid);
	MemoryContextSwitchTo(caller);
}

static void
object_access(ObjectAccessType access, Oid class_id, Oid object_id, int sub_id, void *arg)
{
	if (next_object_access_hook != NULL)
		next_object_access_hook(access, class_id, object_id, sub_id, arg);

	if (class_id == DatabaseRelationId)
	{
		/* A new database can get the OID of an old one. */
		if (access == OAT_DROP || access == OAT_POST_CREATE)
			DynEvictDatabase(object_id);
	}
	else if (class_id != RelationRelationId)
		return;
	else if (access == OAT_DROP && sub_id != 0)
		note_dropped_column(object_id, (AttrNumber) sub_id);
	else if (access == OAT_DROP && DynIsStorage(object_id))
		DynBeforeStorageDrop(object_id);
	else if (access == OAT_DROP && DynIsIndex(object_id))
	{
		int flags = ((ObjectAccessDrop *) arg)->dropflags;

		if (!(flags & (PERFORM_DELETION_CONCURRENTLY | PERFORM_DELETION_CONCURRENT_LOCK)))
			DynLockTableOfIndex(object_id);

		/* Dropped concurrently, it has writers yet; a worker will free its memory. */
		if (!(flags & PERFORM_DELETION_CONCURRENTLY))
			DynBeforeIndexDrop(object_id);
	}
	else if (access == OAT_TRUNCATE)
		DynRefuseIfStorage(object_id, "truncate");
}

void
DynDdlInit(void)
{
	next_utility_hook = ProcessUtility_hook;
	ProcessUtility_hook = process_utility;
	next_object_access_hook = object_access_hook;
	object_access_hook = object_access;

	DynGuardInit();
	DynDumpInit();
	DynMissingValuesInit();
}
