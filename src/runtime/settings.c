/*
 * settings.c
 *	  The dyntable.* configuration parameters.
 */
#include "postgres.h"

#include <limits.h>

#include "access/parallel.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/plancache.h"

#include "src/runtime/compat.h"
#include "src/runtime/fault.h"
#include "src/runtime/settings.h"
#include "src/runtime/simd.h"
#include "src/runtime/time_text.h"

#define MB 1024

int dyn_memory_limit_kb = 256 * MB;
int dyn_cache_size_kb = 128 * MB;
int dyn_write_buffer_size_kb = 64 * MB;
int dyn_max_row_locks = 1024 * 1024;
int dyn_max_mounted_tables = 4096;
int dyn_max_tablets = 4096;
int dyn_cells = 2;
int dyn_balancer_period_ms = 5 * 60 * 1000;
bool dyn_enable_pushdown = true;
char *dyn_force_index;
bool dyn_enable_dynamic_store_read = true;
char *dyn_read_timestamp;
char *dyn_shard_times;
bool dyn_plans_assume_present = false;

/* Rewrites a time as a number, so that it means the same in any time zone. */
static bool
check_read_timestamp(char **value, void **extra, GucSource source)
{
	DynTimestamp timestamp;
	char *number;

	/* The leader has checked it, and a worker has no time zone abbreviations yet. */
	if (InitializingParallelWorker || **value == '\0' || DynIsSnapshotName(*value))
		return true;
	if (!DynParseTimestamp(*value, &timestamp))
	{
		GUC_check_errhint(DYN_POINT_IN_TIME_HINT);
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
prepare_to_read_past(void)
{
	if (dyn_plans_assume_present)
		ResetPlanCache();
	dyn_plans_assume_present = false;
}

static void
assign_read_timestamp(const char *value, void *extra)
{
	if (value[0] != '\0')
		prepare_to_read_past();
}

static void
assign_enable_dynamic_store_read(bool value, void *extra)
{
	if (!value)
		prepare_to_read_past();
}

/* The setting exists to check answers, so it must reach prepared statements too. */
static void
assign_enable_pushdown(bool value, void *extra)
{
	if (value != dyn_enable_pushdown)
		ResetPlanCache();
}

static void
assign_force_index(const char *value, void *extra)
{
	if (dyn_force_index != NULL && strcmp(value, dyn_force_index) != 0)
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
	define_integer(
		"dyntable.cache_size", "Shared memory for decoded blocks and in-memory tables.",
		&dyn_cache_size_kb, 1 * MB, MAX_KILOBYTES, PGC_POSTMASTER, GUC_UNIT_KB);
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
	define_integer("dyntable.max_tablets", "Tablets whose load is measured at one time.",
				   &dyn_max_tablets, 16, 1 << 20, PGC_POSTMASTER, 0);
	define_integer("dyntable.cells", "Lanes of background flushing and compaction.",
				   &dyn_cells, 1, DYN_MAX_CELLS, PGC_POSTMASTER, 0);
	define_integer("dyntable.balancer_period",
				   "Time between the balancer's passes; 0 turns them off.",
				   &dyn_balancer_period_ms, 0, INT_MAX, PGC_SIGHUP, GUC_UNIT_MS);

	DefineCustomBoolVariable(
		"dyntable.enable_pushdown",
		"Lets scans of dynamic tables use conditions and compute aggregates.", NULL,
		&dyn_enable_pushdown, true, PGC_USERSET, GUC_EXPLAIN, NULL,
		assign_enable_pushdown, NULL);
	DefineCustomBoolVariable(
		"dyntable.enable_simd",
		"Lets scans of column chunks use the CPU's AVX2 instructions.", NULL,
		&dyn_enable_simd, true, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomStringVariable(
		"dyntable.read_timestamp", "Reads dynamic tables as of this point in time.",
		"While it is set, dynamic tables are read-only.", &dyn_read_timestamp, "",
		PGC_USERSET, GUC_EXPLAIN, check_read_timestamp, assign_read_timestamp, NULL);
	DefineCustomBoolVariable(
		"dyntable.enable_dynamic_store_read",
		"Lets scans of dynamic tables see rows that are not in chunks.",
		"While it is off, dynamic tables are read-only.", &dyn_enable_dynamic_store_read,
		true, PGC_USERSET, GUC_EXPLAIN, NULL, assign_enable_dynamic_store_read, NULL);
	DefineCustomStringVariable(
		"dyntable.force_index",
		"Makes scans of a dynamic table use its index of this name.", NULL,
		&dyn_force_index, "", PGC_USERSET, GUC_EXPLAIN | GUC_IS_NAME, NULL,
		assign_force_index, NULL);
	DefineCustomStringVariable(
		"dyntable.shard_times", "Internal: the points in time that shards were sent.",
		NULL, &dyn_shard_times, "", PGC_USERSET,
		GUC_NO_SHOW_ALL | GUC_NO_RESET_ALL | GUC_DISALLOW_IN_FILE, NULL, NULL, NULL);
	DynDefineFaultSetting();

	MarkGUCPrefixReserved("dyntable");
}
