/*
 * term.h
 *	  Expressions over one table, evaluated for a vector of rows at a time.
 *
 * Whatever a kernel cannot do exactly, the executor does, for just the rows that it would
 * have reached itself. So results and errors are PostgreSQL's own.
 */
#ifndef DYN_TERM_H
#define DYN_TERM_H

#include "nodes/execnodes.h"

#include "src/vector/kernels.h"
#include "src/vector/values.h"

typedef enum DynTermKind
{
	DYN_TERM_COLUMN,
	DYN_TERM_CONSTANT, /* for the length of a scan */
	DYN_TERM_OPAQUE,   /* has no kernel */
	DYN_TERM_ARITHMETIC,
	DYN_TERM_CAST,
	DYN_TERM_CASE, /* conditions and results in turn, and the default */
	DYN_TERM_COALESCE,

	/* These are tests. */
	DYN_TERM_COMPARISON,
	DYN_TERM_IS_NULL,
	DYN_TERM_NOT,
	DYN_TERM_AND,
	DYN_TERM_OR
} DynTermKind;

/* What the terms of one node share. They live in its memory context. */
typedef struct DynEvaluator
{
	MemoryContext context;
	PlanState *parent; /* may be NULL if there are no parameters */
	ExprContext *rows; /* its scan tuple is a virtual one of the table */
	uint64 epoch;	   /* constants are computed once in each */
} DynEvaluator;

typedef struct DynTerm
{
	DynTermKind kind;
	DynEvaluator *evaluator;
	Expr *expr;
	List *args;
	int op; /* a DynArithmetic, or a comparison's outcomes */
	bool is_harmless;

	int ncolumns;
	int *columns; /* that it reads, as attnum - 1 */

	ExprState *state; /* made on first use */
	uint64 epoch;	  /* of a constant's value */
	uint32 filled;	  /* rows of that */
	DynVectorBuilder builder;
	DynVector result;
	DynBuffer integers;
	DynBuffer operands[2];
	DynBuffer marks[4];
} DynTerm;

/* term_build.c */

extern void DynEvaluatorInit(DynEvaluator *evaluator, EState *estate, PlanState *parent,
							 TupleDesc desc);

/* Is it free of side effects, subplans, system columns and whole rows? */
extern bool DynIsVectorizable(Node *expr);

/* Do a stride's values of it take about as much memory as their inputs, at most? */
extern bool DynHasBoundedValues(Expr *expr);

/* Can it be tested on rows out of view, unless their values are extreme? */
extern bool DynMaySpeculate(Expr *expr);

/* Can it do without the executor for each row, unless its values are extreme? */
extern bool DynHasKernels(Expr *expr);

/* The outcomes that an operator accepts, or 0 if no kernel compares as it does. */
extern int DynOutcomesOf(Oid opno, Oid collation);

/* Takes off the casts that change nothing in a vector. */
extern Expr *DynStripLabels(Expr *expr);

/* Raises an error unless the user may call its functions. */
extern DynTerm *DynBuildTerm(DynEvaluator *evaluator, Expr *expr);

/* The columns of an expression or a list of them, as attnum - 1. Counts them. */
extern int DynColumnsRead(Node *expr, int **columns);

/* term_eval.c */

/* Only the marked rows' values have a meaning. They last until the next call. */
extern const DynVector *DynEvaluate(DynTerm *term, DynInput *input, const uint8 *marks);

/* Clears the marks of the rows for which a boolean is null, or not as wanted. */
extern void DynNarrow(DynTerm *term, DynInput *input, uint8 *marks, bool wanted);

/* term_rows.c: as those two, through the executor. */

extern const DynVector *DynEvaluateConstant(DynTerm *term, DynInput *input,
											const uint8 *marks);
extern const DynVector *DynEvaluateByRow(DynTerm *term, DynInput *input,
										 const uint8 *marks);

/* Whether the term depends on nothing but the codes of a dictionary worth using. */
extern bool DynReadsCodes(const DynTerm *term, const DynInput *input);
extern const DynVector *DynEvaluateByCode(DynTerm *term, DynInput *input,
										  const uint8 *marks);
extern void DynNarrowByCode(DynTerm *term, DynInput *input, uint8 *marks, bool wanted);

/* term_math.c: these return false where the executor might differ, or raise an error. */

extern bool DynComputeVectors(DynTerm *term, const DynVector *left,
							  const DynVector *right, const uint8 *marks, uint32 rows);
extern bool DynCastVector(DynTerm *term, const DynVector *value, uint32 rows);
extern bool DynCompareVectors(DynTerm *term, const DynVector *left,
							  const DynVector *right, int outcomes, uint8 *marks,
							  uint32 rows);

static inline const DynColumnShape *
DynShapeOf(const DynTerm *term)
{
	return &term->builder.shape;
}

#endif /* DYN_TERM_H */
