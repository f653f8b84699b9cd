/*
 * point_in_time.h
 *	  Turns what a user says about time into a timestamp for one table.
 *
 * It is DynScanBegin that checks whether the table can be read there.
 */
#ifndef DYN_POINT_IN_TIME_H
#define DYN_POINT_IN_TIME_H

#include "src/table/table.h"

/* Takes a number, a time or the name of one of the table's snapshots. */
extern DynTimestamp DynResolvePointInTime(const DynTable *table, const char *text);

/* Where the session's settings make a scan read; DYN_NO_TIMESTAMP for the present. */
extern DynTimestamp DynSessionTimestamp(const DynTable *table);

/* Raises 42704. */
extern void DynRejectSnapshotName(const DynTable *table, const char *name);

#endif /* DYN_POINT_IN_TIME_H */
