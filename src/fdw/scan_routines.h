/*
 * scan_routines.h
 *	  The callbacks that plan, explain and sample a scan.
 */
#ifndef DYN_SCAN_ROUTINES_H
#define DYN_SCAN_ROUTINES_H

#include "foreign/fdwapi.h"

#include "src/fdw/index_scan.h"
#include "src/fdw/scan_access.h"

/* scan_path.c */
extern void DynGetRelSize(PlannerInfo *root, RelOptInfo *rel, Oid relid);
extern void DynGetPaths(PlannerInfo *root, RelOptInfo *rel, Oid relid);

/* A partial one is NULL if it would get no workers. */
extern Path *DynMakeForwardPath(PlannerInfo *root, RelOptInfo *rel,
								const DynAccess *access, bool is_partial);

/* scan_exec.c: for a parent that takes the rows as they are, before the filter. */
typedef enum DynFetched
{
	DYN_FETCHED_NOTHING,
	DYN_FETCHED_ROW,
	DYN_FETCHED_BATCH
} DynFetched;

extern DynFetched DynFetchFromScan(ForeignScanState *node, DynColumnBatch *batch,
								   DynRow *row);
extern DynScan *DynReaderOfScan(const ForeignScanState *node);
extern const DynSchema *DynSchemaOfScan(const ForeignScanState *node);
extern DynScanCounters *DynCountersOfScan(const ForeignScanState *node);

/* scan_plan.c */
extern Const *DynWrapSpec(void *spec, size_t size);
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
