/*
 * commit.c
 *	  Ties a transaction's writes to PostgreSQL's commit, abort and prepare.
 *
 * Before the commit record, the writes become durable and readable, marked with
 * the transaction's id. The commit log alone then says whether they count.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"

#include "src/runtime/clock.h"
#include "src/runtime/compat.h"
#include "src/runtime/fault.h"
#include "src/runtime/progress.h"
#include "src/storage/lease.h"
#include "src/storage/reservation.h"
#include "src/tablet/flush.h"
#include "src/tablet/job.h"
#include "src/tablet/load.h"
#include "src/tablet/pending.h"
#include "src/tablet/replay.h"
#include "src/tablet/snapshot.h"
#include "src/tablet/throttle.h"
#include "src/tablet/view.h"
#include "src/txn/commit.h"
#include "src/txn/serializable.h"
#include "src/txn/spill.h"

/* A table's writes skip the journal if they would fill this share of a store. */
#define BULK_FRACTION 4

/* The write sets that a commit or prepare has work for, and their open relations. */
typedef struct Participant
{
	DynWriteSet *set;
	Relation rel;
} Participant;

static bool
is_plain_update(const DynMemVersion *version)
{
	return DynTagKind(version->tag) == DYN_VERSION_ROW && !(version->tag & DYN_TAG_FRESH);
}

/*
 * Keeps inserts and deletes, by which a waiting writer follows the row. Any later
 * version of ours includes a patch or replaces it.
 */
static void
add_key_to_record(DynTablet *tablet, DynBuffer *record, const DynMemEntry *entry,
				  DynBuffer *stack)
{
	const DynMemVersion *newer = NULL;

	stack->size = 0;
	for (const DynMemVersion *held = entry->newest; held != NULL; held = held->older)
	{
		if (DynTagKind(held->tag) == DYN_VERSION_LOCK ||
			(newer != NULL && DynTagKind(held->tag) == DYN_VERSION_PATCH) ||
			(newer != NULL && is_plain_update(newer) && is_plain_update(held)))
			continue;
		DynPutBytes(stack, &held, sizeof(DynMemVersion *));
		newer = held;
	}

	for (size_t i = stack->size / sizeof(DynMemVersion *); i > 0; i--)
	{
		const DynMemVersion *held = ((const DynMemVersion **) stack->data)[i - 1];
		DynVersion version = {.key = DynMemEntryKey(entry),
							  .value = DynMakeSlice(held->value, held->size),
							  .sequence = held->sequence,
							  .tag = held->tag};

		DynRecordAdd(record, &version);
		DynCountWrite(tablet, &version, true);
	}
}

static void
journal_writes(const DynWriteSet *set, DynXid xid, DynTimestamp timestamp)
{
	DynTablet *tablet = set->tablet;
	DynMemCursor cursor =
		DynMemtableSeek(tablet->own_writes, DynMakeSlice(NULL, 0), false);
	const DynMemEntry *entry;
	DynBuffer record;
	DynBuffer stack;

	DynBufferInit(&record);
	DynBufferInit(&stack);
	DynRecordBegin(&record, xid, timestamp, DynIsLog(tablet->storage.manifest));
	while ((entry = DynMemtableStep(&cursor, false)) != NULL)
		add_key_to_record(tablet, &record, entry, &stack);
	DynPublishCounts(tablet);

	DynJournalCommit(tablet, DynBufferSlice(&record));
	DynFaultPoint("commit_after_publish");
	DynCheckPublishedWrites(tablet);
	DynCount(tablet->ref, DYN_COUNT_ROWS_WRITTEN, set->writes);
	DynCount(tablet->ref, DYN_COUNT_BYTES_WRITTEN, record.size);
	DynBufferFree(&record);
}

