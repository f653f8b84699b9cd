/*
 * export_source.c
 *	  The table that is exported: its columns, and the query that reads it.
 *
 * One statement reads all the rows, so they are of one snapshot or timestamp, and the
 * server keeps that history until it ends. The transaction is READ COMMITTED so that the
 * catalogs are read as they are once the table is locked.
 */
#include "postgres_fe.h"

#include "catalog/pg_class_d.h"
#include "common/logging.h"
#include "lib/stringinfo.h"

#include "src/client/tool/connection.h"
#include "src/client/tool/export_source.h"

/* A query for the dynamic tables, that works without the extension too. */
#define DYNAMIC_TABLES                                                                   \
	"SELECT ftrelid, ftoptions FROM pg_foreign_table"                                    \
	" JOIN pg_foreign_server s ON s.oid = ftserver"                                      \
	" JOIN pg_foreign_data_wrapper w ON w.oid = srvfdw"                                  \
	" JOIN pg_proc p ON p.oid = fdwhandler WHERE proname = 'dyntable_fdw_handler'"

static const char *const settings[] = {
	/* Text that any session reads back as the same value. */
	"SET LOCAL DateStyle = ISO",
	"SET LOCAL IntervalStyle = iso_8601",
	"SET LOCAL extra_float_digits = 3",
	"SET LOCAL bytea_output = hex",
	/* For the queries of this file. */
	"SET LOCAL search_path = pg_catalog, pg_temp",
	"SET LOCAL jit = off",
};

static const char *const columns_query =
	"WITH RECURSIVE step (attnum, attname, depth, type, typmod, is_array) AS ("
	"  SELECT attnum, attname, 0, atttypid, atttypmod, false FROM pg_attribute"
	"  WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped"
	" UNION ALL"
	"  SELECT attnum, attname, depth + 1, coalesce(e.oid, t.typbasetype),"
	"   greatest(typmod, t.typtypmod), is_array OR e.oid IS NOT NULL"
	"  FROM step JOIN pg_type t ON t.oid = type"
	"   LEFT JOIN pg_type e ON e.oid = t.typelem AND e.typarray = t.oid"
	"  WHERE t.typtype = 'd' OR e.oid IS NOT NULL AND NOT is_array)"
	" SELECT DISTINCT ON (attnum) attname, type, typmod, is_array FROM step"
	" ORDER BY attnum, depth DESC";

/*
 * A dynamic table's key has its text in byte order, so asking for that needs no sort. A
 * partitioned table has a key if its partitions agree on one.
 */
static const char *const order_query =
	"WITH leaf (id) AS ("
	"  SELECT relid::oid FROM pg_partition_tree($1::oid) WHERE isleaf"
	"  UNION SELECT oid FROM pg_class WHERE oid = $1::oid AND relkind <> 'p'"
	" ), key (id, name, place, in_byte_order) AS ("
	"  SELECT id, name, place, true FROM leaf JOIN (" DYNAMIC_TABLES
	") d ON ftrelid = id,"
	"   pg_options_to_table(ftoptions), " NAMES_IN(
		"option_value") "  WHERE option_name = 'key'"
						" UNION ALL"
						"  SELECT id, attname, array_position(conkey, attnum), false FROM leaf"
						"   JOIN pg_constraint ON conrelid = id AND contype = 'p'"
						"   JOIN pg_attribute ON attrelid = id AND attnum = ANY (conkey)"
						" ), clause AS ("
						"  SELECT string_agg('t.' || quote_ident(name) || CASE WHEN in_byte_order"
						"    AND attcollation <> 0 THEN ' COLLATE pg_catalog.\"C\"' ELSE '' END,"
						"    ', ' ORDER BY place) AS list, string_agg(quote_ident(name), ',' ORDER BY place)"
						"    AS names"
						"  FROM leaf LEFT JOIN key USING (id)"
						"   LEFT JOIN pg_attribute ON attrelid = id AND attname = name GROUP BY id)"
						" SELECT ' ORDER BY ' || (array_agg(list ORDER BY length(list) DESC))[1] FROM clause"
						" HAVING count(DISTINCT coalesce(names, '')) = 1";

/* A table without history among the partitions, children and tables of views. */
static const char *const timeless_query =
	"WITH RECURSIVE part (id) AS (SELECT $1::oid UNION"
	"  SELECT child FROM part, LATERAL ("
	"   SELECT inhrelid FROM pg_inherits WHERE inhparent = id UNION ALL"
	"   SELECT refobjid FROM pg_rewrite r JOIN pg_depend ON objid = r.oid"
	"   WHERE ev_class = id AND ev_type = '1' AND classid = 'pg_rewrite'::regclass"
	"    AND refclassid = 'pg_class'::regclass) c (child))"
	" SELECT oid::regclass FROM part JOIN pg_class ON oid = id"
	" WHERE relkind IN ('r', 'm', 'f')"
	"  AND id NOT IN (SELECT ftrelid FROM (" DYNAMIC_TABLES ") d) LIMIT 1";

