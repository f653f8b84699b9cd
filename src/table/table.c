/*
 * table.c
 *	  Opens dynamic tables, through a per-backend cache of their definitions.
 *
 * A storage relation depends internally on its foreign table, and repeats its
 * columns under the same numbers. Its descriptor says how the stored rows are
 * encoded, and keeps the missing values that core keeps for no foreign table.
 * Whoever changes a storage relation's columns invalidates the foreign table.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_foreign_data_wrapper.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_foreign_table.h"
#include "commands/defrem.h"
#include "common/string.h"
#include "utils/fmgroids.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "src/storage/page.h"
#include "src/table/log_row.h"
#include "src/table/options.h"
#include "src/table/shape.h"
#include "src/table/table.h"
#include "src/table/ttl.h"

#define HANDLER_NAME "dyntable_fdw_handler"

/* Lives, with all that it points to, in a memory context of its own. */
typedef struct Definition
{
	const DynSchema *schema;
	const DynGrouping *grouping;
	DynTabletOptions options;
	TransactionId options_xmin;
} Definition;

typedef struct CacheEntry
{
	Oid relid;
	bool dynamic;
	Oid storage_id;
	Oid queue_id;
	Definition *definition; /* NULL until the table is opened */
} CacheEntry;

static HTAB *cache = NULL;

/* Tells a reader of the catalogs that what it read may be stale already. */
static uint64 invalidation_count = 0;

/*
 * Open tables may still point to the definition, so it outlasts the transaction's
 * work.
 */
static void
retire_definition(Definition *definition)
{
	MemoryContext context = GetMemoryChunkContext(definition);

	if (TopTransactionContext != NULL)
		MemoryContextSetParent(context, TopTransactionContext);
	else
		MemoryContextDelete(context);
}

static void
remove_entry(CacheEntry *entry)
{
	if (entry->definition != NULL)
		retire_definition(entry->definition);
	hash_search(cache, &entry->relid, HASH_REMOVE, NULL);
}

static void
invalidate_relation(Datum arg, Oid relid)
{
	HASH_SEQ_STATUS status;
	CacheEntry *entry;

	invalidation_count++;
	if (OidIsValid(relid))
	{
		entry = hash_search(cache, &relid, HASH_FIND, NULL);
		if (entry != NULL)
			remove_entry(entry);
		return;
	}

	hash_seq_init(&status, cache);
	while ((entry = hash_seq_search(&status)) != NULL)
		remove_entry(entry);
}

static void
create_cache(void)
{
	HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(CacheEntry)};

	cache = hash_create("dyntable definitions", 64, &control, HASH_ELEM | HASH_BLOBS);
	CacheRegisterRelcacheCallback(invalidate_relation, (Datum) 0);
}

static bool
has_storage_method(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Oid method;

	if (!HeapTupleIsValid(tuple))
		return false;
	method = ((Form_pg_class) GETSTRUCT(tuple))->relam;
	ReleaseSysCache(tuple);
	return OidIsValid(method) && method == get_table_am_oid(DYN_STORAGE_METHOD, true);
}

bool
DynIsQueueFile(Oid relid)
{
	const char *name = has_storage_method(relid) ? get_rel_name(relid) : NULL;

	return name != NULL && pg_str_endswith(name, DYN_QUEUE_SUFFIX);
}

/* Follows the dependencies between a foreign table and its relations, from either end. */
static List *
find_partners(Oid relid, bool from_storage)
{
	Relation catalog = table_open(DependRelationId, AccessShareLock);
	List *partners = NIL;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0],
				from_storage ? Anum_pg_depend_classid : Anum_pg_depend_refclassid,
				BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(RelationRelationId));
	ScanKeyInit(&keys[1], from_storage ? Anum_pg_depend_objid : Anum_pg_depend_refobjid,
				BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	scan = systable_beginscan(
		catalog, from_storage ? DependDependerIndexId : DependReferenceIndexId, true,
		NULL, lengthof(keys), keys);

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_depend link = (Form_pg_depend) GETSTRUCT(tuple);

		if (link->deptype == DEPENDENCY_INTERNAL && link->classid == RelationRelationId &&
			link->refclassid == RelationRelationId && has_storage_method(link->objid))
			partners = lappend_oid(partners, from_storage ? link->refobjid : link->objid);
	}

	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return partners;
}

/*
 * An OID column of a row that is cached under an OID, or InvalidOid if there is no
 * row.
 */
static Oid
cached_oid(int cache_id, Oid key, AttrNumber column)
{
	return GetSysCacheOid1(cache_id, column, ObjectIdGetDatum(key));
}

bool
DynIsDynamicServer(Oid server_id)
{
	Oid wrapper = cached_oid(FOREIGNSERVEROID, server_id, Anum_pg_foreign_server_srvfdw);
	Oid handler = cached_oid(FOREIGNDATAWRAPPEROID, wrapper,
							 Anum_pg_foreign_data_wrapper_fdwhandler);
	const char *name = get_func_name(handler);

	return name != NULL && strcmp(name, HANDLER_NAME) == 0;
}

