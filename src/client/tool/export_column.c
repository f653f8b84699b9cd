/*
 * export_column.c
 *	  Turns one column's values, in COPY's binary format, into Arrow arrays.
 */
#include "postgres_fe.h"

#include "catalog/pg_type_d.h"
#include "datatype/timestamp.h"
#include "lib/stringinfo.h"
#include "port/pg_bswap.h"

#include "src/client/tool/export_column.h"
#include "src/client/tool/export_nodes.h"

#define INITIAL_CAPACITY 64 /* values; a multiple of 8 */
#define EPOCH_DAYS (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE)
#define UUID_BYTES 16

/* Arrow reads ORC's timestamps as 64 bits of nanoseconds. */
#define MAX_ORC_MICROSECONDS (PG_INT64_MAX / 1000000000 * USECS_PER_SEC)

#define MAX_DECIMAL_DIGITS 38
#define NUMERIC_GROUP_DIGITS 4
#define NUMERIC_SIGN_POSITIVE 0x0000
#define NUMERIC_SIGN_NEGATIVE 0x4000

typedef enum Encoding
{
	ENCODE_BOOLEAN,
	ENCODE_16_BITS,
	ENCODE_32_BITS,
	ENCODE_64_BITS,
	ENCODE_DATE,
	ENCODE_TIME,
	ENCODE_TIMESTAMP,
	ENCODE_DECIMAL,
	ENCODE_UUID,
	ENCODE_BYTES,
	ENCODE_LIST
} Encoding;

typedef struct FileType
{
	Oid type;
	Encoding encoding;
	const char *arrow_format;
	int width; /* of a value, or of the offset of its end */
	bool is_cast_to_text;
	bool is_parquet_only;
	const char *extension; /* Arrow's name for Parquet's logical type */
} FileType;

struct ColumnBuilder
{
	const char *name;
	FileType type;
	FileFormat format;
	int precision;
	int scale;
	ColumnBuilder *element;

	int64 count;
	int64 null_count;
	int64 capacity;
	uint8 *validity;
	char *values; /* or offsets, of which there is one more */
	char *bytes;
	size_t byte_count;
	size_t byte_capacity;
};

static const FileType file_types[] = {
	{.type = BOOLOID, ENCODE_BOOLEAN, "b", 1},
	{.type = INT2OID, ENCODE_16_BITS, "s", 2},
	{.type = INT4OID, ENCODE_32_BITS, "i", 4},
	{.type = INT8OID, ENCODE_64_BITS, "l", 8},
	{.type = FLOAT4OID, ENCODE_32_BITS, "f", 4},
	{.type = FLOAT8OID, ENCODE_64_BITS, "g", 8},
	{.type = DATEOID, ENCODE_DATE, "tdD", 4},
	{.type = TIMEOID, ENCODE_TIME, "ttu", 8, .is_parquet_only = true},
	{.type = TIMESTAMPOID, ENCODE_TIMESTAMP, "tsu:", 8},
	{.type = TIMESTAMPTZOID, ENCODE_TIMESTAMP, "tsu:UTC", 8},
	{.type = BYTEAOID, ENCODE_BYTES, "z", 4},
	{.type = TEXTOID, ENCODE_BYTES, "u", 4},
	{.type = BPCHAROID, ENCODE_BYTES, "u", 4}, /* a cast would drop the padding */
	{.type = UUIDOID, ENCODE_UUID, "w:16", UUID_BYTES, false, true, "arrow.uuid"},
	{.type = JSONOID, ENCODE_BYTES, "u", 4, true, true, "arrow.json"},
	{.type = JSONBOID, ENCODE_BYTES, "u", 4, true, true, "arrow.json"},
};
static const FileType text_type = {.encoding = ENCODE_BYTES, "u", 4, true};
static const FileType list_type = {.encoding = ENCODE_LIST, "+l", 4};
static const FileType decimal_type = {.encoding = ENCODE_DECIMAL,
									  .width = sizeof(int128)};

static int128 powers_of_ten[MAX_DECIMAL_DIGITS + 1];

static void
allocate_buffers(ColumnBuilder *builder)
{
	builder->count = builder->null_count = 0;
	builder->validity = pg_malloc(builder->capacity / 8);
	builder->values = pg_malloc((builder->capacity + 1) * builder->type.width);
	memset(builder->values, 0, builder->type.width);
	builder->byte_count = 0;
	if (builder->type.encoding == ENCODE_BYTES)
		builder->bytes = pg_malloc(builder->byte_capacity);
}

static ColumnBuilder *
make_builder(const char *name, const FileType *type, FileFormat format)
{
	ColumnBuilder *builder = pg_malloc0(sizeof(ColumnBuilder));

	builder->name = name;
	builder->type = *type;
	builder->format = format;
	builder->capacity = INITIAL_CAPACITY;
	allocate_buffers(builder);
	return builder;
}

