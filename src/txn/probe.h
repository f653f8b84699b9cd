/*
 * probe.h
 *	  Reads the latest state of a key, for a transaction that wants to lock it.
 */
#ifndef DYN_PROBE_H
#define DYN_PROBE_H

#include "src/tablet/search.h"
#include "src/txn/row_lock.h"

typedef enum DynProbeGoal
{
	DYN_PROBE_LOCKS,  /* only pending chunks and our own writes */
	DYN_PROBE_LATEST, /* the newest version that has committed or is ours, folded */
	DYN_PROBE_UNSEEN  /* those of such versions that the view does not see and the lock
						 minds */
} DynProbeGoal;

/* A version, without its bytes. */
typedef struct DynMark
{
	bool found;
	DynCandidate candidate;
} DynMark;

typedef struct DynProbe
{
	DynVisitor visitor;
	DynSearch search;
	const DynView *view;

	/* The question. */
	DynProbeGoal goal;
	const DynRowLock *lock;
	uint32 grouping; /* the hash of the table's lock groups */
	DynMark arrival; /* the tombstone by which the row moved to this key, if it did */

	/*
	 * Transactions whose pending chunks lock the key against "lock", and write the
	 * whole row.
	 */
	TransactionId blocker;
	TransactionId writer;
	bool is_ours; /* we hold some lock on it */

	DynNewest newest;
	bool met_patch;

	/* Of the unseen versions: the oldest, and the oldest that ends the row. */
	DynMark first;
	DynMark ending;
	DynBuffer successor; /* the key that "ending" moved the row to, or empty */

	/* The view sees a version of ours, so what others did before it is past. */
	bool sees_own;
	DynTimestamp seen_base; /* it sees every version up to this */
} DynProbe;

/* The view must not be serializable: a probe is no read. */
extern void DynProbeInit(DynProbe *probe, DynTablet *tablet, const DynView *view,
						 DynReadStats *stats);
extern void DynProbeKey(DynProbe *probe, DynSlice key, uint64 hash, DynProbeGoal goal,
						const DynRowLock *lock);

StaticAssertDecl(LockTupleKeyShare == 0 && LockTupleShare == 1 &&
					 LockTupleNoKeyExclusive == 2 && LockTupleExclusive == 3,
				 "tags store these numbers");

static inline uint8
DynMakeTag(DynVersionKind kind, LockTupleMode mode)
{
	return (uint8) (kind | mode << DYN_TAG_LOCK_SHIFT);
}

#endif /* DYN_PROBE_H */
