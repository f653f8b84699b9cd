/*
 * reshard.c
 *	  Changes a storage relation's shards, while it is read and written.
 *
 * The journal and the dynamic stores know nothing of shards, so writers wait for no
 * more than an edit of the manifest.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "utils/timestamp.h"

#include "src/runtime/fault.h"
#include "src/runtime/settings.h"
#include "src/storage/runs.h"
#include "src/tablet/gauge.h"
#include "src/tablet/job.h"
#include "src/tablet/pending.h"
#include "src/tablet/reshard.h"
#include "src/tablet/shard.h"
#include "src/tablet/straddle.h"

void
DynLockShards(DynTablet *tablet)
{
	(void) DynLockJob(DYN_JOB_COMPACTION, tablet->relid, true);
	DynStorageRefresh(&tablet->storage);
}

void
DynUnlockShards(const DynTablet *tablet)
{
	DynUnlockJob(DYN_JOB_COMPACTION, tablet->relid);
}

void
DynNotePlacement(DynTablet *tablet)
{
	DynTabletAttach(tablet);
	tablet->ref.mount->placed_at = GetCurrentTimestamp();
}

/* Changes a copy of the loaded manifest. */
static void
replace_shards(const DynTablet *tablet, DynManifest *manifest, int first, int count,
			   const DynSlice *pivots, int npivots)
{
	int nshards = manifest->nshards - count + npivots + 1;
	DynShard *shards = palloc(nshards * sizeof(DynShard));

	memcpy(shards, manifest->shards, first * sizeof(DynShard));
	for (int i = 0; i <= npivots; i++)
		shards[first + i] =
			(DynShard){.id = ++manifest->shard_serial,
					   .pivot = i > 0 ? pivots[i - 1] : manifest->shards[first].pivot,
					   .cell = (DynCellOfShard(tablet, first) + i) % dyn_cells};
	memcpy(shards + first + npivots + 1, manifest->shards + first + count,
		   (manifest->nshards - first - count) * sizeof(DynShard));
	manifest->shards = shards;
	manifest->nshards = nshards;
}

/*
 * Numbers each shard's runs from 1, the largest first. Shards that are joined then have
 * no more runs than the deepest of them had. A run that is written has a timestamp for
 * a number, so none can clash.
 */
static void
renumber_runs(DynManifest *manifest, int first, int count)
{
	const DynManifest **shards =
		(const DynManifest **) palloc(count * sizeof(DynManifest *));

	for (int i = 0; i < count; i++)
		shards[i] = DynShardManifest(manifest, first + i);

	for (int i = 0; i < manifest->nchunks; i++)
	{
		DynChunk *chunk = &manifest->chunks[i];
		int index = DynShardOfKey(manifest, chunk->range.lower);
		const DynManifest *shard;
		const DynRun *own;

		if (index < first || index >= first + count || DynChunkIsPending(chunk) ||
			index != DynShardOfKey(manifest, DynChunkMaxKey(chunk)))
			continue;
		shard = shards[index - first];
		for (own = shard->runs; own->chunks->run != chunk->run;)
			own++;
		chunk->run = 1;
		for (const DynRun *run = shard->runs; run < shard->runs + shard->nruns; run++)
			chunk->run +=
				run->bytes > own->bytes || (run->bytes == own->bytes && run < own);
	}
}

/* Moves a share of what is left of a load. */
static void
take_share(DynReading *estate, DynReading *heir, double share)
{
	for (int i = 0; i < DYN_METRIC_COUNT; i++)
	{
		heir->load.totals[i] = (uint64) ((double) estate->load.totals[i] * share);
		estate->load.totals[i] -= heir->load.totals[i];
		for (int window = 0; window < DYN_WINDOW_COUNT; window++)
		{
			heir->load.rates[i][window] = estate->load.rates[i][window] * share;
			estate->load.rates[i][window] -= heir->load.rates[i][window];
		}
	}
	heir->unflushed = (uint64) ((double) estate->unflushed * share);
	estate->unflushed -= heir->unflushed;
}

