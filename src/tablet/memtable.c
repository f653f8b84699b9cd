/*
 * memtable.c
 *	  An ordered map from keys to their versions, in shared or private memory.
 *
 * A B+-tree whose nodes keep each key's first eight bytes beside its pointer,
 * so that a search seldom leaves them. Full nodes are split on the way down,
 * which leaves the tree sound wherever memory runs out.
 */
#include "postgres.h"

#include "src/chunk/filter.h"
#include "src/tablet/memtable.h"

#define FANOUT 32

/* Larger values go in pieces when shared, and apart from segments when private. */
#define MAX_INLINE_VALUE 2048

#define MIN_PRIVATE_SEGMENT ((size_t) 2048)
#define MAX_PRIVATE_SEGMENT ((size_t) 256 * 1024)

struct DynMemNode
{
	int count;
	bool is_leaf;
	uint64 prefixes[FANOUT];

	/* In an inner node, the least key of each child; the first is not compared. */
	DynMemEntry *entries[FANOUT];

	/* An inner node's children; a leaf's two neighbours. */
	DynMemNode *links[FLEXIBLE_ARRAY_MEMBER];
};

#define LEFT 0
#define RIGHT 1

/* How many entries ahead a scan starts loading, and how much of each. */
#define SCAN_LOOKAHEAD 4
#define SCAN_LOOKAHEAD_BYTES 256

#define BYTES_PER_FILTER_BYTE 128
#define FILTER_PART_WORDS 256

/* A Bloom filter that answers from one word, in parts that fit into segments. */
struct DynKeyFilter
{
	uint32 nparts;
	uint64 *parts[FLEXIBLE_ARRAY_MEMBER];
};

typedef struct Piece
{
	struct Piece *next;
	uint32 size;
	uint8 data[FLEXIBLE_ARRAY_MEMBER];
} Piece;

typedef struct SearchKey
{
	DynSlice key;
	uint64 prefix;
} SearchKey;

static bool
add_segment(DynMemtable *memtable, size_t needed)
{
	DynSegment *segment;
	size_t size = DYN_SEGMENT_SIZE;

	if (memtable->context == NULL)
		segment = DynPoolTake();
	else
	{
		size = Min(Max(memtable->bytes / 4, MIN_PRIVATE_SEGMENT), MAX_PRIVATE_SEGMENT);
		size = Max(size, needed + MAXALIGN(sizeof(DynSegment)));
		segment = MemoryContextAlloc(memtable->context, size);
	}
	if (segment == NULL)
		return false;

	segment->next = memtable->segments;
	memtable->segments = segment;
	memtable->free = (char *) segment + MAXALIGN(sizeof(DynSegment));
	memtable->free_size = size - MAXALIGN(sizeof(DynSegment));
	memtable->bytes += size;
	return true;
}

void *
DynMemtableAllocate(DynMemtable *memtable, size_t size)
{
	void *memory;

	size = MAXALIGN(size);
	if (size > memtable->free_size && !add_segment(memtable, size))
		return NULL;
	memory = memtable->free;
	memtable->free += size;
	memtable->free_size -= size;
	return memory;
}

static DynMemNode *
make_node(DynMemtable *memtable, bool is_leaf)
{
	size_t links = (is_leaf ? 2 : FANOUT) * sizeof(DynMemNode *);
	DynMemNode *node = DynMemtableAllocate(memtable, offsetof(DynMemNode, links) + links);

	if (node != NULL)
	{
		node->count = 0;
		node->is_leaf = is_leaf;
		node->links[LEFT] = node->links[RIGHT] = NULL;
	}
	return node;
}

DynMemtable *
DynMemtableCreate(MemoryContext parent)
{
	DynMemtable start = {0};
	DynMemtable *memtable;

	if (parent != NULL)
		start.context =
			AllocSetContextCreate(parent, "dyntable memtable", ALLOCSET_DEFAULT_SIZES);

	/* It lives in its own first segment, which has room for the root too. */
	memtable = DynMemtableAllocate(&start, sizeof(DynMemtable));
	if (memtable == NULL)
		return NULL;
	*memtable = start;
	memtable->root = make_node(memtable, true);
	return memtable;
}

void
DynMemtableDestroy(DynMemtable *memtable)
{
	if (memtable->context != NULL)
		MemoryContextDelete(memtable->context);
	else
		DynPoolReturn(memtable->segments);
}

static uint64 *
filter_word(const DynKeyFilter *filter, uint64 hash)
{
	return filter->parts[((hash >> 32) * filter->nparts) >> 32] +
		   hash % FILTER_PART_WORDS;
}

static uint64
filter_bits(uint64 hash)
{
	uint64 bits = 0;

	for (int shift = 8; shift < 32; shift += 6)
		bits |= UINT64CONST(1) << (hash >> shift) % 64;
	return bits;
}

