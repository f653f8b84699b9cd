/*
 * expiry.c
 *	  What DDL must do for the expiry of rows.
 */
#include "postgres.h"

#include "access/table.h"
#include "foreign/foreign.h"
#include "utils/lsyscache.h"

#include "src/ddl/expiry.h"
#include "src/runtime/clock.h"
#include "src/storage/lease.h"
#include "src/table/ttl.h"
#include "src/tablet/expiry.h"
#include "src/tablet/job.h"
#include "src/txn/write_set.h"

/*
 * Until we commit, nobody may remove a row that the old rule expires after its end.
 * The lock keeps the jobs of others away, and the pin holds back our own.
 */
void
DynBeforeOptionsChange(const DynWatch *watch)
{
	Relation storage = table_open(DynStorageOfTable(watch->relid), ShareLock);
	DynTablet *tablet = DynTabletOpen(storage, NULL);
	DynTimestamp now = DynNewTimestamp();
	DynManifest *manifest;

	DynClockPinRead(now);
	DynEnterJobContext();
	manifest = DynBeginEdit(&tablet->storage);
	DynRecordExpiryRule(manifest, &watch->options, now);
	DynCommitEdit(&tablet->storage, manifest);
	DynLeaveJobContext();

	/* Other work may be due under the new options. */
	DynTabletAttach(tablet);
	DynSettleAfterTransaction(tablet->ref);
	table_close(storage, NoLock);
}

void
DynAdviseOnOptions(Oid relid)
{
	DynTableOptions options;

	DynParseOptions(GetForeignTable(relid)->options, &options);
	DynAdviseOnExpiry(&options, get_rel_name(relid));
}

void
DynRefuseIfTtlColumn(Oid relid, AttrNumber attnum)
{
	DynTableOptions options;

	DynParseOptions(GetForeignTable(relid)->options, &options);
	if (options.ttl_column != NULL && get_attnum(relid, options.ttl_column) == attnum)
		ereport(ERROR, (errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
						errmsg("cannot drop column \"%s\", which is the ttl_column of "
							   "dynamic table \"%s\"",
							   options.ttl_column, get_rel_name(relid)),
						errhint("Drop or change that option first.")));
}
