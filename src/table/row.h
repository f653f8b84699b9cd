/*
 * row.h
 *	  Encodes the values of a row.
 */
#ifndef DYN_ROW_H
#define DYN_ROW_H

#include "src/runtime/types.h"
#include "src/table/schema.h"

/* A row as the engine holds it. */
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
 * row.value, into the schema or into the current memory context.
 */
extern void DynDecodeRow(const DynSchema *schema, DynRow row, int natts, Datum *values,
						 bool *isnull);

/*
 * One column of a type that is passed by value, even if it has been dropped.
 * False if the row was written before the column was added.
 */
extern bool DynPeekColumn(const DynSchema *schema, DynRow row, AttrNumber attnum,
						  Datum *value, bool *isnull);

#endif /* DYN_ROW_H */
