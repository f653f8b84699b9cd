/*
 * rel_info.c
 *	  Tells the planner how large a dynamic table is, and that its key is unique.
 */
#include "postgres.h"

#include <math.h>

#include "access/table.h"
#include "nodes/makefuncs.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "parser/parsetree.h"

#include "src/fdw/history_plan.h"
#include "src/fdw/rel_info.h"
#include "src/fdw/routines.h"
#include "src/fdw/scan_routines.h"
#include "src/runtime/compat.h"
#include "src/runtime/settings.h"
#include "src/txn/scan.h"

/*
 * A table that was never analyzed may be about to grow under a cached plan, so
 * it counts as no smaller than this. The planner treats a new heap likewise.
 */
#define MIN_UNANALYZED_ROWS 1000.0
#define MIN_UNANALYZED_PAGES 10.0

static get_relation_info_hook_type previous_relation_info_hook;
static set_join_pathlist_hook_type previous_join_pathlist_hook;

static bool
is_dynamic_table(const RelOptInfo *rel)
{
	return IS_SIMPLE_REL(rel) && rel->fdwroutine != NULL &&
		   rel->fdwroutine->GetForeignRelSize == DynGetRelSize;
}

DynRelInfo *
DynGetRelInfo(RelOptInfo *rel, Oid relid)
{
	DynRelInfo *info = rel->fdw_private;
	Relation relation;
	DynTable *table;

	if (info != NULL)
		return info;

	info = palloc0(sizeof(DynRelInfo));
	relation = table_open(relid, NoLock);
	table = DynTableOpen(relation, AccessShareLock);
	DynDescribeTableKey(&info->key, rel, table->schema);
	if (!dyn_enable_pushdown)
		info->key.nkeys = 0;
	DynEstimateTableSize(table, &info->size);
	if (relation->rd_rel->reltuples < 0)
	{
		info->size.rows = Max(info->size.rows, MIN_UNANALYZED_ROWS);
		info->size.bytes = Max(info->size.bytes, MIN_UNANALYZED_PAGES * BLCKSZ);
	}
	DynTableClose(table);
	table_close(relation, NoLock);

	info->size.rows = Max(info->size.rows, 1);
	info->size.versions = Max(info->size.versions, info->size.rows);
	info->size.overlap = Max(info->size.overlap, 1);
	rel->tuples = info->size.rows;
	rel->pages = (BlockNumber) Min(ceil(info->size.bytes / BLCKSZ), MaxBlockNumber);
	rel->fdw_private = info;
	return info;
}

/*
 * The planner learns of uniqueness only from indexes, and uses it to estimate
 * rows and to shorten or remove joins. It builds no index path for a foreign
 * table and never opens a hypothetical index.
 */
static IndexOptInfo *
make_key_index(RelOptInfo *rel, const DynKeyInfo *info)
{
	IndexOptInfo *index = makeNode(IndexOptInfo);

	index->rel = rel;
	index->tuples = rel->tuples;
	index->ncolumns = index->nkeycolumns = info->nkeys;
	index->indexkeys = palloc(sizeof(int) * info->nkeys);
	index->indexcollations = palloc(sizeof(Oid) * info->nkeys);
	index->opfamily = palloc(sizeof(Oid) * info->nkeys);
	index->opcintype = palloc(sizeof(Oid) * info->nkeys);
	index->canreturn = palloc0(sizeof(bool) * info->nkeys);
	index->unique = index->immediate = index->hypothetical = true;

	for (int i = 0; i < info->nkeys; i++)
	{
		const DynPlannerKey *key = &info->keys[i];

		index->indexkeys[i] = castNode(Var, key->expr)->varattno;
		index->indexcollations[i] = key->collation;
		index->opfamily[i] = key->opfamily;
		index->opcintype[i] = key->opcintype;
		index->indextlist =
			lappend(index->indextlist,
					makeTargetEntry(key->expr, (AttrNumber) (i + 1), NULL, false));
	}
	return index;
}

static bool
has_constraints_beyond_key(Oid relid, const DynRelInfo *info)
{
	Relation relation = table_open(relid, NoLock);
	TupleDesc desc = RelationGetDescr(relation);
	bool has_checks = desc->constr != NULL && desc->constr->num_check > 0;
	int not_null = 0;

	for (int i = 0; i < desc->natts; i++)
		not_null += TupleDescAttr(desc, i)->attnotnull;
	table_close(relation, NoLock);
	return has_checks || not_null > info->key.nkeys;
}

static void
describe_relation(PlannerInfo *root, Oid relid, bool inhparent, RelOptInfo *rel)
{
	bool is_as_of = DynAsOfArgument(planner_rt_fetch(rel->relid, root)) != NULL;
	bool reads_past = is_as_of || DynPastReadSetting() != NULL;
	const DynRelInfo *info;

	if (previous_relation_info_hook != NULL)
		previous_relation_info_hook(root, relid, inhparent, rel);

	/* Also for each partition, before the planner could take it for a sampled heap. */
	if (is_as_of)
		DynRequireHistory(relid);
	if (reads_past)
		DynForgetNotNull(rel);

	/* The key is not unique across a table and its children. */
	if (inhparent || !is_dynamic_table(rel))
		return;

	info = DynGetRelInfo(rel, relid);
	if (info->key.nkeys > 0)
		rel->indexlist = lappend(rel->indexlist, make_key_index(rel, &info->key));
	if (!reads_past && has_constraints_beyond_key(relid, info))
		dyn_plans_assume_present = true;
}

/*
 * A join on the whole key yields at most a row for each outer row. The planner
 * works that out for a key of one column, but not of several.
 */
static void
limit_join_size(PlannerInfo *root, RelOptInfo *joinrel, RelOptInfo *outerrel,
				RelOptInfo *innerrel, JoinType jointype, JoinPathExtraData *extra)
{
	ListCell *cell;

	if (previous_join_pathlist_hook != NULL)
		previous_join_pathlist_hook(root, joinrel, outerrel, innerrel, jointype, extra);

	if (!extra->inner_unique || (jointype != JOIN_INNER && jointype != JOIN_LEFT) ||
		!is_dynamic_table(innerrel))
		return;

	joinrel->rows = Min(joinrel->rows, outerrel->rows);
	foreach (cell, joinrel->pathlist)
	{
		Path *path = lfirst(cell);

		path->rows = Min(path->rows, joinrel->rows);
	}
}

void
DynPlanInit(void)
{
	previous_relation_info_hook = get_relation_info_hook;
	get_relation_info_hook = describe_relation;
	previous_join_pathlist_hook = set_join_pathlist_hook;
	set_join_pathlist_hook = limit_join_size;
}
