/*
 * clock.h
 *	  The cluster's timestamps, and who is committing or reading at which.
 *
 * This clock forgets at a restart. A timestamp that is stored or shown must
 * come through src/storage/lease.h.
 */
#ifndef DYN_CLOCK_H
#define DYN_CLOCK_H

#include "datatype/timestamp.h"

#include "src/runtime/types.h"

extern void DynClockInit(void);

/* False if the time is outside what a timestamp can hold. */
extern bool DynTimestampFromTime(TimestampTz time, DynTimestamp *timestamp);
extern TimestampTz DynTimestampToTime(DynTimestamp timestamp);

/* Differs between starts of the server, and between a primary and its standbys. */
extern uint64 DynClockBootId(void);

/* A new timestamp, above all earlier ones and above "floor". */
extern DynTimestamp DynClockTick(DynTimestamp floor);

/* A new timestamp, which counts as in flight until DynClockEndTransaction. */
extern DynTimestamp DynClockBeginCommit(void);

/* The greatest timestamp up to "now" with no commit in flight at or below it. */
extern DynTimestamp DynClockClosed(DynTimestamp now);

extern bool DynClockIsCommitting(Oid database);

/* Asks compaction to spare a timestamp until DynClockEndTransaction. */
extern void DynClockPinRead(DynTimestamp timestamp);

/*
 * The time by which rows expire for this transaction, or DYN_MAX_TIMESTAMP if none
 * yet.
 */
extern DynTimestamp DynClockExpiryTime(void);

/* Sets that time, above "floor", and pins it. A parallel worker may have been first. */
extern DynTimestamp DynClockFixExpiryTime(DynTimestamp floor);

/*
 * Notes that a writer has taken a key of the relation from a row that ended at
 * "expiry".
 */
extern void DynClockNoteTakenKey(Oid relid, DynTimestamp expiry);

/* May a key have been taken from a row that has not expired for this transaction? */
extern bool DynClockHasTakenKey(Oid relid);

/* The least pinned timestamp of this database, or DYN_MAX_TIMESTAMP. */
extern DynTimestamp DynClockOldestRead(void);

/* What the backend with this number has pinned here, or DYN_MAX_TIMESTAMP. */
extern DynTimestamp DynClockReadOf(int backend);

extern void DynClockEndTransaction(void);

#endif /* DYN_CLOCK_H */
