/*
 * digest.c
 *	  A t-digest of timestamps, small enough for the manifest.
 *
 * A random sample is sorted and merged into centroids of bounded weight. The bound
 * is uniform, because any quantile may be asked for. With so few centroids, a mean
 * would smear a burst over the months until the next. So a centroid keeps its
 * least and greatest value, and never spans one of the widest gaps.
 *
 * The bytes are varints: the number of timestamps, then for each centroid its
 * distance from the last, its width and its weight.
 */
#include "postgres.h"

#include "src/chunk/digest.h"

/* Values are timestamps rounded up to about a millisecond. */
#define UNIT_BITS 20

#define MAX_SAMPLES 4096
#define GAP_CUTS 2
#define WEIGHT_PARTS (DYN_MAX_DIGEST_CENTROIDS - GAP_CUTS)

typedef struct Centroid
{
	uint64 least;
	uint64 greatest;
	uint64 weight;
} Centroid;

void
DynDigestInit(DynDigestBuilder *builder)
{
	*builder = (DynDigestBuilder){0};
	DynBufferInit(&builder->samples);
}

/* By chance, not every other: the order of keys may have a period. */
static void
halve_samples(DynDigestBuilder *builder)
{
	uint64 *samples = (uint64 *) builder->samples.data;
	size_t kept = 0;

	for (size_t i = 0; i < MAX_SAMPLES; i += 2)
		samples[kept++] = samples[i + (DynMixHash(builder->count + i) >> 63)];
	builder->samples.size = kept * sizeof(uint64);
	builder->thinning++;
}

void
DynDigestAdd(DynDigestBuilder *builder, DynTimestamp timestamp)
{
	uint64 value = (timestamp + (UINT64CONST(1) << UNIT_BITS) - 1) >> UNIT_BITS;

	builder->greatest = Max(builder->greatest, value);
	if ((DynMixHash(builder->count++) & ((UINT64CONST(1) << builder->thinning) - 1)) != 0)
		return;
	DynPutBytes(&builder->samples, &value, sizeof(value));
	if (builder->samples.size == MAX_SAMPLES * sizeof(uint64))
		halve_samples(builder);
}

static int
compare_values(const void *a, const void *b)
{
	uint64 left = *(const uint64 *) a;
	uint64 right = *(const uint64 *) b;

	return (left > right) - (left < right);
}

/* The widest gap that is not among the GAP_CUTS widest. */
static uint64
widest_inner_gap(const uint64 *samples, size_t count)
{
	uint64 widest[GAP_CUTS + 1] = {0};

	for (size_t i = 1; i < count; i++)
	{
		uint64 gap = samples[i] - samples[i - 1];

		if (gap > widest[0])
		{
			widest[0] = gap;
			qsort(widest, lengthof(widest), sizeof(uint64), compare_values);
		}
	}
	return widest[0];
}

static void
put_centroids(DynBuffer *bytes, const uint64 *samples, size_t count)
{
	uint64 inner_gap = widest_inner_gap(samples, count);
	size_t full_weight = (count + WEIGHT_PARTS - 1) / WEIGHT_PARTS;
	size_t first = 0;

	for (size_t next = 1; next <= count; next++)
	{
		uint64 gap = next < count ? samples[next] - samples[next - 1] : PG_UINT64_MAX;

		if (gap > inner_gap || (gap > 0 && next - first >= full_weight))
		{
			DynPutVarint(bytes, samples[first] - (first > 0 ? samples[first - 1] : 0));
			DynPutVarint(bytes, samples[next - 1] - samples[first]);
			DynPutVarint(bytes, next - first);
			first = next;
		}
	}
}

DynSlice
DynDigestFinish(DynDigestBuilder *builder)
{
	DynBuffer *samples = &builder->samples;
	DynBuffer bytes;

	DynBufferInit(&bytes);
	if (builder->count == 0)
		return DynBufferSlice(&bytes);

	if (builder->thinning > 0)
		DynPutBytes(samples, &builder->greatest, sizeof(uint64));
	qsort(samples->data, samples->size / sizeof(uint64), sizeof(uint64), compare_values);
	DynPutVarint(&bytes, builder->count);
	put_centroids(&bytes, (const uint64 *) samples->data, samples->size / sizeof(uint64));

	samples->size = 0;
	*builder = (DynDigestBuilder){.samples = *samples};
	return DynBufferSlice(&bytes);
}

/* "centroid" holds the one before, or zeroes. */
static bool
get_centroid(DynByteReader *reader, Centroid *centroid)
{
	if (DynBytesLeft(reader) == 0)
		return false;
	centroid->least = centroid->greatest + DynGetVarint(reader);
	centroid->greatest = centroid->least + DynGetVarint(reader);
	centroid->weight = DynGetVarint(reader);
	return !reader->failed;
}

uint64
DynDigestCount(DynSlice digest, DynTimestamp limit)
{
	DynByteReader reader = DynMakeByteReader(digest);
	uint64 count = DynGetVarint(&reader) & PG_INT64_MAX;
	uint64 value = limit >> UNIT_BITS;
	Centroid centroid = {0};
	double below = 0;
	double all = 0;

	while (get_centroid(&reader, &centroid))
	{
		double weight = (double) centroid.weight;

		all += weight;
		if (value >= centroid.greatest)
			below += weight;
		else if (value >= centroid.least)
			below += weight * (double) (value - centroid.least) /
					 (double) (centroid.greatest - centroid.least);
	}
	return below < all ? (uint64) (below / all * (double) count + 0.5) : count;
}

DynTimestamp
DynDigestEnd(DynSlice digest)
{
	DynByteReader reader = DynMakeByteReader(digest);
	Centroid centroid = {0};

	(void) DynGetVarint(&reader);
	while (get_centroid(&reader, &centroid))
		;
	return (reader.failed && digest.size > 0) ||
				   centroid.greatest > DYN_MAX_TIMESTAMP >> UNIT_BITS
			   ? DYN_MAX_TIMESTAMP
			   : centroid.greatest << UNIT_BITS;
}
