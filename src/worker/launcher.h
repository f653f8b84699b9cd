/*
 * launcher.h
 *	  The process that starts workers when there is work, as autovacuum's does.
 */
#ifndef DYN_LAUNCHER_H
#define DYN_LAUNCHER_H

#include <signal.h>

#include "src/worker/schedule.h"

/* Tells a worker to exit as soon as it has nothing to do. */
#define DYN_SLOT_WANTED_SIGNAL SIGUSR2

/* What a worker is told, in bgw_extra. */
typedef struct DynAssignment
{
	DynLane lane;
	Oid database;
	int position; /* where its first task is */
} DynAssignment;

extern void DynLauncherInit(void);

extern PGDLLEXPORT void DynLauncherMain(Datum argument);
extern PGDLLEXPORT void DynWorkerMain(Datum argument);
extern PGDLLEXPORT void DynSurveyorMain(Datum argument);
extern PGDLLEXPORT void DynBalancerMain(Datum argument);
extern PGDLLEXPORT void DynCloserMain(Datum argument);

#endif /* DYN_LAUNCHER_H */
