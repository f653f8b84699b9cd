/*
 * groups.h
 *	  Sorts the rows of a batch into numbered groups.
 *
 * Keys are compared by their bytes. So a group in SQL's sense may be several of these,
 * which the aggregation above puts together.
 */
#ifndef DYN_GROUPS_H
#define DYN_GROUPS_H

#include "src/vector/values.h"

/* The marked rows in [from, to) belong to one group. */
typedef struct DynGroupRun
{
	uint32 from;
	uint32 to;
	uint32 group;
} DynGroupRun;

/* Where the rows of a batch go: by runs or, if there are none, one by one. */
typedef struct DynPlacement
{
	DynBuffer runs;
	DynBuffer rows;
	DynBuffer groups; /* for each of "rows" */
} DynPlacement;

typedef struct DynGroups DynGroups;

/*
 * If the rows come sorted, only a row's predecessor is looked at. What the groups hold is
 * in "memory", after whose reset they must be forgotten.
 */
extern DynGroups *DynCreateGroups(int nkeys, const DynColumnShape *shapes, bool is_sorted,
								  MemoryContext memory);
extern void DynForgetGroups(DynGroups *groups);

/* Where there are no keys. */
extern void DynMakeOnlyGroup(DynGroups *groups);

extern uint32 DynCountGroups(const DynGroups *groups);

/* Fills in a group's keys, in the current memory context. */
extern void DynGetGroupKeys(const DynGroups *groups, uint32 group, Datum *values,
							bool *isnull);

extern void DynPlacementInit(DynPlacement *placement);
extern void DynClearPlacement(DynPlacement *placement);

/* Places all the marked rows. */
extern void DynPlaceRows(DynGroups *groups, const DynVector *const *keys,
						 const uint8 *marks, uint32 rows, DynPlacement *placement);

/* Sets "changes" to 1 for each row whose keys may differ from the last one's. Counts
 * them. */
extern uint32 DynFindChanges(const DynGroups *groups, const DynVector *const *keys,
							 uint32 rows, uint8 *changes);

/* Adds runs for the marked rows of a range. */
extern void DynPlaceRuns(DynGroups *groups, const DynVector *const *keys,
						 const uint8 *marks, const uint8 *changes, DynGroupRun range,
						 DynPlacement *placement);

#endif /* DYN_GROUPS_H */
