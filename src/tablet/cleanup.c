/*
 * cleanup.c
 *	  Decides which chunks to drop or rewrite for their garbage. Pure functions.
 *
 * Only garbage that the chosen merge would remove is counted, or the same merge
 * would be chosen for ever. A tombstone goes only together with every chunk that
 * may hold an older version of its key, so it is weighed against all of them.
 */
#include "postgres.h"

#include "src/tablet/cleanup.h"
#include "src/tablet/garbage.h"

/* A chunk that is this close to expiring whole is not worth rewriting. */
#define DISCARD_PATIENCE (5 * INT64CONST(1000000))

/* Tombstones in a row slow a scan down out of all proportion to their size. */
#define LONG_STREAK 500
#define MAX_REWRITTEN_PER_TOMBSTONE 32

/* About a sixteenth of a second. */
#define DUE_PRECISION ((DynTimestamp) 1 << 26)

typedef struct Search
{
	const DynCleanup *cleanup;
	const DynChunk **sorted; /* the committed chunks, by first key */
	int count;
	DynTimestamp settled; /* every commit up to it is in those */
	DynTimestamp last_write;
	bool has_patches;
	int64 patience;
	bool *chosen;
} Search;

/* The chunks in sorted[first .. end - 1] that have a version at or below "depth". */
typedef struct Group
{
	int first;
	int end;
	DynTimestamp depth;
} Group;

static int
compare_first_keys(const void *a, const void *b)
{
	return DynSliceCompare((*(const DynChunk *const *) a)->range.lower,
						   (*(const DynChunk *const *) b)->range.lower);
}

DynTimestamp
DynLastWrite(const DynChunk *chunks, int nchunks)
{
	DynTimestamp newest = DYN_NO_TIMESTAMP;

	for (int i = 0; i < nchunks; i++)
		newest = Max(newest, chunks[i].max_timestamp);
	return newest;
}

static Search
begin_search(const DynCleanup *cleanup, bool *chosen)
{
	Search search = {
		.cleanup = cleanup,
		.sorted = (const DynChunk **) palloc(cleanup->nchunks * sizeof(DynChunk *)),
		.settled = cleanup->retention->major - 1,
		.last_write = DynLastWrite(cleanup->chunks, cleanup->nchunks),
		.has_patches = cleanup->retention->is_patched != NULL,
		.patience = DISCARD_PATIENCE,
		.chosen = chosen};

	for (int i = 0; i < cleanup->nchunks; i++)
	{
		const DynChunk *chunk = &cleanup->chunks[i];

		chosen[i] = false;
		search.has_patches |= chunk->patches > 0;
		if (!DynChunkIsPending(chunk))
			search.sorted[search.count++] = chunk;
		else if (chunk->min_timestamp != DYN_NO_TIMESTAMP)
			search.settled = Min(search.settled, chunk->min_timestamp - 1);
	}
	qsort((void *) search.sorted, search.count, sizeof(DynChunk *), compare_first_keys);
	return search;
}

static bool *
choice_of(const Search *search, const DynChunk *chunk)
{
	return &search->chosen[chunk - search->cleanup->chunks];
}

static bool
may_hide(const DynChunk *chunk, const DynChunk *other)
{
	return other != chunk && other->min_timestamp <= chunk->max_timestamp &&
		   DynRangesOverlap(&chunk->range, &other->range);
}

static bool
is_at_rest(const DynCleanup *cleanup, const DynChunk *chunk)
{
	return chunk->max_xid < cleanup->retention->horizon &&
		   DynTimestampPlus(chunk->id, DYN_CHUNK_REST) <= cleanup->now;
}

/* A chunk that stays keeps those that may hide its versions, and so on. */
static bool
choose_discards(const Search *search)
{
	const DynCleanup *cleanup = search->cleanup;
	const DynChunk **queue =
		(const DynChunk **) palloc(search->count * sizeof(DynChunk *));
	int nstaying = 0;
	int first_going = search->count;

	for (int i = 0; i < search->count; i++)
	{
		const DynChunk *chunk = search->sorted[i];

		if (!search->has_patches && is_at_rest(cleanup, chunk) &&
			chunk->max_timestamp <= search->settled &&
			DynChunkEnd(chunk, &cleanup->retention->expiry) <= cleanup->retention->cutoff)
			queue[--first_going] = chunk;
		else
			queue[nstaying++] = chunk;
	}

	for (int i = 0; i < first_going; i++)
	{
		for (int j = first_going; j < search->count; j++)
		{
			const DynChunk *chunk = queue[j];

			if (may_hide(chunk, queue[i]))
			{
				queue[j] = queue[first_going];
				queue[first_going++] = chunk;
			}
		}
	}
	for (int i = first_going; i < search->count; i++)
		*choice_of(search, queue[i]) = true;
	pfree((void *) queue);
	return first_going < search->count;
}

