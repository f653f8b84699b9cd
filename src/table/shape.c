/*
 * shape.c
 *	  Tells the chunk formats what they need to know of a table's columns.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "src/runtime/compat.h"
#include "src/table/column_options.h"
#include "src/table/key.h"
#include "src/table/key_codec.h"
#include "src/table/shape.h"
#include "src/tablet/log_key.h"

static const DynKeyPart log_parts[] = {{DYN_PART_UNSIGNED, DYN_LOG_NUMBER_SIZE, -1},
									   {DYN_PART_UNSIGNED, sizeof(uint64), -1},
									   {DYN_PART_VARINT, 0, -1},
									   {DYN_PART_VARINT, 0, -1}};

/* False if the end of the column's encoding cannot be found without decoding it. */
static bool
describe_part(const DynKeyColumn *key, DynKeyPart *part)
{
	*part = (DynKeyPart){DYN_PART_BYTES, key->codec->width,
						 key->exact ? key->attnum - 1 : -1};
	switch (key->codec->encoding)
	{
		case ENCODING_SIGNED:
			part->form = DYN_PART_SIGNED;
			return true;
		case ENCODING_UNSIGNED:
		case ENCODING_FLOAT:
			part->form = DYN_PART_UNSIGNED;
			return true;
		case ENCODING_STRING:
		case ENCODING_NAME:
		case ENCODING_BPCHAR:
			part->form = DYN_PART_STRING;
			return true;
		default:
			return part->width > 0;
	}
}

DynValueType
DynValueTypeOf(Oid type, bool by_value)
{
	if (OidIsValid(type))
		type = getBaseType(type);
	if (by_value)
		return DynIsFloatType(type) ? DYN_TYPE_FLOAT : DYN_TYPE_INTEGER;
	return type == NUMERICOID ? DYN_TYPE_NUMERIC : DYN_TYPE_BYTES;
}

static bool
is_drop_committed(Oid relid, AttrNumber attnum)
{
	HeapTuple tuple =
		SearchSysCache2(ATTNUM, ObjectIdGetDatum(relid), Int16GetDatum(attnum));
	bool is_committed;

	if (!HeapTupleIsValid(tuple))
		return false;
	is_committed =
		!TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(tuple->t_data));
	ReleaseSysCache(tuple);
	return is_committed;
}

static DynColumnShape
describe_column(const DynTableOptions *options, const DynSchema *schema, Oid relid,
				AttrNumber attnum)
{
	FormData_pg_attribute *attribute = TupleDescAttr(schema->desc, attnum - 1);
	DynColumnShape column = {.type =
								 DynValueTypeOf(attribute->atttypid, attribute->attbyval),
							 .length = attribute->attlen,
							 .packable = schema->columns[attnum - 1].packable,
							 .is_dropped = attribute->attisdropped};
	DynColumnOptions own;

	column.is_gone = column.is_dropped && is_drop_committed(relid, attnum);
	if (column.is_dropped)
		return column;
	column.has_bloom_filter = list_member(options->bloom_filter_columns,
										  makeString(NameStr(attribute->attname)));
	if (column.length < 0)
	{
		DynReadColumnOptions(relid, attnum, &own);
		column.max_inline_size = own.max_inline_size;
	}
	return column;
}

void
DynResolveShape(DynTableOptions *options, const DynSchema *schema, Oid relid)
{
	int natts = schema->desc->natts;
	DynColumnShape *columns = palloc(natts * sizeof(DynColumnShape));
	DynKeyPart *parts = palloc(schema->nkeys * sizeof(DynKeyPart));
	DynShape *shape = palloc(sizeof(DynShape));

	*shape = (DynShape){0, parts, natts, columns};
	for (int i = 0; i < natts; i++)
		columns[i] = describe_column(options, schema, relid, (AttrNumber) (i + 1));
	while (shape->nparts < schema->nkeys &&
		   describe_part(&schema->keys[shape->nparts], &parts[shape->nparts]))
		shape->nparts++;
	if (schema->nkeys == 0)
		*shape = (DynShape){lengthof(log_parts), log_parts, natts, columns};
	options->tablet.format.shape = shape;
}

/* Some columns are in neither a row nor a part of its key. */
static bool
has_cells(const DynSchema *schema, AttrNumber attnum)
{
	DynKeyPart part;

	for (DynLogColumn column = 0; column < DYN_LOG_COLUMN_COUNT; column++)
	{
		if (schema->has_log_columns && schema->log_columns[column] == attnum)
			return false;
	}
	if (schema->columns[attnum - 1].place != DYN_COLUMN_IN_KEY)
		return schema->columns[attnum - 1].place == DYN_COLUMN_IN_ROW;
	for (int i = 0; describe_part(&schema->keys[i], &part); i++)
	{
		if (schema->keys[i].attnum == attnum)
			return true;
	}
	return false;
}

/* A key holds a name without the padding that its type has. */
bool
DynHasVectors(const DynSchema *schema, AttrNumber attnum)
{
	const DynColumn *column = &schema->columns[attnum - 1];

	return has_cells(schema, attnum) &&
		   (column->place == DYN_COLUMN_IN_ROW || column->length != NAMEDATALEN);
}

DynComparison
DynComparisonOf(const DynSchema *schema, AttrNumber attnum, DynKeyColumn *column)
{
	const FormData_pg_attribute *attribute = TupleDescAttr(schema->desc, attnum - 1);

	if (!has_cells(schema, attnum))
		return DYN_COMPARES_NOT;
	*column = (DynKeyColumn){.attnum = attnum,
							 .type = getBaseType(attribute->atttypid),
							 .collation = attribute->attcollation};
	if (!DynChooseKeyCodec(column) || (OidIsValid(column->collation) &&
									   !get_collation_isdeterministic(column->collation)))
		return DYN_COMPARES_NOT;

	switch (column->codec->encoding)
	{
		case ENCODING_SIGNED:
		case ENCODING_FLOAT:
			return attribute->attbyval ? DYN_COMPARES_ORDER : DYN_COMPARES_NOT;
		case ENCODING_UNSIGNED:
			return attribute->attbyval ? DYN_COMPARES_EQUALITY : DYN_COMPARES_NOT;
		case ENCODING_BYTES:
		case ENCODING_STRING:
		case ENCODING_NUMERIC:
			return DYN_COMPARES_ORDER;
		default:
			return DYN_COMPARES_NOT;
	}
}

DynCell
DynCellOfDatum(const DynColumnShape *column, Datum value)
{
	int unused_bits = (int) (sizeof(int64) - column->length) * BITS_PER_BYTE;
	const struct varlena *plain;

	if (column->type == DYN_TYPE_INTEGER || column->type == DYN_TYPE_FLOAT)
		return (DynCell){.integer =
							 (int64) ((uint64) value << unused_bits) >> unused_bits};
	if (column->length > 0)
		return (DynCell){.bytes = DynMakeSlice(DatumGetPointer(value), column->length)};
	plain = PG_DETOAST_DATUM_PACKED(value);
	return (DynCell){.bytes = DynMakeSlice(VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain))};
}
