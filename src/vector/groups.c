/*
 * groups.c
 *	  Sorts the rows of a batch into numbered groups.
 *
 * A group's key is a word for each column and one for their nulls. A string's word points
 * to the one copy of it. Rows are looked up once for a run of equal keys, or once for
 *each combination of codes and small integers, or else each by itself.
 */
#include "postgres.h"

#include "src/chunk/decimal.h"
#include "src/chunk/filter.h"
#include "src/vector/groups.h"
#include "src/vector/kernels.h"

/* Shorter runs, on average, are not worth a call for each. */
#define MIN_RUN_LENGTH 12

#define FIRST_SLOTS 256
#define NO_GROUP PG_UINT32_MAX

/* How far a lookup's slot is fetched ahead. */
#define LOOKAHEAD 8

typedef struct Interned
{
	DynSlice bytes;
	uint32 hash;
	char status;
} Interned;

#define SH_PREFIX strings
#define SH_ELEMENT_TYPE Interned
#define SH_KEY_TYPE DynSlice
#define SH_KEY bytes
#define SH_HASH_KEY(table, key) ((uint32) DynHashKey(key))
#define SH_EQUAL(table, a, b) DynSliceEqual(a, b)
#define SH_STORE_HASH
#define SH_GET_HASH(table, entry) ((entry)->hash)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* Not simplehash, since the keys of a batch are hashed first to prefetch their slots. */
typedef struct Slot
{
	uint32 hash;
	uint32 group; /* plus 1; 0 if the slot is free */
} Slot;

struct DynGroups
{
	int nkeys;
	const DynColumnShape *shapes;
	bool is_sorted;
	MemoryContext memory;

	uint32 count;
	DynBuffer keys;
	Slot *slots;
	uint32 nslots;
	strings_hash *strings; /* each is stored after its size */

	/* For one batch. */
	DynBuffer words;
	DynBuffer hashes;
	DynBuffer changes;
	DynBuffer indexes;
	DynBuffer memo;
};

DynGroups *
DynCreateGroups(int nkeys, const DynColumnShape *shapes, bool is_sorted,
				MemoryContext memory)
{
	DynGroups *groups = palloc(sizeof(DynGroups));
	DynBuffer empty = {.context = CurrentMemoryContext};

	*groups = (DynGroups){
		nkeys,			 shapes,		   is_sorted,		 memory,	   .words = empty,
		.hashes = empty, .changes = empty, .indexes = empty, .memo = empty};
	DynForgetGroups(groups);
	return groups;
}

void
DynForgetGroups(DynGroups *groups)
{
	groups->count = groups->nslots = 0;
	groups->keys = (DynBuffer){.context = groups->memory};
	groups->slots = NULL;
	groups->strings = NULL;
}

uint32
DynCountGroups(const DynGroups *groups)
{
	return groups->count;
}

static inline const uint64 *
key_of(const DynGroups *groups, uint32 group)
{
	return (const uint64 *) groups->keys.data + (size_t) group * (groups->nkeys + 1);
}

void
DynGetGroupKeys(const DynGroups *groups, uint32 group, Datum *values, bool *isnull)
{
	const uint64 *words = key_of(groups, group);

	for (int i = 0; i < groups->nkeys; i++)
	{
		const size_t *size = (const size_t *) DatumGetPointer(words[i]);

		isnull[i] = (words[groups->nkeys] >> i & 1) != 0;
		if (isnull[i])
			values[i] = (Datum) 0;
		else if (DynHasIntegers(groups->shapes[i].type))
			values[i] = DynDatumOfInteger(&groups->shapes[i], (int64) words[i], 0);
		else
			values[i] =
				DynDatumOfBytes(&groups->shapes[i], DynMakeSlice(size + 1, *size));
	}
}

static uint64
intern_value(DynGroups *groups, const DynVector *vector, uint32 row)
{
	uint8 digits[DYN_MAX_DECIMAL_SIZE];
	DynSlice bytes =
		vector->is_decimal
			? DynMakeSlice(digits,
						   DynStoreDecimal(digits, vector->integers[row], vector->scale))
			: DynStringAt(vector, row);
	Interned *entry;
	bool found;

	if (groups->strings == NULL)
		groups->strings = strings_create(groups->memory, FIRST_SLOTS, NULL);
	entry = strings_insert(groups->strings, bytes, &found);
	if (!found)
	{
		size_t *size =
			MemoryContextAllocHuge(groups->memory, sizeof(size_t) + bytes.size);

		*size = bytes.size;
		entry->bytes.data = memcpy(size + 1, bytes.data, bytes.size);
	}
	return PointerGetDatum(entry->bytes.data - sizeof(size_t));
}

