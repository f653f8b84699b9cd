/*
 * rel_info.c
 *	  Tells the planner how large a dynamic table is, and what keys it has.
 */
#include "postgres.h"

#include <math.h>

#include "access/table.h"
#include "catalog/namespace.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "src/admin/time.h"
#include "src/fdw/computed_key.h"
#include "src/fdw/history_plan.h"
#include "src/fdw/rel_info.h"
#include "src/fdw/routines.h"
#include "src/fdw/scan_access.h"
#include "src/fdw/scan_routines.h"
#include "src/runtime/compat.h"
#include "src/runtime/settings.h"
#include "src/table/shape.h"
#include "src/txn/point_in_time.h"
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

static void
estimate_size(DynSizeEstimate *size, const DynTable *store, double min_rows)
{
	DynEstimateTableSize(store, size);
	size->rows = Max(size->rows, min_rows);
	size->versions = Max(size->versions, size->rows);
	size->overlap = Max(size->overlap, 1);
}

static void
describe_table(DynRelInfo *info, RelOptInfo *rel, const DynTable *table)
{
	DynSizeEstimate *size = &info->key.size;
	bool is_analyzed = table->rel->rd_rel->reltuples >= 0;

	DynDescribeTableKey(&info->key, rel, table->schema);
	estimate_size(size, table, is_analyzed ? 1 : MIN_UNANALYZED_ROWS);
	info->has_column_chunks =
		size->has_column_chunks || table->options.format.kind == DYN_CHUNK_COLUMNS;
	for (AttrNumber attnum = 1; info->has_column_chunks && attnum <= rel->max_attr;
		 attnum++)
	{
		if (DynHasVectors(table->schema, attnum))
			info->vector_columns = bms_add_member(info->vector_columns, attnum);
	}
	if (!is_analyzed)
		size->bytes = Max(size->bytes, MIN_UNANALYZED_PAGES * BLCKSZ);
	if (table->schema->nkeys == 0)
		info->logs = DynDescribeLogs(&info->key, table, dyn_enable_pushdown);
	rel->tuples = size->rows;
	rel->pages = (BlockNumber) Min(ceil(size->bytes / BLCKSZ), MaxBlockNumber);
}

/* The timestamp that the scan will probably read at. It asks again when it runs. */
static DynTimestamp
expected_timestamp(PlannerInfo *root, Expr *as_of, const DynTable *table)
{
	const Const *point;

	if (as_of == NULL)
		return DynSessionTimestamp(table);
	point = (const Const *) estimate_expression_value(root, (Node *) as_of);
	if (!IsA(point, Const) || point->constisnull)
		return DYN_NO_TIMESTAMP;
	return DynTimestampArgument(table, (NullableDatum){point->constvalue, false},
								point->consttype);
}

static bool
expects_answer(PlannerInfo *root, const DynIndex *index, DynTimestamp timestamp)
{
	if (!ActiveSnapshotSet() || DynIndexCanAnswer(index, GetActiveSnapshot(), timestamp))
		return true;

	/* A later transaction should plan again. */
	root->glob->transientPlan = true;
	return false;
}

static void
describe_indexes(PlannerInfo *root, DynRelInfo *info, const DynTable *table, Expr *as_of)
{
	List *indexes = DynOpenIndexes(table, DYN_INDEX_VALID, AccessShareLock);
	DynTimestamp timestamp =
		indexes != NIL ? expected_timestamp(root, as_of, table) : DYN_NO_TIMESTAMP;
	ListCell *cell;

	foreach (cell, indexes)
	{
		const DynIndex *index = lfirst(cell);
		bool is_forced = strcmp(DynIndexName(index), dyn_force_index) == 0;
		DynKeyInfo *key = palloc(sizeof(DynKeyInfo));

		if (!expects_answer(root, index, timestamp))
		{
			if (is_forced)
				DynWarnUnforced(
					_("It cannot answer for the time or snapshot that the query reads."));
			continue;
		}

		DynDescribeIndexKey(key, &info->key, index, !info->reads_past);
		estimate_size(&key->size, &index->entries,
					  index->predicate == NIL ? info->key.size.rows : 1);
		if (is_forced)
			info->forced_way = list_length(info->indexes);
		info->indexes = lappend(info->indexes, key);
	}
	DynCloseIndexes(indexes);
}

static bool
has_constraints_beyond_key(const DynTable *table, const DynRelInfo *info)
{
	TupleDesc desc = RelationGetDescr(table->rel);
	int not_null = 0;
	ListCell *cell;

	foreach (cell, info->indexes)
	{
		if (((const DynKeyInfo *) lfirst(cell))->is_unique)
			return true;
	}
	for (int i = 0; i < desc->natts; i++)
		not_null += TupleDescAttr(desc, i)->attnotnull;
	return not_null > table->schema->nkeys ||
		   (desc->constr != NULL && desc->constr->num_check > 0);
}

