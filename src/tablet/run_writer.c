/*
 * run_writer.c
 *	  Writes sorted versions into reserved blocks, as a run of chunks.
 *
 * A chunk ends only between keys, so all versions of a key in a run are in one. It
 * always ends at a pivot.
 */
#include "postgres.h"

#include "nodes/pg_list.h"

#include "src/runtime/wait.h"
#include "src/runtime/fault.h"
#include "src/runtime/progress.h"
#include "src/storage/lease.h"
#include "src/storage/runs.h"
#include "src/tablet/garbage.h"
#include "src/tablet/job.h"
#include "src/tablet/log_key.h"
#include "src/tablet/run_writer.h"

/* Bytes are gathered, so that exactly as many blocks as they need can be reserved. */
#define GATHER_SIZE ((size_t) 512 * DYN_PAGE_CAPACITY)
#define PIECES_PER_WRITE 4

/* The builder keeps a hash for each key. */
#define MAX_CHUNK_KEYS ((uint64) 2 * 1024 * 1024)

struct DynRunWriter
{
	DynTablet *tablet;
	MemoryContext context;
	BufferAccessStrategy strategy;
	DynChunk blank; /* what the run's chunks start as */
	bool is_log;	/* each chunk then holds one log */
	List *finished;

	/* The chunk being written, if there is a builder. */
	DynChunkBuilder *builder;
	MemoryContext builder_context;
	DynChunk *chunk;
	DynBuffer gathered;
	uint64 written;
	uint64 keys;
	uint64 reported_versions;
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
	writer->builder_context = AllocSetContextCreate(
		CurrentMemoryContext, "dyntable chunk builder", ALLOCSET_DEFAULT_SIZES);
	writer->blank = (DynChunk){
		.run = DynNewTimestamp(), .origin = origin, .min_timestamp = DYN_MAX_TIMESTAMP};
	if (owner != NULL)
	{
		writer->blank.is_bulk = true;
		writer->blank.max_xid = owner->xid;
		writer->blank.pending_xid = owner->pending_xid;
		writer->blank.min_timestamp = writer->blank.max_timestamp = owner->timestamp;
	}
	DynBufferInit(&writer->gathered);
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
add_extent(DynChunk *chunk, DynExtent extent)
{
	DynExtent *last = chunk->nextents > 0 ? &chunk->extents[chunk->nextents - 1] : NULL;

	if (last != NULL && last->start + last->count == extent.start)
	{
		last->count += extent.count;
		return;
	}
	chunk->extents = repalloc(chunk->extents, (chunk->nextents + 1) * sizeof(DynExtent));
	chunk->extents[chunk->nextents++] = extent;
}

static void
write_gathered(DynRunWriter *writer)
{
	DynStorage *storage = &writer->tablet->storage;
	DynExtent extents[PIECES_PER_WRITE];
	int nextents = DynReserveBlocks(storage, DynPagesFor(writer->gathered.size),
									PIECES_PER_WRITE, extents);
	DynBlob blob;

	for (int i = 0; i < nextents; i++)
		add_extent(writer->chunk, extents[i]);

	/* A ring spares shared buffers, but costs more than a few pages are worth. */
	if (writer->strategy == NULL && writer->gathered.size >= GATHER_SIZE / 4)
	{
		MemoryContext caller = MemoryContextSwitchTo(writer->context);

		writer->strategy = GetAccessStrategy(BAS_BULKWRITE);
		MemoryContextSwitchTo(caller);
	}
	blob = DynChunkBlob(storage, writer->chunk, writer->strategy);
	DynWriteBlob(&blob, writer->written, DynBufferSlice(&writer->gathered));
	DynFaultPoint("chunk_mid_write");

	DynProgressAdd(writer->chunk->versions - writer->reported_versions,
				   writer->gathered.size);
	writer->reported_versions = writer->chunk->versions;
	writer->written += writer->gathered.size;
	writer->gathered.size = 0;
}

static void
gather(void *arg, DynSlice bytes)
{
	DynRunWriter *writer = arg;

	DynPoll();
	for (size_t done = 0; done < bytes.size;)
	{
		size_t size;

		if (writer->gathered.size == GATHER_SIZE)
			write_gathered(writer);
		size = Min(bytes.size - done, GATHER_SIZE - writer->gathered.size);
		DynPutBytes(&writer->gathered, bytes.data + done, size);
		done += size;
	}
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
	writer->chunk->extents = palloc(sizeof(DynExtent));
	writer->written = writer->keys = writer->reported_versions = 0;

	MemoryContextSwitchTo(writer->builder_context);
	writer->builder =
		DynChunkBuilderCreate(&writer->tablet->options.format, gather, writer);
	MemoryContextSwitchTo(caller);
}

bool
DynRunWriterIsFull(const DynRunWriter *writer)
{
	return writer->builder != NULL && (writer->keys >= MAX_CHUNK_KEYS ||
									   writer->written + writer->gathered.size >=
										   writer->tablet->options.desired_chunk_size);
}

bool
DynRunWriterCut(DynRunWriter *writer)
{
	if (writer->builder != NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(writer->context);

		DynChunkBuilderFinish(writer->builder, &writer->chunk->layout);
		write_gathered(writer);
		MemoryContextReset(writer->builder_context);
		writer->builder = NULL;

		DynMeterFinish(&writer->meter, &writer->chunk->garbage);
		DynPutByte(&writer->last_key, 0);
		writer->chunk->range.upper = DynCopySlice(DynBufferSlice(&writer->last_key));
		writer->finished = lappend(writer->finished, writer->chunk);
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
	chunk->raw_bytes += version->key.size + version->value.size;
	DynMeterAdd(&writer->meter, version, !writer->key_is_counted);
	writer->key_is_counted = true;
}

static inline bool
starts_another_log(const DynRunWriter *writer, DynSlice key)
{
	return writer->is_log && writer->builder != NULL &&
		   memcmp(key.data, writer->last_key.data, DYN_LOG_NUMBER_SIZE) != 0;
}

void
DynRunWriterAdd(DynRunWriter *writer, const DynVersion *version, CommandId command)
{
	DynVersion stored = *version;
	DynChunk *chunk;

	DynPoll();
	if (writer->builder == NULL ||
		!DynSliceEqual(version->key, DynBufferSlice(&writer->last_key)))
	{
		if (DynRunWriterIsFull(writer) || starts_another_log(writer, version->key) ||
			(writer->next_pivot.size > 0 &&
			 DynSliceCompare(version->key, DynBufferSlice(&writer->next_pivot)) >= 0))
			(void) DynRunWriterCut(writer);
		if (writer->builder == NULL)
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
	DynChunkBuilderAdd(writer->builder, &stored);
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
	uint64 bytes = 0;
	ListCell *cell;

	Assert(writer->builder == NULL);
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
