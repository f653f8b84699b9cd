/*
 * dyntable.h
 *	  A client over libpq that spreads requests over a primary and its standbys.
 *
 * Any number of threads may share a client. A transaction is for one thread at a time.
 * Parameters are text, and a null pointer among them is SQL's null. A timeout is in
 * milliseconds and covers the whole call; 0 stands for the setting "timeout".
 *
 * A function that returns a reply never returns NULL. Pass the reply to DynReplyFree.
 */
#ifndef DYNTABLE_H
#define DYNTABLE_H

#include <stdint.h>

#include <libpq-fe.h>

#ifdef __cplusplus
#define DYN_API extern "C" __attribute__((visibility("default")))
#else
#define DYN_API extern __attribute__((visibility("default")))
#endif

typedef struct DynClient DynClient;
typedef struct DynTransaction DynTransaction;
typedef struct DynReply DynReply;

/* After any outcome but the first two, even a future one, nothing has committed. */
typedef enum DynOutcome
{
	DYN_OK = 0,
	DYN_UNKNOWN = 1,	 /* COMMIT was sent and not answered: it may take effect */
	DYN_REJECTED = 2,	 /* a statement failed; DynReplyResult may have its error */
	DYN_UNAVAILABLE = 3, /* no server could take the request, or see it through */
	DYN_TIMED_OUT = 4,	 /* the server did not answer in time */
	DYN_INVALID = 5,	 /* an argument is wrong; nothing was sent */
	DYN_NO_RESOURCES = 6 /* this process is out of memory or threads */
} DynOutcome;

/* In place of a timestamp: whatever the chosen server has, or the primary's present. */
#define DYN_ANY_TIME INT64_C(0)
#define DYN_LATEST INT64_MAX

/* Optional. Called from any thread, one at a time. Must not block or use the client. */
typedef void (*DynLogger)(void *argument, const char *message);

/* Returns a client without servers, or NULL for lack of memory. */
DYN_API DynClient *DynClientCreate(DynLogger logger, void *argument);

/* No call or transaction may be in progress. Replies stay valid. Accepts NULL. */
DYN_API void DynClientFree(DynClient *client);

DYN_API DynReply *DynClientSet(DynClient *client, const char *name, const char *value);

/*
 * These replace the servers: by libpq connection strings, or by those on the lines of
 * a file, which is then followed as it changes. After a failure the old list stands.
 */
DYN_API DynReply *DynClientSetServers(DynClient *client, int count,
									  const char *const *servers);
DYN_API DynReply *DynClientWatchServers(DynClient *client, const char *path);

/* Returns a row for each server, without asking any. */
DYN_API DynReply *DynClientStatus(DynClient *client);

/*
 * Runs a statement read-only on some server. It sees dynamic tables as of the timestamp,
 * and other tables no older than that.
 */
DYN_API DynReply *DynClientRead(DynClient *client, const char *sql, int nparams,
								const char *const *params, int64_t timestamp,
								int timeout);

/*
 * Runs a statement on the primary, and commits it. After DYN_OK, *timestamp is a value
 * at which a read sees the commit; after DYN_UNKNOWN it is DYN_LATEST; otherwise it is
 * left alone. Pass NULL to save that round trip.
 */
DYN_API DynReply *DynClientWrite(DynClient *client, const char *sql, int nparams,
								 const char *const *params, int64_t *timestamp,
								 int timeout);

/* Starts a transaction on the primary. *transaction is NULL unless that succeeds. */
DYN_API DynReply *DynClientBegin(DynClient *client, DynTransaction **transaction,
								 int timeout);
DYN_API DynReply *DynTransactionRun(DynTransaction *transaction, const char *sql,
									int nparams, const char *const *params, int timeout);

/* Both free the transaction, whatever happens. The rollback accepts NULL. */
DYN_API DynReply *DynTransactionCommit(DynTransaction *transaction, int64_t *timestamp,
									   int timeout);
DYN_API void DynTransactionRollback(DynTransaction *transaction);

DYN_API DynOutcome DynReplyOutcome(const DynReply *reply);

/* The statement's rows, or the server's error, or NULL. The reply owns it. */
DYN_API const PGresult *DynReplyResult(const DynReply *reply);

/* What went wrong; empty after DYN_OK. */
DYN_API const char *DynReplyMessage(const DynReply *reply);

/* Accepts NULL. */
DYN_API void DynReplyFree(DynReply *reply);

#endif
