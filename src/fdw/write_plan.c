/*
 * write_plan.c
 *	  What a statement reads and changes of each row, and so how it must lock it.
 *
 * A writer must keep what it reads from changing. A shared lock on the column's
 * group does that, unless shared writers can change the column. Whatever ties
 * columns together, such as a constraint, reads them all when one changes.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/xact.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/partcache.h"

#include "src/fdw/write_plan.h"
#include "src/runtime/compat.h"
#include "src/txn/write.h"

typedef struct ColumnSearch
{
	int varno;
	List *attnums;
} ColumnSearch;

DynWritePlan *
DynCreateWritePlan(const DynTable *table)
{
	DynWritePlan *plan = palloc0(sizeof(DynWritePlan));

	plan->table = table;
	plan->readers = palloc0(table->schema->desc->natts * sizeof(char *));
	return plan;
}

DynAssignment *
DynAddAssignment(DynWritePlan *plan, AttrNumber attnum, DynAction action)
{
	DynAssignment *assignment = palloc(sizeof(DynAssignment));

	*assignment = (DynAssignment){.attnum = attnum, .action = action};
	plan->assignments = lappend(plan->assignments, assignment);
	return assignment;
}

/* An attnum of 0 stands for all columns. */
static void
note_read(DynWritePlan *plan, AttrNumber attnum, const char *reader)
{
	for (int i = 0; i < plan->table->schema->desc->natts; i++)
	{
		if ((attnum == i + 1 || attnum == InvalidAttrNumber) && plan->readers[i] == NULL)
			plan->readers[i] = reader;
	}
}

static bool
collect_columns(Node *node, ColumnSearch *search)
{
	const Var *var = (const Var *) node;

	if (node == NULL)
		return false;
	if (IsA(node, WithCheckOption))
		return collect_columns(((WithCheckOption *) node)->qual, search);
	if (!IsA(node, Var))
		return expression_tree_walker(node, collect_columns, search);
	if (search->varno != 0 ? var->varno == search->varno : !IS_SPECIAL_VARNO(var->varno))
		search->attnums = list_append_unique_int(search->attnums, var->varattno);
	return false;
}

List *
DynListColumns(Node *node, int varno)
{
	ColumnSearch search = {.varno = varno};

	(void) collect_columns(node, &search);
	return search.attnums;
}

void
DynNoteReads(DynWritePlan *plan, const List *attnums, const char *reader)
{
	ListCell *cell;

	foreach (cell, attnums)
		note_read(plan, (AttrNumber) lfirst_int(cell), reader);
}

static const DynAssignment *
find_assignment(const DynWritePlan *plan, AttrNumber attnum)
{
	ListCell *cell;

	foreach (cell, plan->assignments)
	{
		if (attnum == InvalidAttrNumber ||
			((DynAssignment *) lfirst(cell))->attnum == attnum)
			return lfirst(cell);
	}
	return NULL;
}

/* If one of the columns changes, all are read. Returns whether one does. */
static bool
note_tie(DynWritePlan *plan, const List *attnums, const char *kind, const char *name)
{
	ListCell *cell;

	foreach (cell, attnums)
	{
		if (find_assignment(plan, (AttrNumber) lfirst_int(cell)) != NULL)
		{
			DynNoteReads(plan, attnums, psprintf("%s \"%s\"", kind, name));
			return true;
		}
	}
	return false;
}

static void
note_constraints(DynWritePlan *plan)
{
	Relation rel = plan->table->rel;
	TupleDesc desc = RelationGetDescr(rel);
	const TupleConstr *constraints = desc->constr;

	for (int i = 0; constraints != NULL && i < constraints->num_defval; i++)
	{
		const AttrDefault *value = &constraints->defval[i];
		const FormData_pg_attribute *column = TupleDescAttr(desc, value->adnum - 1);

		if (column->attgenerated != '\0' &&
			note_tie(plan, DynListColumns(stringToNode(value->adbin), 0),
					 "generated column", NameStr(column->attname)))
			(void) DynAddAssignment(plan, value->adnum, DYN_ACTION_SET);
	}
	for (int i = 0; constraints != NULL && i < constraints->num_check; i++)
	{
		const ConstrCheck *check = &constraints->check[i];

		(void) note_tie(
			plan,
			DynListColumns(DynExpandVirtualColumns(stringToNode(check->ccbin), rel), 0),
			"constraint", check->ccname);
	}
	if (rel->rd_rel->relispartition)
		(void) note_tie(plan, DynListColumns((Node *) RelationGetPartitionQual(rel), 0),
						"the bound of partition", RelationGetRelationName(rel));
}

