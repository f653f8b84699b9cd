/*
 * key_scan.h
 *	  Reads the rows that a search asks for, in its order.
 */
#ifndef DYN_KEY_SCAN_H
#define DYN_KEY_SCAN_H

#include "executor/tuptable.h"

#include "src/fdw/key_set.h"
#include "src/fdw/pieces.h"
#include "src/txn/scan.h"
#include "src/vector/aggregator.h"

/* What a scan did, over all its rescans. */
typedef struct DynScanCounters
{
	uint64 lookups;
	uint64 ranges;
	DynReadStats reads;
	DynAggregateCounters aggregates;
} DynScanCounters;

typedef enum DynKeyScanPhase
{
	DYN_PHASE_ONE_KEY,
	DYN_PHASE_BETWEEN_RANGES,
	DYN_PHASE_IN_RANGE,
	DYN_PHASE_INTERSECTING,
	DYN_PHASE_FINISHED
} DynKeyScanPhase;

typedef struct DynKeyScan
{
	MemoryContext context;
	const DynKeySpec *spec;
	const List *search;
	DynKeyLayout layout;
	DynScanCounters *counters;

	DynScan *reader;
	DynKeyScanPhase phase;
	DynBuffer key; /* for DYN_ACCESS_ONE_KEY */

	MemoryContext key_set_context; /* made on first use, reset by each start */
	DynKeySet *key_set;			   /* NULL in a full scan */
	int misses;					   /* ranges begun since the last row */

	/* For a participant of a parallel scan. Its owner sets "pieces" before a start. */
	DynPieces *pieces;
	DynKeyRange piece;
	bool has_piece; /* that may have ranges left */

	/* For DYN_KEY_CONTAINS, where "key" is the least row key that may yet qualify. */
	List *elements; /* the DynKeyRange of each */
	DynBuffer position;
} DynKeyScan;

/* The scan lives in the current memory context. */
extern void DynKeyScanInit(DynKeyScan *scan, const List *search, DynKeyLayout layout,
						   DynScanCounters *counters);

/*
 * Starts, or starts over. "values" are the whole plan's, and need not last. False
 * if the key cannot find the rows, as for those that contain an empty array.
 */
extern bool DynKeyScanStart(DynKeyScan *scan, DynScan *reader,
							const NullableDatum *values);

extern bool DynKeyScanNext(DynKeyScan *scan, DynRow *row);

/*
 * After a start, finds up to parts - 1 keys that cut what it would read evenly, and
 * counts them. Another start must follow.
 */
extern int DynKeyScanCut(DynKeyScan *scan, int parts, DynSlice *cuts);

/* Fills a cleared slot. The columns after the first "natts" are null. */
static inline void
DynStoreLeadingColumns(const DynSchema *schema, DynRow row, int natts,
					   TupleTableSlot *slot)
{
	if (natts > 0)
		DynDecodeRow(schema, row, natts, slot->tts_values, slot->tts_isnull);
	memset(slot->tts_isnull + natts, true, slot->tts_tupleDescriptor->natts - natts);
	ExecStoreVirtualTuple(slot);
}

#endif /* DYN_KEY_SCAN_H */
