/*
 * filter_map.c
 *	  Where in the cache this backend last found the blocks of each chunk's key filter.
 *
 * A word for every 2048 keys stays in the CPU's caches, so asking a filter costs one
 * miss instead of three, and the misses of all runs can overlap.
 */
#include "postgres.h"

#include "src/chunk/filter.h"
#include "src/tablet/fetcher.h"
#include "src/tablet/filter_map.h"

/* Nothing says when a chunk has gone, so all is forgotten at this size. */
#define MAX_BYTES ((size_t) 4 * 1024 * 1024)

typedef struct ChunkPlaces
{
	DynCacheKey name;
	DynCachePlace *places;
	uint32 count;
	char status;
} ChunkPlaces;

#define SH_PREFIX chunks
#define SH_ELEMENT_TYPE ChunkPlaces
#define SH_KEY_TYPE DynCacheKey
#define SH_KEY name
#define SH_HASH_KEY(table, key) ((uint32) DynMixHash((key).storage ^ (key).chunk))
#define SH_EQUAL(table, a, b)                                                            \
	((a).chunk == (b).chunk && (a).storage == (b).storage && (a).offset == (b).offset)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

static MemoryContext context;
static chunks_hash *chunks;
static size_t used_bytes;

/* With the offset, since a rebuilt manifest lists the same ids without their filters. */
static DynCacheKey
name_of(const DynTablet *tablet, const DynChunk *chunk)
{
	return (DynCacheKey){tablet->storage.id ^ dyn_cache_salt, chunk->id,
						 chunk->layout.filter_offset};
}

static ChunkPlaces *
find_places(const DynTablet *tablet, const DynChunk *chunk)
{
	return chunks != NULL ? chunks_lookup(chunks, name_of(tablet, chunk)) : NULL;
}

static ChunkPlaces *
add_places(const DynTablet *tablet, const DynChunk *chunk)
{
	uint32 count = Min(chunk->layout.filter_blocks, MAX_BYTES / sizeof(DynCachePlace));
	DynCachePlace *places;
	ChunkPlaces *entry;
	bool found;

	if (context == NULL)
		context = AllocSetContextCreate(TopMemoryContext, "dyntable filter map",
										ALLOCSET_START_SMALL_SIZES);
	if (chunks == NULL || used_bytes > MAX_BYTES)
	{
		chunks = NULL;
		used_bytes = 0;
		MemoryContextReset(context);
		chunks = chunks_create(context, 16, NULL);
	}

	places = MemoryContextAllocZero(context, count * sizeof(DynCachePlace));
	used_bytes += GetMemoryChunkSpace(places) + sizeof(ChunkPlaces);
	entry = chunks_insert(chunks, name_of(tablet, chunk), &found);
	entry->places = places;
	entry->count = count;
	return entry;
}

static DynFilterLine
make_line(DynCachePlace place, uint32 offset)
{
	DynFilterLine line = {NULL, place};

	if (place != DYN_NO_CACHE_PLACE)
	{
		/* It lies in two of the CPU's lines. */
		line.bytes = DynCacheBytes(place) + offset;
		DynPrefetch(line.bytes, DYN_FILTER_LINE_SIZE + 1);
	}
	return line;
}

DynFilterLine
DynRecallFilterLine(const DynTablet *tablet, const DynChunk *chunk, uint64 hash)
{
	const ChunkPlaces *entry = find_places(tablet, chunk);
	uint32 offset;
	uint32 number = DynFilterLocate(&chunk->layout, hash, &offset);

	return make_line(entry != NULL && number < entry->count ? entry->places[number]
															: DYN_NO_CACHE_PLACE,
					 offset);
}

DynFilterLine
DynFindFilterLine(const DynTablet *tablet, const DynChunk *chunk, uint64 hash)
{
	ChunkPlaces *entry = find_places(tablet, chunk);
	uint32 offset;
	uint32 number = DynFilterLocate(&chunk->layout, hash, &offset);
	DynCacheKey key = DynBlockKey(tablet, chunk, DynFilterBlock(&chunk->layout, number));
	DynCachePlace place = DynCacheLocate(&key, DYN_FILTER_BLOCK_SIZE);

	if (entry == NULL)
		entry = add_places(tablet, chunk);
	if (number < entry->count)
		entry->places[number] = place;
	return make_line(place, offset);
}

DynFilterAnswer
DynReadFilterLine(DynFilterLine line, uint64 hash)
{
	bool matches;

	if (line.bytes == NULL)
		return DYN_FILTER_UNREAD;
	matches = DynFilterLineMatches(line.bytes, hash);
	if (!DynCacheIsFresh(line.place))
		return DYN_FILTER_UNREAD;
	return matches ? DYN_FILTER_MAYBE : DYN_FILTER_ABSENT;
}
