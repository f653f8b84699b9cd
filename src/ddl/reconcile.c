/*
 * reconcile.c
 *	  Validates or rewrites a table's rows after its definition has changed.
 *
 * Until we are done, the storage relation still has the old columns.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/heap.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "src/ddl/expiry.h"
#include "src/ddl/formats.h"
#include "src/ddl/key_clause.h"
#include "src/ddl/layout.h"
#include "src/ddl/ordered.h"
#include "src/ddl/reconcile.h"
#include "src/ddl/rows.h"
#include "src/ddl/state.h"
#include "src/ddl/storage.h"
#include "src/queue/log_copy.h"
#include "src/tablet/flush.h"
#include "src/txn/commit.h"

/* How to get a table from its old rows to its new ones. */
typedef struct Change
{
	const DynWatch *watch;
	Relation rel;
	TupleDesc old_desc;
	Expr **values; /* each new column's, from the old row; NULL for a null */
	bool rewrite;
	bool outdates_patches; /* a column keeps its bytes, but adds or compares otherwise */
	bool keeps_pivots;
	BufFile *places; /* in the rewrite of a queue that stays one */
} Change;

/* ALTER TYPE ... CASCADE reaches the type's tables, and their descendants. */
static List *
list_typed_trees(Oid type_id, LOCKMODE lock_mode)
{
	Relation catalog = table_open(RelationRelationId, AccessShareLock);
	List *roots = NIL;
	List *relids = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;
	ListCell *cell;

	ScanKeyInit(&key, Anum_pg_class_reloftype, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(type_id));
	scan = systable_beginscan(catalog, InvalidOid, false, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		roots = lappend_oid(roots, ((Form_pg_class) GETSTRUCT(tuple))->oid);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);

	foreach (cell, roots)
	{
		LockRelationOid(lfirst_oid(cell), lock_mode);
		if (SearchSysCacheExists1(RELOID, ObjectIdGetDatum(lfirst_oid(cell))))
			relids = list_concat_unique_oid(
				relids, find_all_inheritors(lfirst_oid(cell), lock_mode, NULL));
	}
	return relids;
}

List *
DynWatchTree(Oid root, LOCKMODE lock_mode)
{
	List *relids = get_rel_relkind(root) == RELKIND_COMPOSITE_TYPE
					   ? list_typed_trees(get_rel_type_id(root), lock_mode)
					   : find_all_inheritors(root, lock_mode, NULL);
	List *watches = NIL;
	ListCell *cell;

	foreach (cell, relids)
	{
		DynWatch *watch;
		Relation rel;

		if (!OidIsValid(DynStorageOfTable(lfirst_oid(cell))))
			continue;

		rel = table_open(lfirst_oid(cell), lock_mode);
		watch = palloc0(sizeof(DynWatch));
		watch->relid = RelationGetRelid(rel);
		watch->nkeys = DynResolveKey(rel, watch->keys);
		(void) DynReadTabletOptions(watch->relid, &watch->options);
		watch->checks = DynListChecks(rel);
		watches = lappend(watches, watch);
		table_close(rel, NoLock);
	}
	return watches;
}

List *
DynWatchDefaultPartition(Oid parent)
{
	Oid partition = get_default_partition_oid(parent);

	if (!OidIsValid(partition))
		return NIL;
	LockRelationOid(partition, AccessExclusiveLock);
	return DynWatchTree(partition, AccessExclusiveLock);
}

static Expr *
convert_to_column(Node *value, const FormData_pg_attribute *column, bool from_using)
{
	ParseState *pstate = make_parsestate(NULL);
	const char *name = NameStr(column->attname);
	Node *result = coerce_to_target_type(pstate, value, exprType(value), column->atttypid,
										 column->atttypmod, COERCION_ASSIGNMENT,
										 COERCE_IMPLICIT_CAST, -1);

	if (result == NULL && from_using)
		ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
						errmsg("result of USING clause for column \"%s\" cannot be cast "
							   "automatically to type %s",
							   name, format_type_be(column->atttypid)),
						errhint("You might need to add an explicit cast.")));
	if (result == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("column \"%s\" cannot be cast automatically to type %s", name,
						format_type_be(column->atttypid)),
				 errhint("You might need to specify \"USING %s::%s\".",
						 quote_identifier(name),
						 format_type_with_typemod(column->atttypid, column->atttypmod))));

	assign_expr_collations(pstate, result);
	return expression_planner((Expr *) result);
}

