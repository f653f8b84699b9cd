/* Nothing that is written here comes from a user, except numbers and the code itself. */
#include "postgres.h"

#include "miscadmin.h"

#include "src/wasm/code.h"
#include "src/wasm/program.h"
#include "src/wasm/settings.h"
#include "src/wasm/wasm2c.h"

/* Raise it when this file comes to write other code, or to pass other flags. */
#define RECIPE_VERSION 1

#define OLDEST_WABT_PATCH_VERSION 32

/* code.h and wasm2c_glue.h; see rules.mk. */
extern const char wasm_glue_text[];

void
WasmDescribeRecipe(StringInfo description)
{
	appendStringInfo(description, "%d %s", RECIPE_VERSION, wasm_glue_text);
}

/* The N of version 1.0.N. */
static int
wabt_patch_version(const char *wasm2c, const char *folder)
{
	const char *const argv[] = {wasm2c, "--version", NULL};
	char *version;

	if (!WasmRunProgram(folder, argv, &version) || strncmp(version, "1.0.", 4) != 0 ||
		atoi(version + 4) < OLDEST_WABT_PATCH_VERSION)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("program \"%s\" is not a supported version of wasm2c", wasm2c),
				errdetail("It gives its version as \"%s\".", version),
				errhint("Install wabt 1.0.%d or later.", OLDEST_WABT_PATCH_VERSION));
	return atoi(version + 4);
}

static void
translate(const char *wasm2c, int wabt_version, const char *folder)
{
	/* 1.0.32 has no SIMD, and refuses the switch. */
	const char *no_simd = wabt_version > 32 ? "--disable-simd" : NULL;
	const char *const argv[] = {wasm2c, "-n", "m", "-o", "m.c", "m.wasm", no_simd, NULL};
	char *output;

	if (!WasmRunProgram(folder, argv, &output))
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("WebAssembly module is not valid"),
				errdetail_internal("%s", output),
				errhint("Build it for wasm32, without SIMD, threads, tail calls or "
						"exceptions."));
}

/*
 * Copies wasm2c's output, with our checks in place of its count of calls.  A label that
 * ends its line starts a loop; the others are followed by a semicolon, and only jumped to
 * from above.
 */
static void
append_with_checks(StringInfo source, char *translation)
{
	char *position;
	bool is_past_macros = false;

	for (const char *line = strtok_r(translation, "\n", &position); line != NULL;
		 line = strtok_r(NULL, "\n", &position))
	{
		const char *text = line + strspn(line, " ");
		const char *colon = strchr(text, ':');

		CHECK_FOR_INTERRUPTS();
		if (strcmp(text, "FUNC_PROLOGUE;") == 0)
		{
			appendStringInfoString(source, "START_FUNCTION;\n");
			is_past_macros = true;
		}
		else if (is_past_macros && colon != NULL &&
				 colon[1 + strspn(colon + 1, " ")] == '\0')
			appendStringInfo(source, "%s START_LOOP;\n", text);
		else if (strcmp(text, "FUNC_EPILOGUE;") == 0)
			appendStringInfoString(source, ";\n");
		else
			appendStringInfo(source, "%s\n", text);
	}
}

/* The member of WasmValue for a letter of a WasmType. */
static const char *
member_name(char letter)
{
	return letter == 'i' ? "i32" : letter == 'I' ? "i64" : letter == 'f' ? "f32" : "f64";
}

static void
append_import(StringInfo source, int index, const WasmStub *stub)
{
	bool has_result = stub->results[0] != '\0';

	appendStringInfo(source, "%s IMPORT(%d)(IMPORTER *importer",
					 has_result ? "u32" : "void", index);
	for (int i = 0; stub->params[i] != '\0'; i++)
		appendStringInfo(source, ", %s a%d", stub->params[i] == 'i' ? "u32" : "u64", i);
	appendStringInfo(source, ") { %s host->call_import(%d, (const uint64_t[]) {",
					 has_result ? "return" : "", index);
	for (int i = 0; stub->params[i] != '\0'; i++)
		appendStringInfo(source, "a%d, ", i);
	appendStringInfoString(source, "}); }\n");
}

