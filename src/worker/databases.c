/*
 * databases.c
 *	  Which database the launcher should have surveyed, or balanced, next.
 *
 * A database is new to the launcher after a start or a promotion, and when it has
 * just been copied from a template.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "nodes/pg_list.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "src/runtime/settings.h"
#include "src/runtime/survey.h"
#include "src/tablet/mount.h"
#include "src/worker/databases.h"

/* Whatever changes a tablet's load or size raises one of these. */
static const DynCounter activity_counters[] = {DYN_COUNT_LOOKUPS, DYN_COUNT_ROWS_READ,
											   DYN_COUNT_ROWS_WRITTEN, DYN_COUNT_FLUSHES,
											   DYN_COUNT_COMPACTIONS};

static List *known;
static List *unsurveyed;
static TimestampTz last_listing;

/* Those that refuse connections are left as they are, as template0 must be. */
static List *
list_databases(void)
{
	List *databases = NIL;
	Relation catalog;
	TableScanDesc scan;
	HeapTuple tuple;

	StartTransactionCommand();
	(void) GetTransactionSnapshot();
	catalog = table_open(DatabaseRelationId, AccessShareLock);
	scan = table_beginscan_catalog(catalog, 0, NULL);
	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

		if (database->datallowconn && database->datconnlimit != DATCONNLIMIT_INVALID_DB)
			databases = lappend_oid(databases, database->oid);
		MemoryContextSwitchTo(caller);
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	CommitTransactionCommand();
	MemoryContextSwitchTo(TopMemoryContext);

	list_sort(databases, list_oid_cmp);
	return databases;
}

static void
refresh_databases(void)
{
	List *databases = list_databases();
	bool forgets_all = DynTakeSurveyOverflow();
	int old = 0;
	ListCell *cell;

	foreach (cell, databases)
	{
		Oid database = lfirst_oid(cell);

		while (old < list_length(known) && list_nth_oid(known, old) < database)
			old++;
		if (forgets_all || old == list_length(known) ||
			list_nth_oid(known, old) != database)
			unsurveyed = list_append_unique_oid(unsurveyed, database);
	}
	list_free(known);
	known = databases;
	last_listing = GetCurrentTimestamp();
}

/* A database that has been dropped since it asked would make its visitor fail. */
static Oid
take_request(DynVisitKind kind, TimestampTz due)
{
	TimestampTz now = GetCurrentTimestamp();
	Oid database;

	while (OidIsValid(database = DynTakeVisitRequest(kind, due)))
	{
		if (last_listing < now)
			refresh_databases();
		if (list_member_oid(known, database))
			break;
	}
	return database;
}

Oid
DynChooseSurvey(void)
{
	TimestampTz now = GetCurrentTimestamp();
	Oid database;

	if (now < last_listing || now - last_listing >= DYN_SURVEY_DELAY)
		refresh_databases();

	if (unsurveyed != NIL)
	{
		database = llast_oid(unsurveyed);
		unsurveyed = list_delete_last(unsurveyed);
		return database;
	}

	return take_request(DYN_VISIT_SURVEY, now);
}

/* Requests each database in which the counters of a mount have changed. */
static void
request_active_databases(TimestampTz now)
{
	static uint64 *seen;

	if (seen == NULL)
		seen = MemoryContextAllocZero(TopMemoryContext,
									  dyn_max_mounted_tables * sizeof(uint64));
	for (int i = 0; i < DynMountCount(); i++)
	{
		DynMount *mount = DynMountAt(i);
		Oid database = mount->database;
		uint64 sum = 0;
		uint64 state;

		for (size_t c = 0; c < lengthof(activity_counters); c++)
			sum += pg_atomic_read_u64(&mount->counters[activity_counters[c]]);
		state = sum + DynMixHash(mount->incarnation);
		if (sum > 0 && state != seen[i] && OidIsValid(database))
			DynRequestVisit(DYN_VISIT_BALANCE, database, now);
		seen[i] = state;
	}
}

Oid
DynChooseBalancing(void)
{
	static TimestampTz round_start;
	TimestampTz now = GetCurrentTimestamp();
	int64 period = dyn_balancer_period_ms * INT64CONST(1000);
	Oid database;

	if (period == 0)
		return InvalidOid;
	if (round_start == 0)
		round_start = now;

	/* A round ends before the next begins, so that every database has its turn. */
	database = take_request(DYN_VISIT_BALANCE, round_start);
	if (OidIsValid(database) || now / period == round_start / period)
		return database;

	round_start = now;
	request_active_databases(now);
	return take_request(DYN_VISIT_BALANCE, round_start);
}
