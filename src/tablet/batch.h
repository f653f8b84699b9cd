/*
 * batch.h
 *	  The rows of a key range that one stride holds, with those from other stores.
 */
#ifndef DYN_COLUMN_BATCH_H
#define DYN_COLUMN_BATCH_H

#include "src/tablet/places.h"
#include "src/tablet/view.h"

/* A row from another store. Its key and value follow, and then the next of these. */
typedef struct DynExtraRow
{
	uint32 position; /* it sorts before this row of the stride */
	uint32 key_size;
	size_t value_size;
} DynExtraRow;

typedef struct DynColumnBatch
{
	/* What the reader of batches needs, by attnum - 1. */
	const int *columns;
	int ncolumns;

	DynStride *stride;
	uint8 *live; /* 1 for each of its rows that counts, or 0; NULL if none does */
	DynBuffer extras;

	/* The rest is for src/tablet. */
	DynRunCursor *cursor;
	const DynView *view;
	DynAuthor author;
	uint64 serial; /* the storage's */
	uint32 first;
	uint32 end;
	uint32 searched; /* the keys of other stores have come this far */
	DynPlaces places;
	DynBuffer end_key; /* above its keys, and not above any later ones */
	bool ends_stride;
	bool is_marked;
	DynBuffer marks;   /* as "live" */
	DynBuffer winners; /* 1 for the newest version in view of each key */
} DynColumnBatch;

extern void DynColumnBatchInit(DynColumnBatch *batch, const int *columns, int ncolumns);

/*
 * Takes the cursor's stride from one row on, and below a key unless that is empty. END if
 * it cannot or should not be read as vectors.
 */
extern DynCursorStatus DynOpenColumnBatch(DynColumnBatch *batch, DynRunCursor *cursor,
										  const DynView *view, DynAuthor author,
										  uint32 first, DynSlice upper);

/*
 * Takes the newest version in view that other stores have of a key, in key order. END if
 * the stride has a newer one; otherwise the stride's no longer counts.
 */
extern DynCursorStatus DynOfferToBatch(DynColumnBatch *batch, const DynVersion *version);

/* The row that such a version stands for. */
extern void DynAddToBatch(DynColumnBatch *batch, const DynVersion *row);

/* After the last offer. */
extern void DynSealBatch(DynColumnBatch *batch);

/* Ends the batch before a key that has not been offered. */
extern DynCursorStatus DynCutBatch(DynColumnBatch *batch, DynSlice key);

/* Decodes some of the batch's columns. False if the batch must be rejected. */
extern bool DynReadBatchColumns(DynColumnBatch *batch, const int *columns, int ncolumns);

/* Steps through the extra rows, from *offset 0. False at their end. */
static inline bool
DynNextExtraRow(const DynColumnBatch *batch, size_t *offset, uint32 *position,
				DynSlice *key, DynSlice *value)
{
	DynExtraRow extra;

	if (*offset == batch->extras.size)
		return false;
	memcpy(&extra, batch->extras.data + *offset, sizeof(extra));
	*position = extra.position;
	*key = DynMakeSlice(batch->extras.data + *offset + sizeof(extra), extra.key_size);
	*value = DynMakeSlice(key->data + key->size, extra.value_size);
	*offset += sizeof(extra) + key->size + value->size;
	return true;
}

#endif /* DYN_COLUMN_BATCH_H */
