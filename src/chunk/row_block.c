/*
 * row_block.c
 *	  Writes and reads the data blocks of a row chunk.
 *
 * A block is its entries, the offset of each run of entries (4 bytes), a base
 * timestamp (8), a base xid (8) and the number of entries (4). If that has its
 * top bit set, the id of a dictionary (8) precedes the base timestamp.
 *
 * An entry is three varints (bytes shared with the key before, size of the rest
 * of the key, size of the body), the rest of the key, and the body. A body is a
 * flags byte, the timestamp, the xid and sequence if flagged, and the value.
 * Timestamp and xid are zigzag varints that count from the block's bases.
 */
#include "postgres.h"

#include "src/chunk/row_block.h"

#define FLAG_HAS_XID 0x40
#define FLAG_HAS_SEQUENCE 0x80

/* A kind that only blocks have: a row whose value is packed. */
#define KIND_PACKED_ROW 4
#define HAS_DICTIONARY ((uint32) 1 << 31)

#define RESTART_WIDTH 4
#define FOOTER_SIZE (sizeof(DynTimestamp) + sizeof(DynXid) + sizeof(uint32))

typedef struct Entry
{
	uint64 shared;
	DynSlice suffix;
	DynSlice body;
} Entry;

void
DynRowBlockBuilderInit(DynRowBlockBuilder *block)
{
	memset(block, 0, sizeof(*block));
	DynBufferInit(&block->bytes);
	DynBufferInit(&block->restarts);
}

void
DynRowBlockStartEntry(DynRowBlockBuilder *block, const DynVersion *version, size_t shared,
					  uint64 dictionary)
{
	uint8 head[1 + 3 * DYN_MAX_VARINT_SIZE];
	uint8 *head_end = head + 1;
	size_t head_size;
	size_t suffix_size;
	uint8 *target;

	if (block->count == 0)
	{
		block->bytes.size = 0;
		block->restarts.size = 0;
		block->base_timestamp = version->timestamp;
		block->base_xid = DYN_NO_XID;
		block->dictionary = 0;
	}
	if (block->count % DYN_RUN_LENGTH == 0)
	{
		DynPutFixed(&block->restarts, block->bytes.size, RESTART_WIDTH);
		shared = 0;
	}
	block->count++;

	head[0] = version->tag;
	if (dictionary != 0)
	{
		block->dictionary = dictionary;
		head[0] |= KIND_PACKED_ROW;
	}
	head_end = DynStoreVarint(
		head_end, DynZigzag((int64) (version->timestamp - block->base_timestamp)));
	if (version->xid != DYN_NO_XID)
	{
		if (block->base_xid == DYN_NO_XID)
			block->base_xid = version->xid;
		head[0] |= FLAG_HAS_XID;
		head_end =
			DynStoreVarint(head_end, DynZigzag((int64) (version->xid - block->base_xid)));
	}
	if (version->sequence != 0)
	{
		head[0] |= FLAG_HAS_SEQUENCE;
		head_end = DynStoreVarint(head_end, version->sequence);
	}
	head_size = head_end - head;
	suffix_size = version->key.size - shared;

	target = DynBufferReserve(&block->bytes, (size_t) 3 * DYN_MAX_VARINT_SIZE +
												 suffix_size + sizeof(head));
	target = DynStoreVarint(target, shared);
	target = DynStoreVarint(target, suffix_size);
	target = DynStoreVarint(target, head_size + version->value.size);
	memcpy(target, version->key.data + shared, suffix_size);
	target += suffix_size;
	/* A copy of constant size needs no call; the excess is overwritten. */
	memcpy(target, head, sizeof(head));
	block->bytes.size = target + head_size - block->bytes.data;
}

DynSlice
DynRowBlockFinish(DynRowBlockBuilder *block)
{
	DynPutBytes(&block->bytes, block->restarts.data, block->restarts.size);
	if (block->dictionary != 0)
	{
		DynPutFixed(&block->bytes, block->dictionary, sizeof(uint64));
		block->count |= HAS_DICTIONARY;
	}
	DynPutFixed(&block->bytes, block->base_timestamp, sizeof(DynTimestamp));
	DynPutFixed(&block->bytes, block->base_xid, sizeof(DynXid));
	DynPutFixed(&block->bytes, block->count, sizeof(uint32));
	block->count = 0;
	return DynBufferSlice(&block->bytes);
}

void
DynRowBlockReaderInit(DynRowBlockReader *reader)
{
	memset(reader, 0, sizeof(*reader));
	DynBufferInit(&reader->key);
	DynBufferInit(&reader->unpacked);
	DynBufferInit(&reader->run.keys);
}

