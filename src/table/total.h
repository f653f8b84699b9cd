/*
 * total.h
 *	  What a step of a patch does to the value of a column.
 */
#ifndef DYN_TOTAL_H
#define DYN_TOTAL_H

#include "catalog/pg_attribute.h"
#include "utils/numeric.h"

/* Patches store these numbers. */
typedef enum DynAction
{
	DYN_ACTION_SET = 0,
	DYN_ACTION_SET_NULL = 1,
	DYN_ACTION_ADD = 2,			/* a null stays null */
	DYN_ACTION_ADD_TO_ZERO = 3, /* a null counts as zero */
	DYN_ACTION_MIN = 4,
	DYN_ACTION_MAX = 5,
	DYN_ACTION_FIRST = 6,
	DYN_ACTION_DICT_SUM = 7
} DynAction;

#define DYN_LAST_ACTION DYN_ACTION_DICT_SUM

typedef struct DynStep
{
	AttrNumber attnum;
	DynAction action;
	Datum operand; /* never null; of DynOperandType */
} DynStep;

/* The value of a column, or a sum that is out of its range. */
typedef struct DynTotal
{
	Datum value;
	bool isnull; /* also if it has overflowed */
	bool has_overflowed;
	Numeric exact; /* what has overflowed, if it is an integer or numeric */
} DynTotal;

/* The column's type, but bigint for what is added to an integer. */
extern Oid DynOperandType(DynAction action, Oid column_type);

/* A step that is not would take the column's bytes for those of another type. */
extern bool DynActionIsPossible(DynAction action, Oid column_type);

/* Never fails for the sake of the values. */
extern void DynApplyStep(const FormData_pg_attribute *column, const DynStep *step,
						 DynTotal *total);

/* Makes "step" do the work of "next" too. False if it cannot. */
extern bool DynCombineSteps(const FormData_pg_attribute *column, DynStep *step,
							const DynStep *next);

/* Rounds what is to be added to a numeric column to its scale. */
extern Datum DynRoundOperand(const FormData_pg_attribute *column, Datum operand);

#endif /* DYN_TOTAL_H */
