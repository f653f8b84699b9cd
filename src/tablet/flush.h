/*
 * flush.h
 *	  Moves journal records into chunks.
 */
#ifndef DYN_FLUSH_H
#define DYN_FLUSH_H

#include "nodes/pg_list.h"

#include "src/tablet/run_writer.h"

/* Flushes all that has been appended so far. */
extern void DynFlushAll(DynTablet *tablet);

/* Flushes one store. False if another flush is running and "wait" is off. */
extern bool DynFlushOldest(DynTablet *tablet, bool wait);

/* Writes a private store's committed versions as a run, for the caller to list. */
extern DynRunWriter *DynWriteCommitted(DynTablet *tablet, const DynStore *store);

/* Lets the store that a flush was reading be evicted again; needed after an error. */
extern void DynUnpinStore(void);

/* Does the commit belong in the run of "parked" or, if that is NULL, in the main one? */
static inline bool
DynFlushTakes(const DynCommit *commit, DynPosition flushed, const List *running,
			  const DynCommit *parked)
{
	if (parked != NULL)
		return commit == parked;
	return commit->fate == DYN_FATE_COMMITTED && commit->position >= flushed &&
		   (running == NIL || !list_member_ptr(running, commit));
}

#endif /* DYN_FLUSH_H */
