/*
 * verify_index.c
 *	  Compares an index with its table, both ways.
 *
 * The entries that the rows should have are sorted, and merged with those that there are.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "src/admin/argument.h"
#include "src/admin/verify_index.h"
#include "src/index/sort.h"
#include "src/index/walk.h"
#include "src/table/key.h"

#define MAX_REPORTED 100

typedef struct Comparison
{
	const DynIndex *index;
	bool shows_keys;
	uint64 differences;
	List *problems;
} Comparison;

static void
note_difference(Comparison *comparison, const char *what, DynRow entry)
{
	const DynIndex *index = comparison->index;
	const char *row = "a row";

	if (++comparison->differences > MAX_REPORTED)
		return;
	if (comparison->shows_keys)
		row =
			psprintf("the row with key %s",
					 DynDescribeKey(index->table->schema, DynEntryRowKey(index, entry)));
	comparison->problems =
		lappend(comparison->problems,
				psprintf("index \"%s\" %s for %s", DynIndexName(index), what, row));
}

/* As in a build, the index's expressions run as the table's owner, and restricted. */
static DynEntrySort *
sort_expected_entries(const DynIndex *index, Snapshot snapshot, DynScan *entries)
{
	DynEntrySort *sort = DynSortBegin(maintenance_work_mem);
	int settings_level = NewGUCNestLevel();
	DynWalk *walk;
	Oid user;
	int security;

	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(index->table->rel->rd_rel->relowner,
						   security | SECURITY_RESTRICTED_OPERATION);
	walk = DynWalkBegin(index, snapshot);
	(void) DynScanExpireBy(entries, walk->expiry_time);
	while (DynWalkNext(walk))
	{
		for (int i = 0; i < walk->entries.count; i++)
			DynSortAdd(sort, walk->entries.items[i].row);
	}
	DynWalkEnd(walk);
	AtEOXact_GUC(false, settings_level);
	SetUserIdAndSecContext(user, security);

	DynSortPerform(sort);
	return sort;
}

List *
DynCompareIndex(const DynIndex *index)
{
	Comparison comparison = {.index = index, .shows_keys = DynMaySeeKeys(index->table)};
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	DynScan *scan = DynScanEntries(index, snapshot, DYN_NO_TIMESTAMP);
	DynEntrySort *sort = sort_expected_entries(index, snapshot, scan);
	DynRow expected;
	DynRow found;
	bool has_expected = DynSortNext(sort, &expected);
	bool has_found = DynScanNext(scan, &found);

	while (has_expected || has_found)
	{
		int order = has_expected && has_found ? DynSliceCompare(expected.key, found.key)
											  : has_found - has_expected;

		CHECK_FOR_INTERRUPTS();
		if (order < 0)
			note_difference(&comparison, "lacks an entry", expected);
		else if (order > 0)
			note_difference(&comparison, "has a stray entry", found);
		else if (!DynEntryValuesAgree(index, expected.value, found.value))
			note_difference(&comparison, "has a wrong entry", expected);

		if (order <= 0)
			has_expected = DynSortNext(sort, &expected);
		if (order >= 0)
			has_found = DynScanNext(scan, &found);
	}
	DynScanEnd(scan);
	DynSortEnd(sort);
	UnregisterSnapshot(snapshot);

	if (comparison.differences <= MAX_REPORTED)
		return comparison.problems;
	return lappend(
		comparison.problems,
		psprintf("index \"%s\" differs from its table in %llu more entries",
				 DynIndexName(index),
				 (unsigned long long) (comparison.differences - MAX_REPORTED)));
}
