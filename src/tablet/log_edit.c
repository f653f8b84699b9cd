/*
 * log_edit.c
 *	  Changes to what the manifest says of logs.
 */
#include "postgres.h"

#include "access/xact.h"

#include "src/runtime/fault.h"
#include "src/tablet/job.h"
#include "src/tablet/log_edit.h"
#include "src/tablet/log_map.h"

typedef struct Placement
{
	uint64 chunk_id;
	DynLogPoint start;
} Placement;

void
DynEnsureLogs(DynTablet *tablet, int count)
{
	DynManifest *manifest;
	DynLogs *logs;

	if (likely(tablet->storage.manifest->logs.count >= count))
		return;

	DynEnterJobContext();
	manifest = DynBeginEdit(&tablet->storage);
	logs = &manifest->logs;
	logs->states = repalloc(logs->states, Max(count, logs->count) * sizeof(DynLogState));
	while (logs->count < count)
		logs->states[logs->count++] = (DynLogState){0};
	DynCommitEdit(&tablet->storage, manifest);
	DynLeaveJobContext();
}

void
DynStartLogs(DynTablet *tablet, const DynLogs *logs)
{
	DynManifest *manifest;

	DynEnterJobContext();
	manifest = DynBeginEdit(&tablet->storage);
	Assert(manifest->nchunks == 0);
	manifest->logs = *logs;
	DynCommitEdit(&tablet->storage, manifest);
	DynLeaveJobContext();
}

void
DynRemoveTrim(DynLogs *logs, int index)
{
	logs->ntrims--;
	memmove(&logs->trims[index], &logs->trims[index + 1],
			(logs->ntrims - index) * sizeof(DynTrim));
}

int
DynCountTrims(const DynManifest *manifest, int log)
{
	int count = 0;

	for (int i = 0; i < manifest->logs.ntrims; i++)
		count += manifest->logs.trims[i].log == log;
	return count;
}

void
DynAddTrims(DynTablet *tablet, const DynTrim *trims, int count)
{
	DynTrim owner = {.command = GetCurrentCommandId(true),
					 .xid = U64FromFullTransactionId(GetTopFullTransactionId()),
					 .pending_xid =
						 U64FromFullTransactionId(GetCurrentFullTransactionId())};
	DynManifest *manifest;
	DynLogs *logs;

	DynEnterJobContext();
	manifest = DynBeginEdit(&tablet->storage);
	logs = &manifest->logs;
	logs->trims = repalloc(logs->trims, (logs->ntrims + count) * sizeof(DynTrim));
	for (int i = 0; i < count; i++)
	{
		owner.log = trims[i].log;
		owner.count = trims[i].count;
		logs->trims[logs->ntrims++] = owner;
	}
	DynCommitEdit(&tablet->storage, manifest);
	DynLeaveJobContext();
	DynFaultPoint("trim_after_manifest");
}

static bool
is_pending_on(const DynTrim *trim, DynXid xid)
{
	return trim->pending_xid != DYN_NO_XID && (xid == DYN_NO_XID || trim->xid == xid);
}

bool
DynHasPendingTrims(const DynManifest *manifest, DynXid xid)
{
	for (int i = 0; i < manifest->logs.ntrims; i++)
	{
		if (is_pending_on(&manifest->logs.trims[i], xid))
			return true;
	}
	return false;
}

bool
DynStampTrims(DynManifest *manifest, DynXid xid, DynTimestamp timestamp)
{
	for (int i = 0; i < manifest->logs.ntrims; i++)
	{
		if (is_pending_on(&manifest->logs.trims[i], xid))
			manifest->logs.trims[i].timestamp = timestamp;
	}
	return DynHasPendingTrims(manifest, xid);
}

