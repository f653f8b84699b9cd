/*
 * key.h
 *	  Encodes key columns so that memcmp orders them and equal values encode alike.
 *
 * A key is the concatenation of its columns' encodings. No encoding of a column
 * is a prefix of another encoding of that column.
 */
#ifndef DYN_KEY_H
#define DYN_KEY_H

#include "src/runtime/types.h"
#include "src/table/schema.h"

/* Fills in codec, ordered and exact. False if the type cannot be in a key. */
extern bool DynChooseKeyCodec(DynKeyColumn *column);

/* Appends one non-null value of the column's type. */
extern void DynEncodeKeyColumn(const DynKeyColumn *column, Datum value, DynBuffer *key);

/*
 * Replaces "key" with the key of a row, given as arrays indexed by attnum - 1.
 * Key columns must not be null. Raises 54000 past DYN_MAX_KEY_SIZE.
 */
extern void DynEncodeKey(const DynSchema *schema, const char *table_name,
						 const Datum *values, DynBuffer *key);

/*
 * Fills those of the first "natts" elements of values and isnull that belong to
 * exact key columns, in the current memory context. False if the key is damaged.
 */
extern bool DynDecodeKey(const DynSchema *schema, DynSlice key, int natts, Datum *values,
						 bool *isnull);

/* One exact key column of a type that is passed by value. False if the key is damaged. */
extern bool DynDecodeKeyColumn(const DynSchema *schema, DynSlice key, AttrNumber attnum,
							   Datum *value);

/* Reads one column, unless the reader fails. An inexact one gives an equal value. */
extern Datum DynReadKeyColumn(const DynKeyColumn *column, DynByteReader *reader);

/*
 * A whole key as text, such as (5, "abc"). A column that is not exact shows an
 * equal value. Bytes that are not a key of this schema show in hexadecimal.
 */
extern char *DynDescribeKey(const DynSchema *schema, DynSlice key);

#endif /* DYN_KEY_H */
