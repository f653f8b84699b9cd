/*
 * groups.c
 *	  Sorts the rows of a batch into numbered groups.
 *
 * A group's key is a word for each column and one for their nulls. A string's word
 * points to the one copy of it. Rows are looked up once for a run of equal keys, or
 * once for each combination of codes and small integers, or else each by itself.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "src/chunk/decimal.h"
#include "src/chunk/filter.h"
#include "src/vector/groups.h"
#include "src/vector/kernels.h"

/* Shorter runs, on average, are not worth a call for each. */
#define MIN_RUN_LENGTH 12

/* A memo may take a quarter of work_mem. Clearing so many slots costs what a lookup does.
 */
#define MEMO_SLOTS_PER_KILOBYTE 64
#define MEMO_SLOTS_PER_ROW 128
#define SPARE_DIVISOR 8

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

typedef struct Range
{
	int64 min;
	int64 max;
} Range;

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

	/* The group for each combination. It lasts while the keys are integers in these
	 * ranges. */
	bool has_memo;
	DynBuffer memo;
	Range *ranges;
};

static const Range no_range = {PG_INT64_MAX, PG_INT64_MIN};

static void
forget_memo(DynGroups *groups)
{
	for (int i = 0; i < groups->nkeys; i++)
		groups->ranges[i] = no_range;
	groups->has_memo = false;
}

DynGroups *
DynCreateGroups(int nkeys, const DynColumnShape *shapes, bool is_sorted,
				MemoryContext memory)
{
	DynGroups *groups = palloc(sizeof(DynGroups));
	DynBuffer empty = {.context = CurrentMemoryContext};

	*groups = (DynGroups){
		nkeys,			 shapes,		   is_sorted,		 memory,	   .words = empty,
		.hashes = empty, .changes = empty, .indexes = empty, .memo = empty};
	groups->ranges = palloc(sizeof(Range) * nkeys);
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
	forget_memo(groups);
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
	uint64 nulls = 0;

	if (groups->count == 0)
		(void) add_group(groups, &nulls);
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

/* Widens a key's range to its values, with room to spare. False if it had them all. */
static bool
widen_range(Range *range, const DynVector *key, uint32 rows)
{
	Range old = *range;
	int64 spare;

	if (key->entries != NULL || key->is_decimal)
		*range = no_range;
	if (key->entries != NULL)
		*range = (Range){0, (int64) key->nentries - 1};
	else
		DynWidenBounds(key->integers, key->present, rows, &range->min, &range->max);
	if (key->entries != NULL || key->is_decimal || old.min > old.max)
		return true;

	spare = (int64) (((uint64) range->max - (uint64) range->min) / SPARE_DIVISOR);
	if (range->min < old.min && range->min > PG_INT64_MIN + spare)
		range->min -= spare;
	if (range->max > old.max && range->max < PG_INT64_MAX - spare)
		range->max += spare;
	return range->min != old.min || range->max != old.max;
}

/* With one for null. Anything over "limit" may stand for more. */
static uint64
count_values(Range range, uint64 limit)
{
	return range.min <= range.max
			   ? Min((uint64) range.max - (uint64) range.min, limit) + 2
			   : 1;
}

/* Numbers each row's combination of keys, unless there may be too many to pay. */
static bool
number_combinations(DynGroups *groups, const DynVector *const *keys, uint32 rows,
					uint32 count)
{
	uint32 *indexes = DynArrayIn(&groups->indexes, uint32, rows);
	uint64 limit =
		Min((uint64) work_mem * MEMO_SLOTS_PER_KILOBYTE, PG_INT32_MAX / sizeof(uint64));
	uint64 combinations = 1;
	bool has_changed = !groups->has_memo;

	groups->has_memo = true;
	for (int i = 0; i < groups->nkeys; i++)
	{
		if (keys[i]->integers == NULL)
			combinations = PG_UINT32_MAX;
		else
			has_changed |= widen_range(&groups->ranges[i], keys[i], rows);
		combinations =
			Min(combinations * count_values(groups->ranges[i], limit), PG_UINT32_MAX);
	}
	if (combinations > limit ||
		(has_changed && combinations > (uint64) count * MEMO_SLOTS_PER_ROW))
	{
		forget_memo(groups);
		return false;
	}

	if (has_changed)
		memset(DynArrayIn(&groups->memo, uint32, combinations), PG_UINT8_MAX,
			   sizeof(uint32) * combinations);
	memset(indexes, 0, sizeof(uint32) * rows);
	for (int i = 0; i < groups->nkeys; i++)
		DynAppendDigits(indexes, keys[i]->integers, keys[i]->present,
						groups->ranges[i].min,
						(uint32) count_values(groups->ranges[i], limit), rows);
	return true;
}

static void
place_by_memo(DynGroups *groups, const DynVector *const *keys, const uint32 *rows,
			  uint32 count, uint32 *places)
{
	const uint32 *indexes = (const uint32 *) groups->indexes.data;
	uint32 *memo = (uint32 *) groups->memo.data;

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

	if (number_combinations(groups, keys, rows, count))
		place_by_memo(groups, keys, chosen, count, places);
	else
		place_by_hash(groups, keys, chosen, count, places);
}
