/*
 * trainer.c
 *	  Trains a shard's dictionaries from samples of its chunks.
 */
#include "postgres.h"

#include <math.h>

#include "src/runtime/fault.h"
#include "src/runtime/wait.h"
#include "src/storage/annex.h"
#include "src/storage/lease.h"
#include "src/tablet/job.h"
#include "src/tablet/packer.h"
#include "src/tablet/run_cursor.h"
#include "src/tablet/shard.h"
#include "src/tablet/trainer.h"

#define MIN_POOR_BYTES ((uint64) 256 * 1024)
#define MIN_FORCED_POOR_BYTES ((uint64) 32 * 1024)
#define MIN_POOR_FRACTION 100

#define SAMPLE_BYTES (4.0 * 1024 * 1024)
#define ROWS_PER_PLACE 8

/* A dictionary is judged on samples that it was not trained on. */
#define HELD_OUT_PERIOD 8

typedef struct Sampling
{
	DynSamples training;
	DynSamples held_out;
	uint64 rows;
} Sampling;

typedef struct Trainer
{
	DynTablet *tablet;
	const DynManifest *shard; /* of a copy of the manifest */
	DynKeyRange range;
	DynReadStats stats;
	DynRunCursor cursor;

	Sampling samplings[DYN_POLICY_COUNT];
	DynChunk annexes[DYN_POLICY_COUNT];
	DynDictionary dictionaries[DYN_POLICY_COUNT]; /* without bytes if training failed */
} Trainer;

static double
weigh(const DynManifest *manifest, const DynChunk *chunk, bool only_poor)
{
	return DynChunkIsPending(chunk) ? 0 : DynRawBytes(manifest, chunk, only_poor);
}

static double
weigh_shard(const DynManifest *shard, bool only_poor)
{
	double bytes = 0;

	for (int i = 0; i < shard->nchunks; i++)
		bytes += weigh(shard, &shard->chunks[i], only_poor);
	return bytes;
}

bool
DynWantsTraining(const DynTablet *tablet, const DynManifest *shard, bool is_forced)
{
	return tablet->options.uses_dictionaries &&
		   weigh_shard(shard, true) >=
			   (is_forced ? (double) MIN_FORCED_POOR_BYTES
						  : fmax((double) MIN_POOR_BYTES,
								 weigh_shard(shard, false) / MIN_POOR_FRACTION));
}

static bool
is_full(const Sampling *sampling)
{
	return (double) sampling->training.bytes.size > 2 * SAMPLE_BYTES;
}

/* Takes up to so many versions from where a move has led. */
static void
take_rows(Trainer *trainer, Sampling *sampling, DynCursorStatus status, uint64 count)
{
	DynRunCursor *cursor = &trainer->cursor;

	for (; count-- > 0 && !is_full(sampling) && DynRunCursorIsOnVersion(cursor, status);
		 status = DynRunNext(cursor))
	{
		DynPoll();
		if (DynTagKind(cursor->version.tag) != DYN_VERSION_ROW)
			continue;
		DynRunLoadInJob(cursor);
		DynSamplesAdd(
			sampling->rows++ % HELD_OUT_PERIOD == 0 ? &sampling->held_out
													: &sampling->training,
			DynFetchHunksInJob(&cursor->fetcher, NULL, NULL, cursor->version.value));
	}
}

/* Takes about this share of the chunk's rows, from all over it. */
static void
sample_chunk(Trainer *trainer, Sampling *sampling, const DynChunk *chunk, double share)
{
	static const DynKeyRange everything;
	DynRunCursor *cursor = &trainer->cursor;
	uint64 places = (uint64) ceil(share * (double) chunk->versions / ROWS_PER_PLACE);

	DynRunCursorOpen(cursor, chunk, 1, &everything);
	if (share >= 1)
		take_rows(trainer, sampling, DynRunSeek(cursor, everything.lower), PG_UINT64_MAX);
	for (uint64 i = 0; share < 1 && i < places && !is_full(sampling); i++)
		take_rows(trainer, sampling,
				  DynRunSeekPosition(cursor, (double) i / (double) places),
				  ROWS_PER_PLACE);
}

