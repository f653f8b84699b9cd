/*
 * fetcher.c
 *	  Reads the blocks of chunks, hunks and dictionaries through the cache.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "miscadmin.h"

#include "src/runtime/settings.h"
#include "src/storage/annex.h"
#include "src/tablet/fetcher.h"

#define DEFAULT_PACKING_LEVEL 3
#define ADMISSION_PERIOD 16

bool
DynIsInMemory(const DynTablet *tablet)
{
	const DynManifest *manifest = tablet->storage.manifest;
	DynMemoryMode mode = tablet->options.memory_mode;

	return mode != DYN_MEMORY_NONE &&
		   DynCacheCanKeep(mode == DYN_MEMORY_COMPRESSED ? manifest->stored_bytes
														 : manifest->decoded_bytes,
						   manifest->data_blocks);
}

DynCacheKey
DynBlockKey(const DynTablet *tablet, const DynChunk *chunk, DynBlockRef block)
{
	bool is_resident = chunk->layout.kind != DYN_CHUNK_HUNKS && DynIsInMemory(tablet);

	return (DynCacheKey){tablet->storage.id ^ dyn_cache_salt, chunk->id,
						 block.offset | (is_resident ? DYN_CACHE_RESIDENT : 0)};
}

static bool
read_stored(DynFetcher *fetcher, const DynChunk *chunk, DynBlockRef block)
{
	const DynStorage *storage = &fetcher->tablet->storage;
	DynBlob blob = DynChunkBlob(storage, chunk, fetcher->strategy);

	if (DynReadBlob(&blob, block.offset, block.size, &fetcher->stored))
		return true;
	if (DynStorageIsCurrent(storage))
		DynChunkDamaged(storage, chunk, block.offset + fetcher->stored.size, NULL);
	return false;
}

static void
decode_stored(DynFetcher *fetcher, const DynChunk *chunk, DynBlockRef block,
			  DynBuffer *decoded)
{
	const char *problem =
		DynDecodeBlock(DynBufferSlice(&fetcher->stored), block.offset, decoded);

	if (problem != NULL)
		DynChunkDamaged(&fetcher->tablet->storage, chunk, block.offset, problem);
}

/* A preload cannot tell an index block from data, so it may be here in either form. */
static bool
fetch_resident_as_stored(DynFetcher *fetcher, const DynChunk *chunk, DynBlockRef block,
						 bool is_index, DynBuffer *decoded)
{
	DynCacheKey decoded_key = DynBlockKey(fetcher->tablet, chunk, block);
	DynCacheKey stored_key = decoded_key;
	bool is_cached;

	if (is_index && DynCacheGet(&decoded_key, decoded))
		return true;
	stored_key.offset |= DYN_CACHE_STORED;
	is_cached = DynCacheGet(&stored_key, &fetcher->stored);
	if (!is_cached && !read_stored(fetcher, chunk, block))
		return false;
	decode_stored(fetcher, chunk, block, decoded);

	if (is_index)
		DynCachePut(&decoded_key, DynBufferSlice(decoded));
	else if (is_cached)
		fetcher->stats->blocks_cached++;
	else
	{
		fetcher->stats->blocks_read++;
		DynCachePut(&stored_key, DynBufferSlice(&fetcher->stored));
	}
	return true;
}

/*
 * If a table is far larger than the cache, most blocks would be copied in only to be
 * overwritten unread. Those in demand still get in, after a few reads.
 */
static bool
is_admitted(const DynFetcher *fetcher, const DynChunk *chunk)
{
	return fetcher->cacheable_blocks > 0 &&
		   (chunk->layout.kind != DYN_CHUNK_ROWS ||
			fetcher->tablet->storage.manifest->decoded_bytes <=
				(uint64) dyn_cache_size_kb * 1024 * 2 ||
			pg_prng_uint32(&pg_global_prng_state) % ADMISSION_PERIOD == 0);
}

bool
DynFetchBlock(DynFetcher *fetcher, const DynChunk *chunk, DynBlockRef block,
			  bool is_index, DynBuffer *decoded)
{
	DynCacheKey key = DynBlockKey(fetcher->tablet, chunk, block);
	bool is_resident = (key.offset & DYN_CACHE_RESIDENT) != 0;
	bool use_cache = fetcher->strategy == NULL;

	CHECK_FOR_INTERRUPTS();
	if (use_cache && is_resident &&
		fetcher->tablet->options.memory_mode == DYN_MEMORY_COMPRESSED)
		return fetch_resident_as_stored(fetcher, chunk, block, is_index, decoded);
	if (use_cache && DynCacheGet(&key, decoded))
	{
		fetcher->stats->blocks_cached += !is_index;
		return true;
	}

	if (!read_stored(fetcher, chunk, block))
		return false;
	decode_stored(fetcher, chunk, block, decoded);
	fetcher->stats->blocks_read += !is_index;
	if (use_cache && (is_index || is_resident || is_admitted(fetcher, chunk)))
	{
		fetcher->cacheable_blocks -= !is_index && !is_resident;
		DynCachePut(&key, DynBufferSlice(decoded));
	}
	return true;
}

