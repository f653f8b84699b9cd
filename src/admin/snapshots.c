/*
 * snapshots.c
 *	  SQL functions that create and drop named snapshots.
 */
#include "postgres.h"

#include "access/xact.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "src/admin/argument.h"
#include "src/index/index.h"
#include "src/runtime/clock.h"
#include "src/runtime/time_text.h"
#include "src/storage/lease.h"
#include "src/tablet/job.h"
#include "src/tablet/snapshot.h"
#include "src/tablet/view.h"
#include "src/txn/point_in_time.h"
#include "src/txn/write_set.h"

PG_FUNCTION_INFO_V1(dyntable_create_snapshot);
PG_FUNCTION_INFO_V1(dyntable_drop_snapshot);

static DynTable *
open_for_change(Oid relid, const char *function)
{
	DynRequireWritable(function);
	return DynLockOwnedTable(relid, ShareUpdateExclusiveLock, AccessShareLock);
}

static void
check_new_snapshot(const DynTable *table, const char *name)
{
	const DynWriteSet *set = DynFindWriteSet(RelationGetRelid(table->storage));

	if (!DynIsSnapshotName(name))
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_NAME), errmsg("invalid snapshot name \"%s\"", name),
			 errhint(
				 "Use up to %d letters, digits, \"_\", \"-\" and \".\" that start with a letter and do not spell a time.",
				 NAMEDATALEN - 1)));
	if (DynFindSnapshot(RelationGetRelid(table->rel), name) != DYN_NO_TIMESTAMP)
		ereport(ERROR, (errcode(ERRCODE_DUPLICATE_OBJECT),
						errmsg("dynamic table \"%s\" already has a snapshot \"%s\"",
							   RelationGetRelationName(table->rel), name)));
	if (set != NULL && set->history_level > 0)
		ereport(
			ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg(
				 "cannot create a snapshot of dynamic table \"%s\" in the transaction that truncates or rewrites it",
				 RelationGetRelationName(table->rel)),
			 errhint("Commit first.")));
}

/* A job that misses the pin has chosen its cutoff before the result was taken. */
static DynTimestamp
pin_present(void)
{
	DynClockPinRead(DynNewTimestamp());
	return DynPublishTimestamp();
}

static void
await_jobs(Relation storage)
{
	static const DynJobKind kinds[] = {DYN_JOB_FLUSH, DYN_JOB_COMPACTION};
	ListCell *file;

	foreach (file, lappend_oid(RelationGetIndexList(storage), RelationGetRelid(storage)))
	{
		for (size_t i = 0; i < lengthof(kinds); i++)
		{
			(void) DynLockJob(kinds[i], lfirst_oid(file), true);
			DynUnlockJob(kinds[i], lfirst_oid(file));
		}
	}
}

/* A job that missed the pin may be about to drop what it needs. */
static DynTimestamp
pin_past(const DynTable *table, DynTimestamp timestamp)
{
	DynView view;

	DynViewInit(&view, table->storage, NULL, timestamp);
	await_jobs(table->storage);
	DynViewCheckRetention(&view,
						  &DynTabletOpen(table->storage, &table->options)->storage);

	/* So that a standby that has the snapshot can read at it. */
	(void) DynPublishTimestamp();
	return timestamp;
}

Datum
dyntable_create_snapshot(PG_FUNCTION_ARGS)
{
	DynTable *table = open_for_change(PG_GETARG_OID(0), "dyntable.create_snapshot()");
	const char *name = text_to_cstring(PG_GETARG_TEXT_PP(1));
	DynTimestamp timestamp;

	check_new_snapshot(table, name);
	if (PG_NARGS() > 2)
		timestamp = pin_past(
			table, DynResolvePointInTime(table, text_to_cstring(PG_GETARG_TEXT_PP(2))));
	else
		timestamp = pin_present();
	DynAddSnapshot(RelationGetRelid(table->rel), name, timestamp);
	DynCloseOwnedTable(table);
	PG_RETURN_INT64((int64) timestamp);
}

static void
release_garbage(const DynTable *file)
{
	DynTablet *tablet = DynTabletOpen(file->storage, &file->options);

	DynTabletAttach(tablet);
	DynSettleAfterTransaction(tablet->ref);
}

Datum
dyntable_drop_snapshot(PG_FUNCTION_ARGS)
{
	DynTable *table = open_for_change(PG_GETARG_OID(0), "dyntable.drop_snapshot()");
	const char *name = text_to_cstring(PG_GETARG_TEXT_PP(1));
	List *indexes;
	ListCell *cell;

	if (!DynRemoveSnapshots(RelationGetRelid(table->rel), name))
		DynRejectSnapshotName(table, name);
	CommandCounterIncrement();

	indexes = DynOpenIndexes(table, DYN_INDEX_LIVE, AccessShareLock);
	release_garbage(table);
	foreach (cell, indexes)
		release_garbage(&((DynIndex *) lfirst(cell))->entries);
	DynCloseIndexes(indexes);
	DynCloseOwnedTable(table);
	PG_RETURN_VOID();
}
