/*
 * batch.c
 *	  The rows of a key range that one stride holds, with those from other stores.
 *
 * The stride's keys are read only if another store has one in its range, and its
 * timestamps and transactions only if the view may miss some.
 */
#include "postgres.h"

#include "src/tablet/batch.h"

/* A column is decoded whole, which does not pay for less of a stride than this. */
#define MIN_SHARE_DIVISOR 8

void
DynColumnBatchInit(DynColumnBatch *batch, const int *columns, int ncolumns)
{
	*batch = (DynColumnBatch){.columns = columns, .ncolumns = ncolumns};
	DynBufferInit(&batch->extras);
	DynBufferInit(&batch->end_key);
	DynBufferInit(&batch->marks);
	DynBufferInit(&batch->winners);
	DynPlacesInit(&batch->places);
}

static bool
sees_whole_chunk(const DynView *view, const DynChunk *chunk)
{
	return view->snapshot != NULL ? chunk->max_xid < view->xmin
								  : chunk->max_timestamp <= view->timestamp;
}

static DynCursorStatus
read_heads(const DynColumnBatch *batch, DynHeadField field, DynHeads *heads)
{
	const DynChunk *chunk = batch->cursor->chunk;

	if (!chunk->is_bulk || (field != DYN_HEAD_TIMESTAMP && field != DYN_HEAD_XID))
		return DynRunCheck(batch->cursor, DynReadHeads(batch->stride, field, heads));
	*heads = (DynHeads){
		NULL, (int64) (field == DYN_HEAD_XID ? chunk->max_xid : chunk->max_timestamp)};
	return DYN_CURSOR_OK;
}

/* Sets "winners" to 1 for the versions in view. */
static DynCursorStatus
mark_visible(DynColumnBatch *batch, uint8 *winners)
{
	const DynView *view = batch->view;
	DynCandidate candidate = {.author = batch->author};
	bool is_visible = false;
	DynCursorStatus status;
	DynHeads heads;

	if (sees_whole_chunk(view, batch->cursor->chunk))
	{
		memset(winners + batch->first, 1, batch->end - batch->first);
		return DYN_CURSOR_OK;
	}
	status = read_heads(batch, view->snapshot != NULL ? DYN_HEAD_XID : DYN_HEAD_TIMESTAMP,
						&heads);
	for (uint32 row = batch->first; row < batch->end && status == DYN_CURSOR_OK; row++)
	{
		uint64 head = DynHeadAt(&heads, row);

		if (row == batch->first || head != candidate.version.xid)
		{
			candidate.version.xid = candidate.version.timestamp = head;
			is_visible = DynViewSees(view, &candidate);
		}
		winners[row] = is_visible;
	}
	return status;
}

/* END if one of the winners is a patch. */
static DynCursorStatus
mark_rows(DynColumnBatch *batch)
{
	uint32 rows = batch->stride->rows;
	uint8 *marks = memset(DynBufferReserve(&batch->marks, rows), 0, rows);
	uint8 *winners = memset(DynBufferReserve(&batch->winners, rows), 0, rows);
	DynCursorStatus status = mark_visible(batch, winners);
	bool has_winner = false;
	bool has_patch = false;
	DynHeads tags;

	if (status == DYN_CURSOR_OK)
		status = read_heads(batch, DYN_HEAD_TAG, &tags);
	if (status != DYN_CURSOR_OK)
		return status;
	batch->is_marked = true;
	if (tags.values == NULL &&
		(tags.constant & (DYN_TAG_KIND_MASK | DYN_TAG_SAME_KEY)) == DYN_VERSION_ROW)
	{
		memcpy(marks, winners, rows);
		return DYN_CURSOR_OK;
	}

	for (uint32 row = batch->first; row < batch->end; row++)
	{
		uint8 tag = (uint8) DynHeadAt(&tags, row);

		has_winner &= (tag & DYN_TAG_SAME_KEY) != 0;
		winners[row] &= !has_winner & (DynTagKind(tag) != DYN_VERSION_LOCK);
		has_winner |= winners[row];
		has_patch |= winners[row] & (DynTagKind(tag) == DYN_VERSION_PATCH);
		marks[row] = winners[row] & (DynTagKind(tag) == DYN_VERSION_ROW);
	}
	return has_patch ? DYN_CURSOR_END : DYN_CURSOR_OK;
}

static DynCursorStatus
end_before(DynColumnBatch *batch, DynSlice key)
{
	bool is_equal;

	batch->ends_stride = false;
	batch->end = batch->searched;
	DynBufferSet(&batch->end_key, key);
	return DynRunCheck(batch->cursor,
					   DynFindInStride(batch->stride, key, &batch->end, &is_equal));
}

