/*
 * pivot.h
 *	  Pivots, which are the first columns of a key, as JSON arrays.
 */
#ifndef DYN_PIVOT_H
#define DYN_PIVOT_H

#include "utils/jsonb.h"

#include "src/runtime/types.h"
#include "src/table/schema.h"

/* Encodes an array of pivots, in the order given, and counts them. */
extern int DynParsePivots(const DynSchema *schema, Jsonb *array, DynSlice **pivots);

/* The JSON text of one. */
extern char *DynFormatPivot(const DynSchema *schema, DynSlice pivot);

/* The values that the first key column can have. False unless it is an integer. */
extern bool DynIntegerKeyRange(const DynSchema *schema, int64 *min, int64 *max);

/* The parts - 1 pivots that cut a range of those, with as many values or more, evenly. */
extern DynSlice *DynUniformPivots(const DynSchema *schema, int64 min, int64 max,
								  int parts);

#endif /* DYN_PIVOT_H */
