/*
 * term_eval.c
 *	  Evaluates a term for a vector of rows, passing each argument the rows that reach it.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "src/vector/term.h"

/* A test's value, from the rows that it is true for and those that it is false for. */
static void
evaluate_test(DynTerm *term, DynInput *input, const uint8 *marks)
{
	uint8 *trues = DynCopyMarks(&term->marks[2], marks, input->rows);
	int64 *values = DynArrayIn(&term->integers, int64, input->rows);
	uint8 *present;

	DynNarrow(term, input, trues, true);
	present = DynCopyMarks(&term->marks[3], marks, input->rows);
	DynKeepMarked(present, trues, false, input->rows);
	DynNarrow(term, input, present, false);
	DynAddMarks(present, trues, input->rows);
	for (uint32 row = 0; row < input->rows; row++)
		values[row] = trues[row];
	term->result = (DynVector){.present = present, .integers = values};
}

/* Copies the marked rows of a branch into the result. False if their scales differ. */
static bool
take_branch(DynTerm *term, const DynVector *branch, const uint8 *marks, uint32 rows)
{
	int64 *results = (int64 *) term->integers.data;
	uint8 *taken = DynCopyMarks(&term->operands[0], marks, rows);

	DynKeepMarked(taken, branch->present, true, rows);
	if (DynNextMark(taken, 0, rows) == rows)
		return true;
	if (branch->integers == NULL || branch->entries != NULL ||
		(branch->scale != term->result.scale &&
		 DynNextMark(term->result.present, 0, rows) < rows))
		return false;
	term->result.scale = branch->scale;
	DynAddMarks(term->marks[2].data, taken, rows);
	DynCopyMarked(results, branch->integers, taken, rows);
	return true;
}

static bool
evaluate_choice(DynTerm *term, DynInput *input, const uint8 *marks)
{
	uint32 rows = input->rows;
	uint8 *left = DynCopyMarks(&term->marks[0], marks, rows);
	int count = list_length(term->args);

	term->result = (DynVector){
		memset(DynArrayIn(&term->marks[2], uint8, rows), 0, rows),
		memset(DynArrayIn(&term->integers, int64, rows), 0, sizeof(int64) * rows),
		.is_decimal = DynShapeOf(term)->type == DYN_TYPE_NUMERIC};
	for (int i = 0; i < count; i++)
	{
		uint8 *chosen = DynCopyMarks(&term->marks[1], left, rows);

		if (term->kind == DYN_TERM_CASE && i + 1 < count)
			DynNarrow(list_nth(term->args, i++), input, chosen, true);
		if (!take_branch(term, DynEvaluate(list_nth(term->args, i), input, chosen),
						 chosen, rows))
			return false;
		DynKeepMarked(left, term->kind == DYN_TERM_CASE ? chosen : term->result.present,
					  false, rows);
	}
	return true;
}

/* Sets the term's result, or declines. */
static bool
run_kernel(DynTerm *term, DynInput *input, const uint8 *marks)
{
	const DynVector *first;

	switch (term->kind)
	{
		case DYN_TERM_OPAQUE:
			return false;
		case DYN_TERM_ARITHMETIC:
			first = DynEvaluate(linitial(term->args), input, marks);
			return DynComputeVectors(term, first,
									 DynEvaluate(lsecond(term->args), input, marks),
									 marks, input->rows);
		case DYN_TERM_CAST:
			return DynCastVector(term, DynEvaluate(linitial(term->args), input, marks),
								 input->rows);
		case DYN_TERM_CASE:
		case DYN_TERM_COALESCE:
			return evaluate_choice(term, input, marks);
		default:
			evaluate_test(term, input, marks);
			return true;
	}
}

const DynVector *
DynEvaluate(DynTerm *term, DynInput *input, const uint8 *marks)
{
	check_stack_depth();
	if (term->kind == DYN_TERM_COLUMN)
		return input->columns[*term->columns];
	if (term->kind == DYN_TERM_CONSTANT)
		return DynEvaluateConstant(term, input, marks);
	if (DynReadsCodes(term, input))
		return DynEvaluateByCode(term, input, marks);
	return run_kernel(term, input, marks) ? &term->result
										  : DynEvaluateByRow(term, input, marks);
}

static void
keep_values(uint8 *marks, const DynVector *vector, bool wanted, uint32 rows)
{
	DynKeepMarked(marks, vector->present, true, rows);
	DynKeepBooleans(marks, vector->integers, wanted, rows);
}

/* As OR for true, and as AND for false. */
static void
narrow_to_any(DynTerm *term, DynInput *input, uint8 *marks, bool wanted)
{
	uint8 *left = DynCopyMarks(&term->marks[0], marks, input->rows);
	ListCell *cell;

	foreach (cell, term->args)
	{
		uint8 *passed = DynCopyMarks(&term->marks[1], left, input->rows);

		DynNarrow(lfirst(cell), input, passed, wanted);
		DynKeepMarked(left, passed, false, input->rows);
	}
	DynKeepMarked(marks, left, false, input->rows);
}

static void
narrow_comparison(DynTerm *term, DynInput *input, uint8 *marks, bool wanted)
{
	const DynVector *left = DynEvaluate(linitial(term->args), input, marks);
	const DynVector *right = DynEvaluate(lsecond(term->args), input, marks);

	if (!DynCompareVectors(term, left, right, wanted ? term->op : term->op ^ DYN_IF_ANY,
						   marks, input->rows))
		keep_values(marks, DynEvaluateByRow(term, input, marks), wanted, input->rows);
}

void
DynNarrow(DynTerm *term, DynInput *input, uint8 *marks, bool wanted)
{
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (DynNextMark(marks, 0, input->rows) == input->rows)
		return;
	if (DynReadsCodes(term, input))
		DynNarrowByCode(term, input, marks, wanted);
	else if (term->kind < DYN_TERM_COMPARISON)
		keep_values(marks, DynEvaluate(term, input, marks), wanted, input->rows);
	else if (term->kind == DYN_TERM_COMPARISON)
		narrow_comparison(term, input, marks, wanted);
	else if (term->kind == DYN_TERM_IS_NULL)
		DynKeepMarked(marks, DynEvaluate(linitial(term->args), input, marks)->present,
					  !wanted, input->rows);
	else if (term->kind == DYN_TERM_NOT)
		DynNarrow(linitial(term->args), input, marks, !wanted);
	else if ((term->kind == DYN_TERM_OR) == wanted)
		narrow_to_any(term, input, marks, wanted);
	else
	{
		foreach (cell, term->args)
			DynNarrow(lfirst(cell), input, marks, wanted);
	}
}
