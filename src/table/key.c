/*
 * key.c
 *	  Encodes each type for keys. docs/format-chunks.md has the byte tables.
 */
#include "postgres.h"

#include <math.h>
#include <sys/socket.h>

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/fmgrprotos.h"
#include "utils/inet.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "src/table/key.h"
#include "src/table/key_codec.h"

static const DynKeyCodec codecs[] = {
	{INT2OID, ENCODING_SIGNED, 2},
	{INT4OID, ENCODING_SIGNED, 4},
	{INT8OID, ENCODING_SIGNED, 8},
	{MONEYOID, ENCODING_SIGNED, 8},
	{DATEOID, ENCODING_SIGNED, 4},
	{TIMEOID, ENCODING_SIGNED, 8},
	{TIMESTAMPOID, ENCODING_SIGNED, 8},
	{TIMESTAMPTZOID, ENCODING_SIGNED, 8},
	{BOOLOID, ENCODING_UNSIGNED, 1},
	{CHAROID, ENCODING_UNSIGNED, 1},
	{OIDOID, ENCODING_UNSIGNED, 4},
	{ANYENUMOID, ENCODING_UNSIGNED, 4},
	{PG_LSNOID, ENCODING_UNSIGNED, 8},
	{XID8OID, ENCODING_UNSIGNED, 8},
	{UUIDOID, ENCODING_BYTES, UUID_LEN},
	{MACADDROID, ENCODING_BYTES, sizeof(macaddr)},
	{MACADDR8OID, ENCODING_BYTES, sizeof(macaddr8)},
	{TEXTOID, ENCODING_STRING, 0},
	{VARCHAROID, ENCODING_STRING, 0},
	{BYTEAOID, ENCODING_STRING, 0},
	{NAMEOID, ENCODING_NAME, 0},
	{BPCHAROID, ENCODING_BPCHAR, 0},
	{FLOAT4OID, ENCODING_FLOAT, 4},
	{FLOAT8OID, ENCODING_FLOAT, 8},
	{NUMERICOID, ENCODING_NUMERIC, 0},
	{INTERVALOID, ENCODING_INTERVAL, 16},
	{TIMETZOID, ENCODING_TIMETZ, 12},
	{INETOID, ENCODING_INET, 0},
	{CIDROID, ENCODING_INET, 0},
};

/* This is the test by which the server itself compares strings with memcmp. */
static bool
collation_is_byte_order(Oid collation)
{
#if PG_VERSION_NUM >= 180000
	return pg_newlocale_from_collation(collation)->collate_is_c;
#else
	return lc_collate_is_c(collation);
#endif
}

bool
DynChooseKeyCodec(DynKeyColumn *column)
{
	bool is_enum = type_is_enum(column->type);
	Oid type = is_enum ? ANYENUMOID : column->type;

	for (size_t i = 0; i < lengthof(codecs); i++)
	{
		if (codecs[i].type != type)
			continue;
		column->codec = &codecs[i];
		column->exact = codecs[i].encoding <= ENCODING_NAME;
		column->ordered = !is_enum && (!OidIsValid(column->collation) ||
									   collation_is_byte_order(column->collation));
		return true;
	}
	return false;
}

/* The low "width" bytes, most significant first. */
static inline void
put_unsigned(DynBuffer *key, uint64 value, int width)
{
	uint8 *target = DynBufferReserve(key, width);

	for (int i = width - 1; i >= 0; i--, value >>= BITS_PER_BYTE)
		target[i] = (uint8) value;
	key->size += width;
}

static inline void
put_signed(DynBuffer *key, int64 value, int width)
{
	put_unsigned(key, (uint64) value ^ sign_bit(width), width);
}

static inline int64
integer_of_datum(Datum value, int width)
{
	return width == sizeof(int64) ? DatumGetInt64(value) : (int64) value;
}

static void
put_string(DynBuffer *key, const char *data, size_t size)
{
	uint8 *target = DynBufferReserve(key, 2 * size + 1);

	for (size_t i = 0; i < size; i++)
	{
		uint8 byte = (uint8) data[i];

		if (unlikely(byte <= STRING_ESCAPE))
		{
			*target++ = STRING_ESCAPE;
			byte++;
		}
		*target++ = byte;
	}
	*target++ = STRING_END;
	key->size = target - key->data;
}

static void
put_float(DynBuffer *key, Datum value, int width)
{
	float8 number =
		width == sizeof(float4) ? DatumGetFloat4(value) : DatumGetFloat8(value);
	uint64 bits;

	if (isnan(number))
	{
		put_unsigned(key, PG_UINT64_MAX, width);
		return;
	}
	if (number == 0)
		bits = 0;
	else if (width == sizeof(float4))
	{
		float4 narrow = (float4) number;
		uint32 narrow_bits;

		memcpy(&narrow_bits, &narrow, sizeof(narrow_bits));
		bits = narrow_bits;
	}
	else
		memcpy(&bits, &number, sizeof(bits));
	put_unsigned(key, number < 0 ? ~bits : bits | sign_bit(width), width);
}

static NumericClass
classify_numeric(uint64 sign, bool has_digits)
{
	switch (sign)
	{
		case SENT_POSITIVE:
			return has_digits ? CLASS_POSITIVE : CLASS_ZERO;
		case SENT_NEGATIVE:
			return has_digits ? CLASS_NEGATIVE : CLASS_ZERO;
		case SENT_PLUS_INFINITY:
			return CLASS_PLUS_INFINITY;
		case SENT_MINUS_INFINITY:
			return CLASS_MINUS_INFINITY;
		default:
			return CLASS_NAN;
	}
}