/* Text unless every value of the type fits a decimal. */
static ColumnBuilder *
make_numeric_builder(const char *name, int32 typmod, FileFormat format)
{
	int precision = (typmod - VARHDRSZ) >> 16;
	int scale = (typmod - VARHDRSZ) & 0xFFFF; /* a negative one comes out above 1000 */
	ColumnBuilder *builder;

	if (typmod < 0 || precision > MAX_DECIMAL_DIGITS || scale > precision)
		return make_builder(name, &text_type, format);

	for (int i = 0; i <= MAX_DECIMAL_DIGITS; i++)
		powers_of_ten[i] = i == 0 ? 1 : powers_of_ten[i - 1] * 10;
	builder = make_builder(name, &decimal_type, format);
	builder->type.arrow_format = psprintf("d:%d,%d", precision, scale);
	builder->precision = precision;
	builder->scale = scale;
	return builder;
}

static ColumnBuilder *
make_scalar_builder(const char *name, const SourceColumn *column, FileFormat format)
{
	if (column->type == NUMERICOID)
		return make_numeric_builder(name, column->typmod, format);
	for (const FileType *type = file_types; type < file_types + lengthof(file_types);
		 type++)
	{
		if (type->type == column->type &&
			(format == FORMAT_PARQUET || !type->is_parquet_only))
			return make_builder(name, type, format);
	}
	return make_builder(name, &text_type, format);
}

ColumnBuilder *
MakeColumnBuilder(SourceColumn *column, FileFormat format, bool as_text)
{
	ColumnBuilder *builder;

	if (as_text)
		builder = make_builder(column->name, &text_type, format);
	else if (!column->is_array)
		builder = make_scalar_builder(column->name, column, format);
	else
	{
		builder = make_builder(column->name, &list_type, format);
		builder->element = make_scalar_builder("element", column, format);
		if (builder->element->type.is_cast_to_text)
			column->cast = "::pg_catalog.text[]";
	}
	if (builder->type.is_cast_to_text)
		column->cast = "::pg_catalog.text";
	return builder;
}

static void
append_counted(StringInfo out, const char *text)
{
	int32 length = strlen(text);

	appendBinaryStringInfo(out, (const char *) &length, sizeof(length));
	appendStringInfoString(out, text);
}

/* A field's metadata is a count of pairs, then each key and value after its length. */
static const char *
extension_metadata(const char *extension)
{
	int32 pair_count = 1;
	StringInfoData metadata;

	initStringInfo(&metadata);
	appendBinaryStringInfo(&metadata, (const char *) &pair_count, sizeof(pair_count));
	append_counted(&metadata, "ARROW:extension:name");
	append_counted(&metadata, extension);
	return metadata.data;
}

void
DescribeColumn(const ColumnBuilder *builder, struct ArrowSchema *schema)
{
	InitSchemaNode(schema, builder->type.arrow_format, builder->name,
				   builder->element ? 1 : 0);
	if (builder->type.extension)
		schema->metadata = extension_metadata(builder->type.extension);
	if (builder->element)
		DescribeColumn(builder->element, schema->children[0]);
}

void
TakeColumn(ColumnBuilder *builder, struct ArrowArray *array)
{
	InitArrayNode(array, builder->count, builder->bytes ? 3 : 2,
				  builder->element ? 1 : 0);
	array->null_count = builder->null_count;
	array->buffers[0] = builder->validity;
	array->buffers[1] = builder->values;
	if (builder->bytes)
		array->buffers[2] = builder->bytes;
	if (builder->element)
		TakeColumn(builder->element, array->children[0]);

	/* The next batch is likely to be as large, but one huge value must not set the size.
	 */
	builder->capacity = TYPEALIGN(INITIAL_CAPACITY, builder->count + 1);
	builder->byte_capacity = builder->byte_count + builder->byte_count / 8;
	allocate_buffers(builder);
}

static inline uint16
read_16(const char *data)
{
	uint16 value;

	memcpy(&value, data, sizeof(value));
	return pg_ntoh16(value);
}

static inline int32
read_32(const char *data)
{
	uint32 value;

	memcpy(&value, data, sizeof(value));
	return (int32) pg_ntoh32(value);
}

static inline int64
read_64(const char *data)
{
	uint64 value;

	memcpy(&value, data, sizeof(value));
	return (int64) pg_ntoh64(value);
}

/* Bits are set in order, so the first of a byte clears the others. */
static inline void
append_bit(uint8 *bits, uint64 index, bool value)
{
	bits[index / 8] = (index % 8 == 0 ? 0 : bits[index / 8]) | value << (index % 8);
}

static const char *
decode_date(const char *data, int32 *days)
{
	int32 date = read_32(data);

	if (date == PG_INT32_MIN || date == PG_INT32_MAX)
		return "The format has no infinite dates.";
	*days = date + EPOCH_DAYS;
	return NULL;
}

static const char *
decode_timestamp(const char *data, FileFormat format, int64 *microseconds)
{
	int64 timestamp = read_64(data);

	if (TIMESTAMP_NOT_FINITE(timestamp))
		return "The format has no infinite timestamps.";
	if (timestamp > PG_INT64_MAX - EPOCH_DAYS * USECS_PER_DAY)
		return "The format's timestamps end in January 294247.";
	*microseconds = timestamp + EPOCH_DAYS * USECS_PER_DAY;
	if (format == FORMAT_ORC &&
		(*microseconds > MAX_ORC_MICROSECONDS || *microseconds < -MAX_ORC_MICROSECONDS))
		return "Timestamps in ORC run from September 1677 to April 2262.";
	return NULL;
}

