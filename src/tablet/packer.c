/*
 * packer.c
 *	  Chooses the dictionary for each new chunk of a run, from samples of its rows.
 *
 * The first rows decide. Later ones are sampled too, so that a chunk can end where its
 * rows change, and be marked for the trainer if no dictionary suits them.
 */
#include "postgres.h"

#include "src/storage/annex.h"
#include "src/tablet/output.h"
#include "src/tablet/packer.h"

#define WATCHED_ROW_PERIOD 16
#define WATCHED_BYTES ((size_t) 32 * 1024)

typedef struct Trial
{
	DynCandidateDictionary *best; /* NULL if none pays */
	uint64 best_size;
	uint64 chosen_size;
	bool fits; /* some dictionary does about as well as it did in training */
} Trial;

void
DynPackerInit(DynPacker *packer, DynFetcher *fetcher)
{
	*packer = (DynPacker){.fetcher = fetcher, .context = CurrentMemoryContext};
	DynSamplesInit(&packer->samples);
}

/* False if the manifest has changed. */
static bool
find_candidate(DynPacker *packer, const DynChunk *annex, DynCandidateDictionary **found)
{
	DynDictionary dictionary;
	MemoryContext caller;
	ListCell *cell;

	foreach (cell, packer->known)
	{
		*found = lfirst(cell);
		if ((*found)->annex.id == annex->id)
			return true;
	}
	if (!DynReadDictionary(packer->fetcher, annex, &dictionary))
		return false;

	caller = MemoryContextSwitchTo(packer->context);
	*found = palloc0(sizeof(DynCandidateDictionary));
	DynCopyChunk(&(*found)->annex, annex);
	dictionary.bytes = DynCopySlice(dictionary.bytes);
	(*found)->dictionary = dictionary;
	packer->known = lappend(packer->known, *found);
	MemoryContextSwitchTo(caller);
	return true;
}

static void
clear_samples(DynPacker *packer)
{
	packer->samples.bytes.size = packer->samples.sizes.size = 0;
}

bool
DynPackerStart(DynPacker *packer, DynSlice first_key)
{
	DynStorage *storage = &packer->fetcher->tablet->storage;
	bool has_candidates = false;

	packer->chosen = NULL;
	packer->fit = DYN_FIT_POOR;
	packer->is_outgrown = false;
	clear_samples(packer);
	for (DynSamplingPolicy policy = 0; policy < DYN_POLICY_COUNT;)
	{
		const DynChunk *annex =
			DynCurrentDictionary(storage->manifest, first_key, policy);

		packer->candidates[policy] = NULL;
		if (annex != NULL && !find_candidate(packer, annex, &packer->candidates[policy]))
			DynStorageRefresh(storage);
		else
			has_candidates |= packer->candidates[policy++] != NULL;
	}
	return has_candidates;
}

/* What is left beside references says nothing of the values. */
void
DynPackerTry(DynPacker *packer, DynSlice row)
{
	if (!DynRowHasReferences(row))
		DynSamplesAdd(&packer->samples, row);
}

uint64
DynUnpackedSize(const DynTablet *tablet, const DynSamples *samples)
{
	const DynChunkFormat *format = &tablet->options.format;

	return DynBlockedSize(samples, format->codec, format->level, format->block_size);
}

static Trial
try_candidates(DynPacker *packer)
{
	const DynSamples *samples = &packer->samples;
	uint64 unpacked = DynUnpackedSize(packer->fetcher->tablet, samples);
	Trial trial = {NULL, unpacked, unpacked, samples->bytes.size == 0};

	for (DynSamplingPolicy policy = 0; policy < DYN_POLICY_COUNT; policy++)
	{
		DynCandidateDictionary *candidate = packer->candidates[policy];
		uint64 size;

		if (candidate == NULL)
			continue;
		size = DynPackedSize(samples, &candidate->dictionary);
		trial.fits |= !DynIsMuchLarger(
			size, samples->bytes.size * candidate->annex.ratio / DYN_WHOLE_RATIO);
		if (candidate == packer->chosen)
			trial.chosen_size = size;
		if (size < trial.best_size && DynPackingPays(size, unpacked))
		{
			trial.best = candidate;
			trial.best_size = size;
		}
	}
	clear_samples(packer);
	return trial;
}

const DynDictionary *
DynPackerChoose(DynPacker *packer)
{
	Trial trial = try_candidates(packer);

	packer->fit = trial.fits ? DYN_FIT_GOOD : DYN_FIT_POOR;
	packer->chosen = trial.best;
	if (trial.best == NULL)
		return NULL;
	trial.best->was_chosen = true;
	return &trial.best->dictionary;
}

void
DynPackerWatch(DynPacker *packer, DynSlice row)
{
	Trial trial;

	if (packer->rows++ % WATCHED_ROW_PERIOD == 0)
		DynPackerTry(packer, row);
	if (packer->samples.bytes.size < WATCHED_BYTES)
		return;
	trial = try_candidates(packer);
	if (!trial.fits)
		packer->fit = DYN_FIT_POOR;
	packer->is_outgrown |= DynIsMuchLarger(trial.chosen_size, trial.best_size);
}

void
DynWriteDictionary(DynStorage *storage, DynChunk *annex, DynSlice bytes)
{
	DynSlice stored = DynBuildDictionaryChunk(bytes, &annex->layout);
	DynOutput output;

	DynOutputInit(&output, storage);
	DynOutputStart(&output, annex);
	DynOutputEnd(&output, stored);
}

void
DynPackerList(const DynPacker *packer, DynManifest *manifest)
{
	ListCell *cell;

	foreach (cell, packer->known)
	{
		DynCandidateDictionary *known = lfirst(cell);
		DynChunk annex = known->annex;

		if (!known->was_chosen || DynFindAnnex(manifest, annex.id) != NULL)
			continue;
		annex.is_current = false;
		DynWriteDictionary(&packer->fetcher->tablet->storage, &annex,
						   known->dictionary.bytes);
		DynManifestAddAnnex(manifest, &annex);
	}
}
