/*
 * accumulator.c
 *	  Computes one aggregate for each group, as the state that a partial Agg would yield.
 *
 * A group has a word for the values that are easy. The others, and a word that is about
 * to overflow, go to the aggregate's own transition function. So does the final word.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "common/int.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "port/pg_bswap.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "src/chunk/decimal.h"
#include "src/runtime/compat.h"
#include "src/table/schema.h"
#include "src/vector/accumulator.h"
#include "src/vector/top.h"

/* A stride's worth of values of so many bits sum up without an overflow. */
#define SUMMABLE_BITS 45

/* No table holds enough of these for a sum, or one of their squares, to overflow. */
#define TAME_REAL 1e20
#define TAME_DOUBLE 1e100

typedef enum Method
{
	METHOD_NONE,
	METHOD_COUNT,
	METHOD_SMALL_SUM, /* the word is the state, and wraps around like it */
	METHOD_EXACT_SUM,
	METHOD_FLOAT_SUM,
	METHOD_EXTREME,
	METHOD_TEXT_EXTREME
} Method;

typedef struct Cell
{
	int64 word;
	int64 count; /* of the values in the word */
} Cell;

/* What the transition function has made of a group's other values. */
typedef struct Rest
{
	Datum state;
	bool is_set;
	int64 uncounted; /* values that it was given as part of a sum */
} Rest;

struct DynAccumulator
{
	Method method;
	bool is_average;
	bool is_maximum;
	DynTerm *argument; /* NULL for count(*) */
	DynTerm *filter;
	Oid collation;

	FmgrInfo transition;
	FmgrInfo serialize; /* of an exact sum */
	AggState *caller;	/* only says where the states go */

	MemoryContext memory;
	DynBuffer cells;
	DynBuffer rests; /* as far as any is set */
	int scale;		 /* of the words; -1 until there is one */
	DynBuffer marks;
	DynBuffer ranks;
};

static Method
method_of(const Aggref *aggregate, const char *name)
{
	Oid type =
		aggregate->aggargtypes != NIL ? linitial_oid(aggregate->aggargtypes) : InvalidOid;
	bool is_small = type == INT2OID || type == INT4OID;
	bool is_exact = type == INT8OID || type == NUMERICOID;
	bool is_float = DynIsFloatType(type);

	if (strcmp(name, "count") == 0)
		return METHOD_COUNT;
	if (strcmp(name, "sum") == 0 || strcmp(name, "avg") == 0)
		return is_small	  ? METHOD_SMALL_SUM
			   : is_exact ? METHOD_EXACT_SUM
			   : is_float ? METHOD_FLOAT_SUM
						  : METHOD_NONE;
	if (strcmp(name, "bool_and") == 0 || strcmp(name, "every") == 0 ||
		strcmp(name, "bool_or") == 0)
		return METHOD_EXTREME;
	if (strcmp(name, "min") != 0 && strcmp(name, "max") != 0)
		return METHOD_NONE;
	if (DynSortsAsNumber(type))
		return METHOD_EXTREME;
	return type == TEXTOID && OidIsValid(aggregate->inputcollid) ? METHOD_TEXT_EXTREME
																 : METHOD_NONE;
}

Expr *
DynArgumentOf(const Aggref *aggregate)
{
	return aggregate->args != NIL ? linitial_node(TargetEntry, aggregate->args)->expr
								  : NULL;
}

bool
DynCanAccumulate(const Aggref *aggregate)
{
	return aggregate->aggfnoid < FirstGenbkiObjectId && aggregate->aggdistinct == NIL &&
		   aggregate->aggorder == NIL &&
		   method_of(aggregate, get_func_name(aggregate->aggfnoid)) != METHOD_NONE &&
		   DynHasBoundedValues(DynArgumentOf(aggregate));
}

static void
find_functions(DynAccumulator *self, const Aggref *aggregate)
{
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate->aggfnoid));
	const FormData_pg_aggregate *form;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", aggregate->aggfnoid);
	form = (Form_pg_aggregate) GETSTRUCT(tuple);
	fmgr_info(self->method == METHOD_FLOAT_SUM ? form->aggcombinefn : form->aggtransfn,
			  &self->transition);
	if (self->method == METHOD_EXACT_SUM)
		fmgr_info(form->aggserialfn, &self->serialize);
	ReleaseSysCache(tuple);

	self->caller = makeNode(AggState);
	self->caller->curaggcontext = makeNode(ExprContext);
	self->caller->curaggcontext->ecxt_per_tuple_memory = self->memory;
}

