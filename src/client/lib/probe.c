/*
 * probe.c
 *	  The thread that watches one server, over a connection of its own.
 *
 * Only a probe declares a server up or down. A request that fails raises a suspicion,
 * which keeps others away until a probe that began after it has ended.
 */
#include "src/client/lib/probe.h"
#include "src/client/lib/balance.h"
#include "src/client/lib/roles.h"
#include "src/client/lib/server.h"
#include "src/client/lib/wire.h"

/* The first backoff, and the least time between probes that suspicions cause. */
#define MIN_PAUSE_MS 50

/* The timeline is the start of a WAL file's name. Any role may call all of this. */
static const char *const probe_query =
	"SELECT CASE WHEN standby THEN 0 ELSE ('x' || pg_catalog.left(pg_catalog.pg_walfile_name("
	"pg_catalog.pg_current_wal_lsn()), 8))::bit(32)::bigint END,"
	" (extract(epoch FROM pg_catalog.pg_postmaster_start_time()) * 1000000)::bigint,"
	" CASE WHEN standby THEN pg_catalog.pg_last_wal_replay_lsn()"
	" ELSE pg_catalog.pg_current_wal_flush_lsn() END - '0/0',"
	" (extract(epoch FROM pg_catalog.current_setting('statement_timeout')::interval)"
	" * 1000)::bigint"
	" FROM pg_catalog.pg_is_in_recovery() AS standby";

static bool
is_removed(const void *argument)
{
	const DynServer *server = argument;
	bool result;

	pthread_mutex_lock(&server->client->lock);
	result = server->is_removed;
	pthread_mutex_unlock(&server->client->lock);
	return result;
}

static bool
probe(DynWire *wire, DynReply *reply)
{
	wire->deadline = dyn_now() + wire->server->client->settings[DYN_PROBE_TIMEOUT];
	if (wire->pg != NULL)
	{
		if (dyn_wire_ask(wire, probe_query, reply))
			return true;

		/* Losing an old connection does not show that the server is down. */
		dyn_wire_close(wire);
		if (reply->outcome == DYN_TIMED_OUT)
			return false;
	}
	return dyn_wire_connect(wire, reply) && dyn_wire_ask(wire, probe_query, reply);
}

/* The caller holds the lock. */
static void
record(DynServer *server, const DynReply *reply)
{
	DynFindings *found = &server->found;

	snprintf(server->problem, sizeof(server->problem), "%s", reply->message);
	if (reply->outcome != DYN_OK)
	{
		found->state = DYN_STATE_DOWN;
		return;
	}
	found->timeline = dyn_result_number(reply->result, 0);
	found->started = dyn_result_number(reply->result, 1);
	found->wal_position = dyn_result_number(reply->result, 2);
	found->statement_timeout = dyn_result_number(reply->result, 3);
	found->state = found->timeline == 0 ? DYN_STATE_STANDBY : DYN_STATE_PRIMARY;
}

/* Up to half is taken off, so that many clients do not all come back at once. */
static int
backoff_after(DynClient *client, int failures)
{
	int pause = MIN_PAUSE_MS;
	int limit = client->settings[DYN_MAX_BACKOFF];

	while (--failures > 0 && pause < limit)
		pause *= 2;
	if (pause > limit)
		pause = limit;
	return pause - dyn_random_below(client, pause / 2);
}

/* The caller holds the lock, which is released meanwhile. */
static void
await_next_probe(DynServer *server, int failures)
{
	DynClient *client = server->client;
	int64_t start = dyn_now();
	int backoff = failures > 0 ? backoff_after(client, failures) : 0;

	while (!server->is_removed)
	{
		int pause = client->settings[DYN_PROBE_INTERVAL];

		if (failures > 0)
			pause = backoff;
		else if (server->suspicions != server->suspicions_probed && pause > MIN_PAUSE_MS)
			pause = MIN_PAUSE_MS;
		if (!dyn_condition_wait(&client->wakeup, &client->lock, start + pause))
			break;
	}
}

void *
dyn_prober_main(void *argument)
{
	DynServer *server = argument;
	DynClient *client = server->client;
	DynWire wire = {.server = server, .should_give_up = is_removed, .argument = server};
	DynReply reply = {0};
	int failures = 0;

	pthread_mutex_lock(&client->lock);
	while (!server->is_removed)
	{
		uint64_t suspicions = server->suspicions;

		pthread_mutex_unlock(&client->lock);
		failures = probe(&wire, &reply) ? 0 : failures + 1;
		if (failures > 0)
			dyn_server_close_idle(server);
		pthread_mutex_lock(&client->lock);

		record(server, &reply);
		server->suspicions_probed = suspicions;
		dyn_assign_roles(client);
		dyn_serve_waiters(client);
		await_next_probe(server, failures);
	}
	pthread_mutex_unlock(&client->lock);

	dyn_wire_close(&wire);
	dyn_reply_reset(&reply);
	return NULL;
}
