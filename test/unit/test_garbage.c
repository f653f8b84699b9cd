/*
 * test_garbage.c
 *	  Expiry and version counts in merges, what digests predict, and what they lead to.
 */
#include "postgres.h"

#include "src/tablet/cleanup.h"
#include "src/tablet/garbage.h"
#include "test/unit/support/unit.h"

#define SECONDS(n) ((int64) (n) *1000000)
#define AT(n) DynTimestampPlus(DYN_NO_TIMESTAMP, SECONDS(n))
#define HALF_SECOND (AT(1) / 2)
#define NEVER 0
#define MAX_VERSIONS 6
#define MAX_CHUNKS 4

/* Newest first. The size of a value stands for its ttl_column, in seconds. */
typedef struct History
{
	DynVersion versions[MAX_VERSIONS];
	int count;
} History;

static DynTimestamp
read_time(const struct DynSchema *schema, const DynExpiryRule *rule,
		  const DynVersion *row)
{
	if (rule->column == 0)
		return row->timestamp;
	return row->value.size == NEVER ? DYN_MAX_TIMESTAMP : AT(row->value.size);
}

static DynTabletOptions
make_options(DynHistoryOptions history, DynExpiryRule rule)
{
	return (DynTabletOptions){.history = history,
							  .expiry = rule,
							  .times = {read_time, NULL},
							  .max_obsolete_ratio = 0.5};
}

static DynRetention
make_retention(const DynTabletOptions *options, DynTimestamp cutoff, DynTimestamp major)
{
	static const DynManifest no_past;
	DynRetention retention = {
		.horizon = 1, .cutoff = cutoff, .major = major, .history = options->history};

	DynExpiryInit(&retention.expiry, &no_past, options);
	return retention;
}

static void
add_version(History *history, int written, uint8 tag, int ends)
{
	history->versions[history->count++] =
		(DynVersion){.value = {NULL, ends}, .timestamp = AT(written), .tag = tag};
}

/* Positive times are rows, negative ones tombstones. */
static History
history_of(const int *times)
{
	History history = {0};

	for (; *times != 0; times++)
		add_version(&history, abs(*times),
					*times > 0 ? DYN_VERSION_ROW : DYN_VERSION_TOMBSTONE, NEVER);
	return history;
}

static History
merge(const History *input, DynRetention retention)
{
	History output = {0};

	for (int i = 0; i < input->count; i++)
	{
		DynVersion version = input->versions[i];
		const DynVersion *held;

		if (!DynRetain(&retention, &version, i == 0))
			continue;
		held = DynTakeHeldTombstone(&retention);
		if (held != NULL)
			output.versions[output.count++] = *held;
		output.versions[output.count++] = version;
	}
	return output;
}

static bool
leaves(const int *before, DynHistoryOptions history, int cutoff, int major,
	   const int *after)
{
	DynTabletOptions options =
		make_options(history, (DynExpiryRule){.is_set = history.min_versions == 0,
											  .delay = history.max_ttl});
	History input = history_of(before);
	History expected = history_of(after);
	History output = merge(&input, make_retention(&options, AT(cutoff), AT(major)));

	for (int i = 0; i < Min(output.count, expected.count); i++)
	{
		if (output.versions[i].timestamp != expected.versions[i].timestamp ||
			DynTagKind(output.versions[i].tag) != DynTagKind(expected.versions[i].tag))
			return false;
	}
	return output.count == expected.count;
}

#define TIMES(...) ((const int[]){__VA_ARGS__, 0})
#define NOTHING ((const int[]){0})

static void
version_counts_work_as_in_ytsaurus(void)
{
	DynHistoryOptions usual = {SECONDS(300), SECONDS(300), 1, 1};
	DynHistoryOptions three = {SECONDS(300), SECONDS(300), 3, 3};
	DynHistoryOptions up_to_three = {0, SECONDS(100), 1, 3};
	DynHistoryOptions expiring = {0, SECONDS(1000), 0, 1};

	CHECK(leaves(TIMES(12, 11, 10), usual, 11, 99, TIMES(12, 11)));
	CHECK(leaves(TIMES(-200, 100), usual, 999, 200, TIMES(-200)));
	CHECK(leaves(TIMES(-200, 100), usual, 999, 201, NOTHING));
	CHECK(
		leaves(TIMES(300, -250, 200, -150, 100), three, 999, 400, TIMES(300, -250, 200)));
	CHECK(leaves(TIMES(300, 200, -150, 100), three, 999, 400, TIMES(300, 200)));
	CHECK(leaves(TIMES(90, 80, 70, 60), up_to_three, 100, 400, TIMES(90, 80, 70)));
	CHECK(leaves(TIMES(90, 80, 70, 60), up_to_three, 175, 400, TIMES(90, 80)));
	CHECK(leaves(TIMES(100), expiring, 1099, 400, TIMES(100)));
	CHECK(leaves(TIMES(100, 50), expiring, 1100, 400, NOTHING));
	CHECK(leaves(TIMES(100), expiring, 1100, 50, TIMES(-100)));
}

