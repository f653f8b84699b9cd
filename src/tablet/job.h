/*
 * job.h
 *	  What flushes and compactions share: exclusion and memory.
 */
#ifndef DYN_JOB_H
#define DYN_JOB_H

#include "src/tablet/tablet.h"

typedef enum DynJobKind
{
	DYN_JOB_FLUSH,
	DYN_JOB_COMPACTION,
	DYN_JOB_FINISH_PREPARED,

	/* From taking a commit's timestamp until a log's journal or manifest has it. */
	DYN_JOB_LOG_ORDER
} DynJobKind;

/* One job of a kind runs for an object at a time. A heavyweight lock. */
extern bool DynLockJob(DynJobKind kind, uint32 object, bool wait);
extern void DynUnlockJob(DynJobKind kind, uint32 object);

/* Shuts out those who call DynLockJob, but no other sharer. It never waits. */
extern bool DynShareJob(DynJobKind kind, uint32 object);
extern void DynUnshareJob(DynJobKind kind, uint32 object);
extern bool DynSharedJobIsAwaited(DynJobKind kind, uint32 object);

/* Sharers exclude each other from numbered parts of the object. It never waits. */
extern bool DynLockJobPart(DynJobKind kind, uint32 object, int part);
extern void DynUnlockJobPart(DynJobKind kind, uint32 object, int part);

/* Takes a sorted list of storage relations. */
extern void DynLockLogOrder(const List *logs);
extern void DynUnlockLogOrder(const List *logs);

/* Switches to a new memory context; DynLeaveJobContext frees it and switches back. */
extern void DynEnterJobContext(void);
extern void DynLeaveJobContext(void);

#endif /* DYN_JOB_H */
