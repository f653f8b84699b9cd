/*
 * shape.h
 *	  Tells the chunk formats what they need to know of a table's columns.
 */
#ifndef DYN_TABLE_SHAPE_H
#define DYN_TABLE_SHAPE_H

#include "src/table/options.h"
#include "src/table/schema.h"

/* What the cells of a column say of its values. */
typedef enum DynComparison
{
	DYN_COMPARES_NOT,
	DYN_COMPARES_EQUALITY,
	DYN_COMPARES_ORDER /* for text, that of the C collation */
} DynComparison;

/*
 * Sets the format's shape, in the current memory context. Takes the foreign table's
 * OID.
 */
extern void DynResolveShape(DynTableOptions *options, const DynSchema *schema, Oid relid);

/* Describes the column as if it were in a key, unless it does not compare. */
extern DynComparison DynComparisonOf(const DynSchema *schema, AttrNumber attnum,
									 DynKeyColumn *column);

/* The value is not null. The cell may point into it, or into the current context. */
extern DynCell DynCellOfDatum(const DynColumnShape *column, Datum value);

/* The type may be invalid, as a dropped column's is. */
extern DynValueType DynValueTypeOf(Oid type, bool by_value);

/* Do column chunks hold the column's values so that DynReadVectors can give them? */
extern bool DynHasVectors(const DynSchema *schema, AttrNumber attnum);

#endif /* DYN_TABLE_SHAPE_H */
