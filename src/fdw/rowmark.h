/*
 * rowmark.h
 *	  SELECT ... FOR UPDATE and the weaker row locks.
 */
#ifndef DYN_ROWMARK_H
#define DYN_ROWMARK_H

#include "nodes/execnodes.h"
#include "nodes/parsenodes.h"

extern RowMarkType DynGetForeignRowMarkType(RangeTblEntry *rte,
											LockClauseStrength strength);
extern void DynRefetchForeignRow(EState *estate, ExecRowMark *mark, Datum rowid,
								 TupleTableSlot *slot, bool *updated);

#endif /* DYN_ROWMARK_H */