DynCursorStatus
DynOpenColumnBatch(DynColumnBatch *batch, DynRunCursor *cursor, const DynView *view,
				   DynAuthor author, uint32 first, DynSlice upper)
{
	const DynTablet *tablet = cursor->fetcher.tablet;
	DynStride *stride = DynChunkCursorStride(cursor->cursor);
	DynCursorStatus status = DYN_CURSOR_OK;

	batch->stride = stride;
	batch->cursor = cursor;
	batch->view = view;
	batch->author = author;
	batch->serial = tablet->storage.serial;
	batch->first = batch->searched = first;
	batch->end = stride->rows;
	batch->extras.size = 0;
	batch->ends_stride = true;
	batch->is_marked = false;
	batch->live = NULL;
	DynBufferSet(&batch->end_key, stride->end);
	DynOpenPlaces(&batch->places, stride,
				  DynBlockKey(tablet, cursor->chunk, (DynBlockRef){0}));
	if (stride->is_split || author != DYN_AUTHOR_COMMITTED || view->expiry.nrules > 0)
		return DYN_CURSOR_END;

	if (cursor->chunk->clipped &&
		(upper.size == 0 || DynSliceCompare(cursor->chunk->range.upper, upper) < 0))
		upper = cursor->chunk->range.upper;
	if (upper.size > 0 && DynSliceCompare(upper, stride->end) < 0)
		status = end_before(batch, upper);
	if (status != DYN_CURSOR_OK)
		return status;
	if (batch->end - first < Max(stride->rows / MIN_SHARE_DIVISOR, 1))
		return DYN_CURSOR_END;
	if (stride->is_excluded)
		return DYN_CURSOR_OK;

	status = DynRunCheck(cursor, DynCheckVectors(stride, tablet->options.format.shape,
												 batch->columns, batch->ncolumns));
	if (status == DYN_CURSOR_OK)
		status = mark_rows(batch);
	batch->live = batch->marks.data;
	return status;
}

/* Is the stride's version in this row the newer one? */
static DynCursorStatus
compare_with_winner(DynColumnBatch *batch, uint32 row, const DynVersion *version,
					bool *is_newer)
{
	DynVersion winner = {0};
	DynHeads timestamps;
	DynHeads sequences;
	DynCursorStatus status = read_heads(batch, DYN_HEAD_TIMESTAMP, &timestamps);

	if (status == DYN_CURSOR_OK)
		status = read_heads(batch, DYN_HEAD_SEQUENCE, &sequences);
	if (status != DYN_CURSOR_OK)
		return status;
	winner.timestamp = DynHeadAt(&timestamps, row);
	winner.sequence = DynHeadAt(&sequences, row);
	*is_newer = DynVersionIsNewer(&winner, version);
	return DYN_CURSOR_OK;
}

DynCursorStatus
DynOfferToBatch(DynColumnBatch *batch, const DynVersion *version)
{
	bool may_be_older = version->timestamp <= batch->cursor->chunk->max_timestamp;
	bool is_there;
	bool is_hidden = false;
	DynCursorStatus status;
	DynHeads tags;
	uint32 row;

	if (batch->live == NULL && !may_be_older)
		return DYN_CURSOR_OK;
	status = DynRunCheck(
		batch->cursor,
		batch->first == 0
			? DynFindPlace(&batch->places, version->key, &batch->searched, &is_there)
			: DynFindInStride(batch->stride, version->key, &batch->searched, &is_there));
	if (status != DYN_CURSOR_OK || !is_there)
		return status;

	/* An excluded stride has no patch, so this does not decline. */
	if (!batch->is_marked)
		status = mark_rows(batch);
	if (status != DYN_CURSOR_OK)
		return status;
	for (row = batch->searched; !batch->winners.data[row];)
	{
		status = read_heads(batch, DYN_HEAD_TAG, &tags);
		if (status != DYN_CURSOR_OK || ++row >= batch->end ||
			(DynHeadAt(&tags, row) & DYN_TAG_SAME_KEY) == 0)
			return status;
	}

	if (may_be_older)
		status = compare_with_winner(batch, row, version, &is_hidden);
	batch->marks.data[row] &= is_hidden;
	return status == DYN_CURSOR_OK && is_hidden ? DYN_CURSOR_END : status;
}

void
DynAddToBatch(DynColumnBatch *batch, const DynVersion *row)
{
	DynExtraRow extra = {batch->searched, (uint32) row->key.size, row->value.size};

	DynPutBytes(&batch->extras, &extra, sizeof(extra));
	DynPutBytes(&batch->extras, row->key.data, row->key.size);
	DynPutBytes(&batch->extras, row->value.data, row->value.size);
}

void
DynSealBatch(DynColumnBatch *batch)
{
	if (batch->ends_stride)
		DynKeepPlaces(&batch->places);
}

DynCursorStatus
DynCutBatch(DynColumnBatch *batch, DynSlice key)
{
	DynCursorStatus status = end_before(batch, key);

	if (batch->live != NULL)
		memset(batch->live + batch->end, 0, batch->stride->rows - batch->end);
	return status;
}

/* An expression that reads the table may have replaced the manifest. */
bool
DynReadBatchColumns(DynColumnBatch *batch, const int *columns, int ncolumns)
{
	const DynTablet *tablet = batch->cursor->fetcher.tablet;

	return batch->serial == tablet->storage.serial &&
		   DynRunCheck(batch->cursor,
					   DynReadVectors(batch->stride, tablet->options.format.shape,
									  columns, ncolumns)) == DYN_CURSOR_OK;
}
