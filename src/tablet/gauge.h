/*
 * gauge.h
 *	  The shared memory in which each shard's load is kept. Internal to src/tablet.
 */
#ifndef DYN_GAUGE_H
#define DYN_GAUGE_H

#include "src/tablet/load.h"

#define DYN_SAMPLE_COUNT 128

/* The start of a key. It may be torn, since it is written without a lock. */
typedef struct DynSample
{
	uint8 size;
	uint8 bytes[31];
} DynSample;

typedef struct DynGauge
{
	/* Under the gauges' lock. It is free unless the owner is valid. */
	DynMountRef owner;
	uint64 shard;
	int cell;
	volatile uint64 serial; /* rises when it is given up */
	DynLoad load;			/* as of "rated_at" */
	TimestampTz rated_at;

	/* Under no lock. */
	pg_atomic_uint64 totals[DYN_METRIC_COUNT];
	pg_atomic_uint64 unflushed; /* bytes; its weight in the dynamic stores */
	pg_atomic_uint32 nsamples;	/* ever */
	volatile uint32 sample_period;
	DynSample *samples; /* a ring */
} DynGauge;

typedef struct DynGaugeRef
{
	DynGauge *gauge; /* NULL if there was none to spare */
	uint64 serial;
} DynGaugeRef;

/* A copy of a gauge. */
typedef struct DynReading
{
	DynLoad load;
	uint64 unflushed;
	int nsamples;
	DynSample samples[DYN_SAMPLE_COUNT];
} DynReading;

/*
 * Finds or makes one for each shard of the loaded manifest, and frees those of past
 * ones.
 */
extern void DynAttachGauges(const DynTablet *tablet, DynGaugeRef *refs);

extern void DynAddSample(DynGauge *gauge, DynSlice key);

/* Zeroes, if the reference is not valid. */
extern void DynReadGauge(DynGaugeRef ref, DynReading *reading);
extern void DynAddReading(DynGaugeRef ref, const DynReading *reading);

static inline bool
DynGaugeRefIsValid(DynGaugeRef ref)
{
	return ref.gauge != NULL && ref.gauge->serial == ref.serial;
}

static inline DynSlice
DynSampleKey(const DynSample *sample)
{
	return DynMakeSlice(sample->bytes, Min(sample->size, sizeof(sample->bytes)));
}

/* For a shard of the loaded manifest. */
extern DynGaugeRef DynGaugeOfShard(DynTablet *tablet, int index);

#endif /* DYN_GAUGE_H */
