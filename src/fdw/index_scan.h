/*
 * index_scan.h
 *	  Reads a table through its indexes.
 */
#ifndef DYN_INDEX_SCAN_H
#define DYN_INDEX_SCAN_H

#include "nodes/execnodes.h"

#include "src/fdw/key_scan.h"

typedef struct DynIndexCounters
{
	DynScanCounters searches;
	uint64 entries;
	uint64 batches;	  /* of rows fetched from the table */
	uint64 fallbacks; /* starts that had to read the whole table */
} DynIndexCounters;

typedef struct DynIndexScan DynIndexScan;

/* It lives in the current memory context. "rows" reads the table at "timestamp". */
extern DynIndexScan *DynIndexScanBegin(ForeignScanState *node, const DynTable *table,
									   DynScan *rows, DynTimestamp timestamp,
									   DynScanCounters *table_counters,
									   DynIndexCounters *counters);
extern void DynIndexScanEnd(DynIndexScan *scan);

extern void DynIndexScanStart(DynIndexScan *scan, const NullableDatum *values);

/* Fills the node's scan slot, and may reset its per-tuple memory. */
extern bool DynIndexScanNext(DynIndexScan *scan, DynSlice *row_key);

#endif /* DYN_INDEX_SCAN_H */