/* The value is a count of groups of digits, the first one's weight, a sign and a scale.
 */
static const char *
decode_decimal(const ColumnBuilder *builder, const char *data, int128 *result)
{
	int group_count = read_16(data);
	int exponent = (int16) read_16(data + 2) * NUMERIC_GROUP_DIGITS + builder->scale;
	uint16 sign = read_16(data + 4);
	int128 value = 0;

	if (sign != NUMERIC_SIGN_POSITIVE && sign != NUMERIC_SIGN_NEGATIVE)
		return "The format's decimals have no NaN or infinity.";
	for (int i = 0; i < group_count; i++, exponent -= NUMERIC_GROUP_DIGITS)
	{
		int group = read_16(data + 8 + 2 * i);
		int room = builder->precision - exponent;

		/* Nothing enforces the declared type of another wrapper's foreign table. */
		if (room <= 0 || (room < NUMERIC_GROUP_DIGITS && group >= powers_of_ten[room]) ||
			exponent <= -NUMERIC_GROUP_DIGITS ||
			(exponent < 0 && group % (int) powers_of_ten[-exponent] != 0))
			return "The value has more digits than the column's type allows.";
		value += exponent >= 0 ? group * powers_of_ten[exponent]
							   : group / (int) powers_of_ten[-exponent];
	}
	*result = sign == NUMERIC_SIGN_NEGATIVE ? -value : value;
	return NULL;
}

static inline void
append_bytes(ColumnBuilder *builder, const char *data, size_t length)
{
	if (builder->byte_count + length > builder->byte_capacity)
	{
		builder->byte_capacity = 2 * builder->byte_count + length;
		builder->bytes = pg_realloc(builder->bytes, builder->byte_capacity);
	}
	memcpy(builder->bytes + builder->byte_count, data, length);
	builder->byte_count += length;
}

/* After the dimensions' count, flags and a type, each has its length and lower bound. */
static const char *
append_elements(ColumnBuilder *element, const char *data)
{
	int32 dimensions = read_32(data);
	const char *cursor = data + 20;
	const char *problem = NULL;

	if (dimensions == 0)
		return NULL;
	if (dimensions > 1)
		return "The array has several dimensions, and a list has one.";
	if (read_32(data + 16) != 1)
		return "The array's lower bound is not 1, and a list has none.";
	for (int32 left = read_32(data + 12); left > 0 && problem == NULL; left--)
		problem = AppendValue(element, &cursor);
	return problem;
}

static inline const char *
store_value(ColumnBuilder *builder, int64 index, const char *data, int32 length)
{
	void *slot = builder->values + index * builder->type.width;
	const char *problem = NULL;

	switch (builder->type.encoding)
	{
		case ENCODE_BOOLEAN:
			append_bit((uint8 *) builder->values, index, *data != 0);
			break;
		case ENCODE_16_BITS:
			*(uint16 *) slot = read_16(data);
			break;
		case ENCODE_32_BITS:
			*(int32 *) slot = read_32(data);
			break;
		case ENCODE_64_BITS:
			*(int64 *) slot = read_64(data);
			break;
		case ENCODE_DATE:
			return decode_date(data, slot);
		case ENCODE_TIME:
			*(int64 *) slot = read_64(data);
			return *(int64 *) slot < USECS_PER_DAY ? NULL
												   : "The format has no time 24:00.";
		case ENCODE_TIMESTAMP:
			return decode_timestamp(data, builder->format, slot);
		case ENCODE_DECIMAL:
			return decode_decimal(builder, data, slot);
		case ENCODE_UUID:
			memcpy(slot, data, UUID_BYTES);
			break;
		case ENCODE_BYTES:
			append_bytes(builder, data, length);
			((int32 *) slot)[1] = builder->byte_count;
			break;
		case ENCODE_LIST:
			problem = append_elements(builder->element, data);
			((int32 *) slot)[1] = builder->element->count;
			break;
	}
	return problem;
}

const char *
AppendValue(ColumnBuilder *builder, const char **cursor)
{
	/* In every encoding these are a valid value, which stands under a null. */
	static const char zeroes[2 * UUID_BYTES];
	int32 length = read_32(*cursor);
	const char *data = *cursor + sizeof(int32);
	int64 index = builder->count++;

	if (index == builder->capacity)
	{
		builder->capacity *= 2;
		builder->validity = pg_realloc(builder->validity, builder->capacity / 8);
		builder->values =
			pg_realloc(builder->values, (builder->capacity + 1) * builder->type.width);
	}
	append_bit(builder->validity, index, length >= 0);
	*cursor = data + Max(length, 0);
	builder->null_count += length < 0;
	return store_value(builder, index, length < 0 ? zeroes : data, Max(length, 0));
}
