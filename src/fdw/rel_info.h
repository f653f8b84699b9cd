/*
 * rel_info.h
 *	  What the planner knows about a dynamic table.
 */
#ifndef DYN_REL_INFO_H
#define DYN_REL_INFO_H

#include "src/fdw/log_match.h"

/* Kept in RelOptInfo.fdw_private. */
typedef struct DynRelInfo
{
	DynKeyInfo key;	  /* without columns also if dyntable.enable_pushdown is off */
	DynLogInfo *logs; /* NULL for a sorted table */
	bool reads_past;
	bool has_column_chunks;	   /* or will have */
	Bitmapset *vector_columns; /* the attnums of those that they hold as vectors */
	List *indexes;			   /* the DynKeyInfo of each that can answer the query */
	int forced_way; /* DYN_WAY_TABLE unless dyntable.force_index names one of them */

	/* Set by DynGetRelSize: */
	Bitmapset *output_columns; /* as from pull_varattnos */
	List *base_accesses;	   /* for the restriction clauses alone */
} DynRelInfo;

extern DynRelInfo *DynGetRelInfo(PlannerInfo *root, RelOptInfo *rel, Oid relid);

/* Says why the index that dyntable.force_index names goes unused. */
extern void DynWarnUnforced(const char *detail);

#endif /* DYN_REL_INFO_H */