/*
 * Divides an old shard's load among those that now hold its range, as its samples
 * fall.
 */
static void
bequeath(DynTablet *tablet, DynKeyRange range, DynReading *estate)
{
	const DynManifest *manifest = tablet->storage.manifest;
	int first = DynShardOfKey(manifest, range.lower);
	int last = range.upper.size > 0 ? DynShardOfKey(manifest, range.upper)
									: manifest->nshards - 1;
	int nsamples = estate->nsamples;
	int places[DYN_SAMPLE_COUNT] = {0};

	if (range.upper.size > 0 && DynSliceEqual(manifest->shards[last].pivot, range.upper))
		last--;
	for (int i = 0; i < estate->nsamples; i++)
	{
		int place = DynShardOfKey(manifest, DynSampleKey(&estate->samples[i]));

		places[i] = Min(Max(place, first), last);
	}

	for (int index = first; index <= last; index++)
	{
		DynReading heir;

		heir.nsamples = 0;
		for (int i = 0; i < estate->nsamples; i++)
		{
			if (places[i] == index)
				heir.samples[heir.nsamples++] = estate->samples[i];
		}
		take_share(estate, &heir,
				   nsamples > 0 ? (double) heir.nsamples / nsamples
								: 1.0 / (last - index + 1));
		nsamples -= heir.nsamples;
		DynAddReading(DynGaugeOfShard(tablet, index), &heir);
	}
}

/* No commit record need follow to make the edit durable. */
static void
announce_change(DynTablet *tablet)
{
	XLogFlush(XactLastRecEnd);
	DynTabletAttach(tablet);
	(void) DynGaugeOfShard(tablet, 0);
}

void
DynReshard(DynTablet *tablet, int first, int count, const DynSlice *pivots, int npivots)
{
	DynStorage *storage = &tablet->storage;
	const DynManifest *old;
	DynManifest *manifest;
	DynReading *readings;

	DynEnterJobContext();
	DynSettlePending(tablet);
	(void) DynCutStraddlers(tablet, storage->manifest, storage->manifest);

	old = DynCopyManifest(storage);
	manifest = DynCopyManifest(storage);
	replace_shards(tablet, manifest, first, count, pivots, npivots);
	(void) DynCutStraddlers(tablet, manifest, manifest);

	DynTabletAttach(tablet);
	readings = palloc(count * sizeof(DynReading));
	for (int i = 0; i < count; i++)
		DynReadGauge(DynGaugeOfShard(tablet, first + i), &readings[i]);

	DynFaultPoint("reshard_before_manifest");
	manifest = DynBeginEdit(storage);
	if (count > 1)
		renumber_runs(manifest, first, count);
	replace_shards(tablet, manifest, first, count, pivots, npivots);
	DynCommitEdit(storage, manifest);
	DynFaultPoint("reshard_after_manifest");

	announce_change(tablet);
	for (int i = 0; i < count; i++)
		bequeath(tablet, DynShardRange(old, first + i), &readings[i]);
	DynLeaveJobContext();
}

bool
DynMoveShard(DynTablet *tablet, uint64 id, int cell)
{
	DynManifest *manifest;
	int index;

	DynEnterJobContext();
	manifest = DynBeginEdit(&tablet->storage);
	index = DynShardOfId(manifest, id);
	if (index >= 0)
	{
		manifest->shards[index].cell = cell;
		manifest->shard_serial++;
		DynCommitEdit(&tablet->storage, manifest);
		announce_change(tablet);
	}
	else
		DynCancelEdit(&tablet->storage);
	DynLeaveJobContext();
	return index >= 0;
}

void
DynRestoreShards(DynTablet *tablet, const DynManifest *layout)
{
	DynManifest *manifest;

	DynEnterJobContext();
	manifest = DynBeginEdit(&tablet->storage);
	Assert(manifest->nchunks == 0);
	manifest->shard_serial = Max(manifest->shard_serial, layout->shard_serial) + 1;
	manifest->nshards = layout->nshards;
	manifest->shards = layout->shards;
	DynCommitEdit(&tablet->storage, manifest);
	DynLeaveJobContext();
}
