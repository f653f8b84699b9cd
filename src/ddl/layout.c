/*
 * layout.c
 *	  A sorted table's pivots through CREATE, TRUNCATE, rewrites and dumps.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "commands/defrem.h"
#include "lib/qunique.h"
#include "utils/builtins.h"

#include "src/admin/argument.h"
#include "src/admin/attempt.h"
#include "src/ddl/dump.h"
#include "src/ddl/layout.h"
#include "src/table/options.h"
#include "src/table/pivot.h"
#include "src/tablet/reshard.h"

void
DynCheckTabletCount(const DynTable *table, int64 count)
{
	if (count < 1 || count > DYN_MAX_SHARDS)
		ereport(ERROR, (errcode(count < 1 ? ERRCODE_INVALID_PARAMETER_VALUE
										  : ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("dynamic table \"%s\" cannot have %lld tablets",
							   RelationGetRelationName(table->rel), (long long) count),
						errhint("A sorted table has from 1 to %d. Partition it for more.",
								DYN_MAX_SHARDS)));
}

static int
compare_pivots(const void *a, const void *b)
{
	return DynSliceCompare(*(const DynSlice *) a, *(const DynSlice *) b);
}

/* Names no stored pivot, which the owner may have no right to see. */
static void
reject_pivot(const DynTable *table, DynSlice pivot, const char *problem, const char *hint)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("pivot %s of dynamic table \"%s\" %s",
						   DynFormatPivot(table->schema, pivot),
						   RelationGetRelationName(table->rel), problem),
					errhint("%s", hint)));
}

int
DynReadPivots(const DynTable *table, Datum json, DynKeyRange range, DynSlice **pivots)
{
	static const char see_view[] = "The view dyntable.tablets shows the pivots.";
	int count = DynParsePivots(table->schema, DatumGetJsonbP(json), pivots);
	DynSlice *keys = *pivots;

	/* Enums sort by their OIDs, which a restore gives out anew. */
	if (DynIsRestoring())
	{
		qsort(keys, count, sizeof(DynSlice), compare_pivots);
		count = (int) qunique(keys, count, sizeof(DynSlice), compare_pivots);
	}
	for (int i = 1; i < count; i++)
	{
		if (DynSliceCompare(keys[i - 1], keys[i]) >= 0)
			reject_pivot(
				table, keys[i], "is not above the one before it",
				"Pivots increase in the stored order: text by its bytes, and enums as their labels were created.");
	}
	if (count == 0)
		return 0;
	if (range.upper.size > 0 && DynSliceCompare(keys[count - 1], range.upper) >= 0)
		reject_pivot(table, keys[count - 1], "is not below that of the next tablet",
					 see_view);
	if (DynSliceEqual(keys[0], range.lower))
	{
		++*pivots;
		return count - 1;
	}
	if (range.lower.size > 0)
		reject_pivot(table, keys[0], "is not that of the first tablet to be resharded",
					 see_view);
	return count;
}

const char *
DynExtractPivots(List **options)
{
	ListCell *cell;

	foreach (cell, *options)
	{
		DefElem *option = lfirst_node(DefElem, cell);

		if (strcmp(option->defname, DYN_PIVOTS_OPTION) == 0)
		{
			*options = foreach_delete_current(*options, cell);
			return defGetString(option);
		}
	}
	return NULL;
}

static void
advise_on_count(const DynTable *table, const char *reason)
{
	ereport(
		NOTICE,
		(errmsg("tablet_count of dynamic table \"%s\" only limits the balancer's merges",
				RelationGetRelationName(table->rel)),
		 errdetail_internal("%s", reason),
		 errhint("Split the table with dyntable.reshard().")));
}

static int
choose_first_pivots(const DynTable *table, const char *pivot_keys, DynSlice **pivots)
{
	int count = table->options.tablet_count;
	int64 min;
	int64 max;

	DynCheckTabletCount(table, count);
	if (pivot_keys != NULL)
		return DynReadPivots(table,
							 DirectFunctionCall1(jsonb_in, CStringGetDatum(pivot_keys)),
							 (DynKeyRange){0}, pivots);
	if (DynIntegerKeyRange(table->schema, &min, &max))
	{
		*pivots = DynUniformPivots(table->schema, min, max, count);
		return count - 1;
	}
	if (count > 1)
		advise_on_count(
			table,
			"Without rows, only a key that starts with an integer can be cut evenly.");
	return 0;
}

void
DynStartLayout(Relation rel, const char *pivot_keys)
{
	DynTable *table = DynTableOpen(rel, RowExclusiveLock);
	DynSlice *pivots = NULL;
	int npivots = 0;

	if (table->schema->nkeys > 0 || pivot_keys != NULL)
	{
		DynRequireSorted(table);
		npivots = choose_first_pivots(table, pivot_keys, &pivots);
	}
	if (npivots > 0)
	{
		DynTablet *tablet = DynTabletOpen(table->storage, &table->options);

		DynCheckTabletCount(table, npivots + 1);
		DynLockShards(tablet);
		DynReshard(tablet, 0, 1, pivots, npivots);
		DynUnlockShards(tablet);
		DynNotePlacement(tablet);
	}
	DynTableClose(table);
}

void
DynCheckLayout(const DynWatch *watch, Relation rel)
{
	DynTable *table = DynTableOpen(rel, AccessShareLock);
	int count = table->options.tablet_count;

	if (table->schema->nkeys > 0 && count > 1 &&
		(count != watch->options.tablet_count || watch->nkeys == 0))
	{
		DynCheckTabletCount(table, count);
		advise_on_count(table,
						"The option cuts a sorted table only when that is created.");
	}
	DynTableClose(table);
}

const DynManifest *
DynSaveLayout(Relation storage)
{
	return DynAttemptOpen(storage) == NULL
			   ? DynCopyManifest(&DynTabletOpen(storage, NULL)->storage)
			   : NULL;
}

void
DynRestoreLayout(Relation rel, const DynManifest *layout)
{
	Relation storage;

	if (layout == NULL || layout->shard_serial == 0)
		return;
	CommandCounterIncrement();
	storage = table_open(DynStorageOfTable(RelationGetRelid(rel)), AccessExclusiveLock);
	DynRestoreShards(DynTabletOpen(storage, NULL), layout);
	table_close(storage, NoLock);
}

char *
DynLayoutOption(Oid relid)
{
	DynTable *table = DynOpenMonitoredTable(relid);
	const DynManifest *layout;
	StringInfoData json;

	if (table == NULL)
		return NULL;
	layout = table->schema->nkeys > 0 && DynMayReadKey(table)
				 ? DynSaveLayout(table->storage)
				 : NULL;

	initStringInfo(&json);
	if (layout != NULL && Max(layout->nshards, table->options.tablet_count) > 1)
	{
		for (int i = 0; i < layout->nshards; i++)
			appendStringInfo(&json, "%s%s", i == 0 ? "[" : ", ",
							 DynFormatPivot(table->schema, layout->shards[i].pivot));
		appendStringInfoChar(&json, ']');
	}
	DynCloseMonitoredTable(table);
	return json.len > 0 ? psprintf(DYN_PIVOTS_OPTION " %s", quote_literal_cstr(json.data))
						: NULL;
}
