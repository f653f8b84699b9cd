/*
 * stride_reader.c
 *	  Puts together the versions of one stride.
 *
 * Streams are decoded a window of rows at a time. Windows start small and grow while the
 * reader keeps moving, so that a lookup decodes little and a scan seldom starts over.
 */
#include "postgres.h"

#include "src/chunk/held_block.h"
#include "src/chunk/integer_vector.h"
#include "src/chunk/key_part.h"
#include "src/chunk/packed.h"
#include "src/chunk/reference.h"
#include "src/chunk/segment.h"
#include "src/chunk/stride_reader.h"

#define FIRST_WINDOW 2
#define LAST_WINDOW 256
#define WINDOW_GROWTH 8

/* A search decodes this many rows at once for the cost of about two alone. */
#define FEW_ROWS 64

/* A row that grew past this is not kept for the next stride. */
#define MAX_KEPT_ROW ((size_t) 8 * 1024 * 1024)

typedef struct Stream
{
	DynColumnShape shape;
	DynKeyPart part; /* of the key's streams; for a column's, only "column" is set */
	DynWindow window;
	DynHeldBlock segment;
	DynHeldBlock dictionary;
	struct Stream *next; /* in one of the reader's lists */

	/* During a search: the window's first row, and whether it has all that are left. */
	uint32 first;
	bool has_few_rows;
} Stream;

struct DynStrideReader
{
	DynCursorFrame *frame;
	const DynStripe *stripe;
	int stride;
	DynBuffer streams; /* a pointer for each number, NULL until it is needed */

	/* The window, and the current version within it. */
	uint32 first;
	uint32 count;
	uint32 current;
	uint32 next_count;

	/* Streams that are decoded for the window. Those without a segment are left out. */
	DynBuffer heads; /* "count" integers for each field */
	Stream *key_streams;
	bool has_columns;
	Stream *columns;
	Stream *references;
	bool has_opaque;
	Stream *opaque;
	size_t columns_room; /* that those of any one row need */

	DynBuffer key; /* is empty, with room for any key of the window */
	DynBuffer row;
};

DynStrideReader *
DynStrideReaderCreate(DynCursorFrame *frame)
{
	DynStrideReader *reader = MemoryContextAlloc(frame->context, sizeof(DynStrideReader));
	DynBuffer empty = {.context = frame->context};

	*reader = (DynStrideReader){
		.frame = frame, .streams = empty, .heads = empty, .key = empty, .row = empty};
	return reader;
}

void
DynStrideOpen(DynStrideReader *reader, const DynStripe *stripe, int stride)
{
	DynExtendWithZeroes(&reader->streams, sizeof(Stream *) * DynCountStreams(stripe));
	if (reader->row.capacity > MAX_KEPT_ROW)
		DynBufferFree(&reader->row);
	reader->stripe = stripe;
	reader->stride = stride;
	reader->first = 0;
	reader->count = 0;
	reader->next_count = FIRST_WINDOW;
}

static DynCursorStatus
stride_damaged(DynStrideReader *reader, const char *problem)
{
	return DynCursorDamaged(reader->frame, reader->stripe->footer.offset, problem);
}

static DynCursorStatus
segment_damaged(DynStrideReader *reader, const Stream *stream)
{
	return DynCursorDamaged(reader->frame, stream->segment.offset,
							"column segment is invalid");
}

static void
describe_stream(const DynStripe *stripe, int number, Stream *stream)
{
	stream->shape = (DynColumnShape){.type = DYN_TYPE_BYTES, .length = -1};
	stream->has_few_rows = false;
	stream->part = (DynKeyPart){DYN_PART_BYTES, 0, number - DynColumnStream(stripe, 0)};
	if (stream->part.column >= 0)
		stream->shape = DynStripeColumn(stripe, stream->part.column);
	else if (number >= DYN_STREAM_FIRST_PART)
	{
		stream->part = DynStripePart(stripe, number - DYN_STREAM_FIRST_PART);
		stream->shape = DynKeyPartShape(&stream->part);
	}
}

