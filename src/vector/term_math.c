/*
 * term_math.c
 *	  Arithmetic, casts and comparisons of vectors.
 *
 * Integers are computed unchecked where their sizes rule an overflow out. A row that is
 * not marked may make a kernel decline, which costs only time.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "datatype/timestamp.h"
#include "nodes/nodeFuncs.h"

#include "src/chunk/decimal.h"
#include "src/vector/term.h"

/* Values of so many bits can be added without an overflow. */
#define SAFE_BITS 62

static int
bits_of(const int64 *values, uint32 rows)
{
	int bits;

	DynFindBits(values, rows, &bits);
	return bits;
}

static bool
fits_type(const DynTerm *term, const int64 *values, uint32 rows)
{
	const DynColumnShape *shape = DynShapeOf(term);

	return shape->type != DYN_TYPE_INTEGER || shape->length == sizeof(int64) ||
		   bits_of(values, rows) < shape->length * BITS_PER_BYTE;
}

/* Brings two vectors of integers or decimals to one scale. */
static bool
align_scales(DynTerm *term, DynVector *left, DynVector *right, uint32 rows)
{
	DynVector *coarse = left->scale < right->scale ? left : right;
	int scale = Max(left->scale, right->scale);
	int64 factor = 1;
	int64 *shifted;

	if (left->scale == right->scale)
		return true;
	if (!DynShiftDecimal(&factor, scale - coarse->scale) ||
		bits_of(coarse->integers, rows) + bits_of(&factor, 1) > SAFE_BITS)
		return false;
	shifted = DynArrayIn(&term->operands[0], int64, rows);
	DynScaleIntegers(shifted, coarse->integers, factor, rows);
	coarse->integers = shifted;
	coarse->scale = scale;
	return true;
}

static bool
has_numbers(const DynVector *vector)
{
	return vector->integers != NULL && vector->entries == NULL;
}

static bool
divide_integers(int64 *results, const int64 *left, DynArithmetic op, const int64 *right,
				const uint8 *marks, uint32 rows)
{
	memset(results, 0, sizeof(int64) * rows);
	DynForEachMarked(row, marks, 0, rows)
	{
		if (right[row] == 0 || left[row] == PG_INT64_MIN)
			return false;
		results[row] = op == DYN_DIVIDE ? left[row] / right[row] : left[row] % right[row];
	}
	return true;
}

static bool
compute_integers(DynTerm *term, DynVector left, DynVector right, int64 *results,
				 uint32 rows)
{
	int left_bits;
	int right_bits;

	if (term->op != DYN_MULTIPLY && !align_scales(term, &left, &right, rows))
		return false;
	left_bits = bits_of(left.integers, rows);
	right_bits = bits_of(right.integers, rows);
	term->result.scale = term->op == DYN_MULTIPLY ? left.scale + right.scale : left.scale;
	DynComputeIntegers(results, left.integers, term->op, right.integers, rows);
	return term->result.scale <= DYN_MAX_DECIMAL_SCALE &&
		   (term->op == DYN_MULTIPLY ? left_bits + right_bits
									 : Max(left_bits, right_bits)) <= SAFE_BITS;
}

/* Rounding a double's result gives a real's, since it has over twice the digits. */
static bool
compute_floats(const DynTerm *term, const int64 *left, const int64 *right, int64 *results,
			   const uint8 *marks, uint32 rows)
{
	bool is_real = DynShapeOf(term)->length == sizeof(float);
	int op = term->op;
	bool is_doubtful = false;

	for (uint32 row = 0; row < rows; row++)
	{
		double a = DynDoubleOfBits(left[row]);
		double b = DynDoubleOfBits(right[row]);
		double result = op == DYN_ADD		 ? a + b
						: op == DYN_SUBTRACT ? a - b
						: op == DYN_MULTIPLY ? a * b
											 : a / b;

		if (is_real)
			result = (float) result;
		is_doubtful |=
			marks[row] & ((isfinite(result) == 0) |
						  ((op >= DYN_MULTIPLY) & (result == 0) & (a != 0) & (b != 0)));
		results[row] = DynBitsOfDouble(result);
	}
	return !is_doubtful;
}

