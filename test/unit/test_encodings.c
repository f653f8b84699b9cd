/*
 * test_encodings.c
 *	  A segment gives back its values, in the encoding that suits them.
 */
#include "postgres.h"

#include "src/chunk/decimal.h"
#include "src/chunk/integer_vector.h"
#include "src/chunk/segment.h"
#include "src/runtime/simd.h"
#include "test/unit/support/table.h"
#include "test/unit/support/unit.h"

#define ROWS 4096
#define USED(encoding) (1U << DYN_ENCODING_##encoding)

static const DynColumnShape bigints = {.type = DYN_TYPE_INTEGER, .length = 8};
static const DynColumnShape reals = {.type = DYN_TYPE_FLOAT, .length = 4};
static const DynColumnShape doubles = {.type = DYN_TYPE_FLOAT, .length = 8};
static const DynColumnShape numerics = {.type = DYN_TYPE_NUMERIC, .length = -1};
static const DynColumnShape texts = {.type = DYN_TYPE_BYTES, .length = -1};
static const DynColumnShape uuids = {.type = DYN_TYPE_BYTES, .length = 16};

typedef struct Case
{
	const DynColumnShape *shape;
	DynCodec codec;
	uint32 rows;
	uint8 present[ROWS];
	DynCell cells[ROWS];

	/* What came of them. */
	uint32 encodings;
	size_t stored_size;
	DynSlice segment; /* without slack */
} Case;

static Case *
start_case(const DynColumnShape *shape)
{
	Case *test = palloc0(sizeof(Case));

	test->shape = shape;
	test->codec = DYN_CODEC_ZSTD;
	test->rows = ROWS;
	memset(test->present, 1, ROWS);
	return test;
}

static void
encode(Case *test)
{
	DynValues values = {0, palloc(sizeof(int64) * ROWS), palloc(sizeof(DynSlice) * ROWS)};
	DynBlockWriter blocks;
	DynEncoder encoder;
	DynBuffer stored;
	DynBuffer decoded;

	for (uint32 i = 0; i < test->rows; i++)
	{
		values.integers[values.count] = test->cells[i].integer;
		values.strings[values.count] = test->cells[i].bytes;
		values.count += test->present[i];
	}
	DynBufferInit(&stored);
	DynBufferInit(&decoded);
	DynBlockWriterInit(&blocks, SampleSink, &stored);
	DynEncoderInit(&encoder, test->codec, 3);
	DynPutSegment(&encoder, test->shape, test->present, test->rows, &values, NULL);
	DynFlushEncoder(&encoder, &blocks);
	CHECK(DynDecodeBlock(DynBufferSlice(&stored), 0, &decoded) == NULL);
	test->encodings = encoder.encodings;
	test->stored_size = stored.size;
	test->segment = DynCopySlice(DynBufferSlice(&decoded));
}

/* Reads a window of random size. Returns that, or 0 after damage. */
static uint32
read_window(const Case *test, DynSlice segment, uint32 first, DynWindow *window)
{
	uint32 sizes[] = {1, 3, 1 + UnitRandomBelow(DYN_MAX_WINDOW), DYN_MAX_WINDOW};
	uint32 count = PICK(sizes);

	count = Min(count, test->rows - first);
	DynBufferFree(&window->arrays);
	DynBufferFree(&window->text);
	return DynReadSegment(segment, DynMakeSlice(NULL, 0), test->shape, test->rows, first,
						  count, window)
			   ? count
			   : 0;
}

static bool
read_whole(const Case *test, DynSlice segment, DynVector *vector)
{
	DynVectorBuffers buffers;

	dyn_enable_simd = UnitRandomBelow(2);
	DynVectorBuffersInit(&buffers, CurrentMemoryContext);
	return DynReadWholeSegment(segment, DynMakeSlice(NULL, 0), test->shape, test->rows,
							   &buffers, vector);
}

static void
expect_vector(const Case *test)
{
	DynVector vector;

	CHECK(read_whole(test, test->segment, &vector));
	CHECK(vector.integers != NULL ||
		  (vector.strings != NULL && vector.entries == NULL && !vector.is_decimal &&
		   !DynHasIntegers(test->shape->type)));
	for (uint32 row = 0; row < test->rows; row++)
	{
		CHECK(DynIsPresent(&vector, row) == test->present[row]);
		if (!test->present[row])
			CHECK(vector.integers != NULL ? vector.integers[row] == 0
										  : vector.strings[row].size == 0);
		else if (DynHasIntegers(test->shape->type))
			CHECK(vector.integers[row] == test->cells[row].integer);
		else
			CHECK(DynSliceEqual(vector.is_decimal
									? TableNumeric(vector.integers[row], vector.scale)
									: DynStringAt(&vector, row),
								test->cells[row].bytes));
	}
}

