/*
 * probe.h
 *	  Reads the latest state of a key, for a transaction that wants to lock it.
 */
#ifndef DYN_PROBE_H
#define DYN_PROBE_H

#include "nodes/lockoptions.h"

#include "src/tablet/search.h"

typedef enum DynProbeGoal
{
	DYN_PROBE_LOCKS,  /* only pending chunks and our own writes */
	DYN_PROBE_LATEST, /* the newest version that has committed or is ours */
	DYN_PROBE_UNSEEN  /* those of such versions that the view does not see */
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
	LockTupleMode mode;
	DynMark arrival; /* the tombstone by which the row moved to this key, if it did */

	/* Transactions whose pending chunks lock the key against "mode", and write it. */
	TransactionId blocker;
	TransactionId writer;
	bool is_ours; /* we hold some lock on it */

	DynNewest newest;

	/* Of the unseen versions: the oldest, and the oldest that ends the row. */
	DynMark first;
	DynMark ending;
	DynBuffer successor; /* the key that "ending" moved the row to, or empty */

	/* The view sees a version of ours, so what others did before it is past. */
	bool sees_own;
} DynProbe;

/* The view must not be serializable: a probe is no read. */
extern void DynProbeInit(DynProbe *probe, DynTablet *tablet, const DynView *view,
						 DynReadStats *stats);
extern void DynProbeKey(DynProbe *probe, DynSlice key, uint64 hash, DynProbeGoal goal,
						LockTupleMode mode);

static inline uint8
DynMakeTag(DynVersionKind kind, LockTupleMode mode)
{
	return (uint8) (kind | mode << DYN_TAG_LOCK_SHIFT);
}

#endif /* DYN_PROBE_H */
