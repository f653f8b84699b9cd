/*
 * server.h
 *	  A server's life. The caller does not hold the client's lock.
 */
#ifndef DYN_CLIENT_SERVER_H
#define DYN_CLIENT_SERVER_H

#include "src/client/lib/client.h"

/* Returns a server with one reference and no prober, or NULL. Needs the list's lock. */
extern DynServer *dyn_server_create(DynClient *client, const char *conninfo,
									DynReply *reply);

/* Drops a reference; the last one frees the server. */
extern void dyn_server_release(DynServer *server);

extern void dyn_server_close_idle(DynServer *server);

#endif