/* Is the expression the column's old value under another type's name? */
static bool
keeps_bytes(Expr *value, AttrNumber attnum)
{
	for (;;)
	{
		if (IsA(value, RelabelType))
			value = ((RelabelType *) value)->arg;
		else if (IsA(value, CoerceToDomain) &&
				 !DomainHasConstraints(((CoerceToDomain *) value)->resulttype))
			value = ((CoerceToDomain *) value)->arg;
		else
			return IsA(value, Var) && ((Var *) value)->varattno == attnum;
	}
}

static bool
is_text(Oid type)
{
	return type == TEXTOID || type == VARCHAROID;
}

/* A patch is applied when it is read, by the type and collation of that time. */
static bool
applies_patches_alike(const FormData_pg_attribute *old, const FormData_pg_attribute *new)
{
	return old->attcollation == new->attcollation &&
		   (old->atttypid == new->atttypid ||
			(is_text(old->atttypid) && is_text(new->atttypid)));
}

static void
plan_old_column(Change *change, const FormData_pg_attribute *column)
{
	const FormData_pg_attribute *old =
		TupleDescAttr(change->old_desc, column->attnum - 1);
	const TargetEntry *using =
		get_tle_by_resno(change->watch->conversions, column->attnum);
	Expr *value = (Expr *) makeVar(1, old->attnum, old->atttypid, old->atttypmod,
								   old->attcollation, 0);

	if (using != NULL || old->atttypid != column->atttypid ||
		old->atttypmod != column->atttypmod)
	{
		value = convert_to_column((Node *) (using != NULL ? using->expr : value), column,
								  using != NULL);
		change->rewrite |= !keeps_bytes(value, column->attnum);
	}
	change->outdates_patches |= !applies_patches_alike(old, column);
	change->values[column->attnum - 1] = value;
}

static void
plan_new_column(Change *change, const FormData_pg_attribute *column)
{
	Node *value = build_column_default(change->rel, column->attnum);

	/* A domain may forbid the null that old rows would get. */
	if (DomainHasConstraints(column->atttypid))
	{
		change->rewrite = true;
		if (value == NULL)
			value = (Node *) makeNullConst(getBaseType(column->atttypid), -1, InvalidOid);
	}
	if (value == NULL)
		return;

	change->values[column->attnum - 1] = convert_to_column(value, column, false);
	change->rewrite |=
		contain_volatile_functions((Node *) change->values[column->attnum - 1]);
}

/* Also raises an error if the new key cannot be encoded. */
static bool
key_changed(const Change *change, const DynSchema *old)
{
	AttrNumber attnums[DYN_MAX_KEY_COLUMNS];
	int nkeys = DynResolveKey(change->rel, attnums);
	const DynSchema *new = DynBuildSchema(RelationGetRelationName(change->rel),
										  RelationGetDescr(change->rel), nkeys, attnums);

	if (nkeys != old->nkeys)
		return true;
	for (int i = 0; i < nkeys; i++)
	{
		if (new->keys[i].attnum != old->keys[i].attnum ||
			new->keys[i].codec != old->keys[i].codec ||
			(new->keys[i].type != old->keys[i].type &&type_is_enum(new->keys[i].type)))
			return true;
	}
	return false;
}

static void
plan_columns(Change *change)
{
	TupleDesc desc = RelationGetDescr(change->rel);

	change->values = palloc0(desc->natts * sizeof(Expr *));
	for (int i = 0; i < desc->natts; i++)
	{
		FormData_pg_attribute column = *TupleDescAttr(desc, i);
		bool added = i >= change->old_desc->natts;

		if (column.attisdropped)
			continue;
		if (added && column.attgenerated != '\0')
			change->rewrite |= column.attgenerated == ATTRIBUTE_GENERATED_STORED ||
							   DomainHasConstraints(column.atttypid);
		else if (added)
			plan_new_column(change, &column);
		else
			plan_old_column(change, &column);
	}
}

