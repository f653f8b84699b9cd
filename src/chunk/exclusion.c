/*
 * exclusion.c
 *	  Tries a scope's conditions on the chunk's summary, on the statistics of a stripe and
 *	  of a stride, and on Bloom filters, in that order.
 */
#include "postgres.h"

#include "src/chunk/bloom.h"
#include "src/chunk/column_stats.h"
#include "src/chunk/exclusion.h"
#include "src/chunk/summary_block.h"

/* A statistics block has an entry for the stripe, and then one for each stride. */
#define WHOLE_STRIPE (-1)

typedef struct ColumnBlocks
{
	DynHeldBlock statistics;
	DynHeldBlock filters;
} ColumnBlocks;

/* One column of one stripe, and where to hold its blocks. */
typedef struct Column
{
	DynCursorFrame *frame;
	const DynStripe *stripe;
	int number;
	ColumnBlocks *blocks;
} Column;

void
DynExcluderInit(DynExcluder *excluder, DynCursorFrame *frame)
{
	*excluder = (DynExcluder){.frame = frame,
							  .blocks.context = frame->context,
							  .scratch.context = frame->context};
	DynHeldBlockInit(&excluder->summary, frame);
}

static Column
find_column(DynExcluder *excluder, const DynStripe *stripe, int column, int condition)
{
	while (excluder->blocks.size <= sizeof(ColumnBlocks) * condition)
	{
		ColumnBlocks blocks;

		DynHeldBlockInit(&blocks.statistics, excluder->frame);
		DynHeldBlockInit(&blocks.filters, excluder->frame);
		DynPutBytes(&excluder->blocks, &blocks, sizeof(blocks));
	}
	return (Column){excluder->frame, stripe, column,
					(ColumnBlocks *) excluder->blocks.data + condition};
}

static DynBlockRef
column_block(const Column *column, DynStreamSlot slot)
{
	return DynStripeBlock(column->stripe, DynColumnStream(column->stripe, column->number),
						  slot);
}

DynCursorStatus
DynReadStrideStats(DynCursorFrame *frame, DynHeldBlock *held, const DynStripe *stripe,
				   int column, int stride, DynColumnStats *stats)
{
	DynBlockRef block =
		DynStripeBlock(stripe, DynColumnStream(stripe, column), DYN_SLOT_STATISTICS);
	DynCursorStatus status =
		DynHoldBlock(held, frame, block.offset, block.offset + block.size, true);
	DynByteReader reader = DynMakeByteReader(DynBufferSlice(&held->bytes));

	if (status != DYN_CURSOR_OK)
		return status;
	for (int i = WHOLE_STRIPE; i < stride; i++)
		(void) DynGetSlice(&reader);
	if (DynGetStats(&reader, DynStripeColumn(stripe, column).type, stats))
		return DYN_CURSOR_OK;
	return DynCursorDamaged(frame, block.offset, "statistics block is invalid");
}

static DynCursorStatus
read_stats(const Column *column, int stride, DynColumnStats *stats)
{
	return DynReadStrideStats(column->frame, &column->blocks->statistics, column->stripe,
							  column->number, stride, stats);
}

static bool
has_filters(const Column *column)
{
	return column_block(column, DYN_SLOT_BLOOM_FILTERS).size > 0;
}

static DynCursorStatus
read_filter(const Column *column, int stride, DynBloomFilter *filter)
{
	DynBlockRef block = column_block(column, DYN_SLOT_BLOOM_FILTERS);
	DynHeldBlock *held = &column->blocks->filters;
	DynCursorStatus status =
		DynHoldBlock(held, column->frame, block.offset, block.offset + block.size, true);
	DynByteReader reader = DynMakeByteReader(DynBufferSlice(&held->bytes));

	if (status != DYN_CURSOR_OK)
		return status;
	for (int i = 0; i <= stride; i++)
		DynGetBloomFilter(&reader, filter);
	if (!reader.failed)
		return DYN_CURSOR_OK;
	return DynCursorDamaged(column->frame, block.offset, "Bloom filter block is invalid");
}

