/*
 * runs.h
 *	  Derives a manifest's runs, and finds keys in its runs and shards. Pure functions.
 */
#ifndef DYN_RUNS_H
#define DYN_RUNS_H

#include "src/storage/manifest.h"

/* Into the order of DynManifest.chunks, which the next two need. */
extern void DynSortChunks(DynManifest *manifest);

/* False if the chunks of a run overlap or are out of order. */
extern bool DynDeriveRuns(DynManifest *manifest);
extern void DynMarkRepeats(DynManifest *manifest);

/* The index of the shard that holds the key. */
extern int DynShardOfKey(const DynManifest *manifest, DynSlice key);

/* -1 if there is none. */
extern int DynShardOfId(const DynManifest *manifest, uint64 id);

/* The index of the first chunk with keys at or after "key", or nchunks. */
extern int DynFirstChunkFrom(const DynChunk *chunks, int nchunks, DynSlice key);

/* The chunk whose range holds the key, or NULL. */
extern const DynChunk *DynFindChunkOfKey(const DynRun *run, DynSlice key);

/* The run may be a copy of part of the chunk's own, from before it was clipped. */
extern bool DynRunHasChunk(const DynRun *run, const DynChunk *chunk);

extern bool DynRunOverlaps(const DynRun *run, const DynKeyRange *range);

#endif /* DYN_RUNS_H */
