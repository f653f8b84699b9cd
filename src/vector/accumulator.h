/*
 * accumulator.h
 *	  Computes one aggregate for each group, as the state that a partial Agg would yield.
 */
#ifndef DYN_ACCUMULATOR_H
#define DYN_ACCUMULATOR_H

#include "src/vector/groups.h"
#include "src/vector/term.h"

typedef struct DynAccumulator DynAccumulator;

/* NULL for count(*). */
extern Expr *DynArgumentOf(const Aggref *aggregate);

extern bool DynCanAccumulate(const Aggref *aggregate);

/* Its states are in "memory", after whose reset they must be forgotten. */
extern DynAccumulator *DynCreateAccumulator(DynEvaluator *evaluator,
											const Aggref *aggregate,
											MemoryContext memory);
extern void DynForgetStates(DynAccumulator *self);

/* Takes in the marked rows. There are now so many groups. */
extern void DynAccumulate(DynAccumulator *self, DynInput *input, const uint8 *marks,
						  const DynPlacement *placement, uint32 ngroups);

/* Takes in all of a stride's so many rows for the only group, if their statistics tell.
 */
extern bool DynMayAccumulateStats(const DynAccumulator *self, const DynStride *stride,
								  uint32 rows);
extern void DynAccumulateStats(DynAccumulator *self, const DynStride *stride,
							   uint32 rows);

/* The aggregate's result, about. NaN if it is null or not known. */
extern double DynEstimateResult(const DynAccumulator *self, uint32 group);

/* Once for each group. The state is serialized, and in the current memory context. */
extern NullableDatum DynTakeState(DynAccumulator *self, uint32 group);

#endif /* DYN_ACCUMULATOR_H */
