/*
 * trim.c
 *	  Removes the first rows of logs, as part of the current transaction.
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/predicate.h"

#include "src/tablet/log_edit.h"
#include "src/txn/trim.h"
#include "src/txn/write_set.h"

void
DynTrimLogs(const DynTable *table, const DynTrim *trims, int count)
{
	DynTablet *tablet = DynTabletOpen(table->storage, &table->options);
	DynWriteSet *set = DynGetWriteSet(tablet);

	DynEnterLevel();
	DynTabletAttach(tablet);
	if (!set->has_trims)
		DynSettleAfterTransaction(tablet->ref);
	set->has_trims = true;
	DynAddTrims(tablet, trims, count);
	if (IsolationIsSerializable())
		CheckForSerializableConflictIn(table->storage, NULL, InvalidBlockNumber);
	CommandCounterIncrement();
}
