/*
 * entry.c
 *	  The bytes of an index entry.
 */
#include "postgres.h"

#include "src/index/entry.h"
#include "src/table/index_file.h"
#include "src/table/key.h"

/* An entry, taken apart. */
typedef struct Parts
{
	DynSlice columns;
	DynSlice row_key;
	DynSlice stored;
} Parts;

static void
invert(uint8 *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = ~bytes[i];
}

void
DynEncodeIndexColumn(const DynIndexColumn *column, Datum value, bool isnull,
					 DynBuffer *key)
{
	size_t start = key->size + 1;

	if (isnull)
	{
		DynPutByte(key, column->nulls_first ? DYN_ENTRY_NULL_FIRST : DYN_ENTRY_NULL_LAST);
		return;
	}
	DynPutByte(key, DYN_ENTRY_NOT_NULL);
	DynEncodeKeyColumn(&column->key, value, key);
	if (column->descending)
		invert(key->data + start, key->size - start);
}

static void
report_damage(const DynIndex *index)
{
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("invalid entry in index \"%s\"", DynIndexName(index)),
			errhint("Rebuild the index with REINDEX."));
}

static DynSlice
without_time(const DynIndex *index, DynSlice value)
{
	if (index->entries.options.expiry.is_set)
		value.size -= Min(value.size, DYN_ENTRY_TIME_SIZE);
	return value;
}

bool
DynEntryValuesAgree(const DynIndex *index, DynSlice a, DynSlice b)
{
	if (index->entries.options.expiry.column != 0)
		return DynSliceEqual(a, b);
	return DynSliceEqual(without_time(index, a), without_time(index, b));
}

static Parts
split_entry(const DynIndex *index, DynRow entry)
{
	DynByteReader key = DynMakeByteReader(entry.key);
	DynByteReader value = DynMakeByteReader(without_time(index, entry.value));
	Parts parts;

	parts.columns = DynGetBytes(&key, DynGetVarint(&value));
	parts.row_key = DynBytesLeft(&key) > 0 ? DynGetBytes(&key, DynBytesLeft(&key))
										   : DynGetSlice(&value);
	parts.stored = DynGetBytes(&value, DynBytesLeft(&value));
	if (unlikely(key.failed || value.failed))
		report_damage(index);
	return parts;
}

DynSlice
DynEntryRowKey(const DynIndex *index, DynRow entry)
{
	return split_entry(index, entry).row_key;
}

static Datum
decode_column(const DynIndex *index, const DynIndexColumn *column, DynByteReader *reader,
			  bool *isnull)
{
	DynSlice rest;
	DynByteReader plain;
	Datum value = (Datum) 0;

	*isnull = DynGetByte(reader) != DYN_ENTRY_NOT_NULL;
	rest = DynMakeSlice(reader->next, DynBytesLeft(reader));
	if (column->descending && !*isnull)
	{
		rest = DynCopySlice(rest);
		invert(unconstify(uint8 *, rest.data), rest.size);
	}

	plain = DynMakeByteReader(rest);
	if (!*isnull)
		value = DynReadKeyColumn(&column->key, &plain);
	if (unlikely(reader->failed || plain.failed))
		report_damage(index);
	reader->next += rest.size - DynBytesLeft(&plain);
	return value;
}

void
DynDecodeEntryColumns(const DynIndex *index, DynRow entry, Datum *values, bool *isnull)
{
	DynByteReader reader = DynMakeByteReader(entry.key);

	for (int i = 0; i < index->ncolumns; i++)
		values[i] = decode_column(index, &index->columns[i], &reader, &isnull[i]);
}

void
DynDecodeEntry(const DynIndex *index, DynRow entry, Datum *values, bool *isnull)
{
	const DynSchema *schema = index->table->schema;
	Parts parts = split_entry(index, entry);
	Datum own_values[DYN_MAX_STORED_COLUMNS];
	bool own_isnull[DYN_MAX_STORED_COLUMNS];

	if (!DynDecodeKey(schema, parts.row_key, schema->desc->natts, values, isnull))
		report_damage(index);

	DynDecodeEntryColumns(index, entry, own_values, own_isnull);
	for (int i = 0; i < index->ncolumns && !index->unfolds; i++)
	{
		const DynKeyColumn *key = &index->columns[i].key;

		if (key->attnum == InvalidAttrNumber || !key->exact)
			continue;
		values[key->attnum - 1] = own_values[i];
		isnull[key->attnum - 1] = own_isnull[i];
	}

	if (index->stored == NULL)
		return;
	DynDecodeRow(index->stored, (DynRow){.value = parts.stored},
				 index->stored->desc->natts, own_values, own_isnull);
	for (int i = 0; i < index->stored->desc->natts; i++)
	{
		values[index->stored_attnums[i] - 1] = own_values[i];
		isnull[index->stored_attnums[i] - 1] = own_isnull[i];
	}
}
