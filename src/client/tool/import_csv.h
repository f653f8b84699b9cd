/*
 * import_csv.h
 *	  A CSV file as the source of an import.
 */
#ifndef TOOL_IMPORT_CSV_H
#define TOOL_IMPORT_CSV_H

#include "src/client/tool/import_source.h"

extern ImportSource *OpenCsvSource(const char *path, const ImportOptions *options,
								   const ImportTable *table);

#endif