void
DynMemtableAddFilter(DynMemtable *memtable, size_t max_bytes)
{
	const size_t part_size = FILTER_PART_WORDS * sizeof(uint64);
	uint32 nparts = max_bytes / BYTES_PER_FILTER_BYTE / part_size;
	DynMemCursor cursor = DynMemtableSeek(memtable, DynMakeSlice(NULL, 0), false);
	DynKeyFilter *filter = DynMemtableAllocate(memtable, offsetof(DynKeyFilter, parts) +
															 nparts * sizeof(uint64 *));
	const DynMemEntry *entry;

	if (filter == NULL)
		return;
	for (filter->nparts = 0; filter->nparts < nparts; filter->nparts++)
	{
		uint64 *part = DynMemtableAllocate(memtable, part_size);

		if (part == NULL)
			return;
		filter->parts[filter->nparts] = memset(part, 0, part_size);
	}

	while ((entry = DynMemtableStep(&cursor, false)) != NULL)
	{
		uint64 hash = DynHashKey(DynMemEntryKey(entry));

		*filter_word(filter, hash) |= filter_bits(hash);
	}
	memtable->filter = filter;
}

void
DynMemtablePrefetch(const DynMemtable *memtable, uint64 hash)
{
	if (memtable->filter != NULL)
		DynPrefetch(filter_word(memtable->filter, hash), sizeof(uint64));
}

static SearchKey
make_search_key(DynSlice key)
{
	uint64 prefix = 0;

	if (key.size >= sizeof(prefix))
		memcpy(&prefix, key.data, sizeof(prefix));
	else if (key.size > 0)
		memcpy(&prefix, key.data, key.size);
	return (SearchKey){key, pg_ntoh64(prefix)};
}

