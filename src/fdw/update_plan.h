/*
 * update_plan.h
 *	  Finds the write plan of an UPDATE or DELETE.
 */
#ifndef DYN_UPDATE_PLAN_H
#define DYN_UPDATE_PLAN_H

#include "nodes/pathnodes.h"

#include "src/fdw/write_plan.h"

/* Has the subplan of an UPDATE yield the operands of its deltas too. */
extern void DynAddDeltaColumns(PlannerInfo *root, Index rtindex, Relation rel);

/* What the planner knows of the columns' use, as a list for fdw_private. */
extern List *DynDescribeColumnUse(PlannerInfo *root, Index rtindex);

extern DynWritePlan *DynPlanUpdate(const DynTable *table, const ResultRelInfo *info,
								   CmdType operation, const List *column_use);

#endif /* DYN_UPDATE_PLAN_H */
