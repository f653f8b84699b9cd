/*
 * scan_cost.h
 *	  Estimates what a search reads, and what that costs.
 */
#ifndef DYN_SCAN_COST_H
#define DYN_SCAN_COST_H

#include "src/fdw/key_match.h"

/* Of one execution, before the scan's filter. */
typedef struct DynScanCost
{
	double rows;
	Cost startup;
	Cost run;
	Cost merge; /* the part of "run" that depends on the direction */
	Cost disk;	/* the part of "run" that parallel workers do not shorten */
} DynScanCost;

/* "loops" is how often a nested loop repeats the scan. */
extern DynScanCost DynCostSearch(PlannerInfo *root, const DynKeyMatch *match,
								 double loops);

/* The size that decides how many workers a full scan is worth. */
extern double DynPagesOfWork(const DynSizeEstimate *size);

/* Of looking up so many rows of the table. */
extern Cost DynCostFetches(PlannerInfo *root, const DynKeyInfo *table, double rows,
						   double loops);

#endif /* DYN_SCAN_COST_H */
