/*
 * queue.c
 *	  The SQL functions that read a queue's rows.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/objectaddress.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "src/admin/argument.h"
#include "src/admin/queue.h"
#include "src/queue/consumer.h"
#include "src/runtime/arrival.h"
#include "src/runtime/compat.h"
#include "src/tablet/job.h"

/* Nothing announces a tablet that another worker lets go of, or a replayed commit. */
#define MAX_NAP_MS 200
#define STANDBY_NAP_MS 20

PG_FUNCTION_INFO_V1(dyntable_pull_queue);
PG_FUNCTION_INFO_V1(dyntable_consume);

typedef struct Output
{
	const DynSchema *schema;
	Tuplestorestate *store;
	TupleTableSlot *slot;
	ExprContext *context;
	ProjectionInfo *projection; /* computes the virtual columns; NULL without any */
} Output;

void
DynRequireArguments(FunctionCallInfo fcinfo, int first, int end)
{
	for (int i = first; i < end; i++)
	{
		if (PG_ARGISNULL(i))
			ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
							errmsg("argument %d of dyntable.%s() must not be null", i + 1,
								   get_func_name(fcinfo->flinfo->fn_oid))));
	}
}

void
DynPreventIfReadOnly(FunctionCallInfo fcinfo)
{
	if (XactReadOnly)
		PreventCommandIfReadOnly(
			psprintf("dyntable.%s()", get_func_name(fcinfo->flinfo->fn_oid)));
}

DynTable *
DynOpenQueue(Oid relid, AclMode privilege)
{
	DynTable *table;

	DynRequireDynamicTable(relid);
	DynRequirePrivilege(relid, privilege);
	table = DynTableOpen(table_open(relid, AccessShareLock),
						 privilege == ACL_DELETE ? RowExclusiveLock : AccessShareLock);
	DynRequireOrdered(table);
	return table;
}

static ProjectionInfo *
project_virtual_columns(Relation rel, ExprContext *context)
{
	TupleDesc desc = RelationGetDescr(rel);
	List *targets = NIL;
	List *expanded;

	if (desc->constr == NULL)
		return NULL;
	for (int i = 0; i < desc->natts; i++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(desc, i);
		Node *value = column->attisdropped
						  ? (Node *) makeNullConst(INT4OID, -1, InvalidOid)
						  : (Node *) makeVar(1, column->attnum, column->atttypid,
											 column->atttypmod, column->attcollation, 0);

		targets = lappend(targets,
						  makeTargetEntry((Expr *) value, column->attnum, NULL, false));
	}
	expanded = (List *) DynExpandVirtualColumns((Node *) targets, rel);
	if (equal(expanded, targets))
		return NULL;
	return ExecBuildProjectionInfo(
		(List *) expression_planner((Expr *) expanded), context,
		MakeSingleTupleTableSlot(context->ecxt_scantuple->tts_tupleDescriptor,
								 &TTSOpsVirtual),
		NULL, NULL);
}

static void
emit_row(void *arg, DynRow row)
{
	const Output *output = arg;
	TupleTableSlot *slot = ExecClearTuple(output->slot);
	MemoryContext caller = MemoryContextSwitchTo(output->context->ecxt_per_tuple_memory);

	DynDecodeRow(output->schema, row, output->schema->desc->natts, slot->tts_values,
				 slot->tts_isnull);
	ExecStoreVirtualTuple(slot);
	tuplestore_puttupleslot(output->store, output->projection != NULL
											   ? ExecProject(output->projection)
											   : slot);
	MemoryContextSwitchTo(caller);
	ResetExprContext(output->context);
}

static TimestampTz
deadline_argument(FunctionCallInfo fcinfo, int number)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz deadline = DatumGetTimestampTz(DirectFunctionCall2(
		timestamptz_pl_interval, TimestampTzGetDatum(now), PG_GETARG_DATUM(number)));

	if (deadline < now)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("timeout must not be negative")));
	if (deadline > now && IsolationUsesXactSnapshot())
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot wait for rows in a transaction that keeps its snapshot"),
				 errhint("Use READ COMMITTED, or no timeout.")));
	return deadline;
}

static void
pull_until(const DynTable *table, const DynPull *pull, TimestampTz deadline)
{
	Oid storage = RelationGetRelid(table->storage);

	for (;;)
	{
		uint32 ticket = DynArrivalTicket(storage);
		bool has_moved;
		long patience;

		DynEnterJobContext();
		has_moved = DynPullRows(table, pull);
		DynLeaveJobContext();

		patience = has_moved
					   ? 0
					   : TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline);
		if (patience == 0)
			return;
		DynAwaitArrival(
			storage, ticket,
			Min(patience, RecoveryInProgress() ? STANDBY_NAP_MS : MAX_NAP_MS));
	}
}

/* The arguments are the row type, the consumer, max_rows, the timeout and the tablet. */
static void
read_queue(FunctionCallInfo fcinfo, bool advances)
{
	const ReturnSetInfo *result = (const ReturnSetInfo *) fcinfo->resultinfo;
	Oid row_type = get_fn_expr_argtype(fcinfo->flinfo, 0);
	Output output;
	DynPull pull = {
		.tablet = DYN_ANY_TABLET, .advances = advances, .emit = emit_row, .arg = &output};
	DynTable *table;

	DynRequireArguments(fcinfo, 1, 4);
	if (!OidIsValid(get_typ_typrelid(row_type)))
		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
						errmsg("type %s is not the row type of a table",
							   format_type_be(row_type)),
						errhint("Name the queue as in NULL::events.")));
	table = DynOpenQueue(get_typ_typrelid(row_type), ACL_SELECT);

	pull.consumer = text_to_cstring(PG_GETARG_TEXT_PP(1));
	pull.max_rows = PG_GETARG_INT64(2);
	if (pull.max_rows < 1)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("max_rows must be at least 1")));
	if (!PG_ARGISNULL(4))
		pull.tablet = DynCheckTabletIndex(
			table, PG_GETARG_INT64(4),
			DynLogCount(DynTabletOpen(table->storage, &table->options)));

	InitMaterializedSRF(fcinfo, 0);
	output = (Output){table->schema, result->setResult,
					  MakeSingleTupleTableSlot(result->setDesc, &TTSOpsVirtual),
					  CreateStandaloneExprContext(), NULL};
	output.slot->tts_tableOid = RelationGetRelid(table->rel);
	output.context->ecxt_scantuple = output.slot;
	output.projection = project_virtual_columns(table->rel, output.context);

	pull_until(table, &pull, deadline_argument(fcinfo, 3));
	FreeExprContext(output.context, true);
	DynCloseOwnedTable(table);
}

Datum
dyntable_pull_queue(PG_FUNCTION_ARGS)
{
	read_queue(fcinfo, false);
	return (Datum) 0;
}

Datum
dyntable_consume(PG_FUNCTION_ARGS)
{
	DynPreventIfReadOnly(fcinfo);
	read_queue(fcinfo, true);
	CommandCounterIncrement();
	return (Datum) 0;
}
