/*
 * dict_sum.h
 *	  Adds up nested jsonb objects whose leaves are numbers.
 */
#ifndef DYN_DICT_SUM_H
#define DYN_DICT_SUM_H

#include "utils/jsonb.h"

/*
 * Leaves of zero and empty objects are left out of the sum. If one is NULL, it is
 * the other as it stands. Returns NULL if they cannot be added.
 */
extern Jsonb *DynDictSum(Jsonb *a, Jsonb *b);

/* The same, but that raises 22023. */
extern Jsonb *DynRequireDictSum(Jsonb *a, Jsonb *b);

#endif /* DYN_DICT_SUM_H */
