/*
 * dump.c
 *	  Makes pg_dump, pg_restore and pg_upgrade treat a table and its storage as one.
 *
 * pg_dump writes no rows of a foreign table, but sees its storage relation as an
 * ordinary table and writes the rows of that. It has no hook, so where a switch would
 * part the two, we amend the answer to the query that resolves the switch. A table's
 * options, and CREATE SUBSCRIPTION's list of tables, are amended in the same way.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "commands/tablecmds.h"
#include "commands/tablespace.h"
#include "common/string.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "replication/walsender.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "src/admin/argument.h"
#include "src/balancer/group.h"
#include "src/ddl/dump.h"
#include "src/ddl/layout.h"
#include "src/ddl/ordered.h"
#include "src/ddl/rows.h"
#include "src/ddl/storage.h"
#include "src/queue/queue.h"
#include "src/runtime/compat.h"
#include "src/storage/page.h"
#include "src/tablet/snapshot.h"

/* How pg_dump turns a pattern into the OIDs of tables, or of foreign servers. */
#define TABLE_PATTERN_QUERY                                                              \
	"SELECT c.oid\nFROM pg_catalog.pg_class c\n     LEFT JOIN pg_catalog.pg_namespace n"
#define SERVER_PATTERN_QUERY "SELECT oid FROM pg_catalog.pg_foreign_server s\n"

/* How it reads one foreign table's server and options. The table's OID follows. */
#define TABLE_OPTIONS_QUERY "ON (fs.oid = ft.ftserver) WHERE ft.ftrelid = '"

/* In each version's query for the schemas and names that a subscription covers. */
#define PUBLISHED_TABLES_QUERY "_publication_tables"

typedef struct AmendingReceiver
{
	DestReceiver base;
	DestReceiver *client;
	const char *sql;
} AmendingReceiver;

typedef bool (*ReceiveSlot)(TupleTableSlot *slot, DestReceiver *self);

static ExecutorRun_hook_type next_run_hook = NULL;
static bool skipping_duplicates = false;

bool
DynIsRestoring(void)
{
	return !check_function_bodies && namespace_search_path[0] == '\0';
}

bool
DynIsDumping(void)
{
	return XactReadOnly && !synchronize_seqscans && IsolationUsesXactSnapshot();
}

bool
DynRestoreSkipsDuplicates(void)
{
	return skipping_duplicates;
}

/* The table brought its storage with it; only its tablespace and parameters are news. */
static bool
absorb_storage(const CreateStmt *stmt, Oid storage_id, Oid table_id)
{
	Oid tablespace = GetDefaultTablespace(RELPERSISTENCE_PERMANENT, false);
	List *commands = NIL;
	Relation rel;
	bool has_rows;

	RangeVarCallbackOwnsRelation(stmt->relation, storage_id, InvalidOid, NULL);
	rel = table_open(table_id, AccessExclusiveLock);
	has_rows = DynHasRows(rel);
	table_close(rel, NoLock);

	/* Let it fail: a parallel restore empties the tables that it believes it created. */
	if (has_rows)
		return false;

	commands = list_make1(DynMakeAlterCommand(
		AT_SetTableSpace,
		get_tablespace_name(OidIsValid(tablespace) ? tablespace : MyDatabaseTableSpace),
		NULL));
	if (stmt->options != NIL)
		commands =
			lappend(commands, DynMakeAlterCommand(AT_SetRelOptions, NULL, stmt->options));
	DynAlterQuietly(storage_id, commands);
	return true;
}

/* A table may have got its queue file from a consumer, not from its definition. */
static bool
restore_queue_file(const RangeVar *name)
{
	Oid relid =
		pg_str_endswith(name->relname, DYN_QUEUE_SUFFIX)
			? DynTableByStorageName(RangeVarGetCreationNamespace(name), name->relname)
			: InvalidOid;
	DynTable *table;

	if (!OidIsValid(relid))
		return false;
	table = DynOpenOwnedTable(relid, AccessShareLock);
	DynRequireOrdered(table);
	DynEnsureQueueFile(table->rel);
	DynCloseOwnedTable(table);
	return true;
}

