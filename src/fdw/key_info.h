/*
 * key_info.h
 *	  The key of a table or of an index, as the planner sees it.
 */
#ifndef DYN_KEY_INFO_H
#define DYN_KEY_INFO_H

#include "nodes/pathnodes.h"

#include "src/fdw/computed_value.h"
#include "src/index/index.h"
#include "src/tablet/stats.h"

typedef struct DynPlannerKey
{
	Expr *expr;
	Oid collation;
	Oid opfamily; /* of the type's default B-tree class */
	Oid opcintype;
	Oid less_than;
	bool ordered; /* stored in the order of "collation" */
	bool descending;
	bool nullable;
	bool nulls_first;
} DynPlannerKey;

typedef struct DynKeyInfo
{
	RelOptInfo *rel;
	int nkeys;
	DynPlannerKey *keys;
	DynSizeEstimate size;

	/* Of a table: as in scan_spec.h. "keys" describes the inputs too. */
	List *computations;
	List *inputs;

	/* Of an index. The table's key follows its columns, unless it is unique. */
	Oid index;
	int nindexed;
	bool is_unique;
	bool unfolds;
	bool is_prefix; /* the entries' keys go on beyond "keys" */
	List *predicate;
	Bitmapset *covered; /* as from pull_varattnos */

	/*
	 * Set if the relation's rows are not the table's: gives the column that an
	 * expression equals unless it is null, or InvalidAttrNumber.
	 */
	AttrNumber (*column_of)(const RelOptInfo *rel, const Expr *expr);
} DynKeyInfo;

/* One more than the last position in "keys". */
static inline int
DynCountPositions(const DynKeyInfo *info)
{
	return DynFirstInput(info->nkeys) + list_length(info->inputs);
}

extern void DynDescribeTableColumn(DynPlannerKey *key, const RelOptInfo *rel,
								   const DynSchema *schema, const DynKeyColumn *column);
extern void DynDescribeTableKey(DynKeyInfo *info, RelOptInfo *rel,
								const DynSchema *schema);

/* "trusts_not_null" is false for a read of the past. */
extern void DynDescribeIndexKey(DynKeyInfo *info, const DynKeyInfo *table,
								const DynIndex *index, bool trusts_not_null);

/* The position in the key of the column that "expr" is, or -1. */
extern int DynKeyColumnOf(const DynKeyInfo *info, const Expr *expr);

#endif /* DYN_KEY_INFO_H */
