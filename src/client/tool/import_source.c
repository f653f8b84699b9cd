/*
 * import_source.c
 *	  What files of all formats share: opening, matching columns by name, and errors.
 */
#include "postgres_fe.h"

#include "common/logging.h"
#include "lib/stringinfo.h"

#include "src/client/tool/import_arrow.h"
#include "src/client/tool/import_csv.h"
#include "src/client/tool/import_source.h"

ImportSource *
OpenImportSource(const char *path, const ImportOptions *options, const ImportTable *table)
{
	FileFormat format = ChooseFileFormat(path, options->format);

	return format == FORMAT_CSV ? OpenCsvSource(path, options, table)
								: OpenArrowSource(path, format);
}

static void
report_extra_column(const ImportSource *source, const char *name,
					const ImportTable *table)
{
	StringInfoData names;

	initStringInfo(&names);
	for (int i = 0; i < table->column_count; i++)
		appendStringInfo(&names, "%s%s", i ? ", " : "", table->columns[i].quoted_name);
	LogSourceError(source, 0, name,
				   psprintf("table %s has no such column", table->qualified));
	pg_log_error_detail("Its columns are: %s.", names.data);
	pg_log_error_hint("Rename or add the column, or use --ignore-extra-columns.%s",
					  source->format == FORMAT_CSV
						  ? " A CSV file needs a header that names its columns."
						  : "");
	exit(1);
}

void
MatchColumns(ImportSource *source, const ImportOptions *options, const ImportTable *table)
{
	bool loads_any = false;

	for (int i = 0; i < source->column_count; i++)
	{
		FileColumn *column = &source->columns[i];
		const TableColumn *target = FindTableColumn(table, column->name);

		/* The CSV source sees to it that a column without a name has no values. */
		if (target == NULL && !options->ignores_extra_columns &&
			(*column->name || source->format != FORMAT_CSV))
			report_extra_column(source, column->name, table);
		if (target == NULL)
			continue;
		if (target->is_computed)
		{
			pg_log_warning("file \"%s\", column \"%s\": not loaded, because the table "
						   "computes it",
						   source->path, column->name);
			continue;
		}
		for (int other = 0; other < i; other++)
		{
			if (source->columns[other].target == target)
				SourceError(source, column->name, "Rename or remove one of them.",
							"the file has two columns for %s", target->quoted_name);
		}
		column->target = target;
		loads_any = true;
	}
	if (!loads_any)
		SourceError(source, NULL, "Columns are matched by name.",
					"the file has no column to load into table %s", table->qualified);
}

void
LogSourceError(const ImportSource *source, int64 position, const char *column,
			   const char *message)
{
	StringInfoData place;

	initStringInfo(&place);
	appendStringInfo(&place, "file \"%s\"", source->path);
	if (position > 0)
		appendStringInfo(&place, ", %s %lld",
						 source->format == FORMAT_CSV ? "line" : "row",
						 (long long) position);
	if (column)
		appendStringInfo(&place, ", column \"%s\"", column);
	pg_log_error("%s: %s", place.data, message);
	pg_free(place.data);
}

void
SourceError(const ImportSource *source, const char *column, const char *hint,
			const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	LogSourceError(source, source->position, column, message);
	if (hint)
		pg_log_error_hint("%s", hint);
	exit(1);
}