static inline uint32
run_count(const DynRowBlockReader *reader)
{
	return (reader->count - 1) / DYN_RUN_LENGTH + 1;
}

bool
DynRowBlockOpen(DynRowBlockReader *reader, DynSlice bytes)
{
	DynByteReader footer;
	size_t restarts_size;

	if (bytes.size < FOOTER_SIZE)
		return false;
	bytes.size -= FOOTER_SIZE;
	footer = DynMakeByteReader(DynMakeSlice(bytes.data + bytes.size, FOOTER_SIZE));
	reader->base_timestamp = DynGetFixed(&footer, sizeof(DynTimestamp));
	reader->base_xid = DynGetFixed(&footer, sizeof(DynXid));
	reader->count = (uint32) DynGetFixed(&footer, sizeof(uint32));
	reader->dictionary = 0;
	if ((reader->count & HAS_DICTIONARY) != 0 && bytes.size >= sizeof(uint64))
	{
		bytes.size -= sizeof(uint64);
		reader->dictionary = DynLoadFixed(bytes.data + bytes.size, sizeof(uint64));
		reader->count &= ~HAS_DICTIONARY;
	}
	if (reader->count == 0)
		return false;
	restarts_size = (size_t) run_count(reader) * RESTART_WIDTH;
	if (restarts_size > bytes.size)
		return false;
	reader->entries = DynMakeSlice(bytes.data, bytes.size - restarts_size);
	reader->restarts = bytes.data + reader->entries.size;
	reader->run.count = 0;
	return true;
}

/* An offset out of range gives the end of the entries, where reading fails. */
static inline const uint8 *
run_start(const DynRowBlockReader *reader, uint32 run)
{
	size_t offset =
		DynLoadFixed(reader->restarts + (size_t) run * RESTART_WIDTH, RESTART_WIDTH);

	return reader->entries.data + Min(offset, reader->entries.size);
}

static inline const uint8 *
slice_end(DynSlice slice)
{
	return slice.data + slice.size;
}

/* Reads the entry at "start", which follows a key of previous_size bytes. */
static pg_attribute_always_inline bool
read_entry(const DynRowBlockReader *reader, const uint8 *start, size_t previous_size,
		   Entry *entry)
{
	DynByteReader bytes = {start, slice_end(reader->entries), false};
	uint64 suffix_size;
	uint64 body_size;
	uint64 key_size;

	entry->shared = DynGetVarint(&bytes);
	suffix_size = DynGetVarint(&bytes);
	body_size = DynGetVarint(&bytes);
	entry->suffix = DynGetBytes(&bytes, suffix_size);
	entry->body = DynGetBytes(&bytes, body_size);
	key_size = entry->shared + suffix_size;
	return !bytes.failed && entry->shared <= previous_size && key_size > 0 &&
		   key_size <= DYN_MAX_KEY_SIZE;
}

/* Makes current the entry with this body, whose key is already in reader->key. */
static pg_attribute_always_inline bool
read_body(DynRowBlockReader *reader, DynSlice body, DynVersion *version)
{
	DynByteReader bytes = DynMakeByteReader(body);
	uint8 flags = DynGetByte(&bytes);

	reader->next = bytes.end;
	version->key = DynBufferSlice(&reader->key);
	version->tag = flags & DYN_TAG_MASK;
	version->timestamp = reader->base_timestamp + DynUnzigzag(DynGetVarint(&bytes));
	version->xid = (flags & FLAG_HAS_XID)
					   ? reader->base_xid + DynUnzigzag(DynGetVarint(&bytes))
					   : DYN_NO_XID;
	version->sequence = (flags & FLAG_HAS_SEQUENCE) ? DynGetVarint(&bytes) : 0;
	version->value = DynMakeSlice(bytes.next, DynBytesLeft(&bytes));
	reader->packed.data = NULL;
	if ((flags & DYN_TAG_KIND_MASK) == KIND_PACKED_ROW && reader->dictionary != 0)
	{
		version->tag &= ~DYN_TAG_KIND_MASK;
		reader->packed = version->value;
	}
	return !bytes.failed && DynTagKind(version->tag) <= DYN_LAST_VERSION_KIND;
}

/* Finds the last run that starts below the key, or else the first run. */
static bool
find_run(const DynRowBlockReader *reader, DynSlice key, uint32 *run)
{
	uint32 low = 0;
	uint32 high = run_count(reader);

	while (high - low > 1)
	{
		uint32 middle = low + (high - low) / 2;
		Entry entry;

		if (!read_entry(reader, run_start(reader, middle), 0, &entry))
			return false;
		if (DynSliceCompare(entry.suffix, key) < 0)
			low = middle;
		else
			high = middle;
	}
	*run = low;
	return true;
}

