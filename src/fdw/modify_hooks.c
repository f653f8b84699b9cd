/*
 * modify_hooks.c
 *	  The hooks that writing needs. Every query passes through them, so each
 *	  decides from a field or two whether it has anything to do.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/planner.h"

#include "src/fdw/arbiter.h"
#include "src/fdw/modify.h"
#include "src/fdw/remote_time.h"
#include "src/fdw/routines.h"
#include "src/fdw/violation.h"
#include "src/runtime/compat.h"
#include "src/txn/write_set.h"

static planner_hook_type next_planner;
static ExecutorStart_hook_type next_executor_start;
static ExecutorRun_hook_type next_executor_run;
static emit_log_hook_type next_emit_log;

static PlannedStmt *
plan_query(Query *query, const char *text, int options, ParamListInfo params)
{
	List *matches = DynResolveArbiters(query);
	PlannedStmt *plan = next_planner(query, text, options, params);

	DynPutArbitersInPlan(matches, plan);
	return plan;
}

static void
start_executor(QueryDesc *query, int eflags)
{
	ListCell *cell;

	next_executor_start(query, eflags);
	DynCheckRemoteTimes(query);

	/* A node that does not set the command tag is in the list, even if it is on top. */
	if (IsA(query->planstate, ModifyTableState) &&
		((ModifyTableState *) query->planstate)->canSetTag)
		DynPrepareModifyTable((ModifyTableState *) query->planstate);
	foreach (cell, query->estate->es_auxmodifytables)
		DynPrepareModifyTable(lfirst_node(ModifyTableState, cell));
}

/*
 * Workers cannot see this transaction's writes, and any query may read a dynamic
 * table through a function. Outside parallel mode, Gather does all the work itself.
 */
static void
run_executor(QueryDesc *query, DYN_RUN_PARAMETERS)
{
	PlannedStmt *plan = query->plannedstmt;
	PlannedStmt serial_plan;

	if (!plan->parallelModeNeeded || !DynHasPrivateWrites())
	{
		next_executor_run(query, DYN_RUN_ARGUMENTS);
		return;
	}

	/* The plan may be a cached one. */
	serial_plan = *plan;
	serial_plan.parallelModeNeeded = false;
	query->plannedstmt = &serial_plan;
	PG_TRY();
	{
		next_executor_run(query, DYN_RUN_ARGUMENTS);
	}
	PG_FINALLY();
	{
		query->plannedstmt = plan;
	}
	PG_END_TRY();
}

/*
 * The parser refuses MERGE into a foreign table before any other hook runs. The
 * catalogs cannot be read here, so the hint has to suit any wrapper's table.
 */
static void
add_merge_hint(ErrorData *error)
{
	if (error->elevel == ERROR && error->hint == NULL && error->message_id != NULL &&
		error->detail != NULL &&
		strcmp(error->message_id, "cannot execute MERGE on relation \"%s\"") == 0 &&
		strcmp(error->detail, _("This operation is not supported for foreign tables.")) ==
			0)
		error->hint = pstrdup("For a dynamic table, use " DYN_MERGE_ALTERNATIVES ".");

	if (next_emit_log != NULL)
		next_emit_log(error);
}

void
DynModifyInit(void)
{
	next_planner = planner_hook != NULL ? planner_hook : standard_planner;
	planner_hook = plan_query;
	next_executor_start =
		ExecutorStart_hook != NULL ? ExecutorStart_hook : standard_ExecutorStart;
	ExecutorStart_hook = start_executor;
	next_executor_run =
		ExecutorRun_hook != NULL ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorRun_hook = run_executor;
	next_emit_log = emit_log_hook;
	emit_log_hook = add_merge_hint;
}
