/*
 * journal.c
 *	  Fuzzes the journal: the fragments in its pages, and the records that they make up.
 */
#include "postgres.h"

#include "port/pg_crc32c.h"

#include "src/chunk/filter.h"
#include "src/tablet/log_store.h"
#include "test/fuzz/fuzz.h"

#define PAGES 3
#define CHECKSUM_SIZE 4
#define FRAGMENT_HEADER_SIZE 7
#define FIRST 0x01
#define LAST 0x02

/* A fragment's part is a byte of these, its flags and its data. */
#define FILLS_PAGE 0x01
#define ENDS_PAGE 0x02
#define LOSES_PAGE 0x04
#define HAS_WRONG_CHECKSUM 0x08
#define SIZE_ERROR_SHIFT 4

static DynStorage *storage;

static void
check_entry(const DynMemtable *memtable, const DynMemEntry *entry)
{
	DynSlice key = DynMemEntryKey(entry);
	DynBuffer scratch = {.context = CurrentMemoryContext};

	CHECK(key.size > 0 && key.size <= DYN_MAX_KEY_SIZE);
	CHECK(DynMemtableFind(memtable, key, DynHashKey(key)) == entry->newest);
	for (const DynMemVersion *version = entry->newest; version != NULL;
		 version = version->older)
	{
		CHECK(DynTagKind(version->tag) <= DYN_LAST_VERSION_KIND);
		FuzzTouch(DynMemVersionValue(version, &scratch));
	}
}

/* Readers of a log look its rows up by number, and count on finding them. */
static void
check_spans(const DynMemtable *memtable, const DynLogCommit *commit)
{
	for (const DynLogSpan *span = commit->spans; span != NULL; span = span->next)
	{
		DynLogPoint end = DynMemtableLogEnd(memtable, span->log);

		CHECK(span->log >= 0 && span->log < DYN_MAX_LOGS);
		CHECK(span->start.row < span->end.row && span->end.row <= end.row);
		CHECK(DynSearchLogStore(memtable, span->log, (DynLogPoint){0}, end,
								commit->base.position, DYN_NO_TIMESTAMP)
				  .row <= span->start.row);
	}
}

static void
check_store(const DynStore *store, bool is_log)
{
	DynMemCursor cursor = DynMemtableSeek(store->memtable, DynMakeSlice(NULL, 0), false);
	DynSlice previous = DynMakeSlice(NULL, 0);
	const DynMemEntry *entry;

	while ((entry = DynMemtableStep(&cursor, false)) != NULL)
	{
		CHECK(DynSliceCompare(previous, DynMemEntryKey(entry)) < 0);
		previous = DynMemEntryKey(entry);
		check_entry(store->memtable, entry);
	}
	for (const DynCommit *commit = store->last_commit; commit != NULL && is_log;
		 commit = commit->previous)
		check_spans(store->memtable, (const DynLogCommit *) commit);
}

static bool
apply_records(FuzzInput *input, bool is_log)
{
	DynStore *store = DynStoreCreate(CurrentMemoryContext, 0);
	DynManifest manifest = *storage->manifest;
	DynStorage table = *storage;

	manifest.logs.count = is_log ? 2 : 0;
	table.manifest = &manifest;
	for (int i = 0; i < input->count; i++)
		CHECK(DynStoreApply(store, NULL, &table, input->parts[i], i)->timestamp ==
			  DynRecordTimestamp(input->parts[i]));
	check_store(store, is_log);
	return true;
}

static bool
apply_writes(FuzzInput *input)
{
	return apply_records(input, false);
}

static bool
apply_appends(FuzzInput *input)
{
	return apply_records(input, true);
}

/* Returns the part's instructions. */
static uint8
add_fragment(DynBuffer *page, DynSlice part)
{
	DynByteReader reader = DynMakeByteReader(part);
	uint8 instructions = DynGetByte(&reader);
	uint8 flags = DynGetByte(&reader);
	size_t start = page->size;
	size_t room = DYN_PAGE_CAPACITY - start - FRAGMENT_HEADER_SIZE;
	DynSlice data = DynGetBytes(&reader, Min(DynBytesLeft(&reader), room));
	size_t size = (instructions & FILLS_PAGE) != 0 ? room : data.size;
	pg_crc32c checksum;

	DynPutFixed(page, 0, CHECKSUM_SIZE);
	DynPutFixed(page, size + DynUnzigzag(instructions >> SIZE_ERROR_SHIFT), 2);
	DynPutByte(page, flags);
	DynPutBytes(page, data.data, data.size);
	DynExtendWithZeroes(page, start + FRAGMENT_HEADER_SIZE + size);

	INIT_CRC32C(checksum);
	COMP_CRC32C(checksum, page->data + start + CHECKSUM_SIZE,
				page->size - start - CHECKSUM_SIZE);
	FIN_CRC32C(checksum);
	DynStoreFixed(page->data + start, checksum + (instructions & HAS_WRONG_CHECKSUM),
				  CHECKSUM_SIZE);
	return instructions;
}

