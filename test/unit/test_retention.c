/*
 * test_retention.c
 *	  Merging any part of a key's history changes no answer that may be asked for.
 */
#include "postgres.h"

#include "src/tablet/retention.h"
#include "test/unit/support/unit.h"

#define MAX_VERSIONS 8
#define LAST 10 /* the greatest timestamp and transaction id */
#define ABSENT (-1)

/* Newest first. A version's place stands for its value. */
typedef struct History
{
	DynVersion versions[MAX_VERSIONS];
	bool is_dropped[MAX_VERSIONS];
	int count;
} History;

/* Transaction n commits at timestamp n, and may write the key several times. */
static void
make_history(History *history)
{
	uint64 commit = LAST;

	*history = (History){0};
	for (; history->count < MAX_VERSIONS && commit > 2; history->count++)
	{
		commit -= UnitRandomBelow(3);
		history->versions[history->count] =
			(DynVersion){.timestamp = commit,
						 .xid = commit,
						 .sequence = MAX_VERSIONS - history->count,
						 .tag = (uint8) UnitRandomBelow(DYN_VERSION_LOCK + 1)};
	}
}

static int
read_row(const History *history, DynTimestamp timestamp, DynXid xmax)
{
	int newest = ABSENT;

	/* From the oldest, so that a wrong tie goes to the wrong version. */
	for (int i = history->count - 1; i >= 0; i--)
	{
		const DynVersion *version = &history->versions[i];

		if (!history->is_dropped[i] && DynTagKind(version->tag) != DYN_VERSION_LOCK &&
			version->timestamp <= timestamp && version->xid < xmax &&
			(newest == ABSENT || DynVersionIsNewer(version, &history->versions[newest])))
			newest = i;
	}
	return newest != ABSENT &&
				   DynTagKind(history->versions[newest].tag) == DYN_VERSION_ROW
			   ? newest
			   : ABSENT;
}

static void
merge_part(History *history, uint64 members, DynRetention *retention)
{
	bool is_first = true;

	retention->major = LAST + 1;
	for (int i = 0; i < history->count; i++)
	{
		if (!(members >> i & 1) && !history->is_dropped[i])
			retention->major = Min(retention->major, history->versions[i].timestamp);
	}
	for (int i = 0; i < history->count; i++)
	{
		if (!(members >> i & 1) || history->is_dropped[i])
			continue;
		history->is_dropped[i] = !DynRetain(retention, &history->versions[i], is_first);
		is_first = false;
	}
}

static void
partial_merges_keep_every_answer(void)
{
	for (int round = 0; round < 30000; round++)
	{
		DynRetention retention = {.horizon = 1 + UnitRandomBelow(LAST + 1),
								  .cutoff = UnitRandomBelow(LAST + 1)};
		History before;
		History after;

		make_history(&before);
		after = before;
		for (int merges = 0; merges < 3; merges++)
			merge_part(&after, UnitRandom(), &retention);

		CHECK(retention.forgotten_xid < retention.horizon);
		for (DynTimestamp timestamp = retention.cutoff; timestamp <= LAST; timestamp++)
			CHECK(read_row(&after, timestamp, LAST + 1) ==
				  read_row(&before, timestamp, LAST + 1));

		/* Also the snapshots of a standby, from where they are not refused. */
		for (DynXid xmax = retention.forgotten_xid + 1; xmax <= LAST + 1; xmax++)
			CHECK(read_row(&after, LAST, xmax) == read_row(&before, LAST, xmax));
	}
}

static void
a_whole_merge_without_history_leaves_only_the_row(void)
{
	for (int round = 0; round < 2000; round++)
	{
		DynRetention retention = {.horizon = LAST + 1, .cutoff = LAST};
		History history;
		int row;

		make_history(&history);
		row = read_row(&history, LAST, LAST + 1);
		merge_part(&history, PG_UINT64_MAX, &retention);
		for (int i = 0; i < history.count; i++)
			CHECK(history.is_dropped[i] == (i != row));
	}
}

int
main(void)
{
	RUN(partial_merges_keep_every_answer);
	RUN(a_whole_merge_without_history_leaves_only_the_row);
	return UnitFinish();
}