/* Holds a stream's blocks for the stride. Yields NULL if it has no segment there. */
static DynCursorStatus
open_stream(DynStrideReader *reader, int number, Stream **result)
{
	DynCursorFrame *frame = reader->frame;
	Stream **slot = (Stream **) reader->streams.data + number;
	DynBlockRef block =
		DynStripeBlock(reader->stripe, number, DYN_SLOT_FIRST_SEGMENT + reader->stride);
	DynCursorStatus status;

	*result = NULL;
	if (block.size == 0)
		return DYN_CURSOR_OK;
	if (*slot == NULL)
	{
		*slot = MemoryContextAlloc(frame->context, sizeof(Stream));
		DynWindowInit(&(*slot)->window, frame->context);
		DynHeldBlockInit(&(*slot)->segment, frame);
		DynHeldBlockInit(&(*slot)->dictionary, frame);
	}
	*result = *slot;
	describe_stream(reader->stripe, number, *slot);
	status = DynHoldBlock(&(*slot)->segment, frame, block.offset,
						  block.offset + block.size, false);
	if (status != DYN_CURSOR_OK)
		return status;

	block = DynStripeBlock(reader->stripe, number, DYN_SLOT_DICTIONARY);
	if (block.size > 0)
		return DynHoldBlock(&(*slot)->dictionary, frame, block.offset,
							block.offset + block.size, false);
	DynDropBlock(&(*slot)->dictionary);
	(*slot)->dictionary.bytes.size = 0;
	return DYN_CURSOR_OK;
}

DynCursorStatus
DynStrideHold(DynStrideReader *reader, int number, DynHeldSegment *segment)
{
	Stream *stream;
	DynCursorStatus status = open_stream(reader, number, &stream);
	Stream absent;

	if (status == DYN_CURSOR_OK && stream != NULL)
		*segment = (DynHeldSegment){stream->shape, DynBufferSlice(&stream->segment.bytes),
									DynBufferSlice(&stream->dictionary.bytes),
									stream->segment.offset};
	else
	{
		describe_stream(reader->stripe, number, &absent);
		*segment = (DynHeldSegment){.shape = absent.shape,
									.offset = reader->stripe->footer.offset};
	}
	return status;
}

static DynCursorStatus
decode_stream(DynStrideReader *reader, Stream *stream, uint32 first, uint32 count)
{
	if (likely(DynReadSegment(DynBufferSlice(&stream->segment.bytes),
							  DynBufferSlice(&stream->dictionary.bytes), &stream->shape,
							  DynStrideRows(reader->stripe, reader->stride), first, count,
							  &stream->window)))
		return DYN_CURSOR_OK;
	return segment_damaged(reader, stream);
}

/* Opens a stream and decodes the window. */
static DynCursorStatus
read_stream(DynStrideReader *reader, int number, Stream **stream)
{
	DynCursorStatus status = open_stream(reader, number, stream);

	if (status != DYN_CURSOR_OK || *stream == NULL)
		return status;
	return decode_stream(reader, *stream, reader->first, reader->count);
}

/* Lists them in the key's order, in which the rest comes last. */
static DynCursorStatus
open_key_streams(DynStrideReader *reader)
{
	int nparts = reader->stripe->nparts;
	Stream **tail = &reader->key_streams;

	for (int part = 0; part <= nparts; part++)
	{
		DynCursorStatus status = open_stream(
			reader, part < nparts ? DYN_STREAM_FIRST_PART + part : DYN_STREAM_KEY_REST,
			tail);

		if (status != DYN_CURSOR_OK)
			return status;
		if (*tail != NULL)
			tail = &(*tail)->next;
	}
	*tail = NULL;
	return DYN_CURSOR_OK;
}

/* Decodes rows of a stream of the key, and adds what any one needs to the key's room. */
static DynCursorStatus
decode_key_stream(DynStrideReader *reader, Stream *stream, uint32 first, uint32 count,
				  size_t *room)
{
	DynCursorStatus status = decode_stream(reader, stream, first, count);

	if (status != DYN_CURSOR_OK)
		return status;
	if (stream->window.longest > DYN_MAX_KEY_SIZE)
		return segment_damaged(reader, stream);
	*room += 2 * stream->window.longest + DYN_MAX_VARINT_SIZE;
	(void) DynBufferReserve(&reader->key, *room);
	return DYN_CURSOR_OK;
}

static inline uint8 *
store_key_part(uint8 *target, const Stream *stream, uint32 i)
{
	const DynWindow *window = &stream->window;

	if (unlikely(!window->present[i]))
		return target;
	if (stream->shape.type == DYN_TYPE_INTEGER)
		return DynStoreKeyInteger(target, &stream->part, window->integers[i]);
	return DynStoreKeyBytes(target, &stream->part, window->strings[i]);
}

/*
 * Looks at no more parts of a row's key than it takes to tell. A stream that it needs is
 * decoded for the rows from "low" to "high" if they are few, and for that row otherwise.
 */
