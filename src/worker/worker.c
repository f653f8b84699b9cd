/*
 * worker.c
 *	  A process that flushes, or compacts, for one cell in one database.
 *
 * Except to trim a queue it locks storage relations only, never waits for one, and
 * drops its job when somebody waits for the relation or the database. It exits when it
 * has nothing to do.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "src/queue/trimming.h"
#include "src/runtime/wait.h"
#include "src/runtime/compat.h"
#include "src/table/index_file.h"
#include "src/tablet/compaction.h"
#include "src/tablet/flush.h"
#include "src/tablet/maintenance.h"
#include "src/tablet/pending.h"
#include "src/tablet/preload.h"
#include "src/worker/launcher.h"
#include "src/worker/session.h"

#define YIELD_INTERVAL_MS 20

/* How long a mount is left alone when it is locked, and after a failure. */
#define BUSY_DELAY_MS 200
#define FAILURE_DELAY_MS 2000
#define DAMAGE_DELAY_MS 60000

/*
 * A new process faults in each page of shared memory that it touches. So after a long
 * job, a worker waits a little for the next, unless its slot is wanted.
 */
#define LONG_JOB_MS 50
#define LINGER_MS 3000
#define LINGER_NAP_MS 10

static DynAssignment assignment;
static bool is_connected;
static DynTask current_task;
static volatile sig_atomic_t is_slot_wanted;

/* LockHasWaitersRelation would do, but it cannot be asked about a fast-path lock. */
static bool
is_awaited(Oid storage)
{
	LockData *locks;
	bool found = false;
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, storage);
	if (LockWaiterCount(&tag) == 0)
		return false;

	/* That count includes holders. */
	locks = GetLockStatusData();
	for (int i = 0; i < locks->nelements; i++)
	{
		const LockInstanceData *lock = &locks->locks[i];

		if (lock->waitLockMode != NoLock &&
			memcmp(&lock->locktag, &tag, sizeof(tag)) == 0 &&
			DoLockModesConflict(lock->waitLockMode, RowExclusiveLock))
			found = true;
	}
	pfree(locks->locks);
	pfree(locks);
	return found;
}

static void
request_yield(void)
{
	dyn_yield_is_due = true;
}

static void
yield_to_ddl(void)
{
	DynExitIfDatabaseIsWanted();
	if (is_awaited(current_task.relid))
		ereport(ERROR, (errcode(ERRCODE_QUERY_CANCELED),
						errmsg("canceling a job whose table another process needs")));

	/* A long job must not hold back anybody's horizon. */
	InvalidateCatalogSnapshot();
}

/* False if it should be tried again later. */
static bool
trim_queue(Oid table_id)
{
	Oid storage_id = DynStorageOfTable(table_id);
	DynTable *table;
	bool is_done;

	if (!ConditionalLockRelationOid(table_id, AccessShareLock) ||
		!ConditionalLockRelationOid(storage_id, RowExclusiveLock))
		return false;
	table = DynTableOpen(relation_open(table_id, NoLock), NoLock);
	is_done = !table->options.auto_trim || table->options.state != DYN_MOUNTED ||
			  (DynHasRestedFromTrim(table) && DynAutoTrim(table));
	relation_close(table->rel, NoLock);
	DynTableClose(table);
	return is_done;
}

/* False if the job should be tried again later. */
static bool
do_job(DynTablet *tablet)
{
	DynCompactionResult result;

	if (assignment.lane.kind == DYN_JOB_FLUSH)
		return DynFlushOldest(tablet, false);

	/* Only a load leaves work in such a table. */
	if (tablet->options.state != DYN_MOUNTED)
	{
		DynSettlePending(tablet);
		DynPreload(tablet);
		return true;
	}

	result = DynCompactIfDue(tablet, assignment.lane.cell);
	if (result == DYN_COMPACTION_DONE)
		DynRequestCellCompaction(tablet->ref, assignment.lane.cell);
	else if (result == DYN_COMPACTION_NOT_DUE)
		DynScheduleCompaction(tablet->ref,
							  DynNextCompaction(tablet, assignment.lane.cell));

	/* A table that is being written would only grow again. */
	if (result == DYN_COMPACTION_NOT_DUE && tablet->storage.manifest->njournal == 0)
		DynShrinkStorage(tablet);
	if (result == DYN_COMPACTION_NOT_DUE)
		DynPreload(tablet);

	/* Last, so that its locks and its transaction id are soon let go. */
	if (tablet->options.auto_trim && !trim_queue(tablet->options.table_id))
		DynScheduleCompaction(tablet->ref, GetCurrentTimestamp() + DYN_AUTO_TRIM_PERIOD);
	return result != DYN_COMPACTION_BUSY;
}

