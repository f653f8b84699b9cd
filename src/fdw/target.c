/*
 * target.c
 *	  A dynamic table that a statement changes.
 *
 * The executor leaves a foreign table's constraints to its wrapper, so they are
 * checked here, in the order in which it checks a heap table's.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "utils/snapmgr.h"

#include "src/fdw/arbiter.h"
#include "src/fdw/patcher.h"
#include "src/fdw/returning.h"
#include "src/fdw/target.h"
#include "src/fdw/violation.h"
#include "src/table/key.h"
#include "src/table/key_name.h"
#include "src/table/log_row.h"

DynTarget *
DynOpenTarget(ModifyTableState *mtstate, ResultRelInfo *info)
{
	const ModifyTable *plan = (const ModifyTable *) mtstate->ps.plan;
	MemoryContext caller = MemoryContextSwitchTo(mtstate->ps.state->es_query_cxt);
	DynTarget *target = palloc0(sizeof(DynTarget));

	if ((mtstate->ps.state->es_top_eflags & EXEC_FLAG_EXPLAIN_ONLY) == 0)
		DynCheckWritable(info->ri_RelationDesc);

	target->mtstate = mtstate;
	target->info = info;
	target->table = DynTableOpen(info->ri_RelationDesc, RowExclusiveLock);
	target->on_conflict = plan != NULL ? plan->onConflictAction : ONCONFLICT_NONE;
	MemoryContextSwitchTo(caller);
	return target;
}

static bool
has_checks(const TupleConstr *constraints)
{
	if (constraints == NULL)
		return false;
#if PG_VERSION_NUM >= 180000
	if (constraints->has_generated_virtual)
		return true;
#endif
	for (int i = 0; i < constraints->num_check; i++)
	{
		if (!DynCheckIsOnlyName(&constraints->check[i]))
			return true;
	}
	return false;
}

void
DynStartTarget(DynTarget *target)
{
	EState *estate = target->mtstate->ps.state;
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	Snapshot snapshot = estate->es_snapshot;

	target->command = estate->es_output_cid;
	if (target->mtstate->ps.plan == NULL)
	{
		/* COPY puts neither in its executor state. */
		snapshot = GetActiveSnapshot();
		target->command = snapshot->curcid;
	}
	target->has_checks = has_checks(RelationGetDescr(target->table->rel)->constr);
	target->returns_xmax = DynReturnsXmax(target->info);
	if (target->table->schema->has_log_columns)
		target->routed_row = ExecInitExtraTupleSlot(
			estate, RelationGetDescr(target->table->rel), &TTSOpsVirtual);
	DynBufferInit(&target->key);
	DynBufferInit(&target->locked_key);
	target->writer = DynWriterBegin(target->table, snapshot, target->command);
	if (DynGetWritePlan(target) != NULL)
	{
		target->writes_patches = !DynLocksWholeRow(target->write_plan);
		DynWriterLockGroups(target->writer, target->write_plan->lock,
							target->write_plan->reads);
	}
	target->indexer =
		DynIndexerBegin(target->table, target->writer, snapshot, target->command);
	if (target->indexer != NULL && target->on_conflict != ONCONFLICT_NONE)
	{
		DynArbiters arbiters =
			DynArbitersOfPlan((ModifyTable *) target->mtstate->ps.plan);

		target->has_index_arbiter = DynSetArbiters(target->indexer, &arbiters);
	}
	MemoryContextSwitchTo(caller);
}

static bool
violates_not_null(TupleDesc desc, const TupleTableSlot *slot)
{
	for (int i = 0; i < desc->natts; i++)
	{
		if (slot->tts_isnull[i] && TupleDescAttr(desc, i)->attnotnull)
			return true;
	}
	return false;
}

static void
check_update_stays_in_partition(const DynTarget *target, TupleTableSlot *slot)
{
	EState *estate = target->mtstate->ps.state;

	if (ExecPartitionCheck(target->info, slot, estate, false))
		return;

	if (target->on_conflict == ONCONFLICT_UPDATE)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("invalid ON UPDATE specification"),
			errdetail(
				"The result tuple would appear in a different partition than the original tuple."));
	if (target->info == target->mtstate->rootResultRelInfo)
		ExecPartitionCheckEmitError(target->info, slot, estate);
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("cannot move a row out of partition \"%s\"",
			   RelationGetRelationName(target->table->rel)),
		errdetail(
			"The partition is a dynamic table, and the updated row is outside its bounds."),
		errhint(
			"Delete the row and insert the new one, as in WITH moved AS (DELETE ... RETURNING *) INSERT ..."),
		errtable(target->table->rel));
}

