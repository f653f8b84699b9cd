/*
 * wire.c
 *	  Talks to one server, never past a deadline.
 *
 * Connections are nonblocking and in pipeline mode. Only one Sync is ever outstanding,
 * because a pooler may hand the server to another client when it sees the first answer.
 */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "src/client/lib/wire.h"

/* How long a silent server is waited for between calls of should_give_up. */
#define SLICE_MS 50

void
dyn_wire_close(DynWire *wire)
{
	PQfinish(wire->pg);
	wire->pg = NULL;
}

static bool
hang_up(DynWire *wire, DynReply *reply, DynOutcome outcome, const char *why)
{
	dyn_fail(reply, outcome, "connection to \"%s\" failed: %s", wire->server->name, why);
	PQclear(reply->result);
	reply->result = NULL;
	dyn_wire_close(wire);
	return false;
}

/* The server's last words, if it had any, say more than libpq's. */
static bool
lose(DynWire *wire, DynReply *reply)
{
	return hang_up(wire, reply, DYN_UNAVAILABLE,
				   reply->outcome == DYN_REJECTED ? reply->message
												  : PQerrorMessage(wire->pg));
}

/* Waits for the socket, for one slice at most. */
static bool
await_socket(DynWire *wire, short events, bool *is_ready, DynReply *reply)
{
	struct pollfd socket = {.fd = PQsocket(wire->pg), .events = events};
	int64_t left = wire->deadline - dyn_now();
	int count = left <= 0 ? 0 : poll(&socket, 1, left < SLICE_MS ? (int) left : SLICE_MS);

	*is_ready = count > 0;
	if (count < 0 && errno != EINTR)
		return hang_up(wire, reply, DYN_NO_RESOURCES, "could not wait for the socket");
	if (dyn_now() >= wire->deadline)
		return hang_up(wire, reply, DYN_TIMED_OUT, "no answer in time");
	if (!*is_ready && wire->should_give_up != NULL &&
		wire->should_give_up(wire->argument))
		return hang_up(wire, reply, DYN_UNAVAILABLE, "it has stopped answering");
	return true;
}

/* libpq would print notices. */
static void
log_notice(void *argument, const PGresult *notice)
{
	const DynServer *server = argument;

	/*
	 * Without an SQLSTATE it is libpq's remark on a row or column out of range, which the
	 * accessor's own result shows. That may come after the server has been freed.
	 */
	if (!dyn_has_sqlstate(notice, ""))
		return;
	pthread_mutex_lock(&server->client->lock);
	dyn_log(server->client, "server \"%s\": %s: %s", server->name,
			PQresultErrorField(notice, PG_DIAG_SEVERITY),
			PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY));
	pthread_mutex_unlock(&server->client->lock);
}

bool
dyn_wire_connect(DynWire *wire, DynReply *reply)
{
	PostgresPollingStatusType step = PGRES_POLLING_WRITING;

	dyn_reply_reset(reply);
	wire->pg = PQconnectStart(wire->server->conninfo);
	if (wire->pg == NULL)
		return dyn_fail_memory(reply);
	PQsetNoticeReceiver(wire->pg, log_notice, wire->server);

	while (step != PGRES_POLLING_OK)
	{
		bool is_ready;

		if (step == PGRES_POLLING_FAILED || PQstatus(wire->pg) == CONNECTION_BAD)
			return lose(wire, reply);
		if (!await_socket(wire, step == PGRES_POLLING_READING ? POLLIN : POLLOUT,
						  &is_ready, reply))
			return false;
		if (is_ready)
			step = PQconnectPoll(wire->pg);
	}
	if (PQsetnonblocking(wire->pg, 1) != 0 || !PQenterPipelineMode(wire->pg))
		return lose(wire, reply);
	return true;
}

/* Sends and receives until PQgetResult would not block. */
static bool
await_result(DynWire *wire, DynReply *reply)
{
	while (PQisBusy(wire->pg))
	{
		int unsent = PQflush(wire->pg);
		bool is_ready;

		if (unsent < 0)
			return lose(wire, reply);
		if (!await_socket(wire, unsent ? POLLIN | POLLOUT : POLLIN, &is_ready, reply))
			return false;

		/* Even if not ready, as TLS may hold bytes that the socket does not show. */
		if (!PQconsumeInput(wire->pg))
			return lose(wire, reply);
	}
	return true;
}

/* Keeps the result in the reply, or frees it. */
static bool
take_result(DynWire *wire, PGresult *result, const DynCommand *command, DynReply *reply)
{
	ExecStatusType status = PQresultStatus(result);
	const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

	if (status == PGRES_FATAL_ERROR && dyn_has_sqlstate(result, ""))
	{
		dyn_fail(reply, DYN_REJECTED, "%s", message != NULL ? message : "unknown error");
		if (command->has_failed != NULL)
			*command->has_failed = true;
	}
	else if (status == PGRES_FATAL_ERROR)
	{
		/* This is libpq's own error, so what the server did is not known. */
		PQclear(result);
		return lose(wire, reply);
	}
	else if (status == PGRES_PIPELINE_ABORTED || !command->is_wanted)
	{
		if (command->is_on != NULL && PQntuples(result) == 1 && PQnfields(result) == 1)
			*command->is_on = strcmp(PQgetvalue(result, 0, 0), "on") == 0;
		PQclear(result);
		return true;
	}
	PQclear(reply->result);
	reply->result = result;
	return true;
}

bool
dyn_wire_run(DynWire *wire, const DynCommand *commands, int count, DynReply *reply)
{
	dyn_reply_reset(reply);
	for (int i = 0; i < count; i++)
	{
		if (!PQsendQueryParams(wire->pg, commands[i].sql, commands[i].nparams, NULL,
							   commands[i].params, NULL, NULL, 0))
			return lose(wire, reply);
	}
	if (!PQpipelineSync(wire->pg))
		return lose(wire, reply);

	/* Each command gives a result and then NULL. Only the Sync's proves the end. */
	for (int step = 0; step <= 2 * count; step++)
	{
		PGresult *result;

		if (!await_result(wire, reply))
			return false;
		result = PQgetResult(wire->pg);
		if (step == 2 * count && PQresultStatus(result) == PGRES_PIPELINE_SYNC)
		{
			PQclear(result);
			return reply->outcome == DYN_OK;
		}
		if (result != NULL &&
			!take_result(wire, result,
						 step < 2 * count ? &commands[step / 2] : &(DynCommand){0},
						 reply))
			return false;
	}
	return lose(wire, reply);
}

bool
dyn_wire_ask(DynWire *wire, const char *sql, DynReply *reply)
{
	return dyn_wire_run(wire, &(DynCommand){.sql = sql, .is_wanted = true}, 1, reply);
}

bool
dyn_wire_check(DynWire *wire)
{
	/* The first read may get a farewell, and the second the end of the stream. */
	for (int reads = 0; reads < 2 && wire->pg != NULL; reads++)
	{
		struct pollfd socket = {.fd = PQsocket(wire->pg), .events = POLLIN};

		if (poll(&socket, 1, 0) <= 0)
			break;
		if (!PQconsumeInput(wire->pg))
			dyn_wire_close(wire);
	}
	return wire->pg != NULL;
}

bool
dyn_has_sqlstate(const PGresult *result, const char *prefix)
{
	const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);

	return sqlstate != NULL && strncmp(sqlstate, prefix, strlen(prefix)) == 0;
}

int64_t
dyn_result_number(const PGresult *result, int column)
{
	const char *text = PQgetvalue(result, 0, column);

	return text != NULL ? strtoll(text, NULL, 10) : 0;
}
