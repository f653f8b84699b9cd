/*
 * log_ranges.h
 *	  Reads the rows of an ordered table that lie within a plan's bounds.
 */
#ifndef DYN_LOG_RANGES_H
#define DYN_LOG_RANGES_H

#include "src/fdw/key_scan.h"

typedef struct DynLogRanges DynLogRanges;

/* It lives in the current memory context. */
extern DynLogRanges *DynLogRangesBegin(const ForeignScan *plan, DynScan *reader,
									   DynScanCounters *counters);

/*
 * Starts, or starts over. "values" are the whole plan's, and need not last. "pieces" is
 * NULL but for a participant of a parallel scan.
 */
extern void DynLogRangesStart(DynLogRanges *scan, const NullableDatum *values,
							  DynPieces *pieces);
extern bool DynLogRangesNext(DynLogRanges *scan, DynRow *row);

/* As DynKeyScanCut. */
extern int DynLogRangesCut(DynLogRanges *scan, int parts, DynSlice *cuts);

#endif /* DYN_LOG_RANGES_H */