static void
round_trip(Case *test)
{
	DynWindow window;

	encode(test);
	expect_vector(test);
	DynWindowInit(&window, CurrentMemoryContext);
	for (uint32 row = 0; row < test->rows;)
	{
		uint32 count = read_window(test, test->segment, row, &window);

		CHECK(count > 0);
		for (uint32 i = 0; i < count; i++, row++)
		{
			CHECK(window.present[i] == test->present[row]);
			if (window.present[i] && DynHasIntegers(test->shape->type))
				CHECK(window.integers[i] == test->cells[row].integer);
			else if (window.present[i])
				CHECK(DynSliceEqual(window.strings[i], test->cells[row].bytes));
		}
	}
}

static void
expect(Case *test, uint32 encodings, double bits_per_row)
{
	round_trip(test);
	CHECK((test->encodings & encodings) == encodings);
	CHECK((double) test->stored_size * BITS_PER_BYTE <= bits_per_row * test->rows);
}

static Case *
random_case(void)
{
	static const DynColumnShape *const shapes[] = {&bigints, &bigints,	&bigints, &reals,
												   &doubles, &numerics, &texts,	  &uuids};
	static const uint32 sizes[] = {3, 70, 600, ROWS};
	Case *test = start_case(PICK(shapes));
	int64 *seeds = palloc(sizeof(int64) * ROWS);
	bool is_tame = UnitRandomBelow(3) > 0;

	test->codec = UnitRandomBelow(3) > 0 ? DYN_CODEC_ZSTD : (DynCodec) UnitRandomBelow(2);
	test->rows = PICK(sizes);
	test->rows -= UnitRandomBelow(test->rows);
	TableRandomIntegers(seeds, (int) test->rows);
	for (uint32 i = 0; i < test->rows; i++)
		test->cells[i] = TableMakeCell(test->shape, seeds[i], is_tame).cell;
	if (UnitRandomBelow(2))
	{
		uint8 inverted = UnitRandomBelow(2);

		TableRandomIntegers(seeds, (int) test->rows);
		for (uint32 i = 0; i < test->rows; i++)
			test->present[i] = (seeds[i] % 3 == 0) ^ inverted;
		test->present[UnitRandomBelow(test->rows)] = 1;
	}
	return test;
}

static void
random_segments_come_back(void)
{
	uint32 encodings = USED(STRIPE_DICTIONARY);

	for (int round = 0; round < 600; round++)
	{
		Case *test = random_case();

		round_trip(test);
		encodings |= test->encodings;
		UnitFreeAll();
	}
	CHECK(encodings == USED(COUNT) - 1);
}

static void
mutated_segments_are_survived(void)
{
	int refused = 0;

	for (int round = 0; round < 150; round++)
	{
		Case *test = random_case();
		DynWindow window;
		DynBuffer copy;

		encode(test);
		DynBufferInit(&copy);
		DynWindowInit(&window, CurrentMemoryContext);
		for (int attempt = 0; attempt < 100; attempt++)
		{
			DynSlice segment = test->segment;
			DynVector vector;
			uint32 count;

			DynBufferSet(&copy, segment);
			SampleScramble((DynBlockRef){0}, &copy);
			segment = DynCopySlice(DynBufferSlice(&copy));
			count = read_window(test, segment, UnitRandomBelow(test->rows), &window);
			refused += count == 0;
			for (uint32 i = 0; i < count && !DynHasIntegers(test->shape->type); i++)
			{
				if (window.present[i])
					DynBufferSet(&copy, window.strings[i]);
			}
			if (attempt % 4 != 0 || !read_whole(test, segment, &vector))
				continue;
			for (uint32 row = 0;
				 row < test->rows && (vector.strings != NULL || vector.entries != NULL);
				 row++)
				DynBufferSet(&copy, DynStringAt(&vector, row));
		}
		UnitFreeAll();
	}
	CHECK(refused > 1000);
}

static void
a_layer_may_not_repeat(void)
{
	/* Runs that start at every row, over the constant 21. */
	DynSlice twice = LITERAL("\1\4\1\4\0\52\1\0\0");
	int64 value;

	CHECK(DynReadIntegers(DynMakeSlice(twice.data + 2, twice.size - 2), 1, 0, 1, &value));
	CHECK(value == 21);
	CHECK(!DynReadIntegers(twice, 1, 0, 1, &value));
}

#define FILL(test, field, expression)                                                    \
	for (int i = 0; i < ROWS; i++)                                                       \
	(test)->cells[i].field = (expression)

