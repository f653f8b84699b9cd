/*
 * scan_scope.h
 *	  Tells a scan which columns it needs, and which rows its filter will reject.
 */
#ifndef DYN_SCAN_SCOPE_H
#define DYN_SCAN_SCOPE_H

#include "src/fdw/rel_info.h"
#include "src/fdw/scan_spec.h"

/* May it be computed when the scan starts, whether or not a row needs it? */
extern bool DynIsSafeValue(const PlannerInfo *root, Expr *value);

/* The "sieve" of scan_spec.h for some RestrictInfos. Appends its values to *values. */
extern List *DynPlanSieve(PlannerInfo *root, RelOptInfo *rel, Oid relid,
						  const List *clauses, List **values);

/* In the current memory context. "values" are the whole plan's, and need not last. */
extern void DynMakeConditions(DynScope *scope, const List *sieve, const DynShape *shape,
							  const NullableDatum *values);

static inline DynScope
DynScopeOfSpec(const DynScanSpec *spec)
{
	return (DynScope){.columns = spec->is_narrow ? spec->columns : NULL,
					  .ncolumns = spec->natts};
}

#endif /* DYN_SCAN_SCOPE_H */
