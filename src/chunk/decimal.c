/*
 * decimal.c
 *	  Numerics and floats as integers with a decimal point.
 *
 * A numeric datum is 16-bit words in the machine's byte order: a header, a weight unless
 * the header is of the short kind, and digits in base 10000. PostgreSQL keeps that form
 * stable for pg_upgrade, but in no public header.
 */
#include "postgres.h"

#include <math.h>

#include "common/int.h"

#include "src/chunk/decimal.h"
#include "src/runtime/avx2.h"

#define WORD_SIZE 2
#define BASE 10000
#define PLACES_PER_DIGIT 4

#define KIND_MASK 0xC000
#define KIND_NEGATIVE 0x4000
#define KIND_SHORT 0x8000
#define KIND_SPECIAL 0xC000
#define HEADER_NAN 0xC000
#define HEADER_INFINITY 0xD000
#define HEADER_MINUS_INFINITY 0xF000
#define LONG_SCALE_MASK 0x3FFF
#define SHORT_NEGATIVE 0x2000
#define SHORT_SCALE_MASK 0x1F80
#define SHORT_SCALE_SHIFT 7
#define SHORT_WEIGHT_SIGN 0x0040
#define SHORT_WEIGHT_MASK 0x003F

/* A double holds every integer up to this. */
#define MAX_EXACT_INTEGER 9007199254740992.0

static const int64 powers_of_ten[DYN_MAX_DECIMAL_SCALE + 1] = {
	1,
	10,
	100,
	1000,
	10000,
	100000,
	1000000,
	10000000,
	100000000,
	1000000000,
	INT64CONST(10000000000),
	INT64CONST(100000000000),
	INT64CONST(1000000000000),
	INT64CONST(10000000000000),
	INT64CONST(100000000000000),
	INT64CONST(1000000000000000),
	INT64CONST(10000000000000000),
	INT64CONST(100000000000000000),
	INT64CONST(1000000000000000000)};

static inline int
word_at(const uint8 *words, int i)
{
	uint16 word;

	memcpy(&word, words + i * WORD_SIZE, WORD_SIZE);
	return word;
}

static bool
parse_special(int header, DynNumeric *numeric)
{
	numeric->class = header == HEADER_NAN		 ? DYN_NUMERIC_NAN
					 : header == HEADER_INFINITY ? DYN_NUMERIC_INFINITY
												 : DYN_NUMERIC_MINUS_INFINITY;
	return numeric->class != DYN_NUMERIC_MINUS_INFINITY ||
		   header == HEADER_MINUS_INFINITY;
}

bool
DynParseNumeric(DynSlice bytes, DynNumeric *numeric)
{
	int end = (int) (bytes.size / WORD_SIZE);
	int first = 1;
	bool is_negative;
	int header;

	*numeric = (DynNumeric){.class = DYN_NUMERIC_ZERO};
	if (end == 0 || bytes.size % WORD_SIZE != 0)
		return false;
	header = word_at(bytes.data, 0);
	if ((header & KIND_MASK) == KIND_SPECIAL)
		return parse_special(header, numeric);
	if ((header & KIND_MASK) == KIND_SHORT)
	{
		is_negative = (header & SHORT_NEGATIVE) != 0;
		numeric->scale = (header & SHORT_SCALE_MASK) >> SHORT_SCALE_SHIFT;
		numeric->weight = (header & SHORT_WEIGHT_MASK) - (header & SHORT_WEIGHT_SIGN);
	}
	else if (end > 1)
	{
		is_negative = (header & KIND_MASK) == KIND_NEGATIVE;
		numeric->scale = header & LONG_SCALE_MASK;
		numeric->weight = (int16) word_at(bytes.data, first++);
	}
	else
		return false;

	for (; first < end && word_at(bytes.data, first) == 0; first++)
		numeric->weight--;
	while (end > first && word_at(bytes.data, end - 1) == 0)
		end--;
	numeric->digits = bytes.data + first * WORD_SIZE;
	numeric->ndigits = end - first;
	if (numeric->ndigits == 0)
		numeric->weight = 0;
	else
		numeric->class = is_negative ? DYN_NUMERIC_NEGATIVE : DYN_NUMERIC_POSITIVE;
	for (int i = first; i < end; i++)
	{
		if (word_at(bytes.data, i) >= BASE)
			return false;
	}
	return true;
}

int
DynCompareNumerics(const DynNumeric *a, const DynNumeric *b)
{
	int order = a->weight - b->weight;

	if (a->class != b->class)
		return (int) a->class - (int) b->class;
	for (int i = 0; order == 0 && i < Min(a->ndigits, b->ndigits); i++)
		order = word_at(a->digits, i) - word_at(b->digits, i);
	if (order == 0)
		order = a->ndigits - b->ndigits;
	return a->class == DYN_NUMERIC_NEGATIVE ? -order : order;
}

void
DynPutNormalNumeric(DynBuffer *bytes, const DynNumeric *numeric)
{
	DynPutByte(bytes, numeric->class);
	DynPutFixed(bytes, (uint32) numeric->weight, sizeof(uint32));
	for (int i = 0; i < numeric->ndigits; i++)
		DynPutFixed(bytes, word_at(numeric->digits, i), WORD_SIZE);
}

bool
DynShiftDecimal(int64 *integer, int places)
{
	return places <= DYN_MAX_DECIMAL_SCALE &&
		   !pg_mul_s64_overflow(*integer, powers_of_ten[places], integer);
}

