/*
 * scan_access.h
 *	  The ways to find the rows that pass a list of clauses.
 */
#ifndef DYN_SCAN_ACCESS_H
#define DYN_SCAN_ACCESS_H

#include "src/fdw/scan_cost.h"

/* A way is one of these, or a position in the list of the table's indexes. */
#define DYN_WAY_UNION (-2) /* a search for each term of an OR */
#define DYN_WAY_TABLE (-1)

typedef struct DynAccess
{
	int way;
	DynScanMethod method;
	List *matches; /* a DynKeyMatch for each search */

	/* Lists of RestrictInfos. Together they imply all the clauses. */
	List *key_clauses;
	List *filter_clauses;

	List *vector_clauses; /* those of the filter that are tried on whole strides first */

	/* For DYN_SCAN_LOGS. */
	List *bounds;
	List *bound_values;

	DynScanCost cost; /* the filter's included */
} DynAccess;

/* NULL if that way would miss rows. The table's always works. */
extern DynAccess *DynMakeAccess(PlannerInfo *root, RelOptInfo *rel, List *clauses,
								int way, double loops);

/* All that are worth a path: at least one. */
extern List *DynListAccesses(PlannerInfo *root, RelOptInfo *rel, List *clauses,
							 double loops);

/* Whether the clause could narrow some search, given the right other clauses. */
extern bool DynNarrowsAccess(PlannerInfo *root, RelOptInfo *rel, RestrictInfo *clause);

/* Without the filter, and without making tuples. */
extern DynScanCost DynCostUnfiltered(PlannerInfo *root, const RelOptInfo *rel,
									 const DynAccess *access, double loops);

/* Whether it reads the table itself, and not just whole keys. */
static inline bool
DynReadsRanges(const DynAccess *access)
{
	return access->way == DYN_WAY_TABLE &&
		   ((const DynKeyMatch *) linitial(access->matches))->access < DYN_ACCESS_LOOKUPS;
}

#endif /* DYN_SCAN_ACCESS_H */
