/*
 * survey.c
 *	  The databases that have work which no mount stands for, and when to look for it.
 */
#include "postgres.h"

#include "storage/lwlock.h"

#include "src/runtime/shmem.h"
#include "src/runtime/survey.h"

#define MAX_REQUESTS 4096

typedef struct Request
{
	DynVisitKind kind;
	Oid database;
	TimestampTz when;
} Request;

typedef struct RequestList
{
	int count;
	bool has_overflowed;
	Request items[MAX_REQUESTS];
} RequestList;

static RequestList *list;
static LWLock *list_lock;

static Size
list_size(void)
{
	return sizeof(RequestList);
}

static void
list_attach(void *memory, LWLockPadded *locks, bool is_new)
{
	list = memory;
	list_lock = &locks->lock;
	if (is_new)
		memset(list, 0, offsetof(RequestList, items));
}

void
DynSurveyInit(void)
{
	static const DynShmemArea area = {"DyntableSurvey", list_size, 1, list_attach};

	DynRegisterShmem(&area);
}

void
DynRequestVisit(DynVisitKind kind, Oid database, TimestampTz when)
{
	int index = 0;

	LWLockAcquire(list_lock, LW_EXCLUSIVE);
	while (index < list->count &&
		   (list->items[index].database != database || list->items[index].kind != kind))
		index++;
	if (index < list->count)
		list->items[index].when = Min(list->items[index].when, when);
	else if (index < MAX_REQUESTS)
		list->items[list->count++] = (Request){kind, database, when};
	else
		list->has_overflowed = true;
	LWLockRelease(list_lock);
}

Oid
DynTakeVisitRequest(DynVisitKind kind, TimestampTz now)
{
	Oid database = InvalidOid;

	LWLockAcquire(list_lock, LW_EXCLUSIVE);
	for (int i = 0; i < list->count && !OidIsValid(database); i++)
	{
		if (list->items[i].kind == kind && list->items[i].when <= now)
		{
			database = list->items[i].database;
			list->items[i] = list->items[--list->count];
		}
	}
	LWLockRelease(list_lock);
	return database;
}

bool
DynTakeSurveyOverflow(void)
{
	bool has_overflowed;

	LWLockAcquire(list_lock, LW_EXCLUSIVE);
	has_overflowed = list->has_overflowed;
	list->has_overflowed = false;
	LWLockRelease(list_lock);
	return has_overflowed;
}
