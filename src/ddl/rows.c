/*
 * rows.c
 *	  Reads, checks and loads whole tables, one row in memory at a time.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/partcache.h"
#include "utils/snapmgr.h"

#include "src/ddl/rows.h"
#include "src/index/indexer.h"
#include "src/runtime/compat.h"
#include "src/table/describe.h"
#include "src/table/key.h"
#include "src/table/key_name.h"
#include "src/txn/scan.h"
#include "src/txn/write.h"
#include "src/txn/write_set.h"

struct DynRowReader
{
	MemoryContext context; /* holds the reader and its scan */
	MemoryContext row_context;
	const DynSchema *schema;
	DynScan *scan;
};

typedef struct Checker
{
	Relation rel;
	EState *estate; /* its context holds everything else */
	TupleTableSlot *slot;
	List *checks;
	List *states; /* an ExprState for each check */
} Checker;

struct DynRowLoader
{
	Checker *checker;
	ResultRelInfo *result;
	DynTable *table;
	DynWriter *writer;
	DynIndexer *indexer;
	bool has_index_arbiter;
	bool skip_duplicates;
	DynBuffer key;
	DynBuffer value;

	/* The log that placed rows last went to, or -1, and where its next row goes. */
	int log;
	DynLogPoint next;
};

DynRowReader *
DynReadBegin(const DynTable *table, Snapshot snapshot, DynTimestamp timestamp)
{
	static const DynKeyRange everything = {0};
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "dyntable reader",
												  ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	DynRowReader *reader = palloc(sizeof(DynRowReader));

	reader->context = context;
	reader->row_context =
		AllocSetContextCreate(context, "dyntable row", ALLOCSET_DEFAULT_SIZES);
	reader->schema = table->schema;
	reader->scan = DynScanBegin(table, snapshot, timestamp, NULL);
	DynScanSeek(reader->scan, &everything, false);
	MemoryContextSwitchTo(caller);
	return reader;
}

bool
DynReadRow(DynRowReader *reader, TupleTableSlot *slot)
{
	MemoryContext caller;
	DynRow row;

	CHECK_FOR_INTERRUPTS();
	ExecClearTuple(slot);
	MemoryContextReset(reader->row_context);
	if (!DynScanNext(reader->scan, &row))
		return false;

	caller = MemoryContextSwitchTo(reader->row_context);
	DynDecodeRow(reader->schema, row, slot->tts_tupleDescriptor->natts, slot->tts_values,
				 slot->tts_isnull);
	MemoryContextSwitchTo(caller);
	ExecStoreVirtualTuple(slot);
	return true;
}

void
DynReadEnd(DynRowReader *reader)
{
	DynScanEnd(reader->scan);
	MemoryContextDelete(reader->context);
}

static DynCheck *
make_check(DynCheckKind kind, const char *name, void *expr)
{
	DynCheck *check = palloc(sizeof(DynCheck));

	check->kind = kind;
	check->name = pstrdup(name);
	check->expr = expr;
	return check;
}

static bool
is_valid_not_null(TupleDesc desc, int index)
{
#if PG_VERSION_NUM >= 180000
	if (TupleDescCompactAttr(desc, index)->attnullability == ATTNULLABLE_INVALID)
		return false;
#endif
	return TupleDescAttr(desc, index)->attnotnull;
}

static NullTest *
make_not_null_test(const FormData_pg_attribute *column)
{
	NullTest *test = makeNode(NullTest);

	test->arg = (Expr *) makeVar(1, column->attnum, column->atttypid, column->atttypmod,
								 column->attcollation, 0);
	test->nulltesttype = IS_NOT_NULL;
	test->location = -1;
	return test;
}

List *
DynListChecks(Relation rel)
{
	TupleDesc desc = CreateTupleDescCopyConstr(RelationGetDescr(rel));
	List *bounds = RelationGetPartitionQual(rel);
	List *checks = NIL;

	for (int i = 0; i < desc->natts; i++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(desc, i);

		if (is_valid_not_null(desc, i))
			checks =
				lappend(checks, make_check(DYN_CHECK_NOT_NULL, NameStr(column->attname),
										   make_not_null_test(column)));
	}

	for (int i = 0; desc->constr != NULL && i < desc->constr->num_check; i++)
	{
		const ConstrCheck *constraint = &desc->constr->check[i];

		if (constraint->ccvalid && !DynCheckIsOnlyName(constraint))
			checks = lappend(checks, make_check(DYN_CHECK_CONSTRAINT, constraint->ccname,
												stringToNode(constraint->ccbin)));
	}

	if (bounds != NIL)
		checks = lappend(checks,
						 make_check(DYN_CHECK_PARTITION, "", make_ands_explicit(bounds)));
	return checks;
}

