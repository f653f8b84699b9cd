/*
 * time.c
 *	  SQL functions for timestamps.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "access/xlogrecovery.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "src/admin/time.h"
#include "src/runtime/clock.h"
#include "src/runtime/time_text.h"
#include "src/storage/lease.h"
#include "src/txn/point_in_time.h"

PG_FUNCTION_INFO_V1(dyntable_generate_timestamp);
PG_FUNCTION_INFO_V1(dyntable_await_timestamp);
PG_FUNCTION_INFO_V1(dyntable_to_timestamptz);
PG_FUNCTION_INFO_V1(dyntable_from_timestamptz);

static DynTimestamp
timestamp_of_bigint(int64 number)
{
	if (number < 0)
		ereport(ERROR, (errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
						errmsg("timestamp %lld is negative", (long long) number),
						errhint("Timestamps come from dyntable.generate_timestamp().")));
	return (DynTimestamp) number;
}

static DynTimestamp
timestamp_of_time(TimestampTz time)
{
	DynTimestamp timestamp;

	if (!DynTimestampFromTime(time, &timestamp))
		ereport(ERROR, (errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
						errmsg("time \"%s\" has no timestamp", timestamptz_to_str(time)),
						errhint("Timestamps cover the years 1970 to 2255.")));
	return timestamp;
}

DynTimestamp
DynTimestampArgument(const DynTable *table, NullableDatum point, Oid type)
{
	DynTimestamp timestamp;

	/* No rows would pass for an empty table, or for one without changes. */
	if (point.isnull)
		ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
						errmsg("point in time for dynamic table \"%s\" must not be null",
							   RelationGetRelationName(table->rel)),
						errhint(DYN_POINT_IN_TIME_HINT)));
	if (type == TEXTOID)
		return DynResolvePointInTime(table, TextDatumGetCString(point.value));

	if (type == TIMESTAMPTZOID)
		return timestamp_of_time(DatumGetTimestampTz(point.value));

	/* Zero means no timestamp, and nothing ever committed at 1. */
	timestamp = timestamp_of_bigint(DatumGetInt64(point.value));
	return Max(timestamp, 1);
}

Datum
dyntable_generate_timestamp(PG_FUNCTION_ARGS)
{
	if (RecoveryInProgress())
		ereport(ERROR,
				(errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
				 errmsg("cannot generate a timestamp during recovery"),
				 errhint("Generate it on the primary; a standby can then read at it.")));
	PG_RETURN_INT64((int64) DynPublishTimestamp());
}

/* The standby of a former primary reaches timestamps too, but without their commits. */
static void
check_timeline(int64 wanted)
{
	TimeLineID replayed;

	(void) GetXLogReplayRecPtr(&replayed);
	if (replayed < wanted)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("timeline %lld has not reached this standby yet",
							   (long long) wanted),
						errhint("Make it follow the present primary.")));
}

Datum
dyntable_await_timestamp(PG_FUNCTION_ARGS)
{
	DynTimestamp timestamp = timestamp_of_bigint(PG_GETARG_INT64(0));

	if (RecoveryInProgress())
		check_timeline(PG_GETARG_INT64(1));
	if (!DynTryAwaitTimestamp(timestamp))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("timestamp %llu has not reached this server yet",
							   (unsigned long long) timestamp),
						errhint("Timestamps come from dyntable.generate_timestamp().")));
	PG_RETURN_VOID();
}

Datum
dyntable_to_timestamptz(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(DynTimestampToTime(timestamp_of_bigint(PG_GETARG_INT64(0))));
}

Datum
dyntable_from_timestamptz(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64((int64) timestamp_of_time(PG_GETARG_TIMESTAMPTZ(0)));
}
