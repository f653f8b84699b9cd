/*
 * import_arrow.h
 *	  A Parquet or ORC file as the source of an import.
 */
#ifndef TOOL_IMPORT_ARROW_H
#define TOOL_IMPORT_ARROW_H

#include "src/client/tool/import_source.h"

extern ImportSource *OpenArrowSource(const char *path, FileFormat format);

#endif