/* As DynReadRow, and keeps the places. The row is in the current memory context. */
static bool
read_placed_row(const Change *change, DynLogCopy *copy, TupleTableSlot *slot)
{
	DynLogKey place;

	while (DynLogCopyNext(copy, &place, slot))
	{
		DynLogKey written;

		/* Its padding goes to the file too. */
		memset(&written, 0, sizeof(written));
		written.log = place.log;
		written.start = place.start;
		written.weight = place.weight;
		BufFileWrite(change->places, &written, sizeof(written));
		if (!TTS_EMPTY(slot))
			return true;
	}
	return false;
}

/* Converts every row into a tuple store, which spills to a file past work_mem. */
static Tuplestorestate *
convert_rows(const Change *change, const DynTable *old, Snapshot snapshot,
			 DynLogCopy *copy)
{
	int natts = RelationGetNumberOfAttributes(change->rel);
	Tuplestorestate *rows = tuplestore_begin_heap(false, false, work_mem);
	EState *estate = CreateExecutorState();
	ExprContext *context = GetPerTupleExprContext(estate);
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	DynRowReader *reader = DynReadBegin(old, snapshot, DYN_NO_TIMESTAMP);
	ExprState **states = palloc(natts * sizeof(ExprState *));
	Datum *values = palloc0(natts * sizeof(Datum));
	bool *isnull = palloc(natts * sizeof(bool));

	context->ecxt_scantuple = MakeSingleTupleTableSlot(change->old_desc, &TTSOpsVirtual);
	context->ecxt_scantuple->tts_tableOid = RelationGetRelid(change->rel);
	for (int i = 0; i < natts; i++)
		states[i] = ExecInitExpr(change->values[i], NULL);

	MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	while (copy != NULL ? read_placed_row(change, copy, context->ecxt_scantuple)
						: DynReadRow(reader, context->ecxt_scantuple))
	{
		for (int i = 0; i < natts; i++)
		{
			isnull[i] = true;
			if (states[i] != NULL)
				values[i] = ExecEvalExpr(states[i], context, &isnull[i]);
		}
		tuplestore_putvalues(rows, RelationGetDescr(change->rel), values, isnull);
		ResetExprContext(context);
	}

	DynReadEnd(reader);
	MemoryContextSwitchTo(caller);
	FreeExecutorState(estate);
	return rows;
}

static void
rewrite_table(Change *change, const DynSchema *old_schema)
{
	Oid relid = RelationGetRelid(change->rel);
	Oid storage_id = DynStorageOfTable(relid);
	DynTable old = {
		.rel = change->rel, .schema = old_schema, .options = change->watch->options};
	Tuplestorestate *rows;
	const DynManifest *layout;
	DynLogCopy *copy = NULL;
	Snapshot snapshot;
	Relation storage;

	DynCheckResettable(change->rel);
	find_composite_type_dependencies(change->rel->rd_rel->reltype, change->rel, NULL);

	old.storage = table_open(storage_id, AccessExclusiveLock);
	snapshot = RegisterSnapshot(GetLatestSnapshot());
	if (OidIsValid(DynQueueFileOfTable(relid)) && !DynHasKey(relid))
	{
		copy = DynLogCopyBegin(&old, snapshot, DYN_NO_TIMESTAMP);
		change->places = BufFileCreateTemp(false);
	}
	rows = convert_rows(change, &old, snapshot, copy);
	if (copy != NULL)
		DynLogCopyEnd(copy);
	UnregisterSnapshot(snapshot);
	layout = change->keeps_pivots ? DynSaveLayout(old.storage) : NULL;
	table_close(old.storage, NoLock);

	DynResetStorage(change->rel);
	DynRestoreLayout(change->rel, layout);
	DynRestartLogs(change->rel, copy != NULL ? DynLogCopyStarts(copy) : NULL);
	DynLoadStore(change->rel, rows, change->places);
	if (copy != NULL)
		BufFileClose(change->places);

	storage = table_open(storage_id, NoLock);
	DynDiscardHistory(storage);
	table_close(storage, NoLock);
}

