/*
 * repair.c
 *	  Replaces a damaged chunk or journal with what can be read of it.
 */
#include "postgres.h"

#include "nodes/pg_list.h"

#include "src/chunk/scavenge.h"
#include "src/runtime/progress.h"
#include "src/runtime/wait.h"
#include "src/storage/lease.h"
#include "src/storage/rebuild.h"
#include "src/tablet/flush.h"
#include "src/tablet/job.h"
#include "src/tablet/log_edit.h"
#include "src/tablet/log_key.h"
#include "src/tablet/repair.h"

typedef struct ChunkRepair
{
	const DynRepair *repair;
	const DynChunk *chunk;
	DynRunWriter *writer; /* NULL in a dry run */
	DynBlob blob;
	uint64 page_index; /* of "page" */
	DynRawPage page;
} ChunkRepair;

static void
load_page(ChunkRepair *self, uint64 index)
{
	DynPageLabel label = self->blob.label;

	DynPoll();
	label.index = (uint32) index;
	DynReadRawPage(self->blob.rel,
				   DynExtentBlock(self->blob.extents, self->blob.nextents, index),
				   &self->page);

	/* Another chunk's block at the same offset would pass its checksum. */
	if (memcmp(&self->page.label, &label, sizeof(label)) != 0)
		memset(self->page.payload, 0, DYN_PAGE_CAPACITY);
	self->page_index = index;
}

static void
read_bytes(void *arg, uint64 offset, size_t size, DynBuffer *bytes)
{
	ChunkRepair *self = arg;

	for (bytes->size = 0; bytes->size < size;)
	{
		uint64 index = (offset + bytes->size) / DYN_PAGE_CAPACITY;
		size_t start = (offset + bytes->size) % DYN_PAGE_CAPACITY;

		if (index != self->page_index)
			load_page(self, index);
		DynPutBytes(bytes, self->page.payload + start,
					Min(size - bytes->size, DYN_PAGE_CAPACITY - start));
	}
}

static void
keep_version(void *arg, const DynVersion *found)
{
	const ChunkRepair *self = arg;
	const DynChunk *chunk = self->chunk;
	DynVersion version = *found;

	if (self->writer == NULL || DynTagKind(version.tag) == DYN_VERSION_LOCK ||
		DynSliceCompare(version.key, chunk->range.lower) < 0 ||
		(chunk->clipped && DynSliceCompare(version.key, chunk->range.upper) >= 0))
		return;

	if (chunk->is_bulk)
	{
		version.timestamp = chunk->max_timestamp;
		version.xid = chunk->max_xid;
	}

	/*
	 * A stray bulk chunk has command ids for timestamps. Its rows were locked when it got
	 * its id, so the id orders them among the other versions of their keys.
	 */
	else if (DynChunkIsStray(chunk) && version.timestamp <= InvalidCommandId)
		version.timestamp = chunk->id;
	DynRunWriterAdd(self->writer, &version, FirstCommandId);
}

static void
lose_keys(void *arg, DynSlice first, DynSlice last)
{
	const ChunkRepair *self = arg;
	const DynChunk *chunk = self->chunk;
	DynLoss loss = {chunk->id, first, last.size > 0 ? last : DynChunkMaxKey(chunk),
					chunk->min_timestamp};

	if (DynSliceCompare(loss.first, chunk->range.lower) < 0)
		loss.first = chunk->range.lower;
	if (chunk->clipped && DynSliceCompare(loss.last, chunk->range.upper) >= 0)
		loss.last = DynChunkMaxKey(chunk);
	if (!DynChunkIsStray(chunk) && DynSliceCompare(loss.first, loss.last) <= 0)
		self->repair->report(self->repair->arg, &loss);
}

/* The new chunks take the old one's place in its run. */
static void
replace_chunk(DynStorage *storage, const DynChunk *chunk, DynRunWriter *writer)
{
	DynManifest *manifest;
	int first_new;

	(void) DynRunWriterCut(writer);
	manifest = DynBeginEdit(storage);
	DynManifestRemoveChunk(manifest, DynManifestFindView(manifest, chunk));
	first_new = manifest->nchunks;
	(void) DynRunWriterList(writer, manifest);
	for (int i = first_new; i < manifest->nchunks; i++)
	{
		DynChunk *part = &manifest->chunks[i];

		part->run = chunk->run;
		if (chunk->is_placed)
			DynPlaceChunk(part,
						  DynShiftPoint(DynChunkFirstRow(part).start,
										DynChunkFirstRow(chunk).start, chunk->place));
	}
	DynCommitEdit(storage, manifest);
	DynProgressEnd();
}

