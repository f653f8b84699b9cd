/*
 * planner.c
 *	  Prints the milliseconds that the balancer takes to plan for a large installation.
 */
#include "postgres.h"

#include <math.h>

#include "portability/instr_time.h"

#include "src/balancer/planner.h"
#include "test/unit/support/unit.h"

#define CELLS 100
#define TABLES 100
#define TABLETS 100
#define MAX_ACTIONS 2000

static void
accept_split(DynTabletAction *split, int old_index, void *arg)
{
}

/* All tablets start on a tenth of the cells, so the plan takes every action allowed. */
int
main(void)
{
	static DynTabletAction actions[MAX_ACTIONS];
	static DynModelTable tables[TABLES];
	static const double outside_loads[CELLS];
	DynModel model = {CELLS, outside_loads, true, TABLES, tables};
	instr_time start;
	instr_time end;
	int count;

	for (DynModelTable *table = tables; table < tables + TABLES; table++)
	{
		*table = (DynModelTable){.may_reshard = true,
								 .may_move = true,
								 .min_size = 1,
								 .desired_size = 2,
								 .max_size = 4,
								 .min_count = 1,
								 .max_count = TABLETS,
								 .ntablets = TABLETS,
								 .tablets = palloc(TABLETS * sizeof(DynModelTablet))};
		for (int i = 0; i < TABLETS; i++)
			table->tablets[i] = (DynModelTablet){
				i % (CELLS / 10), 2, pow(1.005, (double) UnitRandomBelow(1000))};
	}

	INSTR_TIME_SET_CURRENT(start);
	count = DynPlanPass(&model, accept_split, NULL, actions, MAX_ACTIONS);
	INSTR_TIME_SET_CURRENT(end);
	INSTR_TIME_SUBTRACT(end, start);
	printf("%.1f\n", INSTR_TIME_GET_MILLISEC(end));
	return count == MAX_ACTIONS ? 0 : 1;
}
