/*
 * options.c
 *	  Parses and validates the options of a dynamic table.
 */
#include "postgres.h"

#include <zstd.h>

#include "access/reloptions.h"
#include "catalog/pg_foreign_table.h"
#include "commands/defrem.h"
#include "common/int.h"
#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/timestamp.h"
#include "utils/varlena.h"

#include "src/table/column_options.h"
#include "src/table/options.h"
#include "src/table/schema.h"
#include "src/table/state.h"

#define KILOBYTE INT64CONST(1024)
#define MEGABYTE (1024 * KILOBYTE)
#define GIGABYTE (1024 * MEGABYTE)

#define DEFAULT_ZSTD_LEVEL 3
#define DEFAULT_COLUMN_BLOCK_SIZE (128 * KILOBYTE)
#define MIN_STRIDE 16
#define MAX_STRIDE 65536
#define MAX_DURATION (INT64CONST(36525) * USECS_PER_DAY)
#define MAX_VERSIONS 10000

#define MAX_TABLET_SIZE (1024 * 1024 * GIGABYTE)
#define DEFAULT_MIN_TABLET_SIZE (128 * MEGABYTE)
#define DEFAULT_DESIRED_TABLET_SIZE (10 * GIGABYTE)

/* Unless it is set, the flush period is min_data_ttl, within these bounds. */
#define MIN_DEFAULT_FLUSH_PERIOD (20 * USECS_PER_SEC)
#define MAX_DEFAULT_FLUSH_PERIOD (15 * USECS_PER_MINUTE)

typedef struct OptionDefinition
{
	const char *name;
	void (*parse)(const char *text, DynTableOptions *options);
	const char *hint;
} OptionDefinition;

static const DynTabletOptions default_tablet_options = {
	.format = {.stride_rows = 4096, .bloom_filter_fpp = 0.01},
	.has_default_codec = true,
	.desired_chunk_size = 64 * MEGABYTE,
	.history = {.min_ttl = 30 * USECS_PER_MINUTE,
				.max_ttl = 30 * USECS_PER_MINUTE,
				.min_versions = 1,
				.max_versions = 1},
	.max_obsolete_ratio = 0.5,
	.tablet_count = 1,
};

static const DynBalancerOptions default_balancer_options = {
	.group = DYN_DEFAULT_GROUP,
	.enable_reshard = true,
	.enable_move = true,
	.min_size = -1,
	.desired_size = -1,
	.max_size = -1,
};

PG_FUNCTION_INFO_V1(dyntable_fdw_validator);

/* The error context names the option and adds its hint. */
static void
reject_value(const char *text)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("invalid option value \"%s\"", text)));
}

static bool
parse_boolean(const char *text)
{
	bool value = false;

	if (!parse_bool(text, &value))
		reject_value(text);
	return value;
}

static int
parse_integer(const char *text, int minimum, int maximum)
{
	int value = pg_strtoint32(text);

	if (value < minimum || value > maximum)
		reject_value(text);
	return value;
}

int64
DynParseSize(const char *text, int64 minimum, int64 maximum)
{
	size_t length = strlen(text);
	const char *spelled = text;
	int64 size;

	/* Settings spell bytes as "B", which pg_size_bytes() takes only from version 16. */
	if (length > 1 && text[length - 1] == 'B' &&
		!isalpha((unsigned char) text[length - 2]))
		spelled = pnstrdup(text, length - 1);

	size =
		DatumGetInt64(DirectFunctionCall1(pg_size_bytes, CStringGetTextDatum(spelled)));
	if (size < minimum || size > maximum)
		reject_value(text);
	return size;
}

