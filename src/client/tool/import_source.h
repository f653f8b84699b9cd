/*
 * import_source.h
 *	  A file of any format, as rows of values in the text that the server reads.
 */
#ifndef TOOL_IMPORT_SOURCE_H
#define TOOL_IMPORT_SOURCE_H

#include "src/client/tool/file_format.h"
#include "src/client/tool/import_options.h"
#include "src/client/tool/import_table.h"
#include "src/client/tool/import_text.h"

typedef struct FileColumn
{
	const char *name;		   /* may be empty */
	const char *type_name;	   /* for a new table; NULL if only the values can tell */
	const TableColumn *target; /* NULL if it is not loaded */
} FileColumn;

typedef struct ImportSource ImportSource;

struct ImportSource
{
	const char *path;
	FileFormat format;
	int column_count;
	FileColumn *columns;
	int64 position;	 /* of the current row, from 1; in CSV, its line */
	double fraction; /* of the file that has been read; negative if unknown */

	bool (*next_row)(ImportSource *source);

	/* Spelled for the column's target, and valid until the next call. */
	Text (*value)(ImportSource *source, int column);

	/* Optional: a shortcut past the text, which answers as those of import_binary.h do.
	 */
	char *(*put_binary)(const ImportSource *source, int column, char *out);
	void (*close)(ImportSource *source);
};

/* "table", which helps to find the header of a CSV file, may be NULL. */
extern ImportSource *OpenImportSource(const char *path, const ImportOptions *options,
									  const ImportTable *table);

/* Sets the targets, or exits. */
extern void MatchColumns(ImportSource *source, const ImportOptions *options,
						 const ImportTable *table);

/* Logs an error that names the file, the position unless 0, and the column unless NULL.
 */
extern void LogSourceError(const ImportSource *source, int64 position, const char *column,
						   const char *message);

/* The same for the current row, with a hint unless NULL; then exits. */
extern void SourceError(const ImportSource *source, const char *column, const char *hint,
						const char *format, ...) pg_attribute_printf(4, 5)
	__attribute__((noreturn));

#endif
