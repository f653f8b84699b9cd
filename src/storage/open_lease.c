/*
 * open_lease.c
 *	  The databases whose standbys cannot yet read at every timestamp in use.
 *
 * Each renewal of a lease logs the closed timestamp, so a busy database needs no
 * help. The timestamps of its last lease stay unreadable on standbys until a
 * worker closes it. Listing renewals, not commits, costs a commit nothing.
 */
#include "postgres.h"

#include "storage/lwlock.h"
#include "utils/timestamp.h"

#include "src/runtime/clock.h"
#include "src/runtime/shmem.h"
#include "src/runtime/wait.h"
#include "src/storage/open_lease.h"

#define MAX_OPEN_LEASES 4096

/* Longer than a lease, so that a busy database renews first. */
#define QUIET_MS 400
#define POLL_MS 100

typedef struct OpenLease
{
	Oid database;
	TimestampTz since;
} OpenLease;

typedef struct OpenLeaseList
{
	int count;
	OpenLease items[MAX_OPEN_LEASES];
} OpenLeaseList;

static OpenLeaseList *list;
static LWLock *list_lock;

static Size
list_size(void)
{
	return sizeof(OpenLeaseList);
}

static void
list_attach(void *memory, LWLockPadded *locks, bool is_new)
{
	list = memory;
	list_lock = &locks->lock;
	if (is_new)
		list->count = 0;
}

void
DynOpenLeaseInit(void)
{
	static const DynShmemArea area = {"DyntableOpenLease", list_size, 1, list_attach};

	DynRegisterShmem(&area);
}

/* The count, if it is not listed. */
static int
find_database(Oid database)
{
	int index = 0;

	while (index < list->count && list->items[index].database != database)
		index++;
	return index;
}

void
DynNoteOpenLease(Oid database)
{
	OpenLease lease = {database, GetCurrentTimestamp()};
	bool was_empty;
	int index;

	LWLockAcquire(list_lock, LW_EXCLUSIVE);
	was_empty = list->count == 0;
	index = find_database(database);

	/* It fills only while no standby is listening. */
	if (index == MAX_OPEN_LEASES)
		index = (int) (database % MAX_OPEN_LEASES);
	list->items[index] = lease;
	list->count = Max(list->count, index + 1);
	LWLockRelease(list_lock);

	if (was_empty)
		DynWakeLauncher();
}

void
DynForgetOpenLease(Oid database)
{
	int index;

	LWLockAcquire(list_lock, LW_EXCLUSIVE);
	index = find_database(database);
	if (index < list->count)
		list->items[index] = list->items[--list->count];
	LWLockRelease(list_lock);
}

Oid
DynTakeOpenLease(long *nap_ms)
{
	Oid database = InvalidOid;
	TimestampTz now;

	LWLockAcquire(list_lock, LW_EXCLUSIVE);
	now = GetCurrentTimestamp();
	for (int i = 0; i < list->count && !OidIsValid(database); i++)
	{
		OpenLease *lease = &list->items[i];

		if (now < lease->since)
			lease->since = now;

		/* Behind a commit that is stuck there is nothing to close. */
		if (TimestampDifferenceExceeds(lease->since, now, QUIET_MS) &&
			!DynClockIsCommitting(lease->database))
		{
			database = lease->database;
			*lease = list->items[--list->count];
		}
	}
	if (list->count > 0)
		*nap_ms = Min(*nap_ms, POLL_MS);
	LWLockRelease(list_lock);
	return database;
}
