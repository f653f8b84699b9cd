/*
 * import_upsert.h
 *	  Loads a file with ON CONFLICT.
 */
#ifndef TOOL_IMPORT_UPSERT_H
#define TOOL_IMPORT_UPSERT_H

#include "src/client/tool/import_copy.h"

/* Takes the whole file, for which "copy" is set up. Returns how many rows it wrote. */
extern int64 UpsertFile(Copy *copy, const ImportTable *table);

#endif
