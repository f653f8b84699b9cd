/*
 * balancer.c
 *	  A process that makes one pass of the balancer over a database, and exits.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "src/balancer/pass.h"
#include "src/worker/launcher.h"
#include "src/worker/session.h"

/* It waits only for flushes and compactions, and those wait for no table. */
#define JOB_PATIENCE "10s"

/* An error ends one step. */
static void
run_in_transaction(void (*step)(void *arg), void *arg)
{
	PG_TRY();
	{
		StartTransactionCommand();
		DynExitIfDatabaseIsWanted();
		MemoryContextSwitchTo(TopMemoryContext);
		step(arg);
		CommitTransactionCommand();
	}
	PG_CATCH();
	{
		(void) DynRecoverFromError();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(TopMemoryContext);
}

void
DynBalancerMain(Datum argument)
{
	DynConnectWorker(DatumGetObjectId(argument));
	SetConfigOption("lock_timeout", JOB_PATIENCE, PGC_SUSET, PGC_S_OVERRIDE);
	(void) DynBalance(DYN_PASS_SCHEDULED, run_in_transaction);
}
