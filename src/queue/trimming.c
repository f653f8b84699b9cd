/*
 * trimming.c
 *	  Trims a queue on request, or up to its consumers.
 */
#include "postgres.h"

#include "src/queue/consumer.h"
#include "src/queue/trimming.h"
#include "src/runtime/clock.h"
#include "src/table/state.h"
#include "src/tablet/log_edit.h"
#include "src/txn/trim.h"

/* No entry has this key. */
static const DynQueueEntry auto_trim_lock = {
	.kind = DYN_QUEUE_CONSUMER, .name = "", .tablet = 1};

void
DynTrimQueue(const DynTable *table, int64 tablet, int64 row_count)
{
	DynQueue *queue;
	const DynLogMap *map;
	int log;

	DynCheckWritable(table->rel);
	DynCheckMounted(table);
	queue = DynQueueBegin(table, NULL, DYN_QUEUE_MONITOR);
	log = DynCheckTabletIndex(table, tablet, queue->nlogs);
	map = DynQueueSeek(queue, log, 0);
	if (row_count > (int64) map->final_end.row)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("cannot trim %lld rows of tablet %d of dynamic table \"%s\"",
						(long long) row_count, log, RelationGetRelationName(table->rel)),
				 errdetail("The count of its committed rows is %llu.",
						   (unsigned long long) map->final_end.row)));
	if (row_count > (int64) map->trimmed)
		DynTrimLogs(table, &(DynTrim){.log = log, .count = row_count}, 1);
	DynQueueEnd(queue);
}

/*
 * The rows before the result may go. Zero without a vital consumer, or if a salvage has
 * left one past the end.
 */
static uint64
slowest_vital_offset(DynQueue *queue, const List *consumers, int log)
{
	uint64 end = DynQueueSeek(queue, log, 0)->end.row;
	uint64 slowest = DYN_ALL_LOG_ROWS;
	ListCell *cell;

	foreach (cell, consumers)
	{
		const DynQueueEntry *consumer = lfirst(cell);
		uint64 offset;

		if (!consumer->is_vital)
			continue;
		offset = DynConsumerOffset(queue, consumer->name, log);
		slowest = offset <= end ? Min(slowest, offset) : 0;
	}
	return slowest != DYN_ALL_LOG_ROWS ? slowest : 0;
}

bool
DynAutoTrim(const DynTable *table)
{
	uint64 retained = table->options.retained_rows;
	bool is_complete = true;
	const List *consumers;
	DynQueue *queue;
	DynTrim *trims;
	int ntrims = 0;

	if (!DynLockQueueEntry(table, &auto_trim_lock, ExclusiveLock, false))
		return false;
	queue = DynQueueBegin(table, NULL, DYN_QUEUE_MONITOR);
	consumers = DynListConsumers(queue);
	trims = palloc(queue->nlogs * sizeof(DynTrim));

	for (int log = 0; log < queue->nlogs; log++)
	{
		uint64 count = slowest_vital_offset(queue, consumers, log);
		const DynLogMap *map = DynQueueSeek(queue, log, 0);

		count = Min(count, map->final_end.row - Min(map->final_end.row, retained));
		if (count <= map->trimmed)
			continue;

		/* Some reader holds them, so another would only make the manifest grow. */
		if (DynCountTrims(queue->logs->tablet->storage.manifest, log) >
			2 * DYN_MAX_QUIET_TRIMS)
			is_complete = false;
		else
			trims[ntrims++] = (DynTrim){.log = log, .count = count};
	}
	DynQueueEnd(queue);

	if (ntrims > 0)
		DynTrimLogs(table, trims, ntrims);
	else
		DynUnlockQueueEntry(table, &auto_trim_lock, ExclusiveLock);
	return is_complete;
}

void
DynHoldAutoTrim(const DynTable *table)
{
	(void) DynLockQueueEntry(table, &auto_trim_lock, ShareLock, true);
}

bool
DynHasRestedFromTrim(const DynTable *table)
{
	const DynManifest *manifest =
		DynTabletOpen(table->storage, &table->options)->storage.manifest;
	DynTimestamp last = manifest->retained_timestamp;

	for (int i = 0; i < manifest->logs.ntrims; i++)
		last = Max(last, manifest->logs.trims[i].timestamp);
	return DynTimestampPlus(last, DYN_AUTO_TRIM_PERIOD) <= DynClockTick(DYN_NO_TIMESTAMP);
}
