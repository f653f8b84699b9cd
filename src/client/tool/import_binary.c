/*
 * import_binary.c
 *	  Writes values in COPY's binary format, which the server reads much faster than text.
 */
#include "postgres_fe.h"

#include "datatype/timestamp.h"

#include "src/client/tool/import_binary.h"

#define EPOCH_DAYS (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE)
#define MAX_NUMBER_LENGTH 100
#define MAX_INTEGER_DIGITS 19
#define GROUP_DIGITS 4
#define NUMERIC_NEGATIVE 0x4000
#define JSONB_VERSION 1
#define DATE_LENGTH 10
#define CLOCK_LENGTH 9 /* with what separates it from the date */

char *
PutBinaryInteger(char *out, int64 value, Oid type)
{
	if (type == INT8OID)
		return PutBinaryBits(out, value, 8);
	if (type == INT4OID && value == (int32) value)
		return PutBinaryBits(out, value, 4);
	if (type == INT2OID && value == (int16) value)
		return PutBinaryBits(out, value, 2);
	return NULL;
}

/* The server checks the range too, but takes the extremes for infinities. */
char *
PutBinaryDate(char *out, int64 days)
{
	return IS_VALID_DATE(days - EPOCH_DAYS) ? PutBinaryBits(out, days - EPOCH_DAYS, 4)
											: NULL;
}

char *
PutBinaryTimestamp(char *out, int64 microseconds)
{
	if (microseconds < MIN_TIMESTAMP + EPOCH_DAYS * USECS_PER_DAY)
		return NULL;
	return PutBinaryBits(out, microseconds - EPOCH_DAYS * USECS_PER_DAY, 8);
}

/* Negative unless they are all digits, and below 2^63. There are at most 19. */
static inline int64
parse_digits(const char *p, int count)
{
	uint64 value = 0;

	for (int i = 0; i < count; i++)
	{
		if (p[i] < '0' || p[i] > '9')
			return -1;
		value = value * 10 + (p[i] - '0');
	}
	return (int64) value;
}

static char *
put_integer(char *out, Text text, Oid type)
{
	bool is_negative = *text.data == '-';
	int count = text.length - is_negative;
	int64 value = count > 0 && count <= MAX_INTEGER_DIGITS
					  ? parse_digits(text.data + is_negative, count)
					  : -1;

	return value < 0 ? NULL : PutBinaryInteger(out, is_negative ? -value : value, type);
}

static char *
put_float(char *out, Text text, bool is_double)
{
	char copy[MAX_NUMBER_LENGTH + 1];
	char *rest;
	union
	{
		float real;
		double double_precision;
		uint32 bits32;
		uint64 bits64;
	} value;

	memcpy(copy, text.data, text.length);
	copy[text.length] = '\0';
	errno = 0;
	if (is_double)
		value.double_precision = strtod(copy, &rest);
	else
		value.real = strtof(copy, &rest);
	if (errno != 0 || *rest != '\0')
		return NULL;
	return is_double ? PutBinaryBits(out, value.bits64, 8)
					 : PutBinaryBits(out, value.bits32, 4);
}

/* A count of groups of digits, the first one's weight, a sign, a scale, and the groups.
 */
static char *
put_numeric(char *out, Text text)
{
	bool is_negative = *text.data == '-';
	const char *start = text.data + is_negative;
	const char *end = text.data + text.length;
	const char *point = memchr(start, '.', end - start);
	int whole = (point ? point : end) - start;
	int scale = point ? end - point - 1 : 0;
	int whole_groups = (whole + GROUP_DIGITS - 1) / GROUP_DIGITS;
	int groups = whole_groups + (scale + GROUP_DIGITS - 1) / GROUP_DIGITS;
	int place = whole - whole_groups * GROUP_DIGITS; /* among the digits */

	if (groups == 0)
		return NULL;
	out = PutBinaryBits(out, groups, 2);
	out = PutBinaryBits(out, whole_groups - 1, 2);
	out = PutBinaryBits(out, is_negative ? NUMERIC_NEGATIVE : 0, 2);
	out = PutBinaryBits(out, scale, 2);
	while (groups-- > 0)
	{
		int64 group = 0;

		for (int i = 0; i < GROUP_DIGITS; i++, place++)
		{
			int64 digit = place < 0 || place >= whole + scale
							  ? 0
							  : parse_digits(start + place + (place >= whole), 1);

			if (digit < 0)
				return NULL;
			group = group * 10 + digit;
		}
		out = PutBinaryBits(out, group, 2);
	}
	return out;
}

