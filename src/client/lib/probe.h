/*
 * probe.h
 *	  The thread that watches one server.
 */
#ifndef DYN_CLIENT_PROBE_H
#define DYN_CLIENT_PROBE_H

/* Takes a DynServer, and ends once that is marked as removed. */
extern void *dyn_prober_main(void *argument);

#endif