bool
DynNumericToDecimal(const DynNumeric *numeric, int64 *integer)
{
	int64 sum = 0;

	if (numeric->class < DYN_NUMERIC_NEGATIVE || numeric->class > DYN_NUMERIC_POSITIVE ||
		numeric->scale > DYN_MAX_DECIMAL_SCALE)
		return false;
	for (int i = 0; i < numeric->ndigits; i++)
	{
		int places = (numeric->weight - i) * PLACES_PER_DIGIT + numeric->scale;
		int64 term = word_at(numeric->digits, i);

		if (places <= -PLACES_PER_DIGIT)
			return false;
		if (places < 0)
		{
			uint32 divisor = (uint32) powers_of_ten[-places];

			if ((uint32) term % divisor != 0)
				return false;
			term = (uint32) term / divisor;
		}
		else if (!DynShiftDecimal(&term, places))
			return false;
		if (pg_add_s64_overflow(sum, term, &sum))
			return false;
	}
	*integer = numeric->class == DYN_NUMERIC_NEGATIVE ? -sum : sum;
	return true;
}

/* Takes the lowest digit, of which the integer has only so many decimal places. */
static inline uint16
take_digit(uint64 *rest, uint32 divisor)
{
	uint16 digit = (uint16) (*rest % divisor * (BASE / divisor));

	*rest /= divisor;
	return digit;
}

size_t
DynStoreDecimal(uint8 *target, int64 integer, int scale)
{
	uint16 digits[DYN_MAX_DECIMAL_SIZE / WORD_SIZE]; /* the lowest first */
	uint64 rest = integer < 0 ? 0 - (uint64) integer : (uint64) integer;
	int weight = -(scale + PLACES_PER_DIGIT - 1) / PLACES_PER_DIGIT;
	int places = scale % PLACES_PER_DIGIT;
	uint16 header = KIND_SHORT | scale << SHORT_SCALE_SHIFT;
	int count = 1;
	int lowest = 0;

	Assert(scale >= 0 && scale <= DYN_MAX_DECIMAL_SCALE);

	/* Constant divisors are much the faster. */
	digits[0] = places == 0	  ? take_digit(&rest, BASE)
				: places == 1 ? take_digit(&rest, 10)
				: places == 2 ? take_digit(&rest, 100)
							  : take_digit(&rest, 1000);
	for (; rest > 0; weight++)
		digits[count++] = take_digit(&rest, BASE);
	while (lowest < count && digits[lowest] == 0)
		lowest++;

	if (integer != 0)
		header |= (integer < 0 ? SHORT_NEGATIVE : 0) |
				  (weight & (SHORT_WEIGHT_SIGN | SHORT_WEIGHT_MASK));
	memcpy(target, &header, WORD_SIZE);
	for (int i = count - 1; i >= lowest; i--)
		memcpy(target + (count - i) * WORD_SIZE, &digits[i], WORD_SIZE);
	return (size_t) (1 + count - lowest) * WORD_SIZE;
}

double
DynFloatValue(int64 bits, int length)
{
	int32 narrow_bits = (int32) bits;
	float narrow;
	double wide;

	memcpy(&narrow, &narrow_bits, sizeof(narrow));
	memcpy(&wide, &bits, sizeof(wide));
	return length == sizeof(float) ? narrow : wide;
}

int64
DynFloatRank(int64 bits, int length)
{
	int64 magnitude = bits & (length == sizeof(float) ? PG_INT32_MAX : PG_INT64_MAX);

	if (isnan(DynFloatValue(bits, length)))
		return PG_INT64_MAX;
	return bits < 0 ? -magnitude : magnitude;
}

/* IEEE 754 rounds a quotient alike everywhere. */
static inline int64
decimal_to_float(int64 integer, int length, int scale)
{
	double wide = (double) integer / (double) powers_of_ten[scale];
	float narrow = (float) wide;
	int32 narrow_bits;
	int64 bits;

	memcpy(&narrow_bits, &narrow, sizeof(narrow));
	memcpy(&bits, &wide, sizeof(wide));
	return length == sizeof(float) ? narrow_bits : bits;
}

static bool
float_to_decimal(int64 bits, int length, int scale, int64 *integer)
{
	double scaled = DynFloatValue(bits, length) * (double) powers_of_ten[scale];

	if (isnan(scaled) || fabs(scaled) > MAX_EXACT_INTEGER)
		return false;
	*integer = (int64) (scaled + copysign(0.5, scaled));
	return decimal_to_float(*integer, length, scale) == bits;
}

bool
DynFloatsToDecimals(const int64 *floats, uint32 count, int length, int64 *integers,
					int *scale)
{
	for (*scale = 0; *scale <= DYN_MAX_DECIMAL_SCALE; ++*scale)
	{
		uint32 i = 0;

		while (i < count && float_to_decimal(floats[i], length, *scale, &integers[i]))
			i++;
		if (i == count)
			return true;
	}
	return false;
}

void
DynDecimalsToFloats(int64 *values, uint32 count, int length, int scale)
{
	uint32 done = 0;

	Assert(scale >= 0 && scale <= DYN_MAX_DECIMAL_SCALE);
	if (length == sizeof(double))
		done = DynTryAvx2(DynDivideAvx2(values, (double) powers_of_ten[scale], count));
	for (uint32 i = done; i < count; i++)
		values[i] = decimal_to_float(values[i], length, scale);
}
