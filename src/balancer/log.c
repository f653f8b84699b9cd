/*
 * log.c
 *	  The balancer's latest actions, in shared memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "src/balancer/log.h"
#include "src/runtime/shmem.h"

#define CAPACITY 1024

typedef struct Ring
{
	uint64 count; /* ever added */
	DynBalancerEntry entries[CAPACITY];
} Ring;

static Ring *ring;
static LWLock *ring_lock;

static Size
ring_size(void)
{
	return sizeof(Ring);
}

static void
ring_attach(void *memory, LWLockPadded *locks, bool is_new)
{
	ring = memory;
	ring_lock = &locks->lock;
	if (is_new)
		ring->count = 0;
}

void
DynBalancerLogInit(void)
{
	static const DynShmemArea area = {"DyntableBalancerLog", ring_size, 1, ring_attach};

	DynRegisterShmem(&area);
}

void
DynRecordAction(const DynBalancerEntry *entry)
{
	LWLockAcquire(ring_lock, LW_EXCLUSIVE);
	ring->entries[ring->count++ % CAPACITY] = *entry;
	LWLockRelease(ring_lock);
}

List *
DynReadBalancerLog(void)
{
	DynBalancerEntry *copies = palloc(sizeof(ring->entries));
	List *entries = NIL;
	uint64 count;

	LWLockAcquire(ring_lock, LW_SHARED);
	count = ring->count;
	memcpy(copies, ring->entries, Min(count, CAPACITY) * sizeof(DynBalancerEntry));
	LWLockRelease(ring_lock);

	for (uint64 i = count - Min(count, CAPACITY); i < count; i++)
	{
		if (copies[i % CAPACITY].database == MyDatabaseId)
			entries = lappend(entries, &copies[i % CAPACITY]);
	}
	return entries;
}

const char *
DynActionName(const DynTabletAction *action)
{
	if (action->kind == DYN_ACTION_MOVE)
		return "move";
	return action->kind == DYN_ACTION_MERGE ? "merge" : "split";
}

static char *
format_size(double size)
{
	return TextDatumGetCString(
		DirectFunctionCall1(pg_size_pretty, Int64GetDatum((int64) size)));
}

char *
DynActionReason(const DynTabletAction *action)
{
	const DynModelTablet *before = &action->before;

	switch (action->kind)
	{
		case DYN_ACTION_MOVE:
			return psprintf("load %.4g goes from a cell with %.4g to one with %.4g",
							before->load, action->source_load, action->target_load);
		case DYN_ACTION_SPLIT_BY_SIZE:
			return psprintf("size %s is above the maximum of %s",
							format_size(before->size), format_size(action->limit));
		case DYN_ACTION_SPLIT_BY_LOAD:
			return psprintf("load %.4g is too much to place on cells with a mean of %.4g",
							before->load, action->limit);
		case DYN_ACTION_MERGE:
			return psprintf("size is below the minimum of %s; together %s with load %.4g",
							format_size(action->limit), format_size(before->size),
							before->load);
	}
	pg_unreachable();
}
