/*
 * sample.h
 *	  A chunk in memory, beside the versions that it was built from.
 */
#ifndef SAMPLE_H
#define SAMPLE_H

#include "src/chunk/builder.h"
#include "src/chunk/cursor.h"

typedef struct Sample
{
	DynVersion *versions;
	int count;
	DynBuffer bytes;
	DynChunkLayout layout;
	const DynDictionary *dictionary;
	DynStrideCounts counts;

	/* What SampleFetch has done, and what it is to do. */
	int data_fetches;
	int index_fetches;
	bool gone;
	void (*tamper)(DynBlockRef block, DynBuffer *decoded);
} Sample;

/* A DynChunkSink that appends to the DynBuffer "arg". */
extern void SampleSink(void *arg, DynSlice bytes);

extern Sample *SampleBuild(DynVersion *versions, int count, DynChunkFormat format);

/* Up to max_count versions, with a random shape and format. */
extern Sample *SampleRandom(int max_count);

/* Versions of the big-endian keys 0, 2, 4 and so on, with 20-byte values. */
extern DynVersion *SampleEvenKeys(int count);

/* A key of the sample, or one close to it. */
extern DynSlice SampleNearKey(const Sample *sample);

/* A DynBlockFetch for the Sample "arg". Its buffers have no slack. */
extern bool SampleFetch(void *arg, DynBlockRef block, bool is_index, DynBuffer *decoded);
extern bool SampleFetchDictionary(void *arg, uint64 id, DynDictionary *dictionary);
extern DynChunkCursor *SampleCursor(Sample *sample);

/* A "tamper" that changes a few bytes or none, or cuts the block short. */
extern void SampleScramble(DynBlockRef block, DynBuffer *decoded);

/* Asks the chunk's filter. */
extern bool SampleMayHold(Sample *sample, DynSlice key);

/* Checks a move's outcome against version "position", which may be off either end. */
extern void SampleExpect(const Sample *sample, DynChunkCursor *cursor, int position,
						 DynCursorStatus status, DynVersion *version);
extern bool SampleVersionsMatch(const DynVersion *a, const DynVersion *b);

/* Checks that the chunk holds exactly its versions, forward and backward. */
extern void SampleExpectScans(Sample *sample);

#endif /* SAMPLE_H */
