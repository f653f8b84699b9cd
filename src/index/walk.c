/*
 * walk.c
 *	  Goes through the entries that a table's rows should have in an index.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"

#include "src/index/walk.h"
#include "src/runtime/clock.h"

static const DynKeyRange everything;

DynWalk *
DynWalkBegin(const DynIndex *index, Snapshot snapshot)
{
	DynWalk *walk = palloc0(sizeof(DynWalk));

	DynEntryMakerInit(&walk->maker, index, CreateStandaloneExprContext());
	walk->slot = MakeSingleTupleTableSlot(index->table->schema->desc, &TTSOpsVirtual);
	walk->rows = DynScanBegin(index->table, snapshot, DYN_NO_TIMESTAMP, NULL);
	walk->expiry_time = DynClockTick(DYN_NO_TIMESTAMP);
	if (!DynScanExpireBy(walk->rows, walk->expiry_time))
		walk->expiry_time = DYN_NO_TIMESTAMP;
	DynScanSeek(walk->rows, &everything, false);
	return walk;
}

void
DynWalkEnd(DynWalk *walk)
{
	DynScanEnd(walk->rows);
	ExecDropSingleTupleTableSlot(walk->slot);
	FreeExprContext(walk->maker.context, true);
}

static void
visit_row(DynWalk *walk, DynRow row)
{
	const DynSchema *schema = walk->maker.index->table->schema;
	TupleTableSlot *slot = walk->slot;
	MemoryContext caller;

	CHECK_FOR_INTERRUPTS();
	ResetExprContext(walk->maker.context);
	caller = MemoryContextSwitchTo(walk->maker.context->ecxt_per_tuple_memory);
	ExecClearTuple(slot);
	DynDecodeRow(schema, row, schema->desc->natts, slot->tts_values, slot->tts_isnull);
	ExecStoreVirtualTuple(slot);
	MemoryContextSwitchTo(caller);

	walk->maker.written = DynScanRowTimestamp(walk->rows);
	walk->row_key = row.key;
	walk->entries = DynMakeEntries(&walk->maker, slot, row.key);
}

bool
DynWalkNext(DynWalk *walk)
{
	DynRow row;

	if (!DynScanNext(walk->rows, &row))
		return false;
	visit_row(walk, row);
	return true;
}

bool
DynWalkTo(DynWalk *walk, DynSlice row_key)
{
	DynRow row;

	if (!DynScanLookup(walk->rows, row_key, &row))
		return false;
	visit_row(walk, row);
	return true;
}

DynScan *
DynScanEntries(const DynIndex *index, Snapshot snapshot, DynTimestamp timestamp)
{
	DynScan *scan = DynScanBegin(&index->entries, snapshot, timestamp, NULL);

	DynScanSeek(scan, &everything, false);
	return scan;
}
