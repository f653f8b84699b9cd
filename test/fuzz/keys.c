/*
 * keys.c
 *	  Fuzzes keys of every type, and what is stored under them: rows, patches and entries.
 *
 * The inside of a datum is PostgreSQL's to check, so the rows have only types of which
 *any bytes are a value.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/datum.h"
#include "utils/typcache.h"

#include "src/index/entry.h"
#include "src/table/key.h"
#include "src/table/patch_body.h"
#include "src/table/pivot.h"
#include "src/tablet/patch.h"
#include "src/tablet/replay.h"
#include "test/fuzz/fuzz.h"

#define MAX_COLUMNS 64

/* Of the table "plain". */
#define BIG_COLUMN 9
#define INDEXES 2

static const DynTable *plain;
static List *indexes;

static int
sign(int order)
{
	return (order > 0) - (order < 0);
}

static int
compare_values(const DynKeyColumn *column, Datum a, Datum b)
{
	TypeCacheEntry *type = lookup_type_cache(column->type, TYPECACHE_CMP_PROC_FINFO);

	return sign(
		DatumGetInt32(FunctionCall2Coll(&type->cmp_proc_finfo, column->collation, a, b)));
}

/* Also checks that it gives an equal value back. */
static DynSlice
encode(const DynKeyColumn *column, Datum value)
{
	DynBuffer bytes = {.context = CurrentMemoryContext};
	DynByteReader reader;
	Datum again;

	DynEncodeKeyColumn(column, value, &bytes);
	reader = DynMakeByteReader(DynBufferSlice(&bytes));
	again = DynReadKeyColumn(column, &reader);
	CHECK(!reader.failed && DynBytesLeft(&reader) == 0);
	CHECK(compare_values(column, value, again) == 0);
	return DynBufferSlice(&bytes);
}

/* Whatever values two keys hold, their encodings must compare as the values do. */
static bool
compare_keys(FuzzInput *input)
{
	const DynKeyColumn *column = FuzzKeySchema(input)->keys;
	Datum values[2];

	for (int i = 0; i < 2; i++)
	{
		DynByteReader reader = DynMakeByteReader(input->parts[i]);

		values[i] = DynReadKeyColumn(column, &reader);
		if (reader.failed || !column->ordered)
			return !reader.failed;
		if (column->type == BOOLOID)
			values[i] = BoolGetDatum(DatumGetBool(values[i]));
	}
	CHECK(sign(DynSliceCompare(encode(column, values[0]), encode(column, values[1]))) ==
		  compare_values(column, values[0], values[1]));
	return true;
}

static void
touch_values(TupleDesc desc, int natts, const Datum *values, const bool *isnull)
{
	for (int i = 0; i < natts; i++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(desc, i);

		if (!isnull[i] && !column->attbyval)
			FuzzTouch(DynMakeSlice(DatumGetPointer(values[i]),
								   datumGetSize(values[i], false, column->attlen)));
	}
}

static bool
read_key(FuzzInput *input)
{
	const DynSchema *schema = FuzzKeySchema(input);
	Datum values[MAX_COLUMNS];
	bool isnull[MAX_COLUMNS];

	memset(isnull, true, sizeof(isnull));
	(void) DynDescribeKey(schema, input->parts[0]);
	(void) DynFormatPivot(schema, input->parts[0]);
	if (!DynDecodeKey(schema, input->parts[0], schema->desc->natts, values, isnull))
		return false;
	touch_values(schema->desc, schema->desc->natts, values, isnull);
	return true;
}

static bool
read_row(FuzzInput *input)
{
	const DynSchema *schema = plain->schema;
	int natts = schema->desc->natts - DynGetByte(&input->header) % schema->desc->natts;
	DynRow row = {input->parts[0], input->parts[1]};
	Datum values[MAX_COLUMNS];
	bool isnull[MAX_COLUMNS];

	if (schema->columns[natts - 1].by_value)
		(void) DynPeekColumn(schema, row, natts, values, isnull);
	DynDecodeRow(schema, row, natts, values, isnull);
	touch_values(schema->desc, natts, values, isnull);
	return true;
}

