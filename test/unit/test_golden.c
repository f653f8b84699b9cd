/*
 * test_golden.c
 *	  Pins the bytes that docs/format-chunks.md describes.
 *
 * Stored chunks depend on them. If a test here fails, raise the format version
 * and keep reading these bytes, rather than changing them.
 */
#include "postgres.h"

#include "src/chunk/filter.h"
#include "test/unit/support/sample.h"
#include "test/unit/support/unit.h"

static const char first_data_block[] =
	"003000003000000005056170706c6520007265640205037269636f7459130000000000e8"
	"030000000000004d00000000000000020000003ab1a1fc49cb7ecf";
static const char second_data_block[] =
	"002d00002d000000070b61707269636f74c00000ac026f72616e67650000000014050000"
	"000000004b0000000000000001000000a815b6f8fcfc3373";
static const char third_data_block[] =
	"002100002100000003036669678200010000000005000000000000000000000000000000"
	"0100000062f2aadd6db381cf";
static const char index_block[] =
	"003e00003e0000030000000000000000000000000000003f00000000000000010000007b"
	"0000000000000009000000ab000000000000000a0000006161707269636f740066b1960e"
	"8e8e655946";
static const char root_block[] =
	"0025000025000044594e430100010001000000ab0000000000000000000000f800000000"
	"000000010000006134ed8614549660ed";

/* Each holds "la" fifty times. A codec's output may change, so these are only read. */
static const char lz4_block[] = "016400000c00002f6c6102004a50616c616c6161cc22091e14201b";
static const char zstd_block[] =
	"0264000011000028b52ffd2064450000106c610100dfe4b0b96d44da722a2d56";

static DynSlice
from_hex(const char *hex)
{
	size_t size = strlen(hex) / 2;
	uint8 *bytes = palloc(size);

	for (size_t i = 0; i < size; i++)
	{
		char digits[] = {hex[2 * i], hex[2 * i + 1], '\0'};

		bytes[i] = (uint8) strtoul(digits, NULL, 16);
	}
	return DynMakeSlice(bytes, size);
}

static void
expect_bytes(DynByteReader *reader, const char *hex)
{
	DynSlice expected = from_hex(hex);

	CHECK(DynSliceEqual(DynGetBytes(reader, expected.size), expected));
}

static void
key_hash_is_xxh3(void)
{
	CHECK(DynHashKey(LITERAL("")) == UINT64CONST(0x2D06800538D394C2));
	CHECK(DynHashKey(LITERAL("apple")) == UINT64CONST(0x517A430DCF1F8A00));
}

static void
small_chunk_has_the_documented_bytes(void)
{
	DynVersion versions[] = {
		{LITERAL("apple"), LITERAL("red"), 1000, 0, 0, DYN_VERSION_ROW | DYN_TAG_FRESH},
		{LITERAL("apricot"), LITERAL(""), 990, 77, 0,
		 DYN_VERSION_TOMBSTONE | DYN_TAG_LOCK_MASK},
		{LITERAL("apricot"), LITERAL("orange"), 1300, 75, 300, DYN_VERSION_ROW},
		{LITERAL("fig"), LITERAL(""), 5, 0, 1, DYN_VERSION_LOCK},
	};
	DynChunkFormat format = {.block_size = 20};
	Sample *sample = SampleBuild(versions, lengthof(versions), format);
	DynByteReader reader = DynMakeByteReader(DynBufferSlice(&sample->bytes));

	CHECK(sample->layout.filter_offset == 248 && sample->layout.filter_blocks == 1);
	CHECK(sample->layout.root_offset == 4359 && sample->layout.size == 4411);
	CHECK(sample->layout.data_blocks == 3);
	expect_bytes(&reader, first_data_block);
	expect_bytes(&reader, second_data_block);
	expect_bytes(&reader, third_data_block);
	expect_bytes(&reader, index_block);
	/* The filter block is mostly zeroes, so its hash stands for it. */
	CHECK(DynHashKey(DynGetBytes(&reader, 4111)) == UINT64CONST(0x4546B492AA7B4D9A));
	expect_bytes(&reader, root_block);
	SampleExpectScans(sample);
}

/* This one has several runs in a block, and several index and filter blocks. */
static void
large_chunk_has_the_known_hash(void)
{
	DynChunkFormat format = {.block_size = 1024};
	Sample *sample = SampleBuild(SampleEvenKeys(10000), 10000, format);

	CHECK(sample->layout.size == 303397);
	CHECK(DynHashKey(DynBufferSlice(&sample->bytes)) == UINT64CONST(0x0CC127CF1B3530F9));
}

static void
compressed_blocks_stay_readable(void)
{
	const char *const blocks[] = {lz4_block, zstd_block};
	DynBuffer decoded;

	DynBufferInit(&decoded);
	for (size_t i = 0; i < lengthof(blocks); i++)
	{
		CHECK(DynDecodeBlock(from_hex(blocks[i]), 0, &decoded) == NULL);
		CHECK(decoded.size == 100);
		for (size_t at = 0; at < decoded.size; at += 2)
			CHECK(memcmp(decoded.data + at, "la", 2) == 0);
	}
}

int
main(void)
{
	RUN(key_hash_is_xxh3);
	RUN(small_chunk_has_the_documented_bytes);
	RUN(large_chunk_has_the_known_hash);
	RUN(compressed_blocks_stay_readable);
	return UnitFinish();
}