void
DynWarnUnforced(const char *detail)
{
	ereport(WARNING, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					  errmsg("cannot use index \"%s\", which dyntable.force_index names",
							 dyn_force_index),
					  errdetail_internal("%s", detail)));
}

/* An index need not be in the search path, as long as its table is. */
static void
check_forced_name(const DynTable *table)
{
	Oid relid = get_relname_relid(dyn_force_index, RelationGetNamespace(table->rel));

	if (!OidIsValid(relid) && !OidIsValid(RelnameGetRelid(dyn_force_index)))
		DynWarnUnforced(_("It does not exist."));
}

DynRelInfo *
DynGetRelInfo(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	DynRelInfo *info = rel->fdw_private;
	Expr *as_of;
	Relation relation;
	DynTable *table;

	if (info != NULL)
		return info;

	as_of = DynAsOfArgument(planner_rt_fetch(rel->relid, root));
	info = palloc0(sizeof(DynRelInfo));
	info->reads_past = as_of != NULL || DynPastReadSetting() != NULL;
	info->forced_way = DYN_WAY_TABLE;

	relation = table_open(relid, NoLock);
	table = DynTableOpen(relation, AccessShareLock);
	describe_table(info, rel, table);
	if (dyn_enable_pushdown)
	{
		DynDescribeComputedKey(&info->key, table);
		describe_indexes(root, info, table, as_of);
	}
	else
		info->key.nkeys = 0;
	if (dyn_force_index[0] != '\0')
		check_forced_name(table);

	if (!info->reads_past && has_constraints_beyond_key(table, info))
		dyn_plans_assume_present = true;
	DynTableClose(table);
	table_close(relation, NoLock);

	rel->fdw_private = info;
	return info;
}

/*
 * The planner learns of uniqueness, and finds the statistics of an indexed expression,
 * only through its list of indexes. It builds no index path for a foreign table and
 * never opens a hypothetical index.
 */
static void
declare_key(RelOptInfo *rel, const DynKeyInfo *info, int ncolumns, bool is_unique)
{
	IndexOptInfo *index = makeNode(IndexOptInfo);

	index->indexoid = info->index;
	index->rel = rel;
	index->tuples = rel->tuples;
	index->ncolumns = index->nkeycolumns = ncolumns;
	index->indexkeys = palloc0(sizeof(int) * ncolumns);
	index->indexcollations = palloc(sizeof(Oid) * ncolumns);
	index->opfamily = palloc(sizeof(Oid) * ncolumns);
	index->opcintype = palloc(sizeof(Oid) * ncolumns);
	index->canreturn = palloc0(sizeof(bool) * ncolumns);
	index->unique = is_unique;
	index->immediate = index->hypothetical = true;

	for (int i = 0; i < ncolumns; i++)
	{
		const DynPlannerKey *key = &info->keys[i];

		if (IsA(key->expr, Var))
			index->indexkeys[i] = ((const Var *) key->expr)->varattno;
		else
			index->indexprs = lappend(index->indexprs, key->expr);
		index->indexcollations[i] = key->collation;
		index->opfamily[i] = key->opfamily;
		index->opcintype[i] = key->opcintype;
		index->indextlist =
			lappend(index->indextlist,
					makeTargetEntry(key->expr, (AttrNumber) (i + 1), NULL, false));
	}
	rel->indexlist = lappend(rel->indexlist, index);
}

static void
declare_keys(RelOptInfo *rel, const DynRelInfo *info)
{
	ListCell *cell;

	if (info->key.nkeys > 0)
		declare_key(rel, &info->key, info->key.nkeys, true);
	foreach (cell, info->indexes)
	{
		const DynKeyInfo *index = lfirst(cell);

		if (index->predicate == NIL)
			declare_key(rel, index, index->nindexed,
						index->is_unique && !info->reads_past);
	}
}

static void
describe_relation(PlannerInfo *root, Oid relid, bool inhparent, RelOptInfo *rel)
{
	bool is_as_of = DynAsOfArgument(planner_rt_fetch(rel->relid, root)) != NULL;

	if (previous_relation_info_hook != NULL)
		previous_relation_info_hook(root, relid, inhparent, rel);

	/* Also for each partition, before the planner could take it for a sampled heap. */
	if (is_as_of)
		DynRequireHistory(relid);
	if (is_as_of || DynPastReadSetting() != NULL)
		DynForgetNotNull(rel);

	/* No key is unique across a table and its children. */
	if (!inhparent && is_dynamic_table(rel))
		declare_keys(rel, DynGetRelInfo(root, rel, relid));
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
