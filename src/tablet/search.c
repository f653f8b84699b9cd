/*
 * search.c
 *	  Finds the versions of one key in all of a tablet's stores.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "src/tablet/filter_map.h"
#include "src/tablet/replay.h"
#include "src/tablet/search.h"

#define MAX_PREFETCHED_RUNS 32

/* A key may have its versions in two blocks, and a row each column in two. */
#define CACHEABLE_BLOCKS 2
#define CACHEABLE_COLUMN_BLOCKS 512

typedef struct ViewVisitor
{
	DynVisitor visitor;
	const DynView *view;
} ViewVisitor;

void
DynSearchInit(DynSearch *search, DynTablet *tablet, DynReadStats *stats)
{
	search->tablet = tablet;
	search->stats = stats;
	DynRunCursorInit(&search->cursor, tablet, stats);
	search->scope = NULL;
	DynBufferInit(&search->scratch);
}

static void
search_memtable(DynSearch *search, const DynMemtable *memtable, DynSlice key, uint64 hash,
				DynVisitor *visitor)
{
	const DynTablet *tablet = search->tablet;

	search->stats->stores_read++;
	for (const DynMemVersion *version = DynMemtableFind(memtable, key, hash);
		 version != NULL; version = version->older)
	{
		DynCandidate candidate;

		DynCandidateInMemory(&candidate, key, version, memtable == tablet->own_writes,
							 tablet->storage.manifest->flushed);
		if (candidate.author != DYN_AUTHOR_ABORTED &&
			!visitor->visit(visitor, &candidate))
			break;
	}
}

/* False if the search must start again. */
static bool
search_chunk(DynSearch *search, const DynChunk *chunk, DynSlice key, uint64 hash,
			 DynVisitor *visitor)
{
	static const DynKeyRange everything;
	DynRunCursor *cursor = &search->cursor;
	DynCursorStatus status = DynProbeFilter(cursor, chunk, hash, &search->scratch);
	DynAuthor author;

	if (status != DYN_CURSOR_OK)
	{
		search->stats->chunks_filtered++;
		return status == DYN_CURSOR_END;
	}

	author = DynChunkAuthor(search->tablet, chunk);
	if (author == DYN_AUTHOR_UNKNOWN || author == DYN_AUTHOR_ABORTED)
		return author == DYN_AUTHOR_ABORTED;

	cursor->fetcher.cacheable_blocks = chunk->layout.kind == DYN_CHUNK_COLUMNS
										   ? CACHEABLE_COLUMN_BLOCKS
										   : CACHEABLE_BLOCKS;
	search->is_narrowed |=
		chunk->layout.kind == DYN_CHUNK_COLUMNS && search->scope != NULL;
	DynChunkCursorSetScope(cursor->cursor, search->scope);
	DynRunCursorOpen(cursor, chunk, 1, &everything);
	for (status = DynRunSeek(cursor, key);
		 status == DYN_CURSOR_OK && DynSliceEqual(cursor->version.key, key);
		 status = DynRunNext(cursor))
	{
		DynCandidate candidate;

		if (visitor->newest != NULL && !DynRunLoad(cursor))
			return false;
		DynCandidateInChunk(&candidate, cursor, author);
		if (!visitor->visit(visitor, &candidate))
			break;
	}
	return status != DYN_CURSOR_GONE;
}

/* The chunk of a run that may hold the key; NULL if the visitor wants none so far. */
typedef struct Lead
{
	const DynChunk *chunk;
	DynFilterLine line;
} Lead;

static Lead
find_lead(const DynTablet *tablet, const DynRun *run, DynSlice key, uint64 hash,
		  DynVisitor *visitor)
{
	const DynChunk *chunk = DynFindChunkOfKey(run, key);

	if (chunk == NULL || !visitor->wants_chunk(visitor, chunk))
		return (Lead){0};
	return (Lead){chunk, DynRecallFilterLine(tablet, chunk, hash)};
}

