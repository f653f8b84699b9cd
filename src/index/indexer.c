/*
 * indexer.c
 *	  Keeps a table's indexes in step with what a statement does to its rows.
 *
 * The lock on a row guards all entries that hold its key, so those are written
 * unread and unlocked. An exclusive entry is locked as a row is, to add or remove it.
 *
 * An entry expires with its row, so where rows expire each update writes them all. A
 * transaction can still change a row that has expired for a later one, and must then
 * not take back the exclusive entries that the later one has given to other rows.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"

#include "src/index/indexer.h"
#include "src/index/maker.h"

typedef struct Member
{
	DynEntryMaker maker;
	DynWriter *writer;
	bool only_deletes; /* build.c says why */
	bool is_arbiter;

	/* While a row is being inserted: the exclusive entry that it needs, or NULL. */
	const DynEntry *claim;
} Member;

struct DynIndexer
{
	DynWriter *rows; /* the table's */
	bool has_expiry;
	List *indexes;
	ExprContext *context;
	int count;
	Member *members;
	bool key_is_arbiter;

	/* What the last insert gave way to. Without a member, it was the key. */
	Member *obstacle;
	DynBuffer obstacle_key; /* of the row */
};

DynIndexer *
DynIndexerBegin(const DynTable *table, DynWriter *rows, Snapshot snapshot,
				CommandId command)
{
	List *indexes = DynOpenIndexes(table, DYN_INDEX_LIVE, RowExclusiveLock);
	DynIndexer *indexer;

	if (indexes == NIL)
		return NULL;

	indexer = palloc0(sizeof(DynIndexer));
	indexer->rows = rows;
	indexer->has_expiry = DynRowsMayExpire(table);
	indexer->indexes = indexes;
	indexer->context = CreateStandaloneExprContext();
	indexer->count = list_length(indexes);
	indexer->members = palloc0(indexer->count * sizeof(Member));
	DynBufferInit(&indexer->obstacle_key);
	for (int i = 0; i < indexer->count; i++)
	{
		const DynIndex *index = list_nth(indexes, i);
		Member *member = &indexer->members[i];

		DynEntryMakerInit(&member->maker, index, indexer->context);
		member->writer = DynWriterBegin(&index->entries, snapshot, command);
		member->only_deletes = !index->entries.storage->rd_index->indisready;
	}
	return indexer;
}

void
DynIndexerEnd(DynIndexer *indexer)
{
	if (indexer == NULL)
		return;
	FreeExprContext(indexer->context, true);
	DynCloseIndexes(indexer->indexes);
}

static void
report_duplicate(Member *member, TupleTableSlot *slot)
{
	const DynIndex *index = member->maker.index;
	const char *key = DynDescribeIndexedValues(&member->maker, slot);

	ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg("duplicate key value violates unique constraint \"%s\"",
				   DynIndexName(index)),
			key != NULL ? errdetail("Key %s already exists.", key) : 0,
			errtableconstraint(index->table->rel, DynIndexName(index)));
}

/* The key of the row that has the entry which a member claims. False if none has. */
static bool
find_holder(const Member *member, DynSlice *row_key)
{
	DynLatestRow entry;

	if (!DynFindLatestRow(member->writer, member->claim->row.key, &entry))
		return false;
	*row_key = DynEntryRowKey(member->maker.index, entry.row);
	return true;
}

static bool
is_still_obstacle(const DynIndexer *indexer)
{
	DynSlice holder;

	return indexer->obstacle == NULL ||
		   (find_holder(indexer->obstacle, &holder) &&
			DynSliceEqual(holder, DynBufferSlice(&indexer->obstacle_key)));
}

static bool
has_claimed_entry(Member *member, DynRow row)
{
	const DynSchema *schema = member->maker.index->table->schema;
	MemoryContext caller =
		MemoryContextSwitchTo(member->maker.context->ecxt_per_tuple_memory);
	TupleTableSlot *slot = MakeSingleTupleTableSlot(schema->desc, &TTSOpsVirtual);
	DynEntries entries;

	DynDecodeRow(schema, row, schema->desc->natts, slot->tts_values, slot->tts_isnull);
	entries = DynMakeEntries(&member->maker, ExecStoreVirtualTuple(slot), row.key);
	ExecDropSingleTupleTableSlot(slot);
	MemoryContextSwitchTo(caller);
	return entries.count > 0 &&
		   DynSliceEqual(entries.items->row.key, member->claim->row.key);
}

static void
report_replaced_row(void)
{
	ereport(
		ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
		errmsg("could not serialize access due to concurrent update"),
		errdetail(
			"The conflicting row has expired since this transaction began, and been replaced."));
}

/*
 * If the row has expired for others, they may have put another under its key. An entry
 * is also older than its row if a build made it before the row's commit.
 */
