/*
 * modify.c
 *	  The wrapper's callbacks for INSERT, COPY FROM, UPDATE and DELETE.
 *
 * The row to update or delete travels up the plan whole, as the junk column
 * "wholerow". lockstep.c has locked it by the time a callback gets it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "commands/explain.h"
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#endif
#include "executor/executor.h"
#include "foreign/fdwapi.h"
#include "nodes/makefuncs.h"
#include "optimizer/appendinfo.h"

#include "src/fdw/lockstep.h"
#include "src/fdw/modify.h"
#include "src/fdw/patcher.h"
#include "src/fdw/returning.h"
#include "src/fdw/routines.h"
#include "src/fdw/rowmark.h"
#include "src/fdw/update_plan.h"
#include "src/fdw/upsert.h"
#include "src/fdw/violation.h"
#include "src/table/overflow.h"

static void
refuse_current_of(const Node *quals, Relation rel)
{
	/* By the time a child table is added, the planner has made a list of them. */
	if (quals != NULL && IsA(quals, List))
		quals = linitial((const List *) quals);
	if (quals != NULL && IsA(quals, CurrentOfExpr))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("WHERE CURRENT OF is not supported for dynamic table \"%s\"",
				   RelationGetRelationName(rel)),
			errhint("Fetch the key from the cursor, and use it in the WHERE clause."));
}

static void
add_update_targets(PlannerInfo *root, Index rtindex, RangeTblEntry *rte, Relation rel)
{
	const TriggerDesc *triggers = rel->trigdesc;

	refuse_current_of(root->parse->jointree->quals, rel);
	DynAddDeltaColumns(root, rtindex, rel);

	/* The planner adds the column itself for UPDATE, and for row triggers. */
	if (root->parse->commandType == CMD_DELETE &&
		(triggers == NULL ||
		 !(triggers->trig_delete_before_row || triggers->trig_delete_after_row)))
		add_row_identity_var(
			root, makeVar((int) rtindex, InvalidAttrNumber, RECORDOID, -1, InvalidOid, 0),
			rtindex, "wholerow");
}

/* The private list has DynTarget's update_columns and column_use. */
static List *
plan_modify(PlannerInfo *root, ModifyTable *plan, Index rtindex, int subplan_index)
{
	if (plan->operation != CMD_UPDATE && plan->operation != CMD_DELETE)
		return NIL;
	return list_make2(plan->operation == CMD_UPDATE
						  ? list_copy(list_nth(plan->updateColnosLists, subplan_index))
						  : NIL,
					  DynDescribeColumnUse(root, rtindex));
}

static void
begin_modify(ModifyTableState *mtstate, ResultRelInfo *info, List *fdw_private,
			 int subplan_index, int eflags)
{
	DynTarget *target = DynOpenTarget(mtstate, info);

	if (mtstate->operation != CMD_INSERT)
		DynRequireKey(target->table,
					  mtstate->operation == CMD_UPDATE ? "update" : "delete from");
	if (fdw_private != NIL)
	{
		target->update_columns = linitial(fdw_private);
		target->column_use = lsecond(fdw_private);
	}
	info->ri_FdwState = target;
}

/* An UPDATE may move a row into a partition that it has open already. */
static void
begin_insert(ModifyTableState *mtstate, ResultRelInfo *info)
{
	if (mtstate->operation == CMD_MERGE)
		DynRefuseMerge(info->ri_RelationDesc);
	if (info->ri_FdwState == NULL)
		info->ri_FdwState = DynOpenTarget(mtstate, info);
}

static void
end_modify(EState *estate, ResultRelInfo *info)
{
	DynTarget *target = info->ri_FdwState;

	if (target != NULL)
	{
		DynIndexerEnd(target->indexer);
		DynTableClose(target->table);
	}
	info->ri_FdwState = NULL;
}

/* On a heap table, xmax is set in a deleted row and in one that an upsert updated. */
static TupleTableSlot *
result_row(const DynTarget *target, TupleTableSlot *slot, bool has_xmax)
{
	if (target->returns_xmax && slot != NULL)
		return DynWithXmax(target->mtstate->ps.state, target->info, slot, has_xmax);
	return slot;
}

