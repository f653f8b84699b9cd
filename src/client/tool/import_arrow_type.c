/*
 * import_arrow_type.c
 *	  Arrow's types, as its C data interface describes them.
 */
#include "postgres_fe.h"

#include "src/client/tool/import_arrow_type.h"
#include "src/client/tool/import_text.h"

#define MAX_DECIMAL_SCALE 76

typedef struct KnownFormat
{
	const char *prefix;
	ArrowKind kind;
	int width;
	const char *sql_name;
	ArrowLayout layout;
} KnownFormat;

static const KnownFormat known_formats[] = {
	{.prefix = "n", KIND_NULL, 0, "text"},
	{.prefix = "b", KIND_BOOLEAN, 0, "boolean"},
	{.prefix = "c", KIND_SIGNED, 1, "smallint"},
	{.prefix = "C", KIND_UNSIGNED, 1, "smallint"},
	{.prefix = "s", KIND_SIGNED, 2, "smallint"},
	{.prefix = "S", KIND_UNSIGNED, 2, "integer"},
	{.prefix = "i", KIND_SIGNED, 4, "integer"},
	{.prefix = "I", KIND_UNSIGNED, 4, "bigint"},
	{.prefix = "l", KIND_SIGNED, 8, "bigint"},
	{.prefix = "L", KIND_UNSIGNED, 8, "numeric(20,0)"},
	{.prefix = "e", KIND_FLOAT, 2, "real"},
	{.prefix = "f", KIND_FLOAT, 4, "real"},
	{.prefix = "g", KIND_FLOAT, 8, "double precision"},
	{.prefix = "d:", KIND_DECIMAL, 16},
	{.prefix = "tdD", KIND_DATE, 4, "date"},
	{.prefix = "tts", KIND_TIME, 4, "time"},
	{.prefix = "ttm", KIND_TIME, 4, "time"},
	{.prefix = "tt", KIND_TIME, 8, "time"},
	{.prefix = "ts", KIND_TIMESTAMP, 8, "timestamp"},
	{.prefix = "tD", KIND_DURATION, 8, "interval"},
	{.prefix = "u", KIND_STRING, 4, "text"},
	{.prefix = "U", KIND_STRING, 8, "text"},
	{.prefix = "vu", KIND_STRING, 16, "text", LAYOUT_VIEWS},
	{.prefix = "z", KIND_BINARY, 4, "bytea"},
	{.prefix = "Z", KIND_BINARY, 8, "bytea"},
	{.prefix = "vz", KIND_BINARY, 16, "bytea", LAYOUT_VIEWS},
	{.prefix = "w:", KIND_BINARY, 0, "bytea", LAYOUT_FIXED},
	{.prefix = "+l", KIND_LIST, 4, "jsonb"},
	{.prefix = "+L", KIND_LIST, 8, "jsonb"},
	{.prefix = "+vl", KIND_LIST, 4, "jsonb", LAYOUT_VIEWS},
	{.prefix = "+vL", KIND_LIST, 8, "jsonb", LAYOUT_VIEWS},
	{.prefix = "+w:", KIND_LIST, 0, "jsonb", LAYOUT_FIXED},
	{.prefix = "+m", KIND_MAP, 4, "jsonb"},
	{.prefix = "+s", KIND_STRUCT, 0, "jsonb"},
	{.prefix = "+us:", KIND_UNION, 1, "jsonb"},
};

static Text
next_counted(const char **cursor)
{
	Text text = {*cursor + sizeof(int32), 0};

	memcpy(&text.length, *cursor, sizeof(int32));
	*cursor = text.data + text.length;
	return text;
}

/* Metadata is a count of pairs, and then each key and value after its length. */
static bool
is_extension(const struct ArrowSchema *schema, const char *name)
{
	const char *cursor = schema->metadata;
	int32 count;

	if (cursor == NULL)
		return false;
	memcpy(&count, cursor, sizeof(count));
	for (cursor += sizeof(count); count > 0; count--)
	{
		Text key = next_counted(&cursor);
		Text value = next_counted(&cursor);

		if (TextEquals(key, "ARROW:extension:name"))
			return TextEquals(value, name);
	}
	return false;
}

