/*
 * garbage.c
 *	  Digests of when a chunk's versions become garbage. Pure functions.
 *
 * The digests leave min_data_ttl and a rule's delay out, so they stay true when
 * those options change.
 */
#include "postgres.h"

#include "src/tablet/garbage.h"
#include "src/tablet/retention.h"

/* Differs between options under which overwritten versions go at different times. */
static uint32
history_basis(const DynHistoryOptions *history)
{
	uint64 hash;

	if (!DynKeepsSpareVersions(history))
		return 0;
	hash = DynMixHash((uint64) history->min_versions << 32 | history->max_versions);
	return (uint32) DynMixHash(hash +
							   (history->max_versions > 1 ? DynSpareAge(history) : 0)) |
		   1;
}

static int16
time_column(const DynTabletOptions *options)
{
	return (int16) (options->expiry.is_set ? options->expiry.column : 0);
}

static int
ring_size(const DynGarbageMeter *meter)
{
	return Max(meter->options.history.min_versions, 1);
}

void
DynMeterInit(DynGarbageMeter *meter, const DynTabletOptions *options)
{
	*meter = (DynGarbageMeter){.options = *options};
	meter->recent = palloc(ring_size(meter) * sizeof(DynTimestamp));
	for (int kind = 0; kind < DYN_DIGEST_COUNT; kind++)
		DynDigestInit(&meter->digests[kind]);
}

static void
note(DynGarbageMeter *meter, DynDigestKind kind, DynTimestamp time)
{
	if (time != DYN_MAX_TIMESTAMP)
		DynDigestAdd(&meter->digests[kind], time);
}

static void
end_key(DynGarbageMeter *meter)
{
	bool will_go = meter->is_deleted && meter->clearance != DYN_MAX_TIMESTAMP;

	if (meter->rank == 0)
		return;
	if (will_go)
		note(meter, DYN_DIGEST_DELETED, meter->clearance);
	if (meter->hides_older && !DynKeepsSpareVersions(&meter->options.history))
		note(meter, DYN_DIGEST_HIDING, meter->oldest);
	meter->streak = will_go ? meter->streak + 1 : 0;
	meter->longest_streak = Max(meter->longest_streak, meter->streak);
	meter->rank = 0;
}

/* What this merge could not remove, the same merge again would not. */
static bool
has_survived(const DynGarbageMeter *meter, DynTimestamp time)
{
	return meter->retention != NULL && meter->retention->cutoff != DYN_NO_TIMESTAMP &&
		   time <= meter->retention->cutoff && !meter->has_xid;
}

static void
note_row(DynGarbageMeter *meter, const DynVersion *row)
{
	const DynExpiryRule *rule = &meter->options.expiry;
	bool is_patch = DynTagKind(row->tag) == DYN_VERSION_PATCH;
	bool is_reprieved = meter->retention != NULL && meter->retention->is_reprieved;
	DynTimestamp base = DYN_MAX_TIMESTAMP;

	if (rule->is_set && !is_patch && !is_reprieved)
		base = DynExpiryBase(rule, &meter->options.times, row);
	else if (rule->is_set && is_patch && rule->column == 0 &&
			 !has_survived(meter, DynTimestampPlus(row->timestamp, rule->delay)))
		base = row->timestamp;
	meter->has_lasting_row |= base == DYN_MAX_TIMESTAMP;
	meter->has_patched_row |= is_patch || is_reprieved;

	/* Even a row that was written expired stays until the cutoff reaches it. */
	note(meter, DYN_DIGEST_EXPIRING,
		 Max(base, DynTimestampMinus(row->timestamp, rule->delay)));
}

/* When DynRetain will drop a version that is not its key's newest. */
static DynTimestamp
superseded_at(const DynGarbageMeter *meter, DynTimestamp timestamp)
{
	const DynHistoryOptions *history = &meter->options.history;
	DynTimestamp by_count;

	if (timestamp == meter->oldest)
		return timestamp;
	if (meter->rank < ring_size(meter))
		return DYN_MAX_TIMESTAMP;
	by_count = meter->recent[meter->rank % ring_size(meter)];
	if (meter->rank >= history->max_versions)
		return by_count;
	return Max(by_count, DynTimestampPlus(timestamp, DynSpareAge(history)));
}

void
DynMeterAdd(DynGarbageMeter *meter, const DynVersion *version, bool is_new_key)
{
	bool is_tombstone = DynTagKind(version->tag) == DYN_VERSION_TOMBSTONE;

	if (is_new_key)
	{
		end_key(meter);
		meter->is_deleted = is_tombstone;
		meter->has_xid = version->xid != DYN_NO_XID;
		meter->clearance = version->timestamp;
		if (!is_tombstone)
			note_row(meter, version);
	}
	else
	{
		DynTimestamp time = superseded_at(meter, version->timestamp);

		if (has_survived(meter, time))
			time = DYN_MAX_TIMESTAMP;
		note(meter, DYN_DIGEST_SUPERSEDED, time);
		if (!is_tombstone)
			meter->clearance = Max(meter->clearance, time);
	}

	if (is_new_key || version->timestamp != meter->oldest)
		meter->recent[meter->rank++ % ring_size(meter)] = version->timestamp;
	meter->oldest = version->timestamp;
	meter->has_xid |= version->xid != DYN_NO_XID;
	meter->hides_older = (version->tag & DYN_TAG_FRESH) == 0;
}

