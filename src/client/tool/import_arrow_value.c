/*
 * import_arrow_value.c
 *	  Spells any of Arrow's values for a column: nested ones as arrays or JSON.
 */
#include "postgres_fe.h"

#include "src/client/tool/import_arrow_scalar.h"
#include "src/client/tool/import_arrow_value.h"

#define MAX_INLINE_VIEW 12
#define UUID_BYTES 16

/* A value that is neither in a dictionary nor in a union. */
typedef struct Value
{
	const ArrowType *type; /* NULL for a null */
	int64 slot;
} Value;

static void append_json(Speller *speller, Value value);

static inline Value
value_at(const ArrowType *type, int64 index)
{
	for (;;)
	{
		const struct ArrowArray *array = type->array;
		int64 slot = array->offset + index;

		/* ORC's unions number their children from 0. */
		if (type->kind == KIND_UNION)
		{
			type = &type->children[SignedAt(array->buffers[0], 1, slot)];
			index = slot;
		}
		else if (type->kind == KIND_NULL ||
				 (array->buffers[0] && !BitAt(array->buffers[0], slot)))
			return (Value){NULL, 0};
		else if (type->kind == KIND_DICTIONARY)
		{
			index = UnsignedAt(array->buffers[1], type->width, slot);
			type = type->children;
		}
		else
			return (Value){type, slot};
	}
}

/* Where a string's bytes or a list's elements start, and how many they are. */
static inline int64
find_contents(Value value, int64 *count)
{
	const ArrowType *type = value.type;
	const void *const *buffers = type->array->buffers;
	int64 start;

	if (type->layout == LAYOUT_FIXED)
	{
		*count = type->width;
		return value.slot * type->width;
	}
	start = SignedAt(buffers[1], type->width, value.slot);
	*count = type->layout == LAYOUT_VIEWS
				 ? SignedAt(buffers[2], type->width, value.slot)
				 : SignedAt(buffers[1], type->width, value.slot + 1) - start;
	return start;
}

static inline bool
has_bytes(Value value)
{
	return value.type->kind >= KIND_STRING && value.type->kind <= KIND_UUID;
}

static inline Text
bytes_of(Value value)
{
	const void *const *buffers = value.type->array->buffers;
	int64 start, count;

	/* A view is a length, and then the bytes, or a prefix, a buffer and an offset. */
	if (value.type->layout == LAYOUT_VIEWS)
	{
		const int32 *view = (const int32 *) buffers[1] + 4 * value.slot;

		return (Text){view[0] <= MAX_INLINE_VIEW
						  ? (const char *) &view[1]
						  : (const char *) buffers[2 + view[2]] + view[3],
					  view[0]};
	}
	start = find_contents(value, &count);
	if (count == 0)
		return (Text){"", 0};
	return (Text){(const char *) buffers[value.type->layout == LAYOUT_FIXED ? 1 : 2] +
					  start,
				  count};
}

static void
append_hex(StringInfo out, Text bytes, bool is_uuid)
{
	static const char digits[] = "0123456789abcdef";

	if (!is_uuid)
		appendStringInfoString(out, "\\x");
	for (int i = 0; i < bytes.length; i++)
	{
		if (is_uuid && i >= 4 && i <= 10 && i % 2 == 0)
			appendStringInfoChar(out, '-');
		appendStringInfoCharMacro(out, digits[(uint8) bytes.data[i] >> 4]);
		appendStringInfoCharMacro(out, digits[bytes.data[i] & 0xF]);
	}
}

/* Binary in a text column is taken as text, as older writers meant it. */
static inline bool
is_spelled_as_is(Value value, Text bytes, Oid target)
{
	if (target == BYTEAOID)
		return value.type->kind == KIND_STRING && bytes.length >= 2 &&
			   memcmp(bytes.data, "\\x", 2) == 0;
	return value.type->kind != KIND_UUID &&
		   (target != UUIDOID || bytes.length != UUID_BYTES ||
			value.type->kind != KIND_BINARY);
}

static void
append_value(Speller *speller, Value value, Oid target)
{
	if (value.type->kind >= KIND_LIST)
		append_json(speller, value);
	else if (has_bytes(value))
	{
		Text bytes = bytes_of(value);

		if (is_spelled_as_is(value, bytes, target))
			appendBinaryStringInfo(&speller->out, bytes.data, bytes.length);
		else
			append_hex(&speller->out, bytes, target != BYTEAOID);
	}
	else if (!AppendArrowScalar(&speller->out, value.type, value.slot, target))
		SourceError(speller->source, speller->column->name, NULL,
					"timestamp out of range");
}

