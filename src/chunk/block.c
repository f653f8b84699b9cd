/*
 * block.c
 *	  The envelope of a block.
 *
 * A stored block is one or more frames and then a 64-bit checksum. A frame is
 * a role and codec (1 byte), a decoded size (3), a stored size (3) and the stored bytes.
 * Frames are compressed one by one, so that a huge value is never copied whole.
 * The checksum starts as the block's offset, and each frame replaces it with
 * the XXH3 of the frame, seeded with the checksum so far.
 */
#include "postgres.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "src/chunk/block_writer.h"
#include "src/chunk/codec.h"

#if XXH_VERSION_NUMBER < 800
#error "xxHash 0.8.0 or later is needed: earlier releases compute another XXH3"
#endif

#define MAX_FRAME_SIZE ((size_t) 1024 * 1024)
#define FRAME_SIZE_WIDTH 3
#define CODEC_MASK ((1 << DYN_BLOCK_ROLE_SHIFT) - 1)

typedef struct Frame
{
	uint8 codec;
	size_t decoded_size;
	DynSlice stored;
} Frame;

void
DynBlockWriterInit(DynBlockWriter *writer, DynChunkSink sink, void *arg)
{
	memset(writer, 0, sizeof(*writer));
	writer->sink = sink;
	writer->sink_arg = arg;
	DynBufferInit(&writer->frame);
}

static void
send_frame(DynBlockWriter *writer)
{
	writer->sink(writer->sink_arg, DynBufferSlice(&writer->frame));
	writer->written += writer->frame.size;
	writer->frame.size = 0;
}

static void
build_frame(DynBuffer *frame, DynSlice plain, DynCodec codec, int level)
{
	DynCodec used;

	DynPutByte(frame, 0);
	DynPutFixed(frame, plain.size, FRAME_SIZE_WIDTH);
	DynPutFixed(frame, 0, FRAME_SIZE_WIDTH);
	used = DynCompress(codec, level, plain, frame);
	frame->data[0] = (uint8) used;
	DynStoreFixed(frame->data + 1 + FRAME_SIZE_WIDTH, frame->size - DYN_FRAME_HEADER_SIZE,
				  FRAME_SIZE_WIDTH);
}

void
DynBlockWriterAppend(DynBlockWriter *writer, DynSlice bytes, DynCodec codec, int level)
{
	DynBuffer *frame = &writer->frame;

	for (size_t done = 0; done < bytes.size; done += MAX_FRAME_SIZE)
	{
		size_t size = Min(bytes.size - done, MAX_FRAME_SIZE);

		if (frame->size > 0)
			send_frame(writer);
		build_frame(frame, DynMakeSlice(bytes.data + done, size), codec, level);
		frame->data[0] |= writer->role << DYN_BLOCK_ROLE_SHIFT;
		writer->decoded += size;
		writer->checksum =
			XXH3_64bits_withSeed(frame->data, frame->size, writer->checksum);
	}
}

void
DynBlockWriterEnd(DynBlockWriter *writer)
{
	Assert(writer->frame.size > 0);
	DynPutFixed(&writer->frame, writer->checksum, DYN_CHECKSUM_SIZE);
	send_frame(writer);
	writer->offset = writer->written;
	writer->checksum = writer->offset;
}

void
DynWritePlainBlock(DynBlockWriter *writer, DynSlice bytes)
{
	DynBlockWriterAppend(writer, bytes, DYN_CODEC_NONE, 0);
	DynBlockWriterEnd(writer);
}

static bool
read_frame(DynByteReader *reader, Frame *frame)
{
	frame->codec = DynGetByte(reader) & CODEC_MASK;
	frame->decoded_size = DynGetFixed(reader, FRAME_SIZE_WIDTH);
	frame->stored = DynGetBytes(reader, DynGetFixed(reader, FRAME_SIZE_WIDTH));
	return !reader->failed && frame->decoded_size > 0 &&
		   frame->decoded_size <= MAX_FRAME_SIZE;
}

size_t
DynMeasureBlock(DynChunkRead read, void *arg, uint64 offset, uint64 end,
				DynBuffer *scratch)
{
	uint64 checksum = offset;
	uint64 next = offset;

	end = Min(end, offset + DYN_MAX_BLOCK_SIZE);
	while (next + DYN_BLOCK_OVERHEAD < end)
	{
		size_t decoded_size;
		size_t size;
		int codec;

		/* Nearly every wrong offset fails here, before anything is hashed. */
		read(arg, next, DYN_FRAME_HEADER_SIZE, scratch);
		decoded_size = DynLoadFixed(scratch->data + 1, FRAME_SIZE_WIDTH);
		size = DynLoadFixed(scratch->data + 1 + FRAME_SIZE_WIDTH, FRAME_SIZE_WIDTH);
		codec = scratch->data[0] & CODEC_MASK;
		if (DynRoleOfBlock(DynBufferSlice(scratch)) > DYN_BLOCK_STRIPE_FOOTER ||
			codec > DYN_CODEC_ZSTD || size == 0 || size > decoded_size ||
			decoded_size > MAX_FRAME_SIZE ||
			(codec == DYN_CODEC_NONE && size != decoded_size) ||
			next + DYN_BLOCK_OVERHEAD + size > end)
			break;

		size += DYN_FRAME_HEADER_SIZE;
		read(arg, next, size + DYN_CHECKSUM_SIZE, scratch);
		checksum = XXH3_64bits_withSeed(scratch->data, size, checksum);
		next += size;
		if (checksum == DynLoadFixed(scratch->data + size, DYN_CHECKSUM_SIZE))
			return next + DYN_CHECKSUM_SIZE - offset;
	}
	return 0;
}

const char *
DynDecodeBlock(DynSlice stored, uint64 offset, DynBuffer *decoded)
{
	DynSlice frames;
	DynByteReader reader;
	Frame frame;
	uint64 checksum = offset;
	uint64 total = 0;

	decoded->size = 0;
	if (stored.size <= DYN_BLOCK_OVERHEAD)
		return "block is too short";
	frames = DynMakeSlice(stored.data, stored.size - DYN_CHECKSUM_SIZE);

	reader = DynMakeByteReader(frames);
	while (DynBytesLeft(&reader) > 0)
	{
		const uint8 *start = reader.next;

		if (!read_frame(&reader, &frame))
			return "block has an invalid frame header";
		checksum = XXH3_64bits_withSeed(start, reader.next - start, checksum);
		total += frame.decoded_size;
	}
	if (checksum != DynLoadFixed(reader.end, DYN_CHECKSUM_SIZE))
		return "block checksum does not match";
	if (total > DYN_MAX_BLOCK_SIZE)
		return "block is too large";

	DynBufferReserve(decoded, total);
	reader = DynMakeByteReader(frames);
	while (read_frame(&reader, &frame))
	{
		if (frame.codec > DYN_CODEC_ZSTD)
			return "block has an unknown codec";
		if (!DynDecompress((DynCodec) frame.codec, frame.stored,
						   decoded->data + decoded->size, frame.decoded_size))
			return "block does not decompress";
		decoded->size += frame.decoded_size;
	}
	return NULL;
}
