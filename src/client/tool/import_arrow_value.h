/*
 * import_arrow_value.h
 *	  Spells any of Arrow's values for a column: nested ones as arrays or JSON.
 */
#ifndef TOOL_IMPORT_ARROW_VALUE_H
#define TOOL_IMPORT_ARROW_VALUE_H

#include "lib/stringinfo.h"

#include "src/client/tool/import_arrow_type.h"
#include "src/client/tool/import_source.h"

typedef struct Speller
{
	const ImportSource *source; /* for errors */
	const FileColumn *column;
	StringInfoData out;
} Speller;

/* The text is in the batch, or in "out" until the next call. */
extern Text SpellArrowValue(Speller *speller, const ArrowType *type, int64 index);

#endif