/* Returns the words' hash. */
static inline uint32
make_key(DynGroups *groups, const DynVector *const *keys, uint32 row, uint64 *words)
{
	uint64 nulls = 0;
	uint64 hash = 0;

	for (int i = 0; i < groups->nkeys; i++)
	{
		bool is_null = !DynIsPresent(keys[i], row);

		nulls |= (uint64) is_null << i;
		words[i] = is_null ? 0
				   : DynHasIntegers(groups->shapes[i].type)
					   ? (uint64) keys[i]->integers[row]
					   : intern_value(groups, keys[i], row);
		hash = DynMixHash(hash + words[i] + is_null);
	}
	words[groups->nkeys] = nulls;
	return (uint32) hash;
}

static inline bool
has_key(const DynGroups *groups, uint32 group, const uint64 *words)
{
	const uint64 *key = key_of(groups, group);
	uint64 differences = 0;

	for (int i = 0; i <= groups->nkeys; i++)
		differences |= key[i] ^ words[i];
	return differences == 0;
}

static uint32
add_group(DynGroups *groups, const uint64 *words)
{
	DynPutBytes(&groups->keys, words, sizeof(uint64) * (groups->nkeys + 1));
	return groups->count++;
}

static pg_noinline void
grow_table(DynGroups *groups)
{
	uint32 nslots = Max(2 * groups->nslots, FIRST_SLOTS);
	Slot *slots = MemoryContextAllocExtended(groups->memory, sizeof(Slot) * nslots,
											 MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);

	for (uint32 i = 0; i < groups->nslots; i++)
	{
		uint32 place = groups->slots[i].hash;

		if (groups->slots[i].group == 0)
			continue;
		while (slots[place & (nslots - 1)].group != 0)
			place++;
		slots[place & (nslots - 1)] = groups->slots[i];
	}
	if (groups->slots != NULL)
		pfree(groups->slots);
	groups->slots = slots;
	groups->nslots = nslots;
}

static inline uint32
look_up(DynGroups *groups, const uint64 *words, uint32 hash)
{
	if (unlikely(groups->count >= groups->nslots / 2))
		grow_table(groups);
	for (uint32 place = hash;; place++)
	{
		Slot *slot = &groups->slots[place & (groups->nslots - 1)];

		if (slot->group == 0)
			*slot = (Slot){hash, add_group(groups, words) + 1};
		if (slot->hash == hash && has_key(groups, slot->group - 1, words))
			return slot->group - 1;
	}
}

static uint32
find_group(DynGroups *groups, const DynVector *const *keys, uint32 row)
{
	uint64 *words = DynArrayIn(&groups->words, uint64, groups->nkeys + 1);
	uint32 hash = make_key(groups, keys, row, words);

	if (!groups->is_sorted)
		return look_up(groups, words, hash);
	return groups->count > 0 && has_key(groups, groups->count - 1, words)
			   ? groups->count - 1
			   : add_group(groups, words);
}

void
DynMakeOnlyGroup(DynGroups *groups)
{
	(void) find_group(groups, NULL, 0);
}

void
DynPlacementInit(DynPlacement *placement)
{
	DynBufferInit(&placement->runs);
	DynBufferInit(&placement->rows);
	DynBufferInit(&placement->groups);
}

void
DynClearPlacement(DynPlacement *placement)
{
	placement->runs.size = placement->rows.size = placement->groups.size = 0;
}

uint32
DynFindChanges(const DynGroups *groups, const DynVector *const *keys, uint32 rows,
			   uint8 *changes)
{
	memset(changes, 0, rows);
	for (int i = 0; i < groups->nkeys; i++)
	{
		const DynVector *key = keys[i];

		if (key->integers != NULL)
			DynMarkChanges(changes, key->integers, rows);
		for (uint32 row = 1; key->integers == NULL && row < rows; row++)
			changes[row] |= !DynSliceEqual(key->strings[row], key->strings[row - 1]);
		if (key->present != NULL)
			DynMarkChangedMarks(changes, key->present, rows);
	}
	return DynCountMarks(changes, rows);
}

