/*
 * chunk.c
 *	  Fuzzes chunks: row and column blocks, vectors, filters, hunks and dictionaries.
 *
 * Parts hold decoded blocks, so no checksum stands between a mutation and a decoder.
 */
#include "postgres.h"

#include <xxhash.h>

#include "src/chunk/block_writer.h"
#include "src/chunk/bloom.h"
#include "src/chunk/filter.h"
#include "src/chunk/hunk.h"
#include "src/chunk/integer_vector.h"
#include "src/chunk/scavenge.h"
#include "src/chunk/segment.h"
#include "src/chunk/stripe.h"
#include "test/fuzz/fuzz.h"
#include "test/unit/support/table.h"

/* Small chunks are mutated whole, and large ones give their segments. */
#define SMALL_TABLES 16
#define SMALL_ROWS 40
#define LARGE_TABLES 12
#define LARGE_ROWS 300

#define MAX_MOVES 100
#define MAX_STRIDES 4
#define MAX_FRAMES 8
#define MAX_CHECKED_ROWS 300

/* The first part is a dictionary, the second a key or a row, and the rest are blocks. */
#define FIRST_BLOCK 2

/* A block's part starts with its offset (3), its role and its number of frames. */
#define OFFSET_WIDTH 3
#define BLOCK_HEAD (OFFSET_WIDTH + 2)

/* What a reader has from the manifest and from its query. */
typedef struct Reading
{
	DynChunkLayout layout;
	const Table *table;
	uint64 choices;
	DynChunkCursor *cursor;
} Reading;

static const DynColumnShape hunk_columns[] = {
	{.type = DYN_TYPE_BYTES, .length = -1, .packable = true, .max_inline_size = 4},
	{.type = DYN_TYPE_INTEGER, .length = 4},
	{.type = DYN_TYPE_BYTES, .length = -1, .max_inline_size = 20}};
static const DynShape hunk_shape = {0, NULL, lengthof(hunk_columns), hunk_columns};

/* zstd takes any bytes for a dictionary of raw content. */
#define PHRASE "twenty bytes of text, and some more of them to follow"

static Table *tables[SMALL_TABLES];
static DynStrideCounts counts;

static bool
fetch_block(void *arg, DynBlockRef block, bool is_index, DynBuffer *decoded)
{
	const FuzzInput *input = arg;

	for (int i = FIRST_BLOCK; i < input->count; i++)
	{
		DynSlice part = input->parts[i];

		if (part.size <= BLOCK_HEAD ||
			DynLoadFixed(part.data, OFFSET_WIDTH) != block.offset)
			continue;
		DynBufferFree(decoded);
		decoded->size = decoded->capacity = part.size - BLOCK_HEAD;
		decoded->data = memcpy(MemoryContextAlloc(decoded->context, decoded->size),
							   part.data + BLOCK_HEAD, decoded->size);
		return true;
	}
	return false;
}

/* The process keeps dictionaries by owner, so a new owner makes it read these bytes. */
static bool
fetch_dictionary(void *arg, uint64 id, DynDictionary *dictionary)
{
	static uint64 owners = 0;

	*dictionary = (DynDictionary){++owners, id, 1, ((const FuzzInput *) arg)->parts[0]};
	return true;
}

static Reading
begin_reading(FuzzInput *input)
{
	DynChunkAccess access = {fetch_block, fetch_dictionary, input, &counts};
	Reading reading = {.cursor = DynChunkCursorCreate(&access)};

	reading.table = tables[DynGetByte(&input->header) % SMALL_TABLES];
	reading.choices = DynGetFixed(&input->header, 4);
	reading.layout.kind = (DynChunkKind) (DynGetByte(&input->header) % 2);
	reading.layout.size = DynGetFixed(&input->header, OFFSET_WIDTH);
	reading.layout.root_offset = DynGetFixed(&input->header, OFFSET_WIDTH);
	reading.layout.filter_offset = DynGetFixed(&input->header, OFFSET_WIDTH);
	reading.layout.filter_blocks = 1 + DynGetByte(&input->header);
	reading.layout.data_blocks = DynGetFixed(&input->header, 2);
	DynChunkCursorOpen(reading.cursor, &reading.layout);
	return reading;
}

