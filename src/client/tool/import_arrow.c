/*
 * import_arrow.c
 *	  A Parquet or ORC file as the source of an import.
 */
#include "postgres_fe.h"

#include <unistd.h>

#include "common/logging.h"

#include "src/client/tool/arrow_module.h"
#include "src/client/tool/arrow_read.h"
#include "src/client/tool/import_arrow.h"
#include "src/client/tool/import_arrow_scalar.h"
#include "src/client/tool/import_arrow_value.h"

typedef struct Stream
{
	struct ArrowArrayStream *batches; /* NULL if the file has no such stream */
	struct ArrowSchema schema;
	struct ArrowArray batch;
} Stream;

typedef struct ArrowSource
{
	ImportSource base;
	ArrowFile file;
	Stream exact;
	Stream coarse;
	ArrowType *types;
	int64 index; /* of the current row in the batch */
	Speller speller;
} ArrowSource;

static void
check_read(const ArrowSource *source, const char *error)
{
	const ImportSource *base = &source->base;

	if (error)
		SourceError(base, NULL,
					base->position == 0
						? "The file may be damaged, incomplete, or in another format."
						: "The cause is in this row or in one of the next few hundred.",
					"could not read it as %s: %s", FileFormatName(base->format), error);
}

static void
check_stream(const ArrowSource *source, const Stream *stream, int code)
{
	if (code != 0)
	{
		const char *error = stream->batches->get_last_error(stream->batches);

		check_read(source, error ? error : strerror(code));
	}
}

static void
open_stream(const ArrowSource *source, Stream *stream, struct ArrowArrayStream *batches)
{
	if (batches->release == NULL)
		return;
	stream->batches = batches;
	check_stream(source, stream, batches->get_schema(batches, &stream->schema));
}

static void
advance_stream(const ArrowSource *source, Stream *stream)
{
	if (stream->batch.release)
		stream->batch.release(&stream->batch);
	if (stream->batches)
		check_stream(source, stream,
					 stream->batches->get_next(stream->batches, &stream->batch));
}

static void
close_stream(Stream *stream)
{
	if (stream->batches == NULL)
		return;
	if (stream->batch.release)
		stream->batch.release(&stream->batch);
	stream->schema.release(&stream->schema);
	stream->batches->release(stream->batches);
}

static bool
next_batch(ArrowSource *source)
{
	const struct ArrowArray *coarse = &source->coarse.batch;

	advance_stream(source, &source->exact);
	advance_stream(source, &source->coarse);
	if (source->exact.batch.release == NULL)
	{
		if (source->base.position - 1 != source->file.row_count)
			check_read(source, psprintf("the rows end here, but the footer counts %lld",
										(long long) source->file.row_count));
		return false;
	}
	for (int i = 0; i < source->base.column_count; i++)
		BindArrowType(&source->types[i], source->exact.batch.children[i],
					  coarse->release ? coarse->children[i] : NULL);
	source->index = 0;
	source->base.fraction = (double) source->base.position / source->file.row_count;
	return true;
}

static bool
next_row(ImportSource *base)
{
	ArrowSource *source = (ArrowSource *) base;

	base->position++;
	source->index++;
	while (source->index >= source->exact.batch.length)
	{
		if (!next_batch(source))
			return false;
	}
	return true;
}

static Text
value_of(ImportSource *base, int column)
{
	ArrowSource *source = (ArrowSource *) base;

	source->speller.column = &base->columns[column];
	return SpellArrowValue(&source->speller, &source->types[column], source->index);
}

static char *
put_binary(const ImportSource *base, int column, char *out)
{
	const ArrowSource *source = (const ArrowSource *) base;

	return PutArrowScalar(out, &source->types[column], source->index,
						  base->columns[column].target);
}

static void
close_source(ImportSource *base)
{
	ArrowSource *source = (ArrowSource *) base;

	close_stream(&source->exact);
	close_stream(&source->coarse);
	pg_free(source->speller.out.data);
	pg_free(source->types);
	pg_free(source);
}

static void
read_columns(ArrowSource *source)
{
	ImportSource *base = &source->base;

	base->column_count = source->exact.schema.n_children;
	base->columns = pg_malloc0(base->column_count * sizeof(FileColumn));
	source->types = pg_malloc(base->column_count * sizeof(ArrowType));
	for (int i = 0; i < base->column_count; i++)
	{
		ArrowType *type = &source->types[i];
		const char *unsupported = ParseArrowType(
			source->exact.schema.children[i],
			source->coarse.batches ? source->coarse.schema.children[i] : NULL, type);

		if (unsupported)
			SourceError(
				base, type->name, "Write the column as another type, such as string.",
				"the type with Arrow's format \"%s\" is not supported", unsupported);
		base->columns[i].name = type->name;
		base->columns[i].type_name = type->sql_name;
	}
}

ImportSource *
OpenArrowSource(const char *path, FileFormat format)
{
	ArrowSource *source = pg_malloc0(sizeof(ArrowSource));

	source->base = (ImportSource){
		.path = path,
		.format = format,
		.next_row = next_row,
		.value = value_of,
		.put_binary = put_binary,
		.close = close_source,
	};
	source->speller.source = &source->base;
	initStringInfo(&source->speller.out);
	if (access(path, R_OK) != 0)
		pg_fatal("could not open file \"%s\": %m", path);
	check_read(source, FROM_ARROW_MODULE(OpenArrowFile)(path, format, &source->file));
	open_stream(source, &source->exact, &source->file.batches);
	open_stream(source, &source->coarse, &source->file.coarse_batches);
	read_columns(source);
	return &source->base;
}
