/*
 * Reads a module's outline.  The translator validates the rest, and all of the
 * anonymous copy again.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#include "src/wasm/binary.h"

/* Beyond these, a few bytes of module would cost minutes of compiling. */
#define MAX_ENTRIES 100000
#define MAX_TYPES 10000
#define MAX_PARAMS 1000
#define MAX_LOCALS 50000

enum
{
	SECTION_CUSTOM = 0,
	SECTION_TYPE = 1,
	SECTION_IMPORT = 2,
	SECTION_FUNCTION = 3,
	SECTION_EXPORT = 7,
	SECTION_CODE = 10,
	SECTION_LAST = 12
};

#define KIND_FUNCTION 0
#define FORM_FUNCTION 0x60

static const char preamble[] = {0, 'a', 's', 'm', 1, 0, 0, 0};

typedef struct Reader
{
	const uint8 *module;
	const uint8 *next;
	const uint8 *end;
} Reader;

typedef struct Outline
{
	WasmBinary *binary;
	WasmType *types;
	const WasmType **import_types;
	uint32 nfunctions;
	const WasmType **function_types;
} Outline;

static void malformed(const Reader *reader, const char *problem)
	__attribute__((noreturn));

static void
malformed(const Reader *reader, const char *problem)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
			errmsg("WebAssembly module is malformed"),
			errdetail("At byte %d: %s.", (int) (reader->next - reader->module), problem),
			errhint("Pass the whole of a .wasm file, as dyntable-wasm makes it."));
}

/* Consumes some bytes, and returns a reader of them. */
static Reader
take(Reader *reader, uint32 size)
{
	Reader part = *reader;

	if (size > reader->end - reader->next)
		malformed(reader, "unexpected end");
	reader->next += size;
	part.end = reader->next;
	return part;
}

static uint8
read_byte(Reader *reader)
{
	return *take(reader, 1).next;
}

static uint32
read_number(Reader *reader)
{
	uint64 value = 0;

	for (int shift = 0; shift < 32; shift += 7)
	{
		uint8 byte = read_byte(reader);

		value |= (uint64) (byte & 0x7f) << shift;
		if (byte < 0x80 && value <= PG_UINT32_MAX)
			return value;
	}
	malformed(reader, "number is too long");
}

static void
write_number(StringInfo out, uint32 value)
{
	for (; value >= 0x80; value >>= 7)
		appendStringInfoChar(out, (char) (value | 0x80));
	appendStringInfoChar(out, (char) value);
}

static void
write_sized(StringInfo out, const void *bytes, uint32 size)
{
	write_number(out, size);
	appendBinaryStringInfo(out, bytes, size);
}

static void
write_name(StringInfo out, char letter, int index)
{
	char name[16];

	write_sized(out, name, snprintf(name, sizeof(name), "%c%d", letter, index));
}

static void
check_count(uint64 count, uint32 limit, const char *what)
{
	if (count > limit)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("WebAssembly module has too many %s", what),
			errdetail("It has " UINT64_FORMAT ", and the limit is %u.", count, limit));
}

static uint32
read_count(Reader *reader, uint32 limit, const char *what)
{
	uint32 count = read_number(reader);

	CHECK_FOR_INTERRUPTS();
	if (count > reader->end - reader->next)
		malformed(reader, "list is longer than its section");
	check_count(count, limit, what);
	return count;
}

/* In the server's encoding. */
static char *
read_name(Reader *reader)
{
	uint32 length = read_number(reader);
	const char *name = (const char *) take(reader, length).next;

	if (!pg_verify_mbstr(PG_UTF8, name, length, true))
		malformed(reader, "name is not UTF-8 text");
	return pg_any_to_server(pnstrdup(name, length), length, PG_UTF8);
}

static char *
read_value_types(Reader *reader)
{
	uint32 count = read_count(reader, MAX_PARAMS, "parameters or results in a function");
	char *letters = palloc0(count + 1);

	for (uint32 i = 0; i < count; i++)
	{
		uint8 code = read_byte(reader);

		letters[i] = code >= 0x7c && code <= 0x7f ? "FfIi"[code - 0x7c] : '?';
	}
	return letters;
}

static void
read_types(Reader *reader, Outline *outline)
{
	int count = read_count(reader, MAX_TYPES, "types");

	outline->binary->ntypes = count;
	outline->types = palloc(count * sizeof(WasmType));
	for (int i = 0; i < count; i++)
	{
		if (read_byte(reader) != FORM_FUNCTION)
			malformed(reader, "type is not a function's");
		outline->types[i].params = read_value_types(reader);
		outline->types[i].results = read_value_types(reader);
	}
}

static const WasmType *
read_type_index(Reader *reader, const Outline *outline)
{
	uint32 index = read_number(reader);

	if (index >= (uint32) outline->binary->ntypes)
		malformed(reader, "no such type");
	return &outline->types[index];
}

