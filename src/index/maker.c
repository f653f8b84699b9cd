/*
 * maker.c
 *	  Works out the entries that a row has in an index.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "lib/qunique.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "src/index/maker.h"
#include "src/table/describe.h"
#include "src/table/index_file.h"
#include "src/table/ttl.h"

void
DynEntryMakerInit(DynEntryMaker *maker, const DynIndex *index, ExprContext *context)
{
	maker->index = index;
	maker->context = context;
	maker->predicate = ExecInitQual(index->predicate, NULL);
	maker->expressions = palloc0(index->ncolumns * sizeof(ExprState *));
	for (int i = 0; i < index->ncolumns; i++)
	{
		if (index->columns[i].key.attnum == InvalidAttrNumber)
			maker->expressions[i] = ExecInitExpr(index->columns[i].expr, NULL);
	}
	maker->written = DYN_MAX_TIMESTAMP;
	DynBufferInit(&maker->key);
	DynBufferInit(&maker->value);
	DynBufferInit(&maker->stored);
}

static void
take_row(const DynEntryMaker *maker, TupleTableSlot *slot)
{
	slot_getallattrs(slot);
	maker->context->ecxt_scantuple = slot;
}

static Datum
column_value(const DynEntryMaker *maker, int column, bool *isnull)
{
	const TupleTableSlot *slot = maker->context->ecxt_scantuple;
	AttrNumber attnum = maker->index->columns[column].key.attnum;

	if (attnum == InvalidAttrNumber)
		return ExecEvalExpr(maker->expressions[column], maker->context, isnull);
	*isnull = slot->tts_isnull[attnum - 1];
	return slot->tts_values[attnum - 1];
}

static void
encode_stored_columns(DynEntryMaker *maker, const TupleTableSlot *slot)
{
	const DynIndex *index = maker->index;
	Datum values[DYN_MAX_STORED_COLUMNS];
	bool isnull[DYN_MAX_STORED_COLUMNS];

	for (int i = 0; i < index->stored->desc->natts; i++)
	{
		values[i] = slot->tts_values[index->stored_attnums[i] - 1];
		isnull[i] = slot->tts_isnull[index->stored_attnums[i] - 1];
	}
	DynEncodeRow(index->stored, DynIndexName(index), values, isnull, &maker->stored);
}

static DynTimestamp
time_of_row(const DynEntryMaker *maker)
{
	const TupleTableSlot *slot = maker->context->ecxt_scantuple;
	const DynTable *table = maker->index->table;
	AttrNumber attnum = table->options.expiry.column;

	if (attnum == 0)
		return maker->written;
	return DynTimeOfColumn(table->schema, attnum, slot->tts_values[attnum - 1],
						   slot->tts_isnull[attnum - 1]);
}

/* Completes an entry whose columns are in maker->key. */
static DynEntry
finish_entry(DynEntryMaker *maker, DynSlice row_key, bool is_exclusive)
{
	const DynIndex *index = maker->index;
	DynBuffer *key = &maker->key;
	DynBuffer *value = &maker->value;

	value->size = 0;
	DynPutVarint(value, key->size);
	if (is_exclusive)
		DynPutSlice(value, row_key);
	else
		DynPutBytes(key, row_key.data, row_key.size);
	DynPutBytes(value, maker->stored.data, maker->stored.size);
	if (index->entries.options.expiry.is_set)
		DynPutFixed(value, time_of_row(maker), DYN_ENTRY_TIME_SIZE);

	if (unlikely(key->size > DYN_MAX_KEY_SIZE))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("index key size %zu exceeds maximum %d for index \"%s\"",
					   key->size, DYN_MAX_KEY_SIZE, DynIndexName(index)),
				errhint("Consider an index on a hash of the value."),
				errtableconstraint(index->table->rel, DynIndexName(index)));
	return (DynEntry){
		{DynCopySlice(DynBufferSlice(key)), DynCopySlice(DynBufferSlice(value))},
		is_exclusive};
}

