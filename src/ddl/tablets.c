/*
 * tablets.c
 *	  SQL functions that reshard, move and compact tablets.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"

#include "src/admin/argument.h"
#include "src/ddl/layout.h"
#include "src/ddl/state.h"
#include "src/runtime/settings.h"
#include "src/table/log_row.h"
#include "src/table/pivot.h"
#include "src/table/state.h"
#include "src/tablet/compaction.h"
#include "src/tablet/flush.h"
#include "src/tablet/pivots.h"
#include "src/tablet/reshard.h"
#include "src/txn/log_scan.h"

PG_FUNCTION_INFO_V1(dyntable_reshard_by_count);
PG_FUNCTION_INFO_V1(dyntable_reshard_by_pivots);
PG_FUNCTION_INFO_V1(dyntable_move_tablet);
PG_FUNCTION_INFO_V1(dyntable_compact_tablet);

/* Of both forms of reshard. The last three belong to that by count. */
typedef enum Argument
{
	ARG_TABLE,
	ARG_WANTED,
	ARG_FIRST,
	ARG_LAST,
	ARG_UNIFORM,
	ARG_MIN,
	ARG_MAX
} Argument;

/* Some neighboring tablets of a sorted table, under DynLockShards. */
typedef struct Span
{
	DynTable *table;
	DynTablet *tablet;
	int first;
	int count;
} Span;

static DynTable *
open_table(FunctionCallInfo fcinfo, const char *function)
{
	DynRequireWritable(function);
	if (PG_ARGISNULL(ARG_TABLE) || PG_ARGISNULL(ARG_WANTED))
		ereport(ERROR,
				(errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				 errmsg("the first two arguments of %s cannot be null", function)));
	return DynOpenOwnedTable(PG_GETARG_OID(ARG_TABLE), RowExclusiveLock);
}

static void
reject_arguments(const DynTable *table, const char *detail)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("cannot reshard dynamic table \"%s\" in this way",
						   RelationGetRelationName(table->rel)),
					errdetail_internal("%s", detail)));
}

static int64
argument_or(FunctionCallInfo fcinfo, Argument argument, int64 otherwise)
{
	return PG_ARGISNULL(argument) ? otherwise : PG_GETARG_INT64(argument);
}

static Span
lock_table(DynTable *table)
{
	Span span = {.table = table,
				 .tablet = DynTabletOpen(table->storage, &table->options)};

	DynRequireSorted(table);
	DynLockShards(span.tablet);
	span.count = span.tablet->storage.manifest->nshards;
	return span;
}

static Span
lock_span(DynTable *table, FunctionCallInfo fcinfo)
{
	Span span = lock_table(table);
	int last = DynCheckTabletIndex(table, argument_or(fcinfo, ARG_LAST, span.count - 1),
								   span.count);

	span.first =
		DynCheckTabletIndex(table, argument_or(fcinfo, ARG_FIRST, 0), span.count);
	if (span.first > last)
		reject_arguments(table, "first_tablet comes after last_tablet.");
	span.count = last - span.first + 1;
	return span;
}

static int
count_others(const Span *span)
{
	return span->tablet->storage.manifest->nshards - span->count;
}

static void
unlock_span(const Span *span)
{
	DynUnlockShards(span->tablet);
	DynCloseOwnedTable(span->table);
}

static void
cut_span(const Span *span, const DynSlice *pivots, int npivots)
{
	DynCheckTabletCount(span->table, (int64) count_others(span) + npivots + 1);
	DynReshard(span->tablet, span->first, span->count, pivots, npivots);
	DynNotePlacement(span->tablet);
	unlock_span(span);
}

static DynSlice *
choose_uniform_pivots(const Span *span, FunctionCallInfo fcinfo, int parts)
{
	int64 lowest;
	int64 highest;
	int64 min;
	int64 max;

	if (!DynIntegerKeyRange(span->table->schema, &lowest, &highest))
		reject_arguments(span->table,
						 "Uniform pivots need a key that starts with an integer.");
	if (count_others(span) > 0)
		reject_arguments(span->table, "Uniform pivots replace all tablets.");

	min = argument_or(fcinfo, ARG_MIN, lowest);
	max = argument_or(fcinfo, ARG_MAX, highest);
	if (min < lowest || max > highest)
		reject_arguments(
			span->table,
			"min_key and max_key must fit the type of the first key column.");
	if (min > max || (uint64) max - (uint64) min < (uint64) parts - 1)
		reject_arguments(span->table,
						 "There are fewer values from min_key to max_key than tablets.");
	return DynUniformPivots(span->table->schema, min, max, parts);
}

