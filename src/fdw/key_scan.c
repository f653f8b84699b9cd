/*
 * key_scan.c
 *	  Reads the rows that a search asks for, in its order.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "src/fdw/key_scan.h"
#include "src/fdw/key_value.h"
#include "src/index/entry.h"

/* After so many empty ranges in a row, a product of lists looks for the next row. */
#define MISSES_BEFORE_SKIP 32

/*
 * Cuts are sought in the first ranges of a set, and in one that spans the rest. That has
 * no upper bound if the set is too long to go through.
 */
#define MAX_CUT_RANGES 8
#define MAX_SPANNED_RANGES 10000
#define SAMPLES_PER_PIECE 2

static const DynKeyRange everything;

void
DynKeyScanInit(DynKeyScan *scan, const List *search, DynKeyLayout layout,
			   DynScanCounters *counters)
{
	*scan = (DynKeyScan){.context = CurrentMemoryContext,
						 .spec = DynGetKeySpec(search),
						 .search = search,
						 .layout = layout,
						 .counters = counters};
	DynBufferInit(&scan->key);
	DynBufferInit(&scan->position);
}

static bool
look_up(DynKeyScan *scan, DynSlice key, DynRow *row)
{
	if (key.size > DYN_MAX_KEY_SIZE)
		return false;
	scan->counters->lookups++;
	return DynScanLookup(scan->reader, key, row);
}

static void
seek(DynKeyScan *scan, const DynKeyRange *range)
{
	scan->counters->ranges++;
	DynScanSeek(scan->reader, range, scan->spec->backward);
}

/* The most common scan needs no key set. False if no key can match. */
static bool
encode_one_key(DynKeyScan *scan, const NullableDatum *values)
{
	scan->key.size = 0;
	for (int i = 0; i < scan->spec->nconditions; i++)
	{
		DynKeyValue value;

		if (values[i].isnull)
			return false;
		value = DynConvertKeyValue(&scan->spec->conditions[i], values[i].value);
		if (value.side != 0)
			return false;
		DynEncodeSearchColumn(&scan->layout, i, value.datum, &scan->key);
	}
	return true;
}

static void
build_key_set(DynKeyScan *scan, const NullableDatum *values)
{
	MemoryContext caller;

	if (scan->key_set_context == NULL)
		scan->key_set_context = AllocSetContextCreate(scan->context, "dyntable key set",
													  ALLOCSET_DEFAULT_SIZES);
	else
		MemoryContextReset(scan->key_set_context);

	caller = MemoryContextSwitchTo(scan->key_set_context);
	scan->key_set = DynKeySetCreate(&scan->layout, scan->search, values);
	MemoryContextSwitchTo(caller);
	scan->misses = 0;
}

static void
list_elements(DynKeyScan *scan)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->key_set_context);
	DynKeyRange range;
	bool is_key;

	scan->elements = NIL;
	while (DynKeySetNext(scan->key_set, &range, &is_key))
	{
		DynKeyRange *element = palloc(sizeof(DynKeyRange));

		*element = (DynKeyRange){DynCopySlice(range.lower), DynCopySlice(range.upper)};
		scan->elements = lappend(scan->elements, element);
	}
	MemoryContextSwitchTo(caller);
}

static bool
start_intersection(DynKeyScan *scan)
{
	list_elements(scan);
	scan->key.size = 0;
	scan->phase = DYN_PHASE_INTERSECTING;
	if (list_length(scan->elements) == 1)
	{
		seek(scan, linitial(scan->elements));
		scan->phase = DYN_PHASE_IN_RANGE;
	}
	return scan->elements != NIL;
}

/*
 * An element's entries are in the order of their rows' keys. Each element in turn
 * skips to the row that the last one found, so the rarest sets the pace.
 */
static bool
next_common_entry(DynKeyScan *scan, DynRow *entry)
{
	int count = list_length(scan->elements);

	for (int turn = 0, agreed = 0; agreed < count; turn = (turn + 1) % count)
	{
		const DynKeyRange *element = list_nth(scan->elements, turn);
		DynSlice row_key;

		DynBufferSet(&scan->position, element->lower);
		DynPutBytes(&scan->position, scan->key.data, scan->key.size);
		seek(scan, &(DynKeyRange){DynBufferSlice(&scan->position), element->upper});
		if (!DynScanNext(scan->reader, entry))
			return false;

		row_key = DynEntryRowKey(scan->layout.index, *entry);
		agreed = DynSliceEqual(row_key, DynBufferSlice(&scan->key)) ? agreed + 1 : 1;
		DynBufferSet(&scan->key, row_key);
	}
	DynPutByte(&scan->key, 0);
	return true;
}

bool
DynKeyScanStart(DynKeyScan *scan, DynScan *reader, const NullableDatum *values)
{
	scan->reader = reader;
	scan->has_piece = false;
	values += scan->spec->first_value;
	switch (scan->spec->access)
	{
		case DYN_ACCESS_ONE_KEY:
			scan->phase =
				encode_one_key(scan, values) ? DYN_PHASE_ONE_KEY : DYN_PHASE_FINISHED;
			break;
		case DYN_ACCESS_FULL:
			if (scan->pieces == NULL)
				seek(scan, &everything);
			scan->phase =
				scan->pieces == NULL ? DYN_PHASE_IN_RANGE : DYN_PHASE_BETWEEN_RANGES;
			break;
		default:
			build_key_set(scan, values);
			scan->phase = DYN_PHASE_BETWEEN_RANGES;
			if (scan->spec->conditions[0].op == DYN_KEY_CONTAINS && !values[0].isnull)
				return start_intersection(scan);
			break;
	}
	return true;
}

