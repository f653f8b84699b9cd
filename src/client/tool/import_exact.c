/*
 * import_exact.c
 *	  Finds the values that the server would accept, but change.
 *
 * Input functions round digits away, drop time zones and cut strings without a word.
 * Text that is not understood here is left for the server to judge.
 */
#include "postgres_fe.h"

#include <float.h>
#include <math.h>

#include "catalog/pg_type_d.h"
#include "common/shortest_dec.h"
#include "lib/stringinfo.h"

#include "src/client/tool/import_exact.h"

#define MAX_EXPONENT 100000000
#define MAX_SECOND_DIGITS 6
#define MAX_FLOAT_DIGITS 800 /* more than any double has */
#define NUMERIC_SCALE_SIGN 0x400

/* In the upper half of an interval's typmod. */
#define INTERVAL_HOUR (1 << 10)
#define INTERVAL_MINUTE (1 << 11)
#define INTERVAL_SECOND (1 << 12)

static const Misfit rounded = {
	"would be rounded in",
	"Give the column a type that holds more digits, or use --round."};
static const Misfit too_long = {"is too long for", "Give the column a longer type."};
static const Misfit loses_zone = {"would lose its time zone in",
								  "Give the column a type with a time zone."};
static const Misfit loses_time = {"would lose its time of day in",
								  "Make the column a timestamp."};
static const Misfit loses_date = {"would lose its date in",
								  "Make the column a timestamp."};
static const Misfit ambiguous = {
	"does not show the order of day, month and year for",
	"Use --date-order with dmy, mdy or ymd, or write dates as 2031-12-25."};

/* A number's digits from the first to the last that is not zero. */
typedef struct Digits
{
	const char *first; /* NULL for zero; the point may be among them */
	int count;
	int last_exponent; /* the last one's power of ten */
} Digits;

static inline bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline const char *
skip_digits(const char *p, const char *end)
{
	while (p < end && is_digit(*p))
		p++;
	return p;
}

static int
parse_exponent(const char *p, const char *end)
{
	bool is_negative = p < end && *p == '-';
	int exponent = 0;

	p += p < end && (*p == '-' || *p == '+');
	for (; p < end && is_digit(*p) && exponent < MAX_EXPONENT; p++)
		exponent = exponent * 10 + *p - '0';
	return is_negative ? -exponent : exponent;
}

/* Passes over signs, currency symbols and separators of thousands. */
static Digits
find_digits(Text text)
{
	const char *end = text.data + text.length;
	Digits digits = {0};
	int seen = 0, first = 0, last = 0, before_point = -1;

	for (const char *p = text.data; p < end; p++)
	{
		if (is_digit(*p))
			seen++;
		if (*p > '0' && *p <= '9')
		{
			last = seen;
			if (digits.first == NULL)
			{
				digits.first = p;
				first = seen;
			}
		}
		else if (*p == '.')
			before_point = seen;
		else if (*p == 'e' || *p == 'E')
		{
			digits.last_exponent = parse_exponent(p + 1, end);
			break;
		}
	}
	digits.count = digits.first ? last - first + 1 : 0;
	digits.last_exponent += (before_point < 0 ? seen : before_point) - last;
	return digits;
}

static bool
has_same_digits(Digits a, const char *text)
{
	Digits b = find_digits((Text){text, strlen(text)});

	if (a.count != b.count || a.last_exponent != b.last_exponent)
		return false;
	for (int i = 0; i < a.count; i++)
	{
		a.first += *a.first == '.';
		b.first += *b.first == '.';
		if (*a.first++ != *b.first++)
			return false;
	}
	return true;
}

static bool
fits_scale(Text text, int scale)
{
	Digits digits = find_digits(text);

	return digits.count == 0 || -digits.last_exponent <= scale;
}

/* Whether the nearest float, printed to as many digits, gives the same digits. */
static bool
fits_float(Text text, bool is_double)
{
	Digits digits = find_digits(text);
	char printed[MAX_FLOAT_DIGITS + 16];
	char *copy, *rest;
	double value;
	bool is_number;

	if (digits.count <= (is_double ? DBL_DIG : FLT_DIG) &&
		digits.last_exponent >= (is_double ? DBL_MIN_10_EXP : FLT_MIN_10_EXP))
		return true;

	copy = pnstrdup(text.data, text.length);
	value = is_double ? strtod(copy, &rest) : strtof(copy, &rest);
	is_number = rest[strspn(rest, " \t\r\n")] == '\0';
	pg_free(copy);
	if (!is_number || value == 0 || !isfinite(value))
		return true;

	if (is_double)
		double_to_shortest_decimal_buf(value, printed);
	else
		float_to_shortest_decimal_buf((float) value, printed);
	if (has_same_digits(digits, printed))
		return true;
	snprintf(printed, sizeof(printed), "%.*e", Min(digits.count, MAX_FLOAT_DIGITS) - 1,
			 value);
	return has_same_digits(digits, printed);
}

static bool
fits_seconds(const char *time, const char *end, int32 typmod)
{
	int precision =
		typmod < 0 ? MAX_SECOND_DIGITS : Min(typmod & 0xFFFF, MAX_SECOND_DIGITS);
	const char *point = memchr(time, '.', end - time);

	return point == NULL ||
		   fits_scale((Text){point, skip_digits(point + 1, end) - point}, precision);
}

/* At the digits before a colon, or after ISO's T; "end" if there is none. */
static const char *
find_time_of_day(const char *start, const char *end)
{
	const char *p = memchr(start, ':', end - start);

	if (p != NULL)
	{
		while (p > start && is_digit(p[-1]))
			p--;
		return p;
	}
	for (p = start + 1; p < end; p++)
	{
		if (*p == 'T' && is_digit(p[-1]))
			return p + 1;
	}
	return end;
}

