/*
 * server_list.c
 *	  Changes the list of servers, while requests finish on those that leave it.
 */
#include <stdlib.h>
#include <string.h>

#include "src/client/lib/balance.h"
#include "src/client/lib/probe.h"
#include "src/client/lib/roles.h"
#include "src/client/lib/server.h"
#include "src/client/lib/server_list.h"

/* Each has a thread. */
#define MAX_SERVERS 256

static DynServer *
find_server(DynServer *const *servers, int count, const char *conninfo)
{
	for (int i = 0; i < count; i++)
	{
		if (strcmp(servers[i]->conninfo, conninfo) == 0)
			return servers[i];
	}
	return NULL;
}

/* Frees the array, and retires those of its servers that are not in the client's list. */
static void
discard_list(DynClient *client, DynServer **servers, int count)
{
	int nretired = 0;

	pthread_mutex_lock(&client->lock);
	for (int i = 0; i < count; i++)
	{
		if (find_server(client->servers, client->nservers, servers[i]->conninfo) == NULL)
		{
			servers[i]->is_removed = true;
			servers[nretired++] = servers[i];
		}
	}
	pthread_cond_broadcast(&client->wakeup);
	pthread_mutex_unlock(&client->lock);

	for (int i = 0; i < nretired; i++)
	{
		pthread_join(servers[i]->prober, NULL);
		dyn_server_close_idle(servers[i]);
		dyn_server_release(servers[i]);
	}
	free(servers);
}

void
dyn_install_servers(DynClient *client, DynServer **servers, int count)
{
	DynServer **old = client->servers;
	int nold = client->nservers;

	pthread_mutex_lock(&client->lock);
	client->servers = servers;
	client->nservers = count;
	dyn_assign_roles(client);
	dyn_serve_waiters(client);
	pthread_mutex_unlock(&client->lock);
	discard_list(client, old, nold);
}

/* Appends a server of the present list, or a new one. */
static bool
add_server(DynClient *client, DynServer **servers, int *count, const char *conninfo,
		   DynReply *reply)
{
	DynServer *server;

	if (conninfo == NULL)
		return dyn_fail(reply, DYN_INVALID, "connection string must not be null");
	if (find_server(servers, *count, conninfo) != NULL)
		return dyn_fail(reply, DYN_INVALID, "connection string is listed twice");
	if (*count == MAX_SERVERS)
		return dyn_fail(reply, DYN_INVALID, "cannot have more than %d servers",
						MAX_SERVERS);

	server = find_server(client->servers, client->nservers, conninfo);
	if (server == NULL)
	{
		server = dyn_server_create(client, conninfo, reply);
		if (server == NULL)
			return false;
		if (!dyn_thread_start(&server->prober, dyn_prober_main, server, reply))
		{
			dyn_server_release(server);
			return false;
		}
	}
	servers[(*count)++] = server;
	return true;
}

bool
dyn_replace_servers(DynClient *client, const char *const *conninfos, int count,
					bool are_lines, DynReply *reply)
{
	DynServer **servers = calloc(MAX_SERVERS, sizeof(DynServer *));
	int nservers = 0;

	if (servers == NULL)
		return dyn_fail_memory(reply);
	for (int i = 0; i < count; i++)
	{
		if (are_lines && conninfos[i] == NULL)
			continue;
		if (!add_server(client, servers, &nservers, conninfos[i], reply))
		{
			discard_list(client, servers, nservers);
			return dyn_fail(reply, reply->outcome, "%s %d: %s",
							are_lines ? "line" : "server", i + 1, reply->message);
		}
	}
	if (nservers == 0)
	{
		free(servers);
		return dyn_fail(reply, DYN_INVALID, "list of servers is empty");
	}
	dyn_install_servers(client, servers, nservers);
	return true;
}

DynReply *
DynClientSetServers(DynClient *client, int count, const char *const *servers)
{
	DynReply *reply = dyn_reply_create(client);

	if (reply->outcome != DYN_OK)
		return reply;
	pthread_mutex_lock(&client->list_lock);
	if (dyn_replace_servers(client, servers, servers != NULL ? count : 0, false, reply))
	{
		free(client->watched_path);
		client->watched_path = NULL;
	}
	pthread_mutex_unlock(&client->list_lock);
	return reply;
}
