/*
 * load.h
 *	  What each shard is asked to do: counters, their rates, and a sample of the keys.
 *
 * It is kept in shared memory for as long as the table is mounted.
 */
#ifndef DYN_LOAD_H
#define DYN_LOAD_H

#include "src/tablet/tablet.h"

/* Each kind of access has a count, and its bytes come next. */
typedef enum DynMetric
{
	DYN_METRIC_ROWS_WRITTEN,
	DYN_METRIC_BYTES_WRITTEN,
	DYN_METRIC_ROWS_LOOKED_UP,
	DYN_METRIC_BYTES_LOOKED_UP,
	DYN_METRIC_ROWS_SCANNED,
	DYN_METRIC_BYTES_SCANNED,
	DYN_METRIC_CPU_MICROSECONDS,
	DYN_METRIC_COMPACTED_BYTES,
	DYN_METRIC_COUNT
} DynMetric;

typedef enum DynWindow
{
	DYN_WINDOW_10M,
	DYN_WINDOW_1H,
	DYN_WINDOW_COUNT
} DynWindow;

typedef struct DynLoad
{
	uint64 totals[DYN_METRIC_COUNT];
	double rates[DYN_METRIC_COUNT][DYN_WINDOW_COUNT]; /* per second */
} DynLoad;

typedef struct DynCellUsage
{
	uint64 memory_bytes; /* of dynamic stores, in all databases */
	int flushes_due;
	int compactions_due;
	DynLoad load; /* rates alone */
} DynCellUsage;

extern void DynLoadInit(void);

/* These take no lock once the backend knows the shards. DynPublishCounts must follow. */
extern void DynCountWrite(DynTablet *tablet, const DynVersion *version,
						  bool is_journaled);
extern void DynCountScanned(DynTablet *tablet, DynSlice key, uint64 rows, uint64 bytes);
extern uint64 DynStartLookup(void);
extern void DynCountLookup(DynTablet *tablet, DynSlice key, size_t bytes, uint64 start);
extern void DynPublishCounts(const DynTablet *tablet);

extern void DynCountInShard(DynTablet *tablet, int index, DynMetric metric,
							uint64 amount);
extern uint64 DynCpuMicroseconds(void);

/*
 * "kept" is the share of the stores' memory that is left. The next flush falls to the
 * cell that wrote the most.
 */
extern void DynCountFlush(DynTablet *tablet, double kept);

extern void DynForgetLoadMap(DynTablet *tablet);

/* Fills an array of dyntable.cells. */
extern void DynMeasureCells(DynCellUsage *cells);
extern size_t DynCellShare(void);

/* As the launcher last found it. Never true while memory is plentiful. */
extern bool DynCellIsOverShare(int cell);

/* For the launcher, each time that it wakes. */
extern void DynTendLoads(bool memory_is_tight);

#endif /* DYN_LOAD_H */
