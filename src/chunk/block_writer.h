/*
 * block_writer.h
 *	  Wraps blocks in their envelope and streams them out. Internal to src/chunk.
 */
#ifndef DYN_BLOCK_WRITER_H
#define DYN_BLOCK_WRITER_H

#include "src/chunk/builder.h"

#define DYN_FRAME_HEADER_SIZE 7
#define DYN_CHECKSUM_SIZE 8

/* What the envelope adds to a small block that is not compressed. */
#define DYN_BLOCK_OVERHEAD (DYN_FRAME_HEADER_SIZE + DYN_CHECKSUM_SIZE)

/* No block is larger, stored or decoded. The largest row fits. */
#define DYN_MAX_BLOCK_SIZE MaxAllocSize

typedef struct DynBlockWriter
{
	DynChunkSink sink;
	void *sink_arg;
	uint64 offset;	   /* of the block being written, or else of the next one */
	uint64 written;	   /* bytes given to the sink */
	uint64 decoded;	   /* what they decode to */
	DynBlockRole role; /* of the blocks that follow; the caller may set it */
	uint64 checksum;   /* of the block's frames so far */
	DynBuffer frame;   /* the last frame, held back to go out with the checksum */
} DynBlockWriter;

extern void DynBlockWriterInit(DynBlockWriter *writer, DynChunkSink sink, void *arg);

/* Adds bytes to the current block. It copies no more than one frame at a time. */
extern void DynBlockWriterAppend(DynBlockWriter *writer, DynSlice bytes, DynCodec codec,
								 int level);
extern void DynBlockWriterEnd(DynBlockWriter *writer);

/* Writes a whole block without compression. */
extern void DynWritePlainBlock(DynBlockWriter *writer, DynSlice bytes);

/* Writes the filter for some DynHashKey values. Returns its number of blocks. */
extern uint32 DynWriteFilter(DynBlockWriter *writer, const uint64 *hashes, size_t count);

#endif /* DYN_BLOCK_WRITER_H */
