/*
 * scan_cost.c
 *	  Estimates what a search reads, and what that costs.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"
#include "utils/spccache.h"

#include "src/fdw/scan_cost.h"
#include "src/runtime/compat.h"

/* Operator calls to find a block in one store, as B-tree costing has for two levels. */
#define SEEK_OPERATIONS 100.0

/* What one execution of a scan reads, before its filter. */
typedef struct ScanVolume
{
	double ranges;
	double rows;
} ScanVolume;

static double
count_arm_ranges(PlannerInfo *root, const List *arm)
{
	double values[INDEX_MAX_KEYS];
	int depth = DynEqualityDepth(arm);
	double ranges = 1;
	ListCell *cell;

	for (int i = 0; i < depth; i++)
		values[i] = HUGE_VAL;
	foreach (cell, arm)
	{
		const DynMatchedCondition *matched = lfirst(cell);
		int column = matched->condition.column;

		/* Beyond the equalities lie the inputs of computed columns. */
		if (column > depth)
			ranges *= matched->condition.op == DYN_KEY_EQUAL
						  ? 1
						  : DynEstimateArrayLength(root, matched->value);
		else if (matched->condition.op == DYN_KEY_EQUAL ||
				 matched->condition.op == DYN_KEY_COMPUTED ||
				 matched->condition.op == DYN_KEY_IS_NULL)
			values[column] = 1;
		else if (DynIsEquality(matched->condition.op))
			values[column] =
				fmin(values[column], DynEstimateArrayLength(root, matched->value));
	}
	for (int i = 0; i < depth; i++)
		ranges *= values[i];
	return ranges;
}

static Selectivity
arm_selectivity(PlannerInfo *root, const RelOptInfo *rel, const List *arm)
{
	List *clauses = NIL;
	ListCell *cell;

	foreach (cell, arm)
	{
		const DynMatchedCondition *matched = lfirst(cell);

		if (matched->clause != NULL)
			clauses = lappend(clauses, matched->clause);
	}
	return clauselist_selectivity(root, clauses, (int) rel->relid, JOIN_INNER, NULL);
}

static ScanVolume
estimate_volume(PlannerInfo *root, const DynKeyMatch *match)
{
	const DynKeyInfo *key = match->key;
	ScanVolume volume = {0, match->arms == NIL ? key->size.rows : 0};
	ListCell *cell;

	/* An ordered table's match has no arms. */
	if (match->arms == NIL && match->access == DYN_ACCESS_RANGES)
		volume =
			(ScanVolume){1, volume.rows * clauselist_selectivity(root, match->key_clauses,
																 (int) key->rel->relid,
																 JOIN_INNER, NULL)};
	foreach (cell, match->arms)
	{
		const List *arm = lfirst(cell);
		double ranges = count_arm_ranges(root, arm);

		volume.ranges += ranges;
		if (DynEqualityDepth(arm) == key->nkeys && !match->is_prefix)
			volume.rows += ranges;
		else
			volume.rows += arm_selectivity(root, key->rel, arm) * key->rel->tuples;
	}

	/* A scan skips over long runs of ranges that hold no row. */
	volume.ranges = Min(volume.ranges, key->size.rows);
	volume.rows = clamp_row_est(Min(volume.rows, key->size.rows));
	return volume;
}

static Cost
cost_search_values(PlannerInfo *root, const DynKeyMatch *match)
{
	Cost cost = 0;
	ListCell *arm_cell;
	ListCell *cell;

	foreach (arm_cell, match->arms)
	{
		foreach (cell, (List *) lfirst(arm_cell))
		{
			const DynMatchedCondition *matched = lfirst(cell);
			QualCost value;

			cost_qual_eval_node(&value, (Node *) matched->value, root);
			cost += value.startup + value.per_tuple;
		}
	}
	return cost;
}

static double
count_pages(const DynKeyInfo *key)
{
	return Min(ceil(key->size.bytes / BLCKSZ), MaxBlockNumber);
}

static Cost
cost_seek(const DynSizeEstimate *size, double stores)
{
	return cpu_operator_cost *
		   (stores * (SEEK_OPERATIONS + log2(size->versions)) + size->overlap);
}

static double
count_pages_sought(PlannerInfo *root, const DynKeyInfo *key, double seeks, double loops)
{
	return index_pages_fetched(seeks * loops, (BlockNumber) count_pages(key), 0, root) /
		   loops;
}

DynScanCost
DynCostSearch(PlannerInfo *root, const DynKeyMatch *match, double loops)
{
	const DynKeyInfo *key = match->key;
	ScanVolume volume = estimate_volume(root, match);
	double fraction = volume.rows / key->size.rows;
	bool whole_keys = match->access >= DYN_ACCESS_LOOKUPS;
	double random_cost;
	double sequential_cost;
	DynScanCost cost = {.rows = volume.rows};

	/* Key filters leave a lookup about one store to search; a range needs them all. */
	double stores = whole_keys ? 1 : key->size.overlap;
	Cost seek = cost_seek(&key->size, stores);
	double pages = count_pages_sought(root, key, volume.ranges * stores, loops);

	get_tablespace_page_costs(key->rel->reltablespace, &random_cost, &sequential_cost);

	cost.startup = cost_search_values(root, match) + (volume.ranges > 0 ? seek : 0);
	cost.merge = fraction * key->size.versions * cpu_operator_cost * (1 + log2(stores));
	cost.disk = pages * random_cost;
	if (!whole_keys)
		cost.disk +=
			Max(fraction * count_pages(key) - volume.ranges, 0) * sequential_cost;
	cost.run = Max(volume.ranges - 1, 0) * seek + cost.disk + cost.merge;
	return cost;
}

/* Compression saves no work, so a version counts as at least the smallest heap tuple. */
double
DynPagesOfWork(const DynSizeEstimate *size)
{
	return Max(size->bytes / BLCKSZ, size->versions / MaxHeapTuplesPerPage);
}

Cost
DynCostFetches(PlannerInfo *root, const DynKeyInfo *table, double rows, double loops)
{
	double pages = count_pages_sought(root, table, rows, loops);
	double share = Min(pages / Max(count_pages(table), 1), 1);
	double random_cost;
	double sequential_cost;

	/* A batch is read in key order, so its pages are costed as a bitmap scan's. */
	get_tablespace_page_costs(table->rel->reltablespace, &random_cost, &sequential_cost);
	return rows * cost_seek(&table->size, 1) +
		   pages * (random_cost - (random_cost - sequential_cost) * sqrt(share));
}
