/*
 * export_csv.c
 *	  Writes CSV, which the server formats.
 */
#include "postgres_fe.h"

#include <unistd.h>

#include "common/logging.h"

#include "src/client/tool/export_sink.h"

typedef struct CsvSink
{
	ExportSink base;
	const char *path;
	FILE *file;
	char buffer[256 * 1024];
} CsvSink;

static void
check_write(const CsvSink *sink, bool succeeded)
{
	if (!succeeded)
		pg_fatal("could not write file \"%s\": %m", sink->path);
}

static void
put_line(ExportSink *base, const char *data, int length)
{
	CsvSink *sink = (CsvSink *) base;

	check_write(sink, fwrite(data, length, 1, sink->file) == 1);
	base->row_count++;
}

static void
finish(ExportSink *base)
{
	CsvSink *sink = (CsvSink *) base;

	check_write(sink, fclose(sink->file) == 0);
}

ExportSink *
OpenCsvSink(int descriptor, const char *path)
{
	CsvSink *sink = pg_malloc(sizeof(CsvSink));

	sink->base = (ExportSink){
		.copy_options = "FORMAT csv, HEADER",
		.row_count = -1, /* the header comes first */
		.put = put_line,
		.finish = finish,
	};
	sink->path = path;
	descriptor = dup(descriptor);
	sink->file = descriptor < 0 ? NULL : fdopen(descriptor, PG_BINARY_W);
	check_write(sink, sink->file != NULL);
	setvbuf(sink->file, sink->buffer, _IOFBF, sizeof(sink->buffer));
	return &sink->base;
}
