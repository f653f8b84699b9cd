/*
 * cursor.h
 *	  Moves over the versions of a row chunk, in either direction.
 */
#ifndef DYN_CURSOR_H
#define DYN_CURSOR_H

#include "src/chunk/block.h"
#include "src/chunk/version.h"

typedef enum DynCursorStatus
{
	DYN_CURSOR_OK,	   /* positioned on a version */
	DYN_CURSOR_END,	   /* moved off either end */
	DYN_CURSOR_GONE,   /* the fetch callback returned false */
	DYN_CURSOR_DAMAGED /* see DynChunkCursorProblem */
} DynCursorStatus;

/*
 * Replaces the contents of "decoded" with a block's decoded bytes, or returns
 * false if the chunk no longer exists. It may raise an error.
 */
typedef bool (*DynBlockFetch)(void *arg, DynBlockRef block, bool is_index,
							  DynBuffer *decoded);

typedef struct DynChunkCursor DynChunkCursor;

extern DynChunkCursor *DynChunkCursorCreate(DynBlockFetch fetch, void *arg);

/* Points the cursor at a chunk, keeping its buffers. Reads nothing yet. */
extern void DynChunkCursorOpen(DynChunkCursor *cursor, const DynChunkLayout *layout);

/*
 * Each move fills *version, whose bytes last until the next move. After any
 * status but OK, only a seek may follow. A seek fetches no block that the
 * cursor still holds.
 */

/* To the first version whose key is >= key. */
extern DynCursorStatus DynChunkCursorSeek(DynChunkCursor *cursor, DynSlice key,
										  DynVersion *version);

/* To the last version whose key is < key; to the very last if key is empty. */
extern DynCursorStatus DynChunkCursorSeekBefore(DynChunkCursor *cursor, DynSlice key,
												DynVersion *version);
extern DynCursorStatus DynChunkCursorNext(DynChunkCursor *cursor, DynVersion *version);
extern DynCursorStatus DynChunkCursorPrev(DynChunkCursor *cursor, DynVersion *version);

/*
 * A position is roughly the share of the chunk's data that lies before a version, from
 * 0 to 1. It never falls as keys rise.
 */
extern DynCursorStatus DynChunkCursorSeekPosition(DynChunkCursor *cursor, double position,
												  DynVersion *version);

/* Where the current version starts, or ends. */
extern double DynChunkCursorTell(const DynChunkCursor *cursor, bool end);

/* After DYN_CURSOR_DAMAGED: a phrase for what is wrong, and in which block. */
extern const char *DynChunkCursorProblem(const DynChunkCursor *cursor, uint64 *offset);

#endif /* DYN_CURSOR_H */
