/*
 * key_ranges.c
 *	  The function dyntable.key_ranges, which splits a table among outside jobs.
 *
 * An ordered table is treated as if its key were the tablet and row index.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "src/admin/argument.h"
#include "src/admin/result.h"
#include "src/table/describe.h"
#include "src/table/key.h"
#include "src/table/pivot.h"
#include "src/table/state.h"
#include "src/txn/point_in_time.h"
#include "src/txn/scan.h"

#define MAX_RANGES 10000
#define MIN_SAMPLES 512
#define SAMPLES_PER_RANGE 16

PG_FUNCTION_INFO_V1(dyntable_key_ranges);

/* The fewest columns of "key" that sort after "previous", which is a lesser key. */
static DynSlice
shorten_bound(const DynSchema *schema, DynSlice key, DynSlice previous)
{
	DynByteReader reader = DynMakeByteReader(key);
	DynSlice prefix = key;

	for (int i = 0; i < schema->nkeys; i++)
	{
		(void) DynReadKeyColumn(&schema->keys[i], &reader);
		prefix.size = key.size - DynBytesLeft(&reader);
		if (DynSliceCompare(prefix, previous) > 0)
			break;
	}
	return prefix;
}

/* A stored key may be that of a deleted or uncommitted row, so each gives way to a row's.
 */
static int
cut_sorted_table(const DynTable *table, int parts, DynSlice *bounds)
{
	static const DynKeyRange everything;
	DynScan *scan =
		DynScanBegin(table, GetActiveSnapshot(), DynSessionTimestamp(table), NULL);
	DynSlice *cuts = palloc0(parts * sizeof(DynSlice));
	int ncuts = DynScanCut(scan, &everything, 1, parts,
						   Max(MIN_SAMPLES, SAMPLES_PER_RANGE * parts), cuts);
	bool no_column = false;
	int count = 0;

	DynScanNarrow(scan, &(DynScope){.columns = &no_column});
	for (int i = 0; i < ncuts; i++)
	{
		DynSlice key;
		DynRow row;

		DynScanSeek(scan, &(DynKeyRange){cuts[i], cuts[i + 1]}, false);
		if (!DynScanNext(scan, &row))
			continue;
		key = DynCopySlice(row.key);
		DynScanSeek(scan, &(DynKeyRange){.upper = key}, true);
		if (DynScanNext(scan, &row))
			bounds[count++] = shorten_bound(table->schema, key, row.key);
	}
	DynScanEnd(scan);
	return count;
}

static const DynSchema *
key_by_place(const DynTable *table)
{
	const DynSchema *schema = table->schema;
	AttrNumber attnums[] = {schema->log_columns[DYN_LOG_TABLET],
							schema->log_columns[DYN_LOG_ROW]};

	if (attnums[0] == InvalidAttrNumber || attnums[1] == InvalidAttrNumber)
		ereport(
			ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg("dynamic table \"%s\" has no columns that ranges could be given by",
					schema->table_name),
			 errdetail("It has no key."),
			 errhint("Add the bigint columns \"$tablet_index\" and \"$row_index\".")));
	return DynBuildSchema(schema->table_name, schema->desc, lengthof(attnums), attnums);
}

static int
cut_ordered_table(const DynTable *table, const DynSchema *key, int parts,
				  DynSlice *bounds)
{
	DynTablet *tablet = DynTabletOpen(table->storage, &table->options);
	int nlogs = DynLogCount(tablet);
	DynLogRows *logs = palloc(nlogs * sizeof(DynLogRows));
	DynLogCut *cuts = palloc(parts * sizeof(DynLogCut));
	int count;

	for (int i = 0; i < nlogs; i++)
		logs[i] = (DynLogRows){i, 0, DYN_ALL_LOG_ROWS};
	count = DynCutLogs(tablet, logs, nlogs, parts, cuts);
	for (int i = 0; i < count; i++)
	{
		DynBuffer bound;

		DynBufferInit(&bound);
		DynEncodeKeyColumn(&key->keys[0], Int64GetDatum(cuts[i].log), &bound);
		if (cuts[i].row > 0)
			DynEncodeKeyColumn(&key->keys[1], Int64GetDatum((int64) cuts[i].row), &bound);
		bounds[i] = DynBufferSlice(&bound);
	}
	return count;
}

static char *
name_type(Oid type)
{
	return format_type_extended(type, -1,
								FORMAT_TYPE_TYPEMOD_GIVEN |
									(type_is_enum(type) ? FORMAT_TYPE_FORCE_QUALIFY : 0));
}

/* The column, in a form that compares in the order in which it is stored. */
static const char *
write_column(const DynSchema *schema, const DynKeyColumn *column)
{
	const FormData_pg_attribute *attribute =
		TupleDescAttr(schema->desc, column->attnum - 1);
	const char *name = quote_identifier(NameStr(attribute->attname));

	if (OidIsValid(column->collation) && !column->ordered)
		return psprintf("%s COLLATE \"C\"", name);

	/* No operator takes a domain over an enum. */
	if (type_is_enum(column->type) && attribute->atttypid != column->type)
		return psprintf("%s::%s", name, name_type(column->type));
	return name;
}

