/*
 * builder.h
 *	  Turns sorted versions into the bytes of a chunk.
 */
#ifndef DYN_BUILDER_H
#define DYN_BUILDER_H

#include "src/chunk/dictionary.h"
#include "src/chunk/shape.h"
#include "src/chunk/version.h"

typedef struct DynChunkFormat
{
	DynCodec codec;
	int level; /* of zstd */
	uint32
		block_size; /* decoded bytes of a block, or of a stride's column, that end it */
	DynChunkKind kind;

	/* For row chunks: if set, it packs each row, and blocks are not compressed. */
	const DynDictionary *dictionary;

	/*
	 * For column chunks. Any key and value can be stored, whether or not they fit the
	 * shape.
	 */
	const DynShape *shape;
	uint32 stride_rows;
	uint64 stripe_size; /* bytes of keys and values that end a stripe */
	double bloom_filter_fpp;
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
