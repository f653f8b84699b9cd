/*
 * log_compaction.c
 *	  Frees the chunks that logs no longer need, and joins small ones.
 */
#include "postgres.h"

#include "src/runtime/clock.h"
#include "src/runtime/fault.h"
#include "src/runtime/progress.h"
#include "src/storage/annex.h"
#include "src/storage/lease.h"
#include "src/tablet/cutoff.h"
#include "src/tablet/flush.h"
#include "src/tablet/garbage.h"
#include "src/tablet/job.h"
#include "src/tablet/log_compaction.h"
#include "src/tablet/log_edit.h"
#include "src/tablet/log_map.h"
#include "src/tablet/pending.h"
#include "src/tablet/policy.h"
#include "src/tablet/run_cursor.h"
#include "src/tablet/run_writer.h"
#include "src/tablet/snapshot.h"

/* Larger chunks stay apart, so that a trim soon frees some. */
#define MAX_SMALL_CHUNK ((uint64) 1024 * 1024)
#define JOIN_WIDTH 8

/* Placed chunks that follow each other. */
typedef struct Stretch
{
	const DynChunk *chunks;
	int count;
} Stretch;

static uint64
end_row(const DynChunk *chunk)
{
	return DynChunkEndFrom(chunk, chunk->place).row;
}

static bool
frees_chunk(const DynManifest *manifest, int log, uint64 trimmed)
{
	const DynChunk *chunks;

	return DynPlacedChunks(manifest, log, &chunks) > 0 && end_row(chunks) <= trimmed;
}

/* History before a trim lasts for min_data_ttl, unless keeping it costs too much. */
static bool
is_urgent(const DynManifest *manifest, const DynTrim *trim)
{
	return frees_chunk(manifest, trim->log, trim->count) ||
		   DynCountTrims(manifest, trim->log) > DYN_MAX_QUIET_TRIMS;
}

static bool
apply_trims(DynManifest *manifest, const DynRetention *retention, DynTimestamp pinned)
{
	DynLogs *logs = &manifest->logs;
	int ntrims = logs->ntrims;

	for (int i = 0; i < logs->ntrims;)
	{
		const DynTrim *trim = &logs->trims[i];
		DynLogState *state = &logs->states[trim->log];

		if (trim->pending_xid != DYN_NO_XID || trim->xid >= retention->horizon ||
			trim->timestamp > pinned ||
			(trim->timestamp > retention->cutoff && !is_urgent(manifest, trim)))
		{
			i++;
			continue;
		}
		state->trimmed = Max(state->trimmed, trim->count);
		manifest->retained_timestamp = Max(manifest->retained_timestamp, trim->timestamp);
		manifest->forgotten_xid = Max(manifest->forgotten_xid, trim->xid);
		DynRemoveTrim(logs, i);
	}
	return logs->ntrims < ntrims;
}

static void
trim_expired_chunks(DynManifest *manifest, int log, DynRetention *retention)
{
	DynLogState *state = &manifest->logs.states[log];
	const DynChunk *chunks;
	int count = DynPlacedChunks(manifest, log, &chunks);

	for (int i = 0; i < count; i++)
	{
		DynTimestamp end = DynChunkEnd(&chunks[i], &retention->expiry);

		if (end_row(&chunks[i]) <= DynFirstKeptRow(state))
			continue;
		if (end > retention->cutoff || chunks[i].max_xid >= retention->horizon)
			break;
		state->expired = end_row(&chunks[i]);
		retention->forgotten_xid = Max(retention->forgotten_xid, chunks[i].max_xid);
		retention->expired = Max(retention->expired, end);
		DynRecordRetention(retention, manifest);
	}
}

