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

#define DYN_WHOLE_SHARE ((uint32) 1 << 28)

/* Each edit writes the whole manifest, and each flush a chunk for every shard. */
#define DYN_MAX_SHARDS 1000

/* The cell of a shard that has never been placed follows from the relation's OID. */
#define DYN_DEFAULT_CELL (-1)

/* What each digest has a time for. The manifest keeps them in this order. */
typedef enum DynDigestKind
{
	DYN_DIGEST_SUPERSEDED, /* when a version below its key's newest here can go */
	DYN_DIGEST_DELETED,	   /* when a tombstone that is the newest can go */
	DYN_DIGEST_EXPIRING,   /* what the newest row's expiry counts from */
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

/* How well dictionaries served a chunk. The manifest keeps these numbers. */
typedef enum DynFit
{
	DYN_FIT_POOR =
		0, /* there was none, or its rows differ from what they were trained on */
	DYN_FIT_GOOD = 1,
	DYN_FIT_OUTDATED = 2 /* a later one does much better */
} DynFit;

/* Which chunks a dictionary was trained on. The manifest keeps these numbers. */
typedef enum DynSamplingPolicy
{
	DYN_POLICY_LARGE = 0, /* all, each by its size */
	DYN_POLICY_FRESH = 1, /* the newest poor ones */
	DYN_POLICY_COUNT
} DynSamplingPolicy;

#define DYN_WHOLE_RATIO 1024

/* That a chunk needs an annex: so many bytes of a hunk chunk, or a dictionary. */
typedef struct DynUse
{
	uint64 annex;
	uint64 bytes;
} DynUse;

/* An annex has only an id, an origin, a kind and size, and all from "raw_bytes" on. */
typedef struct DynChunk
{
	uint64 id;	/* a timestamp */
	uint64 run; /* chunks of one run do not overlap */
	DynChunkOrigin origin;
	DynChunkLayout layout;

	/*
	 * Only the keys in the range count. A chunk that was cut at pivots is listed once
	 * for each part, as a view; all its views repeat the rest of this struct.
	 */
	DynKeyRange range;
	uint32 share;	/* of a view: how much of DYN_WHOLE_SHARE it has; otherwise 0 */
	bool clipped;	/* it has keys outside the range */
	bool is_repeat; /* derived: an earlier entry is a view of the same chunk */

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
	DynGarbage garbage;

	uint64 raw_bytes; /* of keys and values, less those in other chunks */
	DynFit fit;
	int nuses;
	DynUse *uses; /* by id */
	int nextents;
	DynExtent *extents;

	/* Derived, for an annex. */
	uint64 live_bytes;
	bool is_used;

	/* Of a dictionary. While it is current, it serves the keys from range.lower on. */
	bool is_current;
	DynSamplingPolicy policy;
	uint32 ratio; /* what it left of DYN_WHOLE_RATIO bytes of samples */
} DynChunk;

/* The chunks of one run, in key order. */
typedef struct DynRun
{
	const DynChunk *chunks;
	int nchunks;
	DynTimestamp max_timestamp;
	uint64 bytes;
} DynRun;

/* The keys from a pivot up to the next one. SQL calls it a tablet. */
typedef struct DynShard
{
	uint64 id;		/* a move keeps it; a reshard takes new ones */
	DynSlice pivot; /* whole key columns; empty in the first shard */
	int cell;
	int nruns; /* derived: those that are not pending */
} DynShard;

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

	uint64 shard_serial; /* rises with each change to the shards; no id is above it */
	int nshards;		 /* 0 is encoded as one shard */
	DynShard *shards;

	int nchunks;
	DynChunk *chunks; /* placed ones by place; then the rest by run and key */

	/* Hunk chunks and dictionaries, by id. Encoding drops those that nothing needs. */
	int nannexes;
	DynChunk *annexes;

	/*
	 * Derived when it is decoded. The runs of different shards are laid end to end, so
	 * that readers meet no more than the deepest shard has.
	 */
	int nplaced;
	int nruns;
	DynRun *runs;		 /* the one with the newest version first */
	int npending;		 /* runs that are pending */
	uint64 stored_bytes; /* of the chunks, without annexes */
	uint64 decoded_bytes;
	uint64 data_blocks;
} DynManifest;

/* Sorts the chunks, then appends the manifest's bytes. */
extern void DynEncodeManifest(DynManifest *manifest, DynBuffer *bytes);

/* A bit for each addition to the format that the bytes rely on. This build knows none. */
extern uint64 DynManifestFeatures(DynSlice bytes);

/* Returns NULL if the bytes are malformed. The result points into them. */
extern DynManifest *DynDecodeManifest(DynSlice bytes);

/* A deep copy, in the current memory context. */
extern void DynCopyChunk(DynChunk *target, const DynChunk *source);

extern void DynManifestAddChunk(DynManifest *manifest, const DynChunk *chunk);

/* Moves the last chunk into the gap. */
extern void DynManifestRemoveChunk(DynManifest *manifest, DynChunk *chunk);

/* Any view of the chunk, or NULL. */
extern DynChunk *DynManifestFindChunk(const DynManifest *manifest, uint64 id);

/* The entry with the same id and range, or NULL. */
extern DynChunk *DynManifestFindView(const DynManifest *manifest, const DynChunk *view);

/* The same chunk's next entry in the list, or NULL. */
extern const DynChunk *DynManifestNextView(const DynManifest *manifest,
										   const DynChunk *view);

/* What falls to a view of one of its chunk's counts. */
static inline uint64
DynChunkPart(const DynChunk *chunk, uint64 count)
{
	return chunk->share == 0
			   ? count
			   : (uint64) ((double) count * chunk->share / DYN_WHOLE_SHARE + 0.5);
}

static inline uint64
DynChunkBytes(const DynChunk *chunk)
{
	return DynChunkPart(chunk, chunk->layout.size);
}

static inline DynKeyRange
DynShardRange(const DynManifest *manifest, int index)
{
	DynKeyRange range = {.lower = manifest->shards[index].pivot};

	if (index + 1 < manifest->nshards)
		range.upper = manifest->shards[index + 1].pivot;
	return range;
}

static inline DynKeyRange
DynSpanRange(const DynManifest *manifest, int first, int count)
{
	return (DynKeyRange){manifest->shards[first].pivot,
						 DynShardRange(manifest, first + count - 1).upper};
}

static inline bool
DynChunkIsAnnex(const DynChunk *chunk)
{
	return chunk->layout.kind >= DYN_CHUNK_HUNKS;
}

/* See rebuild.h. */
static inline bool
DynChunkIsStray(const DynChunk *chunk)
{
	return chunk->layout.root_offset == chunk->layout.size;
}

/* The chunks, then the annexes. */
static inline int
DynCountEntries(const DynManifest *manifest)
{
	return manifest->nchunks + manifest->nannexes;
}

static inline DynChunk *
DynEntryAt(const DynManifest *manifest, int index)
{
	return index < manifest->nchunks ? &manifest->chunks[index]
									 : &manifest->annexes[index - manifest->nchunks];
}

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
