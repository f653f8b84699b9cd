/*
 * snapshot.h
 *	  Named snapshots: the rows of dyntable.snapshot_catalog.
 *
 * Each function takes the OID of a foreign table. Whoever adds or removes a
 * snapshot holds at least ShareUpdateExclusiveLock on it.
 */
#ifndef DYN_SNAPSHOT_H
#define DYN_SNAPSHOT_H

#include "src/runtime/types.h"

extern bool DynIsSnapshotCatalog(Oid relid);

/* These go by the latest committed state and our own changes, as catalog lookups do. */
extern DynTimestamp DynFindSnapshot(Oid table_id, const char *name); /* or none */
extern char *DynAnySnapshotName(Oid table_id);						 /* or NULL */

extern void DynAddSnapshot(Oid table_id, const char *name, DynTimestamp timestamp);

/* NULL removes all. Returns whether there was any. */
extern bool DynRemoveSnapshots(Oid table_id, const char *name);

/* Of those that may exist, committed or not; DYN_MAX_TIMESTAMP if there is none. */
extern DynTimestamp DynOldestSnapshot(Oid table_id);

/*
 * The least timestamp that a reader or a named snapshot needs, or DYN_MAX_TIMESTAMP.
 * To drop history, hold a job lock, take the closed timestamp, and only then ask.
 */
extern DynTimestamp DynOldestPinned(Oid table_id);

#endif /* DYN_SNAPSHOT_H */
