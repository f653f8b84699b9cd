/*
 * key_decode.c
 *	  Reads values back from keys.
 */
#include "postgres.h"

#include <sys/socket.h>

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "libpq/pqformat.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/inet.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "src/table/key.h"
#include "src/table/key_codec.h"

#define IPV4_SIZE 4
#define IPV6_SIZE 16

/* A numeric's digit is four decimal digits, and its scale is stored in 14 bits. */
#define DECIMALS_PER_DIGIT 4
#define DIGIT_BASE 10000
#define MAX_NUMERIC_SCALE 0x3FFF

/* Returns a string's bytes, still escaped, and moves past its end. */
static DynSlice
get_string(DynByteReader *reader)
{
	size_t left = DynBytesLeft(reader);
	const uint8 *end = left > 0 ? memchr(reader->next, STRING_END, left) : NULL;
	DynSlice string =
		DynGetBytes(reader, end != NULL ? (size_t) (end - reader->next) : left);

	DynGetByte(reader);
	return string;
}

static DynSlice
get_numeric(DynByteReader *reader)
{
	const uint8 *start = reader->next;
	uint8 class = DynGetByte(reader);
	uint8 invert = class == CLASS_NEGATIVE ? PG_UINT8_MAX : 0;

	reader->failed |= class < CLASS_MINUS_INFINITY || class > CLASS_NAN;
	if (class == CLASS_POSITIVE || class == CLASS_NEGATIVE)
	{
		int digits = 0;
		uint8 high;

		DynGetBytes(reader, 2);
		for (; (high = DynGetByte(reader) ^ invert) != DIGITS_END && !reader->failed;
			 digits++)
		{
			int digit =
				(high << BITS_PER_BYTE | (DynGetByte(reader) ^ invert)) - DIGIT_BIAS;

			reader->failed |= digit >= DIGIT_BASE || (digit == 0 && digits == 0);
		}
		reader->failed |= digits == 0;
	}
	return DynMakeSlice(start, reader->next - start);
}

/* Returns the mask length and the address. */
static DynSlice
get_inet(DynByteReader *reader)
{
	uint8 size = DynGetByte(reader);
	DynSlice bytes;

	DynGetBytes(reader, size);
	bytes = DynGetBytes(reader, 1 + size);
	if (reader->failed || (size != IPV4_SIZE && size != IPV6_SIZE) ||
		bytes.data[0] > size * BITS_PER_BYTE)
		reader->failed = true;
	return bytes;
}

/* Moves past one column, and returns the bytes to decode. */
static inline DynSlice
get_column(DynByteReader *reader, const DynKeyCodec *codec)
{
	if (codec->width > 0)
		return DynGetBytes(reader, codec->width);
	if (codec->encoding == ENCODING_INET)
		return get_inet(reader);
	if (codec->encoding == ENCODING_NUMERIC)
		return get_numeric(reader);
	return get_string(reader);
}

/* Returns the number of bytes written, at most string.size. */
static size_t
unescape_string(DynSlice string, char *target)
{
	size_t size = 0;

	for (size_t i = 0; i < string.size; i++)
	{
		uint8 byte = string.data[i];

		if (unlikely(byte == STRING_ESCAPE) && i + 1 < string.size)
			byte = string.data[++i] - 1;
		target[size++] = (char) byte;
	}
	return size;
}

/* The result is not sign-extended past "width" bytes. */
static inline uint64
load_signed(const uint8 *source, int width)
{
	return load_unsigned(source, width) ^ sign_bit(width);
}

static Datum
decode_float(const uint8 *source, int width)
{
	uint64 stored = load_unsigned(source, width);
	uint64 bits = (stored & sign_bit(width)) ? stored ^ sign_bit(width) : ~stored;

	/* The datum of a float is that of the integer with the same bits. */
	return DynDatumOfBits(bits, width);
}

