/*
 * schema.h
 *	  The columns and the key of a dynamic table, prepared for encoding.
 */
#ifndef DYN_SCHEMA_H
#define DYN_SCHEMA_H

#include "access/tupdesc.h"
#include "catalog/pg_type_d.h"

/* Otherwise bigint and its kin are passed by reference, and would be stored as bytes. */
#if SIZEOF_VOID_P < 8
#error "dyntable_fdw needs a 64-bit server"
#endif

#define DYN_MAX_KEY_COLUMNS INDEX_MAX_KEYS

/* How one type is encoded in keys; see key_codec.h. */
typedef struct DynKeyCodec DynKeyCodec;

typedef struct DynKeyColumn
{
	AttrNumber attnum;
	Oid type; /* the base type, if the column is a domain */
	Oid collation;
	const DynKeyCodec *codec;

	/* Byte order is the order of the type's default B-tree class, in "collation". */
	bool ordered;

	/* The key gives the value back as it was written, so rows need not hold it. */
	bool exact;
} DynKeyColumn;

/* Where the value of a column is kept. */
typedef enum DynColumnPlace
{
	DYN_COLUMN_IN_ROW,
	DYN_COLUMN_IN_KEY,
	DYN_COLUMN_NOWHERE /* dropped or virtual: it reads as NULL */
} DynColumnPlace;

/* What encoding a row needs to know of a column. */
typedef struct DynColumn
{
	DynColumnPlace place;
	int16 length; /* as attlen */
	uint8 alignment;
	bool by_value;
	bool packable; /* its values may have a one-byte varlena header */
} DynColumn;

/* The columns that an ordered table may declare to see where its rows stand. */
typedef enum DynLogColumn
{
	DYN_LOG_TABLET,
	DYN_LOG_ROW,
	DYN_LOG_TIMESTAMP,
	DYN_LOG_WEIGHT,
	DYN_LOG_COLUMN_COUNT
} DynLogColumn;

typedef struct DynSchema
{
	/*
	 * The foreign table's columns. Those added after a row was written read as
	 * their "missing" value in this descriptor, or as NULL.
	 */
	TupleDesc desc;
	int nkeys; /* 0 for a table without a key */
	DynKeyColumn keys[DYN_MAX_KEY_COLUMNS];
	DynColumn *columns;		/* indexed by attnum - 1 */
	const char *table_name; /* for reports of damage */
	Oid table_id;			/* whose readers may see values in errors; may be invalid */

	/* Set by DynResolveLogColumns. Those that are not declared are invalid. */
	bool has_log_columns;
	AttrNumber log_columns[DYN_LOG_COLUMN_COUNT];
} DynSchema;

/*
 * Builds a schema in the current memory context; "desc" is not copied. Raises
 * an error, naming the table and column, for a key that cannot be encoded.
 */
extern DynSchema *DynBuildSchema(const char *table_name, TupleDesc desc, int nkeys,
								 const AttrNumber *key_attnums);

/* The column's place in the key, from 0; or -1. */
extern int DynKeyPosition(const DynSchema *schema, int attnum);

static inline bool
DynIsIntegerType(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

static inline bool
DynIsFloatType(Oid type)
{
	return type == FLOAT4OID || type == FLOAT8OID;
}

/* The datum for the low "width" bytes of an integer, extended as fetch_att does. */
static inline Datum
DynDatumOfBits(uint64 bits, int width)
{
	switch (width)
	{
		case sizeof(char):
			return CharGetDatum((char) bits);
		case sizeof(int16):
			return Int16GetDatum((int16) bits);
		case sizeof(int32):
			return Int32GetDatum((int32) bits);
		default:
			return Int64GetDatum((int64) bits);
	}
}

#endif /* DYN_SCHEMA_H */
