/*
 * exclusion.h
 *	  Finds the strides in which a scope's conditions hold of no row. Internal to
 *	  src/chunk.
 */
#ifndef DYN_EXCLUSION_H
#define DYN_EXCLUSION_H

#include "src/chunk/held_block.h"
#include "src/chunk/stripe.h"

typedef struct DynExcluder
{
	DynCursorFrame *frame;
	DynHeldBlock summary;
	DynBuffer blocks; /* a private struct for each condition */
	DynBuffer scratch;

	/* What has been found out under the present scope. */
	bool knows_chunk;
	bool excludes_chunk;
	uint64 known_stripe; /* the offset of its footer, or 0 */
	bool excludes_stripe;
} DynExcluder;

extern void DynExcluderInit(DynExcluder *excluder, DynCursorFrame *frame);

/* The scope or the chunk may have changed. */
static inline void
DynExcluderReset(DynExcluder *excluder)
{
	excluder->knows_chunk = false;
	excluder->known_stripe = 0;
}

/* "summary" is where the chunk's summary starts; it ends at the key filter. */
extern DynCursorStatus DynJudgeStride(DynExcluder *excluder, uint64 summary,
									  const DynStripe *stripe, int stride,
									  DynExclusion *verdict);

/* Bounds of bytes point into the held block. */
extern DynCursorStatus DynReadStrideStats(DynCursorFrame *frame, DynHeldBlock *held,
										  const DynStripe *stripe, int column, int stride,
										  DynColumnStats *stats);

/* These read and parse all that judging might. */
extern DynCursorStatus DynVerifySummary(DynExcluder *excluder, uint64 summary);
extern DynCursorStatus DynVerifyStatistics(DynExcluder *excluder,
										   const DynStripe *stripe);

#endif /* DYN_EXCLUSION_H */
