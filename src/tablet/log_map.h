/*
 * log_map.h
 *	  Where the rows of one log are, and which indexes they have.
 *
 * A log is its placed chunks, whose indexes the manifest records, and then a tail:
 * dynamic stores and other chunks, in the order of their timestamps. Mapping the tail
 * takes time by the store, chunk and failed commit, not by the row.
 */
#ifndef DYN_LOG_MAP_H
#define DYN_LOG_MAP_H

#include "access/xlogdefs.h"

#include "src/tablet/log_key.h"
#include "src/tablet/replay.h"
#include "src/tablet/view.h"

/* Consecutive rows, in a chunk or else in a memtable. */
typedef struct DynLogPiece
{
	const DynChunk *chunk;
	const DynMemtable *memtable;
	DynLogPoint stored; /* as the first row's key has it */
	DynLogPoint start;
	DynLogPoint end;
} DynLogPiece;

/* Good while the storage's serial stays the same and no store is dropped. */
typedef struct DynLogMap
{
	DynStoreList stores;
	uint64 trimmed;
	uint64 first;		 /* the rows before it are trimmed, or expired and gone */
	DynLogPoint end;	 /* of the committed rows */
	DynLogPoint own_end; /* of this transaction's */

	/* Rows from here on follow a commit that is in flight, so their indexes may rise. */
	DynLogPoint final_end;
	XLogRecPtr durable_at;

	const DynChunk *placed;
	int nplaced;
	DynBuffer tail; /* of DynLogPiece */
} DynLogMap;

/* Sees every commit and every trim that has committed, but nothing of our own. */
extern DynView DynLatestView(const DynTablet *tablet);

/* Loads the latest manifest. The view decides on trims, and hears of conflicts. */
extern void DynMapLog(DynTablet *tablet, const DynView *view, int log, DynLogMap *map);

/* As DynLatestView sees it. The tail is in the current memory context. */
extern DynLogMap DynMapLatestLog(DynTablet *tablet, int log);

static inline int
DynLogPieceCount(const DynLogMap *map)
{
	return map->nplaced + (int) (map->tail.size / sizeof(DynLogPiece));
}

extern DynLogPiece DynLogPieceAt(const DynLogMap *map, int index);

/* The first piece that ends after the row, or the count. */
extern int DynFindLogPiece(const DynLogMap *map, uint64 row);

/* A log's placed chunks, in order. Returns their number. */
extern int DynPlacedChunks(const DynManifest *manifest, int log, const DynChunk **chunks);

#endif /* DYN_LOG_MAP_H */
