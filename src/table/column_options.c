/*
 * column_options.c
 *	  The options of a dynamic table's columns: aggregates, lock groups and hunks.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "src/table/column_options.h"
#include "src/table/options.h"

/* The hash is stored with each patch, as a varint of two bytes. */
#define GROUPING_HASH_MODULUS 16381

static const char *const aggregate_names[] = {
	[DYN_AGGREGATE_SUM] = "sum",		   [DYN_AGGREGATE_MIN] = "min",
	[DYN_AGGREGATE_MAX] = "max",		   [DYN_AGGREGATE_FIRST] = "first",
	[DYN_AGGREGATE_DICT_SUM] = "dict_sum",
};

static void
reject_value(DefElem *definition, const char *hint)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("invalid value \"%s\" for option \"%s\"",
						   defGetString(definition), definition->defname),
					errhint("%s", hint)));
}

static DynAggregate
parse_aggregate(DefElem *definition)
{
	for (size_t i = DYN_AGGREGATE_SUM; i < lengthof(aggregate_names); i++)
	{
		if (pg_strcasecmp(defGetString(definition), aggregate_names[i]) == 0)
			return (DynAggregate) i;
	}
	reject_value(definition, _("Use sum, min, max, first or dict_sum."));
	return DYN_AGGREGATE_NONE;
}

static void
describe_hunk_option(void *arg)
{
	errhint("Use a size from 1B to 1000MB.");
	errcontext("option \"max_inline_hunk_size\" of a dynamic table's column");
}

static uint32
parse_inline_size(DefElem *definition)
{
	ErrorContextCallback context = {error_context_stack, describe_hunk_option, NULL};
	int64 size;

	error_context_stack = &context;
	size = DynParseSize(defGetString(definition), 1, DYN_MAX_ROW_SIZE);
	error_context_stack = context.previous;
	return (uint32) size;
}

void
DynParseColumnOptions(List *definitions, DynColumnOptions *options)
{
	ListCell *cell;

	*options = (DynColumnOptions){DYN_AGGREGATE_NONE};
	foreach (cell, definitions)
	{
		DefElem *definition = lfirst_node(DefElem, cell);

		if (strcmp(definition->defname, "aggregate") == 0)
			options->aggregate = parse_aggregate(definition);
		else if (strcmp(definition->defname, "lock") == 0)
		{
			options->lock = defGetString(definition);
			if (options->lock[0] == '\0')
				reject_value(definition, _("Give the lock group a name."));
		}
		else if (strcmp(definition->defname, "shared_write") == 0)
		{
			if (!parse_bool(defGetString(definition), &options->shared_write))
				reject_value(definition, _("Use a Boolean value."));
		}
		else if (strcmp(definition->defname, "max_inline_hunk_size") == 0)
			options->max_inline_size = parse_inline_size(definition);
		else
			ereport(
				ERROR,
				(errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
				 errmsg("invalid option \"%s\"", definition->defname),
				 errhint(
					 "The options of a column are: aggregate, lock, max_inline_hunk_size, shared_write.")));
	}
}

void
DynReadColumnOptions(Oid relid, AttrNumber attnum, DynColumnOptions *options)
{
	HeapTuple tuple = SearchSysCacheAttNum(relid, attnum);
	List *definitions = NIL;

	if (HeapTupleIsValid(tuple))
	{
		bool isnull;
		Datum array =
			SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attfdwoptions, &isnull);

		definitions = isnull ? NIL : untransformRelOptions(array);
		ReleaseSysCache(tuple);
	}
	DynParseColumnOptions(definitions, options);
}

/* Workers compare these values, so no user's function may take part. */
static bool
is_plainly_ordered(Oid type)
{
	if (type_is_enum(type))
		return true;
	return type < FirstGenbkiObjectId && get_typtype(type) == TYPTYPE_BASE &&
		   !type_is_array(type) &&
		   OidIsValid(lookup_type_cache(type, TYPECACHE_CMP_PROC)->cmp_proc);
}

