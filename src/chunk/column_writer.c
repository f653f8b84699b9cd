/*
 * column_writer.c
 *	  Deals versions out to streams, and cuts those into strides and stripes.
 * See column_root.h for how the root leads to them.
 */
#include "postgres.h"

#include "src/chunk/column_writer.h"
#include "src/chunk/integer_vector.h"
#include "src/chunk/key_part.h"
#include "src/chunk/reference.h"
#include "src/chunk/row_split.h"
#include "src/chunk/stream_writer.h"
#include "src/chunk/summary_block.h"

/* A stride ends inside a key only at this many times a limit. */
#define OVERRUN 2

/*
 * With that and the largest row, offsets in a stripe fit in 32 bits, and blocks in
 * theirs.
 */
#define MAX_STRIPE_SIZE ((uint64) 256 * 1024 * 1024)
#define MAX_SEGMENT_SIZE ((size_t) 8 * 1024 * 1024)

/* A smaller footer is not worth the time that a lookup would take to expand it. */
#define MIN_COMPRESSED_FOOTER ((size_t) 16 * 1024)

struct DynColumnWriter
{
	DynShape shape; /* as it is stored */
	DynStreamWriter *streams;
	DynStreamWriter *columns; /* the last of those */
	DynStripeOutput output;
	DynIndexLevel children;
	DynSplitRow split;
	DynBuffer scratch;
	DynBuffer last_key;

	uint32 max_rows;
	size_t max_segment_size;
	uint64 max_stripe_size;

	/* Of the stripe so far. Its open stride is number output.stripe.nstrides. */
	uint32 rows;
	uint64 size;
	size_t segment_size; /* the greatest in the open stride */
	DynBuffer separators[DYN_MAX_STRIDES];
};

static const DynColumnShape any_bytes = {.type = DYN_TYPE_BYTES, .length = -1};

/*
 * Keeps the parts up to the first that makes no sense; the key's rest takes the
 * others.
 */
static void
adopt_shape(DynColumnWriter *writer, const DynShape *shape)
{
	DynColumnShape *columns = palloc(sizeof(DynColumnShape) * shape->ncolumns);
	int nparts = 0;

	Assert(shape->nparts <= PG_UINT16_MAX && shape->ncolumns <= PG_UINT16_MAX);
	for (int column = 0; column < shape->ncolumns; column++)
		columns[column] = DynStoredShape(shape->columns[column]);
	while (nparts < shape->nparts && DynKeyPartIsValid(&shape->parts[nparts]) &&
		   shape->parts[nparts].column < shape->ncolumns)
		nparts++;
	writer->shape = (DynShape){nparts, shape->parts, shape->ncolumns, columns};
	writer->output.stripe.nparts = nparts;
	writer->output.stripe.ncolumns = shape->ncolumns;
}

/* The stream of a column in the key gets its values only for their statistics. */
static void
create_streams(DynColumnWriter *writer)
{
	const DynShape *shape = &writer->shape;

	writer->streams =
		palloc(sizeof(DynStreamWriter) * DynCountStreams(&writer->output.stripe));
	writer->columns = writer->streams + DynColumnStream(&writer->output.stripe, 0);
	for (int stream = 0; stream < DYN_STREAM_FIRST_PART; stream++)
		DynStreamWriterInit(&writer->streams[stream], any_bytes);
	for (int column = 0; column < shape->ncolumns; column++)
	{
		DynStreamWriterInit(&writer->columns[column], shape->columns[column]);
		writer->columns[column].has_statistics = true;
	}
	for (int i = 0; i < shape->nparts; i++)
	{
		const DynKeyPart *part = &shape->parts[i];

		DynStreamWriterInit(&writer->streams[DYN_STREAM_FIRST_PART + i],
							DynKeyPartShape(part));
		if (part->column >= 0)
		{
			Assert(writer->columns[part->column].has_segments);
			writer->columns[part->column].has_segments = false;
		}
	}
}

