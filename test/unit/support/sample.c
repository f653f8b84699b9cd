/*
 * sample.c
 *	  Makes and reads chunks for the tests.
 */
#include "postgres.h"

#include "port/pg_bswap.h"

#include "src/chunk/filter.h"
#include "test/unit/support/sample.h"
#include "test/unit/support/unit.h"

#define HEADER_OR_FOOTER 32

void
SampleSink(void *arg, DynSlice bytes)
{
	DynPutBytes(arg, bytes.data, bytes.size);
}

Sample *
SampleBuild(DynVersion *versions, int count, DynChunkFormat format)
{
	Sample *sample = palloc0(sizeof(Sample));
	DynChunkBuilder *builder = DynChunkBuilderCreate(&format, SampleSink, &sample->bytes);

	sample->versions = versions;
	sample->count = count;
	sample->dictionary = format.dictionary;
	DynBufferInit(&sample->bytes);
	for (int i = 0; i < count; i++)
		DynChunkBuilderAdd(builder, &versions[i]);
	DynChunkBuilderFinish(builder, &sample->layout);
	CHECK(sample->layout.size == sample->bytes.size);
	return sample;
}

static DynSlice
random_bytes(size_t common, size_t varying, int alphabet)
{
	uint8 *bytes = palloc(common + varying);

	memset(bytes, 'p', common);
	UnitRandomFill(bytes + common, varying, alphabet);
	return DynMakeSlice(bytes, common + varying);
}

static int
compare_keys(const void *a, const void *b)
{
	return DynSliceCompare(((const DynVersion *) a)->key, ((const DynVersion *) b)->key);
}

static uint64
random_or_zero(void)
{
	return UnitRandomBelow(2) ? UnitRandomMagnitude() : 0;
}

Sample *
SampleRandom(int max_count)
{
	static const int alphabets[] = {2, 3, 256};
	static const size_t prefixes[] = {0, 0, 0, 7, 200, DYN_MAX_KEY_SIZE - 2};
	static const size_t key_sizes[] = {1, 2, 5, 20};
	static const size_t value_sizes[] = {1, 10, 300};
	static const uint32 block_sizes[] = {1, 64, 256, 1024, 4096, 65536};
	int alphabet = PICK(alphabets);
	size_t prefix = PICK(prefixes);
	size_t key_size = PICK(key_sizes);
	size_t value_size = PICK(value_sizes);
	int count =
		1 + (int) UnitRandomBelow(prefix > 1000 ? Min(max_count, 100) : max_count);
	DynVersion *versions = palloc(sizeof(DynVersion) * count);
	DynChunkFormat format = {.level = 1};

	format.codec = (DynCodec) UnitRandomBelow(DYN_CODEC_ZSTD + 1);
	format.block_size = PICK(block_sizes);
	key_size = Min(key_size, DYN_MAX_KEY_SIZE - prefix);
	for (int i = 0; i < count; i++)
	{
		DynVersion *version = &versions[i];
		size_t value_limit = UnitRandomBelow(200) == 0 ? 10000 : value_size;

		version->key = random_bytes(prefix, 1 + UnitRandomBelow(key_size), alphabet);
		version->value = random_bytes(0, UnitRandomBelow(value_limit), alphabet);
		version->timestamp = random_or_zero();
		version->xid = random_or_zero();
		version->sequence = random_or_zero();
		version->tag = UnitRandom() & DYN_TAG_MASK & ~DYN_TAG_KIND_MASK;
		version->tag |= UnitRandomBelow(DYN_LAST_VERSION_KIND + 1);
	}
	qsort(versions, count, sizeof(DynVersion), compare_keys);
	return SampleBuild(versions, count, format);
}

DynVersion *
SampleEvenKeys(int count)
{
	DynVersion *versions = palloc0(sizeof(DynVersion) * count);
	uint64 *keys = palloc(sizeof(uint64) * count);

	for (int i = 0; i < count; i++)
	{
		keys[i] = pg_hton64((uint64) i * 2);
		versions[i].key = DynMakeSlice(&keys[i], sizeof(uint64));
		versions[i].value = DynMakeSlice("twenty bytes of text", 20);
		versions[i].timestamp = UINT64CONST(1) << 60;
	}
	return versions;
}

DynSlice
SampleNearKey(const Sample *sample)
{
	DynSlice key = sample->versions[UnitRandomBelow(sample->count)].key;
	size_t kept = key.size - UnitRandomBelow(Min(key.size, 2) + 1);
	size_t added = UnitRandomBelow(3);
	uint8 *bytes = palloc(kept + added);

	memcpy(bytes, key.data, kept);
	UnitRandomFill(bytes + kept, added, 4);
	return DynMakeSlice(bytes, kept + added);
}

