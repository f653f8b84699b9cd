/*
 * pivots.c
 *	  Finds keys that cut shards into even parts.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "src/tablet/flush.h"
#include "src/tablet/gauge.h"
#include "src/tablet/job.h"
#include "src/tablet/pending.h"
#include "src/tablet/pivots.h"
#include "src/tablet/run_cursor.h"
#include "src/tablet/straddle.h"

#define MIN_SAMPLES 2048
#define SAMPLES_PER_PART 16

/* A key, and the bytes from it up to the next sample of its chunk. */
typedef struct Sample
{
	DynSlice key;
	double weight;
} Sample;

typedef struct Sampler
{
	DynTablet *tablet;
	DynManifest *manifest; /* a copy */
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
is_on_key_in_range(const Sampler *sampler, DynCursorStatus status)
{
	DynSlice key = sampler->cursor.version.key;

	return DynRunCursorIsOnVersion(&sampler->cursor, status) &&
		   DynSliceCompare(key, sampler->range.lower) >= 0 &&
		   (sampler->range.upper.size == 0 ||
			DynSliceCompare(key, sampler->range.upper) < 0);
}

/* Takes a sample for every "step" bytes, but no more than there are versions. */
static void
sample_chunk(Sampler *sampler, const DynChunk *chunk, double step)
{
	DynRunCursor *cursor = &sampler->cursor;
	double start;
	double span;
	double count;

	DynRunCursorOpen(cursor, chunk, 1, &sampler->range);
	if (!is_on_key_in_range(sampler, DynRunSeek(cursor, sampler->range.lower)))
		return;
	start = DynChunkCursorTell(cursor->cursor, false);
	if (!is_on_key_in_range(sampler, DynRunSeekBefore(cursor, sampler->range.upper)))
		return;
	span = DynChunkCursorTell(cursor->cursor, true) - start;
	count = Max((double) (int64) (span * Min((double) chunk->raw_bytes / step,
											 (double) chunk->versions) +
								  0.5),
				1);

	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (is_on_key_in_range(
				sampler, DynRunSeekPosition(cursor, start + span * (i + 0.5) / count)))
		{
			Sample sample = {DynCopySlice(cursor->version.key),
							 span * (double) chunk->raw_bytes / count};

			DynPutBytes(&sampler->samples, &sample, sizeof(sample));
		}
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

int
DynPivotsBySize(DynTablet *tablet, int first, int count, int parts, DynSlice **pivots)
{
	MemoryContext caller = CurrentMemoryContext;
	const DynManifest *manifest;
	Sampler sampler;
	Sample *samples;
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
		if (can_sample(&sampler, &manifest->chunks[i]))
			sample_chunk(&sampler, &manifest->chunks[i],
						 bytes / Max(MIN_SAMPLES, SAMPLES_PER_PART * parts));
	}

	samples = (Sample *) sampler.samples.data;
	npivots = choose_quantiles(
		samples, sort_samples(samples, (int) (sampler.samples.size / sizeof(Sample))),
		parts, *pivots);
	caller = MemoryContextSwitchTo(caller);
	for (int i = 0; i < npivots; i++)
		(*pivots)[i] = DynCopySlice((*pivots)[i]);
	MemoryContextSwitchTo(caller);
	DynLeaveJobContext();
	return npivots;
}

/* Replaces "key" with the first stored key at or after it. False if the range has none.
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
