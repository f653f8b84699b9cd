/*
 * write.c
 *	  Locks and changes rows within the current transaction.
 *
 * Each operation is a loop of attempts: take a ticket, probe the key, decide,
 * ask for the lock. So a lock is only ever taken to be kept, and nobody waits
 * for a transaction that has let go of the row.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"

#include "src/chunk/filter.h"
#include "src/runtime/clock.h"
#include "src/runtime/settings.h"
#include "src/storage/lease.h"
#include "src/table/state.h"
#include "src/tablet/log_edit.h"
#include "src/tablet/log_store.h"
#include "src/txn/own_patch.h"
#include "src/txn/probe.h"
#include "src/txn/row_lock.h"
#include "src/txn/serializable.h"
#include "src/txn/spill.h"
#include "src/txn/write.h"

struct DynWriter
{
	const DynTable *table;
	DynWriteSet *set;
	CommandId command;
	DynGroupLock groups;
	bool reads;
	DynView view;
	DynProbe probe;
	DynNewest earlier;
	DynReadStats stats;
	DynBuffer latest_key;
};

/* The pursuit of a lock on one key. */
typedef struct Claim
{
	DynSlice key;
	uint64 hash;
	DynRowLock lock;
	LockWaitPolicy wait_policy;
	uint32 ticket;
	bool may_queue;
	bool is_queued;
} Claim;

typedef enum Attempt
{
	ATTEMPT_NEWLY_LOCKED,
	ATTEMPT_ALREADY_LOCKED,
	ATTEMPT_AGAIN,
	ATTEMPT_WOULD_BLOCK
} Attempt;

/* Modes of the heavyweight lock that keeps waiters in order; they conflict alike. */
static const LOCKMODE queue_modes[] = {
	[LockTupleKeyShare] = AccessShareLock,
	[LockTupleShare] = RowShareLock,
	[LockTupleNoKeyExclusive] = ExclusiveLock,
	[LockTupleExclusive] = AccessExclusiveLock,
};

void
DynCheckWritable(Relation rel)
{
	if (DynPastReadSetting() != NULL)
		ereport(
			ERROR,
			(errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
			 errmsg(
				 "cannot change or lock rows of dynamic table \"%s\" while reading at a timestamp",
				 RelationGetRelationName(rel)),
			 errhint("Run RESET %s first.", DynPastReadSetting())));
}

DynWriter *
DynWriterBegin(const DynTable *table, Snapshot snapshot, CommandId command)
{
	DynWriter *writer = palloc0(sizeof(DynWriter));

	DynCheckWritable(table->rel);
	writer->table = table;
	writer->set = DynGetWriteSet(DynTabletOpen(table->storage, &table->options));
	writer->command = command;
	writer->groups = DYN_WHOLE_ROW;
	DynViewInit(&writer->view, table->storage, snapshot, DYN_NO_TIMESTAMP);
	DynViewInitExpiry(&writer->view, writer->set->tablet);
	writer->view.is_serializable = false;
	DynProbeInit(&writer->probe, writer->set->tablet, &writer->view, &writer->stats);
	if (table->grouping != NULL)
		writer->probe.grouping = table->grouping->hash;
	DynBufferInit(&writer->latest_key);
	return writer;
}

void
DynWriterLockGroups(DynWriter *writer, DynGroupLock groups, bool reads)
{
	writer->groups = groups;
	writer->reads = reads;
	DynNewestInit(&writer->earlier);
}

bool
DynRowsMayExpire(const DynTable *table)
{
	DynExpiry expiry;

	DynExpiryInit(&expiry,
				  DynTabletOpen(table->storage, &table->options)->storage.manifest,
				  &table->options);
	return expiry.nrules > 0;
}

