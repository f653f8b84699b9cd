/*
 * total.c
 *	  What a step of a patch does to the value of a column.
 *
 * Steps are applied after their transactions have committed, by readers and by
 * compaction. So an overflow is a state of the column here, not an error.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "common/int.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "src/table/dict_sum.h"
#include "src/table/schema.h"
#include "src/table/total.h"

Oid
DynOperandType(DynAction action, Oid column_type)
{
	return (action == DYN_ACTION_ADD || action == DYN_ACTION_ADD_TO_ZERO) &&
				   DynIsIntegerType(column_type)
			   ? INT8OID
			   : column_type;
}

bool
DynActionIsPossible(DynAction action, Oid column_type)
{
	switch (action)
	{
		case DYN_ACTION_ADD:
		case DYN_ACTION_ADD_TO_ZERO:
			return DynIsIntegerType(column_type) || DynIsFloatType(column_type) ||
				   column_type == NUMERICOID || column_type == INTERVALOID;
		case DYN_ACTION_MIN:
		case DYN_ACTION_MAX:
			return OidIsValid(
				lookup_type_cache(column_type, TYPECACHE_CMP_PROC)->cmp_proc);
		case DYN_ACTION_DICT_SUM:
			return column_type == JSONBOID;
		default:
			return true;
	}
}

/* A numeric's typmod has its precision above an 11-bit signed scale. */
static int
scale_of(int32 typmod)
{
	return (((typmod - VARHDRSZ) & 0x7FF) ^ 1024) - 1024;
}

static int
whole_digits_of(int32 typmod)
{
	return ((typmod - VARHDRSZ) >> 16) - scale_of(typmod);
}

Datum
DynRoundOperand(const FormData_pg_attribute *column, Datum operand)
{
	if (column->atttypid != NUMERICOID || column->atttypmod < 0)
		return operand;
	return DirectFunctionCall2(numeric_round, operand,
							   Int32GetDatum(scale_of(column->atttypmod)));
}

static int
compare_numerics(Datum a, Datum b)
{
	return DatumGetInt32(DirectFunctionCall2(numeric_cmp, a, b));
}

static bool
numeric_fits(Numeric value, int32 typmod)
{
	char limit[16];

	if (typmod < 0 || numeric_is_nan(value))
		return true;
	snprintf(limit, sizeof(limit), "1e%d", whole_digits_of(typmod));
	return compare_numerics(DirectFunctionCall1(numeric_abs, NumericGetDatum(value)),
							DirectFunctionCall3(numeric_in, CStringGetDatum(limit),
												ObjectIdGetDatum(InvalidOid),
												Int32GetDatum(-1))) < 0;
}

static void
set_value(DynTotal *total, Datum value)
{
	*total = (DynTotal){.value = value};
}

static void
set_overflow(DynTotal *total, Numeric exact)
{
	*total = (DynTotal){.isnull = true, .has_overflowed = true, .exact = exact};
}

static void
add_numeric(DynTotal *total, Numeric operand, int32 typmod)
{
	Numeric sum = operand;
	bool failed = false;

	if (total->has_overflowed)
		sum = numeric_add_opt_error(total->exact, operand, &failed);
	else if (!total->isnull)
		sum = numeric_add_opt_error(DatumGetNumeric(total->value), operand, &failed);

	if (!failed && numeric_fits(sum, typmod))
		set_value(total, NumericGetDatum(sum));
	else
		set_overflow(total, failed ? NULL : sum);
}

static void
add_integer(DynTotal *total, int64 operand, int width)
{
	int64 max = PG_INT64_MAX >> (BITS_PER_BYTE * (sizeof(int64) - width));
	int64 value = total->isnull ? 0 : DatumGetInt64(total->value);
	int64 sum;
	Datum exact;

	if (!total->has_overflowed && !pg_add_s64_overflow(value, operand, &sum) &&
		sum <= max && sum >= -max - 1)
	{
		set_value(total, DynDatumOfBits(sum, width));
		return;
	}

	exact = DirectFunctionCall2(
		numeric_add,
		NumericGetDatum(total->has_overflowed ? total->exact : int64_to_numeric(value)),
		NumericGetDatum(int64_to_numeric(operand)));
	if (compare_numerics(exact, NumericGetDatum(int64_to_numeric(max))) <= 0 &&
		compare_numerics(exact, NumericGetDatum(int64_to_numeric(-max - 1))) >= 0)
		set_value(total,
				  DynDatumOfBits(DatumGetInt64(DirectFunctionCall1(numeric_int8, exact)),
								 width));
	else
		set_overflow(total, DatumGetNumeric(exact));
}

