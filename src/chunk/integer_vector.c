/*
 * integer_vector.c
 *	  Chooses, writes and reads the encodings of integers.
 *
 * A vector is a chain of layers. Each is a byte for its kind and a table of its own, and
 * leaves other integers to the next; the last has them packed. No kind occurs twice.
 * The writer encodes with each layer that looks promising, and keeps the smallest.
 */
#include "postgres.h"

#include "src/chunk/distinct.h"
#include "src/chunk/integer_vector.h"
#include "src/chunk/packed.h"
#include "src/chunk/row_set.h"
#include "src/chunk/vector.h"

typedef enum Layer
{
	LAYER_PACKED = 0,
	LAYER_RUNS = 1,		 /* the set of starts; leaves a value for each run */
	LAYER_SPARSE = 2,	 /* the usual value and the set of others; leaves those */
	LAYER_DELTA = 3,	 /* a scale, a modulus and checkpoints; leaves differences */
	LAYER_DICTIONARY = 4 /* a count and the entries; leaves codes */
} Layer;

#define BIT(layer) (1 << (layer))
#define ALL_LAYERS (BIT(LAYER_DICTIONARY + 1) - 1)

#define CHECKPOINT_INTERVAL 64
#define MAX_READ (DYN_MAX_WINDOW + CHECKPOINT_INTERVAL)
#define VECTOR_SIZE_WIDTH 3

/* Sums of offsets below this keep their sign. */
#define MAX_MODULUS (UINT64CONST(1) << 62)

#define MIN_COUNT_FOR_LAYERS 8

/* With runs this long on average, nothing else is tried. */
#define LONG_RUN 16

#define MIN_BITS_SAVED_BY_DELTA 2
#define MIN_WIDTH_FOR_DICTIONARY 5

/* The values that a layer is tried on, and the layers that may follow it. */
typedef struct Input
{
	const int64 *values;
	uint32 count;
	int layers;
} Input;

static void put_vector(DynEncoder *encoder, Input input);
static bool read_vector(DynByteReader *reader, int layers, uint32 total, uint32 first,
						uint32 count, int64 *values);

static uint32
count_runs(Input input)
{
	uint32 runs = 1;

	for (uint32 i = 1; i < input.count; i++)
		runs += input.values[i] != input.values[i - 1];
	return runs;
}

/* Appends the set of flagged values, and a vector of them. Frees the flags. */
static void
put_flagged(DynEncoder *encoder, Input input, uint8 *flags)
{
	int64 *kept = palloc(sizeof(int64) * input.count);
	uint32 count = 0;

	for (uint32 i = 0; i < input.count; i++)
	{
		kept[count] = input.values[i];
		count += flags[i];
	}
	DynPutRowSet(encoder, flags, input.count);
	put_vector(encoder, (Input){kept, count,
								input.layers & ~(BIT(LAYER_RUNS) | BIT(LAYER_SPARSE))});
	pfree(kept);
	pfree(flags);
}

static void
put_runs(DynEncoder *encoder, Input input)
{
	uint8 *flags = palloc(input.count);

	flags[0] = 1;
	for (uint32 i = 1; i < input.count; i++)
		flags[i] = input.values[i] != input.values[i - 1];
	DynNoteEncoding(encoder, DYN_ENCODING_RUNS);
	DynPutByte(&encoder->bytes, LAYER_RUNS);
	put_flagged(encoder, input, flags);
}

/* Finds the value that most have, if there is one, by Boyer and Moore's vote. */
static bool
find_majority(Input input, int64 *usual)
{
	int64 leader = 0;
	uint32 lead = 0;
	uint32 votes = 0;

	for (uint32 i = 0; i < input.count; i++)
	{
		leader = lead == 0 ? input.values[i] : leader;
		lead += 2 * (input.values[i] == leader) - 1;
	}
	for (uint32 i = 0; i < input.count; i++)
		votes += input.values[i] == leader;
	*usual = leader;
	return votes > input.count / 2;
}

static void
put_sparse(DynEncoder *encoder, Input input, int64 usual)
{
	uint8 *flags = palloc(input.count);

	for (uint32 i = 0; i < input.count; i++)
		flags[i] = input.values[i] != usual;
	DynNoteEncoding(encoder, DYN_ENCODING_SPARSE);
	DynPutByte(&encoder->bytes, LAYER_SPARSE);
	DynPutVarint(&encoder->bytes, DynZigzag(usual));
	put_flagged(encoder, input, flags);
}

