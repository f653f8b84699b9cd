/*
 * row_filter.c
 *	  Tells a column chunk's cursor which rows a scan's filter, or its LIMIT, will drop.
 *
 * It runs inside the cursor, on versions that may be out of view. The rows that it keeps
 * still go through the executor's filter.
 */
#include "postgres.h"

#include "src/chunk/decimal.h"
#include "src/vector/row_filter.h"

DynVectorFilter *
DynCreateVectorFilter(DynEvaluator *evaluator, const List *clauses, const DynShape *shape)
{
	DynVectorFilter *self = palloc0(sizeof(DynVectorFilter));
	int *columns;
	int ncolumns = DynColumnsRead((Node *) clauses, &columns);
	ListCell *cell;

	self->shape = shape;
	foreach (cell, clauses)
		self->terms = lappend(self->terms, DynBuildTerm(evaluator, lfirst(cell)));
	DynInputInit(&self->input, evaluator->rows->ecxt_scantuple->tts_tupleDescriptor,
				 columns, ncolumns);
	self->input.is_speculative = true;
	DynBufferInit(&self->marks);
	return self;
}

static double
approximate(const DynColumnShape *column, int64 integer, int scale)
{
	return column->type == DYN_TYPE_FLOAT ? DynFloatValue(integer, column->length)
										  : DynApproximate(column->type, integer, scale);
}

static DynCursorStatus
apply_top(const DynVectorFilter *self, DynStride *stride, uint8 *marks)
{
	const DynTop *top = self->top;
	const DynColumnShape *column = &self->shape->columns[self->top_column];
	DynCursorStatus status = DynCheckVectors(stride, self->shape, &self->top_column, 1);
	const DynColumnStats *stats;
	const DynVector *vector;
	DynTop bound = *top; /* which no mark can alias */
	bool keeps_nulls = !DynTopRulesOutNull(top);
	double factor;

	if (status != DYN_CURSOR_OK)
		return status;
	stats = DynStatsOf(stride, self->top_column);
	if ((stats->nulls == 0 || !keeps_nulls) &&
		(stats->values == 0 ||
		 (stats->has_bounds &&
		  DynTopRulesOut(
			  top, approximate(column,
							   (top->order.descending ? stats->max : stats->min).integer,
							   stats->scale)))))
	{
		memset(marks, 0, stride->rows);
		return DYN_CURSOR_OK;
	}

	status = DynReadVectors(stride, self->shape, &self->top_column, 1);
	vector = DynVectorOf(stride, self->top_column);
	if (status != DYN_CURSOR_OK || vector->integers == NULL || vector->entries != NULL)
		return status;
	factor = DynApproximate(DYN_TYPE_NUMERIC, 1, vector->scale);
	for (uint32 row = 0; row < stride->rows; row++)
	{
		double value = column->type == DYN_TYPE_FLOAT
						   ? DynFloatValue(vector->integers[row], column->length)
						   : (double) vector->integers[row] * factor;

		marks[row] &=
			DynIsPresent(vector, row) ? !DynTopRulesOut(&bound, value) : keeps_nulls;
	}
	return DYN_CURSOR_OK;
}

static DynCursorStatus
apply_clause(DynVectorFilter *self, DynTerm *clause, DynStride *stride, uint8 *marks)
{
	DynCursorStatus status =
		DynCheckVectors(stride, self->shape, clause->columns, clause->ncolumns);
	uint8 *passed;

	if (status == DYN_CURSOR_OK)
		status = DynReadVectors(stride, self->shape, clause->columns, clause->ncolumns);
	if (status != DYN_CURSOR_OK)
		return status;

	DynInputFromStride(&self->input, stride, clause->columns, clause->ncolumns);
	self->input.has_failed = false;
	passed = DynCopyMarks(&self->marks, marks, stride->rows);
	DynNarrow(clause, &self->input, passed, true);
	if (!self->input.has_failed)
		memcpy(marks, passed, stride->rows);
	return DYN_CURSOR_OK;
}

DynCursorStatus
DynFilterStride(void *arg, DynStride *stride, uint8 *marks)
{
	DynVectorFilter *self = arg;
	DynCursorStatus status = DYN_CURSOR_END;
	ListCell *cell;

	if (self->top != NULL && DynTopIsFull(self->top))
		status = apply_top(self, stride, marks);
	foreach (cell, self->terms)
	{
		if (status > DYN_CURSOR_END ||
			DynNextMark(marks, 0, stride->rows) == stride->rows)
			break;
		status = apply_clause(self, lfirst(cell), stride, marks);
	}
	return status > DYN_CURSOR_END ? status : DYN_CURSOR_OK;
}
