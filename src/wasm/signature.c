/*
 * The header names an export by its C declaration, as in "distance(double a, double b)
 * double", with " nullable" after it if it takes NULLs.  Any other export is known only
 * by its machine types, and so can take only numbers.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "src/wasm/signature.h"

static const struct
{
	const char *c_name;
	Oid sql_type;
	char letter;
} types[] = {
	{"bool", BOOLOID, 'i'},		{"_Bool", BOOLOID, 'i'},	  {"int16_t", INT2OID, 'i'},
	{"short", INT2OID, 'i'},	{"int32_t", INT4OID, 'i'},	  {"int", INT4OID, 'i'},
	{"int64_t", INT8OID, 'I'},	{"float", FLOAT4OID, 'f'},	  {"double", FLOAT8OID, 'F'},
	{"dyn_text", TEXTOID, 'i'}, {"dyn_bytea", BYTEAOID, 'i'},
};

static char
type_letter(Oid sql_type)
{
	for (Size i = 0; i < lengthof(types); i++)
	{
		if (types[i].sql_type == sql_type)
			return types[i].letter;
	}
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("WebAssembly functions cannot take or return type %s",
			   format_type_be(sql_type)),
		errhint("Use boolean, smallint, integer, bigint, real, double precision, text "
				"or bytea."));
}

static bool
has_type(const WasmExport *export, const char *params, const char *results)
{
	return export->type != NULL && strcmp(export->type->params, params) == 0 &&
		   strcmp(export->type->results, results) == 0;
}

/* A string is passed by its address, and returned through a first, hidden parameter. */
static bool
has_machine_types(const WasmExport *export, const WasmSignature *signature)
{
	char params[WASM_MAX_ARGS + 2] = {0};
	char results[2] = {0};
	int nparams = 0;

	if (WasmIsStringType(signature->result_type))
		params[nparams++] = 'i';
	else
		results[0] = type_letter(signature->result_type);
	for (int i = 0; i < signature->nargs; i++)
		params[nparams++] = type_letter(signature->arg_types[i]);
	return has_type(export, params, results);
}

static int
find_support(const WasmBinary *binary, const char *name, const char *params,
			 const char *results)
{
	for (int i = 0; i < binary->nexports; i++)
	{
		if (strcmp(binary->exports[i].name, name) == 0 &&
			has_type(&binary->exports[i], params, results))
			return i;
	}
	return -1;
}

/* The last three are all there, or none is. */
WasmSupport
WasmFindSupport(const WasmBinary *binary)
{
	WasmSupport support = {find_support(binary, "_initialize", "", ""),
						   find_support(binary, "dyntable_frame_v1", "", "i"),
						   find_support(binary, "dyntable_allocate", "i", "i"),
						   find_support(binary, "dyntable_release", "", "")};

	if (support.get_frame < 0 || support.allocate < 0 || support.release < 0)
		support.get_frame = support.allocate = support.release = -1;
	return support;
}

static void bad_declaration(const WasmExport *export) __attribute__((noreturn));

static void
bad_declaration(const WasmExport *export)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_FUNCTION_DEFINITION),
		errmsg("WebAssembly export \"%s\" has an unsupported declaration", export->name),
		errhint("Declare it with DYN_FUNCTION, over bool, int16_t, int32_t, int64_t, "
				"float, double, dyn_text and dyn_bytea."));
}

/* Reads "[const] TYPE [WORD]".  "word" gets the word, or NULL. */
static Oid
read_type(const WasmExport *export, char *text, const char **word)
{
	char *position;
	const char *name;

	if (strpbrk(text, "*&[()") != NULL)
		bad_declaration(export);
	name = strtok_r(text, " ", &position);
	if (name != NULL && strcmp(name, "const") == 0)
		name = strtok_r(NULL, " ", &position);
	for (Size i = 0; name != NULL && i < lengthof(types); i++)
	{
		if (strcmp(types[i].c_name, name) != 0)
			continue;
		*word = strtok_r(NULL, "", &position);
		return types[i].sql_type;
	}
	bad_declaration(export);
}

