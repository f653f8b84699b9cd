/*
 * key_value.h
 *	  Places the values that a query searches for among the values of a key column.
 */
#ifndef DYN_KEY_VALUE_H
#define DYN_KEY_VALUE_H

#include "src/fdw/scan_spec.h"

typedef enum DynConversion
{
	DYN_CONVERSION_NONE,
	DYN_CONVERSION_EXACT,
	DYN_CONVERSION_LOOSE /* good for an inequality, which may then admit extra keys */
} DynConversion;

/* A value of the key's type, and where the searched value lies beside it. */
typedef struct DynKeyValue
{
	Datum datum;
	int side; /* 0: equal; < 0 or > 0: below or above it, with no key in between */
} DynKeyValue;

/* For the input types of an operator in the key's B-tree family. */
extern DynConversion DynGetConversion(Oid key_type, Oid value_type);

/* Converts a non-null value or array element. May allocate. */
extern DynKeyValue DynConvertKeyValue(const DynKeyCondition *condition, Datum value);

/* The bytes that begin every key that satisfies a LIKE or starts_with condition. */
extern bytea *DynRequiredPrefix(const DynKeyCondition *condition, Datum value);

/* A string above all that begin with "prefix", or NULL if there is none. */
extern bytea *DynPrefixLimit(const bytea *prefix);

#endif /* DYN_KEY_VALUE_H */
