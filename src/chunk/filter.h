/*
 * filter.h
 *	  The key filter of a chunk: a Bloom filter that answers from one cache line.
 */
#ifndef DYN_FILTER_H
#define DYN_FILTER_H

#include "src/chunk/block.h"

#define DYN_FILTER_LINE_SIZE 64

/* A filter block that decodes to any other size is damaged. */
#define DYN_FILTER_BLOCK_SIZE 4096

/* The hash that filters use. It is part of the format. */
extern uint64 DynHashKey(DynSlice key);

extern DynBlockRef DynFilterBlock(const DynChunkLayout *layout, uint64 number);

/* The number of a hash's block, and the offset of its line in the decoded bytes. */
extern uint32 DynFilterLocate(const DynChunkLayout *layout, uint64 hash,
							  uint32 *line_offset);

/* False if no key with this hash is in the chunk. */
extern bool DynFilterLineMatches(const uint8 *line, uint64 hash);

#endif /* DYN_FILTER_H */
