/*
 * missing_values.c
 *	  Keeps, through VACUUM FULL, what old rows read as in the columns added since.
 *
 * Core takes it that the copy has filled those columns in, and clears the catalog's
 * "missing values" as its last step. Our copy leaves the rows as they are. No hook runs
 * after that step, but the commit follows at once, so the values are put back there.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tupdesc_details.h"
#include "access/xact.h"
#include "catalog/heap.h"
#include "utils/inval.h"
#include "utils/memutils.h"

#include "src/ddl/missing_values.h"
#include "src/table/table.h"

/* VACUUM FULL copies one relation in a transaction, and has no subtransactions. */
static Oid copied_storage;
static TupleDesc copied_columns; /* NULL if there is nothing to put back */

void
DynKeepMissingValues(Relation storage)
{
	TupleDesc desc = RelationGetDescr(storage);
	MemoryContext caller;

	Assert(copied_columns == NULL);
	if (desc->constr == NULL || desc->constr->missing == NULL)
		return;
	caller = MemoryContextSwitchTo(TopTransactionContext);
	copied_storage = RelationGetRelid(storage);
	copied_columns = CreateTupleDescCopyConstr(desc);
	MemoryContextSwitchTo(caller);
}

static void
restore_missing_values(XactEvent event, void *arg)
{
	TupleDesc desc = copied_columns;
	Relation storage;

	copied_columns = NULL;
	if (desc == NULL || event != XACT_EVENT_PRE_COMMIT)
		return;

	CommandCounterIncrement();
	storage = table_open(copied_storage, NoLock);
	for (int i = 0; i < desc->natts; i++)
	{
		const AttrMissing *missing = &desc->constr->missing[i];

		if (missing->am_present && !TupleDescAttr(desc, i)->attisdropped)
			StoreAttrMissingVal(storage, (AttrNumber) (i + 1), missing->am_value);
	}
	table_close(storage, NoLock);
	CacheInvalidateRelcacheByRelid(DynTableOfStorage(copied_storage));
}

void
DynMissingValuesInit(void)
{
	RegisterXactCallback(restore_missing_values, NULL);
}
