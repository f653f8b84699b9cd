/*
 * codec.h
 *	  Compression of one run of bytes. Internal to src/chunk.
 */
#ifndef DYN_CODEC_H
#define DYN_CODEC_H

#include <zstd.h>

#include "src/chunk/block.h"

/* These last as long as the process, so that no error can leak them. */
extern ZSTD_CCtx *DynZstdCompressor(void);
extern ZSTD_DCtx *DynZstdDecompressor(void);

/*
 * As a level of zstd: look for hardly any matches. Where bytes are only skewed, short
 * ones cost more than a Huffman code alone, and are much slower to decode.
 */
#define DYN_ENTROPY_LEVEL PG_INT32_MIN

/* Appends "plain", compressed if that pays, and returns the codec that it used. */
extern DynCodec DynCompress(DynCodec codec, int level, DynSlice plain, DynBuffer *out);

/* False unless "stored" expands to exactly "size" bytes. */
extern bool DynDecompress(DynCodec codec, DynSlice stored, uint8 *target, size_t size);

#endif /* DYN_CODEC_H */
