/*
 * log_reader.c
 *	  Reads a range of one log's rows, piece by piece.
 *
 * Like the reader of sorted tables it pins nothing. When a piece has gone, it maps the
 * log again and goes on at the same index.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"

#include "src/runtime/wait.h"
#include "src/tablet/log_reader.h"
#include "src/tablet/source.h"

struct DynLogReader
{
	DynTablet *tablet;
	const DynView *view;
	DynLogMode mode;
	DynScope scope;
	DynScope columns; /* the same without conditions, for a search */

	/* What is left to read. */
	int log;
	uint64 low;
	uint64 high;
	bool backward;

	bool is_mapped;
	uint64 serial; /* the storage's, when it was mapped */
	DynLogMap map;

	/* An index that is not final is no bookmark. This is: so many rows of a commit. */
	DynTimestamp last_timestamp;
	uint64 last_count;

	/* The piece being read, if there is a source. Sources yield all committed rows. */
	DynSource *source;
	DynLogPiece piece;
	DynScanPlan plan;
	DynView latest;
	DynRun run;
	DynLogKeyBytes lower;
	DynLogKeyBytes upper;
	DynSource *memory_source;
	DynSource *run_source;
	DynLogEntry entry;

	bool is_after_batch;
	uint64 batch_low;
};

DynLogReader *
DynLogReaderCreate(DynTablet *tablet, const DynView *view, DynReadStats *stats,
				   DynLogMode mode)
{
	DynLogReader *reader = palloc0(sizeof(DynLogReader));

	reader->tablet = tablet;
	reader->view = view;
	reader->mode = mode;
	reader->latest = DynLatestView(tablet);
	reader->plan = (DynScanPlan){.tablet = tablet, .stats = stats};
	reader->memory_source = DynCreateMemorySource(&reader->plan);
	reader->run_source = DynCreateRunSource(&reader->plan);
	DynBufferInit(&reader->map.tail);
	return reader;
}

void
DynLogReaderNarrow(DynLogReader *reader, const DynScope *scope)
{
	reader->scope = *scope;
	reader->columns = (DynScope){.columns = scope->columns, .ncolumns = scope->ncolumns};
}

void
DynLogReaderSeek(DynLogReader *reader, int log, uint64 low, uint64 high, bool backward)
{
	Assert(!backward || reader->mode == DYN_LOG_WAIT);
	reader->log = log;
	reader->low = low;
	reader->high = high;
	reader->backward = backward;
	reader->is_mapped = false;
	reader->last_count = 0;
}

static bool
is_own(uint64 row)
{
	return row >= DYN_FIRST_OWN_ROW;
}

/* Opens the first piece with rows in [low, high), or the last. False if none has any. */
static bool
open_piece(DynLogReader *reader, uint64 low, uint64 high, bool backward)
{
	const DynLogMap *map = &reader->map;
	int count = DynLogPieceCount(map);
	int index = DynFindLogPiece(map, backward ? high - 1 : low);
	DynLogPiece *piece = &reader->piece;
	DynScanPlan *plan = &reader->plan;

	if (backward && (index == count || DynLogPieceAt(map, index).start.row >= high))
		index--;
	if (low >= high || index < 0 || index == count)
		return false;
	*piece = DynLogPieceAt(map, index);
	low = Max(low, piece->start.row);
	high = Min(high, piece->end.row);
	if (low >= high)
		return false;

	plan->view = is_own(low) ? reader->view : &reader->latest;
	plan->backward = backward;
	plan->stores = map->stores;
	plan->range.lower = DynLogPrefix(
		reader->log, low - piece->start.row + piece->stored.row, &reader->lower);
	plan->range.upper = DynLogPrefix(
		reader->log, high - piece->start.row + piece->stored.row, &reader->upper);

	reader->source = piece->chunk != NULL ? reader->run_source : reader->memory_source;
	reader->run = (DynRun){.chunks = piece->chunk, .nchunks = 1};
	if (piece->chunk != NULL)
		DynOpenRunSource(reader->source, &reader->run,
						 is_own(low) ? DYN_AUTHOR_SELF : DYN_AUTHOR_COMMITTED);
	else
		DynOpenMemorySource(reader->source, piece->memtable);
	return true;
}

/* The rows of a chunk without a place may have to be counted for a bookmark. */
static inline DynCursorStatus
move_source(const DynLogReader *reader, DynSource *source)
{
	if (unlikely(source->is_excluded) && reader->piece.chunk->is_placed)
		return DynSkipExcluded(source, reader->plan.range.upper);
	return source->advance(source);
}

/* Reads the entry's value. False if its piece has gone. */
static inline bool
complete_entry(DynLogReader *reader)
{
	if (!reader->source->is_incomplete)
		return true;
	if (!DynCompleteSource(reader->source))
		return false;
	reader->entry.version.value = reader->source->version.value;
	return true;
}

