/*
 * options.c
 *	  Fuzzes what users write: options of tables and columns, pivots and formulas.
 */
#include "postgres.h"

#include <math.h>

#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"

#include "src/balancer/formula.h"
#include "src/table/options.h"
#include "src/table/pivot.h"
#include "test/fuzz/fuzz.h"

/* Up to the first byte that a statement could not have brought. */
static char *
text_of(DynSlice part)
{
	int size =
		pg_encoding_verifymbstr(PG_UTF8, (const char *) part.data, (int) part.size);
	char *text = palloc0(size + 1);

	if (size > 0)
		memcpy(text, part.data, size);
	return text;
}

/* Each part is NAME=VALUE. */
static List *
list_definitions(const FuzzInput *input)
{
	List *definitions = NIL;

	for (int i = 0; i < input->count; i++)
	{
		char *name = text_of(input->parts[i]);
		char *value = strchr(name, '=');

		if (value == NULL)
			continue;
		*value++ = '\0';
		definitions =
			lappend(definitions, makeDefElem(name, (Node *) makeString(value), -1));
	}
	return definitions;
}

static bool
parse_table_options(FuzzInput *input)
{
	DynTableOptions options;
	const DynTabletOptions *tablet = &options.tablet;

	DynParseOptions(list_definitions(input), &options);
	CHECK(tablet->format.block_size >= 256 && tablet->format.stride_rows >= 16);
	CHECK(tablet->format.bloom_filter_fpp > 0 && tablet->format.bloom_filter_fpp < 1);
	CHECK(tablet->max_obsolete_ratio >= 0 && tablet->max_obsolete_ratio <= 1);
	CHECK(tablet->history.min_ttl >= 0 && tablet->history.max_ttl >= 0);
	CHECK(tablet->auto_flush_period > 0 && tablet->tablet_count > 0);
	CHECK(0 <= options.balancer.min_size &&
		  options.balancer.min_size < options.balancer.desired_size &&
		  options.balancer.desired_size < options.balancer.max_size);

	/* Renaming a column writes the option anew. */
	CHECK(options.key == NIL ||
		  equal(options.key, DynParseKeyOption(DynFormatKeyOption(options.key))));
	return true;
}

static bool
parse_column_options(FuzzInput *input)
{
	DynColumnOptions options;

	DynParseColumnOptions(list_definitions(input), &options);
	CHECK(options.aggregate <= DYN_AGGREGATE_DICT_SUM);
	CHECK(options.max_inline_size <= DYN_MAX_ROW_SIZE);
	return true;
}

static int
read_pivots(const DynSchema *schema, const char *text, DynSlice **pivots)
{
	return DynParsePivots(
		schema, DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(text))),
		pivots);
}

/* A dump must restore the pivots as they were, so no error is expected here. */
static void
check_dump(const DynSchema *schema, DynSlice pivot)
{
	DynSlice *restored;

	PG_TRY();
	{
		CHECK(read_pivots(schema, psprintf("[%s]", DynFormatPivot(schema, pivot)),
						  &restored) == 1);
		CHECK(DynSliceEqual(pivot, *restored));
	}
	PG_CATCH();
	{
		EmitErrorReport();
		CHECK(!"a pivot cannot be restored");
	}
	PG_END_TRY();
}

static bool
parse_pivots(FuzzInput *input)
{
	const DynSchema *schema = FuzzKeySchema(input);
	DynSlice *pivots;
	int count = read_pivots(schema, text_of(input->parts[0]), &pivots);

	for (int i = 0; i < count; i++)
		check_dump(schema, pivots[i]);
	return true;
}

static bool
parse_formula(FuzzInput *input)
{
	static const char *const names[] = {"a", "b", "c"};
	static const double values[] = {0, -7.5, 1e300};
	static const DynVocabulary vocabulary = {"metric", lengthof(names), names, "Use a."};
	const DynFormula *formula = DynParseFormula(text_of(input->parts[0]), &vocabulary);

	CHECK(isfinite(DynEvaluateFormula(formula, values)));
	CHECK(DynFormulaVariables(formula) < 1 << lengthof(names));
	return true;
}

/* Semicolons divide the parts. */
static void
seed_text(FuzzDecoder decoder, const char *text)
{
	FuzzBeginSeed(decoder);
	for (char *part = strtok(pstrdup(text), ";"); part != NULL; part = strtok(NULL, ";"))
		FuzzAddPart(DynMakeSlice(part, strlen(part)));
	FuzzSaveSeed();
}

static void
seed_pivot(uint32 columns, const DynSchema *schema, DynSlice key)
{
	const char *text = psprintf("[[], %s]", DynFormatPivot(schema, key));

	FuzzBeginSeed(parse_pivots);
	FuzzAddParameter(columns, 3);
	FuzzAddPart(DynMakeSlice(text, strlen(text)));
	FuzzSaveSeed();
}

static void
prepare(void)
{
	static const char *const table_options[] = {
		"key=a, \"B c\", \"d\"\"e\";state=frozen;compression=zstd:19;block_size=4kB",
		"optimize_for=scan;row_index_stride=1000;compression=lz4;state=unmounted",
		"bloom_filter_columns=a, b;bloom_filter_fpp=0.05;compression=none",
		"optimize_for=lookup;dictionary_compression=on;in_memory_mode=compressed",
		"desired_chunk_size=1.5 GB;compression=zstd;in_memory_mode=uncompressed",
		"min_data_ttl=1 day 02:03:04;max_data_ttl=P1Y2M;min_data_versions=0",
		"max_data_versions=10;ttl_column=at;ttl_after=3 months",
		"merge_rows_on_flush=true;auto_compaction_period=1h",
		"max_obsolete_timestamp_ratio=0.25;dynamic_store_auto_flush_period=10ms",
		"min_tablet_size=512B;desired_tablet_size=1TB;max_tablet_size=1024TB",
		"desired_tablet_count=7;enable_auto_reshard=off;enable_auto_tablet_move=0",
		"balancer_group=slow;tablet_count=3;auto_trim=yes;retained_rows=100000"};

	for (size_t i = 0; i < lengthof(table_options); i++)
		seed_text(parse_table_options, table_options[i]);
	seed_text(parse_column_options, "aggregate=dict_sum;lock=first;shared_write=on");
	seed_text(parse_column_options, "aggregate=max;max_inline_hunk_size=100B");
	seed_text(parse_formula, "greatest(a, -b, 1.5e3) / least(c, 2) % 7 + b * (a - 1)");
	seed_text(parse_formula, "a BETWEEN 1 AND 5 AND NOT b >= 2 OR c <> 0 OR true");
	seed_text(parse_formula,
			  "(a < b) + (a <= c) + (a = 0) + (c > b) + (a NOT BETWEEN b AND c)");
	FuzzListKeys(seed_pivot);
}

static bool
is_user_error(int code)
{
	return ERRCODE_TO_CATEGORY(code) != ERRCODE_INTERNAL_ERROR;
}

static const FuzzDecoder decoders[] = {parse_table_options, parse_column_options,
									   parse_pivots, parse_formula};

const Fuzzer option_fuzzer = {"options", prepare, decoders, lengthof(decoders),
							  is_user_error};
