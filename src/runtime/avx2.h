/*
 * avx2.h
 *	  The loops that a compiler does not vectorise well, written out for AVX2.
 *
 * Each does as many of the first elements as it can, maybe none, and says how many. Its
 * caller's portable loop does the rest.
 */
#ifndef DYN_AVX2_H
#define DYN_AVX2_H

#include "src/runtime/simd.h"

/* Each must be called through this. */
#ifdef DYN_HAVE_AVX2
#define DynTryAvx2(call) (DynUsesAvx2() ? (call) : 0)
#else
#define DynTryAvx2(call) 0
#endif

/*
 * Sets results to base + step * each number of "width" bits from "bit" on. Eight more
 * bytes than the numbers take must be readable.
 */
extern uint32 DynUnpackAvx2(uint64 *results, const uint8 *bits, size_t bit, int width,
							uint64 base, uint64 step, uint32 count);

/* Each byte gives two of the 16 letters: its low half first. Counts bytes. */
extern size_t DynExpandNibblesAvx2(uint8 *target, const uint8 *nibbles,
								   const uint8 *letters, size_t count);

/* Turns integers into the bits of the doubles that are their quotients. */
extern uint32 DynDivideAvx2(int64 *values, double divisor, uint32 count);

/*
 * Clears each mark unless "low < high", or else "low = high", differs from "flip". A
 * stride is 1, or 0 for a vector whose values are all alike.
 */
extern uint32 DynKeepComparedAvx2(uint8 *marks, const int64 *low, size_t low_stride,
								  const int64 *high, size_t high_stride, bool is_equality,
								  bool flip, uint32 count);

/* Clears each mark unless the bit of "set" that its code numbers is 1. */
extern uint32 DynKeepMembersAvx2(uint8 *marks, const int64 *codes, uint64 set,
								 uint32 count);

#endif /* DYN_AVX2_H */
