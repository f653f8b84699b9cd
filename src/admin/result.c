/*
 * result.c
 *	  Builds the rows of a set-returning function, column by column.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "src/admin/result.h"

struct DynResult
{
	ReturnSetInfo *info;
	int count;
	Datum *values;
	bool *nulls;
};

DynResult *
DynResultBegin(FunctionCallInfo fcinfo)
{
	DynResult *result = palloc0(sizeof(DynResult));

	InitMaterializedSRF(fcinfo, 0);
	result->info = (ReturnSetInfo *) fcinfo->resultinfo;
	result->values = palloc(result->info->setDesc->natts * sizeof(Datum));
	result->nulls = palloc(result->info->setDesc->natts * sizeof(bool));
	return result;
}

static void
check_columns(bool is_right)
{
	if (!is_right)
		ereport(
			ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg(
				 "the definition of extension \"dyntable_fdw\" does not match its library"),
			 errhint("Run ALTER EXTENSION dyntable_fdw UPDATE.")));
}

void
DynResultAdd(DynResult *result, Datum value, bool is_null)
{
	check_columns(result->count < result->info->setDesc->natts);
	result->values[result->count] = value;
	result->nulls[result->count++] = is_null;
}

void
DynResultBigint(DynResult *result, uint64 value)
{
	DynResultAdd(result, Int64GetDatum((int64) value), false);
}

void
DynResultText(DynResult *result, const char *text)
{
	DynResultAdd(result, text != NULL ? CStringGetTextDatum(text) : (Datum) 0,
				 text == NULL);
}

void
DynResultNulls(DynResult *result, int count)
{
	for (int i = 0; i < count; i++)
		DynResultAdd(result, (Datum) 0, true);
}

void
DynResultEndRow(DynResult *result)
{
	check_columns(result->count == result->info->setDesc->natts);
	tuplestore_putvalues(result->info->setResult, result->info->setDesc, result->values,
						 result->nulls);
	result->count = 0;
}
