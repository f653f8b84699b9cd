/*
 * consumer.c
 *	  The consumers of a queue.
 *
 * Whoever moves an offset locks it, and shares the lock on its consumer. An offset
 * without an entry is zero.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "miscadmin.h"
#include "utils/acl.h"

#include "src/queue/consumer.h"
#include "src/queue/trimming.h"

/* A tablet with unread rows. */
typedef struct Head
{
	int log;
	uint64 offset;
	DynTimestamp timestamp;
} Head;

static DynQueueEntry
consumer_key(const char *name)
{
	return (DynQueueEntry){.kind = DYN_QUEUE_CONSUMER, .name = name};
}

static DynQueueEntry
offset_key(const char *name, int log)
{
	return (DynQueueEntry){.kind = DYN_QUEUE_OFFSET, .name = name, .tablet = log};
}

static const char *
name_of(const DynQueue *queue)
{
	return RelationGetRelationName(queue->table->rel);
}

static void
reject_unknown(const DynQueue *queue, const char *name)
{
	ereport(ERROR, (errcode(ERRCODE_UNDEFINED_OBJECT),
					errmsg("queue \"%s\" has no consumer \"%s\"", name_of(queue), name),
					errhint("Add it with dyntable.register_consumer().")));
}

static DynQueue *
begin_changing(const DynTable *table, const char *name, LOCKMODE mode)
{
	DynQueueEntry consumer = consumer_key(name);
	DynQueue *queue;

	(void) DynLockQueueEntry(table, &consumer, mode, true);
	queue = DynQueueBegin(table, NULL, DYN_QUEUE_WRITE);
	if (!DynQueueFindLatest(queue, &consumer))
		reject_unknown(queue, name);
	DynRequireEntryUse(table, &consumer);
	return queue;
}

static void
check_may_be_vital(const DynTable *table, const char *name)
{
	if (table->options.auto_trim &&
		pg_class_aclcheck(RelationGetRelid(table->rel), GetUserId(), ACL_DELETE) !=
			ACLCHECK_OK)
		ereport(
			ERROR,
			(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			 errmsg("permission denied to make consumer \"%s\" of queue \"%s\" vital",
					name, RelationGetRelationName(table->rel)),
			 errdetail("With auto_trim, a vital consumer's offsets remove rows."),
			 errhint(
				 "Pass vital => false, or ask for the DELETE privilege on the table.")));
}

void
DynRegisterConsumer(const DynTable *table, const char *name, bool is_vital, Oid role)
{
	DynQueueEntry consumer = consumer_key(name);
	DynQueue *queue;

	if (is_vital)
		check_may_be_vital(table, name);
	(void) DynLockQueueEntry(table, &consumer, ExclusiveLock, true);
	DynHoldAutoTrim(table);
	queue = DynQueueBegin(table, NULL, DYN_QUEUE_WRITE);
	if (DynQueueFindLatest(queue, &consumer))
		ereport(ERROR, (errcode(ERRCODE_DUPLICATE_OBJECT),
						errmsg("queue \"%s\" already has a consumer \"%s\"",
							   name_of(queue), name)));

	consumer.role = role;
	consumer.is_vital = is_vital;
	DynQueuePut(queue, &consumer);
	for (int log = 0; log < queue->nlogs; log++)
	{
		DynQueueEntry offset = offset_key(name, log);

		offset.number = (int64) DynQueueSeek(queue, log, 0)->first;
		if (offset.number > 0)
			DynQueuePut(queue, &offset);
	}
	DynQueueEnd(queue);
}

void
DynRemoveOffsets(DynQueue *queue, const char *name)
{
	for (int log = 0; log < queue->nlogs; log++)
	{
		DynQueueEntry entry = offset_key(name, log);

		if (DynQueueFindLatest(queue, &entry))
			DynQueueRemove(queue, &entry);
	}
}

