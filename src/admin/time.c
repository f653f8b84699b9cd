/*
 * time.c
 *	  SQL functions for timestamps.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "fmgr.h"
#include "utils/timestamp.h"

#include "src/runtime/clock.h"
#include "src/storage/lease.h"

PG_FUNCTION_INFO_V1(dyntable_generate_timestamp);
PG_FUNCTION_INFO_V1(dyntable_to_timestamptz);
PG_FUNCTION_INFO_V1(dyntable_from_timestamptz);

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

Datum
dyntable_to_timestamptz(PG_FUNCTION_ARGS)
{
	int64 timestamp = PG_GETARG_INT64(0);

	if (timestamp < 0)
		ereport(ERROR, (errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
						errmsg("timestamp %lld is negative", (long long) timestamp),
						errhint("Timestamps come from dyntable.generate_timestamp().")));
	PG_RETURN_TIMESTAMPTZ(DynTimestampToTime((DynTimestamp) timestamp));
}

Datum
dyntable_from_timestamptz(PG_FUNCTION_ARGS)
{
	DynTimestamp timestamp;

	if (!DynTimestampFromTime(PG_GETARG_TIMESTAMPTZ(0), &timestamp))
		ereport(ERROR, (errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
						errmsg("time \"%s\" has no timestamp",
							   timestamptz_to_str(PG_GETARG_TIMESTAMPTZ(0))),
						errhint("Timestamps cover the years 1970 to 2255.")));
	PG_RETURN_INT64((int64) timestamp);
}