/* YYYY-MM-DD */
static bool
parse_date(const char *p, int64 *days)
{
	static const int days_before[] = {0,   31,	59,	 90,  120, 151, 181,
									  212, 243, 273, 304, 334, 365};
	int64 year = parse_digits(p, 4), month = parse_digits(p + 5, 2);
	int64 day = parse_digits(p + 8, 2);
	bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
	const int64 first_day = -719162; /* of the year 1 */

	if (p[4] != '-' || p[7] != '-' || year < 1 || month < 1 || month > MONTHS_PER_YEAR ||
		day < 1 ||
		day > days_before[month] - days_before[month - 1] + (is_leap && month == 2))
		return false;
	year--;
	*days = first_day + year * 365 + year / 4 - year / 100 + year / 400 +
			days_before[month - 1] + (is_leap && month > 2) + day - 1;
	return true;
}

/* Z, +HH or -HH, as seconds. */
static bool
parse_zone(Text zone, int64 *offset)
{
	int64 hours = zone.length == 3 ? parse_digits(zone.data + 1, 2) : -1;

	*offset = 0;
	if (hours < 0 || hours > MAX_TZDISP_HOUR || (*zone.data != '+' && *zone.data != '-'))
		return TextEquals(zone, "Z");
	*offset = (*zone.data == '-' ? -hours : hours) * SECS_PER_HOUR;
	return true;
}

static char *
put_timestamp(char *out, Text text, bool has_zone)
{
	const char *end = text.data + text.length;
	const char *p = text.data + DATE_LENGTH;
	int64 days, hour, minute, second, microseconds = 0, offset = 0;

	if (text.length < DATE_LENGTH + CLOCK_LENGTH || !parse_date(text.data, &days) ||
		(p[0] != ' ' && p[0] != 'T') || p[3] != ':' || p[6] != ':')
		return NULL;
	hour = parse_digits(p + 1, 2);
	minute = parse_digits(p + 4, 2);
	second = parse_digits(p + 7, 2);
	if (hour < 0 || hour >= HOURS_PER_DAY || minute < 0 || minute >= MINS_PER_HOUR ||
		second < 0 || second >= SECS_PER_MINUTE)
		return NULL;

	p += CLOCK_LENGTH;
	if (end - p > 1 && *p == '.' && parse_digits(p + 1, 1) >= 0)
	{
		p++;
		for (int unit = USECS_PER_SEC / 10;
			 unit > 0 && p < end && parse_digits(p, 1) >= 0; unit /= 10)
			microseconds += unit * (*p++ - '0');
	}
	if (has_zone ? !parse_zone((Text){p, end - p}, &offset) : p != end)
		return NULL;
	second +=
		days * SECS_PER_DAY + hour * SECS_PER_HOUR + minute * SECS_PER_MINUTE - offset;
	return PutBinaryTimestamp(out, second * USECS_PER_SEC + microseconds);
}

static char *
put_boolean(char *out, Text text)
{
	bool value = TextEquals(text, "t") || TextEquals(text, "true");

	return value || TextEquals(text, "f") || TextEquals(text, "false")
			   ? PutBinaryBits(out, value, 1)
			   : NULL;
}

static char *
put_parsed(char *out, Text text, Oid type)
{
	int64 days;

	switch (type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return put_integer(out, text, type);
		case FLOAT4OID:
		case FLOAT8OID:
			return put_float(out, text, type == FLOAT8OID);
		case NUMERICOID:
			return put_numeric(out, text);
		case BOOLOID:
			return put_boolean(out, text);
		case DATEOID:
			return text.length == DATE_LENGTH && parse_date(text.data, &days)
					   ? PutBinaryDate(out, days)
					   : NULL;
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return put_timestamp(out, text, type == TIMESTAMPTZOID);
		default:
			return NULL;
	}
}

/* Text that is not valid goes the other way, where it is reported. */
static inline char *
put_string(char *out, Text text)
{
	bool is_ascii = true;

	for (int i = 0; i < text.length; i++)
	{
		out[i] = text.data[i];
		is_ascii &= (signed char) text.data[i] > 0;
	}
	return is_ascii || IsValidText(text) ? out + text.length : NULL;
}

char *
PutBinaryFromText(char *out, Text text, const TableColumn *column)
{
	Oid type = column->type;

	if (column->is_array)
		return NULL;
	if (type == TEXTOID || type == VARCHAROID || type == BPCHAROID || type == JSONOID)
		return put_string(out, text);
	if (type == JSONBOID)
		return put_string(PutBinaryBits(out, JSONB_VERSION, 1), text);
	if (text.length == 0 || text.length > MAX_NUMBER_LENGTH)
		return NULL;
	return put_parsed(out, text, type);
}
