/*
 * test_golden.c
 *	  Pins the bytes that docs/format-chunks.md and docs/format-columns.md describe.
 *
 * Stored chunks depend on them. If a test here fails, raise the format version
 * and keep reading these bytes, rather than changing them.
 */
#include "postgres.h"

#include "src/chunk/filter.h"
#include "test/unit/support/table.h"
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
	"0025000025000044594e430100000001000000ab0000000000000000000000f800000000"
	"000000010000006102bec82d3191d7d9";

static const char small_stripe[] =
	"1030000030000005000000000100000d0000008080808080808080200100000500000000"
	"0100000500000000010000050000000601000089355c98c3ba1f8f103000003000000500"
	"0000000100000d0000008080808080808080200100000500000000010000050000000001"
	"0000050000000601000017eebdedc0d81f7e100800000800000800000002000102f52d4c"
	"890eb71002100700000700000400000801000011cc070475a6d19b101800001800000705"
	"03000000080c07050200000004040705010000080808de438bbbe256d842106100006100"
	"00200503000094f8a9fa97b7de9b1e9cf4bef7e3d2cda96db8e8fdeec7a59bd3da011f05"
	"02000094f8a9fa97b7de9b1e88fc94fdcb9bef8d4f9cf4bef7e3d2cda96d1f050100009c"
	"f4bef7e3d2cda96d9cf4bef7e3d2cda96d9cf4bef7e3d2cda96dee5faf49c9d1f2f71014"
	"000014000007084284c0030802080b07088040800404802000302e6748e45d65e4101800"
	"0018000008000094f8a9fa97b7de9b1efac1b5819ab288b918000101ff3d72e23e5ec715"
	"100f00000f00000400009cf4bef7e3d2cda96d010000cee6018c37cd9e11102a00002a00"
	"000d05030000036f6e650374776f120d05020000036f6e650374776f0c0d05010000036f"
	"6e65036f6e65066e399363d4131adc100b00000b000008030006046f6e6574776f6a060e"
	"be860318411008000008000004030003046f6e65d9089f5cee44bca220d50000d5000000"
	"000000000000000200010003000002010100080000000000000004090000000000000004"
	"0001080000000800000008000301ffff0000000000000000000000003f0000007e000000"
	"7e0000007e0000007e0000007e0000007e0000007e0000007e0000007e0000007e000000"
	"7e0000007e0000007e0000007e0000007e0000007e0000007e0000007e0000007e000000"
	"95000000ab000000d2000000d2000000d2000000d2000000d20000004201000065010000"
	"650100008c010000aa010000e3010000e3010000e3010000fd01000014020000e689cf6a"
	"267d831a";
static const char summary_block[] =
	"1059000059000044594e530300100000080088015400070503000000080c2a0000080088"
	"01b50123200503000094f8a9fa97b7de9b1e9cf4bef7e3d2cda96db8e8fdeec7a59bd3da"
	"01160301ffff80086a000d05030000036f6e650374776f124c4c9163f3b02160";
static const char column_root_block[] =
	"0047000047000044594e4301000100030000000000000000000000000000001402000000"
	"00000001000000f8020000000000000200000060030000000000000b0000000000000000"
	"00000000040052ed7188dfa3528b";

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
	CHECK(DynHashKey(DynBufferSlice(&sample->bytes)) == UINT64CONST(0x45EC8CD5069D4CA9));
}

static void
small_column_chunk_has_the_documented_bytes(void)
{
	Sample *sample = TableOfSteps(3, 2);
	DynByteReader reader = DynMakeByteReader(DynBufferSlice(&sample->bytes));

	expect_bytes(&reader, small_stripe);
	expect_bytes(&reader, summary_block);
	(void) DynGetBytes(&reader, 4111);
	expect_bytes(&reader, column_root_block);
	SampleExpectScans(sample);
}

/* Its columns suit different encodings. No value depends on the seed or the machine. */
static void
large_column_chunk_has_the_known_hash(void)
{
	static const DynColumnShape columns[] = {
		{.type = DYN_TYPE_INTEGER, .length = 8, .has_bloom_filter = true},
		{.type = DYN_TYPE_INTEGER, .length = 4},
		{.type = DYN_TYPE_INTEGER, .length = 2},
		{.type = DYN_TYPE_INTEGER, .length = 8},
		{.type = DYN_TYPE_FLOAT, .length = 8, .has_bloom_filter = true},
		{.type = DYN_TYPE_NUMERIC,
		 .length = -1,
		 .packable = true,
		 .has_bloom_filter = true},
		{.type = DYN_TYPE_BYTES,
		 .length = -1,
		 .packable = true,
		 .has_bloom_filter = true},
		{.type = DYN_TYPE_BYTES, .length = -1, .packable = true},
		{.type = DYN_TYPE_BYTES, .length = -1, .packable = true},
		{.type = DYN_TYPE_BYTES, .length = 16}};
	Table table = {.shape = {0, NULL, lengthof(columns), columns}};
	DynChunkFormat format = {.block_size = 65536,
							 .kind = DYN_CHUNK_COLUMNS,
							 .shape = &table.shape,
							 .stride_rows = 256,
							 .stripe_size = 1 << 20,
							 .bloom_filter_fpp = 0.05};
	DynVersion *versions = SampleEvenKeys(5000);
	Sample *sample;

	for (int i = 0; i < 5000; i++)
	{
		uint64 hash = DynHashKey(versions[i].key);
		uint64 seeds[lengthof(columns)] = {hash,
										   i / 40 * 77,
										   hash % 9 == 0 ? hash : 1,
										   (hash % 5) << (hash % 5 * 9),
										   i * 3 + hash % 3,
										   hash % 9999,
										   hash >> (hash % 40),
										   hash % 7,
										   i / 9,
										   hash};
		TableCell cells[lengthof(columns)];

		for (size_t column = 0; column < lengthof(columns); column++)
		{
			cells[column] = TableMakeCell(&columns[column], (int64) seeds[column], true);
			if ((hash >> 32) % 16 < column / 2)
				cells[column].state = CELL_NULL;
		}
		versions[i].value = TableRowBytes(
			&table, &(TableRow){.cells = cells, .ncolumns = lengthof(columns)}, NULL);
	}
	sample = SampleBuild(versions, 5000, format);
	CHECK(sample->layout.size == 234532);
	CHECK(DynHashKey(DynBufferSlice(&sample->bytes)) == UINT64CONST(0x22832D39365313C1));
	SampleExpectScans(sample);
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
	RUN(small_column_chunk_has_the_documented_bytes);
	RUN(large_column_chunk_has_the_known_hash);
	RUN(compressed_blocks_stay_readable);
	return UnitFinish();
}
