/*
 * vector_reader.c
 *	  Reads a stride of a column chunk a whole column at a time.
 */
#include "postgres.h"

#include "src/chunk/exclusion.h"
#include "src/chunk/integer_vector.h"
#include "src/chunk/key_part.h"
#include "src/chunk/segment.h"
#include "src/chunk/vector_reader.h"

/*
 * A search decodes all of a part for more rows than this, or in a stride that has
 * many.
 */
#define MAX_WINDOW 256
#define ROWS_PER_WINDOW_COST 150

/* What has been read of one stream. Each serial is the reader's, if it is up to date. */
typedef struct Decoded
{
	uint64 vector_serial;
	DynVectorBuffers buffers;
	DynVector vector;

	/* Of a column. Its vector is that of the key's part, if it is in the key. */
	uint64 stats_serial;
	DynHeldBlock stats_block;
	DynColumnStats stats;
	const DynVector *values;
} Decoded;

typedef struct VectorReader
{
	DynStride stride;
	DynCursorFrame *frame;
	DynStrideReader *rows;
	const DynStripe *stripe;
	int number;
	uint64 serial;

	DynBuffer streams; /* a pointer to a Decoded for each, NULL until it is needed */
	DynBuffer heads[DYN_HEAD_FIELDS];
	uint64 heads_serials[DYN_HEAD_FIELDS];
	DynBuffer key; /* is empty; its room takes a part of a key */
	DynWindow window;
	uint32 searches; /* in this stride, and half of what it was in the last */
} VectorReader;

DynStride *
DynCreateVectorReader(DynCursorFrame *frame, DynStrideReader *reader)
{
	VectorReader *self = MemoryContextAlloc(frame->context, sizeof(VectorReader));
	DynBuffer empty = {.context = frame->context};

	*self =
		(VectorReader){.frame = frame, .rows = reader, .streams = empty, .key = empty};
	for (int field = 0; field < DYN_HEAD_FIELDS; field++)
		self->heads[field] = empty;
	DynWindowInit(&self->window, frame->context);
	return &self->stride;
}

void
DynOpenVectorReader(DynStride *stride, const DynStripe *stripe, int number)
{
	VectorReader *self = (VectorReader *) stride;

	DynExtendWithZeroes(&self->streams, sizeof(Decoded *) * DynCountStreams(stripe));
	self->stripe = stripe;
	self->number = number;
	self->serial++;
	self->searches /= 2;
	stride->id = stripe->footer.offset * DYN_MAX_STRIDES + number;
	stride->rows = DynStrideRows(stripe, number);
	stride->end = stripe->separators[number + 1];
	stride->is_split = (stripe->split_strides >> number & 1) != 0;
}

static Decoded *
find_stream(const VectorReader *self, int number)
{
	Decoded **slot = (Decoded **) self->streams.data + number;

	if (*slot == NULL)
	{
		*slot = MemoryContextAlloc(self->frame->context, sizeof(Decoded));
		**slot = (Decoded){0};
		DynVectorBuffersInit(&(*slot)->buffers, self->frame->context);
		DynHeldBlockInit(&(*slot)->stats_block, self->frame);
	}
	return *slot;
}

static Decoded *
find_column(const VectorReader *self, int column)
{
	return find_stream(self, DynColumnStream(self->stripe, column));
}

static DynCursorStatus
read_vector(VectorReader *self, int number, const DynVector **vector)
{
	Decoded *decoded = find_stream(self, number);
	DynHeldSegment segment;
	DynCursorStatus status;

	*vector = &decoded->vector;
	if (decoded->vector_serial == self->serial)
		return DYN_CURSOR_OK;
	status = DynStrideHold(self->rows, number, &segment);
	if (status != DYN_CURSOR_OK)
		return status;
	if (!DynReadWholeSegment(segment.bytes, segment.dictionary, &segment.shape,
							 self->stride.rows, &decoded->buffers, &decoded->vector))
		return DynCursorDamaged(self->frame, segment.offset, "column segment is invalid");
	decoded->vector_serial = self->serial;
	return DYN_CURSOR_OK;
}

/* -1 if the column is not in the key. */
static int
part_of_column(const DynShape *shape, int column)
{
	int part = shape->nparts - 1;

	while (part >= 0 && shape->parts[part].column != column)
		part--;
	return part;
}

