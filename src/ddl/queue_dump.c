/*
 * queue_dump.c
 *	  Carries a queue through a dump, as the rows of its queue file.
 *
 * The storage relation has no room for what must travel beside the rows, and two
 * relations may be restored in any order. So one stream has everything; see
 * docs/format.md. Values go by column name, as in COPY.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_type.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "src/ddl/dump.h"
#include "src/ddl/ordered.h"
#include "src/ddl/queue_dump.h"
#include "src/ddl/rows.h"
#include "src/ddl/storage.h"
#include "src/queue/consumer.h"
#include "src/queue/log_copy.h"
#include "src/table/describe.h"
#include "src/tablet/job.h"
#include "src/txn/point_in_time.h"

/* In the order in which they are dumped; an end follows each tablet's rows. */
typedef enum ItemKind
{
	ITEM_TABLETS,
	ITEM_ROW,
	ITEM_END,
	ITEM_CONSUMER,
	ITEM_OFFSET,
	ITEM_PRODUCER,
	ITEM_KIND_COUNT
} ItemKind;

#define NUMBERS_PER_TABLET 3

static const struct
{
	const char *name;
	int nnumbers;
	DynQueueEntryKind entry;
} kinds[ITEM_KIND_COUNT] = {
	[ITEM_TABLETS] = {"tablets", NUMBERS_PER_TABLET},
	[ITEM_ROW] = {"row", 4},
	[ITEM_END] = {"end", 3},
	[ITEM_CONSUMER] = {"consumer", 4, DYN_QUEUE_CONSUMER},
	[ITEM_OFFSET] = {"offset", 4, DYN_QUEUE_OFFSET},
	[ITEM_PRODUCER] = {"producer", 4, DYN_QUEUE_PRODUCER},
};

typedef struct DumpItem
{
	ItemKind kind;
	const char *name;
	int nnumbers;
	const int64 *numbers;
	List *texts; /* of C strings */
} DumpItem;

struct DynQueueDump
{
	MemoryContext item_context;
	ItemKind next;
	DynLogCopy *copy;
	DynQueue *queue;
	TupleTableSlot *row;
};

bool
DynDumpsAsQueue(Oid relid, Snapshot snapshot)
{
	Oid file = DynQueueFileOfTable(relid);
	Relation catalog;
	SysScanDesc scan;
	ScanKeyData key;
	bool is_listed;

	if (!OidIsValid(file) || !DynIsDumping())
		return false;

	/* A dump knows nothing of a file that was made after it began. */
	ScanKeyInit(&key, Anum_pg_class_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(file));
	catalog = table_open(RelationRelationId, AccessShareLock);
	scan = systable_beginscan(catalog, ClassOidIndexId, true, snapshot, 1, &key);
	is_listed = HeapTupleIsValid(systable_getnext(scan));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return is_listed;
}

DynQueueDump *
DynQueueDumpBegin(const DynTable *table, Snapshot snapshot)
{
	DynQueueDump *dump = palloc0(sizeof(DynQueueDump));

	dump->item_context = AllocSetContextCreate(
		CurrentMemoryContext, "dyntable dumped item", ALLOCSET_DEFAULT_SIZES);
	dump->copy = DynLogCopyBegin(table, snapshot, DynSessionTimestamp(table));
	dump->queue = DynQueueBegin(table, snapshot, DYN_QUEUE_READ);
	dump->row = MakeSingleTupleTableSlot(table->schema->desc, &TTSOpsVirtual);
	return dump;
}

void
DynQueueDumpEnd(DynQueueDump *dump)
{
	DynLogCopyEnd(dump->copy);
	DynQueueEnd(dump->queue);
	MemoryContextDelete(dump->item_context);
}

