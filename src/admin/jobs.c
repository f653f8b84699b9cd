/*
 * jobs.c
 *	  SQL functions that flush and compact a table, with its indexes.
 */
#include "postgres.h"

#include "access/xact.h"
#include "fmgr.h"
#include "miscadmin.h"

#include "src/admin/argument.h"
#include "src/queue/trimming.h"
#include "src/table/queue_file.h"
#include "src/table/state.h"
#include "src/tablet/compaction.h"
#include "src/tablet/flush.h"
#include "src/tablet/maintenance.h"
#include "src/tablet/pending.h"
#include "src/tablet/preload.h"

PG_FUNCTION_INFO_V1(dyntable_flush);
PG_FUNCTION_INFO_V1(dyntable_compact);

static void
maintain_file(const DynTable *table, bool compact)
{
	DynTablet *tablet = DynTabletOpen(table->storage, &table->options);

	DynFlushAll(tablet);
	DynSettlePending(tablet);
	if (compact)
	{
		DynCompactAll(tablet);
		DynShrinkStorage(tablet);
	}
	DynPreload(tablet);
}

static void
maintain(Oid relid, const char *function, bool compact)
{
	DynTable *table;
	DynTable *queue_file;
	List *indexes;
	ListCell *cell;

	PreventCommandDuringRecovery(function);
	PreventCommandIfParallelMode(function);
	table = DynOpenOwnedTable(relid, RowExclusiveLock);
	if (compact)
		DynCheckMounted(table);
	if (table->options.auto_trim && table->options.state == DYN_MOUNTED &&
		!XactReadOnly && !IsolationUsesXactSnapshot())
		(void) DynAutoTrim(table);
	maintain_file(table, compact);

	queue_file = DynOpenQueueFile(table, RowExclusiveLock);
	if (queue_file != NULL)
	{
		maintain_file(queue_file, compact);
		DynTableClose(queue_file);
	}

	indexes = DynOpenIndexes(table, DYN_INDEX_LIVE, RowExclusiveLock);
	foreach (cell, indexes)
		maintain_file(&((DynIndex *) lfirst(cell))->entries, compact);
	DynCloseIndexes(indexes);
	DynCloseOwnedTable(table);
}

Datum
dyntable_flush(PG_FUNCTION_ARGS)
{
	maintain(PG_GETARG_OID(0), "dyntable.flush()", false);
	PG_RETURN_VOID();
}

Datum
dyntable_compact(PG_FUNCTION_ARGS)
{
	maintain(PG_GETARG_OID(0), "dyntable.compact()", true);
	PG_RETURN_VOID();
}