static void
check_obstacle_is_current(const DynIndexer *indexer, const DynLatestRow *row)
{
	Member *member = indexer->obstacle;
	DynLatestRow entry;

	if (member == NULL || !member->maker.index->entries.options.expiry.is_set)
		return;
	if (row == NULL ||
		(DynFindLatestRow(member->writer, member->claim->row.key, &entry) &&
		 entry.timestamp < row->timestamp && !has_claimed_entry(member, row->row)))
		report_replaced_row();
}

/* Makes an obstacle of the row that has the entry which a member claims, if any has. */
static bool
find_holding_row(DynIndexer *indexer, Member *member, DynLatestRow *row)
{
	DynSlice key;

	/* Whoever is changing the row may give the entry up while we wait for it. */
	while (find_holder(member, &key))
	{
		bool exists;

		indexer->obstacle = member;
		DynBufferSet(&indexer->obstacle_key, key);
		key = DynBufferSlice(&indexer->obstacle_key);
		exists = DynFindLatestRow(indexer->rows, key, row);
		if (!is_still_obstacle(indexer))
			continue;
		if (exists || DynFindLatestRow(indexer->rows, key, row))
		{
			check_obstacle_is_current(indexer, row);
			return true;
		}
		if (!is_still_obstacle(indexer))
			continue;
		check_obstacle_is_current(indexer, NULL);
		ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
				errmsg("index \"%s\" has an entry for a row that does not exist",
					   DynIndexName(member->maker.index)),
				errhint("Rebuild the index with REINDEX."));
	}
	return false;
}

/* As on a heap table, waits for whoever is changing the row that has the key. */
static void
insert_exclusive(DynIndexer *indexer, Member *member, const DynEntry *entry,
				 DynRowImage row)
{
	DynLatestRow found;

	member->claim = entry;
	while (!DynInsertRow(member->writer, entry->row, &found))
	{
		if (!find_holding_row(indexer, member, &found))
			continue;

		/* The row is written already, so an entry of its predecessor looks current. */
		if (indexer->has_expiry &&
			DynSliceEqual(DynBufferSlice(&indexer->obstacle_key), row.key))
			report_replaced_row();
		report_duplicate(member, row.slot);
	}
	member->claim = NULL;
}

static void
add_entry(DynIndexer *indexer, Member *member, const DynEntry *entry, DynRowImage row)
{
	if (member->only_deletes)
		return;
	if (entry->is_exclusive)
		insert_exclusive(indexer, member, entry, row);
	else
		DynWriteGuardedRow(member->writer, entry->row, true);
}

static void
remove_entry(const Member *member, const DynEntry *entry)
{
	if (entry->is_exclusive)
		DynDeleteRow(member->writer, entry->row.key);
	else
		DynDeleteGuardedRow(member->writer, entry->row.key);
}

static void
replace_entry(const DynIndexer *indexer, const Member *member, const DynEntry *old,
			  const DynEntry *new)
{
	if (!indexer->has_expiry && DynSliceEqual(old->row.value, new->row.value))
		return;
	if (member->only_deletes)
		remove_entry(member, old);
	else if (new->is_exclusive)
		DynUpdateRow(member->writer, new->row);
	else
		DynWriteGuardedRow(member->writer, new->row, false);
}

/* Locks the entry, if it is in doubt. */
static bool
has_lost_entry(const DynIndexer *indexer, const Member *member, const DynEntry *entry,
			   DynSlice row_key)
{
	DynLatestRow latest;

	if (!indexer->has_expiry || !entry->is_exclusive || member->only_deletes)
		return false;
	while (!DynLockKey(member->writer, entry->row.key, LockTupleExclusive, &latest))
	{
		if (member->maker.index->entries.storage->rd_index->indisvalid)
			return true;

		/* An online build may yet lay the entry under whatever we write, so claim it. */
		if (DynInsertRow(member->writer, entry->row, &latest))
			return false;
	}
	return !DynSliceEqual(DynEntryRowKey(member->maker.index, latest.row), row_key);
}

static DynEntries
entries_of(Member *member, DynRowImage row)
{
	return row.slot != NULL ? DynMakeEntries(&member->maker, row.slot, row.key)
							: (DynEntries){0};
}

