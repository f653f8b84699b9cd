/*
 * scan_explain.c
 *	  Shows how a scan uses the key, and what it read.
 */
#include "postgres.h"

#include "commands/explain.h"
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/ruleutils.h"

#include "src/fdw/scan_routines.h"
#include "src/fdw/scan_spec.h"
#include "src/runtime/compat.h"

typedef struct Counter
{
	const char *property; /* in the structured formats */
	const char *label;	  /* in the text format */
	uint64 value;
} Counter;

static bool
collect_subplans(Node *node, List **subplans)
{
	if (node == NULL)
		return false;
	if (IsA(node, SubPlan))
		*subplans = lappend(*subplans, node);
	return expression_tree_walker(node, collect_subplans, subplans);
}

/* The plans and SubPlan expressions directly below a plan or a SubPlan. */
static List *
children_of(const PlannedStmt *statement, Node *node)
{
	Plan *plan = (Plan *) node;
	List *children;

	if (IsA(node, SubPlan))
		return list_make1(list_nth(statement->subplans, ((SubPlan *) node)->plan_id - 1));

	children = list_concat(list_make2(outerPlan(plan), innerPlan(plan)), plan->initPlan);
	collect_subplans((Node *) plan->targetlist, &children);
	collect_subplans((Node *) plan->qual, &children);

	switch (nodeTag(node))
	{
		case T_NestLoop:
		case T_MergeJoin:
		case T_HashJoin:
			collect_subplans((Node *) ((Join *) node)->joinqual, &children);
			return children;
		case T_ForeignScan:
			collect_subplans((Node *) ((ForeignScan *) node)->fdw_exprs, &children);
			return children;
		case T_Append:
			return list_concat(children, ((Append *) node)->appendplans);
		case T_MergeAppend:
			return list_concat(children, ((MergeAppend *) node)->mergeplans);
		case T_CustomScan:
			return list_concat(children, ((CustomScan *) node)->custom_plans);
		case T_SubqueryScan:
			return lappend(children, ((SubqueryScan *) node)->subplan);
		default:
			return children;
	}
}

/*
 * Lists the nodes above "target", nearest first. A parameter is named after its
 * source among them, and EXPLAIN does not pass its own list to a wrapper.
 */
static bool
find_ancestors(const PlannedStmt *statement, Node *node, const ForeignScan *target,
			   List **ancestors)
{
	List *children;
	ListCell *cell;
	bool found = false;

	check_stack_depth();
	if (node == NULL || node == (const Node *) target)
		return node != NULL;

	children = children_of(statement, node);
	foreach (cell, children)
	{
		found = find_ancestors(statement, lfirst(cell), target, ancestors);
		if (found)
		{
			*ancestors = lappend(*ancestors, node);
			break;
		}
	}
	list_free(children);
	return found;
}

static void
show_expression(const char *title, Expr *expr, ForeignScan *plan, ExplainState *es)
{
	List *ancestors = NIL;
	List *context;

	find_ancestors(es->pstmt, (Node *) es->pstmt->planTree, plan, &ancestors);
	context = set_deparse_context_plan(es->deparse_cxt, &plan->scan.plan, ancestors);
	ExplainPropertyText(
		title, deparse_expression((Node *) expr, context, es->verbose, false), es);
}

/* As text, one line without the zeroes, like that for buffers. */
static void
show_counters(const char *title, const Counter *counters, int count, ExplainState *es)
{
	StringInfoData line;

	initStringInfo(&line);
	for (int i = 0; i < count; i++)
	{
		if (es->format != EXPLAIN_FORMAT_TEXT)
			ExplainPropertyUInteger(counters[i].property, NULL, counters[i].value, es);
		else if (counters[i].value > 0)
			appendStringInfo(&line, "%s%s=" UINT64_FORMAT, line.len > 0 ? " " : "",
							 counters[i].label, counters[i].value);
	}
	if (line.len > 0)
		ExplainPropertyText(title, line.data, es);
}

static void
show_work(const DynScanCounters *counters, ExplainState *es)
{
	const DynReadStats *reads = &counters->reads;
	const Counter searches[] = {
		{"Key Lookups", "lookups", counters->lookups},
		{"Key Ranges", "ranges", counters->ranges},
	};
	const Counter stores[] = {
		{"Dynamic Stores Read", "read", reads->stores_read},
	};
	const Counter chunks[] = {
		{"Chunks Read", "read", reads->chunks_read},
		{"Chunks Skipped", "skipped", reads->chunks_skipped},
		{"Chunks Filtered", "filtered", reads->chunks_filtered},
	};
	const Counter blocks[] = {
		{"Chunk Blocks Read", "read", reads->blocks_read},
		{"Chunk Blocks Cached", "cached", reads->blocks_cached},
		{"Chunk Blocks Skipped", "skipped", reads->blocks_skipped},
	};

	show_counters("Key Searches", searches, lengthof(searches), es);
	show_counters("Dynamic Stores", stores, lengthof(stores), es);
	show_counters("Chunks", chunks, lengthof(chunks), es);
	show_counters("Chunk Blocks", blocks, lengthof(blocks), es);
}

void
DynExplainScan(ForeignScan *plan, const DynScanCounters *counters, ExplainState *es)
{
	static const char *const access_names[] = {
		[DYN_ACCESS_FULL] = "Full Scan",
		[DYN_ACCESS_RANGES] = "Range Scan",
		[DYN_ACCESS_LOOKUPS] = "Lookup",
		[DYN_ACCESS_ONE_KEY] = "Lookup",
	};
	const DynKeySpec *spec = DynGetKeySpec(DynGetTableSearch(plan));
	const char *access = access_names[spec->access];

	if (es->format == EXPLAIN_FORMAT_TEXT)
		ExplainPropertyText(
			"Access", spec->backward ? psprintf("%s Backward", access) : access, es);
	else
	{
		ExplainPropertyText("Access", access, es);
		ExplainPropertyText("Scan Direction", spec->backward ? "Backward" : "Forward",
							es);
	}

	if (DynGetScanSpec(plan)->is_as_of)
		show_expression("As Of", llast(plan->fdw_exprs), plan, es);
	if (plan->fdw_recheck_quals != NIL)
		show_expression("Key Cond", make_ands_explicit(plan->fdw_recheck_quals), plan,
						es);
	if (es->analyze && counters != NULL)
		show_work(counters, es);
}
