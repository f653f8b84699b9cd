/*
 * producer.h
 *	  The producers of a queue. The caller checks that the user may insert into it.
 */
#ifndef DYN_PRODUCER_H
#define DYN_PRODUCER_H

#include "src/queue/queue.h"

/* Creates the producer, or starts its next epoch. The table has a queue file. */
extern DynQueueEntry DynOpenProducer(const DynTable *table, const char *name, Oid role);
extern void DynDropProducer(const DynTable *table, const char *name);

/*
 * Records that the caller writes "count" rows that are numbered from "first". Returns
 * how many of the first were written before, and sets *last to the highest number so far.
 */
extern int64 DynClaimSequence(const DynTable *table, const char *name, int64 epoch,
							  int64 first, int64 count, int64 *last);

#endif /* DYN_PRODUCER_H */