static uint32
choose(Reading *reading, uint32 limit)
{
	reading->choices = DynMixHash(reading->choices + 1);
	return (uint32) (reading->choices % limit);
}

static bool
is_sound(const Reading *reading, DynCursorStatus status)
{
	uint64 offset;

	CHECK(status != DYN_CURSOR_DAMAGED ||
		  DynChunkCursorProblem(reading->cursor, &offset) != NULL);
	return status == DYN_CURSOR_OK || status == DYN_CURSOR_END;
}

static void
check_version(void *arg, const DynVersion *version)
{
	CHECK(version->key.size > 0 && version->key.size <= DYN_MAX_KEY_SIZE);
	CHECK(version->tag <= DYN_TAG_MASK &&
		  DynTagKind(version->tag) <= DYN_LAST_VERSION_KIND);
	FuzzTouch(version->key);
	FuzzTouch(version->value);
}

/* Goes mostly one way from a key, with a jump now and then. */
static bool
move_about(FuzzInput *input, Reading *reading)
{
	DynChunkCursor *cursor = reading->cursor;
	bool forward = choose(reading, 2);
	DynVersion version;
	DynCursorStatus status = (forward ? DynChunkCursorSeek : DynChunkCursorSeekBefore)(
		cursor, input->parts[1], &version);

	for (int move = 0; move < MAX_MOVES && status == DYN_CURSOR_OK; move++)
	{
		uint32 choice = choose(reading, 40);
		double position = DynChunkCursorTell(cursor, forward);

		CHECK(position >= 0 && position <= 1);
		if (DynTagKind(version.tag) == DYN_VERSION_ROW)
			status = DynChunkCursorLoad(cursor, &version);
		if (status != DYN_CURSOR_OK)
			break;
		check_version(NULL, &version);
		(void) DynChunkCursorIsExcluded(cursor);

		forward ^= choice == 0;
		if (choice == 1)
			status =
				DynChunkCursorSeekPosition(cursor, choose(reading, 9) / 8.0, &version);
		else if (choice == 2)
			status = DynChunkCursorSeek(cursor, DynCopySlice(version.key), &version);
		else if (choice % 2 == 0 && DynChunkCursorCanSkip(cursor, LITERAL("")))
			status = DynChunkCursorSkip(cursor, LITERAL(""), &version);
		else
			status =
				(forward ? DynChunkCursorNext : DynChunkCursorPrev)(cursor, &version);
	}
	return is_sound(reading, status);
}

static bool
scan(FuzzInput *input)
{
	Reading reading = begin_reading(input);

	return move_about(input, &reading);
}

/* The kernels rely on this much. */
static void
check_vector(const DynVector *vector, const DynColumnShape *shape, uint32 rows)
{
	if (DynHasIntegers(shape->type) || vector->is_decimal)
	{
		FuzzTouch(DynMakeSlice(vector->integers, rows * sizeof(int64)));
		return;
	}
	for (uint32 row = 0; row < Min(rows, MAX_CHECKED_ROWS); row++)
	{
		DynSlice value = DynStringAt(vector, row);

		CHECK(shape->length <= 0 || !DynIsPresent(vector, row) ||
			  value.size == (size_t) shape->length);
		FuzzTouch(value);
	}
}

static DynCursorStatus
read_column(DynStride *stride, const DynShape *shape, int column)
{
	DynCursorStatus status = DynCheckVectors(stride, shape, &column, 1);
	const DynVector *vector;

	if (status == DYN_CURSOR_OK)
		status = DynReadVectors(stride, shape, &column, 1);
	if (status != DYN_CURSOR_OK)
		return status;
	vector = DynVectorOf(stride, column);
	check_vector(vector, &shape->columns[column], stride->rows);
	FuzzTouch(DynStatsOf(stride, column)->min.bytes);
	FuzzTouch(DynStatsOf(stride, column)->max.bytes);
	return status;
}

