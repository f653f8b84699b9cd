/*
 * distinct.h
 *	  Numbers the distinct values of an array. Internal to src/chunk.
 */
#ifndef DYN_DISTINCT_H
#define DYN_DISTINCT_H

#include "src/runtime/types.h"

/* Codes count from 0, in order of first appearance. */
typedef struct DynDistinct
{
	uint32 count;
	int64 *codes;	/* of each value */
	uint32 *firsts; /* where each code first appears */
} DynDistinct;

/* If there are more than "limit", these return false and leave nothing to free. */
extern bool DynFindDistinctIntegers(const int64 *values, uint32 count, uint32 limit,
									DynDistinct *distinct);
extern bool DynFindDistinctStrings(const DynSlice *values, uint32 count, uint32 limit,
								   DynDistinct *distinct);

extern void DynFreeDistinct(DynDistinct *distinct);

#endif /* DYN_DISTINCT_H */
