/*
 * merge.c
 *	  Merges runs into one.
 *
 * Each output chunk is swapped in as soon as it is written, while the inputs
 * lose the keys that it covers. So a merge needs little spare room, and
 * whatever ends it early leaves its work so far in place.
 */
#include "postgres.h"

#include "lib/binaryheap.h"
#include "nodes/pg_list.h"

#include "src/runtime/fault.h"
#include "src/runtime/wait.h"
#include "src/tablet/folder.h"
#include "src/tablet/job.h"
#include "src/tablet/load.h"
#include "src/tablet/merge.h"
#include "src/tablet/policy.h"
#include "src/tablet/run_cursor.h"

/* A chunk that overlaps nothing is moved as it is, unless it is this far undersize. */
#define SMALL_CHUNK_FRACTION 16

typedef struct Input
{
	DynRun run; /* a copy, since swaps replace the loaded manifest */
	DynRunCursor cursor;
} Input;

typedef struct Merge
{
	DynTablet *tablet;
	const DynMergePlan *plan;
	Input *inputs;
	List *moved; /* chunks of the inputs, in key order */
	DynRunWriter *writer;
	binaryheap *heap;
	DynBuffer key;
	DynFolder folder;
	DynReadStats stats;
} Merge;

static void
copy_inputs(Merge *merge)
{
	BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKREAD);

	merge->inputs = palloc(merge->plan->nruns * sizeof(Input));
	for (int i = 0; i < merge->plan->nruns; i++)
	{
		const DynRun *run = merge->plan->runs[i];
		DynChunk *chunks = palloc(run->nchunks * sizeof(DynChunk));
		Input *input = &merge->inputs[i];

		for (int j = 0; j < run->nchunks; j++)
			DynCopyChunk(&chunks[j], &run->chunks[j]);
		input->run = *run;
		input->run.chunks = chunks;
		DynRunCursorInit(&input->cursor, merge->tablet, &merge->stats);
		input->cursor.fetcher.strategy = strategy;
	}
}

static bool
can_move(const Merge *merge, const DynChunk *chunk)
{
	if (merge->plan->origin != DYN_ORIGIN_COMPACTION || chunk->clipped ||
		chunk->layout.size <
			merge->tablet->options.desired_chunk_size / SMALL_CHUNK_FRACTION)
		return false;

	for (int i = 0; i < merge->plan->nruns; i++)
	{
		const DynRun *other = merge->plan->runs[i];

		if (other->chunks->run != chunk->run && DynRunOverlaps(other, &chunk->range))
			return false;
	}
	return true;
}

static int
compare_chunk_keys(const ListCell *a, const ListCell *b)
{
	return DynSliceCompare(((const DynChunk *) lfirst(a))->range.lower,
						   ((const DynChunk *) lfirst(b))->range.lower);
}

static void
list_moved_chunks(Merge *merge)
{
	for (int i = 0; i < merge->plan->nruns; i++)
	{
		const DynRun *run = &merge->inputs[i].run;

		for (int j = 0; j < run->nchunks; j++)
		{
			if (can_move(merge, &run->chunks[j]))
				merge->moved =
					lappend(merge->moved, unconstify(DynChunk *, &run->chunks[j]));
		}
	}
	list_sort(merge->moved, compare_chunk_keys);
}

static bool
is_input(const void *arg, const DynChunk *chunk)
{
	const Merge *merge = arg;

	for (int i = 0; i < merge->plan->nruns; i++)
	{
		if (DynRunHasChunk(&merge->inputs[i].run, chunk))
			return true;
	}
	return false;
}

static bool
is_moved(const Merge *merge, const DynChunk *chunk)
{
	ListCell *cell;

	foreach (cell, merge->moved)
	{
		if (((const DynChunk *) lfirst(cell))->id == chunk->id)
			return true;
	}
	return false;
}

/* Replaces the inputs' keys below "next_key", or all if it is empty, with the output. */
static void
swap_in(Merge *merge, DynSlice next_key)
{
	DynTablet *tablet = merge->tablet;
	const DynRetention *retention = merge->plan->retention;
	DynKeyRange done = {.upper = next_key};
	DynManifest *manifest;
	uint64 bytes;

	DynFaultPoint("compaction_before_manifest");
	DynEnterJobContext();
	manifest = DynBeginEdit(&tablet->storage);
	for (int i = manifest->nchunks - 1; i >= 0; i--)
	{
		DynChunk *chunk = &manifest->chunks[i];

		if (!is_input(merge, chunk) || !DynRangesOverlap(&chunk->range, &done))
			continue;
		if (is_moved(merge, chunk))
			chunk->run = DynRunWriterId(merge->writer);
		else if (next_key.size == 0 || DynSliceCompare(chunk->range.upper, next_key) <= 0)
			DynManifestRemoveChunk(manifest, chunk);
		else
		{
			chunk->range.lower = next_key;
			chunk->clipped = true;
		}
	}
	bytes = DynRunWriterList(merge->writer, manifest);
	if (retention != NULL)
		DynRecordRetention(retention, manifest);
	DynCommitEdit(&tablet->storage, manifest);
	DynLeaveJobContext();

	DynCount(tablet->ref, DYN_COUNT_COMPACTED_BYTES, bytes);
	if (retention != NULL)
		DynCountInShard(tablet, merge->plan->shard, DYN_METRIC_COMPACTED_BYTES, bytes);
	DynFaultPoint("compaction_after_manifest");
}

