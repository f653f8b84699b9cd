/*
 * row_batch.h
 *	  Fetches the rows of index entries, a batch at a time and in the table's order.
 */
#ifndef DYN_ROW_BATCH_H
#define DYN_ROW_BATCH_H

#include "src/txn/scan.h"

typedef struct DynBatchItem
{
	DynSlice entry_key;
	DynRow row;
	bool is_fetched;
	bool exists;
} DynBatchItem;

typedef struct DynRowBatch
{
	DynScan *rows;
	bool keeps_order; /* or else the items come back in the table's */

	DynBuffer items; /* an array of DynBatchItem */
	DynBuffer keys;	 /* their bytes, in the same order */
	DynBuffer values;
	int count;
	int next;
	int capacity;
} DynRowBatch;

/* The batch lives in the current memory context. */
extern void DynBatchInit(DynRowBatch *batch, DynScan *rows, bool keeps_order);

/* Empties it, and makes it small again. */
extern void DynBatchRestart(DynRowBatch *batch);

/* Copies the keys. Returns whether there is room for more. */
extern bool DynBatchAdd(DynRowBatch *batch, DynSlice entry_key, DynSlice row_key);

/* Comes after the last addition. */
extern void DynBatchSeal(DynRowBatch *batch);

/* The item lasts until the next call. After NULL, the batch is empty and larger. */
extern const DynBatchItem *DynBatchNext(DynRowBatch *batch);

#endif /* DYN_ROW_BATCH_H */
