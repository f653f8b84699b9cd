/*
 * preload.c
 *	  Brings the chunks of an in-memory table into the cache.
 *
 * Fetching a block that is there renews it, so the blocks of freed chunks go first.
 */
#include "postgres.h"

#include "src/runtime/fault.h"
#include "src/runtime/wait.h"
#include "src/tablet/fetcher.h"
#include "src/tablet/job.h"
#include "src/tablet/preload.h"

/* Zeroes end the walk. Whoever needs what is beyond will tell damage from a change. */
static void
read_bytes(void *arg, uint64 offset, size_t size, DynBuffer *bytes)
{
	if (DynReadBlob(arg, offset, size, bytes))
		return;
	bytes->size = 0;
	DynExtendWithZeroes(bytes, size);
}

static void
preload_chunk(DynFetcher *fetcher, const DynChunk *chunk, DynBuffer *scratch)
{
	DynBlob blob = DynChunkBlob(&fetcher->tablet->storage, chunk, NULL);
	DynBlockRef block = {0, 0};

	do
	{
		DynPoll();
		block.offset += block.size;
		block.size = (uint32) DynMeasureBlock(read_bytes, &blob, block.offset,
											  chunk->layout.size, scratch);
	} while (block.size > 0 &&
			 DynFetchBlock(fetcher, chunk, block,
						   block.offset >= chunk->layout.filter_offset, scratch));
}

void
DynPreload(DynTablet *tablet)
{
	const DynManifest *manifest = tablet->storage.manifest;
	DynReadStats stats = {0};
	DynFetcher fetcher;
	DynBuffer scratch;

	if (!DynIsInMemory(tablet))
		return;
	DynEnterJobContext();
	DynFetcherInit(&fetcher, tablet, &stats);
	DynBufferInit(&scratch);
	for (int i = 0; i < manifest->nchunks; i++)
	{
		if (!manifest->chunks[i].is_repeat)
			preload_chunk(&fetcher, &manifest->chunks[i], &scratch);
	}
	for (int i = 0; i < manifest->nannexes; i++)
	{
		DynDictionary dictionary;

		if (manifest->annexes[i].layout.kind == DYN_CHUNK_DICTIONARY)
			(void) DynReadDictionary(&fetcher, &manifest->annexes[i], &dictionary);
	}
	DynLeaveJobContext();
	DynFaultPoint("preload_after_chunks");
}