static int
open_participants(Participant **participants)
{
	int count = 0;
	ListCell *cell;

	*participants = palloc(list_length(DynWriteSets()) * sizeof(Participant));
	foreach (cell, DynWriteSets())
	{
		DynWriteSet *set = lfirst(cell);
		Relation rel =
			set->writes > 0 || set->has_chunks || set->has_trims || set->history_level > 0
				? DynReopenWriteSet(set)
				: NULL;

		if (rel != NULL)
			(*participants)[count++] = (Participant){set, rel};
	}
	return count;
}

/*
 * A transaction whose COMMIT PREPARED ran without this library gets its timestamp from
 * the first to ask about its chunks. That must precede ours, and index entries are
 * written unread.
 */
static void
stamp_earlier_commits(DynTablet *tablet)
{
	DynStorage *storage = &tablet->storage;

	for (int i = 0; storage->manifest->npending > 0 && i < storage->manifest->nruns; i++)
	{
		const DynChunk *chunk = storage->manifest->runs[i].chunks;

		if (chunk->max_timestamp == DYN_NO_TIMESTAMP &&
			DynChunkAuthor(tablet, chunk) == DYN_AUTHOR_UNKNOWN)
		{
			DynStorageRefresh(storage);
			i = -1;
		}
	}
}

/* All that may take long comes before the timestamp, for which readers wait. */
static void
get_ready(DynWriteSet *set)
{
	const DynMemtable *memtable = set->tablet->own_writes;

	stamp_earlier_commits(set->tablet);
	if (set->writes > 0 &&
		(set->has_chunks || set->tablet->options.state != DYN_MOUNTED ||
		 memtable->bytes > DynStoreSizeLimit() / BULK_FRACTION))
		DynSpillWriteSet(set, false);
	DynThrottleWriter(set->tablet, set->writes > 0 ? memtable->bytes : 0);
}

static void
apply_timestamp(const DynWriteSet *set, DynTimestamp timestamp)
{
	DynXid xid = U64FromFullTransactionId(GetTopFullTransactionId());

	if (set->has_chunks || set->has_trims)
	{
		DynFaultPoint("commit_before_stamp");
		DynStampPending(set->tablet, xid, timestamp);
	}
	if (set->writes > 0)
		journal_writes(set, xid, timestamp);
	if (set->history_level > 0)
		DynRaiseRetained(set->tablet, timestamp);
}

static bool
has_new_file(Relation rel)
{
	return rel->rd_createSubid != InvalidSubTransactionId ||
		   DynFirstFileSubid(rel) != InvalidSubTransactionId;
}

/* COMMIT PREPARED ends the history of a new file that was written. */
static void
check_no_snapshots(const DynTablet *tablet)
{
	const char *snapshot = DynAnySnapshotName(tablet->options.table_id);

	if (snapshot != NULL)
		ereport(
			ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg(
				 "cannot PREPARE a transaction that has created or moved dynamic table \"%s\", and written it, while it has snapshot \"%s\"",
				 DynTableName(&tablet->storage), snapshot),
			 errhint("Write the table in a transaction of its own.")));
}

/* A new file gets its timestamp now, and the others at COMMIT PREPARED. */
static void
check_entries_age_with_rows(const Participant *index)
{
	const DynExpiryRule *rule = &index->set->tablet->options.expiry;
	Relation storage;

	if (!index->set->has_chunks || !rule->is_set || rule->column != 0)
		return;
	storage = relation_open(index->rel->rd_index->indrelid, AccessShareLock);
	if (has_new_file(storage) != has_new_file(index->rel))
		ereport(
			ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg(
				 "cannot PREPARE a transaction that has written rows which expire by age, and has built or moved index \"%s\" or moved its table",
				 RelationGetRelationName(index->rel)),
			 errhint("Write the table in a transaction of its own.")));
	relation_close(storage, NoLock);
}

