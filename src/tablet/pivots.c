/*
 * pivots.c
 *	  Finds keys that cut shards, or what a scan reads, into even parts.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "src/tablet/flush.h"
#include "src/tablet/gauge.h"
#include "src/tablet/job.h"
#include "src/tablet/pending.h"
#include "src/tablet/pivots.h"
#include "src/tablet/replay.h"
#include "src/tablet/run_cursor.h"
#include "src/tablet/straddle.h"

#define MIN_SAMPLES 2048
#define SAMPLES_PER_PART 16

/* Memory is cheap to sample, and a scan's ranges may hold little of a store. */
#define MEMORY_OVERSAMPLING 4

/* A key, and how much of its store it stands for. */
typedef struct Sample
{
	DynSlice key;
	double weight;
} Sample;

/* The part of a chunk that lies in a range, by positions. */
typedef struct Extent
{
	const DynChunk *chunk;
	DynKeyRange range;
	double start;
	double span;
} Extent;

typedef struct Sampler
{
	DynTablet *tablet;
	DynManifest *manifest; /* a copy, for a job; NULL for a reader, whose stores may go */
	bool is_outdated;	   /* one has gone */
	DynKeyRange range;
	DynReadStats stats;
	DynRunCursor cursor;
	DynBuffer samples;
} Sampler;

static void
begin_sampling(Sampler *sampler, DynTablet *tablet, int first, int count)
{
	DynSettlePending(tablet);
	(void) DynCutStraddlers(tablet, tablet->storage.manifest, tablet->storage.manifest);

	*sampler = (Sampler){.tablet = tablet, .manifest = DynCopyManifest(&tablet->storage)};
	sampler->range = DynSpanRange(sampler->manifest, first, count);
	DynRunCursorInit(&sampler->cursor, tablet, &sampler->stats);
	DynBufferInit(&sampler->samples);
}

/* A pivot must not give away a key of another transaction that has not committed. */
static bool
can_sample(const Sampler *sampler, const DynChunk *chunk)
{
	return DynRangesOverlap(&chunk->range, &sampler->range) &&
		   (!DynChunkIsPending(chunk) ||
			TransactionIdIsCurrentTransactionId((TransactionId) chunk->pending_xid));
}

static bool
is_on_key_in_range(Sampler *sampler, DynCursorStatus status)
{
	const DynRunCursor *cursor = &sampler->cursor;

	sampler->is_outdated = status == DYN_CURSOR_GONE && sampler->manifest == NULL;
	return !sampler->is_outdated && DynRunCursorIsOnVersion(cursor, status) &&
		   DynRangeHolds(&cursor->range, cursor->version.key);
}

static void
add_sample(Sampler *sampler, DynSlice key, double weight)
{
	Sample sample = {DynCopySlice(key), weight};

	DynPutBytes(&sampler->samples, &sample, sizeof(sample));
}

/* Fills in the positions. False if the chunk has no key in the range. */
static bool
measure_extent(Sampler *sampler, Extent *extent)
{
	DynRunCursor *cursor = &sampler->cursor;

	DynRunCursorOpen(cursor, extent->chunk, 1, &extent->range);
	if (!is_on_key_in_range(sampler, DynRunSeek(cursor, extent->range.lower)))
		return false;
	extent->start = DynChunkCursorTell(cursor->cursor, false);
	if (!is_on_key_in_range(sampler, DynRunSeekBefore(cursor, extent->range.upper)))
		return false;
	extent->span = DynChunkCursorTell(cursor->cursor, true) - extent->start;
	return true;
}

/*
 * Takes a sample for every "step" of the chunk's "weight", but no more than there are
 * versions.
 */
static void
sample_extent(Sampler *sampler, const Extent *extent, double weight, double step)
{
	DynRunCursor *cursor = &sampler->cursor;
	double span = extent->span;
	double count = Max(
		(double) (int64) (span * Min(weight / step, (double) extent->chunk->versions) +
						  0.5),
		1);

	DynRunCursorOpen(cursor, extent->chunk, 1, &extent->range);
	for (int i = 0; i < count && !sampler->is_outdated; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (is_on_key_in_range(
				sampler,
				DynRunSeekPosition(cursor, extent->start + span * (i + 0.5) / count)))
			add_sample(sampler, cursor->version.key, span * weight / count);
	}
}

static int
compare_samples(const void *a, const void *b)
{
	return DynSliceCompare(((const Sample *) a)->key, ((const Sample *) b)->key);
}

/* Sorts the samples and joins those of one key. Returns how many are left. */
static int
sort_samples(Sample *samples, int count)
{
	int distinct = 0;

	if (count > 1)
		qsort(samples, count, sizeof(Sample), compare_samples);
	for (int i = 0; i < count; i++)
	{
		if (distinct > 0 && DynSliceEqual(samples[i].key, samples[distinct - 1].key))
			samples[distinct - 1].weight += samples[i].weight;
		else
			samples[distinct++] = samples[i];
	}
	return distinct;
}

