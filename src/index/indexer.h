/*
 * indexer.h
 *	  Keeps a table's indexes in step with what a statement does to its rows.
 */
#ifndef DYN_INDEXER_H
#define DYN_INDEXER_H

#include "executor/tuptable.h"

#include "src/txn/write.h"

typedef struct DynIndexer DynIndexer;

/* A state of a row. Without a slot, there is no row. */
typedef struct DynRowImage
{
	TupleTableSlot *slot;
	DynSlice key;
} DynRowImage;

#define DYN_NO_ROW ((DynRowImage){0})

/* What an insert gives way to, instead of failing. */
typedef struct DynArbiters
{
	bool key;
	bool all_indexes;
	List *indexes; /* OIDs */
} DynArbiters;

#define DYN_ALL_ARBITERS ((DynArbiters){.key = true, .all_indexes = true})

typedef enum DynInsertOutcome
{
	DYN_INSERTED,
	DYN_GAVE_WAY,	  /* to an arbiter; nothing is written */
	DYN_DUPLICATE_KEY /* the key is taken and is no arbiter: raise an error */
} DynInsertOutcome;

/*
 * Lives in the current memory context; NULL if the table has no index, which the next
 * three accept. It takes the table's writer, and that one's arguments.
 */
extern DynIndexer *DynIndexerBegin(const DynTable *table, DynWriter *rows,
								   Snapshot snapshot, CommandId command);
extern void DynIndexerEnd(DynIndexer *indexer);

/* Follows a change of a row that is locked for writing. Raises 23505. */
extern void DynIndexChange(DynIndexer *indexer, DynRowImage old, DynRowImage new);

/* Returns whether any index is among them. If none is, the next two are not needed. */
extern bool DynSetArbiters(DynIndexer *indexer, const DynArbiters *arbiters);

/*
 * Inserts a row and its entries. On DYN_GAVE_WAY it
 * fills *existing, unless that is NULL, with the row in the way, which it does not lock.
 */
extern DynInsertOutcome DynInsertArbitrated(DynIndexer *indexer, DynRow row,
											TupleTableSlot *slot, DynLatestRow *existing);

/* Locks the row that the last insert gave way to. False if it is no longer in the way. */
extern bool DynLockArbitrated(DynIndexer *indexer, LockTupleMode mode,
							  DynLatestRow *existing);

#endif /* DYN_INDEXER_H */