static void
parse_parameters(const struct ArrowSchema *schema, const char *parameters,
				 ArrowType *type)
{
	static const char units[] = "smun"; /* each a thousandth of the last */
	int precision = 0, bits = 128;

	if (type->layout == LAYOUT_FIXED)
		type->width = atoi(parameters);
	if (type->kind == KIND_DECIMAL)
	{
		sscanf(parameters, "%d,%d,%d", &precision, &type->scale, &bits);
		type->width = bits / 8;
		type->sql_name = psprintf("numeric(%d,%d)", precision, type->scale);
	}
	if (type->kind >= KIND_TIME && type->kind <= KIND_DURATION)
		type->scale = 3 * (strchr(units, schema->format[2]) - units);
	if (type->kind == KIND_TIMESTAMP && strlen(schema->format) > strlen("tsu:"))
	{
		type->has_zone = true;
		type->sql_name = "timestamptz";
	}
	if (type->kind == KIND_STRING && is_extension(schema, "arrow.json"))
	{
		type->kind = KIND_JSON;
		type->sql_name = "jsonb";
	}
	if (strcmp(schema->format, "w:16") == 0 && is_extension(schema, "arrow.uuid"))
	{
		type->kind = KIND_UUID;
		type->sql_name = "uuid";
	}
}

static const char *
parse_children(const struct ArrowSchema *schema, const struct ArrowSchema *coarse,
			   ArrowType *type)
{
	const char *unsupported = NULL;

	type->child_count = schema->dictionary ? 1 : schema->n_children;
	type->children = pg_malloc(type->child_count * sizeof(ArrowType));
	if (schema->dictionary)
	{
		unsupported = ParseArrowType(schema->dictionary, NULL, type->children);
		type->kind = KIND_DICTIONARY;
		type->sql_name = type->children->sql_name;
		return unsupported;
	}

	for (int i = 0; i < type->child_count && unsupported == NULL; i++)
		unsupported = ParseArrowType(
			schema->children[i], coarse ? coarse->children[i] : NULL, &type->children[i]);

	/* Lists of lists may be ragged, which arrays cannot. */
	if (unsupported == NULL && type->kind == KIND_LIST &&
		type->children->kind < KIND_LIST)
		type->sql_name = psprintf("%s[]", type->children->sql_name);
	return unsupported;
}

const char *
ParseArrowType(const struct ArrowSchema *schema, const struct ArrowSchema *coarse,
			   ArrowType *type)
{
	*type = (ArrowType){.name = schema->name ? schema->name : ""};
	for (size_t i = 0; i < lengthof(known_formats); i++)
	{
		const KnownFormat *known = &known_formats[i];

		if (strncmp(schema->format, known->prefix, strlen(known->prefix)) != 0)
			continue;
		type->kind = known->kind;
		type->width = known->width;
		type->sql_name = known->sql_name;
		type->layout = known->layout;
		type->has_coarse_unit = coarse && strcmp(schema->format, coarse->format) != 0;
		parse_parameters(schema, schema->format + strlen(known->prefix), type);
		if (type->scale < 0 || type->scale > MAX_DECIMAL_SCALE)
			break;
		return parse_children(schema, coarse, type);
	}
	return schema->format;
}

void
BindArrowType(ArrowType *type, const struct ArrowArray *array,
			  const struct ArrowArray *coarse)
{
	type->array = array;
	type->coarse_array = type->has_coarse_unit ? coarse : NULL;
	if (type->kind == KIND_DICTIONARY)
		BindArrowType(type->children, array->dictionary, NULL);
	for (int i = 0; i < array->n_children; i++)
		BindArrowType(&type->children[i], array->children[i],
					  coarse ? coarse->children[i] : NULL);
}