static void
store_item(const DumpItem *item, TupleTableSlot *slot)
{
	ArrayBuildState *numbers = initArrayResult(INT8OID, CurrentMemoryContext, false);
	ArrayBuildState *texts = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ListCell *cell;

	for (int i = 0; i < item->nnumbers; i++)
		(void) accumArrayResult(numbers, Int64GetDatum(item->numbers[i]), false, INT8OID,
								CurrentMemoryContext);
	foreach (cell, item->texts)
		(void) accumArrayResult(texts, CStringGetTextDatum(lfirst(cell)), false, TEXTOID,
								CurrentMemoryContext);

	memset(slot->tts_isnull, false, DYN_QUEUE_COLUMN_COUNT);
	slot->tts_values[DYN_QUEUE_COLUMN_KIND] = CStringGetTextDatum(kinds[item->kind].name);
	slot->tts_values[DYN_QUEUE_COLUMN_NAME] =
		CStringGetTextDatum(item->name != NULL ? item->name : "");
	slot->tts_values[DYN_QUEUE_COLUMN_NUMBERS] =
		makeArrayResult(numbers, CurrentMemoryContext);
	slot->tts_values[DYN_QUEUE_COLUMN_TEXTS] =
		makeArrayResult(texts, CurrentMemoryContext);
	ExecStoreVirtualTuple(slot);
}

static void
dump_tablets(const DynLogs *logs, TupleTableSlot *slot)
{
	int64 *numbers = palloc(sizeof(int64) * NUMBERS_PER_TABLET * logs->count);
	int count = 0;

	for (const DynLogState *state = logs->states; state < logs->states + logs->count;
		 state++)
	{
		numbers[count++] = (int64) state->trimmed;
		numbers[count++] = (int64) state->end.row;
		numbers[count++] = (int64) state->end.weight;
	}
	store_item(&(DumpItem){ITEM_TABLETS, NULL, count, numbers, NIL}, slot);
}

static List *
describe_values(const DynSchema *schema, const TupleTableSlot *row)
{
	List *texts = NIL;

	for (int i = 0; i < schema->desc->natts; i++)
	{
		FormData_pg_attribute *column = TupleDescAttr(schema->desc, i);

		if (row->tts_isnull[i] || schema->columns[i].place != DYN_COLUMN_IN_ROW ||
			column->attgenerated != '\0')
			continue;
		texts = lappend(texts, NameStr(column->attname));
		texts = lappend(texts, DynPrintValue(column->atttypid, row->tts_values[i]));
	}
	return texts;
}

static bool
dump_row(DynQueueDump *dump, TupleTableSlot *slot)
{
	DynLogKey place;
	DumpItem item = {.kind = ITEM_END};

	if (!DynLogCopyNext(dump->copy, &place, dump->row))
		return false;
	if (!TTS_EMPTY(dump->row))
		item =
			(DumpItem){.kind = ITEM_ROW,
					   .texts = describe_values(dump->queue->table->schema, dump->row)};
	item.nnumbers = kinds[item.kind].nnumbers;
	item.numbers = (int64[]){place.log, (int64) place.start.row,
							 (int64) place.start.weight, (int64) place.weight};
	store_item(&item, slot);
	return true;
}

static bool
dump_entry(DynQueueDump *dump, TupleTableSlot *slot)
{
	DynQueueEntry entry;
	char *role;

	if (!DynQueueNextEntry(dump->queue, &entry))
		return false;
	role = OidIsValid(entry.role) ? GetUserNameFromId(entry.role, true) : NULL;
	store_item(
		&(DumpItem){dump->next, entry.name, kinds[dump->next].nnumbers,
					(int64[]){entry.tablet, entry.is_vital, entry.epoch, entry.number},
					role != NULL ? list_make1(role) : NIL},
		slot);
	return true;
}

