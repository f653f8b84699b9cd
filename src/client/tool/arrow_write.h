/*
 * arrow_write.h
 *	  The Arrow module's writer of Parquet and ORC files.
 */
#ifndef TOOL_ARROW_WRITE_H
#define TOOL_ARROW_WRITE_H

#include <stdbool.h>

#include "src/client/tool/arrow_abi.h"
#include "src/client/tool/file_format.h"

typedef enum FileCodec
{
	CODEC_ZSTD,
	CODEC_NONE,
	CODEC_SNAPPY,
	CODEC_LZ4,
	CODEC_GZIP,
	CODEC_BROTLI
} FileCodec;

/* Zero stands for a default. */
typedef struct FileLayout
{
	FileFormat format;
	FileCodec codec;
	bool has_level;
	int level;
	int row_group_rows;
	int64_t stripe_bytes;
	int stride;
	bool *has_bloom_filter; /* for each column */
	double bloom_filter_fpp;
} FileLayout;

typedef struct ArrowWriter ArrowWriter;

/* Each returns null, or a message; after that the writer is idle and of no more use. */
typedef struct ArrowWriterMethods
{
	/* Releases "schema". The descriptor stays the caller's. */
	const char *(*open)(int descriptor, struct ArrowSchema *schema,
						const FileLayout *layout, ArrowWriter **writer);

	/* Starts to write "batch" in another thread, which releases it. */
	const char *(*write)(ArrowWriter *writer, struct ArrowArray *batch, int64_t bytes);

	/* Waits for that thread, which must not be running when the program exits. */
	const char *(*wait)(ArrowWriter *writer);

	/* Ends the file, and frees the writer. */
	const char *(*close)(ArrowWriter *writer);
} ArrowWriterMethods;

extern const ArrowWriterMethods arrow_writer_methods;

#endif
