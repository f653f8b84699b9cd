/*
 * routines.h
 *	  Fills in the foreign-data wrapper's callbacks and installs its hooks.
 */
#ifndef DYN_ROUTINES_H
#define DYN_ROUTINES_H

#include "foreign/fdwapi.h"

extern void DynSetScanRoutines(FdwRoutine *routine);
extern void DynSetModifyRoutines(FdwRoutine *routine);

extern void DynPlanInit(void);
extern void DynAggregateInit(void);
extern void DynHistoryInit(void);
extern void DynModifyInit(void);

#endif /* DYN_ROUTINES_H */
