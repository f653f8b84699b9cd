/*
 * export_options.h
 *	  The command line of "dyntable export".
 */
#ifndef TOOL_EXPORT_OPTIONS_H
#define TOOL_EXPORT_OPTIONS_H

#include "fe_utils/connect_utils.h"

#include "src/client/tool/arrow_write.h"

typedef struct ExportOptions
{
	ConnParams connection;
	const char *table;
	const char *path;
	const char *at;
	const char *text_columns;
	const char *bloom_filter_columns;
	bool shows_progress;
	FileLayout layout; /* but for the columns' filters */
} ExportOptions;

/* Exits unless they make sense together, and for the file's format. */
extern void ParseExportOptions(int argc, char **argv, ExportOptions *options);

#endif
