/*
 * encoder.c
 *	  Gathers a block of a column chunk, and which parts of it to compress.
 *
 * Each such part becomes a frame, so that zstd fits a Huffman code to it alone, and a
 * reader spends nothing on the bytes between.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "src/chunk/codec.h"
#include "src/chunk/encoder.h"

/* What a compressed piece adds: two frame headers, zstd's own, and its code table. */
#define PIECE_OVERHEAD 40
#define SYMBOLS_PER_TABLE_BYTE 3
#define MIN_PIECE_SIZE 96

/* A Huffman code must promise to save this part, since every cold lookup pays for it. */
#define MIN_SAVING_DIVISOR 4

/* A rival must save this part of the best so far. */
#define MIN_LEAD_DIVISOR 16

/* Logarithms are in fixed point, so that every machine makes the same choices. */
#define LOG_SHIFT 8
#define LOG_ONE (1 << LOG_SHIFT)

typedef struct Piece
{
	size_t start;
	size_t size;
	int level;
	const uint8 *borrowed; /* if set, it goes before the byte at "start" */
} Piece;

void
DynEncoderInit(DynEncoder *encoder, DynCodec codec, int level)
{
	*encoder = (DynEncoder){.codec = codec, .level = level};
	DynBufferInit(&encoder->bytes);
	DynBufferInit(&encoder->pieces);
}

static void
add_piece(DynEncoder *encoder, size_t start, size_t size, int level,
		  const uint8 *borrowed)
{
	Piece piece = {start, size, level, borrowed};

	DynPutBytes(&encoder->pieces, &piece, sizeof(piece));
}

/* Between powers of two, a parabola is close enough. */
static uint32
logarithm(uint32 value)
{
	int whole = pg_leftmost_one_pos32(value);
	uint32 part = (uint32) (((uint64) value << LOG_SHIFT) >> whole) - LOG_ONE;

	return whole * LOG_ONE + part + part * (LOG_ONE - part) / (3 * LOG_ONE);
}

static size_t
guess_huffman_size(const uint8 *bytes, uint32 size)
{
	uint32 counts[2][PG_UINT8_MAX + 1] = {0};
	uint32 of_size = logarithm(size);
	uint64 bits = 0;
	int symbols = 0;

	/* With two tables, an increment seldom waits for the one before. */
	for (uint32 i = 0; i < size; i++)
		counts[i % 2][bytes[i]]++;
	for (int symbol = 0; symbol <= PG_UINT8_MAX; symbol++)
	{
		uint32 count = counts[0][symbol] + counts[1][symbol];
		uint32 length;

		if (count == 0)
			continue;
		length = of_size - logarithm(count);
		bits += (uint64) count * Max(length, LOG_ONE);
		symbols++;
	}
	return bits / LOG_ONE / BITS_PER_BYTE + symbols / SYMBOLS_PER_TABLE_BYTE +
		   PIECE_OVERHEAD;
}

void
DynCompressIfSkewed(DynEncoder *encoder, size_t start)
{
	size_t size = encoder->bytes.size - start;
	size_t guess;

	if (encoder->codec != DYN_CODEC_ZSTD || size < MIN_PIECE_SIZE)
		return;
	guess = guess_huffman_size(encoder->bytes.data + start, (uint32) size);
	if (guess > size - size / MIN_SAVING_DIVISOR)
		return;
	add_piece(encoder, start, size, DYN_ENTROPY_LEVEL, NULL);
	encoder->saved += size - guess;
}

void
DynCompressFrom(DynEncoder *encoder, size_t start)
{
	size_t size = encoder->bytes.size - start;

	if (encoder->codec != DYN_CODEC_NONE && size >= MIN_PIECE_SIZE)
		add_piece(encoder, start, size, encoder->level, NULL);
}

void
DynPutBorrowed(DynEncoder *encoder, DynSlice bytes)
{
	add_piece(encoder, encoder->bytes.size, bytes.size, encoder->level, bytes.data);
}

DynEncoderMark
DynMarkEncoder(const DynEncoder *encoder)
{
	return (DynEncoderMark){encoder->bytes.size, encoder->pieces.size / sizeof(Piece),
							encoder->saved, encoder->encodings};
}

DynEncoderMark
DynStartRival(DynEncoder *encoder, const DynEncoderMark *start)
{
	DynEncoderMark rival = DynMarkEncoder(encoder);

	encoder->encodings = start->encodings;
	return rival;
}

static size_t
cost_between(const DynEncoderMark *from, const DynEncoderMark *to)
{
	return (to->bytes - from->bytes) - (to->saved - from->saved);
}

void
DynKeepBetter(DynEncoder *encoder, const DynEncoderMark *start,
			  const DynEncoderMark *rival)
{
	DynEncoderMark end = DynMarkEncoder(encoder);
	size_t to_beat = cost_between(start, rival);
	size_t shift = rival->bytes - start->bytes;
	Piece *pieces = (Piece *) encoder->pieces.data;

	if (cost_between(rival, &end) >= to_beat - to_beat / MIN_LEAD_DIVISOR)
		end = *rival;
	else
	{
		size_t kept = start->pieces;

		memmove(encoder->bytes.data + start->bytes, encoder->bytes.data + rival->bytes,
				end.bytes - rival->bytes);
		for (size_t i = rival->pieces; i < end.pieces; i++)
		{
			pieces[kept] = pieces[i];
			pieces[kept++].start -= shift;
		}
		end.bytes -= shift;
		end.pieces = kept;
		end.saved -= rival->saved - start->saved;
	}
	encoder->bytes.size = end.bytes;
	encoder->pieces.size = end.pieces * sizeof(Piece);
	encoder->saved = end.saved;
	encoder->encodings = end.encodings;
}

void
DynFlushEncoder(DynEncoder *encoder, DynBlockWriter *blocks)
{
	const Piece *pieces = (const Piece *) encoder->pieces.data;
	const uint8 *bytes = encoder->bytes.data;
	size_t done = 0;

	for (size_t i = 0; i < encoder->pieces.size / sizeof(Piece); i++)
	{
		const Piece *piece = &pieces[i];
		bool is_own = piece->borrowed == NULL;

		DynBlockWriterAppend(blocks, DynMakeSlice(bytes + done, piece->start - done),
							 DYN_CODEC_NONE, 0);
		DynBlockWriterAppend(
			blocks,
			DynMakeSlice(is_own ? bytes + piece->start : piece->borrowed, piece->size),
			encoder->codec, piece->level);
		done = piece->start + (is_own ? piece->size : 0);
	}
	DynBlockWriterAppend(blocks, DynMakeSlice(bytes + done, encoder->bytes.size - done),
						 DYN_CODEC_NONE, 0);
	DynBlockWriterEnd(blocks);
	encoder->bytes.size = 0;
	encoder->pieces.size = 0;
	encoder->saved = 0;
}
