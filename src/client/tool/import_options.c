/*
 * import_options.c
 *	  The command line of "import".
 */
#include "postgres_fe.h"

#include <limits.h>

#include "fe_utils/option_utils.h"

#include "src/client/tool/file_format.h"
#include "src/client/tool/import_options.h"
#include "src/client/tool/options.h"

enum
{
	OPTION_CREATE = 256,
	OPTION_KEY,
	OPTION_ON_CONFLICT,
	OPTION_FORMAT,
	OPTION_IGNORE_EXTRA_COLUMNS,
	OPTION_ROUND,
	OPTION_DATE_ORDER,
	OPTION_DELIMITER,
	OPTION_SKIP_LINES,
	OPTION_ENCODING,
	OPTION_NULL,
	OPTION_DECIMAL_COMMA
};

static const struct option long_options[] = {
	{"table", required_argument, NULL, 't'},
	{"progress", no_argument, NULL, 'P'},
	{"create", no_argument, NULL, OPTION_CREATE},
	{"key", required_argument, NULL, OPTION_KEY},
	{"on-conflict", required_argument, NULL, OPTION_ON_CONFLICT},
	{"format", required_argument, NULL, OPTION_FORMAT},
	{"ignore-extra-columns", no_argument, NULL, OPTION_IGNORE_EXTRA_COLUMNS},
	{"round", no_argument, NULL, OPTION_ROUND},
	{"date-order", required_argument, NULL, OPTION_DATE_ORDER},
	{"delimiter", required_argument, NULL, OPTION_DELIMITER},
	{"skip-lines", required_argument, NULL, OPTION_SKIP_LINES},
	{"encoding", required_argument, NULL, OPTION_ENCODING},
	{"null", required_argument, NULL, OPTION_NULL},
	{"decimal-comma", no_argument, NULL, OPTION_DECIMAL_COMMA},
	{NULL, 0, NULL, 0},
};

static const CommandLine command_line = {
	"t:P",
	long_options,
	"dyntable import loads Parquet, ORC and CSV files into a table, in one transaction.\n\n"
	"Usage:\n"
	"  dyntable import --table=TABLE [OPTION]... FILE...\n\n"
	"Options for CSV:\n"
	"      --delimiter=CHAR        a character, or \"tab\" (default: detect)\n"
	"      --skip-lines=N          lines above the header (default: detect)\n"
	"      --encoding=NAME         as iconv names it (default: UTF-8)\n"
	"      --null=TEXT             what stands for NULL, besides an empty field\n"
	"      --decimal-comma         numbers are written as 1,5\n\n"
	"Options:\n"
	"  -t, --table=TABLE           the table to load\n"
	"      --create                derive the table from the files, unless it exists\n"
	"      --key=COLUMN,...        its key; without one it is an ordered table\n"
	"      --on-conflict=ACTION    for a key that exists: error (default), update, ignore\n"
	"      --format=FORMAT         csv, parquet or orc (default: by extension)\n"
	"      --ignore-extra-columns  leave out the columns that the table lacks\n"
	"      --round                 round numbers and seconds that have too many digits\n"
	"      --date-order=ORDER      how to read 01/02/03: dmy, mdy or ymd\n"
	"  -P, --progress              show progress even if not on a terminal\n",
};

/* The place of optarg among three words. */
static int
choose_word(const char *option, const char *const words[3])
{
	for (int i = 0; i < 3; i++)
	{
		if (pg_strcasecmp(optarg, words[i]) == 0)
			return i;
	}
	UsageError("import", "%s must be %s, %s or %s, not \"%s\"", option, words[0],
			   words[1], words[2], optarg);
}

static char
parse_delimiter(const char *text)
{
	if (pg_strcasecmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
		return '\t';
	if (strlen(text) != 1 || IS_HIGHBIT_SET(*text) || strchr("\"\r\n", *text))
		UsageError("import", "--delimiter must be one ASCII character other than a quote "
							 "or a line break, or \"tab\"");
	return *text;
}

static void
set_option(ImportOptions *options, int option)
{
	static const char *const actions[] = {"error", "update", "ignore"};
	static const char *const orders[] = {"dmy", "mdy", "ymd"};

	switch (option)
	{
		case 't':
			options->table = optarg;
			break;
		case 'P':
			options->shows_progress = true;
			break;
		case OPTION_CREATE:
			options->creates = true;
			break;
		case OPTION_KEY:
			options->key = optarg;
			break;
		case OPTION_ON_CONFLICT:
			options->on_conflict = (OnConflict) choose_word("--on-conflict", actions);
			break;
		case OPTION_FORMAT:
			options->format = optarg;
			break;
		case OPTION_IGNORE_EXTRA_COLUMNS:
			options->ignores_extra_columns = true;
			break;
		case OPTION_ROUND:
			options->allows_rounding = true;
			break;
		case OPTION_DATE_ORDER:
			options->date_order = orders[choose_word("--date-order", orders)];
			break;
		case OPTION_DELIMITER:
			options->delimiter = parse_delimiter(optarg);
			break;
		case OPTION_SKIP_LINES:
			if (!option_parse_int(optarg, "--skip-lines", 0, INT_MAX,
								  &options->skip_lines))
				exit(1);
			break;
		case OPTION_ENCODING:
			options->encoding = optarg;
			break;
		case OPTION_NULL:
			options->null_text = optarg;
			break;
		case OPTION_DECIMAL_COMMA:
			options->has_decimal_comma = true;
			break;
	}
}

void
ParseImportOptions(int argc, char **argv, ImportOptions *options)
{
	bool has_csv_option = false;
	bool has_csv_file = false;
	int option;

	*options = (ImportOptions){.skip_lines = -1};
	while ((option = NextOption(argc, argv, &command_line, &options->connection)) != -1)
	{
		set_option(options, option);
		has_csv_option |= option >= OPTION_DELIMITER;
	}
	options->paths = argv + optind;
	options->path_count = argc - optind;

	if (options->table == NULL)
		UsageError("import", "no table specified");
	if (options->path_count == 0)
		UsageError("import", "no file specified");
	if (options->key && !options->creates)
		UsageError("import", "--key needs --create");
	for (int i = 0; i < options->path_count; i++)
		has_csv_file |=
			ChooseFileFormat(options->paths[i], options->format) == FORMAT_CSV;
	if (has_csv_option && !has_csv_file)
		UsageError("import", "an option for CSV is given, but no CSV file");
}