/* In microseconds, counting a month as interval comparison does. */
static int64
parse_duration(const char *text, int64 minimum)
{
	const Interval *interval = DatumGetIntervalP(
		DirectFunctionCall3(interval_in, CStringGetDatum(text),
							ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
	int64 days = (int64) interval->month * DAYS_PER_MONTH + interval->day;
	int64 duration = 0;

	if (pg_mul_s64_overflow(days, USECS_PER_DAY, &duration) ||
		pg_add_s64_overflow(duration, interval->time, &duration) || duration < minimum ||
		duration > MAX_DURATION)
		reject_value(text);
	return duration;
}

static void
parse_key(const char *text, DynTableOptions *options)
{
	options->key = DynParseKeyOption(text);
}

static void
parse_compression(const char *text, DynTableOptions *options)
{
	static const char zstd_prefix[] = "zstd:";
	DynChunkFormat *format = &options->tablet.format;

	options->tablet.has_default_codec = false;
	if (pg_strcasecmp(text, "none") == 0)
		format->codec = DYN_CODEC_NONE;
	else if (pg_strcasecmp(text, "lz4") == 0)
		format->codec = DYN_CODEC_LZ4;
	else if (pg_strcasecmp(text, "zstd") == 0)
	{
		format->codec = DYN_CODEC_ZSTD;
		format->level = DEFAULT_ZSTD_LEVEL;
	}
	else if (pg_strncasecmp(text, zstd_prefix, strlen(zstd_prefix)) == 0 &&
			 parse_int(text + strlen(zstd_prefix), &format->level, 0, NULL) &&
			 format->level >= 1 && format->level <= ZSTD_maxCLevel())
		format->codec = DYN_CODEC_ZSTD;
	else
		reject_value(text);
}

static void
parse_block_size(const char *text, DynTableOptions *options)
{
	options->tablet.format.block_size = (uint32) DynParseSize(text, 256, MEGABYTE);
}

static void
parse_optimize_for(const char *text, DynTableOptions *options)
{
	if (pg_strcasecmp(text, "scan") == 0)
		options->tablet.format.kind = DYN_CHUNK_COLUMNS;
	else if (pg_strcasecmp(text, "lookup") != 0)
		reject_value(text);
}

static void
parse_stride(const char *text, DynTableOptions *options)
{
	options->tablet.format.stride_rows = parse_integer(text, MIN_STRIDE, MAX_STRIDE);
	options->has_column_chunk_options = true;
}

static void
parse_bloom_columns(const char *text, DynTableOptions *options)
{
	List *names;
	ListCell *cell;

	if (!SplitIdentifierString(pstrdup(text), ',', &names))
		reject_value(text);
	foreach (cell, names)
		options->bloom_filter_columns =
			list_append_unique(options->bloom_filter_columns, makeString(lfirst(cell)));
	options->has_column_chunk_options |= names != NIL;
}

static void
parse_bloom_fpp(const char *text, DynTableOptions *options)
{
	double *share = &options->tablet.format.bloom_filter_fpp;

	if (!parse_real(text, share, 0, NULL) || *share < 0.0001 || *share > 0.5)
		reject_value(text);
	options->has_column_chunk_options = true;
}

static void
parse_dictionary_compression(const char *text, DynTableOptions *options)
{
	options->dictionary_compression = parse_boolean(text);
}

static void
parse_memory_mode(const char *text, DynTableOptions *options)
{
	static const char *const names[DYN_MEMORY_MODE_COUNT] = {"none", "compressed",
															 "uncompressed"};

	for (DynMemoryMode mode = 0; mode < DYN_MEMORY_MODE_COUNT; mode++)
	{
		options->tablet.memory_mode = mode;
		if (pg_strcasecmp(text, names[mode]) == 0)
			return;
	}
	reject_value(text);
}

/* The defaults depend on the kind of chunk. */
static void
complete_format(DynTableOptions *options)
{
	DynChunkFormat *format = &options->tablet.format;
	bool has_columns = format->kind == DYN_CHUNK_COLUMNS;

	if (options->tablet.has_default_codec)
	{
		format->codec = has_columns ? DYN_CODEC_ZSTD : DYN_ROW_CODEC;
		format->level = DEFAULT_ZSTD_LEVEL;
	}
	if (format->block_size == 0)
		format->block_size = has_columns ? DEFAULT_COLUMN_BLOCK_SIZE : DYN_ROW_BLOCK_SIZE;
	options->tablet.uses_dictionaries = options->dictionary_compression && !has_columns;
}

static void
parse_chunk_size(const char *text, DynTableOptions *options)
{
	options->tablet.desired_chunk_size =
		(uint64) DynParseSize(text, 8 * KILOBYTE, 16 * GIGABYTE);
}

static void
parse_min_data_ttl(const char *text, DynTableOptions *options)
{
	options->tablet.history.min_ttl = parse_duration(text, 0);
}

static void
parse_max_data_ttl(const char *text, DynTableOptions *options)
{
	options->tablet.history.max_ttl = parse_duration(text, 0);
	options->has_max_data_ttl = true;
}

static void
parse_min_data_versions(const char *text, DynTableOptions *options)
{
	options->tablet.history.min_versions = parse_integer(text, 0, MAX_VERSIONS);
}

static void
parse_max_data_versions(const char *text, DynTableOptions *options)
{
	options->tablet.history.max_versions = parse_integer(text, 0, MAX_VERSIONS);
}

static void
parse_ttl_column(const char *text, DynTableOptions *options)
{
	List *names;

	if (!SplitIdentifierString(pstrdup(text), ',', &names) || list_length(names) != 1)
		reject_value(text);
	options->ttl_column = linitial(names);
}

static void
parse_ttl_after(const char *text, DynTableOptions *options)
{
	options->ttl_after = parse_duration(text, 0);
}

static void
parse_merge_rows_on_flush(const char *text, DynTableOptions *options)
{
	options->tablet.merge_rows_on_flush = parse_boolean(text);
}

static void
parse_compaction_period(const char *text, DynTableOptions *options)
{
	options->tablet.auto_compaction_period = parse_duration(text, USECS_PER_SEC);
}

static void
parse_obsolete_ratio(const char *text, DynTableOptions *options)
{
	double *ratio = &options->tablet.max_obsolete_ratio;

	if (!parse_real(text, ratio, 0, NULL) || *ratio < 0 || *ratio > 1)
		reject_value(text);
}

static void
parse_flush_period(const char *text, DynTableOptions *options)
{
	options->tablet.auto_flush_period = parse_duration(text, 1);
}

static void
parse_state(const char *text, DynTableOptions *options)
{
	for (DynState state = 0; state < DYN_STATE_COUNT; state++)
	{
		options->tablet.state = state;
		if (pg_strcasecmp(text, DynStateName(state)) == 0)
			return;
	}
	reject_value(text);
}

static void
parse_tablet_count(const char *text, DynTableOptions *options)
{
	options->tablet.tablet_count = parse_integer(text, 1, PG_INT32_MAX);
	if (options->tablet.tablet_count > DYN_MAX_LOGS)
		ereport(ERROR,
				(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				 errmsg("a table cannot have more than %d tablets", DYN_MAX_LOGS)));
}

/* CREATE takes the option out before this is reached. */
static void
refuse_pivots(const char *text, DynTableOptions *options)
{
	ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("option \"%s\" cannot be set here", DYN_PIVOTS_OPTION)));
}

