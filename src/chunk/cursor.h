/*
 * cursor.h
 *	  Moves over the versions of a chunk, in either direction.
 */
#ifndef DYN_CURSOR_H
#define DYN_CURSOR_H

#include "src/chunk/dictionary.h"
#include "src/chunk/scope.h"
#include "src/chunk/version.h"

/*
 * Replaces the contents of "decoded" with a block's decoded bytes, or returns
 * false if the chunk no longer exists. It may raise an error.
 */
typedef bool (*DynBlockFetch)(void *arg, DynBlockRef block, bool is_index,
							  DynBuffer *decoded);

typedef struct DynChunkAccess
{
	DynBlockFetch fetch;
	DynDictionaryFetch fetch_dictionary;
	void *arg;
	DynStrideCounts *counts; /* the cursor adds to them */
} DynChunkAccess;

typedef struct DynChunkCursor DynChunkCursor;

/* All that it ever allocates is in the memory context that is current now. */
extern DynChunkCursor *DynChunkCursorCreate(const DynChunkAccess *access);

/* Points the cursor at a chunk, keeping its buffers. Reads nothing yet. */
extern void DynChunkCursorOpen(DynChunkCursor *cursor, const DynChunkLayout *layout);

/* NULL is everything. The scope may be replaced, or changed in place, before any seek. */
extern void DynChunkCursorSetScope(DynChunkCursor *cursor, const DynScope *scope);

/*
 * Each move fills *version, whose bytes last until the next move. The value of
 * a DYN_VERSION_ROW means nothing until it is loaded. After any status but OK,
 * only a seek may follow. A seek fetches no block that the cursor still holds.
 */

/* To the first version whose key is >= key. */
extern DynCursorStatus DynChunkCursorSeek(DynChunkCursor *cursor, DynSlice key,
										  DynVersion *version);

/* To the last version whose key is < key; to the very last if key is empty. */
extern DynCursorStatus DynChunkCursorSeekBefore(DynChunkCursor *cursor, DynSlice key,
												DynVersion *version);
extern DynCursorStatus DynChunkCursorNext(DynChunkCursor *cursor, DynVersion *version);
extern DynCursorStatus DynChunkCursorPrev(DynChunkCursor *cursor, DynVersion *version);

/* Sets the value of the row that the cursor is on. It may be tried again after GONE. */
extern DynCursorStatus DynChunkCursorLoad(DynChunkCursor *cursor, DynVersion *version);

/*
 * Has the chunk no patch of the cursor's key, and no row under it that is of interest to
 * the scope? It may not know.
 */
extern bool DynChunkCursorIsExcluded(const DynChunkCursor *cursor);

/*
 * Is it, and is every key of the stride known to be below the bound? Empty is no
 * bound.
 */
extern bool DynChunkCursorCanSkip(const DynChunkCursor *cursor, DynSlice bound);

/* If so: to the next version of which that is not true, reading none between. */
extern DynCursorStatus DynChunkCursorSkip(DynChunkCursor *cursor, DynSlice bound,
										  DynVersion *version);

/* Checks the blocks that only a scope's conditions would read. A seek must follow. */
extern DynCursorStatus DynChunkCursorVerify(DynChunkCursor *cursor);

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
