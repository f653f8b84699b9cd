/*
 * encoder.h
 *	  Gathers a block of a column chunk, and which parts of it to compress. Internal to
 *	  src/chunk.
 */
#ifndef DYN_ENCODER_H
#define DYN_ENCODER_H

#include "src/chunk/block_writer.h"

/* A chunk's summary keeps these numbers, as the bits of a mask. */
typedef enum DynEncoding
{
	DYN_ENCODING_STRIPE_DICTIONARY = 0,
	DYN_ENCODING_DICTIONARY = 1,
	DYN_ENCODING_DECIMAL = 2,
	DYN_ENCODING_CONSTANT = 3,
	DYN_ENCODING_SPARSE = 4,
	DYN_ENCODING_RUNS = 5,
	DYN_ENCODING_DELTA = 6,
	DYN_ENCODING_BITS = 7,
	DYN_ENCODING_PLANES = 8,
	DYN_ENCODING_NIBBLES = 9,
	DYN_ENCODING_PLAIN = 10,
	DYN_ENCODING_COUNT
} DynEncoding;

/* A value of this size is not copied where that can be helped. */
#define DYN_BIG_VALUE_SIZE ((size_t) 256 * 1024)

typedef struct DynEncoder
{
	DynCodec codec;
	int level;
	DynBuffer bytes;
	DynBuffer pieces; /* a private struct for each part to compress */
	size_t saved;	  /* by compressing them, at a guess */
	uint32 encodings; /* a bit for each that was used; the caller clears it */
} DynEncoder;

/* How far an encoder had come. */
typedef struct DynEncoderMark
{
	size_t bytes;
	size_t pieces;
	size_t saved;
	uint32 encodings;
} DynEncoderMark;

static inline void
DynNoteEncoding(DynEncoder *encoder, DynEncoding encoding)
{
	encoder->encodings |= (uint32) 1 << encoding;
}

extern void DynEncoderInit(DynEncoder *encoder, DynCodec codec, int level);

/* Has the bytes from "start" on compressed, if some are much commoner than others. */
extern void DynCompressIfSkewed(DynEncoder *encoder, size_t start);

/* Has them compressed if that turns out to pay. */
extern void DynCompressFrom(DynEncoder *encoder, size_t start);

/* Appends bytes to compress without copying them. They must last until the flush. */
extern void DynPutBorrowed(DynEncoder *encoder, DynSlice bytes);

/*
 * To choose between encodings: mark the start, append one, start a rival, append that,
 * and keep the better. A rival must be clearly smaller to win.
 */
extern DynEncoderMark DynMarkEncoder(const DynEncoder *encoder);
extern DynEncoderMark DynStartRival(DynEncoder *encoder, const DynEncoderMark *start);
extern void DynKeepBetter(DynEncoder *encoder, const DynEncoderMark *start,
						  const DynEncoderMark *rival);

/* Writes what it has as one block, and empties it. */
extern void DynFlushEncoder(DynEncoder *encoder, DynBlockWriter *blocks);

#endif /* DYN_ENCODER_H */
