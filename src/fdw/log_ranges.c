/*
 * log_ranges.c
 *	  Reads the rows of an ordered table that lie within a plan's bounds.
 *
 * In one log every column of a row's place ascends. So the bounds come down to ranges
 * of row indexes, which are worked out log by log.
 *
 * A parallel scan is cut at rows whose indexes are final. So all of a log's rows that
 * follow a commit in flight are in one piece, and cannot move into another.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "src/fdw/log_ranges.h"

/* The rows in [low, high). */
typedef struct Range
{
	uint64 low;
	uint64 high;
} Range;

/* Once normalized: ascending, apart, and none empty. */
typedef struct RangeSet
{
	Range *ranges;
	int count;
} RangeSet;

/* A bound's value, or the elements of its array, less the nulls. */
typedef struct Operand
{
	int64 *numbers;
	int count;
} Operand;

struct DynLogRanges
{
	const ForeignScan *plan;
	DynLogScan *logs;
	DynScanCounters *counters;
	bool backward;

	MemoryContext start_context; /* reset by each start */
	Operand *operands;
	int nlogs;
	int logs_begun;

	MemoryContext log_context; /* reset for each log */
	int log;
	RangeSet set;
	int ranges_begun;
	bool is_in_range;

	/* For a participant of a parallel scan. */
	DynPieces *pieces;
	DynLogCut from; /* the bounds of its piece */
	DynLogCut to;
	DynLogRows rest; /* what that left of the last range */
};

DynLogRanges *
DynLogRangesBegin(const ForeignScan *plan, DynScan *reader, DynScanCounters *counters)
{
	DynLogRanges *scan = palloc0(sizeof(DynLogRanges));

	scan->plan = plan;
	scan->counters = counters;
	scan->backward = DynGetKeySpec(linitial(DynGetSearches(plan)))->backward;
	scan->logs =
		DynScanLogs(reader, scan->backward || DynGetScanSpec(plan)->needs_row_indexes
								? DYN_LOG_WAIT
								: DYN_LOG_UNNUMBERED);
	scan->start_context = AllocSetContextCreate(
		CurrentMemoryContext, "dyntable log bounds", ALLOCSET_SMALL_SIZES);
	scan->log_context = AllocSetContextCreate(CurrentMemoryContext, "dyntable log ranges",
											  ALLOCSET_SMALL_SIZES);
	return scan;
}

static Operand
read_operand(NullableDatum value, Oid type)
{
	Oid element_type = get_base_element_type(type);
	int16 width = get_typlen(OidIsValid(element_type) ? element_type : type);
	Datum *datums = &value.value;
	bool *nulls = &value.isnull;
	Operand operand = {0};
	int count = 1;

	if (OidIsValid(element_type) && !value.isnull)
	{
		ArrayType *array = DatumGetArrayTypeP(value.value);
		bool by_value;
		char alignment;

		get_typlenbyvalalign(element_type, &width, &by_value, &alignment);
		deconstruct_array(array, element_type, width, by_value, alignment, &datums,
						  &nulls, &count);
	}

	operand.numbers = palloc(count * sizeof(int64));
	for (int i = 0; i < count; i++)
	{
		if (!nulls[i])
			operand.numbers[operand.count++] =
				width == sizeof(int16)	 ? DatumGetInt16(datums[i])
				: width == sizeof(int32) ? DatumGetInt32(datums[i])
										 : DatumGetInt64(datums[i]);
	}
	return operand;
}

void
DynLogRangesStart(DynLogRanges *scan, const NullableDatum *values, DynPieces *pieces)
{
	const List *expressions = scan->plan->fdw_exprs;
	int count = list_length(expressions) - DynGetScanSpec(scan->plan)->is_as_of;
	MemoryContext caller = MemoryContextSwitchTo(scan->start_context);

	MemoryContextReset(scan->start_context);
	scan->operands = palloc(count * sizeof(Operand));
	for (int i = 0; i < count; i++)
		scan->operands[i] = read_operand(values[i], exprType(list_nth(expressions, i)));
	MemoryContextSwitchTo(caller);

	scan->nlogs = DynLogCount(scan->logs->tablet);
	scan->logs_begun = scan->ranges_begun = scan->set.count = 0;
	scan->is_in_range = false;
	scan->pieces = pieces;
	scan->from = scan->to = (DynLogCut){0};
	scan->rest = (DynLogRows){0};
}

