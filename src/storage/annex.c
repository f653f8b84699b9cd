/*
 * annex.c
 *	  The hunk chunks and dictionaries that chunks refer to. Pure functions.
 */
#include "postgres.h"

#include "src/storage/annex.h"

/* The place of the first annex whose id is not below this one. */
static int
find_place(const DynManifest *manifest, uint64 id)
{
	int low = 0;

	for (int high = manifest->nannexes; low < high;)
	{
		int middle = (low + high) / 2;

		if (manifest->annexes[middle].id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

DynChunk *
DynFindAnnex(const DynManifest *manifest, uint64 id)
{
	int place = find_place(manifest, id);

	return place < manifest->nannexes && manifest->annexes[place].id == id
			   ? &manifest->annexes[place]
			   : NULL;
}

/* Opens a gap at "place" in an array that may be NULL. */
static void *
widen(void *array, int count, int place, size_t size)
{
	char *items =
		array == NULL ? palloc(size) : repalloc(array, (size_t) (count + 1) * size);

	memmove(items + (place + 1) * size, items + place * size, (count - place) * size);
	return items;
}

void
DynManifestAddAnnex(DynManifest *manifest, const DynChunk *annex)
{
	int place = find_place(manifest, annex->id);

	manifest->annexes =
		widen(manifest->annexes, manifest->nannexes++, place, sizeof(DynChunk));
	manifest->annexes[place] = *annex;
}

void
DynAddUse(DynChunk *chunk, uint64 annex, uint64 bytes)
{
	int low = 0;

	for (int high = chunk->nuses; low < high;)
	{
		int middle = (low + high) / 2;

		if (chunk->uses[middle].annex < annex)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == chunk->nuses || chunk->uses[low].annex != annex)
	{
		chunk->uses = widen(chunk->uses, chunk->nuses++, low, sizeof(DynUse));
		chunk->uses[low] = (DynUse){annex, 0};
	}
	chunk->uses[low].bytes += bytes;
}

static bool
count_uses(DynManifest *manifest, const DynChunk *user)
{
	for (int i = 0; i < user->nuses; i++)
	{
		DynChunk *annex = DynFindAnnex(manifest, user->uses[i].annex);

		if (annex == NULL)
			return false;
		annex->is_used = true;
		annex->live_bytes += DynChunkPart(user, user->uses[i].bytes);
	}
	return true;
}

bool
DynMeasureAnnexes(DynManifest *manifest)
{
	bool has_strays = false;
	bool is_whole = true;

	/* Nothing says what a stray chunk refers to. */
	for (int i = 0; i < manifest->nchunks; i++)
		has_strays |= DynChunkIsStray(&manifest->chunks[i]);
	for (int i = 0; i < manifest->nannexes; i++)
	{
		manifest->annexes[i].is_used = has_strays || manifest->annexes[i].is_current;
		manifest->annexes[i].live_bytes = 0;
	}

	for (int i = 0; i < manifest->nchunks; i++)
		is_whole &= count_uses(manifest, &manifest->chunks[i]);
	for (int i = 0; i < manifest->nannexes; i++)
	{
		if (manifest->annexes[i].is_used)
			is_whole &= count_uses(manifest, &manifest->annexes[i]);
	}
	return is_whole;
}

void
DynDropUnusedAnnexes(DynManifest *manifest)
{
	int count = 0;

	(void) DynMeasureAnnexes(manifest);
	for (int i = 0; i < manifest->nannexes; i++)
	{
		if (manifest->annexes[i].is_used)
			manifest->annexes[count++] = manifest->annexes[i];
	}
	manifest->nannexes = count;
}

const DynChunk *
DynCurrentDictionary(const DynManifest *manifest, DynSlice key, DynSamplingPolicy policy)
{
	const DynChunk *nearest = NULL;

	for (int i = 0; i < manifest->nannexes; i++)
	{
		const DynChunk *annex = &manifest->annexes[i];

		if (annex->is_current && annex->policy == policy &&
			DynSliceCompare(annex->range.lower, key) <= 0 &&
			(nearest == NULL ||
			 DynSliceCompare(annex->range.lower, nearest->range.lower) >= 0))
			nearest = annex;
	}
	return nearest;
}

uint64
DynHunkBytes(const DynChunk *chunk)
{
	uint64 bytes = 0;

	for (int i = 0; i < chunk->nuses; i++)
		bytes += chunk->uses[i].bytes;
	return DynChunkPart(chunk, bytes);
}

DynChunkOrigin
DynRewriteReason(const DynManifest *manifest, const DynChunk *chunk)
{
	DynChunkOrigin reason = DYN_ORIGIN_COUNT;

	if (DynChunkIsPending(chunk))
		return reason;
	for (int i = 0; i < chunk->nuses; i++)
	{
		const DynChunk *annex = DynFindAnnex(manifest, chunk->uses[i].annex);

		if (annex->fit == DYN_FIT_OUTDATED)
			return DYN_ORIGIN_DICTIONARY;
		if (DynAnnexIsSpent(annex))
			reason = DYN_ORIGIN_HUNKS;
	}
	return chunk->fit == DYN_FIT_OUTDATED ? DYN_ORIGIN_DICTIONARY : reason;
}

double
DynRawBytes(const DynManifest *manifest, const DynChunk *chunk, bool only_poor)
{
	double bytes = 0;

	if (!only_poor || chunk->fit == DYN_FIT_POOR)
		bytes = (double) DynChunkPart(chunk, chunk->raw_bytes);
	for (int i = 0; i < chunk->nuses; i++)
	{
		const DynChunk *annex = DynFindAnnex(manifest, chunk->uses[i].annex);

		if (!only_poor || annex->fit == DYN_FIT_POOR)
			bytes += (double) DynChunkPart(chunk, chunk->uses[i].bytes) *
					 (double) annex->raw_bytes / (double) annex->layout.size;
	}
	return bytes;
}
