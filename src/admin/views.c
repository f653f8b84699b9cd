/*
 * views.c
 *	  The functions behind the views.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "src/runtime/clock.h"
#include "src/admin/attempt.h"
#include "src/admin/argument.h"
#include "src/admin/result.h"
#include "src/runtime/compat.h"
#include "src/runtime/progress.h"
#include "src/storage/annex.h"
#include "src/storage/runs.h"
#include "src/table/index_file.h"
#include "src/table/key.h"
#include "src/table/log_row.h"
#include "src/table/state.h"
#include "src/tablet/fetcher.h"
#include "src/tablet/garbage.h"
#include "src/tablet/replay.h"
#include "src/tablet/size.h"

PG_FUNCTION_INFO_V1(dyntable_may_monitor);
PG_FUNCTION_INFO_V1(dyntable_tablet_status);
PG_FUNCTION_INFO_V1(dyntable_chunk_status);
PG_FUNCTION_INFO_V1(dyntable_progress_status);
PG_FUNCTION_INFO_V1(dyntable_timestamp_readers);

/* The columns of tablet_status() that a table must be readable for. */
#define MEASURED_COLUMNS (12 + DYN_COUNTER_COUNT)

typedef struct Listing
{
	DynResult *result;
	DynTable *table;
} Listing;

static const char *const reason_names[DYN_ORIGIN_COUNT] = {
	[DYN_ORIGIN_FLUSH] = "flush",			[DYN_ORIGIN_LOAD] = "load",
	[DYN_ORIGIN_COMPACTION] = "overlap",	[DYN_ORIGIN_FORCED] = "forced",
	[DYN_ORIGIN_GARBAGE] = "garbage",		[DYN_ORIGIN_TOMBSTONES] = "tombstones",
	[DYN_ORIGIN_PERIODIC] = "periodic",		[DYN_ORIGIN_OPTIONS] = "options",
	[DYN_ORIGIN_SALVAGE] = "salvage",		[DYN_ORIGIN_HUNKS] = "hunks",
	[DYN_ORIGIN_DICTIONARY] = "dictionary",
};

static const char *const format_names[] = {
	[DYN_CHUNK_ROWS] = "rows",
	[DYN_CHUNK_COLUMNS] = "columns",
	[DYN_CHUNK_HUNKS] = "hunks",
	[DYN_CHUNK_DICTIONARY] = "dictionary",
};

static const char *
origin_name(DynChunkOrigin origin)
{
	return origin < DYN_ORIGIN_COMPACTION ? reason_names[origin] : "compaction";
}

/* A copy of what the view shows of a mount. */
typedef struct MountStatus
{
	uint64 memory;
	int nstores;
	uint64 counters[DYN_COUNTER_COUNT];
	char last_error[DYN_ERROR_SIZE];
	TimestampTz last_error_time;
} MountStatus;

Datum
dyntable_may_monitor(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(DynMayMonitor(PG_GETARG_OID(0)));
}

static void
read_mount(DynMountRef ref, MountStatus *status)
{
	memset(status, 0, sizeof(*status));
	if (ref.mount == NULL)
		return;

	LWLockAcquire(&ref.mount->lock, LW_SHARED);
	if (DynMountRefIsValid(ref))
	{
		status->memory = DynMountMemory(ref.mount);
		status->nstores = ref.mount->nstores;
		for (int i = 0; i < DYN_COUNTER_COUNT; i++)
			status->counters[i] = pg_atomic_read_u64(&ref.mount->counters[i]);
		strlcpy(status->last_error, ref.mount->last_error, DYN_ERROR_SIZE);
		status->last_error_time = ref.mount->last_error_time;
	}
	LWLockRelease(&ref.mount->lock);
}

static void
start_tablet_row(DynResult *result, const DynTable *table, const DynManifest *manifest)
{
	if (table->schema == NULL)
		DynResultText(result, "index");
	else
		DynResultText(result, table->schema->nkeys > 0 ? "sorted" : "ordered");
	DynResultText(result, DynStateName(table->options.state));
	if (table->schema != NULL && table->schema->nkeys == 0)
		DynResultBigint(result, table->options.tablet_count);
	else
		DynResultAdd(result, Int64GetDatum(manifest != NULL ? manifest->nshards : 0),
					 manifest == NULL);
}

static void
end_tablet_row(DynResult *result, const char *error, TimestampTz error_time)
{
	DynResultText(result, error[0] != '\0' ? error : NULL);
	DynResultAdd(result, TimestampTzGetDatum(error_time), error[0] == '\0');
	DynResultEndRow(result);
}