static bool
is_ripe(const Search *search, const DynChunk *chunk)
{
	const DynRetention *retention = search->cleanup->retention;
	DynTimestamp end = DynChunkEnd(chunk, &retention->expiry);

	return is_at_rest(search->cleanup, chunk) &&
		   (end <= retention->cutoff ||
			end > DynTimestampPlus(retention->cutoff, search->patience));
}

static bool
exceeds_ratio(const Search *search, uint64 garbage, uint64 versions)
{
	const DynCleanup *cleanup = search->cleanup;
	bool is_idle = search->last_write <= cleanup->retention->cutoff &&
				   DynTimestampPlus(search->last_write, DYN_IDLE_AFTER) <= cleanup->now;

	return (double) Min(garbage, versions) >
		   cleanup->options->max_obsolete_ratio / (is_idle ? 2 : 1) * (double) versions;
}

/* What any rewrite of the chunk removes, or reduces to tombstones. */
static uint64
count_own_garbage(const Search *search, const DynChunk *chunk)
{
	const DynRetention *retention = search->cleanup->retention;

	return DynCountGarbage(chunk, DYN_DIGEST_SUPERSEDED, retention->cutoff) +
		   DynCountExpired(chunk, &retention->expiry, retention->cutoff);
}

static DynTimestamp
greatest_depth(const Search *search)
{
	return Min(search->cleanup->retention->cutoff, search->settled);
}

/* For a merge that has all older versions of the keys that were written up to "depth". */
static uint64
count_down_to(const Search *search, const DynChunk *chunk, DynDigestKind kind,
			  DynTimestamp depth)
{
	return DynCountGarbage(
		chunk, kind,
		chunk->max_timestamp <= depth ? search->cleanup->retention->cutoff : depth);
}

static bool
is_due_alone(const Search *search, const DynChunk *chunk)
{
	uint64 garbage = count_own_garbage(search, chunk);
	uint64 deleted =
		count_down_to(search, chunk, DYN_DIGEST_DELETED, greatest_depth(search));

	if (!exceeds_ratio(search, garbage + deleted, chunk->versions) ||
		!is_ripe(search, chunk))
		return false;
	if (chunk->patches == 0 && exceeds_ratio(search, garbage, chunk->versions))
		return true;
	for (int i = 0; i < search->count; i++)
	{
		if (may_hide(chunk, search->sorted[i]))
			return false;
	}
	return true;
}

/* NULL if the chunk at this index is too new to belong. */
static const DynChunk *
member_at(const Search *search, const Group *group, int index)
{
	const DynChunk *chunk = search->sorted[index];

	return chunk->min_timestamp <= group->depth ? chunk : NULL;
}

/* Moves on to the next chunks that overlap each other, and no others of their depth. */
static bool
next_group(const Search *search, Group *group)
{
	DynSlice upper = {0};

	for (; group->end < search->count; group->end++)
	{
		const DynChunk *chunk = member_at(search, group, group->end);

		if (chunk == NULL)
			continue;
		if (upper.size == 0)
			group->first = group->end;
		else if (DynSliceCompare(chunk->range.lower, upper) >= 0)
			break;
		if (DynSliceCompare(chunk->range.upper, upper) > 0)
			upper = chunk->range.upper;
	}
	return upper.size > 0;
}

static void
choose_group(const Search *search, const Group *group)
{
	for (int i = group->first; i < group->end; i++)
		*choice_of(search, search->sorted[i]) = member_at(search, group, i) != NULL;
}

/* Rows that newer runs of the group have overwritten or deleted. */
static uint64
count_hidden(const Search *search, const Group *group)
{
	const DynChunk *oldest = search->sorted[group->first];
	const DynChunk *newest = oldest;
	uint64 hiding = 0;
	uint64 rows = 0;

	for (int i = group->first; i < group->end; i++)
	{
		const DynChunk *chunk = member_at(search, group, i);

		if (chunk != NULL && chunk->min_timestamp < oldest->min_timestamp)
			oldest = chunk;
		if (chunk != NULL && chunk->max_timestamp > newest->max_timestamp)
			newest = chunk;
	}
	for (int i = group->first; i < group->end; i++)
	{
		const DynChunk *chunk = member_at(search, group, i);

		if (chunk != NULL && chunk->run != oldest->run && is_ripe(search, chunk))
			hiding += count_down_to(search, chunk, DYN_DIGEST_HIDING, group->depth);
		if (chunk != NULL && (chunk->run != newest->run || chunk->run == oldest->run))
			rows += chunk->live_keys;
	}
	return Min(hiding, rows);
}

