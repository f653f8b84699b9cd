/*
 * upsert.h
 *	  Executes INSERT ... ON CONFLICT.
 */
#ifndef DYN_UPSERT_H
#define DYN_UPSERT_H

#include "src/fdw/target.h"

/* Can this ON CONFLICT DO UPDATE write its rows without reading the old ones? */
extern bool DynUpsertIsBlind(DynTarget *target);

/*
 * These take a checked row whose key is in target->key. They return the row that
 * was written, or NULL for none.
 */
extern TupleTableSlot *DynInsertOrSkip(DynTarget *target, TupleTableSlot *slot);
extern TupleTableSlot *DynInsertOrUpdate(DynTarget *target, TupleTableSlot *slot,
										 bool *updated);

#endif /* DYN_UPSERT_H */
