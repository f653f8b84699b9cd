/*
 * csv_read.c
 *	  Splits a CSV file into records and fields.
 *
 * Lines end with LF, CRLF or CR. A quote is special only at the start of a field.
 */
#include "postgres_fe.h"

#include <iconv.h>
#include <sys/stat.h>

#include "common/logging.h"
#include "lib/stringinfo.h"

#include "src/client/tool/csv_read.h"

#define READ_BYTES (256 * 1024)
#define MAX_RECORD_BYTES (256 * 1024 * 1024)
#define MAX_FIELDS 20000
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct CsvReader
{
	const char *path;
	FILE *file;
	int64 file_size; /* 0 if unknown */
	int64 bytes_read;
	bool is_at_end;

	const char *encoding;
	iconv_t converter;
	StringInfoData raw; /* not yet converted */

	StringInfoData text; /* in UTF-8; its cursor is at the next record */
	int64 line;			 /* of the cursor */
	int start;			 /* where a restart goes */
	int64 start_line;
	char delimiter;
	bool is_sample;

	CsvRecord record;
	StringInfoData unquoted; /* the record's quoted fields */
};

static void
drop_front(StringInfo buffer, int count)
{
	buffer->len -= count;
	memmove(buffer->data, buffer->data + count, buffer->len + 1);
}

static void
convert(CsvReader *reader)
{
	char *in = reader->raw.data;
	size_t in_left = reader->raw.len;
	size_t out_left = 4 * in_left;
	char *out;

	enlargeStringInfo(&reader->text, out_left);
	out = reader->text.data + reader->text.len;
	if (iconv(reader->converter, &in, &in_left, &out, &out_left) == (size_t) -1 &&
		(errno == EILSEQ || reader->is_at_end))
		pg_fatal("file \"%s\", byte %lld: the text is not in encoding %s", reader->path,
				 (long long) (reader->bytes_read - in_left + 1), reader->encoding);
	*out = '\0';
	reader->text.len = out - reader->text.data;
	drop_front(&reader->raw, in - reader->raw.data);
}

/* Reads as much again as is left, so that a long record is parsed only a few times. */
static void
read_more(CsvReader *reader)
{
	StringInfo into = reader->encoding ? &reader->raw : &reader->text;
	size_t wanted, count;

	drop_front(&reader->text, reader->text.cursor);
	reader->text.cursor = 0;
	wanted = Max(READ_BYTES, Min(reader->text.len, MAX_RECORD_BYTES / 4));
	enlargeStringInfo(into, wanted);
	count = fread(into->data + into->len, 1, wanted, reader->file);
	if (ferror(reader->file))
		pg_fatal("could not read file \"%s\": %m", reader->path);
	into->len += count;
	into->data[into->len] = '\0';
	reader->bytes_read += count;
	reader->is_at_end = count < wanted;
	if (reader->encoding)
		convert(reader);
}

