/*
 * run_cursor.h
 *	  Moves over the versions in a run of chunks, reading them through the cache.
 */
#ifndef DYN_RUN_CURSOR_H
#define DYN_RUN_CURSOR_H

#include "src/chunk/cursor.h"
#include "src/storage/storage.h"
#include "src/tablet/stats.h"

typedef struct DynRunCursor
{
	/* After a move returns DYN_CURSOR_OK. A bulk chunk's version is made whole. */
	DynVersion version;
	CommandId command; /* of a version in a bulk chunk */
	const DynChunk *chunk;

	/* The caller may set these. */
	int cacheable_blocks; /* how many more data blocks may enter the cache */
	BufferAccessStrategy strategy;

	DynStorage *storage;
	DynReadStats *stats;
	const DynChunk *chunks;
	int nchunks;
	DynKeyRange range;
	uint64 open_chunk; /* the id of the chunk whose blocks the cursor holds */
	DynChunkCursor *cursor;
	DynBuffer stored;
} DynRunCursor;

extern void DynRunCursorInit(DynRunCursor *cursor, DynStorage *storage,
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

/* In the first chunk. DYN_CURSOR_END if the position is outside its range. */
extern DynCursorStatus DynRunSeekPosition(DynRunCursor *cursor, double position);

/* Asks a chunk's key filter: DYN_CURSOR_END if the key is certainly absent. */
extern DynCursorStatus DynProbeFilter(DynRunCursor *cursor, const DynChunk *chunk,
									  uint64 hash, DynBuffer *scratch);
extern void DynPrefetchFilter(const DynStorage *storage, const DynChunk *chunk,
							  uint64 hash);

/* Reads every block of a chunk's key filter. False if the chunk has gone. */
extern bool DynCheckFilterBlocks(DynRunCursor *cursor, const DynChunk *chunk,
								 DynBuffer *scratch);

/* The index of the first chunk with keys at or after "key", or nchunks. */
extern int DynFirstChunkFrom(const DynChunk *chunks, int nchunks, DynSlice key);

/* The chunk whose range holds the key, or NULL. */
extern const DynChunk *DynFindChunkOfKey(const DynRun *run, DynSlice key);

/* The run may be a copy of part of the chunk's own, from before it was clipped. */
extern bool DynRunHasChunk(const DynRun *run, const DynChunk *chunk);

extern bool DynRangesOverlap(const DynKeyRange *a, const DynKeyRange *b);
extern bool DynRunOverlaps(const DynRun *run, const DynKeyRange *range);

/* For a job that keeps its chunks from going: their being gone is damage. */
extern bool DynRunCursorIsOnVersion(const DynRunCursor *cursor, DynCursorStatus status);

#endif /* DYN_RUN_CURSOR_H */
