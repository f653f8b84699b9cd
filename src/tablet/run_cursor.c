/*
 * run_cursor.c
 *	  Moves over the versions in a run of chunks, reading them through the cache.
 */
#include "postgres.h"

#include "src/chunk/filter.h"
#include "src/tablet/filter_map.h"
#include "src/tablet/run_cursor.h"

static bool
fetch_block(void *arg, DynBlockRef block, bool is_index, DynBuffer *decoded)
{
	DynRunCursor *cursor = arg;
	DynReadStats *stats = cursor->fetcher.stats;

	if (!is_index && stats->blocks_skipped > 0)
		stats->blocks_skipped--;
	return DynFetchBlock(&cursor->fetcher, cursor->chunk, block, is_index, decoded);
}

static bool
fetch_dictionary(void *arg, uint64 id, DynDictionary *dictionary)
{
	return DynFetchDictionary(&((DynRunCursor *) arg)->fetcher, id, dictionary);
}

void
DynRunCursorInit(DynRunCursor *cursor, DynTablet *tablet, DynReadStats *stats)
{
	DynChunkAccess access = {fetch_block, fetch_dictionary, cursor, &stats->strides};

	*cursor = (DynRunCursor){.cursor = DynChunkCursorCreate(&access)};
	DynFetcherInit(&cursor->fetcher, tablet, stats);
}

void
DynRunCursorOpen(DynRunCursor *cursor, const DynChunk *chunks, int nchunks,
				 const DynKeyRange *range)
{
	cursor->chunks = chunks;
	cursor->nchunks = nchunks;
	cursor->range = *range;
	cursor->chunk = NULL;
}

/* False if there is no such chunk within the range. */
static bool
enter_chunk(DynRunCursor *cursor, int index)
{
	const DynChunk *chunk;

	if (index < 0 || index >= cursor->nchunks)
		return false;
	chunk = &cursor->chunks[index];
	if (!DynRangesOverlap(&chunk->range, &cursor->range))
		return false;

	if (chunk != cursor->chunk)
	{
		cursor->fetcher.stats->chunks_read++;
		cursor->fetcher.stats->blocks_skipped += chunk->layout.data_blocks;
	}
	cursor->chunk = chunk;
	if (cursor->open_chunk != chunk->id)
		DynChunkCursorOpen(cursor->cursor, &chunk->layout);
	cursor->open_chunk = chunk->id;
	return true;
}

DynCursorStatus
DynRunCheck(const DynRunCursor *cursor, DynCursorStatus status)
{
	if (unlikely(status == DYN_CURSOR_DAMAGED))
	{
		uint64 offset;
		const char *problem = DynChunkCursorProblem(cursor->cursor, &offset);

		DynChunkDamaged(&cursor->fetcher.tablet->storage, cursor->chunk, offset, problem);
	}
	return status;
}

static inline DynCursorStatus
finish_move(DynRunCursor *cursor, DynCursorStatus status)
{
	const DynChunk *chunk = cursor->chunk;

	if (DynRunCheck(cursor, status) == DYN_CURSOR_OK && chunk->is_bulk)
	{
		cursor->command = (CommandId) cursor->version.timestamp;
		cursor->version.timestamp = chunk->max_timestamp;
		cursor->version.xid = chunk->max_xid;
	}
	return status;
}

/* Keys outside the range of a clipped chunk are still in its bytes. */
static inline DynCursorStatus
clip(const DynRunCursor *cursor, DynCursorStatus status)
{
	const DynChunk *chunk = cursor->chunk;

	if (unlikely(chunk->clipped) && status == DYN_CURSOR_OK &&
		(DynSliceCompare(cursor->version.key, chunk->range.upper) >= 0 ||
		 DynSliceCompare(cursor->version.key, chunk->range.lower) < 0))
		return DYN_CURSOR_END;
	return status;
}

static DynCursorStatus
seek_forward(DynRunCursor *cursor, int index, DynSlice key)
{
	DynCursorStatus status = DYN_CURSOR_END;

	for (; status == DYN_CURSOR_END && enter_chunk(cursor, index); index++)
	{
		DynSlice lower = cursor->chunk->range.lower;

		/* The key may be the cursor's own, which a move overwrites. */
		status =
			clip(cursor, DynChunkCursorSeek(cursor->cursor,
											DynSliceCompare(key, lower) > 0 ? key : lower,
											&cursor->version));
		key = DynMakeSlice(NULL, 0);
	}
	return finish_move(cursor, status);
}

static DynCursorStatus
seek_backward(DynRunCursor *cursor, int index, DynSlice key)
{
	DynCursorStatus status = DYN_CURSOR_END;

	for (; status == DYN_CURSOR_END && enter_chunk(cursor, index); index--)
	{
		DynSlice upper = cursor->chunk->range.upper;

		if (cursor->chunk->clipped && (key.size == 0 || DynSliceCompare(key, upper) > 0))
			key = upper;
		status =
			clip(cursor, DynChunkCursorSeekBefore(cursor->cursor, key, &cursor->version));
		key = DynMakeSlice(NULL, 0);
	}
	return finish_move(cursor, status);
}

