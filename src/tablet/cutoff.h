/*
 * cutoff.h
 *	  What a job may remove from a tablet now.
 */
#ifndef DYN_CUTOFF_H
#define DYN_CUTOFF_H

#include "src/tablet/retention.h"
#include "src/tablet/tablet.h"

/*
 * Fills in all but "major". The caller holds a job's lock and no lightweight lock, and
 * loads the manifest afterwards: it then has every chunk with a commit up to the cutoff.
 */
extern void DynStartRetention(DynTablet *tablet, DynRetention *retention);

#endif /* DYN_CUTOFF_H */
