/*
 * queue_dump.h
 *	  Carries a queue through a dump, as the rows of its queue file.
 */
#ifndef DYN_QUEUE_DUMP_H
#define DYN_QUEUE_DUMP_H

#include "executor/tuptable.h"
#include "utils/snapshot.h"

#include "src/table/table.h"

typedef struct DynQueueDump DynQueueDump;

/* Are the table's rows left to its queue file, in this session and snapshot? */
extern bool DynDumpsAsQueue(Oid relid, Snapshot snapshot);

/* Fills a virtual slot, until the next call. It lives in the current memory context. */
extern DynQueueDump *DynQueueDumpBegin(const DynTable *table, Snapshot snapshot);
extern bool DynQueueDumpNext(DynQueueDump *dump, TupleTableSlot *slot);
extern void DynQueueDumpEnd(DynQueueDump *dump);

/* Takes the next rows of such a dump. */
extern void DynRestoreQueue(Relation rel, TupleTableSlot **slots, int nslots,
							CommandId command);

#endif /* DYN_QUEUE_DUMP_H */
