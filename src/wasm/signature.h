/* How SQL's arguments and results reach an export.  sdk/dyntable_wasm.h is the other
 * side. */
#ifndef DYN_WASM_SIGNATURE_H
#define DYN_WASM_SIGNATURE_H

#include "catalog/pg_type_d.h"

#include "src/wasm/binary.h"

#define WASM_MAX_ARGS 100

typedef struct WasmSignature
{
	const char *name;
	int export_index;
	/* The export can see and return NULLs. */
	bool is_nullable;
	Oid result_type;
	int nargs;
	Oid arg_types[WASM_MAX_ARGS];
} WasmSignature;

/* The exports of the header's support functions, or -1. */
typedef struct WasmSupport
{
	int initialize;
	int get_frame;
	int allocate;
	int release;
} WasmSupport;

/* The header's dyn_frame. */
typedef struct WasmFrame
{
	uint32 allocations;
	uint32 error;
	uint8 result_is_null;
	uint8 arg_is_null[WASM_MAX_ARGS];
} WasmFrame;

/* The header's dyn_text and dyn_bytea. */
typedef struct WasmString
{
	uint32 data;
	uint32 size;
} WasmString;

static inline bool
WasmIsStringType(Oid type)
{
	return type == TEXTOID || type == BYTEAOID;
}

extern WasmSupport WasmFindSupport(const WasmBinary *binary);
extern bool WasmReadDeclaration(const WasmBinary *binary, int export_index,
								WasmSignature *signature);
extern void WasmBindExport(const WasmBinary *binary, WasmSignature *wanted);

#endif
