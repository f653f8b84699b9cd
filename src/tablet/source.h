/*
 * source.h
 *	  One store, as a range scan reads it: for each key, the newest version in view.
 */
#ifndef DYN_SOURCE_H
#define DYN_SOURCE_H

#include "src/tablet/replay.h"
#include "src/tablet/view.h"

/* What the sources of one scan share. */
typedef struct DynScanPlan
{
	DynTablet *tablet;
	const DynView *view;
	DynReadStats *stats;
	DynKeyRange range;
	bool backward;
	DynStoreList stores;
} DynScanPlan;

typedef struct DynSource
{
	/*
	 * Moves to the first key of the range, or from the current key to the next.
	 * DYN_CURSOR_GONE asks for the scan to be opened again.
	 */
	DynCursorStatus (*advance)(struct DynSource *self);

	DynVersion version; /* its bytes last until the next move */
	const DynScanPlan *plan;
} DynSource;

/* A source keeps its buffers from one opening to the next. */
extern DynSource *DynCreateMemorySource(const DynScanPlan *plan);
extern void DynOpenMemorySource(DynSource *source, const DynMemtable *memtable);

extern DynSource *DynCreateRunSource(const DynScanPlan *plan);
extern void DynOpenRunSource(DynSource *source, const DynRun *run, DynAuthor author);

/* Has a scan in this direction left the range when it comes to this key? */
static inline bool
DynIsPastRange(const DynScanPlan *plan, DynSlice key)
{
	if (plan->backward)
		return DynSliceCompare(key, plan->range.lower) < 0;
	return plan->range.upper.size > 0 && DynSliceCompare(key, plan->range.upper) >= 0;
}

#endif /* DYN_SOURCE_H */
