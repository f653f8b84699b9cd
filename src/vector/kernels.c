/*
 * kernels.c
 *	  Loops over whole vectors, without branches so that the compiler vectorises them.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "src/runtime/avx2.h"
#include "src/vector/kernels.h"
#include "src/vector/values.h"

#define SIGN_SHIFT 63
#define INFINITY_BITS INT64CONST(0x7FF0000000000000)

/* clang-format would take the parameters' asterisks for multiplications. */
/* clang-format off */

DYN_KERNEL(extern, DynKeepMarked,
		   (uint8 *restrict marks, const uint8 *others, bool wanted, uint32 count),
		   (marks, others, wanted, count))
{
	uint8 flip = !wanted;

	if (others == NULL && !wanted)
		memset(marks, 0, count);
	for (size_t i = 0; others != NULL && i < count; i++)
		marks[i] &= others[i] ^ flip;
}

DYN_KERNEL(extern, DynKeepBooleans,
		   (uint8 *restrict marks, const int64 *values, bool wanted, uint32 count),
		   (marks, values, wanted, count))
{
	uint8 flip = !wanted;

	for (size_t i = 0; i < count; i++)
		marks[i] &= (uint8) values[i] ^ flip;
}

DYN_KERNEL(extern, DynAddMarks, (uint8 *restrict marks, const uint8 *others, uint32 count),
		   (marks, others, count))
{
	for (size_t i = 0; i < count; i++)
		marks[i] |= others[i];
}

DYN_KERNEL(extern, DynMarkChanges, (uint8 *restrict marks, const int64 *values, uint32 count),
		   (marks, values, count))
{
	for (size_t i = 1; i < count; i++)
		marks[i] |= values[i] != values[i - 1];
}

DYN_KERNEL(extern, DynMarkChangedMarks,
		   (uint8 *restrict marks, const uint8 *values, uint32 count),
		   (marks, values, count))
{
	for (size_t i = 1; i < count; i++)
		marks[i] |= values[i] ^ values[i - 1];
}

DYN_KERNEL(extern, DynFindBits, (const int64 *values, uint32 count, int *bits),
		   (values, count, bits))
{
	uint64 all = 0;

	for (size_t i = 0; i < count; i++)
		all |= values[i] ^ (values[i] >> SIGN_SHIFT);
	*bits = all == 0 ? 0 : pg_leftmost_one_pos64(all) + 1;
}

DYN_KERNEL(extern, DynWidenBounds,
		   (const int64 *values, const uint8 *marks, uint32 count, int64 *min, int64 *max),
		   (values, marks, count, min, max))
{
	int64 low = *min;
	int64 high = *max;

	for (size_t i = 0; marks == NULL && i < count; i++)
	{
		low = Min(low, values[i]);
		high = Max(high, values[i]);
	}
	for (size_t i = 0; marks != NULL && i < count; i++)
	{
		int64 mask = -(int64) marks[i];
		int64 for_low = (values[i] & mask) | (PG_INT64_MAX & ~mask);
		int64 for_high = (values[i] & mask) | (PG_INT64_MIN & ~mask);

		low = Min(low, for_low);
		high = Max(high, for_high);
	}
	*min = low;
	*max = high;
}

DYN_KERNEL(extern, DynSumIntegers,
		   (const int64 *values, const uint8 *marks, uint32 count, int64 *sum),
		   (values, marks, count, sum))
{
	uint64 total = 0;

	for (size_t i = 0; marks == NULL && i < count; i++)
		total += values[i];
	for (size_t i = 0; marks != NULL && i < count; i++)
		total += values[i] & -(int64) marks[i];
	*sum = (int64) total;
}

DYN_KERNEL(extern, DynScaleIntegers,
		   (int64 *restrict results, const int64 *values, int64 factor, uint32 count),
		   (results, values, factor, count))
{
	for (size_t i = 0; i < count; i++)
		results[i] = (int64) ((uint64) values[i] * factor);
}

