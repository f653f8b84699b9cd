/*
 * log_store.c
 *	  The rows of logs in a dynamic store.
 */
#include "postgres.h"

#include "access/transam.h"
#include "port/atomics.h"

#include "src/tablet/log_store.h"

/* Passes over the entries that a rollback or a lack of memory has left empty. */
static const DynMemEntry *
find_entry(const DynMemtable *memtable, int log, uint64 row, bool backward)
{
	DynLogKeyBytes bytes;
	DynMemCursor cursor =
		DynMemtableSeek(memtable, DynLogPrefix(log, row, &bytes), backward);
	const DynMemEntry *entry;

	do
		entry = DynMemtableStep(&cursor, backward);
	while (entry != NULL && entry->newest == NULL);
	return entry;
}

DynLogPoint
DynMemtableLogEnd(const DynMemtable *memtable, int log)
{
	const DynMemEntry *entry = find_entry(memtable, log + 1, 0, true);
	DynLogKey key = {.log = -1};

	if (entry != NULL)
		key = DynDecodeLogKey(DynMemEntryKey(entry));
	return key.log == log ? DynLogKeyEnd(key) : (DynLogPoint){0};
}

const DynMemEntry *
DynMemtableLogRow(const DynMemtable *memtable, int log, uint64 row)
{
	return find_entry(memtable, log, row, false);
}

bool
DynAddLogRow(DynMemtable *memtable, DynLogCommit *commit, DynVersion version)
{
	DynLogKey key = DynDecodeLogKey(version.key);
	DynLogSpan *span = commit->spans;
	DynLogKeyBytes bytes;
	DynMemEntry *entry;

	if (span == NULL || span->log != key.log)
	{
		DynLogPoint start = DynMemtableLogEnd(memtable, key.log);

		span = DynMemtableAllocate(memtable, sizeof(DynLogSpan));
		if (span == NULL)
			return false;
		*span = (DynLogSpan){commit->spans, key.log, start, start};
		commit->spans = span;
	}

	key.start = span->end;
	version.key = DynEncodeLogKey(key, &bytes);
	entry = DynMemtableAdd(memtable, &version, NULL);
	if (entry == NULL)
		return false;
	entry->newest->writer.commit = &commit->base;
	span->end = DynLogKeyEnd(key);
	return true;
}

DynLogPoint
DynSearchLogStore(const DynMemtable *memtable, int log, DynLogPoint from, DynLogPoint to,
				  uint64 position, DynTimestamp timestamp)
{
	uint64 low = from.row;

	/* The first guess is the first row, which is the usual answer. */
	for (uint64 guess = low; low < to.row; guess = low + (to.row - low) / 2)
	{
		const DynMemEntry *entry = DynMemtableLogRow(memtable, log, guess);
		const DynCommit *commit = entry->newest->writer.commit;

		if (commit->position >= position && commit->timestamp >= timestamp)
			to = DynDecodeLogKey(DynMemEntryKey(entry)).start;
		else
			low = guess + 1;
	}
	return to;
}

XLogRecPtr
DynCommitDurableAt(DynXid xid)
{
	return TransactionIdGetCommitLSN((TransactionId) xid);
}

/* NULL for one that is flushed, whose transaction the commit log may have forgotten. */
static DynLogCommit *
if_unflushed(DynCommit *commit, uint64 flushed)
{
	return commit != NULL && commit->position >= flushed ? (DynLogCommit *) commit : NULL;
}

static DynLogCommit *
last_aborted_of(const DynLogCommit *commit, uint64 flushed)
{
	return commit != NULL ? if_unflushed((DynCommit *) commit->last_aborted, flushed)
						  : NULL;
}

List *
DynListUncommitted(DynCommit *last, uint64 flushed, List **running,
				   XLogRecPtr *durable_at)
{
	DynLogCommit *resolved = if_unflushed(last, flushed);
	DynLogCommit *last_aborted;
	List *unresolved = NIL;
	List *aborted = NIL;
	XLogRecPtr lsn;

	for (; resolved != NULL && !resolved->is_resolved;
		 resolved = if_unflushed(resolved->base.previous, flushed))
		unresolved = lappend(unresolved, resolved);
	pg_read_barrier();
	last_aborted = last_aborted_of(resolved, flushed);
	lsn = resolved != NULL ? resolved->durable_at : InvalidXLogRecPtr;

	*running = NIL;
	for (int i = list_length(unresolved) - 1; i >= 0; i--)
	{
		DynLogCommit *commit = list_nth(unresolved, i);
		DynFate fate = &commit->base == last && commit->is_arriving
						   ? DYN_FATE_RUNNING
						   : DynCommitFate(&commit->base);

		if (fate == DYN_FATE_RUNNING)
			*running = lcons(commit, *running);
		else if (*running != NIL && fate == DYN_FATE_ABORTED)
			aborted = lcons(commit, aborted);
		else if (fate == DYN_FATE_ABORTED)
			last_aborted = commit;
		else
		{
			XLogRecPtr own = DynCommitDurableAt(commit->base.xid);

			lsn = Max(lsn, own);
		}

		if (*running == NIL)
		{
			commit->last_aborted = last_aborted;
			commit->durable_at = lsn;
			pg_write_barrier();
			commit->is_resolved = true;
		}
	}
	list_free(unresolved);

	for (DynLogCommit *commit = last_aborted; commit != NULL;
		 commit = last_aborted_of(if_unflushed(commit->base.previous, flushed), flushed))
		aborted = lappend(aborted, commit);
	*durable_at = Max(*durable_at, lsn);
	return aborted;
}