static void
before_commit(bool is_prepare)
{
	DynTimestamp timestamp = DYN_NO_TIMESTAMP;
	Participant *participants;
	List *logs = NIL;
	int count;

	DynSealWriteSets();
	if (is_prepare)
		DynSpillAll();
	count = open_participants(&participants);
	for (int i = 0; i < count; i++)
	{
		if (is_prepare && has_new_file(participants[i].rel) &&
			participants[i].rel->rd_index == NULL)
			check_no_snapshots(participants[i].set->tablet);
		if (is_prepare && participants[i].rel->rd_index != NULL)
			check_entries_age_with_rows(&participants[i]);
		get_ready(participants[i].set);
		if (participants[i].set->is_log)
			logs = lappend_oid(logs, participants[i].set->tablet->relid);
	}
	list_sort(logs, list_oid_cmp);

	for (int i = 0; i < count; i++)
	{
		/*
		 * COMMIT PREPARED gives the timestamp, except in a file that it cannot
		 * open. Nobody else can read that one before then either.
		 */
		if (!is_prepare || has_new_file(participants[i].rel))
		{
			if (timestamp == DYN_NO_TIMESTAMP)
			{
				DynFaultPoint("commit_before_timestamp");
				DynLockLogOrder(logs);
				timestamp = DynBeginCommitTimestamp();
			}
			apply_timestamp(participants[i].set, timestamp);
		}
		relation_close(participants[i].rel, NoLock);
	}
	if (timestamp != DYN_NO_TIMESTAMP)
	{
		DynUnlockLogOrder(logs);
		DynFaultPoint("commit_before_record");
	}
}

static void
abandon_job(void)
{
	DynUnpinStore();
	DynReleaseReservations();
}

/* Runs once the outcome is visible, and before those who wait for it wake. */
static void
end_transaction(bool is_prepare)
{
	DynWriteSetsEndTransaction(is_prepare);
	DynClockEndTransaction();
	DynProgressEnd();
	DynTabletEndTransaction();
}

static void
on_transaction_event(XactEvent event, void *arg)
{
	switch (event)
	{
		case XACT_EVENT_PRE_COMMIT:
		case XACT_EVENT_PRE_PREPARE:
			if (DynWriteSets() != NIL)
				before_commit(event == XACT_EVENT_PRE_PREPARE);
			break;
		case XACT_EVENT_ABORT:
		case XACT_EVENT_PARALLEL_ABORT:
			abandon_job();
			end_transaction(false);
			break;
		case XACT_EVENT_COMMIT:
		case XACT_EVENT_PARALLEL_COMMIT:
		case XACT_EVENT_PREPARE:
			end_transaction(event == XACT_EVENT_PREPARE);
			break;
		case XACT_EVENT_PARALLEL_PRE_COMMIT:
			break;
	}
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId id, SubTransactionId parent,
						void *arg)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		abandon_job();
	if (event == SUBXACT_EVENT_ABORT_SUB || event == SUBXACT_EVENT_COMMIT_SUB)
		DynWriteSetsEndSubtransaction(event == SUBXACT_EVENT_COMMIT_SUB);
}

void
DynCommitInit(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
}

/* In chunks, the writes follow the file, also back to the old one on a rollback. */
void
DynBeforeStorageMove(Relation storage)
{
	DynWriteSet *set = DynFindWriteSet(RelationGetRelid(storage));

	if (set == NULL)
		return;
	(void) DynTabletOpen(storage, NULL);
	DynSpillWriteSet(set, true);
}

void
DynBeforeStorageLoss(Relation storage)
{
	DynWriteSet *set = DynFindWriteSet(RelationGetRelid(storage));

	if (IsSubTransaction())
		DynBeforeStorageMove(storage);
	else if (set != NULL)
		DynEmptyWriteSet(set);
}

void
DynBeforeStorageReset(Relation storage)
{
	DynBeforeStorageLoss(storage);
	DynDiscardHistory(storage);
}

void
DynDiscardHistory(Relation storage)
{
	DynWriteSet *set = DynGetWriteSet(DynTabletHandle(RelationGetRelid(storage)));

	DynEnterLevel();
	if (set->history_level == 0)
		set->history_level = GetCurrentTransactionNestLevel();
}
