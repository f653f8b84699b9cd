/*
 * log_compaction.h
 *	  Frees the chunks that logs no longer need, and joins small ones.
 */
#ifndef DYN_LOG_COMPACTION_H
#define DYN_LOG_COMPACTION_H

#include "src/tablet/tablet.h"

/* The caller holds the job's lock. False if there was nothing to do. */
extern bool DynCompactLogs(DynTablet *tablet, bool is_forced);

/* When there will be work, if no reader is in the way; DYN_MAX_TIMESTAMP for never. */
extern DynTimestamp DynLogCompactionDue(const DynTablet *tablet);

#endif /* DYN_LOG_COMPACTION_H */
