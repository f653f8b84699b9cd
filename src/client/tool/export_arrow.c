/*
 * export_arrow.c
 *	  Gathers the rows of a binary COPY into batches for the Arrow module's writer.
 */
#include "postgres_fe.h"

#include "catalog/pg_type_d.h"
#include "common/logging.h"

#include "src/client/tool/arrow_module.h"
#include "src/client/tool/export_column.h"
#include "src/client/tool/export_nodes.h"
#include "src/client/tool/export_sink.h"

#define BATCH_ROWS 8192
#define BATCH_BYTES (4 * 1024 * 1024)

/* The signature, the flags, and the length of an extension that no server sends. */
#define COPY_HEADER_BYTES 19

typedef struct ArrowSink
{
	ExportSink base;
	const char *path;
	const ExportSource *source;
	FileFormat format;
	const ArrowWriterMethods *methods;
	ArrowWriter *writer;
	ColumnBuilder **columns;
	int batch_rows;
	int64 batch_bytes;
} ArrowSink;

static void
check_write(const ArrowSink *sink, const char *error)
{
	if (error)
		pg_fatal("could not write file \"%s\": %s", sink->path, error);
}

static void
write_batch(ArrowSink *sink)
{
	struct ArrowArray batch;

	InitArrayNode(&batch, sink->batch_rows, 1, sink->source->column_count);
	for (int i = 0; i < sink->source->column_count; i++)
		TakeColumn(sink->columns[i], batch.children[i]);
	check_write(sink, sink->methods->write(sink->writer, &batch, sink->batch_bytes));
	sink->batch_rows = 0;
	sink->batch_bytes = 0;
}

static void
abandon(ExportSink *base)
{
	ArrowSink *sink = (ArrowSink *) base;

	sink->methods->wait(sink->writer);
}

static void
reject_value(ArrowSink *sink, int column, const char *problem)
{
	abandon(&sink->base);
	pg_log_error("cannot write column \"%s\" of row %lld of table %s to %s",
				 sink->source->columns[column].name, (long long) sink->base.row_count + 1,
				 sink->source->table.qualified, FileFormatName(sink->format));
	pg_log_error_detail("%s", problem);
	pg_log_error_hint("Name the column in --text-columns, or export to CSV.");
	exit(1);
}

/* The server sends a message for each row; the header comes with the first. */
static void
put_row(ExportSink *base, const char *data, int length)
{
	ArrowSink *sink = (ArrowSink *) base;
	const char *cursor = data + (base->row_count == 0 ? COPY_HEADER_BYTES : 0);

	/* The trailer is a count of fields with nothing after it. */
	cursor += sizeof(int16);
	if (cursor >= data + length)
		return;

	for (int i = 0; i < sink->source->column_count; i++)
	{
		const char *problem = AppendValue(sink->columns[i], &cursor);

		if (problem)
			reject_value(sink, i, problem);
	}
	base->row_count++;
	sink->batch_bytes += length;
	if (++sink->batch_rows == BATCH_ROWS || sink->batch_bytes >= BATCH_BYTES)
		write_batch(sink);
}

static void
finish(ExportSink *base)
{
	ArrowSink *sink = (ArrowSink *) base;

	if (sink->batch_rows > 0)
		write_batch(sink);
	check_write(sink, sink->methods->close(sink->writer));
}

ExportSink *
OpenArrowSink(int descriptor, const char *path, ExportSource *source,
			  const FileLayout *layout, const bool *as_text)
{
	ArrowSink *sink = pg_malloc0(sizeof(ArrowSink));
	struct ArrowSchema schema;

	sink->base = (ExportSink){
		.copy_options = "FORMAT binary",
		.put = put_row,
		.finish = finish,
		.abandon = abandon,
	};
	sink->path = path;
	sink->source = source;
	sink->format = layout->format;
	sink->methods = FROM_ARROW_MODULE(arrow_writer_methods);
	sink->columns = pg_malloc(source->column_count * sizeof(ColumnBuilder *));

	InitSchemaNode(&schema, "+s", "", source->column_count);
	for (int i = 0; i < source->column_count; i++)
	{
		SourceColumn *column = &source->columns[i];

		if (layout->has_bloom_filter[i] && !as_text[i] &&
			(column->is_array || column->type == BOOLOID))
			pg_fatal("column \"%s\" cannot have a Bloom filter, as it holds %s",
					 column->name, column->is_array ? "arrays" : "booleans");
		sink->columns[i] = MakeColumnBuilder(column, layout->format, as_text[i]);
		DescribeColumn(sink->columns[i], schema.children[i]);
	}
	check_write(sink, sink->methods->open(descriptor, &schema, layout, &sink->writer));
	return &sink->base;
}