/* Keeps the rows that have a first column. */
static DynCursorStatus
filter_rows(void *arg, DynStride *stride, uint8 *marks)
{
	DynCursorStatus status = read_column(stride, arg, 0);

	for (uint32 row = 0; status == DYN_CURSOR_OK && row < stride->rows; row++)
		marks[row] = DynIsPresent(DynVectorOf(stride, 0), row);
	return status;
}

/* Only a value within the statistics' bounds gets as far as a Bloom filter. */
static TableCell
choose_cell(Reading *reading, int column)
{
	const Table *table = reading->table;
	uint32 choice = choose(reading, 2 * table->sample->count);

	if (choice % 2 == 0 && table->rows[choice / 2].cells[column].state == CELL_VALUE)
		return table->rows[choice / 2].cells[column];
	return TableMakeCell(&table->shape.columns[column], choice, true);
}

static bool
scan_with_condition(FuzzInput *input)
{
	Reading reading = begin_reading(input);
	const Table *table = reading.table;
	int column = (int) choose(&reading, table->shape.ncolumns);
	const DynColumnShape *shape = &table->shape.columns[column];
	TableCell cell = choose_cell(&reading, column);
	uint32 test = choose(&reading, 2 * DYN_TEST_IS_NOT_NULL);
	DynCondition condition = {.column = column,
							  .type = shape->type,
							  .length = shape->length,
							  .test =
								  test <= DYN_TEST_IS_NOT_NULL ? test : DYN_TEST_EQUAL,
							  .ncells = 1,
							  .cells = &cell.cell};
	bool columns[] = {choose(&reading, 2), choose(&reading, 2), choose(&reading, 2)};
	DynScope scope = {columns, lengthof(columns), 1, &condition};

	if (choose(&reading, 2))
	{
		scope.filter = filter_rows;
		scope.filter_arg = unconstify(DynShape *, &table->shape);
	}
	DynChunkCursorSetScope(reading.cursor, &scope);
	return move_about(input, &reading);
}

static bool
read_stride(Reading *reading, DynStride *stride, DynSlice key)
{
	const DynShape *shape = &reading->table->shape;
	uint32 row = choose(reading, stride->rows);
	DynHeads heads;
	bool is_equal;

	for (DynHeadField field = 0; field < DYN_HEAD_FIELDS; field++)
	{
		if (!is_sound(reading, DynReadHeads(stride, field, &heads)))
			return false;
		(void) DynHeadAt(&heads, stride->rows - 1);
	}
	if (!is_sound(reading, DynFindInStride(stride, key, &row, &is_equal)))
		return false;
	CHECK(row + is_equal <= stride->rows);
	if (row < stride->rows && !is_sound(reading, DynKeyInStride(stride, row, &key)))
		return false;
	FuzzTouch(key);
	FuzzTouch(stride->end);
	for (int column = 0; column < shape->ncolumns; column++)
	{
		if (!is_sound(reading, read_column(stride, shape, column)))
			return false;
	}
	return true;
}

static bool
scan_vectors(FuzzInput *input)
{
	Reading reading = begin_reading(input);
	DynVersion version;
	DynCursorStatus status = DynChunkCursorSeek(reading.cursor, LITERAL(""), &version);

	for (int i = 0; i < MAX_STRIDES && status == DYN_CURSOR_OK; i++)
	{
		DynStride *stride = DynChunkCursorStride(reading.cursor);

		if (stride == NULL || !read_stride(&reading, stride, input->parts[1]))
			return false;
		status = DynChunkCursorTurn(reading.cursor);
	}
	return is_sound(&reading, status);
}

