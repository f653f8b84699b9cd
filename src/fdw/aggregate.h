/*
 * aggregate.h
 *	  The plan node that aggregates a scan's vectors, in place of a partial Agg.
 *
 * Its outer plan is the scan, whose filter it runs itself. custom_scan_tlist has the keys
 * and the partial aggregates, and custom_private the spec.
 */
#ifndef DYN_AGGREGATE_H
#define DYN_AGGREGATE_H

#include "nodes/extensible.h"

#include "src/vector/aggregator.h"

/* A bytea, like the scan's specs. */
typedef struct DynAggregateSpec
{
	int32 vl_len_;
	DynGroupRules rules;
	DynGroupTest tests[FLEXIBLE_ARRAY_MEMBER];
} DynAggregateSpec;

extern const CustomScanMethods dyn_aggregate_methods;

extern void DynGetUpperPaths(PlannerInfo *root, UpperRelationKind stage,
							 RelOptInfo *input, RelOptInfo *output, void *extra);

#endif /* DYN_AGGREGATE_H */