static Claim
make_claim(const DynWriter *writer, DynSlice key, LockTupleMode mode, bool writes)
{
	uint64 hash = DynHashKey(key);
	uint64 table = (uint64) MyDatabaseId << 32 | writer->set->tablet->relid;

	return (Claim){
		.key = key,
		.hash = hash,
		.lock = {hash ^ DynMixHash(table), mode, writes,
				 mode == LockTupleNoKeyExclusive ? writer->groups : DYN_WHOLE_ROW},
		.wait_policy = LockWaitBlock,
		.may_queue = true};
}

static ItemPointerData
queue_place(const Claim *claim)
{
	ItemPointerData place;

	ItemPointerSet(&place, (BlockNumber) (claim->hash >> 33), (claim->hash & 0x7FFF) + 1);
	return place;
}

static void
end_claim(const DynWriter *writer, const Claim *claim)
{
	ItemPointerData place = queue_place(claim);

	if (claim->is_queued)
		UnlockTuple(writer->table->storage, &place, queue_modes[claim->lock.mode]);
}

static void
probe(DynWriter *writer, Claim *claim, DynProbeGoal goal)
{
	CHECK_FOR_INTERRUPTS();
	claim->ticket = DynRowLockTicket(&claim->lock);
	DynProbeKey(&writer->probe, claim->key, claim->hash, goal, &claim->lock);
}

static Attempt
join_queue(const DynWriter *writer, Claim *claim)
{
	ItemPointerData place = queue_place(claim);

	LockTuple(writer->table->storage, &place, queue_modes[claim->lock.mode]);
	claim->is_queued = true;
	return ATTEMPT_AGAIN;
}

static Attempt
wait_for(const DynWriter *writer, Claim *claim, TransactionId holder)
{
	if (claim->wait_policy != LockWaitBlock)
	{
		/* It may have ended, and be about to release its locks. */
		if (!TransactionIdIsInProgress(holder))
			return ATTEMPT_AGAIN;
		if (claim->wait_policy == LockWaitError)
			ereport(ERROR, (errcode(ERRCODE_LOCK_NOT_AVAILABLE),
							errmsg("could not obtain lock on row in relation \"%s\"",
								   RelationGetRelationName(writer->table->rel))));
		return ATTEMPT_WOULD_BLOCK;
	}

	/* Those in the queue may be waiting for the lock that we have. */
	if (claim->may_queue && !claim->is_queued && !writer->probe.is_ours)
		return join_queue(writer, claim);
	XactLockTableWait(holder, NULL, NULL, XLTW_None);
	return ATTEMPT_AGAIN;
}

/* Follows a probe. */
static Attempt
try_lock(const DynWriter *writer, Claim *claim)
{
	TransactionId holder = writer->probe.blocker;

	claim->lock.is_due = claim->is_queued || writer->probe.is_ours;
	if (!TransactionIdIsValid(holder))
	{
		switch (DynTryRowLock(&claim->lock, claim->ticket, &holder))
		{
			case DYN_ROW_LOCK_GRANTED:
				return ATTEMPT_NEWLY_LOCKED;
			case DYN_ROW_LOCK_HELD:
				return ATTEMPT_ALREADY_LOCKED;
			case DYN_ROW_LOCK_CHANGED:
				return ATTEMPT_AGAIN;
			case DYN_ROW_LOCK_CROWDED:
				return join_queue(writer, claim);
			case DYN_ROW_LOCK_BUSY:
				break;
		}
	}
	return wait_for(writer, claim, holder);
}

/* Follows a probe. True if nobody is changing what it found; otherwise waits. */
static bool
confirm_probe(const DynWriter *writer, Claim *claim)
{
	TransactionId holder = writer->probe.writer;

	if (!TransactionIdIsValid(holder))
	{
		DynRowLockOutcome outcome =
			DynCheckRowWriters(&claim->lock, claim->ticket, &holder);

		if (outcome != DYN_ROW_LOCK_BUSY)
			return outcome == DYN_ROW_LOCK_GRANTED;
	}
	(void) wait_for(writer, claim, holder);
	return false;
}

