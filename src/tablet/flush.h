/*
 * flush.h
 *	  Moves journal records into chunks.
 */
#ifndef DYN_FLUSH_H
#define DYN_FLUSH_H

#include "src/tablet/tablet.h"

/* Flushes all that has been appended so far. */
extern void DynFlushAll(DynTablet *tablet);

/* Flushes one store. False if another flush is running and "wait" is off. */
extern bool DynFlushOldest(DynTablet *tablet, bool wait);

/* Lets the store that a flush was reading be evicted again; needed after an error. */
extern void DynUnpinStore(void);

#endif /* DYN_FLUSH_H */
