/*
 * ttl.c
 *	  What a table's options and columns say about the expiry of its rows.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "src/runtime/clock.h"
#include "src/table/row.h"
#include "src/table/ttl.h"

/* Only the width tells the type, because a past rule's column may have been dropped. */
DynTimestamp
DynTimeOfColumn(const DynSchema *schema, AttrNumber attnum, Datum value, bool isnull)
{
	DynTimestamp timestamp;
	TimestampTz time;
	int overflow;

	if (isnull)
		return DYN_MAX_TIMESTAMP;
	time = schema->columns[attnum - 1].length == sizeof(DateADT)
			   ? date2timestamp_opt_overflow(DatumGetDateADT(value), &overflow)
			   : DatumGetTimestampTz(value);
	if (DynTimestampFromTime(time, &timestamp))
		return timestamp;
	return time < 0 ? DYN_NO_TIMESTAMP : DYN_MAX_TIMESTAMP;
}

static DynTimestamp
read_time(const DynSchema *schema, const DynExpiryRule *rule, const DynVersion *row)
{
	Datum datum;
	bool isnull;

	if (rule->column == 0)
		return row->timestamp;
	if (!DynPeekColumn(schema, (DynRow){row->key, row->value}, rule->column, &datum,
					   &isnull))
		return rule->missing;
	return DynTimeOfColumn(schema, rule->column, datum, isnull);
}

static AttrNumber
find_ttl_column(const DynSchema *schema, const char *name)
{
	for (int i = 0; i < schema->desc->natts; i++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(schema->desc, i);
		Oid type;

		if (column->attisdropped || strcmp(NameStr(column->attname), name) != 0)
			continue;
		type = getBaseType(column->atttypid);
		if (type != DATEOID && type != TIMESTAMPOID && type != TIMESTAMPTZOID)
			ereport(ERROR,
					(errcode(ERRCODE_DATATYPE_MISMATCH),
					 errmsg("ttl_column \"%s\" of dynamic table \"%s\" has type %s", name,
							schema->table_name, format_type_be(column->atttypid)),
					 errhint("Use a date, timestamp or timestamptz column.")));
		if (schema->columns[i].place == DYN_COLUMN_NOWHERE)
			ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
							errmsg("ttl_column \"%s\" of dynamic table \"%s\" is virtual",
								   name, schema->table_name),
							errhint("Make the column STORED.")));
		return column->attnum;
	}
	ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("ttl_column \"%s\" of dynamic table \"%s\" does not exist",
						   name, schema->table_name)));
}

static int64
age_limit(const DynHistoryOptions *history)
{
	return Max(history->min_ttl, history->max_versions > 0 ? history->max_ttl : 0);
}

void
DynResolveExpiry(DynTableOptions *options, const DynSchema *schema)
{
	DynTabletOptions *tablet = &options->tablet;

	tablet->times = (DynTimeReader){read_time, schema};
	if (options->ttl_column != NULL)
	{
		AttrNumber attnum = find_ttl_column(schema, options->ttl_column);
		bool isnull;
		Datum missing = getmissingattr(schema->desc, attnum, &isnull);

		tablet->expiry =
			(DynExpiryRule){.is_set = true,
							.column = attnum,
							.delay = options->ttl_after,
							.missing = DynTimeOfColumn(schema, attnum, missing, isnull)};
	}
	else if (tablet->history.min_versions == 0)
		tablet->expiry =
			(DynExpiryRule){.is_set = true, .delay = age_limit(&tablet->history)};
}

bool
DynIsExpiryOption(const char *name)
{
	static const char *const names[] = {"min_data_ttl",		   "max_data_ttl",
										"min_data_versions",   "max_data_versions",
										DYN_TTL_COLUMN_OPTION, "ttl_after"};

	for (size_t i = 0; i < lengthof(names); i++)
	{
		if (strcmp(name, names[i]) == 0)
			return true;
	}
	return false;
}

void
DynAdviseOnExpiry(const DynTableOptions *options, const char *table_name)
{
	const DynHistoryOptions *history = &options->tablet.history;

	if (options->ttl_column == NULL && options->ttl_after > 0)
		ereport(NOTICE,
				(errmsg("ttl_after expires no row of dynamic table \"%s\"", table_name),
				 errhint("Set ttl_column to the column that it counts from.")));

	if (!options->has_max_data_ttl)
		return;
	if (options->ttl_column != NULL)
		ereport(
			NOTICE,
			(errmsg("max_data_ttl expires no row of dynamic table \"%s\"", table_name),
			 errdetail("With ttl_column set, that column alone decides."),
			 errhint(
				 "Set ttl_after, or drop ttl_column and set min_data_versions to 0.")));
	else if (history->min_versions > 0)
		ereport(
			NOTICE,
			(errmsg("max_data_ttl expires no row of dynamic table \"%s\" while "
					"min_data_versions is above 0",
					table_name),
			 history->min_ttl > history->max_ttl
				 ? errhint(
					   "Set min_data_versions to 0, and min_data_ttl to at most max_data_ttl.")
				 : errhint("Set min_data_versions to 0.")));
	else if (history->min_ttl > history->max_ttl)
		ereport(
			NOTICE,
			(errmsg("rows of dynamic table \"%s\" expire after min_data_ttl, which is "
					"longer than max_data_ttl",
					table_name),
			 errhint("Set min_data_ttl to at most max_data_ttl.")));
	else if (history->max_versions == 0 && history->min_ttl < history->max_ttl)
		ereport(NOTICE,
				(errmsg("rows of dynamic table \"%s\" expire after min_data_ttl, because "
						"max_data_versions is 0",
						table_name),
				 errhint("Set max_data_versions to 1 to keep them for max_data_ttl.")));
}
