/*
 * settings.c
 *	  The dyntable.* configuration parameters.
 */
#include "postgres.h"

#include <limits.h>

#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/guc.h"
#include "utils/plancache.h"
#include "utils/timestamp.h"

#include "src/runtime/clock.h"
#include "src/runtime/compat.h"
#include "src/runtime/fault.h"
#include "src/runtime/settings.h"

#define MB 1024

int dyn_memory_limit_kb = 256 * MB;
int dyn_cache_size_kb = 128 * MB;
int dyn_write_buffer_size_kb = 64 * MB;
int dyn_max_row_locks = 1024 * 1024;
int dyn_max_mounted_tables = 4096;
int dyn_cells = 2;
bool dyn_enable_pushdown = true;
DynTimestamp dyn_read_timestamp = DYN_NO_TIMESTAMP;

static char *read_timestamp_text;

/* As timestamptz_in, which a check hook cannot call because it raises errors. */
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

	return ParseDateTime(text, work, sizeof(work), fields, types, MAXDATEFIELDS,
						 &nfields) == 0 &&
		   DynDecodeDateTime(fields, types, nfields, &kind, &tm, &fraction, &zone) == 0 &&
		   kind == DTK_DATE && tm2timestamp(&tm, fraction, &zone, result) == 0;
}

static bool
parse_point_in_time(const char *text, DynTimestamp *result)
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

/* Rewrites the value as a number, so that it means the same in any time zone. */
static bool
check_read_timestamp(char **value, void **extra, GucSource source)
{
	DynTimestamp timestamp;
	char *number;

	if (**value == '\0')
		return true;
	if (!parse_point_in_time(*value, &timestamp))
	{
		GUC_check_errhint(
			"Give a value from dyntable.generate_timestamp(), or a timestamp with time zone between 1970 and 2255.");
		return false;
	}

	number = DynGucMalloc(MAXINT8LEN + 1);
	if (number == NULL)
		return false;
	snprintf(number, MAXINT8LEN + 1, UINT64_FORMAT, timestamp);
	DynGucFree(*value);
	*value = number;
	return true;
}

static void
assign_read_timestamp(const char *value, void *extra)
{
	dyn_read_timestamp = strtoull(value, NULL, 10);
}

/* The setting exists to check answers, so it must reach prepared statements too. */
static void
assign_enable_pushdown(bool value, void *extra)
{
	if (value != dyn_enable_pushdown)
		ResetPlanCache();
}

static void
define_integer(const char *name, const char *description, int *variable, int min, int max,
			   GucContext context, int flags)
{
	DefineCustomIntVariable(name, description, NULL, variable, *variable, min, max,
							context, flags, NULL, NULL, NULL);
}

void
DynSettingsInit(void)
{
	define_integer("dyntable.memory_limit", "Shared memory for all dynamic stores.",
				   &dyn_memory_limit_kb, 16 * MB, MAX_KILOBYTES, PGC_POSTMASTER,
				   GUC_UNIT_KB);
	define_integer("dyntable.cache_size", "Shared memory for decoded blocks.",
				   &dyn_cache_size_kb, 1 * MB, MAX_KILOBYTES, PGC_POSTMASTER,
				   GUC_UNIT_KB);
	define_integer("dyntable.write_buffer_size",
				   "Memory for a transaction's writes before they go to chunks.",
				   &dyn_write_buffer_size_kb, 64, MAX_KILOBYTES, PGC_USERSET,
				   GUC_UNIT_KB);
	define_integer("dyntable.max_row_locks",
				   "Row locks kept in shared memory before they go to chunks.",
				   &dyn_max_row_locks, 0, 1 << 30, PGC_POSTMASTER, 0);
	define_integer("dyntable.max_mounted_tables",
				   "Tables whose state is kept in shared memory at one time.",
				   &dyn_max_mounted_tables, 16, 1 << 20, PGC_POSTMASTER, 0);
	define_integer("dyntable.cells", "Lanes of background flushing and compaction.",
				   &dyn_cells, 1, 1024, PGC_POSTMASTER, 0);

	DefineCustomBoolVariable("dyntable.enable_pushdown",
							 "Lets scans of dynamic tables use conditions on the key.",
							 NULL, &dyn_enable_pushdown, true, PGC_USERSET, GUC_EXPLAIN,
							 NULL, assign_enable_pushdown, NULL);
	DefineCustomStringVariable(
		"dyntable.read_timestamp", "Reads dynamic tables as of this point in time.",
		"While it is set, dynamic tables are read-only.", &read_timestamp_text, "",
		PGC_USERSET, GUC_EXPLAIN, check_read_timestamp, assign_read_timestamp, NULL);
	DynDefineFaultSetting();

	MarkGUCPrefixReserved("dyntable");
}
