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

#endif /* DYN_LOAD_H */
