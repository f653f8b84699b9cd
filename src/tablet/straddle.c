/*
 * straddle.c
 *	  Cuts the chunks that reach across pivots into views.
 *
 * Readers do not mind such a chunk, but no compaction takes it. A reshard cuts those
 * that it finds. One that was pending then, or being written, is cut by the first
 * compaction that meets it. Cutting reads two blocks for each view, and writes none.
 */
#include "postgres.h"

#include "nodes/pg_list.h"

#include "src/runtime/fault.h"
#include "src/storage/runs.h"
#include "src/tablet/job.h"
#include "src/tablet/run_cursor.h"
#include "src/tablet/straddle.h"

typedef struct Cut
{
	DynChunk chunk;
	DynBuffer views; /* an array of DynChunk */
} Cut;

static bool
straddles(const DynChunk *chunk, const DynManifest *layout)
{
	DynSlice pivot =
		DynShardRange(layout, DynShardOfKey(layout, chunk->range.lower)).upper;

	return pivot.size > 0 && DynSliceCompare(pivot, chunk->range.upper) < 0;
}

/* Each view reaches from its first key to its last. False if the chunk has gone. */
static bool
find_views(DynRunCursor *cursor, Cut *cut, const DynManifest *layout)
{
	static const DynKeyRange everything;
	DynCursorStatus status;

	DynRunCursorOpen(cursor, &cut->chunk, 1, &everything);
	for (status = DynRunSeek(cursor, everything.lower); status == DYN_CURSOR_OK;
		 status = DynRunNext(cursor))
	{
		DynChunk view = cut->chunk;
		double start = DynChunkCursorTell(cursor->cursor, false);
		double share;
		DynBuffer upper;

		view.range.lower = DynCopySlice(cursor->version.key);
		if (DynRunSeekBefore(
				cursor,
				DynShardRange(layout, DynShardOfKey(layout, view.range.lower)).upper) !=
			DYN_CURSOR_OK)
			return false;
		share = (DynChunkCursorTell(cursor->cursor, true) - start) * DYN_WHOLE_SHARE;

		DynBufferInit(&upper);
		DynBufferSet(&upper, cursor->version.key);
		DynPutByte(&upper, 0);
		view.range.upper = DynBufferSlice(&upper);
		view.clipped = true;
		view.share = (uint32) Max(Min(share, DYN_WHOLE_SHARE), 1);
		DynPutBytes(&cut->views, &view, sizeof(view));
	}
	return status == DYN_CURSOR_END;
}

/* The compaction of a neighboring shard may have got there first. */
static void
list_views(DynStorage *storage, const List *cuts)
{
	DynManifest *manifest = DynBeginEdit(storage);
	ListCell *cell;

	foreach (cell, cuts)
	{
		const Cut *cut = lfirst(cell);
		DynChunk *whole = DynManifestFindView(manifest, &cut->chunk);

		if (whole == NULL)
			continue;
		DynManifestRemoveChunk(manifest, whole);
		for (size_t i = 0; i < cut->views.size / sizeof(DynChunk); i++)
			DynManifestAddChunk(manifest, (const DynChunk *) cut->views.data + i);
	}
	DynCommitEdit(storage, manifest);
}

bool
DynCutStraddlers(DynTablet *tablet, const DynManifest *subject, const DynManifest *layout)
{
	DynReadStats stats = {0};
	DynRunCursor cursor;
	bool has_straddlers = false;
	List *cuts = NIL;

	DynEnterJobContext();
	DynRunCursorInit(&cursor, tablet, &stats);
	for (int i = 0; i < subject->nchunks; i++)
	{
		const DynChunk *chunk = &subject->chunks[i];
		Cut *cut;

		if (DynChunkIsPending(chunk) || !straddles(chunk, layout))
			continue;
		has_straddlers = true;
		cut = palloc(sizeof(Cut));
		DynCopyChunk(&cut->chunk, chunk);
		DynBufferInit(&cut->views);
		if (find_views(&cursor, cut, layout))
			cuts = lappend(cuts, cut);
	}
	if (cuts != NIL)
	{
		DynFaultPoint("cut_before_manifest");
		list_views(&tablet->storage, cuts);
	}
	DynLeaveJobContext();
	return has_straddlers;
}
