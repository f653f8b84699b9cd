/*
 * attempt.c
 *	  Runs code that may meet damage, and survives it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "src/admin/attempt.h"
#include "src/tablet/tablet.h"

ErrorData *
DynAttemptRead(void (*function)(void *arg), void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		function(arg);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error != NULL && error->sqlerrcode != ERRCODE_DATA_CORRUPTED &&
		error->sqlerrcode != ERRCODE_FEATURE_NOT_SUPPORTED)
		ReThrowError(error);
	return error;
}

static void
open_tablet(void *storage)
{
	(void) DynTabletOpen(storage, NULL);
}

ErrorData *
DynAttemptOpen(Relation storage)
{
	return DynAttemptRead(open_tablet, storage);
}

void
DynWarnOfDamage(const ErrorData *error)
{
	if (error != NULL)
		ereport(WARNING,
				(errcode(error->sqlerrcode), errmsg_internal("%s", error->message)));
}

const char *
DynFindDamage(void (*function)(void *arg), void *arg)
{
	ErrorData *error = DynAttemptRead(function, arg);

	if (error != NULL && error->sqlerrcode != ERRCODE_DATA_CORRUPTED)
		ReThrowError(error);
	return error != NULL ? error->message : NULL;
}
