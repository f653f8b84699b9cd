/*
 * import_options.h
 *	  The command line of "import".
 */
#ifndef TOOL_IMPORT_OPTIONS_H
#define TOOL_IMPORT_OPTIONS_H

#include "fe_utils/connect_utils.h"

typedef enum OnConflict
{
	ON_CONFLICT_ERROR,
	ON_CONFLICT_UPDATE,
	ON_CONFLICT_IGNORE
} OnConflict;

typedef struct ImportOptions
{
	ConnParams connection;
	const char *table;
	char *const *paths;
	int path_count;
	const char *format; /* NULL: by each file's extension */
	bool creates;
	const char *key;
	OnConflict on_conflict;
	bool ignores_extra_columns;
	bool allows_rounding;
	const char *date_order; /* as in DateStyle; NULL refuses dates that depend on it */
	bool shows_progress;

	/* For CSV */
	char delimiter; /* 0: detect */
	int skip_lines; /* negative: detect */
	const char *encoding;
	const char *null_text;
	bool has_decimal_comma;
} ImportOptions;

/* Exits on a bad command line. */
extern void ParseImportOptions(int argc, char **argv, ImportOptions *options);

#endif
