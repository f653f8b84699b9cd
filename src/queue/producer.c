/*
 * producer.c
 *	  The producers of a queue.
 */
#include "postgres.h"

#include "src/queue/producer.h"

/* Locks the producer, and fills it in. If it does not exist, its role stays invalid. */
static DynQueue *
begin_changing(const DynTable *table, const char *name, bool must_exist,
			   DynQueueEntry *producer)
{
	DynQueue *queue;

	*producer = (DynQueueEntry){.kind = DYN_QUEUE_PRODUCER, .name = name};
	(void) DynLockQueueEntry(table, producer, ExclusiveLock, true);
	queue = DynQueueBegin(table, NULL, DYN_QUEUE_WRITE);
	if (DynQueueFindLatest(queue, producer))
		DynRequireEntryUse(table, producer);
	else if (must_exist)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_OBJECT),
						errmsg("queue \"%s\" has no producer \"%s\"",
							   RelationGetRelationName(table->rel), name),
						errhint("Start one with dyntable.create_producer_session().")));
	return queue;
}

DynQueueEntry
DynOpenProducer(const DynTable *table, const char *name, Oid role)
{
	DynQueueEntry producer;
	DynQueue *queue = begin_changing(table, name, false, &producer);

	if (OidIsValid(producer.role))
		producer.epoch++;
	else
	{
		producer.role = role;
		producer.number = -1;
	}
	DynQueuePut(queue, &producer);
	DynQueueEnd(queue);
	return producer;
}

void
DynDropProducer(const DynTable *table, const char *name)
{
	DynQueueEntry producer;
	DynQueue *queue = begin_changing(table, name, true, &producer);

	DynQueueRemove(queue, &producer);
	DynQueueEnd(queue);
}

static void
check_epoch(const DynTable *table, const DynQueueEntry *producer, int64 epoch)
{
	const char *name = RelationGetRelationName(table->rel);

	if (epoch < producer->epoch)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("epoch %lld of producer \"%s\" of queue \"%s\" has ended",
							   (long long) epoch, producer->name, name),
						errdetail("A later session has epoch %lld.",
								  (long long) producer->epoch),
						errhint("Stop this instance of the producer.")));
	if (epoch > producer->epoch)
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg("epoch %lld of producer \"%s\" of queue \"%s\" has not begun",
					(long long) epoch, producer->name, name),
			 errhint("Use the epoch that dyntable.create_producer_session() returned.")));
}

int64
DynClaimSequence(const DynTable *table, const char *name, int64 epoch, int64 first,
				 int64 count, int64 *last)
{
	DynQueueEntry producer;
	DynQueue *queue = begin_changing(table, name, true, &producer);
	int64 repeated;

	check_epoch(table, &producer, epoch);
	if (first < 0 || first > PG_INT64_MAX - count)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("sequence number %lld of producer \"%s\" is out of range",
							   (long long) first, name),
						errhint("Number the rows from 0 upward.")));

	repeated = Min(count, Max(producer.number - first + 1, 0));
	if (repeated < count)
	{
		producer.number = first + count - 1;
		DynQueuePut(queue, &producer);
	}
	*last = producer.number;
	DynQueueEnd(queue);
	return repeated;
}
