/*
 * verify.c
 *	  Checks all that a table has in its storage relation and its indexes.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "src/admin/verify.h"
#include "src/admin/attempt.h"
#include "src/admin/argument.h"
#include "src/admin/result.h"
#include "src/admin/verify_index.h"
#include "src/chunk/filter.h"
#include "src/storage/annex.h"
#include "src/table/row.h"
#include "src/table/overflow.h"
#include "src/table/queue_file.h"
#include "src/tablet/job.h"
#include "src/tablet/log_key.h"
#include "src/tablet/run_cursor.h"

PG_FUNCTION_INFO_V1(dyntable_verify);

typedef struct Check
{
	const DynTable *table;
	DynTablet *tablet;
	const DynChunk *chunk; /* in a copy of a manifest */
} Check;

/* One reading of a chunk. */
typedef struct ChunkPass
{
	const DynSchema *schema; /* NULL for an index */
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

/* False if the chunk has gone. */
static bool
decode_row(ChunkPass *pass)
{
	const DynSchema *schema = pass->schema;
	const DynVersion *version = &pass->cursor.version;
	int natts = schema->desc->natts;
	DynSlice key = schema->nkeys > 0 ? version->key : DynMakeSlice(NULL, 0);
	DynSlice value = version->value;

	if (!DynCompleteRow(&pass->cursor.fetcher, NULL, &value))
		return false;
	DynEnterJobContext();
	DynDecodeRow(schema, (DynRow){key, DynWithoutOverflow(value)}, natts,
				 palloc(natts * sizeof(Datum)), palloc(natts * sizeof(bool)));
	DynLeaveJobContext();
	return true;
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
	if (!DynRunLoad(&pass->cursor) ||
		(pass->schema != NULL && DynTagKind(version->tag) == DYN_VERSION_ROW &&
		 !DynChunkIsPending(chunk) && !decode_row(pass)))
		return false;

	pass->versions += DynTagKind(version->tag) != DYN_VERSION_LOCK;
	pass->previous = *version;
	DynBufferSet(&pass->previous_key, version->key);
	return order == 0 || check_lookup(pass, version->key);
}

/* No cursor reads the part that is clipped off, or garbage in hunks, but a copy does. */
static bool
check_pages(DynFetcher *fetcher, const DynChunk *chunk)
{
	const DynStorage *storage = &fetcher->tablet->storage;
	DynBlob blob = DynChunkBlob(storage, chunk, fetcher->strategy);

	for (uint64 offset = 0; offset < chunk->layout.size; offset += DYN_PAGE_CAPACITY)
	{
		if (DynReadBlob(&blob, offset, 1, &fetcher->stored))
			continue;
		if (DynStorageIsCurrent(storage))
			DynChunkDamaged(storage, chunk, offset, NULL);
		return false;
	}
	return true;
}

/* False if it has gone. */
static bool
check_annex(DynFetcher *fetcher, uint64 id)
{
	const DynChunk *annex = DynFindAnnex(fetcher->tablet->storage.manifest, id);
	DynDictionary dictionary;

	return annex->layout.kind == DYN_CHUNK_HUNKS
			   ? check_pages(fetcher, annex)
			   : DynReadDictionary(fetcher, annex, &dictionary);
}

/* Those of the chunk, and theirs. */
static bool
check_annexes(DynFetcher *fetcher, const DynChunk *chunk)
{
	for (int i = 0; i < chunk->nuses; i++)
	{
		const DynChunk *annex =
			DynFindAnnex(fetcher->tablet->storage.manifest, chunk->uses[i].annex);

		if (!check_annex(fetcher, annex->id) ||
			(annex->nuses > 0 && !check_annex(fetcher, annex->uses->annex)))
			return false;
	}
	return true;
}

/* A backward scan reads a block past each end of the range. False if the chunk has gone.
 */
static bool
check_margins(ChunkPass *pass)
{
	DynRunCursor *cursor = &pass->cursor;
	DynCursorStatus status = DynRunSeek(cursor, pass->chunk.range.lower);

	if (status == DYN_CURSOR_OK)
		status = DynRunPrev(cursor);
	return status != DYN_CURSOR_GONE &&
		   DynRunSeekBefore(cursor, pass->chunk.range.upper) != DYN_CURSOR_GONE;
}

/* False if the manifest has changed under it. */
static bool
read_chunk(const Check *check, const DynChunk *chunk)
{
	static const DynKeyRange everything;
	ChunkPass *pass = palloc0(sizeof(ChunkPass));
	DynFetcher *fetcher = &pass->cursor.fetcher;
	DynCursorStatus status;

	pass->schema = check->table->schema;
	pass->storage = &check->tablet->storage;
	DynCopyChunk(&pass->chunk, chunk);
	DynBufferInit(&pass->previous_key);
	DynBufferInit(&pass->filter);
	DynRunCursorInit(&pass->cursor, check->tablet, &pass->stats);
	DynRunCursorInit(&pass->seeker, check->tablet, &pass->stats);
	DynRunCursorOpen(&pass->cursor, &pass->chunk, 1, &everything);
	DynRunCursorOpen(&pass->seeker, &pass->chunk, 1, &everything);

	/* The cursor reads every block from the relation; the seeker may use the cache. */
	fetcher->strategy = GetAccessStrategy(BAS_BULKREAD);
	if (DynChunkIsAnnex(chunk))
		return check_annex(fetcher, chunk->id);
	if ((chunk->clipped && !(check_pages(fetcher, chunk) && check_margins(pass))) ||
		!DynCheckSideBlocks(&pass->cursor, &pass->filter) ||
		!check_annexes(fetcher, chunk))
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

/* What is left of a chunk, or of one of its views. */
static const DynChunk *
find_again(const DynManifest *manifest, const DynChunk *known)
{
	for (int i = 0; i < manifest->nchunks; i++)
	{
		const DynChunk *chunk = &manifest->chunks[i];

		if (chunk->id == known->id && DynRangesOverlap(&chunk->range, &known->range))
			return chunk;
	}
	return DynFindAnnex(manifest, known->id);
}

/* A chunk that compaction has replaced meanwhile needs no check. */
static void
check_chunk(void *arg)
{
	const Check *check = arg;
	DynStorage *storage = &check->tablet->storage;
	bool is_done = false;

	while (!is_done)
	{
		const DynChunk *chunk;

		DynStorageRefresh(storage);
		chunk = find_again(storage->manifest, check->chunk);
		DynEnterJobContext();
		is_done = chunk == NULL || read_chunk(check, chunk);
		DynLeaveJobContext();
	}
}

static void
check_manifest(void *arg)
{
	const DynTable *table = arg;
	DynStorage *storage = &DynTabletOpen(table->storage, &table->options)->storage;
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
check_journal(void *arg)
{
	DynStorage *storage = arg;
	DynJournalReader reader;

	DynEnterJobContext();
	DynJournalReaderInit(&reader, storage, storage->manifest->flushed);
	reader.is_thorough = true;
	while (DynJournalNext(&reader))
	{
		DynStore *store = DynStoreCreate(CurrentMemoryContext, reader.start);

		CHECK_FOR_INTERRUPTS();
		(void) DynStoreApply(store, NULL, storage, DynBufferSlice(&reader.record),
							 reader.start);
		DynMemtableDestroy(store->memtable);
	}
	DynLeaveJobContext();
}

const char *
DynVerifyManifest(const DynTable *table)
{
	return DynFindDamage(check_manifest, unconstify(DynTable *, table));
}

const char *
DynVerifyChunk(const DynTable *table, const DynChunk *chunk)
{
	Check check = {table, DynTabletOpen(table->storage, &table->options), chunk};

	return DynFindDamage(check_chunk, &check);
}

/* Returns whether there is one. */
static bool
add_problem(DynResult *result, uint64 chunk_id, const char *problem)
{
	if (problem == NULL)
		return false;
	DynResultAdd(result, Int64GetDatum((int64) chunk_id), chunk_id == 0);
	DynResultText(result, problem);
	DynResultEndRow(result);
	return true;
}

static const char *
find_misplaced_chunk(const DynManifest *manifest)
{
	for (int i = 0; i < manifest->nplaced; i++)
	{
		const DynChunk *chunk = &manifest->chunks[i];
		uint64 limit = i + 1 < manifest->nplaced && chunk[1].log == chunk->log
						   ? chunk[1].place.row
						   : manifest->logs.states[chunk->log].end.row;

		if (DynChunkEndFrom(chunk, chunk->place).row > limit)
			return psprintf("the rows of chunk %llu overlap those that follow them",
							(unsigned long long) chunk->id);
	}
	return NULL;
}

/* Neighboring views may meet the same damage. Returns whether all are sound. */
static bool
verify_views(DynResult *result, const DynTable *table, const DynManifest *manifest,
			 const DynChunk *first)
{
	const char *reported = NULL;

	for (const DynChunk *view = first; view != NULL;
		 view = DynManifestNextView(manifest, view))
	{
		const char *problem = DynVerifyChunk(table, view);

		if (problem == NULL || (reported != NULL && strcmp(problem, reported) == 0))
			continue;
		(void) add_problem(result, view->id, problem);
		reported = problem;
	}
	return reported == NULL;
}

/* Returns whether the file is sound. */
static bool
verify_file(DynResult *result, const DynTable *table)
{
	DynStorage *storage;
	const DynManifest *manifest;
	bool is_sound;

	if (add_problem(result, 0, DynVerifyManifest(table)))
		return false;

	storage = &DynTabletOpen(table->storage, &table->options)->storage;
	manifest = DynCopyManifest(storage);
	is_sound = !add_problem(result, 0, DynFindDamage(check_journal, storage));
	for (int i = 0; i < manifest->nchunks; i++)
	{
		if (!manifest->chunks[i].is_repeat)
			is_sound &= verify_views(result, table, manifest, &manifest->chunks[i]);
	}

	/* The chunks have vouched for their annexes, but a flush may need these too. */
	for (int i = 0; i < manifest->nannexes && is_sound; i++)
	{
		const DynChunk *annex = &manifest->annexes[i];

		if (annex->is_current)
			is_sound = !add_problem(result, annex->id, DynVerifyChunk(table, annex));
	}
	return !add_problem(result, 0, find_misplaced_chunk(manifest)) && is_sound;
}

static void
verify_index(DynResult *result, const DynIndex *index, bool table_is_sound)
{
	ListCell *cell;

	if (!verify_file(result, &index->entries) || !table_is_sound)
		return;
	foreach (cell, DynCompareIndex(index))
		(void) add_problem(result, 0, lfirst(cell));
}

Datum
dyntable_verify(PG_FUNCTION_ARGS)
{
	DynResult *result = DynResultBegin(fcinfo);
	DynTable *table = DynOpenOwnedTable(PG_GETARG_OID(0), AccessShareLock);
	bool is_sound = verify_file(result, table);
	DynTable *queue_file = DynOpenQueueFile(table, AccessShareLock);
	List *indexes;
	ListCell *cell;

	if (queue_file != NULL)
	{
		(void) verify_file(result, queue_file);
		DynTableClose(queue_file);
	}
	table->enforced_state = DYN_MOUNTED;
	indexes = DynOpenIndexes(table, DYN_INDEX_VALID, AccessShareLock);
	foreach (cell, indexes)
		verify_index(result, lfirst(cell), is_sound);
	DynCloseIndexes(indexes);
	DynCloseOwnedTable(table);
	return (Datum) 0;
}