static void
parse_auto_trim(const char *text, DynTableOptions *options)
{
	options->tablet.auto_trim = parse_boolean(text);
}

static void
parse_retained_rows(const char *text, DynTableOptions *options)
{
	options->tablet.retained_rows = pg_strtoint64(text);
	if (options->tablet.retained_rows < 0)
		reject_value(text);
}

static void
parse_min_tablet_size(const char *text, DynTableOptions *options)
{
	options->balancer.min_size = DynParseSize(text, 0, MAX_TABLET_SIZE);
}

static void
parse_desired_tablet_size(const char *text, DynTableOptions *options)
{
	options->balancer.desired_size = DynParseSize(text, KILOBYTE, MAX_TABLET_SIZE);
}

static void
parse_max_tablet_size(const char *text, DynTableOptions *options)
{
	options->balancer.max_size = DynParseSize(text, KILOBYTE, MAX_TABLET_SIZE);
}

static void
parse_desired_tablet_count(const char *text, DynTableOptions *options)
{
	options->balancer.desired_count = parse_integer(text, 1, DYN_MAX_SHARDS);
}

static void
parse_auto_reshard(const char *text, DynTableOptions *options)
{
	options->balancer.enable_reshard = parse_boolean(text);
}

static void
parse_auto_tablet_move(const char *text, DynTableOptions *options)
{
	options->balancer.enable_move = parse_boolean(text);
}