static bool
is_stored_as(const DynStripe *stripe, const DynShape *shape, int column)
{
	int part = part_of_column(shape, column);
	DynColumnShape stored;

	if (column >= stripe->ncolumns || part >= stripe->nparts)
		return false;
	if (part >= 0 && (DynStripePart(stripe, part).form != shape->parts[part].form ||
					  DynStripePart(stripe, part).width != shape->parts[part].width))
		return false;
	stored = DynStripeColumn(stripe, column);
	return stored.type == shape->columns[column].type &&
		   stored.length == shape->columns[column].length;
}

DynCursorStatus
DynCheckVectors(DynStride *stride, const DynShape *shape, const int *columns,
				int ncolumns)
{
	VectorReader *self = (VectorReader *) stride;

	for (int i = 0; i < ncolumns; i++)
	{
		Decoded *decoded;

		if (!is_stored_as(self->stripe, shape, columns[i]))
			return DYN_CURSOR_END;
		decoded = find_column(self, columns[i]);
		if (decoded->stats_serial != self->serial)
		{
			DynCursorStatus status =
				DynReadStrideStats(self->frame, &decoded->stats_block, self->stripe,
								   columns[i], self->number, &decoded->stats);

			if (status != DYN_CURSOR_OK)
				return status;
			decoded->stats_serial = self->serial;
		}
		if (decoded->stats.unknown > 0)
			return DYN_CURSOR_END;
	}
	return DYN_CURSOR_OK;
}

const DynColumnStats *
DynStatsOf(const DynStride *stride, int column)
{
	return &find_column((const VectorReader *) stride, column)->stats;
}

DynCursorStatus
DynReadVectors(DynStride *stride, const DynShape *shape, const int *columns, int ncolumns)
{
	VectorReader *self = (VectorReader *) stride;
	DynCursorStatus status = DYN_CURSOR_OK;

	for (int i = 0; i < ncolumns && status == DYN_CURSOR_OK; i++)
	{
		int part = part_of_column(shape, columns[i]);

		status = read_vector(self,
							 part >= 0 ? DYN_STREAM_FIRST_PART + part
									   : DynColumnStream(self->stripe, columns[i]),
							 &find_column(self, columns[i])->values);
	}
	return status;
}

const DynVector *
DynVectorOf(const DynStride *stride, int column)
{
	return find_column((const VectorReader *) stride, column)->values;
}

DynCursorStatus
DynReadHeads(DynStride *stride, DynHeadField field, DynHeads *heads)
{
	VectorReader *self = (VectorReader *) stride;
	DynBuffer *buffer = &self->heads[field];
	DynHeldSegment segment;
	DynCursorStatus status = DynStrideHold(self->rows, DYN_STREAM_HEADS, &segment);
	DynByteReader fields;
	DynSlice vector;

	if (status != DYN_CURSOR_OK)
		return status;
	fields = DynMakeByteReader(segment.bytes);
	for (DynHeadField i = 0; i < field; i++)
		(void) DynGetSizedIntegers(&fields);
	vector = DynGetSizedIntegers(&fields);

	heads->values = NULL;
	if (DynIsConstantVector(vector, &heads->constant))
		return DYN_CURSOR_OK;
	heads->values = (int64 *) DynBufferReserve(buffer, sizeof(int64) * stride->rows);
	if (self->heads_serials[field] != self->serial &&
		!DynReadAllIntegers(vector, stride->rows, (int64 *) buffer->data))
		return DynCursorDamaged(self->frame, segment.offset, "column segment is invalid");
	self->heads_serials[field] = self->serial;
	return DYN_CURSOR_OK;
}

/* Looks at no more parts of the row's key than it takes to tell. */
static DynCursorStatus
compare_key(VectorReader *self, uint32 row, DynSlice target, int *order)
{
	DynBuffer *scratch = &self->key;
	int nparts = self->stripe->nparts;

	*order = 0;
	for (int i = 0; i <= nparts && *order == 0; i++)
	{
		DynKeyPart part = i < nparts ? DynStripePart(self->stripe, i)
									 : (DynKeyPart){.form = DYN_PART_BYTES};
		const DynVector *vector;
		const uint8 *end;
		DynCursorStatus status = read_vector(
			self, i < nparts ? DYN_STREAM_FIRST_PART + i : DYN_STREAM_KEY_REST, &vector);

		if (status != DYN_CURSOR_OK)
			return status;
		if (!DynIsPresent(vector, row))
			continue;
		if (vector->strings == NULL && vector->entries == NULL)
			end = DynStoreKeyInteger(DynBufferReserve(scratch, DYN_MAX_VARINT_SIZE),
									 &part, vector->integers[row]);
		else
			end = DynStoreKeyBytes(
				DynBufferReserve(scratch, 2 * DynStringAt(vector, row).size + 1), &part,
				DynStringAt(vector, row));
		*order = DynMatchKeyPart(scratch->data, end, &target);
	}
	if (*order == 0 && target.size > 0)
		*order = -1;
	return DYN_CURSOR_OK;
}