/* The first slot from "low" on whose key is >= the search key. */
static int
search_node(const DynMemNode *node, int low, const SearchKey *search, bool *is_equal)
{
	int high = node->count;

	/* Halving by arithmetic has no branch to mispredict. */
	for (int size = high - low; size > 0;)
	{
		int half = size / 2;

		low += -(int) (node->prefixes[low + half] < search->prefix) & (size - half);
		size = half;
	}
	if (low < high && node->prefixes[low] != search->prefix)
		high = low;

	*is_equal = false;
	while (low < high)
	{
		int middle = (low + high) / 2;
		int order =
			node->prefixes[middle] != search->prefix
				? 1
				: DynSliceCompare(DynMemEntryKey(node->entries[middle]), search->key);

		if (order == 0)
		{
			*is_equal = true;
			return middle;
		}
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int
choose_child(const DynMemNode *node, const SearchKey *search)
{
	bool is_equal;
	int slot = search_node(node, 1, search, &is_equal);

	if (!is_equal)
		slot--;
	DynPrefetch(node->links[slot], offsetof(DynMemNode, links));
	return slot;
}

static DynMemCursor
descend(const DynMemtable *memtable, DynSlice key, bool *is_equal)
{
	SearchKey search = make_search_key(key);
	const DynMemNode *node = memtable->root;

	while (!node->is_leaf)
		node = node->links[choose_child(node, &search)];
	return (DynMemCursor){node, search_node(node, 0, &search, is_equal)};
}

static void
copy_slots(DynMemNode *target, int to, const DynMemNode *source, int from, int count)
{
	memmove(target->prefixes + to, source->prefixes + from, count * sizeof(uint64));
	memmove(target->entries + to, source->entries + from, count * sizeof(DynMemEntry *));
	if (!target->is_leaf)
		memmove(target->links + to, source->links + from, count * sizeof(DynMemNode *));
}

static void
insert_slot(DynMemNode *node, int slot, uint64 prefix, DynMemEntry *entry)
{
	copy_slots(node, slot + 1, node, slot, node->count - slot);
	node->prefixes[slot] = prefix;
	node->entries[slot] = entry;
	node->count++;
}

static bool
split_child(DynMemtable *memtable, DynMemNode *parent, int slot)
{
	DynMemNode *left = parent->links[slot];
	DynMemNode *right = make_node(memtable, left->is_leaf);

	if (right == NULL)
		return false;
	left->count = right->count = FANOUT / 2;
	copy_slots(right, 0, left, FANOUT / 2, FANOUT / 2);
	if (left->is_leaf)
	{
		right->links[LEFT] = left;
		right->links[RIGHT] = left->links[RIGHT];
		if (right->links[RIGHT] != NULL)
			right->links[RIGHT]->links[LEFT] = right;
		left->links[RIGHT] = right;
	}
	insert_slot(parent, slot + 1, right->prefixes[0], right->entries[0]);
	parent->links[slot + 1] = right;
	return true;
}

static bool
precedes(const DynMemNode *node, int slot, const SearchKey *search)
{
	if (node->prefixes[slot] != search->prefix)
		return node->prefixes[slot] < search->prefix;
	return DynSliceCompare(DynMemEntryKey(node->entries[slot]), search->key) < 0;
}

/* Does the key belong at the end of the leaf, and is there room? */
static bool
extends_leaf(const DynMemNode *leaf, const SearchKey *search)
{
	const DynMemNode *next = leaf->links[RIGHT];

	return leaf->count < FANOUT && precedes(leaf, leaf->count - 1, search) &&
		   (next == NULL ||
			DynSliceCompare(search->key, DynMemEntryKey(next->entries[0])) < 0);
}

static DynMemEntry *
add_entry(DynMemtable *memtable, DynMemNode *leaf, int slot, const SearchKey *search)
{
	DynMemEntry *entry =
		DynMemtableAllocate(memtable, offsetof(DynMemEntry, key) + search->key.size);

	if (entry == NULL)
		return NULL;
	entry->newest = NULL;
	entry->key_size = (uint16) search->key.size;
	memcpy(entry->key, search->key.data, search->key.size);
	memtable->growing_leaf = slot == leaf->count ? leaf : NULL;
	insert_slot(leaf, slot, search->prefix, entry);
	return entry;
}

/* The key's leaf, with room in it. */
static DynMemNode *
descend_splitting(DynMemtable *memtable, const SearchKey *search)
{
	DynMemNode *node = memtable->root;

	if (node->count == FANOUT)
	{
		node = make_node(memtable, false);
		if (node == NULL)
			return NULL;
		insert_slot(node, 0, 0, NULL);
		node->links[0] = memtable->root;
		memtable->root = node;
	}

	while (!node->is_leaf)
	{
		int slot = choose_child(node, search);

		if (node->links[slot]->count < FANOUT)
			node = node->links[slot];
		else if (!split_child(memtable, node, slot))
			return NULL;
	}
	return node;
}

static DynMemEntry *
find_or_add_entry(DynMemtable *memtable, DynSlice key, DynMemNode *leaf)
{
	SearchKey search = make_search_key(key);
	DynMemNode *growing = memtable->growing_leaf;
	bool is_equal;
	int slot;

	if (leaf == NULL && growing != NULL && extends_leaf(growing, &search))
		return add_entry(memtable, growing, growing->count, &search);
	if (leaf == NULL || leaf->count == FANOUT)
		leaf = descend_splitting(memtable, &search);
	if (leaf == NULL)
		return NULL;

	slot = search_node(leaf, 0, &search, &is_equal);
	return is_equal ? leaf->entries[slot] : add_entry(memtable, leaf, slot, &search);
}

/* A level at a time, so that the misses of all the keys overlap. */
void
DynMemtableFindLeaves(const DynMemtable *memtable, const DynVersion *versions, int count,
					  DynMemNode **leaves)
{
	for (int i = 0; i < count; i++)
	{
		leaves[i] = memtable->root;
		if (memtable->filter != NULL)
			DynMemtablePrefetch(memtable, DynHashKey(versions[i].key));
	}
	while (count > 0 && !leaves[0]->is_leaf)
	{
		for (int i = 0; i < count; i++)
		{
			SearchKey search = make_search_key(versions[i].key);

			leaves[i] = leaves[i]->links[choose_child(leaves[i], &search)];
		}
	}

	/* Adding a key can split its own leaf, but no other: only the first may use each. */
	for (int i = count - 1; i > 0; i--)
	{
		for (int j = i - 1; j >= 0 && leaves[i] != NULL; j--)
			leaves[i] = leaves[i] == leaves[j] ? NULL : leaves[i];
	}
}

/* Fills each segment to its end, so that large values waste nothing. */
static Piece *
make_pieces(DynMemtable *memtable, DynSlice value)
{
	const size_t header = offsetof(Piece, data);
	Piece *first = NULL;
	Piece **link = &first;

	for (size_t done = 0; done < value.size;)
	{
		size_t size;

		if (memtable->free_size <= MAXALIGN(header) && !add_segment(memtable, 0))
			return NULL;
		size = Min(value.size - done, memtable->free_size - header);
		*link = DynMemtableAllocate(memtable, header + size);
		(*link)->next = NULL;
		(*link)->size = (uint32) size;
		memcpy((*link)->data, value.data + done, size);
		link = &(*link)->next;
		done += size;
	}
	return first;
}

static DynMemVersion *
make_version(DynMemtable *memtable, DynSlice value)
{
	const size_t header = offsetof(DynMemVersion, value);
	bool is_large = value.size > MAX_INLINE_VALUE;
	bool in_pieces = is_large && memtable->context == NULL;
	DynSlice stored = value;
	DynMemVersion *version;
	Piece *pieces;

	if (in_pieces)
	{
		pieces = make_pieces(memtable, value);
		if (pieces == NULL)
			return NULL;
		stored = DynMakeSlice(&pieces, sizeof(Piece *));
	}

	if (is_large && !in_pieces)
	{
		version = MemoryContextAlloc(memtable->context, header + stored.size);
		memtable->bytes += GetMemoryChunkSpace(version);
	}
	else if ((version = DynMemtableAllocate(memtable, header + stored.size)) == NULL)
		return NULL;

	version->size = (uint32) value.size;
	version->in_pieces = in_pieces;
	if (stored.size > 0)
		memcpy(version->value, stored.data, stored.size);
	return version;
}

static int
row_delta(uint8 tag)
{
	return DynTagKind(tag) == DYN_VERSION_TOMBSTONE ? -1 : (tag & DYN_TAG_FRESH) != 0;
}

DynMemEntry *
DynMemtableAdd(DynMemtable *memtable, const DynVersion *version, DynMemNode *leaf)
{
	uint64 hash = memtable->filter != NULL ? DynHashKey(version->key) : 0;
	DynMemEntry *entry;
	DynMemVersion *added;

	entry = find_or_add_entry(memtable, version->key, leaf);
	added = entry != NULL ? make_version(memtable, version->value) : NULL;
	if (added == NULL)
		return NULL;
	if (memtable->filter != NULL)
		*filter_word(memtable->filter, hash) |= filter_bits(hash);
	added->sequence = version->sequence;
	added->tag = version->tag;
	added->older = entry->newest;
	entry->newest = added;
	memtable->versions++;
	memtable->has_patches |= DynTagKind(version->tag) == DYN_VERSION_PATCH;
	memtable->row_delta += row_delta(version->tag);
	return entry;
}

void
DynMemtableRemoveNewest(DynMemtable *memtable, DynMemEntry *entry)
{
	memtable->versions--;
	memtable->row_delta -= row_delta(entry->newest->tag);
	entry->newest = entry->newest->older;
}

const DynMemVersion *
DynMemtableFind(const DynMemtable *memtable, DynSlice key, uint64 hash)
{
	bool is_equal;
	DynMemCursor cursor;

	if (memtable->filter != NULL &&
		(filter_bits(hash) & ~*filter_word(memtable->filter, hash)) != 0)
		return NULL;
	cursor = descend(memtable, key, &is_equal);
	return is_equal ? cursor.leaf->entries[cursor.index]->newest : NULL;
}

DynMemCursor
DynMemtableSeek(const DynMemtable *memtable, DynSlice key, bool backward)
{
	const DynMemNode *node = memtable->root;
	bool is_equal;

	if (!backward || key.size > 0)
		return descend(memtable, key, &is_equal);

	while (!node->is_leaf)
		node = node->links[node->count - 1];
	return (DynMemCursor){node, node->count};
}

const DynMemEntry *
DynMemtableStep(DynMemCursor *cursor, bool backward)
{
	if (cursor->index == (backward ? 0 : cursor->leaf->count))
	{
		const DynMemNode *next = cursor->leaf->links[backward ? LEFT : RIGHT];

		if (next == NULL)
			return NULL;
		*cursor = (DynMemCursor){next, backward ? next->count : 0};
		if ((next = next->links[backward ? LEFT : RIGHT]) != NULL)
			DynPrefetch(next, offsetof(DynMemNode, links));
	}
	if (!backward && cursor->index + SCAN_LOOKAHEAD < cursor->leaf->count)
		DynPrefetch(cursor->leaf->entries[cursor->index + SCAN_LOOKAHEAD],
					SCAN_LOOKAHEAD_BYTES);
	return cursor->leaf->entries[backward ? --cursor->index : cursor->index++];
}

uint64
DynMemtableSkip(DynMemCursor *cursor, uint64 count)
{
	uint64 left = count;

	for (;;)
	{
		uint64 step = Min(left, (uint64) (cursor->leaf->count - cursor->index));

		cursor->index += (int) step;
		left -= step;
		if (left == 0 || cursor->leaf->links[RIGHT] == NULL)
			return count - left;
		*cursor = (DynMemCursor){cursor->leaf->links[RIGHT], 0};
	}
}

void
DynMemVersionAppendValue(const DynMemVersion *version, DynBuffer *buffer)
{
	const Piece *piece;

	if (!version->in_pieces)
	{
		DynPutBytes(buffer, version->value, version->size);
		return;
	}
	for (memcpy(&piece, version->value, sizeof(Piece *)); piece != NULL;
		 piece = piece->next)
		DynPutBytes(buffer, piece->data, piece->size);
}

DynSlice
DynMemVersionValue(const DynMemVersion *version, DynBuffer *scratch)
{
	if (!version->in_pieces)
		return DynMakeSlice(version->value, version->size);
	scratch->size = 0;
	DynMemVersionAppendValue(version, scratch);
	return DynBufferSlice(scratch);
}
