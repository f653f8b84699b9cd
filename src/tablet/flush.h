/*
 * flush.h
 *	  Moves journal records into chunks.
 */
#ifndef DYN_FLUSH_H
#define DYN_FLUSH_H

#include "src/tablet/run_writer.h"

/* Flushes all that has been appended so far. */
extern void DynFlushAll(DynTablet *tablet);

/* Flushes one store. False if another flush is running and "wait" is off. */
extern bool DynFlushOldest(DynTablet *tablet, bool wait);

/* Writes a private store's committed versions as a run, for the caller to list. */
extern DynRunWriter *DynWriteCommitted(DynTablet *tablet, const DynStore *store);

/* Lets the store that a flush was reading be evicted again; needed after an error. */
extern void DynUnpinStore(void);

#endif /* DYN_FLUSH_H */
