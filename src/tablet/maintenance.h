/*
 * maintenance.h
 *	  Work on a storage relation as a whole: vacuuming, shrinking, copying.
 */
#ifndef DYN_MAINTENANCE_H
#define DYN_MAINTENANCE_H

#include "utils/rel.h"

#include "src/tablet/tablet.h"

/* Moves chunks down if the file is mostly free, and gives a free tail back. */
extern void DynShrinkStorage(DynTablet *tablet);

/*
 * Flushes, settles finished transactions and returns a free tail to the file
 * system. Returns the value for relfrozenxid.
 */
extern TransactionId DynVacuumStorage(Relation storage, const DynTabletOptions *options);

/*
 * Copies the live contents, without gaps, into an empty relation. Both are
 * locked exclusively. Returns the value for the target's relfrozenxid.
 */
extern TransactionId DynCopyStorage(Relation source, Relation target,
									const DynTabletOptions *options);

/*
 * Frees the shared memory of a relation, or database, that is about to go. Always
 * safe.
 */
extern void DynEvictStorage(Relation storage);
extern void DynEvictDatabase(Oid database);

#endif /* DYN_MAINTENANCE_H */
