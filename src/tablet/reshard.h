/*
 * reshard.h
 *	  Changes a storage relation's shards, while it is read and written.
 *
 * Each change is an edit of the manifest, so a rollback does not undo it. The relation
 * is locked in RowExclusiveLock mode or above.
 */
#ifndef DYN_RESHARD_H
#define DYN_RESHARD_H

#include "src/tablet/tablet.h"

/*
 * The rest need this lock, which keeps shards' indexes valid. It shuts out compactions,
 * which give way to a waiter after their current chunk. Loads the latest manifest.
 */
extern void DynLockShards(DynTablet *tablet);
extern void DynUnlockShards(const DynTablet *tablet);

/* Tells the balancer that a user has just chosen the pivots or cells. Needs no lock. */
extern void DynNotePlacement(DynTablet *tablet);

/*
 * Replaces "count" shards from "first" on with npivots + 1 new ones, which inherit
 * their load. The pivots increase, and lie strictly inside the range that is replaced.
 * The first new shard keeps the first old one's cell; the rest take the cells after it.
 */
extern void DynReshard(DynTablet *tablet, int first, int count, const DynSlice *pivots,
					   int npivots);

/* Needs no lock. False if the shard is gone. */
extern bool DynMoveShard(DynTablet *tablet, uint64 id, int cell);

/* Gives a new and empty file the shards of another. Needs no lock. */
extern void DynRestoreShards(DynTablet *tablet, const DynManifest *layout);

#endif /* DYN_RESHARD_H */