DynAccumulator *
DynCreateAccumulator(DynEvaluator *evaluator, const Aggref *aggregate,
					 MemoryContext memory)
{
	DynAccumulator *self = palloc(sizeof(DynAccumulator));
	const char *name = get_func_name(aggregate->aggfnoid);

	*self = (DynAccumulator){.method = method_of(aggregate, name),
							 .is_average = strcmp(name, "avg") == 0,
							 .is_maximum =
								 strcmp(name, "max") == 0 || strcmp(name, "bool_or") == 0,
							 .collation = aggregate->inputcollid,
							 .memory = memory};
	if (aggregate->args != NIL)
		self->argument = DynBuildTerm(evaluator, DynArgumentOf(aggregate));
	if (aggregate->aggfilter != NULL)
		self->filter = DynBuildTerm(evaluator, aggregate->aggfilter);
	DynBufferInit(&self->marks);
	DynBufferInit(&self->ranks);
	find_functions(self, aggregate);
	DynForgetStates(self);
	return self;
}

void
DynForgetStates(DynAccumulator *self)
{
	self->cells = self->rests = (DynBuffer){.context = self->memory};
	self->scale = -1;
}

static inline Cell *
cell_of(const DynAccumulator *self, uint32 group)
{
	return (Cell *) self->cells.data + group;
}

/* NULL if all of the group's values are in its word. */
static inline Rest *
find_rest(const DynAccumulator *self, uint32 group)
{
	Rest *rests = (Rest *) self->rests.data;

	return group < self->rests.size / sizeof(Rest) && rests[group].is_set ? &rests[group]
																		  : NULL;
}

static Rest *
make_rest(DynAccumulator *self, uint32 group)
{
	DynExtendWithZeroes(&self->rests, sizeof(Rest) * (group + 1));
	return (Rest *) self->rests.data + group;
}

static Datum
call_function(const DynAccumulator *self, FmgrInfo *function, NullableDatum state,
			  Datum value)
{
	LOCAL_FCINFO(call, 2);

	InitFunctionCallInfoData(*call, function, function->fn_nargs, self->collation,
							 (Node *) self->caller, NULL);
	call->args[0] = state;
	call->args[1] = (NullableDatum){value, false};
	return FunctionCallInvoke(call);
}

/* A float sum takes a state of its own kind, and the others a value. */
static Rest *
feed_rest(DynAccumulator *self, uint32 group, Datum value)
{
	Rest *rest = make_rest(self, group);
	Datum state = value;

	if (rest->is_set || self->method == METHOD_EXACT_SUM)
		state = call_function(self, &self->transition,
							  (NullableDatum){rest->state, !rest->is_set}, value);
	if (self->method != METHOD_EXACT_SUM && state != rest->state &&
		(self->is_average || DynShapeOf(self->argument)->length < 0))
	{
		MemoryContext caller = MemoryContextSwitchTo(self->memory);

		state = datumCopy(state, false, -1);
		if (rest->is_set)
			pfree(DatumGetPointer(rest->state));
		MemoryContextSwitchTo(caller);
	}
	rest->state = state;
	rest->is_set = true;
	return rest;
}

/* The state of a float sum, in which no average needs the squares; or else a value. */
static Datum
datum_of_word(const DynAccumulator *self, int64 word, int64 count)
{
	Datum moments[] = {Float8GetDatum((double) count), (Datum) word,
					   Float8GetDatum(isfinite(DynDoubleOfBits(word)) ? 0 : NAN)};

	if (self->method == METHOD_FLOAT_SUM && self->is_average)
		return PointerGetDatum(construct_array(moments, lengthof(moments), FLOAT8OID,
											   sizeof(float8), true, TYPALIGN_DOUBLE));
	return DynDatumOfInteger(DynShapeOf(self->argument), word, Max(self->scale, 0));
}

/* Turns a double's bits into an integer of the same order, and back. */
static inline int64
flip_float(int64 bits)
{
	return bits < 0 ? bits ^ PG_INT64_MAX : bits;
}

static pg_noinline void
empty_word(DynAccumulator *self, uint32 group)
{
	Cell *cell = cell_of(self, group);
	bool is_flipped = self->method == METHOD_EXTREME &&
					  DynShapeOf(self->argument)->type == DYN_TYPE_FLOAT;

	if (cell->count > 0)
		feed_rest(self, group,
				  datum_of_word(self, is_flipped ? flip_float(cell->word) : cell->word,
								cell->count))
			->uncounted += cell->count - 1;
	*cell = (Cell){0};
}

