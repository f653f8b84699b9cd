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
#include "utils/builtins.h"
#include "utils/lsyscache.h"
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
show_counters(const char *prefix, const char *title, const Counter *counters, int count,
			  ExplainState *es)
{
	StringInfoData line;

	initStringInfo(&line);
	for (int i = 0; i < count; i++)
	{
		if (es->format != EXPLAIN_FORMAT_TEXT)
			ExplainPropertyUInteger(psprintf("%s%s", prefix, counters[i].property), NULL,
									counters[i].value, es);
		else if (counters[i].value > 0)
			appendStringInfo(&line, "%s%s=" UINT64_FORMAT, line.len > 0 ? " " : "",
							 counters[i].label, counters[i].value);
	}
	if (line.len > 0)
		ExplainPropertyText(psprintf("%s%s", prefix, title), line.data, es);
}

static void
show_work(const char *prefix, const DynScanCounters *counters, ExplainState *es)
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
	const uint64 *counts = reads->strides.strides;
	const Counter strides[] = {
		{"Strides Read", "read", counts[DYN_NOT_EXCLUDED]},
		{"Strides Batched", "batched", reads->batches},
		{"Strides Answered by Statistics", "statistics",
		 counters->aggregates.strides_by_statistics},
	};
	const Counter skips[] = {
		{"Strides Skipped by Chunk Statistics", "chunk", counts[DYN_EXCLUDED_BY_CHUNK]},
		{"Strides Skipped by Stripe Statistics", "stripe",
		 counts[DYN_EXCLUDED_BY_STRIPE]},
		{"Strides Skipped by Stride Statistics", "stride",
		 counts[DYN_EXCLUDED_BY_STRIDE]},
		{"Strides Skipped by Bloom Filter", "bloom",
		 counts[DYN_EXCLUDED_BY_BLOOM_FILTER]},
		{"Strides Skipped by Vector Filter", "vector", counts[DYN_EXCLUDED_BY_FILTER]},
	};
	const Counter vectors[] = {
		{"Rows Removed by Vector Filter", "removed", reads->strides.filtered_rows},
	};
	const Counter groups[] = {
		{"Groups Discarded", "discarded", counters->aggregates.discarded_groups},
		{"Group Flushes", "flushes", counters->aggregates.early_flushes},
	};
	const Counter hunks[] = {
		{"Hunks Read", "read", reads->hunks_read},
	};

	show_counters(prefix, "Key Searches", searches, lengthof(searches), es);
	show_counters(prefix, "Dynamic Stores", stores, lengthof(stores), es);
	show_counters(prefix, "Chunks", chunks, lengthof(chunks), es);
	show_counters(prefix, "Chunk Blocks", blocks, lengthof(blocks), es);
	show_counters(prefix, "Strides", strides, lengthof(strides), es);
	show_counters(prefix, "Strides Skipped By", skips, lengthof(skips), es);
	show_counters(prefix, "Vector Filter", vectors, lengthof(vectors), es);
	show_counters(prefix, "Groups", groups, lengthof(groups), es);
	show_counters(prefix, "Hunks", hunks, lengthof(hunks), es);
}

static void
show_index_work(const DynIndexCounters *counters, ExplainState *es)
{
	const Counter use[] = {
		{"Entries Read", "entries", counters->entries},
		{"Fetch Batches", "batches", counters->batches},
		{"Fallbacks", "fallbacks", counters->fallbacks},
	};

	show_counters("Index ", "Use", use, lengthof(use), es);
	show_work("Index ", &counters->searches, es);
}

static void
show_indexes(const List *searches, ExplainState *es)
{
	List *indexes = NIL;
	List *names = NIL;
	ListCell *cell;

	foreach (cell, searches)
	{
		Oid index = DynGetKeySpec(lfirst(cell))->index;
		const char *name = get_rel_name(index);

		if (name == NULL || list_member_oid(indexes, index))
			continue;
		indexes = lappend_oid(indexes, index);
		names = lappend(
			names,
			pstrdup(es->format == EXPLAIN_FORMAT_TEXT ? quote_identifier(name) : name));
	}
	ExplainPropertyList("Index", names, es);
}

static void
show_access(DynScanMethod method, const DynKeySpec *spec, ExplainState *es)
{
	static const char *const table_names[] = {
		[DYN_ACCESS_FULL] = "Full Scan",
		[DYN_ACCESS_RANGES] = "Range Scan",
		[DYN_ACCESS_LOOKUPS] = "Lookup",
		[DYN_ACCESS_ONE_KEY] = "Lookup",
	};
	static const char *const index_names[] = {
		[DYN_SCAN_INDEX] = "Index Scan",
		[DYN_SCAN_INDEX_ONLY] = "Index Only Scan",
		[DYN_SCAN_UNION] = "Index Union",
	};
	const char *access =
		DynUsesIndex(method) ? index_names[method] : table_names[spec->access];

	if (es->format == EXPLAIN_FORMAT_TEXT)
		ExplainPropertyText(
			"Access", spec->backward ? psprintf("%s Backward", access) : access, es);
	else
	{
		ExplainPropertyText("Access", access, es);
		ExplainPropertyText("Scan Direction", spec->backward ? "Backward" : "Forward",
							es);
	}
}

void
DynExplainScan(ForeignScan *plan, const DynScanCounters *counters,
			   const DynIndexCounters *index_counters, ExplainState *es)
{
	const DynScanSpec *spec = DynGetScanSpec(plan);
	bool uses_index = DynUsesIndex(spec->method);

	show_access(spec->method, DynGetKeySpec(linitial(DynGetSearches(plan))), es);
	if (uses_index)
		show_indexes(DynGetSearches(plan), es);
	if (spec->is_as_of)
		show_expression("As Of", llast(plan->fdw_exprs), plan, es);
	if (plan->fdw_recheck_quals != NIL)
		show_expression(uses_index ? "Index Cond" : "Key Cond",
						make_ands_explicit(plan->fdw_recheck_quals), plan, es);
	if (spec->top_column != InvalidAttrNumber)
		ExplainPropertyInteger("Top Rows", NULL, spec->top.count, es);

	if (!es->analyze || counters == NULL)
		return;
	if (uses_index)
		show_index_work(index_counters, es);
	show_work("", counters, es);
}
