/*
 * merge_plan.h
 *	  Chooses what to merge in a shard, from its manifest.
 */
#ifndef DYN_MERGE_PLAN_H
#define DYN_MERGE_PLAN_H

#include "src/tablet/cleanup.h"
#include "src/tablet/merge.h"

/* The manifest's runs with this pending_xid, smallest first, and their sizes. */
extern int DynListRuns(const DynManifest *manifest, DynXid pending_xid,
					   const DynRun ***runs, uint64 **sizes);

/* The committed runs that are due to be merged for their sizes, and their number. */
extern int DynChooseRunsBySize(const DynTablet *tablet, const DynManifest *shard,
							   const DynRun ***runs);

/* When retention will have let go of enough overwritten rows to merge all runs. */
extern DynTimestamp DynOverwritesDue(const DynTablet *tablet, const DynManifest *shard);

/*
 * Notes what a reader has spent because there is more than one run. Once readers have
 * spent what merging all runs would cost, that is done.
 */
extern void DynChargeForOverlap(const DynTablet *tablet, uint64 filters_asked,
								uint64 chunks_opened);

/* These set the plan's runs and origin, or return false if nothing is due. */
extern bool DynPlanBySize(const DynTablet *tablet, const DynManifest *shard,
						  DynMergePlan *plan);
extern bool DynPlanByGarbage(const DynManifest *manifest, const DynCleanup *cleanup,
							 DynMergePlan *plan);

/* Rewrites one chunk in its place, to free a hunk chunk or to take a new dictionary. */
extern bool DynPlanByAnnexes(const DynManifest *shard, DynMergePlan *plan);

#endif /* DYN_MERGE_PLAN_H */
