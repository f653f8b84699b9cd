/*
 * top.c
 *	  Keeps track of the best values so far, to tell what ORDER BY and LIMIT will drop.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"

#include "src/chunk/decimal.h"
#include "src/table/shape.h"
#include "src/vector/kernels.h"
#include "src/vector/top.h"

/* Far more than the rounding of a conversion or a quotient. */
#define MARGIN 1e-12

static int
compare_values(Datum a, Datum b, void *arg)
{
	return (DatumGetFloat8(a) > DatumGetFloat8(b)) -
		   (DatumGetFloat8(a) < DatumGetFloat8(b));
}

void
DynTopInit(DynTop *top, DynTopOrder order)
{
	*top =
		(DynTop){order, binaryheap_allocate(order.count, compare_values, NULL), INFINITY};
}

void
DynTopReset(DynTop *top)
{
	binaryheap_reset(top->best);
	top->bound = INFINITY;
}

void
DynTopAdd(DynTop *top, double value)
{
	double rank = top->order.descending ? -value : value;

	if (!isfinite(rank))
		return;
	if (!DynTopIsFull(top))
		binaryheap_add(top->best, Float8GetDatum(rank));
	else if (rank < DatumGetFloat8(binaryheap_first(top->best)))
		binaryheap_replace_first(top->best, Float8GetDatum(rank));

	rank = DatumGetFloat8(binaryheap_first(top->best));
	if (DynTopIsFull(top))
		top->bound = rank + fabs(rank) * MARGIN;
}

bool
DynMayCompare(double left, int outcomes, double right)
{
	double margin = fabs(right) * MARGIN;

	if (left < right - margin)
		return (outcomes & DYN_IF_LESS) != 0;
	return !(left > right + margin) || (outcomes & DYN_IF_GREATER) != 0;
}

bool
DynSortsAsNumber(Oid type)
{
	return DynIsIntegerType(type) || type == NUMERICOID || DynIsFloatType(type) ||
		   type == BOOLOID || type == DATEOID || type == TIMEOID ||
		   type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

double
DynApproximate(DynValueType type, int64 integer, int scale)
{
	int64 unit = 1;

	if (type == DYN_TYPE_FLOAT)
		return DynDoubleOfBits(integer);
	return scale == 0 || !DynShiftDecimal(&unit, scale)
			   ? (double) integer
			   : (double) integer / (double) unit;
}

double
DynApproximateDatum(const DynColumnShape *shape, Datum value)
{
	DynCell cell = DynCellOfDatum(shape, value);
	DynNumeric numeric;

	if (shape->type == DYN_TYPE_FLOAT)
		return DynFloatValue(cell.integer, shape->length);
	if (shape->type == DYN_TYPE_INTEGER)
		return (double) cell.integer;
	return DynParseNumeric(cell.bytes, &numeric) &&
				   DynNumericToDecimal(&numeric, &cell.integer)
			   ? DynApproximate(shape->type, cell.integer, numeric.scale)
			   : NAN;
}
