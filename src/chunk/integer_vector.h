/*
 * integer_vector.h
 *	  Integers in the encodings that suit them, of which any range can be read alone.
 *	  Internal to src/chunk.
 */
#ifndef DYN_INTEGER_VECTOR_H
#define DYN_INTEGER_VECTOR_H

#include "src/chunk/encoder.h"

/* The most rows that are read at once. A read of integers may take one more. */
#define DYN_MAX_WINDOW 4096

/* There must be at least one value. The reader must be told how many. */
extern void DynPutIntegers(DynEncoder *encoder, const int64 *values, uint32 total);

/* The same after its size, so that more may follow. It notes no encoding. */
extern void DynPutSizedIntegers(DynEncoder *encoder, const int64 *values, uint32 total);
extern DynSlice DynGetSizedIntegers(DynByteReader *reader);

/* False if the vector is damaged, or the range is not within its total. */
extern bool DynReadIntegers(DynSlice vector, uint32 total, uint32 first, uint32 count,
							int64 *values);
extern bool DynReadAllIntegers(DynSlice vector, uint32 total, int64 *values);

/* May miss that all are alike. */
extern bool DynIsConstantVector(DynSlice vector, int64 *value);

#endif /* DYN_INTEGER_VECTOR_H */
