/*
 * key_set.h
 *	  Turns key conditions and their values into disjoint key ranges, in scan order.
 */
#ifndef DYN_KEY_SET_H
#define DYN_KEY_SET_H

#include "src/fdw/scan_spec.h"
#include "src/index/index.h"

/* The key that is searched: the table's, or the index's columns and then the table's. */
typedef struct DynKeyLayout
{
	const DynSchema *schema;
	const DynIndex *index; /* may be NULL */
} DynKeyLayout;

/* Appends a value, which is not null, of the key's column at this position. */
extern void DynEncodeSearchColumn(const DynKeyLayout *layout, int column, Datum value,
								  DynBuffer *key);

typedef struct DynKeySet DynKeySet;

/* The set lives in the current memory context. There is a value for each condition. */
extern DynKeySet *DynKeySetCreate(const DynKeyLayout *layout, const List *search,
								  const NullableDatum *values);

/*
 * Yields the next range, which lasts until the next call. If *is_key is set,
 * range->lower is a whole key and the only one in the range.
 */
extern bool DynKeySetNext(DynKeySet *set, DynKeyRange *range, bool *is_key);

/* Whether the set combines lists, and so may have far more ranges than values. */
extern bool DynKeySetIsProduct(const DynKeySet *set);

/* All keys, in the set or not, beyond the last range. False if there can be none. */
extern bool DynKeySetRemainder(const DynKeySet *set, DynKeyRange *range);

/*
 * Drops whatever the scan would reach before "key", which lies in the remainder. If it
 * lies earlier, the last range comes again, from there on.
 */
extern void DynKeySetSkipTo(DynKeySet *set, DynSlice key);

#endif /* DYN_KEY_SET_H */
