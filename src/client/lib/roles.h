/*
 * roles.h
 *	  Judges the servers' claims against each other. The caller holds the client's lock.
 */
#ifndef DYN_CLIENT_ROLES_H
#define DYN_CLIENT_ROLES_H

#include "src/client/lib/client.h"

extern const char *dyn_state_name(DynState state);

/* Brings every server's state up to date, after a probe or a change of the list. */
extern void dyn_assign_roles(DynClient *client);

/* The latest on which a primary has been seen; 0 if none has. */
extern int64_t dyn_latest_timeline(const DynClient *client);

/* Keeps reads at this timestamp, or later, off a standby until it has caught up. */
extern void dyn_note_lag(DynServer *server, int64_t timestamp);

#endif