bool
DynComputeVectors(DynTerm *term, const DynVector *left, const DynVector *right,
				  const uint8 *marks, uint32 rows)
{
	DynValueType type = DynShapeOf(term)->type;
	int64 *results = DynArrayIn(&term->integers, int64, rows);
	uint8 *present = DynCopyMarks(&term->marks[0], marks, rows);

	DynKeepMarked(present, left->present, true, rows);
	DynKeepMarked(present, right->present, true, rows);
	term->result =
		(DynVector){.integers = results, .is_decimal = type == DYN_TYPE_NUMERIC};
	if (left->present != NULL || right->present != NULL)
		term->result.present = present;

	if (type == DYN_TYPE_FLOAT)
		return compute_floats(term, left->integers, right->integers, results, present,
							  rows);
	return has_numbers(left) && has_numbers(right) &&
		   (term->op >= DYN_DIVIDE
				? divide_integers(results, left->integers, term->op, right->integers,
								  present, rows)
				: compute_integers(term, *left, *right, results, rows)) &&
		   fits_type(term, results, rows);
}

bool
DynCastVector(DynTerm *term, const DynVector *value, uint32 rows)
{
	DynValueType type = DynShapeOf(term)->type;
	const int64 *values = value->integers;
	int64 *results = DynArrayIn(&term->integers, int64, rows);

	term->result =
		(DynVector){value->present, values, .is_decimal = type == DYN_TYPE_NUMERIC};
	if (exprType((Node *) term->expr) == DATEOID)
	{
		for (uint32 row = 0; row < rows; row++)
			results[row] =
				values[row] / USECS_PER_DAY - (values[row] % USECS_PER_DAY < 0);
		term->result.integers = results;

		/* The infinities are the extreme integers. */
		return bits_of(values, rows) <= SAFE_BITS;
	}
	if (type == DYN_TYPE_FLOAT && DynShapeOf(linitial(term->args))->type != type)
	{
		for (uint32 row = 0; row < rows; row++)
			results[row] = DynBitsOfDouble((double) values[row]);
		term->result.integers = results;
	}
	return fits_type(term, values, rows);
}

static const int64 *
rank_floats(DynBuffer *buffer, const int64 *values, uint32 rows)
{
	int64 *ranks = DynArrayIn(buffer, int64, rows);

	DynRankFloats(ranks, values, rows);
	return ranks;
}

/* Most pairs differ in size or in their last bytes, and need no call. */
static inline bool
are_equal(DynSlice a, DynSlice b)
{
	size_t tail = a.size - sizeof(uint32);

	return a.size == b.size &&
		   (a.size < sizeof(uint32) ||
			memcmp(a.data + tail, b.data + tail, sizeof(uint32)) == 0) &&
		   DynSliceEqual(a, b);
}

static void
compare_strings(DynVector left, DynVector right, bool is_constant, bool wants_equal,
				uint8 *marks, uint32 rows)
{
	DynSlice constant = DynStringAt(&right, 0);

	for (uint32 row = 0; row < rows; row++)
	{
		if (marks[row])
			marks[row] = wants_equal ==
						 are_equal(DynStringAt(&left, row),
								   is_constant ? constant : DynStringAt(&right, row));
	}
}

static uint32
rows_to_compare(const DynTerm *operand, uint32 rows)
{
	return operand->kind == DYN_TERM_CONSTANT ? Min(rows, DYN_CONSTANT_ROWS) : rows;
}

bool
DynCompareVectors(DynTerm *term, const DynVector *left, const DynVector *right,
				  int outcomes, uint8 *marks, uint32 rows)
{
	DynValueType type = DynShapeOf(linitial(term->args))->type;
	DynVector a = *left;
	DynVector b = *right;
	uint32 left_rows = rows_to_compare(linitial(term->args), rows);
	uint32 right_rows = rows_to_compare(lsecond(term->args), rows);

	DynKeepMarked(marks, a.present, true, rows);
	DynKeepMarked(marks, b.present, true, rows);
	if (type == DYN_TYPE_BYTES)
	{
		compare_strings(a, b, right_rows < rows, outcomes == DYN_IF_EQUAL, marks, rows);
		return true;
	}
	if (!has_numbers(left) || !has_numbers(right) ||
		!align_scales(term, &a, &b, a.scale < b.scale ? left_rows : right_rows))
		return false;
	if (type == DYN_TYPE_FLOAT)
	{
		a.integers = rank_floats(&term->operands[0], a.integers, left_rows);
		b.integers = rank_floats(&term->operands[1], b.integers, right_rows);
	}
	DynKeepCompared(marks, (DynOperand){a.integers, left_rows < rows},
					(DynOperand){b.integers, right_rows < rows}, outcomes, rows);
	return true;
}