static void
add_tablet_row(void *arg)
{
	DynResult *result = ((Listing *) arg)->result;
	const DynTable *table = ((Listing *) arg)->table;
	DynTablet *tablet = DynTabletOpen(table->storage, &table->options);
	DynTimestamp unflushed = DynUnflushedTimestamp(tablet);
	const DynManifest *manifest;
	DynSizeEstimate estimate;
	MountStatus mount;
	uint64 annex_bytes = 0;
	uint64 hunk_bytes = 0;
	uint64 versions = 0;
	uint64 nchunks = 0;

	DynEstimateTablet(tablet, &estimate);
	read_mount(tablet->ref, &mount);
	manifest = tablet->storage.manifest;
	for (int i = 0; i < manifest->nchunks; i++)
	{
		const DynChunk *chunk = &manifest->chunks[i];

		nchunks += !chunk->is_repeat;
		versions += DynChunkPart(chunk, chunk->versions);
	}
	for (int i = 0; i < manifest->nannexes; i++)
	{
		const DynChunkLayout *layout = &manifest->annexes[i].layout;

		annex_bytes += layout->size;
		hunk_bytes += layout->kind == DYN_CHUNK_HUNKS ? layout->size : 0;
	}

	start_tablet_row(result, table, manifest);
	DynResultBigint(result, (uint64) estimate.rows);
	DynResultBigint(result, versions);
	DynResultBigint(result, nchunks);
	DynResultBigint(result, manifest->stored_bytes + annex_bytes);
	DynResultBigint(result, hunk_bytes);
	DynResultAdd(result, BoolGetDatum(DynIsInMemory(tablet)), false);
	DynResultBigint(result,
					DynCountBlocks(manifest->journal, manifest->njournal) * BLCKSZ);
	DynResultBigint(result,
					(uint64) RelationGetNumberOfBlocks(tablet->storage.rel) * BLCKSZ);
	DynResultBigint(result, mount.memory);
	DynResultBigint(result, DynChunkOverlap(manifest) + mount.nstores);
	DynResultBigint(result, manifest->retained_timestamp);
	DynResultBigint(result, unflushed);
	for (int i = 0; i < DYN_COUNTER_COUNT; i++)
		DynResultBigint(result, mount.counters[i]);
	end_tablet_row(result, mount.last_error, mount.last_error_time);
}

/* One table that cannot be read must not hide the others. */
static void
list_tablet(DynResult *result, DynTable *table)
{
	const ErrorData *error = DynAttemptRead(add_tablet_row, &(Listing){result, table});

	if (error != NULL)
	{
		start_tablet_row(result, table, NULL);
		DynResultNulls(result, MEASURED_COLUMNS);
		end_tablet_row(result, error->message, GetCurrentTimestamp());
	}
}

/* Takes a table or an index. */
Datum
dyntable_tablet_status(PG_FUNCTION_ARGS)
{
	DynResult *result = DynResultBegin(fcinfo);
	DynTable *table = DynOpenMonitoredTable(PG_GETARG_OID(0));
	DynIndex *index = DynOpenMonitoredIndex(PG_GETARG_OID(0));

	if (table != NULL)
	{
		list_tablet(result, table);
		DynCloseMonitoredTable(table);
	}
	if (index != NULL)
	{
		list_tablet(result, &index->entries);
		DynCloseMonitoredIndex(index);
	}
	return (Datum) 0;
}

static char *
describe_key(const DynSchema *keys, const DynChunk *chunk, DynSlice key)
{
	/* Nobody could select the keys of a transaction that has not committed. */
	if (keys == NULL || DynChunkIsPending(chunk) || DynChunkIsAnnex(chunk))
		return NULL;
	return keys->nkeys > 0 ? DynDescribeKey(keys, key) : DynDescribeLogKey(chunk, key);
}

static void
start_chunk_row(DynResult *result, const DynChunk *chunk, const DynSchema *keys)
{
	DynSlice max_key = DynChunkMaxKey(chunk);
	bool is_stamped = chunk->max_timestamp != DYN_NO_TIMESTAMP;

	DynResultBigint(result, chunk->id);
	DynResultAdd(result, Int64GetDatum((int64) chunk->run), DynChunkIsAnnex(chunk));
	DynResultText(result, origin_name(chunk->origin));
	DynResultAdd(result, TransactionIdGetDatum((TransactionId) chunk->max_xid),
				 !DynChunkIsPending(chunk));
	DynResultBigint(result, DynChunkPart(chunk, chunk->live_keys));
	DynResultBigint(result, DynChunkPart(chunk, chunk->versions));
	DynResultBigint(result, DynChunkPart(chunk, chunk->tombstones));
	DynResultBigint(result, DynChunkPart(chunk, chunk->layout.data_blocks));
	DynResultBigint(result, DynChunkPart(chunk, chunk->layout.size));
	DynResultBigint(result, DynChunkPart(chunk, chunk->raw_bytes));
	DynResultAdd(result, Int64GetDatum((int64) chunk->min_timestamp), !is_stamped);
	DynResultAdd(result, Int64GetDatum((int64) chunk->max_timestamp), !is_stamped);
	DynResultText(result, describe_key(keys, chunk, chunk->range.lower));
	DynResultText(result, describe_key(keys, chunk, max_key));
	DynResultBigint(result, chunk->extents[0].start);
	DynResultText(result, reason_names[chunk->origin]);
}

