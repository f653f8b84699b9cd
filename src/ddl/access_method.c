/*
 * access_method.c
 *	  The table access method of storage relations.
 *
 * It gives core what it needs to own the file: vacuum, copying, a size. Its scan
 * yields the table's rows and its insert loads them, which is how pg_dump keeps
 * them. A relation that belongs to no table, such as the clock, has no rows and
 * is copied block by block.
 */
#include "postgres.h"

#include "access/multixact.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/storage.h"
#include "commands/defrem.h"
#include "commands/vacuum.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/procarray.h"
#include "storage/smgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "src/ddl/dump.h"
#include "src/ddl/index_method.h"
#include "src/ddl/missing_values.h"
#include "src/ddl/queue_dump.h"
#include "src/ddl/rows.h"
#include "src/ddl/storage.h"
#include "src/runtime/compat.h"
#include "src/table/index_file.h"
#include "src/table/state.h"
#include "src/tablet/maintenance.h"
#include "src/txn/commit.h"
#include "src/txn/point_in_time.h"

typedef struct StorageScan
{
	TableScanDescData base;
	bool started;
	Relation rel;	 /* the foreign table, once started, ... */
	DynTable *table; /* ... unless this process has nothing to read */
	DynRowReader *reader;
	DynQueueDump *dump; /* in place of the reader */
} StorageScan;

PG_FUNCTION_INFO_V1(dyntable_storage_handler);

static void
refuse(Relation storage, const char *what)
{
	ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("storage relation \"%s\" does not support %s",
						   RelationGetRelationName(storage), what),
					errhint("Use the dynamic table itself.")));
}

static const TupleTableSlotOps *
slot_callbacks(Relation storage)
{
	return &TTSOpsVirtual;
}

static TableScanDesc
scan_begin(Relation storage, Snapshot snapshot, int nkeys, ScanKey keys,
		   ParallelTableScanDesc parallel, uint32 flags)
{
	StorageScan *scan = palloc0(sizeof(StorageScan));

	if ((flags & (SO_TYPE_SEQSCAN | SO_TYPE_ANALYZE)) == 0 || nkeys > 0)
		refuse(storage, "this kind of scan");

	scan->base.rs_rd = storage;
	scan->base.rs_snapshot = snapshot;
	scan->base.rs_flags = flags;
	scan->base.rs_parallel = parallel;
	return &scan->base;
}

static void
start_scan(StorageScan *scan)
{
	ParallelBlockTableScanDesc parallel =
		(ParallelBlockTableScanDesc) scan->base.rs_parallel;
	Oid relid = DynTableOfStorage(RelationGetRelid(scan->base.rs_rd));
	bool is_queue_file = DynIsQueueFile(RelationGetRelid(scan->base.rs_rd));
	MemoryContext caller;

	scan->started = true;

	/* The first participant of a parallel scan reads everything. */
	if (parallel != NULL && pg_atomic_fetch_add_u64(&parallel->phs_nallocated, 1) > 0)
		return;

	if (!OidIsValid(relid) || DynStorageIsChanging(relid) ||
		is_queue_file != DynDumpsAsQueue(relid, scan->base.rs_snapshot))
		return;

	caller = MemoryContextSwitchTo(GetMemoryChunkContext(scan));
	scan->rel = table_open(relid, AccessShareLock);
	scan->table = DynTableOpen(scan->rel, AccessShareLock);
	scan->table->enforced_state = DYN_MOUNTED;
	if (is_queue_file)
		scan->dump = DynQueueDumpBegin(scan->table, scan->base.rs_snapshot);
	else
		scan->reader = DynReadBegin(scan->table, scan->base.rs_snapshot,
									DynSessionTimestamp(scan->table));
	MemoryContextSwitchTo(caller);
}

static void
stop_scan(StorageScan *scan)
{
	if (scan->reader != NULL)
		DynReadEnd(scan->reader);
	if (scan->dump != NULL)
		DynQueueDumpEnd(scan->dump);
	if (scan->table != NULL)
	{
		DynTableClose(scan->table);
		table_close(scan->rel, NoLock);
	}
	*scan = (StorageScan){.base = scan->base};
}

static bool
scan_getnextslot(TableScanDesc base, ScanDirection direction, TupleTableSlot *slot)
{
	StorageScan *scan = (StorageScan *) base;

	if (ScanDirectionIsBackward(direction))
		refuse(base->rs_rd, "backward scans");
	if (!scan->started)
		start_scan(scan);

	ExecClearTuple(slot);
	if (scan->dump != NULL)
		return DynQueueDumpNext(scan->dump, slot);
	return scan->reader != NULL && DynReadRow(scan->reader, slot);
}

