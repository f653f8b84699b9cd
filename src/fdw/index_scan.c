/*
 * index_scan.c
 *	  Reads a table through its indexes.
 *
 * An index knows nothing from before it was built, and a plan may outlive the time
 * that it was made for. The scan then falls back on reading the whole table: it tests
 * each row as the index would have, and sorts if the plan relies on the order.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "pgstat.h"

#include "src/fdw/modify.h"
#include "src/fdw/index_scan.h"
#include "src/fdw/row_batch.h"
#include "src/index/maker.h"
#include "src/index/sort.h"

/* One key that is searched, however many searches do so. */
typedef struct Source
{
	Oid index_id; /* InvalidOid for the table's own key */
	DynIndex *index;
	DynScan *reader;
} Source;

typedef struct Search
{
	Source *source;
	DynKeyScan keys;
} Search;

typedef enum ReadMode
{
	READ_ENTRIES, /* and take the columns from them */
	FETCH_ROWS,	  /* those of the entries */
	FETCH_SORTED, /* the rows whose keys are the values in "sort" */
	READ_TABLE
} ReadMode;

struct DynIndexScan
{
	MemoryContext context;
	ForeignScanState *node;
	const DynScanSpec *spec;
	const DynTable *table;
	DynScan *rows;
	DynScanCounters *table_counters;
	DynIndexCounters *counters;

	List *sources;
	bool can_answer;
	bool checks_entries;  /* against their rows; see DynScanOutdatesEntries */
	DynEntryMaker *maker; /* for the first search's index; made on first use */

	ReadMode mode;
	DynRowBatch batch;
	MemoryContext sort_context; /* made on first use */
	DynEntrySort *sort;
	DynBuffer key; /* scratch; while fetching sorted rows, the key of the last */

	int nsearches;
	Search searches[FLEXIBLE_ARRAY_MEMBER];
};

/* Making an entry, or testing a row as the index would, may read any column. */
static const DynScope whole_rows;

static Source *
open_source(DynIndexScan *scan, Oid index_id, DynTimestamp timestamp)
{
	Snapshot snapshot = scan->node->ss.ps.state->es_snapshot;
	Source *source;
	ListCell *cell;

	foreach (cell, scan->sources)
	{
		if (((Source *) lfirst(cell))->index_id == index_id)
			return lfirst(cell);
	}

	source = palloc0(sizeof(Source));
	source->index_id = index_id;
	scan->sources = lappend(scan->sources, source);
	if (!OidIsValid(index_id))
	{
		source->reader = scan->rows;
		return source;
	}

	source->index = DynIndexOpen(scan->table, index_id, AccessShareLock);
	if (DynIndexCanAnswer(source->index, snapshot, timestamp))
		source->reader = DynScanBegin(&source->index->entries, snapshot, timestamp,
									  &scan->counters->searches.reads);
	else
		scan->can_answer = false;
	return source;
}

DynIndexScan *
DynIndexScanBegin(ForeignScanState *node, const DynTable *table, DynScan *rows,
				  DynTimestamp timestamp, DynScanCounters *table_counters,
				  DynIndexCounters *counters)
{
	const ForeignScan *plan = (const ForeignScan *) node->ss.ps.plan;
	const List *searches = DynGetSearches(plan);
	DynIndexScan *scan = palloc0(offsetof(DynIndexScan, searches) +
								 sizeof(Search) * list_length(searches));
	ListCell *cell;

	scan->context = CurrentMemoryContext;
	scan->node = node;
	scan->spec = DynGetScanSpec(plan);
	scan->table = table;
	scan->rows = rows;
	scan->table_counters = table_counters;
	scan->counters = counters;
	scan->can_answer = true;
	scan->checks_entries = DynScanOutdatesEntries(rows);
	DynBatchInit(&scan->batch, rows, scan->spec->keeps_order);
	DynBufferInit(&scan->key);

	foreach (cell, searches)
	{
		Search *search = &scan->searches[scan->nsearches++];
		Source *source = open_source(scan, DynGetKeySpec(lfirst(cell))->index, timestamp);

		search->source = source;
		DynKeyScanInit(&search->keys, lfirst(cell),
					   (DynKeyLayout){table->schema, source->index},
					   source->index != NULL ? &counters->searches : table_counters);
	}
	return scan;
}

static void
end_sort(DynIndexScan *scan)
{
	if (scan->sort == NULL)
		return;
	DynSortEnd(scan->sort);
	scan->sort = NULL;
	MemoryContextReset(scan->sort_context);
}