/*
 * Differences go the shorter way around the range of the offsets. So where values rise
 * through the range again and again, as times do under each key prefix, the falls are
 * small steps too.
 */
static uint64
modulus_of(const DynOffsets *offsets)
{
	return offsets->max < MAX_MODULUS ? offsets->max + 1 : 0;
}

/* Returns whether they are enough smaller than the offsets. */
static bool
find_deltas(const DynOffsets *offsets, int64 *deltas)
{
	int64 modulus = (int64) modulus_of(offsets);
	int64 half = modulus / 2;
	uint64 bits = 0;

	for (uint32 i = 1; i < offsets->count; i++)
	{
		int64 delta = (int64) (offsets->offsets[i] - offsets->offsets[i - 1]);

		delta += (delta < -half ? modulus : 0) - (delta > half ? modulus : 0);
		deltas[i] = delta;
		bits += DynBitWidth(DynZigzag(delta) | 1) + MIN_BITS_SAVED_BY_DELTA;
	}

	/* The first is never read, and should widen no range. */
	deltas[0] = deltas[1];
	return bits <= (uint64) offsets->count * DynBitWidth(offsets->max);
}

static uint32
count_checkpoints(uint32 total)
{
	return (total + CHECKPOINT_INTERVAL - 1) / CHECKPOINT_INTERVAL;
}

static void
put_deltas(DynEncoder *encoder, const DynOffsets *offsets, Input deltas)
{
	uint32 count = count_checkpoints(offsets->count);
	int64 *checkpoints = palloc(sizeof(int64) * count);

	for (uint32 i = 0; i < count; i++)
		checkpoints[i] = (int64) offsets->offsets[i * CHECKPOINT_INTERVAL];
	DynNoteEncoding(encoder, DYN_ENCODING_DELTA);
	DynPutByte(&encoder->bytes, LAYER_DELTA);
	DynPutScale(&encoder->bytes, offsets->scale);
	DynPutVarint(&encoder->bytes, modulus_of(offsets));
	DynPutPacked(encoder, checkpoints, count);
	pfree(checkpoints);
	deltas.layers &= ~(BIT(LAYER_DELTA) | BIT(LAYER_DICTIONARY));
	put_vector(encoder, deltas);
}

/* Where values repeat only nearby, codes in order of appearance have small deltas. */
static void
put_dictionary(DynEncoder *encoder, Input input, const DynDistinct *distinct)
{
	int64 *entries = palloc(sizeof(int64) * distinct->count);

	for (uint32 i = 0; i < distinct->count; i++)
		entries[i] = input.values[distinct->firsts[i]];
	DynNoteEncoding(encoder, DYN_ENCODING_DICTIONARY);
	DynPutByte(&encoder->bytes, LAYER_DICTIONARY);
	DynPutVarint(&encoder->bytes, distinct->count);
	DynPutPacked(encoder, entries, distinct->count);
	pfree(entries);
	put_vector(encoder,
			   (Input){distinct->codes, input.count, input.layers & BIT(LAYER_DELTA)});
}

/* Sets each promising layer against what was appended since "start". */
static void
try_layers(DynEncoder *encoder, const DynEncoderMark *start, Input input,
		   const DynOffsets *offsets, uint32 runs)
{
	int width = DynBitWidth(offsets->max);
	DynEncoderMark rival;
	DynDistinct distinct;
	int64 usual;

	if ((input.layers & BIT(LAYER_SPARSE)) != 0 && find_majority(input, &usual))
	{
		rival = DynStartRival(encoder, start);
		put_sparse(encoder, input, usual);
		DynKeepBetter(encoder, start, &rival);
	}
	if ((input.layers & BIT(LAYER_RUNS)) != 0 && runs <= input.count / 2)
	{
		rival = DynStartRival(encoder, start);
		put_runs(encoder, input);
		DynKeepBetter(encoder, start, &rival);
	}
	if ((input.layers & BIT(LAYER_DELTA)) != 0 && width > MIN_BITS_SAVED_BY_DELTA)
	{
		int64 *deltas = palloc(sizeof(int64) * input.count);

		if (find_deltas(offsets, deltas))
		{
			rival = DynStartRival(encoder, start);
			put_deltas(encoder, offsets, (Input){deltas, input.count, input.layers});
			DynKeepBetter(encoder, start, &rival);
		}
		pfree(deltas);
	}
	if ((input.layers & BIT(LAYER_DICTIONARY)) != 0 &&
		width >= MIN_WIDTH_FOR_DICTIONARY &&
		DynFindDistinctIntegers(input.values, input.count,
								Min(input.count / 2, offsets->max / 4), &distinct))
	{
		rival = DynStartRival(encoder, start);
		put_dictionary(encoder, input, &distinct);
		DynKeepBetter(encoder, start, &rival);
		DynFreeDistinct(&distinct);
	}
}

