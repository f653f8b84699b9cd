/*
 * scan.c
 *	  Reads a table as a transaction sees it, its own writes included.
 */
#include "postgres.h"

#include "src/chunk/filter.h"
#include "src/runtime/settings.h"
#include "src/table/state.h"
#include "src/tablet/commits.h"
#include "src/tablet/load.h"
#include "src/tablet/merge_plan.h"
#include "src/tablet/pivots.h"
#include "src/tablet/reader.h"
#include "src/tablet/search.h"
#include "src/tablet/size.h"
#include "src/txn/scan.h"
#include "src/txn/serializable.h"
#include "src/txn/write_set.h"

struct DynScan
{
	MemoryContext context;
	DynTablet *tablet;
	DynView view;
	DynReadStats *stats;
	DynReadStats own_stats;
	DynReadStats stats_before;
	uint64 lookups;
	uint64 seeks;
	uint64 rows;
	DynTimestamp row_timestamp;

	DynScope scope;
	DynScope lookup_scope;
	bool *columns; /* a scope's, with those that the scan itself reads */

	DynSearch search;
	DynNewest newest;
	DynReader *reader; /* made for the first range */
	bool has_range;
	DynColumnBatch *batch;
	bool is_on_batch;
	DynSlice batch_key;

	/* For an ordered table. A range is all its logs, one after the other. */
	const DynSchema *schema;
	DynLogScan *logs;
	int log;
	int nlogs;
};

/* The retained timestamp of a new file rises only when its transaction commits. */
static void
check_own_history(const DynTablet *tablet)
{
	const DynWriteSet *set = DynFindWriteSet(tablet->relid);

	if (set != NULL && set->history_level > 0)
		ereport(ERROR, (errcode(ERRCODE_TOO_OLD),
						errmsg("dynamic table \"%s\" has no history",
							   DynTableName(&tablet->storage)),
						errdetail("This transaction has truncated or rewritten it.")));
}

DynScan *
DynScanBegin(const DynTable *table, Snapshot snapshot, DynTimestamp timestamp,
			 DynReadStats *stats)
{
	DynScan *scan = palloc0(sizeof(DynScan));

	scan->context = CurrentMemoryContext;
	scan->schema = table->schema;
	DynCheckReadable(table);
	DynViewInit(&scan->view, table->storage, snapshot, timestamp);
	scan->tablet = DynTabletOpen(table->storage, &table->options);
	DynViewInitExpiry(&scan->view, scan->tablet);
	scan->stats = stats != NULL ? stats : &scan->own_stats;
	scan->stats_before = *scan->stats;
	if (timestamp != DYN_NO_TIMESTAMP && !dyn_enable_dynamic_store_read)
	{
		(void) DynChunkOnlyTimestamp(scan->tablet, timestamp);
		scan->view.skips_stores = true;
	}
	DynViewCheckRetention(&scan->view, &scan->tablet->storage);
	if (timestamp != DYN_NO_TIMESTAMP)
		check_own_history(scan->tablet);
	DynSearchInit(&scan->search, scan->tablet, scan->stats);
	DynNewestInit(&scan->newest);
	return scan;
}

DynScan *
DynScanBeginChanges(const DynTable *table, DynTimestamp since, DynTimestamp timestamp)
{
	DynScan *scan = DynScanBegin(table, NULL, timestamp, NULL);

	scan->view.since = since;
	scan->view.expiry.nrules = 0;
	return scan;
}

DynTimestamp
DynScanNextCommit(DynScan *scan, DynSlice key, DynTimestamp after, bool *is_last)
{
	DynView view = scan->view;

	view.since = after;
	return DynSearchFirstCommit(&scan->search, &view, key, is_last);
}

void
DynScanMoveTo(DynScan *scan, DynTimestamp timestamp)
{
	bool skips_stores = scan->view.skips_stores;

	scan->has_range = false;
	DynViewInit(&scan->view, scan->view.rel, NULL, timestamp);
	DynViewInitExpiry(&scan->view, scan->tablet);
	scan->view.skips_stores = skips_stores;
}

