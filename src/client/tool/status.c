/*
 * status.c
 *	  The subcommand "status": the extension's views at a glance.
 */
#include "postgres_fe.h"

#include <signal.h>
#include <unistd.h>

#include "common/logging.h"
#include "fe_utils/option_utils.h"
#include "fe_utils/print.h"
#include "lib/stringinfo.h"

#include "src/client/tool/connection.h"
#include "src/client/tool/options.h"
#include "src/client/tool/status.h"

#define DEFAULT_WATCH_SECONDS 2
#define MAX_WATCH_SECONDS 86400
#define CLEAR_SCREEN "\033[H\033[2J"

/* A report has the rows of "query" in JSON, and "display" over them for people. */
typedef struct Section
{
	const char *key;
	const char *title;
	const char *query;
	const char *display; /* selects from "s" */
	const char *if_empty;
} Section;

static const Section sections[] = {
	{
		"tables",
		"Tables",
		"SELECT table_name::text, kind, state, tablet_count, estimated_row_count,"
		" chunk_count, data_bytes, disk_bytes, memory_bytes, journal_bytes, backlog_bytes,"
		" overlapping_store_count, write_stalls, last_error, last_error_time"
		" FROM dyntable.tables LEFT JOIN (SELECT table_name,"
		"  coalesce(sum(backlog_bytes), 0) AS backlog_bytes"
		"  FROM dyntable.tablets GROUP BY 1) b USING (table_name) ORDER BY 1",
		"SELECT table_name AS table, kind, state, tablet_count AS tablets,"
		" estimated_row_count AS \"~rows\", pg_size_pretty(data_bytes) AS data,"
		" pg_size_pretty(journal_bytes) AS unflushed,"
		" pg_size_pretty(backlog_bytes) AS backlog, write_stalls AS stalls FROM s",
		"This role can see no dynamic tables in this database.",
	},
	{
		"tablets",
		"Busiest tablets of tables that have several",
		"SELECT table_name::text, tablet_index, pivot_key, cell, data_bytes, memory_bytes,"
		" backlog_bytes, rows_written_10m_rate, rows_looked_up_10m_rate,"
		" rows_scanned_10m_rate FROM dyntable.tablets ORDER BY 1, 2",
		"SELECT table_name AS table, tablet_index AS tablet, cell,"
		" pg_size_pretty(data_bytes) AS data, pg_size_pretty(backlog_bytes) AS backlog,"
		" round(rows_written_10m_rate) AS \"writes/s\","
		" round(rows_looked_up_10m_rate) AS \"lookups/s\""
		" FROM s WHERE table_name IN (SELECT table_name FROM s WHERE tablet_index > 0)"
		" ORDER BY rows_written_10m_rate + rows_looked_up_10m_rate DESC NULLS LAST,"
		" data_bytes DESC, 1, 2 LIMIT 10",
		NULL,
	},
	{
		"cells",
		"Cells",
		"SELECT cell, tablet_count, data_bytes, memory_bytes, memory_share, flushes_due,"
		" compactions_due, backlog_bytes, rows_written_10m_rate, rows_looked_up_10m_rate"
		" FROM dyntable.cells ORDER BY 1",
		"SELECT cell, tablet_count AS tablets,"
		" pg_size_pretty(memory_bytes) || ' of ' || pg_size_pretty(memory_share) AS memory,"
		" flushes_due AS \"flushes due\", compactions_due AS \"compactions due\","
		" pg_size_pretty(backlog_bytes) AS backlog,"
		" round(rows_written_10m_rate) AS \"writes/s\" FROM s",
		NULL,
	},
	{
		"consumers",
		"Consumers",
		"SELECT table_name::text, consumer, sum(lag_rows) AS lag_rows,"
		" extract(epoch FROM max(lag_time)) AS lag_seconds, sum(lost_rows) AS lost_rows"
		" FROM dyntable.consumers GROUP BY 1, 2 ORDER BY 1, 2",
		"SELECT table_name AS table, consumer, lag_rows AS \"unread rows\","
		" round(lag_seconds) * interval '1 s' AS lag, lost_rows AS \"lost rows\" FROM s",
		NULL,
	},
	{
		"jobs",
		"Running jobs",
		"SELECT table_name::text, operation, pid, started, rows_written, bytes_written"
		" FROM dyntable.progress ORDER BY started",
		"SELECT table_name AS table, operation, pid, date_trunc('second', started) AS started,"
		" rows_written AS rows, pg_size_pretty(bytes_written) AS written FROM s",
		NULL,
	},
	{
		"errors",
		"Last errors of background work",
		"SELECT table_name::text, last_error_time, last_error FROM dyntable.tables"
		" WHERE last_error IS NOT NULL ORDER BY 1",
		"SELECT table_name AS table, date_trunc('second', last_error_time) AS time,"
		" last_error AS error FROM s",
		NULL,
	},
};

