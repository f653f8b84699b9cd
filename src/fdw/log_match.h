/*
 * log_match.h
 *	  Finds the conditions on a row's place among the clauses of an ordered table's scan.
 */
#ifndef DYN_LOG_MATCH_H
#define DYN_LOG_MATCH_H

#include "src/fdw/key_match.h"

typedef struct DynLogInfo
{
	DynKeyInfo columns;							 /* those that the table declares, ... */
	DynLogColumn meanings[DYN_LOG_COLUMN_COUNT]; /* ... and which each is */
	DynKeyInfo order;							 /* those by which a scan's rows ascend */
	Bitmapset *numbers; /* the row index and the weight, as from pull_varattnos */
	bool has_one_log;
} DynLogInfo;

/* With "pushes_down" off, it offers nothing. */
extern DynLogInfo *DynDescribeLogs(const DynKeyInfo *key, const DynTable *table,
								   bool pushes_down);

/*
 * The match has no arms; its key is the order. Sets *bounds as scan_spec.h describes
 * them, and appends their values to *values.
 */
extern DynKeyMatch *DynMatchLogs(PlannerInfo *root, const DynLogInfo *info, List *clauses,
								 List **bounds, List **values);

#endif /* DYN_LOG_MATCH_H */
