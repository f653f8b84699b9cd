/*
 * upsert_plan.c
 *	  Finds out what ON CONFLICT DO UPDATE needs of the existing row.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_relation.h"

#include "src/fdw/arbiter.h"
#include "src/fdw/delta.h"
#include "src/fdw/expression.h"
#include "src/fdw/returning.h"
#include "src/fdw/upsert_plan.h"
#include "src/index/index.h"

/* Is this a key column whose equal values are the same value, unlike 2.5 and 2.50? */
static bool
key_determines(const DynSchema *schema, Form_pg_attribute attribute)
{
	for (int i = 0; i < schema->nkeys; i++)
	{
		const DynKeyColumn *key = &schema->keys[i];

		/* A declared scale or length leaves one way to write each value. */
		if (key->attnum == attribute->attnum)
			return key->exact || ((key->type == NUMERICOID || key->type == BPCHAROID) &&
								  attribute->atttypmod >= 0);
	}
	return false;
}

/* What SET assigns to a column of the table that the statement names, or NULL. */
static Expr *
find_assignment(const ModifyTable *plan, AttrNumber attnum)
{
	ListCell *column;
	ListCell *entry;

	forboth (column, plan->onConflictCols, entry, plan->onConflictSet)
	{
		if (lfirst_int(column) == attnum)
			return lfirst_node(TargetEntry, entry)->expr;
	}
	return NULL;
}

static bool
is_excluded_column(const Expr *expr, AttrNumber attnum)
{
	expr = DynWithoutRelabeling(expr);
	return IsA(expr, Var) && ((const Var *) expr)->varno == INNER_VAR &&
		   ((const Var *) expr)->varattno == attnum;
}

/* The column's number in the table that the statement names. */
static AttrNumber
attnum_in_root(const DynTarget *target, const FormData_pg_attribute *attribute)
{
	Relation root = target->mtstate->rootResultRelInfo->ri_RelationDesc;

	if (root == target->table->rel)
		return attribute->attnum;
	return (AttrNumber) attnameAttNum(root, NameStr(attribute->attname), false);
}

bool
DynUpdateYieldsProposedRow(const DynTarget *target)
{
	const ModifyTable *plan = (const ModifyTable *) target->mtstate->ps.plan;
	TupleDesc desc = RelationGetDescr(target->table->rel);

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);
		AttrNumber root_attnum;
		const Expr *assignment;

		/* A generated column follows from the others. */
		if (attribute->attisdropped || attribute->attgenerated)
			continue;
		root_attnum = attnum_in_root(target, attribute);
		assignment = find_assignment(plan, root_attnum);
		if (assignment != NULL ? !is_excluded_column(assignment, root_attnum)
							   : !key_determines(target->table->schema, attribute))
			return false;
	}
	return true;
}

/* A view's check option sees only the new row; the policies differ between the arms. */
static bool
has_row_security(const ResultRelInfo *info)
{
	ListCell *cell;

	foreach (cell, info->ri_WithCheckOptions)
	{
		if (lfirst_node(WithCheckOption, cell)->kind != WCO_VIEW_CHECK)
			return true;
	}
	return false;
}

bool
DynUpsertCanBeBlind(const DynTarget *target)
{
	const ResultRelInfo *info = target->info;
	const TriggerDesc *triggers = info->ri_TrigDesc;

	if (triggers != NULL &&
		(triggers->trig_insert_after_row || triggers->trig_update_before_row ||
		 triggers->trig_update_after_row))
		return false;
	return !DynHasIndexes(target->table) && info->ri_onConflict->oc_WhereClause == NULL &&
		   target->mtstate->mt_oc_transition_capture == NULL && !has_row_security(info) &&
		   !DynReturnsOld(info) && !DynReturnsXmax(info);
}

static bool
renumber_columns(Node *node, const DynTarget *target)
{
	Relation root = target->mtstate->rootResultRelInfo->ri_RelationDesc;
	Var *var = (Var *) node;

	if (node == NULL)
		return false;
	if (!IsA(node, Var))
		return expression_tree_walker(node, renumber_columns,
									  unconstify(DynTarget *, target));
	if (var->varattno > 0)
		var->varattno = (AttrNumber) attnameAttNum(
			target->table->rel, NameStr(*attnumAttName(root, var->varattno)), false);
	return false;
}

/* Gives the Vars of both rows the numbers that their columns have in a partition. */
static Expr *
for_target(const DynTarget *target, void *expr)
{
	if (target->mtstate->rootResultRelInfo->ri_RelationDesc != target->table->rel)
	{
		expr = copyObjectImpl(expr);
		(void) renumber_columns(expr, target);
	}
	return expr;
}

/* A whole row of "excluded" would have the parent's layout. */
static bool
can_evaluate(Expr *expr)
{
	return DynIsRepeatable(expr) &&
		   !list_member_int(DynListColumns((Node *) expr, INNER_VAR), InvalidAttrNumber);
}

static void
plan_assignment(DynWritePlan *plan, const DynTarget *target,
				const FormData_pg_attribute *column, Expr *assigned)
{
	int varno = (int) target->mtstate->resultRelInfo->ri_RangeTableIndex;
	DynAction action;
	Expr *operand = DynMatchDelta(
		assigned, varno, column,
		plan->table->grouping->columns[column->attnum - 1].aggregate, &action);

	if (operand == NULL || !can_evaluate(operand))
	{
		operand = assigned;
		action = DYN_ACTION_SET;
	}
	DynAddAssignment(plan, column->attnum, action)->expr = operand;
	DynNoteReads(plan, DynListColumns((Node *) operand, varno), "the statement");

	/* A blind upsert has no existing row to take even the key from. */
	plan->is_blind &=
		can_evaluate(operand) && DynListColumns((Node *) operand, varno) == NIL;
}

DynWritePlan *
DynPlanUpsert(const DynTarget *target)
{
	const ModifyTable *statement = (const ModifyTable *) target->mtstate->ps.plan;
	DynWritePlan *plan = DynCreateWritePlan(target->table);
	TupleDesc desc = RelationGetDescr(target->table->rel);

	plan->is_blind = DynUpsertCanBeBlind(target);
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);
		Expr *assigned;

		if (column->attisdropped || column->attgenerated)
			continue;
		assigned = for_target(target,
							  find_assignment(statement, attnum_in_root(target, column)));
		if (assigned != NULL && !(is_excluded_column(assigned, column->attnum) &&
								  key_determines(target->table->schema, column)))
			plan_assignment(plan, target, column, assigned);
	}
	DynNoteReads(
		plan, DynListColumns((Node *) for_target(target, statement->onConflictWhere), 0),
		"the statement");

	/* A blind upsert returns the key as it was proposed, which may differ in spelling. */
	for (int i = 0; i < target->table->schema->nkeys; i++)
		plan->is_blind &=
			(target->info->ri_returningList == NIL &&
			 target->info->ri_WithCheckOptions == NIL) ||
			key_determines(
				target->table->schema,
				TupleDescAttr(desc, target->table->schema->keys[i].attnum - 1));

	DynChooseLock(plan, target->info, CMD_UPDATE,
				  DynArbitersOfPlan(statement).indexes != NIL
					  ? "the conflict target is an index"
					  : NULL);
	return plan;
}
