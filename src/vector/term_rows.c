/*
 * term_rows.c
 *	  Evaluates a term through the executor: for each row, each code, or just once.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"

#include "src/vector/term.h"

/* A call of the executor takes about as long as a look at so many codes. */
#define ROWS_PER_CALL 64

/* Sets row "to" of the builder to the term's value for a row of the input. */
static void
evaluate_row(DynTerm *term, DynInput *input, uint32 row, uint32 to)
{
	DynEvaluator *evaluator = term->evaluator;
	TupleTableSlot *slot = evaluator->rows->ecxt_scantuple;
	MemoryContext caller;
	Datum value;
	bool isnull;

	input->has_failed |= input->is_speculative && !term->is_harmless;
	if (input->has_failed)
		return;
	CHECK_FOR_INTERRUPTS();
	caller = MemoryContextSwitchTo(evaluator->context);
	if (term->state == NULL)
		term->state = ExecInitExpr(term->expr, evaluator->parent);

	ResetExprContext(evaluator->rows);
	MemoryContextSwitchTo(evaluator->rows->ecxt_per_tuple_memory);
	for (int i = 0; i < term->ncolumns; i++)
	{
		int column = term->columns[i];

		slot->tts_isnull[column] = !DynIsPresent(input->columns[column], row);
		if (!slot->tts_isnull[column])
			slot->tts_values[column] =
				DynDatumAt(&input->builders[column]->shape, input->columns[column], row);
	}
	value = ExecEvalExpr(term->state, evaluator->rows, &isnull);
	if (!isnull)
		(void) DynBuilderSet(&term->builder, to, value);
	MemoryContextSwitchTo(caller);
}

static void
start_building(DynTerm *term, uint32 rows)
{
	DynBuilderReset(&term->builder);
	DynBuilderExtend(&term->builder, rows);
}

const DynVector *
DynEvaluateConstant(DynTerm *term, DynInput *input, const uint8 *marks)
{
	if (term->epoch != term->evaluator->epoch)
	{
		start_building(term, 1);
		term->filled = 0;

		/* Not before a row needs it: it may be a subquery, or raise an error. */
		if (DynNextMark(marks, 0, input->rows) < input->rows)
		{
			evaluate_row(term, input, 0, 0);
			term->epoch = input->has_failed ? 0 : term->evaluator->epoch;
		}
	}
	if (term->filled < input->rows)
	{
		term->filled = input->rows;
		DynBuilderExtend(&term->builder, input->rows);
		for (uint32 row = 1; row < input->rows; row++)
			DynBuilderRepeat(&term->builder, row, 0);
		(void) DynBuilderFinish(&term->builder, input->rows);
	}
	return &term->builder.vector;
}

static bool
has_same_inputs(const DynTerm *term, const DynInput *input, uint32 row, uint32 other)
{
	for (int i = 0; i < term->ncolumns; i++)
	{
		const DynVector *column = input->columns[term->columns[i]];

		if (!DynAreAlike(column, row, other))
			return false;
	}
	return true;
}

const DynVector *
DynEvaluateByRow(DynTerm *term, DynInput *input, const uint8 *marks)
{
	uint32 last = input->rows;

	start_building(term, input->rows);
	DynForEachMarked(row, marks, 0, input->rows)
	{
		if (last < row && has_same_inputs(term, input, row, last))
			DynBuilderRepeat(&term->builder, row, last);
		else
			evaluate_row(term, input, row, row);
		last = row;
	}
	return DynBuilderFinish(&term->builder, input->rows);
}

bool
DynReadsCodes(const DynTerm *term, const DynInput *input)
{
	const DynVector *column = term->ncolumns == 1 ? input->columns[*term->columns] : NULL;

	return column != NULL && column->entries != NULL && column->nentries < input->rows &&
		   term->kind != DYN_TERM_COLUMN && term->kind != DYN_TERM_IS_NULL;
}

/*
 * Builds a value for each code, and one more for null. Returns each row's place among
 * them. Unless the term is harmless, only the codes of marked rows may be evaluated.
 */
static const int64 *
evaluate_codes(DynTerm *term, DynInput *input, const uint8 *marks)
{
	const DynVector *column = input->columns[*term->columns];
	const int64 *codes = column->integers;
	uint32 count = column->nentries + 1;
	uint8 *used = DynArrayIn(&term->marks[0], uint8, count);
	bool takes_all = term->is_harmless && count < input->rows / ROWS_PER_CALL;
	DynVector entry = {.strings = column->entries};
	static const uint8 absent = 0;

	if (column->present != NULL)
	{
		int64 *places = DynArrayIn(&term->operands[0], int64, input->rows);

		DynCodeNulls(places, codes, column->present, column->nentries, input->rows);
		codes = places;
	}
	memset(used, takes_all, count);
	DynForEachMarked(row, marks, 0, takes_all ? 0 : input->rows) used[codes[row]] = 1;

	start_building(term, count);
	input->columns[*term->columns] = &entry;
	DynForEachMarked(code, used, 0, count)
	{
		bool is_null = code == column->nentries;

		entry.present = is_null ? &absent : NULL;
		evaluate_row(term, input, is_null ? 0 : code, code);
	}
	input->columns[*term->columns] = column;
	(void) DynBuilderFinish(&term->builder, count);
	return codes;
}

const DynVector *
DynEvaluateByCode(DynTerm *term, DynInput *input, const uint8 *marks)
{
	const int64 *codes = evaluate_codes(term, input, marks);
	const DynVector *table = &term->builder.vector;
	uint8 *present = DynArrayIn(&term->marks[1], uint8, input->rows);
	int64 *integers = DynArrayIn(&term->integers, int64, input->rows);

	for (uint32 row = 0; row < input->rows; row++)
		present[row] = term->builder.present.data[codes[row]];
	for (uint32 row = 0; table->integers != NULL && row < input->rows; row++)
		integers[row] = table->integers[codes[row]];

	if (table->integers != NULL)
		term->result = (DynVector){present, integers, .is_decimal = table->is_decimal,
								   .scale = table->scale};
	else
		term->result =
			(DynVector){present, codes, .entries = table->strings,
						.nentries = input->columns[*term->columns]->nentries + 1};
	return &term->result;
}

void
DynNarrowByCode(DynTerm *term, DynInput *input, uint8 *marks, bool wanted)
{
	const int64 *codes = evaluate_codes(term, input, marks);
	const DynVector *table = &term->builder.vector;
	uint32 count = input->columns[*term->columns]->nentries + 1;
	uint8 *passes = DynArrayIn(&term->marks[1], uint8, count);

	for (uint32 code = 0; code < count; code++)
		passes[code] =
			DynIsPresent(table, code) && (table->integers[code] != 0) == wanted;
	DynKeepCoded(marks, codes, passes, count, input->rows);
}
