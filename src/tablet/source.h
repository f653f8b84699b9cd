/*
 * source.h
 *	  One store, as a range scan reads it: for each key, the newest version in view.
 */
#ifndef DYN_SOURCE_H
#define DYN_SOURCE_H

#include "src/tablet/batch.h"
#include "src/tablet/replay.h"

/* What the sources of one scan share. */
typedef struct DynScanPlan
{
	DynTablet *tablet;
	const DynView *view;
	DynReadStats *stats;
	DynKeyRange range;
	bool backward;
	const DynScope *scope; /* may be NULL */
	DynStoreList stores;
} DynScanPlan;

typedef struct DynSource
{
	/*
	 * Moves to the first key of the range, or from the current key to the next.
	 * DYN_CURSOR_GONE asks for the scan to be opened again.
	 */
	DynCursorStatus (*advance)(struct DynSource *self);

	/*
	 * Its bytes last until the next move. A row that the scope excludes is given as a
	 * tombstone, so that it still hides older versions.
	 */
	DynVersion version;
	bool is_excluded;
	bool is_incomplete; /* a row whose value awaits DynCompleteSource */

	/* No version that it yields is outside these. */
	DynTimestamp oldest;
	DynTimestamp newest;
	uint64 weight; /* of a run: the versions in its chunks within the range */

	const DynScanPlan *plan;
} DynSource;

/* A source keeps its buffers from one opening to the next. */
extern DynSource *DynCreateMemorySource(const DynScanPlan *plan);
extern void DynOpenMemorySource(DynSource *source, const DynMemtable *memtable);

extern DynSource *DynCreateRunSource(const DynScanPlan *plan);
extern void DynOpenRunSource(DynSource *source, const DynRun *run, DynAuthor author);

/* Reads the columns and hunks of the scope. False if the scan must be opened again. */
extern bool DynCompleteSource(DynSource *source);

/*
 * As "advance", for a source whose version is excluded. It may pass over other excluded
 * rows below the bound without reading them.
 */
extern DynCursorStatus DynSkipExcluded(DynSource *source, DynSlice bound);

/*
 * For a run source that goes forward: the end of the stride that it is in, unless that is
 * in no column chunk or has been declined.
 */
extern bool DynMayOpenBatch(DynSource *source, DynSlice *end);
extern void DynDeclineBatch(DynSource *source);

/* Takes the stride from the source's version on, or from the next. END if it declines. */
extern DynCursorStatus DynBatchFromSource(DynSource *source, DynColumnBatch *batch,
										  const DynView *view, bool with_current);

/* Opens the batch that follows one. After END, "advance" goes on from the end of that. */
extern DynCursorStatus DynFollowBatch(DynSource *source, DynColumnBatch *batch);

/* Has a scan in this direction left the range when it comes to this key? */
static inline bool
DynIsPastRange(const DynScanPlan *plan, DynSlice key)
{
	if (plan->backward)
		return DynSliceCompare(key, plan->range.lower) < 0;
	return !DynRangeEndsAfter(&plan->range, key);
}

#endif /* DYN_SOURCE_H */
