/*
 * returning.h
 *	  What RETURNING may ask of a row beyond its columns.
 */
#ifndef DYN_RETURNING_H
#define DYN_RETURNING_H

#include "nodes/execnodes.h"

/* Does RETURNING use xmax? Refuses the system columns that rows do not have. */
extern bool DynReturnsXmax(const ResultRelInfo *info);

/* Returns the row in a slot whose xmax is this transaction if "locked", or else 0. */
extern TupleTableSlot *DynWithXmax(EState *estate, ResultRelInfo *info,
								   TupleTableSlot *slot, bool locked);

/* Does RETURNING use OLD? */
extern bool DynReturnsOld(const ResultRelInfo *info);

/* Makes OLD in an INSERT's RETURNING read "old_row" whenever that is not empty. */
extern void DynSupplyOld(ResultRelInfo *info, TupleTableSlot *old_row);

#endif /* DYN_RETURNING_H */