static bool
is_group_due(const Search *search, const Group *group, DynChunkOrigin *reason)
{
	uint64 garbage = count_hidden(search, group);
	uint64 streaks = 0;
	uint64 versions = 0;

	for (int i = group->first; i < group->end; i++)
	{
		const DynChunk *chunk = member_at(search, group, i);
		uint64 deleted;

		if (chunk == NULL)
			continue;
		versions += chunk->versions;
		if (!is_ripe(search, chunk))
			continue;
		deleted = count_down_to(search, chunk, DYN_DIGEST_DELETED, group->depth);
		garbage += count_own_garbage(search, chunk) + deleted;
		if (chunk->garbage.deleted_streak >= LONG_STREAK)
			streaks += Min(deleted, chunk->garbage.deleted_streak);
	}

	*reason = exceeds_ratio(search, garbage, versions) ? DYN_ORIGIN_GARBAGE
													   : DYN_ORIGIN_TOMBSTONES;
	return *reason == DYN_ORIGIN_GARBAGE ||
		   (streaks >= LONG_STREAK && streaks * MAX_REWRITTEN_PER_TOMBSTONE >= versions);
}

/* Tries each run, with what lies under it. Chunks come in the order of their runs. */
static bool
choose_due_group(const Search *search, DynChunkOrigin *reason)
{
	const DynChunk *end = search->cleanup->chunks + search->cleanup->nchunks;

	for (const DynChunk *chunk = search->cleanup->chunks; chunk < end;)
	{
		uint64 run = chunk->run;
		Group group = {0};

		for (; chunk < end && chunk->run == run; chunk++)
			group.depth = Max(group.depth, chunk->max_timestamp);
		group.depth = Min(group.depth, greatest_depth(search));

		while (next_group(search, &group))
		{
			if (is_group_due(search, &group, reason))
			{
				choose_group(search, &group);
				return true;
			}
		}
	}
	return false;
}

static bool
choose_by_digest(const Search *search, DynChunkOrigin *reason)
{
	const DynCleanup *cleanup = search->cleanup;

	if (choose_due_group(search, reason))
		return true;
	for (int i = 0; i < search->count; i++)
	{
		const DynChunk *chunk = search->sorted[i];
		bool is_known = DynGarbageIsKnown(chunk, cleanup->options);

		if (is_known ? is_due_alone(search, chunk) : is_at_rest(cleanup, chunk))
		{
			*reason = is_known ? DYN_ORIGIN_GARBAGE : DYN_ORIGIN_OPTIONS;
			*choice_of(search, chunk) = true;
			return true;
		}
	}
	return false;
}

/* With what lies under the chunk, so that its tombstones go too. */
static bool
choose_by_period(const Search *search)
{
	const DynCleanup *cleanup = search->cleanup;

	for (int i = 0; i < search->count; i++)
	{
		const DynChunk *chunk = search->sorted[i];
		Group group = {.depth = chunk->max_timestamp};

		if (DynTimestampPlus(chunk->id, cleanup->options->auto_compaction_period) >
			cleanup->now)
			continue;
		while (group.end <= i)
			(void) next_group(search, &group);
		choose_group(search, &group);
		return true;
	}
	return false;
}

static bool
choose_rewrite(const Search *search, DynChunkOrigin *reason)
{
	const DynTabletOptions *options = search->cleanup->options;

	if (options->max_obsolete_ratio < 1 && choose_by_digest(search, reason))
		return true;
	*reason = DYN_ORIGIN_PERIODIC;
	return options->auto_compaction_period > 0 && choose_by_period(search);
}

bool
DynChooseDiscards(const DynCleanup *cleanup, bool *chosen)
{
	Search search = begin_search(cleanup, chosen);

	return choose_discards(&search);
}

bool
DynChooseRewrite(const DynCleanup *cleanup, bool *chosen, DynChunkOrigin *reason)
{
	Search search = begin_search(cleanup, chosen);

	return choose_rewrite(&search, reason);
}

/* Garbage only grows, so the moment can be found by bisection. */
DynTimestamp
DynCleanupDue(const DynCleanup *cleanup, DynTimestamp pinned)
{
	DynRetention unhindered = {.horizon = PG_UINT64_MAX,
							   .major = DYN_MAX_TIMESTAMP,
							   .expiry = cleanup->retention->expiry};
	DynCleanup later = {cleanup->chunks, cleanup->nchunks, cleanup->options,
						DYN_MAX_TIMESTAMP - 1, &unhindered};
	Search search = begin_search(&later, palloc(cleanup->nchunks * sizeof(bool)));
	DynTimestamp too_early = DYN_NO_TIMESTAMP;
	DynTimestamp due = DYN_MAX_TIMESTAMP;
	DynChunkOrigin reason;

	search.patience = 0;
	while (due - too_early > DUE_PRECISION)
	{
		unhindered.cutoff =
			Min(DynTimestampMinus(later.now, later.options->history.min_ttl), pinned);
		if (choose_rewrite(&search, &reason) || choose_discards(&search))
			due = later.now;
		else
			too_early = later.now;
		later.now = too_early + (due - too_early) / 2;
	}
	return due;
}
