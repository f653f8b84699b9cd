/*
 * job.c
 *	  What flushes and compactions share: exclusion and memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lock.h"

#include "src/tablet/job.h"

/* pg_advisory_lock() uses only the classes 1 and 2. */
#define ADVISORY_CLASS 0x4454

static LOCKTAG
job_tag(uint32 kind, uint32 object)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, kind, object, ADVISORY_CLASS);
	return tag;
}

bool
DynLockJob(DynJobKind kind, uint32 object, bool wait)
{
	LOCKTAG tag = job_tag(kind, object);

	return LockAcquire(&tag, ExclusiveLock, false, !wait) != LOCKACQUIRE_NOT_AVAIL;
}

void
DynUnlockJob(DynJobKind kind, uint32 object)
{
	LOCKTAG tag = job_tag(kind, object);

	(void) LockRelease(&tag, ExclusiveLock, false);
}

bool
DynShareJob(DynJobKind kind, uint32 object)
{
	LOCKTAG tag = job_tag(kind, object);

	return LockAcquire(&tag, ShareLock, false, true) != LOCKACQUIRE_NOT_AVAIL;
}

void
DynUnshareJob(DynJobKind kind, uint32 object)
{
	LOCKTAG tag = job_tag(kind, object);

	(void) LockRelease(&tag, ShareLock, false);
}

bool
DynSharedJobIsAwaited(DynJobKind kind, uint32 object)
{
	LOCKTAG tag = job_tag(kind, object);

	return LockHasWaiters(&tag, ShareLock, false);
}

static uint32
part_kind(DynJobKind kind, int part)
{
	return (uint32) (part + 1) << BITS_PER_BYTE | kind;
}

bool
DynLockJobPart(DynJobKind kind, uint32 object, int part)
{
	LOCKTAG tag = job_tag(part_kind(kind, part), object);

	return LockAcquire(&tag, ExclusiveLock, false, true) != LOCKACQUIRE_NOT_AVAIL;
}

void
DynUnlockJobPart(DynJobKind kind, uint32 object, int part)
{
	LOCKTAG tag = job_tag(part_kind(kind, part), object);

	(void) LockRelease(&tag, ExclusiveLock, false);
}

void
DynLockLogOrder(const List *logs)
{
	ListCell *cell;

	foreach (cell, logs)
		(void) DynLockJob(DYN_JOB_LOG_ORDER, lfirst_oid(cell), true);
}

void
DynUnlockLogOrder(const List *logs)
{
	ListCell *cell;

	foreach (cell, logs)
		DynUnlockJob(DYN_JOB_LOG_ORDER, lfirst_oid(cell));
}

void
DynEnterJobContext(void)
{
	MemoryContextSwitchTo(AllocSetContextCreate(CurrentMemoryContext, "dyntable job",
												ALLOCSET_DEFAULT_SIZES));
}

void
DynLeaveJobContext(void)
{
	MemoryContextDelete(
		MemoryContextSwitchTo(MemoryContextGetParent(CurrentMemoryContext)));
}
