/*
 * column_stats.c
 *	  Computes, stores and consults the statistics of a column.
 */
#include "postgres.h"

#include <math.h>

#include "common/int.h"

#include "src/chunk/column_stats.h"
#include "src/chunk/decimal.h"

#define MAX_BOUND_SIZE 64

#define FLAG_HAS_BOUNDS 0x01
#define FLAG_IS_MAX_CUT 0x02
#define FLAG_HAS_SUM 0x04

#define NAN_BITS UINT64CONST(0x7FF8000000000000)

/* A bound, ready to be compared with many cells. */
typedef struct Bound
{
	DynCell cell;
	bool is_cut;
	DynNumeric numeric;
	uint8 digits[DYN_MAX_DECIMAL_SIZE];
} Bound;

static inline int
compare_integers(int64 a, int64 b)
{
	return (a > b) - (a < b);
}

/* Numerics must be integers of one scale. */
static inline int
compare_cells(DynValueType type, int length, const DynCell *a, const DynCell *b)
{
	if (type == DYN_TYPE_BYTES)
		return DynSliceCompare(a->bytes, b->bytes);
	if (type == DYN_TYPE_FLOAT)
		return compare_integers(DynFloatRank(a->integer, length),
								DynFloatRank(b->integer, length));
	return compare_integers(a->integer, b->integer);
}

static inline void
add_integer(DynColumnStats *stats, int64 value)
{
	stats->has_sum &= !pg_add_s64_overflow(stats->sum, value, &stats->sum);
}

static inline void
add_float(DynColumnStats *stats, double value)
{
	double sum = stats->float_sum + value;

	stats->has_sum &= !isinf(sum) || isinf(value) || isinf(stats->float_sum);
	stats->float_sum = sum;
}

static inline void
widen_bounds(DynColumnStats *stats, int64 value)
{
	stats->min.integer = Min(stats->min.integer, value);
	stats->max.integer = Max(stats->max.integer, value);
}

static void
raise_scale(DynColumnStats *stats, int scale)
{
	int places = scale - stats->scale;

	stats->has_bounds = stats->has_bounds &&
						DynShiftDecimal(&stats->min.integer, places) &&
						DynShiftDecimal(&stats->max.integer, places);
	stats->has_sum = stats->has_sum && DynShiftDecimal(&stats->sum, places);
	stats->scale = scale;
}

static void
measure_integers(const DynValues *values, DynColumnStats *stats)
{
	DynColumnStats local = *stats; /* which no value can alias */

	local.min.integer = local.max.integer = values->integers[0];
	for (uint32 i = 0; i < values->count; i++)
	{
		widen_bounds(&local, values->integers[i]);
		add_integer(&local, values->integers[i]);
	}
	*stats = local;
}

static void
measure_floats(const DynValues *values, int length, DynColumnStats *stats)
{
	int64 least = DynFloatRank(values->integers[0], length);
	int64 greatest = least;

	stats->min.integer = stats->max.integer = values->integers[0];
	for (uint32 i = 0; i < values->count; i++)
	{
		int64 bits = values->integers[i];
		int64 rank = DynFloatRank(bits, length);

		if (rank < least)
		{
			least = rank;
			stats->min.integer = bits;
		}
		if (rank > greatest)
		{
			greatest = rank;
			stats->max.integer = bits;
		}
		add_float(stats, DynFloatValue(bits, length));
	}
}

static bool
measure_numerics(const DynValues *values, DynColumnStats *stats)
{
	for (uint32 i = 0; i < values->count; i++)
	{
		DynNumeric numeric;
		int64 integer;

		if (!DynParseNumeric(values->strings[i], &numeric) ||
			!DynNumericToDecimal(&numeric, &integer))
			return false;
		if (numeric.scale > stats->scale)
			raise_scale(stats, numeric.scale);
		if (!DynShiftDecimal(&integer, stats->scale - numeric.scale))
			return false;
		if (i == 0)
			stats->min.integer = stats->max.integer = integer;
		widen_bounds(stats, integer);
		add_integer(stats, integer);
	}
	return true;
}

/* Most comparisons end at the first byte, and need no call. */
static inline bool
precedes(DynSlice a, DynSlice b)
{
	size_t common = Min(a.size, b.size);

	if (common > 0 && a.data[0] != b.data[0])
		return a.data[0] < b.data[0];
	return DynSliceCompare(a, b) < 0;
}

