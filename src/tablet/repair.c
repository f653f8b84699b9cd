/*
 * repair.c
 *	  Replaces a damaged chunk or journal with what can be read of it.
 */
#include "postgres.h"

#include "nodes/pg_list.h"

#include "src/chunk/scavenge.h"
#include "src/runtime/progress.h"
#include "src/runtime/wait.h"
#include "src/storage/annex.h"
#include "src/storage/lease.h"
#include "src/tablet/fetcher.h"
#include "src/tablet/flush.h"
#include "src/tablet/job.h"
#include "src/tablet/log_edit.h"
#include "src/tablet/log_key.h"
#include "src/tablet/repair.h"

/* Reads one chunk at a time, past the buffers. */
typedef struct RawReader
{
	DynBlob blob;
	DynPageLabel wanted; /* the label that "page" was read for */
	DynRawPage page;
} RawReader;

typedef struct ChunkRepair
{
	const DynRepair *repair;
	const DynChunk *chunk;
	DynRunWriter *writer; /* NULL in a dry run */
	RawReader reader;

	RawReader annex_reader;
	DynHunkResolver hunks;
	DynBuffer stored;
	DynBuffer dictionary;
	uint64 lost_dictionary; /* the last that could not be read */

	/* Losses with no version between them are reported as one. */
	bool has_loss;
	DynBuffer first_lost;
	DynBuffer last_lost;
} ChunkRepair;

static void
load_page(RawReader *self, const DynPageLabel *label)
{
	DynPoll();
	DynReadRawPage(self->blob.rel,
				   DynExtentBlock(self->blob.extents, self->blob.nextents, label->index),
				   &self->page);

	/* Another chunk's block at the same offset would pass its checksum. */
	if (memcmp(&self->page.label, label, sizeof(*label)) != 0)
		memset(self->page.payload, 0, DYN_PAGE_CAPACITY);
	self->wanted = *label;
}

static void
read_raw(void *arg, uint64 offset, size_t size, DynBuffer *bytes)
{
	RawReader *self = arg;
	DynPageLabel label = self->blob.label;

	for (bytes->size = 0; bytes->size < size;)
	{
		size_t start = (offset + bytes->size) % DYN_PAGE_CAPACITY;

		label.index = (uint32) ((offset + bytes->size) / DYN_PAGE_CAPACITY);
		if (label.index != self->wanted.index || label.owner != self->wanted.owner)
			load_page(self, &label);
		DynPutBytes(bytes, self->page.payload + start,
					Min(size - bytes->size, DYN_PAGE_CAPACITY - start));
	}
}

static void
read_bytes(void *arg, uint64 offset, size_t size, DynBuffer *bytes)
{
	read_raw(&((ChunkRepair *) arg)->reader, offset, size, bytes);
}

static bool
read_annex_block(ChunkRepair *self, uint64 id, uint64 offset, DynBuffer *decoded)
{
	const DynStorage *storage = &self->repair->tablet->storage;
	const DynChunk *annex = DynFindAnnex(storage->manifest, id);
	RawReader *reader = &self->annex_reader;

	if (annex == NULL || offset >= annex->layout.size)
		return false;
	reader->blob = DynChunkBlob(storage, annex, NULL);
	read_raw(reader, offset,
			 DynMeasureBlock(read_raw, reader, offset, annex->layout.size, &self->stored),
			 &self->stored);
	return DynDecodeBlock(DynBufferSlice(&self->stored), offset, decoded) == NULL;
}

static bool
read_hunk(void *arg, const DynReference *reference, DynBuffer *decoded)
{
	return read_annex_block(arg, reference->chunk, reference->block.offset, decoded);
}

