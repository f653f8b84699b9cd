/*
 * merge.h
 *	  Merges runs into one.
 */
#ifndef DYN_MERGE_H
#define DYN_MERGE_H

#include "src/tablet/retention.h"
#include "src/tablet/run_writer.h"

typedef struct DynMergePlan
{
	const DynRun **runs; /* of the loaded manifest, or parts of them */
	int nruns;
	int shard; /* the index of the one that holds them, if they are committed */

	/* Committed runs obey a retention; a transaction's own keep every version. */
	DynRetention *retention;
	DynTimestamp unflushed; /* with a retention */
	const DynRunOwner *owner;

	DynChunkOrigin origin; /* only DYN_ORIGIN_COMPACTION moves chunks */
	bool may_give_way;	   /* it shares the job's lock, and may stop early */
	uint64 output_run; /* one whose input leaves a gap for the output; 0 for a new one */
} DynMergePlan;

/* The caller sees to it that nobody else changes these runs. */
extern void DynMergeRuns(DynTablet *tablet, const DynMergePlan *plan);

#endif /* DYN_MERGE_H */