static void
put_vector(DynEncoder *encoder, Input input)
{
	DynEncoderMark start = DynMarkEncoder(encoder);
	uint32 runs = count_runs(input);
	DynOffsets offsets;

	if ((input.layers & BIT(LAYER_RUNS)) != 0 && runs > 1 &&
		runs <= input.count / LONG_RUN)
	{
		put_runs(encoder, input);
		return;
	}

	/* Offsets of no width take no room, so one stands for all. */
	DynFindOffsets(input.values, runs > 1 ? input.count : 1, &offsets);
	DynPutByte(&encoder->bytes, LAYER_PACKED);
	DynPutOffsets(encoder, &offsets);
	if (runs == 1 && input.layers == ALL_LAYERS)
		DynNoteEncoding(encoder, DYN_ENCODING_CONSTANT);
	if (offsets.count >= MIN_COUNT_FOR_LAYERS)
		try_layers(encoder, &start, input, &offsets, runs);
	pfree(offsets.offsets);
}

void
DynPutIntegers(DynEncoder *encoder, const int64 *values, uint32 total)
{
	Assert(total > 0);
	put_vector(encoder, (Input){values, total, ALL_LAYERS});
}

void
DynPutSizedIntegers(DynEncoder *encoder, const int64 *values, uint32 total)
{
	uint32 encodings = encoder->encodings;
	size_t start = encoder->bytes.size + VECTOR_SIZE_WIDTH;

	DynPutFixed(&encoder->bytes, 0, VECTOR_SIZE_WIDTH);
	DynPutIntegers(encoder, values, total);
	DynStoreFixed(encoder->bytes.data + start - VECTOR_SIZE_WIDTH,
				  encoder->bytes.size - start, VECTOR_SIZE_WIDTH);
	encoder->encodings = encodings;
}

DynSlice
DynGetSizedIntegers(DynByteReader *reader)
{
	return DynGetBytes(reader, DynGetFixed(reader, VECTOR_SIZE_WIDTH));
}

static bool
read_runs(DynByteReader *reader, int layers, uint32 total, uint32 first, uint32 count,
		  int64 *values)
{
	uint8 flags[MAX_READ];
	int64 runs[MAX_READ];
	uint32 run = 0;
	uint32 begun;
	DynRowSet starts;
	DynRank rank;

	DynGetRowSet(reader, total, &starts);
	if (reader->failed || !DynReadRowSet(&starts, first, count, flags, &rank))
		return false;

	/* The range may start in a run that began before it. */
	begun = !flags[0];
	if (rank.before < begun ||
		!read_vector(reader, layers, starts.members, rank.before - begun,
					 rank.within + begun, runs))
		return false;
	flags[0] = 0;
	if (rank.within < count / LONG_RUN)
	{
		for (uint32 from = 0, to; from < count; from = to)
		{
			to = DynNextMark(flags, from + 1, count);
			DynFillIntegers(values + from, runs[run++], to - from);
		}
		return true;
	}
	for (uint32 i = 0; i < count; i++)
	{
		run += flags[i];
		values[i] = runs[run];
	}
	return true;
}

static bool
read_sparse(DynByteReader *reader, int layers, uint32 total, uint32 first, uint32 count,
			int64 *values)
{
	uint8 flags[MAX_READ];
	int64 choices[1 + MAX_READ]; /* the usual value, then the others */
	uint32 other = 0;
	DynRowSet others;
	DynRank rank;

	choices[0] = DynUnzigzag(DynGetVarint(reader));
	DynGetRowSet(reader, total, &others);
	if (reader->failed || !DynReadRowSet(&others, first, count, flags, &rank) ||
		(rank.within > 0 && !read_vector(reader, layers, others.members, rank.before,
										 rank.within, choices + 1)))
		return false;
	for (uint32 i = 0; i < count; i++)
	{
		other += flags[i];
		values[i] = choices[other * flags[i]];
	}
	return true;
}

