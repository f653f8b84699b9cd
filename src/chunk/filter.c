/*
 * filter.c
 *	  A blocked Bloom filter over the keys of a chunk.
 *
 * The high half of a hash chooses a block and its low bits a line in the block.
 * Each probe multiplies the hash by a constant and takes the top nine bits.
 */
#include "postgres.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "src/chunk/block_writer.h"
#include "src/chunk/filter.h"

#define LINES_PER_BLOCK (DYN_FILTER_BLOCK_SIZE / DYN_FILTER_LINE_SIZE)
#define STORED_BLOCK_SIZE (DYN_FILTER_BLOCK_SIZE + DYN_BLOCK_OVERHEAD)
#define BITS_PER_KEY 16
#define KEYS_PER_BLOCK (DYN_FILTER_BLOCK_SIZE * BITS_PER_BYTE / BITS_PER_KEY)
#define PROBES 7
#define PROBE_MULTIPLIER UINT64CONST(0x9E3779B97F4A7C15)
#define PROBE_SHIFT (64 - 9)

static inline uint64
block_of_hash(uint64 hash, uint32 blocks)
{
	return ((hash >> 32) * blocks) >> 32;
}

static inline uint32
line_offset_of_hash(uint64 hash)
{
	return (uint32) (hash % LINES_PER_BLOCK) * DYN_FILTER_LINE_SIZE;
}

static inline uint32
next_probe(uint64 *hash)
{
	*hash *= PROBE_MULTIPLIER;
	return (uint32) (*hash >> PROBE_SHIFT);
}

uint64
DynHashKey(DynSlice key)
{
	return XXH3_64bits(key.data, key.size);
}

DynBlockRef
DynFilterBlock(const DynChunkLayout *layout, uint64 number)
{
	return (DynBlockRef){layout->filter_offset + number * STORED_BLOCK_SIZE,
						 STORED_BLOCK_SIZE};
}

uint32
DynFilterLocate(const DynChunkLayout *layout, uint64 hash, uint32 *line_offset)
{
	*line_offset = line_offset_of_hash(hash);
	return (uint32) block_of_hash(hash, layout->filter_blocks);
}

bool
DynFilterLineMatches(const uint8 *line, uint64 hash)
{
	uint32 matches = 1;

	/* Stopping at the first zero would be a mispredicted branch. */
	for (int i = 0; i < PROBES; i++)
	{
		uint32 bit = next_probe(&hash);

		matches &= line[bit / BITS_PER_BYTE] >> (bit % BITS_PER_BYTE);
	}
	return matches != 0;
}

static void
add_to_line(uint8 *line, uint64 hash)
{
	for (int i = 0; i < PROBES; i++)
	{
		uint32 bit = next_probe(&hash);

		line[bit / BITS_PER_BYTE] |= 1 << (bit % BITS_PER_BYTE);
	}
}

uint32
DynWriteFilter(DynBlockWriter *writer, const uint64 *hashes, size_t count)
{
	uint32 blocks = (uint32) ((count + KEYS_PER_BLOCK - 1) / KEYS_PER_BLOCK);
	size_t size = (size_t) blocks * DYN_FILTER_BLOCK_SIZE;
	uint8 *bits = MemoryContextAllocHuge(CurrentMemoryContext, size);

	memset(bits, 0, size);
	for (size_t i = 0; i < count; i++)
	{
		uint8 *block = bits + block_of_hash(hashes[i], blocks) * DYN_FILTER_BLOCK_SIZE;

		add_to_line(block + line_offset_of_hash(hashes[i]), hashes[i]);
	}
	for (size_t done = 0; done < size; done += DYN_FILTER_BLOCK_SIZE)
		DynWritePlainBlock(writer, DynMakeSlice(bits + done, DYN_FILTER_BLOCK_SIZE));
	pfree(bits);
	return blocks;
}
