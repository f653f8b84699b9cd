/*
 * import_text.h
 *	  A value's text.
 */
#ifndef TOOL_IMPORT_TEXT_H
#define TOOL_IMPORT_TEXT_H

#include "mb/pg_wchar.h"

#define MAX_SHOWN_BYTES 100

/* Not terminated. */
typedef struct Text
{
	const char *data; /* NULL for a null */
	int length;
} Text;

static inline bool
TextEquals(Text text, const char *string)
{
	return strlen(string) == (size_t) text.length &&
		   memcmp(text.data, string, text.length) == 0;
}

/* Whether it is UTF-8 without a zero byte. */
static inline bool
IsValidText(Text text)
{
	return pg_encoding_verifymbstr(PG_UTF8, text.data, text.length) == text.length;
}

/* How much of it a message shows. */
static inline int
ShownLength(Text text)
{
	return pg_encoding_verifymbstr(PG_UTF8, text.data, Min(text.length, MAX_SHOWN_BYTES));
}

#endif
