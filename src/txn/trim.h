/*
 * trim.h
 *	  Removes the first rows of logs, as part of the current transaction.
 */
#ifndef DYN_TRIM_H
#define DYN_TRIM_H

#include "src/storage/log_state.h"
#include "src/table/table.h"

/*
 * Takes the "log" and "count" of each, which must not be past the log's final end. The
 * table is open with RowExclusiveLock.
 */
extern void DynTrimLogs(const DynTable *table, const DynTrim *trims, int count);

#endif /* DYN_TRIM_H */
