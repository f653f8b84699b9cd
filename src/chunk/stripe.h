/*
 * stripe.h
 *	  The footer of a stripe, which says what its blocks are. Internal to src/chunk.
 */
#ifndef DYN_STRIPE_H
#define DYN_STRIPE_H

#include "src/chunk/vector.h"

#define DYN_MAX_STRIDES 16

/* Twice the greatest stride_rows. */
#define DYN_MAX_STRIDE_ROWS 131072

/* The streams of a stripe, in order: these, the parts of the key, and the columns. */
typedef enum DynStreamNumber
{
	DYN_STREAM_HEADS, /* a sized vector of integers for each DynHeadField */
	DYN_STREAM_REFERENCES,
	DYN_STREAM_OPAQUE, /* values that are not split, unless empty */
	DYN_STREAM_KEY_REST,
	DYN_STREAM_FIRST_PART
} DynStreamNumber;

/* The blocks of a stream, in order. Any may be missing. */
typedef enum DynStreamSlot
{
	DYN_SLOT_STATISTICS,
	DYN_SLOT_BLOOM_FILTERS,
	DYN_SLOT_DICTIONARY,
	DYN_SLOT_FIRST_SEGMENT
} DynStreamSlot;

/* A footer, read in place, but for its small tables. */
typedef struct DynStripe
{
	uint64 start; /* of its first block */
	DynBlockRef footer;
	int nstrides;
	int nparts;
	int ncolumns;
	uint32 split_strides; /* a bit for each that may share a key with another */
	uint32 first_rows[DYN_MAX_STRIDES + 1];

	/* As in an index block. The last is above the stripe's keys. */
	DynSlice separators[DYN_MAX_STRIDES + 1];
	const uint8 *parts;
	const uint8 *columns;
	const uint8 *ends;
} DynStripe;

/* The shape under which a column is stored: bytes, if its type and length disagree. */
extern DynColumnShape DynStoredShape(DynColumnShape shape);

/*
 * Footers and summaries keep a column's type, length and "packable" in this many
 * bytes.
 */
#define DYN_COLUMN_SHAPE_SIZE 4

extern void DynPutColumnShape(DynBuffer *bytes, const DynColumnShape *shape);
extern DynColumnShape DynLoadColumnShape(const uint8 *bytes);

/* Takes only the start, strides and separators from "stripe". DynPutBlockEnd follows. */
extern void DynPutFooterHead(DynBuffer *footer, const DynStripe *stripe,
							 const DynShape *shape);

/* Once for each slot of each stream. */
extern void DynPutBlockEnd(DynBuffer *footer, const DynStripe *stripe, uint64 end);

/* False if the footer, which was stored at "where", is damaged. */
extern bool DynStripeOpen(DynStripe *stripe, DynBlockRef where, DynSlice footer);

/* Its "column" is not kept. */
extern DynKeyPart DynStripePart(const DynStripe *stripe, int part);
extern DynColumnShape DynStripeColumn(const DynStripe *stripe, int column);

/* Its size is 0 if it is missing. Not validated. */
extern DynBlockRef DynStripeBlock(const DynStripe *stripe, int stream, int slot);

/* Its dictionaries and segments. */
extern uint64 DynCountDataBlocks(const DynStripe *stripe);

static inline int
DynColumnStream(const DynStripe *stripe, int column)
{
	return DYN_STREAM_FIRST_PART + stripe->nparts + column;
}

static inline int
DynCountStreams(const DynStripe *stripe)
{
	return DynColumnStream(stripe, stripe->ncolumns);
}

static inline uint32
DynStrideRows(const DynStripe *stripe, int stride)
{
	return stripe->first_rows[stride + 1] - stripe->first_rows[stride];
}

#endif /* DYN_STRIPE_H */
