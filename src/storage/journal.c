/*
 * journal.c
 *	  An append-only sequence of records in the pages of a storage relation.
 *
 * A record is cut into one fragment a page. A fragment starts with a CRC-32C of
 * the rest of it (4 bytes), its length (2) and flags (1). WAL keeps fragments
 * in order, so a crash can only leave a record without its last ones.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_crc32c.h"

#include "src/runtime/fault.h"
#include "src/storage/journal.h"

#define CHECKSUM_SIZE 4
#define FRAGMENT_HEADER_SIZE 7
#define FRAGMENT_FIRST 0x01
#define FRAGMENT_LAST 0x02

/* The journal doubles, between these bounds, so that small tables stay small. */
#define MIN_EXTENT_PAGES 2
#define MAX_EXTENT_PAGES 512
#define MAX_EXTENT_PIECES 4

/* Moves past the end of a page that has no room for another fragment. */
static DynPosition
skip_padding(DynPosition position)
{
	size_t room = DYN_PAGE_CAPACITY - position % DYN_PAGE_CAPACITY;

	return room > FRAGMENT_HEADER_SIZE ? position : position + room;
}

static DynPageLabel
page_label(const DynStorage *storage, DynPosition position)
{
	return (DynPageLabel){storage->id, position / DYN_PAGE_CAPACITY, 0, DYN_PAGE_JOURNAL};
}

static BlockNumber
page_block(const DynManifest *manifest, DynPosition position)
{
	return DynExtentBlock(manifest->journal, manifest->njournal,
						  position / DYN_PAGE_CAPACITY - manifest->journal_first_page);
}

static pg_crc32c
checksum_fragment(const uint8 *fragment, size_t length)
{
	pg_crc32c checksum;

	INIT_CRC32C(checksum);
	COMP_CRC32C(checksum, fragment + CHECKSUM_SIZE,
				FRAGMENT_HEADER_SIZE - CHECKSUM_SIZE + length);
	FIN_CRC32C(checksum);
	return checksum;
}

void
DynJournalDamaged(const DynStorage *storage, DynPosition position)
{
	ereport(ERROR,
			(errcode(ERRCODE_DATA_CORRUPTED),
			 errmsg("the journal of dynamic table \"%s\" is damaged in block %u",
					DynTableName(storage), page_block(storage->manifest, position)),
			 errhint(DYN_DAMAGE_HINT)));
}

/* Gives the journal its blocks up to the one that holds "last". */
static void
make_room(DynStorage *storage, DynPosition last)
{
	DynManifest *manifest;
	DynExtent *added;
	uint64 present;
	uint64 missing;
	int nadded;

	DynStorageRefresh(storage);
	if (page_block(storage->manifest, last) != InvalidBlockNumber)
		return;

	manifest = DynBeginEdit(storage);
	present = DynCountBlocks(manifest->journal, manifest->njournal);
	missing = last / DYN_PAGE_CAPACITY + 1 - manifest->journal_first_page - present;
	manifest->journal = repalloc(
		manifest->journal, (manifest->njournal + MAX_EXTENT_PIECES) * sizeof(DynExtent));
	added = manifest->journal + manifest->njournal;
	nadded = DynReserveBlocks(
		storage, Max(missing, Min(Max(present, MIN_EXTENT_PAGES), MAX_EXTENT_PAGES)),
		MAX_EXTENT_PIECES, added);
	manifest->njournal += nadded;
	DynCommitEdit(storage, manifest);
}

static void
write_fragment(DynStorage *storage, DynPosition position, DynSlice fragment)
{
	BlockNumber block = page_block(storage->manifest, position);
	DynPageLabel label = page_label(storage, position);
	size_t offset = position % DYN_PAGE_CAPACITY;
	DynSlice payload = {0};
	Buffer buffer;

	if (offset == 0)
	{
		DynEnsureBlocks(storage->rel, block + 1);
		DynWritePage(storage->rel, block, &label, fragment, NULL);
		return;
	}

	buffer =
		DynLockPage(storage->rel, block, &label, BUFFER_LOCK_EXCLUSIVE, NULL, &payload);
	if (payload.size != offset)
	{
		if (BufferIsValid(buffer))
			UnlockReleaseBuffer(buffer);
		DynJournalDamaged(storage, position);
	}
	DynAppendToPage(storage->rel, buffer, fragment);
	UnlockReleaseBuffer(buffer);
}

