/*
 * stats.h
 *	  What a read did, for EXPLAIN, and what a table holds, for the planner.
 */
#ifndef DYN_STATS_H
#define DYN_STATS_H

#include "src/chunk/scope.h"

typedef struct DynReadStats
{
	uint64 stores_read; /* dynamic stores and write sets searched */
	uint64 chunks_read;
	uint64 chunks_skipped;	/* by key bounds, timestamp or snapshot */
	uint64 chunks_filtered; /* by the key filter */
	uint64 blocks_read;		/* data blocks decoded from the relation */
	uint64 blocks_cached;	/* data blocks found in the shared cache */
	uint64 blocks_skipped;	/* data blocks, of the chunks read, that were not needed */
	uint64 hunks_read;
	uint64 batches;
	DynStrideCounts strides;
} DynReadStats;

typedef struct DynSizeEstimate
{
	double rows;	 /* live rows */
	double versions; /* what a full scan passes over */
	double bytes;	 /* in chunks and dynamic stores */
	double blocks;	 /* data blocks in chunks */
	int overlap;	 /* stores that may hold one key */
	bool has_column_chunks;
} DynSizeEstimate;

#endif /* DYN_STATS_H */
