/*
 * runs.h
 *	  What is derived from a manifest's list of chunks. Pure functions.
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

#endif /* DYN_RUNS_H */