static void
scan_rescan(TableScanDesc base, ScanKey keys, bool set_params, bool allow_strategy,
			bool allow_sync, bool allow_pagemode)
{
	stop_scan((StorageScan *) base);
}

static void
scan_end(TableScanDesc base)
{
	stop_scan((StorageScan *) base);
	if (base->rs_flags & SO_TEMP_SNAPSHOT)
		UnregisterSnapshot(base->rs_snapshot);
	pfree(base);
}

static void
load_rows(Relation rel, TupleTableSlot **slots, int nslots, CommandId command)
{
	DynRowLoader *loader = DynLoadBegin(rel, command, DynRestoreSkipsDuplicates());

	for (int i = 0; i < nslots; i++)
	{
		DynLoadRow(loader, slots[i]);

		/* Core wants one to pass to the indexes, which ignore it. */
		ItemPointerSet(&slots[i]->tts_tid, 0, FirstOffsetNumber);
	}
	DynLoadEnd(loader);
}

static void
multi_insert(Relation storage, TupleTableSlot **slots, int nslots, CommandId command,
			 int options, struct BulkInsertStateData *bulk_state)
{
	Oid relid = DynTableOfStorage(RelationGetRelid(storage));
	Relation rel;

	if (!OidIsValid(relid))
		refuse(storage, "rows");

	rel = table_open(relid, RowExclusiveLock);
	if (!DynIsRestoring())
		DynCheckRelationMounted(rel);
	if (DynIsQueueFile(RelationGetRelid(storage)))
		DynRestoreQueue(rel, slots, nslots, command);
	else
		load_rows(rel, slots, nslots, command);
	table_close(rel, NoLock);
}

static void
tuple_insert(Relation storage, TupleTableSlot *slot, CommandId command, int options,
			 struct BulkInsertStateData *bulk_state)
{
	multi_insert(storage, &slot, 1, command, options, bulk_state);
}

static void
tuple_insert_speculative(Relation storage, TupleTableSlot *slot, CommandId command,
						 int options, struct BulkInsertStateData *bulk_state,
						 uint32 token)
{
	refuse(storage, "ON CONFLICT");
}

static void
tuple_complete_speculative(Relation storage, TupleTableSlot *slot, uint32 token,
						   bool succeeded)
{
	refuse(storage, "ON CONFLICT");
}

static TM_Result
tuple_delete(Relation storage, ItemPointer tid, CommandId command, Snapshot snapshot,
			 Snapshot crosscheck, bool wait, TM_FailureData *failure,
			 bool changing_partition)
{
	refuse(storage, "DELETE");
	return TM_Invisible;
}

static TM_Result
tuple_update(Relation storage, ItemPointer tid, TupleTableSlot *slot, CommandId command,
			 Snapshot snapshot, Snapshot crosscheck, bool wait, TM_FailureData *failure,
			 LockTupleMode *lock_mode, TU_UpdateIndexes *update_indexes)
{
	refuse(storage, "UPDATE");
	return TM_Invisible;
}

static TM_Result
tuple_lock(Relation storage, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot,
		   CommandId command, LockTupleMode mode, LockWaitPolicy wait_policy, uint8 flags,
		   TM_FailureData *failure)
{
	refuse(storage, "row locks");
	return TM_Invisible;
}

static bool
tuple_fetch_row_version(Relation storage, ItemPointer tid, Snapshot snapshot,
						TupleTableSlot *slot)
{
	refuse(storage, "tuple identifiers");
	return false;
}

static bool
tuple_tid_valid(TableScanDesc scan, ItemPointer tid)
{
	return false;
}

static void
tuple_get_latest_tid(TableScanDesc scan, ItemPointer tid)
{
	refuse(scan->rs_rd, "tuple identifiers");
}

static bool
tuple_satisfies_snapshot(Relation storage, TupleTableSlot *slot, Snapshot snapshot)
{
	refuse(storage, "tuple identifiers");
	return false;
}

static IndexFetchTableData *
index_fetch_begin(Relation storage)
{
	refuse(storage, "indexes");
	return NULL;
}

static void
index_fetch_release(IndexFetchTableData *fetch)
{
	refuse(fetch->rel, "indexes");
}

