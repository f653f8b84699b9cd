/*
 * dict_sum.c
 *	  Adds up nested jsonb objects whose leaves are numbers.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/numeric.h"

#include "src/table/dict_sum.h"

/* So that a worker cannot run out of stack. */
#define MAX_DEPTH 64

PG_FUNCTION_INFO_V1(dyntable_dict_sum);

static bool add_objects(JsonbContainer *a, JsonbContainer *b, int depth, JsonbValue *sum);

static bool
is_object(const JsonbValue *value)
{
	return value->type == jbvBinary && JsonContainerIsObject(value->val.binary.data);
}

static bool
is_empty(const JsonbValue *value)
{
	if (value->type == jbvObject)
		return value->val.object.nPairs == 0;
	return DatumGetBool(DirectFunctionCall2(numeric_eq,
											NumericGetDatum(value->val.numeric),
											NumericGetDatum(int64_to_numeric(0))));
}

/* "b" may be NULL. */
static bool
add_values(const JsonbValue *a, const JsonbValue *b, int depth, JsonbValue *sum)
{
	bool failed = false;

	if (is_object(a) && (b == NULL || is_object(b)))
		return add_objects(a->val.binary.data, b != NULL ? b->val.binary.data : NULL,
						   depth + 1, sum);
	if (a->type != jbvNumeric || (b != NULL && b->type != jbvNumeric))
		return false;

	*sum = *a;
	if (b != NULL)
		sum->val.numeric = numeric_add_opt_error(a->val.numeric, b->val.numeric, &failed);
	return !failed;
}

/* Moves to an object's next pair. False at the end. */
static bool
next_pair(JsonbIterator **iterator, JsonbPair *pair)
{
	JsonbIteratorToken token = WJB_BEGIN_OBJECT;

	while (*iterator != NULL && token == WJB_BEGIN_OBJECT)
		token = JsonbIteratorNext(iterator, &pair->key, true);
	return token == WJB_KEY &&
		   JsonbIteratorNext(iterator, &pair->value, true) == WJB_VALUE;
}

/* The order in which jsonb keeps an object's keys. */
static int
compare_keys(const JsonbValue *a, const JsonbValue *b)
{
	if (a->val.string.len != b->val.string.len)
		return a->val.string.len < b->val.string.len ? -1 : 1;
	return memcmp(a->val.string.val, b->val.string.val, a->val.string.len);
}

static bool
add_objects(JsonbContainer *a, JsonbContainer *b, int depth, JsonbValue *sum)
{
	JsonbContainer *objects[] = {a, b};
	JsonbIterator *iterators[2] = {NULL, NULL};
	JsonbPair pairs[2];
	bool has_pair[2];
	size_t capacity = 0;

	for (int i = 0; i < 2; i++)
	{
		if (objects[i] != NULL)
		{
			if (depth > MAX_DEPTH || !JsonContainerIsObject(objects[i]))
				return false;
			iterators[i] = JsonbIteratorInit(objects[i]);
			capacity += JsonContainerSize(objects[i]);
		}
		has_pair[i] = next_pair(&iterators[i], &pairs[i]);
	}

	*sum = (JsonbValue){.type = jbvObject};
	sum->val.object.pairs = palloc0(capacity * sizeof(JsonbPair));
	while (has_pair[0] || has_pair[1])
	{
		JsonbPair *result = &sum->val.object.pairs[sum->val.object.nPairs];
		int order = has_pair[0] && has_pair[1]
						? compare_keys(&pairs[0].key, &pairs[1].key)
						: (int) has_pair[1] - (int) has_pair[0];
		const JsonbPair *first = &pairs[order > 0];

		CHECK_FOR_INTERRUPTS();
		result->key = first->key;
		if (!add_values(&first->value, order == 0 ? &pairs[1].value : NULL, depth,
						&result->value))
			return false;
		sum->val.object.nPairs += !is_empty(&result->value);
		if (order <= 0)
			has_pair[0] = next_pair(&iterators[0], &pairs[0]);
		if (order >= 0)
			has_pair[1] = next_pair(&iterators[1], &pairs[1]);
	}
	return true;
}

Jsonb *
DynDictSum(Jsonb *a, Jsonb *b)
{
	JsonbValue sum;

	if (!add_objects(a != NULL ? &a->root : NULL, b != NULL ? &b->root : NULL, 1, &sum))
		return NULL;
	if (a == NULL || b == NULL)
		return a != NULL ? a : b;
	return JsonbValueToJsonb(&sum);
}

Jsonb *
DynRequireDictSum(Jsonb *a, Jsonb *b)
{
	Jsonb *sum = DynDictSum(a, b);

	if (sum == NULL)
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg("dict_sum cannot add these values"),
			 errhint(
				 "Use objects, nested up to %d deep, whose leaves are numbers. A key must not be a number in one and an object in the other.",
				 MAX_DEPTH)));
	return sum;
}

Datum
dyntable_dict_sum(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0) && PG_ARGISNULL(1))
		PG_RETURN_NULL();
	PG_RETURN_JSONB_P(DynRequireDictSum(PG_ARGISNULL(0) ? NULL : PG_GETARG_JSONB_P(0),
										PG_ARGISNULL(1) ? NULL : PG_GETARG_JSONB_P(1)));
}