static TupleTableSlot *
exec_insert(EState *estate, ResultRelInfo *info, TupleTableSlot *slot,
			TupleTableSlot *plan_slot)
{
	DynTarget *target = info->ri_FdwState;
	bool updated = false;

	if (unlikely(target->writer == NULL))
		DynStartTarget(target);
	if (target->table->schema->nkeys == 0)
		return result_row(target, DynTargetAppend(target, slot), false);

	DynCheckNewRow(target, slot, CMD_INSERT);
	DynEncodeSlotKey(target, slot, &target->key);
	if (target->on_conflict == ONCONFLICT_UPDATE)
		slot = DynInsertOrUpdate(target, slot, &updated);
	else if (target->on_conflict == ONCONFLICT_NOTHING)
		slot = DynInsertOrSkip(target, slot);
	else if (!DynTargetInsert(target, slot, NULL))
		DynReportDuplicateKey(target->table, slot);
	return result_row(target, slot, updated);
}

static TupleTableSlot *
exec_update(EState *estate, ResultRelInfo *info, TupleTableSlot *slot,
			TupleTableSlot *plan_slot)
{
	DynTarget *target = info->ri_FdwState;

	target->plan_row = plan_slot;
	DynTargetUpdate(target, info->ri_oldTupleSlot, slot);
	return result_row(target, slot, false);
}

static TupleTableSlot *
exec_delete(EState *estate, ResultRelInfo *info, TupleTableSlot *slot,
			TupleTableSlot *plan_slot)
{
	DynTarget *target = info->ri_FdwState;
	bool isnull;

	if (info->ri_projectReturning != NULL || target->indexer != NULL)
		ExecStoreHeapTupleDatum(
			ExecGetJunkAttribute(plan_slot, info->ri_RowIdAttNo, &isnull), slot);
	DynTargetDelete(target, slot);
	return result_row(target, slot, true);
}

static void
explain_modify(ModifyTableState *mtstate, ResultRelInfo *info, List *fdw_private,
			   int subplan_index, struct ExplainState *es)
{
	DynTarget *target = info->ri_FdwState;

	if (target->on_conflict == ONCONFLICT_UPDATE)
		ExplainPropertyText("Upsert", DynUpsertIsBlind(target) ? "blind" : "read first",
							es);
	DynExplainLock(target, es);
}

static DynTarget *
get_target(const ResultRelInfo *info)
{
	if (info->ri_FdwRoutine == NULL ||
		info->ri_FdwRoutine->ExecForeignUpdate != exec_update)
		return NULL;
	return info->ri_FdwState;
}

DynRow
DynExcuseScannedOverflow(const ForeignScanState *node, DynRow row)
{
	const EState *estate = node->ss.ps.state;
	Index rti = ((const Scan *) node->ss.ps.plan)->scanrelid;
	DynTarget *target;

	if (likely(!DynRowHasOverflow(row.value)) || estate->es_result_relations == NULL ||
		estate->es_result_relations[rti - 1] == NULL)
		return row;
	target = get_target(estate->es_result_relations[rti - 1]);
	return target != NULL ? DynExcuseOverflow(target, row) : row;
}

void
DynPrepareModifyTable(ModifyTableState *mtstate)
{
	if (mtstate->operation != CMD_UPDATE && mtstate->operation != CMD_DELETE)
		return;
	for (int i = 0; i < mtstate->mt_nrels; i++)
	{
		if (get_target(&mtstate->resultRelInfo[i]) != NULL)
		{
			DynInstallLockStep(mtstate, get_target);
			return;
		}
	}
}

void
DynSetModifyRoutines(FdwRoutine *routine)
{
	routine->AddForeignUpdateTargets = add_update_targets;
	routine->PlanForeignModify = plan_modify;
	routine->BeginForeignModify = begin_modify;
	routine->BeginForeignInsert = begin_insert;
	routine->ExecForeignInsert = exec_insert;
	routine->ExecForeignUpdate = exec_update;
	routine->ExecForeignDelete = exec_delete;
	routine->EndForeignModify = end_modify;
	routine->EndForeignInsert = end_modify;
	routine->ExplainForeignModify = explain_modify;
	routine->GetForeignRowMarkType = DynGetForeignRowMarkType;
	routine->RefetchForeignRow = DynRefetchForeignRow;
}
