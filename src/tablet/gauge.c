/*
 * gauge.c
 *	  The shared memory in which each shard's load is kept.
 *
 * Counting takes atomic additions alone. The launcher, and whoever reads a gauge,
 * turns the counts into rates.
 */
#include "postgres.h"

#include <math.h>

#include "storage/shmem.h"
#include "utils/timestamp.h"

#include "src/runtime/settings.h"
#include "src/runtime/shmem.h"
#include "src/storage/runs.h"
#include "src/tablet/gauge.h"

/*
 * A gauge's sampling period doubles with each lap of its ring, and halves this often.
 * So at any load the ring holds the keys of about this long.
 */
#define TICK_MS 10000
#define MAX_SAMPLE_PERIOD ((uint32) 1 << 24)

#define ACCOUNTING_INTERVAL_MS 20

typedef struct Panel
{
	int count; /* those below it have been used */
	volatile uint64 cells_over_share;
	DynGauge gauges[FLEXIBLE_ARRAY_MEMBER]; /* followed by their samples */
} Panel;

static const double window_seconds[DYN_WINDOW_COUNT] = {10 * SECS_PER_MINUTE,
														SECS_PER_HOUR};

static Panel *panel;
static LWLock *panel_lock;

static Size
panel_size(void)
{
	return add_size(offsetof(Panel, gauges),
					mul_size(dyn_max_tablets,
							 sizeof(DynGauge) + DYN_SAMPLE_COUNT * sizeof(DynSample)));
}

static void
panel_attach(void *memory, LWLockPadded *locks, bool is_new)
{
	panel = memory;
	panel_lock = &locks->lock;
	if (is_new)
		memset(panel, 0, offsetof(Panel, gauges));
}

void
DynLoadInit(void)
{
	static const DynShmemArea area = {"DyntableGauge", panel_size, 1, panel_attach};

	DynRegisterShmem(&area);
}

static DynGauge *
add_gauge(void)
{
	DynSample *samples = (DynSample *) &panel->gauges[dyn_max_tablets];
	DynGauge *gauge = &panel->gauges[panel->count];

	*gauge = (DynGauge){.samples = samples + (size_t) panel->count++ * DYN_SAMPLE_COUNT};
	for (int i = 0; i < DYN_METRIC_COUNT; i++)
		pg_atomic_init_u64(&gauge->totals[i], 0);
	pg_atomic_init_u64(&gauge->unflushed, 0);
	pg_atomic_init_u32(&gauge->nsamples, 0);
	return gauge;
}

/* Searches from *position on. NULL if all are in use. */
static DynGauge *
take_gauge(DynMountRef owner, uint64 shard, int *position)
{
	DynGauge *gauge;

	while (*position < panel->count && DynMountRefIsValid(panel->gauges[*position].owner))
		++*position;
	if (*position == dyn_max_tablets)
		return NULL;

	gauge = *position < panel->count ? &panel->gauges[*position] : add_gauge();
	gauge->serial++;
	gauge->owner = owner;
	gauge->shard = shard;
	gauge->load = (DynLoad){0};
	gauge->rated_at = GetCurrentTimestamp();
	gauge->sample_period = 1;
	for (int i = 0; i < DYN_METRIC_COUNT; i++)
		pg_atomic_write_u64(&gauge->totals[i], 0);
	pg_atomic_write_u64(&gauge->unflushed, 0);
	pg_atomic_write_u32(&gauge->nsamples, 0);
	return gauge;
}

static void
find_gauges(const DynTablet *tablet, DynGaugeRef *refs)
{
	const DynManifest *manifest = tablet->storage.manifest;

	for (DynGauge *gauge = panel->gauges; gauge < panel->gauges + panel->count; gauge++)
	{
		int index;

		if (gauge->owner.mount != tablet->ref.mount ||
			gauge->owner.incarnation != tablet->ref.incarnation)
			continue;
		index = DynShardOfId(manifest, gauge->shard);
		if (index >= 0)
			refs[index].gauge = gauge;
		else if (gauge->shard <= manifest->shard_serial)
		{
			gauge->owner.mount = NULL;
			gauge->serial++;
		}
	}
}

