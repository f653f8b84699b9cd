/*
 * sort.c
 *	  Sorts index entries by key, in bounded memory.
 *
 * An entry is sorted as a bytea: its key, its value, and the key's size.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "src/index/sort.h"
#include "src/runtime/compat.h"

#define KEY_SIZE_WIDTH 2

struct DynEntrySort
{
	Tuplesortstate *state;
	DynBuffer record;
	void *current;
};

DynEntrySort *
DynSortBegin(int memory_kb)
{
	DynEntrySort *sort = palloc0(sizeof(DynEntrySort));

	sort->state = tuplesort_begin_datum(
		BYTEAOID, lookup_type_cache(BYTEAOID, TYPECACHE_LT_OPR)->lt_opr, InvalidOid,
		false, memory_kb, NULL, TUPLESORT_NONE);
	DynBufferInit(&sort->record);
	return sort;
}

void
DynSortAdd(DynEntrySort *sort, DynRow entry)
{
	DynBuffer *record = &sort->record;

	record->size = 0;
	DynPutFixed(record, 0, VARHDRSZ);
	DynPutBytes(record, entry.key.data, entry.key.size);
	DynPutBytes(record, entry.value.data, entry.value.size);
	DynPutFixed(record, entry.key.size, KEY_SIZE_WIDTH);
	SET_VARSIZE(record->data, record->size);
	tuplesort_putdatum(sort->state, PointerGetDatum(record->data), false);
}

void
DynSortPerform(DynEntrySort *sort)
{
	tuplesort_performsort(sort->state);
}

bool
DynSortNext(DynEntrySort *sort, DynRow *entry)
{
	Datum record;
	bool isnull;
	bool found;
	MemoryContext caller;
	const uint8 *bytes;
	size_t size;

	if (sort->current != NULL)
		pfree(sort->current);
	sort->current = NULL;

	/* The copy must outlast the caller's context. */
	caller = MemoryContextSwitchTo(sort->record.context);
#if PG_VERSION_NUM >= 160000
	found = tuplesort_getdatum(sort->state, true, true, &record, &isnull, NULL);
#else
	found = tuplesort_getdatum(sort->state, true, &record, &isnull, NULL);
#endif
	MemoryContextSwitchTo(caller);
	if (!found)
		return false;

	sort->current = DatumGetPointer(record);
	bytes = (const uint8 *) VARDATA(sort->current);
	size = VARSIZE(sort->current) - VARHDRSZ - KEY_SIZE_WIDTH;
	entry->key = DynMakeSlice(bytes, DynLoadFixed(bytes + size, KEY_SIZE_WIDTH));
	entry->value = DynMakeSlice(bytes + entry->key.size, size - entry->key.size);
	return true;
}

void
DynSortEnd(DynEntrySort *sort)
{
	tuplesort_end(sort->state);
}
