/*
 * upsert.c
 *	  Executes INSERT ... ON CONFLICT.
 *
 * The executor prepares the SET list and the WHERE clause for a foreign table
 * too, but only ever calls ExecForeignInsert. The update arm is ours, with its
 * row triggers. arbiter.c has matched the conflict target to the key or an index.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "miscadmin.h"

#include "src/fdw/patcher.h"
#include "src/fdw/returning.h"
#include "src/fdw/upsert.h"
#include "src/fdw/upsert_plan.h"
#include "src/fdw/violation.h"
#include "src/runtime/compat.h"

struct DynUpsert
{
	bool blind;
	LockTupleMode lock_mode;
	bool has_after_insert_trigger;
	bool expect_conflict; /* the last row had one */
};

bool
DynUpsertIsBlind(DynTarget *target)
{
	const DynWritePlan *plan = DynGetWritePlan(target);

	if (target->upsert != NULL)
		return target->upsert->blind;
	if (plan != NULL && !DynLocksWholeRow(plan))
		return plan->is_blind;
	return !IsolationUsesXactSnapshot() && DynUpsertCanBeBlind(target) &&
		   DynUpdateYieldsProposedRow(target);
}

static void
start_upsert(DynTarget *target)
{
	ResultRelInfo *info = target->info;
	MemoryContext caller = MemoryContextSwitchTo(target->mtstate->ps.state->es_query_cxt);
	DynUpsert *upsert = palloc0(sizeof(DynUpsert));

	upsert->blind = DynUpsertIsBlind(target);
	upsert->lock_mode = !target->writes_patches && DynAssignsKey(target)
							? LockTupleExclusive
							: LockTupleNoKeyExclusive;
	upsert->has_after_insert_trigger =
		info->ri_TrigDesc != NULL && info->ri_TrigDesc->trig_insert_after_row;
	if (DynReturnsOld(info))
		DynSupplyOld(info, info->ri_onConflict->oc_Existing);
	target->upsert = upsert;
	MemoryContextSwitchTo(caller);
}

/* Above READ COMMITTED, the outcome must not depend on a row outside the snapshot. */
static void
note_conflict(const DynTarget *target, const DynLatestRow *existing)
{
	if (IsolationUsesXactSnapshot() && !existing->own && !existing->in_snapshot)
		DynReportConcurrentChange(false);
	InstrCountTuples2(&target->mtstate->ps, 1);
}

TupleTableSlot *
DynInsertOrSkip(DynTarget *target, TupleTableSlot *slot)
{
	DynLatestRow existing;

	if (DynTargetInsert(target, slot, &existing))
		return slot;
	note_conflict(target, &existing);
	return NULL;
}

/*
 * Fills oc_Existing, in memory that lasts until ModifyTable's next row. Returns
 * the row as a tuple too if triggers need one.
 */
static HeapTuple
load_existing_row(DynTarget *target, DynRow row)
{
	const TriggerDesc *triggers = target->info->ri_TrigDesc;
	TupleTableSlot *existing = target->info->ri_onConflict->oc_Existing;
	MemoryContext caller =
		MemoryContextSwitchTo(target->mtstate->ps.ps_ExprContext->ecxt_per_tuple_memory);
	HeapTuple tuple = NULL;

	DynBufferSet(&target->locked_key, row.key);
	row.key = DynBufferSlice(&target->locked_key);
	row.value = DynCopySlice(row.value);
	DynStoreRow(target->table, DynExcuseOverflow(target, row), existing);
	if (triggers != NULL &&
		(triggers->trig_update_before_row || triggers->trig_update_after_row))
	{
		tuple = heap_form_tuple(existing->tts_tupleDescriptor, existing->tts_values,
								existing->tts_isnull);
		tuple->t_tableOid = existing->tts_tableOid;
	}
	MemoryContextSwitchTo(caller);
	return tuple;
}

