/*
 * load.c
 *	  Counts what a backend does in the shards that it does it to.
 *
 * Counts gather in the backend while its keys stay in one shard.
 */
#include "postgres.h"

#include <time.h>

#include "common/pg_prng.h"

#include "src/runtime/settings.h"
#include "src/storage/runs.h"
#include "src/tablet/gauge.h"

/* Reading the CPU clock takes a system call, so one lookup in this many is timed. */
#define TIMING_PERIOD 128
#define NANOSECONDS_PER_MICROSECOND 1000

typedef struct DynLoadMap
{
	MemoryContext context;
	DynMountRef ref;
	uint64 shard_serial;
	DynGaugeRef *gauges;
	int32 *countdowns; /* to each shard's next sample */

	int current;
	uint64 counts[DYN_METRIC_COUNT]; /* of that shard, not yet in its gauge */
	bool is_journaled;				 /* its written bytes go to a dynamic store */
} DynLoadMap;

static void
publish(DynLoadMap *map)
{
	DynGaugeRef ref = map->gauges[map->current];

	for (int i = 0; i < DYN_METRIC_COUNT; i++)
	{
		if (map->counts[i] == 0)
			continue;
		if (DynGaugeRefIsValid(ref))
		{
			(void) pg_atomic_fetch_add_u64(&ref.gauge->totals[i], (int64) map->counts[i]);
			if (i == DYN_METRIC_BYTES_WRITTEN && map->is_journaled)
				(void) pg_atomic_fetch_add_u64(&ref.gauge->unflushed,
											   (int64) map->counts[i]);
		}
		map->counts[i] = 0;
	}
}

void
DynPublishCounts(const DynTablet *tablet)
{
	if (tablet->loads != NULL)
		publish(tablet->loads);
}

void
DynForgetLoadMap(DynTablet *tablet)
{
	DynPublishCounts(tablet);
	if (tablet->loads != NULL)
		MemoryContextDelete(tablet->loads->context);
	tablet->loads = NULL;
}

/* Random, so that no rhythm in the load can hide from it. */
static int32
draw_countdown(uint32 period)
{
	return (int32) (pg_prng_uint32(&pg_global_prng_state) % (2 * period - 1)) + 1;
}

static DynLoadMap *
make_map(DynTablet *tablet)
{
	const DynManifest *manifest = tablet->storage.manifest;
	MemoryContext context;
	DynLoadMap *map;

	DynForgetLoadMap(tablet);
	if (!DynMountRefIsValid(tablet->ref))
		return NULL;

	context = AllocSetContextCreate(CurrentMemoryContext, "dyntable load",
									ALLOCSET_SMALL_SIZES);
	map = MemoryContextAllocZero(context, sizeof(DynLoadMap));
	map->context = context;
	map->ref = tablet->ref;
	map->shard_serial = manifest->shard_serial;
	map->gauges = MemoryContextAlloc(context, manifest->nshards * sizeof(DynGaugeRef));
	map->countdowns = MemoryContextAllocZero(context, manifest->nshards * sizeof(int32));
	DynAttachGauges(tablet, map->gauges);
	MemoryContextSetParent(context, TopMemoryContext);
	tablet->loads = map;
	return map;
}

/* That of the loaded manifest; NULL while the relation has no mount. */
static inline DynLoadMap *
get_map(DynTablet *tablet)
{
	DynLoadMap *map = tablet->loads;

	if (likely(map != NULL &&
			   map->shard_serial == tablet->storage.manifest->shard_serial &&
			   map->ref.mount == tablet->ref.mount &&
			   map->ref.incarnation == tablet->ref.incarnation))
		return map;
	return make_map(tablet);
}

DynGaugeRef
DynGaugeOfShard(DynTablet *tablet, int index)
{
	const DynLoadMap *map = get_map(tablet);

	return map != NULL ? map->gauges[index] : (DynGaugeRef){0};
}

