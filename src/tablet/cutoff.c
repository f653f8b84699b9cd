/*
 * cutoff.c
 *	  What a job may remove from a tablet now.
 */
#include "postgres.h"

#include "src/chunk/filter.h"
#include "src/storage/lease.h"
#include "src/tablet/cutoff.h"
#include "src/tablet/replay.h"
#include "src/tablet/search.h"
#include "src/tablet/snapshot.h"

typedef struct PatchFinder
{
	DynVisitor visitor;
	DynSearch search;
	DynReadStats stats;
	const DynVersion *row;
	bool found;
} PatchFinder;

static void
reset(DynVisitor *visitor)
{
	((PatchFinder *) visitor)->found = false;
}

/* Reading a pending chunk may settle it, which a job with reserved blocks must not. */
static bool
wants_chunk(DynVisitor *visitor, const DynChunk *chunk)
{
	PatchFinder *self = (PatchFinder *) visitor;

	self->found |= chunk->patches > 0 && DynChunkIsPending(chunk);
	return !self->found && chunk->patches > 0 &&
		   chunk->max_timestamp >= self->row->timestamp;
}

static bool
visit(DynVisitor *visitor, const DynCandidate *candidate)
{
	PatchFinder *self = (PatchFinder *) visitor;

	if (!DynVersionIsNewer(&candidate->version, self->row))
		return false;
	self->found |= DynTagKind(candidate->version.tag) == DYN_VERSION_PATCH;
	return !self->found;
}

static bool
is_patched(void *arg, const DynVersion *row)
{
	PatchFinder *self = arg;

	self->row = row;
	DynSearchKey(&self->search, row->key, DynHashKey(row->key), &self->visitor);
	return self->found;
}

/* A later patch comes from a writer that sees the row alive, and so holds the cutoff. */
static bool
has_patches(DynTablet *tablet)
{
	DynStoreList list;
	bool found = false;

	DynLockStores(tablet, &list);
	for (int i = 0; i < list.count; i++)
		found |= list.stores[i]->memtable->has_patches;
	DynUnlockStores(&list);
	for (int i = 0; i < tablet->storage.manifest->nchunks; i++)
		found |= tablet->storage.manifest->chunks[i].patches > 0;
	return found;
}

void
DynStartRetention(DynTablet *tablet, DynRetention *retention)
{
	const DynTabletOptions *options = &tablet->options;
	DynXid horizon = DynXidHorizon(tablet->storage.rel);
	DynTimestamp closed = DynClosedTimestamp();
	DynTimestamp pinned = DynOldestPinned(options->table_id);

	*retention = (DynRetention){.horizon = horizon, .history = options->history};
	if (options->uncommitted)
		return;
	retention->cutoff = Min(DynTimestampMinus(closed, options->history.min_ttl), pinned);
	DynExpiryInit(&retention->expiry, tablet->storage.manifest, options);
	if (retention->expiry.nrules > 0 && has_patches(tablet))
	{
		PatchFinder *finder = palloc0(sizeof(PatchFinder));

		finder->visitor = (DynVisitor){reset, wants_chunk, visit, DYN_REACH_ALL, NULL};
		DynSearchInit(&finder->search, tablet, &finder->stats);
		retention->is_patched = is_patched;
		retention->arg = finder;
	}
}