/*
 * Counts the ascending values that are below a limit. The flip makes them sort as
 * signed.
 */
static inline uint32
count_below(const int64 *values, uint32 count, int64 flip, int64 limit, bool or_equal)
{
	const int64 *start = values;
	int64 bound = limit ^ flip;

	for (; count > 0; count /= 2)
	{
		int64 value = start[count / 2] ^ flip;

		start += (value < bound) | (or_equal & (value == bound)) ? count - count / 2 : 0;
	}
	return (uint32) (start - values);
}

/* Some rows of a part that is an integer. NULL if one lacks it, or if it is damaged. */
static DynCursorStatus
read_part(VectorReader *self, int part, uint32 first, uint32 count, const int64 **values)
{
	int number = DYN_STREAM_FIRST_PART + part;
	const DynVector *vector;
	DynHeldSegment segment;
	DynCursorStatus status;

	*values = NULL;
	if (part == 0 || count > MAX_WINDOW ||
		self->searches > self->stride.rows / ROWS_PER_WINDOW_COST)
	{
		status = read_vector(self, number, &vector);
		if (status == DYN_CURSOR_OK && vector->present == NULL)
			*values = vector->integers + first;
		return status;
	}
	status = DynStrideHold(self->rows, number, &segment);
	if (status == DYN_CURSOR_OK && segment.bytes.size > 0 &&
		DynReadSegment(segment.bytes, segment.dictionary, &segment.shape,
					   self->stride.rows, first, count, &self->window) &&
		memchr(self->window.present, 0, count) == NULL)
		*values = self->window.integers;
	return status;
}

/*
 * Narrows [*low, *high) to the rows that agree with a key in its first integers, decoding
 * little of the later ones. END if those were all that either has.
 */
static DynCursorStatus
narrow_by_integers(VectorReader *self, DynSlice key, uint32 *low, uint32 *high)
{
	self->searches++;
	for (int i = 0; i < self->stripe->nparts && *low < *high; i++)
	{
		DynKeyPart part = DynStripePart(self->stripe, i);
		int64 flip = part.form == DYN_PART_UNSIGNED ? PG_INT64_MIN : 0;
		uint32 count = *high - *low;
		const int64 *values;
		DynCursorStatus status;
		DynCell cell;

		if (part.form > DYN_PART_UNSIGNED ||
			!DynTakeKeyPart(&key, &part, &cell, &self->key))
			return DYN_CURSOR_OK;
		status = read_part(self, i, *low, count, &values);
		if (values == NULL)
			return status;
		*high = *low + count_below(values, count, flip, cell.integer, true);
		*low += count_below(values, *high - *low, flip, cell.integer, false);
	}
	return key.size == 0 && DynStripeBlock(self->stripe, DYN_STREAM_KEY_REST,
										   DYN_SLOT_FIRST_SEGMENT + self->number)
									.size == 0
			   ? DYN_CURSOR_END
			   : DYN_CURSOR_OK;
}

DynCursorStatus
DynFindInStride(DynStride *stride, DynSlice key, uint32 *row, bool *is_equal)
{
	uint32 high = stride->rows;
	DynCursorStatus status = narrow_by_integers((VectorReader *) stride, key, row, &high);

	*is_equal = status == DYN_CURSOR_END && *row < high;
	if (status != DYN_CURSOR_OK)
		return status == DYN_CURSOR_END ? DYN_CURSOR_OK : status;
	while (*row < high)
	{
		uint32 middle = *row + (high - *row) / 2;
		int order;

		status = compare_key((VectorReader *) stride, middle, key, &order);

		if (status != DYN_CURSOR_OK)
			return status;
		if (order < 0)
			*row = middle + 1;
		else
		{
			high = middle;
			*is_equal = order == 0;
		}
	}
	return DYN_CURSOR_OK;
}

DynCursorStatus
DynKeyInStride(DynStride *stride, uint32 row, DynSlice *key)
{
	DynVersion version;
	DynCursorStatus status =
		DynStrideMoveTo(((VectorReader *) stride)->rows, row, &version);

	if (status == DYN_CURSOR_OK)
		*key = version.key;
	return status;
}
