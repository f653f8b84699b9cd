/*
 * size.c
 *	  A tablet's size, from its metadata.
 */
#include "postgres.h"

#include "src/tablet/replay.h"
#include "src/tablet/run_cursor.h"
#include "src/tablet/size.h"

static void
add_memtable(DynSizeEstimate *estimate, const DynMemtable *memtable)
{
	estimate->rows += (double) memtable->row_delta;
	estimate->versions += (double) memtable->versions;
	estimate->bytes += (double) memtable->bytes;
	estimate->overlap++;
}

static void
add_placed_chunks(DynSizeEstimate *estimate, const DynManifest *manifest)
{
	for (int i = 0; i < manifest->nplaced; i++)
	{
		const DynChunk *chunk = &manifest->chunks[i];

		estimate->rows += (double) chunk->live_keys;
		estimate->versions += (double) chunk->versions;
		estimate->blocks += (double) chunk->layout.data_blocks;
		estimate->bytes += (double) chunk->layout.size;
	}
}

void
DynEstimateTablet(DynTablet *tablet, DynSizeEstimate *estimate)
{
	const DynManifest *manifest;
	DynStoreList list;
	double most_keys = 0;
	double tombstones = 0;

	*estimate = (DynSizeEstimate){0};
	DynLockStores(tablet, &list);
	for (int i = 0; i < list.count; i++)
		add_memtable(estimate, list.stores[i]->memtable);
	DynUnlockStores(&list);
	if (tablet->own_writes != NULL)
		add_memtable(estimate, tablet->own_writes);

	manifest = tablet->storage.manifest;
	for (int i = 0; i < manifest->nchunks && !estimate->has_column_chunks; i++)
		estimate->has_column_chunks =
			manifest->chunks[i].layout.kind == DYN_CHUNK_COLUMNS;
	add_placed_chunks(estimate, manifest);
	estimate->overlap += manifest->nruns;
	for (int i = 0; i < manifest->nruns; i++)
	{
		const DynRun *run = &manifest->runs[i];
		double keys = 0;

		for (const DynChunk *chunk = run->chunks; chunk < run->chunks + run->nchunks;
			 chunk++)
		{
			keys += (double) DynChunkPart(chunk, chunk->live_keys);
			tombstones += (double) DynChunkPart(chunk, chunk->tombstones);
			estimate->rows += (double) DynChunkPart(chunk, chunk->inserts) -
							  (double) DynChunkPart(chunk, chunk->tombstones);
			estimate->versions += (double) DynChunkPart(chunk, chunk->versions);
			estimate->blocks += (double) DynChunkPart(chunk, chunk->layout.data_blocks);
		}
		estimate->bytes += (double) run->bytes;
		most_keys = Max(most_keys, keys);
	}

	/*
	 * Blind upserts do not know whether they insert, so counting inserts can fall
	 * short.
	 */
	estimate->rows = Max(Max(estimate->rows, most_keys - tombstones), 0);
}

int
DynChunkOverlap(const DynManifest *manifest)
{
	int most = 0;

	for (int i = 0; i < manifest->nchunks; i++)
	{
		DynSlice key = manifest->chunks[i].range.lower;
		int count = 0;

		for (int j = 0; j < manifest->nruns; j++)
			count += DynFindChunkOfKey(&manifest->runs[j], key) != NULL;
		most = Max(most, Max(count, 1));
	}
	return most;
}
