/*
 * queue.h
 *	  What the SQL functions on queues share.
 */
#ifndef DYN_ADMIN_QUEUE_H
#define DYN_ADMIN_QUEUE_H

#include "fmgr.h"
#include "nodes/parsenodes.h"

#include "src/table/table.h"

/* Raises 22004 if an argument in [first, end) is null. */
extern void DynRequireArguments(FunctionCallInfo fcinfo, int first, int end);
extern void DynPreventIfReadOnly(FunctionCallInfo fcinfo);

/* An ordered table on which the user has the privilege. DynCloseOwnedTable closes it. */
extern DynTable *DynOpenQueue(Oid relid, AclMode privilege);

#endif /* DYN_ADMIN_QUEUE_H */
