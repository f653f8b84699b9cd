/*
 * scavenge.c
 *	  Finds the sound data blocks of a damaged row chunk, without its index.
 *
 * Data blocks lie side by side from offset 0, and a block's checksum depends on its
 * offset. So after damage, trying each offset in turn finds the next block.
 */
#include "postgres.h"

#include "src/chunk/index_block.h"
#include "src/chunk/row_block.h"
#include "src/chunk/scavenge.h"

typedef struct Search
{
	const DynScavenger *scavenger;
	DynBuffer stored;
	DynBuffer decoded;
	DynRowBlockReader rows;
	DynBuffer last_key; /* of the blocks found */
	DynBuffer previous_key;
} Search;

/* Index blocks have sound envelopes too. */
static bool
is_next_data_block(Search *search)
{
	DynRowBlockReader *rows = &search->rows;
	DynVersion version;

	if (!DynRowBlockOpen(rows, DynBufferSlice(&search->decoded)))
		return false;
	DynBufferSet(&search->previous_key, DynBufferSlice(&search->last_key));
	for (uint32 i = 0; i < rows->count; i++)
	{
		if (!(i == 0 ? DynRowBlockMoveTo(rows, 0, &version)
					 : DynRowBlockNext(rows, &version)) ||
			version.key.size == 0 ||
			DynSliceCompare(version.key, DynBufferSlice(&search->previous_key)) < 0)
			return false;
		DynBufferSet(&search->previous_key, version.key);
	}
	return rows->next == rows->entries.data + rows->entries.size;
}

static void
pass_on_version(Search *search, DynVersion *version)
{
	const DynScavenger *scavenger = search->scavenger;

	if (DynRowBlockLoad(&search->rows, scavenger->fetch_dictionary, scavenger->arg,
						version) == DYN_CURSOR_OK)
		scavenger->found(scavenger->arg, version);
	else
		scavenger->lost(scavenger->arg, version->key, version->key);
}

static void
pass_on_block(Search *search, bool follows_gap)
{
	const DynScavenger *scavenger = search->scavenger;
	DynVersion version;

	(void) DynRowBlockMoveTo(&search->rows, 0, &version);
	if (follows_gap)
		scavenger->lost(scavenger->arg, DynBufferSlice(&search->last_key), version.key);
	pass_on_version(search, &version);
	while (search->rows.position + 1 < search->rows.count)
	{
		(void) DynRowBlockNext(&search->rows, &version);
		pass_on_version(search, &version);
	}
	DynBufferSet(&search->last_key, version.key);
}

void
DynScavengeChunk(const DynChunkLayout *layout, const DynScavenger *scavenger)
{
	Search search = {.scavenger = scavenger};
	uint64 missing = layout->data_blocks;
	uint64 data_end = 0; /* of the last data block found */
	bool index_follows = false;

	DynBufferInit(&search.stored);
	DynBufferInit(&search.decoded);
	DynBufferInit(&search.last_key);
	DynBufferInit(&search.previous_key);
	DynRowBlockReaderInit(&search.rows);

	for (uint64 offset = 0; offset < layout->filter_offset && missing > 0;)
	{
		size_t size = DynMeasureBlock(scavenger->read, scavenger->arg, offset,
									  layout->filter_offset, &search.stored);

		if (size == 0)
		{
			offset++;
			continue;
		}

		scavenger->read(scavenger->arg, offset, size, &search.stored);
		if (DynDecodeBlock(DynBufferSlice(&search.stored), offset, &search.decoded) ==
				NULL &&
			is_next_data_block(&search))
		{
			pass_on_block(&search, offset > data_end);
			data_end = offset + size;
			missing--;
			index_follows = false;
		}
		else if (offset == data_end)
			index_follows = DynIndexBlockOpen(&(DynIndexBlock){0},
											  DynBufferSlice(&search.decoded)) == NULL;
		offset += size;
	}

	if (missing > 0 && !index_follows)
		scavenger->lost(scavenger->arg, DynBufferSlice(&search.last_key),
						DynMakeSlice(NULL, 0));
}
