/*
 * lease.h
 *	  Timestamps that keep increasing across restarts, clock steps and failover.
 */
#ifndef DYN_LEASE_H
#define DYN_LEASE_H

#include "src/runtime/types.h"

/* The relation, in the extension's schema. */
#define DYN_CLOCK_NAME "clock"

/* For a primary. Their lease is as durable as the next WAL record. */
extern DynTimestamp DynNewTimestamp(void);
extern DynTimestamp DynBeginCommitTimestamp(void);

/* No commit at or below the result is in flight, or will ever come. */
extern DynTimestamp DynClosedTimestamp(void);

/* A timestamp for a client: durable, and passed on to standbys. */
extern DynTimestamp DynPublishTimestamp(void);

/* Raises XX001 if its page is damaged. */
extern void DynCheckLease(void);

/* Overwrites such a page. Timestamps of earlier starts must be behind the wall clock. */
extern void DynReplaceLease(void);

/* Lets standbys read at every timestamp so far, unless a commit is in flight. */
extern void DynCloseLease(void);

/* The greatest timestamp that can be read on this server, primary or standby. */
extern DynTimestamp DynReadableTimestamp(void);

/*
 * The time by which rows expire for this transaction. A first call sets it past
 * "floor".
 */
extern DynTimestamp DynExpiryTime(DynTimestamp floor);

/* Waits until a read at this timestamp has a final answer. False if it is yet to come. */
extern bool DynTryAwaitTimestamp(DynTimestamp timestamp);

#endif /* DYN_LEASE_H */