/*
 * The keys passed over are never put together. It is enough to know how many
 * bytes the last one had in common with the target: an entry that shares more
 * than that with it is below the target too.
 */
bool
DynRowBlockSeek(DynRowBlockReader *reader, DynSlice key, DynVersion *version)
{
	uint32 run;
	const uint8 *next;
	size_t previous_size = 0;
	size_t matched = 0;

	if (!find_run(reader, key, &run))
		return false;
	next = run_start(reader, run);
	for (uint32 position = run * DYN_RUN_LENGTH; position < reader->count; position++)
	{
		Entry entry;

		if (!read_entry(reader, next, previous_size, &entry))
			return false;
		if (entry.shared <= matched)
		{
			DynSlice rest =
				DynMakeSlice(key.data + entry.shared, key.size - entry.shared);
			size_t common = DynCommonPrefix(entry.suffix, rest);

			if (common == rest.size || (common < entry.suffix.size &&
										entry.suffix.data[common] > rest.data[common]))
			{
				reader->position = position;
				DynBufferSet(&reader->key, DynMakeSlice(key.data, entry.shared));
				DynPutBytes(&reader->key, entry.suffix.data, entry.suffix.size);
				return read_body(reader, entry.body, version);
			}
			matched = entry.shared + common;
		}
		previous_size = entry.shared + entry.suffix.size;
		next = slice_end(entry.body);
	}
	reader->position = reader->count;
	return true;
}

bool
DynRowBlockNext(DynRowBlockReader *reader, DynVersion *version)
{
	Entry entry;

	Assert(reader->position + 1 < reader->count);
	if (++reader->position % DYN_RUN_LENGTH == 0)
	{
		/* This lets a forward scan vouch for what seeks rely on. */
		if (reader->next != run_start(reader, reader->position / DYN_RUN_LENGTH))
			return false;
		reader->key.size = 0;
	}
	if (!read_entry(reader, reader->next, reader->key.size, &entry))
		return false;
	reader->key.size = entry.shared;
	DynPutBytes(&reader->key, entry.suffix.data, entry.suffix.size);
	return read_body(reader, entry.body, version);
}

/* Decodes the run of an entry, as far as that entry. */
static bool
decode_run(DynRowBlockReader *reader, uint32 position)
{
	DynDecodedRun *run = &reader->run;
	const uint8 *next = run_start(reader, position / DYN_RUN_LENGTH);
	size_t previous_size = 0;

	run->first = position - position % DYN_RUN_LENGTH;
	run->keys.size = 0;
	for (run->count = 0; run->first + run->count <= position; run->count++)
	{
		Entry entry;
		size_t key_size;
		uint8 *key;

		if (!read_entry(reader, next, previous_size, &entry))
			return false;
		key_size = entry.shared + entry.suffix.size;
		key = DynBufferReserve(&run->keys, key_size);
		memcpy(key, key - previous_size, entry.shared);
		memcpy(key + entry.shared, entry.suffix.data, entry.suffix.size);
		run->keys.size += key_size;
		run->key_starts[run->count + 1] = run->keys.size;
		run->bodies[run->count] = entry.body;
		previous_size = key_size;
		next = slice_end(entry.body);
	}
	return true;
}

bool
DynRowBlockMoveTo(DynRowBlockReader *reader, uint32 position, DynVersion *version)
{
	DynDecodedRun *run = &reader->run;
	uint32 i = position % DYN_RUN_LENGTH;

	Assert(position < reader->count);
	if ((run->first != position - i || i >= run->count) && !decode_run(reader, position))
		return false;
	reader->position = position;
	DynBufferSet(&reader->key, DynMakeSlice(run->keys.data + run->key_starts[i],
											run->key_starts[i + 1] - run->key_starts[i]));
	return read_body(reader, run->bodies[i], version);
}

DynCursorStatus
DynRowBlockLoad(DynRowBlockReader *reader, DynDictionaryFetch fetch, void *arg,
				DynVersion *version)
{
	DynDictionary dictionary;

	if (likely(reader->packed.data == NULL))
		return DYN_CURSOR_OK;
	if (!fetch(arg, reader->dictionary, &dictionary))
		return DYN_CURSOR_GONE;
	reader->unpacked.size = 0;
	if (!DynUnpack(&dictionary, reader->packed, &reader->unpacked))
		return DYN_CURSOR_DAMAGED;
	version->value = DynBufferSlice(&reader->unpacked);
	return DYN_CURSOR_OK;
}
