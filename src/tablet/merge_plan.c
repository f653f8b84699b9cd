/*
 * merge_plan.c
 *	  Chooses what to merge in a shard, from its manifest.
 *
 * A merge must take away the reason for which it was chosen, even if a snapshot lets it
 * drop nothing; otherwise workers would repeat it for ever.
 */
#include "postgres.h"

#include "src/runtime/clock.h"
#include "src/storage/annex.h"
#include "src/storage/runs.h"
#include "src/tablet/merge_plan.h"
#include "src/tablet/policy.h"

/* As the bytes that a merge gets through in the same time, at about 300 MB a second. */
#define FILTER_COST 24
#define CHUNK_COST 800
#define MERGE_COST ((uint64) 32 * 1024 * 1024)

static int
compare_run_sizes(const void *a, const void *b)
{
	uint64 left = (*(const DynRun *const *) a)->bytes;
	uint64 right = (*(const DynRun *const *) b)->bytes;

	return (left > right) - (left < right);
}

int
DynListRuns(const DynManifest *manifest, DynXid pending_xid, const DynRun ***runs,
			uint64 **sizes)
{
	int count = 0;

	*runs = palloc(manifest->nruns * sizeof(DynRun *));
	*sizes = palloc(manifest->nruns * sizeof(uint64));
	for (int i = 0; i < manifest->nruns; i++)
	{
		if (manifest->runs[i].chunks->pending_xid == pending_xid)
			(*runs)[count++] = &manifest->runs[i];
	}
	qsort(*runs, count, sizeof(DynRun *), compare_run_sizes);
	for (int i = 0; i < count; i++)
		(*sizes)[i] = (*runs)[i]->bytes;
	return count;
}

/* An insert hides nothing but a tombstone or an expired row, which digests count. */
static uint64
count_overwriting_bytes(const DynRun *const *runs, int nruns, DynTimestamp cutoff)
{
	double bytes = 0;

	for (int i = 0; i < nruns; i++)
	{
		if (runs[i]->max_timestamp > cutoff)
			continue;
		for (const DynChunk *chunk = runs[i]->chunks;
			 chunk < runs[i]->chunks + runs[i]->nchunks; chunk++)
			bytes += (double) DynChunkBytes(chunk) *
					 (1 - (double) chunk->inserts / (double) Max(chunk->versions, 1));
	}
	return (uint64) bytes;
}

/* Overwrites after the cutoff do not count, since what they hide has to stay. */
static int
choose_runs_at(const DynManifest *shard, DynTimestamp cutoff, const DynRun ***runs)
{
	uint64 *sizes;
	int nruns = DynListRuns(shard, DYN_NO_XID, runs, &sizes);
	DynRunChoice choice =
		DynChooseRuns(sizes, nruns, count_overwriting_bytes(*runs, nruns - 1, cutoff));

	*runs += choice.first;
	return choice.count;
}

/* Goes by min_data_ttl alone: nothing would tell when a reader lets the cutoff go. */
int
DynChooseRunsBySize(const DynTablet *tablet, const DynManifest *shard,
					const DynRun ***runs)
{
	DynTimestamp now = DynClockTick(DYN_NO_TIMESTAMP);

	return choose_runs_at(shard, DynTimestampMinus(now, tablet->options.history.min_ttl),
						  runs);
}

DynTimestamp
DynOverwritesDue(const DynTablet *tablet, const DynManifest *shard)
{
	DynTimestamp due = DYN_MAX_TIMESTAMP;
	const DynRun **runs;

	for (int i = 0; i < shard->nruns; i++)
	{
		DynTimestamp written = shard->runs[i].max_timestamp;

		if (choose_runs_at(shard, written, &runs) > 0)
			due = Min(due, DynTimestampPlus(written, tablet->options.history.min_ttl));
	}
	return due;
}

/* It takes no lock: a charge that is lost only puts the merge off. */
void
DynChargeForOverlap(const DynTablet *tablet, uint64 filters_asked, uint64 chunks_opened)
{
	const DynManifest *manifest = tablet->storage.manifest;
	DynMount *mount = tablet->ref.mount;
	uint64 charge = filters_asked * FILTER_COST + chunks_opened * CHUNK_COST;

	if (charge == 0 || !DynMountRefIsValid(tablet->ref) ||
		manifest->nruns - manifest->npending < 2 || DynIsLog(manifest) ||
		pg_atomic_add_fetch_u64(&mount->overlap_charges, (int64) charge) <
			manifest->decoded_bytes + MERGE_COST)
		return;
	pg_atomic_write_u64(&mount->overlap_charges, 0);
	pg_atomic_write_u64(&mount->merge_before, DynClockTick(DYN_NO_TIMESTAMP));
	DynRequestCompaction(tablet->ref);
}

