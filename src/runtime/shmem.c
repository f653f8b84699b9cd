/*
 * shmem.c
 *	  Lets each part of the engine ask for shared memory and locks.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

#include "src/runtime/shmem.h"

#define MAX_AREAS 16

static const DynShmemArea *areas[MAX_AREAS];
static int nareas;

static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

static void
request_areas(void)
{
	if (next_request_hook)
		next_request_hook();

	for (int i = 0; i < nareas; i++)
	{
		RequestAddinShmemSpace(add_size(areas[i]->size(), PG_CACHE_LINE_SIZE));
		if (areas[i]->nlocks > 0)
			RequestNamedLWLockTranche(areas[i]->name, areas[i]->nlocks);
	}
}

static void
attach_areas(void)
{
	if (next_startup_hook)
		next_startup_hook();

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	for (int i = 0; i < nareas; i++)
	{
		const DynShmemArea *area = areas[i];
		bool found;
		void *memory = ShmemInitStruct(area->name, area->size(), &found);

		area->attach(memory, area->nlocks > 0 ? GetNamedLWLockTranche(area->name) : NULL,
					 !found);
	}
	LWLockRelease(AddinShmemInitLock);
}

void
DynShmemInit(void)
{
	next_request_hook = shmem_request_hook;
	shmem_request_hook = request_areas;
	next_startup_hook = shmem_startup_hook;
	shmem_startup_hook = attach_areas;
}

void
DynRegisterShmem(const DynShmemArea *area)
{
	if (nareas == MAX_AREAS)
		elog(ERROR, "too many dyntable shared memory areas");
	areas[nareas++] = area;
}
