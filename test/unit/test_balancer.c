/*
 * test_balancer.c
 *	  Properties of the balancer's plans.
 */
#include "postgres.h"

#include <math.h>

#include "src/balancer/moves.h"
#include "src/balancer/planner.h"
#include "test/unit/support/unit.h"

#define MB (1024.0 * 1024)
#define MAX_ACTIONS 400
#define MAX_TABLETS 200
#define ROUNDING 1e-9

static DynTabletAction actions[MAX_ACTIONS];

static int
random_between(int low, int high)
{
	return low + (int) UnitRandomBelow(high - low + 1);
}

/* Often zero, and otherwise spread over six powers of ten. */
static double
random_amount(double unit)
{
	return random_between(0, 4) == 0 ? 0 : unit * pow(10, random_between(0, 600) / 100.0);
}

static DynModelTable
plain_table(int ntablets)
{
	return (DynModelTable){.may_reshard = true,
						   .may_move = true,
						   .min_size = 128 * MB,
						   .desired_size = 1024 * MB,
						   .max_size = 2048 * MB,
						   .min_count = 1,
						   .max_count = MAX_TABLETS,
						   .ntablets = ntablets,
						   .tablets = palloc0(ntablets * sizeof(DynModelTablet))};
}

static DynModel
model_of(DynModelTable *table, int ncells)
{
	return (DynModel){ncells, palloc0(ncells * sizeof(double)), true, 1, table};
}

static DynModel
random_model(void)
{
	DynModel model = {.ncells = random_between(1, 8),
					  .is_load_divisible = random_between(0, 3) > 0,
					  .ntables = random_between(0, 5)};
	double *outside_loads = palloc0(model.ncells * sizeof(double));

	for (int cell = random_between(0, 2 * model.ncells); cell < model.ncells; cell++)
		outside_loads[cell] = random_amount(1);
	model.outside_loads = outside_loads;

	model.tables = palloc(model.ntables * sizeof(DynModelTable));
	for (int t = 0; t < model.ntables; t++)
	{
		DynModelTable *table = &model.tables[t];

		*table = plain_table(random_between(1, 12));
		table->may_reshard = random_between(0, 4) > 0;
		table->may_move = random_between(0, 4) > 0;
		table->min_size = random_between(0, 800) * MB;
		table->desired_count = Max(random_between(-40, 20), 0);
		table->min_count = Max(random_between(-5, 8), 1);
		table->max_count = random_between(0, 3) > 0 ? MAX_TABLETS : random_between(1, 20);
		for (int i = 0; i < table->ntablets; i++)
			table->tablets[i] =
				(DynModelTablet){random_between(0, model.ncells - 1),
								 random_amount(MB / 100), random_amount(1)};
	}
	return model;
}

static DynModel
copy_model(const DynModel *model)
{
	DynModel copy = *model;

	copy.tables = palloc(model->ntables * sizeof(DynModelTable));
	for (int t = 0; t < model->ntables; t++)
	{
		copy.tables[t] = model->tables[t];
		copy.tables[t].tablets = palloc(MAX_TABLETS * sizeof(DynModelTablet));
		memcpy(copy.tables[t].tablets, model->tables[t].tablets,
			   model->tables[t].ntablets * sizeof(DynModelTablet));
	}
	return copy;
}

static double
sum_of_squares(const DynModel *model)
{
	double *loads = DynCellLoads(model);
	double sum = 0;

	for (int cell = 0; cell < model->ncells; cell++)
		sum += loads[cell] * loads[cell];
	pfree(loads);
	return sum;
}

static double
peak_to_mean(const DynModel *model)
{
	const double *loads = DynCellLoads(model);
	double peak = 0;
	double total = 0;

	for (int cell = 0; cell < model->ncells; cell++)
	{
		peak = Max(peak, loads[cell]);
		total += loads[cell];
	}
	return peak * model->ncells / total;
}

static void
cut_anywhere(DynTabletAction *split, int old_index, void *arg)
{
}

static void
cut_nowhere(DynTabletAction *split, int old_index, void *arg)
{
	split->pieces = 1;
}

static int
run_pass(DynModel *model, int limit)
{
	return DynPlanPass(model, cut_anywhere, NULL, actions, limit);
}