bool
DynRestoreStorage(const DynUtility *call, CreateStmt *stmt)
{
	Oid storage_id;
	Oid table_id;

	if (IsBinaryUpgrade)
	{
		DynRunUtility(call, stmt);
		CommandCounterIncrement();
		storage_id = DynLookUpRelation(stmt->relation);
		if (DynIsStorage(storage_id))
			DynAdoptStorage(storage_id);
		return true;
	}

	if (!DynIsRestoring())
		return false;
	if (restore_queue_file(stmt->relation))
		return true;
	storage_id = DynLookUpRelation(stmt->relation);
	table_id = DynTableOfStorage(storage_id);
	if (!OidIsValid(table_id))
		return false;

	if (!absorb_storage(stmt, storage_id, table_id))
		ereport(ERROR,
				(errcode(ERRCODE_DUPLICATE_TABLE),
				 errmsg("relation \"%s\" already exists", stmt->relation->relname)));
	return true;
}

static bool
send_oid(DestReceiver *self, TupleDesc desc, Oid oid)
{
	DestReceiver *client = ((AmendingReceiver *) self)->client;
	TupleTableSlot *slot = MakeSingleTupleTableSlot(desc, &TTSOpsVirtual);
	bool more;

	slot->tts_values[0] = ObjectIdGetDatum(oid);
	slot->tts_isnull[0] = false;
	more = client->receiveSlot(ExecStoreVirtualTuple(slot), client);
	ExecDropSingleTupleTableSlot(slot);
	return more;
}

static Oid
first_oid(TupleTableSlot *slot)
{
	bool isnull;

	return DatumGetObjectId(slot_getattr(slot, 1, &isnull));
}

/* A pattern that matches a dynamic table, to dump or to omit it, matches its storage too.
 */
static bool
receive_table(TupleTableSlot *slot, DestReceiver *self)
{
	Oid relid = first_oid(slot);
	const Oid relids[] = {relid, DynStorageOfTable(relid), DynQueueFileOfTable(relid)};
	bool more = true;

	for (size_t i = 0; i < lengthof(relids) && more; i++)
		more = !OidIsValid(relids[i]) ||
			   send_oid(self, slot->tts_tupleDescriptor, relids[i]);
	return more;
}

/* --include-foreign-data would write the rows a second time, so our servers match no
 * table. */
static bool
receive_server(TupleTableSlot *slot, DestReceiver *self)
{
	Oid server_id = first_oid(slot);

	return send_oid(self, slot->tts_tupleDescriptor,
					DynIsDynamicServer(server_id) ? InvalidOid : server_id);
}

/* Adds the pivots, which are not in the catalogs. */
static bool
receive_options(TupleTableSlot *slot, DestReceiver *self)
{
	const AmendingReceiver *receiver = (AmendingReceiver *) self;
	const char *option = DynLayoutOption(
		atooid(strstr(receiver->sql, TABLE_OPTIONS_QUERY) + strlen(TABLE_OPTIONS_QUERY)));
	TupleTableSlot *amended;
	bool more;

	slot_getallattrs(slot);
	if (option == NULL || slot->tts_isnull[1])
		return receiver->client->receiveSlot(slot, receiver->client);

	amended = MakeSingleTupleTableSlot(slot->tts_tupleDescriptor, &TTSOpsVirtual);
	ExecCopySlot(amended, slot);
	amended->tts_values[1] = CStringGetTextDatum(
		psprintf("%s,\n    %s", TextDatumGetCString(slot->tts_values[1]), option));
	more = receiver->client->receiveSlot(amended, receiver->client);
	ExecDropSingleTupleTableSlot(amended);
	return more;
}

/* A subscriber would want the storage relations, and copy them once but never again. */
static bool
receive_published(TupleTableSlot *slot, DestReceiver *self)
{
	DestReceiver *client = ((AmendingReceiver *) self)->client;
	Oid namespace_id;
	Oid relid;

	slot_getsomeattrs(slot, 2);
	namespace_id = get_namespace_oid(NameStr(*DatumGetName(slot->tts_values[0])), true);
	relid = get_relname_relid(NameStr(*DatumGetName(slot->tts_values[1])), namespace_id);
	return DynIsStorage(relid) || DynIsSnapshotCatalog(relid) ||
		   (OidIsValid(relid) && relid == DynGroupCatalog()) ||
		   client->receiveSlot(slot, client);
}

