/*
 * export_sink.h
 *	  What writes the rows of a COPY to a file. Every failure ends the program.
 */
#ifndef TOOL_EXPORT_SINK_H
#define TOOL_EXPORT_SINK_H

#include "src/client/tool/arrow_write.h"
#include "src/client/tool/export_source.h"

typedef struct ExportSink ExportSink;

struct ExportSink
{
	const char *copy_options;
	int64 row_count;

	/* Takes one message of the COPY. */
	void (*put)(ExportSink *sink, const char *data, int length);
	void (*finish)(ExportSink *sink);

	/* Must come before an exit for another reason. May be NULL. */
	void (*abandon)(ExportSink *sink);
};

/* "path" is for messages. */
extern ExportSink *OpenCsvSink(int descriptor, const char *path);

/* Sets the casts of the source's columns. "as_text" has an entry for each. */
extern ExportSink *OpenArrowSink(int descriptor, const char *path, ExportSource *source,
								 const FileLayout *layout, const bool *as_text);

#endif
