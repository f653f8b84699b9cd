/* Finds the module and the export behind a function. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "commands/proclang.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "src/wasm/cache.h"
#include "src/wasm/module.h"

uint64 wasm_catalog_generation = 1;

static List *modules = NIL;
static uint64 modules_generation = 0;

static void
describe_module(void *name)
{
	errcontext("WebAssembly module \"%s\"", (const char *) name);
}

void
WasmPushModuleContext(ErrorContextCallback *callback, const char *name)
{
	callback->callback = describe_module;
	callback->arg = unconstify(char *, name);
	callback->previous = error_context_stack;
	error_context_stack = callback;
}

static HeapTuple
get_function_tuple(Oid oid)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(oid));

	if (!HeapTupleIsValid(tuple))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("function with OID %u does not exist", oid));
	return tuple;
}

static Datum
get_source(HeapTuple function)
{
	bool is_null;

	return SysCacheGetAttr(PROCOID, function, Anum_pg_proc_prosrc, &is_null);
}

/* The caller needs no privilege on the schema. */
Oid
WasmModuleOid(const char *name, bool missing_ok)
{
	HeapTuple tuple = NULL;
	Oid oid = InvalidOid;

	if (strlen(name) < NAMEDATALEN)
		tuple = SearchSysCache3(
			PROCNAMEARGSNSP, CStringGetDatum(name),
			PointerGetDatum(buildoidvector(NULL, 0)),
			ObjectIdGetDatum(get_namespace_oid(WASM_MODULE_SCHEMA, false)));
	if (HeapTupleIsValid(tuple))
	{
		Form_pg_proc function = (Form_pg_proc) GETSTRUCT(tuple);

		if (function->prolang == get_language_oid(WASM_MODULE_LANGUAGE, false))
			oid = function->oid;
		ReleaseSysCache(tuple);
	}
	if (!OidIsValid(oid) && !missing_ok)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("WebAssembly module \"%s\" does not exist", name),
				errhint("The view dyntable.wasm_modules lists the modules."));
	return oid;
}

static bytea *
decode_source(HeapTuple module)
{
	return DatumGetByteaPP(DirectFunctionCall2(binary_decode, get_source(module),
											   CStringGetTextDatum("base64")));
}

bytea *
WasmModuleBytes(Oid oid)
{
	HeapTuple tuple = get_function_tuple(oid);
	bytea *bytes = decode_source(tuple);

	ReleaseSysCache(tuple);
	return bytes;
}

static void
note_catalog_change(Datum argument, int cache, uint32 hash)
{
	wasm_catalog_generation++;
}

static bool
is_current(WasmModule *module)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(module->oid));
	bool result;

	if (!HeapTupleIsValid(tuple))
		return false;
	result = module->xmin == HeapTupleHeaderGetRawXmin(tuple->t_data) &&
			 ItemPointerEquals(&module->tid, &tuple->t_self);
	ReleaseSysCache(tuple);
	return result;
}

static void
free_outdated_modules(void)
{
	static bool is_listening = false;
	uint64 generation = wasm_catalog_generation;
	ListCell *cell;

	if (!is_listening)
		CacheRegisterSyscacheCallback(PROCOID, note_catalog_change, 0);
	is_listening = true;
	if (modules_generation == generation)
		return;
	foreach (cell, modules)
	{
		WasmModule *module = lfirst(cell);

		if (is_current(module))
			continue;
		modules = foreach_delete_current(modules, cell);
		MemoryContextDelete(module->context);
		/* Whoever bound a function since the change may have been given this module. */
		wasm_catalog_generation++;
	}
	modules_generation = generation;
}

static WasmModule *
read_module(Oid oid)
{
	HeapTuple tuple = get_function_tuple(oid);
	bytea *bytes = decode_source(tuple);
	/* Goes with the caller's context, if there is an error. */
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "WebAssembly module", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	WasmModule *module = palloc0(sizeof(WasmModule));
	ErrorContextCallback callback;

	module->oid = oid;
	module->name = pstrdup(NameStr(((Form_pg_proc) GETSTRUCT(tuple))->proname));
	module->xmin = HeapTupleHeaderGetRawXmin(tuple->t_data);
	module->tid = tuple->t_self;
	module->context = context;
	ReleaseSysCache(tuple);
	MemoryContextSetIdentifier(context, module->name);

	WasmPushModuleContext(&callback, module->name);
	module->binary = WasmReadBinary(bytes);
	error_context_stack = callback.previous;
	pfree(bytes);

	MemoryContextSwitchTo(CacheMemoryContext);
	modules = lappend(modules, module);
	MemoryContextSetParent(context, CacheMemoryContext);
	MemoryContextSwitchTo(caller);
	return module;
}

WasmModule *
WasmGetModule(Oid oid)
{
	ListCell *cell;

	free_outdated_modules();
	foreach (cell, modules)
	{
		WasmModule *module = lfirst(cell);

		if (module->oid == oid)
			return module;
	}
	return read_module(oid);
}

/* Compiles the module, unless the cache has it. */
WasmInstance *
WasmGetInstance(WasmModule *module)
{
	if (module->instance == NULL)
	{
		MemoryContext context = AllocSetContextCreate(
			CurrentMemoryContext, "WebAssembly code", ALLOCSET_SMALL_SIZES);
		MemoryContext caller = MemoryContextSwitchTo(context);
		ErrorContextCallback callback;

		WasmPushModuleContext(&callback, module->name);
		module->instance = WasmMakeInstance(module->binary, WasmLoadCode(module->binary));
		error_context_stack = callback.previous;
		MemoryContextSetParent(context, module->context);
		MemoryContextSwitchTo(caller);
	}
	return module->instance;
}

static void
read_sql_signature(Form_pg_proc function, WasmSignature *signature)
{
	if (function->prokind != PROKIND_FUNCTION || function->proretset)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("WebAssembly function \"%s\" must be a plain function of one value",
				   NameStr(function->proname)),
			errhint("Procedures, window functions and sets are not supported."));
	if (function->pronargs > WASM_MAX_ARGS)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_ARGUMENTS),
				errmsg("WebAssembly functions cannot have more than %d arguments",
					   WASM_MAX_ARGS));
	signature->result_type = function->prorettype;
	signature->nargs = function->pronargs;
	memcpy(signature->arg_types, function->proargtypes.values,
		   function->pronargs * sizeof(Oid));
}

/* Checks a function against the export that it names, and compiles nothing. */
WasmModule *
WasmBindFunction(Oid function, WasmSignature *signature)
{
	HeapTuple tuple = get_function_tuple(function);
	char *source = TextDatumGetCString(get_source(tuple));
	char *colon = strchr(source, ':');
	WasmModule *module;
	ErrorContextCallback callback;

	read_sql_signature((Form_pg_proc) GETSTRUCT(tuple), signature);
	ReleaseSysCache(tuple);
	if (colon == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_FUNCTION_DEFINITION),
				errmsg("body of WebAssembly function \"%s\" does not name an export",
					   get_func_name(function)),
				errhint("Write AS 'module:export'."));
	*colon = '\0';
	signature->name = colon + 1;

	module = WasmGetModule(WasmModuleOid(source, false));
	WasmPushModuleContext(&callback, module->name);
	WasmBindExport(module->binary, signature);
	error_context_stack = callback.previous;
	return module;
}