static bool
read_dictionary(void *arg, uint64 id, DynDictionary *dictionary)
{
	ChunkRepair *self = arg;

	*dictionary = DynNameDictionary(self->repair->tablet, id);
	if (DynIsDigested(dictionary))
		return true;
	if (id == self->lost_dictionary || !read_annex_block(self, id, 0, &self->dictionary))
	{
		self->lost_dictionary = id;
		return false;
	}
	dictionary->bytes = DynBufferSlice(&self->dictionary);
	return true;
}

static void
lose_keys(void *arg, DynSlice first, DynSlice last)
{
	ChunkRepair *self = arg;

	if (!self->has_loss)
		DynBufferSet(&self->first_lost, first);
	DynBufferSet(&self->last_lost, last.size > 0 ? last : DynChunkMaxKey(self->chunk));
	self->has_loss = true;
}

static void
report_loss(ChunkRepair *self)
{
	const DynChunk *chunk = self->chunk;
	DynLoss loss = {chunk->id, DynBufferSlice(&self->first_lost),
					DynBufferSlice(&self->last_lost), chunk->min_timestamp};

	if (DynSliceCompare(loss.first, chunk->range.lower) < 0)
		loss.first = chunk->range.lower;
	if (chunk->clipped && DynSliceCompare(loss.last, chunk->range.upper) >= 0)
		loss.last = DynChunkMaxKey(chunk);
	if (self->has_loss && !DynChunkIsStray(chunk) &&
		DynSliceCompare(loss.first, loss.last) <= 0)
		self->repair->report(self->repair->arg, &loss);
	self->has_loss = false;
}

static DynHunkChoice
choose_unless_gone(const void *arg, const DynReference *reference)
{
	const DynShape *shape = arg;

	return reference->column < shape->ncolumns &&
				   shape->columns[reference->column].is_gone
			   ? DYN_HUNK_DROP
			   : DYN_HUNK_FETCH;
}

static void
keep_version(void *arg, const DynVersion *found)
{
	ChunkRepair *self = arg;
	const DynChunk *chunk = self->chunk;
	const DynShape *shape = self->repair->tablet->options.format.shape;
	DynVersion version = *found;

	if (DynTagKind(version.tag) == DYN_VERSION_LOCK ||
		DynSliceCompare(version.key, chunk->range.lower) < 0 ||
		(chunk->clipped && DynSliceCompare(version.key, chunk->range.upper) >= 0))
		return;

	/* The new chunks must refer to no annex of the old. */
	if (shape != NULL && DynTagKind(version.tag) == DYN_VERSION_ROW &&
		DynRowHasReferences(version.value) &&
		DynResolveHunks(&self->hunks, shape, choose_unless_gone, shape, &version.value) !=
			DYN_CURSOR_OK)
	{
		lose_keys(self, version.key, version.key);
		return;
	}
	if (self->has_loss)
		report_loss(self);
	if (self->writer == NULL)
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
						.reader.blob = DynChunkBlob(storage, chunk, NULL)};
	DynScavenger scavenger = {read_bytes, read_dictionary, keep_version, lose_keys,
							  &self};

	DynEnterJobContext();
	DynHunkResolverInit(&self.hunks, read_hunk, read_dictionary, &self);
	DynBufferInit(&self.stored);
	DynBufferInit(&self.dictionary);
	DynBufferInit(&self.first_lost);
	DynBufferInit(&self.last_lost);
	if (!repair->is_dry_run)
		self.writer = DynRunWriterCreate(repair->tablet, DYN_ORIGIN_SALVAGE, NULL);
	DynScavengeChunk(&chunk->layout, &scavenger);
	report_loss(&self);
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
			DynSlice record = DynBufferSlice(&reader.record);
			DynCommit *commit;

			if (!DynRecordIsSound(record))
				continue;
			commit = DynStoreApply(store, NULL, storage, record, reader.start);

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

void
DynRetireDictionary(DynStorage *storage, uint64 id)
{
	DynManifest *manifest = DynBeginEdit(storage);

	DynFindAnnex(manifest, id)->is_current = false;
	DynCommitEdit(storage, manifest);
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