static DynCursorStatus
summary_damaged(DynExcluder *excluder)
{
	return DynCursorDamaged(excluder->frame, excluder->summary.offset,
							"summary block is invalid");
}

static DynCursorStatus
open_summary(DynExcluder *excluder, uint64 offset, DynByteReader *entries, int *ncolumns)
{
	DynCursorStatus status = DynHoldBlock(&excluder->summary, excluder->frame, offset,
										  excluder->frame->layout.filter_offset, true);

	if (status != DYN_CURSOR_OK)
		return status;
	*entries = DynMakeByteReader(DynBufferSlice(&excluder->summary.bytes));
	return DynGetSummaryHead(entries, ncolumns) ? DYN_CURSOR_OK
												: summary_damaged(excluder);
}

static DynCursorStatus
judge_chunk(DynExcluder *excluder, uint64 offset)
{
	const DynScope *scope = excluder->frame->scope;
	DynByteReader entries;
	int ncolumns;
	DynCursorStatus status = open_summary(excluder, offset, &entries, &ncolumns);

	if (status != DYN_CURSOR_OK)
		return status;
	excluder->excludes_chunk = false;
	for (int i = 0; i < scope->nconditions && !excluder->excludes_chunk; i++)
	{
		const DynCondition *condition = &scope->conditions[i];
		DynByteReader entry = entries;
		DynColumnSummary summary;
		uint32 encodings;

		if (condition->column >= ncolumns)
			continue;
		DynSkipSummaryEntries(&entry, condition->column);
		if (!DynGetSummaryEntry(&entry, &summary, &encodings))
			return summary_damaged(excluder);
		excluder->excludes_chunk = summary.type == condition->type &&
								   summary.length == condition->length &&
								   !DynStatsAllow(&summary.stats, condition);
	}
	excluder->knows_chunk = true;
	return DYN_CURSOR_OK;
}

static bool
applies_to(const DynCondition *condition, const DynStripe *stripe)
{
	DynColumnShape shape;

	if (condition->column >= stripe->ncolumns)
		return false;
	shape = DynStripeColumn(stripe, condition->column);
	return shape.type == condition->type && shape.length == condition->length;
}

static DynCursorStatus
judge_by_stats(DynExcluder *excluder, const DynStripe *stripe, int stride, bool *excludes)
{
	const DynScope *scope = excluder->frame->scope;

	*excludes = false;
	for (int i = 0; i < scope->nconditions && !*excludes; i++)
	{
		const DynCondition *condition = &scope->conditions[i];
		Column column = find_column(excluder, stripe, condition->column, i);
		DynColumnStats stats;
		DynCursorStatus status;

		if (!applies_to(condition, stripe))
			continue;
		status = read_stats(&column, stride, &stats);
		if (status != DYN_CURSOR_OK)
			return status;
		*excludes = !DynStatsAllow(&stats, condition);
	}
	return DYN_CURSOR_OK;
}

/* Stops at the first cell that passes, which among many cells comes soon. */
static bool
filter_allows(DynExcluder *excluder, const DynBloomFilter *filter,
			  const DynColumnStats *stats, const DynCondition *condition)
{
	int cell = DynNextCellInBounds(stats, condition, 0);

	while (cell < condition->ncells &&
		   !DynBloomFilterMatches(filter, condition, cell, &excluder->scratch))
		cell = DynNextCellInBounds(stats, condition, cell + 1);
	return cell < condition->ncells;
}

