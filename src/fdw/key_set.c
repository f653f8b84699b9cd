/*
 * key_set.c
 *	  Turns key conditions and their values into disjoint key ranges, in scan order.
 *
 * An arm is a sorted list of encoded values for each leading key column, and
 * bounds on the column after them. It steps through the combinations like an
 * odometer, so memory follows the sum of the lists and not their product.
 *
 * An arm with computed columns becomes an arm for each combination of their inputs.
 *
 * A heap merges the arms. The "frontier" divides the keys that have been handed
 * out from the rest, and every range is cut off there, so that arms may overlap.
 */
#include "postgres.h"

#include "lib/binaryheap.h"
#include "lib/qunique.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "src/fdw/computed_value.h"
#include "src/fdw/key_set.h"
#include "src/fdw/key_value.h"
#include "src/index/entry.h"
#include "src/runtime/compat.h"
#include "src/table/key.h"

typedef struct KeyColumn
{
	const DynKeyLayout *layout;
	int position;
} KeyColumn;

/* The encodings that one column may have: those listed, if any, within the bounds. */
typedef struct ColumnSet
{
	bool is_empty;
	const DynSlice *values; /* ascending and distinct; NULL if there is no list */
	int nvalues;
	DynKeyRange bounds;
} ColumnSet;

typedef struct ArmColumn
{
	ColumnSet allowed;
	int position; /* in the list, counted in scan order */
} ArmColumn;

typedef struct Arm
{
	DynBuffer lower; /* the range at the current positions */
	DynBuffer upper;
	int nlists;								  /* leading columns that have a list */
	ArmColumn columns[FLEXIBLE_ARRAY_MEMBER]; /* and one for all that follows a prefix */
} Arm;

struct DynKeySet
{
	int nkeys;
	bool is_prefix;
	bool backward;
	bool is_product;
	bool finished;
	List *new_arms; /* until the heap is built */
	binaryheap *arms;
	DynBuffer frontier; /* empty before the first range */
	DynBuffer previous_frontier;
};

#define ST_SORT sort_slices
#define ST_ELEMENT_TYPE DynSlice
#define ST_COMPARE(a, b) DynSliceCompare(*(a), *(b))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static int
compare_slices(const void *a, const void *b)
{
	return DynSliceCompare(*(const DynSlice *) a, *(const DynSlice *) b);
}

/* As upper bounds, where the empty one is the greatest. */
static int
compare_upper_bounds(DynSlice a, DynSlice b)
{
	if (a.size == 0 || b.size == 0)
		return (a.size == 0) - (b.size == 0);
	return DynSliceCompare(a, b);
}

/* Changes a prefix into the upper bound of all that begins with it. */
static void
step_past_prefix(DynBuffer *prefix)
{
	while (prefix->size > 0 && prefix->data[prefix->size - 1] == PG_UINT8_MAX)
		prefix->size--;
	if (prefix->size > 0)
		prefix->data[prefix->size - 1]++;
}

/* NULL for a column of the table's key. */
static const DynIndexColumn *
indexed_column(const DynKeyLayout *layout, int column)
{
	const DynIndex *index = layout->index;

	return index != NULL && column < index->ncolumns ? &index->columns[column] : NULL;
}

void
DynEncodeSearchColumn(const DynKeyLayout *layout, int column, Datum value, DynBuffer *key)
{
	const DynIndexColumn *indexed = indexed_column(layout, column);
	int nindexed = layout->index != NULL ? layout->index->ncolumns : 0;

	if (indexed != NULL)
		DynEncodeIndexColumn(indexed, value, false, key);
	else
		DynEncodeKeyColumn(&layout->schema->keys[column - nindexed], value, key);
}

static void
set_null(ColumnSet *set, const DynIndexColumn *column)
{
	DynSlice *value = palloc(sizeof(DynSlice));
	DynBuffer marker;

	DynBufferInit(&marker);
	DynEncodeIndexColumn(column, (Datum) 0, true, &marker);
	*value = DynBufferSlice(&marker);
	set->values = value;
	set->nvalues = 1;
}

static void
exclude_nulls(ColumnSet *set)
{
	static const uint8 markers[] = {DYN_ENTRY_NOT_NULL, DYN_ENTRY_NOT_NULL + 1};

	set->bounds.lower = DynMakeSlice(&markers[0], 1);
	set->bounds.upper = DynMakeSlice(&markers[1], 1);
}