static bool
read_deltas(DynByteReader *reader, int layers, uint32 total, uint32 first, uint32 count,
			int64 *values)
{
	int64 deltas[MAX_READ];
	uint32 skipped = first % CHECKPOINT_INTERVAL;
	DynScale scale = DynGetScale(reader);
	uint64 modulus = DynGetVarint(reader);
	DynPacked checkpoints;
	uint64 offset;

	DynGetPacked(reader, count_checkpoints(total), &checkpoints);
	if (reader->failed ||
		!read_vector(reader, layers, total, first - skipped, skipped + count, deltas))
		return false;
	offset = DynPackedValue(&checkpoints, first / CHECKPOINT_INTERVAL);
	deltas[0] = 0;
	for (uint32 i = 0; i < skipped + count; i++)
	{
		offset += deltas[i] + (deltas[i] < 0 ? modulus : 0);
		offset = Min(offset, offset - modulus);
		deltas[i] = (int64) (scale.base + scale.step * offset);
	}
	memcpy(values, deltas + skipped, sizeof(int64) * count);
	return true;
}

static bool
read_dictionary(DynByteReader *reader, int layers, uint32 total, uint32 first,
				uint32 count, int64 *values)
{
	uint64 size = DynGetVarint(reader);
	int64 table[MAX_READ];
	DynPacked entries;

	DynGetPacked(reader, (uint32) size, &entries);
	if (reader->failed || size > total ||
		!read_vector(reader, layers, total, first, count, values) ||
		!DynAreAllBelow(values, count, size))
		return false;
	if (size <= count)
		DynReadPacked(&entries, 0, (uint32) size, table);
	for (uint32 i = 0; i < count; i++)
		values[i] = size <= count ? table[values[i]]
								  : DynPackedValue(&entries, (uint32) values[i]);
	return true;
}

/* "layers" are those not yet met, which bounds both the depth and the count. */
static bool
read_vector(DynByteReader *reader, int layers, uint32 total, uint32 first, uint32 count,
			int64 *values)
{
	uint8 layer = DynGetByte(reader);
	DynPacked packed;

	if (layer > LAYER_DICTIONARY || (layers & BIT(layer)) == 0)
		return false;
	layers &= ~BIT(layer);
	switch ((Layer) layer)
	{
		case LAYER_RUNS:
			return read_runs(reader, layers, total, first, count, values);
		case LAYER_SPARSE:
			return read_sparse(reader, layers, total, first, count, values);
		case LAYER_DELTA:
			return read_deltas(reader, layers, total, first, count, values);
		case LAYER_DICTIONARY:
			return read_dictionary(reader, layers, total, first, count, values);
		case LAYER_PACKED:
			break;
	}
	DynGetPacked(reader, total, &packed);
	if (!reader->failed)
		DynReadPacked(&packed, first, count, values);
	return !reader->failed;
}

bool
DynReadIntegers(DynSlice vector, uint32 total, uint32 first, uint32 count, int64 *values)
{
	DynByteReader reader = DynMakeByteReader(vector);

	Assert(count > 0 && count <= DYN_MAX_WINDOW + 1);
	return (uint64) first + count <= total &&
		   read_vector(&reader, ALL_LAYERS, total, first, count, values);
}

bool
DynReadAllIntegers(DynSlice vector, uint32 total, int64 *values)
{
	for (uint32 first = 0; first < total; first += DYN_MAX_WINDOW)
	{
		if (!DynReadIntegers(vector, total, first, Min(total - first, DYN_MAX_WINDOW),
							 values + first))
			return false;
	}
	return true;
}

bool
DynIsConstantVector(DynSlice vector, int64 *value)
{
	DynByteReader reader = DynMakeByteReader(vector);
	DynPacked packed;

	if (DynGetByte(&reader) != LAYER_PACKED)
		return false;
	DynGetPacked(&reader, 1, &packed);
	*value = (int64) packed.scale.base;
	return !reader.failed && packed.nplanes == 0 && packed.width == 0;
}
