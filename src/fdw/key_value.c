/*
 * key_value.c
 *	  Places the values that a query searches for among the values of a key column.
 *
 * A cast would round, overflow or fail where the comparison operator does not,
 * so each pair of types is converted the way that its operators compare.
 */
#include "postgres.h"

#include <limits.h>

#include "catalog/pg_type.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/float.h"
#include "utils/timestamp.h"

#include "src/fdw/key_value.h"
#include "src/runtime/compat.h"
#include "src/table/schema.h"

/* More than twice the largest UTC offset that PostgreSQL accepts, which is a week. */
#define OFFSET_WINDOW_SECONDS ((pg_time_t) 16 * SECS_PER_DAY)

static bool
is_datetime(Oid type)
{
	return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

static bool
is_string(Oid type)
{
	return type == TEXTOID || type == NAMEOID;
}

DynConversion
DynGetConversion(Oid key_type, Oid value_type)
{
	if (key_type == value_type ||
		(DynIsIntegerType(key_type) && DynIsIntegerType(value_type)) ||
		(DynIsFloatType(key_type) && DynIsFloatType(value_type)) ||
		(is_string(key_type) && is_string(value_type)))
		return DYN_CONVERSION_EXACT;

	/* Local times do not keep their order as instants where the clocks change. */
	if (is_datetime(key_type) && is_datetime(value_type))
		return value_type == TIMESTAMPTZOID ? DYN_CONVERSION_LOOSE : DYN_CONVERSION_EXACT;

	return DYN_CONVERSION_NONE;
}

static DynKeyValue
make_key_value(Datum datum, int side)
{
	DynKeyValue result = {datum, side};

	return result;
}

static DynKeyValue
convert_integer(const DynKeyCondition *condition, Datum value)
{
	int64 wanted;
	int64 nearest;

	if (condition->value_type == INT2OID)
		wanted = DatumGetInt16(value);
	else if (condition->value_type == INT4OID)
		wanted = DatumGetInt32(value);
	else
		wanted = DatumGetInt64(value);

	if (condition->key_type == INT8OID)
		return make_key_value(Int64GetDatum(wanted), 0);

	if (condition->key_type == INT4OID)
	{
		nearest = Max(PG_INT32_MIN, Min(wanted, PG_INT32_MAX));
		value = Int32GetDatum((int32) nearest);
	}
	else
	{
		nearest = Max(PG_INT16_MIN, Min(wanted, PG_INT16_MAX));
		value = Int16GetDatum((int16) nearest);
	}
	return make_key_value(value, (wanted > nearest) - (wanted < nearest));
}

static DynKeyValue
convert_float(const DynKeyCondition *condition, Datum value)
{
	float4 nearest;

	if (condition->key_type == FLOAT8OID)
		return make_key_value(Float8GetDatum(DatumGetFloat4(value)), 0);

	nearest = (float4) DatumGetFloat8(value);
	return make_key_value(Float4GetDatum(nearest),
						  float8_cmp_internal(DatumGetFloat8(value), nearest));
}

static DynKeyValue
convert_string(const DynKeyCondition *condition, Datum value)
{
	const text *wanted;
	size_t size;
	Name name;

	if (condition->key_type == TEXTOID)
		return make_key_value(CStringGetTextDatum(NameStr(*DatumGetName(value))), 0);

	wanted = DatumGetTextPP(value);
	size = VARSIZE_ANY_EXHDR(wanted);
	name = palloc0(NAMEDATALEN);
	memcpy(NameStr(*name), VARDATA_ANY(wanted), Min(size, NAMEDATALEN - 1));
	return make_key_value(NameGetDatum(name), size >= NAMEDATALEN);
}

/* The earliest or latest local time that can be taken to mean "instant". */
static Timestamp
local_time_limit(TimestampTz instant, bool earliest)
{
	pg_time_t time;
	pg_time_t end;
	long limit = earliest ? LONG_MAX : LONG_MIN;

	if (TIMESTAMP_NOT_FINITE(instant))
		return instant;

	time = timestamptz_to_time_t(instant) - OFFSET_WINDOW_SECONDS;
	end = time + 2 * OFFSET_WINDOW_SECONDS;
	while (time <= end)
	{
		long offset;
		long next_offset;
		int is_dst;
		int next_is_dst;
		pg_time_t change;
		int found = pg_next_dst_boundary(&time, &offset, &is_dst, &change, &next_offset,
										 &next_is_dst, session_timezone);

		/* The comparison operators also fall back on UTC. */
		if (found < 0)
			offset = 0;
		limit = earliest ? Min(limit, offset) : Max(limit, offset);
		if (found <= 0)
			break;
		time = Max(change, time + 1);
	}
	return instant + limit * USECS_PER_SEC;
}

static DynKeyValue
timestamp_among_dates(Timestamp time)
{
	int64 remainder = time % USECS_PER_DAY;

	if (TIMESTAMP_IS_NOBEGIN(time))
		return make_key_value(DateADTGetDatum(DATEVAL_NOBEGIN), 0);
	if (TIMESTAMP_IS_NOEND(time))
		return make_key_value(DateADTGetDatum(DATEVAL_NOEND), 0);
	return make_key_value(DateADTGetDatum((DateADT) (time / USECS_PER_DAY)),
						  (remainder > 0) - (remainder < 0));
}

static DynKeyValue
convert_datetime(const DynKeyCondition *condition, Datum value)
{
	Timestamp time;
	int overflow = 0;

	if (condition->value_type == TIMESTAMPTZOID)
		time = local_time_limit(DatumGetTimestampTz(value),
								condition->op == DYN_KEY_GREATER ||
									condition->op == DYN_KEY_GREATER_EQUAL);
	else if (condition->value_type == DATEOID && condition->key_type == TIMESTAMPOID)
		time = date2timestamp_opt_overflow(DatumGetDateADT(value), &overflow);
	else if (condition->value_type == DATEOID)
		time = date2timestamptz_opt_overflow(DatumGetDateADT(value), &overflow);
	else if (condition->key_type == TIMESTAMPTZOID)
		time = timestamp2timestamptz_opt_overflow(DatumGetTimestamp(value), &overflow);
	else
		time = DatumGetTimestamp(value);

	if (condition->key_type == DATEOID)
		return timestamp_among_dates(time);

	/* An overflow yields an infinity, and the value lies on its finite side. */
	return make_key_value(TimestampGetDatum(time), -overflow);
}

DynKeyValue
DynConvertKeyValue(const DynKeyCondition *condition, Datum value)
{
	if (condition->key_type == condition->value_type)
		return make_key_value(value, 0);
	if (DynIsIntegerType(condition->key_type))
		return convert_integer(condition, value);
	if (DynIsFloatType(condition->key_type))
		return convert_float(condition, value);
	if (is_string(condition->key_type))
		return convert_string(condition, value);
	return convert_datetime(condition, value);
}

/* Works on bytes, since no server encoding hides ASCII in a longer character. */
bytea *
DynRequiredPrefix(const DynKeyCondition *condition, Datum value)
{
	bytea *prefix = DatumGetByteaPCopy(value);
	char *bytes = VARDATA(prefix);
	size_t size = VARSIZE(prefix) - VARHDRSZ;

	if (condition->op == DYN_KEY_LIKE)
	{
		size_t end = size;

		size = 0;
		for (size_t i = 0; i < end && bytes[i] != '%' && bytes[i] != '_'; i++)
		{
			if (bytes[i] == '\\' && ++i == end)
				break;
			bytes[size++] = bytes[i];
		}
	}

	/* LIKE sees the padding of a char(n), which its key leaves out. */
	while (condition->key_type == BPCHAROID && size > 0 && bytes[size - 1] == ' ')
		size--;

	SET_VARSIZE(prefix, VARHDRSZ + size);
	return prefix;
}

bytea *
DynPrefixLimit(const bytea *prefix)
{
	bytea *limit = DatumGetByteaPCopy(PointerGetDatum(prefix));
	uint8 *bytes = (uint8 *) VARDATA(limit);
	size_t size = VARSIZE(limit) - VARHDRSZ;

	while (size > 0 && bytes[size - 1] == PG_UINT8_MAX)
		size--;
	if (size == 0)
		return NULL;

	/* A final space would be taken for padding. */
	if (++bytes[size - 1] == ' ')
		bytes[size - 1]++;
	SET_VARSIZE(limit, VARHDRSZ + size);
	return limit;
}
