/*
 * index.c
 *	  Turns a command on a dynamic table's index into one on its storage relation's.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/attmap.h"
#include "access/relation.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_opclass.h"
#include "commands/comment.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_utilcmd.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"

#include "src/ddl/guard.h"
#include "src/ddl/index.h"
#include "src/ddl/unique.h"
#include "src/index/support.h"
#include "src/runtime/compat.h"
#include "src/table/index_file.h"
#include "src/table/key_name.h"
#include "src/txn/spill.h"
#include "src/txn/write_set.h"

#define CORE_GIN_METHOD "gin"

/* Returns whether the index unfolds. */
static bool
choose_method(IndexStmt *stmt, const char *table_name)
{
	const char *asked = stmt->accessMethod;
	bool unfolds =
		strcmp(asked, CORE_GIN_METHOD) == 0 || strcmp(asked, DYN_GIN_METHOD) == 0;

	if (!unfolds && strcmp(asked, DEFAULT_INDEX_TYPE) != 0 &&
		strcmp(asked, DYN_BTREE_METHOD) != 0)
	{
		(void) get_index_am_oid(asked, false);
		DynRefuseFeature(table_name, psprintf("index access method \"%s\"", asked),
						 "Use btree, or gin on an array.");
	}
	if (unfolds && list_length(stmt->indexParams) > 1)
		DynRefuseFeature(table_name, "multicolumn gin indexes",
						 "Create an index for each array.");
	stmt->accessMethod = pstrdup(unfolds ? DYN_GIN_METHOD : DYN_BTREE_METHOD);
	return unfolds;
}

static const char *
element_name(const IndexElem *element)
{
	if (element->indexcolname != NULL)
		return element->indexcolname;
	return element->name != NULL ? element->name : "expr";
}

/* The name that core would choose on a heap table. */
static char *
choose_name(const IndexStmt *stmt, Relation rel)
{
	List *used = NIL;
	StringInfoData columns;
	ListCell *cell;

	initStringInfo(&columns);
	foreach (cell, list_concat_copy(stmt->indexParams, stmt->indexIncludingParams))
	{
		char *name = pstrdup(element_name(lfirst(cell)));

		for (int i = 1; list_member(used, makeString(name)); i++)
			name = psprintf("%s%d", element_name(lfirst(cell)), i);
		appendStringInfo(&columns, "%s%s", used != NIL ? "_" : "", name);
		used = lappend(used, makeString(name));
	}
	return ChooseRelationName(RelationGetRelationName(rel), columns.data,
							  stmt->isconstraint ? "key" : "idx",
							  RelationGetNamespace(rel), stmt->isconstraint);
}

/* On the storage relation these would be taken for something else. */
static void
check_columns(Relation rel, Node *expr)
{
	Bitmapset *columns = NULL;

	pull_varattnos(expr, 1, &columns);
	for (int i = -1; (i = bms_next_member(columns, i)) >= 0;)
	{
		int attnum = i + FirstLowInvalidHeapAttributeNumber;
		char generated;

		if (attnum <= 0)
			DynRefuseFeature(RelationGetRelationName(rel),
							 "indexes on system columns or the whole row",
							 "Name the table's own columns.");
		generated = TupleDescAttr(RelationGetDescr(rel), attnum - 1)->attgenerated;
		if (generated != '\0' && generated != ATTRIBUTE_GENERATED_STORED)
			DynRefuseFeature(RelationGetRelationName(rel),
							 "indexes on virtual generated columns",
							 "Index the column's expression, or declare it STORED.");
	}
}

static Node *
checked_expression(const IndexStmt *stmt, const IndexElem *element, Relation rel)
{
	Node *expr = element->expr;

	if (expr == NULL)
	{
		AttrNumber attnum = get_attnum(RelationGetRelid(rel), element->name);
		Oid type;
		int32 typmod;
		Oid collation;

		if (attnum == InvalidAttrNumber)
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				stmt->isconstraint
					? errmsg("column \"%s\" named in key does not exist", element->name)
					: errmsg("column \"%s\" does not exist", element->name));
		get_atttypetypmodcoll(RelationGetRelid(rel), attnum, &type, &typmod, &collation);
		expr = (Node *) makeVar(1, attnum, type, typmod, collation, 0);
	}
	check_columns(rel, expr);
	return expr;
}

/*
 * Core's own classes for a type, pattern classes included, agree with the key encoding
 * on what is equal. The planner knows where they agree on the order.
 */