/* For a count, or a sum of integers or decimals. */
static inline void
add_sum(DynAccumulator *self, Method method, uint32 group, int64 sum, int64 count)
{
	Cell *cell = cell_of(self, group);
	int64 total = cell->word + sum;

	if (method == METHOD_EXACT_SUM &&
		unlikely(pg_add_s64_overflow(cell->word, sum, &total)))
	{
		empty_word(self, group);
		total = sum;
	}
	*cell = (Cell){total, cell->count + count};
}

static inline void
add_extreme(const DynAccumulator *self, Cell *cell, int64 value)
{
	bool wins = self->is_maximum ? value > cell->word : value < cell->word;

	cell->word = (wins | (cell->count == 0)) ? value : cell->word;
	cell->count = 1;
}

static inline void
add_float(DynAccumulator *self, uint32 group, int64 bits, bool is_real)
{
	Cell *cell = cell_of(self, group);
	double value = DynDoubleOfBits(bits);
	double sum = DynDoubleOfBits(cell->word);

	if (unlikely(!(fabs(value) < (is_real ? TAME_REAL : TAME_DOUBLE))))
	{
		(void) feed_rest(self, group, datum_of_word(self, bits, 1));
		return;
	}

	/* A sum of minus zeroes is one too, but an average starts from zero. */
	if (cell->count > 0 || self->is_average)
		value = is_real ? (float) sum + (float) value : sum + value;
	*cell = (Cell){DynBitsOfDouble(value), cell->count + 1};
}

static void
add_text(DynAccumulator *self, uint32 group, DynSlice value)
{
	const Rest *rest = find_rest(self, group);

	if (rest != NULL)
	{
		text *best = (text *) DatumGetPointer(rest->state);
		int order = varstr_cmp((const char *) value.data, (int) value.size, VARDATA(best),
							   (int) (VARSIZE(best) - VARHDRSZ), self->collation);

		if (self->is_maximum ? order <= 0 : order >= 0)
			return;
	}
	(void) feed_rest(self, group, DynDatumOfBytes(DynShapeOf(self->argument), value));
}

static inline void
add_word(DynAccumulator *self, Method method, uint32 group, int64 value)
{
	if (method <= METHOD_EXACT_SUM)
		add_sum(self, method, group, value, 1);
	else if (method == METHOD_EXTREME)
		add_extreme(self, cell_of(self, group), value);
	else
		add_float(self, group, value,
				  !self->is_average &&
					  DynShapeOf(self->argument)->length == sizeof(float));
}

/* Of a text, or a numeric in a vector that is not of the words' scale. */
static void
add_value(DynAccumulator *self, uint32 group, const DynVector *vector, uint32 row)
{
	DynNumeric numeric;
	int64 integer;

	if (self->method == METHOD_TEXT_EXTREME)
		add_text(self, group, DynStringAt(vector, row));
	else if (!vector->is_decimal && DynParseNumeric(DynStringAt(vector, row), &numeric) &&
			 DynNumericToDecimal(&numeric, &integer) &&
			 (self->scale < 0 || self->scale == numeric.scale))
	{
		self->scale = numeric.scale;
		add_word(self, self->method, group, integer);
	}
	else
		(void) feed_rest(self, group,
						 DynDatumAt(DynShapeOf(self->argument), vector, row));
}

static void
add_values(DynAccumulator *self, const DynVector *vector, const uint8 *marks,
		   const DynPlacement *placement)
{
	const DynGroupRun *runs = (const DynGroupRun *) placement->runs.data;
	const uint32 *rows = (const uint32 *) placement->rows.data;

	for (size_t i = 0; i < placement->runs.size / sizeof(DynGroupRun); i++)
	{
		uint32 last = runs[i].to;

		DynForEachMarked(row, marks, runs[i].from, runs[i].to)
		{
			if (self->method != METHOD_TEXT_EXTREME || last > row ||
				!DynAreAlike(vector, row, last))
				add_value(self, runs[i].group, vector, row);
			last = row;
		}
	}
	for (size_t i = 0; i < placement->rows.size / sizeof(uint32); i++)
	{
		if (marks == NULL || marks[rows[i]])
			add_value(self, ((const uint32 *) placement->groups.data)[i], vector,
					  rows[i]);
	}
}

