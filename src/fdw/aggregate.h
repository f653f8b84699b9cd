/*
 * aggregate.h
 *	  The plan node that aggregates a scan's vectors, in place of a partial Agg.
 *
 * Its outer plan is the scan, whose filter it runs itself. custom_scan_tlist has the keys
 * and the partial aggregates, and custom_private a list of the integers below.
 */
#ifndef DYN_AGGREGATE_H
#define DYN_AGGREGATE_H

#include "nodes/extensible.h"

enum
{
	DYN_AGGREGATE_IS_SORTED,
	DYN_AGGREGATE_TOP_OUTPUT,
	DYN_AGGREGATE_TOP_COUNT,
	DYN_AGGREGATE_TOP_DESCENDING
};

extern const CustomScanMethods dyn_aggregate_methods;

extern void DynGetUpperPaths(PlannerInfo *root, UpperRelationKind stage,
							 RelOptInfo *input, RelOptInfo *output, void *extra);

#endif /* DYN_AGGREGATE_H */
