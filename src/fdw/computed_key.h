/*
 * computed_key.h
 *	  Key columns that are generated from other columns, as the planner sees them.
 */
#ifndef DYN_COMPUTED_KEY_H
#define DYN_COMPUTED_KEY_H

#include "src/fdw/key_match.h"

/*
 * Finds the computations of a key that DynDescribeTableKey has described. Their inputs
 * may lie outside the key unless info->column_of is set.
 */
extern void DynDescribeComputedKey(DynKeyInfo *info, const DynTable *table);

/*
 * Extends the equalities at the start of an arm with the columns that they let a scan
 * compute, and adds the positions that those are computed from to *inputs.
 */
extern List *DynAddComputedConditions(const DynKeyInfo *key, List *arm,
									  Bitmapset **inputs);

/* Adds to a set of key positions those whose values follow from the set's. */
extern Bitmapset *DynAddComputedColumns(const DynKeyInfo *key, Bitmapset *columns);

/* The same, where no query is being planned. */
extern Bitmapset *DynAddDeterminedKeys(const DynTable *table, Bitmapset *columns);

#endif /* DYN_COMPUTED_KEY_H */
