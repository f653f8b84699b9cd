/*
 * pending.c
 *	  Chunks that depend on a transaction whose fate the manifest does not record.
 */
#include "postgres.h"

#include "src/storage/lease.h"
#include "src/tablet/job.h"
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
	bool is_changed = false;

	DynEnterJobContext();
	manifest = DynBeginEdit(&tablet->storage);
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

void
DynSettlePending(DynTablet *tablet)
{
	DynManifest *manifest;
	DynTimestamp now;
	DynXid asked = DYN_NO_XID;
	DynXid stamped = DYN_NO_XID;
	DynFate fate = DYN_FATE_RUNNING;
	bool is_changed = false;

	DynStorageRefresh(&tablet->storage);
	if (tablet->storage.manifest->npending == 0)
		return;

	now = DynNewTimestamp();
	DynEnterJobContext();
	manifest = DynBeginEdit(&tablet->storage);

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
		is_changed = true;
		chunk->pending_xid = DYN_NO_XID;
		if (fate == DYN_FATE_ABORTED || chunk->versions == 0)
			DynManifestRemoveChunk(manifest, chunk);
	}
	end_edit(tablet, manifest, is_changed);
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
