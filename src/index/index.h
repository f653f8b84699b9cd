/*
 * index.h
 *	  An open secondary index of a dynamic table.
 *
 * An index is an index relation on the table's storage relation, with an access
 * method of ours. Core keeps its definition; its file is a tablet like the table's
 * own, whose rows are the entries. entry.h says what they hold.
 */
#ifndef DYN_INDEX_H
#define DYN_INDEX_H

#include "nodes/bitmapset.h"
#include "nodes/primnodes.h"
#include "utils/snapshot.h"

#include "src/runtime/types.h"
#include "src/table/table.h"

#define DYN_MAX_STORED_COLUMNS (DYN_MAX_KEY_COLUMNS + INDEX_MAX_KEYS)

typedef struct DynIndexColumn
{
	/* Its attnum is 0 for an expression. In an unfolding index it is the element. */
	DynKeyColumn key;
	Expr *expr; /* a Var or an expression over the table's row, with varno 1 */
	bool descending;
	bool nulls_first;
} DynIndexColumn;

typedef struct DynIndex
{
	const DynTable *table;

	/* For DynScanBegin and its like: the index relation, with no schema. */
	DynTable entries;

	int ncolumns; /* not counting INCLUDE */
	DynIndexColumn *columns;
	List *predicate; /* implicitly ANDed, with varno 1 */
	bool is_unique;
	bool nulls_not_distinct;

	/* Its one column is an array, with an entry for each distinct non-null element. */
	bool unfolds;

	/* The attnums of the table's columns that DynDecodeEntry gives back. */
	Bitmapset *covered;

	/* Those of them that no key gives back exactly, and so are in an entry's value. */
	const DynSchema *stored; /* NULL if there are none */
	AttrNumber *stored_attnums;
} DynIndex;

typedef enum DynIndexState
{
	DYN_INDEX_LIVE, /* writes must maintain it */
	DYN_INDEX_VALID /* and it is complete, so queries may use it */
} DynIndexState;

/*
 * Opens an index in the current memory context, and locks it until the transaction
 * ends: AccessShareLock to read, RowExclusiveLock to write. Plans that use it are
 * invalidated through its own OID, and through the table's when indexes come and go.
 */
extern DynIndex *DynIndexOpen(const DynTable *table, Oid index_id, LOCKMODE lock_mode);
extern void DynIndexClose(DynIndex *index);

/* The same for each of the table's indexes that has reached "state", in OID order. */
extern List *DynOpenIndexes(const DynTable *table, DynIndexState state,
							LOCKMODE lock_mode);
extern void DynCloseIndexes(List *indexes);

/* Has it any that is live? */
extern bool DynHasIndexes(const DynTable *table);

/*
 * Has the index all that the table has, as of "timestamp" or, if that is
 * DYN_NO_TIMESTAMP, under the snapshot? It knows nothing from before it was built.
 * The answer can change within a transaction, so ask for each execution.
 */
extern bool DynIndexCanAnswer(const DynIndex *index, Snapshot snapshot,
							  DynTimestamp timestamp);

static inline Oid
DynIndexId(const DynIndex *index)
{
	return RelationGetRelid(index->entries.storage);
}

static inline const char *
DynIndexName(const DynIndex *index)
{
	return RelationGetRelationName(index->entries.storage);
}

#endif /* DYN_INDEX_H */
