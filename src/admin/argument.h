/*
 * argument.h
 *	  Opens the table that an SQL function was given.
 */
#ifndef DYN_ARGUMENT_H
#define DYN_ARGUMENT_H

#include "nodes/parsenodes.h"

#include "src/index/index.h"

extern void DynRequireDynamicTable(Oid relid);
extern void DynRequireSorted(const DynTable *table);
extern void DynRequireWritable(const char *function);

/* On the table; or else SELECT on every column, or INSERT on some. */
extern void DynRequirePrivilege(Oid relid, AclMode privilege);

/* Raises an error unless it is a dynamic table. The caller checks privileges. */
extern DynTable *DynOpenDynamicTable(Oid relid, LOCKMODE storage_lock);

/* Raises an error unless it is a dynamic table and the user owns it. */
extern DynTable *DynOpenOwnedTable(Oid relid, LOCKMODE storage_lock);

/* The same, with a stronger lock on the foreign table. */
extern DynTable *DynLockOwnedTable(Oid relid, LOCKMODE table_lock, LOCKMODE storage_lock);

/* May the user see the dynamic table in the views? False for any other OID. */
extern bool DynMayMonitor(Oid relid);

/* NULL if it is gone, or the user may not monitor it. */
extern DynTable *DynOpenMonitoredTable(Oid relid);

/* These close the foreign table too. The first keeps the locks. */
extern void DynCloseOwnedTable(DynTable *table);
extern void DynReleaseOwnedTable(DynTable *table, LOCKMODE storage_lock);
extern void DynCloseMonitoredTable(DynTable *table);

/* Needs SELECT on the columns of the key. */
extern bool DynMayReadKey(const DynTable *table);
extern bool DynMayReadKeyColumns(Oid relid, const DynSchema *schema);

/* A stored key may be that of a row long deleted, so SELECT alone is not enough. */
extern bool DynMaySeeKeys(const DynTable *table);

/* As for a table, and NULL for any other OID. */
extern DynIndex *DynOpenMonitoredIndex(Oid index_id);
extern void DynCloseMonitoredIndex(DynIndex *index);

#endif /* DYN_ARGUMENT_H */
