/*
 * reader.c
 *	  Scans a key range of a tablet, merging all its stores.
 *
 * The reader pins nothing. When a store or chunk has gone, or the backend has
 * loaded another manifest, it opens what is left of its range again: the latest
 * manifest serves every view.
 */
#include "postgres.h"

#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "nodes/pg_list.h"

#include "src/chunk/filter.h"
#include "src/tablet/reader.h"
#include "src/tablet/search.h"
#include "src/tablet/source.h"

struct DynReader
{
	MemoryContext context;
	DynScanPlan plan;
	DynBuffer lower;
	DynBuffer upper;

	bool is_open;
	bool is_finished;
	uint64 serial;	  /* the storage's, when it was opened */
	binaryheap *heap; /* the sources that are on a version, the next one first */
	bool has_last_key;
	DynBuffer last_key; /* every key up to this one is done with */

	List *memory_sources;
	List *run_sources;

	DynSearch *search; /* made for the first key whose newest version is a patch */
	DynNewest folded;
};

/* binaryheap puts the greatest first. */
static int
compare_sources(Datum a, Datum b, void *arg)
{
	const DynVersion *left = &((const DynSource *) DatumGetPointer(a))->version;
	const DynVersion *right = &((const DynSource *) DatumGetPointer(b))->version;
	int order = DynSliceCompare(left->key, right->key);

	if (order == 0)
		return DynVersionIsNewer(left, right) ? 1 : -1;
	return ((const DynScanPlan *) arg)->backward == (order > 0) ? 1 : -1;
}

DynReader *
DynReaderCreate(DynTablet *tablet, const DynView *view, DynReadStats *stats)
{
	DynReader *reader = palloc0(sizeof(DynReader));

	reader->context = CurrentMemoryContext;
	reader->plan = (DynScanPlan){.tablet = tablet, .view = view, .stats = stats};
	DynBufferInit(&reader->lower);
	DynBufferInit(&reader->upper);
	DynBufferInit(&reader->last_key);
	return reader;
}

void
DynReaderSeek(DynReader *reader, const DynKeyRange *range, bool backward,
			  const DynScope *scope)
{
	DynBufferSet(&reader->lower, range->lower);
	DynBufferSet(&reader->upper, range->upper);
	reader->plan.backward = backward;
	reader->plan.scope = scope;
	reader->is_open = false;
	reader->is_finished = false;
	reader->has_last_key = false;
}

static DynSource *
reuse_source(DynReader *reader, List **sources, int index,
			 DynSource *(*create)(const DynScanPlan *) )
{
	if (index == list_length(*sources))
	{
		MemoryContext caller = MemoryContextSwitchTo(reader->context);

		*sources = lappend(*sources, create(&reader->plan));
		MemoryContextSwitchTo(caller);
	}
	return list_nth(*sources, index);
}

static void
reset_heap(DynReader *reader, int capacity)
{
	MemoryContext caller;

	if (reader->heap != NULL && reader->heap->bh_space >= capacity)
	{
		binaryheap_reset(reader->heap);
		return;
	}
	caller = MemoryContextSwitchTo(reader->context);
	reader->heap = binaryheap_allocate(2 * capacity, compare_sources, &reader->plan);
	MemoryContextSwitchTo(caller);
}

/* These three return false if the reader must be opened again. */
static bool
start_source(DynReader *reader, DynSource *source)
{
	DynCursorStatus status = source->advance(source);

	if (status == DYN_CURSOR_OK)
		binaryheap_add(reader->heap, PointerGetDatum(source));
	return status != DYN_CURSOR_GONE;
}

static bool
start_memtable(DynReader *reader, int index, const DynMemtable *memtable)
{
	DynSource *source =
		reuse_source(reader, &reader->memory_sources, index, DynCreateMemorySource);

	DynOpenMemorySource(source, memtable);
	return start_source(reader, source);
}

static bool
start_run(DynReader *reader, int *nstarted, const DynRun *run)
{
	const DynScanPlan *plan = &reader->plan;
	DynAuthor author = DYN_AUTHOR_ABORTED;
	DynTimestamp oldest = DYN_MAX_TIMESTAMP;
	DynSource *source;
	int nwanted = 0;

	for (int i = DynFirstChunkFrom(run->chunks, run->nchunks, plan->range.lower);
		 i < run->nchunks && DynRangesOverlap(&run->chunks[i].range, &plan->range); i++)
	{
		nwanted += !DynViewSkipsChunk(plan->view, &run->chunks[i]);
		oldest = Min(oldest, run->chunks[i].min_timestamp);
	}

	/* All chunks of a pending run depend on the same transaction. */
	if (nwanted > 0)
		author = DynChunkAuthor(plan->tablet, run->chunks);
	if (author == DYN_AUTHOR_UNKNOWN)
		return false;
	if (author == DYN_AUTHOR_ABORTED ||
		(author == DYN_AUTHOR_RUNNING && !plan->view->is_serializable))
		nwanted = 0;

	plan->stats->chunks_skipped += run->nchunks - nwanted;
	if (nwanted == 0)
		return true;
	source =
		reuse_source(reader, &reader->run_sources, (*nstarted)++, DynCreateRunSource);
	DynOpenRunSource(source, run, author);
	source->oldest = author == DYN_AUTHOR_SELF ? DYN_MAX_TIMESTAMP : oldest;
	source->newest =
		author == DYN_AUTHOR_COMMITTED ? run->max_timestamp : DYN_MAX_TIMESTAMP;
	return start_source(reader, source);
}