static char *
write_value(Oid type, Datum value)
{
	return psprintf("%s::%s", quote_literal_cstr(DynPrintValue(type, value)),
					name_type(type));
}

/* Enums are stored by OID, which no operator goes by. Lists the labels in [low, high]. */
static char *
write_labels(const char *column, Oid type, uint64 low, uint64 high)
{
	CatCList *labels = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(type));
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < labels->n_members; i++)
	{
		const FormData_pg_enum *label =
			(Form_pg_enum) GETSTRUCT(&labels->members[i]->tuple);

		if (label->oid >= low && label->oid <= high)
			appendStringInfo(&list, "%s%s", list.len > 0 ? ", " : "",
							 quote_literal_cstr(NameStr(label->enumlabel)));
	}
	ReleaseSysCacheList(labels);
	return psprintf("%s = ANY (ARRAY[%s]::%s[])", column, list.data, name_type(type));
}

/* That a key is at or after the bound, or before it, given equality up to "position". */
static char *
write_bound(const DynSchema *schema, DynByteReader *bound, int position, bool is_lower)
{
	const DynKeyColumn *key = &schema->keys[position];
	const char *column = write_column(schema, key);
	Datum value = DynReadKeyColumn(key, bound);
	char *literal = write_value(key->type, value);
	bool is_last = DynBytesLeft(bound) == 0;
	char *beyond;

	if (!type_is_enum(key->type))
		beyond = psprintf("%s %s %s", column,
						  !is_lower ? "<"
						  : is_last ? ">="
									: ">",
						  literal);
	else if (is_lower)
		beyond = write_labels(column, key->type,
							  (uint64) DatumGetObjectId(value) + !is_last, OID_MAX);
	else
		beyond = write_labels(column, key->type, InvalidOid, DatumGetObjectId(value) - 1);

	if (is_last)
		return beyond;
	return psprintf("(%s OR %s = %s AND %s)", beyond, column, literal,
					write_bound(schema, bound, position + 1, is_lower));
}

static const char *
write_condition(const DynSchema *schema, DynKeyRange range)
{
	DynByteReader lower = DynMakeByteReader(range.lower);
	DynByteReader upper = DynMakeByteReader(range.upper);

	if (range.upper.size == 0)
		return range.lower.size == 0 ? "true" : write_bound(schema, &lower, 0, true);
	if (range.lower.size == 0)
		return write_bound(schema, &upper, 0, false);
	return psprintf("(%s AND %s)", write_bound(schema, &lower, 0, true),
					write_bound(schema, &upper, 0, false));
}

static void
add_bound(DynResult *result, const DynSchema *schema, DynSlice bound)
{
	DynResultAdd(
		result,
		DirectFunctionCall1(jsonb_in, CStringGetDatum(DynFormatPivot(schema, bound))),
		false);
}

static void
add_range(DynResult *result, const DynSchema *schema, int index, DynKeyRange range)
{
	DynResultBigint(result, index);
	DynResultText(result, write_condition(schema, range));
	add_bound(result, schema, range.lower);
	if (range.upper.size > 0)
		add_bound(result, schema, range.upper);
	else
		DynResultNulls(result, 1);
	DynResultEndRow(result);
}

/* Other sessions will read the values, under settings of their own. */
static void
use_portable_formats(void)
{
	static const char *const settings[][2] = {
		{"datestyle", "ISO"}, {"intervalstyle", "postgres"}, {"extra_float_digits", "1"}};

	for (size_t i = 0; i < lengthof(settings); i++)
		(void) set_config_option(settings[i][0], settings[i][1], PGC_USERSET,
								 PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

Datum
dyntable_key_ranges(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	int64 parts = PG_GETARG_INT64(1);
	DynResult *result = DynResultBegin(fcinfo);
	const DynSchema *key;
	DynTable *table;
	DynSlice *bounds;
	int nbounds;
	int nest_level;

	if (parts < 1 || parts > MAX_RANGES)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("the number of ranges must be between 1 and %d", MAX_RANGES),
				 errhint("A few for each job will even out their work.")));

	table = DynOpenDynamicTable(relid, AccessShareLock);
	key = table->schema->nkeys > 0 ? table->schema : key_by_place(table);
	if (!DynMayReadKeyColumns(relid, key))
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_TABLE, key->table_name);
	DynCheckReadable(table);

	/* The first and the last bound stay empty. */
	bounds = palloc0((parts + 1) * sizeof(DynSlice));
	nbounds = key == table->schema
				  ? cut_sorted_table(table, (int) parts, bounds + 1)
				  : cut_ordered_table(table, key, (int) parts, bounds + 1);

	nest_level = NewGUCNestLevel();
	use_portable_formats();
	for (int i = 0; i <= nbounds; i++)
	{
		CHECK_FOR_INTERRUPTS();
		add_range(result, key, i, (DynKeyRange){bounds[i], bounds[i + 1]});
	}
	AtEOXact_GUC(true, nest_level);
	DynCloseOwnedTable(table);
	return (Datum) 0;
}