static Datum
decode_numeric(DynSlice bytes)
{
	static const uint16 signs[] = {
		[CLASS_MINUS_INFINITY] = SENT_MINUS_INFINITY,
		[CLASS_NEGATIVE] = SENT_NEGATIVE,
		[CLASS_ZERO] = SENT_POSITIVE,
		[CLASS_POSITIVE] = SENT_POSITIVE,
		[CLASS_PLUS_INFINITY] = SENT_PLUS_INFINITY,
		[CLASS_NAN] = SENT_NAN,
	};
	uint8 class = bytes.data[0];
	uint64 invert = class == CLASS_NEGATIVE ? PG_UINT64_MAX : 0;
	int digits = 0;
	int16 weight = 0;
	int scale;
	StringInfoData sent;

	if (bytes.size > 1)
	{
		weight = (int16) (load_signed(bytes.data + 1, 2) ^ invert);
		digits = (int) (bytes.size - 4) / 2;
	}
	scale = Max(digits - weight - 1, 0) * DECIMALS_PER_DIGIT;

	initStringInfo(&sent);
	pq_sendint16(&sent, digits);
	pq_sendint16(&sent, weight);
	pq_sendint16(&sent, signs[class]);
	pq_sendint16(&sent, Min(scale, MAX_NUMERIC_SCALE));
	for (const uint8 *digit = bytes.data + 3; digits > 0; digits--, digit += 2)
		pq_sendint16(&sent, (load_unsigned(digit, 2) ^ invert) - DIGIT_BIAS);
	return DirectFunctionCall1(numeric_trim_scale,
							   DirectFunctionCall3(numeric_recv, PointerGetDatum(&sent),
												   ObjectIdGetDatum(InvalidOid),
												   Int32GetDatum(-1)));
}

static int32
clamp_to_int32(int64 value)
{
	return (int32) Max(Min(value, PG_INT32_MAX), PG_INT32_MIN);
}

/* Days that do not fit go to months, and then to the time. */
static Datum
decode_interval(const uint8 *source)
{
	Interval *interval = palloc(sizeof(Interval));
	int64 days = (int64) load_signed(source, sizeof(int64));

	interval->day = clamp_to_int32(days);
	days -= interval->day;
	interval->month = clamp_to_int32(days / DAYS_PER_MONTH);
	days -= (int64) interval->month * DAYS_PER_MONTH;
	interval->time = (int64) ((uint64) days * USECS_PER_DAY +
							  load_unsigned(source + sizeof(int64), sizeof(int64)));
	return IntervalPGetDatum(interval);
}

static Datum
decode_timetz(const uint8 *source)
{
	TimeTzADT *time = palloc(sizeof(TimeTzADT));

	time->zone = (int32) load_signed(source + sizeof(int64), sizeof(int32));
	time->time =
		(int64) (load_signed(source, sizeof(int64)) - time->zone * USECS_PER_SEC);
	return TimeTzADTPGetDatum(time);
}

static Datum
decode_inet(DynSlice bytes)
{
	inet *address = palloc0(sizeof(inet));

	ip_family(address) = bytes.size - 1 == IPV4_SIZE ? PGSQL_AF_INET : PGSQL_AF_INET6;
	ip_bits(address) = bytes.data[0];
	memcpy(ip_addr(address), bytes.data + 1, bytes.size - 1);
	SET_INET_VARSIZE(address);
	return InetPGetDatum(address);
}

