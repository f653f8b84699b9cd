/*
 * runs.c
 *	  Derives a manifest's runs, and finds keys in its runs and shards. Pure functions.
 */
#include "postgres.h"

#include "src/storage/runs.h"

/* The chunks of one run that start in one shard. */
typedef struct Part
{
	DynRun run;
	int shard;
	int layer;
} Part;

static int
compare_chunks(const void *a, const void *b)
{
	const DynChunk *left = a;
	const DynChunk *right = b;

	if (left->is_placed != right->is_placed)
		return left->is_placed ? -1 : 1;
	if (left->is_placed && left->log != right->log)
		return left->log < right->log ? -1 : 1;
	if (left->is_placed)
		return (left->place.row > right->place.row) -
			   (left->place.row < right->place.row);
	if (left->run != right->run)
		return left->run < right->run ? -1 : 1;
	return DynSliceCompare(left->range.lower, right->range.lower);
}

static int
compare_runs(const void *a, const void *b)
{
	DynTimestamp left = ((const DynRun *) a)->max_timestamp;
	DynTimestamp right = ((const DynRun *) b)->max_timestamp;

	return (left < right) - (left > right);
}

static int
compare_parts(const void *a, const void *b)
{
	const Part *left = a;
	const Part *right = b;

	if (left->shard != right->shard)
		return left->shard - right->shard;
	return compare_runs(&left->run, &right->run);
}

void
DynSortChunks(DynManifest *manifest)
{
	if (manifest->nchunks > 1)
		qsort(manifest->chunks, manifest->nchunks, sizeof(DynChunk), compare_chunks);
}