static void
parse_balancer_group(const char *text, DynTableOptions *options)
{
	if (text[0] == '\0' || strlen(text) >= NAMEDATALEN)
		reject_value(text);
	options->balancer.group = text;
}

/* The sizes that are not set, and so are negative, follow from those that are. */
static void
complete_tablet_sizes(DynBalancerOptions *options)
{
	if (options->desired_size < 0)
		options->desired_size =
			options->max_size < 0
				? Max(DEFAULT_DESIRED_TABLET_SIZE, 2 * options->min_size)
				: (Max(options->min_size, 0) + options->max_size + 1) / 2;
	if (options->max_size < 0)
		options->max_size = 2 * options->desired_size;
	if (options->min_size < 0)
		options->min_size = Min(DEFAULT_MIN_TABLET_SIZE, options->desired_size / 2);

	if (options->min_size >= options->desired_size ||
		options->desired_size >= options->max_size)
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg(
				 "min_tablet_size, desired_tablet_size and max_tablet_size must increase"),
			 errhint("Set one of them, and the others follow from it.")));
}

static const OptionDefinition table_options[] = {
	{DYN_KEY_OPTION, parse_key, "List distinct column names, separated by commas."},
	{DYN_STATE_OPTION, parse_state, "Use mounted, frozen or unmounted."},
	{"optimize_for", parse_optimize_for, "Use lookup or scan."},
	{"compression", parse_compression,
	 "Use none, lz4, zstd, or zstd:LEVEL with a level from 1 to 22."},
	{"block_size", parse_block_size, "Use a size from 256B to 1MB."},
	{"desired_chunk_size", parse_chunk_size, "Use a size from 8kB to 16GB."},
	{"row_index_stride", parse_stride, "Use an integer from 16 to 65536."},
	{DYN_BLOOM_OPTION, parse_bloom_columns, "List column names, separated by commas."},
	{"bloom_filter_fpp", parse_bloom_fpp, "Use a number from 0.0001 to 0.5."},
	{"dictionary_compression", parse_dictionary_compression, "Use on or off."},
	{"in_memory_mode", parse_memory_mode, "Use none, compressed or uncompressed."},
	{"min_data_ttl", parse_min_data_ttl, "Use an interval from 0 to 100 years."},
	{"max_data_ttl", parse_max_data_ttl, "Use an interval from 0 to 100 years."},
	{"min_data_versions", parse_min_data_versions, "Use an integer from 0 to 10000."},
	{"max_data_versions", parse_max_data_versions, "Use an integer from 0 to 10000."},
	{DYN_TTL_COLUMN_OPTION, parse_ttl_column, "Use the name of one column."},
	{"ttl_after", parse_ttl_after, "Use an interval from 0 to 100 years."},
	{"merge_rows_on_flush", parse_merge_rows_on_flush, "Use on or off."},
	{"auto_compaction_period", parse_compaction_period,
	 "Use an interval from 1 second to 100 years."},
	{"max_obsolete_timestamp_ratio", parse_obsolete_ratio, "Use a number from 0 to 1."},
	{"min_tablet_size", parse_min_tablet_size, "Use a size from 0 to 1024TB."},
	{"desired_tablet_size", parse_desired_tablet_size, "Use a size from 1kB to 1024TB."},
	{"max_tablet_size", parse_max_tablet_size, "Use a size from 1kB to 1024TB."},
	{"desired_tablet_count", parse_desired_tablet_count,
	 "Use an integer from 1 to 1000."},
	{"enable_auto_reshard", parse_auto_reshard, "Use on or off."},
	{"enable_auto_tablet_move", parse_auto_tablet_move, "Use on or off."},
	{"balancer_group", parse_balancer_group, "Use a name of 1 to 63 bytes."},
	{"dynamic_store_auto_flush_period", parse_flush_period,
	 "Use a positive interval of at most 100 years."},
	{"tablet_count", parse_tablet_count, "Use an integer from 1 to 10000."},
	{DYN_PIVOTS_OPTION, refuse_pivots,
	 "Give it once, to CREATE. Later, use dyntable.reshard()."},
	{"auto_trim", parse_auto_trim, "Use on or off."},
	{"retained_rows", parse_retained_rows, "Use an integer that is not negative."},
};

