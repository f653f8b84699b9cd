/*
 * import_table.h
 *	  The table that an import loads.
 */
#ifndef TOOL_IMPORT_TABLE_H
#define TOOL_IMPORT_TABLE_H

#include "catalog/pg_type_d.h"
#include "libpq-fe.h"

typedef struct TableColumn
{
	const char *name;
	const char *quoted_name;
	const char *type_name; /* as declared */
	Oid type;			   /* under any domains, and of the elements of an array */
	int32 typmod;		   /* likewise; for money, its scale */
	bool is_array;
	bool is_text;
	bool is_not_null;
	bool is_computed; /* by the server, which takes no value for it */
	int key_position; /* from 1; 0 if not in the key */
} TableColumn;

typedef struct ImportTable
{
	const char *qualified;
	const char *bare_name;
	int column_count;
	TableColumn *columns;
} ImportTable;

static inline bool
IsIntegerType(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

/* NULL if there is none. */
extern ImportTable *DescribeImportTable(PGconn *conn, const char *name);

/* The column of this name, or else the only one whose name is alike; or NULL. */
extern const TableColumn *FindTableColumn(const ImportTable *table, const char *name);

/* Quoted, with commas between them, and allocated; empty if the table has no key. */
extern char *ListKeyColumns(const ImportTable *table, bool includes_computed);

#endif
