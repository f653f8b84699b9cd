/*
 * packed.h
 *	  Integers in as few bits as their range needs, with random access. Internal to
 *	  src/chunk.
 */
#ifndef DYN_PACKED_H
#define DYN_PACKED_H

#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"

#include "src/chunk/encoder.h"

/* A frame of reference: each value is base + step * offset, modulo 2^64. */
typedef struct DynScale
{
	uint64 base;
	uint64 step;
} DynScale;

/* Some integers as offsets in their tightest scale. */
typedef struct DynOffsets
{
	DynScale scale;
	uint32 count;
	uint64 max;
	uint64 *offsets; /* the caller frees it */
} DynOffsets;

/* Read in place. An offset's low bytes are in planes, and its other bits side by side. */
typedef struct DynPacked
{
	DynScale scale;
	uint32 count;
	int nplanes;
	int width;
	const uint8 *planes;
	DynSlice bits;
} DynPacked;

/* DynStoreFixed of a whole word, in one store. */
static inline void
DynStoreWord(uint8 *target, uint64 value)
{
#ifdef WORDS_BIGENDIAN
	value = pg_bswap64(value);
#endif
	memcpy(target, &value, sizeof(value));
}

/* As DynPutFixed. */
static inline void
DynPutWord(DynBuffer *buffer, uint64 value, int width)
{
	DynStoreWord(DynBufferReserve(buffer, sizeof(value)), value);
	buffer->size += width;
}

static inline int
DynBitWidth(uint64 value)
{
	return value == 0 ? 0 : pg_leftmost_one_pos64(value) + 1;
}

/* There must be at least one value. */
extern void DynFindOffsets(const int64 *values, uint32 count, DynOffsets *offsets);

extern void DynPutScale(DynBuffer *bytes, DynScale scale);
extern DynScale DynGetScale(DynByteReader *reader);

extern void DynPutOffsets(DynEncoder *encoder, const DynOffsets *offsets);

/* For a table that serves another encoding: it notes none of its own. */
extern void DynPutPacked(DynEncoder *encoder, const int64 *values, uint32 count);

/* Reads what either wrote. Damage sets reader->failed. */
extern void DynGetPacked(DynByteReader *reader, uint32 count, DynPacked *packed);

/* The positions must be below the count. */
extern int64 DynPackedValue(const DynPacked *packed, uint32 position);
extern void DynReadPacked(const DynPacked *packed, uint32 first, uint32 count,
						  int64 *values);

extern void DynFillIntegers(int64 *values, int64 value, uint32 count);

/* Is each in [0, limit)? */
extern bool DynAreAllBelow(const int64 *values, uint32 count, uint64 limit);

#endif /* DYN_PACKED_H */
