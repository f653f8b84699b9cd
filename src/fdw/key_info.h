/*
 * key_info.h
 *	  A key as the planner sees it.
 */
#ifndef DYN_KEY_INFO_H
#define DYN_KEY_INFO_H

#include "nodes/pathnodes.h"

#include "src/table/schema.h"

typedef struct DynPlannerKey
{
	Expr *expr;
	Oid collation;
	Oid opfamily; /* of the type's default B-tree class */
	Oid opcintype;
	Oid less_than;
	bool ordered; /* stored in the order of "collation" */
} DynPlannerKey;

typedef struct DynKeyInfo
{
	RelOptInfo *rel;
	int nkeys;
	DynPlannerKey *keys;

	/*
	 * Set if the relation's rows are not the table's: gives the column that an
	 * expression equals unless it is null, or InvalidAttrNumber.
	 */
	AttrNumber (*column_of)(const RelOptInfo *rel, const Expr *expr);
} DynKeyInfo;

extern void DynDescribeTableKey(DynKeyInfo *info, RelOptInfo *rel,
								const DynSchema *schema);

/* The position in the key of the column that "expr" is, or -1. */
extern int DynKeyColumnOf(const DynKeyInfo *info, const Expr *expr);

#endif /* DYN_KEY_INFO_H */
