/*
 * layout.h
 *	  A sorted table's pivots through CREATE, TRUNCATE, rewrites and dumps.
 */
#ifndef DYN_LAYOUT_H
#define DYN_LAYOUT_H

#include "src/ddl/reconcile.h"
#include "src/storage/manifest.h"

/* Raises an error unless a sorted table can have this many tablets. */
extern void DynCheckTabletCount(const DynTable *table, int64 count);

/*
 * Parses pivots that are to cut the range, and checks them. Returns the number of those
 * that lie inside it.
 */
extern int DynReadPivots(const DynTable *table, Datum json, DynKeyRange range,
						 DynSlice **pivots);

/* Anybody can read a table's options, so this one is never stored. NULL if it is absent.
 */
extern const char *DynExtractPivots(List **options);

/* For a new table: by those pivots, or else by its tablet_count. */
extern void DynStartLayout(Relation rel, const char *pivot_keys);

/* Follows any ALTER. */
extern void DynCheckLayout(const DynWatch *watch, Relation rel);

/* These carry the tablets over DynResetStorage. A damaged manifest gives NULL. */
extern const DynManifest *DynSaveLayout(Relation storage);
extern void DynRestoreLayout(Relation rel, const DynManifest *layout);

/* The option that would make the table's tablets again, as SQL; NULL if none is needed.
 */
extern char *DynLayoutOption(Oid relid);

#endif /* DYN_LAYOUT_H */
