/*
 * column_writer.h
 *	  Turns sorted versions into the stripes of a column chunk. Internal to src/chunk.
 */
#ifndef DYN_COLUMN_WRITER_H
#define DYN_COLUMN_WRITER_H

#include "src/chunk/index_block.h"

typedef struct DynColumnWriter DynColumnWriter;

/* The format, which has a shape, must outlast it. */
extern DynColumnWriter *DynColumnWriterCreate(const DynChunkFormat *format,
											  DynBlockWriter *blocks);

/* "shared" bytes of the key, which may be all, equal those of the key before. */
extern void DynColumnWriterAdd(DynColumnWriter *writer, const DynVersion *version,
							   size_t shared);

/*
 * Writes all that precedes the key filter, and adds the root's children to "root".
 * Returns the number of data blocks.
 */
extern uint64 DynColumnWriterFinish(DynColumnWriter *writer, DynIndexLevel *root);

#endif /* DYN_COLUMN_WRITER_H */