/* The blocks that hold no rows: statistics, both kinds of filter, and the summary. */
static bool
read_metadata(FuzzInput *input)
{
	Reading reading = begin_reading(input);
	uint64 hash = DynHashKey(input->parts[1]);
	DynBuffer filter = {.context = CurrentMemoryContext};
	DynColumnSummary *columns;
	const char *problem;
	uint32 line;
	int count;

	if (fetch_block(input,
					DynFilterBlock(&reading.layout,
								   DynFilterLocate(&reading.layout, hash, &line)),
					true, &filter) &&
		filter.size == DYN_FILTER_BLOCK_SIZE)
		return DynFilterLineMatches(filter.data + line, hash);
	if (reading.layout.kind != DYN_CHUNK_COLUMNS ||
		!is_sound(&reading, DynChunkCursorVerify(reading.cursor)) ||
		DynSummarizeColumns(&reading.layout, fetch_block, input, &columns, &count,
							&problem) != DYN_CURSOR_OK)
		return false;
	for (int i = 0; i < count; i++)
	{
		FuzzTouch(columns[i].stats.min.bytes);
		FuzzTouch(columns[i].stats.max.bytes);
	}
	return true;
}

/* The chunk that read_stored reads. */
static DynSlice stored;
static bool has_lost;

static void
read_stored(void *arg, uint64 offset, size_t size, DynBuffer *bytes)
{
	bytes->size = 0;
	if (offset < stored.size)
		DynPutBytes(bytes, stored.data + offset, Min(size, stored.size - offset));
	DynExtendWithZeroes(bytes, size);
}

static void
note_loss(void *arg, DynSlice first, DynSlice last)
{
	FuzzTouch(first);
	FuzzTouch(last);
	has_lost = true;
}

/* Seals the blocks side by side, each at the size that it had. */
static bool
scavenge(FuzzInput *input)
{
	Reading reading = begin_reading(input);
	DynBuffer bytes = {.context = CurrentMemoryContext};
	DynBlockWriter writer;

	DynBlockWriterInit(&writer, SampleSink, &bytes);
	for (int i = FIRST_BLOCK; i < input->count && input->parts[i].size > BLOCK_HEAD; i++)
	{
		DynByteReader part = DynMakeByteReader(input->parts[i]);

		(void) DynGetBytes(&part, OFFSET_WIDTH);
		writer.role = (DynBlockRole) (DynGetByte(&part) % 4);
		for (int frames = DynGetByte(&part); frames > 1; frames--)
			DynBlockWriterAppend(&writer, DynGetBytes(&part, 1), DYN_CODEC_NONE, 0);
		DynWritePlainBlock(&writer, DynGetBytes(&part, DynBytesLeft(&part)));
	}
	stored = DynBufferSlice(&bytes);
	has_lost = false;
	reading.layout.filter_offset = Min(reading.layout.filter_offset, bytes.size);
	DynScavengeChunk(&reading.layout, &(DynScavenger){read_stored, fetch_dictionary,
													  check_version, note_loss, input});
	return !has_lost;
}

/* Each part is a frame. */
static bool
open_envelope(FuzzInput *input)
{
	DynBuffer bytes = {.context = CurrentMemoryContext};
	DynBuffer decoded = bytes;
	uint64 checksum = 0;

	for (int i = 0; i < Min(input->count, MAX_FRAMES); i++)
	{
		checksum =
			XXH3_64bits_withSeed(input->parts[i].data, input->parts[i].size, checksum);
		DynPutBytes(&bytes, input->parts[i].data, input->parts[i].size);
	}
	DynPutFixed(&bytes, checksum, DYN_CHECKSUM_SIZE);
	stored = DynCopySlice(DynBufferSlice(&bytes));
	CHECK(DynMeasureBlock(read_stored, NULL, 0, stored.size, &bytes) <= stored.size);
	return DynDecodeBlock(stored, 0, &decoded) == NULL;
}

