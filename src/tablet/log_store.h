/*
 * log_store.h
 *	  The rows of logs in a dynamic store.
 *
 * A store numbers each log's rows as they are published, which is in the order of
 * their timestamps. The rows of a commit that fails keep their numbers, as a hole.
 * The caller holds the store's lock.
 */
#ifndef DYN_LOG_STORE_H
#define DYN_LOG_STORE_H

#include "access/xlogdefs.h"
#include "nodes/pg_list.h"

#include "src/tablet/log_key.h"
#include "src/tablet/memtable.h"

/* The rows that a commit has in one log. */
typedef struct DynLogSpan
{
	struct DynLogSpan *next;
	int log;
	DynLogPoint start;
	DynLogPoint end;
} DynLogSpan;

typedef struct DynLogCommit
{
	DynCommit base;
	DynLogSpan *spans;
	bool is_arriving; /* its rows are being added, so its fate means nothing yet */

	/* Once it and all before it have ended, any reader may set these, the flag last. */
	volatile bool is_resolved;
	struct DynLogCommit *last_aborted; /* it, or one before it */
	XLogRecPtr durable_at;			   /* of it and all before it */
} DynLogCommit;

/* Adds a version of the commit's record. False if memory ran out. */
extern bool DynAddLogRow(DynMemtable *memtable, DynLogCommit *commit, DynVersion version);

/* Where the log's rows end in a store or write set. */
extern DynLogPoint DynMemtableLogEnd(const DynMemtable *memtable, int log);

/* The first entry at or after a row that lies before the log's end. */
extern const DynMemEntry *DynMemtableLogRow(const DynMemtable *memtable, int log,
											uint64 row);

/* The first point in [from, to] whose row has at least this position and timestamp. */
extern DynLogPoint DynSearchLogStore(const DynMemtable *memtable, int log,
									 DynLogPoint from, DynLogPoint to, uint64 position,
									 DynTimestamp timestamp);

/*
 * Of the commits from the position "flushed" up to "last", lists those that have
 * aborted, newest first, and likewise those that have not ended. Raises *durable_at to
 * cover the others. Readers share the work, so a commit is seldom looked at twice.
 */
extern List *DynListUncommitted(DynCommit *last, uint64 flushed, List **running,
								XLogRecPtr *durable_at);

/* How far WAL must be flushed for a commit to survive a crash; often invalid. */
extern XLogRecPtr DynCommitDurableAt(DynXid xid);

#endif /* DYN_LOG_STORE_H */