static Checker *
begin_checking(EState *estate, Relation rel, List *checks)
{
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	Checker *checker = palloc0(sizeof(Checker));
	ListCell *cell;

	checker->rel = rel;
	checker->estate = estate;
	checker->checks = checks;
	checker->slot = MakeSingleTupleTableSlot(CreateTupleDescCopy(RelationGetDescr(rel)),
											 &TTSOpsVirtual);
	checker->slot->tts_tableOid = RelationGetRelid(rel);
	GetPerTupleExprContext(estate)->ecxt_scantuple = checker->slot;

	foreach (cell, checks)
	{
		Node *expr =
			DynExpandVirtualColumns((Node *) ((DynCheck *) lfirst(cell))->expr, rel);

		checker->states =
			lappend(checker->states, ExecPrepareExpr((Expr *) expr, estate));
	}
	MemoryContextSwitchTo(caller);
	return checker;
}

static void
report_violation(Relation rel, const DynCheck *check)
{
	const char *table_name = RelationGetRelationName(rel);

	if (check->kind == DYN_CHECK_NOT_NULL)
		ereport(ERROR, (errcode(ERRCODE_NOT_NULL_VIOLATION),
						errmsg("column \"%s\" of relation \"%s\" contains null values",
							   check->name, table_name),
						errtablecolname(rel, check->name)));
	if (check->kind == DYN_CHECK_CONSTRAINT)
		ereport(
			ERROR,
			(errcode(ERRCODE_CHECK_VIOLATION),
			 errmsg("check constraint \"%s\" of relation \"%s\" is violated by some row",
					check->name, table_name),
			 errtableconstraint(rel, check->name)));
	ereport(ERROR,
			(errcode(ERRCODE_CHECK_VIOLATION),
			 errmsg("partition constraint of relation \"%s\" is violated by some row",
					table_name),
			 errtable(rel)));
}

static void
check_row(const Checker *checker)
{
	ListCell *check;
	ListCell *state;

	forboth (check, checker->checks, state, checker->states)
	{
		if (!ExecCheck(lfirst(state), GetPerTupleExprContext(checker->estate)))
			report_violation(checker->rel, lfirst(check));
	}
}

/* Checks up to "limit" of the latest rows, and returns how many there were. */
static uint64
check_latest_rows(Relation rel, List *checks, uint64 limit)
{
	DynTable *table = DynTableOpen(rel, AccessShareLock);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	DynRowReader *reader;
	Checker *checker = begin_checking(CreateExecutorState(), rel, checks);
	uint64 count = 0;

	table->enforced_state = DYN_MOUNTED;
	reader = DynReadBegin(table, snapshot, DYN_NO_TIMESTAMP);
	for (; count < limit && DynReadRow(reader, checker->slot); count++)
	{
		check_row(checker);
		ResetPerTupleExprContext(checker->estate);
	}

	FreeExecutorState(checker->estate);
	DynReadEnd(reader);
	UnregisterSnapshot(snapshot);
	DynTableClose(table);
	return count;
}

void
DynValidateRows(Relation rel, List *checks)
{
	if (checks != NIL)
		check_latest_rows(rel, checks, PG_UINT64_MAX);
}

bool
DynHasRows(Relation rel)
{
	return check_latest_rows(rel, NIL, 1) > 0;
}

