/*
 * aggregator.c
 *	  Filters, groups and aggregates what a scan yields, in batches or row by row.
 *
 * Rows that are in no stride are "loose". They are gathered into vectors of their own, so
 * that one code serves both. Groups are given out when they fill work_mem or, if the rows
 * are sorted, after each batch. So one may come out several times.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "src/vector/accumulator.h"
#include "src/vector/aggregator.h"

#define MAX_LOOSE_ROWS 1024
#define MAX_LOOSE_BYTES ((size_t) 1024 * 1024)
#define BYTES_PER_KILOBYTE 1024

/* The rows of a stride, or the loose ones. */
typedef struct Rows
{
	DynInput input;
	const uint8 *marks;
	DynBuffer marks_buffer;
	const DynVector **keys;
	DynBuffer changes;
	DynPlacement placement;
} Rows;

struct DynAggregator
{
	DynAggregation plan;
	const DynSchema *schema;
	DynEvaluator *evaluator;
	DynAggregateCounters *counters;

	List *filter; /* of terms, as is the next */
	List *keys;
	List *accumulators;
	DynAccumulator **by_output; /* NULL for a key */
	int ncolumns;
	int *columns;

	DynColumnBatch batch;
	Rows stride;
	Rows loose;
	size_t loose_bytes;
	DynBuffer positions; /* in the stride, of its extra rows */
	Datum *values;		 /* for a row, or a group's keys */
	bool *isnull;

	MemoryContext memory; /* of the groups */
	DynGroups *groups;
	DynBuffer edges; /* 1 for each group that may have rows in another batch */
	bool has_flushed;
	bool is_finished;
	uint32 next_group;
	uint32 due_groups;
	DynTop top;
};

static void
init_rows(const DynAggregator *self, Rows *rows)
{
	DynInputInit(&rows->input, self->schema->desc, self->columns, self->ncolumns);
	DynBufferInit(&rows->marks_buffer);
	DynBufferInit(&rows->changes);
	DynPlacementInit(&rows->placement);
	rows->keys = palloc(sizeof(DynVector *) * list_length(self->keys));
}

static void
build_outputs(DynAggregator *self)
{
	DynColumnShape *shapes =
		palloc(sizeof(DynColumnShape) * list_length(self->plan.outputs));
	ListCell *cell;

	foreach (cell, self->plan.outputs)
	{
		if (!IsA(lfirst(cell), Aggref))
		{
			shapes[list_length(self->keys)] = DynShapeOfType(exprType(lfirst(cell)));
			self->keys = lappend(self->keys, DynBuildTerm(self->evaluator, lfirst(cell)));
			continue;
		}
		self->accumulators =
			lappend(self->accumulators,
					DynCreateAccumulator(self->evaluator, lfirst(cell), self->memory));
		self->by_output[foreach_current_index(cell)] = llast(self->accumulators);
	}
	self->groups =
		DynCreateGroups(list_length(self->keys), shapes,
						self->plan.rules.is_sorted || self->keys == NIL, self->memory);
}

DynAggregator *
DynCreateAggregator(const DynAggregation *plan, DynEvaluator *evaluator,
					const DynSchema *schema, DynAggregateCounters *counters)
{
	DynAggregator *self = palloc(sizeof(DynAggregator));
	int width = Max(schema->desc->natts, list_length(plan->outputs));
	ListCell *cell;

	*self = (DynAggregator){
		.plan = *plan, .schema = schema, .evaluator = evaluator, .counters = counters};
	self->memory = AllocSetContextCreate(CurrentMemoryContext, "dyntable groups",
										 ALLOCSET_DEFAULT_SIZES);
	foreach (cell, plan->filter)
		self->filter = lappend(self->filter, DynBuildTerm(evaluator, lfirst(cell)));
	self->by_output = palloc0(sizeof(DynAccumulator *) * list_length(plan->outputs));
	build_outputs(self);

	self->ncolumns =
		DynColumnsRead((Node *) list_make2(plan->filter, plan->outputs), &self->columns);
	DynColumnBatchInit(&self->batch, self->columns, self->ncolumns);
	init_rows(self, &self->stride);
	init_rows(self, &self->loose);
	DynBufferInit(&self->positions);
	DynBufferInit(&self->edges);
	self->values = palloc(sizeof(Datum) * width);
	self->isnull = palloc(sizeof(bool) * width);
	if (plan->rules.top.count > 0)
		DynTopInit(&self->top, plan->rules.top);
	return self;
}

