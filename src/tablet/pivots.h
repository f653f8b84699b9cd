/*
 * pivots.h
 *	  Finds keys that cut shards, or what a scan reads, into even parts.
 *
 * The keys are in the current memory context. Pivots are whole stored keys, fit for
 * DynReshard, and whoever asks for them holds DynLockShards.
 */
#ifndef DYN_PIVOTS_H
#define DYN_PIVOTS_H

#include "src/tablet/view.h"

/*
 * Cuts "count" shards from "first" on into "parts" of equal size, after flushing.
 * Returns the number of pivots: parts - 1, or fewer if there are too few keys.
 */
extern int DynPivotsBySize(DynTablet *tablet, int first, int count, int parts,
						   DynSlice **pivots);

/* The median key of a shard's recent writes and reads. False if it cannot be a pivot. */
extern bool DynPivotByLoad(DynTablet *tablet, int index, DynSlice *pivot);

/*
 * Finds up to parts - 1 ascending keys that cut the versions in disjoint ranges evenly,
 * and counts them. It needs no lock and flushes nothing, and reads about "samples"
 * blocks. The view need not see a row at any of the keys.
 */
extern int DynCutRanges(DynTablet *tablet, const DynView *view, const DynKeyRange *ranges,
						int nranges, int parts, int samples, DynSlice *cuts);

#endif /* DYN_PIVOTS_H */