DYN_KERNEL(extern, DynComputeIntegers,
		   (int64 *restrict results, const int64 *left, DynArithmetic op,
			const int64 *right, uint32 count),
		   (results, left, op, right, count))
{
	for (size_t i = 0; op == DYN_ADD && i < count; i++)
		results[i] = (int64) ((uint64) left[i] + right[i]);
	for (size_t i = 0; op == DYN_SUBTRACT && i < count; i++)
		results[i] = (int64) ((uint64) left[i] - right[i]);
	for (size_t i = 0; op == DYN_MULTIPLY && i < count; i++)
		results[i] = (int64) ((uint64) left[i] * right[i]);
}

DYN_KERNEL(extern, DynAppendDigits,
		   (uint32 *restrict indexes, const int64 *values, const uint8 *present,
			int64 base, uint32 radix, uint32 count),
		   (indexes, values, present, base, radix, count))
{
	for (size_t i = 0; present == NULL && i < count; i++)
		indexes[i] = indexes[i] * radix + (uint32) ((uint64) values[i] - base);
	for (size_t i = 0; present != NULL && i < count; i++)
	{
		uint32 mask = -(uint32) present[i];

		indexes[i] = indexes[i] * radix + ((uint32) ((uint64) values[i] - base) & mask) +
					 ((radix - 1) & ~mask);
	}
}

DYN_KERNEL(extern, DynCodeNulls,
		   (int64 *restrict results, const int64 *codes, const uint8 *present, int64 code,
			uint32 count),
		   (results, codes, present, code, count))
{
	for (size_t i = 0; i < count; i++)
		results[i] = code ^ ((codes[i] ^ code) & -(int64) present[i]);
}

DYN_KERNEL(extern, DynCopyMarked,
		   (int64 *restrict results, const int64 *values, const uint8 *marks, uint32 count),
		   (results, values, marks, count))
{
	for (size_t i = 0; i < count; i++)
		results[i] ^= (results[i] ^ values[i]) & -(int64) marks[i];
}

DYN_KERNEL(extern, DynWidenFloats, (int64 *restrict results, const int64 *values, uint32 count),
		   (results, values, count))
{
	for (size_t i = 0; i < count; i++)
	{
		int32 bits = (int32) values[i];
		float value;

		memcpy(&value, &bits, sizeof(value));
		results[i] = DynBitsOfDouble(value);
	}
}

DYN_KERNEL(extern, DynRankFloats, (int64 *restrict results, const int64 *values, uint32 count),
		   (results, values, count))
{
	for (size_t i = 0; i < count; i++)
	{
		int64 magnitude = values[i] & PG_INT64_MAX;
		int64 rank = values[i] < 0 ? -magnitude : magnitude;

		results[i] = magnitude > INFINITY_BITS ? PG_INT64_MAX : rank;
	}
}

/* clang-format on */

void
DynKeepCompared(uint8 *marks, DynOperand left, DynOperand right, int outcomes,
				uint32 count)
{
	/* Two outcomes are the negation of the third. */
	bool flip = (outcomes & (outcomes - 1)) != 0;
	int outcome = flip ? outcomes ^ DYN_IF_ANY : outcomes;
	DynOperand low = outcome == DYN_IF_LESS ? left : right;
	DynOperand high = outcome == DYN_IF_LESS ? right : left;
	uint32 done = DynTryAvx2(DynKeepComparedAvx2(marks, low.values, !low.is_constant,
												 high.values, !high.is_constant,
												 outcome == DYN_IF_EQUAL, flip, count));

	for (size_t i = done; i < count; i++)
	{
		int64 a = low.values[low.is_constant ? 0 : i];
		int64 b = high.values[high.is_constant ? 0 : i];

		marks[i] &= (outcome == DYN_IF_EQUAL ? a == b : a < b) != flip;
	}
}

void
DynKeepCoded(uint8 *marks, const int64 *codes, const uint8 *passes, uint32 ncodes,
			 uint32 count)
{
	size_t done = 0;
	uint64 set = 0;

	if (ncodes <= sizeof(set) * BITS_PER_BYTE)
	{
		for (uint32 code = 0; code < ncodes; code++)
			set |= (uint64) passes[code] << code;
		done = DynTryAvx2(DynKeepMembersAvx2(marks, codes, set, count));
	}
	for (; done < count; done++)
		marks[done] &= passes[codes[done]];
}