/* Every part gets at least one sample. */
static int
choose_quantiles(const Sample *samples, int count, int parts, DynSlice *pivots)
{
	double total = 0;
	double passed = 0;
	int npivots = 0;

	for (int i = 0; i < count; i++)
		total += samples[i].weight;
	for (int i = 1; i < count && npivots < parts - 1; i++)
	{
		passed += samples[i - 1].weight;
		if (passed + samples[i].weight / 2 >= total * (npivots + 1) / parts ||
			count - i <= parts - 1 - npivots)
			pivots[npivots++] = samples[i].key;
	}
	return npivots;
}

static int
choose_from_samples(const Sampler *sampler, int parts, DynSlice *pivots)
{
	Sample *samples = (Sample *) sampler->samples.data;
	int count = (int) (sampler->samples.size / sizeof(Sample));

	return choose_quantiles(samples, sort_samples(samples, count), parts, pivots);
}

int
DynPivotsBySize(DynTablet *tablet, int first, int count, int parts, DynSlice **pivots)
{
	MemoryContext caller = CurrentMemoryContext;
	const DynManifest *manifest;
	Sampler sampler;
	double bytes = 1;
	int npivots;

	*pivots = palloc(parts * sizeof(DynSlice));
	if (parts == 1)
		return 0;
	DynFlushAll(tablet);
	DynEnterJobContext();
	begin_sampling(&sampler, tablet, first, count);
	manifest = sampler.manifest;
	for (int i = 0; i < manifest->nchunks; i++)
	{
		if (can_sample(&sampler, &manifest->chunks[i]))
			bytes += (double) DynChunkPart(&manifest->chunks[i],
										   manifest->chunks[i].raw_bytes);
	}
	for (int i = 0; i < manifest->nchunks; i++)
	{
		Extent extent = {.chunk = &manifest->chunks[i], .range = sampler.range};

		if (can_sample(&sampler, extent.chunk) && measure_extent(&sampler, &extent))
			sample_extent(&sampler, &extent, (double) extent.chunk->raw_bytes,
						  bytes / Max(MIN_SAMPLES, SAMPLES_PER_PART * parts));
	}

	npivots = choose_from_samples(&sampler, parts, *pivots);
	caller = MemoryContextSwitchTo(caller);
	for (int i = 0; i < npivots; i++)
		(*pivots)[i] = DynCopySlice((*pivots)[i]);
	MemoryContextSwitchTo(caller);
	DynLeaveJobContext();
	return npivots;
}

/*
 * Replaces "key" with the first stored key at or after it. False if the range has
 * none.
 */
static bool
find_stored_key(Sampler *sampler, DynSlice *key)
{
	DynSlice wanted = *key;
	bool found = false;

	for (int i = 0; i < sampler->manifest->nchunks; i++)
	{
		const DynChunk *chunk = &sampler->manifest->chunks[i];

		if (!can_sample(sampler, chunk) ||
			(found && DynSliceCompare(chunk->range.lower, *key) >= 0))
			continue;
		DynRunCursorOpen(&sampler->cursor, chunk, 1, &sampler->range);
		if (is_on_key_in_range(sampler, DynRunSeek(&sampler->cursor, wanted)) &&
			(!found || DynSliceCompare(sampler->cursor.version.key, *key) < 0))
		{
			*key = DynCopySlice(sampler->cursor.version.key);
			found = true;
		}
	}
	return found;
}

bool
DynPivotByLoad(DynTablet *tablet, int index, DynSlice *pivot)
{
	Sample samples[DYN_SAMPLE_COUNT];
	DynReading reading;
	Sampler sampler;

	DynTabletAttach(tablet);
	DynReadGauge(DynGaugeOfShard(tablet, index), &reading);
	for (int i = 0; i < reading.nsamples; i++)
		samples[i] = (Sample){DynSampleKey(&reading.samples[i]), 1};
	if (choose_quantiles(samples, sort_samples(samples, reading.nsamples), 2, pivot) == 0)
		return false;

	/* A sample is only the start of a key, and of one that may never have been stored. */
	DynFlushAll(tablet);
	begin_sampling(&sampler, tablet, index, 1);
	return find_stored_key(&sampler, pivot) &&
		   !DynSliceEqual(*pivot, sampler.range.lower);
}

/* The state of DynCutRanges. Its weights are numbers of versions. */
typedef struct Cutter
{
	Sampler sampler;
	const DynView *view;
	double wanted; /* samples */
	double total;
	DynBuffer extents;
} Cutter;