static void
read_imports(Reader *reader, Outline *outline, StringInfo out)
{
	WasmBinary *binary = outline->binary;

	binary->nimports = read_count(reader, MAX_ENTRIES, "imports");
	binary->imports = palloc(binary->nimports * sizeof(WasmStub *));
	outline->import_types = palloc(binary->nimports * sizeof(WasmType *));
	write_number(out, binary->nimports);
	for (int i = 0; i < binary->nimports; i++)
	{
		const char *module = read_name(reader);
		const char *name = read_name(reader);
		const WasmStub *stub = WasmFindStub(module, name);
		const WasmType *type;

		if (read_byte(reader) != KIND_FUNCTION || stub == NULL)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("WebAssembly module imports \"%s\" from \"%s\"", name, module),
				errhint("A module has no files, network, clock or random numbers, and "
						"must define its own memory and all that it calls."));
		type = read_type_index(reader, outline);
		if (strcmp(type->params, stub->params) != 0 ||
			strcmp(type->results, stub->results) != 0)
			malformed(reader, psprintf("import \"%s\" has the wrong type", name));
		binary->imports[i] = stub;
		outline->import_types[i] = type;

		write_sized(out, "h", 1);
		write_name(out, 'i', i);
		appendStringInfoChar(out, KIND_FUNCTION);
		write_number(out, type - outline->types);
	}
}

static void
read_functions(Reader *reader, Outline *outline)
{
	outline->nfunctions = read_count(reader, MAX_ENTRIES, "functions");
	outline->function_types = palloc(outline->nfunctions * sizeof(WasmType *));
	for (uint32 i = 0; i < outline->nfunctions; i++)
		outline->function_types[i] = read_type_index(reader, outline);
}

/* NULL if no WasmEntry can call the function. */
static const WasmType *
callable_type(const Reader *reader, const Outline *outline, uint32 index)
{
	uint32 nimports = outline->binary->nimports;
	const WasmType *type;

	if (index < nimports)
		type = outline->import_types[index];
	else if (index - nimports < outline->nfunctions)
		type = outline->function_types[index - nimports];
	else
		malformed(reader, "no such function");

	if (strchr(type->params, '?') || strchr(type->results, '?') ||
		strlen(type->results) > 1)
		return NULL;
	return type;
}

static void
read_exports(Reader *reader, Outline *outline, StringInfo out)
{
	WasmBinary *binary = outline->binary;

	binary->nexports = read_count(reader, MAX_ENTRIES, "exports");
	binary->exports = palloc0(binary->nexports * sizeof(WasmExport));
	write_number(out, binary->nexports);
	for (int i = 0; i < binary->nexports; i++)
	{
		const char *name = read_name(reader);
		uint8 kind = read_byte(reader);
		uint32 index = read_number(reader);

		binary->exports[i].name = name;
		if (kind == KIND_FUNCTION)
			binary->exports[i].type = callable_type(reader, outline, index);

		write_name(out, 'x', i);
		appendStringInfoChar(out, (char) kind);
		write_number(out, index);
	}
}

static void
count_locals(Reader *reader)
{
	for (uint32 left = read_count(reader, MAX_ENTRIES, "functions"); left > 0; left--)
	{
		Reader body = take(reader, read_number(reader));
		uint64 locals = 0;

		for (uint32 runs = read_count(&body, MAX_LOCALS, "local variables"); runs > 0;
			 runs--)
		{
			locals += read_number(&body);
			read_byte(&body);
		}
		check_count(locals, MAX_LOCALS, "local variables in a function");
	}
}

static void
copy_section(uint8 id, Reader section, Outline *outline)
{
	StringInfo out = &outline->binary->anonymous;
	const Reader whole = section;
	StringInfoData renamed;

	initStringInfo(&renamed);
	if (id == SECTION_TYPE)
		read_types(&section, outline);
	else if (id == SECTION_IMPORT)
		read_imports(&section, outline, &renamed);
	else if (id == SECTION_FUNCTION)
		read_functions(&section, outline);
	else if (id == SECTION_EXPORT)
		read_exports(&section, outline, &renamed);
	else if (id == SECTION_CODE)
		count_locals(&section);
	else
		section.next = section.end;
	if (section.next != section.end)
		malformed(&section, "section is longer than its contents");

	appendStringInfoChar(out, (char) id);
	if (renamed.len > 0)
		write_sized(out, renamed.data, renamed.len);
	else
		write_sized(out, whole.next, whole.end - whole.next);
	pfree(renamed.data);
}

/* The result does not point into the bytes. */
WasmBinary *
WasmReadBinary(const bytea *bytes)
{
	const uint8 *start = (const uint8 *) VARDATA_ANY(bytes);
	Reader reader = {start, start, start + VARSIZE_ANY_EXHDR(bytes)};
	Outline outline = {.binary = palloc0(sizeof(WasmBinary))};
	bool seen[SECTION_LAST + 1] = {false};

	if (VARSIZE_ANY_EXHDR(bytes) < sizeof(preamble) ||
		memcmp(start, preamble, sizeof(preamble)) != 0)
		malformed(&reader, "not the start of a version 1 binary module");
	take(&reader, sizeof(preamble));
	initStringInfo(&outline.binary->anonymous);
	appendBinaryStringInfo(&outline.binary->anonymous, preamble, sizeof(preamble));

	while (reader.next < reader.end)
	{
		uint8 id = read_byte(&reader);
		Reader section = take(&reader, read_number(&reader));

		CHECK_FOR_INTERRUPTS();
		if (id == SECTION_CUSTOM)
			continue;
		if (id > SECTION_LAST || seen[id])
			malformed(&section, "unknown or repeated section");
		seen[id] = true;
		copy_section(id, section, &outline);
	}
	return outline.binary;
}