static void
add_float(DynTotal *total, Datum operand, bool is_single)
{
	float8 b = is_single ? DatumGetFloat4(operand) : DatumGetFloat8(operand);
	float8 a = 0;
	float8 sum;

	if (!total->isnull)
		a = is_single ? DatumGetFloat4(total->value) : DatumGetFloat8(total->value);
	sum = is_single ? (float4) (a + b) : a + b;
	if (isinf(sum) && !isinf(a) && !isinf(b))
		set_overflow(total, NULL);
	else
		set_value(total, is_single ? Float4GetDatum((float4) sum) : Float8GetDatum(sum));
}

/* From PostgreSQL 17 on, an interval whose fields are all at one extreme is infinite. */
static int
infinity_of(const Interval *interval)
{
#ifdef INTERVAL_NOT_FINITE
	return (int) INTERVAL_IS_NOEND(interval) - (int) INTERVAL_IS_NOBEGIN(interval);
#else
	return 0;
#endif
}

static void
add_interval(DynTotal *total, const Interval *b)
{
	const Interval *a = total->isnull ? NULL : DatumGetIntervalP(total->value);
	Interval *sum = palloc(sizeof(Interval));
	bool failed = false;

	*sum = a != NULL && infinity_of(a) != 0 ? *a : *b;
	if (a != NULL && infinity_of(sum) != 0)
		failed = infinity_of(a) == -infinity_of(b);
	else if (a != NULL)
		failed = pg_add_s32_overflow(a->month, b->month, &sum->month) ||
				 pg_add_s32_overflow(a->day, b->day, &sum->day) ||
				 pg_add_s64_overflow(a->time, b->time, &sum->time) ||
				 infinity_of(sum) != 0;

	if (failed)
		set_overflow(total, NULL);
	else
		set_value(total, IntervalPGetDatum(sum));
}

static void
add(const FormData_pg_attribute *column, DynTotal *total, Datum operand)
{
	if (DynIsIntegerType(column->atttypid))
		add_integer(total, DatumGetInt64(operand), column->attlen);
	else if (column->atttypid == NUMERICOID)
		add_numeric(total, DatumGetNumeric(operand), column->atttypmod);
	else if (column->atttypid == INTERVALOID)
		add_interval(total, DatumGetIntervalP(operand));
	else
		add_float(total, operand, column->atttypid == FLOAT4OID);
}

static void
add_dictionary(DynTotal *total, Datum operand)
{
	Jsonb *sum = DynDictSum(total->isnull ? NULL : DatumGetJsonbP(total->value),
							DatumGetJsonbP(operand));

	if (sum == NULL)
		set_overflow(total, NULL);
	else
		set_value(total, JsonbPGetDatum(sum));
}

static int
compare_values(const FormData_pg_attribute *column, Datum a, Datum b)
{
	TypeCacheEntry *type = lookup_type_cache(column->atttypid, TYPECACHE_CMP_PROC_FINFO);

	return DatumGetInt32(
		FunctionCall2Coll(&type->cmp_proc_finfo, column->attcollation, a, b));
}

void
DynApplyStep(const FormData_pg_attribute *column, const DynStep *step, DynTotal *total)
{
	bool is_unset = total->isnull && !total->has_overflowed;

	switch (step->action)
	{
		case DYN_ACTION_SET:
			set_value(total, step->operand);
			break;
		case DYN_ACTION_SET_NULL:
			*total = (DynTotal){.isnull = true};
			break;
		case DYN_ACTION_ADD:
		case DYN_ACTION_ADD_TO_ZERO:
			if (!total->isnull || total->exact != NULL ||
				(is_unset && step->action == DYN_ACTION_ADD_TO_ZERO))
				add(column, total, step->operand);
			break;
		case DYN_ACTION_MIN:
			if (is_unset || (!total->isnull &&
							 compare_values(column, step->operand, total->value) < 0))
				set_value(total, step->operand);
			break;
		case DYN_ACTION_MAX:
			if (is_unset || (!total->isnull &&
							 compare_values(column, step->operand, total->value) > 0))
				set_value(total, step->operand);
			break;
		case DYN_ACTION_FIRST:
			if (is_unset)
				set_value(total, step->operand);
			break;
		case DYN_ACTION_DICT_SUM:
			if (!total->has_overflowed)
				add_dictionary(total, step->operand);
			break;
	}
}

bool
DynCombineSteps(const FormData_pg_attribute *column, DynStep *step, const DynStep *next)
{
	FormData_pg_attribute operand = *column;
	DynTotal total = {.value = step->operand};

	if (step->action != next->action)
		return false;

	operand.atttypmod = -1;
	operand.atttypid = DynOperandType(step->action, column->atttypid);
	if (operand.atttypid == INT8OID)
		operand.attlen = sizeof(int64);
	DynApplyStep(&operand, next, &total);
	if (!total.has_overflowed)
		step->operand = total.value;
	return !total.has_overflowed;
}
