/*
 * scavenge.c
 *	  Finds the sound data blocks and strides of a damaged chunk, without its index.
 *
 * Blocks lie side by side from offset 0, and a block's checksum depends on its offset. So
 * after damage, trying each offset in turn finds the next block. Its role tells a row
 * chunk's data block from a stripe's footer, which leads to the stripe's other blocks.
 */
#include "postgres.h"

#include "src/chunk/index_block.h"
#include "src/chunk/row_block.h"
#include "src/chunk/scavenge.h"
#include "src/chunk/stride_reader.h"
#include "src/chunk/summary_block.h"

typedef struct Search
{
	const DynScavenger *scavenger;
	DynBuffer stored;
	DynBuffer decoded;
	DynBuffer last_key; /* of the versions found */
	bool follows_gap;	/* versions after that one are lost */
	uint64 data_end;	/* of the last data block or stripe found */
	uint64 missing;		/* data blocks */
	bool is_whole;		/* what follows all the data starts at data_end */

	DynRowBlockReader rows;
	DynBuffer previous_key;

	DynCursorFrame frame;
	DynStrideReader *strides; /* NULL until a stripe is found */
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
reach_key(Search *search, DynSlice key)
{
	const DynScavenger *scavenger = search->scavenger;

	if (search->follows_gap)
		scavenger->lost(scavenger->arg, DynBufferSlice(&search->last_key), key);
	search->follows_gap = false;
	DynBufferSet(&search->last_key, key);
}

static void
pass_on_block(Search *search)
{
	const DynScavenger *scavenger = search->scavenger;
	DynRowBlockReader *rows = &search->rows;
	DynVersion version;

	for (uint32 i = 0; i < rows->count; i++)
	{
		(void) (i == 0 ? DynRowBlockMoveTo(rows, 0, &version)
					   : DynRowBlockNext(rows, &version));
		reach_key(search, version.key);
		if (DynRowBlockLoad(rows, scavenger->fetch_dictionary, scavenger->arg,
							&version) == DYN_CURSOR_OK)
			scavenger->found(scavenger->arg, &version);
		else
			scavenger->lost(scavenger->arg, version.key, version.key);
	}
}

static bool
fetch_block(void *arg, DynBlockRef block, bool is_index, DynBuffer *decoded)
{
	Search *search = arg;

	search->scavenger->read(search->scavenger->arg, block.offset, block.size,
							&search->stored);
	return DynDecodeBlock(DynBufferSlice(&search->stored), block.offset, decoded) == NULL;
}

/* Stops at the first version that cannot be read. */
static bool
pass_on_stride(Search *search, const DynStripe *stripe, int stride)
{
	DynVersion version;

	DynStrideOpen(search->strides, stripe, stride);
	for (uint32 row = 0; row < DynStrideRows(stripe, stride); row++)
	{
		if (DynStrideMoveTo(search->strides, row, &version) != DYN_CURSOR_OK ||
			DynStrideLoad(search->strides, &version) != DYN_CURSOR_OK ||
			DynSliceCompare(version.key, DynBufferSlice(&search->last_key)) < 0)
			return false;
		reach_key(search, version.key);
		search->scavenger->found(search->scavenger->arg, &version);
	}
	return true;
}

static void
pass_on_stripe(Search *search, const DynStripe *stripe)
{
	if (search->strides == NULL)
		search->strides = DynStrideReaderCreate(&search->frame);
	search->frame.layout.size = stripe->footer.offset;
	for (int stride = 0; stride < stripe->nstrides; stride++)
	{
		if (!pass_on_stride(search, stripe, stride))
			search->follows_gap = true;
	}
}

static void
note_data(Search *search, uint64 start, DynBlockRef last, uint64 blocks)
{
	search->follows_gap |= start > search->data_end;
	search->data_end = last.offset + last.size;
	search->missing -= Min(blocks, search->missing);
	search->is_whole = false;
}

/* Is it the first index block of a row chunk, or the summary of a column chunk? */
static bool
follows_all_data(const Search *search, DynBlockRole role)
{
	DynSlice block = DynBufferSlice(&search->decoded);
	DynByteReader reader = DynMakeByteReader(block);
	DynIndexBlock index;
	int ncolumns;

	return role == DYN_BLOCK_PLAIN ? DynIndexBlockOpen(&index, block) == NULL
								   : DynGetSummaryHead(&reader, &ncolumns);
}

static void
examine_block(Search *search, DynBlockRef block)
{
	bool ends_data = block.offset == search->data_end;
	DynBlockRole role;
	DynStripe stripe;

	search->scavenger->read(search->scavenger->arg, block.offset, DYN_FRAME_HEADER_SIZE,
							&search->stored);
	role = DynRoleOfBlock(DynBufferSlice(&search->stored));
	if ((role == DYN_BLOCK_OF_COLUMNS && !ends_data) ||
		!fetch_block(search, block, false, &search->decoded))
		return;

	if (role == DYN_BLOCK_STRIPE_FOOTER &&
		DynStripeOpen(&stripe, block, DynBufferSlice(&search->decoded)))
	{
		note_data(search, stripe.start, block, DynCountDataBlocks(&stripe));
		pass_on_stripe(search, &stripe);
	}
	else if (role == DYN_BLOCK_PLAIN && search->strides == NULL &&
			 is_next_data_block(search))
	{
		note_data(search, block.offset, block, 1);
		pass_on_block(search);
	}
	else if (ends_data)
		search->is_whole = follows_all_data(search, role);
}

void
DynScavengeChunk(const DynChunkLayout *layout, const DynScavenger *scavenger)
{
	Search search = {.scavenger = scavenger, .missing = layout->data_blocks};

	DynBufferInit(&search.stored);
	DynBufferInit(&search.decoded);
	DynBufferInit(&search.last_key);
	DynBufferInit(&search.previous_key);
	DynRowBlockReaderInit(&search.rows);
	search.frame = (DynCursorFrame){.access = {.fetch = fetch_block, .arg = &search},
									.context = CurrentMemoryContext,
									.serial = 1};

	for (uint64 offset = 0; offset < layout->filter_offset && search.missing > 0;)
	{
		size_t size = DynMeasureBlock(scavenger->read, scavenger->arg, offset,
									  layout->filter_offset, &search.stored);

		if (size > 0)
			examine_block(&search, (DynBlockRef){offset, (uint32) size});
		offset += Max(size, 1);
	}

	if (search.follows_gap || (search.missing > 0 && !search.is_whole))
		scavenger->lost(scavenger->arg, DynBufferSlice(&search.last_key),
						DynMakeSlice(NULL, 0));
}