static void
forget_groups(DynAggregator *self)
{
	ListCell *cell;

	MemoryContextReset(self->memory);
	DynForgetGroups(self->groups);
	foreach (cell, self->accumulators)
		DynForgetStates(lfirst(cell));
	self->next_group = self->due_groups = self->edges.size = 0;
}

static void
forget_loose_rows(DynAggregator *self)
{
	for (int i = 0; i < self->ncolumns; i++)
		DynBuilderReset(self->loose.input.builders[self->columns[i]]);
	self->loose.input.rows = self->loose_bytes = 0;
}

void
DynRestartAggregator(DynAggregator *self)
{
	forget_groups(self);
	forget_loose_rows(self);
	self->has_flushed = self->is_finished = false;
	self->evaluator->epoch++;
	if (self->plan.rules.top.count > 0)
		DynTopReset(&self->top);
}

DynColumnBatch *
DynBatchOfAggregator(DynAggregator *self)
{
	return &self->batch;
}

static void
add_loose_row(DynAggregator *self, DynRow row)
{
	DynInput *input = &self->loose.input;

	if (self->ncolumns > 0)
		DynDecodeRow(self->schema, row, self->columns[self->ncolumns - 1] + 1,
					 self->values, self->isnull);
	for (int i = 0; i < self->ncolumns; i++)
	{
		int column = self->columns[i];

		if (input->builders[column]->present.size == input->rows)
			DynBuilderExtend(input->builders[column], 2 * input->rows + 1);
		if (!self->isnull[column])
			self->loose_bytes +=
				DynBuilderSet(input->builders[column], input->rows, self->values[column]);
	}
	input->rows++;
}

/* Counts the rows that pass, and then needs no marks if all do. */
static uint32
count_marked(Rows *rows)
{
	uint32 count = DynCountMarks(rows->marks, rows->input.rows);

	if (count == rows->input.rows)
		rows->marks = NULL;
	return count;
}

static void
filter_loose_rows(DynAggregator *self)
{
	Rows *rows = &self->loose;
	DynInput *input = &rows->input;
	uint8 *marks = DynCopyMarks(&rows->marks_buffer, NULL, input->rows);
	ListCell *cell;

	for (int i = 0; i < self->ncolumns; i++)
		input->columns[self->columns[i]] =
			DynBuilderFinish(input->builders[self->columns[i]], input->rows);
	foreach (cell, self->filter)
		DynNarrow(lfirst(cell), input, marks, true);
	rows->marks = marks;
	self->counters->rows += input->rows;
	self->counters->rejected_rows += input->rows - count_marked(rows);
}

static void
evaluate_keys(DynAggregator *self, Rows *rows)
{
	ListCell *cell;

	DynClearPlacement(&rows->placement);
	foreach (cell, self->keys)
		rows->keys[foreach_current_index(cell)] =
			DynEvaluate(lfirst(cell), &rows->input, rows->marks);
}

static void
place_rows(DynAggregator *self, Rows *rows)
{
	evaluate_keys(self, rows);
	DynPlaceRows(self->groups, rows->keys, rows->marks, rows->input.rows,
				 &rows->placement);
}

static void
accumulate(DynAggregator *self, Rows *rows)
{
	ListCell *cell;

	foreach (cell, self->accumulators)
		DynAccumulate(lfirst(cell), &rows->input, rows->marks, &rows->placement,
					  DynCountGroups(self->groups));
}