bool
DynQueueDumpNext(DynQueueDump *dump, TupleTableSlot *slot)
{
	MemoryContext caller;

	MemoryContextReset(dump->item_context);
	caller = MemoryContextSwitchTo(dump->item_context);
	if (dump->next == ITEM_TABLETS)
	{
		dump_tablets(DynLogCopyStarts(dump->copy), slot);
		dump->next = ITEM_END;
	}
	else
	{
		while (dump->next < ITEM_KIND_COUNT &&
			   !(dump->next == ITEM_END ? dump_row : dump_entry)(dump, slot) &&
			   ++dump->next < ITEM_KIND_COUNT)
			DynQueueSeekEntries(dump->queue, kinds[dump->next].entry);
	}
	MemoryContextSwitchTo(caller);
	return !TTS_EMPTY(slot);
}

static void
require_sound(Relation rel, bool is_sound)
{
	if (!is_sound)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("invalid item in the dump of queue \"%s\"",
						RelationGetRelationName(rel)),
				 errhint("Only what pg_dump wrote can be loaded into a queue file.")));
}

static DumpItem
parse_item(Relation rel, TupleTableSlot *slot)
{
	const Datum *values = slot->tts_values;
	DumpItem item = {0};
	ArrayType *numbers;
	Datum *texts;
	int ntexts;

	slot_getallattrs(slot);
	require_sound(rel, memchr(slot->tts_isnull, true, DYN_QUEUE_COLUMN_COUNT) == NULL);
	while (strcmp(kinds[item.kind].name,
				  TextDatumGetCString(values[DYN_QUEUE_COLUMN_KIND])) != 0)
		require_sound(rel, ++item.kind < ITEM_KIND_COUNT);
	item.name = TextDatumGetCString(values[DYN_QUEUE_COLUMN_NAME]);

	numbers = DatumGetArrayTypePCopy(values[DYN_QUEUE_COLUMN_NUMBERS]);
	item.nnumbers = ArrayGetNItems(ARR_NDIM(numbers), ARR_DIMS(numbers));
	item.numbers =
		(const int64 *) ((char *) numbers + ARR_OVERHEAD_NONULLS(ARR_NDIM(numbers)));
	require_sound(rel, !ARR_HASNULL(numbers) && item.nnumbers > 0 &&
						   item.nnumbers % kinds[item.kind].nnumbers == 0);
	for (int i = 0; i < item.nnumbers; i++)
		require_sound(rel, item.kind == ITEM_PRODUCER && i == 3
							   ? item.numbers[i] >= -1 && item.numbers[i] < PG_INT64_MAX
							   : (uint64) item.numbers[i] < DYN_FIRST_OWN_ROW / 2);
	require_sound(rel, (item.kind == ITEM_TABLETS ? item.nnumbers / NUMBERS_PER_TABLET - 1
												  : item.numbers[0]) < DYN_MAX_LOGS);

	deconstruct_array(DatumGetArrayTypeP(values[DYN_QUEUE_COLUMN_TEXTS]), TEXTOID, -1,
					  false, TYPALIGN_INT, &texts, NULL, &ntexts);
	for (int i = 0; i < ntexts; i++)
		item.texts = lappend(item.texts, TextDatumGetCString(texts[i]));
	return item;
}

/* A new file makes the logs' starts part of the transaction. */
static void
restore_tablets(Relation rel, const DumpItem *item)
{
	DynLogs logs = {.count = item->nnumbers / NUMBERS_PER_TABLET};
	const int64 *numbers = item->numbers;

	LockRelation(rel, AccessExclusiveLock);
	if (DynHasRows(rel))
	{
		if (DynRestoreSkipsDuplicates())
			return;
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("cannot restore queue \"%s\", which has rows",
							   RelationGetRelationName(rel)),
						errdetail("The dumped rows keep their row indexes."),
						errhint("TRUNCATE it first.")));
	}

	logs.states = palloc(logs.count * sizeof(DynLogState));
	for (int log = 0; log < logs.count; log++, numbers += NUMBERS_PER_TABLET)
	{
		require_sound(rel, numbers[0] <= numbers[1]);
		logs.states[log] =
			(DynLogState){numbers[0], numbers[1], {numbers[1], numbers[2]}};
	}
	DynResetStorage(rel);
	DynRestartLogs(rel, &logs);
}