static DynCursorStatus
judge_by_filters(DynExcluder *excluder, const DynStripe *stripe, int stride,
				 bool *excludes)
{
	const DynScope *scope = excluder->frame->scope;

	*excludes = false;
	for (int i = 0; i < scope->nconditions && !*excludes; i++)
	{
		const DynCondition *condition = &scope->conditions[i];
		Column column = find_column(excluder, stripe, condition->column, i);
		DynColumnStats stats;
		DynBloomFilter filter;
		DynCursorStatus status;

		if (condition->test != DYN_TEST_EQUAL || !applies_to(condition, stripe) ||
			!has_filters(&column))
			continue;
		status = read_stats(&column, stride, &stats);
		if (status == DYN_CURSOR_OK && stats.unknown > 0)
			continue;
		if (status == DYN_CURSOR_OK)
			status = read_filter(&column, stride, &filter);
		if (status != DYN_CURSOR_OK)
			return status;
		*excludes = !filter_allows(excluder, &filter, &stats, condition);
	}
	return DYN_CURSOR_OK;
}

static DynCursorStatus
judge_at_level(DynExcluder *excluder, uint64 summary, const DynStripe *stripe, int stride,
			   DynExclusion level, bool *excludes)
{
	DynCursorStatus status = DYN_CURSOR_OK;

	if (level == DYN_EXCLUDED_BY_STRIDE)
		return judge_by_stats(excluder, stripe, stride, excludes);
	if (level == DYN_EXCLUDED_BY_BLOOM_FILTER)
		return judge_by_filters(excluder, stripe, stride, excludes);
	if (level == DYN_EXCLUDED_BY_CHUNK)
	{
		if (!excluder->knows_chunk)
			status = judge_chunk(excluder, summary);
		*excludes = excluder->excludes_chunk;
		return status;
	}
	if (excluder->known_stripe != stripe->footer.offset)
	{
		status =
			judge_by_stats(excluder, stripe, WHOLE_STRIPE, &excluder->excludes_stripe);
		excluder->known_stripe = status == DYN_CURSOR_OK ? stripe->footer.offset : 0;
	}
	*excludes = excluder->excludes_stripe;
	return status;
}

DynCursorStatus
DynJudgeStride(DynExcluder *excluder, uint64 summary, const DynStripe *stripe, int stride,
			   DynExclusion *verdict)
{
	const DynScope *scope = excluder->frame->scope;

	*verdict = DYN_NOT_EXCLUDED;
	if (scope == NULL || scope->nconditions == 0 ||
		(stripe->split_strides >> stride & 1) != 0)
		return DYN_CURSOR_OK;
	for (int level = DYN_EXCLUDED_BY_CHUNK; level <= DYN_EXCLUDED_BY_BLOOM_FILTER;
		 level++)
	{
		bool excludes;
		DynCursorStatus status =
			judge_at_level(excluder, summary, stripe, stride, level, &excludes);

		if (status != DYN_CURSOR_OK)
			return status;
		if (excludes)
		{
			*verdict = level;
			break;
		}
	}
	return DYN_CURSOR_OK;
}

DynCursorStatus
DynVerifySummary(DynExcluder *excluder, uint64 summary)
{
	DynByteReader entries;
	int ncolumns;
	DynCursorStatus status = open_summary(excluder, summary, &entries, &ncolumns);

	for (int column = 0; status == DYN_CURSOR_OK && column < ncolumns; column++)
	{
		DynColumnSummary entry;
		uint32 encodings;

		if (!DynGetSummaryEntry(&entries, &entry, &encodings))
			return summary_damaged(excluder);
	}
	return status;
}

DynCursorStatus
DynVerifyStatistics(DynExcluder *excluder, const DynStripe *stripe)
{
	DynCursorStatus status = DYN_CURSOR_OK;

	for (int number = 0; number < stripe->ncolumns && status == DYN_CURSOR_OK; number++)
	{
		Column column = find_column(excluder, stripe, number, 0);
		DynColumnStats stats;
		DynBloomFilter filter;

		for (int stride = WHOLE_STRIPE;
			 stride < stripe->nstrides && status == DYN_CURSOR_OK; stride++)
			status = read_stats(&column, stride, &stats);
		if (status == DYN_CURSOR_OK && has_filters(&column))
			status = read_filter(&column, stripe->nstrides - 1, &filter);
	}
	return status;
}
