/*
 * sort.c
 *	  Sorts index entries by key, in bounded memory.
 *
 * Keys are plain bytes, so a radix sort does in a few passes what takes tuplesort most
 * of a build's time. What does not fit in memory goes in sorted runs to a temporary file.
 *
 * A record, in memory as in a run, is the sizes of its key and value, then the two.
 */
#include "postgres.h"

#include "commands/tablespace.h"
#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"
#include "storage/buffile.h"

#include "src/index/sort.h"

#define KEY_SIZE_WIDTH 2
#define VALUE_SIZE_WIDTH 4
#define HEADER_SIZE (KEY_SIZE_WIDTH + VALUE_SIZE_WIDTH)

/* Of a block of records, and of what is read from a run at once. */
#define BLOCK_SIZE ((size_t) 16 * 1024)

#define RADIX 256
#define MIN_RADIX_ITEMS 48
#define MAX_RADIX_DEPTH 64 /* bytes of a key; this bounds the recursion */
#define LOOKAHEAD 8

typedef struct Item
{
	uint64 window; /* eight bytes of the key, as far in as the sort has come */
	const uint8 *record;
} Item;

/* What is left to read of a run. */
typedef struct Run
{
	int segment;
	off_t offset;
	uint64 size;

	/* While it is being merged. */
	DynBuffer bytes;
	size_t position;
	Item item;
} Run;

struct DynEntrySort
{
	MemoryContext context;
	size_t budget;

	/* The records in memory. */
	MemoryContext record_context;
	size_t record_bytes;
	uint8 *free;
	size_t free_size;
	Item *items;
	size_t count;
	size_t capacity;
	size_t next;

	BufFile *file;
	List *runs;
	binaryheap *merge; /* of Run */
	bool first_is_used;
};

static inline DynRow
entry_of(const uint8 *record)
{
	size_t key_size = DynLoadFixed(record, KEY_SIZE_WIDTH);

	return (DynRow){
		DynMakeSlice(record + HEADER_SIZE, key_size),
		DynMakeSlice(record + HEADER_SIZE + key_size,
					 DynLoadFixed(record + KEY_SIZE_WIDTH, VALUE_SIZE_WIDTH))};
}

static inline size_t
size_of(DynRow entry)
{
	return HEADER_SIZE + entry.key.size + entry.value.size;
}

static inline Item
make_item(const uint8 *record, size_t depth)
{
	DynSlice key = entry_of(record).key;
	uint64 window = 0;

	if (key.size >= depth + sizeof(window))
		memcpy(&window, key.data + depth, sizeof(window));
	else if (key.size > depth)
		memcpy(&window, key.data + depth, key.size - depth);
	return (Item){pg_ntoh64(window), record};
}

static inline int
compare_items(const Item *a, const Item *b)
{
	if (a->window != b->window)
		return a->window < b->window ? -1 : 1;
	return DynSliceCompare(entry_of(a->record).key, entry_of(b->record).key);
}

#define ST_SORT quicksort_items
#define ST_ELEMENT_TYPE Item
#define ST_COMPARE(a, b) compare_items(a, b)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Groups the items by eight bits of their windows, and says where each group ends. */
static void
distribute(Item *items, size_t count, int shift, size_t *ends)
{
	size_t next[RADIX];
	size_t total = 0;

	memset(ends, 0, RADIX * sizeof(size_t));
	for (size_t i = 0; i < count; i++)
		ends[(uint8) (items[i].window >> shift)]++;
	for (int digit = 0; digit < RADIX; digit++)
	{
		next[digit] = total;
		ends[digit] = total += ends[digit];
	}

	/* Each swap settles one item, and none waits for the one before. */
	for (bool is_done = false; !is_done;)
	{
		is_done = true;
		for (int digit = 0; digit < RADIX; digit++)
		{
			CHECK_FOR_INTERRUPTS();
			for (size_t i = next[digit]; i < ends[digit]; i++)
			{
				Item item = items[i];
				size_t place = next[(uint8) (item.window >> shift)]++;

				items[i] = items[place];
				items[place] = item;
			}
			is_done &= next[digit] == ends[digit];
		}
	}
}