static void
enter_shard_of(DynLoadMap *map, const DynManifest *manifest, DynSlice key)
{
	DynKeyRange range = DynShardRange(manifest, map->current);

	if (DynRangeHolds(&range, key))
		return;
	publish(map);
	map->current = DynShardOfKey(manifest, key);
}

static void
take_sample(DynLoadMap *map, DynSlice key)
{
	DynGaugeRef ref = map->gauges[map->current];

	map->countdowns[map->current] = PG_INT32_MAX;
	if (!DynGaugeRefIsValid(ref))
		return;
	DynAddSample(ref.gauge, key);
	map->countdowns[map->current] = draw_countdown(ref.gauge->sample_period);
	publish(map);
}

static inline void
count_key(DynLoadMap *map, const DynManifest *manifest, DynMetric metric, DynSlice key,
		  uint64 rows, size_t bytes)
{
	if (manifest->nshards > 1)
		enter_shard_of(map, manifest, key);
	map->counts[metric] += rows;
	map->counts[metric + 1] += bytes;
	if (unlikely((map->countdowns[map->current] -= (int) rows) <= 0))
		take_sample(map, key);
}

void
DynCountWrite(DynTablet *tablet, const DynVersion *version, bool is_journaled)
{
	DynLoadMap *map = get_map(tablet);

	if (map == NULL)
		return;
	map->is_journaled = is_journaled;
	count_key(map, tablet->storage.manifest, DYN_METRIC_ROWS_WRITTEN, version->key, 1,
			  version->key.size + version->value.size);
}

void
DynCountScanned(DynTablet *tablet, DynSlice key, uint64 rows, uint64 bytes)
{
	DynLoadMap *map = get_map(tablet);

	if (map != NULL)
		count_key(map, tablet->storage.manifest, DYN_METRIC_ROWS_SCANNED, key, rows,
				  bytes);
}

uint64
DynCpuMicroseconds(void)
{
	struct timespec time = {0};

	(void) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (uint64) time.tv_sec * USECS_PER_SEC +
		   time.tv_nsec / NANOSECONDS_PER_MICROSECOND;
}

uint64
DynStartLookup(void)
{
	return pg_prng_uint32(&pg_global_prng_state) % TIMING_PERIOD == 0
			   ? DynCpuMicroseconds()
			   : 0;
}

void
DynCountLookup(DynTablet *tablet, DynSlice key, size_t bytes, uint64 start)
{
	uint64 time = start != 0 ? (DynCpuMicroseconds() - start) * TIMING_PERIOD : 0;
	DynLoadMap *map = get_map(tablet);

	if (map == NULL)
		return;
	count_key(map, tablet->storage.manifest, DYN_METRIC_ROWS_LOOKED_UP, key, 1, bytes);
	map->counts[DYN_METRIC_CPU_MICROSECONDS] += time;
}

void
DynCountInShard(DynTablet *tablet, int index, DynMetric metric, uint64 amount)
{
	DynGaugeRef ref = DynGaugeOfShard(tablet, index);

	if (DynGaugeRefIsValid(ref))
		(void) pg_atomic_fetch_add_u64(&ref.gauge->totals[metric], (int64) amount);
}

void
DynCountFlush(DynTablet *tablet, double kept)
{
	uint64 written[DYN_MAX_CELLS] = {0};
	int busiest = DynCellOfShard(tablet, 0);

	for (int i = 0; i < tablet->storage.manifest->nshards; i++)
	{
		DynGaugeRef ref = DynGaugeOfShard(tablet, i);
		int cell = DynCellOfShard(tablet, i);
		uint64 bytes;

		if (!DynGaugeRefIsValid(ref))
			continue;
		bytes = pg_atomic_exchange_u64(&ref.gauge->unflushed, 0);
		(void) pg_atomic_fetch_add_u64(&ref.gauge->unflushed,
									   (int64) ((double) bytes * kept));
		written[cell] += bytes;
		if (written[cell] > written[busiest])
			busiest = cell;
	}
	if (DynMountRefIsValid(tablet->ref))
		tablet->ref.mount->flush_cell = busiest;
}