static void
measure_strings(const DynValues *values, DynColumnStats *stats)
{
	DynSlice min = values->strings[0];
	DynSlice max = min;

	for (uint32 i = 0; i < values->count; i++)
	{
		DynSlice value = values->strings[i];

		stats->sum += (int64) value.size;
		if (i == 0 || DynSliceEqual(value, values->strings[i - 1]))
			continue;
		if (precedes(value, min))
			min = value;
		else if (precedes(max, value))
			max = value;
	}
	stats->min.bytes = DynMakeSlice(min.data, Min(min.size, MAX_BOUND_SIZE));
	stats->max.bytes = DynMakeSlice(max.data, Min(max.size, MAX_BOUND_SIZE));
	stats->is_max_cut = max.size > MAX_BOUND_SIZE;
}

void
DynComputeStats(const DynColumnShape *shape, const DynValues *values,
				DynColumnStats *stats)
{
	*stats = (DynColumnStats){
		.values = values->count, .has_bounds = values->count > 0, .has_sum = true};
	if (values->count == 0)
		return;
	if (shape->type == DYN_TYPE_INTEGER)
		measure_integers(values, stats);
	else if (shape->type == DYN_TYPE_FLOAT)
		measure_floats(values, shape->length, stats);
	else if (shape->type == DYN_TYPE_BYTES)
		measure_strings(values, stats);
	else if (!measure_numerics(values, stats))
		*stats = (DynColumnStats){.values = values->count};
}

static void
merge_values(const DynColumnShape *shape, DynColumnStats *stats, DynColumnStats more)
{
	int scale = Max(stats->scale, more.scale);
	int order;

	raise_scale(stats, scale);
	raise_scale(&more, scale);
	stats->values += more.values;
	stats->has_sum &= more.has_sum;
	add_integer(stats, more.sum);
	add_float(stats, more.float_sum);

	stats->has_bounds &= more.has_bounds;
	if (compare_cells(shape->type, shape->length, &more.min, &stats->min) < 0)
		stats->min = more.min;
	order = compare_cells(shape->type, shape->length, &more.max, &stats->max);
	if (order > 0 || (order == 0 && more.is_max_cut))
	{
		stats->max = more.max;
		stats->is_max_cut = more.is_max_cut;
	}
}

void
DynMergeStats(const DynColumnShape *shape, DynColumnStats *stats,
			  const DynColumnStats *more)
{
	uint64 nulls = stats->nulls + more->nulls;
	uint64 unknown = stats->unknown + more->unknown;

	if (stats->values == 0)
		*stats = *more;
	else if (more->values > 0)
		merge_values(shape, stats, *more);
	stats->nulls = nulls;
	stats->unknown = unknown;
}

static void
put_bound(DynBuffer *bytes, DynValueType type, const DynCell *cell)
{
	if (type == DYN_TYPE_BYTES)
		DynPutSlice(bytes, cell->bytes);
	else
		DynPutVarint(bytes, DynZigzag(cell->integer));
}

static void
get_bound(DynByteReader *reader, DynValueType type, DynCell *cell)
{
	if (type == DYN_TYPE_BYTES)
		cell->bytes = DynGetSlice(reader);
	else
		cell->integer = DynUnzigzag(DynGetVarint(reader));
}

static void
put_sum(DynBuffer *bytes, DynValueType type, const DynColumnStats *stats)
{
	uint64 bits = NAN_BITS; /* processors differ in the NaN that they make */

	if (!isnan(stats->float_sum))
		memcpy(&bits, &stats->float_sum, sizeof(bits));
	if (type == DYN_TYPE_FLOAT)
		DynPutFixed(bytes, bits, sizeof(bits));
	else
		DynPutVarint(bytes, DynZigzag(stats->sum));
}

void
DynPutStats(DynBuffer *bytes, DynValueType type, const DynColumnStats *stats)
{
	DynBuffer entry;

	DynBufferInit(&entry);
	DynPutByte(&entry, (stats->has_bounds ? FLAG_HAS_BOUNDS : 0) |
						   (stats->is_max_cut ? FLAG_IS_MAX_CUT : 0) |
						   (stats->has_sum ? FLAG_HAS_SUM : 0));
	DynPutVarint(&entry, stats->values);
	DynPutVarint(&entry, stats->nulls);
	DynPutVarint(&entry, stats->unknown);
	if (type == DYN_TYPE_NUMERIC)
		DynPutByte(&entry, stats->scale);
	if (stats->has_bounds)
	{
		put_bound(&entry, type, &stats->min);
		put_bound(&entry, type, &stats->max);
	}
	if (stats->has_sum)
		put_sum(&entry, type, stats);
	DynPutSlice(bytes, DynBufferSlice(&entry));
	DynBufferFree(&entry);
}

