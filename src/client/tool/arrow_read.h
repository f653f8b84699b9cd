/*
 * arrow_read.h
 *	  Reads Parquet and ORC files as streams of batches. Part of the Arrow module.
 */
#ifndef TOOL_ARROW_READ_H
#define TOOL_ARROW_READ_H

#include "src/client/tool/arrow_abi.h"
#include "src/client/tool/file_format.h"

typedef struct ArrowFile
{
	int64_t row_count;
	struct ArrowArrayStream batches;

	/*
	 * Parquet's INT96 timestamps hold more than 64 bits of nanoseconds do, and Arrow lets
	 * them wrap around. For a file that has them, these are the same batches with those
	 * in milliseconds. Otherwise "release" is NULL.
	 */
	struct ArrowArrayStream coarse_batches;
} ArrowFile;

/* "file" starts zeroed. Returns an error's text, or NULL. */
extern const char *OpenArrowFile(const char *path, FileFormat format, ArrowFile *file);

#endif