DynColumnWriter *
DynColumnWriterCreate(const DynChunkFormat *format, DynBlockWriter *blocks)
{
	DynColumnWriter *writer = palloc0(sizeof(DynColumnWriter));

	adopt_shape(writer, format->shape);
	create_streams(writer);
	writer->output.format = format;
	writer->output.blocks = blocks;
	DynEncoderInit(&writer->output.encoder, format->codec, format->level);
	DynBufferInit(&writer->output.footer);
	DynIndexLevelInit(&writer->children);
	writer->split.cells = palloc(sizeof(DynSplitCell) * writer->shape.ncolumns);
	DynBufferInit(&writer->scratch);
	DynBufferInit(&writer->last_key);
	for (int stride = 0; stride < DYN_MAX_STRIDES; stride++)
		DynBufferInit(&writer->separators[stride]);

	writer->max_rows = Min(format->stride_rows, DYN_MAX_STRIDE_ROWS / OVERRUN);
	writer->max_segment_size = Min(format->block_size, MAX_SEGMENT_SIZE);
	writer->max_stripe_size = Min(format->stripe_size, MAX_STRIPE_SIZE);
	return writer;
}

static uint32
rows_in_stride(const DynColumnWriter *writer)
{
	const DynStripe *stripe = &writer->output.stripe;

	return writer->rows - stripe->first_rows[stripe->nstrides];
}

static bool
stride_is_full(const DynColumnWriter *writer, int times)
{
	return rows_in_stride(writer) >= writer->max_rows * times ||
		   writer->segment_size >= writer->max_segment_size * times ||
		   writer->size >= writer->max_stripe_size * times;
}

/* A big value starts a stride, so that the rows before it are cheap to read. */
static bool
must_end_stride(const DynColumnWriter *writer, const DynVersion *next, bool is_same_key)
{
	if (is_same_key)
		return stride_is_full(writer, OVERRUN);
	return stride_is_full(writer, 1) ||
		   next->value.size >= Max(writer->max_segment_size, DYN_BIG_VALUE_SIZE);
}

static void
end_stride(DynColumnWriter *writer, bool may_split_key)
{
	DynStripe *stripe = &writer->output.stripe;

	stripe->split_strides |= (uint32) may_split_key << stripe->nstrides;
	stripe->first_rows[++stripe->nstrides] = writer->rows;
	for (int stream = 0; stream < DynCountStreams(stripe); stream++)
		writer->streams[stream].stride_start = writer->streams[stream].values.size;
	writer->segment_size = 0;
}

/* The least that is above the last key. */
static DynSlice
bound_last_key(DynColumnWriter *writer)
{
	*DynBufferReserve(&writer->last_key, 1) = 0;
	return DynMakeSlice(writer->last_key.data, writer->last_key.size + 1);
}

/* The stream holds a varint for each field of each version. */
static void
write_heads(DynStreamWriter *stream, DynStripeOutput *output)
{
	DynByteReader reader = DynMakeByteReader(DynBufferSlice(&stream->values));

	for (int slot = 0; slot < DYN_SLOT_FIRST_SEGMENT; slot++)
		DynEndSlot(output, slot);
	for (int stride = 0; stride < output->stripe.nstrides; stride++)
	{
		uint32 rows = DynStrideRows(&output->stripe, stride);
		int64 *fields = palloc(sizeof(int64) * DYN_HEAD_FIELDS * rows);

		for (uint32 row = 0; row < rows; row++)
		{
			for (int field = 0; field < DYN_HEAD_FIELDS; field++)
				fields[field * rows + row] = (int64) DynGetVarint(&reader);
		}
		for (int field = 0; field < DYN_HEAD_FIELDS; field++)
			DynPutSizedIntegers(&output->encoder, fields + field * rows, rows);
		DynEndSlot(output, DYN_SLOT_FIRST_SEGMENT);
		pfree(fields);
	}
	DynBufferFree(&stream->values);
}

