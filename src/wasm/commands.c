/* Registering, listing and dropping modules, and the validators of both languages. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_proc.h"
#include "commands/defrem.h"
#include "commands/proclang.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/syscache.h"
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#include "src/wasm/module.h"
#include "src/wasm/settings.h"

PG_FUNCTION_INFO_V1(dyntable_wasm_create_module);
PG_FUNCTION_INFO_V1(dyntable_wasm_drop_module);
PG_FUNCTION_INFO_V1(dyntable_wasm_exports);
PG_FUNCTION_INFO_V1(dyntable_wasm_module_handler);
PG_FUNCTION_INFO_V1(dyntable_wasm_validator);

/* Checks what the utility commands that these functions stand for would. */
static void
begin_command(FunctionCallInfo fcinfo, const char *command)
{
	PreventCommandIfReadOnly(command);
	PreventCommandIfParallelMode(command);
	for (int i = 0; i < PG_NARGS(); i++)
	{
		if (PG_ARGISNULL(i))
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("argument %d of %s must not be null", i + 1, command));
	}
}

/* Returns the module that has the name once the lock is held. */
static Oid
lock_module(const char *name, LOCKMODE mode, bool missing_ok)
{
	Oid locked = InvalidOid;
	Oid oid;

	while ((oid = WasmModuleOid(name, missing_ok)) != locked && OidIsValid(oid))
	{
		LockDatabaseObject(ProcedureRelationId, oid, 0, mode);
		locked = oid;
	}
	return oid;
}

static void
check_new_module(const char *name, const bytea *bytes)
{
	if (name[0] == '\0' || strlen(name) >= NAMEDATALEN || strchr(name, ':') != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("invalid WebAssembly module name \"%s\"", name),
				errhint("A name has 1 to %d bytes, and no colon.", NAMEDATALEN - 1));
	if (VARSIZE_ANY_EXHDR(bytes) > (Size) wasm_max_module_size * 1024)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("WebAssembly module \"%s\" is too large", name),
				errdetail("It has %zu bytes.", (Size) VARSIZE_ANY_EXHDR(bytes)),
				errhint("Strip its debugging information, or increase "
						"\"dyntable_wasm.max_module_size\" (currently %dkB).",
						wasm_max_module_size));
}

static Oid
store_module(char *name, const bytea *bytes, bool replace)
{
	CreateFunctionStmt *statement = makeNode(CreateFunctionStmt);
	char *source = TextDatumGetCString(DirectFunctionCall2(
		binary_encode, PointerGetDatum(bytes), CStringGetTextDatum("base64")));
	Oid oid;

	statement->replace = replace;
	statement->funcname = list_make2(makeString(WASM_MODULE_SCHEMA), makeString(name));
	statement->returnType = makeTypeNameFromOid(BYTEAOID, -1);
	statement->options =
		list_make2(makeDefElem("language", (Node *) makeString(WASM_MODULE_LANGUAGE), -1),
				   makeDefElem("as", (Node *) list_make1(makeString(source)), -1));
	oid = CreateFunction(make_parsestate(NULL), statement).objectId;
	CommandCounterIncrement();
	return oid;
}

static void
check_declarations(const WasmModule *module)
{
	ErrorContextCallback callback;
	WasmSignature signature;

	WasmPushModuleContext(&callback, module->name);
	for (int i = 0; i < module->binary->nexports; i++)
	{
		CHECK_FOR_INTERRUPTS();
		WasmReadDeclaration(module->binary, i, &signature);
	}
	error_context_stack = callback.previous;
}

static void
describe_dependent(void *description)
{
	errcontext("checking function %s against the new module", (const char *) description);
}

static void
check_dependent(Oid function)
{
	ErrorContextCallback callback = {error_context_stack, describe_dependent,
									 format_procedure(function)};
	WasmSignature signature;

	error_context_stack = &callback;
	WasmBindFunction(function, &signature);
	error_context_stack = callback.previous;
}