static void
report_bad_reference(const DynFetcher *fetcher)
{
	ereport(
		ERROR,
		(errcode(ERRCODE_DATA_CORRUPTED),
		 errmsg("a row of dynamic table \"%s\" refers to an invalid hunk or dictionary",
				DynTableName(&fetcher->tablet->storage)),
		 errhint(DYN_DAMAGE_HINT)));
}

static const DynChunk *
find_annex(const DynFetcher *fetcher, uint64 id, DynChunkKind kind)
{
	const DynChunk *annex = DynFindAnnex(fetcher->tablet->storage.manifest, id);

	if (annex == NULL || annex->layout.kind != kind)
		report_bad_reference(fetcher);
	return annex;
}

DynDictionary
DynNameDictionary(const DynTablet *tablet, uint64 id)
{
	const DynChunkFormat *format = &tablet->options.format;

	return (DynDictionary){
		.owner = tablet->storage.id ^ dyn_cache_salt,
		.id = id,
		.level = format->codec == DYN_CODEC_ZSTD ? format->level : DEFAULT_PACKING_LEVEL};
}

bool
DynReadDictionary(DynFetcher *fetcher, const DynChunk *annex, DynDictionary *dictionary)
{
	*dictionary = DynNameDictionary(fetcher->tablet, annex->id);
	if (!DynFetchBlock(fetcher, annex, (DynBlockRef){0, (uint32) annex->layout.size},
					   true, &fetcher->dictionary))
		return false;
	dictionary->bytes = DynBufferSlice(&fetcher->dictionary);
	return true;
}

bool
DynFetchDictionary(DynFetcher *fetcher, uint64 id, DynDictionary *dictionary)
{
	*dictionary = DynNameDictionary(fetcher->tablet, id);
	return DynIsDigested(dictionary) ||
		   DynReadDictionary(fetcher, find_annex(fetcher, id, DYN_CHUNK_DICTIONARY),
							 dictionary);
}

static bool
fetch_dictionary(void *arg, uint64 id, DynDictionary *dictionary)
{
	return DynFetchDictionary(arg, id, dictionary);
}

static bool
fetch_hunk(void *arg, const DynReference *reference, DynBuffer *decoded)
{
	DynFetcher *fetcher = arg;
	const DynChunk *annex = find_annex(fetcher, reference->chunk, DYN_CHUNK_HUNKS);

	if (reference->block.offset > annex->layout.size ||
		reference->block.size > annex->layout.size - reference->block.offset)
		report_bad_reference(fetcher);
	fetcher->stats->hunks_read++;
	return DynFetchBlock(fetcher, annex, reference->block, false, decoded);
}

void
DynFetcherInit(DynFetcher *fetcher, DynTablet *tablet, DynReadStats *stats)
{
	fetcher->cacheable_blocks = 0;
	fetcher->strategy = NULL;
	fetcher->tablet = tablet;
	fetcher->stats = stats;
	DynBufferInit(&fetcher->stored);
	DynBufferInit(&fetcher->dictionary);
	DynHunkResolverInit(&fetcher->hunks, fetch_hunk, fetch_dictionary, fetcher);
}

bool
DynFetchHunks(DynFetcher *fetcher, DynHunkChooser choose, const void *arg, DynSlice *row)
{
	const DynShape *shape = fetcher->tablet->options.format.shape;
	DynCursorStatus status;

	if (shape == NULL)
		elog(ERROR, "cannot read the hunks of \"%s\" without its columns",
			 RelationGetRelationName(fetcher->tablet->storage.rel));
	status = DynResolveHunks(&fetcher->hunks, shape, choose, arg, row);
	if (status == DYN_CURSOR_DAMAGED)
		report_bad_reference(fetcher);
	return status == DYN_CURSOR_OK;
}

/* Shrinking the file may have moved a hunk chunk. */
DynSlice
DynFetchHunksInJob(DynFetcher *fetcher, DynHunkChooser choose, const void *arg,
				   DynSlice row)
{
	while (DynRowHasReferences(row) && !DynFetchHunks(fetcher, choose, arg, &row))
		DynStorageRefresh(&fetcher->tablet->storage);
	return row;
}

DynHunkChoice
DynChooseInScope(const void *scope, const DynReference *reference)
{
	return DynScopeHasColumn(scope, reference->column) ? DYN_HUNK_FETCH : DYN_HUNK_DROP;
}