/* After a batch that started when there were so many groups. */
static void
end_batch(DynAggregator *self, uint32 earlier_groups)
{
	uint32 count = DynCountGroups(self->groups);

	if (self->plan.rules.is_sorted && count > 0)
	{
		DynExtendWithZeroes(&self->edges, count);
		self->edges.data[Min(earlier_groups, count - 1)] = self->edges.data[count - 1] =
			1;
		self->due_groups = count;
	}
	else if (MemoryContextMemAllocated(self->memory, true) >
			 (size_t) work_mem * BYTES_PER_KILOBYTE)
	{
		self->counters->early_flushes += self->due_groups == 0;
		self->has_flushed = true;
		self->due_groups = count;
	}
}

static void
take_loose_rows(DynAggregator *self)
{
	uint32 earlier_groups = DynCountGroups(self->groups);

	if (self->loose.input.rows == 0)
		return;
	filter_loose_rows(self);
	place_rows(self, &self->loose);
	accumulate(self, &self->loose);
	forget_loose_rows(self);
	end_batch(self, earlier_groups);
}

void
DynAggregateRow(DynAggregator *self, DynRow row)
{
	add_loose_row(self, row);
	if (self->loose.input.rows >= MAX_LOOSE_ROWS || self->loose_bytes >= MAX_LOOSE_BYTES)
		take_loose_rows(self);
}

static bool
read_columns(DynAggregator *self, const int *columns, int ncolumns)
{
	if (!DynReadBatchColumns(&self->batch, columns, ncolumns))
		return false;
	DynInputFromStride(&self->stride.input, self->batch.stride, columns, ncolumns);
	return true;
}

/* A column is not decoded until a row has passed the clauses before its own. */
static bool
filter_stride(DynAggregator *self, uint8 *marks)
{
	DynInput *input = &self->stride.input;
	ListCell *cell;

	foreach (cell, self->filter)
	{
		DynTerm *clause = lfirst(cell);

		if (DynNextMark(marks, 0, input->rows) == input->rows)
			break;
		if (!read_columns(self, clause->columns, clause->ncolumns))
			return false;
		DynNarrow(clause, input, marks, true);
	}
	return true;
}

static bool
answer_from_stats(DynAggregator *self, uint32 count)
{
	const DynStride *stride = self->batch.stride;
	ListCell *cell;

	if (self->keys != NIL)
		return false;
	foreach (cell, self->accumulators)
	{
		if (!DynMayAccumulateStats(lfirst(cell), stride, count))
			return false;
	}
	DynMakeOnlyGroup(self->groups);
	foreach (cell, self->accumulators)
		DynAccumulateStats(lfirst(cell), stride, count);
	self->counters->strides_by_statistics++;
	return true;
}

static void
add_extra_rows(DynAggregator *self, void (*add)(DynAggregator *, DynRow))
{
	size_t offset = 0;
	uint32 position;
	DynRow row;

	self->positions.size = 0;
	while (DynNextExtraRow(&self->batch, &offset, &position, &row.key, &row.value))
	{
		DynPutBytes(&self->positions, &position, sizeof(position));
		add(self, row);
	}
}

static const uint8 *
find_changes(DynAggregator *self, Rows *rows)
{
	uint8 *changes = DynArrayIn(&rows->changes, uint8, rows->input.rows);

	evaluate_keys(self, rows);
	(void) DynFindChanges(self->groups, rows->keys, rows->input.rows, changes);
	return changes;
}

/* Numbers the groups of the stride and of its extra rows in the order of their keys. */
static void
place_in_order(DynAggregator *self)
{
	const uint32 *positions = (const uint32 *) self->positions.data;
	Rows *stride = &self->stride;
	Rows *loose = &self->loose;
	const uint8 *stride_changes = find_changes(self, stride);
	const uint8 *loose_changes = find_changes(self, loose);
	DynGroupRun range = {0};

	for (uint32 extra = 0; extra <= loose->input.rows; extra++)
	{
		range.from = range.to;
		range.to = extra < loose->input.rows ? positions[extra] : stride->input.rows;
		DynPlaceRuns(self->groups, stride->keys, stride->marks, stride_changes, range,
					 &stride->placement);
		if (extra < loose->input.rows)
			DynPlaceRuns(self->groups, loose->keys, loose->marks, loose_changes,
						 (DynGroupRun){.from = extra, .to = extra + 1},
						 &loose->placement);
	}
}

