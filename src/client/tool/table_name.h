/*
 * table_name.h
 *	  Finds a table by a name written as in SQL: folded unless quoted, on the search path.
 */
#ifndef TOOL_TABLE_NAME_H
#define TOOL_TABLE_NAME_H

#include "libpq-fe.h"

typedef struct TableName
{
	char *oid;		 /* as text, for a query's parameter */
	char *qualified; /* quoted where needed, for a query's text and for messages */
	char relkind;
} TableName;

/* False if there is none. */
extern bool FindTable(PGconn *conn, const char *name, TableName *table);

/* Quotes each part of a name that need not exist yet, for a query's text. */
extern char *QuoteTableName(PGconn *conn, const char *name);

/* Rows of "names (name, place)", from a list of identifiers with commas between. */
#define NAMES_IN(list)                                                                   \
	"LATERAL (SELECT (parse_ident(m[1]))[1]::name, place FROM regexp_matches(" list ","  \
	" '(?:\"[^\"]*\"|[^,\"]|\")+', 'g') WITH ORDINALITY r (m, place)) names (name, place)"

#endif
