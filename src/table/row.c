/*
 * row.c
 *	  Packs the columns of a row into a value, and unpacks them.
 *
 * A value is the number of columns (a varint), a bitmap of those that it holds,
 * and those columns by attnum, with no padding. A varlena starts with its size,
 * header included: either one byte, size * 2 + 1, or four bytes, size * 4.
 * These are the server's own headers on a little-endian machine, where datums
 * therefore point into the value unless they are misaligned.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/htup_details.h"
#include "fmgr.h"

#include "src/chunk/reference.h"
#include "src/chunk/shape.h"
#include "src/table/key.h"
#include "src/table/log_row.h"
#include "src/table/overflow.h"
#include "src/table/row.h"

#ifdef WORDS_BIGENDIAN
#define HEADERS_ARE_NATIVE false
#else
#define HEADERS_ARE_NATIVE true
#endif

void
DynCheckRowSize(size_t size, const char *table_name)
{
	if (unlikely(size > DYN_MAX_ROW_SIZE))
		ereport(ERROR,
				(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				 errmsg("row is too big for dynamic table \"%s\"", table_name),
				 errdetail("The values of a row may take up to %zu bytes, uncompressed.",
						   DYN_MAX_ROW_SIZE),
				 errhint("Split the values over several rows.")));
}

static void
put_varlena(DynBuffer *value, const DynColumn *column, Datum datum,
			const char *table_name)
{
	struct varlena *plain = PG_DETOAST_DATUM_PACKED(datum);
	size_t size = VARSIZE_ANY_EXHDR(plain);

	DynPutVarlenaHeader(value, column->packable, size);
	DynCheckRowSize(value->size + size, table_name);
	DynPutBytes(value, VARDATA_ANY(plain), size);
	if ((Pointer) plain != DatumGetPointer(datum))
		pfree(plain);
}

static inline void
put_column(DynBuffer *value, const DynColumn *column, Datum datum, const char *table_name)
{
	if (column->by_value)
	{
		/* A store of constant width is one instruction. */
		DynStoreFixed(DynBufferReserve(value, sizeof(uint64)), datum, sizeof(uint64));
		value->size += column->length;
	}
	else if (column->length > 0)
		DynPutBytes(value, DatumGetPointer(datum), column->length);
	else
		put_varlena(value, column, datum, table_name);
}

void
DynEncodeColumn(const DynSchema *schema, AttrNumber attnum, Datum datum, DynBuffer *bytes)
{
	put_column(bytes, &schema->columns[attnum - 1], datum, schema->table_name);
}

/* Refuses a row that is too big before its values are fetched and decompressed. */
static void
check_raw_size(const DynSchema *schema, const char *table_name, const Datum *values,
			   const bool *isnull)
{
	size_t size = 0;

	for (int i = 0; i < schema->desc->natts; i++)
	{
		const DynColumn *column = &schema->columns[i];

		if (column->place == DYN_COLUMN_IN_ROW && !isnull[i] && column->length == -1)
			size += toast_raw_datum_size(values[i]) - VARHDRSZ;
		DynCheckRowSize(size, table_name);
	}
}

void
DynEncodeRow(const DynSchema *schema, const char *table_name, const Datum *values,
			 const bool *isnull, DynBuffer *value)
{
	int count = schema->desc->natts;
	bool is_measured = false;
	size_t bitmap_offset;

	value->size = 0;
	bitmap_offset = DynStartRow(value, count);

	for (int i = 0; i < count; i++)
	{
		const DynColumn *column = &schema->columns[i];

		if (column->place != DYN_COLUMN_IN_ROW || isnull[i])
			continue;
		DynSetBit(value->data + bitmap_offset, i);
		if (column->length < 0 && !is_measured &&
			(VARATT_IS_COMPRESSED(DatumGetPointer(values[i])) ||
			 VARATT_IS_EXTERNAL(DatumGetPointer(values[i]))))
		{
			check_raw_size(schema, table_name, values, isnull);
			is_measured = true;
		}
		put_column(value, column, values[i], table_name);
	}
	DynCheckRowSize(value->size, table_name);
}

/* Each width is spelled out so that its load is one instruction. */
static inline Datum
load_by_value(const uint8 *start, size_t size)
{
	switch (size)
	{
		case sizeof(char):
			return DynDatumOfBits(start[0], sizeof(char));
		case sizeof(int16):
			return DynDatumOfBits(DynLoadFixed(start, sizeof(int16)), sizeof(int16));
		case sizeof(int32):
			return DynDatumOfBits(DynLoadFixed(start, sizeof(int32)), sizeof(int32));
		default:
			return DynDatumOfBits(DynLoadFixed(start, sizeof(int64)), sizeof(int64));
	}
}

