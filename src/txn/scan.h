/*
 * scan.h
 *	  Reads a table as a transaction sees it, its own writes included.
 *
 * A scan lives in the memory context that was current at DynScanBegin and holds
 * no lock or pin between calls, so an error needs no clean-up. It takes the
 * predicate locks that SERIALIZABLE needs.
 */
#ifndef DYN_SCAN_H
#define DYN_SCAN_H

#include "utils/snapshot.h"

#include "src/table/row.h"
#include "src/table/table.h"
#include "src/txn/log_scan.h"

typedef struct DynScan DynScan;

/*
 * Reads as of "timestamp" or, if that is DYN_NO_TIMESTAMP, under an MVCC
 * snapshot that outlives the scan. Adds to *stats unless it is NULL.
 */
extern DynScan *DynScanBegin(const DynTable *table, Snapshot snapshot,
							 DynTimestamp timestamp, DynReadStats *stats);
extern void DynScanEnd(DynScan *scan);

/*
 * Yields the keys that were written in (since, timestamp], deleted ones too, with
 * meaningless values. The caller keeps a scan at "since" open, which pins that.
 */
extern DynScan *DynScanBeginChanges(const DynTable *table, DynTimestamp since,
									DynTimestamp timestamp);

/* For such a scan: the key's first commit after "after", or DYN_NO_TIMESTAMP. */
extern DynTimestamp DynScanNextCommit(DynScan *scan, DynSlice key, DynTimestamp after,
									  bool *is_last);

/*
 * Makes the scan read as of a later timestamp, which another scan has checked. It ends
 * the current range.
 */
extern void DynScanMoveTo(DynScan *scan, DynTimestamp timestamp);

/*
 * From the next lookup or seek on, the scan may leave out the scope's other rows and
 * columns. What the scope points to must last until the next such call.
 */
extern void DynScanNarrow(DynScan *scan, const DynScope *scope);

/* A returned row lasts until the next call on its scan. */
extern bool DynScanLookup(DynScan *scan, DynSlice key, DynRow *row);

/* Starts over on a range, which is copied. A lookup ends the current range. */
extern void DynScanSeek(DynScan *scan, const DynKeyRange *range, bool backward);
extern bool DynScanNext(DynScan *scan, DynRow *row);

/*
 * Lets a forward range yield this batch in place of some of its rows. DynScanTookBatch
 * says whether the last call did, and the row is then meaningless but for a key that is
 * not above the batch's. A batch must be accepted or rejected; its rows then come again.
 */
extern void DynScanUseBatch(DynScan *scan, DynColumnBatch *batch);
extern bool DynScanTookBatch(const DynScan *scan);
extern void DynScanAcceptBatch(DynScan *scan, uint64 rows);
extern void DynScanRejectBatch(DynScan *scan);

/*
 * An ordered table has no key, and its only range is everything. This reads it more
 * narrowly. The first call's mode holds for the scan.
 */
extern DynLogScan *DynScanLogs(DynScan *scan, DynLogMode mode);

/* The timestamp of the row last returned; DYN_MAX_TIMESTAMP for one of our own. */
extern DynTimestamp DynScanRowTimestamp(const DynScan *scan);

/* Lets rows expire by a later time than the transaction's. False if none can. */
extern bool DynScanExpireBy(DynScan *scan, DynTimestamp time);

/* Whether others may have replaced rows that expired for them, and left their entries. */
extern bool DynScanOutdatesEntries(const DynScan *scan);

/* As DynCutRanges, for a sorted table. */
extern int DynScanCut(DynScan *scan, const DynKeyRange *ranges, int nranges, int parts,
					  int samples, DynSlice *cuts);

/* The table's size, this transaction's writes included, from its metadata. */
extern void DynEstimateTableSize(const DynTable *table, DynSizeEstimate *estimate);

#endif /* DYN_SCAN_H */
