/*
 * key_match.h
 *	  Finds the conditions on the key among a scan's clauses.
 */
#ifndef DYN_KEY_MATCH_H
#define DYN_KEY_MATCH_H

#include "src/fdw/key_info.h"
#include "src/fdw/scan_spec.h"

typedef struct DynMatchedCondition
{
	DynKeyCondition condition;
	Expr *value;
	Node *clause; /* stands for it in selectivity estimates; may be NULL */
	struct DynClauseMatch *source;
	int number; /* its place in the plan, once there is one */
} DynMatchedCondition;

typedef struct DynKeyMatch
{
	const DynKeyInfo *key;
	bool is_prefix; /* some arm that has all the key's columns may hold many keys */
	DynKeyAccess access;
	List *arms; /* lists of DynMatchedCondition; see scan_spec.h */

	List *key_clauses;		  /* the RestrictInfos that narrow the scan */
	List *filter_clauses;	  /* those that some row in the arms may fail */
	Bitmapset *fixed_columns; /* key positions in which all result rows agree */
} DynKeyMatch;

/* The arms hold every row that passes all of "clauses", a list of RestrictInfos. */
extern DynKeyMatch *DynMatchKey(PlannerInfo *root, const DynKeyInfo *key, List *clauses);

/* Whether the clause could narrow a scan, given the right other clauses. */
extern bool DynIsKeyClause(PlannerInfo *root, const DynKeyInfo *key,
						   RestrictInfo *clause);

/* Whether the arms, of which there must be some, all rule out nulls in a column. */
extern bool DynExcludesNulls(const DynKeyMatch *match, int column);

/* The number of leading key columns for which an arm has an equality. */
extern int DynEqualityDepth(const List *arm);

/* Makes a search as in scan_spec.h, and appends its conditions' values to *values. */
extern List *DynPlanSearch(const DynKeyMatch *match, bool backward, List **values);

#endif /* DYN_KEY_MATCH_H */
