/*
 * avx2.c
 *	  The loops that a compiler does not vectorise well, written out for AVX2.
 */
#include "postgres.h"

#include "src/runtime/avx2.h"
#include "src/runtime/bytes.h"

#ifdef DYN_HAVE_AVX2

#include <immintrin.h>

#define LANES 4
#define WORD_BITS 64

/* A word that starts at any bit of its first byte has so many whole ones. */
#define LOADED_BITS (WORD_BITS - BITS_PER_BYTE + 1)

/* Added to this double's bits, an integer of up to 51 bits is its low digits. */
#define MAGIC_DOUBLE 6755399441055744.0
#define MAGIC_BITS 52

#define load(source) _mm256_loadu_si256((const __m256i *) (source))
#define store(target, value) _mm256_storeu_si256((__m256i *) (target), value)
#define spread(value) _mm256_set1_epi64x((long long) (value))

static inline uint64
word_at(const uint8 *bits, size_t bit)
{
	return DynLoadFixed(bits + bit / BITS_PER_BYTE, sizeof(uint64)) >>
		   (bit % BITS_PER_BYTE);
}

/* A word gives four narrow numbers, or two wider ones. */
DYN_AVX2 uint32
DynUnpackAvx2(uint64 *results, const uint8 *bits, size_t bit, int width, uint64 base,
			  uint64 step, uint32 count)
{
	size_t pair = 2 * (size_t) width;
	bool is_narrow = LANES * width <= LOADED_BITS;
	__m256i shifts = is_narrow ? _mm256_set_epi64x(3L * width, 2L * width, width, 0)
							   : _mm256_set_epi64x(width, 0, width, 0);
	__m256i mask = spread((UINT64CONST(1) << width) - 1);
	uint32 done = 0;

	if (2 * width > LOADED_BITS || step > PG_UINT32_MAX)
		return 0;
	for (; done + LANES <= count; done += LANES, bit += 2 * pair)
	{
		__m256i words = spread(word_at(bits, bit));

		if (!is_narrow)
			words = _mm256_blend_epi32(words, spread(word_at(bits, bit + pair)), 0xF0);
		words = _mm256_and_si256(_mm256_srlv_epi64(words, shifts), mask);
		store(results + done,
			  _mm256_add_epi64(_mm256_mul_epu32(words, spread(step)), spread(base)));
	}
	return done;
}

DYN_AVX2 size_t
DynExpandNibblesAvx2(uint8 *target, const uint8 *nibbles, const uint8 *letters,
					 size_t count)
{
	__m256i table =
		_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *) letters));
	size_t done = 0;

	for (; done + sizeof(__m128i) <= count; done += sizeof(__m128i))
	{
		__m256i pairs =
			_mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *) (nibbles + done)));

		pairs = _mm256_or_si256(pairs, _mm256_slli_epi16(pairs, 4));
		store(
			target + 2 * done,
			_mm256_shuffle_epi8(table, _mm256_and_si256(pairs, _mm256_set1_epi8(0x0F))));
	}
	return done;
}

DYN_AVX2 uint32
DynDivideAvx2(int64 *values, double divisor, uint32 count)
{
	__m256d magic = _mm256_set1_pd(MAGIC_DOUBLE);
	uint32 done = 0;

	for (; done + LANES <= count; done += LANES)
	{
		__m256i integers = load(values + done);
		__m256i raised =
			_mm256_add_epi64(integers, spread(INT64CONST(1) << (MAGIC_BITS - 1)));
		__m256d doubles = _mm256_sub_pd(
			_mm256_castsi256_pd(_mm256_add_epi64(integers, _mm256_castpd_si256(magic))),
			magic);

		if (!_mm256_testz_si256(raised, spread(PG_UINT64_MAX << MAGIC_BITS)))
			break;
		store(values + done,
			  _mm256_castpd_si256(_mm256_div_pd(doubles, _mm256_set1_pd(divisor))));
	}
	return done;
}

/* Clears those of eight marks whose lanes' signs equal the bits of "flips". */
DYN_AVX2 static inline void
keep_signed(uint8 *marks, __m256i first, __m256i second, uint8 flips)
{
	uint32 signs = _mm256_movemask_pd(_mm256_castsi256_pd(first)) |
				   _mm256_movemask_pd(_mm256_castsi256_pd(second)) << LANES;
	uint64 word;

	memcpy(&word, marks, sizeof(word));
	word &= DynSpreadBits((uint8) signs ^ flips);
	memcpy(marks, &word, sizeof(word));
}

DYN_AVX2 uint32
DynKeepComparedAvx2(uint8 *marks, const int64 *low, size_t low_stride, const int64 *high,
					size_t high_stride, bool is_equality, bool flip, uint32 count)
{
	uint32 done = 0;

	for (; done + 2 * LANES <= count; done += 2 * LANES)
	{
		const int64 *a = low + done * low_stride;
		const int64 *b = high + done * high_stride;

		if (is_equality)
			keep_signed(marks + done, _mm256_cmpeq_epi64(load(b), load(a)),
						_mm256_cmpeq_epi64(load(b + LANES), load(a + LANES)),
						(uint8) -flip);
		else
			keep_signed(marks + done, _mm256_cmpgt_epi64(load(b), load(a)),
						_mm256_cmpgt_epi64(load(b + LANES), load(a + LANES)),
						(uint8) -flip);
	}
	return done;
}

DYN_AVX2 uint32
DynKeepMembersAvx2(uint8 *marks, const int64 *codes, uint64 set, uint32 count)
{
	uint32 done = 0;

	for (; done + 2 * LANES <= count; done += 2 * LANES)
		keep_signed(
			marks + done,
			_mm256_slli_epi64(_mm256_srlv_epi64(spread(set), load(codes + done)),
							  WORD_BITS - 1),
			_mm256_slli_epi64(_mm256_srlv_epi64(spread(set), load(codes + done + LANES)),
							  WORD_BITS - 1),
			0);
	return done;
}

#endif
