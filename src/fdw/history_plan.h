/*
 * history_plan.h
 *	  Plans the calls of dyntable.as_of and dyntable.changes in a FROM clause.
 */
#ifndef DYN_HISTORY_PLAN_H
#define DYN_HISTORY_PLAN_H

#include "nodes/parsenodes.h"

/* The arguments of dyntable.changes. Only the planner can pass those after "to". */
typedef enum DynChangesArgument
{
	DYN_CHANGES_TABLE,
	DYN_CHANGES_FROM,
	DYN_CHANGES_TO,
	DYN_CHANGES_CHECKED, /* present if the plan checks the privileges */
	DYN_CHANGES_SEARCH,	 /* from nodeToString */
	DYN_CHANGES_VALUES	 /* the first of the search's */
} DynChangesArgument;

/* Its result columns. */
typedef enum DynChangesColumn
{
	DYN_CHANGES_COMMIT_TS = 1,
	DYN_CHANGES_OP,
	DYN_CHANGES_OLD_ROW,
	DYN_CHANGES_NEW_ROW
} DynChangesColumn;

/* The point in time of an entry that stands for a call of as_of, or else NULL. */
extern Expr *DynAsOfArgument(const RangeTblEntry *rte);

/* These lock the table with this row type, and raise an error if it does not suit. */
extern Oid DynTableForAsOf(Oid row_type);
extern Oid DynTableForChanges(Oid row_type);

/* Raises an error unless it is a dynamic or a partitioned table. */
extern void DynRequireHistory(Oid relid);

#endif /* DYN_HISTORY_PLAN_H */
