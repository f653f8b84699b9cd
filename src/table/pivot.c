/*
 * pivot.c
 *	  Pivots, which are the first columns of a key, as JSON arrays.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "src/table/key.h"
#include "src/table/pivot.h"

#define SHAPE_HINT                                                                       \
	"Give each pivot as an array of the first key columns, as in [[100], [200, \"x\"]]."

typedef struct Place
{
	const DynSchema *schema;
	int number;
} Place;

static void
describe_place(void *arg)
{
	const Place *place = arg;

	errcontext("pivot %d of dynamic table \"%s\"", place->number,
			   place->schema->table_name);
}

/*
 * JSON has numbers, though neither NaN nor infinities. A string may stand for any
 * type.
 */
static bool
is_number(Oid type)
{
	return TypeCategory(type) == TYPCATEGORY_NUMERIC && type != MONEYOID;
}

static Datum
parse_value(const DynSchema *schema, const DynKeyColumn *column, const JsonbValue *value)
{
	char *text = NULL;
	Oid function;
	Oid parameter;

	if (value->type == jbvString)
		text = pnstrdup(value->val.string.val, value->val.string.len);
	else if (value->type == jbvNumeric && is_number(column->type))
		text = DatumGetCString(
			DirectFunctionCall1(numeric_out, NumericGetDatum(value->val.numeric)));
	else if (value->type == jbvBool && column->type == BOOLOID)
		return BoolGetDatum(value->val.boolean);
	else
		ereport(ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("key column \"%s\" takes a value of type %s, not a JSON %s",
						NameStr(TupleDescAttr(schema->desc, column->attnum - 1)->attname),
						format_type_be(column->type),
						JsonbTypeName(unconstify(JsonbValue *, value))),
				 errhint(SHAPE_HINT)));

	getTypeInputInfo(column->type, &function, &parameter);
	return OidInputFunctionCall(function, text, parameter, -1);
}

static DynSlice
parse_pivot(const DynSchema *schema, const JsonbValue *pivot)
{
	DynBuffer key;
	int count;

	if (pivot->type != jbvBinary || !JsonContainerIsArray(pivot->val.binary.data))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("a pivot must be an array"), errhint(SHAPE_HINT)));
	count = (int) JsonContainerSize(pivot->val.binary.data);
	if (count > schema->nkeys)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("the pivot has %d values, but the key has only %d", count,
							   schema->nkeys),
						errhint(SHAPE_HINT)));

	DynBufferInit(&key);
	for (int i = 0; i < count; i++)
		DynEncodeKeyColumn(
			&schema->keys[i],
			parse_value(schema, &schema->keys[i],
						getIthJsonbValueFromContainer(pivot->val.binary.data, i)),
			&key);
	if (key.size > DYN_MAX_KEY_SIZE)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("the pivot is longer than a key can be"),
						errhint("A prefix of its last value may do.")));
	return DynBufferSlice(&key);
}

int
DynParsePivots(const DynSchema *schema, Jsonb *array, DynSlice **pivots)
{
	Place place = {schema, 0};
	ErrorContextCallback context = {error_context_stack, describe_place, &place};
	int count = (int) JB_ROOT_COUNT(array);

	if (!JB_ROOT_IS_ARRAY(array) || JB_ROOT_IS_SCALAR(array))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("the pivot keys of dynamic table \"%s\" must be an array",
							   schema->table_name),
						errhint(SHAPE_HINT)));

	*pivots = palloc(count * sizeof(DynSlice));
	error_context_stack = &context;
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		place.number = i + 1;
		(*pivots)[i] =
			parse_pivot(schema, getIthJsonbValueFromContainer(&array->root, i));
	}
	error_context_stack = context.previous;
	return count;
}

static void
format_value(StringInfo json, Oid type, Datum value)
{
	const char *text;
	Oid function;
	bool is_varlena;

	getTypeOutputInfo(type, &function, &is_varlena);
	text = OidOutputFunctionCall(function, value);
	if (type == BOOLOID)
		appendStringInfoString(json, DatumGetBool(value) ? "true" : "false");
	else if (is_number(type) && isdigit((unsigned char) text[text[0] == '-']))
		appendStringInfoString(json, text);
	else
		escape_json(json, text);
}

char *
DynFormatPivot(const DynSchema *schema, DynSlice pivot)
{
	DynByteReader reader = DynMakeByteReader(pivot);
	StringInfoData json;

	initStringInfo(&json);
	appendStringInfoChar(&json, '[');
	for (int i = 0; i < schema->nkeys && DynBytesLeft(&reader) > 0; i++)
	{
		const DynKeyColumn *column = &schema->keys[i];
		Datum value = DynReadKeyColumn(column, &reader);

		/* The transaction that added an enum's label may have rolled back. */
		if (reader.failed ||
			(type_is_enum(column->type) && !SearchSysCacheExists1(ENUMOID, value)))
			break;
		if (i > 0)
			appendStringInfoString(&json, ", ");
		format_value(&json, column->type, value);
	}
	appendStringInfoChar(&json, ']');
	return json.data;
}

bool
DynIntegerKeyRange(const DynSchema *schema, int64 *min, int64 *max)
{
	Oid type = schema->keys[0].type;

	*max = PG_INT64_MAX;
	if (type != INT8OID)
		*max = type == INT2OID ? PG_INT16_MAX : PG_INT32_MAX;
	*min = -*max - 1;
	return DynIsIntegerType(type);
}

DynSlice *
DynUniformPivots(const DynSchema *schema, int64 min, int64 max, int parts)
{
	DynSlice *pivots = palloc(parts * sizeof(DynSlice));
	uint64 span = (uint64) max - (uint64) min;

	for (int i = 1; i < parts; i++)
	{
		/* (span + 1) * i / parts, which would overflow. */
		uint64 offset = span / parts * i + (span % parts + 1) * i / parts;
		DynBuffer key;

		DynBufferInit(&key);
		DynEncodeKeyColumn(
			&schema->keys[0],
			DynDatumOfBits((uint64) min + offset, get_typlen(schema->keys[0].type)),
			&key);
		pivots[i - 1] = DynBufferSlice(&key);
	}
	return pivots;
}
