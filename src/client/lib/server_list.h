/*
 * server_list.h
 *	  Changes the list of servers. The caller holds the list's lock, and not the other.
 */
#ifndef DYN_CLIENT_SERVER_LIST_H
#define DYN_CLIENT_SERVER_LIST_H

#include "src/client/lib/client.h"

/*
 * Servers whose strings are unchanged keep their state and connections. With "are_lines",
 * messages speak of lines, and null entries are passed over.
 */
extern bool dyn_replace_servers(DynClient *client, const char *const *conninfos,
								int count, bool are_lines, DynReply *reply);

/* Takes over the array, and retires the servers that it leaves out. */
extern void dyn_install_servers(DynClient *client, DynServer **servers, int count);

#endif
