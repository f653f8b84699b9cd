/*
 * lease.h
 *	  A request's hold on a pooled connection. The caller holds no lock.
 */
#ifndef DYN_CLIENT_LEASE_H
#define DYN_CLIENT_LEASE_H

#include "src/client/lib/balance.h"
#include "src/client/lib/wire.h"

typedef struct DynLease
{
	DynClient *client;
	DynNeeds needs;
	int64_t deadline; /* of the call */

	/* While a connection is held. */
	DynWire wire;
	DynConnection *slot; /* its place in the pool */
	bool is_standby;
	int64_t timeline;		   /* the latest that the client knows */
	int64_t statement_timeout; /* the server's own, or 0 */
	char timeout_sql[64];
} DynLease;

/* Sets the deadline at the start of a call, from the caller's timeout. */
extern bool dyn_lease_set_timeout(DynLease *lease, int timeout, DynReply *reply);

/*
 * Gets a connection to a server that meets the needs, trying until the deadline. Waits on
 * it are given up if that server is found down while another could do the work.
 */
extern bool dyn_lease_acquire(DynLease *lease, DynReply *reply);

/* A command that makes the server drop the next statement soon after we stop waiting. */
extern DynCommand dyn_lease_timeout_command(DynLease *lease);

/* Keeps requests off the server until it has been probed, and empties its pool. */
extern void dyn_lease_suspect(DynLease *lease);

/* Rolls back what is open, and gives the connection back or closes it. */
extern void dyn_lease_release(DynLease *lease);

#endif
