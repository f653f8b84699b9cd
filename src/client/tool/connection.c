/*
 * connection.c
 *	  Connecting, and running queries.
 */
#include "postgres_fe.h"

#include "common/logging.h"
#include "fe_utils/cancel.h"

#include "src/client/tool/connection.h"

PGconn *
Connect(const ConnParams *params)
{
	ConnParams complete = *params;
	PGconn *conn;

	/* libpq takes an empty name as none, and connectDatabase wants one. */
	if (complete.dbname == NULL)
		complete.dbname = "";
	conn = connectDatabase(&complete, "dyntable", false, false, false);

	setup_cancel_handler(NULL);
	SetCancelConn(conn);

	/* connectDatabase empties the path, but names must mean what they do in psql. */
	RunCommand(conn, "RESET search_path");
	RunCommand(conn, "SET client_encoding = 'UTF8'");
	return conn;
}

void
CheckForInterrupt(void)
{
	if (CancelRequested)
		pg_fatal("canceled by user request");
}

PGresult *
RunQuery(PGconn *conn, const char *sql, int param_count, const char *const *params)
{
	PGresult *result;

	CheckForInterrupt();
	result = PQexecParams(conn, sql, param_count, NULL, params, NULL, NULL, 0);
	switch (PQresultStatus(result))
	{
		case PGRES_COMMAND_OK:
		case PGRES_TUPLES_OK:
		case PGRES_COPY_IN:
		case PGRES_COPY_OUT:
			return result;
		default:
			ExitWithServerError(conn, result);
	}
}

void
RunCommand(PGconn *conn, const char *sql)
{
	PQclear(RunQuery(conn, sql, 0, NULL));
}

char *
QueryValue(PGconn *conn, const char *sql, const char *param)
{
	PGresult *result = RunQuery(conn, sql, param ? 1 : 0, &param);
	char *value = NULL;

	if (PQntuples(result) > 0 && !PQgetisnull(result, 0, 0))
		value = pg_strdup(PQgetvalue(result, 0, 0));
	PQclear(result);
	return value;
}

void
ExitWithServerError(const PGconn *conn, const PGresult *result)
{
	const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
	const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
	const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);

	pg_log_error("%s", message ? message : PQerrorMessage(conn));
	if (detail)
		pg_log_error_detail("%s", detail);
	if (hint)
		pg_log_error_hint("%s", hint);
	exit(1);
}

char *
QuoteIdentifier(PGconn *conn, const char *name)
{
	char *quoted = PQescapeIdentifier(conn, name, strlen(name));

	if (quoted == NULL)
		ExitWithServerError(conn, NULL);
	return quoted;
}

void
RequireExtension(PGconn *conn)
{
	char *found = QueryValue(conn,
							 "SELECT oid FROM pg_catalog.pg_extension"
							 " WHERE extname OPERATOR(pg_catalog.=) $1",
							 "dyntable_fdw");

	if (found == NULL)
	{
		pg_log_error("extension \"dyntable_fdw\" is not installed in database \"%s\"",
					 PQdb(conn));
		pg_log_error_hint("Choose another database with --dbname, or run "
						  "CREATE EXTENSION dyntable_fdw in this one.");
		exit(1);
	}
	pg_free(found);
}
