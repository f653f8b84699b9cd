/*
 * index_block.h
 *	  Blocks that map keys to other blocks. Internal to src/chunk.
 *
 * The children of an index block lie side by side in the chunk. Each has a
 * separator: the keys of earlier children are all below it, and its own keys
 * are not, but for a key that continues from the child before.
 */
#ifndef DYN_INDEX_BLOCK_H
#define DYN_INDEX_BLOCK_H

#include "src/chunk/block_writer.h"

/* The children of one level, gathered until the level above is written. */
typedef struct DynIndexLevel
{
	DynBuffer children; /* a private struct for each */
	DynBuffer separators;
} DynIndexLevel;

/* A decoded index block, read in place. */
typedef struct DynIndexBlock
{
	uint32 count;
	const uint8 *slots;
	DynSlice separators;
} DynIndexBlock;

extern void DynIndexLevelInit(DynIndexLevel *level);
extern void DynIndexLevelAdd(DynIndexLevel *level, DynSlice separator, uint64 offset);
extern size_t DynIndexLevelCount(const DynIndexLevel *level);

/* Writes index blocks over "level", whose last child the writer has just ended. */
extern void DynWriteIndexBlocks(DynBlockWriter *writer, DynIndexLevel *level,
								DynIndexLevel *parent);

/* Writes the root over "level", whose last child ends at offset "end". */
extern void DynWriteRootBlock(DynBlockWriter *writer, DynChunkKind kind,
							  DynIndexLevel *level, uint64 end);

/* These return NULL, or a phrase that says what is wrong. */
extern const char *DynIndexBlockOpen(DynIndexBlock *index, DynSlice bytes);
extern const char *DynRootBlockOpen(DynIndexBlock *index, DynChunkKind kind,
									DynSlice bytes);

/* Finds the last child whose separator is <= key. False if the block is damaged. */
extern bool DynIndexBlockFind(const DynIndexBlock *index, DynSlice key, uint32 *child);

/* Where a child starts; child "count" is where the last one ends. Not validated. */
extern uint64 DynIndexBlockOffset(const DynIndexBlock *index, uint32 child);

#endif /* DYN_INDEX_BLOCK_H */
