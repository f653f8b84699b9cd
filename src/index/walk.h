/*
 * walk.h
 *	  Goes through the entries that a table's rows should have in an index.
 */
#ifndef DYN_WALK_H
#define DYN_WALK_H

#include "src/index/maker.h"
#include "src/txn/scan.h"

typedef struct DynWalk
{
	DynEntryMaker maker;
	DynScan *rows;

	/* Rows expire by the time at which it began, or DYN_NO_TIMESTAMP if none can. */
	DynTimestamp expiry_time;

	TupleTableSlot *slot; /* the current row, ... */
	DynSlice row_key;	  /* ... its key ... */
	DynEntries entries;	  /* ... and its entries; they last until the next call */
} DynWalk;

/* Lives in the current memory context, and starts before the table's first row. */
extern DynWalk *DynWalkBegin(const DynIndex *index, Snapshot snapshot);
extern void DynWalkEnd(DynWalk *walk);

extern bool DynWalkNext(DynWalk *walk);

/* Goes to one row, which ends the walk in key order. False if there is none. */
extern bool DynWalkTo(DynWalk *walk, DynSlice row_key);

/* A scan of all the entries that the index does have. */
extern DynScan *DynScanEntries(const DynIndex *index, Snapshot snapshot,
							   DynTimestamp timestamp);

#endif /* DYN_WALK_H */
