/*
 * import_exact.h
 *	  Finds the values that the server would accept, but change.
 */
#ifndef TOOL_IMPORT_EXACT_H
#define TOOL_IMPORT_EXACT_H

#include "src/client/tool/import_source.h"

typedef struct Misfit
{
	const char *problem; /* stands between the value and the type in a message */
	const char *hint;
} Misfit;

/* NULL if the value, which is not null, loads as it is or is refused by the server. */
extern const Misfit *FindMisfit(Text value, const TableColumn *column,
								const ImportOptions *options);

#endif
