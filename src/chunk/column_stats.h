/*
 * column_stats.h
 *	  Computes, stores and consults the statistics of a column. Internal to src/chunk.
 */
#ifndef DYN_COLUMN_STATS_H
#define DYN_COLUMN_STATS_H

#include "src/chunk/column_summary.h"
#include "src/chunk/segment.h"

/* Leaves "nulls" and "unknown" 0. Bounds of bytes point into the values. */
extern void DynComputeStats(const DynColumnShape *shape, const DynValues *values,
							DynColumnStats *stats);

/* Statistics of nothing are all zeroes. */
extern void DynMergeStats(const DynColumnShape *shape, DynColumnStats *stats,
						  const DynColumnStats *more);

/* Appends them after their size, so that DynGetSlice passes over them. */
extern void DynPutStats(DynBuffer *bytes, DynValueType type, const DynColumnStats *stats);

/* Bounds of bytes point into what is read. False if that is damaged. */
extern bool DynGetStats(DynByteReader *reader, DynValueType type, DynColumnStats *stats);

/* Could the condition, which is of the column's type, be true of one of the rows? */
extern bool DynStatsAllow(const DynColumnStats *stats, const DynCondition *condition);

/*
 * The first of a test for equality's cells, from "start" on, that is within the
 * bounds.
 */
extern int DynNextCellInBounds(const DynColumnStats *stats, const DynCondition *condition,
							   int start);

#endif /* DYN_COLUMN_STATS_H */
