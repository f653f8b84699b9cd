/*
 * arbiter.c
 *	  Matches the conflict target of ON CONFLICT to a dynamic table's key or indexes.
 *
 * The planner would find no index on a foreign table, so the target is taken out of the
 * query, and what it matched is put into the plan.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/syscache.h"

#include "src/fdw/arbiter.h"
#include "src/fdw/computed_key.h"
#include "src/index/index.h"
#include "src/runtime/compat.h"
#include "src/table/key_name.h"
#include "src/table/table.h"

/* The column of "rel" that an element names in "root"; InvalidAttrNumber if none. */
static AttrNumber
element_column(const InferenceElem *element, Oid root, Relation rel)
{
	const Var *var = (const Var *) element->expr;

	if (!IsA(var, Var) || var->varattno <= 0)
		return InvalidAttrNumber;
	if (root == RelationGetRelid(rel))
		return var->varattno;
	return get_attnum(RelationGetRelid(rel), get_attname(root, var->varattno, false));
}

/* Would a primary key's index have the element's collation and operator class? */
static bool
element_fits(const InferenceElem *element, const DynKeyColumn *column)
{
	Oid opclass;

	if (OidIsValid(element->infercollid) && element->infercollid != column->collation)
		return false;
	if (!OidIsValid(element->inferopclass))
		return true;
	opclass = GetDefaultOpClass(column->type, BTREE_AM_OID);
	return get_opclass_family(opclass) == get_opclass_family(element->inferopclass) &&
		   get_opclass_input_type(opclass) ==
			   get_opclass_input_type(element->inferopclass);
}

static bool
elements_are_key(const List *elements, Oid root, Relation rel)
{
	DynTable *table = DynTableOpen(rel, AccessShareLock);
	const DynSchema *schema = table->schema;
	Bitmapset *named = NULL;
	int fitting = 0;
	bool matches;
	ListCell *cell;

	foreach (cell, elements)
	{
		const InferenceElem *element = lfirst_node(InferenceElem, cell);
		AttrNumber attnum = element_column(element, root, rel);

		for (int i = 0; i < schema->nkeys; i++)
		{
			if (schema->keys[i].attnum == attnum &&
				element_fits(element, &schema->keys[i]))
			{
				named = bms_add_member(named, i);
				fitting++;
			}
		}
	}
	matches = fitting == list_length(elements) &&
			  bms_num_members(DynAddDeterminedKeys(table, named)) == schema->nkeys;
	DynTableClose(table);
	return matches;
}

/* As on a heap table, naming the key's constraint needs the right to read the key. */
static bool
constraint_is_key(Query *query, RangeTblEntry *rte, Relation rel)
{
	const char *name = get_constraint_name(query->onConflict->constraint);
	const char *key_name = DynKeyConstraintName(rel);
	Bitmapset **selected = &DynPermissionsOf(query, rte)->selectedCols;
	DynTable *table;
	int nkeys;

	if (name == NULL || key_name == NULL || strcmp(name, key_name) != 0)
		return false;

	table = DynTableOpen(rel, AccessShareLock);
	nkeys = table->schema->nkeys;
	for (int i = 0; i < nkeys; i++)
		*selected = bms_add_member(*selected, table->schema->keys[i].attnum -
												  FirstLowInvalidHeapAttributeNumber);
	DynTableClose(table);
	return nkeys > 0;
}

/* An expression of the query, in the form in which an index keeps its own. */
static Node *
as_in_index(Node *expr, const Query *query, bool is_qual)
{
	expr = copyObject(expr);
	ChangeVarNodes(expr, query->resultRelation, 1, 0);
	expr = eval_const_expressions(NULL, expr);
	if (is_qual && expr != NULL)
		expr = (Node *) make_ands_implicit(canonicalize_qual((Expr *) expr, false));
	fix_opfuncids(expr);
	return expr;
}

