/*
 * update_plan.c
 *	  Finds the write plan of an UPDATE or DELETE.
 *
 * The planner shares junk columns among the children of a table, and only plain
 * Vars. So a statement that names a parent locks whole rows.
 */
#include "postgres.h"

#include "access/table.h"
#include "nodes/makefuncs.h"
#include "optimizer/pathnode.h"
#include "parser/parsetree.h"

#include "src/fdw/delta.h"
#include "src/fdw/update_plan.h"

static char *
delta_column_name(int attnum)
{
	return psprintf("delta%d", attnum);
}

static bool
is_named_table(const PlannerInfo *root, Index rtindex)
{
	return (int) rtindex == root->parse->resultRelation &&
		   !planner_rt_fetch(rtindex, root)->inh;
}

/* For the statement's assignment at this place in the target list. */
static Expr *
match_assignment(const PlannerInfo *root, const DynTable *table, int place,
				 DynAction *action)
{
	int attnum = list_nth_int(root->update_colnos, place);

	return DynMatchDelta(list_nth_node(TargetEntry, root->processed_tlist, place)->expr,
						 root->parse->resultRelation,
						 TupleDescAttr(RelationGetDescr(table->rel), attnum - 1),
						 table->grouping->columns[attnum - 1].aggregate, action);
}

void
DynAddDeltaColumns(PlannerInfo *root, Index rtindex, Relation rel)
{
	DynTable *table;

	if (root->parse->commandType != CMD_UPDATE || !is_named_table(root, rtindex))
		return;

	table = DynTableOpen(rel, RowExclusiveLock);
	for (int i = 0; table->grouping != NULL && i < list_length(root->update_colnos); i++)
	{
		DynAction action;
		Expr *operand = match_assignment(root, table, i, &action);

		if (operand != NULL)
			root->processed_tlist = lappend(
				root->processed_tlist,
				makeTargetEntry(copyObject(operand),
								(AttrNumber) (list_length(root->processed_tlist) + 1),
								delta_column_name(list_nth_int(root->update_colnos, i)),
								true));
	}
	DynTableClose(table);
}

static List *
list_tested_columns(PlannerInfo *root, Index rtindex)
{
	const RelOptInfo *rel = find_base_rel(root, (int) rtindex);
	List *attnums = NIL;
	ListCell *cell;

	foreach (cell, rel->baserestrictinfo)
		attnums = list_concat(
			attnums, DynListColumns((Node *) lfirst_node(RestrictInfo, cell)->clause,
									(int) rtindex));

	/* Member 0 stands for the target list, and the others for joins. */
	for (int attnum = InvalidAttrNumber; attnum <= rel->max_attr; attnum++)
	{
		if (bms_next_member(rel->attr_needed[attnum - rel->min_attr], 0) > 0)
			attnums = lappend_int(attnums, attnum);
	}
	return attnums;
}

static int
find_column(const List *tlist, const char *name)
{
	ListCell *cell;

	foreach (cell, tlist)
	{
		const TargetEntry *entry = lfirst_node(TargetEntry, cell);

		if (entry->resjunk && entry->resname != NULL && strcmp(entry->resname, name) == 0)
			return entry->resno;
	}
	return InvalidAttrNumber;
}

/*
 * The columns that are read, then for each assignment its attnum, its action, and
 * the subplan's column with its operand. NIL if that is not known.
 */
List *
DynDescribeColumnUse(PlannerInfo *root, Index rtindex)
{
	Relation rel;
	DynTable *table;
	List *reads;
	List *assignments = NIL;

	if (!is_named_table(root, rtindex))
		return NIL;

	rel = table_open(planner_rt_fetch(rtindex, root)->relid, NoLock);
	table = DynTableOpen(rel, RowExclusiveLock);
	reads = table->grouping != NULL ? list_tested_columns(root, rtindex) : NIL;
	for (int i = 0; table->grouping != NULL && i < list_length(root->processed_tlist);
		 i++)
	{
		const TargetEntry *entry = list_nth_node(TargetEntry, root->processed_tlist, i);
		DynAction action = DYN_ACTION_SET;
		int column = InvalidAttrNumber;

		if (!entry->resjunk)
		{
			int attnum = list_nth_int(root->update_colnos, i);

			column = find_column(root->processed_tlist, delta_column_name(attnum));
			if (column != InvalidAttrNumber)
				(void) match_assignment(root, table, i, &action);
			assignments = lappend(assignments, list_make3_int(attnum, action, column));
		}

		/* A delta reads what its junk column does. */
		if (column == InvalidAttrNumber &&
			entry->resno != find_column(root->processed_tlist, "wholerow"))
			reads =
				list_concat(reads, DynListColumns((Node *) entry->expr, (int) rtindex));
	}
	DynTableClose(table);
	table_close(rel, NoLock);
	return lcons(reads, assignments);
}

DynWritePlan *
DynPlanUpdate(const DynTable *table, const ResultRelInfo *info, CmdType operation,
			  const List *column_use)
{
	DynWritePlan *plan = DynCreateWritePlan(table);
	ListCell *cell;

	if (column_use != NIL)
		DynNoteReads(plan, linitial(column_use), "the statement");
	for_each_from (cell, column_use, 1)
	{
		const List *fields = lfirst(cell);

		DynAddAssignment(plan, (AttrNumber) linitial_int(fields),
						 (DynAction) lsecond_int(fields))
			->column = (AttrNumber) lthird_int(fields);
	}
	DynChooseLock(plan, info, operation,
				  column_use == NIL ? "the statement names a parent table" : NULL);
	return plan;
}
