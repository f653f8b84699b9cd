/*
 * export_source.h
 *	  The table that is exported: its columns, and the query that reads it.
 */
#ifndef TOOL_EXPORT_SOURCE_H
#define TOOL_EXPORT_SOURCE_H

#include "src/client/tool/table_name.h"

typedef struct SourceColumn
{
	const char *name;
	Oid type; /* under any domains; of an array, its element's */
	int32 typmod;
	bool is_array;
	const char *cast; /* what the query adds to the column's name, if anything */
} SourceColumn;

typedef struct ExportSource
{
	PGconn *conn;
	TableName table;
	int column_count;
	SourceColumn *columns;
	const char *order;	   /* an ORDER BY clause, or empty */
	double estimated_rows; /* at least 1, once the copy has started */
} ExportSource;

/* Begins a transaction, in which the table keeps its columns. "at" may be NULL. */
extern void OpenSource(ExportSource *source, PGconn *conn, const char *name,
					   const char *at);

/* For each column, whether "names" has it. The list is written as in SQL, or NULL. */
extern bool *ChooseSourceColumns(const ExportSource *source, const char *names);

/* Leaves the connection in COPY OUT. */
extern void StartSourceCopy(ExportSource *source, const char *copy_options);

#endif
