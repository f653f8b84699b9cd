/*
 * log_copy.h
 *	  Reads an ordered table so that a copy of it can have the same row indexes.
 */
#ifndef DYN_LOG_COPY_H
#define DYN_LOG_COPY_H

#include "executor/tuptable.h"

#include "src/txn/scan.h"

typedef struct DynLogCopy DynLogCopy;

/* Reads as DynScanBegin does, and lives in the current memory context. */
extern DynLogCopy *DynLogCopyBegin(const DynTable *table, Snapshot snapshot,
								   DynTimestamp timestamp);
extern void DynLogCopyEnd(DynLogCopy *copy);

/* What the copy's logs must start as. */
extern const DynLogs *DynLogCopyStarts(const DynLogCopy *copy);

/*
 * Gives each row with its place, decoded in the current memory context. An empty slot
 * says that the log goes on to "place" though its last rows have expired.
 */
extern bool DynLogCopyNext(DynLogCopy *copy, DynLogKey *place, TupleTableSlot *slot);

#endif /* DYN_LOG_COPY_H */
