/*
 * output.h
 *	  Writes the bytes of one chunk after another into reserved blocks.
 */
#ifndef DYN_OUTPUT_H
#define DYN_OUTPUT_H

#include "src/storage/storage.h"

typedef struct DynOutput
{
	DynStorage *storage;
	MemoryContext context;
	BufferAccessStrategy strategy;

	DynChunk *chunk; /* gets the extents */
	DynBuffer gathered;
	uint64 written;
	uint64 reported_versions;
} DynOutput;

/* It allocates in the memory context that is current now. */
extern void DynOutputInit(DynOutput *output, DynStorage *storage);
extern void DynOutputStart(DynOutput *output, DynChunk *chunk);

/* A DynChunkSink that takes the output. */
extern void DynOutputAppend(void *arg, DynSlice bytes);

/* Writes what is left. In an edit, this may be given all of a small chunk. */
extern void DynOutputEnd(DynOutput *output, DynSlice rest);

static inline uint64
DynOutputSize(const DynOutput *output)
{
	return output->written + output->gathered.size;
}

#endif /* DYN_OUTPUT_H */
