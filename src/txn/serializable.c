/*
 * serializable.c
 *	  Predicate locks and write conflicts for SERIALIZABLE transactions.
 *
 * A key is locked as the "page" of the storage relation that its hash names,
 * which covers it whether or not it exists. A range locks the whole relation.
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/predicate.h"

#include "src/chunk/filter.h"
#include "src/txn/serializable.h"

static BlockNumber
page_of(uint64 hash)
{
	return (BlockNumber) (hash % InvalidBlockNumber);
}

void
DynPredicateLockKey(const DynView *view, uint64 hash)
{
	if (view->is_serializable)
		PredicateLockPage(view->rel, page_of(hash), view->snapshot);
}

void
DynPredicateLockTable(const DynView *view)
{
	if (view->is_serializable)
		PredicateLockRelation(view->rel, view->snapshot);
}

void
DynCheckWrite(const DynTablet *tablet, DynSlice key)
{
	if (IsolationIsSerializable())
		CheckForSerializableConflictIn(tablet->storage.rel, NULL,
									   page_of(DynHashKey(key)));
}

void
DynCheckPublishedWrites(const DynTablet *tablet)
{
	DynMemCursor cursor;
	const DynMemEntry *entry;

	if (!IsolationIsSerializable())
		return;

	cursor = DynMemtableSeek(tablet->own_writes, DynMakeSlice(NULL, 0), false);
	while ((entry = DynMemtableStep(&cursor, false)) != NULL)
	{
		const DynMemVersion *version = entry->newest;

		while (version != NULL && DynTagKind(version->tag) == DYN_VERSION_LOCK)
			version = version->older;
		if (version != NULL)
			DynCheckWrite(tablet, DynMemEntryKey(entry));
	}
}
