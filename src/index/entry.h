/*
 * entry.h
 *	  The bytes of an index entry.
 *
 * Its key is the indexed columns, then the row's key. A column is a marker byte
 * and, unless it is null, its key encoding, with every bit inverted if it descends.
 * So entries sort as ORDER BY the columns and then the table's key, ascending.
 *
 * A unique index leaves the row's key out, unless a null makes the entry distinct.
 * DynScanLookup therefore finds an entry whose columns are all given and not null.
 *
 * Its value is the size of the key's columns (a varint), the row's key with its size
 * if the entry's key lacks it, and the index's stored columns, encoded as a row.
 * If rows expire, a time follows; see index_file.h.
 */
#ifndef DYN_ENTRY_H
#define DYN_ENTRY_H

#include "src/index/index.h"
#include "src/table/row.h"

/* The marker of a column. It is never inverted. */
#define DYN_ENTRY_NULL_FIRST 0x01
#define DYN_ENTRY_NOT_NULL 0x02
#define DYN_ENTRY_NULL_LAST 0x03

/* Appends one column, marker included, to an entry's key or to a bound on it. */
extern void DynEncodeIndexColumn(const DynIndexColumn *column, Datum value, bool isnull,
								 DynBuffer *key);

/* Are two values of an entry the same, but for when they were written? */
extern bool DynEntryValuesAgree(const DynIndex *index, DynSlice a, DynSlice b);

/* The key of the row that an entry stands for. It points into the entry. */
extern DynSlice DynEntryRowKey(const DynIndex *index, DynRow entry);

/*
 * Fills the elements for index->covered in arrays indexed by attnum - 1, and leaves
 * the others alone. A datum points into the entry or the current memory context.
 */
extern void DynDecodeEntry(const DynIndex *index, DynRow entry, Datum *values,
						   bool *isnull);

/*
 * Fills an element for each of index->columns. One that is not exact gets an equal value.
 */
extern void DynDecodeEntryColumns(const DynIndex *index, DynRow entry, Datum *values,
								  bool *isnull);

#endif /* DYN_ENTRY_H */
