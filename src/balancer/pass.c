/*
 * pass.c
 *	  One pass of the balancer over a database: it measures, plans and acts.
 *
 * Each step opens one table, unless somebody has locked it. A table that others have
 * changed since it was measured is left for the next pass.
 */
#include "postgres.h"

#include "access/relation.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "src/balancer/group.h"
#include "src/balancer/pass.h"
#include "src/balancer/planner.h"
#include "src/runtime/compat.h"
#include "src/runtime/settings.h"
#include "src/runtime/survey.h"
#include "src/table/options.h"
#include "src/table/table.h"
#include "src/tablet/pivots.h"
#include "src/tablet/reshard.h"

typedef struct Pass
{
	DynPassKind kind;
	DynStepRunner run_step;
	List *groups;
	List *members;
	List *entries;
} Pass;

/* A table, as it was measured. */
typedef struct Member
{
	Oid relid;
	const DynGroup *group; /* NULL if it takes no part */
	DynModelTable model;

	/* What it must still have. The serial follows our own actions. */
	uint64 storage_id;
	uint64 shard_serial;
} Member;

typedef struct Step
{
	Pass *pass;
	Member *member;
	void (*work)(struct Step *step, const DynTable *table, DynTablet *tablet);
	DynTabletAction *action; /* NULL if it only reads */
	int old_index;
	bool is_done;
} Step;

static void
ask_for_pass(const Pass *pass, TimestampTz when)
{
	if (pass->kind == DYN_PASS_SCHEDULED && when != DT_NOEND)
		DynRequestVisit(DYN_VISIT_BALANCE, MyDatabaseId, when);
}

static void
visit_table(void *arg)
{
	Step *step = arg;
	Oid relid = step->member->relid;
	LOCKMODE lock_mode = step->action != NULL ? RowExclusiveLock : AccessShareLock;
	Oid storage_id;

	if (!ConditionalLockRelationOid(relid, AccessShareLock))
		return;
	storage_id = DynStorageOfTable(relid);
	if (OidIsValid(storage_id) && ConditionalLockRelationOid(storage_id, lock_mode))
	{
		Relation rel = relation_open(relid, NoLock);
		DynTable *table = DynTableOpen(rel, NoLock);

		step->work(step, table, DynTabletOpen(table->storage, &table->options));
		DynTableClose(table);
		relation_close(rel, NoLock);
		UnlockRelationOid(storage_id, lock_mode);
	}
	UnlockRelationOid(relid, AccessShareLock);
}

static bool
take_step(Pass *pass, Step *step)
{
	CHECK_FOR_INTERRUPTS();
	step->pass = pass;
	pass->run_step(visit_table, step);
	if (!step->is_done)
		ask_for_pass(pass, GetCurrentTimestamp());
	return step->is_done;
}

/* The owner's choice stands for a period, to gather some load. */
static bool
was_just_placed(const Pass *pass, const DynTablet *tablet)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz placed = tablet->ref.mount->placed_at;

	if (pass->kind != DYN_PASS_SCHEDULED || placed > now ||
		TimestampDifferenceExceeds(placed, now, dyn_balancer_period_ms))
		return false;
	ask_for_pass(pass, now);
	return true;
}

static void
measure(Step *step, const DynTable *table, DynTablet *tablet)
{
	Member *member = step->member;
	bool is_owned = DynOwnsRelation(member->relid);
	const DynGroup *group;
	DynShardStatus *shards;
	DynTableOptions options;
	bool may_change;
	int count;

	DynParseOptions(GetForeignTable(member->relid)->options, &options);
	group = DynFindGroup(step->pass->groups, options.balancer.group);
	step->is_done = true;
	if (group == NULL && is_owned)
		DynReportMissingGroup(options.balancer.group,
							  RelationGetRelationName(table->rel));
	if (group == NULL)
		return;

	count = DynDescribeShards(tablet, &shards);
	may_change = is_owned && table->options.state == DYN_MOUNTED &&
				 !was_just_placed(step->pass, tablet);
	member->model = (DynModelTable){
		.may_reshard =
			may_change && options.balancer.enable_reshard && table->schema->nkeys > 0,
		.may_move = may_change && options.balancer.enable_move,
		.min_size = (double) options.balancer.min_size,
		.desired_size = (double) options.balancer.desired_size,
		.max_size = (double) options.balancer.max_size,
		.desired_count = options.balancer.desired_count,
		.min_count = Max(table->options.tablet_count, options.balancer.desired_count),
		.max_count = DYN_MAX_SHARDS,
		.ntablets = count,
		.tablets = palloc(count * sizeof(DynModelTablet))};
	for (int i = 0; i < count; i++)
		member->model.tablets[i] = (DynModelTablet){
			shards[i].cell,
			(double) (shards[i].uncompressed_bytes + shards[i].memory_bytes),
			DynGroupLoad(group, &shards[i])};
	member->storage_id = tablet->storage.id;
	member->shard_serial = tablet->storage.manifest->shard_serial;
	member->group = group;
	pfree(shards);
}

static bool
is_unchanged(const Member *member, const DynTablet *tablet)
{
	return tablet->storage.id == member->storage_id &&
		   tablet->storage.manifest->shard_serial == member->shard_serial;
}