/* NULL for anything but a foreign table. The entry lasts until the next invalidation. */
static CacheEntry *
find_entry(Oid relid)
{
	CacheEntry fresh = {.relid = relid};
	CacheEntry *entry;
	uint64 count;

	if (unlikely(cache == NULL))
		create_cache();
	entry = hash_search(cache, &relid, HASH_FIND, NULL);
	if (likely(entry != NULL))
		return entry;

	do
	{
		Oid server_id;
		ListCell *cell;

		count = invalidation_count;
		server_id = cached_oid(FOREIGNTABLEREL, relid, Anum_pg_foreign_table_ftserver);
		if (!OidIsValid(server_id))
			return NULL;
		fresh.dynamic = DynIsDynamicServer(server_id);
		fresh.storage_id = fresh.queue_id = InvalidOid;
		foreach (cell, fresh.dynamic ? find_partners(relid, false) : NIL)
		{
			if (DynIsQueueFile(lfirst_oid(cell)))
				fresh.queue_id = lfirst_oid(cell);
			else
				fresh.storage_id = lfirst_oid(cell);
		}
	} while (count != invalidation_count);

	entry = hash_search(cache, &relid, HASH_ENTER, NULL);
	*entry = fresh;
	return entry;
}

bool
DynIsDynamicTable(Oid relid)
{
	const CacheEntry *entry = find_entry(relid);

	return entry != NULL && entry->dynamic;
}

Oid
DynStorageOfTable(Oid relid)
{
	const CacheEntry *entry = find_entry(relid);

	return entry != NULL ? entry->storage_id : InvalidOid;
}

Oid
DynQueueFileOfTable(Oid relid)
{
	const CacheEntry *entry = find_entry(relid);

	return entry != NULL ? entry->queue_id : InvalidOid;
}

Oid
DynTableOfStorage(Oid storage_id)
{
	List *tables = has_storage_method(storage_id) ? find_partners(storage_id, true) : NIL;

	return tables != NIL ? linitial_oid(tables) : InvalidOid;
}

List *
DynListTables(void)
{
	Relation catalog = table_open(ForeignTableRelationId, AccessShareLock);
	SysScanDesc scan =
		systable_beginscan(catalog, ForeignTableRelidIndexId, true, NULL, 0, NULL);
	List *relids = NIL;
	HeapTuple tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_foreign_table table = (Form_pg_foreign_table) GETSTRUCT(tuple);

		if (DynIsDynamicServer(table->ftserver))
			relids = lappend_oid(relids, table->ftrelid);
	}

	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return relids;
}

/*
 * Returns the transaction that wrote the options, or InvalidTransactionId if they are
 * gone.
 */
static TransactionId
read_options(Oid relid, DynTableOptions *options)
{
	HeapTuple tuple = SearchSysCache1(FOREIGNTABLEREL, ObjectIdGetDatum(relid));
	TransactionId xmin;
	Datum array;
	bool isnull;

	if (!HeapTupleIsValid(tuple))
	{
		DynParseOptions(NIL, options);
		return InvalidTransactionId;
	}

	xmin = HeapTupleHeaderGetXmin(tuple->t_data);
	array =
		SysCacheGetAttr(FOREIGNTABLEREL, tuple, Anum_pg_foreign_table_ftoptions, &isnull);
	DynParseOptions(isnull ? NIL : untransformRelOptions(array), options);
	options->tablet.table_id = relid;
	options->tablet.uncommitted = TransactionIdIsCurrentTransactionId(xmin);
	ReleaseSysCache(tuple);
	return xmin;
}

static int
find_key_columns(Relation rel, List *names, AttrNumber *attnums)
{
	ListCell *cell;

	foreach (cell, names)
	{
		const char *name = strVal(lfirst(cell));
		AttrNumber attnum = get_attnum(RelationGetRelid(rel), name);

		if (attnum <= 0)
			ereport(ERROR,
					(errcode(ERRCODE_UNDEFINED_COLUMN),
					 errmsg("key column \"%s\" of dynamic table \"%s\" does not exist",
							name, RelationGetRelationName(rel))));
		attnums[foreach_current_index(cell)] = attnum;
	}
	return list_length(names);
}

/* The storage relation has the table's columns, and a lock on it keeps them. */
bool
DynReadTabletOptions(Oid relid, DynTabletOptions *options)
{
	AttrNumber key[DYN_MAX_KEY_COLUMNS];
	DynTableOptions all;
	const DynSchema *schema;
	MemoryContext caller;
	Relation storage;
	int nkeys;

	if (!TransactionIdIsValid(read_options(relid, &all)))
		return false;

	storage = table_open(DynStorageOfTable(relid), AccessShareLock);
	nkeys = find_key_columns(storage, all.key, key);
	caller = MemoryContextSwitchTo(TopTransactionContext);
	schema =
		DynBuildSchema(get_rel_name(relid),
					   CreateTupleDescCopyConstr(RelationGetDescr(storage)), nkeys, key);
	DynResolveExpiry(&all, schema);
	DynResolveShape(&all, schema, relid);
	MemoryContextSwitchTo(caller);
	table_close(storage, NoLock);
	*options = all.tablet;
	return true;
}

