/*
 * reconcile.h
 *	  Brings a table's rows into line with what a command made of its definition.
 *
 * Core changes a foreign table's catalog entries and assumes that its rows follow.
 * So we note a table's state before the command, and compare afterwards.
 */
#ifndef DYN_RECONCILE_H
#define DYN_RECONCILE_H

#include "src/table/table.h"

typedef struct DynWatch
{
	Oid relid;
	int nkeys;
	AttrNumber keys[DYN_MAX_KEY_COLUMNS];
	DynTabletOptions options;
	List *checks;	   /* DynCheck: what the rows are known to pass */
	List *conversions; /* TargetEntry: a USING expression over the old row, by attnum */
	bool must_rewrite;
	bool lists_bloom_filters; /* the command sets that option */
} DynWatch;

/*
 * Locks a relation's descendants, or those of a composite type's tables, and returns a
 * DynWatch for each dynamic table among them all.
 */
extern List *DynWatchTree(Oid root, LOCKMODE lock_mode);

/* The same for the default partition, which a new partition takes rows from. */
extern List *DynWatchDefaultPartition(Oid parent);

/* Validates or rewrites the rows of the watched tables. */
extern void DynReconcile(List *watches);

#endif /* DYN_RECONCILE_H */
