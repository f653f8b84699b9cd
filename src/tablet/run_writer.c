/*
 * run_writer.c
 *	  Writes sorted versions into reserved blocks, as a run of chunks.
 *
 * A chunk ends only between keys, so all versions of a key in a run are in one. It
 * always ends at a pivot.
 */
#include "postgres.h"

#include "nodes/pg_list.h"

#include "src/runtime/progress.h"
#include "src/runtime/wait.h"
#include "src/storage/lease.h"
#include "src/storage/runs.h"
#include "src/tablet/chunk_writer.h"
#include "src/tablet/garbage.h"
#include "src/tablet/log_key.h"
#include "src/tablet/run_writer.h"

/* The builder keeps a hash for each key. */
#define MAX_CHUNK_KEYS ((uint64) 2 * 1024 * 1024)

struct DynRunWriter
{
	DynTablet *tablet;
	MemoryContext context;
	DynChunkWriter *chunks;
	DynChunk blank; /* what the run's chunks start as */
	bool is_log;	/* each chunk then holds one log */
	List *finished;

	/* The chunk being written, or NULL. */
	DynChunk *chunk;
	uint64 keys;
	DynBuffer last_key;
	DynBuffer next_pivot; /* empty in the last shard */
	bool key_is_counted;
	DynGarbageMeter meter;
};

DynRunWriter *
DynRunWriterCreate(DynTablet *tablet, DynChunkOrigin origin, const DynRunOwner *owner)
{
	DynRunWriter *writer = palloc0(sizeof(DynRunWriter));

	writer->tablet = tablet;
	writer->is_log = DynIsLog(tablet->storage.manifest);
	writer->context = CurrentMemoryContext;
	writer->chunks = DynChunkWriterCreate(tablet, origin);
	writer->blank = (DynChunk){
		.run = DynNewTimestamp(), .origin = origin, .min_timestamp = DYN_MAX_TIMESTAMP};
	if (owner != NULL)
	{
		writer->blank.is_bulk = true;
		writer->blank.max_xid = owner->xid;
		writer->blank.pending_xid = owner->pending_xid;
		writer->blank.min_timestamp = writer->blank.max_timestamp = owner->timestamp;
	}
	DynBufferInit(&writer->last_key);
	DynBufferInit(&writer->next_pivot);
	DynMeterInit(&writer->meter, &tablet->options);
	DynProgressStart(tablet->relid, owner != NULL && origin == DYN_ORIGIN_COMPACTION
										? DYN_ORIGIN_LOAD
										: origin);
	return writer;
}

uint64
DynRunWriterId(const DynRunWriter *writer)
{
	return writer->blank.run;
}

void
DynRunWriterJoin(DynRunWriter *writer, uint64 run)
{
	writer->blank.run = run;
}

static void
start_chunk(DynRunWriter *writer, DynSlice key)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->context);
	const DynManifest *manifest = writer->tablet->storage.manifest;

	DynBufferSet(&writer->next_pivot,
				 DynShardRange(manifest, DynShardOfKey(manifest, key)).upper);
	writer->chunk = palloc(sizeof(DynChunk));
	*writer->chunk = writer->blank;
	writer->chunk->id = DynNewTimestamp();
	writer->chunk->range.lower = DynCopySlice(key);
	writer->keys = 0;
	DynChunkWriterStart(writer->chunks, writer->chunk);
	MemoryContextSwitchTo(caller);
}

bool
DynRunWriterIsFull(const DynRunWriter *writer)
{
	return writer->chunk != NULL &&
		   (writer->keys >= MAX_CHUNK_KEYS || DynChunkWriterIsFull(writer->chunks));
}

bool
DynRunWriterCut(DynRunWriter *writer)
{
	if (writer->chunk != NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(writer->context);

		DynChunkWriterFinish(writer->chunks);
		DynMeterFinish(&writer->meter, &writer->chunk->garbage);
		DynPutByte(&writer->last_key, 0);
		writer->chunk->range.upper = DynCopySlice(DynBufferSlice(&writer->last_key));
		writer->finished = lappend(writer->finished, writer->chunk);
		writer->chunk = NULL;
		MemoryContextSwitchTo(caller);
	}
	return writer->finished != NIL;
}

static void
count_version(DynRunWriter *writer, const DynVersion *version)
{
	DynChunk *chunk = writer->chunk;
	DynVersionKind kind = DynTagKind(version->tag);

	if (kind == DYN_VERSION_LOCK)
		return;
	chunk->versions++;
	chunk->tombstones += kind == DYN_VERSION_TOMBSTONE;
	chunk->inserts += (version->tag & DYN_TAG_FRESH) != 0;
	chunk->live_keys += !writer->key_is_counted && kind != DYN_VERSION_TOMBSTONE;
	chunk->patches += kind == DYN_VERSION_PATCH;
	DynMeterAdd(&writer->meter, version, !writer->key_is_counted);
	writer->key_is_counted = true;
}

static inline bool
starts_another_log(const DynRunWriter *writer, DynSlice key)
{
	return writer->is_log && writer->chunk != NULL &&
		   memcmp(key.data, writer->last_key.data, DYN_LOG_NUMBER_SIZE) != 0;
}

void
DynRunWriterAdd(DynRunWriter *writer, const DynVersion *version, CommandId command)
{
	DynVersion stored = *version;
	DynChunk *chunk;

	DynPoll();
	if (writer->chunk == NULL ||
		!DynSliceEqual(version->key, DynBufferSlice(&writer->last_key)))
	{
		if (DynRunWriterIsFull(writer) || starts_another_log(writer, version->key) ||
			(writer->next_pivot.size > 0 &&
			 DynSliceCompare(version->key, DynBufferSlice(&writer->next_pivot)) >= 0))
			(void) DynRunWriterCut(writer);
		if (writer->chunk == NULL)
			start_chunk(writer, version->key);
		DynBufferSet(&writer->last_key, version->key);
		writer->keys++;
		writer->key_is_counted = false;
	}

	chunk = writer->chunk;
	if (chunk->is_bulk)
	{
		stored.timestamp = DYN_NO_TIMESTAMP;
		stored.xid = DYN_NO_XID;
	}
	else
	{
		chunk->min_timestamp = Min(chunk->min_timestamp, version->timestamp);
		chunk->max_timestamp = Max(chunk->max_timestamp, version->timestamp);
		chunk->max_xid = Max(chunk->max_xid, version->xid);
	}
	count_version(writer, &stored);
	if (chunk->is_bulk)
		stored.timestamp = command;
	DynChunkWriterAdd(writer->chunks, stored);
}

void
DynRunWriterRetain(DynRunWriter *writer, DynRetention *retention, DynVersion *version,
				   bool is_new_key)
{
	const DynVersion *held;

	if (!DynRetain(retention, version, is_new_key))
		return;
	writer->meter.retention = retention;
	held = DynTakeHeldTombstone(retention);
	if (held != NULL)
	{
		DynVersion tombstone = *held;

		tombstone.key = version->key;
		DynRunWriterAdd(writer, &tombstone, InvalidCommandId);
	}
	DynRunWriterAdd(writer, version, InvalidCommandId);
}

uint64
DynRunWriterList(DynRunWriter *writer, DynManifest *manifest)
{
	uint64 bytes = DynChunkWriterList(writer->chunks, manifest);
	ListCell *cell;

	Assert(writer->chunk == NULL);
	foreach (cell, writer->finished)
	{
		const DynChunk *chunk = lfirst(cell);

		DynManifestAddChunk(manifest, chunk);
		bytes += chunk->layout.size;
	}
	list_free(writer->finished);
	writer->finished = NIL;
	return bytes;
}
