/*
 * test_hunk.c
 *	  Moving values into hunk chunks and back.
 */
#include "postgres.h"

#include "src/chunk/hunk.h"
#include "test/unit/support/sample.h"
#include "test/unit/support/unit.h"

#define MAX_COLUMNS 12
#define ROUNDS 3000

/* Hunk chunk number i has the id i + 1. */
typedef struct World
{
	DynColumnShape columns[MAX_COLUMNS];
	DynShape shape;
	DynBuffer chunks[2];
	DynDictionary dictionary;
	DynHunkResolver resolver;
	int fetches;
} World;

typedef struct Row
{
	int ncolumns;
	DynSlice values[MAX_COLUMNS]; /* "data" is NULL for a null */
} Row;

static bool
fetch_hunk(void *arg, const DynReference *reference, DynBuffer *decoded)
{
	World *world = arg;
	const DynBuffer *chunk = &world->chunks[(reference->chunk - 1) % 2];
	DynBlockRef block = reference->block;

	world->fetches++;
	return block.offset < chunk->size && block.size <= chunk->size - block.offset &&
		   DynDecodeBlock(DynMakeSlice(chunk->data + block.offset, block.size),
						  block.offset, decoded) == NULL;
}

static bool
fetch_dictionary(void *arg, uint64 id, DynDictionary *dictionary)
{
	*dictionary = ((const World *) arg)->dictionary;
	return id == dictionary->id;
}

/* zstd takes any bytes for a dictionary of raw content. */
static World *
make_world(void)
{
	World *world = palloc0(sizeof(World));

	world->shape = (DynShape){0, NULL, MAX_COLUMNS, world->columns};
	for (int i = 0; i < MAX_COLUMNS; i++)
	{
		bool is_varlena = UnitRandomBelow(4) > 0;

		world->columns[i] = (DynColumnShape){
			.type = DYN_TYPE_BYTES,
			.length = (int16) (is_varlena ? -1 : 6),
			.packable = UnitRandomBelow(2),
			.max_inline_size = is_varlena ? (uint32) UnitRandomBelow(200) : 0};
	}
	world->dictionary = (DynDictionary){1, 77, 1, LITERAL("abbaabababbbaaabbabaabbb")};
	DynBufferInit(&world->chunks[0]);
	DynBufferInit(&world->chunks[1]);
	DynHunkResolverInit(&world->resolver, fetch_hunk, fetch_dictionary, world);
	return world;
}

static Row
make_row(const World *world)
{
	Row row = {.ncolumns = 1 + (int) UnitRandomBelow(MAX_COLUMNS)};

	for (int i = 0; i < row.ncolumns; i++)
	{
		size_t size = world->columns[i].length > 0 ? 6 : UnitRandomBelow(400);
		uint8 *bytes = palloc(size);

		UnitRandomFill(bytes, size, UnitRandomBelow(2) ? 2 : 256);
		row.values[i] = DynMakeSlice(UnitRandomBelow(5) > 0 ? bytes : NULL, size);
	}
	return row;
}

static DynSlice
encode_row(const World *world, const Row *row)
{
	DynBuffer bytes;
	size_t bitmap;

	DynBufferInit(&bytes);
	bitmap = DynStartRow(&bytes, row->ncolumns);
	for (int i = 0; i < row->ncolumns; i++)
	{
		if (row->values[i].data == NULL)
			continue;
		DynSetBit(bytes.data + bitmap, i);
		DynPutColumn(&bytes, &world->columns[i], row->values[i]);
	}
	return DynBufferSlice(&bytes);
}

static bool
is_long(const World *world, const Row *row, int column)
{
	uint32 limit = world->columns[column].max_inline_size;

	return row->values[column].data != NULL && limit > 0 &&
		   row->values[column].size > limit;
}

static DynSlice
extract(World *world, int chunk, DynSlice row)
{
	DynChunkFormat format = {.codec = (DynCodec) UnitRandomBelow(3),
							 .level = 1,
							 .dictionary = UnitRandomBelow(2) ? &world->dictionary : NULL,
							 .shape = &world->shape};

	return DynCopySlice(DynExtractHunks(
		DynHunkBuilderCreate(&format, chunk + 1, SampleSink, &world->chunks[chunk]),
		row));
}

static DynHunkChoice
choose_from_array(const void *arg, const DynReference *reference)
{
	return ((const DynHunkChoice *) arg)[reference->column];
}

static void
exactly_the_long_values_move_and_return(void)
{
	int moved = 0;

	for (int round = 0; round < ROUNDS; round++)
	{
		World *world = make_world();
		Row row = make_row(world);
		DynSlice stored = extract(world, 0, encode_row(world, &row));
		int expected = 0;

		for (int i = 0; i < row.ncolumns; i++)
			expected += is_long(world, &row, i);
		CHECK(DynRowHasReferences(stored) == (expected > 0));
		CHECK(DynResolveHunks(&world->resolver, &world->shape, NULL, NULL, &stored) ==
			  DYN_CURSOR_OK);
		CHECK(DynSliceEqual(stored, encode_row(world, &row)) &&
			  world->fetches == expected);
		moved += expected;
		UnitFreeAll();
	}
	CHECK(moved > ROUNDS);
}

/* As a compaction does, under other limits. */
static void
references_are_kept_dropped_or_replaced(void)
{
	for (int round = 0; round < ROUNDS; round++)
	{
		World *world = make_world();
		Row row = make_row(world);
		DynSlice stored = extract(world, 0, encode_row(world, &row));
		DynHunkChoice choices[MAX_COLUMNS];
		int wanted = 0;

		for (int i = 0; i < row.ncolumns; i++)
		{
			choices[i] = (DynHunkChoice) UnitRandomBelow(3);
			wanted += is_long(world, &row, i) && choices[i] == DYN_HUNK_FETCH;
			if (is_long(world, &row, i) && choices[i] == DYN_HUNK_DROP)
				row.values[i].data = NULL;
			world->columns[i].max_inline_size /= 2;
		}
		CHECK(DynResolveHunks(&world->resolver, &world->shape, choose_from_array, choices,
							  &stored) == DYN_CURSOR_OK);
		CHECK(world->fetches == wanted);

		stored = extract(world, 1, stored);
		CHECK(DynResolveHunks(&world->resolver, &world->shape, NULL, NULL, &stored) ==
			  DYN_CURSOR_OK);
		CHECK(DynSliceEqual(stored, encode_row(world, &row)));
		UnitFreeAll();
	}
}

static void
damaged_rows_are_handled(void)
{
	int refused = 0;

	for (int round = 0; round < ROUNDS; round++)
	{
		World *world = make_world();
		Row row = make_row(world);
		DynSlice stored = extract(world, 0, encode_row(world, &row));

		if (UnitRandomBelow(4) == 0)
			stored.size = 1 + UnitRandomBelow(stored.size);
		stored = DynCopySlice(stored);
		unconstify(uint8 *, stored.data)[UnitRandomBelow(Min(stored.size, 60))] =
			(uint8) UnitRandom();
		(void) extract(world, 1, stored);
		refused += DynResolveHunks(&world->resolver, &world->shape, NULL, NULL,
								   &stored) == DYN_CURSOR_DAMAGED;
		UnitFreeAll();
	}
	CHECK(refused > ROUNDS / 10);
}

int
main(void)
{
	RUN(exactly_the_long_values_move_and_return);
	RUN(references_are_kept_dropped_or_replaced);
	RUN(damaged_rows_are_handled);
	return UnitFinish();
}
