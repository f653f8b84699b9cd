/*
 * index_stats.h
 *	  Gathers statistics on the expressions of a table's indexes.
 */
#ifndef DYN_INDEX_STATS_H
#define DYN_INDEX_STATS_H

#include "access/htup.h"

#include "src/table/table.h"

/* From the sample that ANALYZE has taken of "total_rows" rows. */
extern void DynAnalyzeIndexes(const DynTable *table, HeapTuple *rows, int count,
							  double total_rows);

#endif /* DYN_INDEX_STATS_H */
