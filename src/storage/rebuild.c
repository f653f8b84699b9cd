/*
 * rebuild.c
 *	  Makes up a manifest from the labels of a relation's pages.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "src/storage/annex.h"
#include "src/storage/lease.h"
#include "src/storage/rebuild.h"

/* Neighboring blocks that hold consecutive pages of one chunk, or of the journal. */
typedef struct Stretch
{
	uint64 storage_id;
	uint64 chunk; /* 0 for the journal */
	bool is_annex;
	uint64 first_page;
	DynExtent extent;
} Stretch;

static bool
continues(const Stretch *stretch, const Stretch *next)
{
	return stretch->storage_id == next->storage_id && stretch->chunk == next->chunk &&
		   stretch->first_page + stretch->extent.count == next->first_page;
}

static void
list_stretches(Relation rel, DynBuffer *stretches)
{
	BlockNumber nblocks = RelationGetNumberOfBlocks(rel);
	Stretch *last = NULL;
	DynRawPage raw;

	for (BlockNumber block = 1; block < nblocks; block++)
	{
		Stretch page = {.extent = {block, 1}};

		CHECK_FOR_INTERRUPTS();
		DynReadRawPage(rel, block, &raw);
		page.storage_id = raw.label.storage_id;
		page.is_annex = raw.label.kind == DYN_PAGE_ANNEX;
		page.chunk =
			page.is_annex || raw.label.kind == DYN_PAGE_CHUNK ? raw.label.owner : 0;
		page.first_page = page.chunk != 0 ? raw.label.index : raw.label.owner;

		if (page.chunk == 0 && raw.label.kind != DYN_PAGE_JOURNAL)
			last = NULL;
		else if (last != NULL && continues(last, &page))
			last->extent.count++;
		else
		{
			DynPutBytes(stretches, &page, sizeof(page));
			last = (Stretch *) (stretches->data + stretches->size) - 1;
		}
	}
}

/* The id that most pages have, since a label may be damaged too. */
static uint64
elect_storage_id(const Stretch *stretches, size_t count)
{
	uint64 leader = 0;
	int64 lead = 0;

	for (const Stretch *stretch = stretches; stretch < stretches + count; stretch++)
	{
		int64 pages = stretch->extent.count;

		lead += stretch->storage_id == leader ? pages : -pages;
		if (lead < 0)
		{
			leader = stretch->storage_id;
			lead = -lead;
		}
	}
	return leader;
}

static int
compare_stretches(const void *a, const void *b)
{
	const Stretch *left = a;
	const Stretch *right = b;

	if (left->chunk != right->chunk)
		return left->chunk < right->chunk ? -1 : 1;
	return (left->first_page > right->first_page) -
		   (left->first_page < right->first_page);
}

/*
 * Lays the stretches of one owner end to end, from the page "first". Missing pages get
 * blocks past any file's end, which read as zeroes. Returns the page after the last.
 */
static uint64
join_stretches(const Stretch *stretch, const Stretch *end, uint64 first,
			   DynExtent **extents, int *nextents)
{
	uint64 page = first;

	*extents = palloc(2 * (end - stretch) * sizeof(DynExtent));
	for (*nextents = 0; stretch < end; stretch++)
	{
		uint64 stop = stretch->first_page + stretch->extent.count;
		uint32 repeated;

		/* A chunk that was moved has left a copy behind. */
		if (stop <= page)
			continue;
		if (stretch->first_page > page)
		{
			uint32 gap = (uint32) (stretch->first_page - page);

			(*extents)[(*nextents)++] = (DynExtent){MaxBlockNumber - gap, gap};
			page += gap;
		}
		repeated = (uint32) (page - stretch->first_page);
		(*extents)[(*nextents)++] = (DynExtent){stretch->extent.start + repeated,
												stretch->extent.count - repeated};
		page = stop;
	}
	return page;
}

static void
add_stray_chunk(DynManifest *manifest, const Stretch *first, const Stretch *end)
{
	static const char highest[] =
		"\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF";
	DynChunk chunk = {.id = first->chunk,
					  .run = first->chunk,
					  .range.upper = DynMakeSlice(highest, sizeof(highest)),
					  .versions = 1};
	uint64 size = join_stretches(first, end, 0, &chunk.extents, &chunk.nextents) *
				  DYN_PAGE_CAPACITY;

	chunk.layout = (DynChunkLayout){.size = size,
									.root_offset = size,
									.filter_offset = size,
									.filter_blocks = 1,
									.data_blocks = size};
	if (first->is_annex)
		chunk.layout.kind = DYN_CHUNK_HUNKS;
	(first->is_annex ? DynManifestAddAnnex : DynManifestAddChunk)(manifest, &chunk);
}

/* Pages before a gap were flushed, unless the gap is more damage. */
static void
add_journal(DynManifest *manifest, const Stretch *first, const Stretch *end)
{
	const Stretch *start = end - 1;

	while (start > first && continues(start - 1, start))
		start--;
	(void) join_stretches(start, end, start->first_page, &manifest->journal,
						  &manifest->njournal);
	manifest->journal_first_page = start->first_page;
	manifest->flushed = start->first_page * DYN_PAGE_CAPACITY;
}

void
DynRebuildManifest(DynStorage *storage)
{
	DynTimestamp now = DynNewTimestamp();
	DynManifest manifest = {.retained_timestamp = now,
							.shard_serial = now, /* above any that a standby remembers */
							.chunks = palloc(sizeof(DynChunk))};
	BlockNumber nblocks = RelationGetNumberOfBlocks(storage->rel);
	DynBuffer list;
	Stretch *first;
	Stretch *end;
	size_t count;
	uint64 id;

	DynBufferInit(&list);
	(void) DynBufferReserve(&list, sizeof(Stretch));
	list_stretches(storage->rel, &list);
	first = end = (Stretch *) list.data;
	count = list.size / sizeof(Stretch);
	id = elect_storage_id(first, count);

	/* Every chunk is listed before any is read, so that none is overwritten meanwhile. */
	for (size_t i = 0; i < count; i++)
	{
		if (first[i].storage_id == id &&
			(first[i].chunk == 0 || first[i].first_page < nblocks))
			*end++ = first[i];
	}
	qsort(first, end - first, sizeof(Stretch), compare_stretches);
	while (first < end)
	{
		Stretch *next = first;

		while (next < end && next->chunk == first->chunk)
			next++;
		(first->chunk != 0 ? add_stray_chunk : add_journal)(&manifest, first, next);
		first = next;
	}

	/* A timestamp is above any generation, and as good an id as any for a lost file. */
	DynRestoreManifest(storage, id != 0 ? id : now, now, &manifest);
}
