/*
 * types.h
 *	  Plain types and limits that every layer shares.
 */
#ifndef DYN_TYPES_H
#define DYN_TYPES_H

#include "src/runtime/bytes.h"

/* Limits on one encoded key and one encoded row. */
#define DYN_MAX_KEY_SIZE 8192
#define DYN_MAX_ROW_SIZE ((size_t) 1000 * 1024 * 1024)

/* Microseconds since 1970, shifted left to make room for a counter. */
typedef uint64 DynTimestamp;

#define DYN_TIMESTAMP_COUNTER_BITS 10
#define DYN_NO_TIMESTAMP ((DynTimestamp) 0)
#define DYN_MAX_TIMESTAMP ((DynTimestamp) PG_INT64_MAX)

/* These stop at DYN_MAX_TIMESTAMP and at DYN_NO_TIMESTAMP. */
static inline DynTimestamp
DynTimestampPlus(DynTimestamp timestamp, int64 microseconds)
{
	uint64 span = (uint64) microseconds << DYN_TIMESTAMP_COUNTER_BITS;

	return span < DYN_MAX_TIMESTAMP - timestamp ? timestamp + span : DYN_MAX_TIMESTAMP;
}

static inline DynTimestamp
DynTimestampMinus(DynTimestamp timestamp, int64 microseconds)
{
	uint64 span = (uint64) microseconds << DYN_TIMESTAMP_COUNTER_BITS;

	return span < timestamp ? timestamp - span : DYN_NO_TIMESTAMP;
}

/* A transaction id with its epoch. */
typedef uint64 DynXid;

#define DYN_NO_XID ((DynXid) 0)

/* The keys k with lower <= k < upper. An empty bound is no bound. */
typedef struct DynKeyRange
{
	DynSlice lower;
	DynSlice upper;
} DynKeyRange;

static inline bool
DynRangeEndsAfter(const DynKeyRange *range, DynSlice key)
{
	return range->upper.size == 0 || DynSliceCompare(key, range->upper) < 0;
}

static inline bool
DynRangeHolds(const DynKeyRange *range, DynSlice key)
{
	return DynSliceCompare(key, range->lower) >= 0 && DynRangeEndsAfter(range, key);
}

static inline bool
DynRangesOverlap(const DynKeyRange *a, const DynKeyRange *b)
{
	return DynRangeEndsAfter(a, b->lower) && DynRangeEndsAfter(b, a->lower);
}

/* Chunks and the manifest keep these numbers. */
typedef enum DynChunkKind
{
	DYN_CHUNK_ROWS = 0,
	DYN_CHUNK_COLUMNS = 1,

	/* These hold no versions, and have only blocks: no root and no filter. */
	DYN_CHUNK_HUNKS = 2,
	DYN_CHUNK_DICTIONARY = 3
} DynChunkKind;

/* Where the parts of a chunk lie in its bytes. The manifest keeps it. */
typedef struct DynChunkLayout
{
	DynChunkKind kind;
	uint64 size;
	uint64 decoded_size; /* of all its blocks */
	uint64 root_offset;	 /* the root index block runs from here to the end */
	uint64 filter_offset;
	uint32 filter_blocks;
	uint64 data_blocks; /* for statistics; reading does not need it */
} DynChunkLayout;

/* Why a chunk was written. The manifest keeps these numbers. */
typedef enum DynChunkOrigin
{
	DYN_ORIGIN_FLUSH = 0,
	DYN_ORIGIN_LOAD = 1,
	DYN_ORIGIN_COMPACTION = 2, /* of runs, for their number and sizes */
	DYN_ORIGIN_FORCED = 3,
	DYN_ORIGIN_GARBAGE = 4,
	DYN_ORIGIN_TOMBSTONES = 5,
	DYN_ORIGIN_PERIODIC = 6,
	DYN_ORIGIN_OPTIONS = 7, /* its digests were made under other options */
	DYN_ORIGIN_SALVAGE = 8,
	DYN_ORIGIN_HUNKS = 9, /* to free a hunk chunk */
	DYN_ORIGIN_DICTIONARY = 10,
	DYN_ORIGIN_COUNT
} DynChunkOrigin;

#endif /* DYN_TYPES_H */
