/*
 * queue.h
 *	  An ordered table together with what its queue file says of its users.
 *
 * A row keeps its tablet and its index for good. Lowering tablet_count only closes the
 * last tablets to writers, and TRUNCATE counts as a trim of everything. So an offset
 * never needs translating.
 */
#ifndef DYN_QUEUE_H
#define DYN_QUEUE_H

#include "src/txn/scan.h"
#include "src/txn/write.h"

/* The first byte of an entry's key. */
typedef enum DynQueueEntryKind
{
	DYN_QUEUE_CONSUMER = 'c',
	DYN_QUEUE_OFFSET = 'o',
	DYN_QUEUE_PRODUCER = 'p'
} DynQueueEntryKind;

/* The first three fields are its key. Those that its kind has no use for are zero. */
typedef struct DynQueueEntry
{
	DynQueueEntryKind kind;
	const char *name;
	int tablet;

	Oid role; /* whose consumer or producer it is */
	bool is_vital;
	int64 epoch;
	int64 number; /* an offset, or a producer's last sequence number */
} DynQueueEntry;

typedef enum DynQueueAccess
{
	DYN_QUEUE_READ,	   /* at the session's timestamp, if it has one */
	DYN_QUEUE_MONITOR, /* always the present */
	DYN_QUEUE_WRITE
} DynQueueAccess;

typedef struct DynQueue
{
	const DynTable *table;
	DynLogScan *logs; /* stops before any row that is not final */
	int nlogs;

	/* The rest is private. */
	Snapshot snapshot;
	DynScan *rows;
	DynTable *file; /* NULL if the table has none */
	DynScan *entries;
	DynWriter *writer;
} DynQueue;

/* Raises 42809 for a table with a key. */
extern void DynRequireOrdered(const DynTable *table);

/*
 * Reads under "snapshot" or, if that is NULL, as a new statement would. All lives in the
 * current memory context.
 */
extern DynQueue *DynQueueBegin(const DynTable *table, Snapshot snapshot,
							   DynQueueAccess access);
extern void DynQueueEnd(DynQueue *queue);

/* Seeks to a row, or to the first that is left. The map lasts until the next read. */
extern const DynLogMap *DynQueueSeek(DynQueue *queue, int log, uint64 row);

/* Fills in an entry by its key, as the snapshot has it. */
extern bool DynQueueFind(DynQueue *queue, DynQueueEntry *entry);

/* The same in the latest state, for a writer that has locked it. May raise 40001. */
extern bool DynQueueFindLatest(DynQueue *queue, DynQueueEntry *entry);

/* Goes through the entries of one kind. DynQueueFind ends that. */
extern void DynQueueSeekEntries(DynQueue *queue, DynQueueEntryKind kind);
extern bool DynQueueNextEntry(DynQueue *queue, DynQueueEntry *entry);

/* Some consumer or producer, in the latest state. The table may have gained a key. */
extern bool DynFindAnyQueueUser(const DynTable *table, DynQueueEntry *entry);

/* The caller has locked the entry. */
extern void DynQueuePut(DynQueue *queue, const DynQueueEntry *entry);
extern void DynQueueRemove(DynQueue *queue, const DynQueueEntry *entry);

/* Locks an entry's key, whether or not it exists, until the transaction ends. */
extern bool DynLockQueueEntry(const DynTable *table, const DynQueueEntry *entry,
							  LOCKMODE mode, bool wait);
extern void DynUnlockQueueEntry(const DynTable *table, const DynQueueEntry *entry,
								LOCKMODE mode);

/* Raises 42501 unless the entry is the user's, or the user may delete the table's rows.
 */
extern void DynRequireEntryUse(const DynTable *table, const DynQueueEntry *entry);

#endif /* DYN_QUEUE_H */
