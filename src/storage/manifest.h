/*
 * manifest.h
 *	  What a storage relation holds: its journal and its chunks.
 */
#ifndef DYN_MANIFEST_H
#define DYN_MANIFEST_H

#include "src/runtime/types.h"
#include "src/storage/log_state.h"
#include "src/storage/space.h"

/* A byte offset in the journal, which only ever grows. */
typedef uint64 DynPosition;

/* Each digest has a time for each of these. */
typedef enum DynDigestKind
{
	DYN_DIGEST_SUPERSEDED, /* a version that is not its key's newest here: when it can go
							*/
	DYN_DIGEST_DELETED,	   /* a tombstone that is: when it can go */
	DYN_DIGEST_EXPIRING,   /* a row that is: the time that its expiry counts from */
	DYN_DIGEST_HIDING, /* a key that may be in older chunks too: when it was written */
	DYN_DIGEST_COUNT
} DynDigestKind;

/* What src/tablet/garbage.c knows of a chunk. */
typedef struct DynGarbage
{
	DynSlice digests[DYN_DIGEST_COUNT];
	uint64 deleted_streak; /* the most deleted keys with no other between them */
	bool all_rows_expire;  /* each is in its digest */
	bool has_patched_rows; /* whose timestamps here do not say when they expire */

	/* The options that the digests depend on. */
	int16 time_column;
	uint32 history_basis;
} DynGarbage;

typedef struct DynChunk
{
	uint64 id;	/* a timestamp */
	uint64 run; /* chunks of one run do not overlap */
	DynChunkOrigin origin;
	DynChunkLayout layout;

	/* Holds all its keys; those below a raised lower bound no longer count. */
	DynKeyRange range;
	bool clipped; /* the lower bound has been raised */

	DynTimestamp min_timestamp;
	DynTimestamp max_timestamp;
	DynXid max_xid; /* DYN_NO_XID if every snapshot sees every version */

	/*
	 * A chunk of a single transaction. Its versions take their transaction from
	 * max_xid and their timestamp from max_timestamp, which is DYN_NO_TIMESTAMP
	 * until it commits. Their own timestamp field holds a command id.
	 */
	bool is_bulk;

	/* For a bulk chunk that is not known to have committed: on whom it depends. */
	DynXid pending_xid;

	/* Of an ordered table, once its rows' indexes are final. It is then in no run. */
	bool is_placed;
	int log;
	DynLogPoint place; /* of its first row */

	uint64 versions; /* not counting locks */
	uint64 tombstones;
	uint64 patches;
	uint64 live_keys; /* whose newest version here is a row */
	uint64 inserts;	  /* fresh rows */
	uint64 raw_bytes; /* of keys and values */
	DynGarbage garbage;

	int nextents;
	DynExtent *extents;
} DynChunk;

/* The chunks of one run, in key order. */
typedef struct DynRun
{
	const DynChunk *chunks;
	int nchunks;
	DynTimestamp max_timestamp;
	uint64 bytes;
} DynRun;

/* A row expires "delay" after the time in its column, or after it was last written. */
typedef struct DynExpiryRule
{
	bool is_set;		  /* otherwise no row expires */
	int16 column;		  /* an attribute number, or 0 */
	int64 delay;		  /* microseconds */
	DynTimestamp missing; /* the time of rows that were written before the column */
	DynTimestamp until;	  /* of a past rule: when it ended */
} DynExpiryRule;

typedef struct DynManifest
{
	DynTimestamp retained_timestamp; /* reads below it fail */
	DynXid forgotten_xid;			 /* the newest id that compaction has dropped */

	/* Rows that expired at or before this may be gone. */
	DynTimestamp expired_timestamp;

	/* Those before the options' rule, oldest first: what they expired stays expired. */
	int npast_rules;
	DynExpiryRule *past_rules;

	uint64 journal_first_page; /* the journal page that its first block holds */
	int njournal;
	DynExtent *journal;
	DynPosition flushed; /* every record before it is in chunks */

	DynLogs logs;

	int nchunks;
	DynChunk *chunks; /* placed ones by place; then the rest by run and key */

	/* Derived when it is decoded. */
	int nplaced;
	int nruns;
	DynRun *runs; /* the one with the newest version first */
	int npending; /* runs that are pending */
} DynManifest;

/* Sorts the chunks, then appends the manifest's bytes. */
extern void DynEncodeManifest(DynManifest *manifest, DynBuffer *bytes);

/* Returns NULL if the bytes are malformed. The result points into them. */
extern DynManifest *DynDecodeManifest(DynSlice bytes);

/* A deep copy, in the current memory context. */
extern void DynCopyChunk(DynChunk *target, const DynChunk *source);

extern void DynManifestAddChunk(DynManifest *manifest, const DynChunk *chunk);

/* Moves the last chunk into the gap. */
extern void DynManifestRemoveChunk(DynManifest *manifest, DynChunk *chunk);
extern DynChunk *DynManifestFindChunk(const DynManifest *manifest, uint64 id);

static inline bool
DynChunkIsPending(const DynChunk *chunk)
{
	return chunk->pending_xid != DYN_NO_XID;
}

/* The upper bound is the last key with a zero byte added. */
static inline DynSlice
DynChunkMaxKey(const DynChunk *chunk)
{
	return DynMakeSlice(chunk->range.upper.data, chunk->range.upper.size - 1);
}

static inline bool
DynIsLog(const DynManifest *manifest)
{
	return manifest->logs.count > 0;
}

#endif /* DYN_MANIFEST_H */
