/*
 * row_batch.c
 *	  Fetches the rows of index entries, a batch at a time and in the table's order.
 *
 * Neighbouring rows then share the reading of their block. Batches start at one row,
 * so a LIMIT never fetches much more than twice what it returns.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "src/fdw/row_batch.h"

#define ST_SORT sort_by_row_key
#define ST_ELEMENT_TYPE DynBatchItem
#define ST_COMPARE(a, b) DynSliceCompare((a)->row.key, (b)->row.key)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* "keys" holds the items' bytes in the order of their addition. */
#define ST_SORT sort_by_addition
#define ST_ELEMENT_TYPE DynBatchItem
#define ST_COMPARE(a, b)                                                                 \
	((a)->row.key.data < (b)->row.key.data ? -1 : (a)->row.key.data > (b)->row.key.data)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* For the keys, and again for the rows. A buffer's capacity may be twice its size. */
static size_t
byte_limit(void)
{
	return Min((size_t) work_mem * 1024, MaxAllocSize) / 4;
}

static DynBatchItem *
items_of(const DynRowBatch *batch)
{
	return (DynBatchItem *) batch->items.data;
}

static void
empty(DynRowBatch *batch)
{
	batch->items.size = batch->keys.size = batch->values.size = 0;
	batch->count = batch->next = 0;
}

void
DynBatchInit(DynRowBatch *batch, DynScan *rows, bool keeps_order)
{
	batch->rows = rows;
	batch->keeps_order = keeps_order;
	DynBufferInit(&batch->items);
	DynBufferInit(&batch->keys);
	DynBufferInit(&batch->values);
	DynBatchRestart(batch);
}

void
DynBatchRestart(DynRowBatch *batch)
{
	empty(batch);
	batch->capacity = 1;
}

bool
DynBatchAdd(DynRowBatch *batch, DynSlice entry_key, DynSlice row_key)
{
	DynBatchItem item = {.entry_key.size = entry_key.size, .row.key.size = row_key.size};

	DynPutBytes(&batch->items, &item, sizeof(item));
	DynPutBytes(&batch->keys, entry_key.data, entry_key.size);
	DynPutBytes(&batch->keys, row_key.data, row_key.size);
	return ++batch->count < batch->capacity &&
		   batch->items.size + batch->keys.size < byte_limit();
}

static void
fetch(const DynRowBatch *batch, DynBatchItem *item)
{
	item->exists = DynScanLookup(batch->rows, item->row.key, &item->row);
	item->is_fetched = true;
}

/* Copies as many rows as there is room for. The rest are fetched in their turn. */
static void
fetch_ahead(DynRowBatch *batch)
{
	DynBatchItem *items = items_of(batch);
	size_t offset = 0;
	int fetched = 0;

	for (; fetched < batch->count && batch->values.size < byte_limit(); fetched++)
	{
		DynBatchItem *item = &items[fetched];

		CHECK_FOR_INTERRUPTS();
		fetch(batch, item);
		DynPutBytes(&batch->values, item->row.value.data, item->row.value.size);
	}

	/* The bytes have stopped moving only now. */
	for (int i = 0; i < fetched; i++)
	{
		items[i].row.value.data = batch->values.data + offset;
		offset += items[i].row.value.size;
	}
}

void
DynBatchSeal(DynRowBatch *batch)
{
	DynBatchItem *items = items_of(batch);
	const uint8 *bytes = batch->keys.data;

	for (int i = 0; i < batch->count; i++)
	{
		items[i].entry_key.data = bytes;
		items[i].row.key.data = bytes + items[i].entry_key.size;
		bytes = items[i].row.key.data + items[i].row.key.size;
	}
	if (batch->count <= 1)
		return;

	sort_by_row_key(items, batch->count);
	if (batch->keeps_order)
	{
		fetch_ahead(batch);
		sort_by_addition(items, batch->count);
	}
}

const DynBatchItem *
DynBatchNext(DynRowBatch *batch)
{
	DynBatchItem *item;

	if (batch->next == batch->count)
	{
		batch->capacity = Max(batch->capacity, 2 * batch->count);
		empty(batch);
		return NULL;
	}

	item = &items_of(batch)[batch->next++];
	if (!item->is_fetched)
		fetch(batch, item);
	return item;
}
