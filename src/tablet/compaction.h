/*
 * compaction.h
 *	  Merges a shard's committed runs, dropping what retention lets go.
 */
#ifndef DYN_COMPACTION_H
#define DYN_COMPACTION_H

#include "src/tablet/tablet.h"

#define DYN_ALL_CELLS (-1)

typedef enum DynCompactionResult
{
	DYN_COMPACTION_DONE, /* one merge was done; another may be due */
	DYN_COMPACTION_NOT_DUE,
	DYN_COMPACTION_BUSY /* someone else is compacting */
} DynCompactionResult;

/* Settles pending chunks, and does one merge that the policy asks for in the cell. */
extern DynCompactionResult DynCompactIfDue(DynTablet *tablet, int cell);

/* Settles pending chunks, and rewrites all others. */
extern void DynCompactAll(DynTablet *tablet);

/* The same for some shards, under DynLockShards. */
extern void DynCompactShards(DynTablet *tablet, int first, int count);

/* When to try DynCompactIfDue if nobody writes; DT_NOEND for never. Writes nothing. */
extern TimestampTz DynNextCompaction(const DynTablet *tablet, int cell);

#endif /* DYN_COMPACTION_H */