/* A stripe's dictionary and one of its segments, read in a window and whole. */
static bool
read_segment(FuzzInput *input)
{
	uint8 bytes[DYN_COLUMN_SHAPE_SIZE];
	uint32 rows = 1 + DynGetFixed(&input->header, 2) % (2 * DYN_MAX_WINDOW);
	uint32 first = DynGetFixed(&input->header, 2) % rows;
	uint32 count = 1 + DynGetFixed(&input->header, 2) % Min(rows - first, DYN_MAX_WINDOW);
	DynColumnShape shape;
	DynVectorBuffers buffers;
	DynVector vector;
	DynWindow window;
	bool has_window;

	DynStoreFixed(bytes, DynGetFixed(&input->header, sizeof(bytes)), sizeof(bytes));
	shape = DynStoredShape(DynLoadColumnShape(bytes));
	DynWindowInit(&window, CurrentMemoryContext);
	has_window = DynReadSegment(input->parts[1], input->parts[0], &shape, rows, first,
								count, &window);
	for (uint32 i = 0; has_window && !DynHasIntegers(shape.type) && i < count; i++)
	{
		if (!window.present[i])
			continue;
		CHECK(window.strings[i].size <= window.longest);
		FuzzTouch(window.strings[i]);
	}

	DynVectorBuffersInit(&buffers, CurrentMemoryContext);
	if (!DynReadWholeSegment(input->parts[1], input->parts[0], &shape, rows, &buffers,
							 &vector))
		return false;
	check_vector(&vector, &shape, rows);
	return has_window;
}

/* A column's Bloom filter, and a value to ask it about. */
static bool
probe_filter(FuzzInput *input)
{
	DynByteReader reader = DynMakeByteReader(input->parts[0]);
	DynCell cell = {.bytes = input->parts[1]};
	DynCondition condition = {0,	DynGetByte(&input->header) % 4, -1, DYN_TEST_EQUAL, 1,
							  &cell};
	DynBuffer scratch = {.context = CurrentMemoryContext};
	DynBloomFilter filter;

	DynGetBloomFilter(&reader, &filter);
	return !reader.failed && DynBloomFilterMatches(&filter, &condition, 0, &scratch);
}

static bool
fetch_hunk(void *arg, const DynReference *reference, DynBuffer *decoded)
{
	return fetch_block(arg, reference->block, false, decoded);
}

static DynHunkChoice
choose_hunk(const void *arg, const DynReference *reference)
{
	return (DynHunkChoice) ((*(const uint8 *) arg >> reference->column % 4 * 2) % 3);
}

static DynSlice
extract_hunks(DynSlice row, const DynDictionary *dictionary, DynBuffer *chunk)
{
	DynChunkFormat format = {.shape = &hunk_shape, .dictionary = dictionary};

	DynBufferInit(chunk);
	return DynExtractHunks(DynHunkBuilderCreate(&format, 1, SampleSink, chunk), row);
}

/* As a reader and then a compaction would. */
static bool
resolve_hunks(FuzzInput *input)
{
	uint8 choices = DynGetByte(&input->header);
	DynSlice row = input->parts[1];
	DynHunkResolver resolver;
	DynBuffer chunk;

	DynHunkResolverInit(&resolver, fetch_hunk, fetch_dictionary, input);
	if (DynResolveHunks(&resolver, &hunk_shape, choose_hunk, &choices, &row) !=
		DYN_CURSOR_OK)
		return false;
	FuzzTouch(row);
	FuzzTouch(extract_hunks(row, NULL, &chunk));
	return true;
}

static DynSlice
decode_block(DynSlice chunk, DynBlockRef block)
{
	DynBuffer decoded = {.context = CurrentMemoryContext};

	CHECK(block.size == 0 ||
		  DynDecodeBlock(DynMakeSlice(chunk.data + block.offset, block.size),
						 block.offset, &decoded) == NULL);
	return DynBufferSlice(&decoded);
}

/* Moves to the next block of a sound chunk. */
static bool
next_block(DynSlice chunk, DynBlockRef *block)
{
	DynBuffer scratch = {.context = CurrentMemoryContext};

	stored = chunk;
	block->offset += block->size;
	block->size = DynMeasureBlock(read_stored, NULL, block->offset, chunk.size, &scratch);
	return block->size > 0;
}

