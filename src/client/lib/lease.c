/*
 * lease.c
 *	  A request's hold on a pooled connection.
 *
 * A connection is opened only by a request that has a place in flight and finds none
 * idle. That bounds the pool.
 */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "src/client/lib/lease.h"
#include "src/client/lib/roles.h"
#include "src/client/lib/server.h"

/* By how much the server's timeout is later than ours, so that ours is the one seen. */
#define GRACE_MS 100

static int64_t
earlier(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

bool
dyn_lease_set_timeout(DynLease *lease, int timeout, DynReply *reply)
{
	if (timeout < 0)
		return dyn_fail(reply, DYN_INVALID, "timeout must not be negative");
	lease->deadline =
		dyn_now() + (timeout > 0 ? timeout : lease->client->settings[DYN_TIMEOUT]);
	lease->wire.deadline = lease->deadline;
	return true;
}

/* With nowhere else to go, a server that is merely overloaded is worth waiting for. */
static bool
should_go_elsewhere(const void *argument)
{
	const DynLease *lease = argument;
	bool result;

	pthread_mutex_lock(&lease->client->lock);
	result = lease->wire.server->state == DYN_STATE_DOWN &&
			 dyn_has_candidate(lease->client, &lease->needs);
	pthread_mutex_unlock(&lease->client->lock);
	return result;
}

/* Takes a place on a server, with an idle connection if there is one. */
static bool
take_place(DynLease *lease, DynReply *reply)
{
	DynServer *server;

	pthread_mutex_lock(&lease->client->lock);
	server = dyn_choose_server(lease->client, &lease->needs, lease->deadline, reply);
	if (server != NULL)
	{
		lease->slot = server->idle;
		if (lease->slot != NULL)
		{
			server->idle = lease->slot->next;
			server->nidle--;
		}
		lease->is_standby = server->state == DYN_STATE_STANDBY;
		lease->timeline = dyn_latest_timeline(lease->client);
		lease->statement_timeout = server->found.statement_timeout;
		lease->wire = (DynWire){.server = server,
								.pg = lease->slot != NULL ? lease->slot->pg : NULL,
								.should_give_up = should_go_elsewhere,
								.argument = lease};
	}
	pthread_mutex_unlock(&lease->client->lock);
	return server != NULL;
}

/* Limits the next exchange to what a healthy server needs for a trifle. */
static void
expect_prompt_answer(DynLease *lease)
{
	lease->wire.deadline =
		earlier(lease->deadline, dyn_now() + lease->client->settings[DYN_PROBE_TIMEOUT]);
}

static bool
ensure_connection(DynLease *lease, DynReply *reply)
{
	if (lease->slot == NULL)
		lease->slot = malloc(sizeof(DynConnection));
	if (lease->slot == NULL)
		return dyn_fail_memory(reply);
	if (dyn_wire_check(&lease->wire))
		return true;
	expect_prompt_answer(lease);
	return dyn_wire_connect(&lease->wire, reply);
}

static void
raise_suspicion(DynLease *lease)
{
	pthread_mutex_lock(&lease->client->lock);
	lease->wire.server->suspicions++;
	pthread_cond_broadcast(&lease->client->wakeup);
	dyn_serve_waiters(lease->client);
	pthread_mutex_unlock(&lease->client->lock);
}

bool
dyn_lease_acquire(DynLease *lease, DynReply *reply)
{
	/* Of an earlier attempt, only the message is still of use. */
	PQclear(reply->result);
	reply->result = NULL;

	/* The wait for a probe after each failure keeps this from spinning. */
	while (take_place(lease, reply))
	{
		bool may_go_on;

		if (ensure_connection(lease, reply))
		{
			lease->wire.deadline = lease->deadline;
			return true;
		}
		may_go_on = reply->outcome != DYN_NO_RESOURCES && dyn_now() < lease->deadline;
		if (may_go_on)
			raise_suspicion(lease);
		lease->needs.avoided_id = lease->wire.server->id;
		dyn_lease_release(lease);
		if (!may_go_on)
			break;
	}
	return false;
}

DynCommand
dyn_lease_timeout_command(DynLease *lease)
{
	int64_t left = lease->wire.deadline - dyn_now();
	int64_t limit = lease->statement_timeout > 0 ? lease->statement_timeout : INT_MAX;

	snprintf(lease->timeout_sql, sizeof(lease->timeout_sql),
			 "SET LOCAL statement_timeout = %" PRId64,
			 earlier((left > 0 ? left : 0) + GRACE_MS, limit));
	return (DynCommand){.sql = lease->timeout_sql};
}

void
dyn_lease_suspect(DynLease *lease)
{
	raise_suspicion(lease);
	dyn_server_close_idle(lease->wire.server);
}

/* If this fails the connection is closed, which rolls back too. */
static void
roll_back(DynLease *lease)
{
	DynReply reply = {0};

	expect_prompt_answer(lease);
	if (!dyn_wire_ask(&lease->wire, "ROLLBACK", &reply))
		dyn_wire_close(&lease->wire);
	dyn_reply_reset(&reply);
}

void
dyn_lease_release(DynLease *lease)
{
	DynClient *client = lease->client;
	DynServer *server = lease->wire.server;

	if (lease->wire.pg != NULL && PQtransactionStatus(lease->wire.pg) != PQTRANS_IDLE)
		roll_back(lease);

	pthread_mutex_lock(&client->lock);
	server->in_flight--;
	if (lease->wire.pg != NULL && !server->is_removed &&
		server->nidle < client->settings[DYN_POOL_SIZE])
	{
		*lease->slot = (DynConnection){.pg = lease->wire.pg, .next = server->idle};
		server->idle = lease->slot;
		server->nidle++;
		lease->slot = NULL;
		lease->wire.pg = NULL;
	}
	dyn_serve_waiters(client);
	pthread_mutex_unlock(&client->lock);

	dyn_wire_close(&lease->wire);
	free(lease->slot);
	lease->slot = NULL;
	dyn_server_release(server);
}