void
DynScanEnd(DynScan *scan)
{
	DynMountRef ref = scan->tablet->ref;
	uint64 opened = scan->stats->chunks_read - scan->stats_before.chunks_read;

	DynPublishCounts(scan->tablet);
	DynChargeForOverlap(scan->tablet,
						scan->stats->chunks_filtered - scan->stats_before.chunks_filtered,
						opened - Min(opened, scan->lookups + scan->seeks));
	DynCount(ref, DYN_COUNT_LOOKUPS, scan->lookups);
	DynCount(ref, DYN_COUNT_ROWS_READ,
			 scan->rows + (scan->logs != NULL ? scan->logs->rows : 0));
	DynCount(ref, DYN_COUNT_BLOCKS_READ,
			 scan->stats->blocks_read - scan->stats_before.blocks_read);
	DynCount(ref, DYN_COUNT_BLOCKS_CACHED,
			 scan->stats->blocks_cached - scan->stats_before.blocks_cached);
}

static void
add_column(DynScan *scan, AttrNumber attnum)
{
	DynScope *scope = &scan->scope;
	int natts = scan->schema->desc->natts;

	if (attnum == InvalidAttrNumber || attnum > natts ||
		DynScopeHasColumn(scope, attnum - 1))
		return;
	if (scan->columns == NULL)
		scan->columns = MemoryContextAlloc(scan->context, natts * sizeof(bool));
	for (int i = 0; i < natts; i++)
		scan->columns[i] = i == attnum - 1 || DynScopeHasColumn(scope, i);
	scope->columns = scan->columns;
	scope->ncolumns = natts;
}

void
DynScanNarrow(DynScan *scan, const DynScope *scope)
{
	scan->scope = *scope;
	for (int i = 0; i < scan->view.expiry.nrules; i++)
		add_column(scan, scan->view.expiry.rules[i].column);
	if (scan->schema->has_log_columns)
		add_column(scan, scan->schema->log_columns[DYN_LOG_TIMESTAMP]);

	scan->lookup_scope =
		(DynScope){.columns = scan->scope.columns, .ncolumns = scan->scope.ncolumns};
	scan->search.scope = scope->columns != NULL ? &scan->lookup_scope : NULL;
	if (scan->logs != NULL)
		DynLogReaderNarrow(scan->logs->reader, &scan->scope);
}

bool
DynScanLookup(DynScan *scan, DynSlice key, DynRow *row)
{
	uint64 start = DynStartLookup();
	uint64 hash = DynHashKey(key);

	scan->has_range = scan->is_on_batch = false;
	scan->lookups++;
	DynPredicateLockKey(&scan->view, hash);
	DynSearchView(&scan->search, &scan->view, key, hash, &scan->newest);
	DynCountLookup(scan->tablet, key,
				   DynNewestIsRow(&scan->newest) ? key.size + scan->newest.value.size : 0,
				   start);
	if (scan->view.since != DYN_NO_TIMESTAMP ? !scan->newest.found
											 : !DynNewestIsRow(&scan->newest))
		return false;

	scan->rows++;
	scan->row_timestamp = scan->newest.candidate.version.timestamp;
	*row = (DynRow){key, DynBufferSlice(&scan->newest.value)};
	return true;
}

DynLogScan *
DynScanLogs(DynScan *scan, DynLogMode mode)
{
	if (scan->logs == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(scan->context);

		DynPredicateLockTable(&scan->view);
		scan->logs =
			DynLogScanCreate(scan->schema, scan->tablet, &scan->view, scan->stats, mode);
		MemoryContextSwitchTo(caller);
	}
	return scan->logs;
}

