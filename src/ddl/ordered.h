/*
 * ordered.h
 *	  What an ordered table's definition must obey, and the life of its queue file.
 */
#ifndef DYN_ORDERED_H
#define DYN_ORDERED_H

#include "src/storage/log_state.h"
#include "src/table/table.h"

/* The columns of a queue file, as a dump has them. */
typedef enum DynQueueColumn
{
	DYN_QUEUE_COLUMN_KIND,
	DYN_QUEUE_COLUMN_NAME,
	DYN_QUEUE_COLUMN_NUMBERS,
	DYN_QUEUE_COLUMN_TEXTS,
	DYN_QUEUE_COLUMN_COUNT
} DynQueueColumn;

/* After any table is created or altered. It gains or loses its queue file here. */
extern void DynCheckOrdered(Relation rel);

/* For an ordered table. Checks no privilege. */
extern void DynEnsureQueueFile(Relation rel);

/* Gives the queue file, if there is one, the privileges of the table's storage. */
extern void DynMirrorPrivileges(Oid relid);

/* Raises an error if the column would change its meaning with its name. */
extern void DynCheckColumnRename(Relation rel, const char *old_name,
								 const char *new_name);

/* Where the logs of a queue go on once it is emptied. NULL for any other table. */
extern DynLogs *DynLogsAfterTruncate(const DynTable *table);

/* Follows DynResetStorage. Does nothing for NULL. */
extern void DynRestartLogs(Relation rel, const DynLogs *logs);

#endif /* DYN_ORDERED_H */