static void
add_version(const DynWriter *writer, DynSlice key, DynSlice value, uint8 tag)
{
	DynCheckMounted(writer->table);
	if (DynTagKind(tag) != DYN_VERSION_LOCK)
		DynCheckWrite(writer->set->tablet, key);
	DynAddVersion(writer->set, key, value, tag, writer->command);
}

/* For a lock that no write follows at once: a spill must find it in the write set. */
static Attempt
try_lock_and_record(const DynWriter *writer, Claim *claim)
{
	Attempt attempt = try_lock(writer, claim);
	DynBuffer value;

	if (attempt != ATTEMPT_NEWLY_LOCKED)
		return attempt;

	DynBufferInit(&value);
	if (claim->lock.groups.exclusive != DYN_ALL_GROUPS)
		DynEncodePatch(
			&(DynPatch){.lock = claim->lock.groups, .grouping = writer->probe.grouping},
			&value);
	add_version(writer, claim->key, DynBufferSlice(&value),
				DynMakeTag(DYN_VERSION_LOCK, claim->lock.mode));
	DynBufferFree(&value);
	return attempt;
}

static void
describe(DynWriter *writer, DynSlice key, const DynCandidate *candidate,
		 DynLatestRow *latest)
{
	if (latest == NULL)
		return;
	if (key.data != writer->latest_key.data)
		DynBufferSet(&writer->latest_key, key);
	latest->row.key = DynBufferSlice(&writer->latest_key);
	latest->row.value = writer->probe.newest.candidate.version.value;
	latest->own = candidate->author == DYN_AUTHOR_SELF;
	latest->command = latest->own ? candidate->command : InvalidCommandId;
	latest->timestamp = candidate->version.timestamp;
	latest->in_snapshot = DynViewSees(&writer->view, candidate);
}

static void
add_fresh_row(const DynWriter *writer, DynRow row)
{
	add_version(writer, row.key, row.value,
				DynMakeTag(DYN_VERSION_ROW, LockTupleExclusive) | DYN_TAG_FRESH);
}

static void
append(DynWriter *writer, int log, DynSlice value, uint64 weight, uint8 tag)
{
	DynWriteSet *set = writer->set;
	DynLogKey key = {.log = log, .weight = weight};
	DynLogKeyBytes bytes;

	DynPrepareWrite();
	if (set->last_log == log)
		key.start = set->log_end;
	else
	{
		DynEnsureLogs(set->tablet, Max(log + 1, writer->table->options.tablet_count));
		if (set->tablet->own_writes != NULL)
			key.start = DynMemtableLogEnd(set->tablet->own_writes, log);
	}
	set->is_log = true;
	add_version(writer, DynEncodeLogKey(key, &bytes), value, tag);
	set->last_log = log;
	set->log_end = DynLogKeyEnd(key);
}

void
DynAppendRow(DynWriter *writer, int log, DynSlice value, uint64 weight)
{
	append(writer, log, value, weight, DYN_VERSION_ROW | DYN_TAG_FRESH);
}

void
DynAppendGap(DynWriter *writer, int log, DynSlice value, uint64 weight)
{
	append(writer, log, value, weight, DYN_VERSION_TOMBSTONE | DYN_TAG_FRESH);
}

/* Follows a probe that found no row. Will later commands see a row there all the same? */
static bool
misses_removal(const DynWriter *writer)
{
	const DynNewest *newest = &writer->probe.newest;

	return IsolationUsesXactSnapshot() && newest->found &&
		   newest->candidate.author != DYN_AUTHOR_SELF &&
		   !DynViewSees(&writer->view, &newest->candidate);
}