static bool
search_once(DynSearch *search, DynSlice key, uint64 hash, DynVisitor *visitor)
{
	DynTablet *tablet = search->tablet;
	Lead leads[MAX_PREFETCHED_RUNS];
	const DynManifest *manifest;
	DynStoreList list;
	int nruns;

	/*
	 * Pending chunks need only the latest manifest. A spill edits that before it releases
	 * its row locks, which makes the ticket of whoever has missed the edit stale.
	 */
	list.mount = NULL;
	if (visitor->reach != DYN_REACH_PENDING)
		DynLockStores(tablet, &list);
	else
		DynStorageRefresh(&tablet->storage);
	if (visitor->reach != DYN_REACH_ALL)
		list.count = 0;
	manifest = tablet->storage.manifest;
	nruns = visitor->reach != DYN_REACH_PENDING || manifest->npending > 0
				? manifest->nruns
				: 0;
	visitor->reset(visitor);
	search->is_narrowed = false;

	/* Each filter costs a cache miss, so have them all at once. */
	for (int i = 0; i < list.count; i++)
		DynMemtablePrefetch(list.stores[i]->memtable, hash);
	for (int i = 0; i < Min(nruns, MAX_PREFETCHED_RUNS); i++)
		leads[i] = find_lead(tablet, &manifest->runs[i], key, hash, visitor);

	for (int i = list.count - 1; i >= 0; i--)
		search_memtable(search, list.stores[i]->memtable, key, hash, visitor);
	DynUnlockStores(&list);

	if (tablet->own_writes != NULL)
		search_memtable(search, tablet->own_writes, key, hash, visitor);

	for (int i = 0; i < nruns; i++)
	{
		const DynRun *run = &manifest->runs[i];
		Lead lead = i < MAX_PREFETCHED_RUNS ? leads[i]
											: find_lead(tablet, run, key, hash, visitor);

		if (lead.chunk == NULL || !visitor->wants_chunk(visitor, lead.chunk))
			search->stats->chunks_skipped++;
		else if (DynReadFilterLine(lead.line, hash) == DYN_FILTER_ABSENT)
			search->stats->chunks_filtered++;
		else if (!search_chunk(search, lead.chunk, key, hash, visitor))
			return false;
		search->stats->chunks_skipped += run->nchunks - 1;
	}
	return true;
}

/* Fetches the hunks of the row that has won. False if the search must start again. */
static bool
complete_newest(DynSearch *search, DynNewest *newest)
{
	DynSlice row = DynBufferSlice(&newest->value);

	/* A patch may read any column. */
	if (unlikely(DynChainLength(&newest->patches) > 0))
		search->scope = NULL;
	if (search->is_narrowed && search->scope == NULL)
		return false;
	if (likely(!DynNewestIsRow(newest) || !DynRowHasReferences(row)))
		return true;

	/* The result may point into the row, so it goes into the other buffer. */
	search->cursor.fetcher.cacheable_blocks = CACHEABLE_BLOCKS;
	if (!DynCompleteRow(&search->cursor.fetcher, search->scope, &row))
		return false;
	DynBufferSet(&newest->scratch, row);
	DynSwapBuffers(&newest->scratch, &newest->value);
	newest->candidate.version.value = DynBufferSlice(&newest->value);
	return true;
}

void
DynSearchKey(DynSearch *search, DynSlice key, uint64 hash, DynVisitor *visitor)
{
	const DynScope *scope = search->scope;

	while (!search_once(search, key, hash, visitor) ||
		   (visitor->newest != NULL && !complete_newest(search, visitor->newest)))
		CHECK_FOR_INTERRUPTS();
	search->scope = scope;
}

void
DynNewestInit(DynNewest *newest)
{
	newest->found = false;
	DynBufferInit(&newest->value);
	DynBufferInit(&newest->scratch);
	DynChainInit(&newest->patches);
}

void
DynNewestReset(DynNewest *newest)
{
	newest->found = false;
	newest->inserted_at = DYN_NO_TIMESTAMP;
	newest->expired_at = DYN_NO_TIMESTAMP;
	DynChainReset(&newest->patches);
}

static bool
is_superseded(const DynNewest *newest, const DynCandidate *candidate)
{
	return newest->found &&
		   !DynVersionIsNewer(&candidate->version, &newest->candidate.version);
}

void
DynOfferNewest(DynNewest *newest, const DynCandidate *candidate)
{
	if (is_superseded(newest, candidate))
		return;

	newest->value.size = 0;
	DynCandidateAppendValue(candidate, &newest->value);
	newest->candidate = *candidate;
	newest->candidate.version.key = DynMakeSlice(NULL, 0);
	newest->candidate.version.value = DynBufferSlice(&newest->value);
	newest->candidate.in_memory = NULL;
	newest->found = true;
}

