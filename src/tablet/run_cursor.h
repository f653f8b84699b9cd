/*
 * run_cursor.h
 *	  Moves over the versions in a run of chunks, reading them through the cache.
 */
#ifndef DYN_RUN_CURSOR_H
#define DYN_RUN_CURSOR_H

#include "src/storage/runs.h"
#include "src/tablet/fetcher.h"

typedef struct DynRunCursor
{
	/* After a move returns DYN_CURSOR_OK. A bulk chunk's version is made whole. */
	DynVersion version;
	CommandId command; /* of a version in a bulk chunk */
	const DynChunk *chunk;

	DynFetcher fetcher;
	const DynChunk *chunks;
	int nchunks;
	DynKeyRange range;
	uint64 open_chunk; /* the id of the chunk whose blocks the cursor holds */
	DynChunkCursor *cursor;
} DynRunCursor;

extern void DynRunCursorInit(DynRunCursor *cursor, DynTablet *tablet,
							 DynReadStats *stats);

/*
 * Chunks outside the range are left unread, but a move may still return a key
 * outside it. The chunks and the range must outlast the moves.
 */
extern void DynRunCursorOpen(DynRunCursor *cursor, const DynChunk *chunks, int nchunks,
							 const DynKeyRange *range);

/*
 * As the moves of a DynChunkCursor. Damage raises XX001. DYN_CURSOR_GONE means
 * that the loaded manifest is no longer the latest.
 */
extern DynCursorStatus DynRunSeek(DynRunCursor *cursor, DynSlice key);
extern DynCursorStatus DynRunSeekBefore(DynRunCursor *cursor, DynSlice key);
extern DynCursorStatus DynRunNext(DynRunCursor *cursor);
extern DynCursorStatus DynRunPrev(DynRunCursor *cursor);

/* Passes on a status of its chunk cursor, but raises XX001 for damage. */
extern DynCursorStatus DynRunCheck(const DynRunCursor *cursor, DynCursorStatus status);

/* Follows DynChunkCursorCanSkip. */
extern DynCursorStatus DynRunSkip(DynRunCursor *cursor, DynSlice bound);

/* Makes the value of a row valid; it may have references. False if its chunk has gone. */
extern bool DynRunLoadRow(DynRunCursor *cursor);

static inline bool
DynRunLoad(DynRunCursor *cursor)
{
	return (cursor->chunk->layout.kind == DYN_CHUNK_ROWS && cursor->chunk->nuses == 0) ||
		   DynTagKind(cursor->version.tag) != DYN_VERSION_ROW || DynRunLoadRow(cursor);
}

/* For a job that keeps its chunks from going. Shrinking may still move a dictionary. */
static inline void
DynRunLoadInJob(DynRunCursor *cursor)
{
	while (!DynRunLoad(cursor))
		DynStorageRefresh(&cursor->fetcher.tablet->storage);
}

/* In the first chunk. DYN_CURSOR_END if the position is outside its range. */
extern DynCursorStatus DynRunSeekPosition(DynRunCursor *cursor, double position);

/* Asks a chunk's key filter: DYN_CURSOR_END if the key is certainly absent. */
extern DynCursorStatus DynProbeFilter(DynRunCursor *cursor, const DynChunk *chunk,
									  uint64 hash, DynBuffer *scratch);

/* Reads the blocks of the first chunk that no move needs. False if the chunk has gone. */
extern bool DynCheckSideBlocks(DynRunCursor *cursor, DynBuffer *scratch);

/* For a job that keeps its chunks from going: their being gone is damage. */
extern bool DynRunCursorIsOnVersion(const DynRunCursor *cursor, DynCursorStatus status);

#endif /* DYN_RUN_CURSOR_H */
