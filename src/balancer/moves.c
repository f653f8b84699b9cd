/*
 * moves.c
 *	  Decides which tablets should change cells. Pure functions.
 *
 * Moving load w from a cell with load a to one with load b lowers the sum of squares by
 * 2w(a - b - w). So the best target is always the idlest cell.
 */
#include "postgres.h"

#include "src/balancer/moves.h"

/* A tablet with less than this share of the mean tablet's load is not worth an action. */
#define NEGLIGIBLE_SHARE 0.01

double *
DynCellLoads(const DynModel *model)
{
	double *loads = palloc(model->ncells * sizeof(double));

	memcpy(loads, model->outside_loads, model->ncells * sizeof(double));
	for (int t = 0; t < model->ntables; t++)
	{
		const DynModelTable *table = &model->tables[t];

		for (int i = 0; i < table->ntablets; i++)
			loads[table->tablets[i].cell] += table->tablets[i].load;
	}
	return loads;
}

static int
idlest_cell(const double *loads, int ncells)
{
	int idlest = 0;

	for (int cell = 1; cell < ncells; cell++)
	{
		if (loads[cell] < loads[idlest])
			idlest = cell;
	}
	return idlest;
}

static bool
is_uneven(const double *loads, int ncells)
{
	double trigger = DYN_MOVE_TRIGGER * loads[idlest_cell(loads, ncells)];

	for (int cell = 0; cell < ncells; cell++)
	{
		if (loads[cell] > trigger)
			return true;
	}
	return false;
}

static double
negligible_load(const DynModel *model, const double *loads)
{
	double total = 0;
	double ntablets = 0;

	for (int cell = 0; cell < model->ncells; cell++)
		total += loads[cell] - model->outside_loads[cell];
	for (int t = 0; t < model->ntables; t++)
		ntablets += model->tables[t].ntablets;
	return NEGLIGIBLE_SHARE * total / Max(ntablets, 1);
}

static bool
find_best_move(const DynModel *model, const double *loads, double negligible,
			   DynTabletAction *move)
{
	int target = idlest_cell(loads, model->ncells);
	double best_gain = 0;

	for (int t = 0; t < model->ntables; t++)
	{
		const DynModelTable *table = &model->tables[t];

		for (int i = 0; table->may_move && i < table->ntablets; i++)
		{
			const DynModelTablet *tablet = &table->tablets[i];
			double source_load = loads[tablet->cell];
			double raised_load = loads[target] + tablet->load;
			double gain = tablet->load * (source_load - raised_load);

			if (gain <= best_gain || tablet->load < negligible ||
				raised_load > DYN_MOVE_MARGIN * source_load)
				continue;
			best_gain = gain;
			*move = (DynTabletAction){.kind = DYN_ACTION_MOVE,
									  .table = t,
									  .tablet = i,
									  .count = 1,
									  .pieces = 1,
									  .before = *tablet,
									  .target_cell = target,
									  .source_load = source_load,
									  .target_load = loads[target]};
		}
	}
	return best_gain > 0;
}

int
DynPlanMoves(DynModel *model, DynTabletAction *moves, int limit)
{
	double *loads = DynCellLoads(model);
	double negligible = negligible_load(model, loads);
	bool is_triggered = is_uneven(loads, model->ncells);
	int count = 0;

	while (is_triggered && count < limit &&
		   find_best_move(model, loads, negligible, &moves[count]))
	{
		const DynTabletAction *move = &moves[count++];

		loads[move->before.cell] = Max(move->source_load - move->before.load, 0);
		loads[move->target_cell] += move->before.load;
		model->tables[move->table].tablets[move->tablet].cell = move->target_cell;
	}
	pfree(loads);
	return count;
}