static DynEntries
make_one_entry(DynEntryMaker *maker, DynSlice row_key)
{
	const DynIndex *index = maker->index;
	DynEntries entries = {1, palloc(sizeof(DynEntry))};
	bool has_null = false;

	maker->key.size = 0;
	for (int i = 0; i < index->ncolumns; i++)
	{
		bool isnull;
		Datum value = column_value(maker, i, &isnull);

		DynEncodeIndexColumn(&index->columns[i], value, isnull, &maker->key);
		has_null |= isnull;
	}
	entries.items[0] = finish_entry(
		maker, row_key, index->is_unique && (!has_null || index->nulls_not_distinct));
	return entries;
}

static int
compare_entries(const void *a, const void *b)
{
	return DynSliceCompare(((const DynEntry *) a)->row.key,
						   ((const DynEntry *) b)->row.key);
}

static DynEntries
unfold(DynEntryMaker *maker, DynSlice row_key)
{
	DynEntries entries = {0};
	bool isnull;
	Datum value = column_value(maker, 0, &isnull);
	ArrayType *array;
	ArrayIterator elements;

	if (isnull)
		return entries;

	array = DatumGetArrayTypeP(value);
	entries.items = palloc_extended(ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) *
										sizeof(DynEntry),
									MCXT_ALLOC_HUGE);
	elements = array_create_iterator(array, 0, NULL);
	while (array_iterate(elements, &value, &isnull))
	{
		CHECK_FOR_INTERRUPTS();
		if (isnull)
			continue;
		maker->key.size = 0;
		DynEncodeIndexColumn(&maker->index->columns[0], value, false, &maker->key);
		entries.items[entries.count++] = finish_entry(maker, row_key, false);
	}

	qsort(entries.items, entries.count, sizeof(DynEntry), compare_entries);
	entries.count =
		(int) qunique(entries.items, entries.count, sizeof(DynEntry), compare_entries);
	return entries;
}

DynEntries
DynMakeEntries(DynEntryMaker *maker, TupleTableSlot *slot, DynSlice row_key)
{
	MemoryContext caller = MemoryContextSwitchTo(maker->context->ecxt_per_tuple_memory);
	DynEntries entries = {0};

	take_row(maker, slot);
	if (ExecQual(maker->predicate, maker->context))
	{
		if (maker->index->stored != NULL)
			encode_stored_columns(maker, slot);
		entries = maker->index->unfolds ? unfold(maker, row_key)
										: make_one_entry(maker, row_key);
	}
	MemoryContextSwitchTo(caller);
	return entries;
}

static bool
may_read_columns(const DynIndex *index)
{
	Oid relid = RelationGetRelid(index->table->rel);

	if (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
		return true;
	for (int i = 0; i < index->ncolumns; i++)
	{
		AttrNumber attnum = index->columns[i].key.attnum;

		if (attnum == InvalidAttrNumber ||
			pg_attribute_aclcheck(relid, attnum, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
			return false;
	}
	return true;
}

char *
DynDescribeIndexedValues(DynEntryMaker *maker, TupleTableSlot *slot)
{
	const DynIndex *index = maker->index;
	StringInfoData text;

	if (!may_read_columns(index))
		return NULL;

	take_row(maker, slot);
	initStringInfo(&text);
	appendStringInfo(&text, "(%s)=(", pg_get_indexdef_columns(DynIndexId(index), true));
	for (int i = 0; i < index->ncolumns; i++)
	{
		bool isnull;
		Datum value = column_value(maker, i, &isnull);
		Oid type = exprType((Node *) index->columns[i].expr);

		appendStringInfo(&text, "%s%s", i > 0 ? ", " : "",
						 isnull ? "null" : DynPrintValue(type, value));
	}
	appendStringInfoChar(&text, ')');
	return text.data;
}
