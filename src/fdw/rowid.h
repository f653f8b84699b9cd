/*
 * rowid.h
 *	  Gives rows the 6-byte ids by which the executor asks to lock them.
 */
#ifndef DYN_ROWID_H
#define DYN_ROWID_H

#include "nodes/execnodes.h"

#include "src/runtime/bytes.h"

/*
 * A scan calls this for each row of a relation that has a locking row mark, and
 * makes *tid the row's ctid. The id lasts as long as the query.
 */
extern void DynAssignRowId(EState *estate, Oid relid, DynSlice key, ItemPointer tid);

/* Replaces "key" with the key that an id stands for. */
extern void DynResolveRowId(EState *estate, ItemPointer tid, DynBuffer *key);

#endif /* DYN_ROWID_H */
