/*
 * balance.h
 *	  Chooses a server for a request. The caller holds the client's lock.
 */
#ifndef DYN_CLIENT_BALANCE_H
#define DYN_CLIENT_BALANCE_H

#include "src/client/lib/client.h"

typedef struct DynNeeds
{
	int64_t timestamp; /* DYN_LATEST admits only the primary */

	/* These yield if no server that is up meets them. */
	bool prefers_primary;
	uint64_t avoided_id;
} DynNeeds;

/* Whether a server that is up could take the request, now or once its pool has room. */
extern bool dyn_has_candidate(const DynClient *client, const DynNeeds *needs);

/*
 * Returns a server, with a reference and a place in flight for the caller, or NULL. It
 * releases the lock while it waits. On failure, the reply's message so far is quoted.
 */
extern DynServer *dyn_choose_server(DynClient *client, const DynNeeds *needs,
									int64_t deadline, DynReply *reply);

/* To be called after any change that may give a waiting request a server. */
extern void dyn_serve_waiters(DynClient *client);

#endif
