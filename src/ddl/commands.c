/*
 * commands.c
 *	  Lets commands that core keeps for ordinary tables work on dynamic ones.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "commands/copy.h"
#include "commands/defrem.h"
#include "commands/lockcmds.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "src/ddl/ddl.h"
#include "src/ddl/dump.h"
#include "src/ddl/guard.h"
#include "src/ddl/index.h"
#include "src/ddl/ordered.h"
#include "src/ddl/unique.h"
#include "src/ddl/utility.h"
#include "src/runtime/compat.h"
#include "src/table/table.h"
#include "src/tablet/snapshot.h"

static Oid
look_up_name_list(void *names)
{
	return DynLookUpRelation(makeRangeVarFromNameList(castNode(List, names)));
}

/* The dynamic table that a relation is, or stores. */
static Oid
table_behind(const RangeVar *name)
{
	Oid relid = DynLookUpRelation(name);

	return DynIsDynamicTable(relid) ? relid : DynTableOfStorage(relid);
}

/* Passes if the user has any one of the privileges. */
static void
require_privilege(Oid relid, AclMode privileges)
{
	AclResult result = pg_class_aclcheck(relid, GetUserId(), privileges);

	if (result != ACLCHECK_OK)
		aclcheck_error(result, OBJECT_FOREIGN_TABLE, get_rel_name(relid));
}

void
DynComment(const DynUtility *call, CommentStmt *stmt)
{
	if (stmt->objtype == OBJECT_TABLE &&
		DynIsDynamicTable(look_up_name_list(stmt->object)))
	{
		stmt = copyObject(stmt);
		stmt->objtype = OBJECT_FOREIGN_TABLE;
	}
	DynRunUtility(call, stmt);
}

/* The query that COPY TO stands for. */
static SelectStmt *
select_columns(Oid relid, List *names)
{
	Relation rel = table_open(relid, AccessShareLock);
	SelectStmt *select = makeNode(SelectStmt);
	RangeVar *source = DynNameOfRelation(relid);
	ListCell *cell;

	foreach (cell, CopyGetAttnums(RelationGetDescr(rel), rel, names))
	{
		ColumnRef *column = makeNode(ColumnRef);
		ResTarget *target = makeNode(ResTarget);

		column->fields = list_make1(
			makeString(get_attname(relid, (AttrNumber) lfirst_int(cell), false)));
		column->location = -1;
		target->val = (Node *) column;
		target->location = -1;
		select->targetList = lappend(select->targetList, target);
	}
	table_close(rel, NoLock);

	source->inh = false;
	select->fromClause = list_make1(source);
	return select;
}

void
DynCopy(const DynUtility *call, CopyStmt *stmt)
{
	Oid relid = DynLookUpRelation(stmt->relation);
	ListCell *cell;

	if (!DynIsDynamicTable(relid))
	{
		DynRunUtility(call, stmt);
		return;
	}

	stmt = copyObject(stmt);
	if (stmt->is_from)
	{
		/* FREEZE spares a later rewrite of heap pages. Chunks need none. */
		foreach (cell, stmt->options)
		{
			DefElem *option = lfirst_node(DefElem, cell);

			if (strcmp(option->defname, "freeze") == 0 && defGetBoolean(option))
				stmt->options = foreach_delete_current(stmt->options, cell);
		}
	}
	else
	{
		stmt->query = (Node *) select_columns(relid, stmt->attlist);
		stmt->relation = NULL;
		stmt->attlist = NIL;
	}
	DynRunUtility(call, stmt);
}

static void
check_truncate(const RangeVar *name, Oid relid, Oid old_relid, void *arg)
{
	if (OidIsValid(relid))
		require_privilege(relid, ACL_TRUNCATE);
}

/* As TRUNCATE of the table, but without triggers, which a restore must not fire. */
static void
empty_table(Oid relid, bool drop_snapshots)
{
	Relation rel;

	relid = RangeVarGetRelidExtended(DynNameOfRelation(relid), AccessExclusiveLock, 0,
									 check_truncate, NULL);
	rel = table_open(relid, NoLock);
	CheckTableNotInUse(rel, "TRUNCATE");
	if (drop_snapshots && DynOwnsRelation(relid))
		(void) DynRemoveSnapshots(relid, NULL);
	DynExecForeignTruncate(list_make1(rel), DROP_RESTRICT, false);
	table_close(rel, NoLock);
}

void
DynTruncate(const DynUtility *call, TruncateStmt *stmt)
{
	ListCell *cell;

	stmt = copyObject(stmt);
	foreach (cell, stmt->relations)
	{
		Oid table_id = DynTableOfStorage(DynLookUpRelation(lfirst(cell)));

		if (!OidIsValid(table_id))
			continue;

		/* A parallel restore empties each of a queue's relations, perhaps after the
		 * other. */
		if (!DynIsRestoring() || !OidIsValid(DynQueueFileOfTable(table_id)))
			empty_table(table_id, false);
		stmt->relations = foreach_delete_current(stmt->relations, cell);
	}
	DynRunUtility(call, stmt);
}

