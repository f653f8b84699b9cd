/*
 * key_codec.h
 *	  The key encodings. Private to key.c, key_decode.c and shape.c.
 */
#ifndef DYN_KEY_CODEC_H
#define DYN_KEY_CODEC_H

#include "src/table/schema.h"

/* In strings, bytes 0 and 1 become STRING_ESCAPE and the byte plus one. */
#define STRING_END 0x00
#define STRING_ESCAPE 0x01

/* The fields of numeric_send's output, which is part of the wire protocol. */
#define SENT_WEIGHT_OFFSET 2
#define SENT_SIGN_OFFSET 4
#define SENT_DIGITS_OFFSET 8
#define SENT_POSITIVE 0x0000
#define SENT_NEGATIVE 0x4000
#define SENT_NAN 0xC000
#define SENT_PLUS_INFINITY 0xD000
#define SENT_MINUS_INFINITY 0xF000

/* Added to a numeric's digits, so that none starts with the byte that ends them. */
#define DIGIT_BIAS 0x100
#define DIGITS_END 0x00

/* The first byte of a numeric. */
typedef enum NumericClass
{
	CLASS_MINUS_INFINITY = 1,
	CLASS_NEGATIVE,
	CLASS_ZERO,
	CLASS_POSITIVE,
	CLASS_PLUS_INFINITY,
	CLASS_NAN
} NumericClass;

typedef enum Encoding
{
	/* These give the value back exactly. */
	ENCODING_SIGNED,
	ENCODING_UNSIGNED,
	ENCODING_BYTES,
	ENCODING_STRING,
	ENCODING_NAME,

	/* These give back only an equal value, so the row holds the value too. */
	ENCODING_BPCHAR,
	ENCODING_FLOAT,
	ENCODING_NUMERIC,
	ENCODING_INTERVAL,
	ENCODING_TIMETZ,
	ENCODING_INET
} Encoding;

struct DynKeyCodec
{
	Oid type;
	Encoding encoding;
	int width; /* of the encoding; 0 if it varies */
};

static inline uint64
sign_bit(int width)
{
	return UINT64CONST(1) << (width * BITS_PER_BYTE - 1);
}

static inline uint64
load_unsigned(const uint8 *source, size_t width)
{
	uint64 value = 0;

	for (size_t i = 0; i < width; i++)
		value = value << BITS_PER_BYTE | source[i];
	return value;
}

#endif /* DYN_KEY_CODEC_H */
