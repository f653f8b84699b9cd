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
	const DynRun **runs; /* of the loaded manifest */
	int nruns;

	/* Committed runs obey a retention; a transaction's own keep every version. */
	DynRetention *retention;
	const DynRunOwner *owner;

	/* Rewrite every chunk, and do not stop early to let newer runs be merged. */
	bool is_forced;

	/* Rewrite every chunk that holds dead versions. */
	bool is_sweep;
} DynMergePlan;

/* The caller sees to it that nobody else changes these runs. */
extern void DynMergeRuns(DynTablet *tablet, const DynMergePlan *plan);

/* The loaded manifest's runs with this pending_xid, smallest first, and their sizes. */
extern int DynListRuns(const DynTablet *tablet, DynXid pending_xid, const DynRun ***runs,
					   uint64 **sizes);

#endif /* DYN_MERGE_H */
