/*
 * arbiter.h
 *	  Matches the conflict target of ON CONFLICT to a dynamic table's key or indexes.
 */
#ifndef DYN_ARBITER_H
#define DYN_ARBITER_H

#include "nodes/parsenodes.h"
#include "nodes/plannodes.h"

#include "src/index/indexer.h"

/* Before planning: takes the targets that match out of the query. */
extern List *DynResolveArbiters(Query *query);

/* After planning, with the result of that. */
extern void DynPutArbitersInPlan(const List *matches, PlannedStmt *stmt);

extern DynArbiters DynArbitersOfPlan(const ModifyTable *plan);

#endif /* DYN_ARBITER_H */
