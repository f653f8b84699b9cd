/*
 * vacuum.c
 *	  VACUUM and ANALYZE: the first is for the storage relation, the second for the table.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "src/ddl/utility.h"
#include "src/runtime/compat.h"
#include "src/table/table.h"

typedef struct Targets
{
	List *analyzed; /* VacuumRelation: for a separate ANALYZE */
	List *vacuumed; /* VacuumRelation: for a VACUUM without ANALYZE */
	bool ours;
} Targets;

static DefElem *
find_option(const VacuumStmt *stmt, const char *name)
{
	DefElem *found = NULL;
	ListCell *cell;

	foreach (cell, stmt->options)
	{
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			found = lfirst(cell);
	}
	return found;
}

static VacuumRelation *
make_target(Oid relid, List *columns)
{
	return makeVacuumRelation(DynNameOfRelation(relid), InvalidOid, columns);
}

/* The relations that hold the rows which core would vacuum for this target. */
static List *
find_members(const VacuumRelation *target, Oid relid)
{
	bool recurse = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE;

#if PG_VERSION_NUM >= 180000
	recurse = OidIsValid(relid) && target->relation->inh;
#endif
	return recurse ? find_all_inheritors(relid, NoLock, NULL) : list_make1_oid(relid);
}

static void
add_target(Targets *targets, VacuumRelation *target, bool analyze)
{
	Oid relid = DynLookUpRelation(target->relation);
	Oid table_id = DynTableOfStorage(relid);
	List *members = find_members(target, OidIsValid(table_id) ? table_id : relid);
	List *vacuumed = NIL;
	bool ours = false;
	ListCell *cell;

	foreach (cell, members)
		ours |= DynIsDynamicTable(lfirst_oid(cell));

	foreach (cell, ours ? members : NIL)
	{
		Oid storage_id = DynStorageOfTable(lfirst_oid(cell));
		VacuumRelation *member;

		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_PARTITIONED_TABLE)
			continue;

		/* Core refuses a column list without ANALYZE. */
		member = make_target(OidIsValid(storage_id) ? storage_id : lfirst_oid(cell),
							 analyze ? NIL : target->va_cols);
		member->relation->inh = false;
		vacuumed = lappend(vacuumed, member);
		if (OidIsValid(DynQueueFileOfTable(lfirst_oid(cell))))
			vacuumed = lappend(vacuumed,
							   make_target(DynQueueFileOfTable(lfirst_oid(cell)), NIL));
	}
	if (!ours)
		vacuumed = list_make1(makeVacuumRelation(target->relation, InvalidOid,
												 analyze ? NIL : target->va_cols));

	targets->ours |= ours;
	targets->vacuumed = list_concat(targets->vacuumed, vacuumed);
	targets->analyzed =
		lappend(targets->analyzed,
				OidIsValid(table_id) ? make_target(table_id, target->va_cols) : target);
}

/* Runs in the current transaction, as ANALYZE does inside a function. */
static void
run_analyze(const DynUtility *call, const VacuumStmt *stmt, List *targets)
{
	static const char *const shared_options[] = {"verbose", "skip_locked"};
	VacuumStmt *analyze = makeNode(VacuumStmt);
	DynUtility nested = *call;

	if (targets == NIL)
		return;

	analyze->rels = targets;
	for (size_t i = 0; i < lengthof(shared_options); i++)
	{
		DefElem *option = find_option(stmt, shared_options[i]);

		if (option != NULL)
			analyze->options = lappend(analyze->options, option);
	}
	nested.context = PROCESS_UTILITY_QUERY;
	DynRunUtility(&nested, analyze);
}

/* Core's own list for the whole database has the storage relations, but no foreign table.
 */
static List *
list_own_tables(void)
{
	List *targets = NIL;
	ListCell *cell;

	foreach (cell, DynListTables())
	{
		if (DynRoleOwnsRelation(lfirst_oid(cell), GetUserId()))
			targets = lappend(targets, make_target(lfirst_oid(cell), NIL));
	}
	return targets;
}

void
DynVacuum(const DynUtility *call, VacuumStmt *stmt)
{
	DefElem *option = find_option(stmt, "analyze");
	bool analyze = !stmt->is_vacuumcmd || (option != NULL && defGetBoolean(option));
	Targets targets = {0};
	ListCell *cell;

	if (stmt->is_vacuumcmd)
		PreventInTransactionBlock(call->context == PROCESS_UTILITY_TOPLEVEL, "VACUUM");

	stmt = copyObject(stmt);
	foreach (cell, stmt->rels)
		add_target(&targets, lfirst(cell), analyze);

	if (stmt->rels == NIL && analyze)
		run_analyze(call, stmt, list_own_tables());
	else if (targets.ours && !stmt->is_vacuumcmd)
		stmt->rels = targets.analyzed;
	else if (targets.ours)
	{
		if (analyze)
			run_analyze(call, stmt, targets.analyzed);
		stmt->rels = targets.vacuumed;
		stmt->options = list_delete_ptr(stmt->options, find_option(stmt, "analyze"));
	}
	DynRunUtility(call, stmt);
}