static void
change_entries(DynIndexer *indexer, Member *member, DynRowImage old_row,
			   DynRowImage new_row)
{
	DynEntries old = entries_of(member, old_row);
	DynEntries new = entries_of(member, new_row);
	int next = 0;

	/* A new entry that meets an old one is dealt with, and loses its key. */
	for (int i = 0; i < old.count; i++)
	{
		DynSlice key = old.items[i].row.key;

		CHECK_FOR_INTERRUPTS();
		if (has_lost_entry(indexer, member, &old.items[i], old_row.key))
			continue;
		while (next < new.count && DynSliceCompare(new.items[next].row.key, key) < 0)
			next++;
		if (next < new.count && DynSliceEqual(new.items[next].row.key, key))
		{
			replace_entry(indexer, member, &old.items[i], &new.items[next]);
			new.items[next++].row.key.size = 0;
		}
		else
			remove_entry(member, &old.items[i]);
	}

	for (int i = 0; i < new.count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (new.items[i].row.key.size > 0)
			add_entry(indexer, member, &new.items[i], new_row);
	}
}

void
DynIndexChange(DynIndexer *indexer, DynRowImage old, DynRowImage new)
{
	if (indexer == NULL)
		return;
	ResetExprContext(indexer->context);
	for (int i = 0; i < indexer->count; i++)
		change_entries(indexer, &indexer->members[i], old, new);
}

bool
DynSetArbiters(DynIndexer *indexer, const DynArbiters *arbiters)
{
	bool has_any = false;

	if (indexer == NULL)
		return false;
	indexer->key_is_arbiter = arbiters->key;
	for (int i = 0; i < indexer->count; i++)
	{
		Member *member = &indexer->members[i];
		const DynIndex *index = member->maker.index;

		member->is_arbiter = index->is_unique && !member->only_deletes &&
							 (arbiters->all_indexes ||
							  list_member_oid(arbiters->indexes, DynIndexId(index)));
		has_any |= member->is_arbiter;
	}

	/* The plan was checked before we had the lock that a concurrent drop waits for. */
	if (arbiters->indexes != NIL && !has_any)
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg(
				"the arbiter index of ON CONFLICT was concurrently dropped or rebuilt"));
	return has_any;
}

static bool
find_obstacle(DynIndexer *indexer, DynSlice key, DynLatestRow *existing)
{
	DynLatestRow unwanted;
	DynLatestRow *row = existing != NULL ? existing : &unwanted;

	indexer->obstacle = NULL;
	DynBufferSet(&indexer->obstacle_key, key);
	if (indexer->key_is_arbiter && DynFindLatestRow(indexer->rows, key, existing))
		return true;

	for (int i = 0; i < indexer->count; i++)
	{
		Member *member = &indexer->members[i];

		if (member->claim != NULL && find_holding_row(indexer, member, row))
			return true;
	}
	return false;
}

static void
withdraw_claims(const DynIndexer *indexer, int count)
{
	for (int i = 0; i < count; i++)
	{
		if (indexer->members[i].claim != NULL)
			remove_entry(&indexer->members[i], indexer->members[i].claim);
	}
}

/* False, having taken back what it wrote, if somebody else came first. */
static bool
insert_claims(const DynIndexer *indexer)
{
	for (int i = 0; i < indexer->count; i++)
	{
		const Member *member = &indexer->members[i];
		DynLatestRow holder;

		if (member->claim != NULL &&
			!DynInsertRow(member->writer, member->claim->row, &holder))
		{
			withdraw_claims(indexer, i);
			return false;
		}
	}
	return true;
}

DynInsertOutcome
DynInsertArbitrated(DynIndexer *indexer, DynRow row, TupleTableSlot *slot,
					DynLatestRow *existing)
{
	DynRowImage image = {slot, row.key};

	ResetExprContext(indexer->context);
	for (int i = 0; i < indexer->count; i++)
	{
		Member *member = &indexer->members[i];
		DynEntries entries = entries_of(member, member->is_arbiter ? image : DYN_NO_ROW);

		member->claim =
			entries.count > 0 && entries.items->is_exclusive ? entries.items : NULL;
	}

	/* Looking first leaves no trace, so only a lost race has anything to take back. */
	for (;;)
	{
		if (find_obstacle(indexer, row.key, existing))
			return DYN_GAVE_WAY;
		if (!insert_claims(indexer))
			continue;
		if (DynInsertRow(indexer->rows, row, indexer->key_is_arbiter ? existing : NULL))
			break;
		if (!indexer->key_is_arbiter)
			return DYN_DUPLICATE_KEY;
		withdraw_claims(indexer, indexer->count);
	}

	for (int i = 0; i < indexer->count; i++)
	{
		if (indexer->members[i].claim == NULL)
			change_entries(indexer, &indexer->members[i], DYN_NO_ROW, image);
	}
	return DYN_INSERTED;
}

bool
DynLockArbitrated(DynIndexer *indexer, LockTupleMode mode, DynLatestRow *existing)
{
	return DynLockKey(indexer->rows, DynBufferSlice(&indexer->obstacle_key), mode,
					  existing) &&
		   is_still_obstacle(indexer);
}