void
DynRepairChunk(const DynRepair *repair, const DynChunk *chunk)
{
	DynStorage *storage = &repair->tablet->storage;
	ChunkRepair self = {.repair = repair,
						.chunk = chunk,
						.blob = DynChunkBlob(storage, chunk, NULL),
						.page_index = PG_UINT64_MAX};
	DynScavenger scavenger = {read_bytes, keep_version, lose_keys, &self};

	DynEnterJobContext();
	if (!repair->is_dry_run)
		self.writer = DynRunWriterCreate(repair->tablet, DYN_ORIGIN_SALVAGE, NULL);
	DynScavengeChunk(&chunk->layout, &scavenger);
	if (self.writer != NULL)
		replace_chunk(storage, chunk, self.writer);
	DynLeaveJobContext();
}

/*
 * Other servers may remember positions that no page tells of any more, so the journal
 * goes on at a timestamp, which no position can have reached.
 */
static void
replace_journal(DynTablet *tablet, const List *writers)
{
	DynPosition position = DynNewTimestamp();
	DynMount *mount = DynLockJournal(tablet);
	DynManifest *manifest = DynBeginEdit(&tablet->storage);
	ListCell *cell;

	foreach (cell, writers)
		(void) DynRunWriterList(lfirst(cell), manifest);
	DynJournalRelease(manifest, position, true);
	DynCommitEdit(&tablet->storage, manifest);
	DynMountAdvance(mount, manifest->flushed);
	LWLockRelease(&mount->journal_lock);
	DynProgressEnd();
}

void
DynRepairJournal(const DynRepair *repair)
{
	DynTablet *tablet = repair->tablet;
	DynStorage *storage = &tablet->storage;
	DynXid frozen = DynWidenXid(storage->rel->rd_rel->relfrozenxid);
	DynPosition sound_end = storage->manifest->flushed;
	DynJournalReader reader;
	DynLoss loss = {0};
	List *writers = NIL;
	bool has_more = true;

	DynEnterJobContext();
	DynJournalReaderInit(&reader, storage, sound_end);
	while (has_more)
	{
		DynStore *store = DynStoreCreate(CurrentMemoryContext, reader.end);

		while (store->memtable->bytes < DynStoreSizeLimit() &&
			   (has_more = DynJournalScavenge(&reader)))
		{
			DynCommit *commit = DynStoreApply(
				store, NULL, storage, DynBufferSlice(&reader.record), reader.start);

			/* In a rebuilt journal: flushed long ago, and unknown to the commit log. */
			if (commit->xid < frozen)
				commit->fate = DYN_FATE_ABORTED;
			if (reader.start == sound_end)
			{
				sound_end = reader.complete;
				loss.since = commit->timestamp;
			}
		}
		if (!repair->is_dry_run)
			writers = lappend(writers, DynWriteCommitted(tablet, store));
		DynMemtableDestroy(store->memtable);
	}

	/* A record can hold any key. */
	repair->report(repair->arg, &loss);
	if (!repair->is_dry_run)
		replace_journal(tablet, writers);
	DynLeaveJobContext();
}

static bool
is_used(const DynExtent *used, int nused, BlockNumber block)
{
	for (int i = 0; i < nused; i++)
	{
		if (block >= used[i].start && block - used[i].start < used[i].count)
			return true;
	}
	return false;
}

void
DynRepairFreePages(DynStorage *storage)
{
	BlockNumber nblocks = RelationGetNumberOfBlocks(storage->rel);
	DynPageLabel label = {.storage_id = storage->id, .kind = DYN_PAGE_BLANK};
	int nused;
	const DynExtent *used = DynUsedExtents(storage, &nused);
	DynRawPage raw;

	for (BlockNumber block = 0; block < nblocks; block++)
	{
		DynPoll();
		DynReadRawPage(storage->rel, block, &raw);
		if (!raw.is_valid && !is_used(used, nused, block))
			DynWritePage(storage->rel, block, &label, DynMakeSlice("", 0), NULL);
	}
}