/* Fills reader->entry from [*low, *high), which loses that row. */
static inline DynCursorStatus
step(DynLogReader *reader, uint64 *low, uint64 *high, bool backward)
{
	const DynLogPiece *piece = &reader->piece;
	DynLogEntry *entry = &reader->entry;
	DynCursorStatus status = DYN_CURSOR_END;

	while (status == DYN_CURSOR_END)
	{
		if (reader->source == NULL && !open_piece(reader, *low, *high, backward))
			return DYN_CURSOR_END;
		status = move_source(reader, reader->source);
		if (status != DYN_CURSOR_END)
			break;
		reader->source = NULL;
		if (backward)
			*high = piece->start.row;
		else
			*low = Min(*high, piece->end.row);
	}
	if (status != DYN_CURSOR_OK)
		return status;

	entry->version = reader->source->version;
	entry->key = DynDecodeLogKey(entry->version.key);
	entry->key.start = DynShiftPoint(entry->key.start, piece->stored, piece->start);
	if (backward)
		*high = entry->key.start.row;
	else
		*low = entry->key.start.row + 1;
	return DYN_CURSOR_OK;
}

static inline bool
sees_entry(const DynLogReader *reader)
{
	DynCandidate candidate;

	if (is_own(reader->entry.key.start.row))
		return true;
	candidate =
		(DynCandidate){.version = reader->entry.version, .author = DYN_AUTHOR_COMMITTED};
	return DynViewSees(reader->view, &candidate);
}

/* Raises *low to the first row below "high" that passes. False if a piece has gone. */
static bool
search(DynLogReader *reader, uint64 *low, uint64 high, DynLogTest test, void *arg)
{
	while (*low < high)
	{
		uint64 middle = *low + (high - *low) / 2;
		uint64 next = middle;
		DynCursorStatus status;

		reader->source = NULL;
		reader->plan.scope = &reader->columns;
		status = step(reader, &next, &high, false);
		if (status == DYN_CURSOR_OK && !complete_entry(reader))
			status = DYN_CURSOR_GONE;
		reader->source = NULL;
		if (status == DYN_CURSOR_GONE)
			return false;
		if (status == DYN_CURSOR_END || test(arg, &reader->entry))
			high = middle;
		else
			*low = next;
	}
	return true;
}

static bool
has_reached_timestamp(void *arg, const DynLogEntry *entry)
{
	return entry->version.timestamp >= *(const DynTimestamp *) arg;
}

/* False if a piece has gone. */
static bool
return_to_bookmark(DynLogReader *reader)
{
	uint64 row = reader->map.first;

	if (reader->last_count == 0 || is_own(reader->low))
		return true;
	if (!search(reader, &row, reader->map.end.row, has_reached_timestamp,
				&reader->last_timestamp))
		return false;
	reader->low = row + reader->last_count;
	if (reader->low <= reader->map.final_end.row)
		reader->last_count = 0;
	return true;
}

/* False if the log must be mapped again. */
static bool
await_indexes(DynLogReader *reader)
{
	uint64 low = reader->map.final_end.row;
	uint64 high = reader->map.end.row;
	DynCursorStatus status;

	if (reader->high <= low)
		return true;
	low = Max(low, reader->map.first);
	reader->plan.scope = &reader->columns;
	do
		status = step(reader, &low, &high, false);
	while (status == DYN_CURSOR_OK && !sees_entry(reader));
	reader->source = NULL;

	if (status == DYN_CURSOR_OK)
		DynSleep(1, DYN_WAIT_COMMIT);
	return status == DYN_CURSOR_END;
}

static void
ensure_map(DynLogReader *reader)
{
	DynTablet *tablet = reader->tablet;
	DynLogMap *map = &reader->map;

	while (!reader->is_mapped || reader->serial != tablet->storage.serial)
	{
		DynMapLog(tablet, reader->view, reader->log, map);
		DynViewCheckRetention(reader->view, &tablet->storage);
		reader->serial = tablet->storage.serial;
		reader->source = NULL;
		reader->low = Max(reader->low, map->first);

		if (reader->mode == DYN_LOG_UNNUMBERED)
		{
			reader->is_mapped = return_to_bookmark(reader);
			continue;
		}
		reader->is_mapped = reader->mode == DYN_LOG_STOP || await_indexes(reader);

		/* A crash must not give an index that was shown to another row. */
		if (!XLogRecPtrIsInvalid(map->durable_at) && !RecoveryInProgress())
			XLogFlush(map->durable_at);
	}
}

uint64
DynLogReaderSearch(DynLogReader *reader, int log, DynLogTest test, void *arg)
{
	uint64 row;

	Assert(reader->mode == DYN_LOG_WAIT);
	DynLogReaderSeek(reader, log, 0, DYN_ALL_LOG_ROWS, false);
	do
	{
		ensure_map(reader);
		row = reader->low;
		reader->is_mapped = search(reader, &row, reader->map.final_end.row, test, arg);
	} while (!reader->is_mapped);
	return row;
}