/* Locks a key that no row has. False, with nothing locked, if one has it. */
static bool
claim_free_key(DynWriter *writer, DynSlice key, bool is_required)
{
	Claim claim = make_claim(writer, key, LockTupleExclusive, true);

	claim.may_queue = false;
	for (;;)
	{
		probe(writer, &claim, DYN_PROBE_LATEST);
		if (!DynNewestIsRow(&writer->probe.newest))
		{
			if (try_lock(writer, &claim) == ATTEMPT_AGAIN)
				continue;
			writer->set->hides_old_rows |= misses_removal(writer);
			if (writer->table->storage->rd_index != NULL)
				DynClockNoteTakenKey(writer->set->tablet->relid,
									 writer->probe.newest.expired_at);
			return true;
		}
		else if (confirm_probe(writer, &claim))
			break;
	}

	/* As with a B-tree, a serialization failure takes precedence over a duplicate key. */
	if (is_required)
		DynCheckWrite(writer->set->tablet, key);
	return false;
}

bool
DynInsertRow(DynWriter *writer, DynRow row, DynLatestRow *existing)
{
	DynPrepareWrite();
	if (!claim_free_key(writer, row.key, existing == NULL))
	{
		describe(writer, row.key, &writer->probe.newest.candidate, existing);
		return false;
	}
	add_fresh_row(writer, row);
	return true;
}

bool
DynFindLatestRow(DynWriter *writer, DynSlice key, DynLatestRow *latest)
{
	Claim claim = make_claim(writer, key, LockTupleExclusive, false);

	claim.may_queue = false;
	do
		probe(writer, &claim, DYN_PROBE_LATEST);
	while (!confirm_probe(writer, &claim));

	if (!DynNewestIsRow(&writer->probe.newest))
		return false;
	describe(writer, key, &writer->probe.newest.candidate, latest);
	return true;
}

void
DynWriteGuardedRow(DynWriter *writer, DynRow row, bool is_new)
{
	DynPrepareWrite();
	add_version(writer, row.key, row.value,
				DYN_VERSION_ROW | (is_new ? DYN_TAG_FRESH : 0));
}

void
DynDeleteGuardedRow(DynWriter *writer, DynSlice key)
{
	DynPrepareWrite();
	add_version(writer, key, DynMakeSlice(NULL, 0), DYN_VERSION_TOMBSTONE);
}

/* Locks a key whatever its state. */
static void
claim_key(DynWriter *writer, DynSlice key, LockTupleMode mode, bool record)
{
	Claim claim = make_claim(writer, key, mode, true);

	do
		probe(writer, &claim, DYN_PROBE_LOCKS);
	while ((record ? try_lock_and_record(writer, &claim) : try_lock(writer, &claim)) ==
		   ATTEMPT_AGAIN);
	end_claim(writer, &claim);
}

/* Follows a probe. */
static bool
is_written_by_command(const DynWriter *writer)
{
	const DynNewest *newest = &writer->probe.newest;

	return newest->found && newest->candidate.author == DYN_AUTHOR_SELF &&
		   DynTagKind(newest->candidate.version.tag) != DYN_VERSION_TOMBSTONE &&
		   newest->candidate.command >= writer->command;
}

bool
DynUpsertRow(DynWriter *writer, DynRow row)
{
	DynPrepareWrite();
	claim_key(writer, row.key, LockTupleNoKeyExclusive, false);
	if (is_written_by_command(writer))
		return false;
	add_version(writer, row.key, row.value,
				DynMakeTag(DYN_VERSION_ROW, LockTupleNoKeyExclusive));
	return true;
}

/* Have others changed, since the snapshot, what the claim has locked? */
static bool
has_unseen_change(DynWriter *writer, Claim *claim)
{
	writer->probe.arrival.found = false;
	probe(writer, claim, DYN_PROBE_UNSEEN);
	return writer->probe.first.found &&
		   writer->probe.first.candidate.author != DYN_AUTHOR_SELF;
}