int
DynShardOfKey(const DynManifest *manifest, DynSlice key)
{
	int low = 0;

	for (int high = manifest->nshards - 1; low < high;)
	{
		int middle = (low + high + 1) / 2;

		if (DynSliceCompare(manifest->shards[middle].pivot, key) <= 0)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

int
DynShardOfId(const DynManifest *manifest, uint64 id)
{
	for (int i = 0; i < manifest->nshards; i++)
	{
		if (manifest->shards[i].id == id)
			return i;
	}
	return -1;
}

static void
extend_run(DynRun *run, const DynChunk *chunk)
{
	run->nchunks++;
	run->bytes += DynChunkBytes(chunk);
	run->max_timestamp = Max(run->max_timestamp, chunk->max_timestamp);
}

/* Leaves only the pending runs in the manifest. Returns the parts of the others. */
static int
take_parts(DynManifest *manifest, Part *parts)
{
	int nruns = manifest->nruns;
	int nparts = 0;

	manifest->nruns = 0;
	for (int i = 0; i < nruns; i++)
	{
		DynRun run = manifest->runs[i];

		if (DynChunkIsPending(run.chunks))
		{
			manifest->runs[manifest->nruns++] = run;
			continue;
		}
		for (int j = 0; j < run.nchunks; j++)
		{
			int shard = DynShardOfKey(manifest, run.chunks[j].range.lower);

			if (j == 0 || shard != parts[nparts - 1].shard)
			{
				parts[nparts++] = (Part){.run.chunks = &run.chunks[j], .shard = shard};
				manifest->shards[shard].nruns++;
			}
			extend_run(&parts[nparts - 1].run, &run.chunks[j]);
		}
	}
	return nparts;
}

/*
 * Puts each shard's newest part in the first layer, and so on, passing over a layer in
 * which an earlier chunk reaches across the pivot. Counts each layer's chunks.
 */
static int
assign_layers(Part *parts, int nparts, int *sizes)
{
	DynSlice *ends = palloc0(nparts * sizeof(DynSlice));
	int nlayers = 0;

	qsort(parts, nparts, sizeof(Part), compare_parts);
	for (Part *part = parts; part < parts + nparts; part++)
	{
		int layer =
			part > parts && part[-1].shard == part->shard ? part[-1].layer + 1 : 0;

		while (DynSliceCompare(ends[layer], part->run.chunks->range.lower) > 0)
			layer++;
		part->layer = layer;
		ends[layer] = part->run.chunks[part->run.nchunks - 1].range.upper;
		sizes[layer] += part->run.nchunks;
		nlayers = Max(nlayers, layer + 1);
	}
	pfree(ends);
	return nlayers;
}

static void
lay_runs_end_to_end(DynManifest *manifest)
{
	Part *parts = palloc(manifest->nchunks * sizeof(Part));
	int nparts = take_parts(manifest, parts);
	int *sizes = palloc0(nparts * sizeof(int));
	int nlayers = assign_layers(parts, nparts, sizes);
	DynRun *layers = &manifest->runs[manifest->nruns];

	for (int i = 0; i < nlayers; i++)
		layers[i] = (DynRun){.chunks = palloc(sizes[i] * sizeof(DynChunk))};
	for (const Part *part = parts; part < parts + nparts; part++)
	{
		DynRun *layer = &layers[part->layer];

		for (int i = 0; i < part->run.nchunks; i++)
		{
			*unconstify(DynChunk *, &layer->chunks[layer->nchunks]) = part->run.chunks[i];
			extend_run(layer, &part->run.chunks[i]);
		}
	}
	manifest->nruns += nlayers;
	pfree(parts);
	pfree(sizes);
}

bool
DynDeriveRuns(DynManifest *manifest)
{
	DynRun *run = NULL;

	manifest->runs = palloc0(manifest->nchunks * sizeof(DynRun));
	manifest->nplaced = manifest->nruns = manifest->npending = 0;
	for (int i = 0; i < manifest->nchunks; i++)
	{
		const DynChunk *chunk = &manifest->chunks[i];

		if (i > 0 && compare_chunks(chunk - 1, chunk) > 0)
			return false;
		if (chunk->is_placed)
		{
			if (chunk->log < 0 || chunk->log >= manifest->logs.count)
				return false;
			manifest->nplaced++;
			continue;
		}
		if (run == NULL || chunk->run != run->chunks->run)
		{
			run = &manifest->runs[manifest->nruns++];
			run->chunks = chunk;
			manifest->npending += DynChunkIsPending(chunk);
		}
		else if (DynSliceCompare(chunk[-1].range.upper, chunk->range.lower) > 0)
			return false;
		extend_run(run, chunk);
	}

	if (manifest->nshards > 1)
		lay_runs_end_to_end(manifest);
	else
		manifest->shards->nruns = manifest->nruns - manifest->npending;
	qsort(manifest->runs, manifest->nruns, sizeof(DynRun), compare_runs);
	return true;
}

static int
compare_views(const void *a, const void *b)
{
	const DynChunk *left = *(DynChunk *const *) a;
	const DynChunk *right = *(DynChunk *const *) b;

	if (left->id != right->id)
		return left->id < right->id ? -1 : 1;
	return (left > right) - (left < right);
}

void
DynMarkRepeats(DynManifest *manifest)
{
	DynChunk **views = (DynChunk **) palloc(manifest->nchunks * sizeof(DynChunk *));
	int count = 0;

	for (int i = 0; i < manifest->nchunks; i++)
	{
		manifest->chunks[i].is_repeat = false;
		if (manifest->chunks[i].share != 0)
			views[count++] = &manifest->chunks[i];
	}
	qsort((void *) views, count, sizeof(DynChunk *), compare_views);
	for (int i = 1; i < count; i++)
		views[i]->is_repeat = views[i]->id == views[i - 1]->id;
	pfree((void *) views);
}

int
DynFirstChunkFrom(const DynChunk *chunks, int nchunks, DynSlice key)
{
	int low = 0;
	int high = nchunks;

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (DynSliceCompare(chunks[middle].range.upper, key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const DynChunk *
DynFindChunkOfKey(const DynRun *run, DynSlice key)
{
	int index = DynFirstChunkFrom(run->chunks, run->nchunks, key);

	if (index == run->nchunks || DynSliceCompare(key, run->chunks[index].range.lower) < 0)
		return NULL;
	return &run->chunks[index];
}

bool
DynRunHasChunk(const DynRun *run, const DynChunk *chunk)
{
	const DynChunk *found = run->chunks->run == chunk->run
								? DynFindChunkOfKey(run, chunk->range.lower)
								: NULL;

	return found != NULL && found->id == chunk->id;
}

bool
DynRunOverlaps(const DynRun *run, const DynKeyRange *range)
{
	int index = DynFirstChunkFrom(run->chunks, run->nchunks, range->lower);

	return index < run->nchunks && DynRangesOverlap(&run->chunks[index].range, range);
}
