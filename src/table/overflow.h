/*
 * overflow.h
 *	  Rows in which the total of an aggregate column is out of its type's range.
 */
#ifndef DYN_OVERFLOW_H
#define DYN_OVERFLOW_H

#include "nodes/bitmapset.h"

#include "src/table/row.h"
#include "src/table/total.h"

/* Between a row's value and an array with a total for each column. */
extern DynTotal *DynDecodeTotals(const DynSchema *schema, DynSlice value);
extern DynSlice DynEncodeTotals(const DynSchema *schema, const DynTotal *totals);

/*
 * Raises 22003 if a column has overflowed that is among the first "natts" and
 * not in "excused". Otherwise returns a value in which all such are null.
 */
extern DynSlice DynRequireNoOverflow(const DynSchema *schema, DynRow row, int natts,
									 const Bitmapset *excused);

/* A value in which the columns that have overflowed are null. */
extern DynSlice DynWithoutOverflow(DynSlice value);

/* Such a row starts as one without columns does, and goes on. */
static inline bool
DynRowHasOverflow(DynSlice value)
{
	return value.size > 1 && value.data[0] == 0;
}

#endif /* DYN_OVERFLOW_H */
