/*
 * write_set.c
 *	  What the current transaction has written and locked, table by table.
 *
 * Versions are numbered in the order of writing, so a subtransaction's are the
 * newest, and rolling it back pops them.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/timestamp.h"

#include "src/runtime/arrival.h"
#include "src/txn/row_lock.h"
#include "src/txn/write_set.h"

/* All in TopTransactionContext. */
static struct
{
	List *sets;
	List *to_settle; /* of DynMountRef */
	DynLevel *levels;
	int nlevels;
	int max_levels;
	uint64 last_sequence;
	size_t bytes;
	bool has_written;
	bool is_sealed;
} state;

DynWriteSet *
DynFindWriteSet(Oid storage)
{
	ListCell *cell;

	foreach (cell, state.sets)
	{
		DynWriteSet *set = lfirst(cell);

		if (set->tablet->relid == storage)
			return set;
	}
	return NULL;
}

DynWriteSet *
DynGetWriteSet(DynTablet *tablet)
{
	DynWriteSet *set = DynFindWriteSet(tablet->relid);
	MemoryContext caller;

	if (state.is_sealed)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot write to a dynamic table during commit")));
	if (set != NULL)
		return set;

	caller = MemoryContextSwitchTo(TopTransactionContext);
	set = palloc0(sizeof(DynWriteSet));
	set->tablet = tablet;
	set->last_log = -1;
	DynBufferInit(&set->undo);
	state.sets = lappend(state.sets, set);
	MemoryContextSwitchTo(caller);
	return set;
}

const List *
DynWriteSets(void)
{
	return state.sets;
}

/* NULL unless the current subtransaction has a level. */
static DynLevel *
current_level(void)
{
	DynLevel *level = state.nlevels > 0 ? &state.levels[state.nlevels - 1] : NULL;

	return level != NULL && level->nesting == GetCurrentTransactionNestLevel() ? level
																			   : NULL;
}

void
DynEnterLevel(void)
{
	TransactionId xid;

	if (likely(current_level() != NULL))
		return;

	xid = GetCurrentTransactionId();
	if (state.nlevels == state.max_levels)
	{
		int capacity = Max(2 * state.max_levels, 4);
		Size size = capacity * sizeof(DynLevel);

		state.levels = state.levels == NULL
						   ? MemoryContextAlloc(TopTransactionContext, size)
						   : repalloc(state.levels, size);
		state.max_levels = capacity;
	}
	state.levels[state.nlevels++] =
		(DynLevel){GetCurrentTransactionNestLevel(), xid, state.last_sequence + 1,
				   DynRowLockCount()};
}

int
DynGetLevels(const DynLevel **levels)
{
	/*
	 * WAL records carry only the current id. Were a later one, of a released
	 * child, listed in a manifest, it could be handed out again after a crash.
	 */
	TransactionId xid = GetCurrentTransactionId();

	if (current_level() != NULL)
		current_level()->xid = xid;
	*levels = state.levels;
	return state.nlevels;
}

void
DynAddVersion(DynWriteSet *set, DynSlice key, DynSlice value, uint8 tag,
			  CommandId command)
{
	DynTablet *tablet = set->tablet;
	DynVersion version = {
		.key = key, .value = value, .sequence = state.last_sequence + 1, .tag = tag};
	bool can_be_undone = state.levels[state.nlevels - 1].nesting > 1;
	DynMemEntry *entry;
	size_t old_bytes = 0;

	Assert(current_level() != NULL);
	if (can_be_undone)
		(void) DynBufferReserve(&set->undo, sizeof(DynMemEntry *));
	if (tablet->own_writes != NULL)
		old_bytes = tablet->own_writes->bytes;
	else
		tablet->own_writes = DynMemtableCreate(TopTransactionContext);

	entry = DynMemtableAdd(tablet->own_writes, &version, NULL);
	entry->newest->writer.command = command;
	if (can_be_undone)
		DynPutBytes(&set->undo, &entry, sizeof(DynMemEntry *));

	state.last_sequence++;
	state.bytes += tablet->own_writes->bytes - old_bytes;
	if (DynTagKind(tag) != DYN_VERSION_LOCK)
	{
		set->writes++;
		state.has_written = true;
	}
}

size_t
DynWriteSetBytes(void)
{
	return state.bytes;
}

bool
DynHasPrivateWrites(void)
{
	return state.has_written;
}

void
DynEmptyWriteSet(DynWriteSet *set)
{
	DynTablet *tablet = set->tablet;

	if (tablet->own_writes == NULL)
		return;
	state.bytes -= Min(state.bytes, tablet->own_writes->bytes);
	DynMemtableDestroy(tablet->own_writes);
	tablet->own_writes = NULL;
	tablet->storage.serial++;
	DynBufferFree(&set->undo);
	set->writes = 0;
	set->last_log = -1;
}

void
DynReleaseAllLocks(void)
{
	DynReleaseRowLocks(0);
	for (int i = 0; i < state.nlevels; i++)
		state.levels[i].first_lock = 0;
}

void
DynSettleAfterTransaction(DynMountRef ref)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	state.to_settle =
		lappend(state.to_settle, memcpy(palloc(sizeof(ref)), &ref, sizeof(ref)));
	MemoryContextSwitchTo(caller);
}

void
DynSealWriteSets(void)
{
	state.is_sealed = true;
}

static void
undo_versions(DynWriteSet *set, uint64 first_sequence)
{
	DynMemEntry **entries = (DynMemEntry **) set->undo.data;
	size_t count = set->undo.size / sizeof(DynMemEntry *);

	/* Once all newer ones are popped, the last entry listed has no version this new. */
	for (; count > 0 && entries[count - 1]->newest->sequence >= first_sequence; count--)
	{
		set->writes -= DynTagKind(entries[count - 1]->newest->tag) != DYN_VERSION_LOCK;
		DynMemtableRemoveNewest(set->tablet->own_writes, entries[count - 1]);
	}
	set->undo.size = count * sizeof(DynMemEntry *);
	set->last_log = -1;
}

void
DynWriteSetsEndSubtransaction(bool commit)
{
	DynLevel *level = current_level();
	ListCell *cell;

	if (level == NULL)
		return;

	foreach (cell, state.sets)
	{
		DynWriteSet *set = lfirst(cell);

		if (set->history_level == level->nesting)
			set->history_level = commit ? level->nesting - 1 : 0;
		if (!commit)
			undo_versions(set, level->first_sequence);
	}

	if (!commit)
		DynReleaseRowLocks(level->first_lock);
	level->nesting--;
	if (!commit || (state.nlevels > 1 && level[-1].nesting == level->nesting))
		state.nlevels--;
}

/* Also after an abort, which lets consumers see the commits that followed it. */
static void
announce(const DynWriteSet *set)
{
	if (set->is_log)
		DynAnnounceArrival(set->tablet->relid);
	if (set->tablet->options.auto_trim)
		DynScheduleCompaction(set->tablet->ref,
							  GetCurrentTimestamp() + DYN_AUTO_TRIM_PERIOD);
}

void
DynWriteSetsEndTransaction(bool is_prepare)
{
	ListCell *cell;

	DynReleaseRowLocks(0);
	foreach (cell, is_prepare ? NIL : state.to_settle)
		DynRequestCompaction(*(const DynMountRef *) lfirst(cell));
	foreach (cell, state.sets)
	{
		announce(lfirst(cell));
		DynEmptyWriteSet(lfirst(cell));
	}
	memset(&state, 0, sizeof(state));
}