bool
DynSettleTrims(DynManifest *manifest, DynTimestamp now)
{
	bool is_changed = false;

	for (int i = manifest->logs.ntrims - 1; i >= 0; i--)
	{
		DynTrim *trim = &manifest->logs.trims[i];
		DynFate fate = is_pending_on(trim, DYN_NO_XID) ? DynXidFate(trim->pending_xid)
													   : DYN_FATE_RUNNING;

		if (fate == DYN_FATE_RUNNING)
			continue;
		is_changed = true;
		trim->pending_xid = DYN_NO_XID;
		if (trim->timestamp == DYN_NO_TIMESTAMP)
			trim->timestamp = now;
		if (fate == DYN_FATE_ABORTED)
			DynRemoveTrim(&manifest->logs, i);
	}
	return is_changed;
}

void
DynEndLogsAfterTrims(DynTablet *tablet)
{
	DynManifest *manifest;
	const DynLogs *logs;

	DynEnterJobContext();
	manifest = DynBeginEdit(&tablet->storage);
	logs = &manifest->logs;
	for (DynLogState *state = logs->states; state < logs->states + logs->count; state++)
		state->end.row = Max(state->end.row, state->trimmed);
	for (const DynTrim *trim = logs->trims; trim < logs->trims + logs->ntrims; trim++)
		logs->states[trim->log].end.row =
			Max(logs->states[trim->log].end.row, trim->count);
	DynCommitEdit(&tablet->storage, manifest);
	DynLeaveJobContext();
}

void
DynPlaceChunk(DynChunk *chunk, DynLogPoint place)
{
	chunk->is_placed = true;
	chunk->log = DynChunkFirstRow(chunk).log;
	chunk->place = place;
}

static void
list_placements(DynTablet *tablet, int log, DynBuffer *placements)
{
	DynLogMap map = DynMapLatestLog(tablet, log);

	for (int i = map.nplaced; i < DynLogPieceCount(&map); i++)
	{
		DynLogPiece piece = DynLogPieceAt(&map, i);
		Placement placement;

		if (piece.chunk == NULL || DynChunkIsPending(piece.chunk) ||
			piece.end.row > map.final_end.row)
			break;
		placement = (Placement){piece.chunk->id, piece.start};
		DynPutBytes(placements, &placement, sizeof(placement));
	}
}

/* None while a salvage has yet to read some chunk. */
static Bitmapset *
list_unplaced_logs(const DynManifest *manifest)
{
	Bitmapset *logs = NULL;

	for (int i = manifest->nplaced; i < manifest->nchunks; i++)
	{
		int log = DynChunkFirstRow(&manifest->chunks[i]).log;

		if (log < 0)
			return NULL;
		if (!DynChunkIsPending(&manifest->chunks[i]))
			logs = bms_add_member(logs, log);
	}
	return logs;
}

void
DynPlaceChunks(DynTablet *tablet)
{
	DynStorage *storage = &tablet->storage;
	DynManifest *manifest;
	DynBuffer placements;
	Bitmapset *logs;

	if (!DynIsLog(storage->manifest))
		return;

	DynEnterJobContext();
	DynBufferInit(&placements);
	logs = list_unplaced_logs(storage->manifest);
	for (int log = -1; (log = bms_next_member(logs, log)) >= 0;)
	{
		/* A salvaged manifest has forgotten their number. */
		DynEnsureLogs(tablet, log + 1);
		list_placements(tablet, log, &placements);
	}

	if (placements.size > 0)
	{
		DynFaultPoint("place_before_manifest");
		manifest = DynBeginEdit(storage);
		for (size_t i = 0; i < placements.size / sizeof(Placement); i++)
		{
			const Placement *placement = (const Placement *) placements.data + i;
			DynChunk *chunk = DynManifestFindChunk(manifest, placement->chunk_id);

			/* Another process may have been first. */
			if (chunk == NULL || chunk->is_placed)
				continue;
			DynPlaceChunk(chunk, placement->start);
			manifest->logs.states[chunk->log].end = DynChunkEndFrom(chunk, chunk->place);
		}
		DynCommitEdit(storage, manifest);
	}
	DynLeaveJobContext();
}