static const struct option long_options[] = {
	{"json", no_argument, NULL, 'j'},
	{"watch", optional_argument, NULL, 'r'},
	{NULL, 0, NULL, 0},
};

static const CommandLine command_line = {
	"",
	long_options,
	"dyntable status shows a database's dynamic tables, tablets, cells and backlog.\n\n"
	"Usage:\n"
	"  dyntable status [OPTION]...\n\n"
	"Options:\n"
	"      --json                  print a report as one line of JSON\n"
	"      --watch[=SECONDS]       repeat until interrupted (default: every 2 s)\n",
};

static void
print_json(PGconn *conn)
{
	StringInfoData sql;
	char *json;

	initStringInfo(&sql);
	appendStringInfoString(&sql, "SELECT to_json(report) FROM (SELECT"
								 " current_database() AS database, now() AS time,"
								 " pg_is_in_recovery() AS is_standby");
	for (size_t i = 0; i < lengthof(sections); i++)
		appendStringInfo(&sql, ", ARRAY(SELECT to_json(s) FROM (%s) s) AS %s",
						 sections[i].query, sections[i].key);
	appendStringInfoString(&sql, ") report");

	json = QueryValue(conn, sql.data, NULL);
	puts(json);
	pg_free(json);
	pg_free(sql.data);
}

static void
print_section(const Section *section, const PGresult *rows)
{
	printQueryOpt options = {
		.topt = {.format = PRINT_ALIGNED,
				 .border = 1,
				 .start_table = true,
				 .stop_table = true,
				 .encoding = pg_char_to_encoding("UTF8")},
	};

	if (PQntuples(rows) > 0)
	{
		printf("%s\n", section->title);
		printQuery(rows, &options, stdout, false, NULL);
	}
	else if (section->if_empty)
		printf("%s\n\n", section->if_empty);
}

/* Asks for everything first, so that the screen does not flicker. */
static void
print_text(PGconn *conn, bool clears_screen)
{
	PGresult *results[lengthof(sections)];
	char *heading = QueryValue(
		conn,
		"SELECT format('Database %I on a %s, %s', current_database(),"
		" CASE WHEN pg_is_in_recovery() THEN 'standby' ELSE 'primary' END, now()::timestamptz(0))",
		NULL);

	for (size_t i = 0; i < lengthof(sections); i++)
	{
		char *sql = psprintf("WITH s AS (%s) %s", sections[i].query, sections[i].display);

		results[i] = RunQuery(conn, sql, 0, NULL);
		pg_free(sql);
	}

	printf("%s%s\n\n", clears_screen ? CLEAR_SCREEN : "", heading);
	pg_free(heading);
	for (size_t i = 0; i < lengthof(sections); i++)
	{
		print_section(&sections[i], results[i]);
		PQclear(results[i]);
	}
}

int
StatusMain(int argc, char **argv)
{
	ConnParams params = {0};
	PGconn *conn;
	bool is_json = false;
	int watch_seconds = 0;
	int option;

	while ((option = NextOption(argc, argv, &command_line, &params)) != -1)
	{
		if (option == 'j')
			is_json = true;
		else if (optarg == NULL)
			watch_seconds = DEFAULT_WATCH_SECONDS;
		else if (!option_parse_int(optarg, "--watch", 1, MAX_WATCH_SECONDS,
								   &watch_seconds))
			exit(1);
	}
	if (optind < argc)
		UsageError(argv[0], "too many command-line arguments (first is \"%s\")",
				   argv[optind]);

	conn = Connect(&params);
	/* There is nothing to cancel or clean up. */
	signal(SIGINT, SIG_DFL);
	RequireExtension(conn);

	for (;;)
	{
		RunCommand(conn, "BEGIN ISOLATION LEVEL READ COMMITTED, READ ONLY");
		RunCommand(conn, "SET LOCAL search_path = pg_catalog, pg_temp");
		/* The planner knows nothing of the views' sizes, and would compile for seconds.
		 */
		RunCommand(conn, "SET LOCAL jit = off");
		if (is_json)
			print_json(conn);
		else
			print_text(conn, watch_seconds > 0 && isatty(STDOUT_FILENO));
		RunCommand(conn, "COMMIT");

		if (fflush(stdout) != 0)
			pg_fatal("could not write to standard output: %m");
		if (watch_seconds == 0)
			break;
		sleep(watch_seconds);
	}
	PQfinish(conn);
	return 0;
}