bool
SampleFetch(void *arg, DynBlockRef block, bool is_index, DynBuffer *decoded)
{
	Sample *sample = arg;
	DynBuffer whole;

	CHECK(block.offset < sample->bytes.size);
	CHECK(block.size <= sample->bytes.size - block.offset);
	if (is_index)
		sample->index_fetches++;
	else
		sample->data_fetches++;

	DynBufferFree(decoded);
	whole = *decoded;
	if (sample->gone ||
		DynDecodeBlock(DynMakeSlice(sample->bytes.data + block.offset, block.size),
					   block.offset, &whole) != NULL)
		return false;
	if (sample->tamper != NULL)
		sample->tamper(block, &whole);
	decoded->data =
		memcpy(MemoryContextAlloc(decoded->context, whole.size), whole.data, whole.size);
	decoded->size = decoded->capacity = whole.size;
	DynBufferFree(&whole);
	return true;
}

void
SampleScramble(DynBlockRef block, DynBuffer *decoded)
{
	for (uint64 left = UnitRandomBelow(3); left > 0 && decoded->size > 0; left--)
	{
		size_t near = UnitRandomBelow(Min(decoded->size, HEADER_OR_FOOTER));
		size_t places[] = {near, decoded->size - 1 - near,
						   UnitRandomBelow(decoded->size)};
		size_t at = places[UnitRandomBelow(lengthof(places))];

		if (UnitRandomBelow(10) == 0)
			decoded->size = at;
		else if (UnitRandomBelow(2) == 0)
			decoded->data[at] ^= 1 << UnitRandomBelow(8);
		else
			UnitRandomFill(decoded->data + at, Min(decoded->size - at, 1 + near % 12), 2);
	}
}

bool
SampleFetchDictionary(void *arg, uint64 id, DynDictionary *dictionary)
{
	const Sample *sample = arg;

	if (sample->dictionary == NULL || sample->dictionary->id != id)
		return false;
	*dictionary = *sample->dictionary;
	return true;
}

DynChunkCursor *
SampleCursor(Sample *sample)
{
	DynChunkAccess access = {SampleFetch, SampleFetchDictionary, sample, &sample->counts};
	DynChunkCursor *cursor = DynChunkCursorCreate(&access);

	DynChunkCursorOpen(cursor, &sample->layout);
	return cursor;
}

bool
SampleMayHold(Sample *sample, DynSlice key)
{
	uint64 hash = DynHashKey(key);
	uint32 line_offset;
	DynBlockRef block = DynFilterBlock(
		&sample->layout, DynFilterLocate(&sample->layout, hash, &line_offset));
	DynBuffer decoded;
	bool matches;

	DynBufferInit(&decoded);
	CHECK(SampleFetch(sample, block, true, &decoded));
	CHECK(decoded.size == DYN_FILTER_BLOCK_SIZE);
	matches = DynFilterLineMatches(decoded.data + line_offset, hash);
	DynBufferFree(&decoded);
	return matches;
}

void
SampleExpect(const Sample *sample, DynChunkCursor *cursor, int position,
			 DynCursorStatus status, DynVersion *version)
{
	if (position < 0 || position >= sample->count)
	{
		CHECK(status == DYN_CURSOR_END);
		return;
	}
	CHECK(status == DYN_CURSOR_OK);
	if (DynTagKind(version->tag) == DYN_VERSION_ROW)
		CHECK(DynChunkCursorLoad(cursor, version) == DYN_CURSOR_OK);
	CHECK(SampleVersionsMatch(&sample->versions[position], version));
}

bool
SampleVersionsMatch(const DynVersion *a, const DynVersion *b)
{
	return DynSliceEqual(a->key, b->key) && DynSliceEqual(a->value, b->value) &&
		   a->timestamp == b->timestamp && a->xid == b->xid &&
		   a->sequence == b->sequence && a->tag == b->tag;
}

void
SampleExpectScans(Sample *sample)
{
	DynChunkCursor *cursor = SampleCursor(sample);
	DynSlice edge = DynMakeSlice(NULL, 0);
	DynVersion version;

	SampleExpect(sample, cursor, 0, DynChunkCursorSeek(cursor, edge, &version), &version);
	for (int i = 1; i <= sample->count; i++)
		SampleExpect(sample, cursor, i, DynChunkCursorNext(cursor, &version), &version);

	SampleExpect(sample, cursor, sample->count - 1,
				 DynChunkCursorSeekBefore(cursor, edge, &version), &version);
	for (int i = sample->count - 2; i >= -1; i--)
		SampleExpect(sample, cursor, i, DynChunkCursorPrev(cursor, &version), &version);
}