static void
write_pages(const FuzzInput *input)
{
	const DynManifest *manifest = storage->manifest;
	DynBuffer page = {.context = CurrentMemoryContext};
	int part = 0;

	for (uint64 number = 0; number < PAGES; number++)
	{
		DynPageLabel label = {storage->id, number, 0, DYN_PAGE_JOURNAL};
		uint8 instructions = 0;

		page.size = 0;
		(void) DynBufferReserve(&page, DYN_PAGE_CAPACITY);
		while (part < input->count && (instructions & (ENDS_PAGE | LOSES_PAGE)) == 0 &&
			   page.size + FRAGMENT_HEADER_SIZE < DYN_PAGE_CAPACITY)
			instructions = add_fragment(&page, input->parts[part++]);
		if (page.size == 0 || (instructions & LOSES_PAGE) != 0)
			label.kind = DYN_PAGE_BLANK;
		DynWritePage(storage->rel,
					 DynExtentBlock(manifest->journal, manifest->njournal, number),
					 &label, DynBufferSlice(&page), NULL);
	}
}

static bool
read_records(FuzzInput *input, bool (*next)(DynJournalReader *reader))
{
	DynJournalReader reader;
	DynPosition last = 0;

	DynJournalReaderInit(&reader, storage, 0);
	reader.is_thorough = DynGetByte(&input->header) != 0;
	for (; next(&reader); last = reader.complete)
	{
		CHECK(last <= reader.start && reader.start < reader.complete);
		CHECK(reader.record.size > 0 &&
			  reader.record.size < reader.complete - reader.start);
	}
	return last > 0;
}

static bool
read_pages(FuzzInput *input)
{
	write_pages(input);
	return read_records(input, DynJournalNext);
}

static bool
scavenge_pages(FuzzInput *input)
{
	write_pages(input);
	FlushRelationBuffers(storage->rel);
	return read_records(input, DynJournalScavenge);
}

static void
seed_records(FuzzDecoder decoder, const char *table)
{
	DynStorage *source = &FuzzTabletOf(FuzzOpenTable(table))->storage;
	DynJournalReader reader;

	DynJournalReaderInit(&reader, source, source->manifest->flushed);
	FuzzBeginSeed(decoder);
	while (DynJournalNext(&reader))
		FuzzAddPart(DynBufferSlice(&reader.record));
	CHECK(reader.complete > source->manifest->flushed);
	FuzzSaveSeed();
}

static void
seed_fragments(FuzzDecoder decoder)
{
	static const uint8 fragments[][3] = {{0, FIRST | LAST, 'a'},
										 {FILLS_PAGE, FIRST, 'b'},
										 {0, LAST, 'c'},
										 {0, FIRST, 'd'},
										 {0, FIRST | LAST, 'e'}};

	FuzzBeginSeed(decoder);
	FuzzAddParameter(1, 1);
	for (size_t i = 0; i < lengthof(fragments); i++)
		FuzzAddPart(DynMakeSlice(fragments[i], sizeof(fragments[i])));
	FuzzSaveSeed();
}

static void
prepare(void)
{
	storage = &FuzzTabletOf(FuzzOpenTable("spare_journal"))->storage;
	CHECK(storage->manifest->journal_first_page == 0 &&
		  DynCountBlocks(storage->manifest->journal, storage->manifest->njournal) >=
			  PAGES);
	seed_records(apply_writes, "plain");
	seed_records(apply_writes, "sharded");
	seed_records(apply_appends, "ordered");
	seed_fragments(read_pages);
	seed_fragments(scavenge_pages);
}

static const FuzzDecoder decoders[] = {apply_writes, apply_appends, read_pages,
									   scavenge_pages};

const Fuzzer journal_fuzzer = {"journal", prepare, decoders, lengthof(decoders), NULL};
