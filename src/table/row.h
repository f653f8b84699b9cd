/*
 * row.h
 *	  Encodes the values of a row.
 */
#ifndef DYN_ROW_H
#define DYN_ROW_H

#include "src/runtime/types.h"
#include "src/table/schema.h"

/* A row as the engine holds it. For a table without a key, see DynPlaceOfRow. */
typedef struct DynRow
{
	DynSlice key;
	DynSlice value;
} DynRow;

/*
 * Replaces "value" with the row's columns, less those that its key gives back
 * exactly. TOASTed values are fetched. Raises 54000 past DYN_MAX_ROW_SIZE.
 */
extern void DynEncodeRow(const DynSchema *schema, const char *table_name,
						 const Datum *values, const bool *isnull, DynBuffer *value);

/*
 * Fills the first "natts" elements of values and isnull. A datum points into
 * row.value, into the schema or into the current memory context. Raises 22003 if
 * one of them is a total that has overflowed.
 */
extern void DynDecodeRow(const DynSchema *schema, DynRow row, int natts, Datum *values,
						 bool *isnull);

/*
 * One column of a type that is passed by value, even if it has been dropped.
 * False if the row was written before the column was added.
 */
extern bool DynPeekColumn(const DynSchema *schema, DynRow row, AttrNumber attnum,
						  Datum *value, bool *isnull);

/* Leaves the columns that are in the key NULL. False if the value is damaged. */
extern bool DynDecodeValue(const DynSchema *schema, DynSlice value, int natts,
						   Datum *values, bool *isnull);

/* One column's value as a row holds it. False if the bytes are no such value. */
extern void DynEncodeColumn(const DynSchema *schema, AttrNumber attnum, Datum datum,
							DynBuffer *bytes);
extern bool DynDecodeColumn(const DynSchema *schema, AttrNumber attnum, DynSlice bytes,
							Datum *datum);

extern void DynCheckRowSize(size_t size, const char *table_name);
extern void DynReportInvalidRow(const DynSchema *schema);

#endif /* DYN_ROW_H */
