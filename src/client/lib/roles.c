/*
 * roles.c
 *	  Judges the servers' claims against each other.
 */
#include "src/client/lib/roles.h"

const char *
dyn_state_name(DynState state)
{
	static const char *const names[] = {
		[DYN_STATE_CONNECTING] = "connecting", [DYN_STATE_DOWN] = "down",
		[DYN_STATE_STANDBY] = "standby",	   [DYN_STATE_PRIMARY] = "primary",
		[DYN_STATE_SUPERSEDED] = "superseded", [DYN_STATE_DISPUTED] = "disputed"};

	return names[state];
}

int64_t
dyn_latest_timeline(const DynClient *client)
{
	int64_t latest = 0;

	for (int i = 0; i < client->nservers; i++)
	{
		if (client->servers[i]->found.timeline > latest)
			latest = client->servers[i]->found.timeline;
	}
	return latest;
}

/* The state of a server that says it is the primary. */
static DynState
judge_claim(const DynServer *server)
{
	const DynClient *client = server->client;
	DynState state = DYN_STATE_PRIMARY;

	/* Even if its successor is down: that may hold commits that this one lacks. */
	if (server->found.timeline < dyn_latest_timeline(client))
		return DYN_STATE_SUPERSEDED;

	for (int i = 0; i < client->nservers; i++)
	{
		const DynFindings *other = &client->servers[i]->found;

		if (other->state == DYN_STATE_PRIMARY &&
			other->timeline == server->found.timeline &&
			other->started != server->found.started)
			state = DYN_STATE_DISPUTED;

		/* A former primary must not win by being the first to answer. */
		if (other->state == DYN_STATE_CONNECTING && server->state != DYN_STATE_PRIMARY &&
			state == DYN_STATE_PRIMARY)
			state = DYN_STATE_CONNECTING;
	}
	return state;
}

/* Returns 0 if there is no primary. */
static int64_t
primary_position(const DynClient *client)
{
	for (int i = 0; i < client->nservers; i++)
	{
		if (client->servers[i]->state == DYN_STATE_PRIMARY)
			return client->servers[i]->found.wal_position;
	}
	return 0;
}

void
dyn_assign_roles(DynClient *client)
{
	int64_t position;

	for (int i = 0; i < client->nservers; i++)
	{
		DynServer *server = client->servers[i];
		DynState state = server->found.state;

		if (state == DYN_STATE_PRIMARY)
			state = judge_claim(server);
		if (state != server->state)
			dyn_log(client, "server \"%s\" is now %s%s%s", server->name,
					dyn_state_name(state), state == DYN_STATE_DOWN ? ": " : "",
					server->problem);
		server->state = state;
	}

	/* After a failover the primary may have less WAL than a standby was to replay. */
	position = primary_position(client);
	for (int i = 0; i < client->nservers; i++)
	{
		DynServer *server = client->servers[i];

		if (server->found.wal_position >= server->catch_up_position ||
			server->found.wal_position >= position)
			server->missed_timestamp = 0;
	}
}

void
dyn_note_lag(DynServer *server, int64_t timestamp)
{
	if (server->missed_timestamp == 0 || timestamp < server->missed_timestamp)
		server->missed_timestamp = timestamp;
	server->catch_up_position = primary_position(server->client);
}