/* Admits the values above "value", or those below it, and perhaps "value" itself. */
static void
set_bound(ColumnSet *set, KeyColumn column, DynKeyValue value, bool is_lower,
		  bool inclusive)
{
	const DynIndexColumn *indexed = indexed_column(column.layout, column.position);
	bool past_datum = value.side != 0 ? value.side > 0 : is_lower != inclusive;
	DynBuffer bound;

	if (indexed != NULL && indexed->descending)
	{
		is_lower = !is_lower;
		past_datum = !past_datum;
	}

	DynBufferInit(&bound);
	DynEncodeSearchColumn(column.layout, column.position, value.datum, &bound);
	if (past_datum)
		step_past_prefix(&bound);

	if (!is_lower)
		set->bounds.upper = DynBufferSlice(&bound);
	else if (bound.size > 0)
		set->bounds.lower = DynBufferSlice(&bound);
	else
		set->is_empty = true;
}

static void
set_prefix(ColumnSet *set, KeyColumn column, const DynKeyCondition *condition,
		   Datum value)
{
	const bytea *prefix = DynRequiredPrefix(condition, value);
	const bytea *limit = DynPrefixLimit(prefix);

	set_bound(set, column, DynConvertKeyValue(condition, PointerGetDatum(prefix)), true,
			  true);
	if (limit != NULL)
		set_bound(set, column, DynConvertKeyValue(condition, PointerGetDatum(limit)),
				  false, false);
}

static void
set_list(ColumnSet *set, KeyColumn column, const DynKeyCondition *condition,
		 const Datum *values, const bool *isnull, int count)
{
	DynSlice *list = palloc_extended(sizeof(DynSlice) * count, MCXT_ALLOC_HUGE);
	DynBuffer bytes;
	bool is_in_key =
		column.layout->index != NULL || column.position < column.layout->schema->nkeys;
	size_t offset = 0;
	int length = 0;

	DynBufferInit(&bytes);
	for (int i = 0; i < count; i++)
	{
		size_t start = bytes.size;
		DynKeyValue value;

		CHECK_FOR_INTERRUPTS();
		if (isnull[i])
			continue;
		value = DynConvertKeyValue(condition, values[i]);
		if (value.side != 0)
			continue;
		DynEncodeSearchColumn(column.layout, column.position, value.datum, &bytes);
		if (is_in_key && bytes.size - start > DYN_MAX_KEY_SIZE)
			bytes.size = start;
		else
			list[length++].size = bytes.size - start;
	}

	/* The bytes have stopped moving only now. */
	for (int i = 0; i < length; i++)
	{
		list[i].data = bytes.data + offset;
		offset += list[i].size;
	}

	sort_slices(list, length);
	set->values = list;
	set->nvalues = (int) qunique(list, length, sizeof(DynSlice), compare_slices);
}

static void
set_array(ColumnSet *set, KeyColumn column, const DynKeyCondition *condition, Datum value)
{
	ArrayType *array = DatumGetArrayTypeP(value);
	int16 length;
	bool by_value;
	char alignment;
	Datum *elements;
	bool *isnull;
	int count;

	get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
	deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &elements,
					  &isnull, &count);
	set_list(set, column, condition, elements, isnull, count);
}

/* Fills a zeroed set with what satisfies the condition. */
static void
evaluate_condition(ColumnSet *set, KeyColumn column, const DynKeyCondition *condition,
				   const NullableDatum *value)
{
	const DynIndexColumn *indexed = indexed_column(column.layout, column.position);
	DynKeyOperator op = condition->op;

	if (indexed != NULL && op != DYN_KEY_IS_NULL)
		exclude_nulls(set);
	if (op == DYN_KEY_IS_NOT_NULL || op == DYN_KEY_COMPUTED)
		return;

	if (op == DYN_KEY_IS_NULL)
		set_null(set, indexed);
	else if (value->isnull)
		set->is_empty = true;
	else if (op == DYN_KEY_EQUAL)
		set_list(set, column, condition, &value->value, &value->isnull, 1);
	else if (op == DYN_KEY_EQUAL_ANY || op == DYN_KEY_CONTAINS)
		set_array(set, column, condition, value->value);
	else if (op == DYN_KEY_LIKE || op == DYN_KEY_STARTS_WITH)
		set_prefix(set, column, condition, value->value);
	else
		set_bound(set, column, DynConvertKeyValue(condition, value->value),
				  op == DYN_KEY_GREATER || op == DYN_KEY_GREATER_EQUAL,
				  op == DYN_KEY_LESS_EQUAL || op == DYN_KEY_GREATER_EQUAL);
}