/*
 * The server keeps no leading or trailing zero digits, so equal numerics differ
 * only in their display scale, which is left out.
 */
static void
put_numeric(DynBuffer *key, Datum value)
{
	bytea *sent = DatumGetByteaP(DirectFunctionCall1(numeric_send, value));
	const uint8 *fields = (const uint8 *) VARDATA(sent);
	size_t size = VARSIZE(sent) - VARHDRSZ;
	NumericClass class = classify_numeric(load_unsigned(fields + SENT_SIGN_OFFSET, 2),
										  size > SENT_DIGITS_OFFSET);

	DynPutByte(key, class);
	if (class == CLASS_POSITIVE || class == CLASS_NEGATIVE)
	{
		uint64 invert = class == CLASS_NEGATIVE ? PG_UINT64_MAX : 0;
		uint64 weight = load_unsigned(fields + SENT_WEIGHT_OFFSET, 2);

		put_signed(key, (int64) (weight ^ invert), 2);
		for (size_t i = SENT_DIGITS_OFFSET; i < size; i += 2)
			put_unsigned(key, (load_unsigned(fields + i, 2) + DIGIT_BIAS) ^ invert, 2);
		put_unsigned(key, DIGITS_END ^ invert, 1);
	}
	pfree(sent);
}

/* Intervals compare by their length, at 30 days a month and 24 hours a day. */
static void
put_interval(DynBuffer *key, const Interval *interval)
{
	int64 days = (int64) interval->month * DAYS_PER_MONTH + interval->day +
				 interval->time / USECS_PER_DAY;
	int64 rest = interval->time % USECS_PER_DAY;

	if (rest < 0)
	{
		days--;
		rest += USECS_PER_DAY;
	}
	put_signed(key, days, sizeof(int64));
	put_unsigned(key, rest, sizeof(int64));
}

static void
put_timetz(DynBuffer *key, const TimeTzADT *time)
{
	put_signed(key, (int64) ((uint64) time->time + time->zone * USECS_PER_SEC),
			   sizeof(int64));
	put_signed(key, time->zone, sizeof(int32));
}

/* Addresses compare by family, network, mask length and then the whole address. */
static void
put_inet(DynBuffer *key, inet *address)
{
	int size = ip_addrsize(address);

	DynPutByte(key, size);
	for (int i = 0; i < size; i++)
	{
		int network_bits =
			Min(Max(ip_bits(address) - i * BITS_PER_BYTE, 0), BITS_PER_BYTE);

		DynPutByte(key, ip_addr(address)[i] & (0xFF00 >> network_bits));
	}
	DynPutByte(key, ip_bits(address));
	DynPutBytes(key, ip_addr(address), size);
}

static void
put_varlena(DynBuffer *key, Encoding encoding, Datum value)
{
	struct varlena *plain = PG_DETOAST_DATUM_PACKED(value);
	char *data = VARDATA_ANY(plain);
	int size = (int) VARSIZE_ANY_EXHDR(plain);

	if (encoding == ENCODING_INET)
		put_inet(key, (inet *) plain);
	else
		put_string(key, data,
				   encoding == ENCODING_BPCHAR ? bpchartruelen(data, size) : size);
	if ((Pointer) plain != DatumGetPointer(value))
		pfree(plain);
}

void
DynEncodeKeyColumn(const DynKeyColumn *column, Datum value, DynBuffer *key)
{
	int width = column->codec->width;

	switch (column->codec->encoding)
	{
		case ENCODING_SIGNED:
			put_signed(key, integer_of_datum(value, width), width);
			break;
		case ENCODING_UNSIGNED:
			put_unsigned(key, integer_of_datum(value, width), width);
			break;
		case ENCODING_BYTES:
			DynPutBytes(key, DatumGetPointer(value), width);
			break;
		case ENCODING_NAME:
			put_string(key, NameStr(*DatumGetName(value)),
					   strlen(NameStr(*DatumGetName(value))));
			break;
		case ENCODING_STRING:
		case ENCODING_BPCHAR:
		case ENCODING_INET:
			put_varlena(key, column->codec->encoding, value);
			break;
		case ENCODING_FLOAT:
			put_float(key, value, width);
			break;
		case ENCODING_NUMERIC:
			put_numeric(key, value);
			break;
		case ENCODING_INTERVAL:
			put_interval(key, DatumGetIntervalP(value));
			break;
		case ENCODING_TIMETZ:
			put_timetz(key, DatumGetTimeTzADTP(value));
			break;
	}
}

void
DynEncodeKey(const DynSchema *schema, const char *table_name, const Datum *values,
			 DynBuffer *key)
{
	key->size = 0;
	for (int i = 0; i < schema->nkeys; i++)
		DynEncodeKeyColumn(&schema->keys[i], values[schema->keys[i].attnum - 1], key);
	if (unlikely(key->size > DYN_MAX_KEY_SIZE))
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("key size %zu exceeds maximum %d for dynamic table \"%s\"",
							   key->size, DYN_MAX_KEY_SIZE, table_name),
						errhint("Consider a hash of the value as the key.")));
}
