/* Reads what a module imports and exports, and takes all of its own text out of it. */
#ifndef DYN_WASM_BINARY_H
#define DYN_WASM_BINARY_H

#include "lib/stringinfo.h"

#include "src/wasm/stubs.h"

/* A letter for each value: i, I, f and F for i32, i64, f32 and f64, and ? for another. */
typedef struct WasmType
{
	const char *params;
	const char *results;
} WasmType;

typedef struct WasmExport
{
	const char *name;
	/* NULL unless it is a function of numbers, with at most one result. */
	const WasmType *type;
} WasmExport;

typedef struct WasmBinary
{
	int ntypes;
	int nimports;
	const WasmStub **imports;
	int nexports;
	WasmExport *exports;

	/*
	 * The module without custom sections, with import N named "h" "iN" and export N named
	 * "xN".  wasm2c copies names into its output, in places without escaping them.
	 */
	StringInfoData anonymous;
} WasmBinary;

extern WasmBinary *WasmReadBinary(const bytea *bytes);

#endif