static History
random_history(void)
{
	History history = {0};

	for (int time = 20;
		 history.count < MAX_VERSIONS && (time -= 1 + (int) UnitRandomBelow(6)) > 0;)
		add_version(&history, time,
					UnitRandomBelow(4) ? DYN_VERSION_ROW : DYN_VERSION_TOMBSTONE,
					(int) UnitRandomBelow(25));
	return history;
}

static DynExpiryRule
random_rule(void)
{
	return (DynExpiryRule){.is_set = UnitRandomBelow(3) > 0,
						   .column = (int16) UnitRandomBelow(2),
						   .delay = SECONDS(UnitRandomBelow(6))};
}

static DynHistoryOptions
random_counts(void)
{
	return (DynHistoryOptions){0, SECONDS(UnitRandomBelow(10)), (int) UnitRandomBelow(4),
							   (int) UnitRandomBelow(4)};
}

/* When the row that is there was written; 0 if none is. */
static DynTimestamp
read_at(const History *a, const History *b, const DynExpiry *expiry, DynTimestamp time)
{
	const DynVersion *newest = NULL;

	for (int i = 0; i < a->count + b->count; i++)
	{
		const DynVersion *version =
			i < a->count ? &a->versions[i] : &b->versions[i - a->count];

		if (version->timestamp <= time &&
			(newest == NULL || DynVersionIsNewer(version, newest)))
			newest = version;
	}
	return newest != NULL && DynTagKind(newest->tag) == DYN_VERSION_ROW &&
				   DynExpiryOf(expiry, newest) > time
			   ? newest->timestamp
			   : 0;
}

static void
neither_a_partial_merge_nor_a_new_rule_changes_an_answer(void)
{
	for (int round = 0; round < 20000; round++)
	{
		DynTabletOptions old = make_options(random_counts(), random_rule());
		DynTabletOptions new = make_options(random_counts(), random_rule());
		DynRetention retention =
			make_retention(&old, AT(UnitRandomBelow(30)), DYN_MAX_TIMESTAMP);
		DynExpiry old_expiry = retention.expiry;
		DynManifest manifest = {.past_rules = palloc(0)};
		DynTimestamp change = AT(UnitRandomBelow(25)) + HALF_SECOND;
		History all = random_history();
		History inside = {0};
		History outside = {0};
		History merged;

		for (int i = 0; i < all.count; i++)
		{
			History *part = UnitRandomBelow(3) ? &inside : &outside;

			part->versions[part->count++] = all.versions[i];
		}
		if (outside.count > 0)
			retention.major = outside.versions[outside.count - 1].timestamp;
		DynRecordExpiryRule(&manifest, &old, change);
		DynExpiryInit(&retention.expiry, &manifest, &new);
		merged = merge(&inside, retention);

		for (DynTimestamp time = AT(1); time < AT(35); time += AT(1))
		{
			DynTimestamp row = read_at(&inside, &outside, &retention.expiry, time);

			CHECK(time > change || row == read_at(&inside, &outside, &old_expiry, time));
			CHECK(time < retention.cutoff ||
				  row == read_at(&merged, &outside, &retention.expiry, time));

			/* A row that is there has been so since it was written. */
			CHECK(row == 0 || row == time ||
				  row == read_at(&inside, &outside, &retention.expiry, time - AT(1)));
		}
	}
}

/* "copies" keys with the same history, between the two letters of "bounds". */
static DynChunk
make_chunk(const History *history, int copies, const DynTabletOptions *options,
		   uint64 run, const char *bounds)
{
	DynChunk chunk = {.run = run,
					  .range = {DynMakeSlice(bounds, 1), DynMakeSlice(bounds + 1, 1)},
					  .min_timestamp = history->versions[history->count - 1].timestamp,
					  .max_timestamp = history->versions[0].timestamp,
					  .versions = (uint64) copies * history->count,
					  .live_keys = DynTagKind(history->versions[0].tag) == DYN_VERSION_ROW
									   ? copies
									   : 0};
	DynGarbageMeter meter;

	chunk.id = chunk.max_timestamp;
	DynMeterInit(&meter, options);
	for (int i = 0; i < copies * history->count; i++)
		DynMeterAdd(&meter, &history->versions[i % history->count],
					i % history->count == 0);
	DynMeterFinish(&meter, &chunk.garbage);
	return chunk;
}