static void
read_columns(ExportSource *source)
{
	const char *oid = source->table.oid;
	PGresult *result = RunQuery(source->conn, columns_query, 1, &oid);

	source->column_count = PQntuples(result);
	if (source->column_count == 0)
		pg_fatal("table %s has no columns", source->table.qualified);
	source->columns = pg_malloc0(source->column_count * sizeof(SourceColumn));
	for (int i = 0; i < source->column_count; i++)
	{
		SourceColumn *column = &source->columns[i];

		column->name = pg_strdup(PQgetvalue(result, i, 0));
		column->type = atooid(PQgetvalue(result, i, 1));
		column->typmod = atoi(PQgetvalue(result, i, 2));
		column->is_array = PQgetvalue(result, i, 3)[0] == 't';
		column->cast = "";
	}
	PQclear(result);
}

static void
require_history(const ExportSource *source)
{
	const char *timeless = QueryValue(source->conn, timeless_query, source->table.oid);

	if (timeless == NULL)
		return;
	pg_log_error("cannot export %s at a point in time", source->table.qualified);
	pg_log_error_detail("%s is not a dynamic table, so it has no history.", timeless);
	exit(1);
}

static void
lock_table(const ExportSource *source)
{
	/* LOCK TABLE refuses foreign tables. */
	char *sql = psprintf("SELECT FROM %s LIMIT 0", source->table.qualified);

	RunCommand(source->conn, sql);
	pg_free(sql);
}

void
OpenSource(ExportSource *source, PGconn *conn, const char *name, const char *at)
{
	source->conn = conn;
	RunCommand(conn, "BEGIN ISOLATION LEVEL READ COMMITTED, READ ONLY");
	if (!FindTable(conn, name, &source->table))
		pg_fatal("table \"%s\" does not exist", name);
	if (at)
		pg_free(QueryValue(
			conn, "SELECT pg_catalog.set_config('dyntable.read_timestamp', $1, true)",
			at));
	lock_table(source);

	for (size_t i = 0; i < lengthof(settings); i++)
		RunCommand(conn, settings[i]);
	if (at)
		require_history(source);
	read_columns(source);
	source->order = QueryValue(conn, order_query, source->table.oid);
	if (source->order == NULL)
		source->order = "";

	/* Workers would mix up an ordered table's rows, and cannot speed up COPY. */
	if (source->table.relkind != RELKIND_VIEW)
		RunCommand(conn, "SET LOCAL max_parallel_workers_per_gather = 0");
}

bool *
ChooseSourceColumns(const ExportSource *source, const char *names)
{
	bool *chosen = pg_malloc0(source->column_count * sizeof(bool));
	PGresult *result;

	if (names == NULL)
		return chosen;
	result = RunQuery(source->conn, "SELECT name FROM " NAMES_IN("$1"), 1, &names);
	if (PQntuples(result) == 0)
		pg_fatal("list \"%s\" names no column", names);
	for (int row = 0; row < PQntuples(result); row++)
	{
		const char *name = PQgetvalue(result, row, 0);
		int i = 0;

		while (i < source->column_count && strcmp(source->columns[i].name, name) != 0)
			i++;
		if (i == source->column_count)
			pg_fatal("column \"%s\" of table %s does not exist", name,
					 source->table.qualified);
		chosen[i] = true;
	}
	PQclear(result);
	return chosen;
}

static char *
build_query(const ExportSource *source)
{
	StringInfoData query;

	initStringInfo(&query);
	for (int i = 0; i < source->column_count; i++)
	{
		char *name = QuoteIdentifier(source->conn, source->columns[i].name);

		appendStringInfo(&query, "%s %s%s", i == 0 ? "SELECT" : ",", name,
						 source->columns[i].cast);
		PQfreemem(name);
	}
	appendStringInfo(&query, " FROM %s t%s", source->table.qualified, source->order);
	return query.data;
}

static double
estimate_rows(const ExportSource *source)
{
	static const char field[] = "\"Plan Rows\":";
	char *sql = psprintf("EXPLAIN (FORMAT JSON) TABLE %s", source->table.qualified);
	char *plan = QueryValue(source->conn, sql, NULL);
	const char *found = strstr(plan, field);
	double rows = found ? strtod(found + strlen(field), NULL) : 0;

	pg_free(plan);
	pg_free(sql);
	return Max(rows, 1);
}

void
StartSourceCopy(ExportSource *source, const char *copy_options)
{
	char *query = build_query(source);
	char *copy = psprintf("COPY (%s) TO STDOUT (%s)", query, copy_options);

	/* Functions in views and policies may rely on the user's path. */
	RunCommand(source->conn, "SET LOCAL search_path TO DEFAULT");
	source->estimated_rows = estimate_rows(source);
	RunCommand(source->conn, copy);
	pg_free(copy);
	pg_free(query);
}