/* Returns false for an export that the header did not name. */
bool
WasmReadDeclaration(const WasmBinary *binary, int export_index, WasmSignature *signature)
{
	const WasmExport *export = &binary->exports[export_index];
	char *name = pstrdup(export->name);
	char *params = strchr(name, '(');
	char *result = strrchr(name, ')');
	char *position;
	const char *word;

	if (params == NULL || result == NULL || result < params)
		return false;
	*params++ = *result++ = '\0';

	signature->name = name;
	signature->export_index = export_index;
	signature->result_type = read_type(export, result, &word);
	signature->is_nullable = word != NULL;
	if (word != NULL && strcmp(word, "nullable") != 0)
		bad_declaration(export);

	signature->nargs = 0;
	for (char *param = strtok_r(params, ",", &position);
		 param != NULL && strcmp(param, "void") != 0;
		 param = strtok_r(NULL, ",", &position))
	{
		if (signature->nargs == WASM_MAX_ARGS)
			bad_declaration(export);
		signature->arg_types[signature->nargs++] = read_type(export, param, &word);
	}
	if (!has_machine_types(export, signature) || WasmFindSupport(binary).get_frame < 0)
		bad_declaration(export);
	return true;
}

static char *
describe_signature(const WasmSignature *signature)
{
	StringInfoData text;

	initStringInfo(&text);
	for (int i = 0; i < signature->nargs; i++)
		appendStringInfo(&text, "%s%s", i > 0 ? ", " : "",
						 format_type_be(signature->arg_types[i]));
	return psprintf("(%s) returns %s", text.data, format_type_be(signature->result_type));
}

static Oid
plain_type(char letter)
{
	return letter == 'i'   ? INT4OID
		   : letter == 'I' ? INT8OID
		   : letter == 'f' ? FLOAT4OID
						   : FLOAT8OID;
}

static char *
describe_plain_export(const WasmExport *export)
{
	WasmSignature signature = {.result_type = VOIDOID};

	if (export->type == NULL || strlen(export->type->params) > WASM_MAX_ARGS)
		return "not a function that SQL can call";
	for (const char *letter = export->type->params; *letter != '\0'; letter++)
		signature.arg_types[signature.nargs++] = plain_type(*letter);
	if (export->type->results[0] != '\0')
		signature.result_type = plain_type(export->type->results[0]);
	return describe_signature(&signature);
}

static bool
has_strings(const WasmSignature *signature)
{
	bool found = WasmIsStringType(signature->result_type);

	for (int i = 0; i < signature->nargs; i++)
		found |= WasmIsStringType(signature->arg_types[i]);
	return found;
}

static bool
has_same_types(const WasmSignature *a, const WasmSignature *b)
{
	return a->result_type == b->result_type && a->nargs == b->nargs &&
		   memcmp(a->arg_types, b->arg_types, a->nargs * sizeof(Oid)) == 0;
}

/* Given a name and types, fills in the export that has them, or raises an error. */
void
WasmBindExport(const WasmBinary *binary, WasmSignature *wanted)
{
	Size length = strlen(wanted->name);
	const char *mismatch = NULL;

	(void) type_letter(wanted->result_type);
	for (int i = 0; i < wanted->nargs; i++)
		(void) type_letter(wanted->arg_types[i]);

	for (int i = 0; i < binary->nexports; i++)
	{
		const WasmExport *export = &binary->exports[i];
		WasmSignature declared = {0};
		bool is_declared;

		if (strncmp(export->name, wanted->name, length) != 0 ||
			(export->name[length] != '\0' && export->name[length] != '('))
			continue;
		is_declared = WasmReadDeclaration(binary, i, &declared);
		if (is_declared ? !has_same_types(wanted, &declared)
						: has_strings(wanted) || !has_machine_types(export, wanted))
		{
			/* C++ may overload the name. */
			mismatch = is_declared ? describe_signature(&declared)
								   : describe_plain_export(export);
			continue;
		}
		wanted->export_index = i;
		wanted->is_nullable = declared.is_nullable;
		return;
	}
	if (mismatch != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_FUNCTION_DEFINITION),
				errmsg("function does not match WebAssembly export \"%s\"", wanted->name),
				errdetail("The function is %s, and the export is %s.",
						  describe_signature(wanted), mismatch),
				errhint("Give both the same types.  Text and bytea need an export "
						"that is declared with DYN_FUNCTION."));
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
			errmsg("WebAssembly module has no export \"%s\"", wanted->name),
			errhint("dyntable.wasm_exports() lists the functions of a module."));
}
