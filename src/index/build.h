/*
 * build.h
 *	  Fills an index from its table.
 */
#ifndef DYN_BUILD_H
#define DYN_BUILD_H

#include "access/genam.h"

#include "src/index/index.h"

/* In pg_stat_progress_create_index. Core has the first for itself. */
#define DYN_BUILD_SCANNING 2
#define DYN_BUILD_WRITING 3

/* For an empty index whose table nobody else is writing. */
extern IndexBuildResult DynBuildIndex(const DynIndex *index);

/* For an index that every writer of the table maintains by now. */
extern void DynBuildIndexOnline(const DynIndex *index);

/* As REINDEX. */
extern void DynRebuildIndex(Oid index_id);

#endif /* DYN_BUILD_H */
