/*
 * trimming.h
 *	  Trims a queue on request, or up to its consumers.
 *
 * The table is open with RowExclusiveLock.
 */
#ifndef DYN_TRIMMING_H
#define DYN_TRIMMING_H

#include "src/table/table.h"

extern void DynTrimQueue(const DynTable *table, int64 tablet, int64 row_count);

/* Obeys the options auto_trim and retained_rows. False if it must be tried again. */
extern bool DynAutoTrim(const DynTable *table);

/* For a transaction that makes a consumer need rows that none did. */
extern void DynHoldAutoTrim(const DynTable *table);

/* Has its last trim been a while ago? */
extern bool DynHasRestedFromTrim(const DynTable *table);

#endif /* DYN_TRIMMING_H */
