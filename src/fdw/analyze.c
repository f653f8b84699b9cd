/*
 * analyze.c
 *	  Samples the rows of a dynamic table for ANALYZE.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "commands/vacuum.h"
#include "common/pg_prng.h"
#include "storage/lmgr.h"
#include "utils/snapmgr.h"

#include "src/fdw/index_stats.h"
#include "src/fdw/scan_routines.h"
#include "src/runtime/compat.h"
#include "src/txn/scan.h"

/*
 * A heap's sample holds large values as TOAST pointers. Ours holds them whole,
 * so it gives up rows when they average more than this.
 */
#define SAMPLE_BYTES_PER_ROW 4096

typedef struct SampledRow
{
	uint64 position; /* in the scan */
	HeapTuple tuple;
} SampledRow;

/* A uniform sample of the rows seen so far. */
typedef struct Reservoir
{
	SampledRow *rows;
	int count;
	int capacity;
	uint64 bytes;
	uint64 max_bytes;
	uint64 seen;
} Reservoir;

static uint64
random_below(uint64 limit)
{
	return pg_prng_uint64_range(&pg_global_prng_state, 0, limit - 1);
}

static void
evict_random_row(Reservoir *sample)
{
	SampledRow *victim = &sample->rows[random_below(sample->count)];

	sample->bytes -= victim->tuple->t_len;
	heap_freetuple(victim->tuple);
	*victim = sample->rows[--sample->count];
}

static void
add_row(Reservoir *sample, HeapTuple tuple)
{
	if (sample->count == sample->capacity)
		evict_random_row(sample);
	sample->rows[sample->count].position = sample->seen;
	sample->rows[sample->count++].tuple = tuple;
	sample->bytes += tuple->t_len;

	while (sample->bytes > sample->max_bytes && sample->count > 1)
	{
		evict_random_row(sample);
		sample->capacity = sample->count;
	}
}

static void
fill_reservoir(Reservoir *sample, const DynTable *table)
{
	TupleDesc desc = RelationGetDescr(table->rel);
	Datum *values = palloc(sizeof(Datum) * desc->natts);
	bool *isnull = palloc(sizeof(bool) * desc->natts);
	MemoryContext row_context = AllocSetContextCreate(
		CurrentMemoryContext, "dyntable sampled row", ALLOCSET_DEFAULT_SIZES);
	Snapshot snapshot = RegisterSnapshot(GetTransactionSnapshot());
	DynScan *scan = DynScanBegin(table, snapshot, DYN_NO_TIMESTAMP, NULL);
	DynKeyRange everything = {0};
	DynRow row;

	DynScanSeek(scan, &everything, false);
	while (DynScanNext(scan, &row))
	{
		MemoryContext caller;

		DynAnalyzeDelayPoint();
		if (random_below(++sample->seen) >= (uint64) sample->capacity)
			continue;

		caller = MemoryContextSwitchTo(row_context);
		DynDecodeRow(table->schema, row, desc->natts, values, isnull);
		MemoryContextSwitchTo(caller);
		add_row(sample, heap_form_tuple(desc, values, isnull));
		MemoryContextReset(row_context);
	}

	DynScanEnd(scan);
	UnregisterSnapshot(snapshot);
	MemoryContextDelete(row_context);
}

static int
compare_positions(const void *a, const void *b)
{
	uint64 left = ((const SampledRow *) a)->position;
	uint64 right = ((const SampledRow *) b)->position;

	return (left > right) - (left < right);
}

static int
sample_rows(Relation rel, int elevel, HeapTuple *rows, int target, double *total_rows,
			double *dead_rows)
{
	DynTable *table = DynTableOpen(rel, AccessShareLock);
	Reservoir sample = {0};

	sample.rows = palloc(sizeof(SampledRow) * target);
	sample.capacity = target;
	sample.max_bytes = (uint64) target * SAMPLE_BYTES_PER_ROW;
	table->enforced_state = DYN_MOUNTED;
	fill_reservoir(&sample, table);

	/* The correlation statistic wants the stored order. */
	qsort(sample.rows, sample.count, sizeof(SampledRow), compare_positions);
	for (int i = 0; i < sample.count; i++)
		rows[i] = sample.rows[i].tuple;
	pfree(sample.rows);

	*total_rows = (double) sample.seen;
	*dead_rows = 0;

	/* Not if only a parent is being analyzed, which two sessions may do at once. */
	if (CheckRelationLockedByMe(rel, ShareUpdateExclusiveLock, true))
		DynAnalyzeIndexes(table, rows, sample.count, *total_rows);
	DynTableClose(table);

	ereport(elevel, (errmsg("\"%s\": table contains %.0f rows, %d rows in sample",
							RelationGetRelationName(rel), *total_rows, sample.count)));
	return sample.count;
}

bool
DynAnalyzeTable(Relation rel, AcquireSampleRowsFunc *sampler, BlockNumber *total_pages)
{
	DynTable *table = DynTableOpen(rel, AccessShareLock);
	DynSizeEstimate size;

	DynEstimateTableSize(table, &size);
	DynTableClose(table);

	/* A parent divides its sample by pages, and passes over a child with none. */
	*total_pages = (BlockNumber) Min(floor(size.bytes / BLCKSZ) + 1, MaxBlockNumber);
	*sampler = sample_rows;
	return true;
}
