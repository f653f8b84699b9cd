/*
 * computed_value.h
 *	  Computes a generated key column from the values that a scan searches for.
 *
 * A "computation" is a list, so that a plan can hold it: the expression, with a
 * PARAM_EXEC numbered by position for each input; the inputs' positions; whether it
 * must be guarded; and the table's owner.
 */
#ifndef DYN_COMPUTED_VALUE_H
#define DYN_COMPUTED_VALUE_H

#include "nodes/pg_list.h"

#include "src/runtime/types.h"
#include "src/table/schema.h"

/* Inputs outside the key have positions after it, past a gap where equalities end. */
static inline int
DynFirstInput(int nkeys)
{
	return nkeys + 1;
}

static inline List *
DynInputsOf(const List *computation)
{
	return (List *) lsecond(computation);
}

/* Describes a column as if it were in the key. False unless it would be exact. */
extern bool DynDescribeInput(const DynSchema *schema, AttrNumber attnum,
							 DynKeyColumn *column);

/* A copy whose "keys" also describe the inputs with these attnums, at their positions. */
extern const DynSchema *DynSchemaWithInputs(const DynSchema *schema, const List *attnums);

typedef struct DynComputer DynComputer;

extern DynComputer *DynComputerBegin(const DynSchema *schema, const List *computation,
									 int column);

/*
 * Encodes the column's value into the caller's memory context, given encodings indexed
 * by position. False if no row can have those inputs.
 */
extern bool DynCompute(DynComputer *computer, const DynSlice *inputs, DynSlice *result);
extern void DynComputerEnd(DynComputer *computer);

#endif /* DYN_COMPUTED_VALUE_H */