static bool
index_fetch_tuple(IndexFetchTableData *fetch, ItemPointer tid, Snapshot snapshot,
				  TupleTableSlot *slot, bool *call_again, bool *all_dead)
{
	refuse(fetch->rel, "indexes");
	return false;
}

static TransactionId
index_delete_tuples(Relation storage, TM_IndexDeleteOp *deletion)
{
	refuse(storage, "indexes");
	return InvalidTransactionId;
}

static double
index_build_range_scan(Relation storage, Relation index, struct IndexInfo *info,
					   bool allow_sync, bool any_visible, bool progress,
					   BlockNumber start, BlockNumber nblocks,
					   IndexBuildCallback callback, void *callback_state,
					   TableScanDesc scan)
{
	refuse(storage, "indexes");
	return 0;
}

static void
index_validate_scan(Relation storage, Relation index, struct IndexInfo *info,
					Snapshot snapshot, struct ValidateIndexState *state)
{
	DynValidateIndex(storage, index);
}

static bool
scan_sample_next_block(TableScanDesc scan, struct SampleScanState *state)
{
	refuse(scan->rs_rd, "TABLESAMPLE");
	return false;
}

static bool
scan_sample_next_tuple(TableScanDesc scan, struct SampleScanState *state,
					   TupleTableSlot *slot)
{
	return scan_sample_next_block(scan, state);
}

/* Statistics belong to the foreign table. */
static bool
#if PG_VERSION_NUM >= 170000
scan_analyze_next_block(TableScanDesc scan, ReadStream *stream)
#else
scan_analyze_next_block(TableScanDesc scan, BlockNumber block,
						BufferAccessStrategy strategy)
#endif
{
	return false;
}

static bool
scan_analyze_next_tuple(TableScanDesc scan, TransactionId oldest_xmin, double *live_rows,
						double *dead_rows, TupleTableSlot *slot)
{
	return false;
}

static SMgrRelation
create_file(const RelFileLocator *locator)
{
	return RelationCreateStorage(*locator, RELPERSISTENCE_PERMANENT, true);
}

static void
set_new_file(Relation storage, const RelFileLocator *locator, char persistence,
			 TransactionId *frozen_xid, MultiXactId *min_multixact)
{
	/* The utility hook turns away every such request that it knows of. */
	if (persistence != RELPERSISTENCE_PERMANENT ||
		storage->rd_rel->relkind != RELKIND_RELATION ||
		storage->rd_rel->relam != get_table_am_oid(DYN_STORAGE_METHOD, false))
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot make \"%s\" a dynamic table with this command",
							   RelationGetRelationName(storage)),
						errhint("Use CREATE TABLE ... USING dyntable.")));

	*frozen_xid = RecentXmin;
	*min_multixact = InvalidMultiXactId;
	smgrclose(create_file(locator));
}

static void
nontransactional_truncate(Relation storage)
{
	refuse(storage, "truncation in place");
}

static void
copy_blocks(Relation storage, SMgrRelation target)
{
	FlushRelationBuffers(storage);
	RelationCopyStorage(RelationGetSmgr(storage), target, MAIN_FORKNUM,
						RELPERSISTENCE_PERMANENT);
}

/* False for a relation that belongs to no table. */
static bool
read_options(Relation storage, DynTabletOptions *options)
{
	Oid storage_id = RelationGetRelid(storage);

	return OidIsValid(DynTableOfStorage(storage_id)) &&
		   DynReadFileOptions(storage_id, options);
}

static void
copy_data(Relation storage, const RelFileLocator *locator)
{
	SMgrRelation target;

	if (OidIsValid(DynTableOfStorage(RelationGetRelid(storage))))
		DynBeforeStorageMove(storage);

	target = create_file(locator);
	copy_blocks(storage, target);
	DynEvictStorage(storage);
	RelationDropStorage(storage);
	smgrclose(target);
}

static void
copy_for_cluster(Relation source, Relation target, Relation index, bool use_sort,
				 TransactionId oldest_xmin, TransactionId *frozen_xid,
				 MultiXactId *min_multixact, double *live_rows, double *removed_rows,
				 double *recently_dead_rows)
{
	DynTabletOptions options;

	if (read_options(source, &options))
	{
		DynBeforeStorageMove(source);
		DynKeepMissingValues(source);
		*frozen_xid = DynCopyStorage(source, target, &options);
	}
	else
		copy_blocks(source, RelationGetSmgr(target));
	DynEvictStorage(source);
	*min_multixact = InvalidMultiXactId;
}

