/*
 * row_lock.c
 *	  The shared table of row locks that are not in pending chunks.
 *
 * A chained hash table. Its nodes are handed out in groups: every backend has
 * one of its own, so that it can always make progress, and borrows more.
 *
 * A row's hash chooses its bucket, its release counter and its partition by ever fewer
 * low bits. So one partition's lock guards a chain and all changes to its counter; only
 * a ticket is read without it. No process holds two of these locks.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "storage/spin.h"
#include "utils/memutils.h"

#include "src/runtime/bytes.h"
#include "src/runtime/compat.h"
#include "src/runtime/settings.h"
#include "src/runtime/shmem.h"
#include "src/txn/row_lock.h"

#define PARTITIONS 128
#define RELEASE_COUNTERS (32 * PARTITIONS)
#define GROUP_SIZE 128
#define RELEASE_LOOKAHEAD 8
#define NO_NODE PG_UINT32_MAX

typedef struct LockNode
{
	uint64 row;
	uint32 next;
	TransactionId xid; /* of the subtransaction that took it */
	DynGroupLock groups;
	uint32 wanted; /* the groups that waiters for this lock need exclusively */
	uint32 backend : 24;
	uint32 mode : 2;
	uint32 writes : 1;
} LockNode;

typedef struct Bucket
{
	uint32 first;
	uint32 tags; /* a bit for each row that the chain has had since it was empty */

	/* What its counter rose to when a lock, or an exclusive one, was last released. */
	uint32 released;
	uint32 exclusive_released;
} Bucket;

typedef struct SpareGroups
{
	slock_t mutex;
	uint32 count;
	uint32 groups[FLEXIBLE_ARRAY_MEMBER];
} SpareGroups;

static LWLockPadded *partition_locks;
static LockNode *nodes;
static Bucket *buckets;

/* Buckets share these, so that taking a ticket does not wait for memory. */
static volatile uint32 *releases;
static SpareGroups *spare;
static uint32 bucket_mask;

/* This backend's locks fill its own group, then the borrowed ones in order. */
static uint32 *borrowed;
static uint32 nborrowed;
static uint32 nlocks;

static uint32
count_spare_groups(void)
{
	return dyn_max_row_locks / GROUP_SIZE;
}

static Size
nodes_size(void)
{
	return mul_size(count_spare_groups() + MaxBackends, GROUP_SIZE * sizeof(LockNode));
}

static Size
buckets_size(void)
{
	bucket_mask = pg_nextpower2_32(Max(dyn_max_row_locks / 4, RELEASE_COUNTERS)) - 1;
	return (bucket_mask + (Size) 1) * sizeof(Bucket);
}

static Size
table_size(void)
{
	return add_size(add_size(nodes_size(), buckets_size()),
					RELEASE_COUNTERS * sizeof(uint32) + sizeof(SpareGroups) +
						count_spare_groups() * sizeof(uint32));
}

static void
table_attach(void *memory, LWLockPadded *locks, bool is_new)
{
	partition_locks = locks;
	nodes = memory;
	buckets = (Bucket *) ((char *) memory + nodes_size());
	releases = (uint32 *) ((char *) buckets + buckets_size());
	spare = (SpareGroups *) (releases + RELEASE_COUNTERS);
	if (!is_new)
		return;

	for (uint32 i = 0; i <= bucket_mask; i++)
		buckets[i] = (Bucket){.first = NO_NODE};
	for (int i = 0; i < RELEASE_COUNTERS; i++)
		releases[i] = 0;
	SpinLockInit(&spare->mutex);
	for (spare->count = 0; spare->count < count_spare_groups(); spare->count++)
		spare->groups[spare->count] = MaxBackends + spare->count;
}

void
DynRowLockInit(void)
{
	static const DynShmemArea area = {"DyntableRowLock", table_size, PARTITIONS,
									  table_attach};

	DynRegisterShmem(&area);
}

static uint32
own_node(uint32 index)
{
	uint32 group = index < GROUP_SIZE ? (uint32) DynProcNumber(MyProc)
									  : borrowed[index / GROUP_SIZE - 1];

	return group * GROUP_SIZE + index % GROUP_SIZE;
}

static LWLock *
partition_lock(uint64 row)
{
	return &partition_locks[row % PARTITIONS].lock;
}

bool
DynReserveRowLocks(int count)
{
	bool has_room = nlocks + count <= (nborrowed + 1) * GROUP_SIZE;

	if (has_room)
		return true;
	if (borrowed == NULL)
		borrowed =
			MemoryContextAlloc(TopMemoryContext, count_spare_groups() * sizeof(uint32));

	/* Leave others at least as many as we have. */
	SpinLockAcquire(&spare->mutex);
	has_room = spare->count > nborrowed;
	if (has_room)
		borrowed[nborrowed++] = spare->groups[--spare->count];
	SpinLockRelease(&spare->mutex);
	return has_room;
}

uint32
DynRowLockTicket(const DynRowLock *lock)
{
	uint32 ticket = releases[lock->row % RELEASE_COUNTERS];

	/* It is wanted once the key has been probed. */
	DynPrefetch(&buckets[lock->row & bucket_mask], sizeof(Bucket));
	pg_read_barrier();
	return ticket;
}

/* Has the bucket had a release since the ticket? The partition is locked. */
static bool
is_stale(const DynRowLock *lock, uint32 ticket)
{
	const Bucket *bucket = &buckets[lock->row & bucket_mask];
	uint32 last =
		lock->groups.exclusive != 0 ? bucket->released : bucket->exclusive_released;

	/* Is it in (ticket, counter], which may wrap around? */
	return last - ticket - 1 < releases[lock->row % RELEASE_COUNTERS] - ticket;
}

