/*
 * bloom.h
 *	  The Bloom filter of one column in one stride. Internal to src/chunk.
 */
#ifndef DYN_BLOOM_H
#define DYN_BLOOM_H

#include "src/chunk/scope.h"
#include "src/chunk/segment.h"

/* Read in place. */
typedef struct DynBloomFilter
{
	int probes;
	DynSlice bits;
} DynBloomFilter;

/* "fpp" is the share of other values that it may let through. */
extern void DynPutBloomFilter(DynBuffer *bytes, const DynColumnShape *shape,
							  const DynValues *values, double fpp);

/* Damage sets reader->failed. */
extern void DynGetBloomFilter(DynByteReader *reader, DynBloomFilter *filter);

/* False if no value equals this cell of a condition on the column. */
extern bool DynBloomFilterMatches(const DynBloomFilter *filter,
								  const DynCondition *condition, int cell,
								  DynBuffer *scratch);

#endif /* DYN_BLOOM_H */
