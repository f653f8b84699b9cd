/*
 * job.h
 *	  What flushes and compactions share: exclusion, memory, yielding.
 */
#ifndef DYN_JOB_H
#define DYN_JOB_H

#include "src/tablet/tablet.h"

typedef enum DynJobKind
{
	DYN_JOB_FLUSH,
	DYN_JOB_COMPACTION,
	DYN_JOB_FINISH_PREPARED
} DynJobKind;

/* A worker sets this. Long jobs call it often, and it may raise an error. */
extern void (*dyn_job_yield_hook)(Relation storage);

/* One job of a kind runs for an object at a time. A heavyweight lock. */
extern bool DynLockJob(DynJobKind kind, uint32 object, bool wait);
extern void DynUnlockJob(DynJobKind kind, uint32 object);

/* Switches to a new memory context; DynLeaveJobContext frees it and switches back. */
extern void DynEnterJobContext(void);
extern void DynLeaveJobContext(void);

/* Answers interrupts and, now and then, the yield hook. */
extern void DynJobPoll(const DynTablet *tablet);

#endif /* DYN_JOB_H */
