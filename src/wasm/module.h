/*
 * Modules in the catalog, and this process's copies of them.
 *
 * A module is stored as a function in the language wasm_module, whose source is its bytes
 * in base64.  So its functions can depend on it, and a dump restores it before them and
 * before any row that they compute.
 */
#ifndef DYN_WASM_MODULE_H
#define DYN_WASM_MODULE_H

#include "access/htup.h"
#include "utils/elog.h"

#include "src/wasm/instance.h"

#define WASM_MODULE_SCHEMA "dyntable_wasm"
#define WASM_MODULE_LANGUAGE "wasm_module"

typedef struct WasmModule
{
	Oid oid;
	const char *name;
	TransactionId xmin;
	ItemPointerData tid;

	MemoryContext context;
	const WasmBinary *binary;
	/* NULL until the code is needed. */
	WasmInstance *instance;
} WasmModule;

/* Changes with pg_proc.  A WasmModule from before may be freed by the next lookup. */
extern uint64 wasm_catalog_generation;

extern Oid WasmModuleOid(const char *name, bool missing_ok);
extern bytea *WasmModuleBytes(Oid oid);
extern WasmModule *WasmGetModule(Oid oid);
extern WasmInstance *WasmGetInstance(WasmModule *module);
extern WasmModule *WasmBindFunction(Oid function, WasmSignature *signature);

/* The caller restores error_context_stack from callback->previous. */
extern void WasmPushModuleContext(ErrorContextCallback *callback, const char *name);

#endif