/* Records what old rows read as in the added columns. Returns those that are not null. */
static Bitmapset *
store_missing_values(const Change *change)
{
	Relation storage =
		table_open(DynStorageOfTable(RelationGetRelid(change->rel)), NoLock);
	Bitmapset *filled = NULL;

	for (int i = change->old_desc->natts; i < RelationGetNumberOfAttributes(change->rel);
		 i++)
	{
		const Const *value;

		if (change->values[i] == NULL)
			continue;
		value = (const Const *) evaluate_expr(
			change->values[i], exprType((Node *) change->values[i]), -1, InvalidOid);
		if (value->constisnull)
			continue;

		StoreAttrMissingVal(storage, (AttrNumber) (i + 1), value->constvalue);
		CacheInvalidateRelcache(change->rel);
		CommandCounterIncrement();
		filled = bms_add_member(filled, i + 1);
	}

	table_close(storage, NoLock);
	return filled;
}

static bool
is_known_to_hold(const DynCheck *check, const Change *change, const Bitmapset *filled)
{
	ListCell *cell;

	if (check->kind == DYN_CHECK_NOT_NULL &&
		bms_is_member(get_attnum(RelationGetRelid(change->rel), check->name), filled))
		return true;

	foreach (cell, change->watch->checks)
	{
		const DynCheck *known = lfirst(cell);

		if (equal(known->expr, check->expr) ||
			(check->kind == DYN_CHECK_NOT_NULL && known->kind == DYN_CHECK_NOT_NULL &&
			 strcmp(known->name, check->name) == 0 &&
			 get_attnum(RelationGetRelid(change->rel), check->name) <=
				 change->old_desc->natts))
			return true;
	}
	return false;
}

static void
change_in_place(const Change *change)
{
	List *unproven = NIL;
	Bitmapset *filled;
	ListCell *cell;

	DynMirrorColumns(change->rel);
	filled = store_missing_values(change);

	foreach (cell, DynListChecks(change->rel))
	{
		if (!is_known_to_hold(lfirst(cell), change, filled))
			unproven = lappend(unproven, lfirst(cell));
	}
	DynValidateRows(change->rel, unproven);
}

/* The options cannot tell: those that led to patches may have been dropped since. */
static bool
has_patches(const DynWatch *watch)
{
	Relation storage = table_open(DynStorageOfTable(watch->relid), AccessExclusiveLock);
	DynTablet *tablet = DynTabletOpen(storage, &watch->options);
	bool found = false;

	DynFlushAll(tablet);
	DynBeforeStorageMove(storage);
	DynStorageRefresh(&tablet->storage);
	for (int i = 0; i < tablet->storage.manifest->nchunks; i++)
		found |= tablet->storage.manifest->chunks[i].patches > 0;
	table_close(storage, NoLock);
	return found;
}

static void
reconcile_table(const DynWatch *watch, Relation rel)
{
	Relation storage = table_open(DynStorageOfTable(watch->relid), AccessShareLock);
	Change change = {.watch = watch, .rel = rel, .rewrite = watch->must_rewrite};
	DynSchema *old_schema;

	change.old_desc = CreateTupleDescCopyConstr(RelationGetDescr(storage));
	table_close(storage, NoLock);
	old_schema = DynBuildSchema(RelationGetRelationName(rel), change.old_desc,
								watch->nkeys, watch->keys);
	DynResolveLogColumns(old_schema);

	DynCheckKeyColumns(rel);
	change.keeps_pivots = !key_changed(&change, old_schema);
	change.rewrite |= !change.keeps_pivots;
	plan_columns(&change);

	if (change.rewrite || (change.outdates_patches && has_patches(watch)))
		rewrite_table(&change, old_schema);
	else
		change_in_place(&change);
	DynMirrorIdentity(rel);
	DynCheckOrdered(rel);
	DynCheckBloomFilters(rel, !watch->lists_bloom_filters);
	DynCheckLayout(watch, rel);
	DynReindexForExpiry(watch, rel);
	DynEnterState(rel);
}

void
DynReconcile(List *watches)
{
	ListCell *cell;

	foreach (cell, watches)
	{
		const DynWatch *watch = lfirst(cell);
		Relation rel;

		/* An event trigger may have dropped it. */
		CommandCounterIncrement();
		rel = try_relation_open(watch->relid, NoLock);
		if (rel == NULL)
			continue;
		reconcile_table(watch, rel);
		relation_close(rel, NoLock);
	}
}
