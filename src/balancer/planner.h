/*
 * planner.h
 *	  Decides one pass of the balancer over a group: reshards, then moves. Pure functions.
 */
#ifndef DYN_PLANNER_H
#define DYN_PLANNER_H

#include "src/balancer/model.h"

/* In multiples of the mean cell's load: a cell that moves leave above this is hot. */
#define DYN_HOT_CELL 1.15

/* Likewise: the least load that is split, and the most that a merge may add up to. */
#define DYN_SPLIT_LOAD 0.125
#define DYN_MERGE_LOAD 0.0625

/* How far a tablet's size may be, as a factor, from its share under a desired count. */
#define DYN_SIZE_BAND 1.9

#define DYN_MAX_PIECES 64

/*
 * Is asked about each split, with the index that the tablet had before the pass. May set
 * its pivots and lower its pieces, to 1 if the tablet cannot be cut.
 */
typedef void (*DynPivotFinder)(DynTabletAction *split, int old_index, void *arg);

/* Applies the actions to the model. Returns their number, at most "limit". */
extern int DynPlanPass(DynModel *model, DynPivotFinder find_pivots, void *arg,
					   DynTabletAction *actions, int limit);

#endif /* DYN_PLANNER_H */