static void
seek_logs(DynScan *scan)
{
	DynLogScan *logs = DynScanLogs(
		scan, scan->schema->has_log_columns ? DYN_LOG_WAIT : DYN_LOG_UNNUMBERED);

	scan->nlogs = DynLogCount(scan->tablet);
	scan->log = 0;
	DynLogScanSeek(logs, 0, 0, DYN_ALL_LOG_ROWS, false);
}

static bool
next_in_logs(DynScan *scan, DynRow *row)
{
	while (!DynLogScanNext(scan->logs, row))
	{
		if (++scan->log >= scan->nlogs)
			return false;
		DynLogScanSeek(scan->logs, scan->log, 0, DYN_ALL_LOG_ROWS, false);
	}
	return true;
}

void
DynScanSeek(DynScan *scan, const DynKeyRange *range, bool backward)
{
	if (scan->schema != NULL && scan->schema->nkeys == 0)
	{
		Assert(range->lower.size == 0 && range->upper.size == 0 && !backward);
		seek_logs(scan);
		return;
	}
	if (scan->reader == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(scan->context);

		DynPredicateLockTable(&scan->view);
		scan->reader = DynReaderCreate(scan->tablet, &scan->view, scan->stats);
		MemoryContextSwitchTo(caller);
	}
	DynReaderUseBatch(scan->reader, scan->batch);
	DynReaderSeek(scan->reader, range, backward, &scan->scope);
	scan->has_range = true;
	scan->seeks++;
}

bool
DynScanNext(DynScan *scan, DynRow *row)
{
	const DynVersion *version;

	if (scan->logs != NULL)
		return next_in_logs(scan, row);
	version = scan->has_range ? DynReaderNext(scan->reader, &scan->is_on_batch) : NULL;
	if (version == NULL)
		return false;
	*row = (DynRow){version->key, version->value};
	scan->batch_key = version->key;
	if (unlikely(scan->is_on_batch))
		return true;
	scan->rows++;
	scan->row_timestamp = version->timestamp;
	DynCountScanned(scan->tablet, version->key, 1,
					version->key.size + version->value.size);
	return true;
}

void
DynScanUseBatch(DynScan *scan, DynColumnBatch *batch)
{
	scan->batch = batch;
	if (scan->logs != NULL)
		scan->logs->batch = batch;
	if (scan->reader != NULL)
		DynReaderUseBatch(scan->reader, batch);
}

bool
DynScanTookBatch(const DynScan *scan)
{
	return scan->logs != NULL ? scan->logs->is_on_batch : scan->is_on_batch;
}

/* A value counts as a word. */
void
DynScanAcceptBatch(DynScan *scan, uint64 rows)
{
	scan->rows += rows;
	DynCountScanned(scan->tablet, scan->batch_key, rows,
					rows * sizeof(int64) * Max(scan->batch->ncolumns, 1));
}

void
DynScanRejectBatch(DynScan *scan)
{
	if (scan->logs != NULL)
		DynLogReaderRejectBatch(scan->logs->reader);
	else
		DynReaderRejectBatch(scan->reader);
}

DynTimestamp
DynScanRowTimestamp(const DynScan *scan)
{
	return scan->row_timestamp;
}

bool
DynScanExpireBy(DynScan *scan, DynTimestamp time)
{
	scan->view.expiry_time = Max(scan->view.expiry_time, time);
	return scan->view.expiry.nrules > 0;
}

bool
DynScanOutdatesEntries(const DynScan *scan)
{
	return scan->view.expiry.nrules > 0;
}

int
DynScanCut(DynScan *scan, const DynKeyRange *ranges, int nranges, int parts, int samples,
		   DynSlice *cuts)
{
	return DynCutRanges(scan->tablet, &scan->view, ranges, nranges, parts, samples, cuts);
}

void
DynEstimateTableSize(const DynTable *table, DynSizeEstimate *estimate)
{
	DynEstimateTablet(DynTabletOpen(table->storage, &table->options), estimate);
}
