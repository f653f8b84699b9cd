/*
 * codec.c
 *	  Calls lz4 and zstd.
 */
#include "postgres.h"

#include <lz4.h>

#include "src/chunk/codec.h"

/* Compression pays on this many bytes or more, if it saves one part in eight. */
#define MIN_COMPRESSED_INPUT 64
#define MIN_SAVING_DIVISOR 8

/* The limits of zstd's parameters. */
#define LONGEST_MIN_MATCH 7
#define LEAST_HASH_LOG 6

static void *
check_zstd_context(void *context)
{
	if (context == NULL)
		ereport(ERROR, (errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"),
						errdetail("Failed to create a zstd context.")));
	return context;
}

ZSTD_CCtx *
DynZstdCompressor(void)
{
	static ZSTD_CCtx *context = NULL;

	if (context == NULL)
		context = check_zstd_context(ZSTD_createCCtx());
	return context;
}

ZSTD_DCtx *
DynZstdDecompressor(void)
{
	static ZSTD_DCtx *context = NULL;

	if (context == NULL)
		context = check_zstd_context(ZSTD_createDCtx());
	return context;
}

/* The compressors write past the end of "out" and leave its size alone. */
static size_t
compress_lz4(DynSlice plain, DynBuffer *out)
{
	int bound = LZ4_compressBound((int) plain.size);
	char *target = (char *) DynBufferReserve(out, bound);
	int size =
		LZ4_compress_default((const char *) plain.data, target, (int) plain.size, bound);

	if (size <= 0)
		elog(ERROR, "lz4 compression failed");
	return size;
}

static size_t
code_entropy(uint8 *target, size_t bound, DynSlice plain)
{
	ZSTD_CCtx *context = DynZstdCompressor();

	(void) ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
	(void) ZSTD_CCtx_setParameter(context, ZSTD_c_strategy, ZSTD_fast);
	(void) ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, LONGEST_MIN_MATCH);
	(void) ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, LEAST_HASH_LOG);
	return ZSTD_compress2(context, target, bound, plain.data, plain.size);
}

static size_t
compress_zstd(DynSlice plain, int level, DynBuffer *out)
{
	size_t bound = ZSTD_compressBound(plain.size);
	uint8 *target = DynBufferReserve(out, bound);
	size_t size = level == DYN_ENTROPY_LEVEL
					  ? code_entropy(target, bound, plain)
					  : ZSTD_compressCCtx(DynZstdCompressor(), target, bound, plain.data,
										  plain.size, level);

	if (ZSTD_isError(size))
		elog(ERROR, "zstd compression failed: %s", ZSTD_getErrorName(size));
	return size;
}

DynCodec
DynCompress(DynCodec codec, int level, DynSlice plain, DynBuffer *out)
{
	if (codec != DYN_CODEC_NONE && plain.size >= MIN_COMPRESSED_INPUT)
	{
		size_t size = codec == DYN_CODEC_LZ4 ? compress_lz4(plain, out)
											 : compress_zstd(plain, level, out);

		if (size <= plain.size - plain.size / MIN_SAVING_DIVISOR)
		{
			out->size += size;
			return codec;
		}
	}
	DynPutBytes(out, plain.data, plain.size);
	return DYN_CODEC_NONE;
}

bool
DynDecompress(DynCodec codec, DynSlice stored, uint8 *target, size_t size)
{
	switch (codec)
	{
		case DYN_CODEC_NONE:
			if (stored.size != size)
				return false;
			memcpy(target, stored.data, size);
			return true;
		case DYN_CODEC_LZ4:
			return LZ4_decompress_safe((const char *) stored.data, (char *) target,
									   (int) stored.size, (int) size) == (int) size;
		case DYN_CODEC_ZSTD:
			return ZSTD_decompressDCtx(DynZstdDecompressor(), target, size, stored.data,
									   stored.size) == size;
	}
	return false;
}
