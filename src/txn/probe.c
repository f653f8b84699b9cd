/*
 * probe.c
 *	  Reads the latest state of a key, for a transaction that wants to lock it.
 */
#include "postgres.h"

#include "src/txn/probe.h"

static void
probe_reset(DynVisitor *visitor)
{
	DynProbe *probe = (DynProbe *) visitor;

	probe->blocker = probe->writer = InvalidTransactionId;
	probe->is_ours = probe->met_patch = probe->first.found = probe->ending.found = false;
	probe->seen_base = DYN_NO_TIMESTAMP;
	DynNewestReset(&probe->newest);
}

static bool
probe_wants_chunk(DynVisitor *visitor, const DynChunk *chunk)
{
	const DynProbe *probe = (DynProbe *) visitor;

	if (DynChunkIsPending(chunk))
		return true;
	if (probe->goal == DYN_PROBE_UNSEEN)
		return chunk->max_xid >= probe->view->xmin;
	return probe->goal == DYN_PROBE_LATEST && DynChunkMayBeNewer(chunk, &probe->newest);
}

/* Does the lock under which the version was written conflict with the one we want? */
static bool
conflicts_with(DynProbe *probe, const DynCandidate *candidate)
{
	uint8 tag = candidate->version.tag;
	DynGroupLock groups = DYN_WHOLE_ROW;

	if (DynTagKind(tag) == DYN_VERSION_PATCH || DynTagKind(tag) == DYN_VERSION_LOCK)
	{
		DynSlice value = DynCandidateValue(candidate, &probe->newest.scratch);

		if (value.size > 0 && DynDecodePatch(value).grouping == probe->grouping)
			groups = DynDecodePatch(value).lock;
	}
	return DynRowLocksConflict(probe->lock,
							   (tag & DYN_TAG_LOCK_MASK) >> DYN_TAG_LOCK_SHIFT, groups);
}

/* A running transaction's versions outside pending chunks are in the lock table. */
static void
note_running(DynProbe *probe, const DynCandidate *candidate)
{
	DynVersionKind kind = DynTagKind(candidate->version.tag);

	if (candidate->pending_xid == DYN_NO_XID)
		return;
	if (conflicts_with(probe, candidate))
		probe->blocker = (TransactionId) candidate->pending_xid;
	if (kind == DYN_VERSION_ROW || kind == DYN_VERSION_TOMBSTONE)
		probe->writer = (TransactionId) candidate->pending_xid;
}

static bool
mark_if_older(DynMark *mark, const DynCandidate *candidate)
{
	if (mark->found && !DynVersionIsNewer(&mark->candidate.version, &candidate->version))
		return false;
	*mark = (DynMark){true, *candidate};
	return true;
}

/* Patches become visible in any order, so one that is unseen may lie below this. */
static bool
note_seen_patch(DynProbe *probe, const DynCandidate *candidate)
{
	DynSlice value = DynCandidateValue(candidate, &probe->newest.scratch);

	if (candidate->author != DYN_AUTHOR_SELF)
		probe->seen_base = Max(probe->seen_base, DynDecodePatch(value).base_timestamp);
	return !candidate->is_alone;
}

/* False if this and all older versions belong to the past, or to another row. */
static bool
note_unseen(DynProbe *probe, const DynCandidate *candidate)
{
	const DynVersion *version = &candidate->version;
	const DynVersion *arrival = &probe->arrival.candidate.version;
	bool is_tombstone = DynTagKind(version->tag) == DYN_VERSION_TOMBSTONE;
	bool is_patch = DynTagKind(version->tag) == DYN_VERSION_PATCH;

	if (probe->arrival.found)
	{
		if (!DynVersionIsNewer(version, arrival))
			return false;
	}
	else if ((probe->sees_own && candidate->author != DYN_AUTHOR_SELF) ||
			 version->timestamp <= probe->seen_base)
		return false;
	else if (DynViewSees(probe->view, candidate))
	{
		if (is_patch)
			return note_seen_patch(probe, candidate);
		probe->sees_own |= candidate->author == DYN_AUTHOR_SELF;
		return false;
	}
	else if (is_patch && candidate->author != DYN_AUTHOR_SELF &&
			 !conflicts_with(probe, candidate))
		return true;

	DynOfferNewest(&probe->newest, candidate);
	(void) mark_if_older(&probe->first, candidate);
	if (is_tombstone && mark_if_older(&probe->ending, candidate))
	{
		probe->successor.size = 0;
		DynCandidateAppendValue(candidate, &probe->successor);
	}
	return true;
}

static bool
probe_visit(DynVisitor *visitor, const DynCandidate *candidate)
{
	DynProbe *probe = (DynProbe *) visitor;

	if (candidate->author == DYN_AUTHOR_RUNNING)
	{
		note_running(probe, candidate);
		return true;
	}

	probe->is_ours |= candidate->author == DYN_AUTHOR_SELF;
	if (DynTagKind(candidate->version.tag) == DYN_VERSION_LOCK)
		return true;
	probe->met_patch |= DynTagKind(candidate->version.tag) == DYN_VERSION_PATCH;
	if (probe->goal == DYN_PROBE_UNSEEN)
		return note_unseen(probe, candidate);
	if (probe->goal == DYN_PROBE_LATEST)
		return DynGatherNewest(&probe->newest, candidate);
	DynOfferNewest(&probe->newest, candidate);
	return false;
}

void
DynProbeInit(DynProbe *probe, DynTablet *tablet, const DynView *view, DynReadStats *stats)
{
	*probe = (DynProbe){.visitor = {probe_reset, probe_wants_chunk, probe_visit,
									DYN_REACH_ALL, &probe->newest},
						.view = view};
	DynSearchInit(&probe->search, tablet, stats);
	DynNewestInit(&probe->newest);
	DynBufferInit(&probe->successor);
}

void
DynProbeKey(DynProbe *probe, DynSlice key, uint64 hash, DynProbeGoal goal,
			const DynRowLock *lock)
{
	probe->goal = goal;
	probe->lock = lock;
	probe->visitor.reach = goal == DYN_PROBE_LOCKS ? DYN_REACH_PENDING : DYN_REACH_ALL;
	probe->sees_own = false;
	DynSearchKey(&probe->search, key, hash, &probe->visitor);

	/* Stores come in no order, so others' versions may have been noted before ours. */
	if (probe->sees_own && probe->first.found)
		DynSearchKey(&probe->search, key, hash, &probe->visitor);

	(void) DynFoldNewest(&probe->newest, probe->search.tablet->storage.rel);

	/* An update that makes a row expire ends it, as a delete does. */
	if (DynExpireNewest(&probe->newest, probe->view, key) && goal == DYN_PROBE_UNSEEN &&
		mark_if_older(&probe->ending, &probe->newest.candidate))
		probe->successor.size = 0;
}