static List *
functions_of_module(Oid module)
{
	List *functions = NIL;
	Relation catalog = table_open(DependRelationId, AccessShareLock);
	Oid language = get_language_oid("wasm", false);
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(ProcedureRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(module));
	scan = systable_beginscan(catalog, DependReferenceIndexId, true, NULL, 2, keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_depend dependency = (Form_pg_depend) GETSTRUCT(tuple);

		if (dependency->classid == ProcedureRelationId &&
			GetSysCacheOid1(PROCOID, Anum_pg_proc_prolang,
							ObjectIdGetDatum(dependency->objid)) == language)
			functions = lappend_oid(functions, dependency->objid);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return functions;
}

/* A new version must still have every export that a function names. */
static void
check_dependents(Oid module)
{
	List *functions = functions_of_module(module);
	ListCell *cell;

	foreach (cell, functions)
		check_dependent(lfirst_oid(cell));
}

Datum
dyntable_wasm_create_module(PG_FUNCTION_ARGS)
{
	char *name;
	bytea *bytes;
	Oid oid;

	begin_command(fcinfo, "create_wasm_module()");
	name = text_to_cstring(PG_GETARG_TEXT_PP(0));
	bytes = PG_GETARG_BYTEA_PP(1);
	check_new_module(name, bytes);
	if (OidIsValid(lock_module(name, AccessExclusiveLock, true)) && !PG_GETARG_BOOL(2))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("WebAssembly module \"%s\" already exists", name),
				errhint("Pass replace => true to give its functions the new code."));

	oid = store_module(name, bytes, PG_GETARG_BOOL(2));
	check_declarations(WasmGetModule(oid));
	check_dependents(oid);
	WasmGetInstance(WasmGetModule(oid));
	PG_RETURN_VOID();
}

Datum
dyntable_wasm_drop_module(PG_FUNCTION_ARGS)
{
	ObjectAddress address;
	ErrorContextCallback callback;
	const char *name;

	begin_command(fcinfo, "drop_wasm_module()");
	name = text_to_cstring(PG_GETARG_TEXT_PP(0));
	ObjectAddressSet(address, ProcedureRelationId,
					 lock_module(name, AccessExclusiveLock, false));
	WasmPushModuleContext(&callback, name);
	performDeletion(&address, DROP_RESTRICT, 0);
	error_context_stack = callback.previous;
	CommandCounterIncrement();
	PG_RETURN_VOID();
}

static Datum
make_type_array(const WasmSignature *signature)
{
	Datum types[WASM_MAX_ARGS];

	for (int i = 0; i < signature->nargs; i++)
		types[i] = ObjectIdGetDatum(signature->arg_types[i]);
	return PointerGetDatum(construct_array(types, signature->nargs, REGTYPEOID,
										   sizeof(Oid), true, TYPALIGN_INT));
}

Datum
dyntable_wasm_exports(PG_FUNCTION_ARGS)
{
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Oid oid = WasmModuleOid(text_to_cstring(PG_GETARG_TEXT_PP(0)), false);
	const WasmBinary *binary = WasmGetModule(oid)->binary;

	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < binary->nexports; i++)
	{
		WasmSignature signature;

		if (WasmReadDeclaration(binary, i, &signature))
		{
			Datum values[] = {CStringGetTextDatum(signature.name),
							  make_type_array(&signature),
							  ObjectIdGetDatum(signature.result_type),
							  BoolGetDatum(signature.is_nullable)};
			bool nulls[lengthof(values)] = {false};

			tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
		}
	}
	return (Datum) 0;
}

/* Calling the function that stores a module gives its bytes. */
Datum
dyntable_wasm_module_handler(PG_FUNCTION_ARGS)
{
	if (get_func_rettype(fcinfo->flinfo->fn_oid) != BYTEAOID)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_FUNCTION_DEFINITION),
			errmsg("a function in language " WASM_MODULE_LANGUAGE " must return bytea"));
	PG_RETURN_BYTEA_P(WasmModuleBytes(fcinfo->flinfo->fn_oid));
}

/* Works without check_function_bodies too, since a restore needs the dependency. */
Datum
dyntable_wasm_validator(PG_FUNCTION_ARGS)
{
	ObjectAddress function;
	ObjectAddress module;
	WasmSignature signature;

	ObjectAddressSet(function, ProcedureRelationId, PG_GETARG_OID(0));
	if (!CheckFunctionValidatorAccess(fcinfo->flinfo->fn_oid, function.objectId))
		PG_RETURN_VOID();

	/* Either may be dropped, and the module replaced, until we hold its lock. */
	LockDatabaseObject(function.classId, function.objectId, 0, AccessShareLock);
	ObjectAddressSet(
		module, ProcedureRelationId,
		lock_module(pstrdup(WasmBindFunction(function.objectId, &signature)->name),
					AccessShareLock, false));
	WasmBindFunction(function.objectId, &signature);

	/* Anyone can call a validator directly, and that must write nothing. */
	if (!list_member_oid(functions_of_module(module.objectId), function.objectId))
		recordDependencyOn(&function, &module, DEPENDENCY_NORMAL);
	PG_RETURN_VOID();
}
