/* The only functions that a module may import: what libc needs to link. */
#ifndef DYN_WASM_STUBS_H
#define DYN_WASM_STUBS_H

/* What a stub can reach. */
typedef struct WasmSandbox
{
	uint8 *memory;
	uint64 memory_size;

	/* The start of what the current call has printed, for the detail of an error. */
	int printed_length;
	char printed[1000];
} WasmSandbox;

typedef struct WasmStub
{
	const char *name;
	/* Spelled as in WasmType. */
	const char *params;
	const char *results;
	uint32 (*call)(WasmSandbox *sandbox, const uint64_t *args);
} WasmStub;

extern const WasmStub *WasmFindStub(const char *module, const char *name);
extern void *WasmAddress(const WasmSandbox *sandbox, uint64 pointer, uint64 size);

#endif