/* The keys agree in their first "depth" bytes, after which the windows start. */
static void
sort_items(Item *items, size_t count, size_t depth)
{
	size_t ends[RADIX];
	uint64 differences = 0;

	if (count < MIN_RADIX_ITEMS || depth > MAX_RADIX_DEPTH)
	{
		quicksort_items(items, count);
		return;
	}

	for (size_t i = 1; i < count; i++)
		differences |= items[i].window ^ items[0].window;
	if (differences == 0)
	{
		for (size_t i = 0; i < count; i++)
			items[i] = make_item(items[i].record, depth + sizeof(uint64));
		sort_items(items, count, depth + sizeof(uint64));
		return;
	}

	distribute(items, count,
			   Max(pg_leftmost_one_pos64(differences) + 1 - BITS_PER_BYTE, 0), ends);
	for (size_t digit = 0, start = 0; digit < RADIX; start = ends[digit++])
	{
		if (ends[digit] - start > 1)
			sort_items(items + start, ends[digit] - start, depth);
	}
}

static const uint8 *
next_in_memory(DynEntrySort *sort)
{
	if (sort->next + LOOKAHEAD < sort->count)
		DynPrefetch(sort->items[sort->next + LOOKAHEAD].record, 2 * 64);
	return sort->next < sort->count ? sort->items[sort->next++].record : NULL;
}

/* Appends all that "next" yields to a file, which it opens if need be. */
static Run *
write_run(DynEntrySort *sort, const uint8 *(*next)(DynEntrySort *sort), BufFile **file)
{
	Run *run = palloc0(sizeof(Run));
	const uint8 *record;

	if (*file == NULL)
	{
		PrepareTempTablespaces();
		*file = BufFileCreateTemp(false);
	}
	BufFileTell(*file, &run->segment, &run->offset);
	while ((record = next(sort)) != NULL)
	{
		size_t size = size_of(entry_of(record));

		CHECK_FOR_INTERRUPTS();
		BufFileWrite(*file, unconstify(uint8 *, record), size);
		run->size += size;
	}
	return run;
}

static void
spill(DynEntrySort *sort)
{
	MemoryContext caller = MemoryContextSwitchTo(sort->context);

	sort_items(sort->items, sort->count, 0);
	sort->runs = lappend(sort->runs, write_run(sort, next_in_memory, &sort->file));
	MemoryContextReset(sort->record_context);
	sort->record_bytes = sort->free_size = sort->count = sort->next = 0;
	MemoryContextSwitchTo(caller);
}

DynEntrySort *
DynSortBegin(int memory_kb)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "dyntable sort",
												  ALLOCSET_DEFAULT_SIZES);
	DynEntrySort *sort = MemoryContextAllocZero(context, sizeof(DynEntrySort));

	sort->context = context;
	sort->budget = (size_t) memory_kb * 1024;
	sort->record_context =
		AllocSetContextCreate(context, "dyntable sorted entries", ALLOCSET_DEFAULT_SIZES);
	sort->capacity = RADIX;
	sort->items = MemoryContextAlloc(context, sort->capacity * sizeof(Item));
	return sort;
}

static void
make_room(DynEntrySort *sort, size_t size)
{
	size_t block_size = size > sort->free_size ? Max(size, BLOCK_SIZE) : 0;
	size_t capacity =
		sort->capacity + (sort->count == sort->capacity ? sort->count / 4 : 0);

	if (sort->count > 0 &&
		sort->record_bytes + block_size + capacity * sizeof(Item) > sort->budget)
	{
		spill(sort);
		make_room(sort, size);
		return;
	}

	if (capacity > sort->capacity)
		sort->items = repalloc_huge(sort->items, capacity * sizeof(Item));
	sort->capacity = capacity;
	if (block_size > 0)
	{
		sort->free = MemoryContextAlloc(sort->record_context, block_size);
		sort->free_size = block_size;
		sort->record_bytes += block_size;
	}
}

void
DynSortAdd(DynEntrySort *sort, DynRow entry)
{
	size_t size = size_of(entry);
	uint8 *record;

	if (size > sort->free_size || sort->count == sort->capacity)
		make_room(sort, size);
	record = sort->free;
	sort->free += size;
	sort->free_size -= size;

	DynStoreFixed(record, entry.key.size, KEY_SIZE_WIDTH);
	DynStoreFixed(record + KEY_SIZE_WIDTH, entry.value.size, VALUE_SIZE_WIDTH);
	memcpy(record + HEADER_SIZE, entry.key.data, entry.key.size);
	memcpy(record + HEADER_SIZE + entry.key.size, entry.value.data, entry.value.size);
	sort->items[sort->count++] = make_item(record, 0);
}