void
DynUnregisterConsumer(const DynTable *table, const char *name)
{
	DynQueue *queue = begin_changing(table, name, ExclusiveLock);
	DynQueueEntry entry = consumer_key(name);

	DynQueueRemove(queue, &entry);
	DynRemoveOffsets(queue, name);
	DynQueueEnd(queue);
}

void
DynAdvanceConsumer(const DynTable *table, const char *name, int64 tablet, int64 offset,
				   const int64 *old_offset)
{
	DynQueue *queue = begin_changing(table, name, ShareLock);
	DynQueueEntry entry =
		offset_key(name, DynCheckTabletIndex(table, tablet, queue->nlogs));
	int64 end;

	(void) DynLockQueueEntry(table, &entry, ExclusiveLock, true);
	(void) DynQueueFindLatest(queue, &entry);
	if (old_offset != NULL && *old_offset != entry.number)
		ereport(
			ERROR,
			(errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			 errmsg(
				 "offset of consumer \"%s\" in tablet %d of queue \"%s\" is %lld, not %lld",
				 name, entry.tablet, name_of(queue), (long long) entry.number,
				 (long long) *old_offset),
			 errhint("Another worker has taken these rows. Roll back, and pull again.")));

	end = (int64) DynQueueSeek(queue, entry.tablet, 0)->final_end.row;
	if (offset < 0 || offset > end)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("offset %lld is outside tablet %d of queue \"%s\"",
							   (long long) offset, entry.tablet, name_of(queue)),
						errhint("Use an offset from 0 to %lld.", (long long) end)));
	if (offset < entry.number)
		DynHoldAutoTrim(table);
	entry.number = offset;
	DynQueuePut(queue, &entry);
	DynQueueEnd(queue);
}

List *
DynListConsumers(DynQueue *queue)
{
	List *consumers = NIL;
	DynQueueEntry entry;

	DynQueueSeekEntries(queue, DYN_QUEUE_CONSUMER);
	while (DynQueueNextEntry(queue, &entry))
		consumers =
			lappend(consumers, memcpy(palloc(sizeof(entry)), &entry, sizeof(entry)));
	return consumers;
}

uint64
DynConsumerOffset(DynQueue *queue, const char *name, int log)
{
	DynQueueEntry entry = offset_key(name, log);

	(void) DynQueueFind(queue, &entry);
	return entry.number;
}

bool
DynPeekQueue(DynQueue *queue, int log, uint64 offset, DynTimestamp *timestamp)
{
	DynRow row;

	(void) DynQueueSeek(queue, log, offset);
	if (!DynLogScanNext(queue->logs, &row))
		return false;
	*timestamp =
		DynLogTimestamp(queue->table->schema, row.value, DynPlaceOfRow(row)->timestamp);
	return true;
}

/* Emits up to *wanted rows, and lowers that. Returns the offset after them. */
static uint64
read_rows(DynQueue *queue, const DynPull *pull, int log, uint64 offset, int64 *wanted)
{
	const DynLogMap *map = DynQueueSeek(queue, log, offset);
	uint64 next = Max(offset, map->first);
	uint64 count = 0;
	DynRow row;

	/* A salvage can cause this. To go on would skip rows as they arrive. */
	if (offset > DynPlaceOwnPoint(map->own_end, map->end).row)
		ereport(
			ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg("consumer \"%s\" is past the end of queue \"%s\"", pull->consumer,
					name_of(queue)),
			 errdetail("Its offset in tablet %d is %llu, but the rows end at %llu.", log,
					   (unsigned long long) offset, (unsigned long long) map->end.row),
			 errhint("Move it back with dyntable.advance_consumer().")));
	if (offset < map->trimmed)
		ereport(
			ERROR,
			(errcode(ERRCODE_TOO_OLD),
			 errmsg("consumer \"%s\" has fallen behind a trim of queue \"%s\"",
					pull->consumer, name_of(queue)),
			 errdetail(
				 "Its offset in tablet %d is %llu, but the rows before %llu are gone.",
				 log, (unsigned long long) offset, (unsigned long long) map->trimmed),
			 errhint("To go on without them, call dyntable.advance_consumer().")));

	for (; *wanted > 0 && DynLogScanNext(queue->logs, &row); (*wanted)--, count++)
		pull->emit(pull->arg, row);
	if (queue->logs->has_place)
		next = DynLogKeyEnd(queue->logs->place.key).row;
	if (next - offset > count)
		ereport(
			WARNING,
			(errcode(ERRCODE_TOO_OLD),
			 errmsg("rows of queue \"%s\" have expired before consumer \"%s\" read them",
					name_of(queue), pull->consumer),
			 errdetail("Between the offsets %llu and %llu, tablet %d has lost %llu.",
					   (unsigned long long) offset, (unsigned long long) next, log,
					   (unsigned long long) (next - offset - count))));
	return next;
}