/* The storage relation's relfrozenxid stands for its indexes too. */
static TransactionId
vacuum_indexes(Relation storage, TransactionId frozen_xid)
{
	ListCell *cell;

	foreach (cell, RelationGetIndexList(storage))
	{
		Relation index = relation_open(lfirst_oid(cell), RowExclusiveLock);
		DynTabletOptions options;

		if (DynReadFileOptions(lfirst_oid(cell), &options))
			frozen_xid =
				TransactionIdOlder(frozen_xid, DynVacuumStorage(index, &options));
		relation_close(index, NoLock);
	}
	return frozen_xid;
}

static void
vacuum_storage(Relation storage, VacuumParams *params, BufferAccessStrategy strategy)
{
	Oid storage_id = RelationGetRelid(storage);
	TimestampTz start pg_attribute_unused() = GetCurrentTimestamp();
	DynTabletOptions options;
	TransactionId frozen_xid = read_options(storage, &options)
								   ? DynVacuumStorage(storage, &options)
								   : GetOldestNonRemovableTransactionId(storage);
	BlockNumber pages = RelationGetNumberOfBlocks(storage);
	bool has_index = RelationGetIndexList(storage) != NIL;

	frozen_xid = vacuum_indexes(storage, frozen_xid);
#if PG_VERSION_NUM >= 180000
	vac_update_relstats(storage, pages, 0, 0, 0, has_index, frozen_xid,
						InvalidMultiXactId, NULL, NULL, false);
	pgstat_report_vacuum(storage_id, false, 0, 0, start);
#else
	vac_update_relstats(storage, pages, 0, 0, has_index, frozen_xid, InvalidMultiXactId,
						NULL, NULL, false);
	pgstat_report_vacuum(storage_id, false, 0, 0);
#endif
}

static bool
needs_toast_table(Relation storage)
{
	return false;
}

static void
estimate_size(Relation storage, int32 *widths, BlockNumber *pages, double *rows,
			  double *all_visible)
{
	*pages = RelationGetNumberOfBlocks(storage);
	*rows = *pages;
	*all_visible = 0;
}

static const TableAmRoutine storage_routine = {
	.type = T_TableAmRoutine,
	.slot_callbacks = slot_callbacks,

	.scan_begin = scan_begin,
	.scan_end = scan_end,
	.scan_rescan = scan_rescan,
	.scan_getnextslot = scan_getnextslot,
	.parallelscan_estimate = table_block_parallelscan_estimate,
	.parallelscan_initialize = table_block_parallelscan_initialize,
	.parallelscan_reinitialize = table_block_parallelscan_reinitialize,
	.scan_analyze_next_block = scan_analyze_next_block,
	.scan_analyze_next_tuple = scan_analyze_next_tuple,
	.scan_sample_next_block = scan_sample_next_block,
	.scan_sample_next_tuple = scan_sample_next_tuple,

	.tuple_insert = tuple_insert,
	.multi_insert = multi_insert,
	.tuple_insert_speculative = tuple_insert_speculative,
	.tuple_complete_speculative = tuple_complete_speculative,
	.tuple_delete = tuple_delete,
	.tuple_update = tuple_update,
	.tuple_lock = tuple_lock,
	.tuple_fetch_row_version = tuple_fetch_row_version,
	.tuple_tid_valid = tuple_tid_valid,
	.tuple_get_latest_tid = tuple_get_latest_tid,
	.tuple_satisfies_snapshot = tuple_satisfies_snapshot,

	.index_fetch_begin = index_fetch_begin,
	.index_fetch_reset = index_fetch_release,
	.index_fetch_end = index_fetch_release,
	.index_fetch_tuple = index_fetch_tuple,
	.index_delete_tuples = index_delete_tuples,
	.index_build_range_scan = index_build_range_scan,
	.index_validate_scan = index_validate_scan,

#if PG_VERSION_NUM >= 160000
	.relation_set_new_filelocator = set_new_file,
#else
	.relation_set_new_filenode = set_new_file,
#endif
	.relation_nontransactional_truncate = nontransactional_truncate,
	.relation_copy_data = copy_data,
	.relation_copy_for_cluster = copy_for_cluster,
	.relation_vacuum = vacuum_storage,
	.relation_size = table_block_relation_size,
	.relation_needs_toast_table = needs_toast_table,
	.relation_estimate_size = estimate_size,
};

Datum
dyntable_storage_handler(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(&storage_routine);
}
