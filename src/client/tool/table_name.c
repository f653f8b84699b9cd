/*
 * table_name.c
 *	  Finds a table by a name written as in SQL.
 */
#include "postgres_fe.h"

#include "src/client/tool/connection.h"
#include "src/client/tool/table_name.h"

bool
FindTable(PGconn *conn, const char *name, TableName *table)
{
	PGresult *result = RunQuery(
		conn,
		"SELECT c.oid, pg_catalog.format('%I.%I', n.nspname, c.relname), c.relkind"
		" FROM pg_catalog.pg_class c"
		" JOIN pg_catalog.pg_namespace n ON n.oid OPERATOR(pg_catalog.=) c.relnamespace"
		" WHERE c.oid OPERATOR(pg_catalog.=) pg_catalog.to_regclass($1)::pg_catalog.oid",
		1, &name);
	bool found = PQntuples(result) > 0;

	if (found)
	{
		table->oid = pg_strdup(PQgetvalue(result, 0, 0));
		table->qualified = pg_strdup(PQgetvalue(result, 0, 1));
		table->relkind = PQgetvalue(result, 0, 2)[0];
	}
	PQclear(result);
	return found;
}

char *
QuoteTableName(PGconn *conn, const char *name)
{
	return QueryValue(
		conn,
		"SELECT pg_catalog.string_agg(pg_catalog.quote_ident(part), '.' ORDER BY n)"
		" FROM pg_catalog.unnest(pg_catalog.parse_ident($1)) WITH ORDINALITY p(part, n)",
		name);
}