/* binaryheap puts the greatest first. */
static int
compare_cursors(Datum a, Datum b, void *arg)
{
	const DynVersion *left = &((const DynRunCursor *) DatumGetPointer(a))->version;
	const DynVersion *right = &((const DynRunCursor *) DatumGetPointer(b))->version;
	int order = DynSliceCompare(left->key, right->key);

	return (order == 0 ? DynVersionIsNewer(left, right) : order < 0) ? 1 : -1;
}

static void
start_cursors(Merge *merge, const DynKeyRange *range)
{
	for (int i = 0; i < merge->plan->nruns; i++)
	{
		Input *input = &merge->inputs[i];

		DynRunCursorOpen(&input->cursor, input->run.chunks, input->run.nchunks, range);
		if (DynRunCursorIsOnVersion(&input->cursor,
									DynRunSeek(&input->cursor, range->lower)))
			binaryheap_add(merge->heap, PointerGetDatum(&input->cursor));
	}
}

/* Does somebody want all shards, or have so many runs come that those are more urgent? */
static bool
should_give_way(const Merge *merge)
{
	const DynManifest *manifest = merge->tablet->storage.manifest;

	return merge->plan->may_give_way &&
		   (manifest->shards[merge->plan->shard].nruns - merge->plan->nruns >
				DYN_MAX_QUIET_RUNS ||
			DynSharedJobIsAwaited(DYN_JOB_COMPACTION, merge->tablet->relid));
}

/* Rewrites a range that no chunk straddles. False if the merge has given way. */
static bool
rewrite_range(Merge *merge, const DynKeyRange *range)
{
	DynRetention *retention = merge->plan->retention;

	start_cursors(merge, range);
	while (!binaryheap_empty(merge->heap))
	{
		DynRunCursor *cursor =
			(DynRunCursor *) DatumGetPointer(binaryheap_first(merge->heap));
		bool is_new_key =
			!DynSliceEqual(cursor->version.key, DynBufferSlice(&merge->key));
		DynVersion version;

		DynPoll();
		DynRunLoadInJob(cursor);
		version = cursor->version;
		if (is_new_key)
		{
			DynFolderEndKey(&merge->folder);
			DynBufferSet(&merge->key, version.key);
		}
		if (is_new_key && DynRunWriterIsFull(merge->writer))
		{
			(void) DynRunWriterCut(merge->writer);
			swap_in(merge, version.key);
			if (should_give_way(merge))
				return false;
		}

		version.key = DynBufferSlice(&merge->key);
		if (retention != NULL)
			DynFolderAdd(&merge->folder, &version);
		else
			DynRunWriterAdd(merge->writer, &version, cursor->command);

		if (DynRunCursorIsOnVersion(cursor, DynRunNext(cursor)))
			binaryheap_replace_first(merge->heap, PointerGetDatum(cursor));
		else
			(void) binaryheap_remove_first(merge->heap);
	}
	DynFolderEndKey(&merge->folder);
	return true;
}

void
DynMergeRuns(DynTablet *tablet, const DynMergePlan *plan)
{
	Merge merge = {.tablet = tablet, .plan = plan};
	DynKeyRange range = {0};
	ListCell *cell;

	copy_inputs(&merge);
	list_moved_chunks(&merge);
	merge.writer = DynRunWriterCreate(tablet, plan->origin, plan->owner);
	if (plan->output_run != 0)
		DynRunWriterJoin(merge.writer, plan->output_run);
	merge.heap = binaryheap_allocate(plan->nruns, compare_cursors, NULL);
	DynBufferInit(&merge.key);
	if (plan->retention != NULL)
		DynFolderInit(&merge.folder, tablet, merge.writer, plan->retention,
					  plan->unflushed);
	merge.folder.is_input = is_input;
	merge.folder.merge = &merge;

	foreach (cell, merge.moved)
	{
		const DynChunk *moved = lfirst(cell);

		range.upper = moved->range.lower;
		if (DynSliceCompare(range.lower, range.upper) < 0 &&
			!rewrite_range(&merge, &range))
			return;
		if (DynRunWriterCut(merge.writer))
			swap_in(&merge, range.upper);
		range.lower = moved->range.upper;
	}

	range.upper = DynMakeSlice(NULL, 0);
	if (!rewrite_range(&merge, &range))
		return;
	(void) DynRunWriterCut(merge.writer);
	swap_in(&merge, range.upper);
}
