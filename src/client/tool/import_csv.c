/*
 * import_csv.c
 *	  A CSV file as the source of an import.
 */
#include "postgres_fe.h"

#include "catalog/pg_type_d.h"
#include "common/logging.h"
#include "lib/stringinfo.h"

#include "src/client/tool/import_csv.h"
#include "src/client/tool/import_csv_layout.h"

typedef struct CsvSource
{
	ImportSource base;
	const ImportOptions *options;
	CsvReader *reader;
	const CsvRecord *record;
	bool has_padding; /* spaces around the header's names, and so around the values */
	int named_count;  /* of columns, up to the last that has a name */
	int64 null_rows;  /* lines without values that were loaded */
	StringInfoData number;
} CsvSource;

static void
check_syntax(CsvSource *source)
{
	const CsvRecord *record = source->record;
	int last = record->field_count - 1;

	source->base.position = record->line;
	if (record->problem)
		SourceError(
			&source->base,
			last < source->base.column_count ? source->base.columns[last].name : NULL,
			"A quote inside a quoted field is written twice.", "%s", record->problem);
}

/* COPY writes a row of nulls as delimiters alone; a spreadsheet, its empty rows too. */
static bool
is_skipped(CsvSource *source)
{
	const CsvRecord *record = source->record;
	bool is_loaded = false;

	for (int i = 0; i < record->field_count; i++)
	{
		CsvField field = record->fields[i];

		if ((source->named_count == 1 ? field : TrimCsvField(field)).length > 0 ||
			(field.is_quoted && record->field_count == source->base.column_count))
			return false;
	}
	if (record->field_count != source->base.column_count)
		return true;
	for (int i = 0; i < source->base.column_count; i++)
	{
		const TableColumn *target = source->base.columns[i].target;

		if (target && target->is_not_null)
			return true;
		is_loaded |= target != NULL;
	}
	source->null_rows += is_loaded;
	return false;
}

static void
check_width(const CsvSource *source)
{
	const CsvRecord *record = source->record;
	const ImportSource *base = &source->base;
	bool fits = record->field_count >= source->named_count;

	for (int i = 0; fits && i < record->field_count; i++)
	{
		if ((i < base->column_count && *base->columns[i].name) ||
			TrimCsvField(record->fields[i]).length == 0)
			continue;
		fits = i < base->column_count;
		if (fits && !source->options->ignores_extra_columns)
			SourceError(base, NULL, "Name the column, or use --ignore-extra-columns.",
						"field %d has a value, but no name in the header", i + 1);
	}
	if (!fits)
		SourceError(
			base,
			record->field_count < source->named_count
				? base->columns[record->field_count].name
				: NULL,
			"Quote the values that hold the delimiter, and remove any lines below "
			"the data. If the header was misjudged, use --skip-lines or --delimiter.",
			"the line has %d %s, but the header has %d", record->field_count,
			record->field_count == 1 ? "field" : "fields", source->named_count);
}

static bool
next_row(ImportSource *base)
{
	CsvSource *source = (CsvSource *) base;

	do
	{
		source->record = ReadCsvRecord(source->reader);
		if (source->record == NULL)
			return false;
		check_syntax(source);
	} while (is_skipped(source));
	check_width(source);
	base->fraction = CsvFraction(source->reader);
	return true;
}

static Text
spell_number(CsvSource *source, const FileColumn *column, Text text, bool is_integer)
{
	const char *point = memchr(text.data, '.', text.length);
	const char *comma = memchr(text.data, ',', text.length);

	if (source->options->has_decimal_comma ? point != NULL : comma != NULL)
		SourceError(&source->base, column->name,
					"Use --decimal-comma if, and only if, a comma starts the fraction. "
					"Remove any separators of thousands.",
					"the number \"%.*s\" has a %s", ShownLength(text), text.data,
					source->options->has_decimal_comma ? "point" : "comma");
	if (comma)
	{
		resetStringInfo(&source->number);
		appendBinaryStringInfo(&source->number, text.data, text.length);
		source->number.data[comma - text.data] = '.';
		point = source->number.data + (comma - text.data);
		text.data = source->number.data;
	}

	/* Data frames write 7.0 in a column of integers that has nulls. 7.000 may be 7000. */
	if (is_integer && point && point == text.data + text.length - 2 && point[1] == '0')
		text.length -= 2;
	return text;
}