static void
narrow_range(DynReader *reader)
{
	if (reader->has_last_key)
	{
		DynBufferSet(reader->plan.backward ? &reader->upper : &reader->lower,
					 DynBufferSlice(&reader->last_key));
		if (!reader->plan.backward)
			DynPutByte(&reader->lower, 0);
	}
	reader->has_last_key = false;
	reader->plan.range =
		(DynKeyRange){DynBufferSlice(&reader->lower), DynBufferSlice(&reader->upper)};
}

static bool
open_sources(DynReader *reader)
{
	DynTablet *tablet = reader->plan.tablet;
	DynStoreList *list = &reader->plan.stores;
	const DynMemtable *memtables[DYN_MAX_STORES + 1];
	const DynManifest *manifest;
	int nmemtables = 0;
	int nruns = 0;

	narrow_range(reader);
	DynLockStores(tablet, list);
	for (int i = 0; i < list->count && !reader->plan.view->skips_stores; i++)
		memtables[nmemtables++] = list->stores[i]->memtable;
	DynUnlockStores(list);
	if (tablet->own_writes != NULL)
		memtables[nmemtables++] = tablet->own_writes;

	DynViewCheckRetention(reader->plan.view, &tablet->storage);
	manifest = tablet->storage.manifest;
	reader->serial = tablet->storage.serial;
	reset_heap(reader, nmemtables + manifest->nruns);

	for (int i = 0; i < nmemtables; i++)
	{
		if (!start_memtable(reader, i, memtables[i]))
			return false;
	}
	for (int i = 0; i < manifest->nruns; i++)
	{
		if (!start_run(reader, &nruns, &manifest->runs[i]))
			return false;
	}
	return true;
}

static DynSource *
first_source(const DynReader *reader)
{
	return binaryheap_empty(reader->heap)
			   ? NULL
			   : (DynSource *) DatumGetPointer(binaryheap_first(reader->heap));
}

/* Up to this key, no other source has a version that this one's could be hiding. */
static DynSlice
skip_bound(const DynReader *reader, const DynSource *source)
{
	DynSlice bound = reader->plan.range.upper;

	for (int i = 0; i < reader->heap->bh_size; i++)
	{
		const DynSource *other = (DynSource *) DatumGetPointer(reader->heap->bh_nodes[i]);

		if (other != source && other->oldest <= source->newest &&
			(bound.size == 0 || DynSliceCompare(other->version.key, bound) < 0))
			bound = other->version.key;
	}
	return bound;
}

/* Moves on the sources that are at the last key. The first of them certainly is. */
static bool
pass_last_key(DynReader *reader)
{
	DynSource *source = first_source(reader);
	DynSource *moved;

	do
	{
		DynCursorStatus status = unlikely(source->is_excluded)
									 ? DynSkipExcluded(source, skip_bound(reader, source))
									 : source->advance(source);

		if (status == DYN_CURSOR_GONE)
			return false;
		if (status == DYN_CURSOR_OK)
			binaryheap_replace_first(reader->heap, PointerGetDatum(source));
		else
			(void) binaryheap_remove_first(reader->heap);
		moved = source;
		source = first_source(reader);
	} while (source != NULL && source != moved &&
			 DynSliceEqual(source->version.key, DynBufferSlice(&reader->last_key)));
	return true;
}

/* Sources yield one version for a key, and a patch needs those below it. */
static const DynVersion *
fold_last_key(DynReader *reader)
{
	DynSlice key = DynBufferSlice(&reader->last_key);

	if (reader->search == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(reader->context);

		reader->search = palloc(sizeof(DynSearch));
		DynSearchInit(reader->search, reader->plan.tablet, reader->plan.stats);
		DynNewestInit(&reader->folded);
		MemoryContextSwitchTo(caller);
	}
	DynSearchView(reader->search, reader->plan.view, key, DynHashKey(key),
				  &reader->folded);
	reader->folded.candidate.version.key = key;
	return &reader->folded.candidate.version;
}

const DynVersion *
DynReaderNext(DynReader *reader)
{
	while (!reader->is_finished)
	{
		DynSource *source;

		CHECK_FOR_INTERRUPTS();
		if (reader->is_open && reader->serial == reader->plan.tablet->storage.serial)
			reader->is_open = pass_last_key(reader);
		else
			reader->is_open = open_sources(reader);
		if (!reader->is_open)
			continue;

		source = first_source(reader);
		if (source == NULL)
			break;
		if (source->is_incomplete && reader->plan.view->since == DYN_NO_TIMESTAMP &&
			!DynCompleteSource(source))
		{
			reader->is_open = false;
			continue;
		}
		DynBufferSet(&reader->last_key, source->version.key);
		reader->has_last_key = true;
		if (reader->plan.view->since != DYN_NO_TIMESTAMP ||
			(DynTagKind(source->version.tag) == DYN_VERSION_ROW &&
			 !DynViewHidesRow(reader->plan.view, &source->version)))
			return &source->version;
		if (DynTagKind(source->version.tag) == DYN_VERSION_PATCH)
		{
			const DynVersion *folded = fold_last_key(reader);

			if (DynNewestIsRow(&reader->folded))
				return folded;
		}
	}
	reader->is_finished = true;
	return NULL;
}
