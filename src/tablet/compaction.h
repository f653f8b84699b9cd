/*
 * compaction.h
 *	  Merges a tablet's committed runs, dropping what retention lets go.
 */
#ifndef DYN_COMPACTION_H
#define DYN_COMPACTION_H

#include "src/tablet/tablet.h"

typedef enum DynCompactionResult
{
	DYN_COMPACTION_DONE, /* one merge was done; another may be due */
	DYN_COMPACTION_NOT_DUE,
	DYN_COMPACTION_BUSY /* someone else is compacting */
} DynCompactionResult;

/* Settles pending chunks, and does the merge that the policy asks for. */
extern DynCompactionResult DynCompactIfDue(DynTablet *tablet);

/* Settles pending chunks, and rewrites all others. */
extern void DynCompactAll(DynTablet *tablet);

/* When to try DynCompactIfDue if nobody writes; DT_NOEND for never. Writes nothing. */
extern TimestampTz DynNextCompaction(const DynTablet *tablet);

#endif /* DYN_COMPACTION_H */