void
DynDrop(const DynUtility *call, DropStmt *stmt)
{
	DropStmt *dynamic;
	List *storages = NIL;
	List *relids = NIL;
	ListCell *cell;

	if (stmt->removeType == OBJECT_INDEX)
	{
		DynGuardDropIndex(stmt);
		DynLockIndexedTables(stmt);
	}
	if (stmt->removeType != OBJECT_TABLE)
	{
		DynRunUtility(call, stmt);
		return;
	}

	stmt = copyObject(stmt);
	dynamic = copyObject(stmt);
	dynamic->removeType = OBJECT_FOREIGN_TABLE;
	dynamic->objects = NIL;

	foreach (cell, stmt->objects)
	{
		Oid relid = look_up_name_list(lfirst(cell));
		Oid table_id = DynTableOfStorage(relid);

		if (DynIsDynamicTable(relid))
		{
			dynamic->objects = lappend(dynamic->objects, lfirst(cell));
			relids = lappend_oid(relids, relid);
		}
		else if (OidIsValid(table_id))
			storages = lappend_oid(storages, relid);
		else
			continue;
		stmt->objects = foreach_delete_current(stmt->objects, cell);
	}

	/* A dump made with --clean drops the storage first, and the table next. */
	foreach (cell, storages)
	{
		Oid table_id = DynTableOfStorage(lfirst_oid(cell));

		if (list_member_oid(relids, table_id))
			continue;
		if (!DynIsRestoring())
			DynRefuseIfStorage(lfirst_oid(cell), "drop");
		empty_table(table_id, true);
	}

	if (dynamic->objects != NIL)
	{
		DynRunUtility(call, dynamic);
		CommandCounterIncrement();
	}
	if (stmt->objects != NIL)
		DynRunUtility(call, stmt);
}

/* pg_dump needs on the storage relation the privileges that its user has on the table. */
void
DynGrant(const DynUtility *call, GrantStmt *stmt)
{
	List *storages = NIL;
	ListCell *cell;

	if (stmt->targtype == ACL_TARGET_OBJECT && stmt->objtype == OBJECT_TABLE &&
		!IsBinaryUpgrade)
	{
		foreach (cell, stmt->objects)
		{
			Oid storage_id = DynStorageOfTable(DynLookUpRelation(lfirst(cell)));

			if (OidIsValid(storage_id))
				storages = lappend(storages, DynNameOfRelation(storage_id));

			/* A parallel restore grants on both at once, and GRANT takes no lock of its
			 * own. */
			if (DynIsRestoring() && OidIsValid(table_behind(lfirst(cell))))
				LockDatabaseObject(RelationRelationId, table_behind(lfirst(cell)), 0,
								   ExclusiveLock);
		}
	}

	if (storages != NIL)
	{
		stmt = copyObject(stmt);
		stmt->objects = list_concat(stmt->objects, storages);
	}
	DynRunUtility(call, stmt);
	foreach (cell, storages)
		DynMirrorPrivileges(table_behind(lfirst(cell)));
}

static void
check_lock(const RangeVar *name, Oid relid, Oid old_relid, void *arg)
{
	LOCKMODE mode = *(const LOCKMODE *) arg;
	AclMode privileges = ACL_UPDATE | ACL_DELETE | ACL_TRUNCATE;

#ifdef ACL_MAINTAIN
	privileges |= ACL_MAINTAIN;
#endif
	if (mode == AccessShareLock)
		privileges |= ACL_SELECT;
	if (mode <= RowExclusiveLock)
		privileges |= ACL_INSERT;
	if (OidIsValid(relid))
		require_privilege(relid, privileges);
}

static void
lock_dynamic_table(const RangeVar *name, const LockStmt *stmt)
{
	LOCKMODE mode = stmt->mode;
	Oid relid = RangeVarGetRelidExtended(name, mode, stmt->nowait ? RVR_NOWAIT : 0,
										 check_lock, &mode);
	ListCell *cell;

	if (!name->inh)
		return;

	foreach (cell, find_all_inheritors(relid, NoLock, NULL))
	{
		if (!stmt->nowait)
			LockRelationOid(lfirst_oid(cell), mode);
		else if (!ConditionalLockRelationOid(lfirst_oid(cell), mode))
			ereport(ERROR, (errcode(ERRCODE_LOCK_NOT_AVAILABLE),
							errmsg("could not obtain lock on relation \"%s\"",
								   get_rel_name(lfirst_oid(cell)))));
	}
}

void
DynLock(const DynUtility *call, LockStmt *stmt)
{
	LockStmt *part;
	bool ours = false;
	ListCell *cell;

	foreach (cell, stmt->relations)
		ours |= OidIsValid(table_behind(lfirst(cell)));
	if (!ours)
	{
		DynRunUtility(call, stmt);
		return;
	}

	/* Core checks that the mode is allowed here, and that there is a transaction block.
	 */
	part = copyObject(stmt);
	part->relations = NIL;
	DynRunUtility(call, part);

	foreach (cell, stmt->relations)
	{
		RangeVar *name = lfirst(cell);
		Oid table_id = table_behind(name);

		if (OidIsValid(table_id) && table_id == DynLookUpRelation(name))
		{
			lock_dynamic_table(name, stmt);
			continue;
		}

		/* The table comes before its storage, or pg_dump could deadlock with ALTER TABLE.
		 */
		if (OidIsValid(table_id))
		{
			RangeVar *table = DynNameOfRelation(table_id);

			table->inh = false;
			part->mode = AccessShareLock;
			lock_dynamic_table(table, part);
			part->mode = stmt->mode;
		}
		part->relations = list_make1(name);
		LockTableCommand(part);
	}
}
