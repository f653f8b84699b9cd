/*
 * log_map.c
 *	  Where the rows of one log are, and which indexes they have.
 *
 * Committers hold the table's order lock from taking their timestamp until it is in the
 * journal or the manifest. So whatever precedes a known commit is known too.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "src/storage/lease.h"
#include "src/tablet/log_map.h"
#include "src/tablet/log_store.h"

/* A chunk that has no place yet. */
typedef struct Unplaced
{
	const DynChunk *chunk;
	DynAuthor author;
} Unplaced;

typedef struct Mapper
{
	DynTablet *tablet;
	const DynView *view;
	int log;
	DynLogMap *map;
	bool has_met_running;

	Unplaced *unplaced; /* in the log's order, and ours last */
	int nunplaced;
	int next_unplaced;
} Mapper;

DynView
DynLatestView(const DynTablet *tablet)
{
	return (DynView){.rel = tablet->storage.rel, .timestamp = DYN_MAX_TIMESTAMP};
}

static int
count_placed_before(const DynManifest *manifest, int log)
{
	int low = 0;

	for (int high = manifest->nplaced; low < high;)
	{
		int middle = (low + high) / 2;

		if (manifest->chunks[middle].log < log)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int
DynPlacedChunks(const DynManifest *manifest, int log, const DynChunk **chunks)
{
	int first = count_placed_before(manifest, log);

	*chunks = manifest->chunks + first;
	return count_placed_before(manifest, log + 1) - first;
}

static DynLogPiece
piece_of_chunk(const DynChunk *chunk, DynLogPoint start)
{
	return (DynLogPiece){.chunk = chunk,
						 .stored = DynChunkFirstRow(chunk).start,
						 .start = start,
						 .end = DynChunkEndFrom(chunk, start)};
}

DynLogPiece
DynLogPieceAt(const DynLogMap *map, int index)
{
	if (index < map->nplaced)
		return piece_of_chunk(&map->placed[index], map->placed[index].place);
	return ((const DynLogPiece *) map->tail.data)[index - map->nplaced];
}

int
DynFindLogPiece(const DynLogMap *map, uint64 row)
{
	int low = 0;

	for (int high = DynLogPieceCount(map); low < high;)
	{
		int middle = (low + high) / 2;

		if (DynLogPieceAt(map, middle).end.row <= row)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool
sees_writer(const Mapper *self, DynAuthor author, DynXid xid, DynTimestamp timestamp,
			CommandId command)
{
	DynCandidate candidate = {.version = {.xid = xid, .timestamp = timestamp},
							  .author = author,
							  .command = command};

	return DynViewSees(self->view, &candidate);
}

/* These three return false if the manifest must be loaded again. */
static bool
apply_trims(const Mapper *self)
{
	const DynLogs *logs = &self->tablet->storage.manifest->logs;

	for (int i = logs->ntrims - 1; i >= 0 && self->view->since == DYN_NO_TIMESTAMP; i--)
	{
		const DynTrim *trim = &logs->trims[i];
		DynChunk owner = {.pending_xid = trim->pending_xid,
						  .max_timestamp = trim->timestamp};
		DynAuthor author;

		if (trim->log != self->log || trim->count <= self->map->trimmed)
			continue;
		author = DynChunkAuthor(self->tablet, &owner);
		if (author == DYN_AUTHOR_UNKNOWN)
			return false;
		if (sees_writer(self, author, trim->xid, trim->timestamp, trim->command))
			self->map->trimmed = trim->count;
	}
	return true;
}

static DynTimestamp
timestamp_of(const Unplaced *entry)
{
	return entry->author == DYN_AUTHOR_SELF ? DYN_MAX_TIMESTAMP
											: entry->chunk->min_timestamp;
}

/* Ids are timestamps, so they order the chunks of one commit. */
static int
compare_unplaced(const void *a, const void *b)
{
	const Unplaced *left = a;
	const Unplaced *right = b;

	if (timestamp_of(left) != timestamp_of(right))
		return timestamp_of(left) < timestamp_of(right) ? -1 : 1;
	return (left->chunk->id > right->chunk->id) - (left->chunk->id < right->chunk->id);
}

static bool
list_unplaced(Mapper *self)
{
	const DynManifest *manifest = self->tablet->storage.manifest;
	DynTimestamp closed = DYN_NO_TIMESTAMP;

	for (int i = manifest->nplaced; i < manifest->nchunks; i++)
	{
		const DynChunk *chunk = &manifest->chunks[i];
		DynAuthor author;

		if (DynChunkIsStray(chunk))
			DynChunkDamaged(&self->tablet->storage, chunk, 0, "a salvage did not finish");
		if (DynChunkFirstRow(chunk).log != self->log)
			continue;
		if (DynChunkIsPending(chunk) && chunk->min_timestamp > closed)
			closed = DynClosedTimestamp();
		author = DynChunkAuthor(self->tablet, chunk);
		if (author == DYN_AUTHOR_UNKNOWN)
			return false;
		if (author == DYN_AUTHOR_RUNNING)
			(void) sees_writer(self, author, chunk->max_xid, DYN_NO_TIMESTAMP, 0);

		/* If its timestamp has closed, COMMIT PREPARED failed, and will take another. */
		if (author == DYN_AUTHOR_ABORTED ||
			(author == DYN_AUTHOR_RUNNING && chunk->min_timestamp <= closed))
			continue;
		if (self->unplaced == NULL)
			self->unplaced = palloc((manifest->nchunks - i) * sizeof(Unplaced));
		self->unplaced[self->nunplaced++] = (Unplaced){chunk, author};
	}
	if (self->nunplaced > 1)
		qsort(self->unplaced, self->nunplaced, sizeof(Unplaced), compare_unplaced);
	return true;
}

static void
add_piece(Mapper *self, DynLogPiece piece)
{
	DynLogMap *map = self->map;

	if (piece.end.row == piece.start.row)
		return;
	DynPutBytes(&map->tail, &piece, sizeof(piece));
	if (piece.start.row >= DYN_FIRST_OWN_ROW)
		map->own_end = piece.end;
	else
		map->end = piece.end;
	if (!self->has_met_running)
		map->final_end = map->end;
}

static void
add_unplaced_before(Mapper *self, DynTimestamp timestamp)
{
	for (; self->next_unplaced < self->nunplaced &&
		   timestamp_of(&self->unplaced[self->next_unplaced]) < timestamp;
		 self->next_unplaced++)
	{
		const Unplaced *entry = &self->unplaced[self->next_unplaced];

		if (entry->author == DYN_AUTHOR_RUNNING)
		{
			self->has_met_running = true;
			continue;
		}
		if (DynChunkIsPending(entry->chunk))
		{
			XLogRecPtr lsn = DynCommitDurableAt(entry->chunk->max_xid);

			self->map->durable_at = Max(self->map->durable_at, lsn);
		}
		add_piece(self, piece_of_chunk(entry->chunk, self->map->end));
	}
}

/* Adds committed rows of a store, and the chunks that belong among them. */
static void
add_rows(Mapper *self, const DynMemtable *memtable, DynLogPoint from, DynLogPoint to)
{
	while (from.row < to.row)
	{
		DynLogPoint cut = to;

		if (self->next_unplaced < self->nunplaced)
			add_unplaced_before(self, DynMemtableLogRow(memtable, self->log, from.row)
										  ->newest->writer.commit->timestamp);
		if (self->next_unplaced < self->nunplaced)
			cut =
				DynSearchLogStore(memtable, self->log, from, to, 0,
								  timestamp_of(&self->unplaced[self->next_unplaced]) + 1);
		add_piece(self, (DynLogPiece){.memtable = memtable,
									  .stored = from,
									  .start = self->map->end,
									  .end = DynShiftPoint(cut, from, self->map->end)});
		from = cut;
	}
}

static const DynLogSpan *
find_span(const DynLogCommit *commit, int log)
{
	const DynLogSpan *span = commit->spans;

	while (span != NULL && span->log != log)
		span = span->next;
	return span;
}

/* Takes the older of the two lists' last commits. */
static const DynLogCommit *
take_oldest(List **aborted, List **running, bool *is_running)
{
	const DynLogCommit *commit;
	List **list;

	*is_running =
		*aborted == NIL ||
		(*running != NIL && ((const DynCommit *) llast(*running))->position <
								((const DynCommit *) llast(*aborted))->position);
	list = *is_running ? running : aborted;
	commit = llast(*list);
	*list = list_delete_last(*list);
	return commit;
}

static void
add_store(Mapper *self, const DynStore *store)
{
	const DynMemtable *memtable = store->memtable;
	DynPosition flushed = self->tablet->storage.manifest->flushed;
	DynLogPoint end = DynMemtableLogEnd(memtable, self->log);
	DynLogPoint from = {0};
	List *running;
	List *aborted;

	if (store->start < flushed)
		from = DynSearchLogStore(memtable, self->log, from, end, flushed, 0);
	if (from.row == end.row)
		return;

	aborted =
		DynListUncommitted(store->last_commit, flushed, &running, &self->map->durable_at);
	while (aborted != NIL || running != NIL)
	{
		bool is_running;
		const DynLogCommit *commit = take_oldest(&aborted, &running, &is_running);
		const DynLogSpan *span = find_span(commit, self->log);

		if (span == NULL)
			continue;
		add_rows(self, memtable, from, span->start);
		from = span->end;
		if (is_running)
		{
			add_unplaced_before(self, commit->base.timestamp);
			self->has_met_running = true;
			if (!commit->is_arriving)
				(void) sees_writer(self, DYN_AUTHOR_RUNNING, commit->base.xid,
								   DYN_NO_TIMESTAMP, 0);
		}
	}
	add_rows(self, memtable, from, end);
}

static void
add_own_rows(Mapper *self)
{
	const DynMemtable *memtable = self->tablet->own_writes;
	DynLogMap *map = self->map;
	DynLogPoint zero = {0};

	for (int i = self->next_unplaced; i < self->nunplaced; i++)
		add_piece(self, piece_of_chunk(self->unplaced[i].chunk, map->own_end));
	if (memtable != NULL)
		add_piece(self, (DynLogPiece){
							.memtable = memtable,
							.start = map->own_end,
							.end = DynShiftPoint(DynMemtableLogEnd(memtable, self->log),
												 zero, map->own_end)});
}

static bool
try_to_map(Mapper *self)
{
	DynStorage *storage = &self->tablet->storage;
	DynLogMap *map = self->map;
	DynLogState state = {0};

	DynLockStores(self->tablet, &map->stores);
	DynUnlockStores(&map->stores);
	if (self->log < storage->manifest->logs.count)
		state = storage->manifest->logs.states[self->log];
	map->trimmed = state.trimmed;
	map->end = map->final_end = state.end;
	map->own_end = (DynLogPoint){DYN_FIRST_OWN_ROW, 0};
	map->durable_at = InvalidXLogRecPtr;
	map->nplaced = DynPlacedChunks(storage->manifest, self->log, &map->placed);
	map->tail.size = 0;

	if (!apply_trims(self) || !list_unplaced(self) || !DynRelockStores(&map->stores))
		return false;
	map->first = Max(map->trimmed, state.expired);
	for (int i = 0; i < map->stores.count; i++)
		add_store(self, map->stores.stores[i]);
	DynUnlockStores(&map->stores);
	add_unplaced_before(self, DYN_MAX_TIMESTAMP);
	add_own_rows(self);

	/* Otherwise a chunk may have got a timestamp below one that we saw in a store. */
	return storage->id == 0 || DynStorageIsCurrent(storage);
}

void
DynMapLog(DynTablet *tablet, const DynView *view, int log, DynLogMap *map)
{
	bool is_mapped = false;

	while (!is_mapped)
	{
		Mapper mapper = {.tablet = tablet, .view = view, .log = log, .map = map};

		CHECK_FOR_INTERRUPTS();
		is_mapped = try_to_map(&mapper);
		if (mapper.unplaced != NULL)
			pfree(mapper.unplaced);
	}
}

DynLogMap
DynMapLatestLog(DynTablet *tablet, int log)
{
	DynView latest = DynLatestView(tablet);
	DynLogMap map;

	DynBufferInit(&map.tail);
	DynMapLog(tablet, &latest, log, &map);
	return map;
}
