/*
 * straddle.h
 *	  Cuts the chunks that reach across pivots into views.
 */
#ifndef DYN_STRADDLE_H
#define DYN_STRADDLE_H

#include "src/tablet/tablet.h"

/*
 * Cuts the settled chunks of "subject" at the pivots of "layout". Either may point into
 * the loaded manifest. False, with that one still loaded, if there was nothing to cut.
 * The caller holds the compaction job's lock in either mode.
 */
extern bool DynCutStraddlers(DynTablet *tablet, const DynManifest *subject,
							 const DynManifest *layout);

#endif /* DYN_STRADDLE_H */
