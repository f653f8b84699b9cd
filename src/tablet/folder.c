/*
 * folder.c
 *	  Replaces the patches that every reader sees with the row that they leave.
 *
 * It gathers such patches down to a whole version or a base. Bases keep that
 * chain short, and take the place of older versions where it cannot be folded.
 */
#include "postgres.h"

#include "storage/lmgr.h"

#include "src/tablet/folder.h"
#include "src/tablet/run_cursor.h"

void
DynFolderInit(DynFolder *folder, DynTablet *tablet, DynRunWriter *writer,
			  DynRetention *retention, DynTimestamp unflushed)
{
	*folder = (DynFolder){.tablet = tablet,
						  .writer = writer,
						  .retention = retention,
						  .unflushed = unflushed};
	DynFetcherInit(&folder->fetcher, tablet, &folder->stats);
	DynChainInit(&folder->chain);
	DynBufferInit(&folder->row);
}

static void
emit(DynFolder *folder, DynVersion *version)
{
	DynRunWriterRetain(folder->writer, folder->retention, version, !folder->has_emitted);
	folder->has_emitted = true;
}

/* Has the job all of the key's versions from the base's timestamp up to this one? */
static bool
has_whole_chain(const DynFolder *folder, DynTimestamp newest)
{
	const DynManifest *manifest = folder->tablet->storage.manifest;
	DynTimestamp oldest = folder->has_base ? folder->base.timestamp : DYN_NO_TIMESTAMP;

	for (int i = 0; i < manifest->nruns; i++)
	{
		const DynChunk *chunk = DynFindChunkOfKey(&manifest->runs[i], folder->key);

		/* A chunk without a timestamp will get one above the cutoff. */
		if (chunk != NULL &&
			(folder->merge == NULL || !folder->is_input(folder->merge, chunk)) &&
			chunk->max_timestamp != DYN_NO_TIMESTAMP && chunk->min_timestamp <= newest &&
			chunk->max_timestamp >= oldest)
			return false;
	}
	return newest < folder->unflushed;
}

static void
emit_chain(DynFolder *folder)
{
	for (int i = 0; i < DynChainLength(&folder->chain); i++)
	{
		DynVersion version = DynChainAt(&folder->chain, i);

		version.key = folder->key;
		emit(folder, &version);
	}
	DynChainReset(&folder->chain);
}

/* False if the base has hunks that cannot be read without the table's columns. */
static bool
complete_base(DynFolder *folder)
{
	DynSlice row = DynBufferSlice(&folder->row);

	if (!folder->has_base || !DynRowHasReferences(row))
		return true;
	if (folder->tablet->options.format.shape == NULL)
		return false;
	DynBufferSet(&folder->row, DynFetchHunksInJob(&folder->fetcher, NULL, NULL, row));
	return true;
}

/* Emits the chain, folded if it can be. Returns whether it was. */
static bool
end_chain(DynFolder *folder)
{
	Relation storage = folder->tablet->storage.rel;
	DynVersion folded = DynChainAt(&folder->chain, 0);

	/* A fold outlasts a rollback, so it must not go by columns that we have altered. */
	if (!has_whole_chain(folder, folded.timestamp) ||
		CheckRelationLockedByMe(storage, AccessExclusiveLock, false) ||
		!complete_base(folder))
	{
		emit_chain(folder);
		return false;
	}

	/* The newest id then counts as forgotten. */
	for (int i = 1; i < DynChainLength(&folder->chain); i++)
		folded.xid = Max(folded.xid, DynChainAt(&folder->chain, i).xid);
	if (!folder->has_base)
		folder->row.size = 0;
	(void) DynFoldChain(&folder->chain, storage, folder->has_base ? &folder->base : NULL,
						&folder->row);
	DynChainReset(&folder->chain);

	folded.key = folder->key;
	folded.value = DynBufferSlice(&folder->row);
	folded.tag = DynFoldedTag(folded.tag, folded.value);
	emit(folder, &folded);
	return true;
}

static void
offer_base(DynFolder *folder, const DynVersion *base)
{
	if (folder->has_base && !DynVersionIsNewer(base, &folder->base))
		return;
	folder->has_base = true;
	folder->base = *base;
	DynBufferSet(&folder->row, DynTagKind(base->tag) == DYN_VERSION_ROW
								   ? base->value
								   : DynMakeSlice(NULL, 0));
}

/*
 * Without it, a merge that has only patches from above the base would fold them
 * wrongly.
 */
static void
emit_base(DynFolder *folder)
{
	DynVersion base = folder->base;

	base.key = folder->key;
	base.value = DynBufferSlice(&folder->row);
	emit(folder, &base);
}

void
DynFolderAdd(DynFolder *folder, DynVersion *version)
{
	DynVersionKind kind = DynTagKind(version->tag);
	bool is_seen_by_all = version->xid < folder->retention->horizon &&
						  version->timestamp <= folder->retention->cutoff;
	DynVersion base;

	folder->key = version->key;
	if (kind == DYN_VERSION_LOCK || folder->is_done)
		return;

	if (folder->has_base && !DynVersionIsNewer(version, &folder->base))
	{
		if (DynChainLength(&folder->chain) == 0 || !end_chain(folder))
			emit_base(folder);
		folder->is_done = true;
	}
	else if (is_seen_by_all && kind == DYN_VERSION_PATCH)
	{
		DynChainAdd(&folder->chain, version);
		if (DynBaseOfPatch(version->value, &base))
			offer_base(folder, &base);
	}
	else if (is_seen_by_all && DynChainLength(&folder->chain) > 0)
	{
		offer_base(folder, version);
		if (!end_chain(folder))
			emit(folder, version);
		folder->is_done = true;
	}
	else
	{
		emit_chain(folder);
		emit(folder, version);
	}
}

void
DynFolderEndKey(DynFolder *folder)
{
	if (DynChainLength(&folder->chain) > 0)
		(void) end_chain(folder);
	folder->has_emitted = folder->has_base = folder->is_done = false;
}
