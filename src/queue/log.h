/*
 * log.h
 *	  An ordered table, as consumers and producers use it.
 *
 * A row keeps its tablet and its index for good. Lowering tablet_count only closes
 * the last tablets to writers, and TRUNCATE counts as a trim of everything. So an
 * offset never needs translating. Privileges are the caller's business.
 */
#ifndef DYN_LOG_H
#define DYN_LOG_H

#include "executor/tuptable.h"
#include "utils/snapshot.h"

#include "src/txn/write.h"

/* Stands for the tablet that this connection writes by default. */
#define DYN_ANY_TABLET (-1)

typedef struct DynLog DynLog;

typedef struct DynLogBounds
{
	int64 trimmed; /* as the snapshot sees it */
	int64 end;	   /* rows before it are final and durable; it ignores the snapshot */
} DynLogBounds;

typedef struct DynLogRow
{
	int64 index;
	DynTimestamp timestamp; /* of its commit */
} DynLogRow;

/* Raises 42809 for a table with a key. */
extern void DynRequireOrdered(const DynTable *table);

/* Closed tablets count too. */
extern int DynLogTabletCount(const DynTable *table);

/* Raises 22023 unless there is such a tablet. */
extern int DynCheckLogTablet(const DynTable *table, int64 tablet);

/* It lives in the current memory context. No call on it waits for a transaction. */
extern DynLog *DynLogOpen(const DynTable *table, Snapshot snapshot);
extern void DynLogClose(DynLog *log);

extern DynLogBounds DynLogGetBounds(DynLog *log, int tablet);

/* Goes to a row, or to the first that is not trimmed if that is later. */
extern void DynLogSeek(DynLog *log, int tablet, int64 index);

/*
 * Fills a virtual slot, unless it is NULL, until the next call. Passes over expired
 * rows. False at the first row that is not final or that the snapshot does not see.
 */
extern bool DynLogNext(DynLog *log, TupleTableSlot *slot, DynLogRow *row);

/* The index of the row that DynLogNext would look at next. */
extern int64 DynLogPosition(const DynLog *log);

/* The tablet that the row's "$tablet_index" names, or else "tablet". Fills that in. */
extern int DynLogRoute(const DynTable *table, TupleTableSlot *slot, int64 tablet);

/* Checks no constraint and fires no trigger. "tablet" is from DynLogRoute. */
extern void DynLogAppend(const DynTable *table, DynWriter *writer, int tablet,
						 TupleTableSlot *slot);

/*
 * Removes the rows before "count", as part of this transaction. Raises 22023 past the
 * end. It edits the manifest, so it is not for every batch. The table is open with
 * RowExclusiveLock.
 */
extern void DynLogTrim(const DynTable *table, int tablet, int64 count);

/*
 * To wait for rows: take a ticket, look with a new snapshot, and sleep if there are
 * none. The sleep may end early.
 */
extern uint64 DynLogTicket(const DynTable *table);
extern void DynLogSleep(const DynTable *table, uint64 ticket, long milliseconds);

#endif /* DYN_LOG_H */
