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

/* The rows from other stores that one batch may hold. */
#define MAX_EXTRA_BYTES ((size_t) 4 * 1024 * 1024)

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

	DynColumnBatch *batch; /* may be NULL */
	DynSource *base;	   /* that of the last batch, while it is out of the heap */
	bool has_passed_key;   /* since it was opened; so it gets on, whatever fails */

	/* If set, it stands for "last_key": every key below this one is done with. */
	bool has_batch_start;
	DynBuffer batch_start;
	DynVersion batch_version;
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
	DynBufferInit(&reader->batch_start);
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
	reader->has_last_key = reader->has_batch_start = false;
}

void
DynReaderUseBatch(DynReader *reader, DynColumnBatch *batch)
{
	reader->batch = batch;
}

void
DynReaderRejectBatch(DynReader *reader)
{
	reader->is_open = false;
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
start_memtable(DynReader *reader, int index, const DynMemtable *memtable,
			   DynTimestamp oldest)
{
	DynSource *source =
		reuse_source(reader, &reader->memory_sources, index, DynCreateMemorySource);

	DynOpenMemorySource(source, memtable);
	source->oldest = oldest;
	return start_source(reader, source);
}

static bool
start_run(DynReader *reader, int *nstarted, const DynRun *run)
{
	const DynScanPlan *plan = &reader->plan;
	DynAuthor author = DYN_AUTHOR_ABORTED;
	DynTimestamp oldest = DYN_MAX_TIMESTAMP;
	DynSource *source;
	uint64 weight = 0;
	int nwanted = 0;

	for (int i = DynFirstChunkFrom(run->chunks, run->nchunks, plan->range.lower);
		 i < run->nchunks && DynRangesOverlap(&run->chunks[i].range, &plan->range); i++)
	{
		nwanted += !DynViewSkipsChunk(plan->view, &run->chunks[i]);
		oldest = Min(oldest, run->chunks[i].min_timestamp);
		weight += DynChunkPart(&run->chunks[i], run->chunks[i].versions);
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
	source->weight = Max(weight, 1);
	source->oldest = author == DYN_AUTHOR_SELF ? DYN_MAX_TIMESTAMP : oldest;
	source->newest =
		author == DYN_AUTHOR_COMMITTED ? run->max_timestamp : DYN_MAX_TIMESTAMP;
	return start_source(reader, source);
}

static void
narrow_range(DynReader *reader)
{
	if (reader->has_batch_start)
		DynBufferSet(&reader->lower, DynBufferSlice(&reader->batch_start));
	else if (reader->has_last_key)
	{
		DynBufferSet(reader->plan.backward ? &reader->upper : &reader->lower,
					 DynBufferSlice(&reader->last_key));
		if (!reader->plan.backward)
			DynPutByte(&reader->lower, 0);
	}
	reader->has_last_key = reader->has_batch_start = reader->has_passed_key = false;
	reader->base = NULL;
	reader->plan.range =
		(DynKeyRange){DynBufferSlice(&reader->lower), DynBufferSlice(&reader->upper)};
}

static bool
open_sources(DynReader *reader)
{
	DynTablet *tablet = reader->plan.tablet;
	DynStoreList *list = &reader->plan.stores;
	const DynMemtable *memtables[DYN_MAX_STORES + 1];
	DynTimestamp oldest[DYN_MAX_STORES + 1];
	const DynManifest *manifest;
	int nmemtables = 0;
	int nruns = 0;

	narrow_range(reader);
	DynLockStores(tablet, list);
	for (int i = 0; i < list->count && !reader->plan.view->skips_stores; i++)
	{
		/* All that the view sees was published before now. */
		oldest[nmemtables] = list->stores[i]->min_timestamp;
		memtables[nmemtables++] = list->stores[i]->memtable;
	}
	DynUnlockStores(list);
	oldest[nmemtables] = DYN_MAX_TIMESTAMP;
	if (tablet->own_writes != NULL)
		memtables[nmemtables++] = tablet->own_writes;

	DynViewCheckRetention(reader->plan.view, &tablet->storage);
	manifest = tablet->storage.manifest;
	reader->serial = tablet->storage.serial;
	reset_heap(reader, nmemtables + manifest->nruns);

	for (int i = 0; i < nmemtables; i++)
	{
		if (!start_memtable(reader, i, memtables[i], oldest[i]))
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

	if (reader->base != NULL && reader->base->oldest <= source->newest)
		return source->version.key;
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

/* Makes the first source's key the last. *row is NULL if it has none. False as above. */
static inline bool
take_first_key(DynReader *reader, DynSource *source, const DynVersion **row)
{
	const DynView *view = reader->plan.view;

	if (source->is_incomplete && view->since == DYN_NO_TIMESTAMP &&
		!DynCompleteSource(source))
		return false;
	DynBufferSet(&reader->last_key, source->version.key);
	reader->has_last_key = true;

	*row = &source->version;
	if (view->since != DYN_NO_TIMESTAMP ||
		(DynTagKind((*row)->tag) == DYN_VERSION_ROW && !DynViewHidesRow(view, *row)))
		return true;
	*row = DynTagKind((*row)->tag) == DYN_VERSION_PATCH ? fold_last_key(reader) : NULL;
	if (*row != NULL && !DynNewestIsRow(&reader->folded))
		*row = NULL;
	return true;
}

/* Merges the other sources up to the batch's end. False as above. */
static bool
fill_batch(DynReader *reader)
{
	DynColumnBatch *batch = reader->batch;
	DynSource *source;

	while ((source = first_source(reader)) != NULL &&
		   DynSliceCompare(source->version.key, DynBufferSlice(&batch->end_key)) < 0)
	{
		const DynVersion *row = NULL;
		DynCursorStatus status;

		CHECK_FOR_INTERRUPTS();
		if (batch->extras.size > MAX_EXTRA_BYTES)
			return DynCutBatch(batch, source->version.key) == DYN_CURSOR_OK;
		status = DynOfferToBatch(batch, &source->version);
		if (status == DYN_CURSOR_END)
			DynBufferSet(&reader->last_key, source->version.key);
		else if (status != DYN_CURSOR_OK || !take_first_key(reader, source, &row) ||
				 reader->serial != reader->plan.tablet->storage.serial)
			return false;
		if (row != NULL)
			DynAddToBatch(batch, row);
		if (!pass_last_key(reader))
			return false;
	}
	DynSealBatch(batch);
	return true;
}

/* The rows of a larger run would all be merged one by one. */
static bool
is_outweighed(const DynReader *reader, const DynSource *source, DynSlice end)
{
	for (int i = 0; i < reader->heap->bh_size; i++)
	{
		const DynSource *other = (DynSource *) DatumGetPointer(reader->heap->bh_nodes[i]);

		if (other->weight > source->weight &&
			DynSliceCompare(other->version.key, end) < 0)
			return true;
	}
	return false;
}

/* These two return END if there is no batch. */
static DynCursorStatus
start_batch(DynReader *reader, DynSource *source)
{
	DynCursorStatus status;
	DynSlice end;

	if (source->weight == 0 || reader->plan.backward || !reader->has_passed_key ||
		!DynMayOpenBatch(source, &end))
		return DYN_CURSOR_END;
	if (is_outweighed(reader, source, end))
	{
		DynDeclineBatch(source);
		return DYN_CURSOR_END;
	}
	status = DynBatchFromSource(source, reader->batch, reader->plan.view, true);
	if (status != DYN_CURSOR_OK)
		return status;

	DynBufferSet(&reader->batch_start, source->version.key);
	reader->has_batch_start = true;
	reader->base = (DynSource *) DatumGetPointer(binaryheap_remove_first(reader->heap));
	return fill_batch(reader) ? DYN_CURSOR_OK : DYN_CURSOR_GONE;
}

static DynCursorStatus
follow_batch(DynReader *reader)
{
	DynSource *base = reader->base;
	DynCursorStatus status;

	DynBufferSet(&reader->batch_start, DynBufferSlice(&reader->batch->end_key));
	if (reader->serial != reader->plan.tablet->storage.serial)
		return DYN_CURSOR_GONE;
	status = DynFollowBatch(base, reader->batch);
	if (status == DYN_CURSOR_OK &&
		is_outweighed(reader, base, DynBufferSlice(&reader->batch->end_key)))
		status = DYN_CURSOR_END;
	if (status == DYN_CURSOR_OK)
		return fill_batch(reader) ? DYN_CURSOR_OK : DYN_CURSOR_GONE;
	reader->base = NULL;
	return status == DYN_CURSOR_END && start_source(reader, base) ? DYN_CURSOR_END
																  : DYN_CURSOR_GONE;
}

/* Leaves the first source on the next key, unless it returns OK for a batch, or GONE. */
static inline DynCursorStatus
move_on(DynReader *reader)
{
	DynCursorStatus status = DYN_CURSOR_END;

	if (unlikely(reader->base != NULL) && reader->is_open)
		status = follow_batch(reader);
	else if (!(reader->is_open && reader->serial == reader->plan.tablet->storage.serial
				   ? pass_last_key(reader)
				   : open_sources(reader)))
		status = DYN_CURSOR_GONE;
	if (unlikely(reader->batch != NULL) && status == DYN_CURSOR_END &&
		first_source(reader) != NULL)
		status = start_batch(reader, first_source(reader));
	return status;
}

const DynVersion *
DynReaderNext(DynReader *reader, bool *is_batch)
{
	while (!reader->is_finished)
	{
		DynCursorStatus status;
		const DynVersion *row;
		DynSource *source;

		CHECK_FOR_INTERRUPTS();
		status = move_on(reader);
		reader->is_open = status != DYN_CURSOR_GONE;
		*is_batch = status == DYN_CURSOR_OK;
		if (*is_batch)
		{
			reader->batch_version.key = DynBufferSlice(&reader->batch_start);
			return &reader->batch_version;
		}
		if (!reader->is_open)
			continue;

		source = first_source(reader);
		if (source == NULL)
			break;
		reader->is_open = take_first_key(reader, source, &row);
		if (!reader->is_open)
			continue;
		reader->has_batch_start = false;
		reader->has_passed_key = true;
		if (row != NULL)
			return row;
	}
	reader->is_finished = true;
	return NULL;
}
