/*
 * summary_block.h
 *	  The block that follows the stripes of a column chunk. Internal to src/chunk.
 */
#ifndef DYN_SUMMARY_BLOCK_H
#define DYN_SUMMARY_BLOCK_H

#include "src/chunk/column_summary.h"

/* A summary is this head, and then an entry for each column. */
extern void DynPutSummaryHead(DynBuffer *block, int ncolumns);

/* "stats" are as DynPutStats wrote them. */
extern void DynPutSummaryEntry(DynBuffer *block, const DynColumnShape *shape,
							   uint32 encodings, uint64 stored_bytes,
							   uint64 bloom_filter_bytes, DynSlice stats);

/* False for any other block of a column chunk. */
extern bool DynGetSummaryHead(DynByteReader *block, int *ncolumns);

/* Passes over entries. */
extern void DynSkipSummaryEntries(DynByteReader *block, int count);

/* Sets all but "column" and the names of the encodings. False if it is damaged. */
extern bool DynGetSummaryEntry(DynByteReader *block, DynColumnSummary *summary,
							   uint32 *encodings);

#endif /* DYN_SUMMARY_BLOCK_H */