void
DynPlaceRuns(DynGroups *groups, const DynVector *const *keys, const uint8 *marks,
			 const uint8 *changes, DynGroupRun range, DynPlacement *placement)
{
	DynGroupRun run = {.to = range.from};

	while ((run.from = DynNextMark(marks, run.to, range.to)) < range.to)
	{
		run.to = DynNextMark(changes, run.from + 1, range.to);
		run.group = find_group(groups, keys, run.from);
		DynPutBytes(&placement->runs, &run, sizeof(run));
	}
}

/* Numbers each row's combination of keys, unless there may be more than "limit". */
static uint32
number_combinations(DynGroups *groups, const DynVector *const *keys, uint32 rows,
					uint32 limit)
{
	uint32 *indexes =
		memset(DynArrayIn(&groups->indexes, uint32, rows), 0, sizeof(uint32) * rows);
	uint64 combinations = 1;

	for (int i = 0; i < groups->nkeys; i++)
	{
		const DynVector *key = keys[i];
		int64 min = key->entries != NULL ? 0 : PG_INT64_MAX;
		int64 max = key->entries != NULL ? (int64) key->nentries - 1 : PG_INT64_MIN;
		uint64 span;

		if (key->integers == NULL)
			return 0;
		if (key->entries == NULL)
			DynWidenBounds(key->integers, key->present, rows, &min, &max);
		span = min <= max ? (uint64) max - (uint64) min : 0;
		if (span >= limit || (combinations *= span + 2) > limit)
			return 0;
		DynAppendDigits(indexes, key->integers, key->present, min, (uint32) span + 2,
						rows);
	}
	return (uint32) combinations;
}

static void
place_by_memo(DynGroups *groups, const DynVector *const *keys, const uint32 *rows,
			  uint32 count, uint32 combinations, uint32 *places)
{
	const uint32 *indexes = (const uint32 *) groups->indexes.data;
	uint32 *memo = DynArrayIn(&groups->memo, uint32, combinations);

	memset(memo, PG_UINT8_MAX, sizeof(uint32) * combinations);
	for (uint32 i = 0; i < count; i++)
	{
		uint32 *group = &memo[indexes[rows[i]]];

		if (unlikely(*group == NO_GROUP))
			*group = find_group(groups, keys, rows[i]);
		places[i] = *group;
	}
}

static void
place_by_hash(DynGroups *groups, const DynVector *const *keys, const uint32 *rows,
			  uint32 count, uint32 *places)
{
	size_t width = groups->nkeys + 1;
	uint64 *words = DynArrayIn(&groups->words, uint64, width * count);
	uint32 *hashes = DynArrayIn(&groups->hashes, uint32, count);

	for (uint32 i = 0; i < count; i++)
		hashes[i] = make_key(groups, keys, rows[i], words + width * i);
	for (uint32 i = 0; i < count; i++)
	{
		if (i + LOOKAHEAD < count && groups->slots != NULL)
			DynPrefetch(&groups->slots[hashes[i + LOOKAHEAD] & (groups->nslots - 1)], 1);
		places[i] = look_up(groups, words + width * i, hashes[i]);
	}
}

void
DynPlaceRows(DynGroups *groups, const DynVector *const *keys, const uint8 *marks,
			 uint32 rows, DynPlacement *placement)
{
	uint8 *changes = DynArrayIn(&groups->changes, uint8, rows);
	uint32 count = marks != NULL ? DynCountMarks(marks, rows) : rows;
	uint32 *chosen;
	uint32 *places;
	uint32 combinations;

	if (DynFindChanges(groups, keys, rows, changes) <= count / MIN_RUN_LENGTH ||
		groups->is_sorted)
	{
		DynPlaceRuns(groups, keys, marks, changes, (DynGroupRun){.from = 0, .to = rows},
					 placement);
		return;
	}

	chosen = DynArrayIn(&placement->rows, uint32, rows + 1);
	places = DynArrayIn(&placement->groups, uint32, count);
	placement->rows.size = placement->groups.size = sizeof(uint32) * count;
	for (uint32 row = 0, next = 0; row < rows; row++)
	{
		chosen[next] = row;
		next += marks == NULL || marks[row];
	}

	combinations = number_combinations(groups, keys, rows, 4 * count);
	if (combinations > 0)
		place_by_memo(groups, keys, chosen, count, combinations, places);
	else
		place_by_hash(groups, keys, chosen, count, places);
}
