/*
 * tablet_views.c
 *	  The functions behind the views of tablets and cells.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "src/admin/argument.h"
#include "src/admin/attempt.h"
#include "src/admin/result.h"
#include "src/runtime/settings.h"
#include "src/table/pivot.h"
#include "src/tablet/pool.h"
#include "src/tablet/shard.h"

PG_FUNCTION_INFO_V1(dyntable_shard_status);
PG_FUNCTION_INFO_V1(dyntable_cell_status);

typedef struct Listing
{
	const DynTable *table;
	DynShardStatus *shards;
	int count;
} Listing;

static void
add_rates(DynResult *result, const DynLoad *load, DynMetric metric)
{
	for (DynWindow window = 0; window < DYN_WINDOW_COUNT; window++)
		DynResultAdd(result, Float8GetDatum(load->rates[metric][window]), false);
}

static void
add_shard(DynResult *result, const DynShardStatus *shard, const DynSchema *keys)
{
	if (keys != NULL)
		DynResultAdd(result,
					 DirectFunctionCall1(
						 jsonb_in, CStringGetDatum(DynFormatPivot(keys, shard->pivot))),
					 false);
	else
		DynResultNulls(result, 1);
	DynResultBigint(result, shard->cell);
	DynResultBigint(result, shard->flushed_row_count);
	DynResultBigint(result, shard->chunk_count);
	DynResultBigint(result, shard->data_bytes);
	DynResultBigint(result, shard->uncompressed_bytes);
	DynResultBigint(result, shard->memory_bytes);
	DynResultBigint(result, shard->overlapping_store_count);
	DynResultBigint(result, shard->backlog_bytes);
	for (DynMetric metric = 0; metric < DYN_METRIC_COUNT; metric++)
	{
		DynResultBigint(result, shard->load.totals[metric]);
		add_rates(result, &shard->load, metric);
	}
	DynResultEndRow(result);
}

static void
describe_shards(void *arg)
{
	Listing *listing = arg;
	const DynTable *table = listing->table;

	listing->count = DynDescribeShards(DynTabletOpen(table->storage, &table->options),
									   &listing->shards);
}

/* A table that cannot be read has no row here, and tablet_status() says why. */
Datum
dyntable_shard_status(PG_FUNCTION_ARGS)
{
	DynResult *result = DynResultBegin(fcinfo);
	DynTable *table = DynOpenMonitoredTable(PG_GETARG_OID(0));
	Listing listing = {.table = table};
	const DynSchema *keys;

	if (table == NULL)
		return (Datum) 0;
	keys = table->schema->nkeys > 0 && DynMayReadKey(table) ? table->schema : NULL;
	(void) DynAttemptRead(describe_shards, &listing);
	for (int i = 0; i < listing.count; i++)
	{
		DynResultBigint(result, i);
		add_shard(result, &listing.shards[i], keys);
	}
	DynCloseMonitoredTable(table);
	return (Datum) 0;
}

Datum
dyntable_cell_status(PG_FUNCTION_ARGS)
{
	DynResult *result = DynResultBegin(fcinfo);
	DynCellUsage cells[DYN_MAX_CELLS];

	/* Unlike the cells' figures, this would show memory that no table has. */
	elog(DEBUG1, "%zu bytes of the pool are taken",
		 DynPoolTotalBytes() - DynPoolFreeBytes());

	DynMeasureCells(cells);
	for (int i = 0; i < dyn_cells; i++)
	{
		DynResultBigint(result, i);
		DynResultBigint(result, cells[i].memory_bytes);
		DynResultBigint(result, DynCellShare());
		DynResultBigint(result, cells[i].flushes_due);
		DynResultBigint(result, cells[i].compactions_due);
		for (DynMetric metric = 0; metric < DYN_METRIC_COUNT; metric++)
			add_rates(result, &cells[i].load, metric);
		DynResultEndRow(result);
	}
	return (Datum) 0;
}