void
DynAttachGauges(const DynTablet *tablet, DynGaugeRef *refs)
{
	static bool has_complained = false;
	const DynManifest *manifest = tablet->storage.manifest;
	bool is_short = false;
	int position = 0;

	memset(refs, 0, manifest->nshards * sizeof(DynGaugeRef));
	LWLockAcquire(panel_lock, LW_EXCLUSIVE);
	find_gauges(tablet, refs);
	for (int i = 0; i < manifest->nshards; i++)
	{
		bool is_new = refs[i].gauge == NULL;

		if (is_new)
			refs[i].gauge = take_gauge(tablet->ref, manifest->shards[i].id, &position);
		is_short |= refs[i].gauge == NULL;
		if (refs[i].gauge == NULL)
			continue;
		refs[i].serial = refs[i].gauge->serial;
		if (is_new || manifest->shard_serial >= tablet->ref.mount->shard_serial)
			refs[i].gauge->cell = DynCellOfShard(tablet, i);
	}
	LWLockRelease(panel_lock);

	if (is_short && !has_complained)
		ereport(LOG, (errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
					  errmsg("the load of some tablets of \"%s\" is not measured",
							 RelationGetRelationName(tablet->storage.rel)),
					  errhint("Raise dyntable.max_tablets.")));
	has_complained |= is_short;
}

void
DynAddSample(DynGauge *gauge, DynSlice key)
{
	uint32 index = pg_atomic_fetch_add_u32(&gauge->nsamples, 1) % DYN_SAMPLE_COUNT;
	DynSample *sample = &gauge->samples[index];
	size_t size = Min(key.size, sizeof(sample->bytes));

	memcpy(sample->bytes, key.data, size);
	sample->size = (uint8) size;
	if (index == DYN_SAMPLE_COUNT - 1)
		gauge->sample_period = Min(gauge->sample_period * 2, MAX_SAMPLE_PERIOD);
}

/* Takes what has been counted since the last time as spread evenly over the interval. */
static void
update_rates(DynGauge *gauge, TimestampTz now)
{
	double seconds = (double) Max(now - gauge->rated_at, 1) / USECS_PER_SEC;
	double weights[DYN_WINDOW_COUNT];

	for (int window = 0; window < DYN_WINDOW_COUNT; window++)
		weights[window] = -expm1(-seconds / window_seconds[window]);
	for (int i = 0; i < DYN_METRIC_COUNT; i++)
	{
		uint64 total = pg_atomic_read_u64(&gauge->totals[i]);
		double rate = (double) (total - gauge->load.totals[i]) / seconds;
		double *rates = gauge->load.rates[i];

		for (int window = 0; window < DYN_WINDOW_COUNT; window++)
			rates[window] += (rate - rates[window]) * weights[window];
		gauge->load.totals[i] = total;
	}
	gauge->rated_at = now;
}

void
DynReadGauge(DynGaugeRef ref, DynReading *reading)
{
	DynGauge *gauge = ref.gauge;

	memset(reading, 0, offsetof(DynReading, samples));
	LWLockAcquire(panel_lock, LW_EXCLUSIVE);
	if (DynGaugeRefIsValid(ref))
	{
		uint32 nsamples = pg_atomic_read_u32(&gauge->nsamples);

		update_rates(gauge, GetCurrentTimestamp());
		reading->load = gauge->load;
		reading->unflushed = pg_atomic_read_u64(&gauge->unflushed);
		reading->nsamples = (int) Min(nsamples, DYN_SAMPLE_COUNT);
		memcpy(reading->samples, gauge->samples, reading->nsamples * sizeof(DynSample));
	}
	LWLockRelease(panel_lock);
}

static void
add_rates(DynLoad *sum, const DynLoad *load)
{
	for (int i = 0; i < DYN_METRIC_COUNT; i++)
	{
		for (int window = 0; window < DYN_WINDOW_COUNT; window++)
			sum->rates[i][window] += load->rates[i][window];
	}
}

void
DynAddReading(DynGaugeRef ref, const DynReading *reading)
{
	DynGauge *gauge = ref.gauge;

	LWLockAcquire(panel_lock, LW_EXCLUSIVE);
	if (DynGaugeRefIsValid(ref))
	{
		for (int i = 0; i < DYN_METRIC_COUNT; i++)
		{
			(void) pg_atomic_fetch_add_u64(&gauge->totals[i],
										   (int64) reading->load.totals[i]);
			gauge->load.totals[i] += reading->load.totals[i];
		}
		add_rates(&gauge->load, &reading->load);
		(void) pg_atomic_fetch_add_u64(&gauge->unflushed, (int64) reading->unflushed);
		for (int i = 0; i < reading->nsamples; i++)
			DynAddSample(gauge, DynSampleKey(&reading->samples[i]));
		gauge->sample_period = 1;
	}
	LWLockRelease(panel_lock);
}

