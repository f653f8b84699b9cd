/*
 * snapshot.c
 *	  Named snapshots: the rows of dyntable.snapshot_catalog.
 *
 * A heap table makes them transactional. Its rows mean nothing in another
 * cluster, so they are kept from dumps and from logical replication.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "src/runtime/clock.h"
#include "src/runtime/own_relation.h"
#include "src/tablet/snapshot.h"

#define CATALOG_NAME "snapshot_catalog"
#define INDEX_NAME "snapshot_catalog_pkey"

/* A row's layout. The index is on the first two columns. */
typedef struct Row
{
	Oid table_id;
	NameData name;
	int64 timestamp;
} Row;

typedef struct CatalogScan
{
	Relation catalog;
	SysScanDesc rows;
	HeapTuple tuple;
	NameData name;
} CatalogScan;

bool
DynIsSnapshotCatalog(Oid relid)
{
	return OidIsValid(relid) && relid == DynFindOwnRelation(CATALOG_NAME);
}

static void
begin_scan(CatalogScan *scan, LOCKMODE lock_mode, Snapshot snapshot, Oid table_id,
		   const char *name)
{
	ScanKeyData keys[2];

	ScanKeyInit(&keys[0], 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(table_id));
	if (name != NULL)
	{
		namestrcpy(&scan->name, name);
		ScanKeyInit(&keys[1], 2, BTEqualStrategyNumber, F_NAMEEQ,
					NameGetDatum(&scan->name));
	}
	scan->catalog = table_open(DynRequireOwnRelation(CATALOG_NAME), lock_mode);
	scan->rows = systable_beginscan(scan->catalog, DynRequireOwnRelation(INDEX_NAME),
									true, snapshot, name != NULL ? 2 : 1, keys);
}

static const Row *
next_row(CatalogScan *scan)
{
	scan->tuple = systable_getnext(scan->rows);
	return scan->tuple != NULL ? (const Row *) GETSTRUCT(scan->tuple) : NULL;
}

static void
end_scan(CatalogScan *scan, LOCKMODE lock_mode)
{
	systable_endscan(scan->rows);
	table_close(scan->catalog, lock_mode);
}

static bool
find_row(Oid table_id, const char *name, Row *found)
{
	CatalogScan scan;
	const Row *row;

	begin_scan(&scan, AccessShareLock, SnapshotSelf, table_id, name);
	row = next_row(&scan);
	if (row != NULL)
		*found = *row;
	end_scan(&scan, AccessShareLock);
	return row != NULL;
}

DynTimestamp
DynFindSnapshot(Oid table_id, const char *name)
{
	Row row;

	return strlen(name) < NAMEDATALEN && find_row(table_id, name, &row)
			   ? (DynTimestamp) row.timestamp
			   : DYN_NO_TIMESTAMP;
}

char *
DynAnySnapshotName(Oid table_id)
{
	Row row;

	return find_row(table_id, NULL, &row) ? pstrdup(NameStr(row.name)) : NULL;
}

void
DynAddSnapshot(Oid table_id, const char *name, DynTimestamp timestamp)
{
	Relation catalog = table_open(DynRequireOwnRelation(CATALOG_NAME), RowExclusiveLock);
	Relation index = index_open(DynRequireOwnRelation(INDEX_NAME), RowExclusiveLock);
	NameData padded;
	Datum values[] = {ObjectIdGetDatum(table_id), NameGetDatum(&padded),
					  Int64GetDatum((int64) timestamp)};
	bool isnull[lengthof(values)] = {0};
	HeapTuple tuple;

	namestrcpy(&padded, name);
	tuple = heap_form_tuple(RelationGetDescr(catalog), values, isnull);
	heap_insert(catalog, tuple, GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL, NULL);
	(void) index_insert(index, values, isnull, &tuple->t_self, catalog, UNIQUE_CHECK_YES,
						false, BuildIndexInfo(index));
	index_close(index, NoLock);
	table_close(catalog, NoLock);
	CommandCounterIncrement();
}

bool
DynRemoveSnapshots(Oid table_id, const char *name)
{
	CatalogScan scan;
	bool found = false;

	/* DROP EXTENSION may take the catalog before the tables. */
	if (name == NULL ? !OidIsValid(DynFindOwnRelation(INDEX_NAME))
					 : strlen(name) >= NAMEDATALEN)
		return false;

	begin_scan(&scan, RowExclusiveLock, SnapshotSelf, table_id, name);
	while (next_row(&scan) != NULL)
	{
		simple_heap_delete(scan.catalog, &scan.tuple->t_self);
		found = true;
	}
	end_scan(&scan, found ? NoLock : RowExclusiveLock);
	return found;
}

/* From its creation until its removal has committed, whoever is doing either. */
static bool
may_exist(const CatalogScan *scan)
{
	Buffer buffer = ((BufferHeapTupleTableSlot *) scan->rows->slot)->buffer;
	TransactionId dead_after;
	HTSV_Result state;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	state = HeapTupleSatisfiesVacuumHorizon(scan->tuple, buffer, &dead_after);
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	return state != HEAPTUPLE_DEAD && state != HEAPTUPLE_RECENTLY_DEAD;
}

DynTimestamp
DynOldestSnapshot(Oid table_id)
{
	DynTimestamp oldest = DYN_MAX_TIMESTAMP;
	CatalogScan scan;
	const Row *row;

	begin_scan(&scan, AccessShareLock, SnapshotAny, table_id, NULL);
	while ((row = next_row(&scan)) != NULL)
	{
		if (may_exist(&scan))
			oldest = Min(oldest, (DynTimestamp) row->timestamp);
	}
	end_scan(&scan, AccessShareLock);
	return oldest;
}

DynTimestamp
DynOldestPinned(Oid table_id)
{
	/* First, because a snapshot's creator is a reader until its row is there. */
	DynTimestamp read = DynClockOldestRead();
	DynTimestamp snapshot = DynOldestSnapshot(table_id);

	return Min(read, snapshot);
}