static void
settle(DynModel *model, int limit, int max_passes)
{
	while (run_pass(model, limit) > 0)
		CHECK(--max_passes > 0);
}

/* Tries every move of every tablet that is not negligible by any measure. */
static double
least_sum_after_a_move(DynModel *model)
{
	const double *loads = DynCellLoads(model);
	double least = sum_of_squares(model);
	double heaviest = 0;

	for (int cell = 0; cell < model->ncells; cell++)
		heaviest = Max(heaviest, loads[cell]);
	for (int t = 0; t < model->ntables; t++)
	{
		for (int i = 0; model->tables[t].may_move && i < model->tables[t].ntablets; i++)
		{
			DynModelTablet *tablet = &model->tables[t].tablets[i];
			int home = tablet->cell;

			for (int cell = 0; cell < model->ncells; cell++)
			{
				tablet->cell = cell;
				if (tablet->load >= heaviest / 100 &&
					loads[cell] + tablet->load <= DYN_MOVE_MARGIN * loads[home])
					least = fmin(least, sum_of_squares(model));
			}
			tablet->cell = home;
		}
	}
	return least;
}

static void
each_move_lowers_the_sum_of_squares_most(void)
{
	int total = 0;

	for (int round = 0; round < 500; round++)
	{
		DynModel model = random_model();
		DynModel replay = copy_model(&model);
		int count = DynPlanMoves(&model, actions, MAX_ACTIONS);

		for (const DynTabletAction *move = actions; move < actions + count; move++)
		{
			double before = sum_of_squares(&replay);
			double least = least_sum_after_a_move(&replay);

			replay.tables[move->table].tablets[move->tablet].cell = move->target_cell;
			CHECK(sum_of_squares(&replay) < before);
			CHECK(sum_of_squares(&replay) <= least * (1 + ROUNDING));
		}
		CHECK(count < MAX_ACTIONS && DynPlanMoves(&model, actions, MAX_ACTIONS) == 0);
		total += count;
	}
	CHECK(total > 500);
}

static void
replay_action(DynModel *model, const DynTabletAction *action)
{
	DynModelTable *table = &model->tables[action->table];
	DynModelTablet *first = &table->tablets[action->tablet];
	int following = table->ntablets - action->tablet - action->count;
	DynModelTablet piece = {action->target_cell, 0, 0};

	CHECK(action->kind == DYN_ACTION_MOVE ? table->may_move : table->may_reshard);
	CHECK(action->tablet >= 0 && following >= 0 && first->cell == action->before.cell);
	CHECK(action->pieces <= DYN_MAX_PIECES);
	CHECK(action->kind != DYN_ACTION_SPLIT_BY_LOAD || model->is_load_divisible);

	table->ntablets += action->pieces - action->count;
	CHECK(action->pieces <= action->count || table->ntablets <= table->max_count);
	CHECK(action->pieces >= action->count || table->ntablets >= table->min_count);

	for (int i = 0; i < action->count; i++)
	{
		piece.size += first[i].size / action->pieces;
		piece.load += first[i].load / action->pieces;
	}
	memmove(first + action->pieces, first + action->count, following * sizeof(piece));
	for (int i = 0; i < action->pieces; i++)
	{
		first[i] = piece;
		piece.cell = (piece.cell + 1) % model->ncells;
	}
}

static void
plans_respect_limits_and_can_be_followed(void)
{
	int seen[DYN_ACTION_MERGE + 1] = {0};

	for (int round = 0; round < 2000; round++)
	{
		DynModel model = random_model();
		DynModel replay = copy_model(&model);
		int limit = random_between(1, 30);
		int count = run_pass(&model, limit);

		CHECK(count <= limit);
		for (int i = 0; i < count; i++)
		{
			replay_action(&replay, &actions[i]);
			seen[actions[i].kind]++;
		}
		for (int t = 0; t < model.ntables; t++)
			CHECK(replay.tables[t].ntablets == model.tables[t].ntablets);
		CHECK(sum_of_squares(&replay) == sum_of_squares(&model));
	}
	for (size_t kind = 0; kind < lengthof(seen); kind++)
		CHECK(seen[kind] > 100);
}

