/*
 * databases.c
 *	  Which database the launcher should have surveyed next.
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

#include "src/runtime/survey.h"
#include "src/worker/databases.h"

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

	/* One that has been dropped since would make the surveyor fail. */
	while (OidIsValid(database = DynTakeSurveyRequest(now)))
	{
		if (last_listing < now)
			refresh_databases();
		if (list_member_oid(known, database))
			break;
	}
	return database;
}
