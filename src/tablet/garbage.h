/*
 * garbage.h
 *	  Digests of when a chunk's versions become garbage. Pure functions.
 *
 * All times here are cutoffs: a version can go once nobody reads below its time.
 */
#ifndef DYN_GARBAGE_H
#define DYN_GARBAGE_H

#include "src/chunk/digest.h"
#include "src/tablet/retention.h"

/* Watches the versions that go into a chunk. */
typedef struct DynGarbageMeter
{
	DynTabletOptions options;
	DynDigestBuilder digests[DYN_DIGEST_COUNT];
	const DynRetention *retention; /* that the versions have come through, if any */
	bool has_lasting_row;
	bool has_patched_row;
	uint64 streak;
	uint64 longest_streak;

	/* Of the current key. */
	int rank;				/* how many transactions' versions have come */
	DynTimestamp *recent;	/* a ring of their timestamps */
	DynTimestamp oldest;	/* of the last version */
	bool has_xid;			/* some version so far has */
	bool hides_older;		/* the last version is not an insert */
	bool is_deleted;		/* the first one is a tombstone, ... */
	DynTimestamp clearance; /* ... which can go with the rest at this time */
} DynGarbageMeter;

extern void DynMeterInit(DynGarbageMeter *meter, const DynTabletOptions *options);

/* Takes no locks' versions. In a bulk chunk, all have DYN_NO_TIMESTAMP. */
extern void DynMeterAdd(DynGarbageMeter *meter, const DynVersion *version,
						bool is_new_key);

/* Allocates in the current memory context, and starts over. */
extern void DynMeterFinish(DynGarbageMeter *meter, DynGarbage *garbage);

/* Were the digests made under options that answer what these ask? */
extern bool DynGarbageIsKnown(const DynChunk *chunk, const DynTabletOptions *options);

/* Estimates. The first is for any digest but DYN_DIGEST_EXPIRING. */
extern uint64 DynCountGarbage(const DynChunk *chunk, DynDigestKind kind,
							  DynTimestamp cutoff);
extern uint64 DynCountExpired(const DynChunk *chunk, const DynExpiry *expiry,
							  DynTimestamp cutoff);

/* The share of the chunk's versions that can go, not counting what newer chunks hide. */
extern double DynGarbageRatio(const DynChunk *chunk, const DynExpiry *expiry,
							  DynTimestamp cutoff);

/*
 * From when the chunk holds no row, unless a patch elsewhere renews one;
 * DYN_MAX_TIMESTAMP for never.
 */
extern DynTimestamp DynChunkEnd(const DynChunk *chunk, const DynExpiry *expiry);

#endif /* DYN_GARBAGE_H */