/*
 * Those that readers have paid for. A merge's output gets a later timestamp for its
 * id.
 */
static int
choose_runs_for_readers(const DynTablet *tablet, const DynManifest *shard,
						const DynRun ***runs)
{
	DynTimestamp before = DynMountRefIsValid(tablet->ref)
							  ? pg_atomic_read_u64(&tablet->ref.mount->merge_before)
							  : DYN_NO_TIMESTAMP;
	uint64 *sizes;
	int nruns = DynListRuns(shard, DYN_NO_XID, runs, &sizes);
	int count = 0;

	for (int i = 0; i < nruns; i++)
	{
		if ((*runs)[i]->chunks->run < before)
			(*runs)[count++] = (*runs)[i];
	}
	return count > 1 ? count : 0;
}

bool
DynPlanBySize(const DynTablet *tablet, const DynManifest *shard, DynMergePlan *plan)
{
	plan->origin = DYN_ORIGIN_COMPACTION;
	plan->nruns = DynChooseRunsBySize(tablet, shard, &plan->runs);
	if (plan->nruns == 0)
		plan->nruns = choose_runs_for_readers(tablet, shard, &plan->runs);
	return plan->nruns > 0;
}

/* The chosen chunks of a run, as a run of their own. */
static DynRun *
take_part(const DynRun *run, const bool *chosen)
{
	DynChunk *chunks = palloc(run->nchunks * sizeof(DynChunk));
	DynRun *part = palloc0(sizeof(DynRun));

	part->chunks = chunks;
	for (int i = 0; i < run->nchunks; i++)
	{
		if (chosen[i])
		{
			chunks[part->nchunks++] = run->chunks[i];
			part->bytes += DynChunkBytes(&run->chunks[i]);
		}
	}
	return part;
}

/* Do all of the plan's keys fall into the gap that a part leaves in its run? */
static bool
fits_gap(const DynMergePlan *plan, const DynRun *run, const DynRun *part)
{
	DynKeyRange hull = part->chunks->range;

	for (int i = 0; i < plan->nruns; i++)
	{
		DynSlice lower = plan->runs[i]->chunks->range.lower;
		DynSlice upper = plan->runs[i]->chunks[plan->runs[i]->nchunks - 1].range.upper;

		if (DynSliceCompare(lower, hull.lower) < 0)
			hull.lower = lower;
		if (DynSliceCompare(upper, hull.upper) > 0)
			hull.upper = upper;
	}
	for (int i = 0; i < run->nchunks; i++)
	{
		if (DynRangesOverlap(&run->chunks[i].range, &hull) &&
			!DynRunHasChunk(part, &run->chunks[i]))
			return false;
	}
	return true;
}

/* The output takes the place of the largest part if it can, and so adds no run. */
bool
DynPlanByGarbage(const DynManifest *manifest, const DynCleanup *cleanup,
				 DynMergePlan *plan)
{
	bool *chosen = palloc(cleanup->nchunks * sizeof(bool));
	const DynRun *largest = NULL;
	const DynRun *home = NULL;

	if (!DynChooseRewrite(cleanup, chosen, &plan->origin))
		return false;

	plan->runs = (const DynRun **) palloc(manifest->nruns * sizeof(DynRun *));
	plan->nruns = 0;
	for (int i = 0; i < manifest->nruns; i++)
	{
		const DynRun *run = &manifest->runs[i];
		const DynRun *part = take_part(run, &chosen[run->chunks - manifest->chunks]);

		if (part->nchunks == 0)
			continue;
		plan->runs[plan->nruns++] = part;
		if (largest == NULL || part->bytes > largest->bytes)
		{
			largest = part;
			home = run;
		}
	}
	if (home != NULL && fits_gap(plan, home, largest))
		plan->output_run = home->chunks->run;
	return true;
}

bool
DynPlanByAnnexes(const DynManifest *shard, DynMergePlan *plan)
{
	for (const DynChunk *chunk = shard->chunks; chunk < shard->chunks + shard->nchunks;
		 chunk++)
	{
		DynChunkOrigin reason = DynRewriteReason(shard, chunk);

		if (reason == DYN_ORIGIN_COUNT)
			continue;
		plan->origin = reason;
		plan->output_run = chunk->run;
		plan->nruns = 1;
		plan->runs = (const DynRun **) palloc(sizeof(DynRun *));
		plan->runs[0] =
			take_part(&(DynRun){.chunks = chunk, .nchunks = 1}, &(bool){true});
		return true;
	}
	return false;
}
