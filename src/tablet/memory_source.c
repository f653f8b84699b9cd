/*
 * memory_source.c
 *	  Scans a dynamic store or a write set.
 *
 * It copies a batch of versions at a time and finds its place again by key, so
 * between moves it holds nothing that keeps the store from changing or going.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "src/tablet/source.h"

/* Batches start small, for the sake of LIMIT. */
#define FIRST_BATCH_KEYS 4
#define MAX_BATCH_KEYS 256
#define MAX_BATCH_BYTES ((size_t) 64 * 1024)

typedef struct MemorySource
{
	DynSource source;
	const DynMemtable *memtable;
	DynBuffer position; /* the key that the next batch is sought by */
	bool is_exhausted;
	int batch_keys;
	DynBuffer batch; /* for each version a DynVersion, its key and its value */
	size_t batch_offset;
} MemorySource;

static void
copy_newest_in_view(MemorySource *self, const DynMemEntry *entry)
{
	const DynScanPlan *plan = self->source.plan;
	DynSlice key = DynMemEntryKey(entry);

	for (const DynMemVersion *version = entry->newest; version != NULL;
		 version = version->older)
	{
		DynCandidate candidate;

		DynCandidateInMemory(&candidate, key, version,
							 self->memtable == plan->tablet->own_writes,
							 plan->tablet->storage.manifest->flushed);
		if (DynViewSees(plan->view, &candidate))
		{
			candidate.version.value.size = version->size;
			DynPutBytes(&self->batch, &candidate.version, sizeof(DynVersion));
			DynPutBytes(&self->batch, key.data, key.size);
			DynMemVersionAppendValue(version, &self->batch);
			return;
		}
	}
}

static void
fill_batch(MemorySource *self)
{
	const DynScanPlan *plan = self->source.plan;
	DynMemCursor cursor =
		DynMemtableSeek(self->memtable, DynBufferSlice(&self->position), plan->backward);
	const DynMemEntry *entry;
	int nkeys = 0;

	self->batch.size = self->batch_offset = 0;
	do
	{
		entry = DynMemtableStep(&cursor, plan->backward);
		if (entry == NULL || DynIsPastRange(plan, DynMemEntryKey(entry)))
		{
			self->is_exhausted = true;
			return;
		}
		copy_newest_in_view(self, entry);
	} while (++nkeys < self->batch_keys && self->batch.size < MAX_BATCH_BYTES);

	DynBufferSet(&self->position, DynMemEntryKey(entry));
	if (!plan->backward)
		DynPutByte(&self->position, 0);
	self->batch_keys = Min(self->batch_keys * 4, MAX_BATCH_KEYS);
}

static DynCursorStatus
advance(DynSource *source)
{
	MemorySource *self = (MemorySource *) source;
	const DynScanPlan *plan = source->plan;
	bool is_store = self->memtable != plan->tablet->own_writes;
	DynVersion *version = &source->version;
	const uint8 *start;

	while (self->batch_offset == self->batch.size)
	{
		if (self->is_exhausted)
			return DYN_CURSOR_END;
		CHECK_FOR_INTERRUPTS();
		if (is_store && !DynRelockStores(&plan->stores))
			return DYN_CURSOR_GONE;
		fill_batch(self);
		if (is_store)
			DynUnlockStores(&plan->stores);
	}

	start = self->batch.data + self->batch_offset;
	memcpy(version, start, sizeof(DynVersion));
	version->key.data = start + sizeof(DynVersion);
	version->value.data = version->key.data + version->key.size;
	self->batch_offset += sizeof(DynVersion) + version->key.size + version->value.size;
	return DYN_CURSOR_OK;
}

DynSource *
DynCreateMemorySource(const DynScanPlan *plan)
{
	MemorySource *self = palloc0(sizeof(MemorySource));

	self->source.advance = advance;
	self->source.plan = plan;
	DynBufferInit(&self->position);
	DynBufferInit(&self->batch);
	return &self->source;
}

void
DynOpenMemorySource(DynSource *source, const DynMemtable *memtable)
{
	MemorySource *self = (MemorySource *) source;
	const DynScanPlan *plan = source->plan;

	self->memtable = memtable;
	DynBufferSet(&self->position, plan->backward ? plan->range.upper : plan->range.lower);
	self->is_exhausted = false;
	self->batch_keys = FIRST_BATCH_KEYS;
	self->batch.size = self->batch_offset = 0;
	plan->stats->stores_read++;
}
