/*
 * wait.h
 *	  Sleeping under a named wait event, and waking the launcher.
 */
#ifndef DYN_WAIT_H
#define DYN_WAIT_H

typedef enum DynWaitEvent
{
	DYN_WAIT_LAUNCHER,
	DYN_WAIT_WRITE_STALL,
	DYN_WAIT_COMMIT,
	DYN_WAIT_CLOCK,
	DYN_WAIT_FAULT,
	DYN_WAIT_EVENT_COUNT
} DynWaitEvent;

extern void DynWaitInit(void);

/* Sleeps until the time is up or the latch is set, then answers interrupts. */
extern void DynSleep(long milliseconds, DynWaitEvent event);

/* Makes this process the one that DynWakeLauncher wakes. */
extern void DynBecomeLauncher(void);
extern void DynWakeLauncher(void);

#endif /* DYN_WAIT_H */