static void
add_run(DynAccumulator *self, const int64 *values, const uint8 *marks, DynGroupRun run)
{
	uint32 length = run.to - run.from;
	const uint8 *own_marks = marks != NULL ? marks + run.from : NULL;
	uint32 count = marks != NULL ? DynCountMarks(own_marks, length) : length;
	Cell *cell = cell_of(self, run.group);
	int64 min = PG_INT64_MAX;
	int64 max = PG_INT64_MIN;
	int64 sum = 0;

	if (count == 0)
		return;
	if (self->method == METHOD_EXTREME)
	{
		DynWidenBounds(values + run.from, own_marks, length, &min, &max);
		add_extreme(self, cell, self->is_maximum ? max : min);
		return;
	}
	if (self->method != METHOD_COUNT)
		DynSumIntegers(values + run.from, own_marks, length, &sum);
	add_sum(self, self->method, run.group, sum, count);
}

/* The method is a constant in each call, so that the loops have no switch. */
static pg_attribute_always_inline void
add_words(DynAccumulator *self, Method method, const int64 *values, const uint8 *marks,
		  const DynPlacement *placement, bool by_run)
{
	const DynGroupRun *runs = (const DynGroupRun *) placement->runs.data;
	const uint32 *rows = (const uint32 *) placement->rows.data;
	const uint32 *groups = (const uint32 *) placement->groups.data;
	size_t nrows = placement->rows.size / sizeof(uint32);

	for (size_t i = 0; i < placement->runs.size / sizeof(DynGroupRun); i++)
	{
		if (by_run)
			add_run(self, values, marks, runs[i]);
		else
		{
			DynForEachMarked(row, marks, runs[i].from, runs[i].to)
				add_word(self, method, runs[i].group, values[row]);
		}
	}
	for (size_t i = 0; i < nrows; i++)
	{
		int64 count = marks == NULL || marks[rows[i]];

		/* A branch on the mark would be hard to predict. */
		if (method <= METHOD_EXACT_SUM)
			add_sum(self, method, groups[i],
					method != METHOD_COUNT ? values[rows[i]] & -count : 0, count);
		else if (count > 0)
			add_word(self, method, groups[i], values[rows[i]]);
	}
}

static const int64 *
order_floats(DynAccumulator *self, const int64 *values, uint32 rows)
{
	int64 *ranks = DynArrayIn(&self->ranks, int64, rows);

	for (uint32 row = 0; row < rows; row++)
		ranks[row] =
			flip_float(isnan(DynDoubleOfBits(values[row])) ? values[row] & PG_INT64_MAX
														   : values[row]);
	return ranks;
}

static void
add_vector(DynAccumulator *self, const DynVector *vector, const uint8 *marks, uint32 rows,
		   const DynPlacement *placement)
{
	const int64 *values = vector->integers;
	int bits;

	if (self->scale < 0 && vector->is_decimal && DynNextMark(marks, 0, rows) < rows)
		self->scale = vector->scale;
	if (values == NULL || vector->entries != NULL ||
		(vector->is_decimal && vector->scale != self->scale))
		add_values(self, vector, marks, placement);
	else if (self->method == METHOD_SMALL_SUM)
		add_words(self, METHOD_SMALL_SUM, values, marks, placement, true);
	else if (self->method == METHOD_FLOAT_SUM)
		add_words(self, METHOD_FLOAT_SUM, values, marks, placement, false);
	else if (self->method == METHOD_EXACT_SUM)
	{
		DynFindBits(values, placement->runs.size > 0 ? rows : 0, &bits);
		add_words(self, METHOD_EXACT_SUM, values, marks, placement,
				  bits <= SUMMABLE_BITS);
	}
	else
		add_words(self, METHOD_EXTREME,
				  DynShapeOf(self->argument)->type == DYN_TYPE_FLOAT
					  ? order_floats(self, values, rows)
					  : values,
				  marks, placement, true);
}

void
DynAccumulate(DynAccumulator *self, DynInput *input, const uint8 *marks,
			  const DynPlacement *placement, uint32 ngroups)
{
	const DynVector *vector = NULL;
	uint8 *own = NULL;

	CHECK_FOR_INTERRUPTS();
	DynExtendWithZeroes(&self->cells, sizeof(Cell) * ngroups);
	if (self->filter != NULL)
	{
		marks = own = DynCopyMarks(&self->marks, marks, input->rows);
		DynNarrow(self->filter, input, own, true);
	}
	if (self->argument != NULL)
		vector = DynEvaluate(self->argument, input, marks);
	if (vector != NULL && vector->present != NULL)
	{
		if (own == NULL)
			marks = own = DynCopyMarks(&self->marks, marks, input->rows);
		DynKeepMarked(own, vector->present, true, input->rows);
	}

	/* Only marked rows are listed. */
	if (own == NULL && placement->runs.size == 0)
		marks = NULL;
	if (vector == NULL || self->method == METHOD_COUNT)
		add_words(self, METHOD_COUNT, NULL, marks, placement, true);
	else
		add_vector(self, vector, marks, input->rows, placement);
}

