/*
 * pending.h
 *	  Chunks that depend on a transaction whose fate the manifest does not record.
 */
#ifndef DYN_PENDING_H
#define DYN_PENDING_H

#include "src/tablet/tablet.h"

/* Gives a running transaction's chunks, if it has any, their commit timestamp. */
extern void DynStampPending(DynTablet *tablet, DynXid xid, DynTimestamp timestamp);

/*
 * Keeps the chunks of committed transactions for good, and drops those of aborted
 * ones.
 */
extern void DynSettlePending(DynTablet *tablet);

/* Ends reads at earlier timestamps. */
extern void DynRaiseRetained(DynTablet *tablet, DynTimestamp timestamp);

#endif /* DYN_PENDING_H */
