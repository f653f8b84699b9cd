/*
 * log_scan.h
 *	  Reads the rows of an ordered table, one log at a time. See DynScanLogs.
 */
#ifndef DYN_LOG_SCAN_H
#define DYN_LOG_SCAN_H

#include "src/table/log_row.h"
#include "src/tablet/log_reader.h"

/* The fields may be read. */
typedef struct DynLogScan
{
	const DynSchema *schema;
	DynTablet *tablet;
	const DynView *view;
	DynLogReader *reader;
	uint64 rows;
	DynColumnBatch *batch; /* if set, it may stand in for the next row */
	bool is_on_batch;

	/* Of the last row met since the seek, even if it was expired or a gap. */
	bool has_place;
	DynLogPlace place;
} DynLogScan;

/* The rows in [low, high) of a log. */
typedef struct DynLogRows
{
	int log;
	uint64 low;
	uint64 high;
} DynLogRows;

/* The place just before a row. */
typedef struct DynLogCut
{
	int log;
	uint64 row;
} DynLogCut;

extern DynLogScan *DynLogScanCreate(const DynSchema *schema, DynTablet *tablet,
									const DynView *view, DynReadStats *stats,
									DynLogMode mode);

/* Those that take no more writes count too. */
extern int DynLogCount(const DynTablet *tablet);

/* As DynLogReaderSeek. */
extern void DynLogScanSeek(DynLogScan *scan, int log, uint64 low, uint64 high,
						   bool backward);

/* Passes over expired rows. A row lasts until the next call. */
extern bool DynLogScanNext(DynLogScan *scan, DynRow *row);

/*
 * The first row whose column, which is not the tablet index, is at least "value". It is
 * at most DYN_FIRST_OWN_ROW. A seek must follow.
 */
extern uint64 DynLogScanSearch(DynLogScan *scan, int log, DynLogColumn column,
							   int64 value);

/*
 * Finds up to parts - 1 places that cut ascending ranges evenly, and counts them. Each is
 * before a row whose index is final. The ranges are trimmed to such rows.
 */
extern int DynCutLogs(DynTablet *tablet, DynLogRows *ranges, int nranges, int parts,
					  DynLogCut *cuts);

#endif /* DYN_LOG_SCAN_H */
