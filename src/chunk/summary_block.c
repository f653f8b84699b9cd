/*
 * summary_block.c
 *	  Writes and reads the block that follows the stripes of a column chunk.
 */
#include "postgres.h"

#include "src/chunk/column_stats.h"
#include "src/chunk/stripe.h"
#include "src/chunk/summary_block.h"

/* A stripe starts with the size of a vector, which is never this large. */
#define SUMMARY_MAGIC 0x534E5944 /* "DYNS" */

void
DynPutSummaryHead(DynBuffer *block, int ncolumns)
{
	DynPutFixed(block, SUMMARY_MAGIC, sizeof(uint32));
	DynPutFixed(block, ncolumns, sizeof(uint16));
}

void
DynPutSummaryEntry(DynBuffer *block, const DynColumnShape *shape, uint32 encodings,
				   uint64 stored_bytes, uint64 bloom_filter_bytes, DynSlice stats)
{
	DynBuffer entry;

	DynBufferInit(&entry);
	DynPutColumnShape(&entry, shape);
	DynPutVarint(&entry, encodings);
	DynPutVarint(&entry, stored_bytes);
	DynPutVarint(&entry, bloom_filter_bytes);
	DynPutBytes(&entry, stats.data, stats.size);
	DynPutSlice(block, DynBufferSlice(&entry));
	DynBufferFree(&entry);
}

bool
DynGetSummaryHead(DynByteReader *block, int *ncolumns)
{
	uint64 magic = DynGetFixed(block, sizeof(uint32));

	*ncolumns = (int) DynGetFixed(block, sizeof(uint16));
	return magic == SUMMARY_MAGIC && !block->failed;
}

void
DynSkipSummaryEntries(DynByteReader *block, int count)
{
	for (int i = 0; i < count; i++)
		(void) DynGetSlice(block);
}

bool
DynGetSummaryEntry(DynByteReader *block, DynColumnSummary *summary, uint32 *encodings)
{
	DynByteReader entry = DynMakeByteReader(DynGetSlice(block));
	DynSlice stored_shape = DynGetBytes(&entry, DYN_COLUMN_SHAPE_SIZE);
	DynColumnShape shape;

	if (block->failed || entry.failed)
		return false;
	shape = DynLoadColumnShape(stored_shape.data);
	summary->type = shape.type;
	summary->length = shape.length;
	*encodings = (uint32) DynGetVarint(&entry);
	summary->stored_bytes = DynGetVarint(&entry);
	summary->bloom_filter_bytes = DynGetVarint(&entry);
	return DynGetStats(&entry, shape.type, &summary->stats);
}