void
DynJournalAppend(DynStorage *storage, DynPosition *tail, DynSlice record)
{
	uint8 fragment[DYN_PAGE_CAPACITY];
	size_t max_fragments = record.size / (DYN_PAGE_CAPACITY - FRAGMENT_HEADER_SIZE) + 2;
	size_t done = 0;

	make_room(storage, *tail + record.size + max_fragments * FRAGMENT_HEADER_SIZE);
	while (done < record.size)
	{
		size_t room =
			DYN_PAGE_CAPACITY - *tail % DYN_PAGE_CAPACITY - FRAGMENT_HEADER_SIZE;
		size_t length = Min(record.size - done, room);

		if (done > 0)
			DynFaultPoint("journal_mid_record");

		DynStoreFixed(fragment + CHECKSUM_SIZE, length, 2);
		fragment[FRAGMENT_HEADER_SIZE - 1] =
			(done == 0 ? FRAGMENT_FIRST : 0) |
			(done + length == record.size ? FRAGMENT_LAST : 0);
		memcpy(fragment + FRAGMENT_HEADER_SIZE, record.data + done, length);
		DynStoreFixed(fragment, checksum_fragment(fragment, length), CHECKSUM_SIZE);

		write_fragment(storage, *tail,
					   DynMakeSlice(fragment, FRAGMENT_HEADER_SIZE + length));
		*tail = skip_padding(*tail + FRAGMENT_HEADER_SIZE + length);
		done += length;
	}
}

void
DynJournalReaderInit(DynJournalReader *reader, DynStorage *storage, DynPosition position)
{
	reader->storage = storage;
	reader->is_thorough = false;
	reader->start = reader->complete = reader->end = position;
	DynBufferInit(&reader->record);
}

static Buffer
lock_page(const DynStorage *storage, DynPosition position, DynSlice *payload)
{
	BlockNumber block = page_block(storage->manifest, position);
	DynPageLabel label = page_label(storage, position);

	/* A page gets its block when it is first written. */
	if (block == InvalidBlockNumber || !DynHasBlocks(storage->rel, block + 1))
		return InvalidBuffer;
	return DynLockPage(storage->rel, block, &label, BUFFER_LOCK_SHARE, NULL, payload);
}

static bool
is_written(const DynStorage *storage, DynPosition position)
{
	DynSlice payload;
	Buffer buffer = lock_page(storage, position, &payload);

	if (!BufferIsValid(buffer))
		return false;
	UnlockReleaseBuffer(buffer);
	return payload.size > position % DYN_PAGE_CAPACITY;
}

/* The flags of the fragment at this offset of a page, or -1 if it is not sound. */
static int
parse_fragment(DynSlice payload, size_t offset, DynSlice *data)
{
	DynByteReader bytes = DynMakeByteReader(payload);
	uint64 checksum;
	uint64 length;
	int flags;

	(void) DynGetBytes(&bytes, offset);
	checksum = DynGetFixed(&bytes, CHECKSUM_SIZE);
	length = DynGetFixed(&bytes, 2);
	flags = DynGetByte(&bytes);
	*data = DynGetBytes(&bytes, length);
	return !bytes.failed && length > 0 &&
				   checksum == checksum_fragment(payload.data + offset, length)
			   ? flags
			   : -1;
}

/* False if the fragment is not sound, or continues no record. */
static bool
take_fragment(DynJournalReader *reader, int flags, DynSlice data)
{
	if (flags < 0 || (!(flags & FRAGMENT_FIRST) && reader->end == reader->complete))
		return false;
	if (flags & FRAGMENT_FIRST)
	{
		reader->record.size = 0;
		reader->start = reader->complete = reader->end;
	}
	DynPutBytes(&reader->record, data.data, data.size);
	reader->end = skip_padding(reader->end + FRAGMENT_HEADER_SIZE + data.size);
	return true;
}