static Text
value_of(ImportSource *base, int index)
{
	CsvSource *source = (CsvSource *) base;
	const FileColumn *column = &base->columns[index];
	const TableColumn *target = column->target;
	const char *null_text = source->options->null_text;
	CsvField field = source->record->fields[index];
	Text text;

	if (source->has_padding && !field.is_quoted)
		field = TrimCsvField(field);
	text = (Text){field.data, field.length};

	/* Some programs quote every field, and few types have an empty value. */
	if (field.length == 0)
		return field.is_quoted && target && target->is_text && !target->is_array
				   ? text
				   : (Text){NULL, 0};
	if (null_text && !field.is_quoted && TextEquals(text, null_text))
		return (Text){NULL, 0};
	if (target == NULL || target->is_array)
		return text;
	if (IsIntegerType(target->type))
		return spell_number(source, column, text, true);
	if (target->type == NUMERICOID || target->type == FLOAT4OID ||
		target->type == FLOAT8OID ||
		(target->type == MONEYOID && source->options->has_decimal_comma))
		return spell_number(source, column, text, false);
	return text;
}

static void
close_source(ImportSource *base)
{
	CsvSource *source = (CsvSource *) base;

	if (source->null_rows > 0)
		pg_log_warning("file \"%s\": lines without values loaded as rows of nulls: %lld",
					   base->path, (long long) source->null_rows);
	CloseCsvReader(source->reader);
	pg_free(source->number.data);
	pg_free(source);
}

/* False if the file has nothing but empty lines. */
static bool
find_header(CsvSource *source, const ImportTable *table)
{
	CsvLayout layout;
	bool has_title = false;

	SkipCsvLines(source->reader, source->options->skip_lines);
	layout = DetectCsvLayout(source->reader, source->options, table);
	RestartCsvReader(source->reader, layout.delimiter, false);
	while ((source->record = ReadCsvRecord(source->reader)) != NULL)
	{
		if (source->record->problem == NULL && CountFilledFields(source->record) == 0)
			continue;
		if (source->record->line >= layout.header_line)
			break;
		has_title = true;
	}
	if (has_title && table)
		pg_log_warning(
			"file \"%s\": skipping the text above the header, which is line %lld",
			source->base.path, (long long) layout.header_line);
	return source->record != NULL;
}

static void
read_header(CsvSource *source)
{
	ImportSource *base = &source->base;
	const CsvRecord *header = source->record;

	for (int i = 0; i < header->field_count; i++)
	{
		if (!IsValidText((Text){header->fields[i].data, header->fields[i].length}))
			SourceError(base, NULL,
						"Name the file's encoding with --encoding, such as UTF-16 or "
						"WINDOWS-1252, or its format with --format.",
						"the header is not text in UTF-8");
	}
	check_syntax(source);

	base->position = 0;
	base->column_count = header->field_count;
	base->columns = pg_malloc0(base->column_count * sizeof(FileColumn));
	source->has_padding = base->column_count > 1;
	for (int i = 0; i < base->column_count; i++)
	{
		CsvField field = header->fields[i];

		base->columns[i].name = CsvColumnName(field);
		if (*base->columns[i].name)
			source->named_count = i + 1;
		if (i > 0 && (field.is_quoted || TrimCsvField(field).length == field.length))
			source->has_padding = false;
	}
}

ImportSource *
OpenCsvSource(const char *path, const ImportOptions *options, const ImportTable *table)
{
	CsvSource *source = pg_malloc0(sizeof(CsvSource));

	source->base = (ImportSource){
		.path = path,
		.format = FORMAT_CSV,
		.next_row = next_row,
		.value = value_of,
		.close = close_source,
	};
	source->options = options;
	source->reader = OpenCsvReader(path, options->encoding);
	initStringInfo(&source->number);
	if (find_header(source, table))
		read_header(source);
	return &source->base;
}