static void
integers_take_the_encoding_that_suits(void)
{
	static const int64 extremes[] = {PG_INT64_MIN, PG_INT64_MAX, 0, -1};
	Case *test = start_case(&bigints);
	int64 time = 0;

	FILL(test, integer, PG_INT64_MIN);
	expect(test, USED(CONSTANT), 0.07);
	FILL(test, integer, (int64) UnitRandomBelow(2048) * 1000000 - 77);
	expect(test, USED(BITS), 11.1);
	FILL(test, integer, (int64) UnitRandom());
	expect(test, USED(PLANES), 64.1);
	FILL(test, integer, (int64) UnitRandomBelow(i % 100 == 0 ? 1 << 24 : 256));
	expect(test, USED(PLANES), 11.5);
	FILL(test, integer, (int64) (DynMixHash(i / 50) >> 32));
	expect(test, USED(RUNS), 0.9);
	FILL(test, integer, UnitRandomBelow(10) == 0 ? (int64) UnitRandomBelow(1 << 20) : 5);
	expect(test, USED(SPARSE), 3.2);
	FILL(test, integer, INT64CONST(5000000000) + i * 3);
	expect(test, USED(DELTA), 0.3);
	FILL(test, integer, PICK(extremes));
	expect(test, USED(DICTIONARY), 2.2);

	/* Times that rise through a month under each of many keys. */
	FILL(test, integer,
		 (time = (time + (int64) UnitRandomBelow(65536)) % 2592000) * 1000);
	expect(test, USED(DELTA), 16.6);

	/* A few values under each of many keys. */
	FILL(test, integer, (int64) (DynMixHash(i / 64 * 4 + UnitRandomBelow(4)) >> 24));
	expect(test, USED(DICTIONARY) | USED(DELTA), 6.5);
}

static void
nulls_cost_little(void)
{
	Case *test = start_case(&bigints);

	for (int i = 0; i < ROWS; i++)
		test->present[i] = UnitRandomBelow(2);
	expect(test, 0, 1.06);
	for (int i = 0; i < ROWS; i++)
		test->present[i] = i % 100 == 0;
	expect(test, 0, 0.14);
	for (int i = 0; i < ROWS; i++)
		test->present[i] = i % 200 < 100;
	expect(test, 0, 0.14);
}

static void
decimals_become_integers(void)
{
	static const DynColumnShape *const shapes[] = {&reals, &doubles, &numerics};

	for (size_t type = 0; type < lengthof(shapes); type++)
	{
		Case *test = start_case(shapes[type]);

		for (int i = 0; i < ROWS; i++)
			test->cells[i] =
				TableMakeCell(test->shape, (int64) UnitRandomBelow(65536) - 999, true)
					.cell;
		expect(test, USED(DECIMAL), 16.1);

		/* -0 as a float, and 1 with a needless zero digit as a numeric. */
		test->cells[9].integer = test->shape == &reals ? PG_INT32_MIN : PG_INT64_MIN;
		test->cells[9].bytes = DynMakeSlice((const uint16[]){0x8000, 1, 0}, 6);
		round_trip(test);
		CHECK((test->encodings & USED(DECIMAL)) == 0);
	}
}

static void
decimals_are_stored_as_postgresql_does(void)
{
	for (int round = 0; round < 20000; round++)
	{
		int64 integer = (int64) (UnitRandomMagnitude() >> 1) * (round % 2 ? -1 : 1);
		int scale = (int) UnitRandomBelow(DYN_MAX_DECIMAL_SCALE + 1);
		uint8 stored[DYN_MAX_DECIMAL_SIZE];
		DynNumeric numeric;
		DynSlice bytes;
		int64 parsed;

		integer -= round % 3 == 0 ? integer % 1000000 : 0;
		bytes = DynMakeSlice(stored, DynStoreDecimal(stored, integer, scale));
		CHECK(DynSliceEqual(bytes, TableNumeric(integer, scale)));
		CHECK(DynParseNumeric(bytes, &numeric) && DynNumericToDecimal(&numeric, &parsed));
		CHECK(parsed == integer && numeric.scale == scale);
	}
}

static DynSlice
print(const char *format, uint64 number)
{
	char text[64];

	return DynCopySlice(
		DynMakeSlice(text, snprintf(text, sizeof(text), format, (long long) number)));
}

static void
strings_take_the_encoding_that_suits(void)
{
	Case *test = start_case(&texts);

	FILL(test, bytes, print("%016llx", UnitRandom()));
	expect(test, USED(NIBBLES), 64.2);
	FILL(test, bytes, print("%llu", UnitRandomMagnitude()));
	expect(test, USED(NIBBLES), 48);
	FILL(test, bytes, print("operator-%llu", UnitRandomBelow(4)));
	expect(test, USED(DICTIONARY), 2.2);
	FILL(test, bytes, print("the subscriber is %llx", DynMixHash(i / 64)));
	expect(test, USED(DICTIONARY) | USED(RUNS), 2);
	FILL(test, bytes, print("the radio link was lost in cell %llu", 10000 + i));
	expect(test, USED(PLAIN), 24);
	FILL(test, bytes, LITERAL(""));
	expect(test, USED(CONSTANT), 0.07);
}

int
main(void)
{
	RUN(random_segments_come_back);
	RUN(mutated_segments_are_survived);
	RUN(a_layer_may_not_repeat);
	RUN(integers_take_the_encoding_that_suits);
	RUN(nulls_cost_little);
	RUN(decimals_become_integers);
	RUN(decimals_are_stored_as_postgresql_does);
	RUN(strings_take_the_encoding_that_suits);
	return UnitFinish();
}
