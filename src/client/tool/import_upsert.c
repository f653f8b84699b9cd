/*
 * import_upsert.c
 *	  Loads a file with ON CONFLICT.
 *
 * COPY has no such clause, so each segment passes through a temporary table.
 */
#include "postgres_fe.h"

#include "common/logging.h"

#include "src/client/tool/connection.h"
#include "src/client/tool/import_upsert.h"

#define STAGE_NAME "dyntable_import"
#define STAGE "pg_temp." STAGE_NAME
#define ORDINAL "\"dyntable import ordinal\""

static void
check_key(const Copy *copy, const ImportTable *table, const char *key)
{
	const ImportSource *source = copy->source;

	if (*key == '\0')
	{
		pg_log_error("--on-conflict needs a key, and table %s has none",
					 table->qualified);
		pg_log_error_hint("With --create, name one with --key.");
		exit(1);
	}
	for (int i = 0; i < table->column_count; i++)
	{
		const TableColumn *column = &table->columns[i];
		bool is_missing = column->key_position > 0 && !column->is_computed;

		for (int j = 0; is_missing && j < source->column_count; j++)
			is_missing = source->columns[j].target != column;
		if (is_missing)
			SourceError(source, column->name, "--on-conflict needs the whole key.",
						"the file lacks this column");
	}
}

static void
create_stage(const Copy *copy)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfoString(&sql, "CREATE TABLE " STAGE " (" ORDINAL " integer");
	for (int i = 0; i < copy->source->column_count; i++)
	{
		const TableColumn *target = copy->source->columns[i].target;

		if (target)
			appendStringInfo(&sql, ", %s %s", target->quoted_name, target->type_name);
	}
	appendStringInfoString(&sql, ") USING heap");
	RunCommand(copy->conn, sql.data);
	pg_free(sql.data);
}

static void
append_action(StringInfo sql, const Copy *copy, const char *key)
{
	bool updates = false;

	for (int i = 0; i < copy->source->column_count; i++)
	{
		const TableColumn *target = copy->source->columns[i].target;

		if (copy->options->on_conflict != ON_CONFLICT_UPDATE || target == NULL ||
			target->key_position > 0)
			continue;
		if (!updates)
			appendStringInfo(sql, " ON CONFLICT (%s) DO UPDATE SET", key);
		appendStringInfo(sql, "%s %s = excluded.%s", updates ? "," : "",
						 target->quoted_name, target->quoted_name);
		updates = true;
	}
	if (!updates)
		appendStringInfo(sql, " ON CONFLICT (%s) DO NOTHING", key);
}

/* Of the rows with one key, the last counts for an update, and otherwise the first. */
static char *
make_insert(const Copy *copy, const ImportTable *table, const char *key)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql,
					 "INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE"
					 " SELECT DISTINCT ON (%s) %s FROM " STAGE " WHERE " ORDINAL
					 " OPERATOR(pg_catalog.>=) $1 AND " ORDINAL
					 " OPERATOR(pg_catalog.<) $2"
					 " ORDER BY %s, " ORDINAL " %s",
					 table->qualified, copy->columns, key, copy->columns, key,
					 copy->options->on_conflict == ON_CONFLICT_UPDATE ? "DESC" : "ASC");
	append_action(&sql, copy, key);
	return sql.data;
}

/* Bad data, a violated constraint or check option, a limit, or a trigger's exception. */
static bool
is_caused_by_row(const PGresult *result)
{
	static const char *const classes[] = {"22", "23", "44", "54", "P0"};
	const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);

	for (size_t i = 0; state && i < lengthof(classes); i++)
	{
		if (strncmp(state, classes[i], 2) == 0)
			return true;
	}
	return false;
}

/* An INSERT's error does not say which row caused it, so halves are tried until one does.
 */
static int64
insert_rows(const Copy *copy, const char *insert, int first, int end)
{
	char bounds[2][16];
	const char *params[] = {bounds[0], bounds[1]};
	int middle = first + (end - first) / 2;
	PGresult *result;
	int64 count;

	snprintf(bounds[0], sizeof(bounds[0]), "%d", first);
	snprintf(bounds[1], sizeof(bounds[1]), "%d", end);
	RunCommand(copy->conn, "SAVEPOINT segment");
	result = PQexecParams(copy->conn, insert, 2, NULL, params, NULL, NULL, 0);
	if (PQresultStatus(result) == PGRES_COMMAND_OK)
		count = strtoi64(PQcmdTuples(result), NULL, 10);
	else if (!is_caused_by_row(result))
		ExitWithRowError(copy, result, -1, NULL);
	else if (middle == first)
		ExitWithRowError(copy, result, first, NULL);
	else
	{
		RunCommand(copy->conn, "ROLLBACK TO segment");
		count = insert_rows(copy, insert, first, middle);
		count += insert_rows(copy, insert, middle, end);
	}
	PQclear(result);
	RunCommand(copy->conn, "RELEASE segment");
	return count;
}

int64
UpsertFile(Copy *copy, const ImportTable *table)
{
	char *key = ListKeyColumns(table, false);
	char *insert;
	int64 count = 0;

	check_key(copy, table, key);
	insert = make_insert(copy, table, key);
	create_stage(copy);
	copy->table = STAGE;
	copy->bare_name = STAGE_NAME;
	copy->ordinal = ORDINAL;
	while (CopySegment(copy))
	{
		count += insert_rows(copy, insert, 0, copy->segment_rows);
		RunCommand(copy->conn, "TRUNCATE " STAGE);
	}
	RunCommand(copy->conn, "DROP TABLE " STAGE);
	pg_free(insert);
	pg_free(key);
	return count;
}
