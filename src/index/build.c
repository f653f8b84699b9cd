/*
 * build.c
 *	  Fills an index from its table.
 *
 * The entries of a snapshot's rows, the "history", are sorted and written as one run.
 * They carry no transaction id: DynIndexCanAnswer keeps older readers away.
 *
 * An online build follows core's phases, each of which waits out the writers that
 * knew only the one before. First writers only remove entries, so that none can add
 * an entry which another then fails to remove. Next they do everything. Only then is
 * history stamped: above the tombstones of the first phase, which may hide entries
 * that nobody put back, and below every commit that its snapshot misses. That
 * snapshot, held until the run is listed, keeps compaction from dropping the
 * tombstones of those commits.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/index.h"
#include "commands/progress.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/lmgr.h"
#include "utils/snapmgr.h"

#include "src/index/build.h"
#include "src/index/sort.h"
#include "src/index/walk.h"
#include "src/runtime/fault.h"
#include "src/runtime/progress.h"
#include "src/storage/lease.h"
#include "src/tablet/job.h"
#include "src/tablet/run_writer.h"
#include "src/txn/write.h"

#define ENTRIES_PER_REPORT 4096

/* For the row that the walk is at. */
static void
report_duplicate(DynWalk *walk)
{
	const DynIndex *index = walk->maker.index;
	const char *key = DynDescribeIndexedValues(&walk->maker, walk->slot);

	ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg("could not create unique index \"%s\"", DynIndexName(index)),
			key != NULL ? errdetail("Key %s is duplicated.", key)
						: errdetail("Duplicate keys exist."),
			errtableconstraint(index->table->rel, DynIndexName(index)));
}

static void
list_chunks(DynTablet *tablet, DynRunWriter *writer, DynTimestamp expired)
{
	DynManifest *manifest;

	if (!DynRunWriterCut(writer) && expired == DYN_NO_TIMESTAMP)
		return;
	DynFaultPoint("index_before_manifest");
	DynEnterJobContext();
	manifest = DynBeginEdit(&tablet->storage);
	(void) DynRunWriterList(writer, manifest);
	manifest->expired_timestamp = Max(manifest->expired_timestamp, expired);
	DynCommitEdit(&tablet->storage, manifest);
	DynLeaveJobContext();
	DynTabletAttach(tablet);
	DynRequestCompactionIfDue(tablet);
}

static void
write_history(DynWalk *walk, DynEntrySort *sort, DynTimestamp timestamp)
{
	const DynIndex *index = walk->maker.index;
	DynTablet *tablet = DynTabletOpen(index->entries.storage, &index->entries.options);
	DynRunWriter *writer = DynRunWriterCreate(tablet, DYN_ORIGIN_LOAD, NULL);
	DynVersion version = {.timestamp = timestamp, .tag = DYN_VERSION_ROW | DYN_TAG_FRESH};
	DynBuffer previous;
	DynRow entry;
	int64 count = 0;

	DynBufferInit(&previous);
	while (DynSortNext(sort, &entry))
	{
		if (index->is_unique)
		{
			if (DynSliceEqual(entry.key, DynBufferSlice(&previous)) &&
				DynWalkTo(walk, DynEntryRowKey(index, entry)))
				report_duplicate(walk);
			DynBufferSet(&previous, entry.key);
		}

		version.key = entry.key;
		version.value = entry.value;
		DynRunWriterAdd(writer, &version, InvalidCommandId);
		if (++count % ENTRIES_PER_REPORT == 0)
			pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_DONE, count);
	}

	/* All at once: compaction must not take up a run that is still growing. */
	list_chunks(tablet, writer, walk->expiry_time);
	DynProgressEnd();
}

/* The age of a row of our own counts from our commit, so that must write its entries. */
static void
rewrite_at_commit(const DynWalk *walk, Snapshot snapshot, DynWriter **writer)
{
	const DynTable *entries = &walk->maker.index->entries;
	const DynExpiryRule *rule = &entries->options.expiry;

	if (!rule->is_set || rule->column != 0 || walk->maker.written != DYN_MAX_TIMESTAMP)
		return;
	if (*writer == NULL)
	{
		DynTable *table = palloc(sizeof(DynTable));

		*table = *entries;
		table->enforced_state = DYN_MOUNTED;
		*writer = DynWriterBegin(table, snapshot, GetCurrentCommandId(true));
	}
	for (int i = 0; i < walk->entries.count; i++)
		DynWriteGuardedRow(*writer, walk->entries.items[i].row, false);
}

