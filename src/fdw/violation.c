/*
 * violation.c
 *	  The errors of writing and locking, worded as for a heap table.
 */
#include "postgres.h"

#include "commands/defrem.h"

#include "src/admin/argument.h"
#include "src/fdw/violation.h"
#include "src/table/describe.h"
#include "src/table/key_name.h"

void
DynReportDuplicateKey(const DynTable *table, TupleTableSlot *slot)
{
	const char *name = DynKeyConstraintName(table->rel);
	const char *key = DynMayReadKey(table)
						  ? DynDescribeKeyOfRow(table->schema, slot->tts_values)
						  : NULL;

	if (name == NULL)
		name = makeObjectName(RelationGetRelationName(table->rel), NULL, "pkey");
	ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg("duplicate key value violates unique constraint \"%s\"", name),
			key != NULL ? errdetail("Key %s already exists.", key) : 0,
			errtableconstraint(table->rel, name));
}

void
DynReportConcurrentChange(bool deleted)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			deleted ? errmsg("could not serialize access due to concurrent delete")
					: errmsg("could not serialize access due to concurrent update"));
}

void
DynReportTriggeredChange(CmdType operation)
{
	ereport(
		ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
		errmsg(
			"tuple to be %s was already modified by an operation triggered by the current command",
			operation == CMD_DELETE ? "deleted" : "updated"),
		errhint(
			"Consider using an AFTER trigger instead of a BEFORE trigger to propagate changes to other rows."));
}

void
DynRefuseMerge(Relation rel)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot execute MERGE on dynamic table \"%s\"",
				   RelationGetRelationName(rel)),
			errhint("Use " DYN_MERGE_ALTERNATIVES "."));
}

void
DynRequireKey(const DynTable *table, const char *action)
{
	if (table->schema->nkeys == 0)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot %s dynamic table \"%s\" because it has no key", action,
				   RelationGetRelationName(table->rel)),
			errdetail("A table without a key is append-only."),
			errhint(
				"Give it a key with ALTER TABLE ... ADD PRIMARY KEY, or empty it with TRUNCATE."));
}
