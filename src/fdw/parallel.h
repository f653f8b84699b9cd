/*
 * parallel.h
 *	  What the processes of a parallel query share about a scan.
 */
#ifndef DYN_PARALLEL_H
#define DYN_PARALLEL_H

#include "foreign/fdwapi.h"

#include "src/fdw/index_scan.h"

typedef struct DynParallelScan DynParallelScan;

/* What the leader asks of its own scan before the workers start, or start over. */
typedef struct DynParallelLeader
{
	/* Opens the readers at the scan's timestamp, and returns that. */
	DynTimestamp (*settle_time)(ForeignScanState *node);

	/* Finds up to parts - 1 keys that cut what the scan reads evenly, and counts them. */
	int (*cut)(ForeignScanState *node, int parts, DynSlice *cuts);
} DynParallelLeader;

extern void DynSetParallelRoutines(FdwRoutine *routine);

/* NULL if no worker can run the node. The functions below accept that. */
extern DynParallelScan *DynParallelBegin(ForeignScanState *node,
										 const DynParallelLeader *leader,
										 const DynScanCounters *counters,
										 const DynIndexCounters *index_counters);

/* False unless the leader has chosen one. It may be DYN_NO_TIMESTAMP. */
extern bool DynParallelTimestamp(const DynParallelScan *scan, DynTimestamp *timestamp);

/* NULL if this process must read everything. */
extern DynPieces *DynParallelPieces(const DynParallelScan *scan);

/* Adds what the workers did, once they have finished. */
extern void DynAddWorkersCounters(const DynParallelScan *scan, DynScanCounters *counters,
								  DynIndexCounters *index_counters);

#endif /* DYN_PARALLEL_H */