static void
check_class(const IndexElem *element, Oid type, bool unfolds, const char *table_name)
{
	Oid method = get_index_am_oid(unfolds ? CORE_GIN_METHOD : DEFAULT_INDEX_TYPE, false);
	Oid class_id = get_opclass_oid(method, element->opclass, false);
	Oid input_type = get_opclass_input_type(class_id);
	Oid usual = GetDefaultOpClass(type, method);

	if (class_id >= FirstNormalObjectId || element->opclassopts != NIL ||
		!OidIsValid(usual) || input_type != get_opclass_input_type(usual))
		DynRefuseFeature(table_name,
						 psprintf("operator class \"%s\" for type %s",
								  NameListToString(element->opclass),
								  format_type_be(type)),
						 "Leave the operator class out, or index an expression.");
}

/* An online build must fail before writers learn of its index. */
static void
check_elements(IndexStmt *stmt, Relation rel, bool unfolds)
{
	ListCell *cell;

	foreach (cell, stmt->indexParams)
	{
		IndexElem *element = lfirst_node(IndexElem, cell);
		Node *expr = checked_expression(stmt, element, rel);
		DynKeyColumn column;

		DynPlanIndexColumn(&column, stmt->idxname, exprType(expr),
						   element->collation != NIL
							   ? get_collation_oid(element->collation, false)
							   : exprCollation(expr),
						   unfolds);
		if (element->opclass != NIL)
			check_class(element, exprType(expr), unfolds, RelationGetRelationName(rel));
		element->opclass = NIL;
	}
	foreach (cell, stmt->indexIncludingParams)
		(void) checked_expression(stmt, lfirst(cell), rel);
	check_columns(rel, stmt->whereClause);
}

static IndexStmt *
redirect(const DynUtility *call, IndexStmt *stmt, Oid relid)
{
	Relation rel = table_open(relid, NoLock);
	const char *name = RelationGetRelationName(rel);
	DynTable *table = DynTableOpen(rel, AccessShareLock);
	bool unfolds;

	DynRequireKeyForIndexes(table);
	DynTableClose(table);
	if (stmt->excludeOpNames != NIL)
		DynRefuseFeature(name, "exclusion constraints", "Use a heap table.");
	if (stmt->deferrable)
		DynRefuseDeferrableUnique(name);

	/* The two relations number their columns alike. */
	stmt = transformIndexStmt(relid, copyObject(stmt), call->query_string);
	unfolds = choose_method(stmt, name);
	if (stmt->idxname == NULL)
		stmt->idxname = choose_name(stmt, rel);
	check_elements(stmt, rel, unfolds);

	if (stmt->options != NIL)
		ereport(
			NOTICE,
			errmsg("storage parameters have no effect on index \"%s\"", stmt->idxname),
			errdetail("An index follows the options of its dynamic table."));
	stmt->options = NIL;
	stmt->isconstraint = false;
	stmt->relation = DynNameOfRelation(DynStorageOfTable(relid));
	table_close(rel, NoLock);
	return stmt;
}

/*
 * The table's lock comes before its storage's, and here must outlast the transactions
 * of an online build. An error releases it.
 */
static void
run_holding_table(const DynUtility *call, void *stmt, Oid relid, LOCKMODE mode,
				  bool concurrently)
{
	LockRelId table = {relid, MyDatabaseId};

	LockRelationOid(relid, mode);
	if (concurrently)
		LockRelationIdForSession(&table, mode);
	DynRunUtility(call, stmt);
	if (!concurrently)
		return;
	CacheInvalidateRelcacheByRelid(relid);
	LockRelationOid(relid, mode);
	UnlockRelationIdForSession(&table, mode);
}

/* Core passes over foreign partitions without a word. */
static void
warn_of_partitions(const IndexStmt *stmt, Oid parent)
{
	ListCell *cell;

	if (get_rel_relkind(parent) != RELKIND_PARTITIONED_TABLE || !stmt->relation->inh)
		return;
	foreach (cell, find_all_inheritors(parent, NoLock, NULL))
	{
		if (!DynIsDynamicTable(lfirst_oid(cell)))
			continue;
		ereport(WARNING,
				errmsg("dynamic partitions, such as \"%s\", do not get the index",
					   get_rel_name(lfirst_oid(cell))),
				errhint("Create an index on each of them."));
		return;
	}
}

