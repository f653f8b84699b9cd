/*
 * wire.h
 *	  Talks to one server, never past a deadline. The caller holds no lock.
 */
#ifndef DYN_CLIENT_WIRE_H
#define DYN_CLIENT_WIRE_H

#include "src/client/lib/client.h"

typedef struct DynWire
{
	DynServer *server;
	PGconn *pg; /* NULL until connected, and after a failure */
	int64_t deadline;

	/* If set, it is asked now and then while the server is silent. */
	bool (*should_give_up)(const void *argument);
	const void *argument;
} DynWire;

typedef struct DynCommand
{
	const char *sql;
	const char *const *params;
	int nparams;
	bool is_wanted;	  /* its result goes into the reply */
	bool *has_failed; /* if set, becomes true if the server rejects this command */
	bool *is_on;	  /* if set, gets whether the setting that it shows is on */
} DynCommand;

/* A failure is DYN_UNAVAILABLE, DYN_TIMED_OUT or DYN_NO_RESOURCES. */
extern bool dyn_wire_connect(DynWire *wire, DynReply *reply);

/*
 * Runs the commands in one round trip, up to the first error. That gives DYN_REJECTED,
 * and any other failure closes the connection.
 */
extern bool dyn_wire_run(DynWire *wire, const DynCommand *commands, int count,
						 DynReply *reply);

/* As that, for one command without parameters, whose result is wanted. */
extern bool dyn_wire_ask(DynWire *wire, const char *sql, DynReply *reply);

/* Closes an idle connection that the server has closed. Returns whether it is open. */
extern bool dyn_wire_check(DynWire *wire);

extern void dyn_wire_close(DynWire *wire);

/* Whether the result is an error whose SQLSTATE begins so. */
extern bool dyn_has_sqlstate(const PGresult *result, const char *prefix);

/* A bigint of the first row; 0 if it is null or missing. */
extern int64_t dyn_result_number(const PGresult *result, int column);

#endif
