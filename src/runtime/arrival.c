/*
 * arrival.c
 *	  Wakes those who wait for rows of an ordered table.
 */
#include "postgres.h"

#include "port/atomics.h"
#include "storage/condition_variable.h"

#include "src/runtime/arrival.h"
#include "src/runtime/bytes.h"
#include "src/runtime/shmem.h"
#include "src/runtime/wait.h"

/* Tables share them, which only causes early wake-ups. */
#define BELL_COUNT 256

typedef struct Bell
{
	pg_atomic_uint32 rings;
	ConditionVariable waiters;
} Bell;

static Bell *bells;

static Size
bells_size(void)
{
	return BELL_COUNT * sizeof(Bell);
}

static void
bells_attach(void *memory, LWLockPadded *locks, bool is_new)
{
	bells = memory;
	for (int i = 0; is_new && i < BELL_COUNT; i++)
	{
		pg_atomic_init_u32(&bells[i].rings, 0);
		ConditionVariableInit(&bells[i].waiters);
	}
}

void
DynArrivalInit(void)
{
	static const DynShmemArea area = {"DyntableArrival", bells_size, 0, bells_attach};

	DynRegisterShmem(&area);
}

static Bell *
bell_of(Oid storage)
{
	return &bells[DynMixHash((uint64) MyDatabaseId << 32 | storage) % BELL_COUNT];
}

void
DynAnnounceArrival(Oid storage)
{
	Bell *bell = bell_of(storage);

	(void) pg_atomic_fetch_add_u32(&bell->rings, 1);
	ConditionVariableBroadcast(&bell->waiters);
}

uint32
DynArrivalTicket(Oid storage)
{
	return pg_atomic_read_u32(&bell_of(storage)->rings);
}

void
DynAwaitArrival(Oid storage, uint32 ticket, long milliseconds)
{
	Bell *bell = bell_of(storage);

	ConditionVariablePrepareToSleep(&bell->waiters);
	if (DynArrivalTicket(storage) == ticket)
		(void) ConditionVariableTimedSleep(&bell->waiters, milliseconds,
										   DynWaitEventInfo(DYN_WAIT_QUEUE));
	ConditionVariableCancelSleep();
}
