/* The runtime: a module becomes C through wabt's wasm2c, and then a shared library. */
#ifndef DYN_WASM_WASM2C_H
#define DYN_WASM_WASM2C_H

#include "src/wasm/binary.h"

/* Appends what determines the library, besides the module and the tools' versions. */
extern void WasmDescribeRecipe(StringInfo description);

/* Works in an empty folder, and returns the path of a library that exports a WasmCode. */
extern char *WasmCompile(const WasmBinary *binary, const char *folder);

#endif
