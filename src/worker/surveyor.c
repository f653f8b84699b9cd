/*
 * surveyor.c
 *	  A process that looks for work in one database's tables, and exits.
 *
 * Workers know only of tables that have a mount, and none has after a restart. The
 * surveyor mounts those whose work is near, and asks to be started again for the rest.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "utils/timestamp.h"

#include "src/runtime/clock.h"
#include "src/runtime/survey.h"
#include "src/table/index_file.h"
#include "src/table/table.h"
#include "src/tablet/compaction.h"
#include "src/tablet/fetcher.h"
#include "src/tablet/log_edit.h"
#include "src/tablet/replay.h"
#include "src/worker/launcher.h"
#include "src/worker/session.h"

#define NEAR (60 * USECS_PER_SEC)

static bool is_finished;

/* Otherwise the time is left to a later survey. */
static bool
is_near(TimestampTz time)
{
	if (time <= GetCurrentTimestamp() + NEAR)
		return true;
	if (time != DT_NOEND)
		DynRequestSurvey(MyDatabaseId, time);
	return false;
}

static void
come_back_soon(void)
{
	DynRequestSurvey(MyDatabaseId, GetCurrentTimestamp() + DYN_SURVEY_DELAY);
}

/* Goes by the oldest unflushed record. */
static TimestampTz
next_flush(DynTablet *tablet)
{
	DynJournalReader reader;

	DynJournalReaderInit(&reader, &tablet->storage, tablet->storage.manifest->flushed);
	if (!DynJournalNext(&reader))
		return DT_NOEND;
	return DynTimestampToTime(DynRecordTimestamp(DynBufferSlice(&reader.record))) +
		   tablet->options.auto_flush_period;
}

static void
survey_tablet(DynTablet *tablet)
{
	TimestampTz due;

	if (tablet->options.state != DYN_MOUNTED || DynIsMountedInFull(&tablet->storage))
		return;

	if (is_near(next_flush(tablet)))
		LWLockRelease(&DynLockJournalTail(tablet)->journal_lock);

	due = tablet->storage.manifest->npending > 0 || tablet->options.auto_trim ||
				  DynIsInMemory(tablet) ||
				  DynHasPendingTrims(tablet->storage.manifest, DYN_NO_XID)
			  ? GetCurrentTimestamp()
			  : DynNextCompaction(tablet, DYN_ALL_CELLS);
	if (is_near(due))
	{
		DynTabletAttach(tablet);
		DynScheduleCompaction(tablet->ref, due);
	}
}

/* Returns the OIDs of the relation's indexes, which are tablets too. */
static List *
survey_file(Oid relid)
{
	DynTabletOptions options;
	List *indexes = NIL;
	Relation rel;

	if (!ConditionalLockRelationOid(relid, RowExclusiveLock))
	{
		come_back_soon();
		return NIL;
	}
	rel = try_relation_open(relid, NoLock);
	if (rel == NULL)
		return NIL;
	if (DynReadFileOptions(relid, &options))
		survey_tablet(DynTabletOpen(rel, &options));
	if (rel->rd_rel->relhasindex)
		indexes = RelationGetIndexList(rel);
	relation_close(rel, NoLock);
	return indexes;
}

/* A table that is damaged must not hide the others. */
static void
survey_table(Oid table_id)
{
	PG_TRY();
	{
		ListCell *cell;
		Oid storage_id;

		StartTransactionCommand();
		DynExitIfDatabaseIsWanted();
		storage_id = DynStorageOfTable(table_id);
		foreach (cell, OidIsValid(storage_id) ? survey_file(storage_id) : NIL)
			(void) survey_file(lfirst_oid(cell));
		if (OidIsValid(DynQueueFileOfTable(table_id)))
			(void) survey_file(DynQueueFileOfTable(table_id));
		CommitTransactionCommand();
	}
	PG_CATCH();
	{
		ErrorData *error = DynRecoverFromError();

		if (error == NULL || error->sqlerrcode != ERRCODE_DATA_CORRUPTED)
			come_back_soon();
		if (error != NULL)
			FreeErrorData(error);
	}
	PG_END_TRY();
}

/* A database that refuses us is likely to go on doing so. */
static void
hand_over(int code, Datum argument)
{
	if (!is_finished)
		DynRequestSurvey(DatumGetObjectId(argument),
						 GetCurrentTimestamp() +
							 (IsNormalProcessingMode() ? DYN_SURVEY_DELAY : NEAR));
}

void
DynSurveyorMain(Datum argument)
{
	List *tables;
	ListCell *cell;

	before_shmem_exit(hand_over, argument);
	DynConnectWorker(DatumGetObjectId(argument));

	StartTransactionCommand();
	MemoryContextSwitchTo(TopMemoryContext);
	tables = DynListTables();
	CommitTransactionCommand();

	foreach (cell, tables)
	{
		CHECK_FOR_INTERRUPTS();
		survey_table(lfirst_oid(cell));
	}
	is_finished = true;
}
