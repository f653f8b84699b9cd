/*
 * distinct.c
 *	  Numbers the distinct values of an array, with an open hash table.
 */
#include "postgres.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "port/pg_bitutils.h"

#include "src/chunk/distinct.h"

#define SLOTS_PER_VALUE 4

static pg_attribute_always_inline bool
are_equal(const void *values, bool are_strings, uint32 a, uint32 b)
{
	const DynSlice *strings = values;
	const int64 *integers = values;

	return are_strings ? DynSliceEqual(strings[a], strings[b])
					   : integers[a] == integers[b];
}

static pg_attribute_always_inline uint32
hash_value(const void *values, bool are_strings, uint32 i)
{
	const DynSlice *strings = values;
	const int64 *integers = values;

	return (uint32) (are_strings ? XXH3_64bits(strings[i].data, strings[i].size)
								 : DynMixHash(integers[i]));
}

static pg_attribute_always_inline bool
find_distinct(const void *values, bool are_strings, uint32 count, uint32 limit,
			  DynDistinct *distinct)
{
	uint32 mask = pg_nextpower2_32(Max(limit, 1) * SLOTS_PER_VALUE) - 1;
	uint32 *slots = palloc0(sizeof(uint32) * (mask + 1)); /* a code plus one, or 0 */
	int64 *codes = palloc(sizeof(int64) * count);
	uint32 *firsts = palloc(sizeof(uint32) * (limit + 1));
	uint32 found = 0;

	for (uint32 i = 0; i < count && found <= limit; i++)
	{
		uint32 slot = hash_value(values, are_strings, i) & mask;

		while (slots[slot] != 0 &&
			   !are_equal(values, are_strings, firsts[slots[slot] - 1], i))
			slot = (slot + 1) & mask;
		if (slots[slot] == 0)
		{
			firsts[found++] = i;
			slots[slot] = found;
		}
		codes[i] = slots[slot] - 1;
	}
	pfree(slots);
	*distinct = (DynDistinct){found, codes, firsts};
	if (found > limit)
		DynFreeDistinct(distinct);
	return found <= limit;
}

bool
DynFindDistinctIntegers(const int64 *values, uint32 count, uint32 limit,
						DynDistinct *distinct)
{
	return find_distinct(values, false, count, limit, distinct);
}

bool
DynFindDistinctStrings(const DynSlice *values, uint32 count, uint32 limit,
					   DynDistinct *distinct)
{
	return find_distinct(values, true, count, limit, distinct);
}

void
DynFreeDistinct(DynDistinct *distinct)
{
	pfree(distinct->codes);
	pfree(distinct->firsts);
}
