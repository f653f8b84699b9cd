/*
 * overflow.c
 *	  Rows in which the total of an aggregate column is out of its type's range.
 *
 * Such a row lists those columns, each with its exact total as text if that is
 * known, in front of an ordinary value in which they are null.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "src/table/key.h"
#include "src/table/overflow.h"

/* Is it a total as numeric_out writes it? */
static bool
is_decimal(DynSlice text)
{
	static const DynSlice infinity = {(const uint8 *) "Infinity", sizeof("Infinity") - 1};
	bool has_point = false;

	if (text.data[0] == '-')
		text = DynMakeSlice(text.data + 1, text.size - 1);
	for (size_t i = 0; i < text.size; i++)
	{
		if (text.data[i] == '.' && i > 0 && !has_point)
			has_point = true;
		else if (!isdigit(text.data[i]))
			return DynSliceEqual(text, infinity);
	}
	return text.size > 0;
}

static void
mark_listed(const DynSchema *schema, DynSlice value, DynTotal *totals)
{
	DynByteReader reader = DynMakeByteReader(value);
	uint64 attnum;

	(void) DynGetByte(&reader);
	while ((attnum = DynGetVarint(&reader)) != 0)
	{
		DynSlice text = DynGetSlice(&reader);

		if (attnum > (uint64) schema->desc->natts || (text.size > 0 && !is_decimal(text)))
			DynReportInvalidRow(schema);
		if (schema->columns[attnum - 1].place != DYN_COLUMN_IN_ROW)
			continue;
		totals[attnum - 1].has_overflowed = true;
		if (text.size > 0)
			totals[attnum - 1].exact = DatumGetNumeric(DirectFunctionCall3(
				numeric_in,
				CStringGetDatum(pnstrdup((const char *) text.data, text.size)),
				ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
	}
}

DynSlice
DynWithoutOverflow(DynSlice value)
{
	DynByteReader reader = DynMakeByteReader(value);

	if (!DynRowHasOverflow(value))
		return value;
	(void) DynGetByte(&reader);
	while (DynGetVarint(&reader) != 0)
		(void) DynGetSlice(&reader);
	return DynGetBytes(&reader, DynBytesLeft(&reader));
}

static char *
exact_text(const DynTotal *total)
{
	return DatumGetCString(
		DirectFunctionCall1(numeric_out, NumericGetDatum(total->exact)));
}

DynTotal *
DynDecodeTotals(const DynSchema *schema, DynSlice value)
{
	int natts = schema->desc->natts;
	DynTotal *totals = palloc0(natts * sizeof(DynTotal));
	Datum *values = palloc(natts * sizeof(Datum));
	bool *isnull = palloc(natts * sizeof(bool));

	if (DynRowHasOverflow(value))
		mark_listed(schema, value, totals);
	if (!DynDecodeValue(schema, DynWithoutOverflow(value), natts, values, isnull))
		DynReportInvalidRow(schema);
	for (int i = 0; i < natts; i++)
	{
		if (totals[i].has_overflowed && !isnull[i])
			DynReportInvalidRow(schema);
		totals[i].value = values[i];
		totals[i].isnull = isnull[i];
	}
	return totals;
}

DynSlice
DynEncodeTotals(const DynSchema *schema, const DynTotal *totals)
{
	int natts = schema->desc->natts;
	Datum *values = palloc(natts * sizeof(Datum));
	bool *isnull = palloc(natts * sizeof(bool));
	DynBuffer list;
	DynBuffer value;

	DynBufferInit(&list);
	for (int i = 0; i < natts; i++)
	{
		const char *text = totals[i].exact != NULL ? exact_text(&totals[i]) : "";

		values[i] = totals[i].value;
		isnull[i] = totals[i].isnull;
		if (!totals[i].has_overflowed)
			continue;
		if (list.size == 0)
			DynPutByte(&list, 0);
		DynPutVarint(&list, i + 1);
		DynPutSlice(&list, DynMakeSlice(text, strlen(text)));
	}

	DynBufferInit(&value);
	DynEncodeRow(schema, schema->table_name, values, isnull, &value);
	if (list.size == 0)
		return DynBufferSlice(&value);
	DynPutVarint(&list, 0);
	DynPutBytes(&list, value.data, value.size);
	return DynBufferSlice(&list);
}

/* A view may be reading the table for a role that must not see the key. */
static int
describe_overflow(const DynSchema *schema, DynSlice key, const DynTotal *total)
{
	if (!OidIsValid(schema->table_id) ||
		pg_class_aclcheck(schema->table_id, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		return 0;
	if (total->exact == NULL)
		return errdetail("The row has key %s.", DynDescribeKey(schema, key));
	return errdetail("The row has key %s, and the total is %s.",
					 DynDescribeKey(schema, key), exact_text(total));
}

DynSlice
DynRequireNoOverflow(const DynSchema *schema, DynRow row, int natts,
					 const Bitmapset *excused)
{
	const DynTotal *totals = DynDecodeTotals(schema, row.value);

	for (int i = 0; i < natts; i++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(schema->desc, i);

		if (!totals[i].has_overflowed || bms_is_member(i + 1, excused))
			continue;
		ereport(
			ERROR,
			(errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			 errmsg(
				 "total in column \"%s\" of dynamic table \"%s\" is out of range for type %s",
				 NameStr(column->attname), schema->table_name,
				 format_type_with_typemod(column->atttypid, column->atttypmod)),
			 describe_overflow(schema, row.key, &totals[i]),
			 errhint("Assign the column a new value, or delete the row.")));
	}
	return DynWithoutOverflow(row.value);
}
