/*
 * vector_plan.h
 *	  Finds the parts of a query that can work on the vectors of column chunks.
 */
#ifndef DYN_VECTOR_PLAN_H
#define DYN_VECTOR_PLAN_H

#include "src/fdw/scan_access.h"
#include "src/vector/top.h"

/* What a row costs in a vector, against one that is made into a tuple. */
#define DYN_VECTOR_COST_SHARE 0.015

/* What a kernel costs for a row, against an operator. */
#define DYN_KERNEL_COST_SHARE 0.06

/* For each row. The expression may be NULL. */
extern Cost DynCostInVectors(PlannerInfo *root, Expr *expr);

/* Can an expression, or a list of them, be computed from the table's vectors? */
extern bool DynSuitsVectors(const RelOptInfo *rel, Node *expr);

/* For a query with ORDER BY and a constant LIMIT: its first sort key. Otherwise NULL. */
extern Expr *DynFindTopOrder(const PlannerInfo *root, DynTopOrder *order);

/* The vector_clauses for an access that reads so many rows. */
extern List *DynChooseVectorClauses(PlannerInfo *root, const RelOptInfo *rel,
									const DynAccess *access, double rows);

/*
 * Those as DynGetVectorClauses has them. Appends to *values whatever must be computed
 * when the scan starts.
 */
extern List *DynPlanVectorClauses(const List *clauses, List **values);

/* The column, if any, by which a scan's rows will be sorted and cut off. */
extern AttrNumber DynFindTopColumn(const PlannerInfo *root, const RelOptInfo *rel,
								   DynTopOrder *order);

/* Of so many rows or groups, those that are among the best so far when their turn comes.
 */
extern double DynCountContenders(double count, int top);

/* Of the rows that pass a scan's filter, those that it will yield if it has a top column.
 */
extern double DynShareOfTopRows(const PlannerInfo *root, const RelOptInfo *rel,
								double rows);

#endif /* DYN_VECTOR_PLAN_H */
