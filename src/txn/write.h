/*
 * write.h
 *	  Locks and changes rows within the current transaction.
 *
 * Keys and values are copied. Constraints, triggers and privileges are the
 * caller's business. Any call may wait for another transaction.
 */
#ifndef DYN_WRITE_H
#define DYN_WRITE_H

#include "nodes/lockoptions.h"
#include "utils/snapshot.h"

#include "src/table/patch_body.h"
#include "src/table/row.h"
#include "src/table/table.h"

typedef struct DynWriter DynWriter;

typedef enum DynLockResult
{
	DYN_LOCK_OK,			/* locked; the snapshot's version is the one to use */
	DYN_LOCK_UPDATED,		/* others changed the row since the snapshot */
	DYN_LOCK_DELETED,		/* others deleted it; nothing is locked */
	DYN_LOCK_SELF_MODIFIED, /* this transaction changed or deleted it since */
	DYN_LOCK_WOULD_BLOCK	/* under LockWaitSkip */
} DynLockResult;

typedef struct DynLockRequest
{
	LockTupleMode mode;
	LockWaitPolicy wait_policy; /* LockWaitError raises 55P03 */
	bool will_write;			/* an update or delete follows, so inserters must wait */

	/* On DYN_LOCK_UPDATED, lock and return the newest version, even under a new key. */
	bool follow_updates;
} DynLockRequest;

/* The newest version of a row. Its bytes last until the writer's next search. */
typedef struct DynLatestRow
{
	DynRow row;
	bool own;		   /* this transaction wrote it, ... */
	CommandId command; /* ... in this command */
	DynTimestamp timestamp;
	bool in_snapshot; /* the writer's snapshot sees it */
} DynLatestRow;

/*
 * The table must be open with RowExclusiveLock. The writer lives in the current
 * memory context and needs no ending. Raises 25006 under dyntable.read_timestamp.
 */
extern DynWriter *DynWriterBegin(const DynTable *table, Snapshot snapshot,
								 CommandId command);

/* Raises 25006, naming the table, if the session is set to read the past. */
extern void DynCheckWritable(Relation rel);

/*
 * From now on, LockTupleNoKeyExclusive locks only this much of a row. If the caller
 * "reads" columns, it still locks all of a row that a blind upsert may yet insert.
 */
extern void DynWriterLockGroups(DynWriter *writer, DynGroupLock groups, bool reads);

/* By the table's options, or by those that it has had. */
extern bool DynRowsMayExpire(const DynTable *table);

/*
 * For a table without a key. A gap takes an index, as an expired row does, but is no
 * row.
 */
extern void DynAppendRow(DynWriter *writer, int log, DynSlice value, uint64 weight);
extern void DynAppendGap(DynWriter *writer, int log, DynSlice value, uint64 weight);

/*
 * Inserts a row unless its key exists in the latest state. If it does, locks
 * nothing, returns false and fills *existing unless that is NULL.
 */
extern bool DynInsertRow(DynWriter *writer, DynRow row, DynLatestRow *existing);

/* Finds a key in the latest state, once nobody is changing it. Locks nothing. */
extern bool DynFindLatestRow(DynWriter *writer, DynSlice key, DynLatestRow *latest);

/* Write unread and unlocked: some other lock of the caller's must guard the key. */
extern void DynWriteGuardedRow(DynWriter *writer, DynRow row, bool is_new);
extern void DynDeleteGuardedRow(DynWriter *writer, DynSlice key);

/* Inserts or overwrites, unread. False if this command has written the key already. */
extern bool DynUpsertRow(DynWriter *writer, DynRow row);

/*
 * Locks the row that the writer's snapshot sees under "key", as
 * table_tuple_lock does. Fills *latest on DYN_LOCK_UPDATED with follow_updates,
 * and latest->command on DYN_LOCK_SELF_MODIFIED.
 */
extern DynLockResult DynLockRow(DynWriter *writer, DynSlice key,
								const DynLockRequest *request, DynLatestRow *latest);

/*
 * Locks, for writing, whichever row has this key in the latest state. Returns
 * false, and locks nothing, if there is none.
 */
extern bool DynLockKey(DynWriter *writer, DynSlice key, LockTupleMode mode,
					   DynLatestRow *latest);

/* These need the row locked for writing; a weaker mode is raised as needed. */
extern void DynUpdateRow(DynWriter *writer, DynRow row);
extern void DynDeleteRow(DynWriter *writer, DynSlice key);

/*
 * Locks the writer's groups and patches the row, unread. Without a fallback, the
 * row must be locked already. With one, returns false and writes nothing if this
 * command has written the key, or the outcome depends on the isolation level.
 */
extern bool DynPatchRow(DynWriter *writer, DynSlice key, const DynPatchBody *body);

/* An update that changes the key. False if the new key exists. */
extern bool DynMoveRow(DynWriter *writer, DynSlice old_key, DynRow row);

#endif /* DYN_WRITE_H */