bool
DynGatherNewest(DynNewest *newest, const DynCandidate *candidate)
{
	DynCandidate base = {.author = DYN_AUTHOR_COMMITTED};
	DynVersion patch;

	if (likely(DynTagKind(candidate->version.tag) != DYN_VERSION_PATCH))
	{
		DynOfferNewest(newest, candidate);
		return false;
	}
	if (is_superseded(newest, candidate))
		return false;

	patch = candidate->version;
	patch.value = DynCandidateValue(candidate, &newest->scratch);
	if (DynChainLength(&newest->patches) == 0 ||
		DynVersionIsNewer(&patch, &newest->top.version))
		newest->top = *candidate;
	DynChainAdd(&newest->patches, &patch);

	/* The base of our own patch may be newer than our snapshot. */
	if (candidate->author != DYN_AUTHOR_SELF &&
		DynBaseOfPatch(patch.value, &base.version))
		DynOfferNewest(newest, &base);
	return !candidate->is_alone;
}

bool
DynFoldNewest(DynNewest *newest, Relation storage)
{
	DynVersion *version = &newest->candidate.version;
	DynTimestamp oldest;

	if (likely(DynChainLength(&newest->patches) == 0) ||
		is_superseded(newest, &newest->top))
		return false;

	if (!DynNewestIsRow(newest))
		newest->value.size = 0;
	oldest = DynFoldChain(&newest->patches, storage, newest->found ? version : NULL,
						  &newest->value);
	if (!DynNewestIsRow(newest))
		newest->inserted_at = oldest;
	newest->found = true;
	newest->candidate = newest->top;
	newest->candidate.in_memory = NULL;
	version->key = DynMakeSlice(NULL, 0);
	version->value = DynBufferSlice(&newest->value);
	version->tag = DynFoldedTag(version->tag, version->value);
	return true;
}

bool
DynExpireNewest(DynNewest *newest, const DynView *view, DynSlice key)
{
	DynVersion *version = &newest->candidate.version;
	DynVersion row;

	if (view->expiry.nrules == 0 || !DynNewestIsRow(newest))
		return false;
	row = *version;
	row.key = key;
	if (!DynViewHidesRow(view, &row))
		return false;
	newest->expired_at = DynExpiryOf(&view->expiry, &row);
	version->tag = (version->tag & DYN_TAG_LOCK_MASK) | DYN_VERSION_TOMBSTONE;
	version->value.size = newest->value.size = 0;
	return true;
}

bool
DynChunkMayBeNewer(const DynChunk *chunk, const DynNewest *newest)
{
	return !newest->found || DynChunkIsPending(chunk) ||
		   chunk->max_timestamp >= newest->candidate.version.timestamp;
}

static void
view_reset(DynVisitor *visitor)
{
	DynNewestReset(visitor->newest);
}

static bool
view_wants_chunk(DynVisitor *visitor, const DynChunk *chunk)
{
	const ViewVisitor *self = (ViewVisitor *) visitor;

	return !DynViewSkipsChunk(self->view, chunk) &&
		   DynChunkMayBeNewer(chunk, visitor->newest);
}

static bool
view_visit(DynVisitor *visitor, const DynCandidate *candidate)
{
	ViewVisitor *self = (ViewVisitor *) visitor;

	return !DynViewSees(self->view, candidate) ||
		   DynGatherNewest(visitor->newest, candidate);
}

static void
search_view(DynSearch *search, const DynView *view, DynSlice key, uint64 hash,
			DynNewest *newest)
{
	ViewVisitor self = {
		{view_reset, view_wants_chunk, view_visit, DynReachOfView(view), newest}, view};

	DynSearchKey(search, key, hash, &self.visitor);
	(void) DynFoldNewest(newest, search->tablet->storage.rel);
}

bool
DynTrySearchAt(DynSearch *search, DynTimestamp timestamp, DynSlice key, uint64 hash,
			   DynNewest *newest)
{
	DynView view = {.rel = search->tablet->storage.rel, .timestamp = timestamp};

	search_view(search, &view, key, hash, newest);
	return timestamp >= search->tablet->storage.manifest->retained_timestamp;
}

void
DynSearchView(DynSearch *search, const DynView *view, DynSlice key, uint64 hash,
			  DynNewest *newest)
{
	search_view(search, view, key, hash, newest);
	DynViewCheckRetention(view, &search->tablet->storage);
	(void) DynExpireNewest(newest, view, key);
}
