/*
 * balance.c
 *	  Chooses a server for a request: the less busy of two taken at random.
 *
 * Whoever makes room hands it to the oldest waiter that can use it. So a thread that
 * comes straight back with its next request cannot starve the others.
 */
#include "src/client/lib/balance.h"
#include "src/client/lib/roles.h"

typedef struct DynWaiter
{
	const DynNeeds *needs;
	DynServer *granted;
	pthread_cond_t wakeup;
	struct DynWaiter *next;
} DynWaiter;

typedef enum Fit
{
	FIT_NONE,
	FIT_POOR,
	FIT_GOOD
} Fit;

static Fit
fit_of(const DynServer *server, const DynNeeds *needs)
{
	if (server->suspicions != server->suspicions_probed)
		return FIT_NONE;
	if (server->state == DYN_STATE_STANDBY && needs->timestamp != DYN_LATEST)
	{
		if (needs->prefers_primary || (server->missed_timestamp != 0 &&
									   needs->timestamp >= server->missed_timestamp))
			return FIT_POOR;
	}
	else if (server->state != DYN_STATE_PRIMARY)
		return FIT_NONE;
	return server->id == needs->avoided_id ? FIT_POOR : FIT_GOOD;
}

static Fit
best_fit(const DynClient *client, const DynNeeds *needs)
{
	Fit best = FIT_NONE;

	for (int i = 0; i < client->nservers && best != FIT_GOOD; i++)
	{
		Fit fit = fit_of(client->servers[i], needs);

		if (fit > best)
			best = fit;
	}
	return best;
}

bool
dyn_has_candidate(const DynClient *client, const DynNeeds *needs)
{
	return best_fit(client, needs) != FIT_NONE;
}

static DynServer *
try_to_choose(DynClient *client, const DynNeeds *needs)
{
	Fit best = best_fit(client, needs);
	DynServer *first = NULL;
	DynServer *second = NULL;
	int seen = 0;

	/* The first two places of a shuffle of the candidates, made in one pass. */
	for (int i = 0; i < client->nservers && best != FIT_NONE; i++)
	{
		DynServer *server = client->servers[i];
		int place;

		if (fit_of(server, needs) != best ||
			server->in_flight >= client->settings[DYN_POOL_SIZE])
			continue;
		place = dyn_random_below(client, ++seen);
		if (place == 0)
		{
			if (seen == 2)
				second = first;
			first = server;
		}
		else if (place == 1)
			second = server;
	}
	if (first == NULL)
		return NULL;
	if (second != NULL && client->settings[DYN_CHOICES] == 2 &&
		second->in_flight < first->in_flight)
		first = second;

	first->references++;
	first->in_flight++;
	first->requests++;
	return first;
}

void
dyn_serve_waiters(DynClient *client)
{
	for (DynWaiter *waiter = client->waiters; waiter != NULL; waiter = waiter->next)
	{
		if (waiter->granted != NULL)
			continue;
		waiter->granted = try_to_choose(client, waiter->needs);
		if (waiter->granted != NULL)
			pthread_cond_signal(&waiter->wakeup);
	}
}

/* The link that points to the waiter; for NULL, the end of the queue. */
static DynWaiter **
link_to(DynClient *client, const DynWaiter *waiter)
{
	DynWaiter **link = &client->waiters;

	while (*link != waiter)
		link = &(*link)->next;
	return link;
}

static void
explain_refusal(const DynClient *client, const DynNeeds *needs, DynReply *reply)
{
	bool has_failed = reply->outcome != DYN_OK;

	dyn_fail(reply, DYN_UNAVAILABLE, "%s%s%s",
			 dyn_has_candidate(client, needs) ? "no connection became free in time"
			 : needs->timestamp == DYN_LATEST ? "no primary is available"
											  : "no server is available",
			 has_failed ? ", after: " : "", reply->message);
	for (int i = 0; i < client->nservers; i++)
	{
		const DynServer *server = client->servers[i];

		dyn_fail(reply, DYN_UNAVAILABLE, "%s\nserver \"%s\" is %s%s%s", reply->message,
				 server->name, dyn_state_name(server->state),
				 server->state == DYN_STATE_DOWN ? ": " : "", server->problem);
	}
}

DynServer *
dyn_choose_server(DynClient *client, const DynNeeds *needs, int64_t deadline,
				  DynReply *reply)
{
	/* This jumps no queue: what a waiter could use has been granted to it. */
	DynWaiter waiter = {.needs = needs, .granted = try_to_choose(client, needs)};

	if (waiter.granted != NULL)
		return waiter.granted;
	if (client->nservers == 0)
	{
		dyn_fail(reply, DYN_INVALID, "client has no servers");
		return NULL;
	}
	if (!dyn_condition_init(&waiter.wakeup))
	{
		dyn_fail_memory(reply);
		return NULL;
	}

	*link_to(client, NULL) = &waiter;
	while (waiter.granted == NULL &&
		   dyn_condition_wait(&waiter.wakeup, &client->lock, deadline))
		;
	*link_to(client, &waiter) = waiter.next;
	pthread_cond_destroy(&waiter.wakeup);

	if (waiter.granted == NULL)
		explain_refusal(client, needs, reply);
	return waiter.granted;
}
