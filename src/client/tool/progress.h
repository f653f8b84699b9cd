/*
 * progress.h
 *	  A progress bar on stderr. There is one at a time, and messages erase it.
 */
#ifndef TOOL_PROGRESS_H
#define TOOL_PROGRESS_H

/* Shows on a terminal, or anywhere if "forced". "label" must outlive the bar. */
extern void StartProgress(const char *label, bool forced);

/* Reads the clock, so call it for a batch of rows. "fraction" is negative if unknown. */
extern void ReportProgress(int64 rows, double fraction);

extern void FinishProgress(int64 rows);

#endif
