/*
 * fetcher.h
 *	  Reads the blocks of chunks, hunks and dictionaries through the cache.
 *
 * Damage raises XX001. A false result means that the loaded manifest is no longer the
 * latest.
 */
#ifndef DYN_FETCHER_H
#define DYN_FETCHER_H

#include "src/chunk/hunk.h"
#include "src/tablet/cache.h"
#include "src/tablet/stats.h"
#include "src/tablet/tablet.h"

typedef struct DynFetcher
{
	/* The caller may set these. With a strategy it bypasses the cache. */
	int cacheable_blocks; /* how many more data blocks may enter the cache */
	BufferAccessStrategy strategy;

	DynTablet *tablet;
	DynReadStats *stats;
	DynBuffer stored;
	DynBuffer dictionary;
	DynHunkResolver hunks;
} DynFetcher;

/* The fetcher must not be moved afterwards. */
extern void DynFetcherInit(DynFetcher *fetcher, DynTablet *tablet, DynReadStats *stats);

/* Does the tablet ask to be kept in the cache, and fit there? */
extern bool DynIsInMemory(const DynTablet *tablet);

extern DynCacheKey DynBlockKey(const DynTablet *tablet, const DynChunk *chunk,
							   DynBlockRef block);

/* These two are as a DynBlockFetch and a DynDictionaryFetch. */
extern bool DynFetchBlock(DynFetcher *fetcher, const DynChunk *chunk, DynBlockRef block,
						  bool is_index, DynBuffer *decoded);
extern bool DynFetchDictionary(DynFetcher *fetcher, uint64 id, DynDictionary *dictionary);

/* All of it but its bytes. */
extern DynDictionary DynNameDictionary(const DynTablet *tablet, uint64 id);

/* Reads it even if it is digested. The bytes last until the next of either call. */
extern bool DynReadDictionary(DynFetcher *fetcher, const DynChunk *annex,
							  DynDictionary *dictionary);

/* As DynResolveHunks, for a row that has references. */
extern bool DynFetchHunks(DynFetcher *fetcher, DynHunkChooser choose, const void *arg,
						  DynSlice *row);

/* The same for a job whose chunks keep the hunks from going. It may load a manifest. */
extern DynSlice DynFetchHunksInJob(DynFetcher *fetcher, DynHunkChooser choose,
								   const void *arg, DynSlice row);

/* Takes a DynScope. */
extern DynHunkChoice DynChooseInScope(const void *scope, const DynReference *reference);

/* Makes *row an ordinary one, with the scope's columns. */
static inline bool
DynCompleteRow(DynFetcher *fetcher, const DynScope *scope, DynSlice *row)
{
	return likely(!DynRowHasReferences(*row)) ||
		   DynFetchHunks(fetcher, DynChooseInScope, scope, row);
}

#endif /* DYN_FETCHER_H */