DynCursorStatus
DynRunSeekPosition(DynRunCursor *cursor, double position)
{
	if (!enter_chunk(cursor, 0))
		return DYN_CURSOR_END;
	return finish_move(cursor,
					   clip(cursor, DynChunkCursorSeekPosition(cursor->cursor, position,
															   &cursor->version)));
}

DynCursorStatus
DynRunSeek(DynRunCursor *cursor, DynSlice key)
{
	return seek_forward(cursor, DynFirstChunkFrom(cursor->chunks, cursor->nchunks, key),
						key);
}

DynCursorStatus
DynRunSeekBefore(DynRunCursor *cursor, DynSlice key)
{
	int index = key.size > 0 ? DynFirstChunkFrom(cursor->chunks, cursor->nchunks, key)
							 : cursor->nchunks;

	if (index == cursor->nchunks ||
		DynSliceCompare(cursor->chunks[index].range.lower, key) >= 0)
		index--;
	return seek_backward(cursor, index, key);
}

static inline DynCursorStatus
go_on_forward(DynRunCursor *cursor, DynCursorStatus status)
{
	if (clip(cursor, status) != DYN_CURSOR_END)
		return finish_move(cursor, status);
	return seek_forward(cursor, (int) (cursor->chunk - cursor->chunks) + 1,
						DynMakeSlice(NULL, 0));
}

DynCursorStatus
DynRunNext(DynRunCursor *cursor)
{
	return go_on_forward(cursor, DynChunkCursorNext(cursor->cursor, &cursor->version));
}

DynCursorStatus
DynRunSkip(DynRunCursor *cursor, DynSlice bound)
{
	return go_on_forward(cursor,
						 DynChunkCursorSkip(cursor->cursor, bound, &cursor->version));
}

bool
DynRunLoadRow(DynRunCursor *cursor)
{
	return DynRunCheck(cursor, DynChunkCursorLoad(cursor->cursor, &cursor->version)) ==
		   DYN_CURSOR_OK;
}

DynCursorStatus
DynRunPrev(DynRunCursor *cursor)
{
	DynCursorStatus status =
		clip(cursor, DynChunkCursorPrev(cursor->cursor, &cursor->version));

	if (status != DYN_CURSOR_END)
		return finish_move(cursor, status);
	return seek_backward(cursor, (int) (cursor->chunk - cursor->chunks) - 1,
						 DynMakeSlice(NULL, 0));
}

static DynFilterAnswer
ask_cached_filter(const DynTablet *tablet, const DynChunk *chunk, uint64 hash)
{
	DynFilterAnswer answer =
		DynReadFilterLine(DynRecallFilterLine(tablet, chunk, hash), hash);

	return answer != DYN_FILTER_UNREAD
			   ? answer
			   : DynReadFilterLine(DynFindFilterLine(tablet, chunk, hash), hash);
}

DynCursorStatus
DynProbeFilter(DynRunCursor *cursor, const DynChunk *chunk, uint64 hash,
			   DynBuffer *scratch)
{
	DynFilterAnswer answer = DYN_FILTER_UNREAD;
	DynBlockRef block;
	uint32 offset;

	cursor->chunk = chunk;
	if (cursor->fetcher.strategy == NULL)
		answer = ask_cached_filter(cursor->fetcher.tablet, chunk, hash);
	if (answer != DYN_FILTER_UNREAD)
		return answer == DYN_FILTER_MAYBE ? DYN_CURSOR_OK : DYN_CURSOR_END;

	block =
		DynFilterBlock(&chunk->layout, DynFilterLocate(&chunk->layout, hash, &offset));
	if (!fetch_block(cursor, block, true, scratch))
		return DYN_CURSOR_GONE;
	if (offset + DYN_FILTER_LINE_SIZE > scratch->size)
		DynChunkDamaged(&cursor->fetcher.tablet->storage, cursor->chunk, block.offset,
						"the key filter is too short");
	return DynFilterLineMatches(scratch->data + offset, hash) ? DYN_CURSOR_OK
															  : DYN_CURSOR_END;
}

bool
DynCheckSideBlocks(DynRunCursor *cursor, DynBuffer *scratch)
{
	const DynChunk *chunk = cursor->chunks;

	(void) enter_chunk(cursor, 0);
	for (uint32 i = 0; i < chunk->layout.filter_blocks; i++)
	{
		if (!fetch_block(cursor, DynFilterBlock(&chunk->layout, i), true, scratch))
			return false;
	}
	return DynRunCheck(cursor, DynChunkCursorVerify(cursor->cursor)) == DYN_CURSOR_OK;
}

bool
DynRunCursorIsOnVersion(const DynRunCursor *cursor, DynCursorStatus status)
{
	if (unlikely(status == DYN_CURSOR_GONE))
		DynChunkDamaged(&cursor->fetcher.tablet->storage, cursor->chunk, 0, NULL);
	return status == DYN_CURSOR_OK;
}
