/*
 * pivots.h
 *	  Finds keys that cut shards into even parts. The caller holds DynLockShards.
 *
 * The keys are whole stored keys, fit for DynReshard, in the current memory context.
 */
#ifndef DYN_PIVOTS_H
#define DYN_PIVOTS_H

#include "src/tablet/tablet.h"

/*
 * Cuts "count" shards from "first" on into "parts" of equal size, after flushing.
 * Returns the number of pivots: parts - 1, or fewer if there are too few keys.
 */
extern int DynPivotsBySize(DynTablet *tablet, int first, int count, int parts,
						   DynSlice **pivots);

/* The median key of a shard's recent writes and reads. False if it cannot be a pivot. */
extern bool DynPivotByLoad(DynTablet *tablet, int index, DynSlice *pivot);

#endif /* DYN_PIVOTS_H */
