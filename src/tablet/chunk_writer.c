/*
 * chunk_writer.c
 *	  Stores versions as one chunk after another, each with its hunks and dictionary.
 */
#include "postgres.h"

#include "src/storage/annex.h"
#include "src/storage/lease.h"
#include "src/tablet/chunk_writer.h"
#include "src/tablet/output.h"
#include "src/tablet/packer.h"

/* The versions that are held back until a dictionary has been chosen. */
#define PROBATION_BYTES ((size_t) 128 * 1024)

/* Past so many for each shard, a merge joins the small hunk chunks that it meets. */
#define MAX_SMALL_HUNK_CHUNKS 16
#define SMALL_HUNK_CHUNK_SIZE ((uint64) 1024 * 1024)

/* A stripe is written when it is whole, so it must not be far above a chunk in size. */
#define MAX_STRIPE_SIZE ((uint64) 32 * 1024 * 1024)
#define STRIPE_COMPRESSION 4

struct DynChunkWriter
{
	DynTablet *tablet;
	DynChunkOrigin origin;
	MemoryContext context;
	bool joins_small_hunk_chunks;
	DynReadStats stats;
	DynFetcher fetcher;
	DynPacker packer;
	DynOutput output;
	DynOutput hunk_output;
	List *annexes; /* finished hunk chunks */

	/* Of the current chunk. There is no builder during its probation. */
	DynChunk *chunk;
	DynChunk hunk_chunk;
	MemoryContext builder_context;
	DynChunkBuilder *builder;
	DynHunkBuilder *hunk_builder;
	const DynDictionary *dictionary;
	bool has_candidates;
	DynBuffer held; /* each a DynVersion, then its key and value */
};

static bool
has_many_small_hunk_chunks(const DynManifest *manifest)
{
	int count = 0;

	for (int i = 0; i < manifest->nannexes; i++)
		count += manifest->annexes[i].layout.kind == DYN_CHUNK_HUNKS &&
				 manifest->annexes[i].layout.size < SMALL_HUNK_CHUNK_SIZE;
	return count > MAX_SMALL_HUNK_CHUNKS * manifest->nshards;
}

DynChunkWriter *
DynChunkWriterCreate(DynTablet *tablet, DynChunkOrigin origin)
{
	DynChunkWriter *writer = palloc0(sizeof(DynChunkWriter));

	writer->tablet = tablet;
	writer->origin = origin;
	writer->context = CurrentMemoryContext;
	writer->builder_context = AllocSetContextCreate(
		CurrentMemoryContext, "dyntable chunk builder", ALLOCSET_DEFAULT_SIZES);
	writer->joins_small_hunk_chunks =
		has_many_small_hunk_chunks(tablet->storage.manifest);

	DynFetcherInit(&writer->fetcher, tablet, &writer->stats);
	DynPackerInit(&writer->packer, &writer->fetcher);
	DynOutputInit(&writer->output, &tablet->storage);
	DynOutputInit(&writer->hunk_output, &tablet->storage);
	DynBufferInit(&writer->held);
	return writer;
}

static void
create_builders(DynChunkWriter *writer)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->builder_context);
	const DynTabletOptions *options = &writer->tablet->options;
	DynChunkFormat format = options->format;

	format.dictionary = writer->dictionary;
	format.stripe_size =
		Min(MAX_STRIPE_SIZE, options->desired_chunk_size * STRIPE_COMPRESSION);
	writer->builder = DynChunkBuilderCreate(&format, DynOutputAppend, &writer->output);
	writer->hunk_builder = DynHunkBuilderCreate(&format, writer->hunk_chunk.id,
												DynOutputAppend, &writer->hunk_output);
	MemoryContextSwitchTo(caller);
}

void
DynChunkWriterStart(DynChunkWriter *writer, DynChunk *chunk)
{
	writer->chunk = chunk;
	writer->hunk_chunk = (DynChunk){.id = DynNewTimestamp(),
									.origin = writer->origin,
									.layout.kind = DYN_CHUNK_HUNKS};
	DynOutputStart(&writer->output, chunk);
	DynOutputStart(&writer->hunk_output, &writer->hunk_chunk);

	writer->dictionary = NULL;
	writer->has_candidates = writer->tablet->options.uses_dictionaries &&
							 DynPackerStart(&writer->packer, chunk->range.lower);
	if (!writer->has_candidates)
		create_builders(writer);
}

static void
note_use(const DynChunkWriter *writer, DynChunk *user, uint64 annex, uint64 bytes)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->context);

	DynAddUse(user, annex, bytes);
	MemoryContextSwitchTo(caller);
}

static void
store(DynChunkWriter *writer, DynVersion *version)
{
	if (DynTagKind(version->tag) == DYN_VERSION_ROW)
	{
		DynSlice row = version->value =
			DynExtractHunks(writer->hunk_builder, version->value);
		DynByteReader list = DynMakeByteReader(DynTakeReferences(&row));
		DynReference reference;

		while (DynGetReference(&list, &reference))
			note_use(writer, writer->chunk, reference.chunk, reference.block.size);
	}
	if (DynTagKind(version->tag) != DYN_VERSION_LOCK)
		writer->chunk->raw_bytes += version->key.size + version->value.size;
	DynChunkBuilderAdd(writer->builder, version);
}