DynRowLoader *
DynLoadBegin(Relation rel, CommandId command, bool skip_duplicates)
{
	EState *estate = CreateExecutorState();
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	DynRowLoader *loader = palloc0(sizeof(DynRowLoader));

	loader->table = DynTableOpen(rel, RowExclusiveLock);
	loader->table->enforced_state = DYN_MOUNTED;
	loader->writer = DynWriterBegin(loader->table, GetActiveSnapshot(), command);
	loader->indexer =
		DynIndexerBegin(loader->table, loader->writer, GetActiveSnapshot(), command);
	loader->has_index_arbiter =
		skip_duplicates && DynSetArbiters(loader->indexer, &DYN_ALL_ARBITERS);
	loader->checker = begin_checking(estate, rel, DynListChecks(rel));
	loader->skip_duplicates = skip_duplicates;
	loader->log = -1;
	loader->result = makeNode(ResultRelInfo);
	InitResultRelInfo(loader->result, rel, 0, NULL, 0);
	DynBufferInit(&loader->key);
	DynBufferInit(&loader->value);
	MemoryContextSwitchTo(caller);
	return loader;
}

/* Only the table's owner loads rows, so the values are not secret. */
static void
report_duplicate(const DynTable *table, const Datum *values)
{
	ereport(ERROR, (errcode(ERRCODE_UNIQUE_VIOLATION),
					errmsg("duplicate key in dynamic table \"%s\"",
						   RelationGetRelationName(table->rel)),
					errdetail("Key %s is duplicated.",
							  DynDescribeKeyOfRow(table->schema, values)),
					errtable(table->rel)));
}

static void
write_row(DynRowLoader *loader, TupleTableSlot *slot)
{
	const DynSchema *schema = loader->table->schema;
	const char *table_name = RelationGetRelationName(loader->table->rel);
	DynRow row;

	DynEncodeRow(schema, table_name, slot->tts_values, slot->tts_isnull, &loader->value);
	row.value = DynBufferSlice(&loader->value);
	if (schema->nkeys == 0)
	{
		DynAppendRow(loader->writer,
					 DynRouteRow(loader->table, slot->tts_values, slot->tts_isnull),
					 row.value,
					 DynLogRowWeight(schema, slot->tts_values, slot->tts_isnull));
		return;
	}

	DynEncodeKey(schema, table_name, slot->tts_values, &loader->key);
	row.key = DynBufferSlice(&loader->key);
	if (loader->has_index_arbiter)
		(void) DynInsertArbitrated(loader->indexer, row, slot, NULL);
	else if (DynInsertRow(loader->writer, row, NULL))
		DynIndexChange(loader->indexer, DYN_NO_ROW, (DynRowImage){slot, row.key});
	else if (!loader->skip_duplicates)
		report_duplicate(loader->table, slot->tts_values);
}

/* Returns the row as it is to be stored. Allocates in the row's memory. */
static TupleTableSlot *
complete_row(const DynRowLoader *loader, TupleTableSlot *slot)
{
	TupleTableSlot *row = loader->checker->slot;
	const TupleConstr *constraints = RelationGetDescr(loader->table->rel)->constr;
	size_t natts = row->tts_tupleDescriptor->natts;

	slot_getallattrs(slot);
	memcpy(row->tts_values, slot->tts_values, natts * sizeof(Datum));
	memcpy(row->tts_isnull, slot->tts_isnull, natts * sizeof(bool));
	ExecStoreVirtualTuple(row);

	if (constraints != NULL && constraints->has_generated_stored)
		ExecComputeStoredGenerated(loader->result, loader->checker->estate, row,
								   CMD_INSERT);
	return row;
}

static MemoryContext
enter_row_memory(const DynRowLoader *loader)
{
	CHECK_FOR_INTERRUPTS();
	ExecClearTuple(loader->checker->slot);
	ResetPerTupleExprContext(loader->checker->estate);
	return MemoryContextSwitchTo(GetPerTupleMemoryContext(loader->checker->estate));
}

void
DynLoadRow(DynRowLoader *loader, TupleTableSlot *slot)
{
	MemoryContext caller = enter_row_memory(loader);

	slot = complete_row(loader, slot);
	check_row(loader->checker);
	write_row(loader, slot);
	MemoryContextSwitchTo(caller);
}