/* A type such as "interval day" drops the smaller fields of a time of day. */
static bool
fits_interval(Text text, int32 typmod)
{
	static const int smaller_fields[] = {
		INTERVAL_HOUR | INTERVAL_MINUTE | INTERVAL_SECOND,
		INTERVAL_MINUTE | INTERVAL_SECOND, INTERVAL_SECOND};
	const char *end = text.data + text.length;
	const char *time = find_time_of_day(text.data, end);
	const char *field = time;

	for (size_t i = 0; typmod >= 0 && field && i < lengthof(smaller_fields); i++)
	{
		if ((typmod >> 16 & smaller_fields[i]) == 0)
			return find_digits((Text){field, end - field}).count == 0;
		field = memchr(field + (field < end), ':', end - field - (field < end));
	}
	return fits_seconds(time < end ? time : text.data, end, typmod);
}

/* As in 01/02/2031, which the server would read by DateStyle. */
static bool
starts_with_short_number(const char *p, const char *end)
{
	const char *after;

	while (p < end && *p == ' ')
		p++;
	after = skip_digits(p, end);
	return after > p && after - p <= 2 && end - after > 1 && strchr("/.- ", *after) &&
		   is_digit(after[1]);
}

/* What follows a time of day is a zone, unless it is a year, AM, PM, AD or BC. */
static bool
has_zone(const char *p, const char *end)
{
	while (p < end)
	{
		if (is_digit(*p) || *p == ':' || *p == '.' || isspace((unsigned char) *p))
			p++;
		else if (end - p >= 2 &&
				 (pg_strncasecmp(p, "AM", 2) == 0 || pg_strncasecmp(p, "PM", 2) == 0 ||
				  pg_strncasecmp(p, "AD", 2) == 0 || pg_strncasecmp(p, "BC", 2) == 0))
			p += 2;
		else
			return true;
	}
	return false;
}

static const Misfit *
find_time_misfit(Text text, const TableColumn *column, const ImportOptions *options)
{
	const char *end = text.data + text.length;
	const char *time = find_time_of_day(text.data, end);
	Oid type = column->type;

	if (type == TIMEOID || type == TIMETZOID)
	{
		if (time < end && find_digits((Text){text.data, time - text.data}).count > 0)
			return &loses_date;
	}
	else if (options->date_order == NULL && starts_with_short_number(text.data, end))
		return &ambiguous;

	if (type != TIMESTAMPTZOID && type != TIMETZOID && has_zone(time, end))
		return &loses_zone;
	if (type == DATEOID)
		return find_digits((Text){time, end - time}).count > 0 ? &loses_time : NULL;
	return fits_seconds(time, end, column->typmod) ? NULL : &rounded;
}

static bool
fits_characters(Text text, int limit)
{
	int count = 0;

	if (text.length <= limit)
		return true;
	for (int i = 0; i < text.length; i++)
		count += (text.data[i] & 0xC0) != 0x80;
	return count <= limit;
}

static const Misfit *
find_scalar_misfit(Text text, const TableColumn *column, const ImportOptions *options)
{
	int32 modifier = column->typmod - VARHDRSZ;

	switch (column->type)
	{
		case NUMERICOID:
			modifier =
				(modifier & (NUMERIC_SCALE_SIGN - 1)) - (modifier & NUMERIC_SCALE_SIGN);
			return column->typmod < 0 || fits_scale(text, modifier) ? NULL : &rounded;
		case MONEYOID:
			return fits_scale(text, column->typmod) ? NULL : &rounded;
		case FLOAT4OID:
		case FLOAT8OID:
			return fits_float(text, column->type == FLOAT8OID) ? NULL : &rounded;
		case DATEOID:
		case TIMEOID:
		case TIMETZOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return find_time_misfit(text, column, options);
		case INTERVALOID:
			return fits_interval(text, column->typmod) ? NULL : &rounded;
		case VARCHAROID:
		case BPCHAROID:
			return modifier < 0 || fits_characters(text, modifier) ? NULL : &too_long;
		case NAMEOID:
			return text.length < NAMEDATALEN ? NULL : &too_long;
		case CHAROID:
			return text.length <= 1 || *text.data == '\\' ? NULL : &too_long;
		default:
			return NULL;
	}
}

static const Misfit *
find_refused_misfit(Text text, const TableColumn *column, const ImportOptions *options)
{
	const Misfit *misfit = find_scalar_misfit(text, column, options);

	return misfit == &rounded && options->allows_rounding ? NULL : misfit;
}

static const Misfit *
find_element_misfit(Text text, const TableColumn *column, const ImportOptions *options)
{
	const char *end = text.data + text.length;
	const char *p = memchr(text.data, '{', text.length);
	const Misfit *misfit = NULL;
	StringInfoData element;
	bool is_quoted = false;

	initStringInfo(&element);
	for (; p && p < end && misfit == NULL; p++)
	{
		if (*p == '"')
			is_quoted = !is_quoted;
		else if (is_quoted || (*p != ',' && *p != '{' && *p != '}'))
		{
			if (!is_quoted && element.len == 0 && *p == ' ')
				continue;
			p += *p == '\\' && p + 1 < end;
			appendStringInfoChar(&element, *p);
		}
		else
		{
			if (p > text.data &&
				(p[-1] == '"' || pg_strcasecmp(element.data, "NULL") != 0))
				misfit = find_refused_misfit((Text){element.data, element.len}, column,
											 options);
			resetStringInfo(&element);
		}
	}
	pg_free(element.data);
	return misfit;
}

const Misfit *
FindMisfit(Text value, const TableColumn *column, const ImportOptions *options)
{
	return column->is_array ? find_element_misfit(value, column, options)
							: find_refused_misfit(value, column, options);
}