static void
write_stripe(DynColumnWriter *writer)
{
	DynStripeOutput *output = &writer->output;
	DynStripe *stripe = &output->stripe;
	DynBlockWriter *blocks = output->blocks;

	stripe->start = blocks->offset;
	stripe->separators[stripe->nstrides] = bound_last_key(writer);
	output->footer.size = 0;
	DynPutFooterHead(&output->footer, stripe, &writer->shape);

	DynIndexLevelAdd(&writer->children, stripe->separators[0], blocks->offset);
	blocks->role = DYN_BLOCK_OF_COLUMNS;
	write_heads(&writer->streams[DYN_STREAM_HEADS], output);
	for (int stream = DYN_STREAM_HEADS + 1; stream < DynCountStreams(stripe); stream++)
		DynWriteStream(&writer->streams[stream], output);

	DynIndexLevelAdd(&writer->children, stripe->separators[0], blocks->offset);
	blocks->role = DYN_BLOCK_STRIPE_FOOTER;
	DynBlockWriterAppend(blocks, DynBufferSlice(&output->footer),
						 output->footer.size >= MIN_COMPRESSED_FOOTER
							 ? output->format->codec
							 : DYN_CODEC_NONE,
						 output->format->level);
	DynBlockWriterEnd(blocks);

	stripe->nstrides = 0;
	stripe->split_strides = 0;
	memset(output->counted, 0, sizeof(output->counted));
	writer->rows = 0;
	writer->size = 0;
}

/* Its separator is as that of a row chunk's block. */
static void
start_stride(DynColumnWriter *writer, DynSlice key, size_t shared)
{
	DynStripe *stripe = &writer->output.stripe;
	DynBuffer *separator = &writer->separators[stripe->nstrides];

	DynBufferSet(separator, DynMakeSlice(key.data, shared));
	DynPutByte(separator, shared < key.size ? key.data[shared] : 0);
	stripe->separators[stripe->nstrides] = DynBufferSlice(separator);
	stripe->split_strides |= (uint32) (shared == key.size) << stripe->nstrides;
}

static inline void
add_value(DynColumnWriter *writer, DynStreamWriter *stream, DynSlice bytes, bool is_last)
{
	DynStreamAdd(stream, writer->rows, bytes, is_last);
	writer->segment_size =
		Max(writer->segment_size, stream->values.size - stream->stride_start);
}

static inline void
count_unknown(DynColumnWriter *writer, int column)
{
	writer->columns[column].unknown[writer->output.stripe.nstrides]++;
}

/* Columns of the key get their values if they are among the row's "ncolumns". */
static void
add_key(DynColumnWriter *writer, DynSlice key, int ncolumns)
{
	bool fits = true;

	for (int i = 0; i < writer->shape.nparts; i++)
	{
		const DynKeyPart *part = &writer->shape.parts[i];
		DynStreamWriter *stream = &writer->streams[DYN_STREAM_FIRST_PART + i];
		uint8 integer[sizeof(int64)];
		DynStreamWriter *column;
		DynCell cell = {0};

		fits = fits && DynTakeKeyPart(&key, part, &cell, &writer->scratch);
		if (DynHasIntegers(stream->shape.type))
		{
			DynStoreFixed(integer, cell.integer, sizeof(integer));
			cell.bytes = DynMakeSlice(integer, stream->shape.length);
		}
		if (fits)
			add_value(writer, stream, cell.bytes, false);
		if (part->column < 0 || part->column >= ncolumns)
			continue;
		column = &writer->columns[part->column];
		if (fits && column->shape.type == stream->shape.type &&
			column->shape.length == stream->shape.length)
			add_value(writer, column, cell.bytes, false);
		else
			count_unknown(writer, part->column);
	}
	if (key.size > 0)
		add_value(writer, &writer->streams[DYN_STREAM_KEY_REST], key, false);
}

static void
add_cells(DynColumnWriter *writer, bool is_last)
{
	const DynSplitRow *split = &writer->split;
	DynByteReader list = DynMakeByteReader(split->references);
	DynReference reference;

	for (int i = 0; i < split->ncells; i++)
		add_value(writer, &writer->columns[split->cells[i].column], split->cells[i].bytes,
				  is_last);
	if (split->references.size > 0)
		add_value(writer, &writer->streams[DYN_STREAM_REFERENCES], split->references,
				  is_last);
	while (DynGetReference(&list, &reference))
		count_unknown(writer, reference.column);
}