bool
DynPatchRow(DynWriter *writer, DynSlice key, const DynPatchBody *body)
{
	Claim claim = make_claim(writer, key, LockTupleNoKeyExclusive, true);
	bool is_blind = body->fallback.size > 0;
	DynPatch header = {.lock = writer->groups, .grouping = writer->probe.grouping};
	DynVersion version;

	DynPrepareWrite();
	claim_key(writer, key, LockTupleNoKeyExclusive, false);
	if (is_blind && is_written_by_command(writer))
		return false;
	if (is_blind && IsolationUsesXactSnapshot())
	{
		if (has_unseen_change(writer, &claim))
			return false;
		probe(writer, &claim, DYN_PROBE_LOCKS);
	}

	version = DynMakeOwnPatch(writer->table->schema, &writer->probe, key, header, body);
	add_version(writer, key, version.value, version.tag);
	return true;
}

static bool
reads_under_groups(const DynWriter *writer, const Claim *claim)
{
	return writer->reads && claim->lock.groups.exclusive != DYN_ALL_GROUPS;
}

/*
 * Follows a search that has folded the row. Of the blind upserts of a new key, the
 * first to commit gives every column its value, whatever groups it has locked. True if
 * that may be another than the search took it for; the claim is then for the whole row.
 */
static bool
widen_claim(DynWriter *writer, Claim *claim)
{
	DynTimestamp inserted_at = writer->probe.newest.inserted_at;

	if (inserted_at == DYN_NO_TIMESTAMP || !reads_under_groups(writer, claim))
		return false;
	if (inserted_at <= DynClosedTimestamp())
	{
		(void) DynTrySearchAt(&writer->probe.search, inserted_at - 1, claim->key,
							  claim->hash, &writer->earlier);
		if (!DynNewestIsRow(&writer->earlier))
			return false;
	}
	claim->lock.groups = DYN_WHOLE_ROW;
	return true;
}

/* A row with patches has no one version that says whether a snapshot is stale. */
static void
describe_folded(DynWriter *writer, Claim *claim, DynLatestRow *latest)
{
	DynProbe *found = &writer->probe;
	bool is_current = !has_unseen_change(writer, claim);

	DynSearchView(&found->search, &writer->view, claim->key, claim->hash, &found->newest);
	is_current &= DynNewestIsRow(&found->newest);

	probe(writer, claim, DYN_PROBE_LATEST);
	describe(writer, claim->key, &found->newest.candidate, latest);
	latest->in_snapshot = is_current;
	latest->own &= is_current || latest->command >= writer->command;
}

bool
DynLockKey(DynWriter *writer, DynSlice key, LockTupleMode mode, DynLatestRow *latest)
{
	Claim claim = make_claim(writer, key, mode, false);
	bool exists;

	DynPrepareWrite();
	do
	{
		probe(writer, &claim, DYN_PROBE_LATEST);
		exists = DynNewestIsRow(&writer->probe.newest);
	} while (exists && (widen_claim(writer, &claim) ||
						try_lock_and_record(writer, &claim) == ATTEMPT_AGAIN));
	end_claim(writer, &claim);

	if (exists && writer->probe.met_patch && IsolationUsesXactSnapshot())
		describe_folded(writer, &claim, latest);
	else if (exists)
		describe(writer, key, &writer->probe.newest.candidate, latest);
	return exists;
}

/*
 * What the unseen versions that a probe found mean for a lock request, and which
 * of them says so. DYN_LOCK_OK and DYN_LOCK_UPDATED may still need the lock.
 */
static DynLockResult
judge_unseen(const DynProbe *found, const DynLockRequest *request,
			 const DynCandidate **cause)
{
	const DynCandidate *first = &found->first.candidate;

	*cause = first;
	if (!found->first.found)
		return found->arrival.found ? DYN_LOCK_DELETED : DYN_LOCK_OK;
	if (first->author == DYN_AUTHOR_SELF)
		return DYN_LOCK_SELF_MODIFIED;
	if (request->mode == LockTupleKeyShare && !found->ending.found &&
		!found->arrival.found)
		return DYN_LOCK_OK;
	if (!request->follow_updates)
		return DynTagKind(first->version.tag) == DYN_VERSION_TOMBSTONE &&
					   found->successor.size == 0
				   ? DYN_LOCK_DELETED
				   : DYN_LOCK_UPDATED;

	*cause = found->ending.found ? &found->ending.candidate : &found->newest.candidate;
	if ((*cause)->author == DYN_AUTHOR_SELF)
		return DYN_LOCK_SELF_MODIFIED;
	return found->ending.found && found->successor.size == 0 ? DYN_LOCK_DELETED
															 : DYN_LOCK_UPDATED;
}