/* Adds the next fragment to the record and returns its flags, or -1 at the end. */
static int
read_fragment(DynJournalReader *reader)
{
	size_t offset = reader->end % DYN_PAGE_CAPACITY;
	DynSlice payload;
	Buffer buffer = lock_page(reader->storage, reader->end, &payload);
	DynSlice data;
	int flags;
	bool is_sound;

	if (!BufferIsValid(buffer))
		return -1;
	if (payload.size == offset)
	{
		UnlockReleaseBuffer(buffer);
		return -1;
	}

	flags = parse_fragment(payload, offset, &data);
	is_sound = take_fragment(reader, flags, data);
	UnlockReleaseBuffer(buffer);

	if (!is_sound)
		DynJournalDamaged(reader->storage, reader->end);
	return flags;
}

/* One past the last position that the journal has a block for. */
static DynPosition
journal_limit(const DynManifest *manifest)
{
	return (manifest->journal_first_page +
			DynCountBlocks(manifest->journal, manifest->njournal)) *
		   DYN_PAGE_CAPACITY;
}

/* Lost pages would look like the end, and silently drop the commits after them. */
static void
check_end(const DynJournalReader *reader)
{
	DynPosition page = (reader->end / DYN_PAGE_CAPACITY + 1) * DYN_PAGE_CAPACITY;
	DynPosition limit =
		reader->is_thorough ? journal_limit(reader->storage->manifest) : page + 1;

	while (page < limit && !is_written(reader->storage, page))
		page += DYN_PAGE_CAPACITY;

	/* In this order: an append may be under way, and so may a flush. */
	if (page < limit && !is_written(reader->storage, reader->end) &&
		DynStorageIsCurrent(reader->storage))
		DynJournalDamaged(reader->storage, reader->end);
}

bool
DynJournalNext(DynJournalReader *reader)
{
	for (;;)
	{
		int flags = read_fragment(reader);

		if (flags < 0)
		{
			check_end(reader);
			return false;
		}
		if (flags & FRAGMENT_LAST)
		{
			reader->complete = reader->end;
			return true;
		}
	}
}

bool
DynJournalScavenge(DynJournalReader *reader)
{
	const DynStorage *storage = reader->storage;
	DynPosition limit = journal_limit(storage->manifest);
	DynRawPage raw;

	while (reader->end < limit)
	{
		DynPageLabel label = page_label(storage, reader->end);
		DynPosition page_end = (label.owner + 1) * DYN_PAGE_CAPACITY;

		CHECK_FOR_INTERRUPTS();
		DynReadRawPage(storage->rel, page_block(storage->manifest, reader->end), &raw);
		if (memcmp(&raw.label, &label, sizeof(label)) != 0)
			reader->complete = reader->end = page_end;

		while (reader->end < page_end)
		{
			DynSlice data;
			int flags = parse_fragment(DynMakeSlice(raw.payload, DYN_PAGE_CAPACITY),
									   reader->end % DYN_PAGE_CAPACITY, &data);

			if (!take_fragment(reader, flags, data))
				reader->complete = ++reader->end;
			else if (flags & FRAGMENT_LAST)
			{
				reader->complete = reader->end;
				return true;
			}
		}
	}
	return false;
}

void
DynJournalRelease(DynManifest *manifest, DynPosition position, bool is_tail)
{
	manifest->flushed = position;
	if (is_tail)
	{
		manifest->journal_first_page = DynPagesFor(position);
		manifest->flushed = manifest->journal_first_page * DYN_PAGE_CAPACITY;
		manifest->njournal = 0;
	}

	while (manifest->njournal > 0 &&
		   manifest->journal_first_page + manifest->journal->count <=
			   position / DYN_PAGE_CAPACITY)
	{
		manifest->journal_first_page += manifest->journal->count;
		memmove(manifest->journal, manifest->journal + 1,
				--manifest->njournal * sizeof(DynExtent));
	}
}
