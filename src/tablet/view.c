/*
 * view.c
 *	  Which versions a reader sees.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/transam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "storage/predicate.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "src/runtime/clock.h"
#include "src/storage/lease.h"
#include "src/tablet/pending.h"
#include "src/tablet/replay.h"
#include "src/tablet/view.h"

static char *
describe_timestamp(DynTimestamp timestamp)
{
	if (timestamp == DYN_NO_TIMESTAMP)
		return "its creation";
	return psprintf("%llu (%s)", (unsigned long long) timestamp,
					timestamptz_to_str(DynTimestampToTime(timestamp)));
}

static int
errdetail_range(const DynStorage *storage, DynTimestamp last)
{
	return errdetail("The table can be read from %s up to %s.",
					 describe_timestamp(storage->manifest->retained_timestamp),
					 describe_timestamp(last));
}

static void
reject_future(DynTimestamp timestamp, const DynStorage *storage)
{
	DynTimestamp readable = DynReadableTimestamp();

	if (RecoveryInProgress())
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg("timestamp %llu has not reached this standby yet",
					(unsigned long long) timestamp),
			 errdetail_range(storage, readable),
			 errhint(
				 "Wait for replay. If the primary is idle, call dyntable.generate_timestamp() there.")));
	ereport(ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg("timestamp %llu is in the future", (unsigned long long) timestamp),
			 errdetail_range(storage, readable)));
}

static void
reject_too_old(DynTimestamp timestamp, const DynStorage *storage)
{
	DynTimestamp readable = DynReadableTimestamp();

	ereport(
		ERROR,
		(errcode(ERRCODE_TOO_OLD),
		 errmsg("timestamp %llu is too old for dynamic table \"%s\"",
				(unsigned long long) timestamp, DynTableName(storage)),
		 errdetail_range(storage, readable),
		 errhint(
			 "To keep history longer, raise the option min_data_ttl or create a snapshot.")));
}

DynTimestamp
DynChunkOnlyTimestamp(DynTablet *tablet, DynTimestamp wanted)
{
	DynTimestamp last = DynUnflushedTimestamp(tablet) - 1;
	const DynStorage *storage = &tablet->storage;

	if (last < Max(storage->manifest->retained_timestamp, DYN_NO_TIMESTAMP + 1))
		ereport(
			ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg(
				 "the chunks of dynamic table \"%s\" are complete at no retained timestamp",
				 DynTableName(storage)),
			 errhint(
				 "Run dyntable.flush(), or RESET dyntable.enable_dynamic_store_read.")));
	if (wanted > last)
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg("timestamp %llu is too new for the chunks of dynamic table \"%s\"",
					(unsigned long long) wanted, DynTableName(storage)),
			 errdetail_range(storage, last),
			 errhint(
				 "Run dyntable.flush(), or RESET dyntable.enable_dynamic_store_read.")));
	return wanted != DYN_NO_TIMESTAMP ? wanted : last;
}

void
DynViewInit(DynView *view, Relation rel, Snapshot snapshot, DynTimestamp timestamp)
{
	*view = (DynView){.rel = rel, .timestamp = timestamp};
	if (timestamp != DYN_NO_TIMESTAMP)
	{
		DynClockPinRead(timestamp);
		if (!DynTryAwaitTimestamp(timestamp))
			reject_future(timestamp, &DynTabletOpen(rel, NULL)->storage);
		return;
	}

	if (snapshot->snapshot_type != SNAPSHOT_MVCC)
		elog(ERROR, "dynamic tables can only be read under an MVCC snapshot");
	view->snapshot = snapshot;
	view->xmax = DynWidenXid(snapshot->xmax);
	view->xmin = view->xmax - (TransactionId) (snapshot->xmax - snapshot->xmin);
	view->is_serializable =
		IsolationIsSerializable() && CheckForSerializableConflictOutNeeded(rel, snapshot);
}

void
DynViewInitExpiry(DynView *view, const DynTablet *tablet)
{
	const DynManifest *manifest = tablet->storage.manifest;
	DynTimestamp floor = manifest->expired_timestamp;

	DynExpiryInit(&view->expiry, manifest, &tablet->options);
	if (view->snapshot == NULL)
		view->expiry_time = view->timestamp;
	else
		view->expiry_time =
			view->expiry.nrules > 0 ? DynExpiryTime(floor) : DynClockExpiryTime();
}

/*
 * A primary spares the snapshots that it knows of, which need not include a
 * standby's. What it has forgotten had committed, so a transaction that is still
 * open, perhaps in another database, is no reason to fail.
 */
static bool
may_miss_forgotten_commit(const DynView *view, DynXid forgotten)
{
	const SnapshotData *snapshot = view->snapshot;

	if (snapshot == NULL || view->xmin > forgotten || !snapshot->takenDuringRecovery)
		return false;
	if (view->xmax <= forgotten)
		return true;

	/* During recovery a snapshot lists all running transactions in subxip. */
	for (int i = 0; i < snapshot->subxcnt; i++)
	{
		if (TransactionIdPrecedesOrEquals(snapshot->subxip[i],
										  (TransactionId) forgotten) &&
			TransactionIdDidCommit(snapshot->subxip[i]))
			return true;
	}
	return false;
}

