/*
 * packed.c
 *	  Integers in as few bits as their range needs.
 *
 * The bytes are a scale, the number of planes (1), the width of the other bits (1), the
 * planes from the lowest up, and those bits. Planes are used where zstd then saves more
 * than tight packing would.
 */
#include "postgres.h"

#include "src/chunk/packed.h"
#include "src/runtime/avx2.h"

#define WORD_BITS 64

/* One load of a word yields this many bits, wherever in a byte they start. */
#define MAX_WIDTH (WORD_BITS - BITS_PER_BYTE)

/* Fewer values do not repay a frame. */
#define MIN_COUNT_FOR_PLANES 128

static uint64
common_divisor(uint64 a, uint64 b)
{
	while (b != 0)
	{
		uint64 rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

void
DynFindOffsets(const int64 *values, uint32 count, DynOffsets *offsets)
{
	uint64 *result = palloc(sizeof(uint64) * count);
	int64 min = values[0];
	int64 max = values[0];
	uint64 step;

	for (uint32 i = 1; i < count; i++)
	{
		min = Min(min, values[i]);
		max = Max(max, values[i]);
	}
	for (uint32 i = 0; i < count; i++)
		result[i] = (uint64) values[i] - (uint64) min;

	step = Max((uint64) max - (uint64) min, 1);
	for (uint32 i = 0; i < count && step > 1; i++)
		step = common_divisor(result[i], step);
	for (uint32 i = 0; i < count && step > 1; i++)
		result[i] /= step;
	*offsets =
		(DynOffsets){{min, step}, count, ((uint64) max - (uint64) min) / step, result};
}

void
DynPutScale(DynBuffer *bytes, DynScale scale)
{
	DynPutVarint(bytes, DynZigzag((int64) scale.base));
	DynPutVarint(bytes, scale.step);
}

DynScale
DynGetScale(DynByteReader *reader)
{
	DynScale scale;

	scale.base = DynUnzigzag(DynGetVarint(reader));
	scale.step = DynGetVarint(reader);
	return scale;
}

static void
put_bits(DynBuffer *bytes, const DynOffsets *offsets, int shift, int width)
{
	uint64 word = 0;
	int used = 0;

	for (uint32 i = 0; i < offsets->count; i++)
	{
		uint64 bits = offsets->offsets[i] >> shift;

		word |= bits << used;
		used += width;
		if (used >= WORD_BITS)
		{
			DynPutWord(bytes, word, sizeof(word));
			used -= WORD_BITS;
			word = bits >> (width - used);
		}
	}
	DynPutWord(bytes, word, (int) DynBitmapSize(used));
}

static void
put_layout(DynEncoder *encoder, const DynOffsets *offsets, int nplanes, int width)
{
	DynBuffer *bytes = &encoder->bytes;
	const uint64 *source = offsets->offsets;
	uint32 count = offsets->count;
	size_t start;

	DynPutScale(bytes, offsets->scale);
	DynPutByte(bytes, nplanes);
	DynPutByte(bytes, width);
	for (int plane = 0; plane < nplanes; plane++)
	{
		uint8 *target = DynBufferReserve(bytes, count);

		for (uint32 i = 0; i < count; i++)
			target[i] = (uint8) (source[i] >> (plane * BITS_PER_BYTE));
		bytes->size += count;
		DynCompressIfSkewed(encoder, bytes->size - count);
	}
	if (width == 0)
		return;
	start = bytes->size;
	put_bits(bytes, offsets, nplanes * BITS_PER_BYTE, width);
	if (BITS_PER_BYTE % width == 0)
		DynCompressIfSkewed(encoder, start);
	DynNoteEncoding(encoder, nplanes > 0 ? DYN_ENCODING_PLANES : DYN_ENCODING_BITS);
}

void
DynPutOffsets(DynEncoder *encoder, const DynOffsets *offsets)
{
	DynEncoderMark start = DynMarkEncoder(encoder);
	DynEncoderMark rival;
	int width = DynBitWidth(offsets->max);
	int nplanes = (width - 1) / BITS_PER_BYTE;
	int top = width - nplanes * BITS_PER_BYTE;

	if (width > MAX_WIDTH)
		put_layout(encoder, offsets, nplanes, top);
	else
		put_layout(encoder, offsets, 0, width);
	if (encoder->codec != DYN_CODEC_ZSTD || offsets->count < MIN_COUNT_FOR_PLANES ||
		width == 0 || BITS_PER_BYTE % width == 0)
		return;

	/* Skewed values make skewed bytes only if none straddles two. */
	rival = DynStartRival(encoder, &start);
	put_layout(encoder, offsets, nplanes, (int) pg_nextpower2_32(top));
	DynKeepBetter(encoder, &start, &rival);
}

void
DynPutPacked(DynEncoder *encoder, const int64 *values, uint32 count)
{
	uint32 encodings = encoder->encodings;
	DynOffsets offsets;

	DynFindOffsets(values, count, &offsets);
	DynPutOffsets(encoder, &offsets);
	pfree(offsets.offsets);
	encoder->encodings = encodings;
}

void
DynGetPacked(DynByteReader *reader, uint32 count, DynPacked *packed)
{
	packed->scale = DynGetScale(reader);
	packed->count = count;
	packed->nplanes = DynGetByte(reader);
	packed->width = DynGetByte(reader);
	packed->planes = DynGetBytes(reader, (uint64) count * packed->nplanes).data;
	packed->bits = DynGetBytes(reader, DynBitmapSize((size_t) count * packed->width));
	reader->failed |=
		packed->nplanes >= (int) sizeof(uint64) || packed->width > MAX_WIDTH;
}

static inline uint64
load_bits(const uint8 *bytes, size_t bit)
{
	return DynLoadFixed(bytes + bit / BITS_PER_BYTE, sizeof(uint64)) >>
		   (bit % BITS_PER_BYTE);
}

static inline uint64
read_bits(DynSlice bits, int width, uint32 position)
{
	size_t bit = (size_t) position * width;
	size_t byte = bit / BITS_PER_BYTE;
	uint64 word = 0;

	if (likely(byte + sizeof(uint64) <= bits.size))
		word = load_bits(bits.data, bit);
	else
	{
		for (size_t i = bits.size; i > byte; i--)
			word = word << BITS_PER_BYTE | bits.data[i - 1];
		word >>= bit % BITS_PER_BYTE;
	}
	return word & ((UINT64CONST(1) << width) - 1);
}

int64
DynPackedValue(const DynPacked *packed, uint32 position)
{
	uint64 offset = read_bits(packed->bits, packed->width, position);

	for (int plane = packed->nplanes - 1; plane >= 0; plane--)
		offset = offset << BITS_PER_BYTE |
				 packed->planes[(size_t) plane * packed->count + position];
	return (int64) (packed->scale.base + packed->scale.step * offset);
}

/* clang-format off */
DYN_KERNEL(extern, DynFillIntegers, (int64 *values, int64 value, uint32 count),
		   (values, value, count))
{
	for (size_t i = 0; i < count; i++)
		values[i] = value;
}

DYN_KERNEL(static, add_plane, (uint64 *restrict sums, const uint8 *bytes, uint64 step, uint32 count),
		   (sums, bytes, step, count))
{
	uint32 small = (uint32) step;

	for (size_t i = 0; step == 1 && i < count; i++)
		sums[i] += bytes[i];
	for (size_t i = 0; step != 1 && step == small && i < count; i++)
		sums[i] += (uint64) small * (uint32) bytes[i];
	for (size_t i = 0; step != small && i < count; i++)
		sums[i] += step * bytes[i];
}
/* clang-format on */

void
DynReadPacked(const DynPacked *packed, uint32 first, uint32 count, int64 *values)
{
	DynScale scale = packed->scale;
	DynSlice bits = packed->bits;
	int width = packed->width;
	uint64 top_step = scale.step << (packed->nplanes * BITS_PER_BYTE);
	uint64 *sums = (uint64 *) values;

	if (width == 0)
		DynFillIntegers(values, (int64) scale.base, count);
	else
	{
		/* The loads for so many of the first offsets cannot pass the end. */
		uint64 safe =
			(Max(bits.size, sizeof(uint64)) - sizeof(uint64)) * BITS_PER_BYTE / width;
		uint32 fast = (uint32) Min(Max(safe, first) - first, count);
		uint64 mask = (UINT64CONST(1) << width) - 1;
		uint32 done = DynTryAvx2(DynUnpackAvx2(sums, bits.data, (size_t) first * width,
											   width, scale.base, top_step, fast));

		for (size_t bit = (size_t) (first + done) * width; done < fast; bit += width)
			sums[done++] = scale.base + top_step * (load_bits(bits.data, bit) & mask);
		for (; done < count; done++)
			sums[done] = scale.base + top_step * read_bits(bits, width, first + done);
	}
	for (int plane = 0; plane < packed->nplanes; plane++)
		add_plane(sums, packed->planes + (size_t) plane * packed->count + first,
				  scale.step << (plane * BITS_PER_BYTE), count);
}

/* clang-format off */
DYN_KERNEL(static, check_below, (const int64 *values, uint32 count, uint64 limit, bool *are_all),
		   (values, count, limit, are_all))
{
	uint64 signs = 0;

	for (size_t i = 0; i < count; i++)
		signs |= (uint64) values[i] | (limit - 1 - (uint64) values[i]);
	*are_all = (int64) signs >= 0;
}
/* clang-format on */

bool
DynAreAllBelow(const int64 *values, uint32 count, uint64 limit)
{
	bool are_all;

	check_below(values, count, limit, &are_all);
	return are_all;
}
