/*
 * planner.c
 *	  Decides one pass of the balancer over a group: reshards, then moves. Pure functions.
 *
 * No reshard calls for its opposite: a merge stays well below the size and the load at
 * which a tablet is split, and the pieces of a split together stay above them.
 */
#include "postgres.h"

#include <math.h>

#include "src/balancer/moves.h"
#include "src/balancer/planner.h"

/* A smaller tablet is not split for its load, unless min_size is lower still. */
#define SMALL_SIZE (64.0 * 1024)

/* A merged tablet has room to grow: it has at most this share of the maximum size. */
#define MERGE_HEADROOM 0.8

typedef struct Sizes
{
	double min;
	double desired;
	double max;
} Sizes;

typedef struct Pass
{
	DynModel *model;
	DynPivotFinder find_pivots;
	void *arg;
	DynTabletAction *actions;
	int nactions;
	int max_reshards;
	double mean_load; /* of a cell */
	bool **is_hot;	  /* by table and old index: should it be split for its load? */
} Pass;

static Sizes
sizes_of(const DynModelTable *table)
{
	double total = 0;
	double desired;

	if (table->desired_count == 0)
		return (Sizes){table->min_size, table->desired_size, table->max_size};

	for (int i = 0; i < table->ntablets; i++)
		total += table->tablets[i].size;
	desired = Max(total / table->desired_count, 1);
	return (Sizes){desired / DYN_SIZE_BAND, desired, desired * DYN_SIZE_BAND};
}

static double
mean_cell_load(const DynModel *model)
{
	double *loads = DynCellLoads(model);
	double total = 0;

	for (int cell = 0; cell < model->ncells; cell++)
		total += loads[cell];
	pfree(loads);
	return total / model->ncells;
}

/*
 * Tries moves alone, and marks the tablets that keep a cell hot in spite of them. Leaves
 * the model as it was, and returns the number of moves.
 */
static int
find_hot_tablets(Pass *pass, int limit)
{
	DynModel *model = pass->model;
	int nmoves = DynPlanMoves(model, pass->actions, limit);
	double *loads = DynCellLoads(model);
	bool splits_load = model->is_load_divisible && nmoves < limit;

	pass->is_hot = palloc(model->ntables * sizeof(bool *));
	for (int t = 0; t < model->ntables; t++)
	{
		const DynModelTable *table = &model->tables[t];

		pass->is_hot[t] = palloc(table->ntablets * sizeof(bool));
		for (int i = 0; i < table->ntablets; i++)
		{
			const DynModelTablet *tablet = &table->tablets[i];

			pass->is_hot[t][i] = splits_load && table->may_move &&
								 loads[tablet->cell] > DYN_HOT_CELL * pass->mean_load &&
								 tablet->load > DYN_SPLIT_LOAD * pass->mean_load &&
								 tablet->size >= Min(table->min_size, SMALL_SIZE);
		}
	}
	pfree(loads);

	for (int i = nmoves - 1; i >= 0; i--)
	{
		const DynTabletAction *move = &pass->actions[i];

		model->tables[move->table].tablets[move->tablet].cell = move->before.cell;
	}
	return nmoves;
}

/* "spare" is the number of tablets that the table may gain. */
static void
consider_split(const Pass *pass, const Sizes *sizes, int old_index, int spare,
			   DynTabletAction *action)
{
	if (action->before.size > sizes->max)
	{
		double pieces = rint(action->before.size / sizes->desired);

		action->kind = DYN_ACTION_SPLIT_BY_SIZE;
		action->pieces = (int) Min(Max(pieces, 2), DYN_MAX_PIECES);
		action->limit = sizes->max;
	}
	else if (pass->is_hot[action->table][old_index])
	{
		action->kind = DYN_ACTION_SPLIT_BY_LOAD;
		action->pieces = 2;
		action->limit = pass->mean_load;
	}
	action->pieces = Min(action->pieces, 1 + Max(spare, 0));
	if (action->pieces > 1)
		pass->find_pivots(action, old_index, pass->arg);
}

/* "spare" is the number of tablets that the table may lose. */
static void
consider_merge(const Pass *pass, const Sizes *sizes, int old_index, int spare,
			   DynTabletAction *action)
{
	const DynModelTable *table = &pass->model->tables[action->table];
	DynModelTablet *merged = &action->before;

	action->kind = DYN_ACTION_MERGE;
	action->limit = sizes->min;
	while (action->count <= spare && old_index + action->count < table->ntablets)
	{
		const DynModelTablet *next = &table->tablets[old_index + action->count];
		double size = merged->size + next->size;
		bool has_small_part = Min(merged->size, next->size) < sizes->min;

		/* Only a tablet that is still too small may go past the desired size. */
		if (!has_small_part || size > MERGE_HEADROOM * sizes->max ||
			(action->count > 1 && merged->size >= sizes->min && size > sizes->desired))
			break;
		if (pass->model->is_load_divisible &&
			merged->load + next->load > DYN_MERGE_LOAD * pass->mean_load)
			break;
		merged->size = size;
		merged->load += next->load;
		action->count++;
	}
}

static void
plan_reshards(Pass *pass, int table_number)
{
	DynModelTable *table = &pass->model->tables[table_number];
	Sizes sizes = sizes_of(table);
	int total = table->ntablets;
	int capacity = total;
	DynModelTablet *tablets = palloc(capacity * sizeof(DynModelTablet));
	int count = 0;

	for (int old = 0; old < table->ntablets;)
	{
		DynTabletAction action = {.table = table_number,
								  .tablet = count,
								  .count = 1,
								  .pieces = 1,
								  .before = table->tablets[old],
								  .target_cell = table->tablets[old].cell};

		if (pass->nactions < pass->max_reshards)
		{
			consider_split(pass, &sizes, old, table->max_count - total, &action);
			if (action.pieces == 1)
				consider_merge(pass, &sizes, old, total - table->min_count, &action);
		}
		if (action.pieces != action.count)
			pass->actions[pass->nactions++] = action;

		total += action.pieces - action.count;
		if (total > capacity)
		{
			capacity = 2 * total;
			tablets = repalloc(tablets, capacity * sizeof(DynModelTablet));
		}
		for (int i = 0; i < action.pieces; i++)
			tablets[count++] = (DynModelTablet){
				(action.target_cell + i) % pass->model->ncells,
				action.before.size / action.pieces, action.before.load / action.pieces};
		old += action.count;
	}
	pfree(table->tablets);
	table->tablets = tablets;
	table->ntablets = count;
}

int
DynPlanPass(DynModel *model, DynPivotFinder find_pivots, void *arg,
			DynTabletAction *actions, int limit)
{
	Pass pass = {.model = model,
				 .find_pivots = find_pivots,
				 .arg = arg,
				 .actions = actions,
				 .mean_load = mean_cell_load(model)};
	int nmoves = find_hot_tablets(&pass, limit);

	/* Each kind of action is sure of half of the limit. */
	pass.max_reshards = limit - Min(nmoves, limit / 2);
	for (int t = 0; t < model->ntables; t++)
	{
		if (model->tables[t].may_reshard)
			plan_reshards(&pass, t);
		pfree(pass.is_hot[t]);
	}
	pfree(pass.is_hot);

	return pass.nactions +
		   DynPlanMoves(model, actions + pass.nactions, limit - pass.nactions);
}