/* Or the same chunk would be rewritten for ever, or dropped with a row in it. */
static void
digests_promise_no_more_than_a_merge_removes(void)
{
	for (int round = 0; round < 10000; round++)
	{
		DynTabletOptions options = make_options(random_counts(), random_rule());
		DynRetention retention = make_retention(
			&options, AT(UnitRandomBelow(30)) + HALF_SECOND, DYN_MAX_TIMESTAMP);
		History history = random_history();
		DynChunk chunk = make_chunk(&history, 1, &options, 1, "az");
		History merged = merge(&history, retention);
		double removed = (double) (history.count - merged.count) / history.count;
		double promised = DynGarbageRatio(&chunk, &retention.expiry, retention.cutoff);

		CHECK(promised <= removed + 1e-9);
		CHECK(options.expiry.is_set || DynKeepsSpareVersions(&options.history) ||
			  promised == removed || history.versions[0].timestamp > retention.cutoff);
		if (DynChunkEnd(&chunk, &retention.expiry) <= retention.cutoff)
			CHECK(read_at(&history, &history, &retention.expiry, retention.cutoff) == 0);
	}
}

typedef struct Tablet
{
	DynTabletOptions options;
	DynChunk chunks[MAX_CHUNKS];
	int count;
	DynChunkOrigin reason;
} Tablet;

static Tablet
make_tablet(void)
{
	return (Tablet){.options =
						make_options((DynHistoryOptions){0, 0, 1, 1},
									 (DynExpiryRule){.is_set = true, .column = 1})};
}

static void
add_chunk(Tablet *tablet, uint64 run, const char *bounds, int keys, int written,
		  uint8 tag, int ends)
{
	History history = {0};

	add_version(&history, written, tag, ends);
	tablet->chunks[tablet->count++] =
		make_chunk(&history, keys, &tablet->options, run, bounds);
}

/* The chosen chunks, as bits. */
static int
choose(Tablet *tablet, int now, bool discards)
{
	DynRetention retention = make_retention(&tablet->options, AT(now), DYN_MAX_TIMESTAMP);
	DynCleanup cleanup = {tablet->chunks, tablet->count, &tablet->options, AT(now),
						  &retention};
	bool chosen[MAX_CHUNKS];
	int bits = 0;

	if (!(discards ? DynChooseDiscards(&cleanup, chosen)
				   : DynChooseRewrite(&cleanup, chosen, &tablet->reason)))
		return 0;
	for (int i = 0; i < tablet->count; i++)
		bits |= chosen[i] << i;
	return bits;
}

static DynTimestamp
due(const Tablet *tablet, DynTimestamp pinned)
{
	DynRetention retention = make_retention(&tablet->options, 0, 0);

	return DynCleanupDue(
		&(DynCleanup){tablet->chunks, tablet->count, &tablet->options, 0, &retention},
		pinned);
}

#define INSERTED (DYN_VERSION_ROW | DYN_TAG_FRESH)

static void
an_expired_chunk_is_dropped_unless_it_hides_one_that_stays(void)
{
	Tablet tablet = make_tablet();

	add_chunk(&tablet, 1, "ac", 100, 10, INSERTED, NEVER);
	add_chunk(&tablet, 1, "xz", 100, 10, INSERTED, 100);
	add_chunk(&tablet, 2, "be", 10, 20, DYN_VERSION_ROW, 100);
	add_chunk(&tablet, 3, "df", 10, 30, DYN_VERSION_ROW, 100);
	CHECK(choose(&tablet, 99, true) == 0 && choose(&tablet, 99, false) == 0);
	CHECK(choose(&tablet, 101, true) == 0x2);
	CHECK(due(&tablet, DYN_MAX_TIMESTAMP) >= AT(100) &&
		  due(&tablet, DYN_MAX_TIMESTAMP) < AT(101));
	CHECK(due(&tablet, AT(50)) == DYN_MAX_TIMESTAMP);

	tablet.chunks[1].max_xid = 1;
	CHECK(choose(&tablet, 101, true) == 0);
}

static void
tombstones_go_with_the_chunks_under_them_if_they_are_many(void)
{
	for (int deleted = 100; deleted <= 10000; deleted *= 10)
	{
		Tablet tablet = make_tablet();

		add_chunk(&tablet, 1, "am", 10000, 10, INSERTED, NEVER);
		add_chunk(&tablet, 1, "mz", 10000, 10, INSERTED, NEVER);
		add_chunk(&tablet, 2, "ac", deleted, 20, DYN_VERSION_TOMBSTONE, NEVER);
		add_chunk(&tablet, 3, "az", 10, 30, INSERTED, NEVER);
		CHECK(choose(&tablet, 19, false) == 0);
		CHECK(choose(&tablet, 40, false) == (deleted == 100 ? 0 : 0x5));
		CHECK(deleted == 100 || tablet.reason == (deleted == 1000 ? DYN_ORIGIN_TOMBSTONES
																  : DYN_ORIGIN_GARBAGE));
		tablet.options.max_obsolete_ratio = 1;
		CHECK(choose(&tablet, 40, false) == 0);
	}
}

