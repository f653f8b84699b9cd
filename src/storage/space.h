/*
 * space.h
 *	  Chooses free blocks, given the used ones. Pure functions.
 */
#ifndef DYN_SPACE_H
#define DYN_SPACE_H

#include "storage/block.h"

typedef struct DynExtent
{
	BlockNumber start;
	uint32 count;
} DynExtent;

/*
 * Finds "count" blocks outside "used" in at most "max_pieces" extents, lowest
 * first. Returns how many extents, or 0 if block numbers run out. Sorts "used".
 */
extern int DynChooseExtents(DynExtent *used, int nused, uint32 count, int max_pieces,
							DynExtent *chosen);

/* Sorts the extents, and joins those that touch. Returns how many are left. */
extern int DynJoinExtents(DynExtent *extents, int nextents);

/* Does any block lie in two of the extents? Sorts them. */
extern bool DynExtentsOverlap(DynExtent *extents, int nextents);

/* The block at this index of the extents laid end to end, or InvalidBlockNumber. */
extern BlockNumber DynExtentBlock(const DynExtent *extents, int nextents, uint64 index);

extern uint64 DynCountBlocks(const DynExtent *extents, int nextents);

/* One past the highest block. */
extern BlockNumber DynExtentsEnd(const DynExtent *extents, int nextents);

#endif /* DYN_SPACE_H */
