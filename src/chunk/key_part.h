/*
 * key_part.h
 *	  Takes the parts of a key out as cells, and puts them back. Internal to src/chunk.
 */
#ifndef DYN_KEY_PART_H
#define DYN_KEY_PART_H

#include "port/pg_bswap.h"

#include "src/chunk/shape.h"

/* Are these the bytes that DynPutVarint writes for the value? */
extern bool DynIsShortestVarint(DynSlice bytes, uint64 value);

static inline int64
DynSignExtend(uint64 value, int width)
{
	int spare = (int) (sizeof(uint64) - width) * BITS_PER_BYTE;

	return (int64) (value << spare) >> spare;
}

/* Has it a known form, and a width that suits the form? */
extern bool DynKeyPartIsValid(const DynKeyPart *part);

/* The type and length of its cells. */
extern DynColumnShape DynKeyPartShape(const DynKeyPart *part);

/*
 * Takes a part off the front of a key, if storing the cell would give back the same
 * bytes. The cell may point into "scratch".
 */
extern bool DynTakeKeyPart(DynSlice *key, const DynKeyPart *part, DynCell *cell,
						   DynBuffer *scratch);

/*
 * Compares a row's stored part with the front of what is left of a key. If they are
 * equal, the key loses that front.
 */
static inline int
DynMatchKeyPart(const uint8 *start, const uint8 *end, DynSlice *key)
{
	size_t size = end - start;
	int order = DynSliceCompare(DynMakeSlice(start, size),
								DynMakeSlice(key->data, Min(key->size, size)));

	if (order == 0)
		*key = DynMakeSlice(key->data + size, key->size - size);
	return order;
}

/*
 * These return where the part ends. One of bytes takes at most twice their size and
 * one.
 */
extern uint8 *DynStoreKeyBytes(uint8 *target, const DynKeyPart *part, DynSlice bytes);

/* It needs room for DYN_MAX_VARINT_SIZE bytes. */
static inline uint8 *
DynStoreKeyInteger(uint8 *target, const DynKeyPart *part, int64 integer)
{
	uint64 word = (uint64) integer;
	int width = part->width;

	if (part->form == DYN_PART_VARINT)
		return DynStoreVarint(target, word);
	word <<= (sizeof(word) - width) * BITS_PER_BYTE;
	word = pg_hton64(part->form == DYN_PART_SIGNED ? word ^ (uint64) PG_INT64_MIN : word);
	memcpy(target, &word, sizeof(word));
	return target + width;
}

#endif /* DYN_KEY_PART_H */
