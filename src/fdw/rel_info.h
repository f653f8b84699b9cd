/*
 * rel_info.h
 *	  What the planner knows about a dynamic table.
 */
#ifndef DYN_REL_INFO_H
#define DYN_REL_INFO_H

#include "src/fdw/key_info.h"
#include "src/tablet/stats.h"

/* Kept in RelOptInfo.fdw_private. */
typedef struct DynRelInfo
{
	DynKeyInfo key; /* without columns also if dyntable.enable_pushdown is off */
	DynSizeEstimate size;

	/* Set by DynGetRelSize: */
	Bitmapset *output_columns;		/* as from pull_varattnos */
	struct DynKeyMatch *base_match; /* for the restriction clauses alone */
	double base_ranges;
	double base_rows;
} DynRelInfo;

extern DynRelInfo *DynGetRelInfo(RelOptInfo *rel, Oid relid);

#endif /* DYN_REL_INFO_H */
