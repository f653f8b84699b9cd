/*
 * queue_functions.c
 *	  SQL functions that change who uses a queue, push to it and trim it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"

#include "src/admin/argument.h"
#include "src/admin/queue.h"
#include "src/ddl/ordered.h"
#include "src/queue/consumer.h"
#include "src/queue/producer.h"
#include "src/queue/trimming.h"
#include "src/table/state.h"

PG_FUNCTION_INFO_V1(dyntable_trim);
PG_FUNCTION_INFO_V1(dyntable_register_consumer);
PG_FUNCTION_INFO_V1(dyntable_unregister_consumer);
PG_FUNCTION_INFO_V1(dyntable_advance_consumer);
PG_FUNCTION_INFO_V1(dyntable_create_producer_session);
PG_FUNCTION_INFO_V1(dyntable_drop_producer_session);
PG_FUNCTION_INFO_V1(dyntable_push_queue);

/* The first "required" arguments must not be null. */
static DynTable *
open_for_change(FunctionCallInfo fcinfo, int required, AclMode privilege)
{
	DynTable *table;

	DynRequireArguments(fcinfo, 0, required);
	DynPreventIfReadOnly(fcinfo);
	table = DynOpenQueue(PG_GETARG_OID(0), privilege);
	DynCheckWritable(table->rel);
	DynCheckMounted(table);
	return table;
}

/* Later statements must see the change. */
static void
close_changed(DynTable *table)
{
	DynCloseOwnedTable(table);
	CommandCounterIncrement();
}

static char *
name_argument(FunctionCallInfo fcinfo)
{
	return text_to_cstring(PG_GETARG_TEXT_PP(1));
}

/* Giving one away is harmless: it grants nothing on the table. */
static Oid
role_argument(FunctionCallInfo fcinfo, int number)
{
	Oid role = PG_ARGISNULL(number) ? GetUserId() : PG_GETARG_OID(number);

	(void) GetUserNameFromId(role, false);
	return role;
}

static Datum
make_pair(FunctionCallInfo fcinfo, int64 first, int64 second)
{
	Datum values[] = {Int64GetDatum(first), Int64GetDatum(second)};
	bool isnull[lengthof(values)] = {0};
	TupleDesc desc;

	if (get_call_result_type(fcinfo, NULL, &desc) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(desc), values, isnull));
}

Datum
dyntable_trim(PG_FUNCTION_ARGS)
{
	DynTable *table = open_for_change(fcinfo, 3, ACL_DELETE);

	DynEnsureQueueFile(table->rel);
	DynTrimQueue(table, PG_GETARG_INT64(1), PG_GETARG_INT64(2));
	close_changed(table);
	PG_RETURN_VOID();
}

Datum
dyntable_register_consumer(PG_FUNCTION_ARGS)
{
	DynTable *table = open_for_change(fcinfo, 3, ACL_SELECT);

	DynEnsureQueueFile(table->rel);
	DynRegisterConsumer(table, name_argument(fcinfo), PG_GETARG_BOOL(2),
						role_argument(fcinfo, 3));
	close_changed(table);
	PG_RETURN_VOID();
}

Datum
dyntable_unregister_consumer(PG_FUNCTION_ARGS)
{
	DynTable *table = open_for_change(fcinfo, 2, ACL_SELECT);

	DynUnregisterConsumer(table, name_argument(fcinfo));
	close_changed(table);
	PG_RETURN_VOID();
}

Datum
dyntable_advance_consumer(PG_FUNCTION_ARGS)
{
	DynTable *table = open_for_change(fcinfo, 4, ACL_SELECT);
	int64 old_offset = PG_ARGISNULL(4) ? 0 : PG_GETARG_INT64(4);

	DynAdvanceConsumer(table, name_argument(fcinfo), PG_GETARG_INT64(2),
					   PG_GETARG_INT64(3), PG_ARGISNULL(4) ? NULL : &old_offset);
	close_changed(table);
	PG_RETURN_VOID();
}

Datum
dyntable_create_producer_session(PG_FUNCTION_ARGS)
{
	DynTable *table = open_for_change(fcinfo, 2, ACL_INSERT);
	DynQueueEntry producer;

	DynEnsureQueueFile(table->rel);
	producer = DynOpenProducer(table, name_argument(fcinfo), role_argument(fcinfo, 2));
	close_changed(table);
	return make_pair(fcinfo, producer.epoch, producer.number);
}