int
DynResolveKey(Relation rel, AttrNumber *attnums)
{
	DynTableOptions options;

	read_options(RelationGetRelid(rel), &options);
	return find_key_columns(rel, options.key, attnums);
}

bool
DynHasKey(Oid relid)
{
	DynTableOptions options;

	read_options(relid, &options);
	return options.key != NIL;
}

/* Between core's part of a CREATE or ALTER and ours, event triggers can run queries. */
static void
reject_unfinished_table(Relation rel)
{
	ereport(ERROR, (errcode(ERRCODE_OBJECT_IN_USE),
					errmsg("cannot use dynamic table \"%s\" until the command that is "
						   "defining it has finished",
						   RelationGetRelationName(rel))));
}

static bool
columns_agree(TupleDesc declared, TupleDesc stored)
{
	if (declared->natts != stored->natts)
		return false;

	for (int i = 0; i < declared->natts; i++)
	{
		const FormData_pg_attribute *left = TupleDescAttr(declared, i);
		const FormData_pg_attribute *right = TupleDescAttr(stored, i);

		if (!left->attisdropped &&
			(left->atttypid != right->atttypid || left->atttypmod != right->atttypmod))
			return false;
	}
	return true;
}

/* The stored columns, with their missing values; virtual ones are marked as such. */
static TupleDesc
describe_rows(Relation rel, Relation storage)
{
	TupleDesc desc = CreateTupleDescCopyConstr(RelationGetDescr(storage));

	for (int i = 0; i < desc->natts; i++)
		TupleDescAttr(desc, i)->attgenerated =
			TupleDescAttr(RelationGetDescr(rel), i)->attgenerated;
	return desc;
}

/* The new context belongs to the caller's until the definition is cached. */
static Definition *
build_definition(Relation rel, Relation storage)
{
	AttrNumber key[DYN_MAX_KEY_COLUMNS];
	DynTableOptions options;
	TransactionId xmin;
	Definition *definition;
	DynSchema *schema;
	MemoryContext caller;
	int nkeys;

	if (!columns_agree(RelationGetDescr(rel), RelationGetDescr(storage)))
		reject_unfinished_table(rel);
	nkeys = DynResolveKey(rel, key);
	xmin = read_options(RelationGetRelid(rel), &options);

	caller = MemoryContextSwitchTo(AllocSetContextCreate(
		CurrentMemoryContext, "dyntable definition", ALLOCSET_SMALL_SIZES));
	definition = palloc(sizeof(Definition));
	definition->options_xmin = xmin;
	schema = DynBuildSchema(RelationGetRelationName(rel), describe_rows(rel, storage),
							nkeys, key);
	schema->table_id = RelationGetRelid(rel);
	DynResolveLogColumns(schema);
	definition->schema = schema;
	definition->grouping = DynBuildGrouping(rel, definition->schema);
	DynResolveExpiry(&options, definition->schema);
	DynResolveShape(&options, definition->schema, RelationGetRelid(rel));
	definition->options = options.tablet;
	MemoryContextSwitchTo(caller);
	return definition;
}

static const Definition *
find_definition(Relation rel, Relation storage)
{
	CacheEntry *entry = find_entry(RelationGetRelid(rel));
	Definition *definition = entry->definition;

	if (likely(definition != NULL))
		return definition;

	/*
	 * Our lock on the foreign table keeps the definition true, but not the entry in
	 * place.
	 */
	definition = build_definition(rel, storage);
	entry = find_entry(RelationGetRelid(rel));
	entry->definition = definition;
	MemoryContextSetParent(GetMemoryChunkContext(definition), CacheMemoryContext);
	return definition;
}

DynTable *
DynTableOpen(Relation rel, LOCKMODE storage_lock)
{
	Oid storage_id = DynStorageOfTable(RelationGetRelid(rel));
	const Definition *definition;
	DynTable *table;

	if (unlikely(!OidIsValid(storage_id)))
	{
		if (DynIsDynamicTable(RelationGetRelid(rel)))
			reject_unfinished_table(rel);
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE),
				 errmsg("\"%s\" is not a dynamic table", RelationGetRelationName(rel))));
	}

	table = palloc(sizeof(DynTable));
	table->rel = rel;
	table->storage = table_open(storage_id, storage_lock);

	definition = find_definition(rel, table->storage);
	table->schema = definition->schema;
	table->grouping = definition->grouping;
	table->options = definition->options;
	table->enforced_state = table->options.state;
	table->options.uncommitted =
		TransactionIdIsCurrentTransactionId(definition->options_xmin);
	return table;
}

void
DynTableClose(DynTable *table)
{
	table_close(table->storage, NoLock);
	pfree(table);
}
