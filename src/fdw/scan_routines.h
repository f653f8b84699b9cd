/*
 * scan_routines.h
 *	  The callbacks that plan, explain and sample a scan.
 */
#ifndef DYN_SCAN_ROUTINES_H
#define DYN_SCAN_ROUTINES_H

#include "foreign/fdwapi.h"

#include "src/fdw/index_scan.h"

/* scan_path.c */
extern void DynGetRelSize(PlannerInfo *root, RelOptInfo *rel, Oid relid);
extern void DynGetPaths(PlannerInfo *root, RelOptInfo *rel, Oid relid);

/* scan_plan.c */
extern ForeignScan *DynGetPlan(PlannerInfo *root, RelOptInfo *rel, Oid relid,
							   ForeignPath *path, List *tlist, List *clauses,
							   Plan *outer_plan);

/* scan_explain.c; "counters" is NULL if the scan was not run. */
extern void DynExplainScan(ForeignScan *plan, const DynScanCounters *counters,
						   const DynIndexCounters *index_counters,
						   struct ExplainState *es);

/* analyze.c */
extern bool DynAnalyzeTable(Relation rel, AcquireSampleRowsFunc *sampler,
							BlockNumber *total_pages);

#endif /* DYN_SCAN_ROUTINES_H */
