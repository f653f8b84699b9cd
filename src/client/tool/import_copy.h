/*
 * import_copy.h
 *	  Sends a file's rows to the server with COPY, a segment at a time.
 */
#ifndef TOOL_IMPORT_COPY_H
#define TOOL_IMPORT_COPY_H

#include "lib/stringinfo.h"

#include "src/client/tool/import_source.h"

/*
 * libpq shows a COPY's error only at its end, and an error's row must be traced back to
 * its line. So a file takes many statements.
 */
#define MAX_SEGMENT_ROWS 20000

typedef struct Copy
{
	PGconn *conn;
	const ImportOptions *options;
	ImportSource *source;
	const char *table;	   /* qualified */
	const char *bare_name; /* the same, as errors name it */
	const char *columns;   /* the source's targets, quoted */
	const char *ordinal;   /* a column for each row's place in its segment, or NULL */

	int64 file_rows;
	bool is_finished;
	bool uses_text;		 /* since a value could not be sent in binary */
	bool has_unsent_row; /* the source's current one */
	int segment_rows;
	int64 positions[MAX_SEGMENT_ROWS]; /* of the segment's rows in the file */
} Copy;

/* False if no rows were left. */
extern bool CopySegment(Copy *copy);

/* Reports the server's error about a row of the segment, or about none if negative. */
extern void ExitWithRowError(const Copy *copy, const PGresult *result, int row,
							 const char *column) __attribute__((noreturn));

#endif
