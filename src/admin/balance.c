/*
 * balance.c
 *	  SQL functions that run the balancer, show its log, and check its groups.
 */
#include "postgres.h"

#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/timestamp.h"

#include "src/admin/argument.h"
#include "src/admin/attempt.h"
#include "src/admin/result.h"
#include "src/balancer/group.h"
#include "src/balancer/pass.h"

PG_FUNCTION_INFO_V1(dyntable_balance);
PG_FUNCTION_INFO_V1(dyntable_balancer_history);
PG_FUNCTION_INFO_V1(dyntable_check_balancer_group);

static void
add_action(DynResult *result, const DynBalancerEntry *entry)
{
	const DynTabletAction *action = &entry->action;

	DynResultAdd(result, ObjectIdGetDatum(entry->table_id), false);
	DynResultText(result, NameStr(entry->group));
	DynResultText(result, DynActionName(action));
	DynResultBigint(result, action->tablet);
	DynResultBigint(result, action->count);
	DynResultBigint(result, action->pieces);
	DynResultBigint(result, action->before.cell);
	DynResultBigint(result, action->target_cell);
	DynResultText(result, DynActionReason(action));
	DynResultEndRow(result);
}

/* A damaged table must not keep the others from being balanced. */
static void
run_step(void (*step)(void *arg), void *arg)
{
	DynWarnOfDamage(DynAttemptRead(step, arg));
}

Datum
dyntable_balance(PG_FUNCTION_ARGS)
{
	DynResult *result = DynResultBegin(fcinfo);
	ListCell *cell;

	DynRequireWritable("dyntable.balance()");
	foreach (cell,
			 DynBalance(PG_GETARG_BOOL(0) ? DYN_PASS_DRY_RUN : DYN_PASS_MANUAL, run_step))
		add_action(result, lfirst(cell));
	return (Datum) 0;
}

Datum
dyntable_balancer_history(PG_FUNCTION_ARGS)
{
	DynResult *result = DynResultBegin(fcinfo);
	ListCell *cell;

	foreach (cell, DynReadBalancerLog())
	{
		const DynBalancerEntry *entry = lfirst(cell);

		if (!DynMayMonitor(entry->table_id))
			continue;
		DynResultAdd(result, TimestampTzGetDatum(entry->time), false);
		add_action(result, entry);
	}
	return (Datum) 0;
}

Datum
dyntable_check_balancer_group(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_ROW(trigger->tg_event) ||
		RelationGetRelid(trigger->tg_relation) != DynGroupCatalog())
		ereport(ERROR,
				(errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				 errmsg("this function is for the rows of dyntable.balancer_groups")));
	if (pg_class_aclcheck(DynGroupCatalog(), GetUserId(), ACL_UPDATE) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE,
					   RelationGetRelationName(trigger->tg_relation));
	(void) DynParseGroup(trigger->tg_relation, TRIGGER_FIRED_BY_UPDATE(trigger->tg_event)
												   ? trigger->tg_newtuple
												   : trigger->tg_trigtuple);
	return PointerGetDatum(NULL);
}