static void
passes_settle_with_no_tablet_too_large(void)
{
	for (int round = 0; round < 1000; round++)
	{
		DynModel model = random_model();

		settle(&model, random_between(1, 50), 500);
		for (const DynModelTable *table = model.tables;
			 table < model.tables + model.ntables; table++)
		{
			if (!table->may_reshard || table->desired_count > 0 ||
				table->ntablets >= table->max_count)
				continue;
			for (int i = 0; i < table->ntablets; i++)
				CHECK(table->tablets[i].size <= table->max_size);
		}
	}
}

static void
a_hot_tablet_is_spread_and_noise_moves_nothing(void)
{
	for (int ncells = 2; ncells <= 16; ncells++)
	{
		DynModelTable table = plain_table(20);
		DynModel model = model_of(&table, ncells);
		DynModel settled;

		for (int i = 0; i < table.ntablets; i++)
			table.tablets[i] = (DynModelTablet){0, 500 * MB, i == 7 ? 90 : 10.0 / 19};
		settle(&model, 50, 20);
		CHECK(peak_to_mean(&model) <= DYN_HOT_CELL);

		/* Noise may tip what stood at a threshold, but must not keep tablets moving. */
		settled = copy_model(&model);
		for (int round = 0, busy_rounds = 0; round < 100; round++)
		{
			for (int i = 0; i < table.ntablets; i++)
				table.tablets[i].load =
					settled.tables->tablets[i].load * random_between(990, 1010) / 1000;
			busy_rounds += DynPlanMoves(&model, actions, MAX_ACTIONS) > 0;
			CHECK(busy_rounds <= 3);
		}
	}
}

static void
a_desired_count_is_approached_from_both_sides(void)
{
	for (int desired = 1; desired <= 40; desired++)
	{
		for (int start = 1; start <= MAX_TABLETS; start += MAX_TABLETS - 1)
		{
			DynModelTable table = plain_table(start);
			DynModel model = model_of(&table, 2);

			table.desired_count = desired;
			for (int i = 0; i < start; i++)
				table.tablets[i].size = 1000 * MB / start;
			settle(&model, 50, 10);
			CHECK(start > 1 ? abs(table.ntablets - desired) <= desired / 4
							: table.ntablets == desired);
		}
	}
}

static void
only_neighbours_small_by_size_and_load_merge(void)
{
	DynModelTable table = plain_table(6);
	DynModel model = model_of(&table, 1);
	const DynModelTablet tablets[] = {{0, MB, 100},		{0, MB, 100}, {0, 500 * MB, 0},
									  {0, 500 * MB, 0}, {0, MB, 1},	  {0, MB, 1}};

	memcpy(table.tablets, tablets, sizeof(tablets));
	CHECK(run_pass(&model, 50) == 1);
	CHECK(actions->kind == DYN_ACTION_MERGE && actions->tablet == 3 &&
		  actions->count == 3);
}

static void
a_tablet_of_one_key_is_left_alone(void)
{
	DynModelTable table = plain_table(1);
	DynModel model = model_of(&table, 4);

	table.tablets[0] = (DynModelTablet){2, 5000 * MB, 100};
	CHECK(DynPlanPass(&model, cut_nowhere, NULL, actions, 50) == 0);
}

static void
outside_load_pushes_tablets_away(void)
{
	DynModelTable table = plain_table(1);
	DynModel model = model_of(&table, 3);

	model.outside_loads = (double[]){100, 100, 0};
	table.tablets[0].load = 100;
	CHECK(run_pass(&model, 50) == 1 && table.tablets[0].cell == 2);
}

int
main(void)
{
	RUN(each_move_lowers_the_sum_of_squares_most);
	RUN(plans_respect_limits_and_can_be_followed);
	RUN(passes_settle_with_no_tablet_too_large);
	RUN(a_hot_tablet_is_spread_and_noise_moves_nothing);
	RUN(a_desired_count_is_approached_from_both_sides);
	RUN(only_neighbours_small_by_size_and_load_merge);
	RUN(a_tablet_of_one_key_is_left_alone);
	RUN(outside_load_pushes_tablets_away);
	return UnitFinish();
}