static void
sample_by_size(Trainer *trainer, Sampling *sampling)
{
	const DynManifest *shard = trainer->shard;
	double share = SAMPLE_BYTES / weigh_shard(shard, false);

	for (int i = 0; i < shard->nchunks; i++)
	{
		if (!DynChunkIsPending(&shard->chunks[i]))
			sample_chunk(trainer, sampling, &shard->chunks[i], share);
	}
}

static int
compare_ages(const ListCell *a, const ListCell *b)
{
	DynTimestamp left = ((const DynChunk *) lfirst(a))->max_timestamp;
	DynTimestamp right = ((const DynChunk *) lfirst(b))->max_timestamp;

	return (left < right) - (left > right);
}

static void
sample_by_age(Trainer *trainer, Sampling *sampling)
{
	const DynManifest *shard = trainer->shard;
	double wanted = SAMPLE_BYTES;
	List *poor = NIL;
	ListCell *cell;

	for (int i = 0; i < shard->nchunks; i++)
	{
		if (weigh(shard, &shard->chunks[i], true) > 0)
			poor = lappend(poor, &shard->chunks[i]);
	}
	list_sort(poor, compare_ages);
	foreach (cell, poor)
	{
		double bytes = weigh(shard, lfirst(cell), false);

		if (wanted > 0)
			sample_chunk(trainer, sampling, lfirst(cell), wanted / bytes);
		wanted -= bytes;
	}
}

static void
train(Trainer *trainer, DynSamplingPolicy policy)
{
	Sampling *sampling = &trainer->samplings[policy];
	DynDictionary *dictionary = &trainer->dictionaries[policy];
	DynChunk *annex = &trainer->annexes[policy];

	DynSamplesInit(&sampling->training);
	DynSamplesInit(&sampling->held_out);
	(policy == DYN_POLICY_LARGE ? sample_by_size : sample_by_age)(trainer, sampling);

	*annex = (DynChunk){.id = DynNewTimestamp(),
						.origin = DYN_ORIGIN_DICTIONARY,
						.range.lower = trainer->range.lower,
						.fit = DYN_FIT_GOOD,
						.is_current = true,
						.policy = policy};
	*dictionary = DynNameDictionary(trainer->tablet, annex->id);
	dictionary->bytes = DynTrainDictionary(&sampling->training);
	DynBufferFree(&sampling->training.bytes);
	DynPoll();
	if (dictionary->bytes.size == 0)
		return;
	annex->raw_bytes = dictionary->bytes.size;
	annex->ratio = (uint32) (DynPackedSize(&sampling->held_out, dictionary) *
							 DYN_WHOLE_RATIO / Max(sampling->held_out.bytes.size, 1));
	DynWriteDictionary(&trainer->tablet->storage, annex, dictionary->bytes);
}

/* What the samples of the poor chunks would take if those were written now. */
static uint64
best_new_size(const Trainer *trainer, const DynSamples *samples)
{
	uint64 best = samples->bytes.size;

	for (DynSamplingPolicy policy = 0; policy < DYN_POLICY_COUNT; policy++)
	{
		if (trainer->dictionaries[policy].bytes.size > 0)
		{
			uint64 size = DynPackedSize(samples, &trainer->dictionaries[policy]);

			best = Min(best, size);
		}
	}
	return best;
}

/* The same with the dictionary that the chunk has, if any. */
static uint64
present_size(Trainer *trainer, const DynChunk *chunk, const DynSamples *samples,
			 uint64 unpacked)
{
	for (int i = 0; i < chunk->nuses; i++)
	{
		const DynChunk *annex = DynFindAnnex(trainer->shard, chunk->uses[i].annex);
		DynDictionary dictionary;

		if (annex->layout.kind == DYN_CHUNK_DICTIONARY &&
			DynReadDictionary(&trainer->cursor.fetcher, annex, &dictionary))
			return DynPackedSize(samples, &dictionary);
	}
	return unpacked;
}