void
DynCheckNewRow(DynTarget *target, TupleTableSlot *slot, CmdType operation)
{
	EState *estate = target->mtstate->ps.state;
	ResultRelInfo *info = target->info;
	Relation rel = info->ri_RelationDesc;

	if (operation == CMD_UPDATE && rel->rd_rel->relispartition)
		check_update_stays_in_partition(target, slot);

	/* A row that an UPDATE moves into this partition answers to the UPDATE policies. */
	if (info->ri_WithCheckOptions != NIL)
		ExecWithCheckOptions(operation == CMD_UPDATE ||
									 target->mtstate->operation == CMD_UPDATE
								 ? WCO_RLS_UPDATE_CHECK
								 : WCO_RLS_INSERT_CHECK,
							 info, slot, estate);

	/* ExecConstraints would compile the key's own constraint for every statement. */
	slot_getallattrs(slot);
	if (target->has_checks || violates_not_null(RelationGetDescr(rel), slot))
		ExecConstraints(info, slot, estate);

	/* Routing has checked the bounds, unless a trigger changed the row afterwards. */
	if (operation == CMD_INSERT && rel->rd_rel->relispartition &&
		(info->ri_RootResultRelInfo == NULL ||
		 (info->ri_TrigDesc != NULL && info->ri_TrigDesc->trig_insert_before_row)))
		ExecPartitionCheck(info, slot, estate, true);
}

/* Encoding allocates here. The executor and COPY reset it for each row. */
static MemoryContext
enter_row_memory(const DynTarget *target)
{
	return MemoryContextSwitchTo(GetPerTupleMemoryContext(target->mtstate->ps.state));
}

void
DynEncodeSlotKey(const DynTarget *target, TupleTableSlot *slot, DynBuffer *key)
{
	const DynSchema *schema = target->table->schema;
	const char *name = RelationGetRelationName(target->table->rel);
	MemoryContext caller;

	slot_getallattrs(slot);
	for (int i = 0; i < schema->nkeys; i++)
	{
		if (unlikely(slot->tts_isnull[schema->keys[i].attnum - 1]))
			elog(ERROR, "key column %d of dynamic table \"%s\" is null",
				 schema->keys[i].attnum, name);
	}
	caller = enter_row_memory(target);
	DynEncodeKey(schema, name, slot->tts_values, key);
	MemoryContextSwitchTo(caller);
}

/*
 * The value has no buffer in the target: each of hundreds of partitions would
 * keep the size of its largest row.
 */
static DynRow
encode_row(const DynTarget *target, TupleTableSlot *slot)
{
	MemoryContext caller = enter_row_memory(target);
	DynBuffer value;
	DynRow row;

	slot_getallattrs(slot);
	DynBufferInit(&value);
	DynEncodeRow(target->table->schema, RelationGetRelationName(target->table->rel),
				 slot->tts_values, slot->tts_isnull, &value);
	MemoryContextSwitchTo(caller);

	row.key = DynBufferSlice(&target->key);
	row.value = DynBufferSlice(&value);
	return row;
}

bool
DynTargetInsert(DynTarget *target, TupleTableSlot *slot, DynLatestRow *existing)
{
	DynRow row = encode_row(target, slot);
	DynInsertOutcome outcome;

	if (!target->has_index_arbiter)
	{
		if (!DynInsertRow(target->writer, row, existing))
			return false;
		DynIndexChange(target->indexer, DYN_NO_ROW, (DynRowImage){slot, row.key});
		return true;
	}

	outcome = DynInsertArbitrated(target->indexer, row, slot, existing);
	if (outcome == DYN_DUPLICATE_KEY)
		DynReportDuplicateKey(target->table, slot);
	return outcome == DYN_INSERTED;
}

bool
DynTargetOverwrite(DynTarget *target, TupleTableSlot *slot)
{
	return DynUpsertRow(target->writer, encode_row(target, slot));
}

/* Either "new_row" or "fallback" is given. */
static bool
write_patch(DynTarget *target, TupleTableSlot *new_row, DynSlice fallback)
{
	MemoryContext caller = enter_row_memory(target);
	DynPatchBody body = {.fallback = fallback};
	bool is_written = DynMakeSteps(target, new_row, &body) &&
					  DynPatchRow(target->writer, DynBufferSlice(&target->key), &body);

	MemoryContextSwitchTo(caller);
	return is_written;
}

bool
DynTargetPatch(DynTarget *target, TupleTableSlot *slot)
{
	target->mtstate->ps.ps_ExprContext->ecxt_innertuple = slot;
	return write_patch(target, NULL, encode_row(target, slot).value);
}

