/*
 * rowid.c
 *	  Gives rows the 6-byte ids by which the executor asks to lock them.
 *
 * A query appends each key, after its length, to a log, and the id is the
 * entry's position. The log's tail is in memory and the rest in a temporary file.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/buffile.h"

#include "src/fdw/attachment.h"
#include "src/fdw/rowid.h"

#define KEY_LENGTH_SIZE 2

/* Position bits that go in a ctid's offset, whose 0 and top values are reserved. */
#define OFFSET_BITS 15

typedef struct KeyLog
{
	BufFile *file; /* NULL until the tail first outgrows work_mem */
	uint64 file_size;
	DynBuffer tail;
} KeyLog;

static void
close_file(Datum file)
{
	BufFileClose((BufFile *) DatumGetPointer(file));
}

static void
seek_file(const KeyLog *log, uint64 position)
{
	if (BufFileSeek(log->file, 0, (off_t) position, SEEK_SET) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not seek in temporary file of rows to lock"));
}

static void
read_file(const KeyLog *log, void *target, size_t size)
{
	if (BufFileRead(log->file, target, size) != size)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read from temporary file of rows to lock"));
}

static void
spill_tail(EState *estate, KeyLog *log)
{
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);

	if (log->file == NULL)
	{
		log->file = BufFileCreateTemp(false);
		DynAtQueryEnd(estate, close_file, log->file);
	}
	seek_file(log, log->file_size);
	BufFileWrite(log->file, log->tail.data, log->tail.size);
	log->file_size += log->tail.size;
	log->tail.size = 0;
	MemoryContextSwitchTo(caller);
}

void
DynAssignRowId(EState *estate, Oid relid, DynSlice key, ItemPointer tid)
{
	EState *query = DynMainEState(estate);
	KeyLog *log = DynFindAttachment(query);
	uint64 position;

	if (log == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(query->es_query_cxt);

		log = DynAttach(query, query, sizeof(KeyLog));
		DynBufferInit(&log->tail);
		MemoryContextSwitchTo(caller);
	}

	/* Half, because a buffer's capacity may be twice its size. */
	if (log->tail.size >= Min((size_t) work_mem * 1024, MaxAllocSize) / 2)
		spill_tail(query, log);

	position = log->file_size + log->tail.size;
	DynPutFixed(&log->tail, key.size, KEY_LENGTH_SIZE);
	DynPutBytes(&log->tail, key.data, key.size);
	ItemPointerSet(tid, (BlockNumber) (position >> OFFSET_BITS),
				   (OffsetNumber) (position % (1 << OFFSET_BITS) + 1));
}

void
DynResolveRowId(EState *estate, ItemPointer tid, DynBuffer *key)
{
	const KeyLog *log = DynFindAttachment(DynMainEState(estate));
	uint64 position;

	if (log == NULL || !ItemPointerIsValid(tid))
		elog(ERROR, "row to lock has no id");

	position = ((uint64) ItemPointerGetBlockNumber(tid) << OFFSET_BITS) +
			   ItemPointerGetOffsetNumber(tid) - 1;
	if (position >= log->file_size)
	{
		const uint8 *entry = log->tail.data + (position - log->file_size);

		DynBufferSet(key, DynMakeSlice(entry + KEY_LENGTH_SIZE,
									   DynLoadFixed(entry, KEY_LENGTH_SIZE)));
	}
	else
	{
		uint8 length[KEY_LENGTH_SIZE];
		size_t size;

		seek_file(log, position);
		read_file(log, length, sizeof(length));
		size = DynLoadFixed(length, KEY_LENGTH_SIZE);
		key->size = 0;
		read_file(log, DynBufferReserve(key, size), size);
		key->size = size;
	}
}