static void
add_head(DynColumnWriter *writer, const DynVersion *version, bool is_same_key,
		 int ncolumns)
{
	DynBuffer *heads = &writer->streams[DYN_STREAM_HEADS].values;
	size_t start = heads->size;
	uint64 fields[DYN_HEAD_FIELDS] = {
		[DYN_HEAD_TAG] = version->tag | (is_same_key ? DYN_TAG_SAME_KEY : 0),
		[DYN_HEAD_TIMESTAMP] = version->timestamp,
		[DYN_HEAD_XID] = version->xid,
		[DYN_HEAD_SEQUENCE] = version->sequence,
		[DYN_HEAD_COLUMNS] = ncolumns};

	for (int field = 0; field < DYN_HEAD_FIELDS; field++)
		DynPutVarint(heads, fields[field]);
	writer->size += heads->size - start;
}

/* If it is the last of its stripe, big values are only borrowed. */
static void
add_version(DynColumnWriter *writer, const DynVersion *version, bool is_same_key,
			bool is_last)
{
	DynVersionKind kind = DynTagKind(version->tag);
	int ncolumns = 0;

	if (kind == DYN_VERSION_ROW &&
		DynSplitRowBytes(&writer->shape, version->value, &writer->split))
	{
		ncolumns = writer->split.ncolumns;
		add_cells(writer, is_last);
	}
	else if (version->value.size > 0)
		add_value(writer, &writer->streams[DYN_STREAM_OPAQUE], version->value, is_last);
	add_key(writer, version->key, ncolumns);
	add_head(writer, version, is_same_key, ncolumns);

	if (kind == DYN_VERSION_ROW || kind == DYN_VERSION_PATCH)
	{
		writer->output.counted[writer->output.stripe.nstrides]++;
		for (int column = ncolumns; column < writer->shape.ncolumns; column++)
			count_unknown(writer, column);
	}
	writer->rows++;
	writer->size += version->key.size + version->value.size;
}

void
DynColumnWriterAdd(DynColumnWriter *writer, const DynVersion *version, size_t shared)
{
	bool is_same_key = shared == version->key.size;

	/* This is written at once rather than copied, before the next key is known. */
	bool is_huge =
		version->value.size >= Max(writer->max_stripe_size, DYN_BIG_VALUE_SIZE);

	if (rows_in_stride(writer) > 0 && must_end_stride(writer, version, is_same_key))
	{
		end_stride(writer, is_same_key);
		if (writer->output.stripe.nstrides == DYN_MAX_STRIDES ||
			writer->size >= writer->max_stripe_size)
			write_stripe(writer);
	}
	if (rows_in_stride(writer) == 0)
		start_stride(writer, version->key, shared);
	DynBufferSet(&writer->last_key, version->key);
	add_version(writer, version, is_same_key, is_huge);
	if (is_huge)
	{
		end_stride(writer, true);
		write_stripe(writer);
	}
}

static void
write_summary(DynColumnWriter *writer)
{
	DynBuffer *block = &writer->output.encoder.bytes;

	for (int part = 0; part < writer->shape.nparts; part++)
	{
		const DynStreamWriter *stream = &writer->streams[DYN_STREAM_FIRST_PART + part];
		int column = writer->shape.parts[part].column;

		if (column < 0)
			continue;
		writer->columns[column].encodings = stream->encodings;
		writer->columns[column].stored_bytes += stream->stored_bytes;
	}

	DynPutSummaryHead(block, writer->shape.ncolumns);
	for (int column = 0; column < writer->shape.ncolumns; column++)
	{
		const DynStreamWriter *stream = &writer->columns[column];

		DynPutSummaryEntry(block, &stream->shape, stream->encodings,
						   stream->stored_bytes - stream->bloom_filter_bytes,
						   stream->bloom_filter_bytes, DynBufferSlice(&stream->stats));
	}
	writer->output.blocks->role = DYN_BLOCK_OF_COLUMNS;
	DynFlushEncoder(&writer->output.encoder, writer->output.blocks);
}

uint64
DynColumnWriterFinish(DynColumnWriter *writer, DynIndexLevel *root)
{
	if (writer->rows > 0)
	{
		end_stride(writer, false);
		write_stripe(writer);
	}
	DynIndexLevelAdd(&writer->children, bound_last_key(writer),
					 writer->output.blocks->offset);
	write_summary(writer);
	Assert(DynIndexLevelCount(root) == 0);
	*root = writer->children;
	return writer->output.data_blocks;
}
