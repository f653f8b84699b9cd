/*
 * output.c
 *	  Writes the bytes of one chunk after another into reserved blocks.
 */
#include "postgres.h"

#include "src/runtime/fault.h"
#include "src/runtime/progress.h"
#include "src/runtime/wait.h"
#include "src/tablet/output.h"

/* Bytes are gathered, so that exactly as many blocks as they need can be reserved. */
#define GATHER_SIZE ((size_t) 512 * DYN_PAGE_CAPACITY)
#define PIECES_PER_WRITE 4

void
DynOutputInit(DynOutput *output, DynStorage *storage)
{
	*output = (DynOutput){.storage = storage, .context = CurrentMemoryContext};
	DynBufferInit(&output->gathered);
}

void
DynOutputStart(DynOutput *output, DynChunk *chunk)
{
	output->chunk = chunk;
	output->written = output->reported_versions = 0;
	chunk->nextents = 0;
	chunk->extents = MemoryContextAlloc(output->context, sizeof(DynExtent));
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
write_gathered(DynOutput *output)
{
	DynExtent extents[PIECES_PER_WRITE];
	int nextents = DynReserveBlocks(output->storage, DynPagesFor(output->gathered.size),
									PIECES_PER_WRITE, extents);
	DynBlob blob;

	for (int i = 0; i < nextents; i++)
		add_extent(output->chunk, extents[i]);

	/* A ring spares shared buffers, but costs more than a few pages are worth. */
	if (output->strategy == NULL && output->gathered.size >= GATHER_SIZE / 4)
	{
		MemoryContext caller = MemoryContextSwitchTo(output->context);

		output->strategy = GetAccessStrategy(BAS_BULKWRITE);
		MemoryContextSwitchTo(caller);
	}
	blob = DynChunkBlob(output->storage, output->chunk, output->strategy);
	DynWriteBlob(&blob, output->written, DynBufferSlice(&output->gathered));
	DynFaultPoint("chunk_mid_write");

	DynProgressAdd(output->chunk->versions - output->reported_versions,
				   output->gathered.size);
	output->reported_versions = output->chunk->versions;
	output->written += output->gathered.size;
	output->gathered.size = 0;
}

void
DynOutputAppend(void *arg, DynSlice bytes)
{
	DynOutput *output = arg;

	DynPoll();
	for (size_t done = 0; done < bytes.size;)
	{
		size_t size;

		if (output->gathered.size == GATHER_SIZE)
			write_gathered(output);
		size = Min(bytes.size - done, GATHER_SIZE - output->gathered.size);
		DynPutBytes(&output->gathered, bytes.data + done, size);
		done += size;
	}
}

void
DynOutputEnd(DynOutput *output, DynSlice rest)
{
	DynPutBytes(&output->gathered, rest.data, rest.size);
	if (output->gathered.size > 0)
		write_gathered(output);
}