static bool
open_and_do_job(const DynTask *task)
{
	DynTabletOptions options;
	Relation storage;
	bool is_done = true;

	if (!ConditionalLockRelationOid(task->relid, RowExclusiveLock))
		return false;

	storage = try_relation_open(task->relid, NoLock);
	if (storage != NULL && DynRelFileNumber(storage) == task->file &&
		DynReadFileOptions(task->relid, &options))
	{
		DynTablet *tablet = DynTabletOpen(storage, &options);

		DynTabletAttach(tablet);
		pgstat_report_activity(STATE_RUNNING, RelationGetRelationName(storage));
		if (tablet->ref.mount == task->ref.mount)
			is_done = do_job(tablet);
		else
			DynForgetMounts(MyDatabaseId, task->file);
	}
	else
		DynForgetMounts(MyDatabaseId, task->file);

	if (storage != NULL)
		relation_close(storage, NoLock);
	return is_done;
}

static void
set_last_error(const DynTask *task, const char *message)
{
	DynMount *mount = task->ref.mount;
	int length = pg_mbcliplen(message, (int) strlen(message), DYN_ERROR_SIZE - 1);

	LWLockAcquire(&mount->lock, LW_EXCLUSIVE);
	if (DynMountRefIsValid(task->ref))
	{
		strlcpy(mount->last_error, message, length + 1);
		mount->last_error_time = GetCurrentTimestamp();
	}
	LWLockRelease(&mount->lock);
}

/* Returns how long to leave the mount alone. */
static int
recover_from_error(const DynTask *task)
{
	ErrorData *error = DynRecoverFromError();
	int delay;

	if (error == NULL)
		return BUSY_DELAY_MS;
	set_last_error(task, error->message);
	delay =
		error->sqlerrcode == ERRCODE_DATA_CORRUPTED ? DAMAGE_DELAY_MS : FAILURE_DELAY_MS;
	FreeErrorData(error);
	return delay;
}

static void
run_task(const DynTask *task)
{
	volatile int delay = 0;

	/* Cleared first, so that a request that comes meanwhile is not lost. */
	if (assignment.lane.kind == DYN_JOB_COMPACTION)
		DynTakeCompactionRequest(task->ref, assignment.lane.cell);

	PG_TRY();
	{
		SetCurrentStatementStartTimestamp();
		StartTransactionCommand();
		DynExitIfDatabaseIsWanted();
		if (!open_and_do_job(task))
			delay = BUSY_DELAY_MS;
		CommitTransactionCommand();
	}
	PG_CATCH();
	{
		delay = recover_from_error(task);
	}
	PG_END_TRY();

	if (delay > 0)
	{
		DynPostponeTask(task, delay);
		if (assignment.lane.kind == DYN_JOB_COMPACTION)
			DynRequestCellCompaction(task->ref, assignment.lane.cell);
	}
}

/* What a worker leaves undone, the next one takes up, unless the database is gone. */
static void
hand_over(int code, Datum argument)
{
	if (!is_connected)
		DynEvictDatabase(assignment.database);
	else if (assignment.lane.kind == DYN_JOB_COMPACTION)
		DynRequestCompaction(current_task.ref);
}

static void
note_wanted_slot(SIGNAL_ARGS)
{
	is_slot_wanted = true;
}

static bool
find_task(DynTask *task, TimestampTz deadline)
{
	dyn_yield_hook = NULL;
	while (!DynFindTask(assignment.lane, &assignment.position, task))
	{
		if (is_slot_wanted || GetCurrentTimestamp() >= deadline)
			return false;
		StartTransactionCommand();
		DynExitIfDatabaseIsWanted();
		CommitTransactionCommand();
		pgstat_report_activity(STATE_IDLE, NULL);
		DynSleep(LINGER_NAP_MS, DYN_WAIT_LAUNCHER);
	}
	dyn_yield_hook = yield_to_ddl;
	return true;
}

void
DynWorkerMain(Datum argument)
{
	TimestampTz deadline = 0;
	DynTask task;

	memcpy(&assignment, MyBgworkerEntry->bgw_extra, sizeof(assignment));
	before_shmem_exit(hand_over, (Datum) 0);
	pqsignal(DYN_SLOT_WANTED_SIGNAL, note_wanted_slot);
	DynConnectWorker(assignment.database);
	is_connected = true;
	enable_timeout_every(RegisterTimeout(USER_TIMEOUT, request_yield),
						 GetCurrentTimestamp(), YIELD_INTERVAL_MS);

	/* Going round, it leaves the lane to another database when that one's turn comes. */
	while (find_task(&task, deadline) && task.database == MyDatabaseId)
	{
		TimestampTz start = GetCurrentTimestamp();

		CHECK_FOR_INTERRUPTS();
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}
		current_task = task;
		run_task(&task);
		current_task.ref.mount = NULL;
		if (TimestampDifferenceExceeds(start, GetCurrentTimestamp(), LONG_JOB_MS))
			deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LINGER_MS);
	}
}
