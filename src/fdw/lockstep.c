/*
 * lockstep.c
 *	  Locks each row of an UPDATE or DELETE on its way into ModifyTable.
 *
 * No callback of a wrapper runs at the right moment. The scan is too early: it
 * would wait for rows that a join then discards. ExecForeignUpdate is too late:
 * BEFORE triggers have seen the stale row. So we wrap the subplan, and do there
 * what the executor does when a heap row turns out to have changed.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/datum.h"

#include "src/fdw/attachment.h"
#include "src/fdw/lockstep.h"
#include "src/fdw/patcher.h"
#include "src/fdw/violation.h"

typedef struct LockStep
{
	ModifyTableState *mtstate;
	ExecProcNodeMtd run_subplan;
	DynTargetGetter get_target;
	ResultRelInfo *info; /* of the last row */
	MemoryContext row_memory;
} LockStep;

static DynTarget *
target_of_row(LockStep *step, TupleTableSlot *plan_slot)
{
	ModifyTableState *mtstate = step->mtstate;

	if (AttributeNumberIsValid(mtstate->mt_resultOidAttno))
	{
		bool isnull;
		Oid relid = DatumGetObjectId(
			ExecGetJunkAttribute(plan_slot, mtstate->mt_resultOidAttno, &isnull));

		/* ModifyTable would miss the change of table if we updated its cache. */
		if (relid != RelationGetRelid(step->info->ri_RelationDesc))
			step->info = ExecLookupResultRelByOid(mtstate, relid, false, false);
	}
	return step->get_target(step->info);
}

/* Deforms the row to be changed, and puts its key in target->locked_key. */
static TupleTableSlot *
read_old_row(const LockStep *step, DynTarget *target, TupleTableSlot *plan_slot)
{
	TupleTableSlot *old_row =
		ExecGetTriggerOldSlot(step->mtstate->ps.state, target->info);
	AttrNumber column = target->info->ri_RowIdAttNo;
	bool isnull;
	Datum whole_row = ExecGetJunkAttribute(plan_slot, column, &isnull);
	MemoryContext caller;

	if (isnull)
		elog(ERROR, "wholerow is NULL");

	/*
	 * A sort or a hash join packs the row. Leave it unpacked for ModifyTable,
	 * which would keep its own copy until the query ends.
	 */
	caller = MemoryContextSwitchTo(step->row_memory);
	whole_row = PointerGetDatum(PG_DETOAST_DATUM(whole_row));
	plan_slot->tts_values[column - 1] = whole_row;
	MemoryContextSwitchTo(caller);

	ExecStoreHeapTupleDatum(whole_row, old_row);
	DynEncodeSlotKey(target, old_row, &target->locked_key);
	return old_row;
}

static bool
changes_key(const DynTarget *target, TupleTableSlot *plan_slot,
			const TupleTableSlot *old_row)
{
	const DynSchema *schema = target->table->schema;
	ListCell *cell;

	foreach (cell, target->update_columns)
	{
		for (int i = 0; i < schema->nkeys; i++)
		{
			int column = schema->keys[i].attnum - 1;
			Form_pg_attribute attribute = TupleDescAttr(schema->desc, column);
			Datum value;
			bool isnull;

			if (lfirst_int(cell) != schema->keys[i].attnum)
				continue;
			value = slot_getattr(plan_slot, foreach_current_index(cell) + 1, &isnull);
			if (isnull || !datum_image_eq(value, old_row->tts_values[column],
										  attribute->attbyval, attribute->attlen))
				return true;
		}
	}
	return false;
}

/* As on a heap table, only a delete or a new key conflicts with FOR KEY SHARE. */
static LockTupleMode
choose_lock_mode(const LockStep *step, const DynTarget *target, TupleTableSlot *plan_slot,
				 const TupleTableSlot *old_row)
{
	const TriggerDesc *triggers = target->info->ri_TrigDesc;
	MemoryContext caller;
	bool exclusive;

	if (step->mtstate->operation == CMD_DELETE)
		return LockTupleExclusive;

	caller = MemoryContextSwitchTo(step->row_memory);
	if (triggers != NULL && triggers->trig_update_before_row)
		exclusive = DynAssignsKey(target);
	else
		exclusive = changes_key(target, plan_slot, old_row);
	MemoryContextSwitchTo(caller);
	return exclusive ? LockTupleExclusive : LockTupleNoKeyExclusive;
}