/* The row with its "$tablet_index" filled in. */
static TupleTableSlot *
route_row(const DynTarget *target, TupleTableSlot *slot, int log)
{
	const DynSchema *schema = target->table->schema;
	int column = schema->log_columns[DYN_LOG_TABLET] - 1;
	TupleTableSlot *routed = target->routed_row;

	if (column < 0 || !slot->tts_isnull[column])
		return slot;

	ExecClearTuple(routed);
	memcpy(routed->tts_values, slot->tts_values, schema->desc->natts * sizeof(Datum));
	memcpy(routed->tts_isnull, slot->tts_isnull, schema->desc->natts * sizeof(bool));
	routed->tts_values[column] = Int64GetDatum(log);
	routed->tts_isnull[column] = false;
	routed->tts_tableOid = slot->tts_tableOid;
	return ExecStoreVirtualTuple(routed);
}

TupleTableSlot *
DynTargetAppend(DynTarget *target, TupleTableSlot *slot)
{
	const DynTable *table = target->table;
	TupleTableSlot *routed;
	int log;

	slot_getallattrs(slot);
	log = DynRouteRow(table, slot->tts_values, slot->tts_isnull);
	routed = route_row(target, slot, log);
	DynCheckNewRow(target, routed, CMD_INSERT);

	/* The partition was chosen before the tablet. */
	if (routed != slot && table->rel->rd_rel->relispartition)
		ExecPartitionCheck(target->info, routed, target->mtstate->ps.state, true);

	DynAppendRow(target->writer, log, encode_row(target, slot).value,
				 DynLogRowWeight(table->schema, slot->tts_values, slot->tts_isnull));
	return routed;
}

/*
 * Triggers and functions have run since the row was locked, and their commands
 * may have changed it. They cannot have if no later command has begun.
 */
static void
check_not_changed_since_lock(DynTarget *target, CmdType operation)
{
	DynLatestRow latest;

	if (GetCurrentCommandId(false) == target->command)
		return;
	if (!DynLockKey(target->writer, DynBufferSlice(&target->locked_key),
					LockTupleNoKeyExclusive, &latest) ||
		(latest.own && latest.command > target->command))
		DynReportTriggeredChange(operation);
}

void
DynTargetUpdate(DynTarget *target, TupleTableSlot *old, TupleTableSlot *slot)
{
	DynSlice old_key = DynBufferSlice(&target->locked_key);

	DynCheckNewRow(target, slot, CMD_UPDATE);
	check_not_changed_since_lock(target, CMD_UPDATE);

	DynEncodeSlotKey(target, slot, &target->key);
	if (target->writes_patches)
	{
		/* The checks above have refused a null that a column does not take. */
		if (!write_patch(target, slot, DynMakeSlice(NULL, 0)))
			elog(ERROR, "could not patch a row of \"%s\"",
				 RelationGetRelationName(target->table->rel));
	}
	else if (DynSliceEqual(DynBufferSlice(&target->key), old_key))
		DynUpdateRow(target->writer, encode_row(target, slot));
	else if (!DynMoveRow(target->writer, old_key, encode_row(target, slot)))
		DynReportDuplicateKey(target->table, slot);
	DynIndexChange(target->indexer, (DynRowImage){old, old_key},
				   (DynRowImage){slot, DynBufferSlice(&target->key)});
}

void
DynTargetDelete(DynTarget *target, TupleTableSlot *old)
{
	DynSlice key = DynBufferSlice(&target->locked_key);

	check_not_changed_since_lock(target, CMD_DELETE);
	DynDeleteRow(target->writer, key);
	DynIndexChange(target->indexer, (DynRowImage){old, key}, DYN_NO_ROW);
}

bool
DynAssignsKey(const DynTarget *target)
{
	const DynSchema *schema = target->table->schema;

	/*
	 * Not the generated columns: core may list all of them, whatever they depend on. If a
	 * key changes after all, the write takes the stronger lock.
	 */
	const Bitmapset *assigned =
		ExecGetUpdatedCols(target->info, target->mtstate->ps.state);

	for (int i = 0; i < schema->nkeys; i++)
	{
		if (bms_is_member(schema->keys[i].attnum - FirstLowInvalidHeapAttributeNumber,
						  assigned))
			return true;
	}
	return false;
}

void
DynStoreRow(const DynTable *table, DynRow row, TupleTableSlot *slot)
{
	ExecClearTuple(slot);
	DynDecodeRow(table->schema, row, slot->tts_tupleDescriptor->natts, slot->tts_values,
				 slot->tts_isnull);
	ExecStoreVirtualTuple(slot);
	slot->tts_tableOid = RelationGetRelid(table->rel);
}
