/*
 * table.h
 *	  An open dynamic table: the foreign table, its storage relation and its schema.
 */
#ifndef DYN_TABLE_H
#define DYN_TABLE_H

#include "utils/rel.h"

#include "src/table/column_options.h"
#include "src/table/schema.h"
#include "src/tablet/options.h"

/* The access method of storage relations. */
#define DYN_STORAGE_METHOD "dyntable_storage"

typedef struct DynTable
{
	Relation rel;				 /* the foreign table; the caller keeps it open */
	Relation storage;			 /* the relation that holds its pages */
	const DynSchema *schema;	 /* stays as it is until DynTableClose */
	const DynGrouping *grouping; /* likewise; see DynBuildGrouping */
	DynTabletOptions options;

	/* What scans and writers obey. DDL and dumps set it to DYN_MOUNTED. */
	DynState enforced_state;
} DynTable;

/*
 * Locks the storage relation until the transaction ends: AccessShareLock to
 * read, RowExclusiveLock to write. Checks no privilege.
 */
extern DynTable *DynTableOpen(Relation rel, LOCKMODE storage_lock);
extern void DynTableClose(DynTable *table);

/* These take no lock, and accept any OID, also where the extension is absent. */
extern bool DynIsDynamicTable(Oid relid);
extern Oid DynStorageOfTable(Oid relid);	  /* InvalidOid if none */
extern Oid DynTableOfStorage(Oid storage_id); /* InvalidOid if none */
extern bool DynIsDynamicServer(Oid server_id);

/* A queue's second storage relation; see queue_file.h. DynTableOfStorage takes it too. */
extern Oid DynQueueFileOfTable(Oid relid); /* InvalidOid if none */
extern bool DynIsQueueFile(Oid relid);

/* The OIDs of this database's dynamic tables. */
extern List *DynListTables(void);

/*
 * Finds the key's columns in the catalogs as they are now, even in the middle of
 * an ALTER, and returns their number. Raises an error if one does not exist.
 */
extern int DynResolveKey(Relation rel, AttrNumber *attnums);

extern bool DynHasKey(Oid relid);

/* Reads the options without locking the foreign table. False if it is gone. */
extern bool DynReadTabletOptions(Oid relid, DynTabletOptions *options);

#endif /* DYN_TABLE_H */
