/*
 * schema.h
 *	  The columns and the key of a dynamic table, prepared for encoding.
 */
#ifndef DYN_SCHEMA_H
#define DYN_SCHEMA_H

#include "access/tupdesc.h"

#define DYN_MAX_KEY_COLUMNS INDEX_MAX_KEYS

/* How one type is encoded in keys; private to key.c. */
typedef struct DynKeyCodec DynKeyCodec;

typedef struct DynKeyColumn
{
	AttrNumber attnum;
	Oid type; /* the base type, if the column is a domain */
	Oid collation;
	const DynKeyCodec *codec;

	/* Byte order is the order of the type's default B-tree class, in "collation". */
	bool ordered;
} DynKeyColumn;

typedef struct DynSchema
{
	/*
	 * The foreign table's columns. Those added after a row was written read as
	 * their "missing" value in this descriptor, or as NULL.
	 */
	TupleDesc desc;
	int nkeys; /* 0 for a table without a key */
	DynKeyColumn keys[DYN_MAX_KEY_COLUMNS];
} DynSchema;

/*
 * Builds a schema in the current memory context; "desc" is not copied. Raises
 * an error, naming the table and column, for a key that cannot be encoded.
 */
extern DynSchema *DynBuildSchema(const char *table_name, TupleDesc desc, int nkeys,
								 const AttrNumber *key_attnums);

#endif /* DYN_SCHEMA_H */
