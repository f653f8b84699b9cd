/*
 * test_bytes.c
 *	  Slices, buffers and the bounds-checked reader.
 */
#include "postgres.h"

#include "src/runtime/bytes.h"
#include "test/unit/support/unit.h"

typedef struct Record
{
	uint64 varint;
	uint64 fixed;
	int width;
	uint8 bytes[40];
	size_t size;
} Record;

static bool
read_record(DynSlice bytes, const Record *record)
{
	DynByteReader reader = DynMakeByteReader(bytes);
	uint64 varint = DynGetVarint(&reader);
	uint64 fixed = DynGetFixed(&reader, record->width);
	DynSlice slice = DynGetSlice(&reader);

	if (reader.failed)
		return false;
	CHECK(varint == record->varint && fixed == record->fixed);
	CHECK(DynSliceEqual(slice, DynMakeSlice(record->bytes, record->size)));
	CHECK(DynBytesLeft(&reader) == 0);
	return true;
}

static void
records_read_back_and_their_prefixes_fail(void)
{
	for (int round = 0; round < 2000; round++)
	{
		Record record;
		DynBuffer buffer;

		record.varint = UnitRandomMagnitude();
		record.width = 1 + (int) UnitRandomBelow(8);
		record.fixed = UnitRandom() >> (64 - 8 * record.width);
		record.size = UnitRandomBelow(sizeof(record.bytes));
		UnitRandomFill(record.bytes, record.size, 256);

		DynBufferInit(&buffer);
		DynPutVarint(&buffer, record.varint);
		DynPutFixed(&buffer, record.fixed, record.width);
		DynPutSlice(&buffer, DynMakeSlice(record.bytes, record.size));
		for (size_t size = 0; size <= buffer.size; size++)
		{
			uint8 *exact = memcpy(palloc(size), buffer.data, size);

			CHECK(read_record(DynMakeSlice(exact, size), &record) ==
				  (size == buffer.size));
		}
	}
}

static void
integers_are_little_endian(void)
{
	DynBuffer buffer;

	DynBufferInit(&buffer);
	DynPutFixed(&buffer, 0x010203, 3);
	DynPutVarint(&buffer, 300);
	CHECK(DynSliceEqual(DynBufferSlice(&buffer), LITERAL("\x03\x02\x01\xAC\x02")));
}

static void
endless_varint_fails(void)
{
	DynByteReader reader =
		DynMakeByteReader(LITERAL("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01"));

	DynGetVarint(&reader);
	CHECK(reader.failed);
}

static void
zigzag_is_invertible_and_small(void)
{
	static const int64 values[] = {0, -1, 1, -2, PG_INT64_MAX, PG_INT64_MIN};
	static const uint64 codes[] = {0, 1, 2, 3, PG_UINT64_MAX - 1, PG_UINT64_MAX};

	for (size_t i = 0; i < lengthof(values); i++)
		CHECK(DynZigzag(values[i]) == codes[i] && DynUnzigzag(codes[i]) == values[i]);
}

static void
slices_sort_as_unsigned_bytes(void)
{
	const DynSlice sorted[] = {DynMakeSlice(NULL, 0), LITERAL("\0"), LITERAL("a"),
							   LITERAL("a\0"),		  LITERAL("b"),	 LITERAL("\xFF")};

	for (size_t i = 0; i < lengthof(sorted); i++)
		for (size_t j = 0; j < lengthof(sorted); j++)
		{
			CHECK((DynSliceCompare(sorted[i], sorted[j]) < 0) == (i < j));
			CHECK((DynSliceCompare(sorted[i], sorted[j]) == 0) == (i == j));
			CHECK(DynSliceEqual(sorted[i], sorted[j]) == (i == j));
		}
}

static void
buffers_keep_their_bytes_as_they_grow(void)
{
	DynBuffer buffer;

	DynBufferInit(&buffer);
	for (int i = 0; i < 10000; i++)
		DynPutByte(&buffer, (uint8) i);
	for (int i = 0; i < 10000; i++)
		CHECK(buffer.data[i] == (uint8) i);
	DynBufferFree(&buffer);
	DynPutByte(&buffer, 'x');
	CHECK(DynSliceEqual(DynBufferSlice(&buffer), LITERAL("x")));
}

int
main(void)
{
	RUN(records_read_back_and_their_prefixes_fail);
	RUN(integers_are_little_endian);
	RUN(endless_varint_fails);
	RUN(zigzag_is_invertible_and_small);
	RUN(slices_sort_as_unsigned_bytes);
	RUN(buffers_keep_their_bytes_as_they_grow);
	return UnitFinish();
}
