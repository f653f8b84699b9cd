/*
 * row_filter.h
 *	  Tells a column chunk's cursor which rows a scan's filter, or its LIMIT, will drop.
 */
#ifndef DYN_ROW_FILTER_H
#define DYN_ROW_FILTER_H

#include "src/vector/term.h"
#include "src/vector/top.h"

typedef struct DynVectorFilter
{
	const DynShape *shape;
	List *terms;
	DynInput input;
	DynBuffer marks;

	/* The rows that this rules out by a column are of no interest either. */
	const DynTop *top; /* may be NULL */
	int top_column;
} DynVectorFilter;

/* Each clause must be fit for DynMaySpeculate, and have no parameter. */
extern DynVectorFilter *DynCreateVectorFilter(DynEvaluator *evaluator,
											  const List *clauses, const DynShape *shape);

/* A DynRowFilter. */
extern DynCursorStatus DynFilterStride(void *arg, DynStride *stride, uint8 *marks);

#endif /* DYN_ROW_FILTER_H */