static inline Datum
load_by_reference(const DynColumn *column, const uint8 *start, size_t size)
{
	bool is_varlena = column->length < 0;
	bool is_short = is_varlena && (start[0] & DYN_SHORT_HEADER_FLAG) != 0;
	bool aligned = is_short || ((uintptr_t) start & (column->alignment - 1)) == 0;
	char *copy;

	if (aligned && (HEADERS_ARE_NATIVE || !is_varlena))
		return PointerGetDatum(start);
	copy = palloc(size);
	memcpy(copy, start, size);
	if (is_short)
		SET_VARSIZE_SHORT(copy, size);
	else if (is_varlena)
		SET_VARSIZE(copy, size);
	return PointerGetDatum(copy);
}

static inline Datum
load_column(const DynColumn *column, const uint8 *start, size_t size)
{
	return column->by_value ? load_by_value(start, size)
							: load_by_reference(column, start, size);
}

bool
DynDecodeColumn(const DynSchema *schema, AttrNumber attnum, DynSlice bytes, Datum *datum)
{
	const DynColumn *column = &schema->columns[attnum - 1];

	if (bytes.size == 0 ||
		DynStoredSize(column->length, bytes.data, bytes.size) != bytes.size)
		return false;
	*datum = load_column(column, bytes.data, bytes.size);
	return true;
}

bool
DynDecodeValue(const DynSchema *schema, DynSlice value, int natts, Datum *values,
			   bool *isnull)
{
	DynByteReader reader = DynMakeByteReader(value);
	uint64 count = DynGetVarint(&reader);
	const uint8 *bitmap;
	int stored;

	if (count > MaxTupleAttributeNumber)
		return false;
	bitmap = DynGetBytes(&reader, DynBitmapSize(count)).data;
	if (reader.failed)
		return false;

	stored = Min((int) count, natts);
	for (int i = 0; i < stored; i++)
	{
		const DynColumn *column = &schema->columns[i];
		const uint8 *start = reader.next;
		size_t size;

		values[i] = (Datum) 0;
		isnull[i] = true;
		if (att_isnull(i, bitmap))
			continue;
		size = DynStoredSize(column->length, start, DynBytesLeft(&reader));
		if (unlikely(size == 0))
			return false;
		reader.next += size;
		if (column->place != DYN_COLUMN_IN_ROW)
			continue;
		values[i] = load_column(column, start, size);
		isnull[i] = false;
	}

	for (int i = stored; i < natts; i++)
	{
		values[i] = (Datum) 0;
		isnull[i] = true;
		if (schema->columns[i].place == DYN_COLUMN_IN_ROW)
			values[i] = getmissingattr(schema->desc, i + 1, &isnull[i]);
	}
	return (uint64) natts < count || DynBytesLeft(&reader) == 0;
}

void
DynReportInvalidRow(const DynSchema *schema)
{
	ereport(ERROR, (errcode(ERRCODE_DATA_CORRUPTED),
					errmsg("invalid row in dynamic table \"%s\"", schema->table_name),
					errdetail("The stored bytes do not match the table's columns.")));
}

void
DynDecodeRow(const DynSchema *schema, DynRow row, int natts, Datum *values, bool *isnull)
{
	Assert(natts <= schema->desc->natts);
	if (unlikely(DynRowHasOverflow(row.value)))
		row.value = DynRequireNoOverflow(schema, row, natts, NULL);
	if (unlikely(!DynDecodeValue(schema, row.value, natts, values, isnull) ||
				 !DynDecodeKey(schema, row.key, natts, values, isnull)))
		DynReportInvalidRow(schema);
	if (schema->has_log_columns && row.key.size > 0)
		DynFillLogColumns(schema, DynPlaceOfRow(row), natts, values, isnull);
}

bool
DynPeekColumn(const DynSchema *schema, DynRow row, AttrNumber attnum, Datum *value,
			  bool *isnull)
{
	DynByteReader reader;
	uint64 count;
	const uint8 *bitmap;

	(void) DynTakeReferences(&row.value);
	reader = DynMakeByteReader(DynWithoutOverflow(row.value));
	count = DynGetVarint(&reader);
	bitmap = DynGetBytes(&reader, DynBitmapSize(count)).data;
	if (reader.failed || count > MaxTupleAttributeNumber || attnum > schema->desc->natts)
		DynReportInvalidRow(schema);

	*value = (Datum) 0;
	*isnull = false;
	if (schema->columns[attnum - 1].place == DYN_COLUMN_IN_KEY)
	{
		if (!DynDecodeKeyColumn(schema, row.key, attnum, value))
			DynReportInvalidRow(schema);
		return true;
	}
	if ((uint64) attnum > count)
		return false;

	*isnull = att_isnull(attnum - 1, bitmap);
	for (int i = 0; i < attnum && !*isnull; i++)
	{
		size_t size;

		if (att_isnull(i, bitmap))
			continue;
		size =
			DynStoredSize(schema->columns[i].length, reader.next, DynBytesLeft(&reader));
		if (unlikely(size == 0))
			DynReportInvalidRow(schema);
		if (i == attnum - 1)
			*value = load_by_value(reader.next, size);
		reader.next += size;
	}
	return true;
}
