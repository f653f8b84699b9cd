/*
 * unique.c
 *	  UNIQUE constraints: a unique index, and a constraint of the same name.
 *
 * src/table/key_name.h says why the constraint is a CHECK. Only the name ties the
 * two together, which is all that a dump keeps.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"

#include "src/ddl/dump.h"
#include "src/ddl/guard.h"
#include "src/ddl/key_clause.h"
#include "src/ddl/unique.h"
#include "src/table/index_file.h"
#include "src/table/key_name.h"
#include "src/table/table.h"

PG_FUNCTION_INFO_V1(dyntable_is_unique);

/* The index does the checking. */
Datum
dyntable_is_unique(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(true);
}

void
DynRefuseDeferrableUnique(const char *table_name)
{
	DynRefuseFeature(table_name, "deferrable unique constraints",
					 "Declare the constraint NOT DEFERRABLE, or use a heap table.");
}

bool
DynExtractUnique(Node *element, const char *table_name, List **clauses)
{
	List *taken = DynTakeConstraints(element, CONSTR_UNIQUE);
	ListCell *cell;

	foreach (cell, taken)
	{
		const Constraint *constraint = lfirst(cell);

		if (constraint->deferrable)
			DynRefuseDeferrableUnique(table_name);
#if PG_VERSION_NUM >= 180000
		if (constraint->without_overlaps)
			DynRefuseFeature(table_name, "WITHOUT OVERLAPS", "Use a heap table.");
#endif
	}
	*clauses = list_concat(*clauses, taken);
	return list_member_ptr(taken, element);
}

List *
DynOmitRedundantUnique(List *clauses, const List *key)
{
	List *known =
		list_make1(list_make3(unconstify(List *, key), NIL, makeBoolean(false)));
	ListCell *cell;

	foreach (cell, clauses)
	{
		const Constraint *clause = lfirst_node(Constraint, cell);
		List *shape = list_make3(clause->keys, clause->including,
								 makeBoolean(clause->nulls_not_distinct));

		if (clause->conname == NULL && clause->keys != NIL && list_member(known, shape))
			clauses = foreach_delete_current(clauses, cell);
		known = lappend(known, shape);
	}
	return clauses;
}

/* InvalidOid unless the table has an index of that name. */
static Oid
find_index(Oid relid, const char *name)
{
	Oid index_id = get_relname_relid(name, get_rel_namespace(relid));

	return DynIsIndex(index_id) && DynTableOfFile(index_id) == relid ? index_id
																	 : InvalidOid;
}

static bool
is_unique_constraint(Oid relid, const char *name)
{
	Relation rel = try_relation_open(relid, AccessShareLock);
	bool found;

	if (rel == NULL)
		return false;
	found = list_member(DynUniqueConstraintNames(rel), makeString(pstrdup(name)));
	relation_close(rel, AccessShareLock);
	return found;
}

void
DynMakeIndexConstraint(Oid relid, const char *name)
{
	Relation index = relation_open(find_index(relid, name), AccessShareLock);
	Constraint *constraint = makeNode(Constraint);
	List *columns = NIL;

	/* With them as arguments, the constraint goes when the index loses a column. */
	for (int i = 0; i < index->rd_index->indnatts; i++)
	{
		ColumnRef *column = makeNode(ColumnRef);

		column->fields = list_make1(
			makeString(get_attname(relid, index->rd_index->indkey.values[i], false)));
		column->location = -1;
		columns = lappend(columns, column);
	}
	relation_close(index, NoLock);

	constraint->contype = CONSTR_CHECK;
	constraint->conname = pstrdup(name);
	constraint->raw_expr = (Node *) makeFuncCall(
		list_make2(makeString("dyntable"), makeString(DYN_UNIQUE_FUNCTION)), columns,
		COERCE_EXPLICIT_CALL, -1);
	constraint->is_no_inherit = true;
	constraint->initially_valid = true;
#if PG_VERSION_NUM >= 180000
	constraint->is_enforced = true;
#endif
	constraint->location = -1;
	DynAlterQuietly(relid,
					list_make1(DynMakeAlterCommand(AT_AddConstraint, NULL, constraint)));
}

static List *
make_elements(List *names)
{
	List *elements = NIL;
	ListCell *cell;

	foreach (cell, names)
	{
		IndexElem *element = makeNode(IndexElem);

		element->name = strVal(lfirst(cell));
		elements = lappend(elements, element);
	}
	return elements;
}

static void
create_constraint(const DynUtility *call, Oid relid, const Constraint *clause)
{
	IndexStmt *stmt = makeNode(IndexStmt);

	if (list_length(list_concat_unique(NIL, clause->keys)) < list_length(clause->keys))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
				errmsg("a column appears twice in a unique constraint of \"%s\"",
					   get_rel_name(relid)));

	stmt->idxname = clause->conname;
	stmt->relation = DynNameOfRelation(relid);
	stmt->accessMethod = DEFAULT_INDEX_TYPE;
	stmt->tableSpace = clause->indexspace;
	stmt->indexParams = make_elements(clause->keys);
	stmt->indexIncludingParams = make_elements(clause->including);
	stmt->options = clause->options;
	stmt->unique = stmt->isconstraint = true;
	stmt->nulls_not_distinct = clause->nulls_not_distinct;
	DynRunSubcommand(call, stmt);
}

