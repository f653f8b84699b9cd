/*
 * import_arrow_scalar.c
 *	  Spells Arrow's numbers and times as the server reads them.
 *
 * Nothing is rounded here. printf would take longer than the server's whole work.
 */
#include "postgres_fe.h"

#include <math.h>
#include <time.h>

#include "common/shortest_dec.h"
#include "datatype/timestamp.h"

#include "src/client/tool/import_arrow_scalar.h"
#include "src/client/tool/import_binary.h"

#define MAX_SCALAR_BYTES 128
#define MAX_DECIMAL_LIMBS 8
#define LIMB_DIGITS 9
#define BILLION 1000000000
#define NANOSECONDS_PER_MILLISECOND 1000000

static const int64 units_per_second[] = {
	[0] = 1, [3] = 1000, [6] = 1000000, [9] = BILLION};

static inline char *
put_digits(char *out, uint64 value, int least)
{
	int count = 1;

	for (uint64 rest = value; rest >= 10; rest /= 10)
		count++;
	count = Max(count, least);
	for (char *p = out + count; p > out; value /= 10)
		*--p = '0' + value % 10;
	return out + count;
}

/* Writes the sign, and returns the magnitude. */
static inline uint64
put_sign(char **out, int64 value)
{
	if (value >= 0)
		return value;
	*(*out)++ = '-';
	return -(uint64) value;
}

static float
half_to_float(uint16 bits)
{
	int exponent = bits >> 10 & 0x1F;
	int fraction = bits & 0x3FF;
	float value = exponent == 0x1F ? (fraction ? NAN : INFINITY)
				  : exponent == 0  ? ldexpf(fraction, -24)
								   : ldexpf(fraction | 0x400, exponent - 25);

	return bits & 0x8000 ? -value : value;
}

static char *
put_float(char *out, const void *values, int width, int64 slot, Oid target)
{
	double value = width == 8	? ((const double *) values)[slot]
				   : width == 4 ? ((const float *) values)[slot]
								: half_to_float(((const uint16 *) values)[slot]);

	/* The shortest spelling stands for the value only in the same type. */
	if ((IsIntegerType(target) || target == NUMERICOID) && value == floor(value) &&
		fabs(value) <= 0x1p64)
		return out + snprintf(out, MAX_SCALAR_BYTES, "%.0f", value);
	if (width == 8 || target == FLOAT8OID)
		return out + double_to_shortest_decimal_bufn(value, out);
	return out + float_to_shortest_decimal_bufn((float) value, out);
}

/* The value is an integer in two's complement, least significant byte first. */
static char *
put_decimal(char *out, const char *value, int width, int scale)
{
	uint32 limbs[MAX_DECIMAL_LIMBS];
	uint32 groups[MAX_DECIMAL_LIMBS + 1];
	int limb_count = width / sizeof(uint32);
	int group_count = 0;

	memcpy(limbs, value, width);
	if (value[width - 1] & 0x80)
	{
		bool carry = true;

		*out++ = '-';
		for (int i = 0; i < limb_count; i++)
		{
			limbs[i] = ~limbs[i] + carry;
			carry = carry && limbs[i] == 0;
		}
	}
	do
	{
		uint64 rest = 0;

		for (int i = limb_count - 1; i >= 0; i--)
		{
			rest = rest << 32 | limbs[i];
			limbs[i] = rest / BILLION;
			rest %= BILLION;
		}
		groups[group_count++] = rest;
		while (limb_count > 0 && limbs[limb_count - 1] == 0)
			limb_count--;
	} while (limb_count > 0);

	out = put_digits(out, groups[group_count - 1],
					 scale + 1 - (group_count - 1) * LIMB_DIGITS);
	for (int i = group_count - 2; i >= 0; i--)
		out = put_digits(out, groups[i], LIMB_DIGITS);
	if (scale == 0)
		return out;
	memmove(out - scale + 1, out - scale, scale);
	out[-scale] = '.';
	return out + 1;
}

static char *
put_clock(char *out, uint64 seconds, uint64 fraction, int scale)
{
	out = put_digits(out, seconds / SECS_PER_HOUR, 2);
	*out++ = ':';
	out = put_digits(out, seconds / SECS_PER_MINUTE % MINS_PER_HOUR, 2);
	*out++ = ':';
	out = put_digits(out, seconds % SECS_PER_MINUTE, 2);
	if (fraction == 0)
		return out;
	*out++ = '.';
	out = put_digits(out, fraction, scale);
	while (out[-1] == '0')
		out--;
	return out;
}

static char *
put_duration(char *out, int64 value, int scale)
{
	uint64 units = put_sign(&out, value);

	return put_clock(out, units / units_per_second[scale],
					 units % units_per_second[scale], scale);
}

/* Rounds down, so that the rest is not negative. */
static inline int64
divide(int64 value, int64 divisor, int64 *rest)
{
	*rest = value % divisor;
	if (*rest >= 0)
		return value / divisor;
	*rest += divisor;
	return value / divisor - 1;
}

