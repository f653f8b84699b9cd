/*
 * import_table.c
 *	  The table that an import loads.
 */
#include "postgres_fe.h"

#include "lib/stringinfo.h"

#include "src/client/tool/connection.h"
#include "src/client/tool/import_table.h"
#include "src/client/tool/table_name.h"

/*
 * Runs with pg_catalog alone on the search path, so that types come out qualified. The
 * key of a table with dynamic partitions is theirs; ON CONFLICT checks that they agree.
 */
static const char columns_query[] =
	"WITH RECURSIVE layers(attnum, depth, type, typmod, is_array) AS ("
	"  SELECT attnum, 0, atttypid, atttypmod, false FROM pg_attribute"
	"  WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped"
	"  UNION ALL"
	"  SELECT attnum, depth + 1, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,"
	"    greatest(typmod, typtypmod), is_array OR typtype <> 'd'"
	"  FROM layers JOIN pg_type t ON t.oid = type"
	"  WHERE typtype = 'd' OR typinput = 'array_in'::regproc"
	"), key(names) AS ("
	"  SELECT ARRAY(SELECT name::text FROM " NAMES_IN(
		"option_value") " ORDER BY place)"
						"  FROM pg_foreign_table, pg_options_to_table(ftoptions)"
						"  WHERE option_name = 'key' AND"
						"    (ftrelid = $1 OR ftrelid IN (SELECT relid FROM pg_partition_tree($1)))"
						"  UNION ALL"
						"  SELECT ARRAY(SELECT attname::text FROM unnest(conkey) k, pg_attribute"
						"    WHERE attrelid = $1 AND attnum = k ORDER BY array_position(conkey, k))"
						"  FROM pg_constraint WHERE conrelid = $1 AND contype = 'p' LIMIT 1"
						") SELECT DISTINCT ON (attnum) attname, quote_ident(attname),"
						"  format_type(atttypid, atttypmod), type,"
						"  CASE type WHEN 'money'::regtype THEN scale(0::money::numeric) ELSE typmod END,"
						"  is_array, typcategory = 'S', attnotnull,"
						"  attgenerated <> '' OR (relkind = 'f' AND NOT EXISTS (SELECT FROM key) AND"
						"    attname IN ('$row_index', '$timestamp', '$cumulative_data_weight')),"
						"  (SELECT array_position(names, attname::text) FROM key), relname"
						" FROM layers JOIN pg_attribute USING (attnum) JOIN pg_type t ON t.oid = type"
						"  JOIN pg_class c ON c.oid = attrelid"
						" WHERE attrelid = $1 ORDER BY attnum, depth DESC";

static bool
is_true(const PGresult *result, int row, int field)
{
	return *PQgetvalue(result, row, field) == 't';
}

ImportTable *
DescribeImportTable(PGconn *conn, const char *name)
{
	ImportTable *table;
	TableName found;
	PGresult *result; /* stays, for its strings */

	if (!FindTable(conn, name, &found))
		return NULL;
	RunCommand(conn, "SET search_path = pg_catalog, pg_temp");
	result = RunQuery(conn, columns_query, 1, (const char *const *) &found.oid);
	RunCommand(conn, "RESET search_path");

	table = pg_malloc0(sizeof(ImportTable));
	table->qualified = found.qualified;
	table->column_count = PQntuples(result);
	table->columns = pg_malloc(table->column_count * sizeof(TableColumn));
	for (int i = 0; i < table->column_count; i++)
	{
		table->columns[i] = (TableColumn){
			.name = PQgetvalue(result, i, 0),
			.quoted_name = PQgetvalue(result, i, 1),
			.type_name = PQgetvalue(result, i, 2),
			.type = atooid(PQgetvalue(result, i, 3)),
			.typmod = atoi(PQgetvalue(result, i, 4)),
			.is_array = is_true(result, i, 5),
			.is_text = is_true(result, i, 6),
			.is_not_null = is_true(result, i, 7),
			.is_computed = is_true(result, i, 8),
			.key_position = atoi(PQgetvalue(result, i, 9)),
		};
		table->bare_name = PQgetvalue(result, i, 10);
	}
	return table;
}

static unsigned char
fold(char c)
{
	return c == ' ' || c == '-' ? '_' : pg_ascii_tolower(c);
}

/* Whether two names differ at most in letter case, and in space or "-" for "_". */
static bool
names_are_alike(const char *a, const char *b)
{
	while (*a && fold(*a) == fold(*b))
		a++, b++;
	return *a == *b;
}

const TableColumn *
FindTableColumn(const ImportTable *table, const char *name)
{
	const TableColumn *alike = NULL;
	int alike_count = 0;

	for (int i = 0; i < table->column_count; i++)
	{
		const TableColumn *column = &table->columns[i];

		if (strcmp(column->name, name) == 0)
			return column;
		if (names_are_alike(column->name, name))
		{
			alike = column;
			alike_count++;
		}
	}
	return alike_count == 1 ? alike : NULL;
}

char *
ListKeyColumns(const ImportTable *table, bool includes_computed)
{
	StringInfoData list;

	initStringInfo(&list);
	for (int position = 1; position <= table->column_count; position++)
	{
		for (int i = 0; i < table->column_count; i++)
		{
			const TableColumn *column = &table->columns[i];

			if (column->key_position == position &&
				(includes_computed || !column->is_computed))
				appendStringInfo(&list, "%s%s", list.len > 0 ? ", " : "",
								 column->quoted_name);
		}
	}
	return list.data;
}