/* Settles the fit of each poor chunk and annex in the trainer's copy, and lists them. */
static List *
judge_poor_chunks(Trainer *trainer)
{
	const DynSamples *samples = &trainer->samplings[DYN_POLICY_FRESH].held_out;
	const DynManifest *shard = trainer->shard;
	uint64 unpacked = DynUnpackedSize(trainer->tablet, samples);
	uint64 packed = best_new_size(trainer, samples);
	List *judged = NIL;

	for (int i = 0; i < shard->nchunks; i++)
	{
		DynChunk *chunk = &shard->chunks[i];

		for (int j = -1; j < chunk->nuses && !DynChunkIsPending(chunk); j++)
		{
			DynChunk *poor = j < 0 ? chunk : DynFindAnnex(shard, chunk->uses[j].annex);

			if (poor->fit != DYN_FIT_POOR)
				continue;
			DynPoll();
			poor->fit =
				DynPackingPays(packed, unpacked) &&
						DynIsMuchLarger(present_size(trainer, poor, samples, unpacked),
										packed)
					? DYN_FIT_OUTDATED
					: DYN_FIT_GOOD;
			judged = lappend(judged, poor);
		}
	}
	return judged;
}

static void
list_dictionary(const Trainer *trainer, DynManifest *manifest, const DynChunk *annex)
{
	for (int i = 0; i < manifest->nannexes; i++)
	{
		DynChunk *old = &manifest->annexes[i];

		if (old->policy == annex->policy &&
			DynRangeHolds(&trainer->range, old->range.lower))
			old->is_current = false;
	}
	DynManifestAddAnnex(manifest, annex);
}

static void
publish(const Trainer *trainer, const List *judged)
{
	DynManifest *manifest = DynBeginEdit(&trainer->tablet->storage);
	ListCell *cell;

	foreach (cell, judged)
	{
		const DynChunk *known = lfirst(cell);
		DynChunk *chunk = DynChunkIsAnnex(known) ? DynFindAnnex(manifest, known->id)
												 : DynManifestFindView(manifest, known);

		if (chunk != NULL)
			chunk->fit = known->fit;
	}
	for (DynSamplingPolicy policy = 0; policy < DYN_POLICY_COUNT; policy++)
	{
		if (trainer->dictionaries[policy].bytes.size > 0)
			list_dictionary(trainer, manifest, &trainer->annexes[policy]);
	}
	DynCommitEdit(&trainer->tablet->storage, manifest);
}

void
DynTrainShard(DynTablet *tablet, int index)
{
	Trainer trainer = {.tablet = tablet};
	const DynManifest *manifest;
	const List *judged;

	DynEnterJobContext();
	manifest = DynCopyManifest(&tablet->storage);
	trainer.shard = DynShardManifest(manifest, index);
	trainer.range = DynShardRange(manifest, index);
	DynRunCursorInit(&trainer.cursor, tablet, &trainer.stats);
	for (DynSamplingPolicy policy = 0; policy < DYN_POLICY_COUNT; policy++)
		train(&trainer, policy);
	judged = judge_poor_chunks(&trainer);

	DynFaultPoint("compaction_before_manifest");
	publish(&trainer, judged);
	DynFaultPoint("compaction_after_manifest");
	DynLeaveJobContext();
}

bool
DynHasIdleDictionaries(const DynTablet *tablet)
{
	const DynManifest *manifest = tablet->storage.manifest;

	if (tablet->options.uses_dictionaries || tablet->options.uncommitted)
		return false;
	for (int i = 0; i < manifest->nannexes; i++)
	{
		if (manifest->annexes[i].is_current)
			return true;
	}
	return false;
}

void
DynRetireDictionaries(DynTablet *tablet)
{
	DynManifest *manifest;

	DynEnterJobContext();
	manifest = DynBeginEdit(&tablet->storage);
	for (int i = 0; i < manifest->nannexes; i++)
		manifest->annexes[i].is_current = false;
	DynCommitEdit(&tablet->storage, manifest);
	DynLeaveJobContext();
}
