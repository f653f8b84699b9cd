/*
 * pending.c
 *	  Chunks that depend on a transaction whose fate the manifest does not record.
 */
#include "postgres.h"

#include "access/xlog.h"

#include "src/storage/lease.h"
#include "src/tablet/job.h"
#include "src/tablet/log_edit.h"
#include "src/tablet/log_store.h"
#include "src/tablet/pending.h"

static void
end_edit(DynTablet *tablet, DynManifest *manifest, bool is_changed)
{
	if (is_changed)
		DynCommitEdit(&tablet->storage, manifest);
	else
		DynCancelEdit(&tablet->storage);
	DynLeaveJobContext();
}

void
DynStampPending(DynTablet *tablet, DynXid xid, DynTimestamp timestamp)
{
	DynManifest *manifest;
	bool is_changed;

	DynEnterJobContext();
	manifest = DynBeginEdit(&tablet->storage);
	is_changed = DynStampTrims(manifest, xid, timestamp);
	for (int i = 0; i < manifest->nchunks; i++)
	{
		DynChunk *chunk = &manifest->chunks[i];

		if (DynChunkIsPending(chunk) && chunk->max_xid == xid)
		{
			chunk->min_timestamp = chunk->max_timestamp = timestamp;
			is_changed = true;
		}
	}
	end_edit(tablet, manifest, is_changed);
}

static void
settle(DynTablet *tablet)
{
	DynManifest *manifest;
	DynTimestamp now;
	DynXid asked = DYN_NO_XID;
	DynXid stamped = DYN_NO_XID;
	DynFate fate = DYN_FATE_RUNNING;
	bool is_changed;

	now = DynNewTimestamp();
	DynEnterJobContext();
	manifest = DynBeginEdit(&tablet->storage);
	is_changed = DynSettleTrims(manifest, now);

	/* Backward, because a removal moves the last chunk. */
	for (int i = manifest->nchunks - 1; i >= 0; i--)
	{
		DynChunk *chunk = &manifest->chunks[i];

		if (!DynChunkIsPending(chunk))
			continue;

		/* Asked once for a run, whose chunks must stay pending or not together. */
		if (chunk->pending_xid != asked)
			fate = DynXidFate(chunk->pending_xid);
		asked = chunk->pending_xid;
		if (fate == DYN_FATE_RUNNING)
			continue;

		/* Two transactions must not share a timestamp, so any other waits its turn. */
		if (fate == DYN_FATE_COMMITTED && chunk->versions > 0 &&
			chunk->max_timestamp == DYN_NO_TIMESTAMP)
		{
			if (stamped != DYN_NO_XID && stamped != chunk->max_xid)
				continue;
			stamped = chunk->max_xid;
			chunk->min_timestamp = chunk->max_timestamp = now;
		}

		/* Readers take the rows of a log's other chunks for durable. */
		if (fate == DYN_FATE_COMMITTED && DynIsLog(manifest))
			XLogFlush(DynCommitDurableAt(chunk->max_xid));
		is_changed = true;
		chunk->pending_xid = DYN_NO_XID;
		if (fate == DYN_FATE_ABORTED || chunk->versions == 0)
			DynManifestRemoveChunk(manifest, chunk);
	}
	end_edit(tablet, manifest, is_changed);
}

/* Will settling have to take a timestamp for rows of a log? */
static bool
lacks_log_timestamp(const DynManifest *manifest)
{
	for (int i = 0; i < manifest->nruns && DynIsLog(manifest); i++)
	{
		const DynChunk *chunk = manifest->runs[i].chunks;

		if (DynChunkIsPending(chunk) && chunk->max_timestamp == DYN_NO_TIMESTAMP)
			return true;
	}
	return false;
}

void
DynSettlePending(DynTablet *tablet)
{
	const DynManifest *manifest;

	DynStorageRefresh(&tablet->storage);
	manifest = tablet->storage.manifest;
	if (lacks_log_timestamp(manifest))
	{
		(void) DynLockJob(DYN_JOB_LOG_ORDER, tablet->relid, true);
		settle(tablet);
		DynUnlockJob(DYN_JOB_LOG_ORDER, tablet->relid);
	}
	else if (manifest->npending > 0 || DynHasPendingTrims(manifest, DYN_NO_XID))
		settle(tablet);
	DynPlaceChunks(tablet);
}

void
DynRaiseRetained(DynTablet *tablet, DynTimestamp timestamp)
{
	DynManifest *manifest;

	DynEnterJobContext();
	manifest = DynBeginEdit(&tablet->storage);
	manifest->retained_timestamp = Max(manifest->retained_timestamp, timestamp);
	end_edit(tablet, manifest, true);
}
