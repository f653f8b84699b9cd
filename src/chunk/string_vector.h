/*
 * string_vector.h
 *	  Byte strings, in order or as the entries of a dictionary. Internal to src/chunk.
 */
#ifndef DYN_STRING_VECTOR_H
#define DYN_STRING_VECTOR_H

#include "src/chunk/packed.h"

/* The entries of a dictionary, read in place. */
typedef struct DynStringTable
{
	uint32 count;
	DynPacked starts; /* of each, and then the end of the last */
	DynSlice bytes;
} DynStringTable;

/* There must be at least one. Big ones must last until the encoder is flushed. */
extern void DynPutStrings(DynEncoder *encoder, const DynSlice *values, uint32 total);

/*
 * Reads a range within the total: all of it, or at most DYN_MAX_WINDOW. The values point
 * into the vector or into the spare room of "text", which is empty. False if the vector
 * is damaged.
 */
extern bool DynReadStrings(DynSlice vector, uint32 total, uint32 first, uint32 count,
						   DynSlice *values, DynBuffer *text);

extern void DynPutStringTable(DynEncoder *encoder, const DynSlice *entries, uint32 count);

/* Damage sets reader->failed. */
extern void DynGetStringTable(DynByteReader *reader, DynStringTable *table);

/*
 * Yields every entry, using the spare room of "scratch". False if the table is
 * damaged.
 */
extern bool DynListStrings(const DynStringTable *table, DynSlice *entries,
						   DynBuffer *scratch);

/* False if a code or the table is damaged. */
extern bool DynLookUpStrings(const DynStringTable *table, const int64 *codes,
							 uint32 count, DynSlice *values);

#endif /* DYN_STRING_VECTOR_H */