static IndexBuildResult
lay_history(const DynIndex *index, DynTimestamp timestamp)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	DynWalk *walk = DynWalkBegin(index, snapshot);
	DynEntrySort *sort = DynSortBegin(maintenance_work_mem);
	DynWriter *writer = NULL;
	DynSizeEstimate estimate;
	int64 rows = 0;
	int64 entries = 0;

	DynFaultPoint("index_after_snapshot");
	DynEstimateTableSize(index->table, &estimate);
	pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, DYN_BUILD_SCANNING);
	pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_TOTAL, (int64) estimate.rows);
	while (DynWalkNext(walk))
	{
		for (int i = 0; i < walk->entries.count; i++)
			DynSortAdd(sort, walk->entries.items[i].row);
		rewrite_at_commit(walk, snapshot, &writer);
		entries += walk->entries.count;
		if (++rows % ENTRIES_PER_REPORT == 0)
			pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_DONE, rows);
	}

	pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, DYN_BUILD_WRITING);
	pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_DONE, 0);
	pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_TOTAL, entries);
	DynSortPerform(sort);
	write_history(walk, sort, timestamp);

	DynSortEnd(sort);
	DynWalkEnd(walk);
	UnregisterSnapshot(snapshot);
	return (IndexBuildResult){(double) rows, (double) entries};
}

IndexBuildResult
DynBuildIndex(const DynIndex *index)
{
	return lay_history(index, DynNewTimestamp());
}

static bool
lacks_entries(const DynIndex *index, Snapshot snapshot)
{
	DynWalk *walk = DynWalkBegin(index, snapshot);
	DynScan *scan = DynScanEntries(index, snapshot, DYN_NO_TIMESTAMP);
	int64 missing = 0;
	DynRow entry;

	(void) DynScanExpireBy(scan, walk->expiry_time);
	while (DynWalkNext(walk))
		missing += walk->entries.count;
	for (; DynScanNext(scan, &entry); missing--)
		CHECK_FOR_INTERRUPTS();
	DynScanEnd(scan);
	DynWalkEnd(walk);
	return missing != 0;
}

/*
 * Until history was there, writers could take a key that an older row had. One of the
 * two rows then lacks its entry, even if the other has gone since.
 */
static void
check_uniqueness(const DynIndex *index)
{
	Snapshot snapshot;
	LOCKTAG storage;

	SET_LOCKTAG_RELATION(storage, MyDatabaseId, RelationGetRelid(index->table->storage));
	WaitForLockers(storage, ShareLock, true);

	snapshot = RegisterSnapshot(GetLatestSnapshot());
	if (lacks_entries(index, snapshot))
	{
		DynWalk *walk = DynWalkBegin(index, snapshot);
		DynScan *scan = DynScanBegin(&index->entries, snapshot, DYN_NO_TIMESTAMP, NULL);
		DynRow found;

		while (DynWalkNext(walk))
		{
			if (walk->entries.count > 0 &&
				!(DynScanLookup(scan, walk->entries.items->row.key, &found) &&
				  DynSliceEqual(DynEntryRowKey(index, found), walk->row_key)))
				report_duplicate(walk);
		}
		ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
				errmsg("index \"%s\" has more entries than its table has rows",
					   DynIndexName(index)),
				errhint("Check that the functions in its definition are immutable."));
	}
	UnregisterSnapshot(snapshot);
}

void
DynBuildIndexOnline(const DynIndex *index)
{
	DynTimestamp timestamp = DynNewTimestamp();

	if (!DynTryAwaitTimestamp(timestamp))
		elog(ERROR, "a new timestamp is in the future");
	(void) lay_history(index, timestamp);
	DynFaultPoint("index_after_history");
	if (index->is_unique)
		check_uniqueness(index);
}

void
DynRebuildIndex(Oid index_id)
{
	ReindexParams params = {0};

#if PG_VERSION_NUM >= 170000
	reindex_index(NULL, index_id, false, RELPERSISTENCE_PERMANENT, &params);
#else
	reindex_index(index_id, false, RELPERSISTENCE_PERMANENT, &params);
#endif
	CommandCounterIncrement();
}
