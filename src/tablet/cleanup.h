/*
 * cleanup.h
 *	  Decides which chunks to drop or rewrite for their garbage. Pure functions.
 */
#ifndef DYN_CLEANUP_H
#define DYN_CLEANUP_H

#include "src/tablet/retention.h"

/* A new chunk is left alone for this long: more writes may bring it to a merge. */
#define DYN_CHUNK_REST (2 * INT64CONST(1000000))

/* Unwritten for this long, a tablet has time to spare, and is kept tidier. */
#define DYN_IDLE_AFTER (60 * INT64CONST(1000000))

typedef struct DynCleanup
{
	const DynChunk *chunks; /* all of a tablet's */
	int nchunks;
	const DynTabletOptions *options;
	DynTimestamp now;

	/* Its "major" speaks of the dynamic stores alone. */
	const DynRetention *retention;
} DynCleanup;

/* What idleness counts from. */
extern DynTimestamp DynLastWrite(const DynChunk *chunks, int nchunks);

/* Marks the chunks that can be dropped unread, in an array of nchunks. False if none. */
extern bool DynChooseDiscards(const DynCleanup *cleanup, bool *chosen);

/* Marks chunks that should be merged, and says why. False if none. */
extern bool DynChooseRewrite(const DynCleanup *cleanup, bool *chosen,
							 DynChunkOrigin *reason);

/*
 * When either of these will choose something, or first would have, if no transaction
 * and no dynamic store is in the way and the cutoff stays at or below "pinned". Goes
 * by the retention's expiry alone. DYN_MAX_TIMESTAMP for never.
 */
extern DynTimestamp DynCleanupDue(const DynCleanup *cleanup, DynTimestamp pinned);

#endif /* DYN_CLEANUP_H */
