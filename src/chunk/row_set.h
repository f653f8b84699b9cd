/*
 * row_set.h
 *	  Some of the positions of a vector: those with a value, or where a run starts.
 *	  Internal to src/chunk.
 */
#ifndef DYN_ROW_SET_H
#define DYN_ROW_SET_H

#include "src/chunk/encoder.h"

/* Read in place. */
typedef struct DynRowSet
{
	int form;
	uint32 members;
	DynSlice bytes;
} DynRowSet;

/* Of a set's members, how many lie before some range, and how many in it. */
typedef struct DynRank
{
	uint32 before;
	uint32 within;
} DynRank;

/* Each flag is 1 for a member, or else 0. */
extern void DynPutRowSet(DynEncoder *encoder, const uint8 *flags, uint32 total);

/* Damage sets reader->failed. */
extern void DynGetRowSet(DynByteReader *reader, uint32 total, DynRowSet *set);

/* Sets the flags of a range within the total. False if the set is damaged. */
extern bool DynReadRowSet(const DynRowSet *set, uint32 first, uint32 count, uint8 *flags,
						  DynRank *rank);

#endif /* DYN_ROW_SET_H */
