/*
 * queue_views.c
 *	  The functions behind the views of an ordered table's tablets and users.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "src/admin/argument.h"
#include "src/admin/attempt.h"
#include "src/admin/result.h"
#include "src/queue/consumer.h"
#include "src/runtime/clock.h"
#include "src/storage/annex.h"

PG_FUNCTION_INFO_V1(dyntable_log_status);
PG_FUNCTION_INFO_V1(dyntable_consumer_status);
PG_FUNCTION_INFO_V1(dyntable_producer_status);

typedef struct Listing
{
	DynResult *result;
	const DynTable *table;
	void (*add_rows)(DynResult *result, DynQueue *queue);
} Listing;

static void
add_logs(DynResult *result, DynQueue *queue)
{
	for (int log = 0; log < queue->nlogs; log++)
	{
		const DynLogMap *map = DynQueueSeek(queue, log, 0);
		uint64 flushed = map->end.row;
		uint64 bytes = 0;
		uint64 nchunks = 0;

		if (log >= queue->table->options.tablet_count && map->first == map->end.row)
			continue;
		for (int i = 0; i < DynLogPieceCount(map); i++)
		{
			DynLogPiece piece = DynLogPieceAt(map, i);

			nchunks += piece.chunk != NULL;
			if (piece.chunk != NULL)
				bytes += piece.chunk->layout.size + DynHunkBytes(piece.chunk);
			else
				flushed = Min(flushed, piece.start.row);
		}
		DynResultBigint(result, log);
		DynResultBigint(result, map->first);
		DynResultBigint(result, flushed);
		DynResultBigint(result, map->final_end.row);
		DynResultBigint(result, nchunks);
		DynResultBigint(result, bytes);
		DynResultEndRow(result);
	}
}

static void
add_offset(DynResult *result, DynQueue *queue, const DynQueueEntry *consumer, int log)
{
	uint64 offset = DynConsumerOffset(queue, consumer->name, log);
	const DynLogMap *map = DynQueueSeek(queue, log, offset);
	uint64 next = Max(offset, map->first);
	DynTimestamp oldest = DYN_NO_TIMESTAMP;
	bool has_unread;

	if (log >= queue->table->options.tablet_count && offset == map->end.row)
		return;
	DynResultText(result, consumer->name);
	DynResultAdd(result, BoolGetDatum(consumer->is_vital), false);
	DynResultAdd(result, ObjectIdGetDatum(consumer->role), false);
	DynResultBigint(result, log);
	DynResultBigint(result, offset);
	DynResultBigint(result, map->final_end.row - Min(next, map->final_end.row));
	DynResultBigint(result, next - offset);
	has_unread = DynPeekQueue(queue, log, offset, &oldest);
	DynResultAdd(result, TimestampTzGetDatum(DynTimestampToTime(oldest)), !has_unread);
	DynResultEndRow(result);
}

static void
add_consumers(DynResult *result, DynQueue *queue)
{
	ListCell *cell;

	foreach (cell, DynListConsumers(queue))
	{
		for (int log = 0; log < queue->nlogs; log++)
			add_offset(result, queue, lfirst(cell), log);
	}
}

static void
add_producers(DynResult *result, DynQueue *queue)
{
	DynQueueEntry producer;

	DynQueueSeekEntries(queue, DYN_QUEUE_PRODUCER);
	while (DynQueueNextEntry(queue, &producer))
	{
		DynResultText(result, producer.name);
		DynResultAdd(result, ObjectIdGetDatum(producer.role), false);
		DynResultBigint(result, producer.epoch);
		DynResultBigint(result, producer.number);
		DynResultEndRow(result);
	}
}

static void
read_queue(void *arg)
{
	const Listing *listing = arg;
	DynQueue *queue = DynQueueBegin(listing->table, NULL, DYN_QUEUE_MONITOR);

	listing->add_rows(listing->result, queue);
	DynQueueEnd(queue);
}

/* One table that cannot be read must not hide the others. */
static Datum
list_queue(FunctionCallInfo fcinfo, void (*add_rows)(DynResult *result, DynQueue *queue))
{
	DynResult *result = DynResultBegin(fcinfo);
	DynTable *table = DynOpenMonitoredTable(PG_GETARG_OID(0));
	const ErrorData *error = NULL;

	if (table == NULL)
		return (Datum) 0;
	table->enforced_state = DYN_MOUNTED;
	if (table->schema->nkeys == 0)
		error = DynAttemptRead(read_queue, &(Listing){result, table, add_rows});
	DynWarnOfDamage(error);
	DynCloseMonitoredTable(table);
	return (Datum) 0;
}

Datum
dyntable_log_status(PG_FUNCTION_ARGS)
{
	return list_queue(fcinfo, add_logs);
}

Datum
dyntable_consumer_status(PG_FUNCTION_ARGS)
{
	return list_queue(fcinfo, add_consumers);
}

Datum
dyntable_producer_status(PG_FUNCTION_ARGS)
{
	return list_queue(fcinfo, add_producers);
}
