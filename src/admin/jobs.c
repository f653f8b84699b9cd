/*
 * jobs.c
 *	  SQL functions that flush and compact a table.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"

#include "src/admin/argument.h"
#include "src/table/state.h"
#include "src/tablet/compaction.h"
#include "src/tablet/flush.h"
#include "src/tablet/maintenance.h"
#include "src/tablet/pending.h"

PG_FUNCTION_INFO_V1(dyntable_flush);
PG_FUNCTION_INFO_V1(dyntable_compact);

static void
maintain(Oid relid, const char *function, bool compact)
{
	DynTable *table;
	DynTablet *tablet;

	PreventCommandDuringRecovery(function);
	PreventCommandIfParallelMode(function);
	table = DynOpenOwnedTable(relid, RowExclusiveLock);
	if (compact)
		DynCheckMounted(table);
	tablet = DynTabletOpen(table->storage, &table->options);
	DynFlushAll(tablet);
	DynSettlePending(tablet);
	if (compact)
	{
		DynCompactAll(tablet);
		DynShrinkStorage(tablet);
	}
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
