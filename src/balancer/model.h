/*
 * model.h
 *	  What the planner knows of one group of tables, and what it decides.
 */
#ifndef DYN_BALANCER_MODEL_H
#define DYN_BALANCER_MODEL_H

typedef struct DynModelTablet
{
	int cell;
	double size;
	double load;
} DynModelTablet;

typedef struct DynModelTable
{
	bool may_reshard;
	bool may_move;
	double min_size;
	double desired_size;
	double max_size;
	int desired_count; /* unless 0, it replaces the sizes */
	int min_count;	   /* only stops merges */
	int max_count;

	int ntablets;
	DynModelTablet *tablets; /* in key order; palloc'd, for a reshard replaces it */
} DynModelTable;

typedef struct DynModel
{
	int ncells;
	const double *outside_loads; /* of each cell, from tablets that are not here */
	bool is_load_divisible;		 /* would the halves of a tablet share its load? */
	int ntables;
	DynModelTable *tables;
} DynModel;

typedef enum DynTabletActionKind
{
	DYN_ACTION_MOVE,
	DYN_ACTION_SPLIT_BY_SIZE,
	DYN_ACTION_SPLIT_BY_LOAD,
	DYN_ACTION_MERGE
} DynTabletActionKind;

/* Turns "count" tablets into "pieces", on target_cell and the cells after it. */
typedef struct DynTabletAction
{
	DynTabletActionKind kind;
	int table;
	int tablet; /* the first one's index, once the earlier actions are done */
	int count;
	int pieces;
	int target_cell;
	DynModelTablet before; /* the tablets together */

	double limit;		/* the size or load that called for a reshard */
	double source_load; /* of the cells, before a move */
	double target_load;
	void *pivots; /* the pivot finder's own */
} DynTabletAction;

#endif /* DYN_BALANCER_MODEL_H */
