/*
 * bloom.c
 *	  The Bloom filter of one column in one stride.
 *
 * A filter is its number of probes (1), its size (a varint) and its bits. Each probe
 * multiplies the hash by a constant, and scales the high half to the number of bits.
 */
#include "postgres.h"

#include <math.h>

#include "src/chunk/bloom.h"
#include "src/chunk/decimal.h"
#include "src/chunk/distinct.h"
#include "src/chunk/filter.h"

#define PROBE_MULTIPLIER UINT64CONST(0x9E3779B97F4A7C15)
#define MAX_PROBES 32

/* A filter is at its best with 1 / ln 2 bits for each value and probe. */
#define BITS_PER_PROBE 1.4427

/* Smaller filters stray far from their expected rate. */
#define MIN_SIZE 8

/* Values that are equal in SQL hash alike. */
static uint64
hash_cell(DynValueType type, int length, DynCell cell, DynBuffer *scratch)
{
	DynNumeric numeric;

	scratch->size = 0;
	if (DynHasIntegers(type))
		DynPutFixed(scratch,
					type == DYN_TYPE_FLOAT ? DynFloatRank(cell.integer, length)
										   : cell.integer,
					sizeof(int64));
	else if (type == DYN_TYPE_NUMERIC && DynParseNumeric(cell.bytes, &numeric))
		DynPutNormalNumeric(scratch, &numeric);
	else
		return DynHashKey(cell.bytes);
	return DynHashKey(DynBufferSlice(scratch));
}

static inline size_t
next_probe(uint64 *hash, size_t size)
{
	*hash *= PROBE_MULTIPLIER;
	return ((*hash >> 32) * size * BITS_PER_BYTE) >> 32;
}

static int64 *
hash_values(const DynColumnShape *shape, const DynValues *values)
{
	int64 *hashes = palloc(sizeof(int64) * values->count);
	DynBuffer scratch;

	DynBufferInit(&scratch);
	for (uint32 i = 0; i < values->count; i++)
	{
		DynCell cell = {0};

		if (DynHasIntegers(shape->type))
			cell.integer = values->integers[i];
		else
			cell.bytes = values->strings[i];
		hashes[i] = (int64) hash_cell(shape->type, shape->length, cell, &scratch);
	}
	DynBufferFree(&scratch);
	return hashes;
}

void
DynPutBloomFilter(DynBuffer *bytes, const DynColumnShape *shape, const DynValues *values,
				  double fpp)
{
	int64 *hashes = hash_values(shape, values);
	DynDistinct distinct;
	int probes = 1;
	size_t size;
	uint8 *bits;

	/* Each probe halves the rate. */
	while (probes < MAX_PROBES && ldexp(fpp, probes) < 1)
		probes++;
	(void) DynFindDistinctIntegers(hashes, values->count, values->count, &distinct);
	size = DynBitmapSize((size_t) (BITS_PER_PROBE * probes * distinct.count));
	size = Max(size, MIN_SIZE);

	DynPutByte(bytes, probes);
	DynPutVarint(bytes, size);
	bits = memset(DynBufferReserve(bytes, size), 0, size);
	bytes->size += size;
	for (uint32 i = 0; i < distinct.count; i++)
	{
		uint64 hash = hashes[distinct.firsts[i]];

		for (int probe = 0; probe < probes; probe++)
			DynSetBit(bits, next_probe(&hash, size));
	}
	DynFreeDistinct(&distinct);
	pfree(hashes);
}

void
DynGetBloomFilter(DynByteReader *reader, DynBloomFilter *filter)
{
	filter->probes = DynGetByte(reader);
	filter->bits = DynGetSlice(reader);
	reader->failed |= filter->probes > MAX_PROBES || filter->bits.size == 0;
}

bool
DynBloomFilterMatches(const DynBloomFilter *filter, const DynCondition *condition,
					  int cell, DynBuffer *scratch)
{
	uint64 hash =
		hash_cell(condition->type, condition->length, condition->cells[cell], scratch);

	for (int probe = 0; probe < filter->probes; probe++)
	{
		if (!DynBitIsSet(filter->bits.data, next_probe(&hash, filter->bits.size)))
			return false;
	}
	return true;
}
