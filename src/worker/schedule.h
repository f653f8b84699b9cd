/*
 * schedule.h
 *	  Which mounts need a worker.
 *
 * A cell has two lanes, so that no flush waits behind a compaction. At most one
 * worker runs in a lane.
 */
#ifndef DYN_SCHEDULE_H
#define DYN_SCHEDULE_H

#include "src/tablet/job.h"

typedef struct DynLane
{
	int cell;
	DynJobKind kind;
} DynLane;

typedef struct DynTask
{
	DynMountRef ref;
	Oid database;
	Oid relid;
	Oid file;
} DynTask;

/* Searches round from *position, and moves that past the task that it finds. */
extern bool DynFindTask(DynLane lane, int *position, DynTask *task);

/* Keeps the workers off a mount for a while. */
extern void DynPostponeTask(const DynTask *task, int milliseconds);

#endif /* DYN_SCHEDULE_H */
