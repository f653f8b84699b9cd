/*
 * server.c
 *	  A server's life.
 */
#include <stdlib.h>
#include <string.h>

#include "src/client/lib/server.h"

static const char *
option_or(const PQconninfoOption *options, const char *keyword, const char *otherwise)
{
	for (; options->keyword != NULL; options++)
	{
		if (strcmp(options->keyword, keyword) == 0 && options->val != NULL &&
			options->val[0] != '\0')
			return options->val;
	}
	return otherwise;
}

/*
 * Checks the connection string, and names the server after it. No message quotes a bad
 * string, not even libpq's, since any part of one may be a password.
 */
static bool
name_server(DynServer *server, DynReply *reply)
{
	char *error = NULL;
	PQconninfoOption *options = PQconninfoParse(server->conninfo, &error);
	const char *address;
	const char *host;
	const char *port;

	if (options == NULL)
	{
		if (error == NULL)
			return dyn_fail_memory(reply);
		PQfreemem(error);
		return dyn_fail(reply, DYN_INVALID, "invalid connection string");
	}
	address = option_or(options, "hostaddr", option_or(options, "service", "default"));
	host = option_or(options, "host", address);
	port = option_or(options, "port", "");

	if (strchr(host, ',') != NULL || strchr(address, ',') != NULL)
		dyn_fail(reply, DYN_INVALID,
				 "connection string names more than one host; list each as a server");
	/* This is where a URI's password goes if its "@" or "/" is not escaped. */
	else if ((host[0] != '/' && strchr(host + 1, '@') != NULL) ||
			 port[strspn(port, "0123456789")] != '\0')
		dyn_fail(reply, DYN_INVALID, "invalid host or port in connection string");
	else
		snprintf(server->name, sizeof(server->name), "%s%s%s", host,
				 port[0] != '\0' ? ":" : "", port);
	PQconninfoFree(options);
	return reply->outcome == DYN_OK;
}

DynServer *
dyn_server_create(DynClient *client, const char *conninfo, DynReply *reply)
{
	DynServer *server = calloc(1, sizeof(DynServer));

	if (server == NULL)
	{
		dyn_fail_memory(reply);
		return NULL;
	}
	server->client = client;
	server->id = ++client->last_server_id;
	server->references = 1;
	server->conninfo = strdup(conninfo);
	if (server->conninfo != NULL ? name_server(server, reply) : dyn_fail_memory(reply))
		return server;
	dyn_server_release(server);
	return NULL;
}

void
dyn_server_release(DynServer *server)
{
	bool is_last;

	pthread_mutex_lock(&server->client->lock);
	is_last = --server->references == 0;
	pthread_mutex_unlock(&server->client->lock);
	if (is_last)
	{
		free(server->conninfo);
		free(server);
	}
}

void
dyn_server_close_idle(DynServer *server)
{
	DynConnection *idle;

	pthread_mutex_lock(&server->client->lock);
	idle = server->idle;
	server->idle = NULL;
	server->nidle = 0;
	pthread_mutex_unlock(&server->client->lock);

	while (idle != NULL)
	{
		DynConnection *next = idle->next;

		PQfinish(idle->pg);
		free(idle);
		idle = next;
	}
}
