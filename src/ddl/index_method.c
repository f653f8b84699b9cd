/*
 * index_method.c
 *	  The access methods of indexes.
 *
 * They let core own an index's definition and file, and drive its builds. They offer
 * no scan and take no tuple: the wrapper reads and writes entries itself.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "nodes/execnodes.h"
#include "optimizer/cost.h"
#include "utils/inval.h"

#include "src/ddl/index_method.h"
#include "src/ddl/storage.h"
#include "src/index/build.h"
#include "src/runtime/compat.h"
#include "src/txn/commit.h"
#include "src/txn/write_set.h"

PG_FUNCTION_INFO_V1(dyntable_btree_handler);
PG_FUNCTION_INFO_V1(dyntable_gin_handler);

static IndexBuildResult
fill_index(Oid relid, Relation index_rel, bool online)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "dyntable index build", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Relation rel = table_open(relid, AccessShareLock);
	DynTable *table = DynTableOpen(rel, AccessShareLock);
	DynIndex *index;
	IndexBuildResult result = {0};

	table->enforced_state = DYN_MOUNTED;
	index = DynIndexOpen(table, RelationGetRelid(index_rel), RowExclusiveLock);
	if (online)
		DynBuildIndexOnline(index);
	else
		result = DynBuildIndex(index);
	DynDiscardHistory(index_rel);

	/* Plans depend on the table, not on its storage. */
	CacheInvalidateRelcache(rel);
	DynIndexClose(index);
	DynTableClose(table);
	table_close(rel, NoLock);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return result;
}

/* What this transaction wrote to the index's old file is in the table too. */
static void
forget_own_entries(Relation index)
{
	DynWriteSet *set = DynFindWriteSet(RelationGetRelid(index));

	if (set == NULL)
		return;

	/* A rollback would need them back, so the utility hook has spilled them. */
	if (IsSubTransaction() && set->tablet->own_writes != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("cannot rebuild index \"%s\" while it is being written",
					   RelationGetRelationName(index)));
	DynEmptyWriteSet(set);
}

/* VACUUM FULL must not fail on the duplicate that an online build has failed on. */
static bool
stays_invalid(Relation index, const IndexInfo *info)
{
	return !index->rd_index->indisvalid && index->rd_index->indisunique &&
		   !info->ii_Unique;
}

static IndexBuildResult *
build_index(Relation storage, Relation index, IndexInfo *info)
{
	IndexBuildResult *result = palloc0(sizeof(IndexBuildResult));
	Oid relid = DynTableOfStorage(RelationGetRelid(storage));

	if (!OidIsValid(relid))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a dynamic table", RelationGetRelationName(storage)),
				errhint("Use access method btree or gin."));

	/* pg_upgrade brings the file along, and an online build has its work ahead. */
	if (IsBinaryUpgrade || info->ii_Concurrent)
		return result;

	forget_own_entries(index);
	if (DynStorageIsChanging(relid) || stays_invalid(index, info))
		DynDiscardHistory(index);
	else
		*result = fill_index(relid, index, false);
	return result;
}

void
DynValidateIndex(Relation storage, Relation index)
{
	(void) fill_index(DynTableOfStorage(RelationGetRelid(storage)), index, true);
}

static void
build_unlogged_index(Relation index)
{
	elog(ERROR, "index \"%s\" cannot be unlogged", RelationGetRelationName(index));
}

/* Rows that a restore loads into the storage relation have their entries by now. */
static bool
insert_tuple(Relation index, Datum *values, bool *isnull, ItemPointer tid,
			 Relation storage, IndexUniqueCheck check, bool is_unchanged, IndexInfo *info)
{
	return true;
}

static IndexBulkDeleteResult *
delete_tuples(IndexVacuumInfo *info, IndexBulkDeleteResult *stats,
			  IndexBulkDeleteCallback callback, void *callback_state)
{
	return stats;
}

static IndexBulkDeleteResult *
clean_up(IndexVacuumInfo *info, IndexBulkDeleteResult *stats)
{
	return stats;
}

static void
estimate_cost(struct PlannerInfo *root, struct IndexPath *path, double loops,
			  Cost *startup, Cost *total, Selectivity *selectivity, double *correlation,
			  double *pages)
{
	*startup = *total = disable_cost;
	*selectivity = *pages = 1;
	*correlation = 0;
}

static bytea *
parse_options(Datum options, bool validate)
{
	if (validate && untransformRelOptions(options) != NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("an index of a dynamic table has no storage parameters"),
				errhint("It follows the options of its table."));
	return NULL;
}

static char *
name_phase(int64 phase)
{
	if (phase == DYN_BUILD_SCANNING)
		return "scanning table";
	return phase == DYN_BUILD_WRITING ? "sorting and writing entries" : NULL;
}

static bool
validate_class(Oid class_id)
{
	return true;
}

static IndexScanDesc
begin_scan(Relation index, int nkeys, int norderbys)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("index \"%s\" can only be scanned through its dynamic table",
				   RelationGetRelationName(index)));
	return NULL;
}

static void
restart_scan(IndexScanDesc scan, ScanKey keys, int nkeys, ScanKey orderbys, int norderbys)
{
}

static void
end_scan(IndexScanDesc scan)
{
}

static Datum
make_routine(bool unfolds)
{
	IndexAmRoutine *routine = makeNode(IndexAmRoutine);

	routine->amcanorder = routine->amcanunique = routine->amcanmulticol = !unfolds;
	routine->amcaninclude = true;
	routine->ampredlocks = true;
	routine->ambuild = build_index;
	routine->ambuildempty = build_unlogged_index;
	routine->aminsert = insert_tuple;
	routine->ambulkdelete = delete_tuples;
	routine->amvacuumcleanup = clean_up;
	routine->amcostestimate = estimate_cost;
	routine->amoptions = parse_options;
	routine->ambuildphasename = name_phase;
	routine->amvalidate = validate_class;
	routine->ambeginscan = begin_scan;
	routine->amrescan = restart_scan;
	routine->amendscan = end_scan;
	return PointerGetDatum(routine);
}

Datum
dyntable_btree_handler(PG_FUNCTION_ARGS)
{
	return make_routine(false);
}

Datum
dyntable_gin_handler(PG_FUNCTION_ARGS)
{
	return make_routine(true);
}