/* The update arm, on a locked row. Returns the new row, or NULL to leave it be. */
static TupleTableSlot *
update_existing_row(DynTarget *target, TupleTableSlot *proposed, DynRow row)
{
	EState *estate = target->mtstate->ps.state;
	ExprContext *econtext = target->mtstate->ps.ps_ExprContext;
	ResultRelInfo *info = target->info;
	const OnConflictSetState *action = info->ri_onConflict;
	const TupleConstr *constraints = RelationGetDescr(target->table->rel)->constr;
	HeapTuple old_tuple = load_existing_row(target, row);
	TupleTableSlot *slot;

	econtext->ecxt_scantuple = action->oc_Existing;
	econtext->ecxt_innertuple = proposed;
	econtext->ecxt_outertuple = NULL;
	if (!ExecQual(action->oc_WhereClause, econtext))
	{
		InstrCountFiltered1(&target->mtstate->ps, 1);
		return NULL;
	}
	if (info->ri_WithCheckOptions != NIL)
		ExecWithCheckOptions(WCO_RLS_CONFLICT_CHECK, info, action->oc_Existing, estate);

	slot = ExecProject(action->oc_ProjInfo);
	if (info->ri_TrigDesc != NULL && info->ri_TrigDesc->trig_update_before_row &&
		!DynFireBeforeUpdate(estate, &target->mtstate->mt_epqstate, info, old_tuple,
							 slot))
		return NULL;

	slot->tts_tableOid = RelationGetRelid(target->table->rel);
	if (constraints != NULL && constraints->has_generated_stored)
		ExecComputeStoredGenerated(info, estate, slot, CMD_UPDATE);
	DynTargetUpdate(target, action->oc_Existing, slot);

	ExecARUpdateTriggers(estate, info, NULL, NULL, NULL, old_tuple, slot, NIL,
						 target->mtstate->mt_oc_transition_capture, false);
	return slot;
}

/* Inserts the row, or else locks the one that has its key and returns false. */
static bool
insert_or_lock(DynTarget *target, TupleTableSlot *slot, DynLatestRow *existing)
{
	DynUpsert *upsert = target->upsert;

	while (target->has_index_arbiter)
	{
		if (DynTargetInsert(target, slot, NULL))
			return true;
		if (DynLockArbitrated(target->indexer, upsert->lock_mode, existing))
			return false;
	}

	/* Either attempt fails if another transaction has just done the opposite. */
	for (;; upsert->expect_conflict = !upsert->expect_conflict)
	{
		if (!upsert->expect_conflict)
		{
			if (DynTargetInsert(target, slot, NULL))
				return true;
		}
		else if (DynLockKey(target->writer, DynBufferSlice(&target->key),
							upsert->lock_mode, existing))
			return false;
		CHECK_FOR_INTERRUPTS();
	}
}

TupleTableSlot *
DynInsertOrUpdate(DynTarget *target, TupleTableSlot *slot, bool *updated)
{
	DynLatestRow existing;

	if (unlikely(target->upsert == NULL))
		start_upsert(target);

	/* If this command has written the key before, what happens depends on how. */
	*updated = false;
	if (target->upsert->blind &&
		(target->writes_patches ? DynTargetPatch(target, slot)
								: DynTargetOverwrite(target, slot)))
		return slot;

	ExecClearTuple(target->info->ri_onConflict->oc_Existing);
	*updated = !insert_or_lock(target, slot, &existing);

	/*
	 * The executor fires AFTER INSERT triggers for any row that we return. The
	 * descriptor is this statement's own copy.
	 */
	if (target->upsert->has_after_insert_trigger)
		target->info->ri_TrigDesc->trig_insert_after_row = !*updated;
	if (!*updated)
		return slot;

	if (existing.own && existing.command >= target->command)
		ereport(
			ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
			errmsg("ON CONFLICT DO UPDATE command cannot affect row a second time"),
			errhint(
				"Ensure that no rows proposed for insertion within the same command have duplicate constrained values."));
	note_conflict(target, &existing);
	return update_existing_row(target, slot, existing.row);
}