static int
compare_heads(const void *a, const void *b)
{
	const Head *left = a;
	const Head *right = b;

	if (left->timestamp != right->timestamp)
		return left->timestamp < right->timestamp ? -1 : 1;
	return left->log - right->log;
}

/* The tablet that has waited longest comes first, so that none starves. */
static bool
pull_rows(DynQueue *queue, const DynPull *pull, int first, int count)
{
	Head *heads = palloc0(count * sizeof(Head));
	int64 wanted = pull->max_rows;
	bool has_moved = false;

	for (int i = 0; i < count; i++)
	{
		heads[i].log = first + i;
		heads[i].offset = DynConsumerOffset(queue, pull->consumer, heads[i].log);
		if (count > 1)
			(void) DynPeekQueue(queue, heads[i].log, heads[i].offset,
								&heads[i].timestamp);
	}
	qsort(heads, count, sizeof(Head), compare_heads);
	for (const Head *head = heads; head < heads + count && wanted > 0; head++)
		has_moved |=
			read_rows(queue, pull, head->log, head->offset, &wanted) > head->offset;
	return has_moved;
}

/* Starts anywhere: a fixed order could starve a tablet in a session with two queues. */
static bool
consume_rows(DynQueue *queue, const DynPull *pull, int first, int count)
{
	int start = (int) (pg_prng_uint32(&pg_global_prng_state) % count);
	int64 wanted = pull->max_rows;
	bool has_moved = false;

	for (int i = 0; i < count && wanted == pull->max_rows; i++)
	{
		DynQueueEntry entry = offset_key(pull->consumer, first + (start + i) % count);
		int64 next;

		if (!DynLockQueueEntry(queue->table, &entry, ExclusiveLock, false))
			continue;
		(void) DynQueueFindLatest(queue, &entry);
		next = (int64) read_rows(queue, pull, entry.tablet, entry.number, &wanted);
		if (next == entry.number)
		{
			DynUnlockQueueEntry(queue->table, &entry, ExclusiveLock);
			continue;
		}
		entry.number = next;
		DynQueuePut(queue, &entry);
		has_moved = true;
	}
	return has_moved;
}

bool
DynPullRows(const DynTable *table, const DynPull *pull)
{
	DynQueueEntry consumer = consumer_key(pull->consumer);
	DynQueue *queue = pull->advances ? begin_changing(table, pull->consumer, ShareLock)
									 : DynQueueBegin(table, NULL, DYN_QUEUE_READ);
	bool is_any = pull->tablet == DYN_ANY_TABLET;
	bool has_moved;

	if (!pull->advances && !DynQueueFind(queue, &consumer))
		reject_unknown(queue, pull->consumer);
	has_moved = (pull->advances ? consume_rows : pull_rows)(
		queue, pull, is_any ? 0 : pull->tablet, is_any ? queue->nlogs : 1);
	DynQueueEnd(queue);
	return has_moved;
}