static void
sample(Step *step, const DynTable *table, DynTablet *tablet)
{
	DynTabletAction *split = step->action;
	DynSlice *pivots = palloc(sizeof(DynSlice));

	DynLockShards(tablet);
	if (is_unchanged(step->member, tablet))
	{
		split->pieces = 1 + (split->kind == DYN_ACTION_SPLIT_BY_LOAD
								 ? DynPivotByLoad(tablet, step->old_index, pivots)
								 : DynPivotsBySize(tablet, step->old_index, 1,
												   split->pieces, &pivots));
		split->pivots = pivots;
		step->is_done = true;
	}
	DynUnlockShards(tablet);
}

/* The pass has just the members of one group. */
static void
find_pivots(DynTabletAction *split, int old_index, void *arg)
{
	Pass *pass = arg;
	Step step = {.member = list_nth(pass->members, split->table),
				 .work = sample,
				 .action = split,
				 .old_index = old_index};

	if (!take_step(pass, &step))
		split->pieces = 1;
}

static void
act(Step *step, const DynTable *table, DynTablet *tablet)
{
	const DynTabletAction *action = step->action;
	bool is_move = action->kind == DYN_ACTION_MOVE;

	if (!is_move)
		DynLockShards(tablet);
	if (is_unchanged(step->member, tablet))
	{
		if (!is_move)
			DynReshard(tablet, action->tablet, action->count, action->pivots,
					   action->pieces - 1);
		step->is_done =
			!is_move ||
			DynMoveShard(tablet, tablet->storage.manifest->shards[action->tablet].id,
						 action->target_cell);

		/* One for each new shard, or for the move. Any more are somebody else's. */
		step->member->shard_serial += action->pieces;
	}
	if (!is_move)
		DynUnlockShards(tablet);
}

static void
carry_out(Pass *pass, const DynGroup *group, DynTabletAction *action)
{
	Member *member = list_nth(pass->members, action->table);
	Step step = {.member = member, .work = act, .action = action};
	DynBalancerEntry *entry;

	/* The table's later actions count on this one. */
	if (pass->kind != DYN_PASS_DRY_RUN && !take_step(pass, &step))
	{
		member->storage_id = 0;
		return;
	}

	entry = palloc(sizeof(DynBalancerEntry));
	*entry = (DynBalancerEntry){GetCurrentTimestamp(), MyDatabaseId, member->relid,
								.action = *action};
	entry->action.pivots = NULL;
	namestrcpy(&entry->group, group->name);
	pass->entries = lappend(pass->entries, entry);
	if (pass->kind != DYN_PASS_DRY_RUN)
		DynRecordAction(entry);
	ask_for_pass(pass, entry->time);
}

/* By the default metric, the cells also carry indexes, other groups and other databases.
 */
static double *
find_outside_loads(const DynGroup *group, const DynModel *model)
{
	double *loads = palloc0(model->ncells * sizeof(double));
	DynCellUsage cells[DYN_MAX_CELLS];

	if (!DynGroupSharesCells(group))
		return loads;
	DynMeasureCells(cells);
	for (int cell = 0; cell < model->ncells; cell++)
		loads[cell] = cells[cell].load.rates[DYN_METRIC_BYTES_WRITTEN][DYN_WINDOW_10M];
	for (const DynModelTable *table = model->tables;
		 table < model->tables + model->ntables; table++)
	{
		for (const DynModelTablet *tablet = table->tablets;
			 tablet < table->tablets + table->ntablets; tablet++)
			loads[tablet->cell] = Max(loads[tablet->cell] - tablet->load, 0);
	}
	return loads;
}

static void
balance_group(Pass *pass, const DynGroup *group, const List *measured)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz opening =
		pass->kind == DYN_PASS_SCHEDULED ? DynGroupNextOpening(group, now) : now;
	DynModel model = {.ncells = dyn_cells,
					  .is_load_divisible = DynGroupFollowsTraffic(group),
					  .tables = palloc(list_length(measured) * sizeof(DynModelTable))};
	DynTabletAction *actions = palloc(group->max_actions * sizeof(DynTabletAction));
	ListCell *cell;
	int count;

	if (opening > now)
	{
		ask_for_pass(pass, opening);
		return;
	}

	pass->members = NIL;
	foreach (cell, measured)
	{
		Member *member = lfirst(cell);

		if (member->group != group)
			continue;
		pass->members = lappend(pass->members, member);
		model.tables[model.ntables++] = member->model;
	}
	model.outside_loads = find_outside_loads(group, &model);

	count = DynPlanPass(&model, find_pivots, pass, actions, group->max_actions);
	for (int i = 0; i < count; i++)
		carry_out(pass, group, &actions[i]);
}

static void
list_members(void *arg)
{
	Pass *pass = arg;
	List *tables = DynListTables();
	ListCell *cell;

	if (tables != NIL)
		pass->groups = DynReadGroups();
	foreach (cell, tables)
	{
		Member *member = palloc0(sizeof(Member));

		member->relid = lfirst_oid(cell);
		pass->members = lappend(pass->members, member);
	}
}

List *
DynBalance(DynPassKind kind, DynStepRunner run_step)
{
	Pass pass = {.kind = kind, .run_step = run_step};
	const List *measured;
	ListCell *cell;

	run_step(list_members, &pass);
	measured = pass.members;
	foreach (cell, measured)
		(void) take_step(&pass, &(Step){.member = lfirst(cell), .work = measure});
	foreach (cell, pass.groups)
		balance_group(&pass, lfirst(cell), measured);
	return pass.entries;
}
