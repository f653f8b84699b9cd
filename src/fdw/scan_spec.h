/*
 * scan_spec.h
 *	  What the planner tells the executor about a scan.
 *
 * A scan makes one or more "searches" of the table's key or an index's. The keys
 * to read are a union of "arms", and an arm is a conjunction of conditions on
 * single key columns. Within an arm, every key column before the last one that
 * it mentions has an equality condition, not counting the inputs of computed columns.
 *
 * In the ForeignScan node, fdw_exprs holds each condition's value, then the sieve's and
 * the vector clauses', then the point in time if there is one. fdw_recheck_quals holds
 * the clauses that the conditions came from.
 */
#ifndef DYN_SCAN_SPEC_H
#define DYN_SCAN_SPEC_H

#include "nodes/plannodes.h"

#include "src/vector/top.h"

typedef enum DynKeyOperator
{
	DYN_KEY_LESS,
	DYN_KEY_LESS_EQUAL,
	DYN_KEY_EQUAL,
	DYN_KEY_GREATER_EQUAL,
	DYN_KEY_GREATER,
	DYN_KEY_EQUAL_ANY, /* the value is an array */
	DYN_KEY_IS_NULL,   /* these two ignore the value */
	DYN_KEY_IS_NOT_NULL,
	DYN_KEY_COMPUTED,	/* equals its expression over the arm's values; has no value */
	DYN_KEY_CONTAINS,	/* as EQUAL_ANY, but a row needs an entry for every element */
	DYN_KEY_LIKE,		/* the value is a pattern */
	DYN_KEY_STARTS_WITH /* the value is a prefix */
} DynKeyOperator;

typedef struct DynKeyCondition
{
	int column; /* position in the key */
	DynKeyOperator op;
	Oid key_type; /* the operator's input types */
	Oid value_type;
} DynKeyCondition;

typedef enum DynKeyAccess
{
	DYN_ACCESS_FULL,	/* no conditions */
	DYN_ACCESS_RANGES,	/* some arm leaves part of the key open */
	DYN_ACCESS_LOOKUPS, /* whole keys only */
	DYN_ACCESS_ONE_KEY	/* just a DYN_KEY_EQUAL for each key column, in key order */
} DynKeyAccess;

typedef enum DynScanMethod
{
	DYN_SCAN_TABLE,
	DYN_SCAN_LOGS,	/* of an ordered table: it has bounds, and a search without conditions
					 */
	DYN_SCAN_INDEX, /* fetches the row of each entry */
	DYN_SCAN_INDEX_ONLY, /* the entries hold all the columns that are needed */
	DYN_SCAN_UNION /* sorts the row keys that its searches find; fetches each once */
} DynScanMethod;

/* The specs are byteas, so that the plan can be copied and nothing needs parsing. */
typedef struct DynKeySpec
{
	int32 vl_len_;
	Oid index; /* InvalidOid for the table */
	int nkeys;
	bool is_prefix; /* the key goes on beyond its "nkeys" columns */
	DynKeyAccess access;
	bool backward;
	int first_value; /* the place of the first condition's value among the scan's */
	int nconditions;
	DynKeyCondition conditions[FLEXIBLE_ARRAY_MEMBER];
} DynKeySpec;

typedef struct DynScanSpec
{
	int32 vl_len_;
	DynScanMethod method;
	bool keeps_order; /* the plan relies on that of the search */
	bool assign_row_ids;
	bool is_as_of;
	bool needs_row_indexes; /* or the weights that are summed up with them */
	AttrNumber top_column;	/* if valid, the rows will be sorted by it and cut off */
	DynTopOrder top;
	int natts;		/* how many leading columns to decode */
	bool is_narrow; /* of those, it reads only the ones in "columns" */
	bool columns[FLEXIBLE_ARRAY_MEMBER];
} DynScanSpec;

static inline const DynScanSpec *
DynGetScanSpec(const ForeignScan *plan)
{
	const Const *spec = linitial_node(Const, plan->fdw_private);

	return (const DynScanSpec *) DatumGetPointer(spec->constvalue);
}

/* Only a union has several. */
static inline List *
DynGetSearches(const ForeignScan *plan)
{
	return (List *) lsecond(plan->fdw_private);
}

/*
 * A bound is NIL for none; or AND_EXPR or OR_EXPR followed by bounds; or an integer list
 * of a DynLogColumn, a B-tree strategy, a value's place, and whether that is an array.
 */
static inline List *
DynGetLogBounds(const ForeignScan *plan)
{
	return (List *) lthird(plan->fdw_private);
}

/*
 * Conditions that every row which passes the filter meets, for column chunks to skip by.
 * Each is an OID list: attnum, DynKeyOperator, its input types, and its value's place.
 */
static inline List *
DynGetSieve(const ForeignScan *plan)
{
	return (List *) lfourth(plan->fdw_private);
}

/*
 * Clauses of the filter, to be tried on whole strides. A PARAM_SUBLINK in one stands for
 * the value in that place.
 */
static inline List *
DynGetVectorClauses(const ForeignScan *plan)
{
	return (List *) llast(plan->fdw_private);
}

static inline void
DynLeaveFilterToParent(ForeignScan *plan)
{
	llast(plan->fdw_private) = NIL;
}

static inline bool
DynUsesIndex(DynScanMethod method)
{
	return method >= DYN_SCAN_INDEX;
}

static inline const DynKeySpec *
DynGetKeySpec(const List *search)
{
	return (const DynKeySpec *) DatumGetPointer(linitial_node(Const, search)->constvalue);
}

/* For each arm, an integer list of indexes into the conditions. */
static inline List *
DynGetArms(const List *search)
{
	return (List *) lsecond(search);
}

/* For each key column, a computation as in computed_value.h or NIL. May be NIL. */
static inline List *
DynGetComputations(const List *search)
{
	return (List *) lthird(search);
}

/* The attnums of the computations' inputs that are not in the key. */
static inline List *
DynGetOutsideInputs(const List *search)
{
	return (List *) lfourth(search);
}

static inline bool
DynIsEquality(DynKeyOperator op)
{
	return op == DYN_KEY_EQUAL || op == DYN_KEY_EQUAL_ANY || op == DYN_KEY_IS_NULL ||
		   op == DYN_KEY_CONTAINS || op == DYN_KEY_COMPUTED;
}

#endif /* DYN_SCAN_SPEC_H */
