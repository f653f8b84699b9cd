/*
 * dictionary.h
 *	  Trains zstd dictionaries, and compresses single values with them.
 */
#ifndef DYN_DICTIONARY_H
#define DYN_DICTIONARY_H

#include "src/chunk/block.h"

typedef struct DynDictionary
{
	uint64 owner; /* with the id, tells it from every other that the process meets */
	uint64 id;
	int level;
	DynSlice bytes; /* need not be set for unpacking if DynIsDigested */
} DynDictionary;

/* Values end to end, as zstd's trainer takes them. */
typedef struct DynSamples
{
	DynBuffer bytes;
	DynBuffer sizes; /* a size_t for each */
} DynSamples;

/* Yields the dictionary of this id, or returns false. It may raise an error. */
typedef bool (*DynDictionaryFetch)(void *arg, uint64 id, DynDictionary *dictionary);

extern void DynSamplesInit(DynSamples *samples);

/* Takes only the start of a long value. */
extern void DynSamplesAdd(DynSamples *samples, DynSlice value);

/* In the current memory context. Empty if the samples are too few. */
extern DynSlice DynTrainDictionary(const DynSamples *samples);

/* What the samples take if each is packed, and if they are compressed in blocks. */
extern uint64 DynPackedSize(const DynSamples *samples, const DynDictionary *dictionary);
extern uint64 DynBlockedSize(const DynSamples *samples, DynCodec codec, int level,
							 uint32 block_size);

/* Appends the value in fewer than "limit" bytes, or returns false. */
extern bool DynPack(const DynDictionary *dictionary, DynSlice value, size_t limit,
					DynBuffer *packed);

/* Appends the value. False if it or the dictionary is damaged. */
extern bool DynUnpack(const DynDictionary *dictionary, DynSlice packed, DynBuffer *value);

/* Is it among those that the process keeps ready for unpacking? */
extern bool DynIsDigested(const DynDictionary *dictionary);

#endif /* DYN_DICTIONARY_H */
