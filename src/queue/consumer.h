/*
 * consumer.h
 *	  The consumers of a queue. The caller checks that the user may read the table.
 */
#ifndef DYN_CONSUMER_H
#define DYN_CONSUMER_H

#include "nodes/pg_list.h"

#include "src/queue/queue.h"

#define DYN_ANY_TABLET (-1)

typedef struct DynPull
{
	const char *consumer;
	int64 max_rows;
	int tablet;
	bool advances; /* claim one tablet, and move its offset past the rows */
	void (*emit)(void *arg, DynRow row);
	void *arg;
} DynPull;

/* The table has a queue file. */
extern void DynRegisterConsumer(const DynTable *table, const char *name, bool is_vital,
								Oid role);
extern void DynUnregisterConsumer(const DynTable *table, const char *name);

/* Those of a consumer that is locked outright. */
extern void DynRemoveOffsets(DynQueue *queue, const char *name);

/* "old_offset" may be NULL. */
extern void DynAdvanceConsumer(const DynTable *table, const char *name, int64 tablet,
							   int64 offset, const int64 *old_offset);

/* False if there was nothing to read, nor to report. */
extern bool DynPullRows(const DynTable *table, const DynPull *pull);

/* A list of DynQueueEntry. */
extern List *DynListConsumers(DynQueue *queue);
extern uint64 DynConsumerOffset(DynQueue *queue, const char *name, int log);

/* The first row from "offset" on. False if there is none. */
extern bool DynPeekQueue(DynQueue *queue, int log, uint64 offset,
						 DynTimestamp *timestamp);

#endif /* DYN_CONSUMER_H */