/* What one mount's gauges have to share out. */
typedef struct Account
{
	double memory;
	double weight;
} Account;

/* NULL if the gauge is free, or its mount is newer than the accounts. */
static Account *
account_of(Account *accounts, int count, const DynGauge *gauge)
{
	if (!DynMountRefIsValid(gauge->owner) || gauge->owner.mount - DynMountAt(0) >= count)
		return NULL;
	return &accounts[gauge->owner.mount - DynMountAt(0)];
}

static void
add_to_cell(DynCellUsage *cell, DynGauge *gauge, double memory, TimestampTz now)
{
	cell->memory_bytes += (uint64) memory;
	update_rates(gauge, now);
	add_rates(&cell->load, &gauge->load);
}

void
DynMeasureCells(DynCellUsage *cells)
{
	int count = DynMountCount();
	Account *accounts = palloc0(count * sizeof(Account));
	TimestampTz now = GetCurrentTimestamp();

	memset(cells, 0, dyn_cells * sizeof(DynCellUsage));
	for (int i = 0; i < count; i++)
	{
		DynMount *mount = DynMountAt(i);

		LWLockAcquire(&mount->lock, LW_SHARED);
		accounts[i].memory = (double) DynMountMemory(mount);
		if (mount->nstores > 0 && mount->stores[0]->sealed)
			cells[mount->flush_cell].flushes_due++;
		for (int cell = 0; cell < dyn_cells; cell++)
			cells[cell].compactions_due +=
				(DynCellsToCompact(mount, now) & DynCellBit(cell)) != 0;
		LWLockRelease(&mount->lock);
	}

	LWLockAcquire(panel_lock, LW_EXCLUSIVE);
	for (int pass = 0; pass < 2; pass++)
	{
		for (DynGauge *gauge = panel->gauges; gauge < panel->gauges + panel->count;
			 gauge++)
		{
			Account *account = account_of(accounts, count, gauge);
			double weight = (double) pg_atomic_read_u64(&gauge->unflushed) + 1;

			if (account != NULL && pass == 0)
				account->weight += weight;
			else if (account != NULL)
				add_to_cell(&cells[gauge->cell], gauge,
							account->memory * weight / Max(account->weight, weight), now);
		}
	}
	LWLockRelease(panel_lock);
	pfree(accounts);
}

/* A cell that has all of the memory in use is in nobody's way. */
static uint64
find_cells_over_share(void)
{
	DynCellUsage cells[DYN_MAX_CELLS];
	uint64 over = 0;
	int nusers = 0;

	DynMeasureCells(cells);
	for (int i = 0; i < dyn_cells; i++)
	{
		nusers += cells[i].memory_bytes > 0;
		if (cells[i].memory_bytes > DynCellShare())
			over |= DynCellBit(i);
	}
	return nusers > 1 ? over : 0;
}

static void
tick(TimestampTz now)
{
	LWLockAcquire(panel_lock, LW_EXCLUSIVE);
	for (DynGauge *gauge = panel->gauges; gauge < panel->gauges + panel->count; gauge++)
	{
		update_rates(gauge, now);
		gauge->sample_period = (gauge->sample_period + 1) / 2;
	}
	LWLockRelease(panel_lock);
}

/* Also if the clock has been set back. */
static bool
restart_if_elapsed(TimestampTz *start, TimestampTz now, int milliseconds)
{
	if (now >= *start && !TimestampDifferenceExceeds(*start, now, milliseconds))
		return false;
	*start = now;
	return true;
}

void
DynTendLoads(bool memory_is_tight)
{
	static TimestampTz last_tick = 0;
	static TimestampTz last_accounting = 0;
	TimestampTz now = GetCurrentTimestamp();

	if (restart_if_elapsed(&last_tick, now, TICK_MS))
		tick(now);
	if (!memory_is_tight)
		panel->cells_over_share = 0;
	else if (restart_if_elapsed(&last_accounting, now, ACCOUNTING_INTERVAL_MS))
		panel->cells_over_share = find_cells_over_share();
}

size_t
DynCellShare(void)
{
	return DynPoolTotalBytes() / dyn_cells;
}

bool
DynCellIsOverShare(int cell)
{
	return (panel->cells_over_share & DynCellBit(cell)) != 0;
}
