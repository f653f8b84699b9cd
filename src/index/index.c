/*
 * index.c
 *	  Opens indexes, and says what they can answer.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "src/index/index.h"
#include "src/index/support.h"
#include "src/runtime/clock.h"
#include "src/runtime/settings.h"
#include "src/table/index_file.h"
#include "src/table/key.h"
#include "src/tablet/tablet.h"
#include "src/txn/write_set.h"

static void
refuse_column(const char *index_name, const char *detail, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("index \"%s\" is not supported on a dynamic table", index_name),
			errdetail_internal("%s", detail), errhint("%s", hint));
}

void
DynPlanIndexColumn(DynKeyColumn *key, const char *index_name, Oid type, Oid collation,
				   bool unfolds)
{
	Oid indexed_type = unfolds ? get_base_element_type(type) : type;

	if (!OidIsValid(indexed_type))
		refuse_column(
			index_name, psprintf(_("Type %s is not an array."), format_type_be(type)),
			_("Use gin on an array, or btree on an expression that extracts a value."));

	key->type = getBaseType(indexed_type);
	key->collation = collation;
	if (!DynChooseKeyCodec(key))
		refuse_column(
			index_name,
			psprintf(_("Type %s has no key encoding."), format_type_be(indexed_type)),
			_("Index a number, string, bytea, boolean, date or time, uuid, network address or enum, for example through an expression; or an array of those with gin."));
	if (OidIsValid(collation) && !get_collation_isdeterministic(collation))
		refuse_column(
			index_name,
			psprintf(_("Collation \"%s\" is nondeterministic."),
					 get_collation_name(collation)),
			_("Use a deterministic collation, for example on an expression that normalizes the text."));
}

static void
plan_columns(DynIndex *index)
{
	Relation rel = index->entries.storage;
	List *expressions = RelationGetIndexExpressions(rel);
	int next_expression = 0;

	index->ncolumns = IndexRelationGetNumberOfKeyAttributes(rel);
	index->columns = palloc(index->ncolumns * sizeof(DynIndexColumn));
	for (int i = 0; i < index->ncolumns; i++)
	{
		DynIndexColumn *column = &index->columns[i];
		AttrNumber attnum = rel->rd_index->indkey.values[i];

		if (attnum == InvalidAttrNumber)
			column->expr = list_nth(expressions, next_expression++);
		else
		{
			const FormData_pg_attribute *attribute =
				TupleDescAttr(index->table->schema->desc, attnum - 1);

			column->expr =
				(Expr *) makeVar(1, attnum, attribute->atttypid, attribute->atttypmod,
								 attribute->attcollation, 0);
		}
		column->key.attnum = attnum;
		column->descending = (rel->rd_indoption[i] & INDOPTION_DESC) != 0;
		column->nulls_first = (rel->rd_indoption[i] & INDOPTION_NULLS_FIRST) != 0;
		DynPlanIndexColumn(&column->key, DynIndexName(index),
						   exprType((Node *) column->expr), rel->rd_indcollation[i],
						   index->unfolds);
	}
}

static void
cover_key_column(DynIndex *index, const DynKeyColumn *key, Bitmapset **exact)
{
	index->covered = bms_add_member(index->covered, key->attnum);
	if (key->exact)
		*exact = bms_add_member(*exact, key->attnum);
}

static void
plan_stored_columns(DynIndex *index)
{
	const DynSchema *schema = index->table->schema;
	const FormData_pg_index *form = index->entries.storage->rd_index;
	Bitmapset *exact = NULL;
	Bitmapset *stored;
	TupleDesc desc;
	int count = 0;

	for (int i = 0; i < schema->nkeys; i++)
		cover_key_column(index, &schema->keys[i], &exact);
	for (int i = 0; i < index->ncolumns && !index->unfolds; i++)
	{
		if (index->columns[i].key.attnum != InvalidAttrNumber)
			cover_key_column(index, &index->columns[i].key, &exact);
	}
	for (int i = form->indnkeyatts; i < form->indnatts; i++)
		index->covered = bms_add_member(index->covered, form->indkey.values[i]);

	stored = bms_difference(index->covered, exact);
	if (bms_is_empty(stored))
		return;

	desc = CreateTemplateTupleDesc(bms_num_members(stored));
	index->stored_attnums = palloc(desc->natts * sizeof(AttrNumber));
	for (int attnum = -1; (attnum = bms_next_member(stored, attnum)) >= 0;)
	{
		index->stored_attnums[count++] = (AttrNumber) attnum;
		TupleDescCopyEntry(desc, (AttrNumber) count, schema->desc, (AttrNumber) attnum);
	}
	index->stored = DynBuildSchema(DynIndexName(index), desc, 0, NULL);
}

void
DynRequireKeyForIndexes(const DynTable *table)
{
	if (table->schema->nkeys == 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("dynamic table \"%s\" cannot have indexes without a key",
					   RelationGetRelationName(table->rel)),
				errdetail("An index refers to rows by their key."),
				errhint("Give the table a primary key, or do without its indexes."));
}

static DynIndex *
describe_index(const DynTable *table, Relation rel)
{
	DynIndex *index = palloc0(sizeof(DynIndex));

	DynRequireKeyForIndexes(table);
	index->table = table;
	index->entries = *table;
	index->entries.storage = rel;
	index->entries.schema = NULL;
	DynAdaptOptionsToIndex(&index->entries.options);
	index->predicate = RelationGetIndexPredicate(rel);
	index->is_unique = rel->rd_index->indisunique;
	index->nulls_not_distinct = rel->rd_index->indnullsnotdistinct;
	index->unfolds = !rel->rd_indam->amcanorder;
	plan_columns(index);
	plan_stored_columns(index);
	return index;
}

DynIndex *
DynIndexOpen(const DynTable *table, Oid index_id, LOCKMODE lock_mode)
{
	Relation rel = RecoveryInProgress() ? try_relation_open(index_id, lock_mode)
										: relation_open(index_id, lock_mode);

	/* A concurrent drop or rebuild waits for the primary's readers only. */
	if (rel == NULL)
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("canceling statement due to conflict with recovery"),
			errdetail(
				"An index of dynamic table \"%s\" was dropped after the statement was planned.",
				RelationGetRelationName(table->rel)),
			errhint("Retry the transaction."));
	return describe_index(table, rel);
}