static void
take_stride(DynAggregator *self)
{
	uint32 earlier_groups = DynCountGroups(self->groups);

	if (self->plan.rules.is_sorted && self->batch.extras.size > 0)
	{
		add_extra_rows(self, add_loose_row);
		self->batch.extras.size = 0;
		filter_loose_rows(self);
		place_in_order(self);
		accumulate(self, &self->loose);
		forget_loose_rows(self);
	}
	else
		place_rows(self, &self->stride);
	accumulate(self, &self->stride);
	end_batch(self, earlier_groups);
}

bool
DynAggregateBatch(DynAggregator *self)
{
	Rows *rows = &self->stride;
	uint8 *marks = self->batch.live;
	uint32 live = 0;
	uint32 passed = 0;

	if (self->plan.rules.is_sorted)
		take_loose_rows(self);
	if (marks != NULL)
	{
		rows->input.rows = self->batch.stride->rows;
		rows->marks = marks;
		live = DynCountMarks(marks, rows->input.rows);
		if (!filter_stride(self, marks))
			return false;
		passed = count_marked(rows);
	}
	if (passed > 0 && !answer_from_stats(self, passed))
	{
		if (!read_columns(self, self->columns, self->ncolumns))
			return false;
		take_stride(self);
	}
	self->counters->rows += live;
	self->counters->rejected_rows += live - passed;
	add_extra_rows(self, DynAggregateRow);
	return true;
}

void
DynNoteGap(DynAggregator *self)
{
	if (self->plan.rules.is_sorted && !self->plan.sees_all_rows)
		take_loose_rows(self);
}

void
DynFinishAggregating(DynAggregator *self)
{
	take_loose_rows(self);
	self->is_finished = true;
	self->due_groups = DynCountGroups(self->groups);
}

bool
DynAggregatorIsFinished(const DynAggregator *self)
{
	return self->is_finished;
}

static bool
is_ruled_out(DynAggregator *self, uint32 group)
{
	const DynAggregation *plan = &self->plan;
	double value;

	if (plan->rules.is_sorted
			? self->edges.data[group]
			: !self->is_finished || self->has_flushed || !plan->sees_all_rows)
		return false;
	for (int i = 0; i < plan->rules.ntests; i++)
	{
		value = DynEstimateResult(self->by_output[plan->tests[i].output], group);
		if (!DynMayCompare(value, plan->tests[i].outcomes, plan->tests[i].value))
			return true;
	}
	if (plan->rules.top.count == 0)
		return false;
	value = DynEstimateResult(self->by_output[plan->rules.top_output], group);
	DynTopAdd(&self->top, value);
	return DynTopRulesOut(&self->top, value);
}

bool
DynNextGroup(DynAggregator *self, Datum *values, bool *isnull)
{
	int nkeys = 0;
	uint32 group;

	for (; self->next_group < self->due_groups && is_ruled_out(self, self->next_group);
		 self->next_group++)
		self->counters->discarded_groups++;
	if (self->next_group == self->due_groups)
	{
		if (self->due_groups > 0)
			forget_groups(self);
		return false;
	}

	group = self->next_group++;
	DynGetGroupKeys(self->groups, group, self->values, self->isnull);
	for (int i = 0; i < list_length(self->plan.outputs); i++)
	{
		NullableDatum output = {self->values[nkeys], self->isnull[nkeys]};

		if (self->by_output[i] != NULL)
			output = DynTakeState(self->by_output[i], group);
		else
			nkeys++;
		values[i] = output.value;
		isnull[i] = output.isnull;
	}
	return true;
}
