/*
 * run_source.c
 *	  Scans a run of chunks.
 */
#include "postgres.h"

#include "src/tablet/source.h"

/* After this many versions of one key, seeking past the rest is cheaper. */
#define MAX_STEPS 16

/* A long scan must not wipe the cache out. */
#define CACHEABLE_BLOCKS 64

typedef struct RunSource
{
	DynSource source;
	DynRunCursor cursor;
	DynAuthor author;
	bool is_started;
	DynCursorStatus status; /* of the cursor's last move */
	DynBuffer key;			/* the current one */
	DynBuffer value;		/* going backward, the cursor has left it behind */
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
	DynCandidate candidate;

	DynCandidateInChunk(&candidate, &self->cursor, self->author);
	if (!DynViewSees(self->source.plan->view, &candidate))
		return false;
	self->source.version = candidate.version;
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

static DynCursorStatus
advance_forward(DynSource *source)
{
	RunSource *self = (RunSource *) source;

	if (self->is_started)
		skip_current_key(self);
	else
		self->status = DynRunSeek(&self->cursor, source->plan->range.lower);
	self->is_started = true;

	for (; self->status == DYN_CURSOR_OK; self->status = DynRunNext(&self->cursor))
	{
		if (DynIsPastRange(source->plan, self->cursor.version.key))
			return DYN_CURSOR_END;
		if (take_if_in_view(self))
			break;
	}
	return self->status;
}

static bool
copy_if_in_view(RunSource *self)
{
	DynVersion *version = &self->source.version;

	if (!take_if_in_view(self))
		return false;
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
	DynRunCursorInit(&self->cursor, &plan->tablet->storage, plan->stats);
	DynBufferInit(&self->key);
	DynBufferInit(&self->value);
	return &self->source;
}

void
DynOpenRunSource(DynSource *source, const DynRun *run, DynAuthor author)
{
	RunSource *self = (RunSource *) source;

	source->advance = source->plan->backward ? advance_backward : advance_forward;
	DynRunCursorOpen(&self->cursor, run->chunks, run->nchunks, &source->plan->range);
	self->cursor.cacheable_blocks = CACHEABLE_BLOCKS;
	self->author = author;
	self->is_started = false;
}
