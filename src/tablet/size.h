/*
 * size.h
 *	  A tablet's size, from its metadata.
 */
#ifndef DYN_SIZE_H
#define DYN_SIZE_H

#include "src/tablet/stats.h"
#include "src/tablet/tablet.h"

extern void DynEstimateTablet(DynTablet *tablet, DynSizeEstimate *estimate);

/* The most chunks of the loaded manifest that one key lies in. */
extern int DynChunkOverlap(const DynManifest *manifest);

#endif /* DYN_SIZE_H */
