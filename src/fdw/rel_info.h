/*
 * rel_info.h
 *	  What the planner knows about a dynamic table.
 */
#ifndef DYN_REL_INFO_H
#define DYN_REL_INFO_H

#include "nodes/pathnodes.h"

#include "src/tablet/stats.h"

typedef struct DynPlannerKey
{
	Var *var;
	Oid opfamily; /* of the type's default B-tree class */
	Oid opcintype;
	Oid less_than;
	bool ordered; /* stored in the order of the column's own collation */
} DynPlannerKey;

/* Kept in RelOptInfo.fdw_private. */
typedef struct DynRelInfo
{
	int nkeys; /* 0 also if dyntable.enable_pushdown is off */
	DynPlannerKey *keys;
	DynSizeEstimate size;

	/* Set by DynGetRelSize: */
	Bitmapset *output_columns;		/* as from pull_varattnos */
	struct DynKeyMatch *base_match; /* for the restriction clauses alone */
	double base_ranges;
	double base_rows;
} DynRelInfo;

extern DynRelInfo *DynGetRelInfo(RelOptInfo *rel, Oid relid);

/* The position in the key of the column that "expr" is, or -1. */
extern int DynKeyColumnOf(const RelOptInfo *rel, const Expr *expr);

#endif /* DYN_REL_INFO_H */
