/* The handler of LANGUAGE wasm: moves arguments into the sandbox, and the result out. */
#include "postgres.h"

#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#include "src/wasm/module.h"

PG_FUNCTION_INFO_V1(dyntable_wasm_call_handler);

/* A function's fn_extra. */
typedef struct Binding
{
	uint64 generation;
	const WasmModule *module;
	WasmInstance *instance;
	WasmSignature signature;
} Binding;

static const Binding *
bind_function(FmgrInfo *function)
{
	Binding *binding = function->fn_extra;
	WasmSignature signature;
	WasmModule *module;
	uint64 generation;

	if (binding == NULL)
		binding = MemoryContextAllocZero(function->fn_mcxt, sizeof(Binding));
	function->fn_extra = binding;

	/* A change that arrives meanwhile makes the next call bind again. */
	generation = wasm_catalog_generation;
	module = WasmBindFunction(function->fn_oid, &signature);
	binding->instance = WasmGetInstance(module);
	binding->module = module;
	binding->signature = signature;
	binding->signature.name = module->binary->exports[signature.export_index].name;
	binding->generation = generation;
	return binding;
}

static void
describe_call(void *argument)
{
	const Binding *binding = argument;
	const char *name = binding->signature.name;

	errcontext("WebAssembly function \"%.*s\" of module \"%s\"", (int) strcspn(name, "("),
			   name, binding->module->name);
}

/* The module frees it when we call its "release". */
static uint32
allocate(const WasmInstance *instance, uint32 size)
{
	WasmValue argument = {.i32 = size};

	return WasmCallExport(instance, instance->support.allocate, &argument).i32;
}

/* Makes a WasmString, 16 bytes before the bytes and a zero, and returns its address. */
static uint32
pass_string(const WasmInstance *instance, const char *bytes, uint32 size)
{
	const uint32 offset = 16;
	uint32 address = allocate(instance, offset + size + 1);
	char *place = WasmAddress(&instance->sandbox, address, offset + size + 1);
	WasmString string = {address + offset, size};

	memcpy(place, &string, sizeof(string));
	memcpy(place + offset, bytes, size);
	place[offset + size] = '\0';
	return address;
}

static uint32
pass_varlena(const WasmInstance *instance, Oid type, Datum datum)
{
	struct varlena *value = PG_DETOAST_DATUM_PACKED(datum);
	const char *bytes = VARDATA_ANY(value);
	uint32 size = VARSIZE_ANY_EXHDR(value);
	const char *converted =
		type == TEXTOID ? pg_server_to_any(bytes, size, PG_UTF8) : bytes;

	return pass_string(instance, converted,
					   converted == bytes ? size : strlen(converted));
}

/* A NULL is passed as zero, or as an empty string. */
static WasmValue
pass_argument(const WasmInstance *instance, Oid type, const NullableDatum *argument)
{
	WasmValue value = {.i64 = 0};

	if (argument->isnull)
	{
		if (WasmIsStringType(type))
			value.i32 = pass_string(instance, "", 0);
	}
	else if (type == FLOAT8OID)
		value.f64 = DatumGetFloat8(argument->value);
	else if (type == INT8OID)
		value.i64 = DatumGetInt64(argument->value);
	else if (type == INT4OID)
		value.i32 = DatumGetInt32(argument->value);
	else if (type == FLOAT4OID)
		value.f32 = DatumGetFloat4(argument->value);
	else if (type == INT2OID)
		value.i32 = (int32) DatumGetInt16(argument->value);
	else if (type == BOOLOID)
		value.i32 = DatumGetBool(argument->value);
	else
		value.i32 = pass_varlena(instance, type, argument->value);
	return value;
}

static Datum
take_string(const WasmInstance *instance, Oid type, uint32 address)
{
	WasmString string;
	const char *bytes;

	memcpy(&string, WasmAddress(&instance->sandbox, address, sizeof(string)),
		   sizeof(string));
	bytes = WasmAddress(&instance->sandbox, string.data, string.size);
	if (string.size > MaxAllocSize - VARHDRSZ)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("WebAssembly function returned a value of more than 1 GB"));
	if (type == TEXTOID)
	{
		/* This validates the text too. */
		const char *converted = pg_any_to_server(bytes, string.size, PG_UTF8);

		if (converted != bytes)
			return CStringGetTextDatum(converted);
	}
	return PointerGetDatum(cstring_to_text_with_len(bytes, string.size));
}

static Datum
take_number(Oid type, WasmValue value)
{
	switch (type)
	{
		case FLOAT8OID:
			return Float8GetDatum(value.f64);
		case INT8OID:
			return Int64GetDatum(value.i64);
		case INT4OID:
			return Int32GetDatum(value.i32);
		case FLOAT4OID:
			return Float4GetDatum(value.f32);
		case INT2OID:
			return DirectFunctionCall1(i4toi2, Int32GetDatum(value.i32));
		default:
			return BoolGetDatum(value.i32 != 0);
	}
}

static Datum
call_export(FunctionCallInfo fcinfo, const WasmInstance *instance,
			const WasmSignature *signature)
{
	bool returns_string = WasmIsStringType(signature->result_type);
	WasmValue args[WASM_MAX_ARGS + 1];
	WasmValue result;

	if (returns_string)
		args[0].i32 = allocate(instance, sizeof(WasmString));
	for (int i = 0; i < signature->nargs; i++)
		args[i + 1] = pass_argument(instance, signature->arg_types[i], &fcinfo->args[i]);
	if (instance->frame != 0)
	{
		WasmFrame *frame = WasmGetFrame(instance);

		frame->result_is_null = false;
		for (int i = 0; i < signature->nargs; i++)
			frame->arg_is_null[i] = fcinfo->args[i].isnull;
	}

	result = WasmCallExport(instance, signature->export_index, args + !returns_string);

	if (instance->frame != 0 && WasmGetFrame(instance)->result_is_null)
		PG_RETURN_NULL();
	if (returns_string)
		return take_string(instance, signature->result_type, args[0].i32);
	return take_number(signature->result_type, result);
}

Datum
dyntable_wasm_call_handler(PG_FUNCTION_ARGS)
{
	const Binding *binding = fcinfo->flinfo->fn_extra;
	ErrorContextCallback callback;
	WasmInstance *instance;
	Datum result;

	if (unlikely(binding == NULL || binding->generation != wasm_catalog_generation))
		binding = bind_function(fcinfo->flinfo);
	instance = binding->instance;

	/* An export that does not look for NULLs must not take them for zeros. */
	if (!fcinfo->flinfo->fn_strict && !binding->signature.is_nullable)
	{
		for (int i = 0; i < binding->signature.nargs; i++)
		{
			if (PG_ARGISNULL(i))
				PG_RETURN_NULL();
		}
	}

	callback.callback = describe_call;
	callback.arg = unconstify(Binding *, binding);
	callback.previous = error_context_stack;
	error_context_stack = &callback;

	WasmEnter(instance);
	result = call_export(fcinfo, instance, &binding->signature);
	if (instance->frame != 0 && WasmGetFrame(instance)->allocations != 0)
		WasmCallExport(instance, instance->support.release, NULL);
	WasmLeave();

	error_context_stack = callback.previous;
	return result;
}