void
DynViewCheckRetention(const DynView *view, const DynStorage *storage)
{
	const DynManifest *manifest = storage->manifest;
	DynTimestamp oldest = view->since != DYN_NO_TIMESTAMP ? view->since : view->timestamp;

	if (view->snapshot == NULL && oldest < manifest->retained_timestamp)
		reject_too_old(oldest, storage);

	/*
	 * A primary spares the times that it knows of. For an index, see
	 * DynIndexCanAnswer.
	 */
	if (view->expiry_time != DYN_NO_TIMESTAMP &&
		view->expiry_time < manifest->expired_timestamp && RecoveryInProgress())
		ereport(
			ERROR,
			(errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			 errmsg("canceling statement due to conflict with recovery"),
			 errdetail(
				 "Compaction of dynamic table \"%s\" has removed rows that expired after the transaction began.",
				 DynTableName(storage)),
			 errhint("Retry the transaction, or raise the option min_data_ttl.")));

	if (may_miss_forgotten_commit(view, manifest->forgotten_xid))
		ereport(
			ERROR,
			(errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			 errmsg("canceling statement due to conflict with recovery"),
			 errdetail(
				 "Flush or compaction of dynamic table \"%s\" has removed row versions that the snapshot may need.",
				 DynTableName(storage)),
			 errhint("Retry the transaction, or turn on hot_standby_feedback.")));
}

static inline bool
sees_commit(const DynView *view, const DynVersion *version)
{
	if (view->snapshot == NULL)
		return version->timestamp <= view->timestamp && version->timestamp > view->since;
	return version->xid < view->xmin ||
		   (version->xid < view->xmax &&
			!XidInMVCCSnapshot((TransactionId) version->xid, view->snapshot));
}

bool
DynViewSees(const DynView *view, const DynCandidate *candidate)
{
	const DynVersion *version = &candidate->version;

	if (DynTagKind(version->tag) == DYN_VERSION_LOCK ||
		candidate->author == DYN_AUTHOR_ABORTED)
		return false;
	if (candidate->author == DYN_AUTHOR_SELF)
		return view->snapshot != NULL && candidate->command < view->snapshot->curcid;
	if (candidate->author == DYN_AUTHOR_COMMITTED && sees_commit(view, version))
		return true;

	if (view->is_serializable)
		CheckForSerializableConflictOut(view->rel, (TransactionId) version->xid,
										view->snapshot);
	return false;
}

bool
DynViewSkipsChunk(const DynView *view, const DynChunk *chunk)
{
	return chunk->versions == 0 ||
		   (chunk->max_timestamp <= view->since &&
			chunk->max_timestamp != DYN_NO_TIMESTAMP) ||
		   (view->snapshot == NULL && chunk->min_timestamp > view->timestamp);
}

DynAuthor
DynChunkAuthor(DynTablet *tablet, const DynChunk *chunk)
{
	DynFate fate;

	if (!DynChunkIsPending(chunk))
		return DYN_AUTHOR_COMMITTED;
	if (TransactionIdIsCurrentTransactionId((TransactionId) chunk->pending_xid))
		return DYN_AUTHOR_SELF;

	fate = DynXidFate(chunk->pending_xid);
	if (fate != DYN_FATE_COMMITTED)
		return fate == DYN_FATE_RUNNING ? DYN_AUTHOR_RUNNING : DYN_AUTHOR_ABORTED;

	/* Its timestamp may have been written after our manifest was loaded. */
	if (!DynStorageIsCurrent(&tablet->storage))
		return DYN_AUTHOR_UNKNOWN;
	if (chunk->max_timestamp != DYN_NO_TIMESTAMP)
		return DYN_AUTHOR_COMMITTED;

	/* A prepared transaction was committed behind our back; settling gives it one. */
	if (RecoveryInProgress() || IsParallelWorker())
		ereport(ERROR, (errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
						errmsg("a commit to dynamic table \"%s\" has no timestamp yet",
							   DynTableName(&tablet->storage)),
						RecoveryInProgress()
							? errhint("Read the table on the primary, then retry.")
							: errhint("Run dyntable.flush(), then retry.")));
	DynSettlePending(tablet);
	return DYN_AUTHOR_UNKNOWN;
}

void
DynCandidateInChunk(DynCandidate *candidate, const DynRunCursor *cursor, DynAuthor author)
{
	candidate->version = cursor->version;
	candidate->author = author;
	candidate->command = cursor->command;
	candidate->pending_xid = cursor->chunk->pending_xid;
	candidate->is_alone = cursor->chunk->is_bulk;
	candidate->in_memory = NULL;
	if (author == DYN_AUTHOR_SELF)
		candidate->version.timestamp = DYN_MAX_TIMESTAMP;
}

void
DynCandidateInMemory(DynCandidate *candidate, DynSlice key, const DynMemVersion *version,
					 bool is_own, DynPosition flushed)
{
	DynCommit *commit;
	DynFate fate;

	*candidate = (DynCandidate){
		.version = {.key = key, .sequence = version->sequence, .tag = version->tag},
		.is_alone = is_own,
		.in_memory = version};
	if (is_own)
	{
		candidate->version.timestamp = DYN_MAX_TIMESTAMP;
		candidate->author = DYN_AUTHOR_SELF;
		candidate->command = version->writer.command;
		return;
	}

	commit = version->writer.commit;
	fate = commit->position < flushed ? DYN_FATE_ABORTED : DynCommitFate(commit);
	candidate->version.timestamp = commit->timestamp;
	candidate->version.xid = commit->xid;
	candidate->author = fate == DYN_FATE_COMMITTED ? DYN_AUTHOR_COMMITTED
						: fate == DYN_FATE_RUNNING ? DYN_AUTHOR_RUNNING
												   : DYN_AUTHOR_ABORTED;
}

void
DynCandidateAppendValue(const DynCandidate *candidate, DynBuffer *buffer)
{
	if (candidate->in_memory != NULL)
		DynMemVersionAppendValue(candidate->in_memory, buffer);
	else
		DynPutBytes(buffer, candidate->version.value.data, candidate->version.value.size);
}
