/*
 * expiry.c
 *	  What DDL must do for the expiry of rows.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "foreign/foreign.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "src/balancer/group.h"
#include "src/ddl/dump.h"
#include "src/ddl/expiry.h"
#include "src/index/build.h"
#include "src/runtime/clock.h"
#include "src/storage/lease.h"
#include "src/table/ttl.h"
#include "src/tablet/cleanup.h"
#include "src/tablet/expiry.h"
#include "src/tablet/job.h"

static void
record_rule(Oid file_id, const DynTabletOptions *options, DynTimestamp now)
{
	Relation rel = relation_open(file_id, NoLock);
	DynTablet *tablet = DynTabletOpen(rel, NULL);
	DynManifest *manifest;

	DynEnterJobContext();
	manifest = DynBeginEdit(&tablet->storage);
	DynRecordExpiryRule(manifest, options, now);
	DynCommitEdit(&tablet->storage, manifest);
	DynLeaveJobContext();

	/* Other work may be due under the new options. */
	DynTabletAttach(tablet);
	DynScheduleCompaction(tablet->ref, GetCurrentTimestamp() + DYN_CHUNK_REST);
	relation_close(rel, NoLock);
}

/*
 * Until we commit, nobody may remove a row that the old rule expires after its end.
 * The locks keep the jobs of others away, and the pin holds back our own.
 */
void
DynBeforeOptionsChange(const DynWatch *watch)
{
	Relation storage = table_open(DynStorageOfTable(watch->relid), ShareLock);
	List *files = lcons_oid(RelationGetRelid(storage), RelationGetIndexList(storage));
	DynTimestamp now;
	ListCell *cell;

	table_close(storage, NoLock);
	foreach (cell, files)
		LockRelationOid(lfirst_oid(cell), ShareLock);
	now = DynNewTimestamp();
	DynClockPinRead(now);
	foreach (cell, files)
		record_rule(lfirst_oid(cell), &watch->options, now);
}

/* An index made since this transaction's first change has not recorded the same rules. */
static bool
outdates_entries(const DynTabletOptions *old, const DynExpiryRule *rule)
{
	return old->expiry.is_set != rule->is_set || old->expiry.column != rule->column ||
		   (old->uncommitted && old->expiry.delay != rule->delay);
}

void
DynReindexForExpiry(const DynWatch *watch, Relation rel)
{
	DynTable *table = DynTableOpen(rel, AccessShareLock);
	List *indexes = outdates_entries(&watch->options, &table->options.expiry)
						? RelationGetIndexList(table->storage)
						: NIL;
	ListCell *cell;

	DynTableClose(table);
	foreach (cell, indexes)
		DynRebuildIndex(lfirst_oid(cell));
}

void
DynAdviseOnOptions(Oid relid)
{
	DynTableOptions options;

	DynParseOptions(GetForeignTable(relid)->options, &options);
	DynAdviseOnExpiry(&options, get_rel_name(relid));
	if (strcmp(options.balancer.group, DYN_DEFAULT_GROUP) != 0 && !DynIsRestoring() &&
		DynFindGroup(DynReadGroups(), options.balancer.group) == NULL)
		DynReportMissingGroup(options.balancer.group, get_rel_name(relid));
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
