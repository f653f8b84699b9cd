/*
 * run_source.c
 *	  Scans a run of chunks.
 */
#include "postgres.h"

#include "src/runtime/settings.h"
#include "src/tablet/source.h"

/* After this many versions of one key, seeking past the rest is cheaper. */
#define MAX_STEPS 16

/* A long scan must not wipe the cache out. */
#define CACHEABLE_BLOCKS 64

/* About a quarter of the cache, at 4 kB each. */
#define CACHEABLE_COLUMN_BLOCKS (dyn_cache_size_kb / 16)

typedef struct RunSource
{
	DynSource source;
	DynRunCursor cursor;
	DynAuthor author;
	bool is_started;
	DynCursorStatus status; /* of the cursor's last move */
	DynBuffer key;			/* the current one */
	DynBuffer value;		/* going backward, the cursor has left it behind */
	DynBuffer start;		/* where to start after a batch; otherwise empty */
	DynBuffer declined;		/* the end of the last stride that gave no batch */
} RunSource;

static bool
is_on_current_key(const RunSource *self)
{
	return self->status == DYN_CURSOR_OK &&
		   DynSliceEqual(self->cursor.version.key, DynBufferSlice(&self->key));
}

/* Makes the cursor's version the source's, if it is in view. */
static bool
take_if_in_view(RunSource *self)
{
	DynSource *source = &self->source;
	const DynChunk *chunk = self->cursor.chunk;
	DynCandidate candidate;

	DynCandidateInChunk(&candidate, &self->cursor, self->author);
	if (!DynViewSees(self->source.plan->view, &candidate))
		return false;
	source->version = candidate.version;
	source->is_excluded = chunk->layout.kind == DYN_CHUNK_COLUMNS &&
						  DynChunkCursorIsExcluded(self->cursor.cursor);
	if (source->is_excluded)
	{
		source->version.tag = DYN_VERSION_TOMBSTONE;
		source->version.value = DynMakeSlice(NULL, 0);
	}
	source->is_incomplete =
		(chunk->layout.kind == DYN_CHUNK_COLUMNS || chunk->nuses > 0) &&
		DynTagKind(source->version.tag) == DYN_VERSION_ROW;
	return true;
}

static void
skip_current_key(RunSource *self)
{
	DynBufferSet(&self->key, self->cursor.version.key);
	for (int steps = 0; steps < MAX_STEPS; steps++)
	{
		self->status = DynRunNext(&self->cursor);
		if (!is_on_current_key(self))
			return;
	}
	DynPutByte(&self->key, 0);
	self->status = DynRunSeek(&self->cursor, DynBufferSlice(&self->key));
}

static inline DynCursorStatus
find_next_in_view(RunSource *self)
{
	for (; self->status == DYN_CURSOR_OK; self->status = DynRunNext(&self->cursor))
	{
		if (DynIsPastRange(self->source.plan, self->cursor.version.key))
			return DYN_CURSOR_END;
		if (take_if_in_view(self))
			break;
	}
	return self->status;
}

static DynCursorStatus
advance_forward(DynSource *source)
{
	RunSource *self = (RunSource *) source;

	if (self->is_started)
		skip_current_key(self);
	else
		self->status =
			DynRunSeek(&self->cursor, self->start.size > 0 ? DynBufferSlice(&self->start)
														   : source->plan->range.lower);
	self->is_started = true;
	return find_next_in_view(self);
}

DynCursorStatus
DynSkipExcluded(DynSource *source, DynSlice bound)
{
	RunSource *self = (RunSource *) source;

	if (source->plan->backward || !DynChunkCursorCanSkip(self->cursor.cursor, bound))
		return source->advance(source);
	self->status = DynRunSkip(&self->cursor, bound);
	return find_next_in_view(self);
}

bool
DynMayOpenBatch(DynSource *source, DynSlice *end)
{
	RunSource *self = (RunSource *) source;

	if (self->cursor.chunk->layout.kind != DYN_CHUNK_COLUMNS ||
		DynSliceCompare(source->version.key, DynBufferSlice(&self->declined)) < 0)
		return false;
	*end = DynChunkCursorStride(self->cursor.cursor)->end;
	return true;
}

/* A chunk's last stride ends above its keys, but a view of it may end before. */
void
DynDeclineBatch(DynSource *source)
{
	RunSource *self = (RunSource *) source;
	DynSlice end = DynChunkCursorStride(self->cursor.cursor)->end;
	DynSlice upper = self->cursor.chunk->range.upper;

	DynBufferSet(&self->declined, DynSliceCompare(end, upper) < 0 ? end : upper);
}

static DynCursorStatus
open_batch(RunSource *self, DynColumnBatch *batch, const DynView *view, uint32 first)
{
	const DynScanPlan *plan = self->source.plan;
	DynCursorStatus status = DynOpenColumnBatch(batch, &self->cursor, view, self->author,
												first, plan->range.upper);

	plan->stats->batches += status == DYN_CURSOR_OK && batch->live != NULL;
	if (status == DYN_CURSOR_END)
		DynDeclineBatch(&self->source);
	return status;
}