static DynCursorStatus
is_row_below(DynStrideReader *reader, uint32 row, uint32 low, uint32 high,
			 DynSlice target, bool *is_below)
{
	bool are_few = high - low <= FEW_ROWS;
	int order = 0;

	for (Stream *stream = reader->key_streams; stream != NULL && order == 0;
		 stream = stream->next)
	{
		if (!stream->has_few_rows)
		{
			size_t room = 0;
			DynCursorStatus status;

			stream->first = are_few ? low : row;
			stream->has_few_rows = are_few;
			status = decode_key_stream(reader, stream, stream->first,
									   are_few ? high - low : 1, &room);
			if (status != DYN_CURSOR_OK)
				return status;
		}
		order = DynMatchKeyPart(
			reader->key.data,
			store_key_part(reader->key.data, stream, row - stream->first), &target);
	}
	*is_below = order < 0 || (order == 0 && target.size > 0);
	return DYN_CURSOR_OK;
}

DynCursorStatus
DynStrideSearch(DynStrideReader *reader, DynSlice key, uint32 *row)
{
	DynCursorStatus status = open_key_streams(reader);
	uint32 low = 0;
	uint32 high = DynStrideRows(reader->stripe, reader->stride);

	reader->count = 0;
	while (low < high && key.size > 0 && status == DYN_CURSOR_OK)
	{
		uint32 middle = low + (high - low) / 2;
		bool is_below = false;

		status = is_row_below(reader, middle, low, high, key, &is_below);
		if (is_below)
			low = middle + 1;
		else
			high = middle;
	}
	*row = low;
	return status;
}

static DynCursorStatus
read_heads(DynStrideReader *reader, uint32 first, uint32 count)
{
	int64 *fields = (int64 *) DynBufferReserve(&reader->heads,
											   sizeof(int64) * DYN_HEAD_FIELDS * count);
	uint32 rows = DynStrideRows(reader->stripe, reader->stride);
	Stream *stream;
	DynCursorStatus status = open_stream(reader, DYN_STREAM_HEADS, &stream);
	DynByteReader vectors;

	if (status != DYN_CURSOR_OK)
		return status;
	if (stream == NULL)
		return stride_damaged(reader, "stride has no versions");
	vectors = DynMakeByteReader(DynBufferSlice(&stream->segment.bytes));
	for (int field = 0; field < DYN_HEAD_FIELDS; field++)
	{
		if (!DynReadIntegers(DynGetSizedIntegers(&vectors), rows, first, count,
							 fields + field * count))
			return segment_damaged(reader, stream);
	}
	return DYN_CURSOR_OK;
}

/*
 * Decodes the heads and keys of a window that reaches on from "row", as the reader
 * moves.
 */
static pg_noinline DynCursorStatus
move_window(DynStrideReader *reader, uint32 row)
{
	bool has_jumped = row > reader->first + 2 * reader->count;
	uint32 count = has_jumped ? FIRST_WINDOW : reader->next_count;
	uint32 first = row < reader->first ? row + 1 - Min(count, row + 1) : row;
	size_t room = 0;
	DynCursorStatus status;

	reader->next_count = Min(count * WINDOW_GROWTH, LAST_WINDOW);
	count = Min(count, DynStrideRows(reader->stripe, reader->stride) - first);
	reader->count = 0;
	reader->has_columns = false;
	reader->has_opaque = false;

	status = read_heads(reader, first, count);
	if (status == DYN_CURSOR_OK)
		status = open_key_streams(reader);
	if (status != DYN_CURSOR_OK)
		return status;
	for (Stream *stream = reader->key_streams; stream != NULL; stream = stream->next)
	{
		status = decode_key_stream(reader, stream, first, count, &room);
		if (status != DYN_CURSOR_OK)
			return status;
	}
	reader->first = first;
	reader->count = count;
	return DYN_CURSOR_OK;
}

static inline uint64
head_field(const DynStrideReader *reader, DynHeadField field)
{
	return ((const uint64 *) reader->heads.data)[field * reader->count + reader->current];
}

/* Empty if it has none. The stream may be NULL. */
static inline DynSlice
current_string(const DynStrideReader *reader, const Stream *stream)
{
	return stream != NULL && stream->window.present[reader->current]
			   ? stream->window.strings[reader->current]
			   : DynMakeSlice("", 0);
}

static DynCursorStatus
load_opaque(DynStrideReader *reader, DynVersion *version)
{
	if (!reader->has_opaque)
	{
		DynCursorStatus status = read_stream(reader, DYN_STREAM_OPAQUE, &reader->opaque);

		if (status != DYN_CURSOR_OK)
			return status;
		reader->has_opaque = true;
	}
	version->value = current_string(reader, reader->opaque);
	return DYN_CURSOR_OK;
}