static int
compare_ranges(const void *a, const void *b)
{
	uint64 left = ((const Range *) a)->low;
	uint64 right = ((const Range *) b)->low;

	return (left > right) - (left < right);
}

static RangeSet
normalize(RangeSet set)
{
	RangeSet result = {set.ranges, 0};

	qsort(set.ranges, set.count, sizeof(Range), compare_ranges);
	for (const Range *range = set.ranges; range < set.ranges + set.count; range++)
	{
		Range *last = result.count > 0 ? &result.ranges[result.count - 1] : NULL;

		if (last != NULL && range->low <= last->high)
			last->high = Max(last->high, range->high);
		else if (range->low < range->high)
			result.ranges[result.count++] = *range;
	}
	return result;
}

static RangeSet
unite(RangeSet left, RangeSet right)
{
	left.ranges = repalloc(left.ranges, (left.count + right.count) * sizeof(Range));
	for (int i = 0; i < right.count; i++)
		left.ranges[left.count++] = right.ranges[i];
	return normalize(left);
}

static RangeSet
intersect(RangeSet left, RangeSet right)
{
	RangeSet result = {palloc((left.count + right.count) * sizeof(Range)), 0};

	for (int i = 0, j = 0; i < left.count && j < right.count;)
	{
		Range a = left.ranges[i];
		Range b = right.ranges[j];

		result.ranges[result.count++] = (Range){Max(a.low, b.low), Min(a.high, b.high)};
		i += a.high <= b.high;
		j += b.high <= a.high;
	}
	return normalize(result);
}

/* The first row whose column is at least "number" or, if "is_strict", above it. */
static uint64
find_edge(const DynLogRanges *scan, DynLogColumn column, int64 number, bool is_strict)
{
	if (column == DYN_LOG_TABLET)
		return scan->log > number || (scan->log == number && !is_strict)
				   ? 0
				   : DYN_ALL_LOG_ROWS;
	if (is_strict && number == PG_INT64_MAX)
		return DYN_FIRST_OWN_ROW;
	return DynLogScanSearch(scan->logs, scan->log, column, number + is_strict);
}

static RangeSet
evaluate_comparison(const DynLogRanges *scan, const List *bound)
{
	DynLogColumn column = linitial_int(bound);
	int strategy = lsecond_int(bound);
	Operand operand = scan->operands[lthird_int(bound)];
	RangeSet set = {palloc(operand.count * sizeof(Range)), operand.count};

	for (int i = 0; i < operand.count; i++)
	{
		Range *range = &set.ranges[i];

		CHECK_FOR_INTERRUPTS();
		*range =
			(Range){0, column == DYN_LOG_TABLET ? DYN_ALL_LOG_ROWS : DYN_FIRST_OWN_ROW};
		if (strategy >= BTEqualStrategyNumber)
			range->low = find_edge(scan, column, operand.numbers[i],
								   strategy == BTGreaterStrategyNumber);
		if (strategy <= BTEqualStrategyNumber)
			range->high = find_edge(scan, column, operand.numbers[i],
									strategy != BTLessStrategyNumber);
	}
	return normalize(set);
}

static RangeSet
evaluate(const DynLogRanges *scan, const List *bound)
{
	RangeSet set;

	check_stack_depth();
	if (bound == NIL)
	{
		set = (RangeSet){palloc(sizeof(Range)), 1};
		set.ranges[0] = (Range){0, DYN_ALL_LOG_ROWS};
		return set;
	}
	if (IsA(bound, IntList))
		return evaluate_comparison(scan, bound);

	set = evaluate(scan, lsecond(bound));
	for (int i = 2; i < list_length(bound); i++)
	{
		if (intVal(linitial(bound)) == OR_EXPR)
			set = unite(set, evaluate(scan, list_nth(bound, i)));
		else if (set.count > 0)
			set = intersect(set, evaluate(scan, list_nth(bound, i)));
	}
	return set;
}

