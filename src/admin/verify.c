/*
 * verify.c
 *	  Checks all that a table has in its storage relation.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/resowner.h"

#include "src/admin/argument.h"
#include "src/admin/result.h"
#include "src/chunk/filter.h"
#include "src/table/row.h"
#include "src/tablet/job.h"
#include "src/tablet/replay.h"
#include "src/tablet/run_cursor.h"

PG_FUNCTION_INFO_V1(dyntable_verify);

typedef struct Check
{
	DynTable *table;
	DynTablet *tablet;
	uint64 chunk_id; /* 0 outside chunks */
	DynResult *result;
} Check;

/* One reading of a chunk. */
typedef struct ChunkPass
{
	const DynSchema *schema;
	DynStorage *storage;
	DynChunk chunk;
	DynReadStats stats;
	DynRunCursor cursor;
	DynRunCursor seeker;
	DynVersion previous;
	DynBuffer previous_key;
	DynBuffer filter;
	uint64 versions;
} ChunkPass;

static void
require(const ChunkPass *pass, bool is_sound, const char *problem)
{
	if (!is_sound)
		DynChunkDamaged(pass->storage, &pass->chunk, 0, problem);
}

static void
decode_row(const DynSchema *schema, const DynVersion *version)
{
	int natts = schema->desc->natts;

	DynEnterJobContext();
	DynDecodeRow(schema, (DynRow){version->key, version->value}, natts,
				 palloc(natts * sizeof(Datum)), palloc(natts * sizeof(bool)));
	DynLeaveJobContext();
}

/* Would a lookup find the key? False if the chunk has gone. */
static bool
check_lookup(ChunkPass *pass, DynSlice key)
{
	DynCursorStatus status =
		DynProbeFilter(&pass->seeker, &pass->chunk, DynHashKey(key), &pass->filter);

	if (status == DYN_CURSOR_GONE)
		return false;
	require(pass, status == DYN_CURSOR_OK, "the key filter lacks a key");

	status = DynRunSeek(&pass->seeker, key);
	if (status == DYN_CURSOR_GONE)
		return false;
	require(pass,
			status == DYN_CURSOR_OK && DynSliceEqual(pass->seeker.version.key, key) &&
				pass->seeker.version.sequence == pass->cursor.version.sequence &&
				pass->seeker.version.timestamp == pass->cursor.version.timestamp,
			"the block index does not lead to a key");
	return true;
}

static bool
check_version(ChunkPass *pass)
{
	const DynVersion *version = &pass->cursor.version;
	const DynChunk *chunk = &pass->chunk;
	int order = DynSliceCompare(DynBufferSlice(&pass->previous_key), version->key);

	require(pass,
			order < 0 || (order == 0 && !DynVersionIsNewer(version, &pass->previous)),
			"versions are out of order");
	require(pass, DynSliceCompare(version->key, chunk->range.upper) < 0,
			"a key is outside the chunk's bounds");
	require(pass,
			version->timestamp >= chunk->min_timestamp &&
				version->timestamp <= chunk->max_timestamp &&
				version->xid <= chunk->max_xid,
			"a version is outside the chunk's bounds");
	if (DynTagKind(version->tag) == DYN_VERSION_ROW && !DynChunkIsPending(chunk))
		decode_row(pass->schema, version);

	pass->versions += DynTagKind(version->tag) != DYN_VERSION_LOCK;
	pass->previous = *version;
	DynBufferSet(&pass->previous_key, version->key);
	return order == 0 || check_lookup(pass, version->key);
}

