/*
 * group.c
 *	  Balancer groups: the rows of dyntable.balancer_groups, with their formulas parsed.
 *
 * The table is read by a plain scan, so that no rule, policy or operator takes part.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "src/balancer/group.h"
#include "src/runtime/own_relation.h"
#include "src/table/options.h"

#define DEFAULT_METRIC "bytes_written_10m_rate"
#define DEFAULT_MAX_ACTIONS 50

#define MINUTES_PER_WEEK ((int64) WEEKDAYS * HOURS_PER_DAY * MINS_PER_HOUR)
#define WEEKDAYS 7

/* Of 2000-01-01, counted from Monday as 0. */
#define EPOCH_WEEKDAY 5

typedef enum GroupColumn
{
	COLUMN_NAME = 1,
	COLUMN_METRIC,
	COLUMN_SCHEDULE,
	COLUMN_MAX_ACTIONS
} GroupColumn;

#define WITH_RATES(name) name, name "_10m_rate", name "_1h_rate"
#define NAMES_PER_METRIC (1 + DYN_WINDOW_COUNT)
#define NTRAFFIC_NAMES (DYN_METRIC_COUNT * NAMES_PER_METRIC)

/* In the order of DynMetric and DynWindow, and then of DynGroupLoad. */
static const char *const metric_names[] = {WITH_RATES("rows_written"),
										   WITH_RATES("bytes_written"),
										   WITH_RATES("rows_looked_up"),
										   WITH_RATES("bytes_looked_up"),
										   WITH_RATES("rows_scanned"),
										   WITH_RATES("bytes_scanned"),
										   WITH_RATES("cpu_microseconds"),
										   WITH_RATES("compacted_bytes"),
										   "flushed_row_count",
										   "chunk_count",
										   "data_bytes",
										   "uncompressed_bytes",
										   "memory_bytes",
										   "overlapping_store_count",
										   "backlog_bytes"};

static const char *const schedule_names[] = {"weekday", "hours", "minutes"};

static DynFormula *
parse_metric(const char *text)
{
	static const DynVocabulary vocabulary = {
		"metric", lengthof(metric_names), metric_names,
		"Use the sizes, counters and rates of dyntable.tablets, such as data_bytes or " DEFAULT_METRIC
		"."};

	return DynParseFormula(text, &vocabulary);
}

static DynFormula *
parse_schedule(const char *text)
{
	static const DynVocabulary vocabulary = {
		"schedule", lengthof(schedule_names), schedule_names,
		"Use weekday (1 for Monday), hours and minutes, all in UTC."};

	return DynParseFormula(text, &vocabulary);
}

static const char *
read_text(Relation catalog, HeapTuple tuple, GroupColumn column)
{
	bool is_null;
	Datum value = heap_getattr(tuple, column, RelationGetDescr(catalog), &is_null);

	return is_null ? NULL : TextDatumGetCString(value);
}

static DynGroup *
make_group(const char *name, const char *metric, const char *schedule, int max_actions)
{
	DynGroup *group = palloc(sizeof(DynGroup));

	*group = (DynGroup){name, parse_metric(metric),
						schedule != NULL ? parse_schedule(schedule) : NULL, max_actions};
	return group;
}

DynGroup *
DynParseGroup(Relation catalog, HeapTuple tuple)
{
	bool is_null;
	Datum max_actions =
		heap_getattr(tuple, COLUMN_MAX_ACTIONS, RelationGetDescr(catalog), &is_null);

	return make_group(
		read_text(catalog, tuple, COLUMN_NAME), read_text(catalog, tuple, COLUMN_METRIC),
		read_text(catalog, tuple, COLUMN_SCHEDULE), DatumGetInt32(max_actions));
}

Oid
DynGroupCatalog(void)
{
	return DynFindOwnRelation("balancer_groups");
}

List *
DynReadGroups(void)
{
	List *groups = list_make1(
		make_group(DYN_DEFAULT_GROUP, DEFAULT_METRIC, NULL, DEFAULT_MAX_ACTIONS));
	Relation catalog = try_table_open(DynGroupCatalog(), AccessShareLock);
	Snapshot snapshot;
	SysScanDesc scan;
	HeapTuple tuple;

	if (catalog == NULL)
		return groups;
	snapshot = RegisterSnapshot(GetTransactionSnapshot());
	scan = systable_beginscan(catalog, InvalidOid, false, snapshot, 0, NULL);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		DynGroup *group = DynParseGroup(catalog, tuple);

		if (strcmp(group->name, DYN_DEFAULT_GROUP) == 0)
			linitial(groups) = group;
		else
			groups = lappend(groups, group);
	}
	systable_endscan(scan);
	UnregisterSnapshot(snapshot);
	table_close(catalog, AccessShareLock);
	return groups;
}

const DynGroup *
DynFindGroup(const List *groups, const char *name)
{
	ListCell *cell;

	foreach (cell, groups)
	{
		if (strcmp(((const DynGroup *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	}
	return NULL;
}

void
DynReportMissingGroup(const char *name, const char *table_name)
{
	ereport(
		WARNING,
		(errcode(ERRCODE_UNDEFINED_OBJECT),
		 errmsg(
			 "dynamic table \"%s\" is not balanced, because its balancer group \"%s\" does not exist",
			 table_name, name),
		 errhint("Create the group with dyntable.set_balancer_group().")));
}

double
DynGroupLoad(const DynGroup *group, const DynShardStatus *shard)
{
	const uint64 sizes[] = {shard->flushed_row_count, shard->chunk_count,
							shard->data_bytes,		  shard->uncompressed_bytes,
							shard->memory_bytes,	  shard->overlapping_store_count,
							shard->backlog_bytes};
	double variables[lengthof(metric_names)];
	double *next = variables;
	double load;

	StaticAssertStmt(lengthof(variables) == NTRAFFIC_NAMES + lengthof(sizes),
					 "every variable has a name");
	for (DynMetric metric = 0; metric < DYN_METRIC_COUNT; metric++)
	{
		*next++ = (double) shard->load.totals[metric];
		for (DynWindow window = 0; window < DYN_WINDOW_COUNT; window++)
			*next++ = shard->load.rates[metric][window];
	}
	for (size_t i = 0; i < lengthof(sizes); i++)
		*next++ = (double) sizes[i];

	load = DynEvaluateFormula(group->metric, variables);
	return load > 0 ? load : 0;
}

bool
DynGroupFollowsTraffic(const DynGroup *group)
{
	return (DynFormulaVariables(group->metric) &
			((UINT64CONST(1) << NTRAFFIC_NAMES) - 1)) != 0;
}

bool
DynGroupSharesCells(const DynGroup *group)
{
	int variable = DynFormulaAsVariable(group->metric);

	return variable >= 0 && strcmp(metric_names[variable], DEFAULT_METRIC) == 0;
}

TimestampTz
DynGroupNextOpening(const DynGroup *group, TimestampTz now)
{
	int64 first = now / USECS_PER_MINUTE;

	if (group->schedule == NULL)
		return now;
	for (int64 minute = first; minute < first + MINUTES_PER_WEEK; minute++)
	{
		int64 hour = minute / MINS_PER_HOUR;
		int64 day = hour / HOURS_PER_DAY;
		const double variables[] = {(double) ((day + EPOCH_WEEKDAY) % WEEKDAYS + 1),
									(double) (hour % HOURS_PER_DAY),
									(double) (minute % MINS_PER_HOUR)};

		if (DynEvaluateFormula(group->schedule, variables) != 0)
			return Max(now, minute * USECS_PER_MINUTE);
	}
	return DT_NOEND;
}