DynLockResult
DynLockRow(DynWriter *writer, DynSlice key, const DynLockRequest *request,
		   DynLatestRow *latest)
{
	DynProbe *found = &writer->probe;
	Claim claim = make_claim(writer, key, request->mode, request->will_write);
	Attempt attempt = ATTEMPT_AGAIN;
	const DynCandidate *cause = NULL;
	DynLockResult result = DYN_LOCK_OK;

	DynPrepareWrite();
	if (reads_under_groups(writer, &claim))
	{
		DynSearchView(&found->search, &writer->view, key, claim.hash, &found->newest);
		(void) widen_claim(writer, &claim);
	}

	found->arrival.found = false;
	while (attempt == ATTEMPT_AGAIN)
	{
		claim.wait_policy = request->wait_policy;
		probe(writer, &claim, DYN_PROBE_UNSEEN);
		result = judge_unseen(found, request, &cause);
		if (result != DYN_LOCK_OK &&
			!(result == DYN_LOCK_UPDATED && request->follow_updates))
			break;

		if (!found->ending.found)
			attempt = try_lock_and_record(writer, &claim);
		else
		{
			/*
			 * The row has moved; its versions under the new key come after the
			 * tombstone.
			 */
			end_claim(writer, &claim);
			found->arrival = found->ending;
			DynBufferSet(&writer->latest_key, DynBufferSlice(&found->successor));
			claim = make_claim(writer, DynBufferSlice(&writer->latest_key), request->mode,
							   request->will_write);
		}
	}
	end_claim(writer, &claim);

	if (attempt == ATTEMPT_WOULD_BLOCK)
		return DYN_LOCK_WOULD_BLOCK;
	if (result == DYN_LOCK_UPDATED && request->follow_updates && found->met_patch)
	{
		probe(writer, &claim, DYN_PROBE_LATEST);
		if (!DynNewestIsRow(&found->newest))
			return DYN_LOCK_DELETED;
	}
	if (result == DYN_LOCK_UPDATED || result == DYN_LOCK_SELF_MODIFIED)
		describe(writer, claim.key, cause, latest);
	return result;
}

void
DynUpdateRow(DynWriter *writer, DynRow row)
{
	Claim claim = make_claim(writer, row.key, LockTupleNoKeyExclusive, true);
	TransactionId holder;

	DynPrepareWrite();

	/* The row is locked already; this only makes inserters wait for us. */
	while (DynTryRowLock(&claim.lock, DynRowLockTicket(&claim.lock), &holder) ==
		   DYN_ROW_LOCK_CHANGED)
		;
	add_version(writer, row.key, row.value,
				DynMakeTag(DYN_VERSION_ROW, LockTupleNoKeyExclusive));
}

void
DynDeleteRow(DynWriter *writer, DynSlice key)
{
	DynPrepareWrite();
	claim_key(writer, key, LockTupleExclusive, false);
	add_version(writer, key, DynMakeSlice(NULL, 0),
				DynMakeTag(DYN_VERSION_TOMBSTONE, LockTupleExclusive));
}

bool
DynMoveRow(DynWriter *writer, DynSlice old_key, DynRow row)
{
	DynPrepareWrite();
	claim_key(writer, old_key, LockTupleExclusive, true);
	if (!claim_free_key(writer, row.key, true))
		return false;
	add_version(writer, old_key, row.key,
				DynMakeTag(DYN_VERSION_TOMBSTONE, LockTupleExclusive));
	add_fresh_row(writer, row);
	return true;
}
