/*
 * shard.h
 *	  Describes shards: the key ranges of a storage relation, which SQL calls tablets.
 */
#ifndef DYN_SHARD_H
#define DYN_SHARD_H

#include "src/tablet/load.h"

/* The sizes of chunks that shards share, and of dynamic stores, are apportioned. */
typedef struct DynShardStatus
{
	DynSlice pivot;
	int cell;

	uint64 flushed_row_count;
	uint64 chunk_count;
	uint64 data_bytes;
	uint64 uncompressed_bytes;
	uint64 memory_bytes;
	uint64 overlapping_store_count;
	uint64 backlog_bytes; /* of the runs that are due to be merged */
	DynLoad load;
} DynShardStatus;

/* Lists the latest shards in key order, in the current memory context. Counts them. */
extern int DynDescribeShards(DynTablet *tablet, DynShardStatus **shards);

/* A manifest of only the chunks that reach into a shard. It points into the whole one. */
extern const DynManifest *DynShardManifest(const DynManifest *whole, int index);

#endif /* DYN_SHARD_H */
