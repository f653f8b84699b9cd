/*
 * state.c
 *	  SQL functions that change a table's state and options.
 *
 * Each ends in ALTER TABLE, which makes the change transactional, waits for
 * writers, and shows it to event triggers.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "executor/spi.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"

#include "src/admin/argument.h"
#include "src/ddl/state.h"
#include "src/index/index.h"
#include "src/table/options.h"
#include "src/table/queue_file.h"
#include "src/table/state.h"
#include "src/tablet/flush.h"
#include "src/tablet/pending.h"
#include "src/txn/commit.h"

PG_FUNCTION_INFO_V1(dyntable_mount);
PG_FUNCTION_INFO_V1(dyntable_unmount);
PG_FUNCTION_INFO_V1(dyntable_freeze);
PG_FUNCTION_INFO_V1(dyntable_unfreeze);
PG_FUNCTION_INFO_V1(dyntable_set_options);

/* For a change that may start from any state. */
#define NO_STATE DYN_STATE_COUNT

static void
flush_file(const DynTable *file, bool with_own_writes)
{
	DynTablet *tablet = DynTabletOpen(file->storage, &file->options);

	DynFlushAll(tablet);
	DynSettlePending(tablet);
	if (with_own_writes)
		DynBeforeStorageMove(file->storage);
}

void
DynEnterState(Relation rel)
{
	DynTable *table = DynTableOpen(rel, AccessShareLock);

	if (table->options.state != DYN_MOUNTED)
	{
		DynTable *queue_file = DynOpenQueueFile(table, RowExclusiveLock);
		List *indexes;
		ListCell *cell;

		LockRelation(table->storage, RowExclusiveLock);
		flush_file(table, true);
		if (queue_file != NULL)
		{
			flush_file(queue_file, true);
			DynTableClose(queue_file);
		}
		indexes = DynOpenIndexes(table, DYN_INDEX_LIVE, RowExclusiveLock);
		foreach (cell, indexes)
			flush_file(&((DynIndex *) lfirst(cell))->entries, true);
		DynCloseIndexes(indexes);
	}
	DynTableClose(table);
}

static void
alter_table(Oid relid, const char *commands)
{
	const char *sql =
		psprintf("ALTER FOREIGN TABLE ONLY %s %s",
				 quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)),
											get_rel_name(relid)),
				 commands);

	SPI_connect();
	if (SPI_execute(sql, false, 0) != SPI_OK_UTILITY)
		elog(ERROR, "could not run \"%s\"", sql);
	SPI_finish();
}

/* Does most of the work while others can still use the table. Keeps no lock to upgrade.
 */
static void
flush_ahead(Oid relid)
{
	DynTable *table = DynOpenOwnedTable(relid, RowExclusiveLock);
	ListCell *cell;

	flush_file(table, false);
	foreach (cell, DynOpenIndexes(table, DYN_INDEX_LIVE, RowExclusiveLock))
	{
		DynIndex *index = lfirst(cell);
		Oid index_id = DynIndexId(index);

		flush_file(&index->entries, false);
		DynIndexClose(index);
		UnlockRelationOid(index_id, RowExclusiveLock);
	}
	DynReleaseOwnedTable(table, RowExclusiveLock);
}

static void
change_state(Oid relid, const char *function, DynState target, DynState forbidden)
{
	DynTable *table;
	DynState state;

	DynRequireWritable(function);
	if (target != DYN_MOUNTED)
		flush_ahead(relid);

	table = DynLockOwnedTable(relid, AccessExclusiveLock, AccessShareLock);
	state = table->options.state;
	if (state == forbidden)
		DynRejectState(table->rel, state);
	DynCloseOwnedTable(table);

	if (state != target)
		alter_table(relid, target == DYN_MOUNTED
							   ? "RESET (" DYN_STATE_OPTION ")"
							   : psprintf("SET (" DYN_STATE_OPTION " = %s)",
										  DynStateName(target)));
}

Datum
dyntable_mount(PG_FUNCTION_ARGS)
{
	bool frozen = PG_GETARG_BOOL(1);

	change_state(PG_GETARG_OID(0), "dyntable.mount()", frozen ? DYN_FROZEN : DYN_MOUNTED,
				 frozen ? DYN_MOUNTED : DYN_FROZEN);
	PG_RETURN_VOID();
}

Datum
dyntable_unmount(PG_FUNCTION_ARGS)
{
	change_state(PG_GETARG_OID(0), "dyntable.unmount()", DYN_UNMOUNTED, NO_STATE);
	PG_RETURN_VOID();
}

Datum
dyntable_freeze(PG_FUNCTION_ARGS)
{
	change_state(PG_GETARG_OID(0), "dyntable.freeze()", DYN_FROZEN, DYN_UNMOUNTED);
	PG_RETURN_VOID();
}

Datum
dyntable_unfreeze(PG_FUNCTION_ARGS)
{
	change_state(PG_GETARG_OID(0), "dyntable.unfreeze()", DYN_MOUNTED, DYN_UNMOUNTED);
	PG_RETURN_VOID();
}

static char *
option_text(const char *name, const JsonbValue *value)
{
	if (value->type == jbvString)
		return pnstrdup(value->val.string.val, value->val.string.len);
	if (value->type == jbvBool)
		return value->val.boolean ? "true" : "false";
	if (value->type != jbvNumeric)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("option \"%s\" cannot be an array or an object", name),
						errhint("Give a list of columns as one string, with commas.")));
	return DatumGetCString(
		DirectFunctionCall1(numeric_out, NumericGetDatum(value->val.numeric)));
}

/* A null resets an option. */
static char *
option_commands(Jsonb *options)
{
	JsonbIterator *iterator = JsonbIteratorInit(&options->root);
	StringInfoData commands;
	JsonbValue value;

	if (!JB_ROOT_IS_OBJECT(options))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("options must be a JSON object"),
						errhint("For example: {\"compression\": \"zstd\"}.")));

	initStringInfo(&commands);
	(void) JsonbIteratorNext(&iterator, &value, true);
	while (JsonbIteratorNext(&iterator, &value, true) == WJB_KEY)
	{
		const char *name = pnstrdup(value.val.string.val, value.val.string.len);

		if (!DynIsTableOption(name))
			ereport(ERROR, (errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
							errmsg("invalid option \"%s\"", name), DynHintOptions(NULL)));

		(void) JsonbIteratorNext(&iterator, &value, true);
		if (commands.len > 0)
			appendStringInfoString(&commands, ", ");
		if (value.type == jbvNull)
			appendStringInfo(&commands, "RESET (%s)", quote_identifier(name));
		else
			appendStringInfo(&commands, "SET (%s = %s)", quote_identifier(name),
							 quote_literal_cstr(option_text(name, &value)));
	}
	return commands.data;
}

void
DynChangeOptions(Oid relid, const char *commands)
{
	DynCloseOwnedTable(DynLockOwnedTable(relid, AccessExclusiveLock, AccessShareLock));
	if (commands[0] != '\0')
		alter_table(relid, commands);
}

Datum
dyntable_set_options(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	const char *commands = option_commands(PG_GETARG_JSONB_P(1));

	DynRequireWritable("dyntable.set_options()");
	DynChangeOptions(relid, commands);
	PG_RETURN_VOID();
}
