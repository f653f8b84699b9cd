/*
 * read_index.c
 *	  Shows the entries of an index.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "src/admin/argument.h"
#include "src/admin/result.h"
#include "src/index/walk.h"
#include "src/table/index_file.h"
#include "src/txn/point_in_time.h"

PG_FUNCTION_INFO_V1(dyntable_read_index);

/* Some values, to be shown as a JSON object. */
typedef struct Object
{
	TupleDesc desc;
	AttrNumber
		attnums[INDEX_MAX_KEYS]; /* in the table; 0 for a value from the entry's key */
} Object;

typedef struct Reading
{
	const DynIndex *index;
	Object objects[3]; /* the function's result columns */
	FmgrInfo to_jsonb;
	Datum *row;
	bool *row_isnull;
} Reading;

static void
describe_table_columns(Object *object, const DynTable *table, const AttrNumber *attnums,
					   int count)
{
	object->desc = CreateTemplateTupleDesc(count);
	for (int i = 0; i < count; i++)
	{
		object->attnums[i] = attnums[i];
		TupleDescCopyEntry(object->desc, (AttrNumber) (i + 1), table->schema->desc,
						   attnums[i]);
	}
}

static void
describe_indexed_columns(Object *object, const DynIndex *index)
{
	TupleDesc own = RelationGetDescr(index->entries.storage);

	object->desc = CreateTemplateTupleDesc(index->ncolumns);
	for (int i = 0; i < index->ncolumns; i++)
	{
		const DynKeyColumn *key = &index->columns[i].key;
		const FormData_pg_attribute *named =
			key->attnum != InvalidAttrNumber
				? TupleDescAttr(index->table->schema->desc, key->attnum - 1)
				: TupleDescAttr(own, i);

		object->attnums[i] = index->unfolds ? InvalidAttrNumber : key->attnum;
		TupleDescInitEntry(object->desc, (AttrNumber) (i + 1), NameStr(named->attname),
						   key->type, -1, 0);
	}
}

static void
start_reading(Reading *reading, const DynIndex *index)
{
	const DynSchema *schema = index->table->schema;
	const FormData_pg_index *form = index->entries.storage->rd_index;
	AttrNumber key[DYN_MAX_KEY_COLUMNS];

	for (int i = 0; i < schema->nkeys; i++)
		key[i] = schema->keys[i].attnum;
	describe_indexed_columns(&reading->objects[0], index);
	describe_table_columns(&reading->objects[1], index->table, key, schema->nkeys);
	describe_table_columns(&reading->objects[2], index->table,
						   form->indkey.values + form->indnkeyatts,
						   form->indnatts - form->indnkeyatts);
	for (size_t i = 0; i < lengthof(reading->objects); i++)
		BlessTupleDesc(reading->objects[i].desc);

	reading->index = index;
	reading->row = palloc(schema->desc->natts * sizeof(Datum));
	reading->row_isnull = palloc(schema->desc->natts * sizeof(bool));
	fmgr_info(F_TO_JSONB, &reading->to_jsonb);
	fmgr_info_set_expr(
		(Node *) makeFuncExpr(F_TO_JSONB, JSONBOID,
							  list_make1(makeNullConst(RECORDOID, -1, InvalidOid)),
							  InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL),
		&reading->to_jsonb);
}

static void
show_entry(Reading *reading, DynRow entry, DynResult *result)
{
	Datum values[INDEX_MAX_KEYS];
	bool isnull[INDEX_MAX_KEYS];

	DynDecodeEntry(reading->index, entry, reading->row, reading->row_isnull);
	DynDecodeEntryColumns(reading->index, entry, values, isnull);
	for (size_t i = 0; i < lengthof(reading->objects); i++)
	{
		const Object *object = &reading->objects[i];

		for (int j = 0; j < object->desc->natts; j++)
		{
			if (object->attnums[j] == InvalidAttrNumber)
				continue;
			values[j] = reading->row[object->attnums[j] - 1];
			isnull[j] = reading->row_isnull[object->attnums[j] - 1];
		}
		DynResultAdd(result,
					 FunctionCall1(&reading->to_jsonb,
								   HeapTupleGetDatum(
									   heap_form_tuple(object->desc, values, isnull))),
					 false);
	}
	DynResultEndRow(result);
}

static void
show_entries(const DynIndex *index, DynResult *result)
{
	DynTimestamp timestamp = DynSessionTimestamp(index->table);
	MemoryContext row_memory = AllocSetContextCreate(
		CurrentMemoryContext, "dyntable index entry", ALLOCSET_DEFAULT_SIZES);
	Reading reading;
	DynScan *scan;
	DynRow entry;

	if (!DynIndexCanAnswer(index, GetActiveSnapshot(), timestamp))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("index \"%s\" cannot be read at this point in time",
					   DynIndexName(index)),
				errdetail("An index can be read while it is valid, from its build on."),
				errhint("Read it in a new transaction, or read its table."));

	start_reading(&reading, index);
	scan = DynScanEntries(index, GetActiveSnapshot(), timestamp);
	while (DynScanNext(scan, &entry))
	{
		MemoryContext caller = MemoryContextSwitchTo(row_memory);

		CHECK_FOR_INTERRUPTS();
		show_entry(&reading, entry, result);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(row_memory);
	}
	DynScanEnd(scan);
}

Datum
dyntable_read_index(PG_FUNCTION_ARGS)
{
	DynResult *result = DynResultBegin(fcinfo);
	Oid index_id = PG_GETARG_OID(0);
	Oid relid = DynIsIndex(index_id) ? DynTableOfFile(index_id) : InvalidOid;
	DynIndex *index;

	if (OidIsValid(relid) &&
		pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_TABLE, get_rel_name(relid));

	index = DynOpenMonitoredIndex(index_id);
	if (index == NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is not an index of a dynamic table",
					   DatumGetCString(DirectFunctionCall1(regclassout, index_id))),
				errhint("The view dyntable.indexes lists them."));
	show_entries(index, result);
	DynCloseMonitoredIndex(index);
	return (Datum) 0;
}