void
DynIndexScanEnd(DynIndexScan *scan)
{
	ListCell *cell;

	end_sort(scan);
	foreach (cell, scan->sources)
	{
		Source *source = lfirst(cell);

		if (source->index == NULL)
			continue;
		if (source->reader != NULL)
			DynScanEnd(source->reader);
		DynIndexClose(source->index);
	}
}

static void
begin_sort(DynIndexScan *scan)
{
	MemoryContext caller;

	end_sort(scan);
	if (scan->sort_context == NULL)
		scan->sort_context = AllocSetContextCreate(scan->context, "dyntable row keys",
												   ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(scan->sort_context);
	scan->sort = DynSortBegin(work_mem);
	MemoryContextSwitchTo(caller);
}

static void
finish_sort(DynIndexScan *scan)
{
	DynSortPerform(scan->sort);
	scan->key.size = 0;
	scan->mode = FETCH_SORTED;
}

static TupleTableSlot *
store_row(const DynIndexScan *scan, DynRow row, bool is_whole)
{
	TupleTableSlot *slot = ExecClearTuple(scan->node->ss.ss_ScanTupleSlot);

	DynStoreLeadingColumns(
		scan->table->schema, DynExcuseScannedOverflow(scan->node, row),
		is_whole ? slot->tts_tupleDescriptor->natts : scan->spec->natts, slot);
	slot->tts_tableOid = RelationGetRelid(scan->table->rel);
	return slot;
}

/* Those that the row in the scan slot has in the first search's index. */
static DynEntries
make_entries(DynIndexScan *scan, DynSlice row_key)
{
	if (scan->maker == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(scan->context);

		scan->maker = palloc(sizeof(DynEntryMaker));
		DynEntryMakerInit(scan->maker, scan->searches[0].source->index,
						  scan->node->ss.ps.ps_ExprContext);
		MemoryContextSwitchTo(caller);
	}
	return DynMakeEntries(scan->maker, scan->node->ss.ss_ScanTupleSlot, row_key);
}

/* The table's next row that meets the conditions which the filter leaves to the index. */
static bool
read_table(DynIndexScan *scan, DynRow *row)
{
	ExprContext *context = scan->node->ss.ps.ps_ExprContext;

	while (DynScanNext(scan->rows, row))
	{
		ResetExprContext(context);
		context->ecxt_scantuple = store_row(scan, *row, true);
		if (scan->spec->method == DYN_SCAN_UNION ||
			ExecQual(scan->node->fdw_recheck_quals, context))
			return true;
	}
	return false;
}

static void
sort_table(DynIndexScan *scan)
{
	DynRow row;

	begin_sort(scan);
	while (read_table(scan, &row))
	{
		DynEntries entries = make_entries(scan, row.key);

		if (entries.count == 0)
			continue;

		/* The row's key tells apart what a unique index would not have let in. */
		DynBufferSet(&scan->key, entries.items->row.key);
		if (entries.items->is_exclusive)
			DynPutBytes(&scan->key, row.key.data, row.key.size);
		for (size_t i = 0; i < scan->key.size && scan->searches[0].keys.spec->backward;
			 i++)
			scan->key.data[i] = ~scan->key.data[i];
		DynSortAdd(scan->sort, (DynRow){DynBufferSlice(&scan->key), row.key});
	}
	finish_sort(scan);
}

static void
fall_back(DynIndexScan *scan)
{
	static const DynKeyRange everything;

	DynScanNarrow(scan->rows, &whole_rows);
	scan->counters->fallbacks++;
	scan->table_counters->ranges++;
	DynScanSeek(scan->rows, &everything, false);
	scan->mode = READ_TABLE;
	if (scan->spec->keeps_order)
		sort_table(scan);
}

static bool
start_search(Search *search, const NullableDatum *values)
{
	const Source *source = search->source;

	if (source->index != NULL)
		pgstat_count_index_scan(source->index->entries.storage);
	return DynKeyScanStart(&search->keys, source->reader, values);
}

static bool
next_entry(DynIndexScan *scan, Search *search, DynRow *entry, DynSlice *row_key)
{
	const DynIndex *index = search->source->index;

	if (!DynKeyScanNext(&search->keys, entry))
		return false;
	*row_key = entry->key;
	if (index != NULL)
	{
		*row_key = DynEntryRowKey(index, *entry);
		scan->counters->entries++;
		pgstat_count_index_tuples(index->entries.storage, 1);
	}
	return true;
}

/* False if some search cannot find its rows. */
static bool
sort_row_keys(DynIndexScan *scan, const NullableDatum *values)
{
	begin_sort(scan);
	for (int i = 0; i < scan->nsearches; i++)
	{
		DynRow entry;
		DynSlice row_key;

		if (!start_search(&scan->searches[i], values))
			return false;
		while (next_entry(scan, &scan->searches[i], &entry, &row_key))
			DynSortAdd(scan->sort, (DynRow){row_key, row_key});
	}
	finish_sort(scan);
	scan->counters->batches++;
	return true;
}

void
DynIndexScanStart(DynIndexScan *scan, const NullableDatum *values)
{
	DynScanMethod method = scan->spec->method;

	scan->mode = method == DYN_SCAN_INDEX_ONLY && !scan->checks_entries ? READ_ENTRIES
																		: FETCH_ROWS;
	if (scan->checks_entries)
		DynScanNarrow(scan->rows, &whole_rows);
	DynBatchRestart(&scan->batch);
	if (!scan->can_answer ||
		!(method == DYN_SCAN_UNION ? sort_row_keys(scan, values)
								   : start_search(&scan->searches[0], values)))
		fall_back(scan);
}

static bool
read_entry(DynIndexScan *scan, DynSlice *row_key)
{
	TupleTableSlot *slot = scan->node->ss.ss_ScanTupleSlot;
	DynRow entry;

	if (!next_entry(scan, &scan->searches[0], &entry, row_key))
		return false;
	memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
	if (scan->spec->natts > 0)
		DynDecodeEntry(scan->searches[0].source->index, entry, slot->tts_values,
					   slot->tts_isnull);
	ExecStoreVirtualTuple(slot);
	return true;
}

static void
check_missing_row(const DynIndexScan *scan)
{
	if (!scan->checks_entries)
		ereport(
			ERROR,
			(errcode(ERRCODE_INDEX_CORRUPTED),
			 errmsg(
				 "an index of dynamic table \"%s\" has an entry for a row that does not exist",
				 RelationGetRelationName(scan->table->rel)),
			 errhint(
				 "Find the index with dyntable.verify(), and rebuild it with REINDEX.")));
}

static bool
fill_batch(DynIndexScan *scan)
{
	DynRow entry;
	DynSlice row_key;
	bool has_room = true;

	while (has_room && next_entry(scan, &scan->searches[0], &entry, &row_key))
		has_room = DynBatchAdd(&scan->batch,
							   scan->checks_entries ? entry.key : DynMakeSlice(NULL, 0),
							   row_key);
	if (scan->batch.count == 0)
		return false;

	DynBatchSeal(&scan->batch);
	scan->counters->batches++;
	scan->table_counters->lookups += scan->batch.count;
	return true;
}

/* Whether the item's row, which is in the scan slot, has the item's entry. */
static bool
has_entry(DynIndexScan *scan, const DynBatchItem *item)
{
	DynEntries entries = make_entries(scan, item->row.key);

	for (int i = 0; i < entries.count; i++)
	{
		if (DynSliceEqual(entries.items[i].row.key, item->entry_key))
			return true;
	}
	return false;
}

static bool
fetch_row(DynIndexScan *scan, DynSlice *row_key)
{
	for (;;)
	{
		const DynBatchItem *item = DynBatchNext(&scan->batch);

		if (item == NULL && !fill_batch(scan))
			return false;
		if (item == NULL)
			continue;

		if (!item->exists)
			check_missing_row(scan);
		else
		{
			store_row(scan, item->row, scan->checks_entries);
			*row_key = item->row.key;
			if (!scan->checks_entries || has_entry(scan, item))
				return true;
		}
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(scan->node->ss.ps.ps_ExprContext);
	}
}

/* A union needs no check of its entries, since its filter has every clause. */
static bool
fetch_sorted_row(DynIndexScan *scan, DynSlice *row_key)
{
	DynRow sorted;
	DynRow row;

	while (DynSortNext(scan->sort, &sorted))
	{
		CHECK_FOR_INTERRUPTS();
		if (DynSliceEqual(sorted.value, DynBufferSlice(&scan->key)))
			continue;
		DynBufferSet(&scan->key, sorted.value);
		*row_key = DynBufferSlice(&scan->key);

		scan->table_counters->lookups++;
		if (DynScanLookup(scan->rows, *row_key, &row))
		{
			store_row(scan, row, false);
			return true;
		}
		check_missing_row(scan);
	}
	return false;
}

bool
DynIndexScanNext(DynIndexScan *scan, DynSlice *row_key)
{
	DynRow row;

	switch (scan->mode)
	{
		case READ_ENTRIES:
			return read_entry(scan, row_key);
		case FETCH_ROWS:
			return fetch_row(scan, row_key);
		case FETCH_SORTED:
			return fetch_sorted_row(scan, row_key);
		case READ_TABLE:
			break;
	}
	if (!read_table(scan, &row))
		return false;
	*row_key = row.key;
	return true;
}
