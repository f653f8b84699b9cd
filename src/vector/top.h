/*
 * top.h
 *	  Keeps track of the best values so far, to tell what ORDER BY and LIMIT will drop.
 *
 * Values are approximated by doubles, so only what is clearly worse is ruled out.
 */
#ifndef DYN_TOP_H
#define DYN_TOP_H

#include "lib/binaryheap.h"

#include "src/vector/values.h"

/* More would cost more memory and time than they could save. */
#define DYN_MAX_TOP 100000

typedef struct DynTopOrder
{
	int count; /* 0 if all are wanted */
	bool descending;
	bool nulls_first;
} DynTopOrder;

typedef struct DynTop
{
	DynTopOrder order;
	binaryheap *best; /* the worst of them first */
	double bound;	  /* in ascending order, whatever is greater is out; or infinity */
} DynTop;

extern void DynTopInit(DynTop *top, DynTopOrder order);
extern void DynTopReset(DynTop *top);

/* Notes the value of a row that is certain to reach the sort. */
extern void DynTopAdd(DynTop *top, double value);

static inline bool
DynTopIsFull(const DynTop *top)
{
	return top->best->bh_size == top->order.count;
}

/* No NaN is: its place is unknown. */
static inline bool
DynTopRulesOut(const DynTop *top, double value)
{
	return (top->order.descending ? -value : value) > top->bound;
}

static inline bool
DynTopRulesOutNull(const DynTop *top)
{
	return !top->order.nulls_first && DynTopIsFull(top);
}

/* Could a comparison of what these stand for have one of the outcomes? */
extern bool DynMayCompare(double left, int outcomes, double right);

extern bool DynSortsAsNumber(Oid type);

/* Of an integer, a decimal, or the bits of a double. */
extern double DynApproximate(DynValueType type, int64 integer, int scale);
extern double DynApproximateDatum(const DynColumnShape *shape, Datum value);

#endif /* DYN_TOP_H */
