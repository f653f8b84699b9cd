/*
 * scavenge.h
 *	  Finds the sound data blocks and strides of a damaged chunk, without its index.
 */
#ifndef DYN_SCAVENGE_H
#define DYN_SCAVENGE_H

#include "src/chunk/dictionary.h"
#include "src/chunk/version.h"

typedef struct DynScavenger
{
	DynChunkRead read;
	DynDictionaryFetch fetch_dictionary;

	/* Called in key order, with whole values. */
	void (*found)(void *arg, const DynVersion *version);

	/* Versions of keys in [first, last] are lost. Empty stands for the chunk's end. */
	void (*lost)(void *arg, DynSlice first, DynSlice last);
	void *arg;
} DynScavenger;

/* Uses only the layout's filter_offset and data_blocks. */
extern void DynScavengeChunk(const DynChunkLayout *layout, const DynScavenger *scavenger);

#endif /* DYN_SCAVENGE_H */