/* Of an uncompressed chunk, but for the one at "left_out". */
static void
add_blocks(DynSlice chunk, uint64 left_out)
{
	DynBuffer part = {.context = CurrentMemoryContext};

	for (DynBlockRef block = {0}; next_block(chunk, &block);)
	{
		DynSlice decoded = decode_block(chunk, block);

		part.size = 0;
		DynPutFixed(&part, block.offset, OFFSET_WIDTH);
		DynPutByte(&part, DynRoleOfBlock(DynMakeSlice(chunk.data + block.offset, 1)));
		DynPutByte(&part, (block.size - decoded.size - DYN_CHECKSUM_SIZE) /
							  DYN_FRAME_HEADER_SIZE);
		DynPutBytes(&part, decoded.data, decoded.size);
		if (block.offset != left_out)
			FuzzAddPart(DynBufferSlice(&part));
	}
}

static void
seed_chunk(FuzzDecoder decoder, const Sample *sample, int table, bool has_filter)
{
	const DynChunkLayout *layout = &sample->layout;

	FuzzBeginSeed(decoder);
	FuzzAddParameter(table, 1);
	FuzzAddParameter(UnitRandom(), 4);
	FuzzAddParameter(layout->kind, 1);
	FuzzAddParameter(layout->size, OFFSET_WIDTH);
	FuzzAddParameter(layout->root_offset, OFFSET_WIDTH);
	FuzzAddParameter(layout->filter_offset, OFFSET_WIDTH);
	FuzzAddParameter(layout->filter_blocks - 1, 1);
	FuzzAddParameter(layout->data_blocks, 2);
	FuzzAddPart(LITERAL(PHRASE));
	FuzzAddPart(sample->versions[sample->count / 2].key);
	add_blocks(DynBufferSlice(&sample->bytes),
			   has_filter ? layout->size : layout->filter_offset);
	FuzzSaveSeed();
}

static void
seed_column_chunks(void)
{
	for (int i = 0; i < SMALL_TABLES; i++)
		tables[i] = TableRandom(SMALL_ROWS);
	for (int i = 0; i < SMALL_TABLES; i++)
	{
		DynChunkFormat format = tables[i]->format;
		const Sample *sample;

		format.codec = DYN_CODEC_NONE;
		format.block_size = 4096;
		format.stripe_size = i % 4 == 0 ? 3000 : 100000;
		sample =
			SampleBuild(tables[i]->sample->versions, tables[i]->sample->count, format);
		seed_chunk(scan, sample, i, false);
		seed_chunk(scan_with_condition, sample, i, false);
		seed_chunk(scan_vectors, sample, i, false);
		seed_chunk(read_metadata, sample, i, false);
		seed_chunk(scavenge, sample, i, false);
	}
}

static void
seed_row_chunks(const DynDictionary *dictionary)
{
	for (int i = 0; i < SMALL_TABLES / 2; i++)
	{
		DynChunkFormat format = {.block_size = i % 2 == 0 ? 200 : 4096};
		const Sample *sample = tables[i]->sample;

		format.dictionary = i < 2 ? dictionary : NULL;
		sample = SampleBuild(i < 4 ? SampleEvenKeys(sample->count) : sample->versions,
							 sample->count, format);
		seed_chunk(scan, sample, 0, false);
		seed_chunk(scavenge, sample, 0, false);
		if (i == 0)
			seed_chunk(read_metadata, sample, 0, true);
	}
}

static void
seed_first_segments(DynSlice chunk, const DynStripe *stripe)
{
	DynBuffer shape = {.context = CurrentMemoryContext};

	for (int i = 0; i < stripe->ncolumns; i++)
	{
		int stream = DynColumnStream(stripe, i);
		DynBlockRef segment = DynStripeBlock(stripe, stream, DYN_SLOT_FIRST_SEGMENT);
		DynColumnShape column = DynStripeColumn(stripe, i);

		if (segment.size == 0)
			continue;
		shape.size = 0;
		DynPutColumnShape(&shape, &column);
		FuzzBeginSeed(read_segment);
		FuzzAddParameter(DynStrideRows(stripe, 0) - 1, 2);
		FuzzAddParameter(UnitRandom(), 4);
		FuzzAddParameter(DynLoadFixed(shape.data, DYN_COLUMN_SHAPE_SIZE),
						 DYN_COLUMN_SHAPE_SIZE);
		FuzzAddPart(
			decode_block(chunk, DynStripeBlock(stripe, stream, DYN_SLOT_DICTIONARY)));
		FuzzAddPart(decode_block(chunk, segment));
		FuzzSaveSeed();
	}
}

