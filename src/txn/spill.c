/*
 * spill.c
 *	  Moves a transaction's writes and row locks into pending chunks.
 *
 * A version in a pending chunk is also a row lock, as a heap tuple's xmax is:
 * whoever wants the row finds it there and waits. So neither the size of a
 * transaction nor a restart, for a prepared one, is a matter for shared memory.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"

#include "src/runtime/fault.h"
#include "src/runtime/settings.h"
#include "src/tablet/job.h"
#include "src/tablet/load.h"
#include "src/tablet/merge_plan.h"
#include "src/tablet/policy.h"
#include "src/txn/row_lock.h"
#include "src/txn/serializable.h"
#include "src/txn/spill.h"

/* Each of its runs slows a transaction's own lookups, but merging delays it. */
#define OWN_MERGE_WIDTH 16

/* How many versions ahead a spill starts loading, and how much of each. */
#define LOOKAHEAD 8
#define LOOKAHEAD_BYTES 192

Relation
DynReopenWriteSet(DynWriteSet *set)
{
	Relation rel = try_relation_open(set->tablet->relid, RowExclusiveLock);

	if (rel != NULL)
		(void) DynTabletOpen(rel, NULL);
	return rel;
}

static int
level_of(const DynLevel *levels, int nlevels, uint64 sequence)
{
	int low = 0;

	for (int high = nlevels - 1; low < high;)
	{
		int middle = (low + high + 1) / 2;

		if (levels[middle].first_sequence <= sequence)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

typedef struct Held
{
	const DynMemEntry *entry;
	const DynMemVersion *version;
} Held;

/* For each level an array of Held, in order. */
static DynBuffer *
group_by_level(const DynMemtable *memtable, const DynLevel *levels, int nlevels,
			   bool with_locks)
{
	DynBuffer *groups = palloc(nlevels * sizeof(DynBuffer));
	DynMemCursor cursor = DynMemtableSeek(memtable, DynMakeSlice(NULL, 0), false);
	Held held;

	for (int i = 0; i < nlevels; i++)
		DynBufferInit(&groups[i]);
	while ((held.entry = DynMemtableStep(&cursor, false)) != NULL)
	{
		for (held.version = held.entry->newest; held.version != NULL;
			 held.version = held.version->older)
		{
			if (with_locks || DynTagKind(held.version->tag) != DYN_VERSION_LOCK)
				DynPutBytes(&groups[level_of(levels, nlevels, held.version->sequence)],
							&held, sizeof(Held));
		}
	}
	return groups;
}

static DynRunOwner
owner_of(const DynLevel *level)
{
	return (DynRunOwner){U64FromFullTransactionId(GetTopFullTransactionId()),
						 DynWidenXid(level->xid), DYN_NO_TIMESTAMP};
}

static DynRunWriter *
write_group(DynTablet *tablet, const DynLevel *level, const DynBuffer *group)
{
	DynRunOwner owner = owner_of(level);
	DynRunWriter *writer = DynRunWriterCreate(tablet, DYN_ORIGIN_LOAD, &owner);
	const Held *held = (const Held *) group->data;
	size_t count = group->size / sizeof(Held);

	for (size_t i = 0; i < count; i++)
	{
		const DynMemVersion *from = held[i].version;
		DynVersion version = {.key = DynMemEntryKey(held[i].entry),
							  .value = DynMakeSlice(from->value, from->size),
							  .sequence = from->sequence,
							  .tag = from->tag};

		if (i + LOOKAHEAD < count)
			DynPrefetch(held[i + LOOKAHEAD].entry, LOOKAHEAD_BYTES);
		DynRunWriterAdd(writer, &version, from->writer.command);
		if (DynTagKind(from->tag) != DYN_VERSION_LOCK)
			DynCountWrite(tablet, &version, false);
	}
	DynPublishCounts(tablet);
	(void) DynRunWriterCut(writer);
	return writer;
}

void
DynSpillWriteSet(DynWriteSet *set, bool with_locks)
{
	DynTablet *tablet = set->tablet;
	const DynLevel *levels;
	int nlevels = DynGetLevels(&levels);
	List *writers = NIL;
	DynBuffer *groups;
	DynManifest *manifest;
	ListCell *cell;

	if (tablet->own_writes == NULL)
		return;

	/* A run for each open subtransaction, to be dropped if that rolls back. */
	DynEnterJobContext();
	DynTabletAttach(tablet);
	groups = group_by_level(tablet->own_writes, levels, nlevels, with_locks);
	for (int i = 0; i < nlevels; i++)
	{
		if (groups[i].size > 0)
			writers = lappend(writers, write_group(tablet, &levels[i], &groups[i]));
	}

	if (writers != NIL)
	{
		uint64 bytes = 0;

		DynFaultPoint("spill_before_manifest");
		DynTabletAttach(tablet);
		if (!set->has_chunks)
			DynSettleAfterTransaction(tablet->ref);
		set->has_chunks = true;
		manifest = DynBeginEdit(&tablet->storage);
		foreach (cell, writers)
			bytes += DynRunWriterList(lfirst(cell), manifest);
		DynCommitEdit(&tablet->storage, manifest);
		DynFaultPoint("spill_after_manifest");
		DynCheckPublishedWrites(tablet);
		DynCount(tablet->ref, DYN_COUNT_ROWS_WRITTEN, set->writes);
		DynCount(tablet->ref, DYN_COUNT_BYTES_WRITTEN, bytes);
	}
	DynLeaveJobContext();
	DynEmptyWriteSet(set);
}

static void
merge_own_runs(DynTablet *tablet)
{
	const DynLevel *levels;
	int nlevels = DynGetLevels(&levels);
	DynRunOwner owner = owner_of(&levels[nlevels - 1]);
	DynMergePlan plan = {.owner = &owner, .origin = DYN_ORIGIN_COMPACTION};
	DynRunChoice choice;
	uint64 *sizes;

	DynEnterJobContext();
	plan.nruns =
		DynListRuns(tablet->storage.manifest, owner.pending_xid, &plan.runs, &sizes);
	choice = DynChooseTier(sizes, plan.nruns, OWN_MERGE_WIDTH);
	plan.runs += choice.first;
	plan.nruns = choice.count;
	if (plan.nruns > 0)
		DynMergeRuns(tablet, &plan);
	DynLeaveJobContext();
}

void
DynSpillAll(void)
{
	ListCell *cell;

	foreach (cell, DynWriteSets())
	{
		DynWriteSet *set = lfirst(cell);
		const DynMemtable *memtable = set->tablet->own_writes;
		Relation rel =
			memtable != NULL && memtable->versions > 0 ? DynReopenWriteSet(set) : NULL;

		if (rel != NULL)
		{
			DynSpillWriteSet(set, true);
			if (!DynIsLog(set->tablet->storage.manifest))
				merge_own_runs(set->tablet);
			relation_close(rel, NoLock);
		}
		DynEmptyWriteSet(set);
	}
	DynReleaseAllLocks();
}

void
DynPrepareWrite(void)
{
	DynEnterLevel();
	if (DynWriteSetBytes() > (size_t) dyn_write_buffer_size_kb * 1024 ||
		!DynReserveRowLocks(2))
		DynSpillAll();
}
