/*
 * clock.c
 *	  The cluster's timestamps, and who is committing or reading at which.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "storage/spin.h"
#include "utils/timestamp.h"

#include "src/runtime/clock.h"
#include "src/runtime/compat.h"
#include "src/runtime/shmem.h"

#define UNIX_EPOCH_OFFSET ((POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY)
#define MAX_MICROSECONDS ((int64) (DYN_MAX_TIMESTAMP >> DYN_TIMESTAMP_COUNTER_BITS))

/* Relations that share a slot can only cost each other the use of an index. */
#define TAKEN_KEY_SLOTS 251

typedef enum Purpose
{
	COMMITTING,
	READING,
	EXPIRING,
	PURPOSE_COUNT
} Purpose;

/* Written by its backend and its parallel workers. DYN_MAX_TIMESTAMP stands for none. */
typedef struct BackendTimes
{
	pg_atomic_uint64 held[PURPOSE_COUNT];
	pg_atomic_uint32 database;
} BackendTimes;

typedef struct Clock
{
	/*
	 * Guards "last". A commit announces itself under it, so whoever has a later
	 * timestamp sees the announcement.
	 */
	slock_t mutex;
	DynTimestamp last;
	uint64 boot_id;
	pg_atomic_uint64 taken_keys[TAKEN_KEY_SLOTS]; /* the latest expiry */
	BackendTimes backends[FLEXIBLE_ARRAY_MEMBER];
} Clock;

static Clock *shared_clock;
static bool holds_timestamps;

static Size
clock_size(void)
{
	return add_size(offsetof(Clock, backends),
					mul_size(MaxBackends, sizeof(BackendTimes)));
}

static void
clock_attach(void *memory, LWLockPadded *locks, bool is_new)
{
	shared_clock = memory;
	if (!is_new)
		return;

	SpinLockInit(&shared_clock->mutex);
	shared_clock->last = DYN_NO_TIMESTAMP;
	if (!pg_strong_random(&shared_clock->boot_id, sizeof(uint64)))
		elog(FATAL, "could not generate a random number");
	for (int i = 0; i < TAKEN_KEY_SLOTS; i++)
		pg_atomic_init_u64(&shared_clock->taken_keys[i], DYN_NO_TIMESTAMP);
	for (int i = 0; i < MaxBackends; i++)
	{
		pg_atomic_init_u32(&shared_clock->backends[i].database, InvalidOid);
		for (int purpose = 0; purpose < PURPOSE_COUNT; purpose++)
			pg_atomic_init_u64(&shared_clock->backends[i].held[purpose],
							   DYN_MAX_TIMESTAMP);
	}
}

void
DynClockInit(void)
{
	static const DynShmemArea area = {"DyntableClock", clock_size, 0, clock_attach};

	DynRegisterShmem(&area);
}

bool
DynTimestampFromTime(TimestampTz time, DynTimestamp *timestamp)
{
	if (time <= -UNIX_EPOCH_OFFSET || time >= MAX_MICROSECONDS - UNIX_EPOCH_OFFSET)
		return false;
	*timestamp = (DynTimestamp) (time + UNIX_EPOCH_OFFSET) << DYN_TIMESTAMP_COUNTER_BITS;
	return true;
}

TimestampTz
DynTimestampToTime(DynTimestamp timestamp)
{
	return (TimestampTz) (timestamp >> DYN_TIMESTAMP_COUNTER_BITS) - UNIX_EPOCH_OFFSET;
}

uint64
DynClockBootId(void)
{
	return shared_clock->boot_id;
}

/* This backend's entry, about to be written. */
static BackendTimes *
claim_entry(void)
{
	BackendTimes *entry = &shared_clock->backends[DynProcNumber(MyProc)];

	pg_atomic_write_u32(&entry->database, MyDatabaseId);
	holds_timestamps = true;
	return entry;
}

static DynTimestamp
tick(DynTimestamp floor, pg_atomic_uint64 *announcement)
{
	DynTimestamp now = DYN_NO_TIMESTAMP;

	/* With a wall clock out of range, the counter alone keeps the order. */
	(void) DynTimestampFromTime(GetCurrentTimestamp(), &now);

	SpinLockAcquire(&shared_clock->mutex);
	now = Max(now, Max(floor, shared_clock->last) + 1);
	shared_clock->last = now;
	if (announcement != NULL && pg_atomic_read_u64(announcement) == DYN_MAX_TIMESTAMP)
		pg_atomic_write_u64(announcement, now);
	SpinLockRelease(&shared_clock->mutex);
	return now;
}