static void
parse_values(Relation rel, const List *texts, TupleTableSlot *row)
{
	memset(row->tts_isnull, true, RelationGetNumberOfAttributes(rel));
	require_sound(rel, list_length(texts) % 2 == 0);
	for (int i = 0; i < list_length(texts); i += 2)
	{
		AttrNumber attnum = get_attnum(RelationGetRelid(rel), list_nth(texts, i));
		const FormData_pg_attribute *column;
		Oid input;
		Oid parameter;

		if (attnum <= 0)
			ereport(ERROR,
					(errcode(ERRCODE_UNDEFINED_COLUMN),
					 errmsg("column \"%s\" of relation \"%s\" does not exist",
							(char *) list_nth(texts, i), RelationGetRelationName(rel))));
		column = TupleDescAttr(RelationGetDescr(rel), attnum - 1);
		getTypeInputInfo(column->atttypid, &input, &parameter);
		row->tts_values[attnum - 1] = OidInputFunctionCall(input, list_nth(texts, i + 1),
														   parameter, column->atttypmod);
		row->tts_isnull[attnum - 1] = false;
	}
	ExecStoreVirtualTuple(row);
}

static void
restore_row(Relation rel, DynRowLoader *loader, const DumpItem *item)
{
	const int64 *numbers = item->numbers;
	DynLogKey place = {(int) numbers[0],
					   {numbers[1], numbers[2]},
					   item->kind == ITEM_ROW ? numbers[3] : 0};
	TupleTableSlot *row = MakeSingleTupleTableSlot(RelationGetDescr(rel), &TTSOpsVirtual);

	if (item->kind == ITEM_ROW)
		parse_values(rel, item->texts, row);
	DynLoadPlacedRow(loader, place, row);
	ExecDropSingleTupleTableSlot(row);
}

/* One whose role does not exist here becomes the owner's. */
static void
restore_entry(Relation rel, const DumpItem *item)
{
	DynQueueEntry entry = {.kind = kinds[item->kind].entry,
						   .name = item->name,
						   .tablet = (int) item->numbers[0],
						   .is_vital = item->numbers[1] != 0,
						   .epoch = item->numbers[2],
						   .number = item->numbers[3]};
	DynTable *table = DynTableOpen(rel, AccessShareLock);
	DynQueue *queue;

	if (item->texts != NIL)
		entry.role = get_role_oid(linitial(item->texts), true);
	if (!OidIsValid(entry.role) && item->kind != ITEM_OFFSET)
		entry.role = rel->rd_rel->relowner;

	table->enforced_state = DYN_MOUNTED;
	LockRelation(rel, AccessExclusiveLock);
	queue = DynQueueBegin(table, NULL, DYN_QUEUE_WRITE);
	if (item->kind == ITEM_CONSUMER)
		DynRemoveOffsets(queue, entry.name);
	DynQueuePut(queue, &entry);
	DynQueueEnd(queue);
	DynTableClose(table);
}

void
DynRestoreQueue(Relation rel, TupleTableSlot **slots, int nslots, CommandId command)
{
	DynRowLoader *loader = NULL;

	for (int i = 0; i < nslots; i++)
	{
		MemoryContext caller = CurrentMemoryContext;
		DumpItem item;

		DynEnterJobContext();
		item = parse_item(rel, slots[i]);
		if (item.kind == ITEM_TABLETS)
		{
			require_sound(rel, loader == NULL);
			restore_tablets(rel, &item);
		}
		else if (item.kind > ITEM_END)
			restore_entry(rel, &item);
		else
		{
			MemoryContext own = MemoryContextSwitchTo(caller);

			if (loader == NULL)
				loader = DynLoadBegin(rel, command, DynRestoreSkipsDuplicates());
			MemoryContextSwitchTo(own);
			restore_row(rel, loader, &item);
		}
		DynLeaveJobContext();
	}
	if (loader != NULL)
		DynLoadEnd(loader);
}
