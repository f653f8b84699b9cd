/*
 * moves.h
 *	  Decides which tablets should change cells. Pure functions.
 */
#ifndef DYN_MOVES_H
#define DYN_MOVES_H

#include "src/balancer/model.h"

/* Nothing moves until the busiest cell has this many times the load of the idlest. */
#define DYN_MOVE_TRIGGER 1.1

/* After a move, the target has at most this share of what the source had before. */
#define DYN_MOVE_MARGIN 0.95

/* An array with the load of each cell. */
extern double *DynCellLoads(const DynModel *model);

/*
 * Again and again, makes in the model the move that most lowers the sum of the squared
 * cell loads. Returns the number of moves, at most "limit".
 */
extern int DynPlanMoves(DynModel *model, DynTabletAction *moves, int limit);

#endif /* DYN_MOVES_H */