/* False if the manifest has changed under it. */
static bool
read_chunk(const Check *check, const DynChunk *chunk)
{
	static const DynKeyRange everything;
	ChunkPass *pass = palloc0(sizeof(ChunkPass));
	DynCursorStatus status;

	pass->schema = check->table->schema;
	pass->storage = &check->tablet->storage;
	DynCopyChunk(&pass->chunk, chunk);
	DynBufferInit(&pass->previous_key);
	DynBufferInit(&pass->filter);
	DynRunCursorInit(&pass->cursor, pass->storage, &pass->stats);
	DynRunCursorInit(&pass->seeker, pass->storage, &pass->stats);
	DynRunCursorOpen(&pass->cursor, &pass->chunk, 1, &everything);
	DynRunCursorOpen(&pass->seeker, &pass->chunk, 1, &everything);

	/* The cursor reads every block from the relation; the seeker may use the cache. */
	pass->cursor.strategy = GetAccessStrategy(BAS_BULKREAD);
	if (!DynCheckFilterBlocks(&pass->cursor, &pass->chunk, &pass->filter))
		return false;

	for (status = DynRunSeek(&pass->cursor, everything.lower); status == DYN_CURSOR_OK;
		 status = DynRunNext(&pass->cursor))
	{
		if (!check_version(pass))
			return false;
	}
	if (status == DYN_CURSOR_GONE)
		return false;
	require(pass, chunk->clipped || pass->versions == chunk->versions,
			"the number of versions differs from the manifest's");
	return true;
}

/* A chunk that compaction has replaced meanwhile needs no check. */
static void
check_chunk(Check *check)
{
	DynStorage *storage = &check->tablet->storage;
	bool is_done = false;

	while (!is_done)
	{
		const DynChunk *chunk;

		DynStorageRefresh(storage);
		chunk = DynManifestFindChunk(storage->manifest, check->chunk_id);
		DynEnterJobContext();
		is_done = chunk == NULL || read_chunk(check, chunk);
		DynLeaveJobContext();
	}
}

static void
check_manifest(Check *check)
{
	DynStorage *storage = &check->tablet->storage;
	DynExtent *used;
	int nused;

	DynStorageForget(storage);
	DynStorageRefresh(storage);
	used = DynUsedExtents(storage, &nused);
	if (DynExtentsOverlap(used, nused))
		ereport(ERROR, (errcode(ERRCODE_DATA_CORRUPTED),
						errmsg("the manifest of dynamic table \"%s\" uses a block twice",
							   DynTableName(storage))));
}

static void
check_journal(Check *check)
{
	DynTablet *tablet = check->tablet;
	DynPosition position = tablet->storage.manifest->flushed;
	bool has_more = true;

	while (has_more)
	{
		DynStore *store = DynStoreCreate(CurrentMemoryContext, position);

		DynReplayPrivately(tablet, store, DynStoreSizeLimit());
		has_more = store->memtable->bytes >= DynStoreSizeLimit();
		position = store->end;
		DynMemtableDestroy(store->memtable);
	}
}

/* Runs one check, and turns the damage that it raises into a row. True if there was none.
 */
static bool
run_check(Check *check, void (*function)(Check *check))
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		function(check);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error == NULL)
		return true;
	if (error->sqlerrcode != ERRCODE_DATA_CORRUPTED)
		ReThrowError(error);
	DynResultAdd(check->result, Int64GetDatum((int64) check->chunk_id),
				 check->chunk_id == 0);
	DynResultText(check->result, error->message);
	DynResultEndRow(check->result);
	return false;
}

static void
open_tablet(Check *check)
{
	const DynTable *table = check->table;

	check->tablet = DynTabletOpen(table->storage, &table->options);
}

Datum
dyntable_verify(PG_FUNCTION_ARGS)
{
	Check check = {.result = DynResultBegin(fcinfo)};

	check.table = DynOpenOwnedTable(PG_GETARG_OID(0), AccessShareLock);
	if (run_check(&check, open_tablet) && run_check(&check, check_manifest))
	{
		const DynManifest *manifest = DynCopyManifest(&check.tablet->storage);

		(void) run_check(&check, check_journal);
		for (int i = 0; i < manifest->nchunks; i++)
		{
			check.chunk_id = manifest->chunks[i].id;
			(void) run_check(&check, check_chunk);
		}
	}
	DynCloseOwnedTable(check.table);
	return (Datum) 0;
}