void
DynCreateIndex(const DynUtility *call, IndexStmt *stmt)
{
	Oid named = DynLookUpRelation(stmt->relation);
	Oid relid = DynIsDynamicTable(named) ? named : DynTableOfStorage(named);
	LOCKMODE mode = stmt->concurrent ? ShareUpdateExclusiveLock : ShareLock;
	IndexStmt *redirected;

	if (!OidIsValid(relid))
		DynRefuseIfStorage(named, "index");
	if (!OidIsValid(relid) || IsBinaryUpgrade)
	{
		DynRunUtility(call, stmt);
		warn_of_partitions(stmt, named);
		return;
	}

	if (stmt->concurrent)
		PreventInTransactionBlock(call->context == PROCESS_UTILITY_TOPLEVEL,
								  "CREATE INDEX CONCURRENTLY");
	relid = RangeVarGetRelidExtended(DynNameOfRelation(relid), mode, 0,
									 RangeVarCallbackOwnsRelation, NULL);
	redirected = redirect(call, stmt, relid);
	run_holding_table(call, redirected, relid, mode, stmt->concurrent);

	if (stmt->isconstraint)
	{
		CommandCounterIncrement();
		DynMakeIndexConstraint(relid, redirected->idxname);
	}
}

/* A cached plan is checked under its table's lock, before it has its storage's. */
void
DynLockTableOfIndex(Oid index_id)
{
	Oid relid = DynTableOfFile(index_id);

	if (OidIsValid(relid))
		LockRelationOid(relid, AccessExclusiveLock);
}

void
DynLockIndexedTables(const DropStmt *stmt)
{
	ListCell *cell;

	foreach (cell, stmt->concurrent ? NIL : stmt->objects)
	{
		Oid index_id = DynLookUpRelation(makeRangeVarFromNameList(lfirst(cell)));

		if (DynIsIndex(index_id) && DynOwnsRelation(index_id))
			DynLockTableOfIndex(index_id);
	}
}

static bool
may_replace_index_files(const Node *stmt)
{
	if (IsA(stmt, AlterTableStmt))
	{
		Oid relid = DynLookUpRelation(((const AlterTableStmt *) stmt)->relation);

		return DynIsIndex(relid) || DynIsDynamicTable(relid);
	}
	return IsA(stmt, ReindexStmt) || IsA(stmt, ClusterStmt) ||
		   IsA(stmt, AlterTableMoveAllStmt);
}

void
DynProtectIndexWrites(const Node *stmt)
{
	/* In chunks, entries follow the file, also back to the old one on a rollback. */
	if (IsSubTransaction() && DynWriteSets() != NIL && may_replace_index_files(stmt))
		DynSpillAll();
}

static bool
is_concurrent(const ReindexStmt *stmt)
{
	bool concurrently = false;
	ListCell *cell;

	foreach (cell, stmt->params)
	{
		if (strcmp(lfirst_node(DefElem, cell)->defname, "concurrently") == 0)
			concurrently = defGetBoolean(lfirst(cell));
	}
	return concurrently;
}

void
DynReindex(const DynUtility *call, ReindexStmt *stmt)
{
	Oid named = DynLookUpRelation(stmt->relation);
	Oid relid = DynTableOfFile(named);

	if (stmt->kind == REINDEX_OBJECT_TABLE && DynIsDynamicTable(named))
	{
		relid = named;
		stmt = copyObject(stmt);
		stmt->relation = DynNameOfRelation(DynStorageOfTable(relid));
	}

	if (OidIsValid(relid))
		run_holding_table(call, stmt, relid, AccessShareLock, is_concurrent(stmt));
	else
		DynRunUtility(call, stmt);
}

static IndexStmt *
clone_index(Relation index, Relation source, Relation target, bool with_comment)
{
	IndexStmt *stmt = generateClonedIndexStmt(
		DynNameOfRelation(RelationGetRelid(target)), index,
		DynMapColumns(RelationGetDescr(target), RelationGetDescr(source)), NULL);

	if (with_comment)
		stmt->idxcomment = GetComment(RelationGetRelid(index), RelationRelationId, 0);
	if (DynIsIndex(RelationGetRelid(index)))
	{
		stmt->accessMethod =
			pstrdup(index->rd_indam->amcanorder ? DEFAULT_INDEX_TYPE : CORE_GIN_METHOD);
		stmt->isconstraint = list_member(DynUniqueConstraintNames(source),
										 makeString(RelationGetRelationName(index)));
	}
	return stmt;
}

List *
DynCloneIndexes(Relation source, Oid target_id, bool with_comments)
{
	Oid storage_id = DynStorageOfTable(RelationGetRelid(source));
	Relation indexed = relation_open(
		OidIsValid(storage_id) ? storage_id : RelationGetRelid(source), AccessShareLock);
	Relation target = relation_open(target_id, AccessShareLock);
	List *stmts = NIL;
	ListCell *cell;

	foreach (cell, RelationGetIndexList(indexed))
	{
		Relation index = relation_open(lfirst_oid(cell), AccessShareLock);

		if (!index->rd_index->indisprimary)
			stmts = lappend(stmts, clone_index(index, source, target, with_comments));
		relation_close(index, NoLock);
	}
	relation_close(target, NoLock);
	relation_close(indexed, NoLock);
	return stmts;
}
