/*
 * wait.h
 *	  Sleeping under a named wait event, and waking the launcher.
 */
#ifndef DYN_WAIT_H
#define DYN_WAIT_H

#include <signal.h>

#include "miscadmin.h"

typedef enum DynWaitEvent
{
	DYN_WAIT_LAUNCHER,
	DYN_WAIT_WRITE_STALL,
	DYN_WAIT_COMMIT,
	DYN_WAIT_CLOCK,
	DYN_WAIT_FAULT,
	DYN_WAIT_QUEUE,
	DYN_WAIT_EVENT_COUNT
} DynWaitEvent;

extern void DynWaitInit(void);

/* A worker's timer sets the flag. Its hook may raise an error, or exit. */
extern volatile sig_atomic_t dyn_yield_is_due;
extern void (*dyn_yield_hook)(void);

/* For the loops of a job: answers interrupts, and lets a worker give way to DDL. */
static inline void
DynPoll(void)
{
	CHECK_FOR_INTERRUPTS();
	if (unlikely(dyn_yield_is_due) && dyn_yield_hook != NULL)
	{
		dyn_yield_is_due = false;
		dyn_yield_hook();
	}
}

extern uint32 DynWaitEventInfo(DynWaitEvent event);

/* Sleeps until the time is up or the latch is set, then polls. */
extern void DynSleep(long milliseconds, DynWaitEvent event);

/* Makes this process the one that DynWakeLauncher wakes. */
extern void DynBecomeLauncher(void);
extern void DynWakeLauncher(void);

#endif /* DYN_WAIT_H */