bool
DynMayAccumulateStats(const DynAccumulator *self, const DynStride *stride, uint32 rows)
{
	const DynColumnStats *stats;
	DynValueType type;

	if (self->filter != NULL || self->argument == NULL ||
		self->argument->kind != DYN_TERM_COLUMN)
		return self->filter == NULL && self->argument == NULL;

	stats = DynStatsOf(stride, *self->argument->columns);
	type = DynShapeOf(self->argument)->type;
	if (stats->values + stats->nulls != rows)
		return false;
	if (self->method == METHOD_COUNT || stats->values == 0)
		return true;

	/* The bounds of numerics have lost their scales. */
	if (self->method == METHOD_EXTREME)
		return type == DYN_TYPE_INTEGER && stats->has_bounds;
	return (self->method == METHOD_SMALL_SUM || self->method == METHOD_EXACT_SUM) &&
		   stats->has_sum &&
		   (type == DYN_TYPE_INTEGER || self->scale < 0 || self->scale == stats->scale);
}

void
DynAccumulateStats(DynAccumulator *self, const DynStride *stride, uint32 rows)
{
	const DynColumnStats *stats =
		self->argument != NULL ? DynStatsOf(stride, *self->argument->columns) : NULL;
	int64 count = stats != NULL ? (int64) stats->values : rows;
	Cell *cell;

	DynExtendWithZeroes(&self->cells, sizeof(Cell));
	cell = cell_of(self, 0);
	if (stats == NULL || self->method == METHOD_COUNT || count == 0)
		cell->count += count;
	else if (self->method == METHOD_EXTREME)
		add_extreme(self, cell,
					self->is_maximum ? stats->max.integer : stats->min.integer);
	else
	{
		self->scale = stats->scale;
		add_sum(self, self->method, 0, stats->sum, count);
	}
}

double
DynEstimateResult(const DynAccumulator *self, uint32 group)
{
	const Cell *cell = cell_of(self, group);
	DynValueType type;
	double value;

	if (self->method == METHOD_COUNT)
		return (double) cell->count;
	if (cell->count == 0 || find_rest(self, group) != NULL)
		return NAN;
	type = DynShapeOf(self->argument)->type;
	value = DynApproximate(type,
						   type == DYN_TYPE_FLOAT && self->method == METHOD_EXTREME
							   ? flip_float(cell->word)
							   : cell->word,
						   Max(self->scale, 0));
	return self->is_average ? value / (double) cell->count : value;
}

/* Every version's form starts with the count, in network byte order. */
static Datum
serialize_sum(DynAccumulator *self, const Rest *rest)
{
	Datum state =
		call_function(self, &self->serialize, (NullableDatum){.value = rest->state}, 0);
	char *start = VARDATA(DatumGetPointer(state));
	uint64 count;

	memcpy(&count, start, sizeof(count));
	count = pg_hton64(pg_ntoh64(count) + rest->uncounted);
	memcpy(start, &count, sizeof(count));
	return state;
}

NullableDatum
DynTakeState(DynAccumulator *self, uint32 group)
{
	const Cell *cell = cell_of(self, group);
	Datum pair[] = {Int64GetDatum(cell->count), Int64GetDatum(cell->word)};
	const Rest *rest;

	if (self->method == METHOD_COUNT)
		return (NullableDatum){.value = pair[0]};
	if (self->method == METHOD_SMALL_SUM && self->is_average)
		return (NullableDatum){
			.value = PointerGetDatum(construct_array(
				pair, lengthof(pair), INT8OID, sizeof(int64), true, TYPALIGN_DOUBLE))};
	if (self->method == METHOD_SMALL_SUM)
		return (NullableDatum){pair[1], cell->count == 0};

	empty_word(self, group);
	rest = find_rest(self, group);
	if (rest == NULL)
		return (NullableDatum){0, true};
	return (NullableDatum){.value = self->method == METHOD_EXACT_SUM
										? serialize_sum(self, rest)
										: rest->state};
}