static bool
free_chunks(DynTablet *tablet)
{
	DynRetention retention;
	DynTimestamp pinned;
	DynManifest *manifest;
	bool is_changed;

	DynStartRetention(tablet, &retention);
	pinned = DynOldestPinned(tablet->options.table_id);

	DynFaultPoint("compaction_before_manifest");
	manifest = DynBeginEdit(&tablet->storage);
	is_changed = apply_trims(manifest, &retention, pinned);
	for (int log = 0; log < manifest->logs.count; log++)
		trim_expired_chunks(manifest, log, &retention);

	/* Backward, because a removal moves the last chunk. */
	for (int i = manifest->nplaced - 1; i >= 0; i--)
	{
		DynChunk *chunk = &manifest->chunks[i];

		if (end_row(chunk) > DynFirstKeptRow(&manifest->logs.states[chunk->log]))
			continue;
		DynManifestRemoveChunk(manifest, chunk);
		is_changed = true;
	}

	if (!is_changed)
	{
		DynCancelEdit(&tablet->storage);
		return false;
	}
	DynCommitEdit(&tablet->storage, manifest);
	DynFaultPoint("compaction_after_manifest");
	return true;
}

static uint64
size_with_hunks(const DynChunk *chunk)
{
	return chunk->layout.size + DynHunkBytes(chunk);
}

/* Is it part of a stretch that starts with "first" and has "bytes" so far? */
static bool
can_join(const DynChunk *first, const DynChunk *chunk, uint64 bytes, uint64 limit)
{
	return size_with_hunks(chunk) < limit && bytes < limit * JOIN_WIDTH &&
		   (chunk == first ||
			(chunk->log == first->log && chunk->place.row == end_row(chunk - 1)));
}

/*
 * The first chunk must not outweigh the rest, so that a row is rewritten only a few
 * times. A forced compaction takes what was written before "forced".
 */
static Stretch
choose_stretch(const DynTablet *tablet, DynTimestamp forced)
{
	const DynManifest *manifest = tablet->storage.manifest;
	const DynChunk *end = manifest->chunks + manifest->nplaced;
	uint64 limit = Min(MAX_SMALL_CHUNK, tablet->options.desired_chunk_size / JOIN_WIDTH);

	for (const DynChunk *first = manifest->chunks; first < end; first++)
	{
		uint64 bytes = 0;
		int count = 0;

		for (; first + count < end && can_join(first, first + count, bytes, limit);
			 count++)
			bytes += size_with_hunks(first + count);
		if (first->id < forced)
			return (Stretch){first, Max(count, 1)};
		if (tablet->options.format.shape != NULL &&
			DynRewriteReason(manifest, first) != DYN_ORIGIN_COUNT)
			return (Stretch){first, 1};
		if (count >= JOIN_WIDTH && size_with_hunks(first) <= bytes / 4)
			return (Stretch){first, count};
	}
	return (Stretch){0};
}

static void
copy_rows(DynTablet *tablet, DynRunWriter *writer, const DynChunk *chunk, uint64 trimmed)
{
	static const DynKeyRange everything;
	DynLogPoint stored = DynChunkFirstRow(chunk).start;
	DynReadStats stats = {0};
	DynRunCursor cursor;

	DynRunCursorInit(&cursor, tablet, &stats);
	DynRunCursorOpen(&cursor, chunk, 1, &everything);
	for (DynCursorStatus status = DynRunSeek(&cursor, everything.lower);
		 DynRunCursorIsOnVersion(&cursor, status); status = DynRunNext(&cursor))
	{
		DynLogKey key = DynDecodeLogKey(cursor.version.key);
		DynLogKeyBytes bytes;
		DynVersion version;

		DynRunLoadInJob(&cursor);
		version = cursor.version;
		key.start = DynShiftPoint(key.start, stored, chunk->place);
		version.key = DynEncodeLogKey(key, &bytes);
		version.sequence = 0;
		if (key.start.row >= trimmed)
			DynRunWriterAdd(writer, &version, InvalidCommandId);
	}
}