void
DynIndexClose(DynIndex *index)
{
	relation_close(index->entries.storage, NoLock);
}

List *
DynOpenIndexes(const DynTable *table, DynIndexState state, LOCKMODE lock_mode)
{
	List *indexes = NIL;
	ListCell *cell;

	if (!table->storage->rd_rel->relhasindex)
		return NIL;

	foreach (cell, RelationGetIndexList(table->storage))
	{
		Relation rel = try_relation_open(lfirst_oid(cell), lock_mode);

		/* On a standby, our lock on the table does not hold up a concurrent drop. */
		if (rel == NULL)
			continue;
		if (state == DYN_INDEX_LIVE || rel->rd_index->indisvalid)
			indexes = lappend(indexes, describe_index(table, rel));
		else
			relation_close(rel, NoLock);
	}
	return indexes;
}

bool
DynHasIndexes(const DynTable *table)
{
	return table->storage->rd_rel->relhasindex &&
		   RelationGetIndexList(table->storage) != NIL;
}

void
DynCloseIndexes(List *indexes)
{
	ListCell *cell;

	foreach (cell, indexes)
		DynIndexClose(lfirst(cell));
}

/* Does the reader come after whoever last wrote the index's row in a catalog? */
static bool
follows_catalog_row(int cache_id, Oid index_id, Snapshot snapshot, DynTimestamp timestamp)
{
	HeapTuple tuple = SearchSysCache1(cache_id, ObjectIdGetDatum(index_id));
	TransactionId xmin;
	bool follows;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for index %u", index_id);
	xmin = HeapTupleHeaderGetXmin(tuple->t_data);
	if (TransactionIdIsCurrentTransactionId(xmin))
		follows = timestamp == DYN_NO_TIMESTAMP && !IsolationUsesXactSnapshot() &&
				  HeapTupleHeaderGetCmin(tuple->t_data) < snapshot->curcid;
	else
		follows = timestamp != DYN_NO_TIMESTAMP || !XidInMVCCSnapshot(xmin, snapshot);
	ReleaseSysCache(tuple);
	return follows;
}

/* A row that our own hides keeps its entries, and an entry that ours hides its row. */
static bool
hides_old_rows(Relation file)
{
	const DynWriteSet *set = DynFindWriteSet(RelationGetRelid(file));

	return set != NULL && set->hides_old_rows;
}

/* A build leaves out the rows that have expired by then, if not yet for us. */
static bool
lacks_unexpired_rows(const DynIndex *index)
{
	DynTimestamp time = DynClockExpiryTime();

	return time != DYN_MAX_TIMESTAMP &&
		   time < DynTabletOpen(index->entries.storage, &index->entries.options)
					  ->storage.manifest->expired_timestamp;
}

/* Later transactions may give away the unique values of rows that have expired for them.
 */
static bool
may_have_lost_entries(const DynIndex *index)
{
	return index->is_unique && !IsolationUsesXactSnapshot() &&
		   DynClockHasTakenKey(DynIndexId(index));
}

/*
 * A build gives the index a new file, in pg_class, or makes it valid, in pg_index.
 * Its commit also ends reads at earlier timestamps.
 */
bool
DynIndexCanAnswer(const DynIndex *index, Snapshot snapshot, DynTimestamp timestamp)
{
	Relation rel = index->entries.storage;

	/* It is flushed at other moments than its table. */
	if (!dyn_enable_dynamic_store_read)
		return false;
	if (!rel->rd_index->indisvalid ||
		!follows_catalog_row(RELOID, DynIndexId(index), snapshot, timestamp) ||
		!follows_catalog_row(INDEXRELID, DynIndexId(index), snapshot, timestamp))
		return false;
	if (timestamp == DYN_NO_TIMESTAMP)
		return !hides_old_rows(rel) && !hides_old_rows(index->table->storage) &&
			   !lacks_unexpired_rows(index) && !may_have_lost_entries(index);

	DynClockPinRead(timestamp);
	return timestamp >= DynTabletOpen(rel, &index->entries.options)
							->storage.manifest->retained_timestamp;
}