static const OptionDefinition *
find_option(const char *name)
{
	for (size_t i = 0; i < lengthof(table_options); i++)
	{
		if (strcmp(table_options[i].name, name) == 0)
			return &table_options[i];
	}
	return NULL;
}

void
DynHintOptions(void *arg)
{
	StringInfoData names;

	initStringInfo(&names);
	for (size_t i = 0; i < lengthof(table_options); i++)
		appendStringInfo(&names, "%s%s", i > 0 ? ", " : "", table_options[i].name);
	errhint("The options of a dynamic table are: %s.", names.data);
}

/* Also serves the errors that PostgreSQL's own parsers raise. */
static void
describe_option(void *arg)
{
	const OptionDefinition *option = arg;

	errhint("%s", option->hint);
	errcontext("option \"%s\" of a dynamic table", option->name);
}

void
DynParseOptions(List *definitions, DynTableOptions *options)
{
	ListCell *cell;

	*options = (DynTableOptions){.balancer = default_balancer_options,
								 .tablet = default_tablet_options};

	foreach (cell, definitions)
	{
		DefElem *definition = lfirst_node(DefElem, cell);
		const OptionDefinition *option = find_option(definition->defname);
		ErrorContextCallback context = {.previous = error_context_stack,
										.callback = describe_option,
										.arg = unconstify(OptionDefinition *, option)};

		if (option == NULL)
			ereport(ERROR, (errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
							errmsg("invalid option \"%s\"", definition->defname),
							DynHintOptions(NULL)));

		error_context_stack = &context;
		option->parse(defGetString(definition), options);
		error_context_stack = context.previous;
	}
	complete_tablet_sizes(&options->balancer);
	complete_format(options);

	/* Only what is in chunks can be removed, so it should be there when it falls due. */
	if (options->tablet.auto_flush_period == 0)
		options->tablet.auto_flush_period =
			Min(Max(options->tablet.history.min_ttl, MIN_DEFAULT_FLUSH_PERIOD),
				MAX_DEFAULT_FLUSH_PERIOD);
}

bool
DynIsTableOption(const char *name)
{
	return find_option(name) != NULL;
}

List *
DynParseKeyOption(const char *text)
{
	List *names;
	List *columns = NIL;
	ListCell *cell;

	if (!SplitIdentifierString(pstrdup(text), ',', &names) || names == NIL)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("invalid list of key columns \"%s\"", text)));
	if (list_length(names) > DYN_MAX_KEY_COLUMNS)
		ereport(ERROR, (errcode(ERRCODE_TOO_MANY_COLUMNS),
						errmsg("cannot use more than %d columns in a key",
							   DYN_MAX_KEY_COLUMNS)));

	foreach (cell, names)
	{
		String *column = makeString(lfirst(cell));

		if (list_member(columns, column))
			ereport(ERROR,
					(errcode(ERRCODE_DUPLICATE_COLUMN),
					 errmsg("column \"%s\" appears twice in the key", strVal(column))));
		columns = lappend(columns, column);
	}
	return columns;
}

char *
DynFormatKeyOption(List *columns)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach (cell, columns)
		appendStringInfo(&text, "%s%s", text.len > 0 ? ", " : "",
						 quote_identifier(strVal(lfirst(cell))));
	return text.data;
}

Datum
dyntable_fdw_validator(PG_FUNCTION_ARGS)
{
	List *definitions = untransformRelOptions(PG_GETARG_DATUM(0));
	DynTableOptions options;

	if (PG_GETARG_OID(1) == ForeignTableRelationId)
		DynParseOptions(definitions, &options);
	else if (PG_GETARG_OID(1) == AttributeRelationId)
		DynParseColumnOptions(definitions, &(DynColumnOptions){0});
	else if (definitions != NIL)
		ereport(ERROR, (errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
						errmsg("invalid option \"%s\"",
							   linitial_node(DefElem, definitions)->defname),
						errhint("Only dynamic tables and their columns take options.")));
	PG_RETURN_VOID();
}
