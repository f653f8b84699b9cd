/*
 * session.h
 *	  What all our processes that work in a database do alike.
 */
#ifndef DYN_SESSION_H
#define DYN_SESSION_H

/* Sets up signals, connects, and overrides the settings that are meant for users. */
extern void DynConnectWorker(Oid database);

/* DROP, RENAME and CREATE DATABASE lock the database, then wait for its sessions to go.
 */
extern void DynExitIfDatabaseIsWanted(void);

/*
 * In PG_CATCH: aborts the transaction. Logs the error and returns a copy, for the caller
 * to free, unless it only says that somebody else wanted the table.
 */
extern ErrorData *DynRecoverFromError(void);

#endif /* DYN_SESSION_H */