static bool
index_matches(const Query *query, const DynIndex *index)
{
	const OnConflictExpr *clause = query->onConflict;
	Bitmapset *named = NULL;
	ListCell *cell;

	if (OidIsValid(clause->constraint))
		return strcmp(get_constraint_name(clause->constraint), DynIndexName(index)) == 0;

	foreach (cell, clause->arbiterElems)
	{
		const InferenceElem *element = lfirst_node(InferenceElem, cell);
		Node *expr = as_in_index(element->expr, query, false);
		bool fits = false;

		for (int i = 0; i < index->ncolumns; i++)
		{
			if (!equal(expr, index->columns[i].expr) ||
				!element_fits(element, &index->columns[i].key))
				continue;
			named = bms_add_member(named, i);
			fits = true;
		}
		if (!fits)
			return false;
	}
	return bms_num_members(named) == index->ncolumns &&
		   predicate_implied_by(index->predicate,
								(List *) as_in_index(clause->arbiterWhere, query, true),
								false);
}

static List *
match_indexes(const Query *query, Oid relid)
{
	Relation rel = table_open(relid, NoLock);
	DynTable *table = DynTableOpen(rel, RowExclusiveLock);
	List *indexes = DynOpenIndexes(table, DYN_INDEX_VALID, RowExclusiveLock);
	List *matches = NIL;
	ListCell *cell;

	foreach (cell, indexes)
	{
		const DynIndex *index = lfirst(cell);

		if (index->is_unique && index_matches(query, index))
			matches = lappend_oid(matches, DynIndexId(index));
	}
	DynCloseIndexes(indexes);
	DynTableClose(table);
	table_close(rel, NoLock);
	return matches;
}

static bool
table_matches(Query *query, RangeTblEntry *rte)
{
	Relation rel = table_open(rte->relid, NoLock);
	bool matches =
		OidIsValid(query->onConflict->constraint)
			? constraint_is_key(query, rte, rel)
			: elements_are_key(query->onConflict->arbiterElems, rte->relid, rel);

	table_close(rel, NoLock);
	return matches;
}

/* A partitioned table that has one can have no foreign partition. */
static bool
has_unique_index(Oid relid)
{
	Relation rel = table_open(relid, NoLock);
	bool found = false;
	ListCell *cell;

	foreach (cell, RelationGetIndexList(rel))
	{
		HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(lfirst_oid(cell)));

		if (!HeapTupleIsValid(tuple))
			elog(ERROR, "cache lookup failed for index %u", lfirst_oid(cell));
		found |= ((Form_pg_index) GETSTRUCT(tuple))->indisunique;
		ReleaseSysCache(tuple);
	}
	table_close(rel, NoLock);
	return found;
}

/* If so, rows that are equal in the elements' columns meet in one partition. */
static bool
elements_cover_partition_key(const List *elements, Oid root, Relation rel)
{
	PartitionKey key = RelationGetPartitionKey(rel);
	Bitmapset *named = NULL;
	ListCell *cell;

	foreach (cell, elements)
		named = bms_add_member(
			named, element_column(lfirst_node(InferenceElem, cell), root, rel));
	for (int i = 0; i < key->partnatts; i++)
	{
		if (key->partattrs[i] == InvalidAttrNumber ||
			!bms_is_member(key->partattrs[i], named))
			return false;
	}
	return true;
}