static void
append_entry(StringInfo source, int index, const WasmType *type)
{
	appendStringInfo(source,
					 "static void entry%d(void *state, const WasmValue *args, "
					 "WasmValue *result) { ",
					 index);
	if (type->results[0] != '\0')
		appendStringInfo(source, "result->%s = ", member_name(type->results[0]));
	appendStringInfo(source, "EXPORT(%d)(state", index);
	for (int i = 0; type->params[i] != '\0'; i++)
		appendStringInfo(source, ", args[%d].%s", i, member_name(type->params[i]));
	appendStringInfoString(source, "); }\n");
}

static void
append_interface(StringInfo source, const WasmBinary *binary)
{
	StringInfoData entries;

	for (int i = 0; i < binary->nimports; i++)
		append_import(source, i, binary->imports[i]);

	initStringInfo(&entries);
	for (int i = 0; i < binary->nexports; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (binary->exports[i].type == NULL)
			continue;
		append_entry(source, i, binary->exports[i].type);
		appendStringInfo(&entries, ", [%d] = entry%d", i, i);
	}
	appendStringInfo(
		source,
		"static const WasmEntry entries[] = {[%d] = NULL%s};\n"
		"__attribute__((visibility(\"default\"))) const WasmCode " WASM_CODE_SYMBOL
		" = {sizeof(STATE), instantiate, entries};\n",
		binary->nexports, entries.data);
}

static void
write_source(const WasmBinary *binary, int wabt_version, const char *folder)
{
	StringInfoData translation;
	StringInfoData source;

	initStringInfo(&source);
	appendStringInfo(&source,
					 "#define WABT_PATCH_VERSION %d\n#define TYPE_COUNT %d\n"
					 "#define IMPORT_COUNT %d\n%s",
					 wabt_version, binary->ntypes, binary->nimports, wasm_glue_text);
	WasmReadFile(psprintf("%s/m.c", folder), &translation, false);
	append_with_checks(&source, translation.data);
	append_interface(&source, binary);
	WasmWriteFile(psprintf("%s/module.c", folder), &source);
}

static void
compile(const char *compiler, const char *wasm2c, const char *folder)
{
	char *wabt_headers = psprintf("%s/../../include", wasm2c);
	const char *const argv[] = {
		compiler, "-O2", "-fPIC", "-shared", "-fvisibility=hidden", "-DNDEBUG",
		/* The same answers on every machine, and recursion that uses up the stack. */
		"-ffp-contract=off", "-fno-optimize-sibling-calls", "-fno-strict-aliasing",
		"-fno-math-errno",
		/* A frame exists before its function can check the stack. */
		psprintf("-Werror=frame-larger-than=%d", WASM_MAX_FRAME_SIZE),
		/* Whatever our glue does not know of wabt's runtime must fail here. */
		"-Wl,-z,defs", "-I", wabt_headers, "-o", "module.so", "module.c", "-lm", NULL};
	char *output;

	canonicalize_path(wabt_headers);
	if (!WasmRunProgram(folder, argv, &output))
		ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
				errmsg("could not compile WebAssembly module with \"%s\"", compiler),
				errdetail_internal("%s", output),
				errhint("The server needs gcc, the C library's headers, and wabt's "
						"wasm-rt.h."));
}

char *
WasmCompile(const WasmBinary *binary, const char *folder)
{
	char *wasm2c = WasmFindProgram(wasm_translator, "dyntable_wasm.wasm2c", "wabt");
	char *compiler = WasmFindProgram(wasm_compiler, "dyntable_wasm.compiler", "gcc");
	int wabt_version = wabt_patch_version(wasm2c, folder);

	WasmWriteFile(psprintf("%s/m.wasm", folder), &binary->anonymous);
	translate(wasm2c, wabt_version, folder);
	write_source(binary, wabt_version, folder);
	compile(compiler, wasm2c, folder);
	return psprintf("%s/module.so", folder);
}