DynTimestamp
DynClockTick(DynTimestamp floor)
{
	return tick(floor, NULL);
}

DynTimestamp
DynClockBeginCommit(void)
{
	return tick(DYN_NO_TIMESTAMP, &claim_entry()->held[COMMITTING]);
}

static DynTimestamp
held_by(int backend, Purpose purpose, Oid database)
{
	BackendTimes *entry = &shared_clock->backends[backend];
	DynTimestamp held = pg_atomic_read_u64(&entry->held[purpose]);

	return pg_atomic_read_u32(&entry->database) == database ? held : DYN_MAX_TIMESTAMP;
}

static DynTimestamp
oldest_held(Purpose purpose, Oid database)
{
	DynTimestamp oldest = DYN_MAX_TIMESTAMP;

	for (int i = 0; i < MaxBackends; i++)
	{
		DynTimestamp held = held_by(i, purpose, database);

		oldest = Min(oldest, held);
	}
	pg_memory_barrier();
	return oldest;
}

DynTimestamp
DynClockClosed(DynTimestamp now)
{
	DynTimestamp committing = oldest_held(COMMITTING, MyDatabaseId);

	return Min(now, committing - 1);
}

bool
DynClockIsCommitting(Oid database)
{
	return oldest_held(COMMITTING, database) != DYN_MAX_TIMESTAMP;
}

void
DynClockPinRead(DynTimestamp timestamp)
{
	pg_atomic_uint64 *pin = &claim_entry()->held[READING];

	if (timestamp < pg_atomic_read_u64(pin))
		(void) pg_atomic_exchange_u64(pin, timestamp);
}

/* Parallel workers share their leader's. */
static BackendTimes *
transaction_entry(void)
{
	const PGPROC *leader = MyProc->lockGroupLeader;

	return &shared_clock->backends[DynProcNumber(leader != NULL ? leader : MyProc)];
}

DynTimestamp
DynClockExpiryTime(void)
{
	return pg_atomic_read_u64(&transaction_entry()->held[EXPIRING]);
}

/* It is set under the mutex, so whoever has a later timestamp sees it. */
DynTimestamp
DynClockFixExpiryTime(DynTimestamp floor)
{
	BackendTimes *entry = transaction_entry();

	pg_atomic_write_u32(&entry->database, MyDatabaseId);
	(void) tick(floor, &entry->held[EXPIRING]);
	return DynClockExpiryTime();
}

void
DynClockNoteTakenKey(Oid relid, DynTimestamp expiry)
{
	pg_atomic_uint64 *slot = &shared_clock->taken_keys[relid % TAKEN_KEY_SLOTS];
	uint64 noted = pg_atomic_read_u64(slot);

	while (noted < expiry && !pg_atomic_compare_exchange_u64(slot, &noted, expiry))
		;
}

bool
DynClockHasTakenKey(Oid relid)
{
	return DynClockExpiryTime() <
		   pg_atomic_read_u64(&shared_clock->taken_keys[relid % TAKEN_KEY_SLOTS]);
}

DynTimestamp
DynClockOldestRead(void)
{
	DynTimestamp reading = oldest_held(READING, MyDatabaseId);
	DynTimestamp expiring = oldest_held(EXPIRING, MyDatabaseId);

	return Min(reading, expiring);
}

DynTimestamp
DynClockReadOf(int backend)
{
	DynTimestamp reading = held_by(backend, READING, MyDatabaseId);
	DynTimestamp expiring = held_by(backend, EXPIRING, MyDatabaseId);

	return Min(reading, expiring);
}

void
DynClockEndTransaction(void)
{
	BackendTimes *entry;

	if (!holds_timestamps && DynClockExpiryTime() == DYN_MAX_TIMESTAMP)
		return;
	entry = claim_entry();
	for (int purpose = 0; purpose < PURPOSE_COUNT; purpose++)
		(void) pg_atomic_exchange_u64(&entry->held[purpose], DYN_MAX_TIMESTAMP);
	holds_timestamps = false;
}