/* A row, and patches of it. */
static bool
fold_patches(FuzzInput *input)
{
	DynBuffer row = {.context = CurrentMemoryContext};
	DynStep step = {BIG_COLUMN, DYN_ACTION_ADD, Int64GetDatum(1)};
	DynChain chain;

	DynChainInit(&chain);
	for (int i = 1; i < input->count; i++)
	{
		DynVersion base;

		if (DynBaseOfPatch(input->parts[i], &base))
			FuzzTouch(base.value);
		DynChainAdd(&chain, &(DynVersion){.value = input->parts[i], .timestamp = i});
	}
	if (input->count < 2)
		return false;
	DynBufferSet(&row, input->parts[0]);
	(void) DynFoldChain(&chain, plain->storage, NULL, &row);
	FuzzTouch(DynCombinePatchBodies(plain->schema, DynDecodePatch(input->parts[1]).body,
									&(DynPatchBody){.nsteps = 1, .steps = &step}));
	return true;
}

static bool
read_entry(FuzzInput *input)
{
	const DynIndex *index = list_nth(indexes, DynGetByte(&input->header) % INDEXES);
	DynRow entry = {input->parts[0], input->parts[1]};
	Datum values[MAX_COLUMNS];
	bool isnull[MAX_COLUMNS];

	memset(isnull, true, sizeof(isnull));
	FuzzTouch(DynEntryRowKey(index, entry));
	DynDecodeEntry(index, entry, values, isnull);
	touch_values(plain->schema->desc, plain->schema->desc->natts, values, isnull);
	return true;
}

static void
seed_pair(FuzzDecoder decoder, uint32 parameters, DynSlice first, DynSlice second)
{
	FuzzBeginSeed(decoder);
	FuzzAddParameter(parameters, 3);
	FuzzAddPart(first);
	FuzzAddPart(second);
	FuzzSaveSeed();
}

static void
seed_key(uint32 columns, const DynSchema *schema, DynSlice key)
{
	seed_pair(read_key, columns, key, LITERAL(""));
	if (schema->nkeys == 1)
		seed_pair(compare_keys, columns, key, key);
}

/* Each row in the table's journal, with its patches. */
static void
seed_rows(const DynTable *table, FuzzDecoder decoder, int number)
{
	DynStore *store = DynStoreCreate(CurrentMemoryContext, 0);
	const DynMemEntry *entry;
	DynMemCursor cursor;

	DynReplayPrivately(FuzzTabletOf(table), store, SIZE_MAX);
	CHECK(store->memtable->versions > 0);
	cursor = DynMemtableSeek(store->memtable, LITERAL(""), false);
	while ((entry = DynMemtableStep(&cursor, false)) != NULL)
	{
		const DynMemVersion *oldest = entry->newest;
		DynSlice row;

		while (oldest->older != NULL)
			oldest = oldest->older;
		if (DynTagKind(oldest->tag) != DYN_VERSION_ROW)
			continue;
		row = DynMemVersionValue(oldest, NULL);
		seed_pair(decoder, number, DynMemEntryKey(entry), row);
		for (const DynMemVersion *patch = entry->newest; patch != NULL;
			 patch = patch->older)
		{
			DynSlice bodies[2];
			DynBuffer folded = {.context = CurrentMemoryContext};

			if (DynTagKind(patch->tag) != DYN_VERSION_PATCH)
				continue;
			seed_pair(fold_patches, 0, row, DynMemVersionValue(patch, NULL));

			/* Applied twice, one makes a total overflow. */
			bodies[0] = bodies[1] = DynDecodePatch(DynMemVersionValue(patch, NULL)).body;
			DynBufferSet(&folded, row);
			dyn_apply_patches_hook(table->storage, bodies, 2, &folded);
			seed_pair(fold_patches, 0, DynBufferSlice(&folded),
					  DynMemVersionValue(patch, NULL));
		}
	}
}

static void
prepare(void)
{
	ListCell *cell;

	FuzzListKeys(seed_key);
	plain = FuzzOpenTable("plain");
	indexes = DynOpenIndexes(plain, DYN_INDEX_VALID, AccessShareLock);
	seed_rows(plain, read_row, 0);
	foreach (cell, indexes)
		seed_rows(&((DynIndex *) lfirst(cell))->entries, read_entry,
				  foreach_current_index(cell));
}

/* A total may have overflowed. As in a heap, any bits pass for a time until it is shown.
 */
static bool
is_out_of_range(int code)
{
	return code == ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE ||
		   code == ERRCODE_DATETIME_VALUE_OUT_OF_RANGE;
}

static const FuzzDecoder decoders[] = {read_key, compare_keys, read_row, fold_patches,
									   read_entry};

const Fuzzer key_fuzzer = {"keys", prepare, decoders, lengthof(decoders),
						   is_out_of_range};
