/*
 * dyntable_fdw.c
 *	  The library's entry points. Only wiring.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"

#include "src/balancer/log.h"
#include "src/ddl/ddl.h"
#include "src/fdw/routines.h"
#include "src/runtime/arrival.h"
#include "src/runtime/clock.h"
#include "src/runtime/progress.h"
#include "src/runtime/settings.h"
#include "src/runtime/shmem.h"
#include "src/runtime/survey.h"
#include "src/runtime/wait.h"
#include "src/storage/open_lease.h"
#include "src/storage/reservation.h"
#include "src/table/patch_body.h"
#include "src/tablet/cache.h"
#include "src/tablet/load.h"
#include "src/tablet/tablet.h"
#include "src/txn/commit.h"
#include "src/txn/row_lock.h"
#include "src/worker/launcher.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

PG_FUNCTION_INFO_V1(dyntable_fdw_handler);

void
_PG_init(void)
{
	if (!process_shared_preload_libraries_in_progress)
		ereport(
			ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg("dyntable_fdw must be loaded via shared_preload_libraries"),
			 errhint(
				 "Set shared_preload_libraries = 'dyntable_fdw' in postgresql.conf and restart the server.")));

	DynSettingsInit();
	DynShmemInit();
	DynWaitInit();
	DynArrivalInit();
	DynClockInit();
	DynProgressInit();
	DynSurveyInit();
	DynPageInit();
	DynOpenLeaseInit();
	DynReservationInit();
	DynStorageInit();
	DynPoolInit();
	DynCacheInit();
	DynMountInit();
	DynLoadInit();
	DynTabletInit();
	DynPatchBodyInit();
	DynRowLockInit();
	DynCommitInit();
	DynBalancerLogInit();
	DynLauncherInit();
	DynDdlInit();
	DynPlanInit();
	DynAggregateInit();
	DynHistoryInit();
	DynModifyInit();
}

Datum
dyntable_fdw_handler(PG_FUNCTION_ARGS)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	DynSetScanRoutines(routine);
	DynSetModifyRoutines(routine);
	routine->ExecForeignTruncate = DynExecForeignTruncate;
	PG_RETURN_POINTER(routine);
}