static Datum
decode_column(const DynKeyCodec *codec, DynSlice bytes)
{
	char *copy;

	switch (codec->encoding)
	{
		case ENCODING_SIGNED:
			return DynDatumOfBits(load_signed(bytes.data, codec->width), codec->width);
		case ENCODING_UNSIGNED:
			return DynDatumOfBits(load_unsigned(bytes.data, codec->width), codec->width);
		case ENCODING_BYTES:
			return PointerGetDatum(memcpy(palloc(bytes.size), bytes.data, bytes.size));
		case ENCODING_STRING:
		case ENCODING_BPCHAR:
			copy = palloc(VARHDRSZ + bytes.size);
			SET_VARSIZE(copy, VARHDRSZ + unescape_string(bytes, copy + VARHDRSZ));
			return PointerGetDatum(copy);
		case ENCODING_NAME:
			copy = palloc0(NAMEDATALEN + bytes.size);
			unescape_string(bytes, copy);
			copy[NAMEDATALEN - 1] = '\0';
			return PointerGetDatum(copy);
		case ENCODING_FLOAT:
			return decode_float(bytes.data, codec->width);
		case ENCODING_NUMERIC:
			return decode_numeric(bytes);
		case ENCODING_INTERVAL:
			return decode_interval(bytes.data);
		case ENCODING_TIMETZ:
			return decode_timetz(bytes.data);
		case ENCODING_INET:
			return decode_inet(bytes);
	}
	pg_unreachable();
}

bool
DynDecodeKey(const DynSchema *schema, DynSlice key, int natts, Datum *values,
			 bool *isnull)
{
	DynByteReader reader = DynMakeByteReader(key);

	for (int i = 0; i < schema->nkeys; i++)
	{
		const DynKeyColumn *column = &schema->keys[i];
		DynSlice bytes = get_column(&reader, column->codec);

		if (unlikely(reader.failed))
			return false;
		if (column->exact && column->attnum <= natts)
		{
			values[column->attnum - 1] = decode_column(column->codec, bytes);
			isnull[column->attnum - 1] = false;
		}
	}
	return true;
}

bool
DynDecodeKeyColumn(const DynSchema *schema, DynSlice key, AttrNumber attnum, Datum *value)
{
	DynByteReader reader = DynMakeByteReader(key);

	for (int i = 0; i < schema->nkeys; i++)
	{
		DynSlice bytes = get_column(&reader, schema->keys[i].codec);

		if (!reader.failed && schema->keys[i].attnum == attnum)
		{
			*value = decode_column(schema->keys[i].codec, bytes);
			return true;
		}
	}
	return false;
}

Datum
DynReadKeyColumn(const DynKeyColumn *column, DynByteReader *reader)
{
	DynSlice bytes = get_column(reader, column->codec);

	return reader->failed ? (Datum) 0 : decode_column(column->codec, bytes);
}

static void
describe_column(StringInfo text, const DynKeyColumn *column, Datum value)
{
	Oid function;
	bool is_varlena;

	/* The transaction that added an enum's label may have rolled back. */
	if (column->codec->type == ANYENUMOID && !SearchSysCacheExists1(ENUMOID, value))
	{
		appendStringInfo(text, "%u", DatumGetObjectId(value));
		return;
	}
	getTypeOutputInfo(column->type, &function, &is_varlena);
	if (TypeCategory(column->type) == TYPCATEGORY_NUMERIC)
		appendStringInfoString(text, OidOutputFunctionCall(function, value));
	else
		escape_json(text, OidOutputFunctionCall(function, value));
}

static bool
is_whole_key(const DynSchema *schema, DynSlice key)
{
	DynByteReader reader = DynMakeByteReader(key);

	for (int i = 0; i < schema->nkeys; i++)
		get_column(&reader, schema->keys[i].codec);
	return !reader.failed && DynBytesLeft(&reader) == 0;
}

char *
DynDescribeKey(const DynSchema *schema, DynSlice key)
{
	DynByteReader reader = DynMakeByteReader(key);
	StringInfoData text;

	initStringInfo(&text);
	if (!is_whole_key(schema, key))
	{
		appendStringInfoString(&text, "\\x");
		for (size_t i = 0; i < key.size; i++)
			appendStringInfo(&text, "%02x", key.data[i]);
		return text.data;
	}

	appendStringInfoChar(&text, '(');
	for (int i = 0; i < schema->nkeys; i++)
	{
		const DynKeyColumn *column = &schema->keys[i];

		if (i > 0)
			appendStringInfoString(&text, ", ");
		describe_column(&text, column, DynReadKeyColumn(column, &reader));
	}
	appendStringInfoChar(&text, ')');
	return text.data;
}
