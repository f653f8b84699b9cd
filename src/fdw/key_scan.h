/*
 * key_scan.h
 *	  Reads the rows that a search asks for, in its order.
 */
#ifndef DYN_KEY_SCAN_H
#define DYN_KEY_SCAN_H

#include "src/fdw/key_set.h"
#include "src/txn/scan.h"

/* What a scan did, over all its rescans. */
typedef struct DynScanCounters
{
	uint64 lookups;
	uint64 ranges;
	DynReadStats reads;
} DynScanCounters;

typedef enum DynKeyScanPhase
{
	DYN_PHASE_ONE_KEY,
	DYN_PHASE_BETWEEN_RANGES,
	DYN_PHASE_IN_RANGE,
	DYN_PHASE_FINISHED
} DynKeyScanPhase;

typedef struct DynKeyScan
{
	MemoryContext context;
	const DynKeySpec *spec;
	const List *arms;
	const DynSchema *schema;
	DynScanCounters *counters;

	DynScan *reader;
	DynKeyScanPhase phase;
	DynBuffer key; /* for DYN_ACCESS_ONE_KEY */

	MemoryContext key_set_context; /* made on first use, reset by each start */
	DynKeySet *key_set;			   /* NULL in a full scan */
	int misses;					   /* ranges begun since the last row */
} DynKeyScan;

/* The scan lives in the current memory context. */
extern void DynKeyScanInit(DynKeyScan *scan, const List *search, const DynSchema *schema,
						   DynScanCounters *counters);

/* Starts, or starts over. "values" are the whole plan's, and need not last. */
extern void DynKeyScanStart(DynKeyScan *scan, DynScan *reader,
							const NullableDatum *values);

extern bool DynKeyScanNext(DynKeyScan *scan, DynRow *row);

#endif /* DYN_KEY_SCAN_H */
