/*
 * import.c
 *	  The subcommand "import": loads files into a table, in one transaction.
 *
 * Every error ends the program, and the server then rolls back.
 */
#include "postgres_fe.h"

#include "common/logging.h"

#include "src/client/tool/connection.h"
#include "src/client/tool/import.h"
#include "src/client/tool/import_create.h"
#include "src/client/tool/import_upsert.h"
#include "src/client/tool/progress.h"

typedef struct Totals
{
	bool has_created;
	int64 read;
	int64 written;
} Totals;

static const ImportTable *
prepare_table(PGconn *conn, const ImportOptions *options, Totals *totals)
{
	const ImportTable *table = DescribeImportTable(conn, options->table);

	if (table && options->key)
		CheckImportKey(conn, options, table);
	if (table && options->creates)
		pg_log_warning("table %s already exists, so the rows are added to it",
					   table->qualified);
	if (table == NULL && options->creates)
	{
		CreateImportTable(conn, options);
		totals->has_created = true;
		table = DescribeImportTable(conn, options->table);
	}
	if (table == NULL)
	{
		pg_log_error("table \"%s\" does not exist", options->table);
		pg_log_error_hint("Use --create to derive it from the files.");
		exit(1);
	}
	return table;
}

static char *
list_targets(const ImportSource *source)
{
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < source->column_count; i++)
	{
		if (source->columns[i].target)
			appendStringInfo(&list, "%s%s", list.len > 0 ? ", " : "",
							 source->columns[i].target->quoted_name);
	}
	return list.data;
}

static void
load_source(PGconn *conn, const ImportOptions *options, const ImportTable *table,
			ImportSource *source, Totals *totals)
{
	Copy copy = {
		.conn = conn,
		.options = options,
		.source = source,
		.table = table->qualified,
		.bare_name = table->bare_name,
	};
	char *columns;

	MatchColumns(source, options, table);
	copy.columns = columns = list_targets(source);
	StartProgress(source->path, options->shows_progress);
	if (options->on_conflict != ON_CONFLICT_ERROR)
		totals->written += UpsertFile(&copy, table);
	else
	{
		while (CopySegment(&copy))
			totals->written += copy.segment_rows;
	}
	FinishProgress(copy.file_rows);
	totals->read += copy.file_rows;
	pg_free(columns);
}

static void
print_summary(const ImportTable *table, const Totals *totals)
{
	if (totals->has_created)
	{
		printf("created %s (", table->qualified);
		for (int i = 0; i < table->column_count; i++)
			printf("%s%s %s", i > 0 ? ", " : "", table->columns[i].quoted_name,
				   table->columns[i].type_name);
		puts(")");
	}
	printf("imported %lld %s into %s", (long long) totals->written,
		   totals->written == 1 ? "row" : "rows", table->qualified);
	if (totals->read > totals->written)
		printf("; skipped %lld with a repeated key",
			   (long long) (totals->read - totals->written));
	putchar('\n');
}

int
ImportMain(int argc, char **argv)
{
	ImportOptions options;
	const ImportTable *table;
	Totals totals = {0};
	PGconn *conn;

	ParseImportOptions(argc, argv, &options);
	conn = Connect(&options.connection);
	RunCommand(conn, "BEGIN");

	/* Or else a null element would become the word. */
	RunCommand(conn, "SET array_nulls = on");
	if (options.date_order)
		QueryValue(conn, "SELECT pg_catalog.set_config('DateStyle', $1, true)",
				   options.date_order);
	table = prepare_table(conn, &options, &totals);

	for (int i = 0; i < options.path_count; i++)
	{
		ImportSource *source = OpenImportSource(options.paths[i], &options, table);

		if (source->column_count > 0)
			load_source(conn, &options, table, source, &totals);
		else
			pg_log_warning("file \"%s\" is empty", source->path);
		source->close(source);
	}
	RunCommand(conn, "COMMIT");

	print_summary(table, &totals);
	PQfinish(conn);
	return 0;
}
