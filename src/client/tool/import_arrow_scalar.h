/*
 * import_arrow_scalar.h
 *	  Spells Arrow's numbers and times as the server reads them.
 */
#ifndef TOOL_IMPORT_ARROW_SCALAR_H
#define TOOL_IMPORT_ARROW_SCALAR_H

#include "lib/stringinfo.h"

#include "src/client/tool/import_arrow_type.h"
#include "src/client/tool/import_table.h"

/* A slot is an index plus the array's offset. */
static inline int64
SignedAt(const void *buffer, int width, int64 slot)
{
	return width == 8	? ((const int64 *) buffer)[slot]
		   : width == 4 ? ((const int32 *) buffer)[slot]
		   : width == 2 ? ((const int16 *) buffer)[slot]
						: ((const int8 *) buffer)[slot];
}

static inline uint64
UnsignedAt(const void *buffer, int width, int64 slot)
{
	return (uint64) SignedAt(buffer, width, slot) & (PG_UINT64_MAX >> (64 - 8 * width));
}

static inline bool
BitAt(const void *buffer, int64 slot)
{
	return ((const uint8 *) buffer)[slot >> 3] >> (slot & 7) & 1;
}

/*
 * For the kinds from boolean to duration. "target" is the type that will read the text.
 * False if the value is beyond any calendar.
 */
extern bool AppendArrowScalar(StringInfo out, const ArrowType *type, int64 slot,
							  Oid target);

/* In COPY's binary format, if the column holds it exactly and it is not null; or NULL. */
extern char *PutArrowScalar(char *out, const ArrowType *type, int64 index,
							const TableColumn *target);

#endif
