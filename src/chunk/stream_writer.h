/*
 * stream_writer.h
 *	  Holds one stream's values until the stripe ends, and then writes its blocks.
 *	  Internal to src/chunk.
 */
#ifndef DYN_STREAM_WRITER_H
#define DYN_STREAM_WRITER_H

#include "src/chunk/column_stats.h"
#include "src/chunk/packed.h"
#include "src/chunk/stripe.h"

/* What the streams of a stripe share while it is written. */
typedef struct DynStripeOutput
{
	const DynChunkFormat *format;
	DynBlockWriter *blocks;
	DynEncoder encoder;
	DynStripe stripe;
	uint32 counted[DYN_MAX_STRIDES]; /* the rows and patches of each stride */
	DynBuffer footer;
	uint64 data_blocks;
} DynStripeOutput;

typedef struct DynStreamWriter
{
	DynColumnShape shape;
	bool has_statistics;
	bool has_segments; /* or else it is of a column in the key */

	/* Of the stripe. A value is its bytes, after their size unless that is fixed. */
	DynBuffer present; /* a bit for each row, up to the last that has a value */
	DynBuffer values;
	DynSlice borrowed; /* the last value, unless "data" is NULL */
	uint32 count;
	size_t stride_start; /* among the values */
	uint32 unknown[DYN_MAX_STRIDES];

	/* Of the chunk. */
	DynBuffer stats; /* as stored; empty at first */
	uint32 encodings;
	uint64 stored_bytes;
	uint64 bloom_filter_bytes;
} DynStreamWriter;

extern void DynStreamWriterInit(DynStreamWriter *stream, DynColumnShape shape);

static inline void
DynMarkPresent(DynStreamWriter *stream, uint32 row)
{
	while (stream->present.size * BITS_PER_BYTE <= row)
		DynPutWord(&stream->present, 0, sizeof(uint64));
	DynSetBit(stream->present.data, row);
	stream->count++;
}

/*
 * Adds the value of a later row of the stripe; an integer is little-endian. If it may be
 * borrowed, it must be the stripe's last, and last until the stream is written.
 */
static inline void
DynStreamAdd(DynStreamWriter *stream, uint32 row, DynSlice bytes, bool may_borrow)
{
	DynMarkPresent(stream, row);
	if (unlikely(may_borrow) && bytes.size >= DYN_BIG_VALUE_SIZE)
		stream->borrowed = bytes;
	else if (stream->shape.length > 0)
		DynPutBytes(&stream->values, bytes.data, bytes.size);
	else
		DynPutSlice(&stream->values, bytes);
}

/* Ends the block in the encoder, or leaves its slot empty if that has nothing. */
extern void DynEndSlot(DynStripeOutput *output, DynStreamSlot slot);

/* Fills the stream's slots, and empties it for the next stripe. */
extern void DynWriteStream(DynStreamWriter *stream, DynStripeOutput *output);

#endif /* DYN_STREAM_WRITER_H */