static int
choose_even_pivots(const Span *span, int parts, DynSlice **pivots)
{
	int npivots = DynPivotsBySize(span->tablet, span->first, span->count, parts, pivots);
	int64 min;
	int64 max;

	if (span->tablet->storage.manifest->nchunks == 0 && count_others(span) == 0 &&
		DynIntegerKeyRange(span->table->schema, &min, &max))
	{
		*pivots = DynUniformPivots(span->table->schema, min, max, parts);
		return parts - 1;
	}
	if (npivots < parts - 1)
		ereport(NOTICE,
				(errmsg("dynamic table \"%s\" has keys for only %d of %d tablets",
						RelationGetRelationName(span->table->rel), npivots + 1, parts),
				 errhint("Give pivot_keys to cut it ahead of its rows.")));
	return npivots;
}

/* Its option says how many tablets take writes. Keeps no lock to upgrade. */
static void
reshard_ordered(DynTable *table, int64 count)
{
	Oid relid = RelationGetRelid(table->rel);

	DynReleaseOwnedTable(table, RowExclusiveLock);
	DynChangeOptions(relid, psprintf("SET (tablet_count = %lld)", (long long) count));
}

Datum
dyntable_reshard_by_count(PG_FUNCTION_ARGS)
{
	DynTable *table = open_table(fcinfo, "dyntable.reshard()");
	int64 parts = PG_GETARG_INT64(ARG_WANTED);
	bool is_uniform = !PG_ARGISNULL(ARG_UNIFORM) && PG_GETARG_BOOL(ARG_UNIFORM);
	DynSlice *pivots;
	int npivots;
	Span span;

	if (!is_uniform && !(PG_ARGISNULL(ARG_MIN) && PG_ARGISNULL(ARG_MAX)))
		reject_arguments(table, "min_key and max_key need uniform => true.");
	if (table->schema->nkeys == 0 && !is_uniform && PG_ARGISNULL(ARG_FIRST) &&
		PG_ARGISNULL(ARG_LAST))
	{
		reshard_ordered(table, parts);
		PG_RETURN_VOID();
	}

	span = lock_span(table, fcinfo);
	DynCheckTabletCount(table, parts);
	DynCheckTabletCount(table, parts + count_others(&span));
	npivots = (int) parts - 1;
	if (is_uniform)
		pivots = choose_uniform_pivots(&span, fcinfo, (int) parts);
	else
		npivots = choose_even_pivots(&span, (int) parts, &pivots);
	cut_span(&span, pivots, npivots);
	PG_RETURN_VOID();
}

Datum
dyntable_reshard_by_pivots(PG_FUNCTION_ARGS)
{
	Span span = lock_span(open_table(fcinfo, "dyntable.reshard()"), fcinfo);
	DynKeyRange range =
		DynSpanRange(DynCopyManifest(&span.tablet->storage), span.first, span.count);
	DynSlice *pivots;
	int npivots = DynReadPivots(span.table, PG_GETARG_DATUM(ARG_WANTED), range, &pivots);

	cut_span(&span, pivots, npivots);
	PG_RETURN_VOID();
}

Datum
dyntable_move_tablet(PG_FUNCTION_ARGS)
{
	DynTable *table = open_table(fcinfo, "dyntable.move_tablet()");
	DynTablet *tablet = DynTabletOpen(table->storage, &table->options);
	bool is_ordered = table->schema->nkeys == 0;
	int64 cell = PG_GETARG_INT64(2);
	int index;

	if (cell < 0 || cell >= dyn_cells)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("there is no cell %lld for dynamic table \"%s\"",
							   (long long) cell, RelationGetRelationName(table->rel)),
						errhint("Cells are numbered from 0, and dyntable.cells is %d.",
								dyn_cells)));
	do
	{
		DynStorageRefresh(&tablet->storage);
		index = DynCheckTabletIndex(table, PG_GETARG_INT64(1),
									is_ordered ? DynLogCount(tablet)
											   : tablet->storage.manifest->nshards);
	} while (!DynMoveShard(
		tablet, tablet->storage.manifest->shards[is_ordered ? 0 : index].id, (int) cell));

	if (is_ordered && DynLogCount(tablet) > 1)
		ereport(NOTICE, (errmsg("the tablets of ordered table \"%s\" have moved together",
								RelationGetRelationName(table->rel))));
	DynNotePlacement(tablet);
	DynCloseOwnedTable(table);
	PG_RETURN_VOID();
}

Datum
dyntable_compact_tablet(PG_FUNCTION_ARGS)
{
	Span span = lock_table(open_table(fcinfo, "dyntable.compact()"));
	int index = DynCheckTabletIndex(span.table, PG_GETARG_INT64(1), span.count);

	DynCheckMounted(span.table);
	DynFlushAll(span.tablet);
	DynCompactShards(span.tablet, index, 1);
	unlock_span(&span);
	PG_RETURN_VOID();
}
