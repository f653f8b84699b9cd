/*
 * import_create.c
 *	  Derives a table from files.
 *
 * It has the columns of all the files. The first Parquet or ORC file that has a column
 * gives its type; failing that, all its values in CSV do.
 */
#include "postgres_fe.h"

#include <sys/stat.h>

#include "common/logging.h"
#include "lib/stringinfo.h"

#include "src/client/tool/connection.h"
#include "src/client/tool/import_create.h"
#include "src/client/tool/import_infer.h"
#include "src/client/tool/import_source.h"
#include "src/client/tool/table_name.h"

#define MAX_COLUMNS 1600

typedef struct NewTable
{
	ImportTable table; /* its columns have names, and types unless these are inferred */
	Inference inferred[MAX_COLUMNS];
} NewTable;

/* A header's capitals are for show, and would need quotes in every query. */
static char *
name_for(const ImportSource *source, const char *name)
{
	char *copy = pg_strdup(name);

	for (char *p = copy; source->format == FORMAT_CSV && *p; p++)
		*p = pg_ascii_tolower(*p);
	return copy;
}

/* Returns the index of the column, which is new unless an earlier file had it. */
static int
add_column(ImportTable *table, const ImportTable *earlier, const ImportSource *source,
		   const FileColumn *column)
{
	const TableColumn *found = FindTableColumn(earlier, column->name);
	int index = found ? found - table->columns : table->column_count++;

	if (index == MAX_COLUMNS)
		SourceError(source, NULL, NULL, "tables can have at most %d columns",
					MAX_COLUMNS);
	if (strlen(column->name) >= NAMEDATALEN)
		SourceError(source, column->name, "Rename the column.",
					"the name is longer than %d bytes", NAMEDATALEN - 1);
	if (found == NULL)
		table->columns[index].name = name_for(source, column->name);
	if (table->columns[index].type_name == NULL)
		table->columns[index].type_name = column->type_name;
	return index;
}

static void
add_file(NewTable *new, const char *path, const ImportOptions *options)
{
	ImportTable earlier = new->table;
	ImportSource *source;
	struct stat status;
	int *indexes;

	if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode) &&
								   !S_ISDIR(status.st_mode)))
	{
		pg_log_error("--create cannot read \"%s\" twice", path);
		pg_log_error_hint("Save the data to a file, or create the table first.");
		exit(1);
	}
	source = OpenImportSource(path, options, NULL);
	indexes = pg_malloc(source->column_count * sizeof(int));
	for (int i = 0; i < source->column_count; i++)
		indexes[i] = *source->columns[i].name
						 ? add_column(&new->table, &earlier, source, &source->columns[i])
						 : -1;

	while (source->format == FORMAT_CSV && source->next_row(source))
	{
		CheckForInterrupt();
		for (int i = 0; i < source->column_count; i++)
		{
			if (indexes[i] >= 0)
				WidenInference(&new->inferred[indexes[i]], source->value(source, i),
							   options);
		}
	}
	pg_free(indexes);
	source->close(source);
}

/* Returns the columns that --key names, quoted and with commas between them. */
static char *
resolve_key(PGconn *conn, const char *key, const ImportTable *table)
{
	PGresult *names = RunQuery(conn, "SELECT name FROM " NAMES_IN("$1"), 1, &key);
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < PQntuples(names); i++)
	{
		const TableColumn *column = FindTableColumn(table, PQgetvalue(names, i, 0));

		if (column == NULL)
			pg_fatal("column \"%s\" named in --key does not exist",
					 PQgetvalue(names, i, 0));
		appendStringInfo(&list, "%s%s", i > 0 ? ", " : "", column->quoted_name);
	}
	if (list.len == 0)
		pg_fatal("--key names no column");
	PQclear(names);
	return list.data;
}

void
CreateImportTable(PGconn *conn, const ImportOptions *options)
{
	TableColumn columns[MAX_COLUMNS] = {0};
	NewTable new = {.table.columns = columns};
	StringInfoData sql;

	RequireExtension(conn);
	for (int i = 0; i < options->path_count; i++)
		add_file(&new, options->paths[i], options);
	if (new.table.column_count == 0)
		pg_fatal("cannot derive a table from \"%s\", which names no columns",
				 options->paths[0]);

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE TABLE %s (", QuoteTableName(conn, options->table));
	for (int i = 0; i < new.table.column_count; i++)
	{
		columns[i].quoted_name = QuoteIdentifier(conn, columns[i].name);
		appendStringInfo(&sql, "%s%s %s", i > 0 ? ", " : "", columns[i].quoted_name,
						 columns[i].type_name
							 ? columns[i].type_name
							 : ConcludeInference(&new.inferred[i], columns[i].name));
	}
	if (options->key)
		appendStringInfo(&sql, ", PRIMARY KEY (%s)",
						 resolve_key(conn, options->key, &new.table));
	appendStringInfoString(&sql, ") USING dyntable");
	RunCommand(conn, sql.data);
	pg_free(sql.data);
}

void
CheckImportKey(PGconn *conn, const ImportOptions *options, const ImportTable *table)
{
	char *wanted = resolve_key(conn, options->key, table);
	char *actual = ListKeyColumns(table, true);

	if (strcmp(wanted, actual) != 0)
	{
		pg_log_error("table %s already exists, and its key is not (%s)", table->qualified,
					 wanted);
		pg_log_error_hint("Leave out --key, or name another table.");
		exit(1);
	}
	pg_free(wanted);
	pg_free(actual);
}
