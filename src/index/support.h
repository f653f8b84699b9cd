/*
 * support.h
 *	  What an index can be made on.
 */
#ifndef DYN_INDEX_SUPPORT_H
#define DYN_INDEX_SUPPORT_H

#include "src/table/table.h"

/* Fills in all but the attnum, or raises an error that says why it cannot be indexed. */
extern void DynPlanIndexColumn(DynKeyColumn *key, const char *index_name, Oid type,
							   Oid collation, bool unfolds);

extern void DynRequireKeyForIndexes(const DynTable *table);

#endif /* DYN_INDEX_SUPPORT_H */