/* Makes sure that so many bytes follow the run's position. */
static void
read_ahead(BufFile *file, Run *run, size_t needed)
{
	size_t kept = run->bytes.size - run->position;
	size_t size;

	if (likely(kept >= needed))
		return;
	if (kept > 0)
		memmove(run->bytes.data, run->bytes.data + run->position, kept);
	run->bytes.size = kept;
	run->position = 0;

	size = Min(Max(needed, BLOCK_SIZE) - kept, run->size);
	if (kept + size < needed ||
		BufFileSeek(file, run->segment, run->offset, SEEK_SET) != 0 ||
		BufFileRead(file, DynBufferReserve(&run->bytes, size), size) != size)
		ereport(ERROR, errcode(ERRCODE_IO_ERROR),
				errmsg("could not read sorted index entries from a temporary file"));
	BufFileTell(file, &run->segment, &run->offset);
	run->bytes.size += size;
	run->size -= size;
}

/* Goes to the run's next record. False at its end. */
static bool
advance(BufFile *file, Run *run)
{
	size_t size;

	if (run->position == run->bytes.size && run->size == 0)
	{
		DynBufferFree(&run->bytes);
		return false;
	}
	read_ahead(file, run, HEADER_SIZE);
	size = size_of(entry_of(run->bytes.data + run->position));
	read_ahead(file, run, size);
	run->item = make_item(run->bytes.data + run->position, 0);
	run->position += size;
	return true;
}

/* The heap has its greatest on top. */
static int
compare_runs(Datum a, Datum b, void *arg)
{
	return compare_items(&((const Run *) DatumGetPointer(b))->item,
						 &((const Run *) DatumGetPointer(a))->item);
}

static void
start_merge(DynEntrySort *sort, int first, int width)
{
	binaryheap_reset(sort->merge);
	for (int i = first; i < Min(first + width, list_length(sort->runs)); i++)
	{
		Run *run = list_nth(sort->runs, i);

		DynBufferInit(&run->bytes);
		if (advance(sort->file, run))
			binaryheap_add(sort->merge, PointerGetDatum(run));
	}
	sort->first_is_used = false;
}

static const uint8 *
next_merged(DynEntrySort *sort)
{
	if (sort->first_is_used && !binaryheap_empty(sort->merge))
	{
		Datum run = binaryheap_first(sort->merge);

		if (advance(sort->file, (Run *) DatumGetPointer(run)))
			binaryheap_replace_first(sort->merge, run);
		else
			(void) binaryheap_remove_first(sort->merge);
	}
	sort->first_is_used = true;
	if (binaryheap_empty(sort->merge))
		return NULL;
	return ((const Run *) DatumGetPointer(binaryheap_first(sort->merge)))->item.record;
}

static void
merge_into_fewer_runs(DynEntrySort *sort, int width)
{
	BufFile *file = NULL;
	List *runs = NIL;

	for (int first = 0; first < list_length(sort->runs); first += width)
	{
		start_merge(sort, first, width);
		runs = lappend(runs, write_run(sort, next_merged, &file));
	}
	BufFileClose(sort->file);
	list_free_deep(sort->runs);
	sort->file = file;
	sort->runs = runs;
}

void
DynSortPerform(DynEntrySort *sort)
{
	int width = (int) Max(sort->budget / (2 * BLOCK_SIZE), 2);
	MemoryContext caller;

	if (sort->runs == NIL)
	{
		sort_items(sort->items, sort->count, 0);
		return;
	}

	spill(sort);
	pfree(sort->items);
	caller = MemoryContextSwitchTo(sort->context);
	sort->merge =
		binaryheap_allocate(Min(width, list_length(sort->runs)), compare_runs, NULL);
	while (list_length(sort->runs) > width)
		merge_into_fewer_runs(sort, width);
	start_merge(sort, 0, width);
	MemoryContextSwitchTo(caller);
}

bool
DynSortNext(DynEntrySort *sort, DynRow *entry)
{
	const uint8 *record = sort->merge != NULL ? next_merged(sort) : next_in_memory(sort);

	if (record != NULL)
		*entry = entry_of(record);
	return record != NULL;
}

void
DynSortEnd(DynEntrySort *sort)
{
	if (sort->file != NULL)
		BufFileClose(sort->file);
	MemoryContextDelete(sort->context);
}
