/*
 * log_scan.c
 *	  Reads the rows of an ordered table, one log at a time.
 */
#include "postgres.h"

#include "src/tablet/load.h"
#include "src/txn/log_scan.h"

typedef struct Threshold
{
	const DynSchema *schema;
	DynLogColumn column;
	uint64 value;
} Threshold;

DynLogScan *
DynLogScanCreate(const DynSchema *schema, DynTablet *tablet, const DynView *view,
				 DynReadStats *stats, DynLogMode mode)
{
	DynLogScan *scan = palloc(sizeof(DynLogScan));

	*scan = (DynLogScan){.schema = schema,
						 .tablet = tablet,
						 .view = view,
						 .reader = DynLogReaderCreate(tablet, view, stats, mode)};
	return scan;
}

int
DynLogCount(const DynTablet *tablet)
{
	return Max(tablet->options.tablet_count, tablet->storage.manifest->logs.count);
}

void
DynLogScanSeek(DynLogScan *scan, int log, uint64 low, uint64 high, bool backward)
{
	DynLogReaderSeek(scan->reader, log, low, high, backward);
	scan->has_place = false;
}

bool
DynLogScanNext(DynLogScan *scan, DynRow *row)
{
	for (;;)
	{
		const DynLogEntry *entry;
		const DynVersion *version;

		scan->is_on_batch =
			scan->batch != NULL && DynLogReaderNextBatch(scan->reader, scan->batch);
		if (scan->is_on_batch)
			return true;
		entry = DynLogReaderNext(scan->reader);
		if (entry == NULL)
			return false;

		version = &entry->version;
		scan->place = (DynLogPlace){entry->key, version->timestamp};
		scan->has_place = true;
		if (DynTagKind(version->tag) == DYN_VERSION_ROW &&
			!DynViewHidesRow(scan->view, version))
		{
			*row =
				(DynRow){DynMakeSlice(&scan->place, sizeof(DynLogPlace)), version->value};
			scan->rows++;
			DynCountScanned(scan->tablet, version->key, 1,
							version->key.size + version->value.size);
			return true;
		}
	}
}

static bool
reaches_threshold(void *arg, const DynLogEntry *entry)
{
	const Threshold *threshold = arg;

	if (threshold->column == DYN_LOG_WEIGHT)
		return DynLogKeyEnd(entry->key).weight >= threshold->value;
	return DynLogTimestamp(threshold->schema, entry->version.value,
						   entry->version.timestamp) >= threshold->value;
}

uint64
DynLogScanSearch(DynLogScan *scan, int log, DynLogColumn column, int64 value)
{
	if (value <= 0)
		return 0;
	if (column == DYN_LOG_ROW)
		return Min((uint64) value, DYN_FIRST_OWN_ROW);
	return DynLogReaderSearch(scan->reader, log, reaches_threshold,
							  &(Threshold){scan->schema, column, value});
}

/* Returns the number of rows that are left. */
static uint64
keep_final_rows(DynTablet *tablet, DynLogRows *ranges, int nranges)
{
	DynLogMap map = {0};
	uint64 total = 0;

	for (int i = 0; i < nranges; i++)
	{
		DynLogRows *range = &ranges[i];

		if (i == 0 || range->log != range[-1].log)
			map = DynMapLatestLog(tablet, range->log);
		range->low = Max(range->low, map.first);
		range->high = Max(range->low, Min(range->high, map.final_end.row));
		total += range->high - range->low;
	}
	return total;
}

int
DynCutLogs(DynTablet *tablet, DynLogRows *ranges, int nranges, int parts, DynLogCut *cuts)
{
	uint64 total = keep_final_rows(tablet, ranges, nranges);
	uint64 count = Min((uint64) parts, total);
	uint64 passed = 0;
	int ncuts = 0;

	for (uint64 part = 1; part < count; part++)
	{
		/* total * part / count, which could overflow. */
		uint64 wanted = total / count * part + total % count * part / count;

		for (; wanted - passed >= ranges->high - ranges->low; ranges++)
			passed += ranges->high - ranges->low;
		cuts[ncuts++] = (DynLogCut){ranges->log, ranges->low + wanted - passed};
	}
	return ncuts;
}
