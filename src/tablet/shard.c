/*
 * shard.c
 *	  Describes shards: the key ranges of a storage relation, which SQL calls tablets.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "src/storage/annex.h"
#include "src/storage/runs.h"
#include "src/tablet/gauge.h"
#include "src/tablet/job.h"
#include "src/tablet/merge_plan.h"
#include "src/tablet/shard.h"
#include "src/tablet/size.h"

const DynManifest *
DynShardManifest(const DynManifest *whole, int index)
{
	DynKeyRange range = DynShardRange(whole, index);
	DynManifest *part;
	DynBuffer chunks;

	if (whole->nshards == 1)
		return whole;
	part = palloc(sizeof(DynManifest));
	DynBufferInit(&chunks);
	(void) DynBufferReserve(&chunks, 0);
	for (const DynRun *run = whole->runs; run < whole->runs + whole->nruns; run++)
	{
		for (int i = DynFirstChunkFrom(run->chunks, run->nchunks, range.lower);
			 i < run->nchunks && DynRangesOverlap(&run->chunks[i].range, &range); i++)
			DynPutBytes(&chunks, &run->chunks[i], sizeof(DynChunk));
	}

	*part = *whole;
	part->nshards = 1;
	part->shards = palloc0(sizeof(DynShard));
	part->chunks = (DynChunk *) chunks.data;
	part->nchunks = (int) (chunks.size / sizeof(DynChunk));
	DynSortChunks(part);
	if (!DynDeriveRuns(part))
		elog(ERROR, "the chunks of a run overlap");
	return part;
}

static uint64
backlog_of(const DynTablet *tablet, const DynManifest *shard)
{
	const DynRun **runs;
	int nruns = DynChooseRunsBySize(tablet, shard, &runs);
	uint64 bytes = 0;

	for (int i = 0; i < nruns; i++)
		bytes += runs[i]->bytes;
	return bytes;
}

/* A chunk that is yet to be cut at a pivot counts where it starts. */
static void
measure_chunks(const DynTablet *tablet, int index, DynShardStatus *status)
{
	const DynManifest *shard;

	DynEnterJobContext();
	shard = DynShardManifest(tablet->storage.manifest, index);
	for (int i = 0; i < shard->nchunks; i++)
	{
		const DynChunk *chunk = &shard->chunks[i];

		if (DynSliceCompare(chunk->range.lower, status->pivot) < 0)
			continue;
		status->chunk_count++;
		status->flushed_row_count += DynChunkPart(chunk, chunk->versions);
		status->data_bytes += DynChunkBytes(chunk) + DynHunkBytes(chunk);
		status->uncompressed_bytes += (uint64) DynRawBytes(shard, chunk, false);
	}
	status->overlapping_store_count = DynChunkOverlap(shard);
	status->backlog_bytes = backlog_of(tablet, shard);
	DynLeaveJobContext();
}

/* Shares the stores out by the weights that "memory_bytes" holds so far. */
static void
apportion_stores(DynMountRef ref, DynShardStatus *shards, int count)
{
	double memory = 0;
	double total = 0;
	int nstores = 0;

	LWLockAcquire(&ref.mount->lock, LW_SHARED);
	if (DynMountRefIsValid(ref))
	{
		memory = (double) DynMountMemory(ref.mount);
		nstores = ref.mount->nstores;
	}
	LWLockRelease(&ref.mount->lock);

	for (int i = 0; i < count; i++)
		total += (double) shards[i].memory_bytes;
	for (int i = 0; i < count; i++)
	{
		double share = total > 0 ? (double) shards[i].memory_bytes / total : 1.0 / count;

		shards[i].memory_bytes = (uint64) (memory * share);
		shards[i].overlapping_store_count += nstores;
	}
}

int
DynDescribeShards(DynTablet *tablet, DynShardStatus **shards)
{
	const DynManifest *manifest;

	DynStorageRefresh(&tablet->storage);
	DynTabletAttach(tablet);
	manifest = tablet->storage.manifest;
	*shards = palloc0(manifest->nshards * sizeof(DynShardStatus));
	for (int i = 0; i < manifest->nshards; i++)
	{
		DynShardStatus *status = &(*shards)[i];
		DynReading reading;

		CHECK_FOR_INTERRUPTS();
		status->pivot = DynCopySlice(manifest->shards[i].pivot);
		status->cell = DynCellOfShard(tablet, i);
		measure_chunks(tablet, i, status);
		DynReadGauge(DynGaugeOfShard(tablet, i), &reading);
		status->load = reading.load;
		status->memory_bytes = reading.unflushed;
	}
	apportion_stores(tablet->ref, *shards, manifest->nshards);
	return manifest->nshards;
}