static void
note_index(DynWritePlan *plan, Oid index_id)
{
	Relation index = index_open(index_id, RowExclusiveLock);
	List *attnums =
		DynListColumns((Node *) list_concat(RelationGetIndexExpressions(index),
											RelationGetIndexPredicate(index)),
					   0);

	for (int i = 0; i < index->rd_index->indnatts; i++)
	{
		if (index->rd_index->indkey.values[i] != InvalidAttrNumber)
			attnums = lappend_int(attnums, index->rd_index->indkey.values[i]);
	}
	(void) note_tie(plan, attnums, "index", RelationGetRelationName(index));
	index_close(index, NoLock);
}

static bool
has_row_trigger(const TriggerDesc *triggers, CmdType operation)
{
	if (triggers == NULL)
		return false;
	if (operation == CMD_DELETE)
		return triggers->trig_delete_before_row || triggers->trig_delete_after_row;
	return triggers->trig_update_before_row || triggers->trig_update_after_row;
}

static void
lock_group(DynWritePlan *plan, int index, bool is_exclusive, const char *reason)
{
	uint32 group = plan->table->grouping->columns[index].group;

	if (!is_exclusive)
		plan->lock.shared |= group;
	else
	{
		plan->lock.exclusive |= group;
		if (plan->reason == NULL)
			plan->reason = psprintf(
				"%s \"%s\"", reason,
				NameStr(TupleDescAttr(plan->table->schema->desc, index)->attname));
	}
}

/* Returns whether any column outside the key is read. */
static bool
lock_groups(DynWritePlan *plan)
{
	const DynColumnOptions *columns = plan->table->grouping->columns;
	bool reads = false;
	ListCell *cell;

	for (int i = 0; i < plan->table->schema->desc->natts; i++)
	{
		if (plan->readers[i] == NULL || columns[i].group == 0)
			continue;
		reads = true;
		lock_group(plan, i, DynColumnIsShared(&columns[i]),
				   psprintf("%s reads", plan->readers[i]));
	}
	foreach (cell, plan->assignments)
	{
		const DynAssignment *assignment = lfirst(cell);
		const DynColumnOptions *column = &columns[assignment->attnum - 1];

		/* The key is in no group. */
		if (column->group == 0)
			plan->lock.exclusive = DYN_ALL_GROUPS;
		lock_group(plan, assignment->attnum - 1,
				   assignment->action == DYN_ACTION_SET && !column->shared_write,
				   "the statement overwrites");
	}
	return reads;
}

void
DynChooseLock(DynWritePlan *plan, const ResultRelInfo *info, CmdType operation,
			  const char *reason)
{
	const DynTable *table = plan->table;
	List *indexes = RelationGetIndexList(table->storage);
	bool expires = DynRowsMayExpire(table);
	ListCell *cell;

	if (reason == NULL && has_row_trigger(info->ri_TrigDesc, operation))
		reason = "a trigger reads the row";
	if (reason != NULL)
		note_read(plan, InvalidAttrNumber, "the statement");
	else if (IsolationIsSerializable())
		reason = "the transaction is serializable";
	else if (expires && indexes != NIL)
		reason = "index entries expire with the row";

	DynNoteReads(plan, DynListColumns((Node *) info->ri_returningList, 0), "RETURNING");
	DynNoteReads(plan, DynListColumns((Node *) info->ri_WithCheckOptions, 0),
				 "a check option");
	note_constraints(plan);
	foreach (cell, indexes)
		note_index(plan, lfirst_oid(cell));

	/* A row that has expired must be inserted anew. */
	plan->reason = reason;
	plan->reads = lock_groups(plan);
	plan->is_blind &= !plan->reads && !expires;
	plan->lock.shared &= ~plan->lock.exclusive;
	if (reason != NULL || plan->assignments == NIL ||
		(table->grouping->all_groups & ~plan->lock.exclusive) == 0)
		plan->lock = DYN_WHOLE_ROW;

	for (int attnum = 1; attnum <= table->schema->desc->natts; attnum++)
	{
		const DynAssignment *assignment = find_assignment(plan, (AttrNumber) attnum);

		/* The executor works out the new total, even where we store only the delta. */
		if (plan->readers[attnum - 1] == NULL &&
			(assignment != NULL ? assignment->action == DYN_ACTION_SET
								: operation == CMD_DELETE))
			plan->unread = bms_add_member(plan->unread, attnum);
	}
}
