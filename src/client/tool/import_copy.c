/*
 * import_copy.c
 *	  Sends a file's rows to the server with COPY, a segment at a time.
 *
 * Rows go in binary until one has a value that only the server can read, and then as
 *text.
 */
#include "postgres_fe.h"

#include "common/logging.h"

#include "src/client/tool/connection.h"
#include "src/client/tool/import_binary.h"
#include "src/client/tool/import_copy.h"
#include "src/client/tool/import_exact.h"
#include "src/client/tool/progress.h"

#define MAX_SEGMENT_BYTES (64 * 1024 * 1024)
#define MESSAGE_BYTES (32 * 1024)
#define BINARY_HEADER                                                                    \
	"PGCOPY\n\377\r\n\0"                                                                 \
	"\0\0\0\0"                                                                           \
	"\0\0\0\0"
#define BINARY_TRAILER "\377\377"
#define UNIQUE_VIOLATION "23505"

static void
check_value(const Copy *copy, const FileColumn *column, Text value)
{
	const Misfit *misfit = FindMisfit(value, column->target, copy->options);
	int shown;

	if (misfit == NULL)
		return;
	shown = ShownLength(value);
	SourceError(copy->source, column->name, misfit->hint, "\"%.*s%s\" %s type %s", shown,
				value.data, shown < value.length ? "..." : "", misfit->problem,
				column->target->type_name);
}

/* The server would check the encoding too, but not name the column. */
static inline char *
put_escaped(char *out, const Copy *copy, const FileColumn *column, Text value)
{
	bool is_ascii = true;

	for (int i = 0; i < value.length; i++)
	{
		signed char c = value.data[i];

		if (unlikely(c <= '\r' || c == '\\'))
		{
			is_ascii &= c > 0;
			if (c == '\\' || c == '\t' || c == '\n' || c == '\r')
			{
				*out++ = '\\';
				c = c == '\t' ? 't' : c == '\n' ? 'n' : c == '\r' ? 'r' : c;
			}
		}
		*out++ = c;
	}
	if (!is_ascii && !IsValidText(value))
		SourceError(
			copy->source, column->name,
			copy->source->format == FORMAT_CSV
				? "Name the file's encoding with --encoding, such as WINDOWS-1252."
				: "A column of type bytea holds any bytes.",
			"the value is not text in UTF-8, or has a zero byte");
	return out;
}

/* Returns the end of the rows, with room after it for a value of this length. */
static inline char *
make_room(StringInfo rows, int length)
{
	int64 room = 2 * (int64) length + MAX_BINARY_OVERHEAD;

	if (room >= rows->maxlen - rows->len)
		enlargeStringInfo(rows, Min(room, PG_INT32_MAX));
	return rows->data + rows->len;
}

static inline void
append_bits(StringInfo rows, int value, int width)
{
	PutBinaryBits(make_room(rows, 0), value, width);
	rows->len += width;
}

static inline bool
append_binary_value(StringInfo rows, const Copy *copy, int index)
{
	ImportSource *source = copy->source;
	const FileColumn *column = &source->columns[index];
	char *start = make_room(rows, 0) + sizeof(int32);
	char *end = source->put_binary ? source->put_binary(source, index, start) : NULL;

	if (end == NULL)
	{
		Text value = source->value(source, index);

		if (value.data == NULL)
		{
			append_bits(rows, -1, sizeof(int32));
			return true;
		}
		start = make_room(rows, value.length) + sizeof(int32);
		end = PutBinaryFromText(start, value, column->target);
		if (end == NULL)
			return false;
		check_value(copy, column, value);
	}
	PutBinaryBits(start - sizeof(int32), end - start, sizeof(int32));
	rows->len = end - rows->data;
	return true;
}

/* False, with nothing appended, if the row has to go as text. */
static bool
append_binary_row(StringInfo rows, const Copy *copy)
{
	int start = rows->len;
	int count = 0;

	append_bits(rows, 0, sizeof(int16));
	for (int i = 0; i < copy->source->column_count; i++)
	{
		if (copy->source->columns[i].target == NULL)
			continue;
		if (!append_binary_value(rows, copy, i))
		{
			rows->len = start;
			return false;
		}
		count++;
	}
	if (copy->ordinal)
	{
		append_bits(rows, sizeof(int32), sizeof(int32));
		append_bits(rows, copy->segment_rows, sizeof(int32));
		count++;
	}
	PutBinaryBits(rows->data + start, count, sizeof(int16));
	return true;
}

static void
append_text_row(StringInfo rows, const Copy *copy)
{
	ImportSource *source = copy->source;

	for (int i = 0; i < source->column_count; i++)
	{
		const FileColumn *column = &source->columns[i];
		Text value;
		char *out;

		if (column->target == NULL)
			continue;
		value = source->value(source, i);
		out = make_room(rows, value.length);
		if (value.data == NULL)
			out = stpcpy(out, "\\N");
		else
		{
			out = put_escaped(out, copy, column, value);
			check_value(copy, column, value);
		}
		*out++ = '\t';
		rows->len = out - rows->data;
	}
	if (copy->ordinal)
		appendStringInfo(rows, "%d\n", copy->segment_rows);
	else
		rows->data[rows->len - 1] = '\n';
}