/*
 * Drops the ranges before the table's next row, so that the time spent on a
 * product of lists is bounded by the table's size. False if no row is left.
 */
static bool
skip_empty_ranges(DynKeyScan *scan)
{
	DynKeyRange remainder;
	DynRow row;

	if (!DynKeySetRemainder(scan->key_set, &remainder))
		return false;
	seek(scan, &remainder);
	if (!DynScanNext(scan->reader, &row))
		return false;
	DynKeySetSkipTo(scan->key_set, row.key);
	return true;
}

static bool
next_range(DynKeyScan *scan, DynKeyRange *range, bool *is_key)
{
	if (scan->key_set == NULL)
		return false;
	if (DynKeySetIsProduct(scan->key_set) && scan->misses++ == MISSES_BEFORE_SKIP)
	{
		scan->misses = 0;
		if (!skip_empty_ranges(scan))
			return false;
	}
	return DynKeySetNext(scan->key_set, range, is_key);
}

/* Cuts the range off at the end of the piece. False if nothing is left of it. */
static bool
clip_to_piece(DynKeyScan *scan, DynKeyRange *range)
{
	DynSlice end = scan->piece.upper;

	if (end.size == 0 ||
		(range->upper.size > 0 && DynSliceCompare(range->upper, end) <= 0))
		return true;
	scan->has_piece = false;
	range->upper = end;
	return DynSliceCompare(range->lower, end) < 0;
}

static bool
next_range_in_pieces(DynKeyScan *scan, DynKeyRange *range, bool *is_key)
{
	if (scan->key_set == NULL)
	{
		*is_key = false;
		return DynTakePiece(scan->pieces, range);
	}

	do
	{
		if (!scan->has_piece)
		{
			if (!DynTakePiece(scan->pieces, &scan->piece))
				return false;
			scan->has_piece = true;
			DynKeySetSkipTo(scan->key_set, scan->piece.lower);
		}
		if (!next_range(scan, range, is_key))
			return false;
	} while (!clip_to_piece(scan, range));
	return true;
}

static bool
fetch_row(DynKeyScan *scan, DynRow *row)
{
	DynKeyRange range;
	bool is_key;

	for (;;)
	{
		switch (scan->phase)
		{
			case DYN_PHASE_ONE_KEY:
				scan->phase = DYN_PHASE_FINISHED;
				return look_up(scan, DynBufferSlice(&scan->key), row);

			case DYN_PHASE_BETWEEN_RANGES:
				if (!(scan->pieces != NULL ? next_range_in_pieces(scan, &range, &is_key)
										   : next_range(scan, &range, &is_key)))
					scan->phase = DYN_PHASE_FINISHED;
				else if (!is_key)
				{
					seek(scan, &range);
					scan->phase = DYN_PHASE_IN_RANGE;
				}
				else if (look_up(scan, range.lower, row))
					return true;
				break;

			case DYN_PHASE_IN_RANGE:
				if (DynScanNext(scan->reader, row))
					return true;
				scan->phase = DYN_PHASE_BETWEEN_RANGES;
				break;

			case DYN_PHASE_INTERSECTING:
				if (next_common_entry(scan, row))
					return true;
				scan->phase = DYN_PHASE_FINISHED;
				break;

			case DYN_PHASE_FINISHED:
				return false;
		}
	}
}

bool
DynKeyScanNext(DynKeyScan *scan, DynRow *row)
{
	bool found = fetch_row(scan, row);

	scan->misses = 0;
	return found;
}

static int
outline_key_set(DynKeySet *set, DynKeyRange *ranges)
{
	DynKeyRange range;
	DynBuffer end;
	bool is_key;
	int count = 0;

	DynBufferInit(&end);
	while (count < MAX_SPANNED_RANGES && DynKeySetNext(set, &range, &is_key))
	{
		if (count < MAX_CUT_RANGES)
			ranges[count] =
				(DynKeyRange){DynCopySlice(range.lower), DynCopySlice(range.upper)};
		else
			DynBufferSet(&end, range.upper);
		count++;
	}
	if (count <= MAX_CUT_RANGES)
		return count;
	ranges[MAX_CUT_RANGES - 1].upper =
		count < MAX_SPANNED_RANGES ? DynBufferSlice(&end) : everything.upper;
	return MAX_CUT_RANGES;
}

int
DynKeyScanCut(DynKeyScan *scan, int parts, DynSlice *cuts)
{
	DynKeyRange ranges[MAX_CUT_RANGES] = {everything};
	int count = scan->key_set != NULL ? outline_key_set(scan->key_set, ranges) : 1;

	return DynScanCut(scan->reader, ranges, count, parts, SAMPLES_PER_PIECE * parts,
					  cuts);
}
