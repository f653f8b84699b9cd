/*
 * digest.h
 *	  A t-digest of timestamps, small enough for the manifest.
 */
#ifndef DYN_DIGEST_H
#define DYN_DIGEST_H

#include "src/runtime/types.h"

#define DYN_MAX_DIGEST_CENTROIDS 8

typedef struct DynDigestBuilder
{
	uint64 count;
	uint64 greatest;
	int thinning; /* one value in 2^thinning is sampled */
	DynBuffer samples;
} DynDigestBuilder;

extern void DynDigestInit(DynDigestBuilder *builder);
extern void DynDigestAdd(DynDigestBuilder *builder, DynTimestamp timestamp);

/* Returns the bytes, in the current memory context, and starts over. None if empty. */
extern DynSlice DynDigestFinish(DynDigestBuilder *builder);

/*
 * About how many timestamps are at or below the limit. If the result is above 0, at
 * least one is. Any bytes are safe to pass, here and below.
 */
extern uint64 DynDigestCount(DynSlice digest, DynTimestamp limit);

/* No timestamp is above this, which is at most a millisecond above the greatest. */
extern DynTimestamp DynDigestEnd(DynSlice digest);

#endif /* DYN_DIGEST_H */