/* Gaps take the "$timestamp" of the row after them, so that timestamps still ascend. */
static void
fill_gap(DynRowLoader *loader, DynLogPoint end, const TupleTableSlot *row)
{
	const DynSchema *schema = loader->table->schema;
	int timestamp = schema->log_columns[DYN_LOG_TIMESTAMP] - 1;
	bool *isnull = memset(palloc(schema->desc->natts), true, schema->desc->natts);

	if (timestamp >= 0 && !TTS_EMPTY(row))
		isnull[timestamp] = row->tts_isnull[timestamp];
	DynEncodeRow(schema, schema->table_name, row->tts_values, isnull, &loader->value);
	for (; loader->next.row < end.row; loader->next.row++)
	{
		uint64 weight = end.weight - Min(end.weight, loader->next.weight);

		CHECK_FOR_INTERRUPTS();
		DynAppendGap(loader->writer, loader->log, DynBufferSlice(&loader->value), weight);
		loader->next.weight += weight;
	}
}

/* False if the row is there already. */
static bool
move_to_place(DynRowLoader *loader, DynLogKey place, const TupleTableSlot *row)
{
	if (place.log != loader->log)
	{
		DynTablet *tablet =
			DynTabletOpen(loader->table->storage, &loader->table->options);
		DynLogMap map = DynMapLatestLog(tablet, place.log);

		DynGetWriteSet(tablet)->has_placed_rows = true;
		loader->log = place.log;
		loader->next = DynPlaceOwnPoint(map.own_end, map.end);
	}

	if (place.start.row < loader->next.row && !loader->skip_duplicates)
		ereport(ERROR, (errcode(ERRCODE_UNIQUE_VIOLATION),
						errmsg("tablet %d of dynamic table \"%s\" already has a row %llu",
							   place.log, RelationGetRelationName(loader->table->rel),
							   (unsigned long long) place.start.row),
						errtable(loader->table->rel)));
	if (place.start.row > loader->next.row)
		fill_gap(loader, place.start, row);
	return place.start.row == loader->next.row;
}

void
DynLoadPlacedRow(DynRowLoader *loader, DynLogKey place, TupleTableSlot *slot)
{
	const DynSchema *schema = loader->table->schema;
	int tablet = schema->log_columns[DYN_LOG_TABLET] - 1;
	MemoryContext caller = enter_row_memory(loader);

	if (!TTS_EMPTY(slot))
	{
		slot_getallattrs(slot);
		if (tablet >= 0)
		{
			slot->tts_values[tablet] = Int64GetDatum(place.log);
			slot->tts_isnull[tablet] = false;
		}
		slot = complete_row(loader, slot);
		check_row(loader->checker);
	}
	if (move_to_place(loader, place, slot) && !TTS_EMPTY(slot))
	{
		DynEncodeRow(schema, schema->table_name, slot->tts_values, slot->tts_isnull,
					 &loader->value);
		DynAppendRow(loader->writer, place.log, DynBufferSlice(&loader->value),
					 place.weight);
		place.start = loader->next;
		loader->next = DynLogKeyEnd(place);
	}
	MemoryContextSwitchTo(caller);
}

void
DynLoadEnd(DynRowLoader *loader)
{
	DynIndexerEnd(loader->indexer);
	DynTableClose(loader->table);
	FreeExecutorState(loader->checker->estate);
}

void
DynLoadStore(Relation rel, Tuplestorestate *rows, BufFile *places)
{
	DynRowLoader *loader = DynLoadBegin(rel, GetCurrentCommandId(true), false);
	TupleTableSlot *slot =
		MakeSingleTupleTableSlot(RelationGetDescr(rel), &TTSOpsMinimalTuple);
	DynLogKey place;

	if (places != NULL && BufFileSeek(places, 0, 0, SEEK_SET) != 0)
		ereport(ERROR,
				(errcode_for_file_access(), errmsg("could not rewind temporary file")));
	while (places != NULL && BufFileRead(places, &place, sizeof(place)) == sizeof(place))
	{
		ExecClearTuple(slot);
		if (place.weight > 0)
			(void) tuplestore_gettupleslot(rows, true, false, slot);
		DynLoadPlacedRow(loader, place, slot);
	}
	while (tuplestore_gettupleslot(rows, true, false, slot))
		DynLoadRow(loader, slot);

	ExecDropSingleTupleTableSlot(slot);
	DynLoadEnd(loader);
	tuplestore_end(rows);
	CommandCounterIncrement();
}
