/*
 * export_options.c
 *	  The command line of "dyntable export".
 */
#include "postgres_fe.h"

#include <limits.h>

#include "fe_utils/option_utils.h"

#include "src/client/tool/export_options.h"
#include "src/client/tool/options.h"

#define COMMAND "export"
#define PARQUET (1 << FORMAT_PARQUET)
#define ORC (1 << FORMAT_ORC)

/* Those that only some formats have. */
typedef enum LayoutOption
{
	OPTION_COMPRESSION,
	OPTION_ROW_GROUP_SIZE,
	OPTION_STRIPE_SIZE,
	OPTION_STRIDE,
	OPTION_BLOOM_FILTER_COLUMNS,
	OPTION_BLOOM_FILTER_FPP,
	OPTION_TEXT_COLUMNS,
	LAYOUT_OPTION_COUNT
} LayoutOption;

enum
{
	OPTION_AT = LAYOUT_OPTION_COUNT,
	OPTION_FORMAT
};

/* Begins with the layout options, in their order. */
static const struct option long_options[] = {
	{"compression", required_argument, NULL, OPTION_COMPRESSION},
	{"row-group-size", required_argument, NULL, OPTION_ROW_GROUP_SIZE},
	{"stripe-size", required_argument, NULL, OPTION_STRIPE_SIZE},
	{"stride", required_argument, NULL, OPTION_STRIDE},
	{"bloom-filter-columns", required_argument, NULL, OPTION_BLOOM_FILTER_COLUMNS},
	{"bloom-filter-fpp", required_argument, NULL, OPTION_BLOOM_FILTER_FPP},
	{"text-columns", required_argument, NULL, OPTION_TEXT_COLUMNS},
	{"at", required_argument, NULL, OPTION_AT},
	{"format", required_argument, NULL, OPTION_FORMAT},
	{"progress", no_argument, NULL, 'P'},
	{"table", required_argument, NULL, 't'},
	{NULL, 0, NULL, 0},
};

static const int formats_with_option[LAYOUT_OPTION_COUNT] = {
	[OPTION_COMPRESSION] = PARQUET | ORC,
	[OPTION_ROW_GROUP_SIZE] = PARQUET,
	[OPTION_STRIPE_SIZE] = ORC,
	[OPTION_STRIDE] = PARQUET | ORC,
	[OPTION_BLOOM_FILTER_COLUMNS] = PARQUET | ORC,
	[OPTION_BLOOM_FILTER_FPP] = PARQUET | ORC,
	[OPTION_TEXT_COLUMNS] = PARQUET | ORC,
};

static const struct
{
	const char *name;
	FileCodec codec;
	int formats;
	int formats_with_level;
} codecs[] = {
	{"none", CODEC_NONE, PARQUET | ORC, 0},
	{"snappy", CODEC_SNAPPY, PARQUET | ORC, 0},
	{"lz4", CODEC_LZ4, PARQUET | ORC, PARQUET},
	{"zstd", CODEC_ZSTD, PARQUET | ORC, PARQUET},
	{"gzip", CODEC_GZIP, PARQUET | ORC, PARQUET},
	{"zlib", CODEC_GZIP, ORC, 0},
	{"brotli", CODEC_BROTLI, PARQUET, PARQUET},
};

static const CommandLine command_line = {
	"Pt:",
	long_options,
	"dyntable export writes a table to a Parquet, ORC or CSV file, in key order.\n\n"
	"Usage:\n"
	"  dyntable export --table=TABLE [OPTION]... FILE\n\n"
	"Options for Parquet and ORC:\n"
	"      --compression=CODEC     zstd (default), none, snappy, lz4 or gzip;\n"
	"                              for Parquet also brotli, and CODEC:LEVEL\n"
	"      --row-group-size=ROWS   rows in a row group of Parquet\n"
	"      --stripe-size=SIZE      size of a stripe of ORC (default: 64MB)\n"
	"      --stride=ROWS           rows for each entry of the row or page index\n"
	"      --bloom-filter-columns=COLUMN,...\n"
	"                              write Bloom filters for these columns\n"
	"      --bloom-filter-fpp=P    their share of false positives (default: 0.01)\n"
	"      --text-columns=COLUMN,...\n"
	"                              write these columns as text, whatever their type\n\n"
	"General options:\n"
	"  -t, --table=TABLE           the table or view, named as in SQL\n"
	"      --at=TIMESTAMP          read at this timestamp, time or named snapshot\n"
	"      --format=FORMAT         csv, parquet or orc (default: FILE's extension)\n"
	"  -P, --progress              show progress even if stderr is not a terminal\n",
};

static int
parse_integer(const char *text, const char *name, int least)
{
	int value;

	if (!option_parse_int(text, name, least, INT_MAX, &value))
		exit(1);
	return value;
}

