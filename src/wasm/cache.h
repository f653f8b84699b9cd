/* Compiled modules, in files that all databases share and that may go at any time. */
#ifndef DYN_WASM_CACHE_H
#define DYN_WASM_CACHE_H

#include "src/wasm/binary.h"
#include "src/wasm/code.h"

/* The code stays loaded until the current memory context is deleted. */
extern const WasmCode *WasmLoadCode(const WasmBinary *binary);

#endif
