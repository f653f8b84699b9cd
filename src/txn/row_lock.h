/*
 * row_lock.h
 *	  The shared table of row locks that are not in pending chunks.
 */
#ifndef DYN_ROW_LOCK_H
#define DYN_ROW_LOCK_H

#include "nodes/lockoptions.h"

#include "src/tablet/patch.h"

/* A row is known by a 64-bit hash; a collision can only cause a needless wait. */
typedef struct DynRowLock
{
	uint64 row;
	LockTupleMode mode;
	bool writes;
	DynGroupLock groups; /* the whole row, unless the mode is LockTupleNoKeyExclusive */
	bool is_due;		 /* it need not let earlier waiters go first */
} DynRowLock;

typedef enum DynRowLockOutcome
{
	DYN_ROW_LOCK_GRANTED,
	DYN_ROW_LOCK_HELD,	  /* by us already */
	DYN_ROW_LOCK_BUSY,	  /* another transaction is in the way */
	DYN_ROW_LOCK_CROWDED, /* it would keep a waiter waiting */
	DYN_ROW_LOCK_CHANGED  /* the ticket is stale */
} DynRowLockOutcome;

extern void DynRowLockInit(void);

/*
 * A locker takes a ticket, reads the row's state, and then asks for the lock.
 * The ticket goes stale when a lock on the row is released, so a granted lock
 * proves that no holder has committed, or moved to a chunk, since the reading.
 * Shared writers do not matter to each other, even in this.
 */
extern uint32 DynRowLockTicket(const DynRowLock *lock);

/* Needs DynReserveRowLocks. On DYN_ROW_LOCK_BUSY, sets *holder. */
extern DynRowLockOutcome DynTryRowLock(const DynRowLock *lock, uint32 ticket,
									   TransactionId *holder);

/* Takes nothing: DYN_ROW_LOCK_GRANTED says that nobody else is writing the whole row. */
extern DynRowLockOutcome DynCheckRowWriters(const DynRowLock *lock, uint32 ticket,
											TransactionId *holder);

/* False if this backend must release its locks before it takes this many more. */
extern bool DynReserveRowLocks(int count);

/* A backend's locks are a stack. */
extern uint32 DynRowLockCount(void);
extern void DynReleaseRowLocks(uint32 keep);

/* The modes are numbered by strength, which makes PostgreSQL's conflict table a sum. */
static inline bool
DynRowLocksConflict(const DynRowLock *lock, LockTupleMode mode, DynGroupLock groups)
{
	return lock->mode + mode >= LockTupleExclusive &&
		   DynGroupLocksConflict(lock->groups, groups);
}

#endif /* DYN_ROW_LOCK_H */