static char *
put_moment(char *out, const ArrowType *type, time_t seconds, int64 fraction)
{
	struct tm date;
	int64 year;

	if (gmtime_r(&seconds, &date) == NULL)
		return NULL;
	year = date.tm_year + INT64CONST(1900);
	out = put_digits(out, year > 0 ? year : 1 - year, 4);
	*out++ = '-';
	out = put_digits(out, date.tm_mon + 1, 2);
	*out++ = '-';
	out = put_digits(out, date.tm_mday, 2);
	if (type->kind == KIND_TIMESTAMP)
	{
		*out++ = ' ';
		out = put_clock(out,
						date.tm_hour * SECS_PER_HOUR + date.tm_min * SECS_PER_MINUTE +
							date.tm_sec,
						fraction, type->scale);
	}
	if (type->has_zone)
		out = stpcpy(out, "+00");
	return year > 0 ? out : stpcpy(out, " BC");
}

static char *
put_timestamp(char *out, const ArrowType *type, int64 slot)
{
	const struct ArrowArray *coarse = type->coarse_array;
	int64 value = SignedAt(type->array->buffers[1], type->width, slot);
	int64 seconds, fraction, milliseconds;

	if (coarse == NULL)
		seconds = divide(value, units_per_second[type->scale], &fraction);
	else
	{
		/* The nanoseconds may have wrapped around, but the difference is right. */
		milliseconds = SignedAt(coarse->buffers[1], type->width,
								slot - type->array->offset + coarse->offset);
		seconds = divide(milliseconds, 1000, &fraction);
		fraction = fraction * NANOSECONDS_PER_MILLISECOND +
				   ((uint64) value - (uint64) milliseconds * NANOSECONDS_PER_MILLISECOND);
	}
	return put_moment(out, type, seconds, fraction);
}

static char *
put_scalar(char *out, const ArrowType *type, int64 slot, Oid target)
{
	const char *values = type->array->buffers[1];
	uint64 magnitude;

	switch (type->kind)
	{
		case KIND_BOOLEAN:
			return stpcpy(out, BitAt(values, slot) ? "true" : "false");
		case KIND_SIGNED:
			magnitude = put_sign(&out, SignedAt(values, type->width, slot));
			return put_digits(out, magnitude, 1);
		case KIND_UNSIGNED:
			return put_digits(out, UnsignedAt(values, type->width, slot), 1);
		case KIND_FLOAT:
			return put_float(out, values, type->width, slot, target);
		case KIND_DECIMAL:
			out = put_decimal(out, values + slot * type->width, type->width, type->scale);
			if (IsIntegerType(target) && type->scale > 0)
			{
				*out = '\0';
				if (strspn(out - type->scale, "0") == (size_t) type->scale)
					out -= type->scale + 1;
			}
			return out;
		case KIND_DATE:
			return put_moment(out, type,
							  SignedAt(values, type->width, slot) * SECS_PER_DAY, 0);
		case KIND_TIMESTAMP:
			return put_timestamp(out, type, slot);
		default:
			return put_duration(out, SignedAt(values, type->width, slot), type->scale);
	}
}

bool
AppendArrowScalar(StringInfo out, const ArrowType *type, int64 slot, Oid target)
{
	char *end;

	if (out->maxlen - out->len <= MAX_SCALAR_BYTES)
		enlargeStringInfo(out, MAX_SCALAR_BYTES);
	end = put_scalar(out->data + out->len, type, slot, target);
	if (end == NULL)
		return false;
	*end = '\0';
	out->len = end - out->data;
	return true;
}

char *
PutArrowScalar(char *out, const ArrowType *type, int64 index, const TableColumn *target)
{
	const struct ArrowArray *array = type->array;
	int64 slot = array->offset + index;
	int64 value;

	if ((type->kind != KIND_SIGNED && type->kind != KIND_FLOAT &&
		 type->kind != KIND_DATE && type->kind != KIND_TIMESTAMP) ||
		target->is_array || (array->buffers[0] && !BitAt(array->buffers[0], slot)))
		return NULL;
	value = SignedAt(array->buffers[1], type->width, slot);

	if (type->kind == KIND_SIGNED)
		return PutBinaryInteger(out, value, target->type);
	if (type->kind == KIND_DATE)
		return target->type == DATEOID ? PutBinaryDate(out, value) : NULL;
	if (type->kind == KIND_FLOAT)
		return (type->width == 8 && target->type == FLOAT8OID) ||
					   (type->width == 4 && target->type == FLOAT4OID)
				   ? PutBinaryBits(out, value, type->width)
				   : NULL;

	if (target->type != (type->has_zone ? TIMESTAMPTZOID : TIMESTAMPOID) ||
		target->typmod >= 0 || type->coarse_array)
		return NULL;
	if (type->scale == 9 && value % 1000 == 0)
		return PutBinaryTimestamp(out, value / 1000);
	return type->scale == 6 ? PutBinaryTimestamp(out, value) : NULL;
}