static bool
suits_constraint(Oid index_id)
{
	Relation index = relation_open(index_id, ShareUpdateExclusiveLock);
	bool suits = index->rd_index->indisunique && index->rd_index->indisvalid &&
				 RelationGetIndexExpressions(index) == NIL &&
				 heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL);

	relation_close(index, NoLock);
	return suits;
}

/* ADD UNIQUE USING INDEX. */
static void
adopt_index(Oid relid, const Constraint *clause)
{
	const char *name = clause->conname != NULL ? clause->conname : clause->indexname;
	Oid index_id = find_index(relid, clause->indexname);

	if (!OidIsValid(index_id))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("dynamic table \"%s\" has no index \"%s\"", get_rel_name(relid),
					   clause->indexname));
	if (is_unique_constraint(relid, clause->indexname))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("index \"%s\" is already associated with a constraint",
					   clause->indexname));
	if (!suits_constraint(index_id))
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot create a unique constraint using index \"%s\"",
				   clause->indexname),
			errdetail(
				"The index must be unique and valid, with no expression or predicate."));

	if (strcmp(name, clause->indexname) != 0)
	{
		ereport(
			NOTICE,
			errmsg(
				"ALTER TABLE / ADD CONSTRAINT USING INDEX will rename index \"%s\" to \"%s\"",
				clause->indexname, name));
		RenameRelationInternal(index_id, name, true, true);
		CommandCounterIncrement();
	}
	DynMakeIndexConstraint(relid, name);
}

void
DynAddUniqueConstraints(const DynUtility *call, Oid relid, List *clauses)
{
	ListCell *cell;

	foreach (cell, clauses)
	{
		const Constraint *clause = lfirst_node(Constraint, cell);

		if (clause->indexname != NULL)
			adopt_index(relid, clause);
		else
			create_constraint(call, relid, clause);
	}
}

void
DynDropOrphanedIndexes(Oid relid, List *old_names)
{
	ListCell *cell;

	foreach (cell, old_names)
	{
		const char *name = strVal(lfirst(cell));
		ObjectAddress index = {RelationRelationId, find_index(relid, name), 0};

		if (!OidIsValid(index.objectId) || is_unique_constraint(relid, name))
			continue;
		performDeletion(&index, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
		CommandCounterIncrement();
	}
}

/* The table on which an index backs a constraint, or InvalidOid. */
static Oid
constrained_table(Oid index_id)
{
	Oid relid = DynIsIndex(index_id) ? DynTableOfFile(index_id) : InvalidOid;

	return OidIsValid(relid) && is_unique_constraint(relid, get_rel_name(index_id))
			   ? relid
			   : InvalidOid;
}

void
DynGuardDropIndex(const DropStmt *stmt)
{
	ListCell *cell;

	/* A dump made with --clean drops the index first, and the table next. */
	if (DynIsRestoring())
		return;

	foreach (cell, stmt->objects)
	{
		const RangeVar *name = makeRangeVarFromNameList(lfirst(cell));
		Oid relid = constrained_table(DynLookUpRelation(name));

		if (OidIsValid(relid))
			ereport(
				ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg(
					"cannot drop index %s because constraint %s on table %s requires it",
					name->relname, name->relname, get_rel_name(relid)),
				errhint("You can drop constraint %s on table %s instead.", name->relname,
						get_rel_name(relid)));
	}
}

static void
rename_constraint(Oid relid, const char *old_name, const char *new_name)
{
	RenameStmt *stmt = makeNode(RenameStmt);

	stmt->renameType = OBJECT_TABCONSTRAINT;
	stmt->relation = DynNameOfRelation(relid);
	stmt->subname = pstrdup(old_name);
	stmt->newname = pstrdup(new_name);
	RenameConstraint(stmt);
}

bool
DynRenameUnique(const DynUtility *call, RenameStmt *stmt)
{
	Oid named = DynLookUpRelation(stmt->relation);
	Oid relid;

	if (stmt->renameType == OBJECT_TABCONSTRAINT)
	{
		Oid index_id = find_index(named, stmt->subname);

		if (!OidIsValid(constrained_table(index_id)))
			return false;
		DynRunUtility(call, stmt);
		RenameRelationInternal(index_id, stmt->newname, true, true);
		return true;
	}

	if (stmt->renameType != OBJECT_INDEX && stmt->renameType != OBJECT_TABLE)
		return false;
	relid = constrained_table(named);
	if (!OidIsValid(relid))
		return false;
	rename_constraint(relid, stmt->relation->relname, stmt->newname);
	DynRunUtility(call, stmt);
	return true;
}