static void
check_tree_member(const List *elements, Oid root, Oid relid)
{
	Relation rel = table_open(relid, NoLock);
	const char *name = RelationGetRelationName(rel);
	const char *problem = NULL;

	if (rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
	{
		if (!elements_cover_partition_key(elements, root, rel))
			problem = psprintf(
				"The conflict target does not include the partition key of \"%s\".",
				name);
	}
	else if (!DynIsDynamicTable(relid))
		problem = psprintf("Partition \"%s\" is not a dynamic table.", name);
	else if (!elements_are_key(elements, root, rel))
		problem =
			psprintf("The conflict target is not the key of partition \"%s\".", name);

	if (problem != NULL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
			errmsg(
				"there is no unique or exclusion constraint matching the ON CONFLICT specification"),
			errdetail_internal("%s", problem),
			errhint(
				"Insert into the partition itself, or make every partition a dynamic table with one key that includes the partition key."));
	table_close(rel, NoLock);
}

/* The whole tree if its leaves' keys act as one; NIL if it has no dynamic table. */
static List *
match_partition_tree(const List *elements, Oid root)
{
	List *tree;
	bool has_dynamic_table = false;
	ListCell *cell;

	if (elements == NIL || has_unique_index(root))
		return NIL;

	tree = find_all_inheritors(root, AccessShareLock, NULL);
	foreach (cell, tree)
		has_dynamic_table = has_dynamic_table || DynIsDynamicTable(lfirst_oid(cell));
	if (!has_dynamic_table)
		return NIL;

	foreach (cell, tree)
		check_tree_member(elements, root, lfirst_oid(cell));
	return tree;
}

/* What a conflict target has matched. */
typedef struct Match
{
	bool is_ours;		/* and so taken out of the query */
	List *indexes;		/* OIDs; NIL for the key */
	List *dependencies; /* OIDs */
} Match;

static Match *
resolve_arbiter(Query *query)
{
	OnConflictExpr *clause = query->onConflict;
	RangeTblEntry *rte = rt_fetch(query->resultRelation, query->rtable);
	Match *match = palloc0(sizeof(Match));

	if (clause->arbiterElems == NIL && !OidIsValid(clause->constraint))
		return match;

	if (rte->relkind == RELKIND_FOREIGN_TABLE && DynIsDynamicTable(rte->relid))
	{
		/* The key covers every row, so it satisfies any index predicate. */
		match->is_ours = table_matches(query, rte);
		if (!match->is_ours)
		{
			match->indexes = match_indexes(query, rte->relid);
			match->is_ours = match->indexes != NIL;
			match->dependencies = list_make1_oid(DynStorageOfTable(rte->relid));
		}
	}
	else if (rte->relkind == RELKIND_PARTITIONED_TABLE)
	{
		match->dependencies = match_partition_tree(clause->arbiterElems, rte->relid);
		match->is_ours = match->dependencies != NIL;
	}

	if (match->is_ours)
	{
		clause->arbiterElems = NIL;
		clause->arbiterWhere = NULL;
		clause->constraint = InvalidOid;
	}
	return match;
}

List *
DynResolveArbiters(Query *query)
{
	List *matches = NIL;
	ListCell *cell;

	/* Only the top level can have a WITH that writes. */
	foreach (cell, query->cteList)
	{
		Query *cte = castNode(Query, lfirst_node(CommonTableExpr, cell)->ctequery);

		if (cte->onConflict != NULL)
			matches = lappend(matches, resolve_arbiter(cte));
	}
	return query->onConflict != NULL ? lappend(matches, resolve_arbiter(query)) : matches;
}

void
DynPutArbitersInPlan(const List *matches, PlannedStmt *stmt)
{
	int next = 0;
	ListCell *cell;

	if (matches == NIL)
		return;

	/* Every WITH query that writes is planned, in order. */
	foreach (cell, lappend(list_copy(stmt->subplans), stmt->planTree))
	{
		ModifyTable *plan = lfirst(cell);
		const Match *match;

		if (plan == NULL || !IsA(plan, ModifyTable) ||
			plan->onConflictAction == ONCONFLICT_NONE)
			continue;
		match = list_nth(matches, next++);
		stmt->relationOids = list_concat(stmt->relationOids, match->dependencies);
		if (!match->is_ours)
			continue;

		/* A list beyond those of the result relations says that there was a target. */
		plan->arbiterIndexes = match->indexes;
		plan->fdwPrivLists = lappend(plan->fdwPrivLists, NIL);
	}
}

DynArbiters
DynArbitersOfPlan(const ModifyTable *plan)
{
	if (list_length(plan->fdwPrivLists) == list_length(plan->resultRelations))
		return DYN_ALL_ARBITERS;
	return (DynArbiters){.key = plan->arbiterIndexes == NIL,
						 .indexes = plan->arbiterIndexes};
}