CsvReader *
OpenCsvReader(const char *path, const char *encoding)
{
	CsvReader *reader = pg_malloc0(sizeof(CsvReader));
	struct stat status;

	reader->path = path;
	reader->file = strcmp(path, "-") == 0 ? stdin : fopen(path, PG_BINARY_R);
	if (reader->file == NULL || fstat(fileno(reader->file), &status) != 0)
		pg_fatal("could not open file \"%s\": %m", path);
	reader->file_size = S_ISREG(status.st_mode) ? status.st_size : 0;
	reader->encoding = encoding;
	if (encoding && (reader->converter = iconv_open("UTF-8", encoding)) == (iconv_t) -1)
	{
		pg_log_error("unrecognized encoding \"%s\"", encoding);
		pg_log_error_hint("\"iconv --list\" shows the names.");
		exit(1);
	}
	initStringInfo(&reader->raw);
	initStringInfo(&reader->text);
	initStringInfo(&reader->unquoted);
	reader->record.fields = pg_malloc(MAX_FIELDS * sizeof(CsvField));

	read_more(reader);
	if (strncmp(reader->text.data, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		reader->start = reader->text.cursor = strlen(BYTE_ORDER_MARK);
	reader->start_line = 1;
	return reader;
}

void
CloseCsvReader(CsvReader *reader)
{
	if (reader->file != stdin)
		fclose(reader->file);
	if (reader->encoding)
		iconv_close(reader->converter);
	pg_free(reader->raw.data);
	pg_free(reader->text.data);
	pg_free(reader->unquoted.data);
	pg_free(reader->record.fields);
	pg_free(reader);
}

/* The text is terminated, so the next byte can always be looked at. */
static inline bool
ends_line(const char *p)
{
	return *p == '\n' || (*p == '\r' && p[1] != '\n');
}

void
SkipCsvLines(CsvReader *reader, int count)
{
	StringInfo text = &reader->text;

	while (reader->start_line <= count)
	{
		if (text->len - text->cursor < READ_BYTES / 2 && !reader->is_at_end)
			read_more(reader);
		if (text->cursor == text->len)
			break;
		reader->start_line += ends_line(text->data + text->cursor++);
	}
	reader->start = text->cursor;
}

void
RestartCsvReader(CsvReader *reader, char delimiter, bool is_sample)
{
	reader->text.cursor = reader->start;
	reader->line = reader->start_line;
	reader->delimiter = delimiter;
	reader->is_sample = is_sample;
}

static inline const char *
skip_spaces(const char *p, char delimiter)
{
	while (*p == ' ' && delimiter != ' ')
		p++;
	return p;
}

/* From after the opening quote to after the closing one; NULL if there is none. */
static const char *
parse_quoted(CsvReader *reader, const char *p, const char *end, CsvField *field,
			 int *lines)
{
	char *out = reader->unquoted.data + reader->unquoted.len;

	*field = (CsvField){out, 0, true};
	for (; p < end; p++)
	{
		if (*p == '"' && *++p != '"')
		{
			field->length = out - field->data;
			reader->unquoted.len += field->length;
			return p;
		}
		*lines += ends_line(p);
		*out++ = *p;
	}
	return NULL;
}

/* Returns the place of the line break, or of the problem, or the end of the text. */
static const char *
parse_record(CsvReader *reader, int *lines)
{
	CsvRecord *record = &reader->record;
	const char *p = reader->text.data + reader->text.cursor;
	const char *end = reader->text.data + reader->text.len;
	const char delimiter = reader->delimiter;

	resetStringInfo(&reader->unquoted);
	enlargeStringInfo(&reader->unquoted, end - p);
	record->problem = NULL;
	for (record->field_count = 1;; record->field_count++, p++)
	{
		CsvField *field = &record->fields[record->field_count - 1];
		const char *start = skip_spaces(p, delimiter);

		if (*start != '"')
		{
			for (start = p; p < end && *p != delimiter && *p != '\n' && *p != '\r';)
				p++;
			*field = (CsvField){start, p - start, false};
		}
		else if ((p = parse_quoted(reader, start + 1, end, field, lines)) != NULL)
			p = skip_spaces(p, delimiter);
		else
		{
			record->problem = "a quote is opened and never closed";
			return end;
		}

		if (p == end || *p == '\n' || *p == '\r')
			return p;
		if (*p != delimiter)
			record->problem = "text follows a closing quote";
		else if (record->field_count == MAX_FIELDS)
			record->problem = "the line has too many fields";
		if (record->problem)
			return p + strcspn(p, "\r\n");
	}
}

CsvRecord *
ReadCsvRecord(CsvReader *reader)
{
	StringInfo text = &reader->text;

	for (;;)
	{
		int lines = 1;
		int stop = parse_record(reader, &lines) - text->data;

		reader->record.line = reader->line;

		/* A CR that ends the text may be half of a line break. */
		if (stop + 1 < text->len || (reader->is_at_end && text->cursor < text->len))
		{
			text->cursor = Min(stop + (ends_line(text->data + stop) ? 1 : 2), text->len);
			reader->line += lines;
			return &reader->record;
		}
		if (reader->is_at_end || reader->is_sample)
			return NULL;
		if (text->len - text->cursor > MAX_RECORD_BYTES)
		{
			reader->record.problem = "the record is longer than 256 MB, or a quote is "
									 "never closed";
			return &reader->record;
		}
		read_more(reader);
	}
}

double
CsvFraction(const CsvReader *reader)
{
	return reader->file_size > 0 ? (double) reader->bytes_read / reader->file_size : -1;
}
