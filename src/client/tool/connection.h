/*
 * connection.h
 *	  Connecting, and running queries. Every failure is reported and ends the program.
 */
#ifndef TOOL_CONNECTION_H
#define TOOL_CONNECTION_H

#include "fe_utils/connect_utils.h"

/*
 * The session speaks UTF-8 and keeps the user's search_path, so queries must qualify
 * what they name. From here on, Ctrl-C cancels the running statement.
 */
extern PGconn *Connect(const ConnParams *params);

/* Exits if Ctrl-C was pressed. For loops that do not wait on the server. */
extern void CheckForInterrupt(void);

/* One statement with parameters as text. Also returns the start of a COPY. */
extern PGresult *RunQuery(PGconn *conn, const char *sql, int param_count,
						  const char *const *params);
extern void RunCommand(PGconn *conn, const char *sql);

/* The first value that a query of one parameter, or none if NULL, gives; NULL for none.
 */
extern char *QueryValue(PGconn *conn, const char *sql, const char *param);

/* Gives the server's message, detail and hint; libpq's if "result" has none or is NULL.
 */
extern void ExitWithServerError(const PGconn *conn, const PGresult *result)
	__attribute__((noreturn));

/* Returns allocated text. */
extern char *QuoteIdentifier(PGconn *conn, const char *name);

/* Exits, saying what to do, unless the database has the extension. */
extern void RequireExtension(PGconn *conn);

#endif