static void
start_receiver(DestReceiver *self, int operation, TupleDesc desc)
{
	DestReceiver *client = ((AmendingReceiver *) self)->client;

	client->rStartup(client, operation, desc);
}

static void
stop_receiver(DestReceiver *self)
{
	DestReceiver *client = ((AmendingReceiver *) self)->client;

	client->rShutdown(client);
}

static bool
has_column(const QueryDesc *query, int index, Oid type)
{
	return query->dest->mydest == DestRemote && index < query->tupDesc->natts &&
		   TupleDescAttr(query->tupDesc, index)->atttypid == type;
}

/* NULL unless this is one of the queries whose answer we amend. */
static ReceiveSlot
choose_receiver(const QueryDesc *query)
{
	if (am_walsender && has_column(query, 0, NAMEOID) && has_column(query, 1, NAMEOID) &&
		strstr(query->sourceText, PUBLISHED_TABLES_QUERY) != NULL)
		return receive_published;

	if (DynIsDumping() && !IsBinaryUpgrade && has_column(query, 1, TEXTOID) &&
		strstr(query->sourceText, TABLE_OPTIONS_QUERY) != NULL)
		return receive_options;
	if (!DynIsDumping() || !has_column(query, 0, OIDOID) || query->tupDesc->natts != 1)
		return NULL;
	if (strstr(query->sourceText, TABLE_PATTERN_QUERY) != NULL)
		return receive_table;
	if (strstr(query->sourceText, SERVER_PATTERN_QUERY) != NULL)
		return receive_server;
	return NULL;
}

/* Core sees no index to conflict with, and so tells the access method nothing. */
static bool
does_nothing_on_conflict(const QueryDesc *query)
{
	const Plan *plan = query->plannedstmt->planTree;

	return IsA(plan, ModifyTable) &&
		   ((const ModifyTable *) plan)->onConflictAction == ONCONFLICT_NOTHING;
}

/* Core would look for conflicts in them itself. It takes an empty array for open ones. */
static void
hide_indexes(ResultRelInfo *target)
{
	if (DynIsStorage(RelationGetRelid(target->ri_RelationDesc)))
		target->ri_IndexRelationDescs =
			MemoryContextAlloc(GetMemoryChunkContext(target), 0);
}

static void
run_restored_query(QueryDesc *query, DYN_RUN_PARAMETERS)
{
	bool outer = skipping_duplicates;

	skipping_duplicates = does_nothing_on_conflict(query);
	if (skipping_duplicates)
		hide_indexes(castNode(ModifyTableState, query->planstate)->resultRelInfo);
	PG_TRY();
	{
		next_run_hook(query, DYN_RUN_ARGUMENTS);
	}
	PG_FINALLY();
	{
		skipping_duplicates = outer;
	}
	PG_END_TRY();
}

static void
run_query(QueryDesc *query, DYN_RUN_PARAMETERS)
{
	ReceiveSlot receive = choose_receiver(query);

	if (receive != NULL)
	{
		AmendingReceiver *receiver = palloc0(sizeof(AmendingReceiver));

		receiver->base.receiveSlot = receive;
		receiver->base.rStartup = start_receiver;
		receiver->base.rShutdown = stop_receiver;
		receiver->base.mydest = DestRemote;
		receiver->client = query->dest;
		receiver->sql = query->sourceText;

		query->dest = &receiver->base;
		next_run_hook(query, DYN_RUN_ARGUMENTS);
		query->dest = receiver->client;
	}
	else if (DynIsRestoring())
		run_restored_query(query, DYN_RUN_ARGUMENTS);
	else
		next_run_hook(query, DYN_RUN_ARGUMENTS);
}

void
DynDumpInit(void)
{
	next_run_hook = ExecutorRun_hook != NULL ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorRun_hook = run_query;
}
