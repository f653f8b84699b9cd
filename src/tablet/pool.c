/*
 * pool.c
 *	  The shared memory of all dynamic stores, in equal segments.
 */
#include "postgres.h"

#include "storage/shmem.h"
#include "storage/spin.h"

#include "src/runtime/fault.h"
#include "src/runtime/settings.h"
#include "src/runtime/shmem.h"
#include "src/tablet/pool.h"

typedef struct Pool
{
	slock_t mutex;
	DynSegment *returned;
	char *untouched; /* segments from here on have never been used */
	volatile size_t free_bytes;
} Pool;

static Pool *pool;

size_t
DynPoolTotalBytes(void)
{
	return (size_t) dyn_memory_limit_kb * 1024 / DYN_SEGMENT_SIZE * DYN_SEGMENT_SIZE;
}

static Size
pool_size(void)
{
	return add_size(CACHELINEALIGN(sizeof(Pool)), DynPoolTotalBytes());
}

static void
pool_attach(void *memory, LWLockPadded *locks, bool is_new)
{
	pool = memory;
	if (!is_new)
		return;
	SpinLockInit(&pool->mutex);
	pool->returned = NULL;
	pool->untouched = (char *) memory + CACHELINEALIGN(sizeof(Pool));
	pool->free_bytes = DynPoolTotalBytes();
}

void
DynPoolInit(void)
{
	static const DynShmemArea area = {"DyntablePool", pool_size, 0, pool_attach};

	DynRegisterShmem(&area);
}

DynSegment *
DynPoolTake(void)
{
	DynSegment *segment = NULL;

	if (DynFaultIsDue("pool_segment"))
		return NULL;
	SpinLockAcquire(&pool->mutex);
	if (pool->returned != NULL)
	{
		segment = pool->returned;
		pool->returned = segment->next;
	}
	else if (pool->free_bytes > 0)
	{
		segment = (DynSegment *) pool->untouched;
		pool->untouched += DYN_SEGMENT_SIZE;
	}
	if (segment != NULL)
		pool->free_bytes -= DYN_SEGMENT_SIZE;
	SpinLockRelease(&pool->mutex);
	return segment;
}

void
DynPoolReturn(DynSegment *segments)
{
	DynSegment *last = segments;
	size_t bytes = DYN_SEGMENT_SIZE;

	for (; last->next != NULL; last = last->next)
		bytes += DYN_SEGMENT_SIZE;

	SpinLockAcquire(&pool->mutex);
	last->next = pool->returned;
	pool->returned = segments;
	pool->free_bytes += bytes;
	SpinLockRelease(&pool->mutex);
}

size_t
DynPoolFreeBytes(void)
{
	return pool->free_bytes;
}