void
ExitWithRowError(const Copy *copy, const PGresult *result, int row, const char *column)
{
	const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
	const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
	const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
	const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);

	CheckForInterrupt();
	if (message == NULL || state == NULL)
		ExitWithServerError(copy->conn, result);
	LogSourceError(
		copy->source, row >= 0 && row < copy->segment_rows ? copy->positions[row] : 0,
		column ? column : PQresultErrorField(result, PG_DIAG_COLUMN_NAME), message);
	if (hint == NULL && strcmp(state, UNIQUE_VIOLATION) == 0 &&
		copy->options->on_conflict == ON_CONFLICT_ERROR)
		hint = "Use --on-conflict with update or ignore.";
	if (detail)
		pg_log_error_detail("%s", detail);
	if (hint)
		pg_log_error_hint("%s", hint);
	exit(1);
}

/* "rest" is what follows the line's number in the context. */
static const char *
column_in_context(const ImportSource *source, const char *rest)
{
	const char *name = strncmp(rest, ", ", 2) == 0 ? strchr(rest + 2, ' ') : NULL;

	for (int i = 0; name && i < source->column_count; i++)
	{
		const TableColumn *target = source->columns[i].target;

		if (target && strncmp(name + 1, target->name, strlen(target->name)) == 0 &&
			strchr(":\n", name[1 + strlen(target->name)]) != NULL)
			return source->columns[i].name;
	}
	return NULL;
}

/* The context is "COPY t, line 7, column c[: ...]", with the words in any language. */
static void
exit_with_copy_error(const Copy *copy, const PGresult *result)
{
	const char *context = PQresultErrorField(result, PG_DIAG_CONTEXT);
	char *prefix = psprintf("COPY %s, ", copy->bare_name);
	const char *found = context ? strstr(context, prefix) : NULL;
	char *rest;
	long line;

	if (found == NULL)
		ExitWithRowError(copy, result, -1, NULL);
	found += strlen(prefix);
	line = strtol(found + strcspn(found, "0123456789"), &rest, 10);
	ExitWithRowError(copy, result, line - 1, column_in_context(copy->source, rest));
}

static void
end_copy(const Copy *copy)
{
	PGresult *result;

	if (PQputCopyEnd(copy->conn, NULL) != 1)
		ExitWithServerError(copy->conn, NULL);
	while ((result = PQgetResult(copy->conn)) != NULL)
	{
		if (PQresultStatus(result) != PGRES_COMMAND_OK)
			exit_with_copy_error(copy, result);
		PQclear(result);
	}
}

static void
send_rows(const Copy *copy, StringInfo rows)
{
	if (PQputCopyData(copy->conn, rows->data, rows->len) != 1)
		ExitWithServerError(copy->conn, NULL);
	resetStringInfo(rows);
	CheckForInterrupt();
	ReportProgress(copy->file_rows, copy->source->fraction);
}

static bool
next_row(Copy *copy)
{
	copy->is_finished = copy->is_finished || !copy->source->next_row(copy->source);
	return !copy->is_finished;
}

static void
begin_copy(const Copy *copy)
{
	char *sql =
		psprintf("COPY %s (%s%s%s) FROM STDIN (FORMAT %s)", copy->table, copy->columns,
				 copy->ordinal ? ", " : "", copy->ordinal ? copy->ordinal : "",
				 copy->uses_text ? "text" : "binary");

	RunCommand(copy->conn, sql);
	pg_free(sql);
}

/* Appends the current row in the segment's format, if it can. */
static bool
append_row(StringInfo rows, Copy *copy)
{
	if (copy->uses_text)
		append_text_row(rows, copy);
	else if (!append_binary_row(rows, copy))
		return false;
	copy->positions[copy->segment_rows++] = copy->source->position;
	copy->file_rows++;
	return true;
}

bool
CopySegment(Copy *copy)
{
	StringInfoData rows;
	int64 bytes = 0;

	if (!copy->has_unsent_row && !next_row(copy))
		return false;
	initStringInfo(&rows);
	copy->segment_rows = 0;
	if (!copy->uses_text)
		appendBinaryStringInfo(&rows, BINARY_HEADER, sizeof(BINARY_HEADER) - 1);
	if (!append_row(&rows, copy))
	{
		copy->uses_text = true;
		resetStringInfo(&rows);
		append_row(&rows, copy);
	}
	copy->has_unsent_row = false;

	begin_copy(copy);
	while (!copy->has_unsent_row && copy->segment_rows < MAX_SEGMENT_ROWS &&
		   bytes < MAX_SEGMENT_BYTES && next_row(copy))
	{
		copy->has_unsent_row = !append_row(&rows, copy);
		if (rows.len >= MESSAGE_BYTES)
		{
			bytes += rows.len;
			send_rows(copy, &rows);
		}
	}
	if (!copy->uses_text)
		appendStringInfoString(&rows, BINARY_TRAILER);
	send_rows(copy, &rows);
	pg_free(rows.data);
	end_copy(copy);
	return true;
}