/* NULL if the aggregate suits the column; otherwise which types it takes. */
static const char *
check_type(DynAggregate aggregate, const FormData_pg_attribute *column)
{
	Oid type = column->atttypid;

	switch (aggregate)
	{
		case DYN_AGGREGATE_SUM:
			if (DynIsIntegerType(type) || DynIsFloatType(type) || type == NUMERICOID ||
				(type == INTERVALOID && column->atttypmod < 0))
				return NULL;
			return _(
				"Use an integer or floating-point type, numeric, or interval without fields or precision.");
		case DYN_AGGREGATE_MIN:
		case DYN_AGGREGATE_MAX:
			return is_plainly_ordered(type)
					   ? NULL
					   : _("Use an enum, or a built-in scalar type that has an order.");
		case DYN_AGGREGATE_FIRST:
			return get_typtype(type) != TYPTYPE_DOMAIN ? NULL
													   : _("Use the domain's base type.");
		case DYN_AGGREGATE_DICT_SUM:
			return type == JSONBOID ? NULL : _("Use jsonb.");
		case DYN_AGGREGATE_NONE:
			break;
	}
	return NULL;
}

static void
check_column(const DynSchema *schema, const FormData_pg_attribute *column,
			 const DynColumnOptions *options)
{
	const char *hint = check_type(options->aggregate, column);

	if (DynKeyPosition(schema, column->attnum) >= 0 ||
		(column->attgenerated != '\0' && DynColumnIsShared(options)))
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_TABLE_DEFINITION),
			 errmsg("column \"%s\" of dynamic table \"%s\" cannot have these options",
					NameStr(column->attname), schema->table_name),
			 errhint(
				 "A key column takes no options, and a generated one only \"lock\".")));
	if (hint != NULL)
		ereport(
			ERROR,
			(errcode(ERRCODE_DATATYPE_MISMATCH),
			 errmsg(
				 "aggregate \"%s\" does not suit column \"%s\" of dynamic table \"%s\"",
				 aggregate_names[options->aggregate], NameStr(column->attname),
				 schema->table_name),
			 errdetail("The column has type %s.",
					   format_type_with_typemod(column->atttypid, column->atttypmod)),
			 errhint("%s", hint)));
}

static void
check_hunk_column(const DynSchema *schema, const FormData_pg_attribute *column,
				  const DynColumnOptions *options)
{
	if (column->attlen > 0 || DynKeyPosition(schema, column->attnum) >= 0 ||
		options->aggregate != DYN_AGGREGATE_NONE)
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_TABLE_DEFINITION),
			 errmsg("column \"%s\" of dynamic table \"%s\" cannot have hunks",
					NameStr(column->attname), schema->table_name),
			 errhint("max_inline_hunk_size is for columns of variable length that are "
					 "neither in the key nor aggregates.")));
}

/* Gives a column the bit of an earlier one in its group, or the next free one. */
static void
assign_group(DynGrouping *grouping, int index, const char *table_name)
{
	DynColumnOptions *column = &grouping->columns[index];

	for (int i = 0; i < index && column->group == 0; i++)
	{
		const DynColumnOptions *other = &grouping->columns[i];

		if (column->lock == NULL || other->lock == NULL
				? column->lock == other->lock
				: strcmp(column->lock, other->lock) == 0)
			column->group = other->group;
	}
	if (column->group == 0)
		column->group = grouping->all_groups + 1;
	if (column->group == 0)
		ereport(ERROR,
				(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				 errmsg("dynamic table \"%s\" cannot have more than %d lock groups",
						table_name, DYN_MAX_LOCK_GROUPS),
				 errhint("Put columns that are updated together in one group.")));
	grouping->all_groups |= column->group;
	grouping->hash =
		DynMixHash((uint64) grouping->hash << 32 | column->group) % GROUPING_HASH_MODULUS;
}

DynGrouping *
DynBuildGrouping(Relation rel, const DynSchema *schema)
{
	TupleDesc desc = RelationGetDescr(rel);
	DynGrouping *grouping =
		palloc0(offsetof(DynGrouping, columns) + desc->natts * sizeof(DynColumnOptions));
	bool has_options = false;

	for (int i = 0; i < desc->natts; i++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(desc, i);
		DynColumnOptions *options = &grouping->columns[i];
		bool concerns_writes;

		if (column->attisdropped)
			continue;
		DynReadColumnOptions(RelationGetRelid(rel), column->attnum, options);
		concerns_writes = DynColumnIsShared(options) || options->lock != NULL;
		if (concerns_writes)
			check_column(schema, column, options);
		if (options->max_inline_size > 0)
			check_hunk_column(schema, column, options);
		if (DynKeyPosition(schema, column->attnum) < 0)
			assign_group(grouping, i, schema->table_name);
		has_options |= concerns_writes;
	}
	if (has_options)
		return grouping;
	pfree(grouping);
	return NULL;
}
