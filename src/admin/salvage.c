/*
 * salvage.c
 *	  Makes a damaged table sound again, and says which keys that may have cost.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "src/admin/argument.h"
#include "src/admin/attempt.h"
#include "src/admin/result.h"
#include "src/admin/verify.h"
#include "src/index/build.h"
#include "src/runtime/clock.h"
#include "src/storage/rebuild.h"
#include "src/table/key.h"
#include "src/tablet/flush.h"
#include "src/tablet/maintenance.h"
#include "src/tablet/pending.h"
#include "src/tablet/repair.h"
#include "src/txn/write_set.h"

PG_FUNCTION_INFO_V1(dyntable_salvage);

typedef struct Salvage
{
	DynTable *table;
	DynResult *result;
	DynRepair repair;
	const char *problem; /* what is being repaired */
	int losses;
	bool is_all_reported; /* no later loss would add anything */
} Salvage;

static char *
describe_bound(const Salvage *salvage, DynSlice key)
{
	return key.size > 0 ? DynDescribeKey(salvage->table->schema, key) : NULL;
}

/* A repair outlasts an error or a lost connection, so the log gets each loss too. */
static void
report_loss(void *arg, const DynLoss *loss)
{
	Salvage *salvage = arg;
	const char *first = describe_bound(salvage, loss->first);
	const char *last = describe_bound(salvage, loss->last);

	if (salvage->is_all_reported)
		return;
	salvage->losses++;
	DynResultAdd(salvage->result, Int64GetDatum((int64) loss->chunk_id),
				 loss->chunk_id == 0);
	DynResultText(salvage->result, first);
	DynResultText(salvage->result, last);
	DynResultAdd(salvage->result, TimestampTzGetDatum(DynTimestampToTime(loss->since)),
				 loss->since == DYN_NO_TIMESTAMP);
	DynResultText(salvage->result, salvage->problem);
	DynResultEndRow(salvage->result);

	if (!salvage->repair.is_dry_run)
		ereport(
			LOG,
			(errmsg(
				 "salvage of dynamic table \"%s\" loses changes to the keys from %s to %s",
				 RelationGetRelationName(salvage->table->rel),
				 first != NULL ? first : "the first", last != NULL ? last : "the last"),
			 errdetail_internal("%s", salvage->problem)));
}

static void
report_everything(Salvage *salvage, const char *problem)
{
	static const DynLoss everything;

	salvage->problem = problem;
	report_loss(salvage, &everything);
	salvage->is_all_reported = true;
}

static void
flush_tablet(void *arg)
{
	DynFlushAll(arg);
}

static bool
has_stray_chunks(const DynManifest *manifest)
{
	for (int i = 0; i < manifest->nchunks; i++)
	{
		if (DynChunkIsStray(&manifest->chunks[i]))
			return true;
	}
	return false;
}

/* If shared memory still has the journal's records, a flush loses none of them. */
static void
salvage_journal(Salvage *salvage)
{
	if (!salvage->is_all_reported)
		salvage->problem = DynFindDamage(flush_tablet, salvage->repair.tablet);
	if (salvage->problem != NULL)
		DynRepairJournal(&salvage->repair);
}

static void
salvage_chunk(Salvage *salvage, const DynChunk *chunk)
{
	int losses = salvage->losses;

	if (!DynChunkIsStray(chunk))
		salvage->problem = DynVerifyChunk(salvage->table, chunk->id);
	if (salvage->problem == NULL && !DynChunkIsStray(chunk))
		return;

	DynRepairChunk(&salvage->repair, chunk);
	if (salvage->losses == losses && !salvage->is_all_reported)
		ereport(NOTICE, (errmsg("no row is lost with the damage to chunk %llu",
								(unsigned long long) chunk->id),
						 errdetail_internal("%s", salvage->problem)));
}

static void
salvage_contents(Salvage *salvage)
{
	DynTablet *tablet = salvage->repair.tablet;
	const DynManifest *manifest;

	if (has_stray_chunks(tablet->storage.manifest))
		report_everything(salvage, "an earlier salvage of the manifest did not finish");
	if (salvage->is_all_reported && salvage->repair.is_dry_run)
		return;

	salvage_journal(salvage);
	DynSettlePending(tablet);
	manifest = DynCopyManifest(&tablet->storage);
	for (int i = 0; i < manifest->nchunks; i++)
		salvage_chunk(salvage, &manifest->chunks[i]);
	if (salvage->repair.is_dry_run)
		return;

	DynRepairFreePages(&tablet->storage);

	/* No commit record follows to do this. */
	XLogFlush(XactLastRecEnd);

	/* The workers' last error, and their pause after it, are over. */
	DynEvictStorage(salvage->table->storage);
	DynTabletAttach(tablet);
}

/* They may be damaged too, or have entries for what was lost. */
static void
rebuild_indexes(Relation storage)
{
	ListCell *cell;

	foreach (cell, RelationGetIndexList(storage))
	{
		if (get_index_isvalid(lfirst_oid(cell)))
			DynRebuildIndex(lfirst_oid(cell));
	}
}

Datum
dyntable_salvage(PG_FUNCTION_ARGS)
{
	Salvage salvage = {.result = DynResultBegin(fcinfo),
					   .repair = {NULL, PG_GETARG_BOOL(1), report_loss, &salvage}};
	Relation storage;
	const char *problem;

	PreventCommandDuringRecovery("dyntable.salvage()");
	PreventCommandIfReadOnly("dyntable.salvage()");
	PreventCommandIfParallelMode("dyntable.salvage()");
	salvage.table = DynOpenOwnedTable(PG_GETARG_OID(0), AccessExclusiveLock);
	storage = salvage.table->storage;
	if (DynFindWriteSet(RelationGetRelid(storage)) != NULL)
		ereport(
			ERROR,
			(errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
			 errmsg(
				 "cannot salvage dynamic table \"%s\" in a transaction that has changed it",
				 RelationGetRelationName(salvage.table->rel)),
			 errhint("Call dyntable.salvage() in a transaction of its own.")));

	FlushRelationBuffers(storage);
	problem = DynVerifyManifest(salvage.table);
	if (problem != NULL)
		report_everything(&salvage, problem);
	if (problem != NULL && !salvage.repair.is_dry_run)
	{
		DynStorage lost = {.rel = storage};

		DynRebuildManifest(&lost);
		DynStorageForget(&lost);
	}
	if (problem == NULL || !salvage.repair.is_dry_run)
	{
		salvage.repair.tablet = DynTabletOpen(storage, &salvage.table->options);
		salvage_contents(&salvage);
	}
	if (!salvage.repair.is_dry_run)
		rebuild_indexes(storage);
	DynCloseOwnedTable(salvage.table);
	return (Datum) 0;
}
