/*
 * options.c
 *	  What the subcommands' command lines have in common.
 */
#include "postgres_fe.h"

#include "common/logging.h"

#include "src/client/tool/options.h"

#define OPTION_HELP 0x10000

static const struct option common_options[] = {
	{"dbname", required_argument, NULL, 'd'}, {"host", required_argument, NULL, 'h'},
	{"port", required_argument, NULL, 'p'},	  {"username", required_argument, NULL, 'U'},
	{"no-password", no_argument, NULL, 'w'},  {"password", no_argument, NULL, 'W'},
	{"help", no_argument, NULL, OPTION_HELP}, {NULL, 0, NULL, 0},
};

static void
print_help_and_exit(const CommandLine *line)
{
	printf("%s"
		   "  -?, --help                  show this help, then exit\n\n"
		   "Connection options:\n"
		   "  -d, --dbname=DBNAME         database name, connection string or URI\n"
		   "  -h, --host=HOSTNAME         database server host or socket directory\n"
		   "  -p, --port=PORT             database server port\n"
		   "  -U, --username=USERNAME     user name to connect as\n"
		   "  -w, --no-password           never prompt for password\n"
		   "  -W, --password              force password prompt\n",
		   line->help);
	exit(0);
}

static int
next_of_all_options(int argc, char **argv, const CommandLine *line)
{
	char *short_options = psprintf(":d:h:p:U:wW%s", line->short_options);
	struct option *long_options;
	size_t count = 0;
	int option;

	while (line->long_options[count].name)
		count++;
	long_options = pg_malloc(count * sizeof(struct option) + sizeof(common_options));
	memcpy(long_options, line->long_options, count * sizeof(struct option));
	memcpy(long_options + count, common_options, sizeof(common_options));

	option = getopt_long(argc, argv, short_options, long_options, NULL);
	pg_free(long_options);
	pg_free(short_options);
	return option;
}

int
NextOption(int argc, char **argv, const CommandLine *line, ConnParams *params)
{
	for (;;)
	{
		int option = next_of_all_options(argc, argv, line);

		switch (option)
		{
			case 'd':
				params->dbname = optarg;
				break;
			case 'h':
				params->pghost = optarg;
				break;
			case 'p':
				params->pgport = optarg;
				break;
			case 'U':
				params->pguser = optarg;
				break;
			case 'w':
				params->prompt_password = TRI_NO;
				break;
			case 'W':
				params->prompt_password = TRI_YES;
				break;
			case OPTION_HELP:
				print_help_and_exit(line);
				break;
			case ':':
				UsageError(argv[0], "option \"%s\" needs a value", argv[optind - 1]);
			case '?':
				if (optopt == '?')
					print_help_and_exit(line);
				if (optopt != 0 && strncmp(argv[optind - 1], "--", 2) != 0)
					UsageError(argv[0], "invalid option \"-%c\"", optopt);
				UsageError(argv[0], "invalid option \"%s\"", argv[optind - 1]);
			default:
				return option;
		}
	}
}

void
UsageError(const char *subcommand, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	pg_log_generic_v(PG_LOG_ERROR, PG_LOG_PRIMARY, format, args);
	va_end(args);
	pg_log_error_hint("Try \"dyntable %s%s--help\" for more information.",
					  subcommand ? subcommand : "", subcommand ? " " : "");
	exit(1);
}