DynCursorStatus
DynStrideMoveTo(DynStrideReader *reader, uint32 row, DynVersion *version)
{
	uint32 current = row - reader->first;
	uint8 *end;
	uint64 tag;

	if (unlikely(current >= reader->count))
	{
		DynCursorStatus status = move_window(reader, row);

		if (status != DYN_CURSOR_OK)
			return status;
		current = row - reader->first;
	}
	reader->current = current;
	tag = head_field(reader, DYN_HEAD_TAG) & ~(uint64) DYN_TAG_SAME_KEY;
	*version = (DynVersion){.value = DynMakeSlice("", 0),
							.timestamp = head_field(reader, DYN_HEAD_TIMESTAMP),
							.xid = head_field(reader, DYN_HEAD_XID),
							.sequence = head_field(reader, DYN_HEAD_SEQUENCE),
							.tag = (uint8) tag};

	end = reader->key.data;
	for (const Stream *stream = reader->key_streams; stream != NULL;
		 stream = stream->next)
		end = store_key_part(end, stream, current);
	version->key = DynMakeSlice(reader->key.data, end - reader->key.data);

	if (unlikely(version->key.size == 0 || version->key.size > DYN_MAX_KEY_SIZE ||
				 tag > DYN_TAG_MASK || DynTagKind(tag) > DYN_LAST_VERSION_KIND))
		return stride_damaged(reader, "stride has an invalid version");
	return DynTagKind(tag) == DYN_VERSION_ROW ? DYN_CURSOR_OK
											  : load_opaque(reader, version);
}

/* Decodes the window of the references, and of the columns in the scope. */
static pg_noinline DynCursorStatus
read_columns(DynStrideReader *reader)
{
	DynCursorStatus status =
		read_stream(reader, DYN_STREAM_REFERENCES, &reader->references);
	Stream **tail = &reader->columns;
	size_t room = 0;

	for (int column = 0; column < reader->stripe->ncolumns && status == DYN_CURSOR_OK;
		 column++)
	{
		if (!DynScopeHasColumn(reader->frame->scope, column))
			continue;
		status = read_stream(reader, DynColumnStream(reader->stripe, column), tail);
		if (*tail == NULL)
			continue;
		room += (*tail)->window.longest + sizeof(uint64);
		tail = &(*tail)->next;
	}
	*tail = NULL;
	reader->columns_room = room;
	reader->has_columns = status == DYN_CURSOR_OK;
	return status;
}

/* Appends the ordinary row. */
static inline bool
put_columns(DynStrideReader *reader, int ncolumns)
{
	DynBuffer *row = &reader->row;
	size_t bitmap_size = DynBitmapSize(ncolumns);
	uint8 *bitmap = DynStoreVarint(
		DynBufferReserve(row, DYN_MAX_VARINT_SIZE + bitmap_size + reader->columns_room),
		ncolumns);
	uint8 *end = bitmap + bitmap_size;
	uint32 i = reader->current;

	/* What the varint left of its room takes the excess. */
	for (size_t done = 0; done < bitmap_size; done += sizeof(uint64))
		DynStoreWord(bitmap + done, 0);
	for (const Stream *stream = reader->columns; stream != NULL; stream = stream->next)
	{
		const DynWindow *window = &stream->window;
		int column = stream->part.column;

		if (!window->present[i])
			continue;
		if (unlikely(column >= ncolumns))
			return false;
		if (DynHasIntegers(stream->shape.type))
		{
			DynStoreWord(end, window->integers[i]);
			end += stream->shape.length;
		}
		else
			end = DynStoreColumn(end, &stream->shape, window->strings[i]);
		DynSetBit(bitmap, column);
	}
	row->size = end - row->data;
	return row->size <= MaxAllocSize;
}

DynCursorStatus
DynStrideLoad(DynStrideReader *reader, DynVersion *version)
{
	uint64 ncolumns = head_field(reader, DYN_HEAD_COLUMNS);

	if (unlikely(ncolumns == 0))
		return load_opaque(reader, version);
	if (unlikely(!reader->has_columns))
	{
		DynCursorStatus status = read_columns(reader);

		if (status != DYN_CURSOR_OK)
			return status;
	}
	reader->row.size = 0;
	DynPutReferences(&reader->row, current_string(reader, reader->references));
	if (unlikely(ncolumns > (uint64) reader->stripe->ncolumns ||
				 !put_columns(reader, (int) ncolumns)))
		return stride_damaged(reader, "stride has an invalid row");
	version->value = DynBufferSlice(&reader->row);
	return DYN_CURSOR_OK;
}
