/*
 * patcher.h
 *	  Turns the change of a row into a patch, as the statement's write plan says.
 */
#ifndef DYN_PATCHER_H
#define DYN_PATCHER_H

#include "foreign/fdwapi.h"

#include "src/fdw/target.h"
#include "src/table/patch_body.h"

/* NULL if the statement changes no existing row, or its table has no column options. */
extern DynWritePlan *DynGetWritePlan(DynTarget *target);

/*
 * Fills in the steps, in the current memory context. A blind upsert has no
 * "new_row". False if a step would put a null into a column that takes none.
 */
extern bool DynMakeSteps(DynTarget *target, TupleTableSlot *new_row, DynPatchBody *body);

/* The row, if the statement can do without its columns that have overflowed. */
extern DynRow DynExcuseOverflow(DynTarget *target, DynRow row);

extern void DynExplainLock(DynTarget *target, struct ExplainState *es);

#endif /* DYN_PATCHER_H */
