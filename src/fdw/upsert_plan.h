/*
 * upsert_plan.h
 *	  Finds out what ON CONFLICT DO UPDATE needs of the existing row.
 */
#ifndef DYN_UPSERT_PLAN_H
#define DYN_UPSERT_PLAN_H

#include "src/fdw/target.h"

/* Would the statement be blind, but for its SET list and the isolation level? */
extern bool DynUpsertCanBeBlind(const DynTarget *target);

/* Would the update arm always write exactly the proposed row? */
extern bool DynUpdateYieldsProposedRow(const DynTarget *target);

extern DynWritePlan *DynPlanUpsert(const DynTarget *target);

#endif /* DYN_UPSERT_PLAN_H */
