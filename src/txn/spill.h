/*
 * spill.h
 *	  Moves a transaction's writes and row locks into pending chunks.
 */
#ifndef DYN_SPILL_H
#define DYN_SPILL_H

#include "src/txn/write_set.h"

/* Opens the set's relation and tablet again. NULL if we have dropped it. */
extern Relation DynReopenWriteSet(DynWriteSet *set);

/* The relation is open. The shared row locks stay. */
extern void DynSpillWriteSet(DynWriteSet *set, bool with_locks);

/* Spills every set, and releases the shared row locks that the chunks replace. */
extern void DynSpillAll(void);

/* Makes room for one more change: up to two row locks and two versions. */
extern void DynPrepareWrite(void);

#endif /* DYN_SPILL_H */