static bool
always(void *arg, const DynVersion *row)
{
	return true;
}

static void
a_row_under_a_patch_neither_expires_nor_stays_due(void)
{
	Tablet tablet = make_tablet();
	History history = history_of(TIMES(10));
	DynRetention retention;
	DynGarbageMeter meter;

	tablet.options.expiry = (DynExpiryRule){.is_set = true, .delay = SECONDS(50)};
	add_chunk(&tablet, 1, "az", 1, 10, INSERTED, NEVER);
	CHECK(choose(&tablet, 70, true) == 0x1);
	add_chunk(&tablet, 2, "az", 1, 40, DYN_VERSION_PATCH, NEVER);
	tablet.chunks[1].patches = tablet.chunks[1].live_keys = 1;
	CHECK(choose(&tablet, 70, true) == 0 && choose(&tablet, 70, false) != 0);

	retention = make_retention(&tablet.options, AT(70), DYN_MAX_TIMESTAMP);
	retention.is_patched = always;
	CHECK(DynRetain(&retention, history.versions, true));
	CHECK(DynTagKind(history.versions->tag) == DYN_VERSION_ROW);
	DynMeterInit(&meter, &tablet.options);
	meter.retention = &retention;
	DynMeterAdd(&meter, history.versions, true);
	DynMeterFinish(&meter, &tablet.chunks[0].garbage);
	CHECK(choose(&tablet, 80, false) == 0);
	CHECK(choose(&tablet, 91, false) == 0x3);
}

static void
rows_that_newer_runs_overwrite_count_as_garbage(void)
{
	Tablet tablet = make_tablet();

	add_chunk(&tablet, 1, "az", 100, 10, DYN_VERSION_ROW, NEVER);
	add_chunk(&tablet, 2, "az", 100, 20, DYN_VERSION_ROW, NEVER);
	CHECK(choose(&tablet, 79, false) == 0);
	add_chunk(&tablet, 3, "az", 100, 30, DYN_VERSION_ROW, NEVER);
	CHECK(choose(&tablet, 40, false) == 0x7);
}

static void
an_idle_tablet_keeps_half_the_garbage(void)
{
	Tablet tablet = make_tablet();

	add_chunk(&tablet, 1, "az", 100, 10, INSERTED, NEVER);
	add_chunk(&tablet, 2, "az", 30, 20, DYN_VERSION_ROW, NEVER);
	CHECK(due(&tablet, DYN_MAX_TIMESTAMP) == DYN_MAX_TIMESTAMP);
	add_chunk(&tablet, 3, "az", 10, 30, DYN_VERSION_ROW, NEVER);
	CHECK(choose(&tablet, 89, false) == 0);
	CHECK(choose(&tablet, 90, false) == 0x7);
	CHECK(due(&tablet, DYN_MAX_TIMESTAMP) >= AT(90) &&
		  due(&tablet, DYN_MAX_TIMESTAMP) < AT(91));
}

static void
a_period_or_a_new_ttl_column_rewrites_a_chunk_without_garbage(void)
{
	Tablet tablet = make_tablet();

	add_chunk(&tablet, 1, "am", 100, 10, INSERTED, NEVER);
	add_chunk(&tablet, 2, "mz", 100, 20, INSERTED, NEVER);
	tablet.options.auto_compaction_period = SECONDS(60);
	CHECK(choose(&tablet, 69, false) == 0);
	CHECK(choose(&tablet, 70, false) == 0x1 && tablet.reason == DYN_ORIGIN_PERIODIC);
	tablet.options.expiry.column = 2;
	CHECK(choose(&tablet, 30, false) == 0x1 && tablet.reason == DYN_ORIGIN_OPTIONS);
}

int
main(void)
{
	RUN(version_counts_work_as_in_ytsaurus);
	RUN(neither_a_partial_merge_nor_a_new_rule_changes_an_answer);
	RUN(digests_promise_no_more_than_a_merge_removes);
	RUN(an_expired_chunk_is_dropped_unless_it_hides_one_that_stays);
	RUN(tombstones_go_with_the_chunks_under_them_if_they_are_many);
	RUN(a_row_under_a_patch_neither_expires_nor_stays_due);
	RUN(rows_that_newer_runs_overwrite_count_as_garbage);
	RUN(an_idle_tablet_keeps_half_the_garbage);
	RUN(a_period_or_a_new_ttl_column_rewrites_a_chunk_without_garbage);
	return UnitFinish();
}