void
DynMeterFinish(DynGarbageMeter *meter, DynGarbage *garbage)
{
	end_key(meter);
	for (int kind = 0; kind < DYN_DIGEST_COUNT; kind++)
		garbage->digests[kind] = DynDigestFinish(&meter->digests[kind]);
	garbage->history_basis = history_basis(&meter->options.history);
	garbage->time_column = time_column(&meter->options);
	garbage->deleted_streak = meter->longest_streak;

	/* After a rollback, the column's number may come to mean another column. */
	garbage->all_rows_expire = !meter->has_lasting_row && !meter->options.uncommitted;
	garbage->has_patched_rows = meter->has_patched_row;
	meter->has_lasting_row = meter->has_patched_row = false;
	meter->streak = meter->longest_streak = 0;
}

bool
DynGarbageIsKnown(const DynChunk *chunk, const DynTabletOptions *options)
{
	const DynGarbage *garbage = &chunk->garbage;

	return (time_column(options) == 0 || chunk->live_keys == 0 ||
			garbage->time_column == time_column(options)) &&
		   (chunk->versions == chunk->live_keys ||
			garbage->history_basis == history_basis(&options->history));
}

uint64
DynCountGarbage(const DynChunk *chunk, DynDigestKind kind, DynTimestamp cutoff)
{
	/* A bulk chunk is written before it has its timestamp. */
	if (chunk->min_timestamp == DYN_NO_TIMESTAMP || cutoff < chunk->min_timestamp)
		return 0;
	return DynDigestCount(chunk->garbage.digests[kind], cutoff);
}

/* Of the chunk's rows, those whose time under the rule is at or below the limit. */
static uint64
count_rows_up_to(const DynChunk *chunk, const DynExpiryRule *rule, DynTimestamp limit)
{
	DynSlice digest = chunk->garbage.digests[DYN_DIGEST_EXPIRING];
	bool is_digested = rule->column == chunk->garbage.time_column;

	if (rule->column == 0 && limit < chunk->min_timestamp)
		return 0;
	if (rule->column != 0 || chunk->garbage.has_patched_rows)
		return is_digested ? DynDigestCount(digest, limit) : 0;
	if (limit >= chunk->max_timestamp)
		return chunk->live_keys;
	if (is_digested && digest.size > 0)
		return DynDigestCount(digest, limit);

	/* It was written under no such rule. If this guess errs, the rewrite knows better. */
	return (uint64) ((double) chunk->live_keys * (double) (limit - chunk->min_timestamp) /
					 (double) (chunk->max_timestamp - chunk->min_timestamp));
}

/* The span of time in which a rule acts on all of a chunk's versions starts here. */
static DynTimestamp
rule_start(const DynExpiry *expiry, int index)
{
	return index > 0 ? expiry->rules[index - 1].until : DYN_NO_TIMESTAMP;
}

static bool
rule_covers(const DynExpiryRule *rule, const DynChunk *chunk)
{
	return rule->is_set && chunk->max_timestamp <= rule->until;
}

uint64
DynCountExpired(const DynChunk *chunk, const DynExpiry *expiry, DynTimestamp cutoff)
{
	uint64 most = 0;

	if (chunk->min_timestamp == DYN_NO_TIMESTAMP || cutoff < chunk->min_timestamp)
		return 0;
	for (int i = 0; i < expiry->nrules && rule_start(expiry, i) <= cutoff; i++)
	{
		const DynExpiryRule *rule = &expiry->rules[i];
		DynTimestamp limit = DynTimestampMinus(Min(cutoff, rule->until), rule->delay);
		uint64 count;

		/* A limit that has stopped at zero says nothing of times before 1970. */
		if (!rule_covers(rule, chunk) || limit == DYN_NO_TIMESTAMP)
			continue;
		count = count_rows_up_to(chunk, rule, limit);
		most = Max(most, count);
	}
	return most;
}

double
DynGarbageRatio(const DynChunk *chunk, const DynExpiry *expiry, DynTimestamp cutoff)
{
	uint64 count = DynCountGarbage(chunk, DYN_DIGEST_SUPERSEDED, cutoff) +
				   DynCountGarbage(chunk, DYN_DIGEST_DELETED, cutoff) +
				   DynCountExpired(chunk, expiry, cutoff);

	return (double) count / (double) Max(chunk->versions, 1);
}

DynTimestamp
DynChunkEnd(const DynChunk *chunk, const DynExpiry *expiry)
{
	const DynGarbage *garbage = &chunk->garbage;

	for (int i = 0; i < expiry->nrules && !garbage->has_patched_rows; i++)
	{
		const DynExpiryRule *rule = &expiry->rules[i];
		DynTimestamp end = chunk->max_timestamp;

		if (!rule_covers(rule, chunk))
			continue;
		if (rule->column != 0)
			end = rule->column == garbage->time_column && garbage->all_rows_expire
					  ? DynDigestEnd(garbage->digests[DYN_DIGEST_EXPIRING])
					  : DYN_MAX_TIMESTAMP;
		end = Max(DynTimestampPlus(end, rule->delay), rule_start(expiry, i));
		if (end <= rule->until)
			return Max(end, chunk->max_timestamp);
	}
	return DYN_MAX_TIMESTAMP;
}