/* "stores" is NULL for the write set. Their lock is let go after each sample. */
static void
sample_memtable(Cutter *cutter, const DynMemtable *memtable, const DynStoreList *stores,
				const DynKeyRange *range)
{
	DynSlice key = range->lower;
	uint64 skipped = 1;

	while (skipped > 0)
	{
		DynMemCursor cursor;
		DynMemCursor first;
		const DynMemEntry *entry;

		CHECK_FOR_INTERRUPTS();
		cutter->sampler.is_outdated = stores != NULL && !DynRelockStores(stores);
		if (cutter->sampler.is_outdated)
			return;

		first = cursor = DynMemtableSeek(memtable, key, false);
		entry = DynMemtableStep(&first, false);
		skipped = 0;
		if (entry != NULL && DynRangeHolds(range, DynMemEntryKey(entry)))
		{
			skipped = DynMemtableSkip(
				&cursor, 1 + (uint64) ((double) memtable->versions /
									   (MEMORY_OVERSAMPLING * cutter->wanted)));
			add_sample(&cutter->sampler, DynMemEntryKey(entry), (double) skipped);
			cutter->total += (double) skipped;
			entry = DynMemtableStep(&cursor, false);
			if (entry != NULL)
				key = DynCopySlice(DynMemEntryKey(entry));
			else
				skipped = 0;
		}
		if (stores != NULL)
			DynUnlockStores(stores);
	}
}

static bool
lies_within(const DynChunk *chunk, const DynKeyRange *range)
{
	return DynRangeHolds(range, chunk->range.lower) &&
		   DynRangeHolds(range, DynChunkMaxKey(chunk));
}

/* Only a chunk that is cut off has to be read for this. */
static void
list_extents(Cutter *cutter, const DynRun *run, const DynKeyRange *range)
{
	Sampler *sampler = &cutter->sampler;
	DynAuthor author = DynChunkAuthor(sampler->tablet, run->chunks);

	sampler->is_outdated = author == DYN_AUTHOR_UNKNOWN;
	if (author != DYN_AUTHOR_COMMITTED && author != DYN_AUTHOR_SELF)
		return;

	for (int i = DynFirstChunkFrom(run->chunks, run->nchunks, range->lower);
		 !sampler->is_outdated && i < run->nchunks &&
		 DynRangesOverlap(&run->chunks[i].range, range);
		 i++)
	{
		const DynChunk *chunk = &run->chunks[i];
		Extent extent = {chunk, *range, 0, 1};

		if (DynViewSkipsChunk(cutter->view, chunk) ||
			((chunk->clipped || !lies_within(chunk, range)) &&
			 !measure_extent(sampler, &extent)))
			continue;
		DynPutBytes(&cutter->extents, &extent, sizeof(extent));
		cutter->total += extent.span * (double) chunk->versions;
	}
}

/* A small chunk's first key will do, so that many chunks make no more reads than few. */
static void
sample_extents(Cutter *cutter)
{
	const Extent *extents = (const Extent *) cutter->extents.data;
	Sampler *sampler = &cutter->sampler;
	double step = cutter->total / cutter->wanted;

	for (size_t i = 0; i < cutter->extents.size / sizeof(Extent) && !sampler->is_outdated;
		 i++)
	{
		const DynChunk *chunk = extents[i].chunk;
		double weight = extents[i].span * (double) chunk->versions;

		if (weight <= step && DynRangeHolds(&extents[i].range, chunk->range.lower))
			add_sample(sampler, chunk->range.lower, weight);
		else
			sample_extent(sampler, &extents[i], (double) chunk->versions, step);
	}
}

static void
sample_ranges(Cutter *cutter, const DynKeyRange *ranges, int nranges)
{
	Sampler *sampler = &cutter->sampler;
	DynTablet *tablet = sampler->tablet;
	const DynMemtable *memtables[DYN_MAX_STORES];
	const DynManifest *manifest;
	DynStoreList stores;
	int nmemtables = 0;

	DynLockStores(tablet, &stores);
	for (int i = 0; i < stores.count && !cutter->view->skips_stores; i++)
		memtables[nmemtables++] = stores.stores[i]->memtable;
	DynUnlockStores(&stores);
	manifest = tablet->storage.manifest;

	for (int r = 0; r < nranges && !sampler->is_outdated; r++)
	{
		if (tablet->own_writes != NULL)
			sample_memtable(cutter, tablet->own_writes, NULL, &ranges[r]);
		for (int i = 0; i < nmemtables && !sampler->is_outdated; i++)
			sample_memtable(cutter, memtables[i], &stores, &ranges[r]);
		for (int i = 0; !sampler->is_outdated && i < manifest->nruns; i++)
			list_extents(cutter, &manifest->runs[i], &ranges[r]);
	}
	sample_extents(cutter);
}

int
DynCutRanges(DynTablet *tablet, const DynView *view, const DynKeyRange *ranges,
			 int nranges, int parts, int samples, DynSlice *cuts)
{
	Cutter cutter;

	do
	{
		cutter = (Cutter){.sampler.tablet = tablet, .view = view, .wanted = samples};
		DynRunCursorInit(&cutter.sampler.cursor, tablet, &cutter.sampler.stats);
		DynBufferInit(&cutter.sampler.samples);
		DynBufferInit(&cutter.extents);
		sample_ranges(&cutter, ranges, nranges);
	} while (cutter.sampler.is_outdated);
	return choose_from_samples(&cutter.sampler, parts, cuts);
}
