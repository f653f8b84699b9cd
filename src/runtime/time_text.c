/*
 * time_text.c
 *	  How a point in time is spelled.
 */
#include "postgres.h"

#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "src/runtime/clock.h"
#include "src/runtime/compat.h"
#include "src/runtime/time_text.h"

/*
 * As timestamptz_in, which a check hook cannot call because it raises errors. A
 * word such as "infinity" gives a time that has no timestamp.
 */
static bool
parse_timestamptz(const char *text, TimestampTz *result)
{
	char work[MAXDATELEN + MAXDATEFIELDS];
	char *fields[MAXDATEFIELDS];
	int types[MAXDATEFIELDS];
	int nfields;
	int kind;
	int zone;
	fsec_t fraction;
	struct pg_tm tm;

	TIMESTAMP_NOEND(*result);
	return ParseDateTime(text, work, sizeof(work), fields, types, MAXDATEFIELDS,
						 &nfields) == 0 &&
		   DynDecodeDateTime(fields, types, nfields, &kind, &tm, &fraction, &zone) == 0 &&
		   (kind != DTK_DATE || tm2timestamp(&tm, fraction, &zone, result) == 0);
}

bool
DynParseTimestamp(const char *text, DynTimestamp *result)
{
	char *end;
	TimestampTz time;
	int64 number;

	errno = 0;
	number = strtoll(text, &end, 10);
	if (end != text && end[strspn(end, " \t")] == '\0')
	{
		*result = (DynTimestamp) number;
		return errno == 0 && number > 0;
	}
	return parse_timestamptz(text, &time) && DynTimestampFromTime(time, result);
}

static bool
is_letter(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
		   IS_HIGHBIT_SET(c);
}

bool
DynIsSnapshotName(const char *text)
{
	TimestampTz time;

	if (!is_letter(text[0]) || strlen(text) >= NAMEDATALEN)
		return false;
	for (const char *c = text; *c != '\0'; c++)
	{
		if (!is_letter(*c) && strchr("0123456789-.", *c) == NULL)
			return false;
	}
	return !parse_timestamptz(text, &time);
}