bool
DynGetStats(DynByteReader *reader, DynValueType type, DynColumnStats *stats)
{
	DynByteReader entry = DynMakeByteReader(DynGetSlice(reader));
	uint8 flags = DynGetByte(&entry);

	*stats = (DynColumnStats){.has_bounds = (flags & FLAG_HAS_BOUNDS) != 0,
							  .is_max_cut = (flags & FLAG_IS_MAX_CUT) != 0,
							  .has_sum = (flags & FLAG_HAS_SUM) != 0};
	stats->values = DynGetVarint(&entry);
	stats->nulls = DynGetVarint(&entry);
	stats->unknown = DynGetVarint(&entry);
	if (type == DYN_TYPE_NUMERIC)
		stats->scale = DynGetByte(&entry);
	if (stats->has_bounds)
	{
		get_bound(&entry, type, &stats->min);
		get_bound(&entry, type, &stats->max);
	}
	if (stats->has_sum && type == DYN_TYPE_FLOAT)
		stats->float_sum =
			DynFloatValue((int64) DynGetFixed(&entry, sizeof(double)), sizeof(double));
	else if (stats->has_sum)
		stats->sum = DynUnzigzag(DynGetVarint(&entry));
	return !reader->failed && !entry.failed && stats->scale <= DYN_MAX_DECIMAL_SCALE;
}

static void
prepare_bound(const DynColumnStats *stats, DynValueType type, bool is_max, Bound *bound)
{
	bound->cell = is_max ? stats->max : stats->min;
	bound->is_cut = is_max && stats->is_max_cut;
	if (type == DYN_TYPE_NUMERIC)
	{
		size_t size = DynStoreDecimal(bound->digits, bound->cell.integer, stats->scale);

		(void) DynParseNumeric(DynMakeSlice(bound->digits, size), &bound->numeric);
	}
}

/* The order of a bound and a cell, or "doubt" if that is not known. */
static inline int
compare_bound(const Bound *bound, const DynCondition *condition, DynCell cell, int doubt)
{
	DynNumeric numeric;
	int order;

	if (condition->type == DYN_TYPE_NUMERIC)
		return DynParseNumeric(cell.bytes, &numeric)
				   ? DynCompareNumerics(&bound->numeric, &numeric)
				   : doubt;
	if (bound->is_cut)
		cell.bytes.size = Min(cell.bytes.size, bound->cell.bytes.size);
	order = compare_cells(condition->type, condition->length, &bound->cell, &cell);
	return order == 0 && bound->is_cut ? doubt : order;
}

int
DynNextCellInBounds(const DynColumnStats *stats, const DynCondition *condition, int start)
{
	Bound min;
	Bound max;

	if (!stats->has_bounds)
		return start;
	prepare_bound(stats, condition->type, false, &min);
	prepare_bound(stats, condition->type, true, &max);
	while (start < condition->ncells &&
		   (compare_bound(&max, condition, condition->cells[start], 0) < 0 ||
			compare_bound(&min, condition, condition->cells[start], 0) > 0))
		start++;
	return start;
}

static bool
bounds_allow(const DynColumnStats *stats, const DynCondition *condition)
{
	bool is_greater = condition->test > DYN_TEST_EQUAL;
	Bound bound;
	int order;

	prepare_bound(stats, condition->type, is_greater, &bound);
	order = compare_bound(&bound, condition, condition->cells[0], is_greater ? 1 : -1);
	if (order == 0)
		return condition->test == DYN_TEST_LESS_EQUAL ||
			   condition->test == DYN_TEST_GREATER_EQUAL;
	return (order > 0) == is_greater;
}

bool
DynStatsAllow(const DynColumnStats *stats, const DynCondition *condition)
{
	if (stats->unknown > 0)
		return true;
	if (condition->test == DYN_TEST_IS_NULL)
		return stats->nulls > 0;
	if (stats->values == 0)
		return false;
	if (condition->test == DYN_TEST_EQUAL)
		return DynNextCellInBounds(stats, condition, 0) < condition->ncells;
	return condition->test == DYN_TEST_IS_NOT_NULL || !stats->has_bounds ||
		   bounds_allow(stats, condition);
}
