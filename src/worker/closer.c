/*
 * closer.c
 *	  A process that closes one database's lease, for its standbys, and exits.
 */
#include "postgres.h"

#include "access/xact.h"
#include "postmaster/bgworker.h"
#include "tcop/tcopprot.h"

#include "src/storage/lease.h"
#include "src/worker/launcher.h"

void
DynCloserMain(Datum argument)
{
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(argument), InvalidOid,
											  BGWORKER_BYPASS_ALLOWCONN);

	StartTransactionCommand();
	DynCloseLease();
	CommitTransactionCommand();
}
