/*
 * verify_index.h
 *	  Compares an index with its table, both ways.
 */
#ifndef DYN_VERIFY_INDEX_H
#define DYN_VERIFY_INDEX_H

#include "src/index/index.h"

/* For a valid index. Returns a message for each difference, or for the first of many. */
extern List *DynCompareIndex(const DynIndex *index);

#endif /* DYN_VERIFY_INDEX_H */
