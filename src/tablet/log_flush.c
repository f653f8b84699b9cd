/*
 * log_flush.c
 *	  Writes the rows that logs have in a dynamic store as chunks.
 *
 * The rows are numbered anew, without the holes. A chunk ends wherever the rows of
 * another chunk may belong, so that each can be placed as a whole.
 */
#include "postgres.h"

#include "access/xlog.h"

#include "src/runtime/wait.h"
#include "src/tablet/log_flush.h"
#include "src/tablet/log_store.h"
#include "src/tablet/store.h"

/* The least timestamp of a commit to the log, outside this run, that follows "after". */
static DynTimestamp
next_outsider(const DynManifest *manifest, const List *running, int log,
			  DynTimestamp after)
{
	DynTimestamp next = DYN_MAX_TIMESTAMP;
	ListCell *cell;

	for (int i = manifest->nplaced; i < manifest->nchunks; i++)
	{
		const DynChunk *chunk = &manifest->chunks[i];

		if (chunk->min_timestamp > after && DynChunkFirstRow(chunk).log == log)
			next = Min(next, chunk->min_timestamp);
	}
	foreach (cell, running)
	{
		const DynCommit *commit = lfirst(cell);

		if (commit->timestamp > after)
			next = Min(next, commit->timestamp);
	}
	return next;
}

void
DynWriteLogRows(DynTablet *tablet, DynRunWriter *writer, const DynStore *store,
				DynPosition flushed, const List *running, const DynCommit *parked)
{
	DynMemCursor cursor = DynMemtableSeek(store->memtable, DynMakeSlice(NULL, 0), false);
	DynTimestamp outsider = DYN_NO_TIMESTAMP;
	DynLogKey last = {.log = -1};
	DynXid durable = DYN_NO_XID;
	const DynMemEntry *entry;
	DynBuffer scratch;

	/* Every commit that precedes a record of the store has stamped its chunks by now. */
	DynStorageRefresh(&tablet->storage);
	DynBufferInit(&scratch);
	while ((entry = DynMemtableStep(&cursor, false)) != NULL)
	{
		const DynMemVersion *held = entry->newest;
		const DynCommit *commit = held != NULL ? held->writer.commit : NULL;
		DynLogKey key = DynDecodeLogKey(DynMemEntryKey(entry));
		DynLogKeyBytes bytes;
		DynVersion version;

		DynPoll();
		if (commit == NULL || !DynFlushTakes(commit, flushed, running, parked))
			continue;
		if (key.log != last.log || commit->timestamp > outsider)
		{
			(void) DynRunWriterCut(writer);
			outsider = next_outsider(tablet->storage.manifest, running, key.log,
									 commit->timestamp);
		}

		/* Readers take the rows in such a chunk for durable. */
		if (parked == NULL && commit->xid != durable)
			XLogFlush(DynCommitDurableAt(commit->xid));
		durable = commit->xid;

		key.start = key.log == last.log ? DynLogKeyEnd(last) : (DynLogPoint){0};
		version = (DynVersion){.key = DynEncodeLogKey(key, &bytes),
							   .value = DynMemVersionValue(held, &scratch),
							   .timestamp = commit->timestamp,
							   .xid = commit->xid,
							   .tag = held->tag};
		DynRunWriterAdd(writer, &version, FirstCommandId);
		last = key;
	}
	(void) DynRunWriterCut(writer);
	DynBufferFree(&scratch);
}