Datum
dyntable_drop_producer_session(PG_FUNCTION_ARGS)
{
	DynTable *table = open_for_change(fcinfo, 2, ACL_INSERT);

	DynDropProducer(table, name_argument(fcinfo));
	close_changed(table);
	PG_RETURN_VOID();
}

static void
reject_rows(Relation rel)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("rows for queue \"%s\" must be a JSON array of objects",
						   RelationGetRelationName(rel)),
					errhint("For example: [{\"column\": 1}, {\"column\": 2}].")));
}

/* The columns that some row names. */
static Bitmapset *
list_pushed_columns(Relation rel, Jsonb *rows)
{
	Bitmapset *columns = NULL;

	if (!JB_ROOT_IS_ARRAY(rows))
		reject_rows(rel);
	for (uint32 i = 0; i < JB_ROOT_COUNT(rows); i++)
	{
		const JsonbValue *row = getIthJsonbValueFromContainer(&rows->root, i);
		JsonbIterator *iterator;
		JsonbIteratorToken token;
		JsonbValue key;

		CHECK_FOR_INTERRUPTS();
		if (row->type != jbvBinary || !JsonContainerIsObject(row->val.binary.data))
			reject_rows(rel);
		iterator = JsonbIteratorInit(row->val.binary.data);
		while ((token = JsonbIteratorNext(&iterator, &key, true)) != WJB_DONE)
		{
			char *name = token == WJB_KEY
							 ? pnstrdup(key.val.string.val, key.val.string.len)
							 : NULL;
			AttrNumber attnum;

			if (name == NULL)
				continue;
			attnum = get_attnum(RelationGetRelid(rel), name);
			if (attnum <= 0)
				ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
								errmsg("column \"%s\" of relation \"%s\" does not exist",
									   name, RelationGetRelationName(rel))));
			columns = bms_add_member(columns, attnum);
			pfree(name);
		}
	}
	return columns;
}

/* Through INSERT, for its defaults, triggers, constraints and privileges. */
static void
insert_rows(Relation rel, const Bitmapset *columns, Jsonb *rows, int64 skipped)
{
	Oid types[] = {JSONBOID, INT8OID};
	Datum values[] = {JsonbPGetDatum(rows), Int64GetDatum(skipped)};
	const char *table = quote_qualified_identifier(
		get_namespace_name(RelationGetNamespace(rel)), RelationGetRelationName(rel));
	StringInfoData names;
	StringInfoData definitions;
	const char *sql;

	initStringInfo(&names);
	initStringInfo(&definitions);
	for (int attnum = -1; (attnum = bms_next_member(columns, attnum)) >= 0;)
	{
		const FormData_pg_attribute *column =
			TupleDescAttr(RelationGetDescr(rel), attnum - 1);
		const char *separator = names.len > 0 ? ", " : "";

		appendStringInfo(&names, "%s%s", separator,
						 quote_identifier(NameStr(column->attname)));
		appendStringInfo(
			&definitions, "%s%s %s", separator,
			quote_identifier(NameStr(column->attname)),
			format_type_extended(column->atttypid, -1,
								 FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
	}
	if (columns != NULL)
		sql = psprintf(
			"INSERT INTO %s (%s) SELECT * FROM pg_catalog.jsonb_to_recordset($1) AS (%s) OFFSET $2",
			table, names.data, definitions.data);
	else
		sql = psprintf(
			"INSERT INTO %s SELECT FROM pg_catalog.jsonb_array_elements($1) OFFSET $2",
			table);

	SPI_connect();
	if (SPI_execute_with_args(sql, lengthof(types), types, values, NULL, false, 0) !=
		SPI_OK_INSERT)
		elog(ERROR, "could not run \"%s\"", sql);
	SPI_finish();
}

Datum
dyntable_push_queue(PG_FUNCTION_ARGS)
{
	DynTable *table = open_for_change(fcinfo, 5, ACL_INSERT);
	Jsonb *rows = PG_GETARG_JSONB_P(4);
	const Bitmapset *columns = list_pushed_columns(table->rel, rows);
	int64 last;
	int64 skipped = DynClaimSequence(table, name_argument(fcinfo), PG_GETARG_INT64(2),
									 PG_GETARG_INT64(3), JB_ROOT_COUNT(rows), &last);

	if (skipped < JB_ROOT_COUNT(rows))
		insert_rows(table->rel, columns, rows, skipped);
	close_changed(table);
	return make_pair(fcinfo, last, skipped);
}