/* Puts the text from "start" on in quotes, for JSON or else for an array. */
static void
quote_from(StringInfo out, int start, bool is_json)
{
	int length = out->len - start;
	char *text = memcpy(pg_malloc(length), out->data + start, length);

	out->len = start;
	appendStringInfoChar(out, '"');
	for (int i = 0; i < length; i++)
	{
		if (text[i] == '"' || text[i] == '\\')
			appendStringInfoChar(out, '\\');
		if (is_json && (uint8) text[i] < ' ')
			appendStringInfo(out, "\\u%04x", text[i]);
		else
			appendStringInfoCharMacro(out, text[i]);
	}
	appendStringInfoChar(out, '"');
	pg_free(text);
}

static int
compare_keys(const void *a, const void *b)
{
	return strcmp(*(char *const *) a, *(char *const *) b);
}

/* jsonb would keep only the last value of a key. Frees the keys. */
static void
check_keys(const Speller *speller, char **keys, int64 count)
{
	qsort(keys, count, sizeof(char *), compare_keys);
	for (int64 i = 0; i < count; i++)
	{
		if (i > 0 && speller->column->target->type == JSONBOID &&
			strcmp(keys[i - 1], keys[i]) == 0)
			SourceError(speller->source, speller->column->name,
						"A column of type json keeps both.", "the key %s occurs twice",
						keys[i]);
	}
	for (int64 i = 0; i < count; i++)
		pg_free(keys[i]);
	pg_free(keys);
}

/* Of a struct, or of a map, whose entries are structs of a key and a value. */
static void
append_json_object(Speller *speller, Value value)
{
	StringInfo out = &speller->out;
	const ArrowType *children = value.type->children;
	bool is_map = value.type->kind == KIND_MAP;
	int64 count = value.type->child_count;
	int64 first = is_map ? find_contents(value, &count) + children->array->offset : 0;
	char **keys = pg_malloc(count * sizeof(char *));

	appendStringInfoChar(out, '{');
	for (int64 i = 0; i < count; i++)
	{
		int start;

		if (i > 0)
			appendStringInfoChar(out, ',');
		start = out->len;
		if (is_map)
			append_json(speller, value_at(&children->children[0], first + i));
		else
			appendStringInfoString(out, children[i].name);
		if (!is_map || out->data[start] != '"')
			quote_from(out, start, true);
		keys[i] = pg_strdup(out->data + start);
		appendStringInfoChar(out, ':');
		append_json(speller, is_map ? value_at(&children->children[1], first + i)
									: value_at(&children[i], value.slot));
	}
	appendStringInfoChar(out, '}');
	check_keys(speller, keys, count);
}

static void
append_list(Speller *speller, Value list, const char *brackets,
			void (*append_element)(Speller *, Value))
{
	int64 count;
	int64 first = find_contents(list, &count);

	appendStringInfoChar(&speller->out, brackets[0]);
	for (int64 i = 0; i < count; i++)
	{
		if (i > 0)
			appendStringInfoChar(&speller->out, ',');
		append_element(speller, value_at(list.type->children, first + i));
	}
	appendStringInfoChar(&speller->out, brackets[1]);
}

static void
append_json(Speller *speller, Value value)
{
	StringInfo out = &speller->out;
	ArrowKind kind = value.type ? value.type->kind : KIND_NULL;
	int start = out->len;

	if (kind == KIND_NULL)
		appendStringInfoString(out, "null");
	else if (kind == KIND_LIST)
		append_list(speller, value, "[]", append_json);
	else if (kind == KIND_MAP || kind == KIND_STRUCT)
		append_json_object(speller, value);
	else
	{
		append_value(speller, value, kind == KIND_BINARY ? BYTEAOID : InvalidOid);

		/* JSON has no NaN or Infinity; to_jsonb makes strings of them too. */
		if (kind == KIND_FLOAT ? !isdigit((unsigned char) out->data[out->len - 1])
							   : kind > KIND_DECIMAL && kind != KIND_JSON)
			quote_from(out, start, true);
	}
}

static void
append_array_element(Speller *speller, Value value)
{
	Oid target = speller->column->target->type;
	int start = speller->out.len;

	if (value.type == NULL)
		appendStringInfoString(&speller->out, "NULL");
	else if (value.type->kind == KIND_LIST && target != JSONBOID && target != JSONOID)
		append_list(speller, value, "{}", append_array_element);
	else
	{
		append_value(speller, value, target);
		quote_from(&speller->out, start, false);
	}
}

Text
SpellArrowValue(Speller *speller, const ArrowType *type, int64 index)
{
	const TableColumn *target = speller->column->target;
	Value value = value_at(type, index);

	if (value.type == NULL)
		return (Text){NULL, 0};
	speller->out.len = 0;
	if (type->kind == KIND_UNION)
		append_json(speller, value);
	else if (has_bytes(value))
	{
		Text bytes = bytes_of(value);

		if (target->is_array || is_spelled_as_is(value, bytes, target->type))
			return bytes;
		append_value(speller, value, target->type);
	}
	else if (value.type->kind == KIND_LIST && target->is_array)
		append_list(speller, value, "{}", append_array_element);
	else
		append_value(speller, value, target->type);
	return (Text){speller->out.data, speller->out.len};
}