DynCursorStatus
DynBatchFromSource(DynSource *source, DynColumnBatch *batch, const DynView *view,
				   bool with_current)
{
	RunSource *self = (RunSource *) source;

	return open_batch(self, batch, view,
					  DynChunkCursorStride(self->cursor.cursor)->row + !with_current);
}

DynCursorStatus
DynFollowBatch(DynSource *source, DynColumnBatch *batch)
{
	RunSource *self = (RunSource *) source;
	DynCursorStatus status = DYN_CURSOR_END;

	DynBufferSet(&self->start, DynBufferSlice(&batch->end_key));
	self->is_started = source->is_excluded = false;
	if (batch->ends_stride &&
		!DynIsPastRange(source->plan, DynBufferSlice(&self->start)) &&
		DynSliceCompare(DynBufferSlice(&self->start), self->cursor.chunk->range.upper) <
			0)
		status = DynRunCheck(&self->cursor, DynChunkCursorTurn(self->cursor.cursor));
	return status == DYN_CURSOR_OK ? open_batch(self, batch, batch->view, 0) : status;
}

static bool
load_row(RunSource *self)
{
	if (!DynRunLoad(&self->cursor))
		return false;
	self->source.version.value = self->cursor.version.value;
	return true;
}

bool
DynCompleteSource(DynSource *source)
{
	RunSource *self = (RunSource *) source;

	source->is_incomplete = false;
	return (source->plan->backward || load_row(self)) &&
		   DynCompleteRow(&self->cursor.fetcher, source->plan->scope,
						  &source->version.value);
}

/* Sets the status if the chunk has gone. */
static bool
copy_if_in_view(RunSource *self)
{
	DynVersion *version = &self->source.version;

	if (!take_if_in_view(self))
		return false;
	if (self->source.is_incomplete && !load_row(self))
		self->status = DYN_CURSOR_GONE;
	else
		DynBufferSet(&self->value, version->value);
	version->key = DynBufferSlice(&self->key);
	version->value = DynBufferSlice(&self->value);
	return true;
}

/* Passes over the current key from its oldest version; true if one was in view. */
static bool
pass_key_backward(RunSource *self)
{
	DynSlice key = DynBufferSlice(&self->key);
	bool found = false;

	for (int steps = 0; steps < MAX_STEPS; steps++)
	{
		found |= copy_if_in_view(self);
		if (self->status == DYN_CURSOR_OK)
			self->status = DynRunPrev(&self->cursor);
		if (!is_on_current_key(self))
			return found;
	}

	self->status = DynRunSeek(&self->cursor, key);
	while (is_on_current_key(self) && !(found = copy_if_in_view(self)))
		self->status = DynRunNext(&self->cursor);
	if (self->status != DYN_CURSOR_GONE)
		self->status = DynRunSeekBefore(&self->cursor, key);
	return found;
}

static DynCursorStatus
advance_backward(DynSource *source)
{
	RunSource *self = (RunSource *) source;

	if (!self->is_started)
		self->status = DynRunSeekBefore(&self->cursor, source->plan->range.upper);
	self->is_started = true;

	while (self->status == DYN_CURSOR_OK)
	{
		if (DynIsPastRange(source->plan, self->cursor.version.key))
			return DYN_CURSOR_END;
		DynBufferSet(&self->key, self->cursor.version.key);
		if (pass_key_backward(self) && self->status != DYN_CURSOR_GONE)
			return DYN_CURSOR_OK;
	}
	return self->status;
}

DynSource *
DynCreateRunSource(const DynScanPlan *plan)
{
	RunSource *self = palloc0(sizeof(RunSource));

	self->source.plan = plan;
	DynRunCursorInit(&self->cursor, plan->tablet, plan->stats);
	DynBufferInit(&self->key);
	DynBufferInit(&self->value);
	DynBufferInit(&self->start);
	DynBufferInit(&self->declined);
	return &self->source;
}

void
DynOpenRunSource(DynSource *source, const DynRun *run, DynAuthor author)
{
	RunSource *self = (RunSource *) source;

	source->advance = source->plan->backward ? advance_backward : advance_forward;
	DynRunCursorOpen(&self->cursor, run->chunks, run->nchunks, &source->plan->range);
	DynChunkCursorSetScope(self->cursor.cursor, source->plan->scope);
	self->cursor.fetcher.cacheable_blocks = run->chunks->layout.kind == DYN_CHUNK_COLUMNS
												? CACHEABLE_COLUMN_BLOCKS
												: CACHEABLE_BLOCKS;
	self->author = author;
	self->start.size = self->declined.size = 0;
	self->is_started = source->is_excluded = false;
}
