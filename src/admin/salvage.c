/*
 * salvage.c
 *	  Makes a damaged table sound again, and says which keys that may have cost.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "src/admin/argument.h"
#include "src/admin/attempt.h"
#include "src/admin/result.h"
#include "src/admin/verify.h"
#include "src/index/build.h"
#include "src/runtime/clock.h"
#include "src/runtime/compat.h"
#include "src/runtime/own_relation.h"
#include "src/storage/lease.h"
#include "src/storage/rebuild.h"
#include "src/table/key.h"
#include "src/table/log_row.h"
#include "src/table/queue_file.h"
#include "src/tablet/flush.h"
#include "src/tablet/log_edit.h"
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

static bool
is_log(const DynTable *file)
{
	return file->schema != NULL && file->schema->nkeys == 0;
}

static char *
describe_bound(const Salvage *salvage, uint64 chunk_id, DynSlice key)
{
	if (key.size == 0 || salvage->table->schema == NULL || salvage->repair.tablet == NULL)
		return NULL;
	if (is_log(salvage->table))
		return DynDescribeLogKey(
			DynManifestFindChunk(salvage->repair.tablet->storage.manifest, chunk_id),
			key);
	return DynDescribeKey(salvage->table->schema, key);
}

/* A repair outlasts an error or a lost connection, so the log gets each loss too. */
static void
report_loss(void *arg, const DynLoss *loss)
{
	Salvage *salvage = arg;
	const char *first = describe_bound(salvage, loss->chunk_id, loss->first);
	const char *last = describe_bound(salvage, loss->chunk_id, loss->last);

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

/* Later flushes would fail on them. The chunks that need them are repaired in their turn.
 */
static void
retire_damaged_dictionaries(Salvage *salvage)
{
	DynStorage *storage = &salvage->repair.tablet->storage;
	const DynManifest *manifest = DynCopyManifest(storage);

	for (int i = 0; i < manifest->nannexes; i++)
	{
		const DynChunk *annex = &manifest->annexes[i];

		if (annex->is_current && DynVerifyChunk(salvage->table, annex) != NULL)
			DynRetireDictionary(storage, annex->id);
	}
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

/* Repairs those views of a chunk that are damaged, given its first. */
static void
salvage_chunk(Salvage *salvage, const DynManifest *manifest, const DynChunk *chunk)
{
	const char *problem = NULL;
	int losses = salvage->losses;

	for (const DynChunk *view = chunk; view != NULL;
		 view = DynManifestNextView(manifest, view))
	{
		if (!DynChunkIsStray(view))
			salvage->problem = DynVerifyChunk(salvage->table, view);
		if (salvage->problem == NULL && !DynChunkIsStray(view))
			continue;
		problem = salvage->problem;
		DynRepairChunk(&salvage->repair, view);
	}
	if (problem != NULL && salvage->losses == losses && !salvage->is_all_reported)
		ereport(NOTICE, (errmsg("no row is lost with the damage to chunk %llu",
								(unsigned long long) chunk->id),
						 errdetail_internal("%s", problem)));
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

	if (!salvage->repair.is_dry_run)
		retire_damaged_dictionaries(salvage);
	salvage_journal(salvage);
	DynSettlePending(tablet);
	manifest = DynCopyManifest(&tablet->storage);
	for (int i = 0; i < manifest->nchunks; i++)
	{
		if (!manifest->chunks[i].is_repeat)
			salvage_chunk(salvage, manifest, &manifest->chunks[i]);
	}
	if (salvage->repair.is_dry_run)
		return;

	DynPlaceChunks(tablet);
	if (DynIsLog(tablet->storage.manifest))
		DynEndLogsAfterTrims(tablet);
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

static void
salvage_file(DynResult *result, DynTable *file, bool is_dry_run)
{
	Salvage salvage = {.table = file,
					   .result = result,
					   .repair = {NULL, is_dry_run, report_loss, &salvage}};
	Relation storage = file->storage;
	const char *problem;

	if (DynFindWriteSet(RelationGetRelid(storage)) != NULL)
		ereport(
			ERROR,
			(errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
			 errmsg(
				 "cannot salvage dynamic table \"%s\" in a transaction that has changed it",
				 RelationGetRelationName(file->rel)),
			 errhint("Call dyntable.salvage() in a transaction of its own.")));

	FlushRelationBuffers(storage);
	problem = DynVerifyManifest(file);
	if (problem != NULL)
		report_everything(&salvage, problem);
	if (problem != NULL && is_dry_run)
		return;
	if (problem != NULL)
	{
		DynStorage lost = {.rel = storage};

		DynRebuildManifest(&lost);
		DynStorageForget(&lost);
	}

	/* They may be damaged too. */
	file->options.uses_dictionaries = false;
	salvage.repair.tablet = DynTabletOpen(storage, &file->options);
	if (is_log(file) && !is_dry_run)
		DynEnsureLogs(salvage.repair.tablet, 1);
	salvage_contents(&salvage);
}

static void
check_lease(void *arg)
{
	DynCheckLease();
}

static void
salvage_clock(Oid relid, bool is_dry_run)
{
	if (!DynOwnsRelation(relid))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, DYN_CLOCK_NAME);

	/* So that a second salvage leaves the first one's lease alone. */
	LockRelationOid(relid, ShareUpdateExclusiveLock);
	if (DynFindDamage(check_lease, NULL) == NULL)
		return;
	ereport(NOTICE, (errmsg("no row is lost with the damage to \"dyntable.clock\"")));
	if (!is_dry_run)
		DynReplaceLease();
}

Datum
dyntable_salvage(PG_FUNCTION_ARGS)
{
	DynResult *result = DynResultBegin(fcinfo);
	Oid relid = PG_GETARG_OID(0);
	bool is_dry_run = PG_GETARG_BOOL(1);
	DynTable *table;
	DynTable *queue_file;

	PreventCommandDuringRecovery("dyntable.salvage()");
	DynRequireWritable("dyntable.salvage()");
	if (OidIsValid(relid) && relid == DynFindOwnRelation(DYN_CLOCK_NAME))
	{
		salvage_clock(relid, is_dry_run);
		return (Datum) 0;
	}

	/* The clock's damage must not pass for the table's. */
	DynCheckLease();
	table = DynOpenOwnedTable(relid, AccessExclusiveLock);
	salvage_file(result, table, is_dry_run);
	if (!is_dry_run)
		rebuild_indexes(table->storage);

	queue_file = DynOpenQueueFile(table, AccessExclusiveLock);
	if (queue_file != NULL)
	{
		salvage_file(result, queue_file, is_dry_run);
		DynTableClose(queue_file);
	}
	DynCloseOwnedTable(table);
	return (Datum) 0;
}