static uint32
tag_of(uint64 row)
{
	return (uint32) 1 << (row >> 59);
}

/* Where to start looking for the row's locks. The partition is locked. */
static uint32
first_candidate(uint64 row)
{
	const Bucket *bucket = &buckets[row & bucket_mask];

	return (bucket->tags & tag_of(row)) != 0 ? bucket->first : NO_NODE;
}

static bool
is_own(const LockNode *node)
{
	return (int) node->backend == DynProcNumber(MyProc);
}

static bool
covers(const LockNode *node, const DynRowLock *lock)
{
	return node->mode >= lock->mode && node->writes >= lock->writes &&
		   (lock->groups.exclusive & ~node->groups.exclusive) == 0 &&
		   (lock->groups.shared & ~(node->groups.exclusive | node->groups.shared)) == 0;
}

/* The partition is locked exclusively. */
static DynRowLockOutcome
inspect_bucket(const DynRowLock *lock, uint32 ticket, TransactionId *holder)
{
	DynRowLockOutcome outcome = DYN_ROW_LOCK_GRANTED;

	if (is_stale(lock, ticket))
		return DYN_ROW_LOCK_CHANGED;

	for (uint32 index = first_candidate(lock->row); index != NO_NODE;
		 index = nodes[index].next)
	{
		LockNode *node = &nodes[index];

		if (node->row != lock->row)
			continue;
		if (is_own(node))
		{
			if (covers(node, lock))
				return DYN_ROW_LOCK_HELD;
		}
		else if (DynRowLocksConflict(lock, node->mode, node->groups))
		{
			/* The last in the chain has held it longest. */
			*holder = node->xid;
			outcome = DYN_ROW_LOCK_BUSY;
			node->wanted |= lock->groups.exclusive;
		}
		else if (outcome == DYN_ROW_LOCK_GRANTED && !lock->is_due &&
				 node->groups.exclusive != DYN_ALL_GROUPS &&
				 lock->groups.exclusive != DYN_ALL_GROUPS &&
				 DynGroupLocksConflict(lock->groups, (DynGroupLock){node->wanted, 0}))
			outcome = DYN_ROW_LOCK_CROWDED;
	}
	return outcome;
}

DynRowLockOutcome
DynTryRowLock(const DynRowLock *lock, uint32 ticket, TransactionId *holder)
{
	TransactionId xid = GetCurrentTransactionId();
	DynRowLockOutcome outcome;

	LWLockAcquire(partition_lock(lock->row), LW_EXCLUSIVE);
	outcome = inspect_bucket(lock, ticket, holder);
	if (outcome == DYN_ROW_LOCK_GRANTED)
	{
		Bucket *bucket = &buckets[lock->row & bucket_mask];
		uint32 index = own_node(nlocks++);

		Assert(nlocks <= (nborrowed + 1) * GROUP_SIZE);
		nodes[index] = (LockNode){.row = lock->row,
								  .next = bucket->first,
								  .xid = xid,
								  .groups = lock->groups,
								  .backend = DynProcNumber(MyProc),
								  .mode = lock->mode,
								  .writes = lock->writes};
		bucket->first = index;
		bucket->tags |= tag_of(lock->row);
	}
	LWLockRelease(partition_lock(lock->row));
	return outcome;
}

DynRowLockOutcome
DynCheckRowWriters(const DynRowLock *lock, uint32 ticket, TransactionId *holder)
{
	DynRowLockOutcome outcome = DYN_ROW_LOCK_GRANTED;

	LWLockAcquire(partition_lock(lock->row), LW_SHARED);
	for (uint32 index = first_candidate(lock->row); index != NO_NODE;
		 index = nodes[index].next)
	{
		const LockNode *node = &nodes[index];

		if (node->row == lock->row && !is_own(node) && node->writes &&
			node->groups.exclusive == DYN_ALL_GROUPS)
		{
			*holder = node->xid;
			outcome = DYN_ROW_LOCK_BUSY;
		}
	}
	if (is_stale(lock, ticket))
		outcome = DYN_ROW_LOCK_CHANGED;
	LWLockRelease(partition_lock(lock->row));
	return outcome;
}

uint32
DynRowLockCount(void)
{
	return nlocks;
}

void
DynReleaseRowLocks(uint32 keep)
{
	while (nlocks > keep)
	{
		uint32 index = own_node(--nlocks);
		uint64 row = nodes[index].row;
		Bucket *bucket = &buckets[row & bucket_mask];
		uint32 *link = &bucket->first;

		if (nlocks >= keep + RELEASE_LOOKAHEAD)
			DynPrefetch(
				&buckets[nodes[own_node(nlocks - RELEASE_LOOKAHEAD)].row & bucket_mask],
				sizeof(Bucket));
		LWLockAcquire(partition_lock(row), LW_EXCLUSIVE);
		while (*link != index)
			link = &nodes[*link].next;
		*link = nodes[index].next;
		if (bucket->first == NO_NODE)
			bucket->tags = 0;
		bucket->released = ++releases[row % RELEASE_COUNTERS];
		if (nodes[index].groups.exclusive != 0)
			bucket->exclusive_released = bucket->released;
		LWLockRelease(partition_lock(row));
	}

	while (nborrowed > 0 && nborrowed * GROUP_SIZE >= nlocks)
	{
		SpinLockAcquire(&spare->mutex);
		spare->groups[spare->count++] = borrowed[--nborrowed];
		SpinLockRelease(&spare->mutex);
	}
}