/* The new chunks' keys hold their places. */
static void
rewrite(DynTablet *tablet, Stretch stretch, DynChunkOrigin origin)
{
	uint64 trimmed =
		DynFirstKeptRow(&tablet->storage.manifest->logs.states[stretch.chunks->log]);
	DynChunk *inputs = palloc(stretch.count * sizeof(DynChunk));
	DynRunWriter *writer;
	DynManifest *manifest;
	uint64 bytes;
	int first_new;

	for (int i = 0; i < stretch.count; i++)
		DynCopyChunk(&inputs[i], &stretch.chunks[i]);
	writer = DynRunWriterCreate(tablet, origin, NULL);
	for (int i = 0; i < stretch.count; i++)
		copy_rows(tablet, writer, &inputs[i], trimmed);
	(void) DynRunWriterCut(writer);

	DynFaultPoint("compaction_before_manifest");
	manifest = DynBeginEdit(&tablet->storage);
	for (int i = 0; i < stretch.count; i++)
		DynManifestRemoveChunk(manifest, DynManifestFindChunk(manifest, inputs[i].id));
	first_new = manifest->nchunks;
	bytes = DynRunWriterList(writer, manifest);
	for (int i = first_new; i < manifest->nchunks; i++)
		DynPlaceChunk(&manifest->chunks[i], DynChunkFirstRow(&manifest->chunks[i]).start);
	DynCommitEdit(&tablet->storage, manifest);
	DynFaultPoint("compaction_after_manifest");

	DynProgressEnd();
	DynCount(tablet->ref, DYN_COUNT_COMPACTIONS, 1);
	DynCount(tablet->ref, DYN_COUNT_COMPACTED_BYTES, bytes);
}

/* A chunk cannot be placed while rows before it are in a dynamic store. */
static bool
awaits_flush(const DynManifest *manifest)
{
	return manifest->nruns - manifest->npending >= DYN_MIN_MERGE_WIDTH;
}

bool
DynCompactLogs(DynTablet *tablet, bool is_forced)
{
	DynTimestamp forced = is_forced ? DynNewTimestamp() : DYN_NO_TIMESTAMP;
	bool has_worked;
	DynChunkOrigin origin;
	Stretch stretch;

	DynSettlePending(tablet);
	if (awaits_flush(tablet->storage.manifest))
		(void) DynFlushOldest(tablet, false);

	DynEnterJobContext();
	has_worked = free_chunks(tablet);
	DynLeaveJobContext();
	do
	{
		stretch = choose_stretch(tablet, forced);
		if (stretch.count == 0)
			break;
		origin = DynRewriteReason(tablet->storage.manifest, stretch.chunks);
		if (origin == DYN_ORIGIN_COUNT)
			origin = is_forced ? DYN_ORIGIN_FORCED : DYN_ORIGIN_COMPACTION;
		DynEnterJobContext();
		rewrite(tablet, stretch, origin);
		DynLeaveJobContext();
		has_worked = true;
	} while (is_forced);
	return has_worked;
}

DynTimestamp
DynLogCompactionDue(const DynTablet *tablet)
{
	const DynManifest *manifest = tablet->storage.manifest;
	DynTimestamp now = DynClockTick(DYN_NO_TIMESTAMP);
	DynTimestamp pinned = DynOldestSnapshot(tablet->options.table_id);
	int64 min_ttl = tablet->options.history.min_ttl;
	DynTimestamp due = awaits_flush(manifest) ? now : DYN_MAX_TIMESTAMP;
	DynExpiry expiry;

	for (int i = 0; i < manifest->logs.ntrims; i++)
	{
		const DynTrim *trim = &manifest->logs.trims[i];

		if (trim->pending_xid == DYN_NO_XID && trim->timestamp <= pinned)
			due = Min(due, DynTimestampPlus(trim->timestamp,
											is_urgent(manifest, trim) ? 0 : min_ttl));
	}

	for (int i = 0; i < manifest->nplaced; i++)
	{
		if (DynRewriteReason(manifest, &manifest->chunks[i]) != DYN_ORIGIN_COUNT)
			due = Min(due, now);
	}

	DynExpiryInit(&expiry, manifest, &tablet->options);
	for (int log = 0; log < manifest->logs.count; log++)
	{
		const DynChunk *chunks;
		DynTimestamp end = DynPlacedChunks(manifest, log, &chunks) > 0
							   ? DynChunkEnd(chunks, &expiry)
							   : DYN_MAX_TIMESTAMP;

		if (end <= pinned)
			due = Min(due, DynTimestampPlus(end, min_ttl));
	}
	return due;
}