static void
parse_compression(const char *text, FileLayout *layout)
{
	size_t length = strcspn(text, ":");
	int format = 1 << layout->format;

	for (size_t i = 0; i < lengthof(codecs); i++)
	{
		if (strlen(codecs[i].name) != length ||
			pg_strncasecmp(text, codecs[i].name, length) != 0 ||
			!(codecs[i].formats & format))
			continue;
		layout->codec = codecs[i].codec;
		layout->has_level = text[length] == ':';
		if (!layout->has_level)
			return;
		if (!(codecs[i].formats_with_level & format))
			UsageError(COMMAND, "compression \"%s\" takes no level in %s", codecs[i].name,
					   FileFormatName(layout->format));
		if (text[length + 1] == '\0')
			UsageError(COMMAND, "compression level is missing in \"%s\"", text);
		layout->level = parse_integer(text + length + 1, "--compression", INT_MIN);
		return;
	}
	UsageError(COMMAND, "%s has no compression \"%s\"", FileFormatName(layout->format),
			   text);
}

static int64
parse_stripe_size(const char *text)
{
	static const char *const units[] = {"", "kB", "MB", "GB"};
	char *unit;
	long long number = strtoll(text, &unit, 10);

	for (size_t i = 0; i < lengthof(units); i++)
	{
		if (pg_strcasecmp(unit, units[i]) == 0 && number > 0 &&
			number < PG_INT64_MAX >> (10 * i))
			return number << (10 * i);
	}
	UsageError(COMMAND,
			   "--stripe-size must be a number of bytes, kB, MB or GB, not \"%s\"", text);
}

static double
parse_fpp(const char *text)
{
	char *end;
	double fpp = strtod(text, &end);

	if (*end != '\0' || !(fpp > 0 && fpp < 1))
		UsageError(COMMAND, "--bloom-filter-fpp must be between 0 and 1, not \"%s\"",
				   text);
	return fpp;
}

static void
parse_layout(const char *const *values, ExportOptions *options)
{
	FileLayout *layout = &options->layout;

	for (int option = 0; option < LAYOUT_OPTION_COUNT; option++)
	{
		if (values[option] && !(formats_with_option[option] & (1 << layout->format)))
			UsageError(COMMAND, "option --%s does not apply to %s",
					   long_options[option].name, FileFormatName(layout->format));
		if (values[option] && values[option][0] == '\0')
			UsageError(COMMAND, "option --%s needs a value", long_options[option].name);
	}
	if (values[OPTION_BLOOM_FILTER_FPP] && !values[OPTION_BLOOM_FILTER_COLUMNS])
		UsageError(COMMAND, "option --bloom-filter-fpp needs --bloom-filter-columns");

	if (values[OPTION_COMPRESSION])
		parse_compression(values[OPTION_COMPRESSION], layout);
	if (values[OPTION_ROW_GROUP_SIZE])
		layout->row_group_rows =
			parse_integer(values[OPTION_ROW_GROUP_SIZE], "--row-group-size", 1);
	if (values[OPTION_STRIPE_SIZE])
		layout->stripe_bytes = parse_stripe_size(values[OPTION_STRIPE_SIZE]);
	if (values[OPTION_STRIDE])
		layout->stride = parse_integer(values[OPTION_STRIDE], "--stride", 1);
	if (values[OPTION_BLOOM_FILTER_FPP])
		layout->bloom_filter_fpp = parse_fpp(values[OPTION_BLOOM_FILTER_FPP]);
	options->bloom_filter_columns = values[OPTION_BLOOM_FILTER_COLUMNS];
	options->text_columns = values[OPTION_TEXT_COLUMNS];
}

void
ParseExportOptions(int argc, char **argv, ExportOptions *options)
{
	const char *layout_values[LAYOUT_OPTION_COUNT] = {0};
	const char *format = NULL;
	int option;

	memset(options, 0, sizeof(ExportOptions));
	while ((option = NextOption(argc, argv, &command_line, &options->connection)) != -1)
	{
		if (option == 't' && options->table)
			UsageError(COMMAND, "a file holds one table, but --table is given twice");
		else if (option == 't')
			options->table = optarg;
		else if (option == 'P')
			options->shows_progress = true;
		else if (option == OPTION_AT)
			options->at = optarg;
		else if (option == OPTION_FORMAT)
			format = optarg;
		else
			layout_values[option] = optarg;
	}

	if (options->table == NULL)
		UsageError(COMMAND, "no table specified");
	/* The server would take it for the present. */
	if (options->at && options->at[0] == '\0')
		UsageError(COMMAND, "option --at needs a value");
	if (optind == argc || argv[optind][0] == '\0')
		UsageError(COMMAND, "no file specified");
	if (optind + 1 < argc)
		UsageError(COMMAND, "too many command-line arguments (first is \"%s\")",
				   argv[optind + 1]);
	options->path = argv[optind];
	if (strcmp(options->path, "-") == 0)
		UsageError(COMMAND, "cannot export to standard output, only to a file");
	options->layout.format = ChooseFileFormat(options->path, format);
	parse_layout(layout_values, options);
}
