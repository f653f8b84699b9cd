/*
 * patcher.c
 *	  Turns the change of a row into a patch, as the statement's write plan says.
 */
#include "postgres.h"

#include "commands/explain.h"
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#endif
#include "executor/executor.h"
#include "utils/builtins.h"

#include "src/fdw/patcher.h"
#include "src/fdw/update_plan.h"
#include "src/fdw/upsert_plan.h"
#include "src/table/dict_sum.h"
#include "src/table/overflow.h"

DynWritePlan *
DynGetWritePlan(DynTarget *target)
{
	CmdType operation = target->mtstate->operation;
	MemoryContext caller;

	if (target->write_plan != NULL || target->table->grouping == NULL)
		return target->write_plan;

	caller = MemoryContextSwitchTo(target->mtstate->ps.state->es_query_cxt);
	if (target->on_conflict == ONCONFLICT_UPDATE)
		target->write_plan = DynPlanUpsert(target);
	else if (operation == CMD_UPDATE || operation == CMD_DELETE)
		target->write_plan =
			DynPlanUpdate(target->table, target->info, operation, target->column_use);
	MemoryContextSwitchTo(caller);
	return target->write_plan;
}

static Datum
get_operand(const DynTarget *target, DynAssignment *assignment, TupleTableSlot *new_row,
			bool *isnull)
{
	PlanState *node = &target->mtstate->ps;

	if (assignment->action == DYN_ACTION_SET && new_row != NULL)
		return slot_getattr(new_row, assignment->attnum, isnull);
	if (assignment->expr == NULL)
		return slot_getattr(target->plan_row, assignment->column, isnull);

	if (assignment->state == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(node->state->es_query_cxt);

		assignment->state = ExecInitExpr(assignment->expr, node);
		MemoryContextSwitchTo(caller);
	}
	return ExecEvalExpr(assignment->state, node->ps_ExprContext, isnull);
}

bool
DynMakeSteps(DynTarget *target, TupleTableSlot *new_row, DynPatchBody *body)
{
	const List *assignments = target->write_plan->assignments;
	TupleDesc desc = RelationGetDescr(target->table->rel);
	ListCell *cell;

	body->nsteps = 0;
	body->steps = palloc(list_length(assignments) * sizeof(DynStep));
	foreach (cell, assignments)
	{
		DynAssignment *assignment = lfirst(cell);
		const FormData_pg_attribute *column = TupleDescAttr(desc, assignment->attnum - 1);
		DynStep step = {.attnum = assignment->attnum, .action = assignment->action};
		bool is_sum =
			step.action == DYN_ACTION_ADD || step.action == DYN_ACTION_ADD_TO_ZERO;
		bool isnull;

		if (target->table->schema->columns[step.attnum - 1].place != DYN_COLUMN_IN_ROW)
			continue;
		step.operand = get_operand(target, assignment, new_row, &isnull);

		/* As in SQL, a null makes a sum null, and the other aggregates pass over it. */
		if (isnull && !is_sum && step.action != DYN_ACTION_SET)
			continue;
		if (isnull && column->attnotnull)
			return false;
		if (isnull)
			step.action = DYN_ACTION_SET_NULL;
		else if (is_sum)
			step.operand = DynRoundOperand(column, step.operand);
		else if (step.action == DYN_ACTION_DICT_SUM)
			(void) DynRequireDictSum(NULL, DatumGetJsonbP(step.operand));
		body->steps[body->nsteps++] = step;
	}
	return true;
}

DynRow
DynExcuseOverflow(DynTarget *target, DynRow row)
{
	const DynSchema *schema = target->table->schema;

	if (DynRowHasOverflow(row.value) && DynGetWritePlan(target) != NULL)
		row.value = DynRequireNoOverflow(schema, row, schema->desc->natts,
										 target->write_plan->unread);
	return row;
}

static List *
list_groups(const DynWritePlan *plan)
{
	const DynGrouping *grouping = plan->table->grouping;
	uint32 unlisted = plan->lock.exclusive | plan->lock.shared;
	List *names = NIL;

	for (int i = 0; i < plan->table->schema->desc->natts; i++)
	{
		const DynColumnOptions *column = &grouping->columns[i];

		if ((column->group & unlisted) != 0)
			names = lappend(
				names,
				psprintf(
					"%s %s",
					column->lock != NULL ? quote_identifier(column->lock) : "default",
					(column->group & plan->lock.shared) != 0 ? "shared" : "exclusive"));
		unlisted &= ~column->group;
	}
	return names;
}

void
DynExplainLock(DynTarget *target, struct ExplainState *es)
{
	const DynWritePlan *plan = DynGetWritePlan(target);

	if (plan == NULL || target->mtstate->operation == CMD_DELETE)
		return;

	ExplainPropertyText("Row Lock", plan->lock.exclusive != 0 ? "exclusive" : "shared",
						es);
	if (!DynLocksWholeRow(plan) && target->table->grouping->all_groups != 1)
		ExplainPropertyList("Lock Groups", list_groups(plan), es);
	if (plan->reason != NULL)
		ExplainPropertyText("Lock Reason", plan->reason, es);
}