static void
seed_segments(const Sample *sample)
{
	DynSlice chunk = DynBufferSlice(&sample->bytes);
	DynBlockRef block = {0};
	DynStripe stripe;

	while (next_block(chunk, &block) &&
		   DynRoleOfBlock(DynMakeSlice(chunk.data + block.offset, 1)) !=
			   DYN_BLOCK_STRIPE_FOOTER)
		;
	CHECK(DynStripeOpen(&stripe, block, decode_block(chunk, block)));
	seed_first_segments(chunk, &stripe);
}

static void
seed_hunks(const DynDictionary *dictionary)
{
	DynBuffer row = {.context = CurrentMemoryContext};
	size_t bitmap = DynStartRow(&row, hunk_shape.ncolumns);
	DynBuffer chunk;

	for (int i = 0; i < hunk_shape.ncolumns; i++)
	{
		DynSetBit(row.data + bitmap, i);
		DynPutColumn(&row, &hunk_columns[i], i == 1 ? LITERAL("four") : LITERAL(PHRASE));
	}
	FuzzBeginSeed(resolve_hunks);
	FuzzAddParameter(0, 1);
	FuzzAddPart(LITERAL(PHRASE));
	FuzzAddPart(extract_hunks(DynBufferSlice(&row), dictionary, &chunk));
	add_blocks(DynBufferSlice(&chunk), chunk.size);
	FuzzSaveSeed();
}

static void
seed_envelope(DynCodec codec)
{
	DynBuffer block = {.context = CurrentMemoryContext};
	DynBlockWriter writer;

	DynBlockWriterInit(&writer, SampleSink, &block);
	DynBlockWriterAppend(&writer, LITERAL(PHRASE PHRASE PHRASE), codec, 1);
	DynBlockWriterEnd(&writer);
	FuzzBeginSeed(open_envelope);
	FuzzAddPart(DynMakeSlice(block.data, block.size - DYN_CHECKSUM_SIZE));
	FuzzSaveSeed();
}

static void
seed_filter(void)
{
	DynBuffer filter = {.context = CurrentMemoryContext};
	DynSlice value = LITERAL(PHRASE);

	DynPutBloomFilter(&filter, hunk_columns, &(DynValues){1, NULL, &value}, 0.01);
	FuzzBeginSeed(probe_filter);
	FuzzAddParameter(DYN_TYPE_BYTES, 1);
	FuzzAddPart(DynBufferSlice(&filter));
	FuzzAddPart(value);
	FuzzSaveSeed();
}

static void
prepare(void)
{
	const DynDictionary dictionary = {0, 7, 1, LITERAL(PHRASE)};

	seed_column_chunks();
	seed_row_chunks(&dictionary);
	for (int i = 0; i < LARGE_TABLES; i++)
		seed_segments(TableRandom(LARGE_ROWS)->sample);
	seed_segments(TableOfSteps(LARGE_ROWS, LARGE_ROWS / 3));
	seed_filter();
	seed_hunks(NULL);
	seed_hunks(&dictionary);
	for (DynCodec codec = DYN_CODEC_NONE; codec <= DYN_CODEC_ZSTD; codec++)
		seed_envelope(codec);
}

static const FuzzDecoder decoders[] = {
	scan,		   scan_with_condition, scan_vectors,  read_metadata, scavenge,
	open_envelope, read_segment,		resolve_hunks, probe_filter};

const Fuzzer chunk_fuzzer = {"chunk", prepare, decoders, lengthof(decoders), NULL};
