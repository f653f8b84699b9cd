/*
 * log_edit.h
 *	  Changes to what the manifest says of logs.
 */
#ifndef DYN_LOG_EDIT_H
#define DYN_LOG_EDIT_H

#include "src/tablet/tablet.h"

/* Of one log. Past this, history is given up so that the manifest stays small. */
#define DYN_MAX_QUIET_TRIMS 16

/* Must precede a write to any of these logs. Their number never falls. */
extern void DynEnsureLogs(DynTablet *tablet, int count);

/* Gives an empty file its logs. */
extern void DynStartLogs(DynTablet *tablet, const DynLogs *logs);

/* Lists trims of the current subtransaction. Only their "log" and "count" are read. */
extern void DynAddTrims(DynTablet *tablet, const DynTrim *trims, int count);
extern int DynCountTrims(const DynManifest *manifest, int log);
extern void DynRemoveTrim(DynLogs *logs, int index);

/* DYN_NO_XID stands for any transaction. */
extern bool DynHasPendingTrims(const DynManifest *manifest, DynXid xid);

/* In an edit, as for pending chunks. They return whether anything changed. */
extern bool DynStampTrims(DynManifest *manifest, DynXid xid, DynTimestamp timestamp);
extern bool DynSettleTrims(DynManifest *manifest, DynTimestamp now);

/* Records the indexes of the chunks that nothing unplaced precedes. */
extern void DynPlaceChunks(DynTablet *tablet);

/* After rows are lost and all others placed, so that no trim hides new rows. */
extern void DynEndLogsAfterTrims(DynTablet *tablet);

/* In an edit. */
extern void DynPlaceChunk(DynChunk *chunk, DynLogPoint place);

#endif /* DYN_LOG_EDIT_H */