/* Goes by the options alone: a reader may be holding the garbage. */
static void
add_garbage_ratio(DynResult *result, const DynChunk *chunk,
				  const DynTabletOptions *options, const DynExpiry *expiry)
{
	DynTimestamp cutoff =
		DynTimestampMinus(DynClockTick(DYN_NO_TIMESTAMP), options->history.min_ttl);

	DynResultAdd(result, Float8GetDatum(DynGarbageRatio(chunk, expiry, cutoff)),
				 !DynGarbageIsKnown(chunk, options));
}

static void
end_chunk_row(DynResult *result, const DynManifest *manifest, const DynChunk *chunk)
{
	uint64 dictionary = 0;

	for (int i = 0; i < chunk->nuses; i++)
	{
		if (DynFindAnnex(manifest, chunk->uses[i].annex)->layout.kind ==
			DYN_CHUNK_DICTIONARY)
			dictionary = chunk->uses[i].annex;
	}
	DynResultText(result, format_names[chunk->layout.kind]);
	DynResultAdd(result, Int64GetDatum((int64) dictionary), dictionary == 0);
	DynResultText(result, chunk->layout.kind != DYN_CHUNK_DICTIONARY ? NULL
						  : chunk->policy == DYN_POLICY_LARGE		 ? "large_chunk_first"
															  : "fresh_chunk_first");
	DynResultEndRow(result);
}

/* A hunk chunk may serve several tablets. */
static void
add_annex_row(DynResult *result, const DynManifest *manifest, const DynChunk *annex)
{
	bool has_hunks = annex->layout.kind == DYN_CHUNK_HUNKS;
	double live = (double) annex->live_bytes / (double) annex->layout.size;

	DynResultAdd(result, Int64GetDatum(DynShardOfKey(manifest, annex->range.lower)),
				 has_hunks || DynIsLog(manifest));
	start_chunk_row(result, annex, NULL);
	DynResultAdd(result, Float8GetDatum(Max(1 - live, 0)), !has_hunks);
	end_chunk_row(result, manifest, annex);
}

Datum
dyntable_chunk_status(PG_FUNCTION_ARGS)
{
	DynResult *result = DynResultBegin(fcinfo);
	DynTable *table = DynOpenMonitoredTable(PG_GETARG_OID(0));
	const ErrorData *error;

	if (table == NULL)
		return (Datum) 0;

	error = DynAttemptOpen(table->storage);
	DynWarnOfDamage(error);
	if (error == NULL)
	{
		const DynSchema *keys = DynMaySeeKeys(table) ? table->schema : NULL;
		const DynManifest *manifest =
			DynCopyManifest(&DynTabletOpen(table->storage, NULL)->storage);
		DynExpiry expiry;

		DynExpiryInit(&expiry, manifest, &table->options);
		for (int i = 0; i < manifest->nchunks; i++)
		{
			DynResultBigint(
				result, DynIsLog(manifest)
							? Max(DynChunkFirstRow(&manifest->chunks[i]).log, 0)
							: DynShardOfKey(manifest, manifest->chunks[i].range.lower));
			start_chunk_row(result, &manifest->chunks[i], keys);
			add_garbage_ratio(result, &manifest->chunks[i], &table->options, &expiry);
			end_chunk_row(result, manifest, &manifest->chunks[i]);
		}
		for (int i = 0; i < manifest->nannexes; i++)
			add_annex_row(result, manifest, &manifest->annexes[i]);
	}
	DynCloseMonitoredTable(table);
	return (Datum) 0;
}

Datum
dyntable_progress_status(PG_FUNCTION_ARGS)
{
	DynResult *result = DynResultBegin(fcinfo);
	bool sees_all = has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);

	for (int i = 0; i < MaxBackends; i++)
	{
		DynProgress progress;
		Oid table;

		if (!DynProgressRead(i, &progress) || progress.database != MyDatabaseId)
			continue;

		/* A table that its loader has only just created has no name here yet. */
		table = DynTableOfFile(progress.storage);
		if (!sees_all && !DynMayMonitor(table))
			continue;
		DynResultAdd(result, Int32GetDatum(progress.pid), false);
		DynResultAdd(result, ObjectIdGetDatum(table), !OidIsValid(table));
		DynResultText(result, origin_name(progress.operation));
		DynResultAdd(result, TimestampTzGetDatum(progress.started), false);
		DynResultBigint(result, progress.versions);
		DynResultBigint(result, progress.bytes);
		DynResultEndRow(result);
	}
	return (Datum) 0;
}

/* As pg_stat_activity, it shows every session, but not what another role's is doing. */
Datum
dyntable_timestamp_readers(PG_FUNCTION_ARGS)
{
	DynResult *result = DynResultBegin(fcinfo);
	bool sees_all = has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);

	for (int i = 0; i < MaxBackends; i++)
	{
		const PGPROC *proc = GetPGProcByNumber(i);
		DynTimestamp timestamp = DynClockReadOf(i);

		if (timestamp == DYN_MAX_TIMESTAMP)
			continue;
		DynResultAdd(result, Int32GetDatum(proc->pid), false);
		DynResultAdd(result, Int64GetDatum((int64) timestamp),
					 !sees_all && !has_privs_of_role(GetUserId(), proc->roleId));
		DynResultEndRow(result);
	}
	return (Datum) 0;
}