/* Counts *begun up, and returns the index of the item that the scan comes to. */
static int
take_next(const DynLogRanges *scan, int *begun, int count)
{
	(*begun)++;
	return scan->backward ? count - *begun : *begun - 1;
}

static bool
next_range(DynLogRanges *scan, DynLogRows *rows)
{
	Range range;

	while (scan->ranges_begun == scan->set.count)
	{
		MemoryContext caller;

		if (scan->logs_begun == scan->nlogs)
			return false;
		scan->log = take_next(scan, &scan->logs_begun, scan->nlogs);
		MemoryContextReset(scan->log_context);
		caller = MemoryContextSwitchTo(scan->log_context);
		scan->set = evaluate(scan, DynGetLogBounds(scan->plan));
		MemoryContextSwitchTo(caller);
		scan->ranges_begun = 0;
	}

	range = scan->set.ranges[take_next(scan, &scan->ranges_begun, scan->set.count)];
	*rows = (DynLogRows){scan->log, range.low, range.high};
	return true;
}

/* A piece's bounds are the bytes of DynLogCuts. */
static bool
take_piece(DynLogRanges *scan)
{
	DynKeyRange piece;

	if (!DynTakePiece(scan->pieces, &piece))
		return false;
	scan->to = (DynLogCut){.log = PG_INT32_MAX};
	if (piece.lower.size > 0)
		memcpy(&scan->from, piece.lower.data, sizeof(DynLogCut));
	if (piece.upper.size > 0)
		memcpy(&scan->to, piece.upper.data, sizeof(DynLogCut));

	/* The bounds need not be worked out for the logs in between. */
	if (scan->from.log >= scan->logs_begun)
	{
		scan->logs_begun = Min(scan->from.log, scan->nlogs);
		scan->ranges_begun = scan->set.count;
	}
	return true;
}

/* Where a cut falls in a log, if before or after all its rows. */
static uint64
row_of_cut(DynLogCut cut, int log)
{
	return cut.log == log ? cut.row : cut.log < log ? 0 : DYN_ALL_LOG_ROWS;
}

static bool
next_range_in_pieces(DynLogRanges *scan, DynLogRows *rows)
{
	DynLogRows *rest = &scan->rest;

	for (;;)
	{
		rest->low = Max(rest->low, row_of_cut(scan->from, rest->log));
		if (rest->low >= rest->high)
		{
			if (!next_range(scan, rest))
				return false;
			continue;
		}

		*rows = *rest;
		rows->high = Min(rows->high, row_of_cut(scan->to, rest->log));
		if (rows->low < rows->high)
			break;
		if (!take_piece(scan))
			return false;
	}
	rest->low = rows->high;
	return true;
}

static bool
begin_range(DynLogRanges *scan)
{
	DynLogRows rows;

	if (!(scan->pieces != NULL ? next_range_in_pieces(scan, &rows)
							   : next_range(scan, &rows)))
		return false;
	scan->counters->ranges++;
	DynLogScanSeek(scan->logs, rows.log, rows.low, rows.high, scan->backward);
	return true;
}

bool
DynLogRangesNext(DynLogRanges *scan, DynRow *row)
{
	while (!scan->is_in_range || !DynLogScanNext(scan->logs, row))
	{
		scan->is_in_range = begin_range(scan);
		if (!scan->is_in_range)
			return false;
	}
	return true;
}

int
DynLogRangesCut(DynLogRanges *scan, int parts, DynSlice *cuts)
{
	DynLogCut *places = palloc(parts * sizeof(DynLogCut));
	DynLogRows rows;
	DynBuffer ranges;
	int count;

	DynBufferInit(&ranges);
	while (next_range(scan, &rows))
		DynPutBytes(&ranges, &rows, sizeof(rows));
	count = DynCutLogs(scan->logs->tablet, (DynLogRows *) ranges.data,
					   (int) (ranges.size / sizeof(rows)), parts, places);
	for (int i = 0; i < count; i++)
		cuts[i] = DynMakeSlice(&places[i], sizeof(DynLogCut));
	return count;
}
