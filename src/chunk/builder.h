/*
 * builder.h
 *	  Turns sorted versions into the bytes of a row chunk.
 */
#ifndef DYN_BUILDER_H
#define DYN_BUILDER_H

#include "src/chunk/block.h"
#include "src/chunk/version.h"

typedef struct DynChunkFormat
{
	DynCodec codec;
	int level;		   /* of zstd */
	uint32 block_size; /* decoded bytes at which a block is cut */
} DynChunkFormat;

/* Receives the chunk's bytes in order. It may raise an error. */
typedef void (*DynChunkSink)(void *arg, DynSlice bytes);

typedef struct DynChunkBuilder DynChunkBuilder;

/* All its memory is in the current memory context, so an error leaks nothing. */
extern DynChunkBuilder *DynChunkBuilderCreate(const DynChunkFormat *format,
											  DynChunkSink sink, void *arg);

/* Keys must not descend; versions of one key stay in the order given. */
extern void DynChunkBuilderAdd(DynChunkBuilder *builder, const DynVersion *version);

/* Ends a chunk of at least one version. */
extern void DynChunkBuilderFinish(DynChunkBuilder *builder, DynChunkLayout *layout);

#endif /* DYN_BUILDER_H */
