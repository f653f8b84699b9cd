/*
 * wait.c
 *	  Sleeping under a named wait event, and waking the launcher.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "utils/wait_event.h"

#include "src/runtime/shmem.h"
#include "src/runtime/wait.h"

volatile sig_atomic_t dyn_yield_is_due = false;
void (*dyn_yield_hook)(void) = NULL;

/* Never cleared: setting the latch of whoever has the PGPROC now is harmless. */
static Latch *volatile *launcher_latch;

static Size
wakeup_size(void)
{
	return sizeof(Latch *);
}

static void
wakeup_attach(void *memory, LWLockPadded *locks, bool is_new)
{
	launcher_latch = memory;
	if (is_new)
		*launcher_latch = NULL;
}

void
DynWaitInit(void)
{
	static const DynShmemArea area = {"DyntableWakeup", wakeup_size, 0, wakeup_attach};

	DynRegisterShmem(&area);
}

uint32
DynWaitEventInfo(DynWaitEvent event)
{
#if PG_VERSION_NUM >= 170000
	static const char *const names[DYN_WAIT_EVENT_COUNT] = {
		[DYN_WAIT_LAUNCHER] = "DyntableLauncherMain",
		[DYN_WAIT_WRITE_STALL] = "DyntableWriteStall",
		[DYN_WAIT_COMMIT] = "DyntableCommit",
		[DYN_WAIT_CLOCK] = "DyntableClock",
		[DYN_WAIT_FAULT] = "DyntableFault",
		[DYN_WAIT_QUEUE] = "DyntableQueue",
	};
	static uint32 known[DYN_WAIT_EVENT_COUNT];

	if (known[event] == 0)
		known[event] = WaitEventExtensionNew(names[event]);
	return known[event];
#else
	return PG_WAIT_EXTENSION;
#endif
}

void
DynSleep(long milliseconds, DynWaitEvent event)
{
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
					 milliseconds, DynWaitEventInfo(event));
	ResetLatch(MyLatch);
	DynPoll();
}

void
DynBecomeLauncher(void)
{
	*launcher_latch = &MyProc->procLatch;
}

void
DynWakeLauncher(void)
{
	Latch *latch = *launcher_latch;

	if (latch != NULL)
		SetLatch(latch);
}
