/*
 * transaction.h
 *	  Transactions on the primary.
 */
#ifndef DYN_CLIENT_TRANSACTION_H
#define DYN_CLIENT_TRANSACTION_H

#include "src/client/lib/lease.h"

/*
 * Runs "begin" and the statement, unless that is NULL. On success the lease holds the
 * connection, with the transaction open; on failure it holds nothing.
 */
extern bool dyn_begin_on_primary(DynLease *lease, const char *begin,
								 const DynCommand *statement, DynReply *reply);

#endif