static void
end_probation(DynChunkWriter *writer)
{
	DynByteReader held = DynMakeByteReader(DynBufferSlice(&writer->held));

	writer->dictionary = DynPackerChoose(&writer->packer);
	create_builders(writer);
	while (DynBytesLeft(&held) > 0)
	{
		DynVersion version;

		memcpy(&version, DynGetBytes(&held, sizeof(version)).data, sizeof(version));
		version.key = DynGetBytes(&held, version.key.size);
		version.value = DynGetBytes(&held, version.value.size);
		store(writer, &version);
	}
	writer->held.size = 0;
}

static DynHunkChoice
choose_for_copy(const void *arg, const DynReference *reference)
{
	const DynChunkWriter *writer = arg;
	const DynShape *shape = writer->tablet->options.format.shape;
	const DynChunk *annex =
		DynFindAnnex(writer->tablet->storage.manifest, reference->chunk);
	const DynColumnShape *column;

	/* Fetching reports the damage. */
	if (annex == NULL || reference->column >= shape->ncolumns)
		return DYN_HUNK_FETCH;
	column = &shape->columns[reference->column];
	if (column->is_gone)
		return DYN_HUNK_DROP;
	if (DynAnnexIsSpent(annex) ||
		(writer->joins_small_hunk_chunks && annex->layout.size < SMALL_HUNK_CHUNK_SIZE))
		return DYN_HUNK_FETCH;
	return column->is_dropped || (column->max_inline_size > 0 &&
								  reference->size > column->max_inline_size)
			   ? DYN_HUNK_KEEP
			   : DYN_HUNK_FETCH;
}

void
DynChunkWriterAdd(DynChunkWriter *writer, DynVersion version)
{
	bool is_row = DynTagKind(version.tag) == DYN_VERSION_ROW;

	if (is_row && unlikely(DynRowHasReferences(version.value)) &&
		writer->tablet->options.format.shape != NULL)
		version.value =
			DynFetchHunksInJob(&writer->fetcher, choose_for_copy, writer, version.value);

	if (writer->builder == NULL)
	{
		if (is_row)
			DynPackerTry(&writer->packer, version.value);
		if (writer->held.size + version.value.size < PROBATION_BYTES)
		{
			DynPutBytes(&writer->held, &version, sizeof(version));
			DynPutBytes(&writer->held, version.key.data, version.key.size);
			DynPutBytes(&writer->held, version.value.data, version.value.size);
			return;
		}
		end_probation(writer);
	}
	else if (writer->has_candidates && is_row)
		DynPackerWatch(&writer->packer, version.value);
	store(writer, &version);
}

bool
DynChunkWriterIsFull(const DynChunkWriter *writer)
{
	return DynOutputSize(&writer->output) + DynOutputSize(&writer->hunk_output) >=
			   writer->tablet->options.desired_chunk_size ||
		   (writer->has_candidates && writer->packer.is_outgrown);
}

/* What was rewritten for a dictionary's sake must not ask for another. */
static void
note_packing(const DynChunkWriter *writer, DynChunk *chunk)
{
	chunk->fit = writer->has_candidates ? writer->packer.fit : DYN_FIT_POOR;
	if (writer->origin == DYN_ORIGIN_DICTIONARY)
		chunk->fit = DYN_FIT_GOOD;
	if (writer->dictionary != NULL)
		note_use(writer, chunk, writer->dictionary->id, 0);
}

void
DynChunkWriterFinish(DynChunkWriter *writer)
{
	DynChunk *hunks = &writer->hunk_chunk;

	if (writer->builder == NULL)
		end_probation(writer);
	DynChunkBuilderFinish(writer->builder, &writer->chunk->layout);
	DynOutputEnd(&writer->output, DynMakeSlice(NULL, 0));
	note_packing(writer, writer->chunk);

	hunks->raw_bytes = DynHunkBuilderFinish(writer->hunk_builder, &hunks->layout);
	if (hunks->layout.size > 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(writer->context);

		DynOutputEnd(&writer->hunk_output, DynMakeSlice(NULL, 0));
		note_packing(writer, hunks);
		writer->annexes = lappend(
			writer->annexes, memcpy(palloc(sizeof(DynChunk)), hunks, sizeof(DynChunk)));
		MemoryContextSwitchTo(caller);
	}
	MemoryContextReset(writer->builder_context);
	writer->builder = NULL;
}

uint64
DynChunkWriterList(DynChunkWriter *writer, DynManifest *manifest)
{
	uint64 bytes = 0;
	ListCell *cell;

	foreach (cell, writer->annexes)
	{
		const DynChunk *annex = lfirst(cell);

		DynManifestAddAnnex(manifest, annex);
		bytes += annex->layout.size;
	}
	list_free(writer->annexes);
	writer->annexes = NIL;
	DynPackerList(&writer->packer, manifest);
	return bytes;
}
