/*
 * farm_hash.c
 *	  dyntable.farm_hash, which gives the same bits as YTsaurus's function of that name.
 *
 * Keys are computed with it, so no result may ever change.
 */
#include "postgres.h"

#include "fmgr.h"

PG_FUNCTION_INFO_V1(dyntable_farm_hash);

#ifdef DYN_HAVE_FARMHASH

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "src/admin/fingerprint.h"
#include "src/runtime/compat.h"

#define MULTIPLIER UINT64CONST(0x9ddfea08eb382d69)
#define SEED UINT64CONST(0xdeadc0de)

static uint64
fingerprint_bits(uint64 bits)
{
	bits *= MULTIPLIER;
	bits = (bits ^ (bits >> 44)) * MULTIPLIER;
	return (bits ^ (bits >> 41)) * MULTIPLIER;
}

static uint64
fingerprint_pair(uint64 first, uint64 second)
{
	uint64 mixed = (first ^ second) * MULTIPLIER;

	return fingerprint_bits(second ^ mixed ^ (mixed >> 47));
}

static uint64
fingerprint_double(double value)
{
	uint64 bits;

	memcpy(&bits, &value, sizeof(bits));
	return fingerprint_bits(bits);
}

static uint64
fingerprint_string(Datum value, bool is_padded)
{
	text *string = DatumGetTextPP(value);
	int size = (int) VARSIZE_ANY_EXHDR(string);

	return DynFingerprintBytes(
		VARDATA_ANY(string), is_padded ? bpchartruelen(VARDATA_ANY(string), size) : size);
}

static uint64
fingerprint_value(Datum value, Oid type)
{
	switch (type)
	{
		case BOOLOID:
			return fingerprint_bits(DatumGetBool(value));
		case INT2OID:
			return fingerprint_bits((uint64) (int64) DatumGetInt16(value));
		case INT4OID:
			return fingerprint_bits((uint64) (int64) DatumGetInt32(value));
		case INT8OID:
			return fingerprint_bits((uint64) DatumGetInt64(value));
		case FLOAT4OID:
			return fingerprint_double(DatumGetFloat4(value));
		case FLOAT8OID:
			return fingerprint_double(DatumGetFloat8(value));
		case TEXTOID:
		case VARCHAROID:
		case BYTEAOID:
		case BPCHAROID:
			return fingerprint_string(value, type == BPCHAROID);
		case NAMEOID:
			return DynFingerprintBytes(NameStr(*DatumGetName(value)),
									   strlen(NameStr(*DatumGetName(value))));
		case UUIDOID:
			return DynFingerprintBytes((const char *) DatumGetUUIDP(value)->data,
									   UUID_LEN);
		default:
			break;
	}
	if (getBaseType(type) == type)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("dyntable.farm_hash does not take type %s", format_type_be(type)),
				errhint("Convert the value to bigint, double precision, text or bytea."));
	return fingerprint_value(value, getBaseType(type));
}

Datum
dyntable_farm_hash(PG_FUNCTION_ARGS)
{
	Datum *values;
	Oid *types;
	bool *isnull;
	int count = extract_variadic_args(fcinfo, 0, true, &values, &types, &isnull);
	uint64 hash = SEED;

	/* VARIADIC with a null array */
	if (count < 0)
		PG_RETURN_NULL();
	for (int i = 0; i < count; i++)
		hash = fingerprint_pair(hash,
								isnull[i] ? 0 : fingerprint_value(values[i], types[i]));
	PG_RETURN_INT64((int64) (hash ^ (uint64) count));
}

#else

Datum
dyntable_farm_hash(PG_FUNCTION_ARGS)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("dyntable.farm_hash is not supported by this build"),
		errhint(
			"Install the packages libfarmhash-dev and g++, then run \"make clean\" and build dyntable_fdw again."));
}

#endif