static int
count_values_below(const ColumnSet *set, DynSlice limit)
{
	int low = 0;
	int high = set->nvalues;

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (DynSliceCompare(set->values[middle], limit) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void
intersect_lists(ColumnSet *set, const ColumnSet *other)
{
	const ColumnSet *shorter = set->nvalues < other->nvalues ? set : other;
	const ColumnSet *longer = shorter == set ? other : set;
	DynSlice *common =
		palloc_extended(sizeof(DynSlice) * shorter->nvalues, MCXT_ALLOC_HUGE);
	int count = 0;

	for (int i = 0; i < shorter->nvalues; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (bsearch(&shorter->values[i], longer->values, longer->nvalues,
					sizeof(DynSlice), compare_slices) != NULL)
			common[count++] = shorter->values[i];
	}
	set->values = common;
	set->nvalues = count;
}

static void
intersect(ColumnSet *set, const ColumnSet *other)
{
	set->is_empty |= other->is_empty;
	if (DynSliceCompare(other->bounds.lower, set->bounds.lower) > 0)
		set->bounds.lower = other->bounds.lower;
	if (compare_upper_bounds(other->bounds.upper, set->bounds.upper) < 0)
		set->bounds.upper = other->bounds.upper;

	if (set->values == NULL)
	{
		set->values = other->values;
		set->nvalues = other->nvalues;
	}
	else if (other->values != NULL)
		intersect_lists(set, other);
}

/* Cuts the list down to the bounds. Returns false if the set is empty. */
static bool
apply_bounds(ColumnSet *set)
{
	int skipped;

	if (set->is_empty || (set->bounds.upper.size > 0 &&
						  DynSliceCompare(set->bounds.lower, set->bounds.upper) >= 0))
		return false;
	if (set->values == NULL)
		return true;

	if (set->bounds.upper.size > 0)
		set->nvalues = count_values_below(set, set->bounds.upper);
	skipped = count_values_below(set, set->bounds.lower);
	set->values += skipped;
	set->nvalues -= skipped;
	return set->nvalues > 0;
}

static bool
is_one_key(const DynKeySet *set, const Arm *arm)
{
	return arm->nlists == set->nkeys && !set->is_prefix;
}

/* Computes the arm's range from its positions. */
static void
load_range(const DynKeySet *set, Arm *arm)
{
	const DynKeyRange *bounds;

	arm->lower.size = 0;
	for (int i = 0; i < arm->nlists; i++)
	{
		const ColumnSet *allowed = &arm->columns[i].allowed;
		int position = arm->columns[i].position;
		DynSlice value =
			allowed->values[set->backward ? allowed->nvalues - 1 - position : position];

		DynPutBytes(&arm->lower, value.data, value.size);
	}
	DynBufferSet(&arm->upper, DynBufferSlice(&arm->lower));

	/* No bound can fall inside the range of a whole key, so it is never cut. */
	if (is_one_key(set, arm))
	{
		DynPutByte(&arm->upper, 0);
		return;
	}

	bounds = &arm->columns[arm->nlists].allowed.bounds;
	DynPutBytes(&arm->lower, bounds->lower.data, bounds->lower.size);
	if (bounds->upper.size > 0)
		DynPutBytes(&arm->upper, bounds->upper.data, bounds->upper.size);
	else
		step_past_prefix(&arm->upper);
}

static bool
is_behind_frontier(const DynKeySet *set, const Arm *arm)
{
	DynSlice frontier = DynBufferSlice(&set->frontier);

	if (frontier.size == 0)
		return false;
	if (set->backward)
		return DynSliceCompare(DynBufferSlice(&arm->lower), frontier) >= 0;
	return compare_upper_bounds(DynBufferSlice(&arm->upper), frontier) <= 0;
}

/* Moves to the next combination, or returns false after the last. */
static bool
step_arm(const DynKeySet *set, Arm *arm)
{
	for (int i = arm->nlists - 1; i >= 0; i--)
	{
		ArmColumn *column = &arm->columns[i];

		if (++column->position < column->allowed.nvalues)
		{
			load_range(set, arm);
			return true;
		}
		column->position = 0;
	}
	return false;
}

/*
 * Moves to the first combination that is not behind the frontier, if any. It
 * bisects one column at a time while those after it stay at their last value.
 */
static bool
seek_arm(const DynKeySet *set, Arm *arm)
{
	for (int i = 0; i < arm->nlists; i++)
		arm->columns[i].position = arm->columns[i].allowed.nvalues - 1;
	load_range(set, arm);
	if (is_behind_frontier(set, arm))
		return false;

	for (int i = 0; i < arm->nlists; i++)
	{
		ArmColumn *column = &arm->columns[i];
		int low = 0;
		int high = column->position;

		while (low < high)
		{
			column->position = low + (high - low) / 2;
			load_range(set, arm);
			if (is_behind_frontier(set, arm))
				low = column->position + 1;
			else
				high = column->position;
		}
		column->position = low;
	}
	load_range(set, arm);
	return true;
}

/* The heap puts its greatest arm first, so that is the one the scan reaches first. */
static int
compare_arms(Datum a, Datum b, void *arg)
{
	const DynKeySet *set = arg;
	const Arm *left = (const Arm *) DatumGetPointer(a);
	const Arm *right = (const Arm *) DatumGetPointer(b);

	if (set->backward)
		return compare_upper_bounds(DynBufferSlice(&left->upper),
									DynBufferSlice(&right->upper));
	return DynSliceCompare(DynBufferSlice(&right->lower), DynBufferSlice(&left->lower));
}

/* "columns" has what the arm allows at each position. */
static void
add_arm(DynKeySet *set, const ColumnSet *columns)
{
	Arm *arm = palloc0(offsetof(Arm, columns) + sizeof(ArmColumn) * (set->nkeys + 1));
	int long_lists = 0;

	for (int i = 0; i < set->nkeys; i++)
		arm->columns[i].allowed = columns[i];
	for (; arm->nlists < set->nkeys; arm->nlists++)
	{
		ColumnSet *allowed = &arm->columns[arm->nlists].allowed;

		if (!apply_bounds(allowed))
			return;
		if (allowed->values == NULL)
			break;
		long_lists += allowed->nvalues > 1;
	}
	set->is_product |= long_lists > 1;

	DynBufferInit(&arm->lower);
	DynBufferInit(&arm->upper);
	load_range(set, arm);
	set->new_arms = lappend(set->new_arms, arm);
}

/* An arm whose computed columns are being filled in. */
typedef struct Expansion
{
	DynKeySet *set;
	ColumnSet columns[DYN_MAX_KEY_COLUMNS];
	DynSlice chosen[DYN_MAX_KEY_COLUMNS];
	Bitmapset *inputs;
	Bitmapset *computed;
	DynComputer *computers[DYN_MAX_KEY_COLUMNS];
} Expansion;

/* Adds an arm for each combination of the inputs at positions after "previous". */
static void
expand_arm(Expansion *expansion, int previous)
{
	int input = bms_next_member(expansion->inputs, previous);
	ColumnSet whole;

	CHECK_FOR_INTERRUPTS();
	if (input < 0)
	{
		for (int i = -1; (i = bms_next_member(expansion->computed, i)) >= 0;)
		{
			DynSlice *value = palloc(sizeof(DynSlice));

			if (!DynCompute(expansion->computers[i], expansion->chosen, value))
				return;
			expansion->columns[i].values = value;
			expansion->columns[i].nvalues = 1;
		}
		add_arm(expansion->set, expansion->columns);
		return;
	}

	whole = expansion->columns[input];
	for (int i = 0; i < whole.nvalues && !whole.is_empty; i++)
	{
		expansion->chosen[input] = whole.values[i];
		expansion->columns[input].values = &whole.values[i];
		expansion->columns[input].nvalues = 1;
		expand_arm(expansion, input);
	}
	expansion->columns[input] = whole;
}

static void
add_arms(DynKeySet *set, const DynSchema *schema, const List *search, const List *members,
		 const ColumnSet *condition_sets)
{
	Expansion expansion = {.set = set};
	ListCell *cell;

	foreach (cell, members)
	{
		const DynKeyCondition *condition =
			&DynGetKeySpec(search)->conditions[lfirst_int(cell)];
		int column = condition->column;
		const List *computation;
		ListCell *input;

		intersect(&expansion.columns[column], &condition_sets[lfirst_int(cell)]);
		if (condition->op != DYN_KEY_COMPUTED)
			continue;
		computation = list_nth(DynGetComputations(search), column);
		expansion.computers[column] = DynComputerBegin(schema, computation, column);
		expansion.computed = bms_add_member(expansion.computed, column);
		foreach (input, DynInputsOf(computation))
			expansion.inputs = bms_add_member(expansion.inputs, lfirst_int(input));
	}

	expand_arm(&expansion, -1);
	for (int i = -1; (i = bms_next_member(expansion.computed, i)) >= 0;)
		DynComputerEnd(expansion.computers[i]);
}

DynKeySet *
DynKeySetCreate(const DynKeyLayout *layout, const List *search,
				const NullableDatum *values)
{
	const DynKeySpec *spec = DynGetKeySpec(search);
	DynKeySet *set = palloc0(sizeof(DynKeySet));
	ColumnSet *condition_sets = palloc0(sizeof(ColumnSet) * spec->nconditions);
	DynKeyLayout searched = *layout;
	ListCell *cell;

	if (DynGetOutsideInputs(search) != NIL)
		searched.schema =
			DynSchemaWithInputs(layout->schema, DynGetOutsideInputs(search));
	set->nkeys = spec->nkeys;
	set->is_prefix = spec->is_prefix;
	set->backward = spec->backward;
	DynBufferInit(&set->frontier);
	DynBufferInit(&set->previous_frontier);

	for (int i = 0; i < spec->nconditions; i++)
	{
		const DynKeyCondition *condition = &spec->conditions[i];

		evaluate_condition(&condition_sets[i], (KeyColumn){&searched, condition->column},
						   condition, &values[i]);
	}
	foreach (cell, DynGetArms(search))
		add_arms(set, searched.schema, search, lfirst(cell), condition_sets);

	set->arms = binaryheap_allocate(list_length(set->new_arms), compare_arms, set);
	foreach (cell, set->new_arms)
		binaryheap_add_unordered(set->arms, PointerGetDatum(lfirst(cell)));
	binaryheap_build(set->arms);
	return set;
}

/* Yields what of the arm's range lies beyond the frontier, and moves that past it. */
static void
take_range(DynKeySet *set, const Arm *arm, DynKeyRange *range)
{
	DynBuffer spare = set->previous_frontier;
	DynSlice start = DynBufferSlice(&set->frontier);

	range->lower = DynBufferSlice(&arm->lower);
	range->upper = DynBufferSlice(&arm->upper);
	if (set->backward && compare_upper_bounds(start, range->upper) < 0)
		range->upper = start;
	else if (!set->backward && DynSliceCompare(start, range->lower) > 0)
		range->lower = start;

	set->previous_frontier = set->frontier;
	set->frontier = spare;
	DynBufferSet(&set->frontier, set->backward ? range->lower : range->upper);
	set->finished = set->frontier.size == 0;
}

bool
DynKeySetNext(DynKeySet *set, DynKeyRange *range, bool *is_key)
{
	while (!set->finished && !binaryheap_empty(set->arms))
	{
		Arm *arm = (Arm *) DatumGetPointer(binaryheap_first(set->arms));

		CHECK_FOR_INTERRUPTS();
		if (!is_behind_frontier(set, arm))
		{
			take_range(set, arm, range);
			*is_key = is_one_key(set, arm);
			return true;
		}

		if (step_arm(set, arm) && (!is_behind_frontier(set, arm) || seek_arm(set, arm)))
			binaryheap_replace_first(set->arms, PointerGetDatum(arm));
		else
			binaryheap_remove_first(set->arms);
	}
	return false;
}

bool
DynKeySetIsProduct(const DynKeySet *set)
{
	return set->is_product;
}

bool
DynKeySetRemainder(const DynKeySet *set, DynKeyRange *range)
{
	DynSlice unbounded = {0};

	range->lower = set->backward ? unbounded : DynBufferSlice(&set->frontier);
	range->upper = set->backward ? DynBufferSlice(&set->frontier) : unbounded;
	return !set->finished;
}

void
DynKeySetSkipTo(DynKeySet *set, DynSlice key)
{
	set->finished = false;
	DynBufferSet(&set->frontier, key);
	if (set->backward)
		DynPutByte(&set->frontier, 0);
}
