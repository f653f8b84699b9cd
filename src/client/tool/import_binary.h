/*
 * import_binary.h
 *	  Writes values in COPY's binary format, which the server reads much faster than text.
 *
 * Each function writes a value without its length and returns the end. NULL says that the
 * value has to go as text, for the server to interpret or to refuse.
 */
#ifndef TOOL_IMPORT_BINARY_H
#define TOOL_IMPORT_BINARY_H

#include "port/pg_bswap.h"

#include "src/client/tool/import_table.h"
#include "src/client/tool/import_text.h"

/* No value takes more than this, beyond twice the length of its text. */
#define MAX_BINARY_OVERHEAD 32

/* The last "width" bytes of the bits, most significant first. */
static inline char *
PutBinaryBits(char *out, uint64 bits, int width)
{
	bits = pg_hton64(bits << (64 - 8 * width));
	memcpy(out, &bits, width);
	return out + width;
}

extern char *PutBinaryInteger(char *out, int64 value, Oid type);

/* Both count from 1970. */
extern char *PutBinaryDate(char *out, int64 days);
extern char *PutBinaryTimestamp(char *out, int64 microseconds);

/* Takes the common types, in their plain spellings. */
extern char *PutBinaryFromText(char *out, Text text, const TableColumn *column);

#endif
