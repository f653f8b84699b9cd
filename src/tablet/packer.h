/*
 * packer.h
 *	  Chooses the dictionary for each new chunk of a run, from samples of its rows.
 */
#ifndef DYN_PACKER_H
#define DYN_PACKER_H

#include "nodes/pg_list.h"

#include "src/tablet/fetcher.h"

/* A dictionary with its entry, both copied. */
typedef struct DynCandidateDictionary
{
	DynChunk annex;
	DynDictionary dictionary;
	bool was_chosen;
} DynCandidateDictionary;

typedef struct DynPacker
{
	DynFetcher *fetcher;
	MemoryContext context;
	List *known; /* DynCandidateDictionary */

	/* Of the current chunk. */
	DynCandidateDictionary *candidates[DYN_POLICY_COUNT]; /* some may be NULL */
	const DynCandidateDictionary *chosen;				  /* NULL for none */
	DynFit fit;
	bool is_outgrown; /* another choice would now do much better */
	DynSamples samples;
	uint64 rows;
} DynPacker;

/* It allocates in the memory context that is current now. */
extern void DynPackerInit(DynPacker *packer, DynFetcher *fetcher);

/* Starts on a chunk. False if there is nothing to choose from. It may load a manifest. */
extern bool DynPackerStart(DynPacker *packer, DynSlice first_key);

/* Takes the rows up to the choice, and then those that follow it. */
extern void DynPackerTry(DynPacker *packer, DynSlice row);
extern const DynDictionary *DynPackerChoose(DynPacker *packer);
extern void DynPackerWatch(DynPacker *packer, DynSlice row);

/* In an edit: lists again those chosen that have been freed since they were read. */
extern void DynPackerList(const DynPacker *packer, DynManifest *manifest);

/* Inside or outside an edit. Sets the annex's layout and extents. */
extern void DynWriteDictionary(DynStorage *storage, DynChunk *annex, DynSlice bytes);

/* What the samples take under the table's compression. */
extern uint64 DynUnpackedSize(const DynTablet *tablet, const DynSamples *samples);

/* Is this size a quarter or more above that? */
static inline bool
DynIsMuchLarger(uint64 size, uint64 other)
{
	return size > other + other / 4;
}

/* A dictionary must make up for slower reads. */
static inline bool
DynPackingPays(uint64 packed, uint64 unpacked)
{
	return packed < unpacked - unpacked / 8;
}

#endif /* DYN_PACKER_H */