/* Runs the plan again for a row's newest version. NULL if it no longer qualifies. */
static TupleTableSlot *
recheck_row(const LockStep *step, DynTarget *target, TupleTableSlot *plan_slot,
			DynRow latest)
{
	EPQState *epq = &step->mtstate->mt_epqstate;
	Relation rel = target->table->rel;
	Index rti = target->info->ri_RangeTableIndex;
	TupleTableSlot *test_row = EvalPlanQualSlot(epq, rel, rti);
	MemoryContext caller = MemoryContextSwitchTo(step->row_memory);

	DynStoreRow(target->table, DynExcuseOverflow(target, latest), test_row);
	ExecMaterializeSlot(test_row);
	DynBufferSet(&target->locked_key, latest.key);
	MemoryContextSwitchTo(caller);

	EvalPlanQualSetSlot(epq, plan_slot);
	plan_slot = EvalPlanQual(epq, rel, rti, test_row);
	return TupIsNull(plan_slot) ? NULL : plan_slot;
}

/* Returns the plan's row to go on with, or NULL to skip it. */
static TupleTableSlot *
lock_row(const LockStep *step, DynTarget *target, TupleTableSlot *plan_slot)
{
	const TriggerDesc *triggers = target->info->ri_TrigDesc;
	const TupleTableSlot *old_row = read_old_row(step, target, plan_slot);
	DynLockRequest request = {
		.mode = choose_lock_mode(step, target, plan_slot, old_row),
		.wait_policy = LockWaitBlock,
		.will_write = true,
		.follow_updates = !IsolationUsesXactSnapshot(),
	};
	DynLatestRow latest;

	switch (DynLockRow(target->writer, DynBufferSlice(&target->locked_key), &request,
					   &latest))
	{
		case DYN_LOCK_OK:
			return plan_slot;

		case DYN_LOCK_UPDATED:
			if (!request.follow_updates)
				DynReportConcurrentChange(false);
			return recheck_row(step, target, plan_slot, latest.row);

		case DYN_LOCK_DELETED:
			if (!request.follow_updates)
				DynReportConcurrentChange(true);
			return NULL;

		case DYN_LOCK_SELF_MODIFIED:
			/* A row that a join yields twice is changed once. */
			if (latest.command == target->command)
				return NULL;
			/* Where a heap row is locked for a trigger, the message says "updated". */
			DynReportTriggeredChange(triggers != NULL && triggers->trig_delete_before_row
										 ? CMD_UPDATE
										 : step->mtstate->operation);
			break;

		case DYN_LOCK_WOULD_BLOCK:
			break;
	}
	elog(ERROR, "unexpected result of locking a row");
	return NULL;
}

static TupleTableSlot *
next_locked_row(PlanState *subplan)
{
	LockStep *step = DynFindAttachment(subplan);

	for (;;)
	{
		TupleTableSlot *plan_slot;
		DynTarget *target;

		MemoryContextReset(step->row_memory);
		plan_slot = step->run_subplan(subplan);
		if (TupIsNull(plan_slot))
			return NULL;

		target = target_of_row(step, plan_slot);
		if (target == NULL)
			return plan_slot;
		if (target->writer == NULL)
			DynStartTarget(target);

		plan_slot = lock_row(step, target, plan_slot);
		if (plan_slot != NULL)
			return plan_slot;

		CHECK_FOR_INTERRUPTS();
		ResetPerTupleExprContext(subplan->state);
	}
}

void
DynInstallLockStep(ModifyTableState *mtstate, DynTargetGetter get_target)
{
	EState *estate = mtstate->ps.state;
	PlanState *subplan = outerPlanState(mtstate);
	LockStep *step = DynAttach(estate, subplan, sizeof(LockStep));

	step->mtstate = mtstate;
	step->run_subplan = subplan->ExecProcNodeReal;
	step->get_target = get_target;
	step->info = mtstate->resultRelInfo;
	step->row_memory = AllocSetContextCreate(
		estate->es_query_cxt, "dyntable row to change", ALLOCSET_SMALL_SIZES);
	ExecSetExecProcNode(subplan, next_locked_row);
}
