/*
 * xid.h
 *	  64-bit transaction ids and what became of them.
 */
#ifndef DYN_XID_H
#define DYN_XID_H

#include "utils/rel.h"

#include "src/runtime/types.h"

typedef enum DynFate
{
	DYN_FATE_RUNNING, /* or prepared, or waiting for a synchronous standby */
	DYN_FATE_COMMITTED,
	DYN_FATE_ABORTED
} DynFate;

/* Adds the epoch to an id that is within two billion of the next one. */
extern DynXid DynWidenXid(TransactionId xid);

/* The id must not precede relfrozenxid. This transaction counts as running. */
extern DynFate DynXidFate(DynXid xid);

/* Transactions below this have ended for every snapshot that can read "rel". */
extern DynXid DynXidHorizon(Relation rel);

#endif /* DYN_XID_H */