static void
move_bookmark(DynLogReader *reader)
{
	const DynLogEntry *entry = &reader->entry;

	if (entry->version.timestamp != reader->last_timestamp)
		reader->last_count = 0;
	reader->last_timestamp = entry->version.timestamp;
	reader->last_count++;
}

/*
 * A serializable reader that stops early conflicts with the writers of all the rows that
 * it misses. False if a piece has gone.
 */
static bool
check_missed_rows(DynLogReader *reader)
{
	uint64 low = reader->low;
	uint64 high = reader->map.end.row;
	DynCursorStatus status;

	if (reader->mode != DYN_LOG_STOP || !reader->view->is_serializable)
		return true;
	reader->plan.scope = &reader->columns;
	while ((status = step(reader, &low, &high, false)) == DYN_CURSOR_OK)
	{
		CHECK_FOR_INTERRUPTS();
		(void) sees_entry(reader);
	}
	reader->source = NULL;
	return status == DYN_CURSOR_END;
}

const DynLogEntry *
DynLogReaderNext(DynLogReader *reader)
{
	for (;;)
	{
		DynCursorStatus status;
		uint64 row;
		uint64 high;
		uint64 low_before;
		uint64 high_before;

		CHECK_FOR_INTERRUPTS();
		if (unlikely(!reader->is_mapped ||
					 reader->serial != reader->tablet->storage.serial))
			ensure_map(reader);

		low_before = reader->low;
		high_before = reader->high;
		reader->plan.scope = &reader->scope;
		high = reader->mode == DYN_LOG_STOP ? Min(reader->high, reader->map.final_end.row)
											: reader->high;
		status =
			step(reader, &reader->low,
				 reader->mode == DYN_LOG_STOP ? &high : &reader->high, reader->backward);
		if (status == DYN_CURSOR_END && check_missed_rows(reader))
			return NULL;
		if (status != DYN_CURSOR_OK || !complete_entry(reader))
		{
			reader->low = low_before;
			reader->high = high_before;
			reader->is_mapped = false;
			continue;
		}

		row = reader->entry.key.start.row;
		if (reader->mode == DYN_LOG_UNNUMBERED && row >= reader->map.final_end.row &&
			!is_own(row))
			move_bookmark(reader);
		if (sees_entry(reader))
			return &reader->entry;
		if (reader->mode == DYN_LOG_STOP)
		{
			reader->low = reader->high = row;
			reader->source = NULL;
		}
	}
}

/* Only a chunk with a place has rows that need not be counted one by one. */
bool
DynLogReaderNextBatch(DynLogReader *reader, DynColumnBatch *batch)
{
	const DynLogPiece *piece = &reader->piece;
	bool is_after_batch = reader->is_after_batch;
	DynCursorStatus status;
	DynSlice key;

	reader->is_after_batch = false;
	if (!reader->is_mapped || reader->serial != reader->tablet->storage.serial ||
		reader->source != reader->run_source || !piece->chunk->is_placed ||
		reader->backward || reader->mode == DYN_LOG_STOP ||
		!(is_after_batch || DynMayOpenBatch(reader->source, &key)))
		return false;

	status = is_after_batch
				 ? DynFollowBatch(reader->source, batch)
				 : DynBatchFromSource(reader->source, batch, reader->view, false);
	if (status == DYN_CURSOR_OK)
		status = DynRunCheck(batch->cursor,
							 DynKeyInStride(batch->stride, batch->end - 1, &key));
	reader->is_mapped = status != DYN_CURSOR_GONE;
	if (status != DYN_CURSOR_OK)
		return false;

	reader->is_after_batch = true;
	reader->batch_low = reader->low;
	reader->low =
		DynShiftPoint(DynDecodeLogKey(key).start, piece->stored, piece->start).row + 1;
	return true;
}

void
DynLogReaderRejectBatch(DynLogReader *reader)
{
	reader->low = reader->batch_low;
	reader->is_mapped = false;
}

const DynLogMap *
DynLogReaderMap(DynLogReader *reader)
{
	ensure_map(reader);
	return &reader->map;
}

DynLogPoint
DynLogReaderPoint(DynLogReader *reader)
{
	DynCursorStatus status;

	do
	{
		uint64 low;
		uint64 high;

		ensure_map(reader);
		low = reader->low;
		high = reader->map.final_end.row;
		reader->source = NULL;
		reader->plan.scope = &reader->columns;
		status = step(reader, &low, &high, false);
		reader->source = NULL;
		reader->is_mapped = status != DYN_CURSOR_GONE;
	} while (!reader->is_mapped);
	return status == DYN_CURSOR_OK ? reader->entry.key.start : reader->map.final_end;
}
