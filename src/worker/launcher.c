/*
 * launcher.c
 *	  The process that starts workers when there is work, as autovacuum's does.
 *
 * It is connected to no database, so it is never in the way of one.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "src/runtime/settings.h"
#include "src/runtime/survey.h"
#include "src/runtime/wait.h"
#include "src/storage/open_lease.h"
#include "src/tablet/load.h"
#include "src/tablet/throttle.h"
#include "src/worker/databases.h"
#include "src/worker/launcher.h"

#define NAP_MS 1000
#define RESTART_SECONDS 1

/* A lane that keeps finding a little work must not keep the postmaster forking. */
#define MIN_START_INTERVAL_MS 20

#define COMPLAINT_INTERVAL_MS 60000

typedef struct LaneState
{
	DynLane lane;
	BackgroundWorkerHandle *worker;
	TimestampTz started;
	int position;
} LaneState;

/* A kind of process that goes through one database, and exits. */
typedef struct Visitor
{
	DynVisitKind kind;
	const char *type;
	const char *function;
	Oid (*choose)(void);
	BackgroundWorkerHandle *worker;
} Visitor;

static Visitor visitors[] = {
	{DYN_VISIT_SURVEY, "dyntable surveyor", "DynSurveyorMain", DynChooseSurvey, NULL},
	{DYN_VISIT_BALANCE, "dyntable balancer", "DynBalancerMain", DynChooseBalancing, NULL},
};

static LaneState *lanes;
static int nlanes;

static BackgroundWorker
describe_worker(const char *type, const char *function)
{
	BackgroundWorker worker = {.bgw_flags = BGWORKER_SHMEM_ACCESS |
											BGWORKER_BACKEND_DATABASE_CONNECTION,
							   .bgw_start_time = BgWorkerStart_RecoveryFinished,
							   .bgw_restart_time = BGW_NEVER_RESTART};

	strlcpy(worker.bgw_name, type, BGW_MAXLEN);
	strlcpy(worker.bgw_type, type, BGW_MAXLEN);
	strlcpy(worker.bgw_library_name, "dyntable_fdw", sizeof(worker.bgw_library_name));
	strlcpy(worker.bgw_function_name, function, BGW_MAXLEN);
	return worker;
}

void
DynLauncherInit(void)
{
	BackgroundWorker launcher = describe_worker("dyntable launcher", "DynLauncherMain");

	launcher.bgw_restart_time = RESTART_SECONDS;
	if (!IsBinaryUpgrade)
		RegisterBackgroundWorker(&launcher);
}

/* Without a free slot, workers must not keep theirs while they are idle. */
static bool
register_worker(BackgroundWorker *worker, BackgroundWorkerHandle **handle)
{
	if (RegisterDynamicBackgroundWorker(worker, handle))
		return true;

	for (int i = 0; i < nlanes; i++)
	{
		pid_t pid;

		if (lanes[i].worker != NULL &&
			GetBackgroundWorkerPid(lanes[i].worker, &pid) == BGWH_STARTED)
			(void) kill(pid, DYN_SLOT_WANTED_SIGNAL);
	}
	return false;
}

static void
start_worker(LaneState *state, const DynTask *task)
{
	static TimestampTz last_complaint = 0;
	DynAssignment assignment = {state->lane, task->database, state->position - 1};
	BackgroundWorker worker = describe_worker(
		state->lane.kind == DYN_JOB_FLUSH ? "dyntable flusher" : "dyntable compactor",
		"DynWorkerMain");

	worker.bgw_notify_pid = MyProcPid;
	memcpy(worker.bgw_extra, &assignment, sizeof(assignment));
	state->started = GetCurrentTimestamp();
	if (register_worker(&worker, &state->worker) ||
		!TimestampDifferenceExceeds(last_complaint, state->started,
									COMPLAINT_INTERVAL_MS))
		return;

	last_complaint = state->started;
	ereport(
		LOG,
		(errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
		 errmsg("could not start a %s: out of background worker slots", worker.bgw_type),
		 errdetail("Until one is free, writers flush and compact for themselves."),
		 errhint("Raise max_worker_processes.")));
}

/* Frees the handle of a worker that has stopped. */
static bool
is_running(BackgroundWorkerHandle **worker)
{
	pid_t pid;

	if (*worker != NULL && GetBackgroundWorkerPid(*worker, &pid) == BGWH_STOPPED)
	{
		pfree(*worker);
		*worker = NULL;
	}
	return *worker != NULL;
}

/* Returns how long the lane can be left alone. */
static long
tend_lane(LaneState *state)
{
	DynTask task;

	if (is_running(&state->worker))
		return NAP_MS;
	if (GetCurrentTimestamp() >= state->started &&
		!TimestampDifferenceExceeds(state->started, GetCurrentTimestamp(),
									MIN_START_INTERVAL_MS))
		return MIN_START_INTERVAL_MS;
	if (DynFindTask(state->lane, &state->position, &task))
		start_worker(state, &task);
	return NAP_MS;
}

static bool
is_wal_followed(void)
{
	for (int i = 0; i < max_wal_senders; i++)
	{
		if (WalSndCtl->walsnds[i].pid != 0)
			return true;
	}
	return XLogArchivingActive();
}

/* Starts at most one closer. Returns how long the leases can be left alone. */
static long
tend_leases(void)
{
	long nap = NAP_MS;
	Oid database = is_wal_followed() ? DynTakeOpenLease(&nap) : InvalidOid;
	BackgroundWorker closer;

	if (!OidIsValid(database))
		return nap;

	closer = describe_worker("dyntable closer", "DynCloserMain");
	closer.bgw_main_arg = ObjectIdGetDatum(database);
	if (!register_worker(&closer, NULL))
		DynNoteOpenLease(database);
	return MIN_START_INTERVAL_MS;
}

/* Keeps at most one process of the kind running. Its exit wakes us. */
static void
tend_visits(Visitor *visitor)
{
	Oid database = is_running(&visitor->worker) ? InvalidOid : visitor->choose();
	BackgroundWorker worker;

	if (!OidIsValid(database))
		return;

	worker = describe_worker(visitor->type, visitor->function);
	worker.bgw_main_arg = ObjectIdGetDatum(database);
	worker.bgw_notify_pid = MyProcPid;
	if (!register_worker(&worker, &visitor->worker))
		DynRequestVisit(visitor->kind, database,
						GetCurrentTimestamp() + DYN_SURVEY_DELAY);
}

void
DynLauncherMain(Datum argument)
{
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	DynBecomeLauncher();

	/* Flush lanes first, to get the worker slots if those are few. */
	MemoryContextSwitchTo(TopMemoryContext);
	nlanes = 2 * dyn_cells;
	lanes = palloc0(nlanes * sizeof(LaneState));
	for (int i = 0; i < nlanes; i++)
		lanes[i].lane =
			(DynLane){i % dyn_cells, i < dyn_cells ? DYN_JOB_FLUSH : DYN_JOB_COMPACTION};

	for (;;)
	{
		long nap = tend_leases();

		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}
		DynTendLoads(DynMemoryIsTight());
		for (int i = 0; i < nlanes; i++)
		{
			long lane_nap = tend_lane(&lanes[i]);

			nap = Min(nap, lane_nap);
		}
		for (size_t i = 0; i < lengthof(visitors); i++)
			tend_visits(&visitors[i]);
		DynSleep(nap, DYN_WAIT_LAUNCHER);
	}
}
