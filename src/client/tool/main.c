/*
 * main.c
 *	  The dyntable command: chooses a subcommand.
 */
#include "postgres_fe.h"

#include "common/logging.h"

#include "src/client/tool/arrow_module.h"
#include "src/client/tool/export.h"
#include "src/client/tool/import.h"
#include "src/client/tool/options.h"
#include "src/client/tool/status.h"

/* The makefile sets this. */
#ifndef TOOL_VERSION
#define TOOL_VERSION "unknown"
#endif

typedef struct Subcommand
{
	const char *name;
	int (*run)(int argc, char **argv); /* argv[0] is the subcommand's name */
	const char *summary;
} Subcommand;

static const Subcommand subcommands[] = {
	{"export", ExportMain, "write a table to a Parquet, ORC or CSV file"},
	{"status", StatusMain, "show tables, tablets, cells and backlog"},
	{"import", ImportMain, "load Parquet, ORC or CSV files into a table"},
	{NULL, NULL, NULL},
};

static void
print_help(void)
{
	printf("dyntable moves data in and out of dynamic tables, and shows their state.\n\n"
		   "Usage:\n"
		   "  dyntable COMMAND [OPTION]...\n\n"
		   "Commands:\n");
	for (const Subcommand *command = subcommands; command->name; command++)
		printf("  %-8s %s\n", command->name, command->summary);
	printf("\nOptions:\n"
		   "  -V, --version  output version information, then exit\n"
		   "  -?, --help     show this help, then exit\n\n"
		   "\"dyntable COMMAND --help\" shows the options of a command.\n");
}

int
main(int argc, char **argv)
{
	pg_logging_init(argv[0]);
	SetProgramPath(argv[0]);

	if (argc < 2)
		UsageError(NULL, "no command specified");
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-?") == 0)
	{
		print_help();
		return 0;
	}
	if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0)
	{
		puts("dyntable (dyntable_fdw) " TOOL_VERSION
			 ", built for PostgreSQL " PG_VERSION);
		return 0;
	}

	for (const Subcommand *command = subcommands; command->name; command++)
	{
		if (strcmp(argv[1], command->name) == 0)
			return command->run(argc - 1, argv + 1);
	}
	UsageError(NULL, "unrecognized command \"%s\"", argv[1]);
}
